"""What a chapter says at each marker: the sentence, and the direct quotes that the marker backs."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from thesis_cite.editing.markers import Citation, Marker, find_markers
from thesis_cite.manuscript.binding import Binding
from thesis_cite.manuscript.chapter import Chapter
from thesis_cite.manuscript.keys import ANY_MARK
from thesis_cite.manuscript.masking import Span, blank
from thesis_cite.manuscript.prose import blocks, plain, quotations, sentences

_BLOCK_QUOTE = re.compile(r"[ \t]*>")
_ATTRIBUTION = re.compile(r"(?:\n[ \t>]*|\s)(?:—|–|--+)[^\n.!?]{0,80}\Z")
_ADJACENT = re.compile(rf"(?:{ANY_MARK}|[\s.,;:!?()*_>^\[\]\0]|see |cf\.|vgl\.)*")
_FORMULA = re.compile(r"\$(?=\S)[^$]+(?<=\S)\$(?!\d)")
_ENDS_WITH_COLON = re.compile(r":[\s\0)]*\Z")


@dataclass(frozen=True)
class Quote:
    text: str
    start: int
    #: The words just before it, which may say that it is a title.
    lead: str = ""
    #: Nothing but the quote can be what the marker stands for.
    is_attributed: bool = True
    is_block: bool = False


@dataclass
class Statement:
    """Markers that stand side by side, or a note's mark with the markers of that note."""

    chapter: Chapter
    start: int
    end: int
    citations: list[Citation]
    is_narrative: bool = False
    sentence: str = ""
    quotes: list[Quote] = field(default_factory=list)
    #: What stands with the markers, which may say that a quote is translated.
    remarks: str = ""


def find_statements(binding: Binding) -> list[Statement]:
    markers = {chapter: find_markers(chapter) for chapter in binding.chapters}
    anchors: dict[Chapter, list[Statement]] = {chapter: [] for chapter in binding.chapters}
    moved: set[tuple[Chapter, Marker]] = set()
    for chapter, mark, note in binding.marks:
        if note is None:
            continue
        start, end = note.definition.body_start, note.definition.end
        inside = [marker for marker in markers[note.chapter] if start <= marker.start < end]
        rest = (
            blank(note.chapter.text, [(m.start, m.end) for m in inside])[start:end]
            if inside
            else ""
        )
        # A note that argues or quotes makes statements of its own.
        if inside and len(re.findall(r"\w+", rest)) <= 8 and not any(quotations(rest)):
            moved.update((note.chapter, marker) for marker in inside)
            cited = [citation for marker in inside for citation in marker.citations]
            anchors[chapter].append(
                Statement(chapter, mark.start, mark.end, cited, remarks=note.body)
            )
    for chapter in binding.chapters:
        own = (marker for marker in markers[chapter] if (chapter, marker) not in moved)
        anchors[chapter] += (_statement(chapter, marker) for marker in own)
    return [found for chapter in binding.chapters for found in _read(chapter, anchors[chapter])]


def _statement(chapter: Chapter, marker: Marker) -> Statement:
    written = chapter.text[marker.start : marker.end]
    is_narrative = marker.narrative or written[1:].lstrip().startswith("-")
    cited = list(marker.citations)
    return Statement(chapter, marker.start, marker.end, cited, is_narrative, remarks=written)


def _read(chapter: Chapter, anchors: list[Statement]) -> list[Statement]:
    statements = list(_joined(chapter.text, sorted(anchors, key=lambda found: found.start)))
    # Inline code is part of a sentence, but its quotation marks are not.
    hidden = [(found.start, found.end) for found in statements]
    text = blank(chapter.text, [*hidden, *chapter.spans.comments])
    without_code = blank(chapter.visible, hidden)
    starts = [found.start for found in statements]

    def within(start: int, end: int) -> list[Statement]:
        return statements[bisect_right(starts, start - 1) : bisect_right(starts, end - 1)]

    spans = list(blocks(chapter.text))
    for index, (start, end) in enumerate(spans):
        quoted = list(quotations(without_code, start, end))
        for first, last in sentences(text, start, end, quoted):
            for statement in (here := within(first, last)):
                statement.sentence = plain(text[first:last])
                statement.remarks += " " + text[statement.end : min(statement.end + 60, last)]
            for span in (span for span in quoted if first <= span[0] < last):
                _attach(text, span, here)
        if _BLOCK_QUOTE.match(text, start):
            _attach_block(text, spans, index, within)
    return statements


def _quoted(markdown: str) -> str:
    """A formula cannot be compared with its print, so it counts as a gap."""
    return plain(_FORMULA.sub("[…]", markdown))


def _joined(text: str, statements: Sequence[Statement]) -> Iterator[Statement]:
    held = None
    for statement in statements:
        is_beside = held and re.fullmatch(r"[ ,;]*\n?", text[held.end : statement.start])
        if held and is_beside and not (held.is_narrative or statement.is_narrative):
            held.end = statement.end
            held.citations += statement.citations
            held.remarks += statement.remarks
            continue
        yield from [held] if held else ()
        held = statement
    yield from [held] if held else ()


def _attach(text: str, span: Span, statements: Sequence[Statement]) -> None:
    """To the marker right behind the quote, else to whoever is speaking, else to the next."""
    start, end = span
    following = next((found for found in statements if found.start >= end), None)
    preceding = [found for found in statements if found.end <= start]
    speaker = next((found for found in reversed(preceding) if found.is_narrative), None)
    inner = [found for found in statements if start < found.start < end]
    closing = next((s for s in inner if _ADJACENT.fullmatch(text, s.end, end - 1)), None)
    is_adjacent = following and _ADJACENT.fullmatch(text, end, following.start)
    owner = following if is_adjacent else closing or speaker or following or [None, *preceding][-1]
    if owner:
        is_announced = owner in preceding and _ENDS_WITH_COLON.search(text, owner.end, start)
        is_attributed = bool(is_adjacent or closing or is_announced)
        lead = plain(text[max(0, start - 60) : start])
        owner.quotes.append(Quote(_quoted(text[start + 1 : end - 1]), start, lead, is_attributed))


def _attach_block(
    text: str, spans: Sequence[Span], index: int, within: Callable[[int, int], list[Statement]]
) -> None:
    """Its marker ends it, stands alone below it, or is in the sentence that announces it."""
    start, end = spans[index]
    owner = None
    if (inside := within(start, end)) and _ADJACENT.fullmatch(text, inside[-1].end, end):
        owner, end = inside[-1], inside[-1].start
    elif inside:
        return
    if owner is None and index + 1 < len(spans):
        below = within(*spans[index + 1])
        is_alone = not re.search(r"\w", text[slice(*spans[index + 1])])
        owner = below[0] if below and is_alone else None
    if owner is None and index and _ENDS_WITH_COLON.search(text, *spans[index - 1]):
        last_sentence = list(sentences(text, *spans[index - 1], ()))[-1]
        owner = [None, *within(*last_sentence)][-1]
    if owner:
        owner.quotes = [quote for quote in owner.quotes if not start <= quote.start < end]
        words = _quoted(_ATTRIBUTION.sub("", text[start:end].rstrip(" \t\n(>^[\0")))
        owner.quotes.append(Quote(words.strip('"“”„»«'), start, is_block=True))
        owner.sentence = owner.sentence or words

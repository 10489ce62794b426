"""What a chapter says at each marker: the sentence, and the direct quotes that the marker backs."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from itertools import accumulate
from typing import NamedTuple, TypeVar

from thesis_cite.core.diagnostics import Place
from thesis_cite.core.regex import regex
from thesis_cite.core.text import Range
from thesis_cite.markdown.binding import Binding, Note, Use
from thesis_cite.markdown.blocks import Block, BlockKind
from thesis_cite.markdown.citations import Citation, Marker
from thesis_cite.markdown.notes import Mark
from thesis_cite.markdown.patterns import ANY_MARK
from thesis_cite.markdown.prose import count_words, plain, quotations, sentences
from thesis_cite.markdown.syntax import Syntax
from thesis_cite.markdown.verbatim import Span, blank, without_spans
from thesis_cite.sources.fulltext.numbering import cited_pages
from thesis_cite.sources.reading import ReadingOrder

_ADJACENT = regex(rf"(?:{ANY_MARK}|[\s.,;:!?()*_>^\[\]\0]|(?i:see |cf\.|vgl\.))*")
_COMPARE = regex(r"(?i)\b(?:cf|vgl)\b")
_FURTHER = regex(r"(?i)\b(?:but|also|contra|aber|auch|anders|dagegen)\b")
_ENDS_WITH_COLON = regex(r":[\s\0)]*\\?\Z")
_CLOSING = regex(r"[ .,;:!?*_]*")
_IN_BRACKETS = regex(r"\(([^()]{1,60})\)")
_FROM_A_PAGE = regex(r"\b(?:pp?|S)\..*|\d.*")
# "@ek [p. 4] argues that …" has no other speaker.
_ONE_CLAUSE = regex(r"[\s)]*(?:\w+\s+){0,5}\\?")
_A_PAGE = regex(r"(?:pp?|S)\.\s?[\divxlc]")
# "As quoted in" opens a source note, but "For a different view, see" does not.
_MOST_WORDS_OF_A_SIGNAL = 3
_PARAGRAPH_END = regex(r"[ .)]*\n[ \t>]*\n")
_FORMULA = regex(r"\$(?=\S)[^$]+(?<=\S)\$(?!\d)")
_TEX_DOTS = regex(r"\\l?dots\b(?:\{\})?")
_TEX_COMMAND = regex(r"\\[a-z]+\{([^{}]*)\}")
_REMARK = (
    r"(?i:\b(?:emphas[ie]s|italics|translat\w+|omitted|hervorh\w*|herv\.|anm\.|übers(?:\.|etz)"
    r"|d(?:\.|e[rs]) ?(?:verf|aut)|i(?:\.|m) ?orig))"
)
# The writer's own words in round brackets, and an ending that fits a word into the sentence.
_ADDED = regex(
    rf"\((?=[^()]{{0,80}}{_REMARK})[^()]{{1,120}}\)|(?<=[^\W\d]{{4}})\((?:e?[mnrs]|ed?)\)"
)
_NAME = r"[A-ZÀ-Þ][\w.'’-]*"
_NAMES = rf"{_NAME}(?:,? (?:{_NAME}|\(?\d{{4}}\w?\)?|&|and|und|et al\.?|v[ao]n|der?)){{0,8}}"
_SIGNATURE = regex(
    r"\n[ \t>]*(?:—|–|--+)[^\n]{0,120}\Z"
    rf"|(?:\s(?:—|–|--+) ?{_NAMES}|\({_NAMES}\)?|(?<=[.!?])\s{_NAME})[\s.,]*\Z"
)
_CALLOUT = regex(r"[\s>]*(?:\[!|#|(\*\*|__)[^*_\n]{1,60}(?:[:.]\1|\1:))")
_MOST_WORDS_OF_A_SIGNATURE = 8
_OPENER = regex(r'(?<![^\s(*_])["“„»«](?=\s?[\w\[*_…])')
_MOST_PARAGRAPHS = 8
_GAP = "\ufffc"


class Certainty(IntEnum):
    """Says how surely a quote is meant to be from the cited source."""

    #: Its sentence cites nothing. Nothing about it is an error.
    LOOSE = 0
    #: It is an error only if the source has nearly these words.
    LIKELY = 1
    #: Nothing but the quote can be what the marker stands for.
    FIRM = 2


@dataclass(frozen=True)
class Quote:
    text: str
    start: int
    end: int
    #: The words just before it, which may say that it is a title.
    lead: str = ""
    certainty: Certainty = Certainty.FIRM
    is_block: bool = False
    #: Where to look for it, if it has no marker of its own.
    borrowed: tuple[Citation, ...] = ()


def quoted_words(markdown: str) -> str:
    """Return a quote's plain words. A formula cannot be compared with its print, so it is a gap."""
    text = _TEX_COMMAND.sub(r"\1", _TEX_DOTS.sub("…", _FORMULA.sub("[…]", markdown)))
    return _ADDED.sub(lambda match: f"[{match[0][1:-1]}]", plain(text))


def block_words(markdown: str) -> str:
    """Return a block quote's words up to its marker, without the name of whoever said it."""
    words = quoted_words(markdown)
    start, end = next(quotations(words), (-1, -1))
    if start == 0 and is_short(words[end:]) and not any(quotations(words, end)):
        return words[1 : end - 1]
    text = markdown.rstrip(" \t\n(>^[\0")
    signature = _SIGNATURE.search(text, max(len(text) - 200, 0))
    return quoted_words(text[: signature.start()] if signature else text).strip('"“”„»«')


def is_callout(markdown: str) -> bool:
    """Tell whether a block quote is only a note or a definition of the writer's own."""
    return bool(_CALLOUT.match(markdown))


def is_short(text: str) -> bool:
    """Tell whether a text is enough for a name or a remark, but not for a statement."""
    return len(re.findall(r"\w+", text)) <= _MOST_WORDS_OF_A_SIGNATURE


class Running(NamedTuple):
    """A quotation that opens in one paragraph and closes in a later one."""

    #: The quoted words of each paragraph but the last.
    earlier: list[Span]
    #: Those of the last, with the closing mark and a character in place of an opening one.
    last: Span


def running_quotations(text: str, blocks: Sequence[Block]) -> dict[int, Running]:
    """Find the quotations that span paragraphs, by the index of the block that closes each."""
    found = {}
    mark, resume = "", 0
    parts: list[Span] = []
    for index, block in enumerate(blocks):
        start, end = block.span
        is_text = block.kind in (BlockKind.PARAGRAPH, BlockKind.NOTE)
        if not is_text or block.body != block.span or len(parts) == _MOST_PARAGRAPHS:
            parts = []
        if parts:
            # English repeats the opening mark in each paragraph.
            first = start + text.startswith(mark, start)
            opened, closed = next(quotations(mark + text[first:end]), (-1, 0))
            if opened:
                parts.append((first, end))
                continue
            resume = first + closed - 1
            found[index], parts = Running(parts, (first - 1, resume)), []
        first = max(start, resume)
        rest = blank(text[first:end], list(quotations(text[first:end])))
        opener = _OPENER.search(rest)
        # A marker behind an open mark shows that the closing one was forgotten.
        if opener and "\0" not in text[first + opener.end() : end]:
            mark, parts = opener[0], [(first + opener.end(), end)]
    return found


@dataclass
class Statement:
    """Markers that stand side by side, or a note's mark with the markers of that note.

    One without citations holds a quote that has no marker of its own.
    """

    chapter: Syntax
    start: int
    end: int
    citations: list[Citation]
    is_narrative: bool = False
    sentence: str = ""
    quotes: list[Quote] = field(default_factory=list)
    #: What stands with the markers, which may say that a quote is translated.
    remarks: str = ""
    #: The markers or the mark, as they are typed.
    written: str = ""
    #: Whether the marker prints its source's authors as words of the sentence.
    is_speaker: bool = False
    #: The sentence with a gap for each such marker in it, and their keys.
    frame: tuple[str, tuple[str, ...]] = ("", ())

    def naming(self, name: Callable[[str], str]) -> str:
        """Return the sentence with a name for each key that stands in it as its authors."""
        text, names = self.frame[0], map(name, self.frame[1])
        said = re.sub(_GAP, lambda _: next(names, ""), text) or self.sentence
        return said[:1].upper() + said[1:] if text.startswith(_GAP) else said

    @property
    def place(self) -> Place:
        return self.chapter.file.place(self.start, self.end)


Placed = TypeVar("Placed", Statement, Quote, Citation)


class _Noted(NamedTuple):
    """A note that is more than markers, or has none, with its first marker's citations."""

    note: Note
    citations: tuple[Citation, ...]
    opens_with_them: bool


def find_statements(binding: Binding) -> list[Statement]:
    """Read the text before its open changes. What a change would cite is read with all of them."""
    if not any(chapter.review for chapter in binding.chapters):
        return _statements_in(binding)
    new = (s for s in _once_settled(binding, accept=True) if s.chapter.is_proposed(s.start))
    found = [*_once_settled(binding, accept=False), *new]
    order = {chapter: index for index, chapter in enumerate(binding.chapters)}
    return sorted(found, key=lambda statement: (order[statement.chapter], statement.start))


class _Settled:
    """A chapter with all its marks settled in one way, and the way back to its own offsets."""

    def __init__(self, chapter: Syntax, *, accept: bool) -> None:
        self.chapter, gone = chapter, chapter.settled_spans(accept=accept)
        text = without_spans(chapter.text, gone)
        self.copy = chapter.with_file(replace(chapter.file, text=text)) if gone else chapter
        self._shifts = list(accumulate((end - start for start, end in gone), initial=0))
        self._cuts = [start - shift for (start, _), shift in zip(gone, self._shifts, strict=False)]

    def span(self, start: int, end: int) -> Span:
        first = start + self._shifts[bisect_right(self._cuts, start)]
        return first, max(first, end + self._shifts[bisect_left(self._cuts, end)])

    def moved(self, item: Placed) -> Placed:
        start, end = self.span(item.start, item.end)
        return replace(item, start=start, end=end)


def _once_settled(binding: Binding, *, accept: bool) -> Iterator[Statement]:
    copies = [_Settled(chapter, accept=accept) for chapter in binding.chapters]
    by_path = {each.chapter.file.path: each for each in copies}

    def cited(citation: Citation) -> Citation:
        own = by_path[citation.range.file.path]
        key = Range(own.chapter.file, *own.span(citation.range.start, citation.range.end))
        return replace(own.moved(citation), range=key)

    for found in _statements_in(Binding([each.copy for each in copies], binding.document_scope)):
        own = by_path[found.chapter.file.path]
        quotes = [replace(own.moved(q), borrowed=(*map(cited, q.borrowed),)) for q in found.quotes]
        citations = list(map(cited, found.citations))
        yield replace(own.moved(found), chapter=own.chapter, citations=citations, quotes=quotes)


def _statements_in(binding: Binding) -> list[Statement]:
    anchors: dict[Syntax, list[Statement]] = {chapter: [] for chapter in binding.chapters}
    notes: dict[Syntax, dict[Mark, _Noted]] = {chapter: {} for chapter in binding.chapters}
    moved: set[tuple[Syntax, Marker]] = set()
    for chapter, mark, note in binding.marks:
        if note is None:
            continue
        start, end = note.definition.body_start, note.definition.end
        inside = [marker for marker in note.chapter.markers if start <= marker.start < end]
        spans = [(a - start, b - start) for marker in inside for a, b in marker.spans]
        rest = blank(note.chapter.text[start:end], spans)
        # A note that argues or quotes makes statements of its own.
        is_aside = count_words(rest.partition("\0")[0]) > _MOST_WORDS_OF_A_SIGNAL
        if inside and is_short(rest) and not is_aside and not any(quotations(rest)):
            moved.update((note.chapter, marker) for marker in inside)
            cited = [citation for marker in inside for citation in marker.citations]
            written = chapter.text[mark.start : mark.end]
            anchors[chapter].append(
                Statement(chapter, mark.start, mark.end, cited, remarks=note.body, written=written)
            )
        else:
            first = tuple(inside[0].citations) if inside else ()
            notes[chapter][mark] = _Noted(note, first, bool(re.match(r"\W*\0", rest)))
    for chapter in binding.chapters:
        own = (marker for marker in chapter.markers if (chapter, marker) not in moved)
        anchors[chapter] += (_statement(chapter, marker) for marker in own)
    readers = (_Reader(chapter, anchors[chapter], notes[chapter]) for chapter in binding.chapters)
    return [statement for reader in readers for statement in reader.read()]


def _statement(chapter: Syntax, marker: Marker) -> Statement:
    written = marker.text
    is_narrative = marker.narrative or written[1:].lstrip().startswith("-")
    cited, span = list(marker.citations), (marker.start, marker.end)
    statement = Statement(chapter, *span, cited, is_narrative, remarks=written, written=written)
    return replace(statement, is_speaker=marker.narrative and bool(cited))


def _joined(text: str, statements: Sequence[Statement]) -> list[Statement]:
    """Merge the statements whose markers stand side by side."""
    joined: list[Statement] = []
    for statement in statements:
        held = joined[-1] if joined else None
        gap = held and re.fullmatch(r"[ ,;]*\n?", text[held.end : statement.start])
        if held and gap and not (held.is_narrative or statement.is_narrative):
            held.written += gap[0] + statement.written
            held.end = statement.end
            held.citations += statement.citations
            held.remarks += statement.remarks
        else:
            joined.append(statement)
    return joined


class _Reader:
    """Gives each statement its sentence and its quotes. It counts in `ReadingOrder` positions."""

    def __init__(self, chapter: Syntax, anchors: list[Statement], notes: dict[Mark, _Noted]):
        self._chapter = chapter
        self._order = order = ReadingOrder(chapter)
        self._blocks = order.blocks
        self._notes = {order.positions(m.start, m.end)[0]: noted for m, noted in notes.items()}
        for anchor in anchors:
            anchor.start, anchor.end = order.positions(anchor.start, anchor.end)
        self._written = order.arrange(chapter.text)
        self._cited = _joined(self._written, sorted(anchors, key=lambda found: found.start))
        self._starts = [found.start for found in self._cited]
        self._unmarked: list[Statement] = []
        hidden = [(found.start, found.end) for found in self._cited]
        hidden += (order.positions(marker.start, marker.end) for marker in chapter.markers)
        self._text = blank(order.arrange(blank(chapter.text, chapter.spans.comments)), hidden)
        # Inline code is part of a sentence, but its quotation marks are not.
        self._without_code = blank(order.arrange(chapter.visible), hidden)

    def read(self) -> list[Statement]:
        text = self._text
        running = running_quotations(self._without_code, self._blocks)
        for index, block in enumerate(self._blocks):
            start, end = block.span
            earlier, closing = running.get(index, ([], None))
            quoted = [closing] if closing else []
            quoted += quotations(self._without_code, closing[1] if closing else start, end)
            for first, last in sentences(text, start, end, quoted):
                sentence = plain(text[first:last])
                frame = self._frame(first, last)
                for statement in self._within(first, last):
                    statement.sentence, statement.frame = sentence, frame
                    statement.remarks += " " + text[statement.end : min(statement.end + 60, last)]
                for span in (span for span in quoted if first < span[1] <= last):
                    # An open mark may be a slip, and what follows it the writer's own words.
                    quotes = [
                        self._quote(part, Certainty.LIKELY) for part in earlier if span == closing
                    ]
                    for quote in [*quotes, self._quote((span[0] + 1, span[1] - 1))]:
                        self._attach(quote, span, (first, last), (start, end))
            if block.kind is BlockKind.QUOTATION:
                self._attach_block(index)
        statements = sorted([*self._cited, *self._unmarked], key=lambda found: found.start)
        return list(map(self._in_file, statements))

    def _frame(self, start: int, end: int) -> tuple[str, tuple[str, ...]]:
        speakers = [found for found in self._within(start, end) if found.is_speaker]
        text = list(self._text[start:end]) if speakers else []
        for speaker in speakers:
            text[speaker.start - start] = _GAP
        return plain("".join(text)), tuple(speaker.citations[0].key for speaker in speakers)

    def _in_file(self, statement: Statement) -> Statement:
        """Turn a statement's positions, and those of its quotes, into offsets of the file."""

        def moved(item: Placed) -> Placed:
            start, end = self._order.offsets(item.start, item.end)
            return replace(item, start=start, end=end)

        return replace(moved(statement), quotes=list(map(moved, statement.quotes)))

    def _within(self, start: int, end: int) -> list[Statement]:
        return self._cited[bisect_left(self._starts, start) : bisect_left(self._starts, end)]

    def _quote(self, words: Span, certainty: Certainty = Certainty.FIRM) -> Quote:
        start, end = words
        mark = start - (self._text[start - 1] != "\n")
        lead = plain(self._text[max(0, mark - 60) : mark].removesuffix("\\"))
        is_closed = self._text[end : end + 1].strip()
        quoted = quoted_words(self._text[start:end].removesuffix("\\"))
        return Quote(quoted, mark, end + len(is_closed), lead, certainty)

    def _attach(self, quote: Quote, span: Span, sentence: Span, block: Span) -> None:
        """Give a quote to the marker right behind it, else to the speaker, else to the next."""
        text, (start, end), here = self._text, span, self._within(*sentence)
        following = next((found for found in here if found.start >= end), None)
        preceding = [found for found in here if found.end <= start]
        inner = self._within(start, end)
        closing = next((s for s in inner if _ADJACENT.fullmatch(text, s.end, end - 1)), None)
        if following and self._is_behind(following, end):
            _give(following, quote, text[end : following.start])
        elif closing:
            _give(closing, quote)
        elif referred := self._referred(quote, end, here):
            self._add_unmarked(referred, sentence)
        elif here:
            speaker = next((found for found in reversed(preceding) if found.is_narrative), None)
            owner = speaker or following or here[-1]
            between = text[owner.end : start] if owner in preceding else text[end : owner.start]
            is_announced = owner in preceding and _ENDS_WITH_COLON.search(between)
            is_alone = len(here) == 1 and _ONE_CLAUSE.fullmatch(between) and _has_page(owner)
            _give(
                owner,
                quote if is_announced or is_alone else replace(quote, certainty=Certainty.LIKELY),
            )
        elif near := self._within(*block):
            self._add_unmarked(_loose(quote, near), sentence)

    def _is_behind(self, marker: Statement, offset: int) -> bool:
        """Tell whether a marker directly follows. `@ek` with a verb begins a clause of its own."""
        following = self._written[marker.end : marker.end + 2]
        is_subject = marker.written[0] == "@" and re.match(r"\s\w", following)
        return not is_subject and bool(_ADJACENT.fullmatch(self._text, offset, marker.start))

    def _referred(self, quote: Quote, end: int, here: Sequence[Statement]) -> Quote | None:
        """Resolve a page, "ibid." or a note in words that stands right behind a quote.

        `here` are the markers of the sentence that holds or announces it.
        """
        closing = _CLOSING.match(self._text, end)
        end = closing.end() if closing else end
        noted, brackets = self._notes.get(end), _IN_BRACKETS.match(self._text, end)
        if noted and noted.citations:
            certainty = quote.certainty if noted.opens_with_them else Certainty.LIKELY
            return replace(quote, certainty=certainty, borrowed=noted.citations)
        words = noted.note.words if noted else brackets[1] if brackets else ""
        is_page = bool(_A_PAGE.match(words))
        owners = here if is_page and here else self._within(0, quote.start)[-1:]
        if owners and (is_page or Use.of(None, words, "").is_ibid):
            page = _FROM_A_PAGE.search(words)
            cited = [
                replace(c, suffix=page[0] if page else "") for o in owners for c in o.citations
            ]
            is_speaker = is_page and len(here) == 1 and here[0].is_narrative
            certainty = quote.certainty if is_speaker else Certainty.LIKELY
            return replace(quote, certainty=certainty, borrowed=tuple(cited))
        return replace(quote, certainty=Certainty.LOOSE) if noted else None

    def _add_unmarked(self, quote: Quote, sentence: Span) -> None:
        said = plain(self._text[slice(*sentence)])
        self._unmarked.append(
            Statement(self._chapter, quote.start, quote.end, [], False, said, [quote], said)
        )

    def _attach_block(self, index: int) -> None:
        """Give a block quote to the marker that ends it, stands below it or announces it."""
        text, (start, end) = self._text, self._blocks[index].span
        # Each of its paragraphs may be from another source.
        inside = self._within(start, end)
        for owner in inside:
            is_last = owner is inside[-1] and is_short(text[owner.end : end])
            if is_last or _PARAGRAPH_END.match(text, owner.end, end):
                self._give_block(owner, start, owner.start)
                start = end if is_last else owner.end
        if start != self._blocks[index].range.start:
            return
        above = self._blocks[index - 1].span if index else (0, 0)
        following = self._blocks[index + 1 : index + 2]
        below = next((b.span for b in following if b.kind is not BlockKind.QUOTATION), (0, 0))
        signed = self._within(*below)
        announcing = self._within(*[(0, 0), *sentences(text, *above)][-1])
        stop = len(_without_mark(text[:end]))
        quote = Quote(block_words(text[start:stop]), start, stop, is_block=True)
        if signed and re.fullmatch(r"\W*(?i:see|cf|vgl)?\W*|[—–-].{0,80}", text[slice(*below)]):
            self._give_block(signed[0], start, end)
        elif referred := self._referred(quote, stop, announcing):
            self._add_unmarked(referred, (start, end))
        elif announcing and _ENDS_WITH_COLON.search(text, *above):
            # "Following @ek, we ask:" announces the writer's own words.
            is_firm = _has_page(announcing[-1]) and not inside
            certainty = Certainty.FIRM if is_firm else Certainty.LIKELY
            self._give_block(announcing[-1], start, end, certainty)
        elif (near := [*inside, *announcing]) and not is_callout(text[start:end]):
            self._add_unmarked(_loose(quote, near), (start, end))

    def _give_block(
        self, owner: Statement, start: int, end: int, certainty: Certainty = Certainty.FIRM
    ) -> None:
        text = self._text[start:end].lstrip(" .)")
        if is_callout(text):
            return
        # Quotation marks within it are the source's own.
        for statement in [owner, *self._within(start, end)]:
            statement.quotes = [q for q in statement.quotes if not start <= q.start < end]
        self._unmarked = [stray for stray in self._unmarked if not start <= stray.start < end]
        words = block_words(text)
        last = start + len(self._text[start:end].rstrip())
        _give(owner, Quote(words, start, last, certainty=certainty, is_block=True), text[-8:])
        owner.sentence = owner.sentence or words


def _give(owner: Statement, quote: Quote, before: str = "") -> None:
    """Add a quote to a statement. After "cf." or "see also", it may be a paraphrase."""
    prefix = owner.citations[0].prefix if owner.citations else ""
    is_compared = _COMPARE.search(f"{before} {prefix}") or _FURTHER.search(prefix)
    owner.quotes.append(replace(quote, certainty=Certainty.LIKELY) if is_compared else quote)


def _loose(quote: Quote, near: Sequence[Statement]) -> Quote:
    cited = {c.key: replace(c, suffix="") for statement in near for c in statement.citations}
    return replace(quote, certainty=Certainty.LOOSE, borrowed=tuple(cited.values()))


def _has_page(statement: Statement) -> bool:
    return any(cited_pages(citation.suffix) for citation in statement.citations)


def _without_mark(text: str) -> str:
    """Return the text up to the note's mark or the brackets that end it."""
    last = re.compile(rf"(?:{ANY_MARK}|{_IN_BRACKETS.pattern})[\s.]*\Z")
    match = last.search(text, max(len(text) - 100, 0))
    return text[: match.start()] if match else text

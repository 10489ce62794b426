"""What a chapter says at each marker: the sentence, and the direct quotes that the marker backs."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple

from thesis_cite.markdown.binding import Binding, Note, Use
from thesis_cite.markdown.citations import Citation, Marker
from thesis_cite.markdown.patterns import ANY_MARK
from thesis_cite.markdown.prose import blocks, count_words, plain, quotations, sentences
from thesis_cite.markdown.syntax import Syntax
from thesis_cite.markdown.verbatim import Span, blank
from thesis_cite.sources.verify.quoting import (
    Bond,
    Quote,
    block_words,
    cited_pages,
    is_callout,
    is_short,
    quoted_words,
    running_quotations,
)

_BLOCK_QUOTE = re.compile(r"[ \t]*>")
_ADJACENT = re.compile(rf"(?:{ANY_MARK}|[\s.,;:!?()*_>^\[\]\0]|(?i:see |cf\.|vgl\.))*")
_COMPARE = re.compile(r"(?i)\b(?:cf|vgl)\b")
_FURTHER = re.compile(r"(?i)\b(?:but|also|contra|aber|auch|anders|dagegen)\b")
_ENDS_WITH_COLON = re.compile(r":[\s\0)]*\Z")
_CLOSING = re.compile(r"[ .,;:!?*_]*")
_IN_BRACKETS = re.compile(r"\(([^()]{1,60})\)")
_FROM_A_PAGE = re.compile(r"\b(?:pp?|S)\..*|\d.*")
# "@ek [p. 4] argues that …" has no other speaker.
_ONE_CLAUSE = re.compile(r"[\s)]*(?:\w+\s+){0,5}")
_A_PAGE = re.compile(r"(?:pp?|S)\.\s?[\divxlc]")
# "As quoted in" opens a source note, but "For a different view, see" does not.
_MOST_WORDS_OF_A_SIGNAL = 3
_PARAGRAPH_END = re.compile(r"[ .)]*\n[ \t>]*\n")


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


class _Noted(NamedTuple):
    """A note that is more than markers, or has none, with its first marker's citations."""

    note: Note
    citations: tuple[Citation, ...]
    opens_with_them: bool


def find_statements(binding: Binding) -> list[Statement]:
    anchors: dict[Syntax, list[Statement]] = {chapter: [] for chapter in binding.chapters}
    notes: dict[Syntax, dict[int, _Noted]] = {chapter: {} for chapter in binding.chapters}
    moved: set[tuple[Syntax, Marker]] = set()
    for chapter, mark, note in binding.marks:
        if note is None:
            continue
        start, end = note.definition.body_start, note.definition.end
        inside = [marker for marker in note.chapter.markers if start <= marker.start < end]
        spans = [(marker.start - start, marker.end - start) for marker in inside]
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
            notes[chapter][mark.start] = _Noted(note, first, bool(re.match(r"\W*\0", rest)))
    for chapter in binding.chapters:
        own = (marker for marker in chapter.markers if (chapter, marker) not in moved)
        anchors[chapter] += (_statement(chapter, marker) for marker in own)
    readers = (_Reader(chapter, anchors[chapter], notes[chapter]) for chapter in binding.chapters)
    return [statement for reader in readers for statement in reader.read()]


def _statement(chapter: Syntax, marker: Marker) -> Statement:
    written = marker.text
    is_narrative = marker.narrative or written[1:].lstrip().startswith("-")
    # Where it wraps in a table, other cells stand between its lines.
    first, *rest = marker.spans
    is_parted = any(
        chapter.text[a:b].strip(" \t\n>") for (_, a), (b, _) in pairwise([first, *rest])
    )
    start, end = first if is_parted else (marker.start, marker.end)
    cited = list(marker.citations)
    return Statement(chapter, start, end, cited, is_narrative, remarks=written, written=written)


def _joined(text: str, statements: Sequence[Statement]) -> Iterator[Statement]:
    held = None
    for statement in statements:
        is_beside = held and re.fullmatch(r"[ ,;]*\n?", text[held.end : statement.start])
        if held and is_beside and not (held.is_narrative or statement.is_narrative):
            held.written += text[held.end : statement.start] + statement.written
            held.end = statement.end
            held.citations += statement.citations
            held.remarks += statement.remarks
            continue
        yield from [held] if held else ()
        held = statement
    yield from [held] if held else ()


class _Reader:
    def __init__(self, chapter: Syntax, anchors: list[Statement], notes: dict[int, _Noted]):
        self._chapter, self._notes = chapter, notes
        self._cited = list(_joined(chapter.text, sorted(anchors, key=lambda found: found.start)))
        self._starts = [found.start for found in self._cited]
        self._strays: list[Statement] = []
        hidden = [(found.start, found.end) for found in self._cited]
        hidden += (span for marker in chapter.markers for span in marker.spans)
        self._text = blank(chapter.text, [*hidden, *chapter.spans.comments])
        # Inline code is part of a sentence, but its quotation marks are not.
        self._without_code = blank(chapter.visible, hidden)
        self._blocks = list(blocks(chapter.text))

    def read(self) -> list[Statement]:
        text = self._text
        running = running_quotations(self._without_code, self._blocks)
        for index, (start, end) in enumerate(self._blocks):
            earlier, closing = running.get(index, ([], None))
            quoted = [closing] if closing else []
            quoted += quotations(self._without_code, closing[1] if closing else start, end)
            for first, last in sentences(text, start, end, quoted):
                sentence = plain(text[first:last])
                for statement in self._within(first, last):
                    statement.sentence = sentence
                    statement.remarks += " " + text[statement.end : min(statement.end + 60, last)]
                for span in (span for span in quoted if first < span[1] <= last):
                    # An open mark may be a slip, and what follows it the writer's own words.
                    quotes = [self._quote(part, Bond.LIKELY) for part in earlier if span == closing]
                    for quote in [*quotes, self._quote((span[0] + 1, span[1] - 1))]:
                        self._attach(quote, span, (first, last), (start, end))
            if _BLOCK_QUOTE.match(self._without_code, start):
                self._attach_block(index)
        return sorted([*self._cited, *self._strays], key=lambda found: found.start)

    def _within(self, start: int, end: int) -> list[Statement]:
        return self._cited[bisect_left(self._starts, start) : bisect_left(self._starts, end)]

    def _quote(self, words: Span, bond: Bond = Bond.FIRM) -> Quote:
        start, end = words
        mark = start - (self._text[start - 1] != "\n")
        lead = plain(self._text[max(0, mark - 60) : mark])
        return Quote(quoted_words(self._text[start:end]), mark, lead, bond)

    def _attach(self, quote: Quote, span: Span, sentence: Span, block: Span) -> None:
        """To the marker right behind the quote, else to whoever is speaking, else to the next."""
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
            self._stray(referred, sentence)
        elif here:
            speaker = next((found for found in reversed(preceding) if found.is_narrative), None)
            owner = speaker or following or here[-1]
            between = text[owner.end : start] if owner in preceding else text[end : owner.start]
            is_announced = owner in preceding and _ENDS_WITH_COLON.search(between)
            is_alone = len(here) == 1 and _ONE_CLAUSE.fullmatch(between) and _has_page(owner)
            _give(owner, quote if is_announced or is_alone else replace(quote, bond=Bond.LIKELY))
        elif near := self._within(*block):
            self._stray(_loose(quote, near), sentence)

    def _is_behind(self, marker: Statement, offset: int) -> bool:
        """`@ek` with a verb after it begins a clause of its own."""
        text = self._chapter.text
        is_subject = text[marker.start] == "@" and re.match(
            r"\s\w", text[marker.end : marker.end + 2]
        )
        return not is_subject and bool(_ADJACENT.fullmatch(self._text, offset, marker.start))

    def _referred(self, quote: Quote, end: int, here: Sequence[Statement]) -> Quote | None:
        """If a page, "ibid." or a note in words stands right behind it, with what that means.

        `here` are the markers of the sentence that holds or announces it.
        """
        closing = _CLOSING.match(self._text, end)
        end = closing.end() if closing else end
        noted, brackets = self._notes.get(end), _IN_BRACKETS.match(self._text, end)
        if noted and noted.citations:
            bond = quote.bond if noted.opens_with_them else Bond.LIKELY
            return replace(quote, bond=bond, borrowed=noted.citations)
        words = noted.note.words if noted else brackets[1] if brackets else ""
        is_page = bool(_A_PAGE.match(words))
        owners = here if is_page and here else self._within(0, quote.start)[-1:]
        if owners and (is_page or Use.of(None, words, "").is_ibid):
            page = _FROM_A_PAGE.search(words)
            cited = [
                replace(c, suffix=page[0] if page else "") for o in owners for c in o.citations
            ]
            is_speaker = is_page and len(here) == 1 and here[0].is_narrative
            bond = quote.bond if is_speaker else Bond.LIKELY
            return replace(quote, bond=bond, borrowed=tuple(cited))
        return replace(quote, bond=Bond.LOOSE) if noted else None

    def _stray(self, quote: Quote, sentence: Span) -> None:
        said = plain(self._text[slice(*sentence)])
        self._strays.append(
            Statement(self._chapter, quote.start, quote.start, [], False, said, [quote], said)
        )

    def _attach_block(self, index: int) -> None:
        """Its marker ends it, stands alone below it, or is in the sentence that announces it."""
        text, (start, end) = self._text, self._blocks[index]
        # Each of its paragraphs may be from another source.
        inside = self._within(start, end)
        for owner in inside:
            is_last = owner is inside[-1] and is_short(text[owner.end : end])
            if is_last or _PARAGRAPH_END.match(text, owner.end, end):
                self._give_block(owner, start, owner.start)
                start = end if is_last else owner.end
        if start != self._blocks[index][0]:
            return
        above = self._blocks[index - 1] if index else (0, 0)
        below = self._blocks[index + 1] if index + 1 < len(self._blocks) else (0, 0)
        signed = [] if _BLOCK_QUOTE.match(text, below[0]) else self._within(*below)
        announcing = self._within(*[(0, 0), *sentences(text, *above)][-1])
        stop = len(_without_mark(text[:end]))
        quote = Quote(block_words(text[start:stop]), start, is_block=True)
        if signed and re.fullmatch(r"\W*(?i:see|cf|vgl)?\W*|[—–-].{0,80}", text[slice(*below)]):
            self._give_block(signed[0], start, end)
        elif referred := self._referred(quote, stop, announcing):
            self._stray(referred, (start, end))
        elif announcing and _ENDS_WITH_COLON.search(text, *above):
            # "Following @ek, we ask:" announces the writer's own words.
            is_firm = _has_page(announcing[-1]) and not inside
            self._give_block(announcing[-1], start, end, Bond.FIRM if is_firm else Bond.LIKELY)
        elif (near := [*inside, *announcing]) and not is_callout(text[start:end]):
            self._stray(_loose(quote, near), (start, end))

    def _give_block(self, owner: Statement, start: int, end: int, bond: Bond = Bond.FIRM) -> None:
        text = self._text[start:end].lstrip(" .)")
        if is_callout(text):
            return
        # Quotation marks within it are the source's own.
        for statement in [owner, *self._within(start, end)]:
            statement.quotes = [q for q in statement.quotes if not start <= q.start < end]
        self._strays = [stray for stray in self._strays if not start <= stray.start < end]
        words = block_words(text)
        _give(owner, Quote(words, start, bond=bond, is_block=True), text[-8:])
        owner.sentence = owner.sentence or words


def _give(owner: Statement, quote: Quote, before: str = "") -> None:
    """ "Cf." announces a paraphrase, and "see also" a further source, whatever stands before."""
    prefix = owner.citations[0].prefix if owner.citations else ""
    is_compared = _COMPARE.search(f"{before} {prefix}") or _FURTHER.search(prefix)
    owner.quotes.append(replace(quote, bond=Bond.LIKELY) if is_compared else quote)


def _loose(quote: Quote, near: Sequence[Statement]) -> Quote:
    cited = {c.key: replace(c, suffix="") for statement in near for c in statement.citations}
    return replace(quote, bond=Bond.LOOSE, borrowed=tuple(cited.values()))


def _has_page(statement: Statement) -> bool:
    return any(cited_pages(citation.suffix) for citation in statement.citations)


def _without_mark(text: str) -> str:
    """Up to the note's mark or the brackets that end it."""
    last = re.compile(rf"(?:{ANY_MARK}|{_IN_BRACKETS.pattern})[\s.]*\Z")
    match = last.search(text, max(len(text) - 100, 0))
    return text[: match.start()] if match else text

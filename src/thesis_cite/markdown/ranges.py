"""Where each element of pandoc's tree is written. Pandoc gives no positions.

After the parse, the tree is written out as one text, and each element gets its span of that text as
its origin. Only when a range is asked for is that text aligned with the files, sign by sign.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import panflute as pf

from thesis_cite.core.diagnostics import Place
from thesis_cite.core.regex import regex
from thesis_cite.core.text import Range, TextFile
from thesis_cite.markdown.binding import Binding, Passage
from thesis_cite.markdown.blocks import Block, BlockKind
from thesis_cite.markdown.nodes import note_index
from thesis_cite.markdown.notes import Mark
from thesis_cite.markdown.syntax import Syntax
from thesis_cite.markdown.tables import find_cells, find_tables
from thesis_cite.markdown.tree import (
    NODE,
    Attributed,
    Element,
    Origin,
    Traceable,
    children,
    find,
    holds,
    plain_text,
)
from thesis_cite.markdown.verbatim import Span, blank, paragraph_at

#: Pandoc reads these lines as metadata, at the very start of a document.
TITLE_BLOCK = regex(r"%.*(?:\n[% ].*)*")
_TABLE_RULE = regex(r"-[-:]* *[|+]|[|+] *:?-|-- +--")
_TABLES = (BlockKind.ROW, BlockKind.TABLE)
_TOKEN = regex(r"[^\W_]+|[^\s\0]")
_AS_TYPED = str.maketrans("’‘“”–—…", "''\"\"--.")
_OBJECTS = (pf.Math, pf.Image, pf.Code, pf.RawInline)
_SPACES = (pf.Space, pf.SoftBreak, pf.LineBreak)
# Markup between two printed signs of one element, such as a link's address, is no longer than this.
_LONGEST_GAP = 64
# Nor are the signs that open an element, such as `**[`, more than these.
_LONGEST_LEAD = 4


def body_of(chapter: Syntax, binding: Binding) -> Iterator[Passage]:
    """Yield a chapter and what it includes, without metadata and the definitions of notes."""
    for syntax, start, end in binding.in_order(chapter):
        others = [(block.start, block.end) for block in syntax.metadata]
        others += [(definition.start, definition.end) for definition in syntax.notes.definitions]
        edges = [0, *(edge for span in sorted(others) for edge in span), len(syntax.text)]
        spans = ((max(a, start), min(b, end)) for a, b in zip(edges[::2], edges[1::2], strict=True))
        yield from (Passage(syntax, a, b) for a, b in spans if a < b)


def notes_of(passages: Iterable[Passage], binding: Binding) -> Iterator[Passage]:
    """Yield the definition of each note that is marked in the passages, as often as it is."""
    for passage in passages:
        for mark in _marks_in(passage):
            if note := binding.find(passage.syntax, mark.label):
                yield Passage(note.chapter, note.definition.body_start, note.definition.end)


def _marks_in(passage: Passage) -> Sequence[Mark]:
    marks = passage.syntax.notes.marks
    first, last = (bisect_left(marks, at, key=lambda mark: mark.start) for at in passage[1:])
    return marks[first:last]


class Transcript:
    """A tree as one text, in the order of the files: defined notes come after the rest.

    With `traced`, each element gets its span of this text as its origin. With `attributes`, the
    text also has what pandoc has read as titles, classes and other attributes.
    """

    def __init__(
        self,
        *roots: Element,
        traced: Traceable | None = None,
        comments: bool = False,
        attributes: bool = False,
    ) -> None:
        self.kinds: set[type] = set()
        self.verbatim: list[Span] = []
        """The spans of code, formulas, raw markup, addresses and attributes."""
        self.code: list[Span] = []
        self.objects = 0
        """How many formulas, images, and pieces of code or raw markup stand in lines."""
        self._traced, self._comments, self._attributes = traced, comments, attributes
        self._parts: list[str] = []
        self._length = 0
        self._notes: list[list[Element]] = []
        self._add_all(element for root in roots for element in children(root))
        for blocks in self._notes:
            self._add_all(blocks)
        self.text = "".join(self._parts)

    def _write(self, text: str, element: Element | None = None) -> None:
        start, self._length = self._length, self._length + len(text)
        self._parts.append(text)
        if element is not None and self._traced:
            element.origin = Origin(self._traced, start, self._length)

    def _write_verbatim(self, text: str, element: Element | None = None) -> None:
        self.verbatim.append((self._length, self._length + len(text)))
        self._write(text, element)

    def _add_all(self, elements: Iterable[Element]) -> None:
        for element in elements:
            if type(element) is pf.Str:
                self._write(element.text, element)
            elif type(element) in _SPACES:
                self._write(" ")
            else:
                self.kinds.add(type(element))
                self._write(" ")
                self._add(element)
                self.objects += isinstance(element, _OBJECTS)
                if self._attributes and isinstance(element, Attributed):
                    self._add_attributes(element)
                self._write("\n\n" if isinstance(element, pf.Block) else " ")

    def _add_attributes(self, element: Attributed) -> None:
        pairs = (word for pair in element.attributes.items() for word in pair)
        self._write_verbatim(" ".join(["", element.identifier, *element.classes, *pairs]))

    def _add(self, element: Element) -> None:
        start = self._length
        if isinstance(element, pf.Math):
            self._write_verbatim(_as_typed(element), element)
        elif isinstance(element, pf.Code | pf.CodeBlock | pf.RawInline | pf.RawBlock):
            is_comment = element.text.startswith("<!--") and element.tag.startswith("Raw")
            self._write_verbatim(element.text * (self._comments or not is_comment), element)
            self.code += self.verbatim[-1:] * isinstance(element, pf.Code | pf.CodeBlock)
        elif isinstance(element, pf.MetaString):
            self._write(element.text, element)
        elif isinstance(element, pf.Cite):
            self._add_citation(element)
        elif isinstance(element, pf.Link | pf.Image):
            self._add_link(element)
        elif isinstance(element, pf.Note) and note_index(element) is not None:
            self._write(NODE, element)
            self._notes.append(element.content.list[1:])
        else:
            if self._traced and isinstance(element, pf.Div) and element.identifier:
                self._write(f"#{element.identifier} ")
            self._write("^[" * isinstance(element, pf.Note))
            self._write("![" * isinstance(element, pf.Figure))
            # A figure's caption is written before its image's address.
            self._add_all(children(element)[:: -1 if isinstance(element, pf.Figure) else 1])
            if self._traced:
                element.origin = Origin(self._traced, start, self._length)

    def _add_link(self, link: pf.Link | pf.Image) -> None:
        """Its origin is its address, since that is what can be wrong with it."""
        if not {"uri", "email"}.isdisjoint(link.classes):
            start = self._length
            self._add_all(link.content.list)
            self.verbatim.append((start, self._length))
            return
        self._write("[" * bool(link.content.list))
        is_printed = isinstance(link, pf.Link) or link.title.startswith("fig:")
        if self._traced or is_printed or holds(link, (pf.Cite, pf.Note, pf.Span)):
            self._add_all(link.content.list)
        self._write("](")
        self._write_verbatim(unquote(link.url), link)
        if self._attributes:
            self._write_verbatim(f" {link.title.removeprefix('fig:')}")
        self._write(")", None if link.url else link)

    def _add_citation(self, cite: pf.Cite) -> None:
        """Write it as it was typed. Its parts are pandoc's reading of that text."""
        start, text = self._length, plain_text(cite.content.list)
        if not text.startswith(("[", "@", "-", "<", "{")):  # an earlier citeproc has formatted it
            parts = ([*c.prefix, pf.Str(f" @{c.id} "), *c.suffix] for c in cite.citations)
            text = " ".join(map(plain_text, parts))
        self._write(text, cite)
        position = 0
        for part in find(cite):
            if isinstance(part, pf.Note) and note_index(part) is not None:
                self._notes.append(part.content.list[1:])
            if self._traced and isinstance(part, pf.Citation):
                found = text.find(f"@{part.id}", position)
                position = found + len(part.id) + 1 if found >= 0 else position
                span = (start + found, start + position) if found >= 0 else (start, self._length)
                part.origin = Origin(self._traced, *span)
            elif self._traced:
                typed = _as_typed(part) or text
                found = text.find(typed, position)
                origin = Origin(self._traced, start + found, start + found + len(typed))
                part.origin = origin if found >= 0 else cite.origin


def _as_typed(element: Element) -> str:
    if isinstance(element, pf.Math):
        sign = "$$" if element.format == "DisplayMath" else "$"
        return f"{sign}{element.text}{sign}"
    return element.text if isinstance(element, pf.Str | pf.RawInline) else ""


class Token(NamedTuple):
    text: str
    file: TextFile
    start: int
    end: int


class Alignment:
    """Each word or sign of a transcript, paired with the one of the files that it comes from."""

    def __init__(self, transcript: str, passages: Sequence[Passage]) -> None:
        texts = {syntax: _as_read(syntax) for syntax in {p.syntax for p in passages}}
        passages = [part for passage in passages for part in _in_reading_order(passage)]
        self.written = [token for p in passages for token in _tokens(texts[p.syntax], p)]
        self.printed = list(_TOKEN.finditer(transcript.translate(_AS_TYPED)))
        self.pairs = _pair([sign[0] for sign in self.printed], [t.text for t in self.written])
        """For an index of `printed`, that of `written`."""


def _as_read(syntax: Syntax) -> str:
    """Blank the comments, and what a mend leaves out, such as the hidden code of a cell."""
    spans = list(syntax.spans.comments)
    for mend in (mend for mend in syntax.mends if "\n" in syntax.text[mend.start : mend.end]):
        words = set(_TOKEN.findall(mend.text))
        for line in re.compile(".+").finditer(syntax.text, mend.start, mend.end):
            own = [word for word in _TOKEN.findall(line[0]) if word.isalnum()]
            is_read = own and 2 * sum(map(words.__contains__, own)) >= min(len(own), 4)
            spans += [] if is_read else [line.span()]
    return blank(syntax.text, spans)


def _in_reading_order(passage: Passage) -> Iterator[Passage]:
    """Cut a passage so that a table reads as in the tree: its caption, and then cell by cell."""
    syntax, position, end = passage
    may_hold_table = _TABLE_RULE.search(syntax.text, position, end)
    blocks = [b for b in syntax.blocks if position <= b.span[0] < end] if may_hold_table else []
    for index, block in enumerate(blocks):
        if block.shape not in _TABLES or block.span[0] < position:
            continue
        while blocks[index + 1 :] and _is_next_row(blocks[index], blocks[index + 1]):
            index += 1
        start, last = block.span[0], blocks[index].span[1]
        aligned = next((t for t in find_tables(syntax.prose) if t.start == start), None)
        cells = find_cells(syntax.text, aligned) if aligned else [[(start, last)]]
        below = [b.span for b in blocks[index + 1 : index + 2] if b.shape is BlockKind.CAPTION]
        inside = [line for cell in cells for line in cell]
        edges = [start, *(edge for line in sorted(inside) for edge in line), last]
        outside = [span for span in zip(edges[::2], edges[1::2], strict=True) if span[0] < span[1]]
        lines = [(position, start), *below, *inside, *outside]
        yield from (Passage(syntax, *line) for line in lines)
        position = below[0][1] if below else last
    yield Passage(syntax, position, end)


def _is_next_row(row: Block, other: Block) -> bool:
    return other.shape is BlockKind.ROW and other.span[0] == row.span[1] + 1


def _tokens(text: str, passage: Passage) -> list[Token]:
    syntax, start, end = passage
    found = _TOKEN.finditer(text, start, end)
    tokens = [Token(sign[0].translate(_AS_TYPED), syntax.file, *sign.span()) for sign in found]
    # A mark is its signs if pandoc leaves it as text, and one more token if it becomes a note.
    tokens += (Token(NODE, syntax.file, mark.start, mark.end) for mark in _marks_in(passage))
    return sorted(tokens, key=lambda token: token.end)


def _pair(printed: Sequence[str], written: Sequence[str]) -> dict[int, int]:
    """Pair equal tokens in order. Further rounds pair what has moved, such as a table's caption."""
    from rapidfuzz.distance import Levenshtein

    pairs: dict[int, int] = {}
    left, right = list(range(len(printed))), list(range(len(written)))
    while True:
        # What the other side lacks cannot be paired, and would only take the place of what can.
        shared = {printed[i] for i in left} & {written[j] for j in right}
        left = [i for i in left if printed[i] in shared]
        right = [j for j in right if written[j] in shared]
        ours, theirs = [printed[i] for i in left], [written[j] for j in right]
        blocks = Levenshtein.opcodes(ours, theirs, score_hint=64).as_matching_blocks()
        found = {left[b.a + n]: right[b.b + n] for b in blocks for n in range(b.size)}
        if len(found) * 20 <= min(len(left), len(right)):
            break
        pairs |= found
        taken = set(found.values())
        left, right = [i for i in left if i not in found], [j for j in right if j not in taken]
    spare: dict[str, list[int]] = {}
    for j in reversed(right):
        spare.setdefault(written[j], []).append(j)
    return pairs | {i: spare[printed[i]].pop() for i in left if spare[printed[i]]}


@dataclass(frozen=True, eq=False)
class _Unsaved(TextFile):
    """Text that is in no file that we can read. Its place shows the words around a fault."""

    fallback: Place = field(default_factory=Place)

    def place(self, start: int, end: int | None = None) -> Place:
        first, last = paragraph_at(self.text, start)
        around = self.text[max(first, start - 48) : min(last, (end or start) + 48)]
        comments = re.findall(r"(?s)<!--.*?-->", self.text[first:last])  # one may be an `ignore`
        return replace(self.fallback, excerpt=" ".join(" ".join([around, *comments]).split()))


class SourceMap:
    """Attaches an origin to each element of a tree, and traces it to the files on demand."""

    def __init__(self, root: Element, passages: Sequence[Passage], fallback: Place) -> None:
        self.transcript = Transcript(root, traced=self, comments=not passages)
        self._passages = passages
        self._unsaved = _Unsaved(Path(), self.transcript.text, fallback=fallback)

    @cached_property
    def _alignment(self) -> Alignment:
        return Alignment(self.transcript.text, self._passages)

    def trace(self, start: int, end: int) -> Range | None:
        printed, pairs = self._alignment.printed, self._alignment.pairs
        first = bisect_right(printed, start, key=lambda sign: sign.end())
        indexes = range(first, bisect_left(printed, end, key=lambda sign: sign.start()))
        if not indexes:
            return None
        found = [pairs[index] for index in indexes if index in pairs]
        # The address of a link that is defined elsewhere stands where the link's text ends.
        before = range(first - _LONGEST_LEAD, first)
        if not (found := found or [pairs[index] for index in before if index in pairs]):
            return Range(self._unsaved, start, end)
        written = self._alignment.written
        at = next((n for n, index in enumerate(found) if written[index].text.isalnum()), 0)
        opener, closer = (written[self._reach(found, at, step)] for step in (-1, 1))
        return _with_brackets(Range(opener.file, min(opener.start, closer.start), closer.end))

    def _reach(self, found: list[int], at: int, step: int) -> int:
        """Follow the tokens from one of them, for as long as they are written in a row."""
        written, last = self._alignment.written, found[at]
        for index in found[at + 1 :] if step > 0 else reversed(found[:at]):
            one, other = written[last], written[index]
            is_near = 0 < (index - last) * step <= (_LONGEST_GAP if step > 0 else _LONGEST_LEAD)
            if is_near and other.file is one.file and (other.end - one.end) * step >= 0:
                last = index
        return last


def _with_brackets(found: Range) -> Range:
    """Widen the range of a key to the marker that holds it alone, or that it opens."""
    text = found.file.text
    if not (text.startswith("cite", found.start) and text.endswith(("<", "{"), 0, found.start)):
        return found
    return Range(found.file, found.start - 1, found.end + text.startswith((">", "}"), found.end))

"""The blocks of a markdown file: its headings, paragraphs, items, rows and code, as written."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import accumulate, pairwise

from thesis_cite.core.regex import regex
from thesis_cite.core.text import Range, TextFile
from thesis_cite.markdown.notes import HEADING
from thesis_cite.markdown.patterns import ANY_MARK, QUOTE_MARKS, RULE, opens_heading, opens_list
from thesis_cite.markdown.verbatim import LIST_MARKER, Span

_QUOTE = regex(rf"(?:[ \t]*(?=>))?{QUOTE_MARKS}")
_NOTE = regex(rf"[ \t]*{ANY_MARK}:")
# Pandoc takes neither an initial nor a page for the number of an item.
_ITEM = regex(rf"[ \t]*(?![A-Z]\. \S|p\. \d)(?:{LIST_MARKER.pattern}|(?:[-+*]|\d+[.)])\t)")
_BULLET = regex(r"[ \t]*[-+*][ \t]")
_CAPTION = regex(r" *(?:[Tt]able)?:[ \t]")
_UNDERLINE = regex(r"(?:=+|-+)[ \t]*$")
_UNDER_HEAD = regex(r"(?=.*\|)(?=.*-)[-|:+ \t]+$")
_DIV_FENCE = regex(r"[ \t]*:::")
_LINK_DEFINITION = regex(r""" {0,3}\[[^\]\[^]+\]:[ \t]*\S+(?:[ \t]+["'(].*)?[ \t]*$""")
_LOOKAHEAD = 40
_REFERENCES = regex(
    r"(?i)[\d.\s]*(?:(?:references|works|literature|sources) cited|cited (?:references|literature)"
    r"|references|reference list|bibliography|literaturverzeichnis"
    r"|quellenverzeichnis|(?:literatur- und quellen|quellen- und literatur)verzeichnis|referenzen"
    r"|bibliogra(?:ph|f)(?:ie|ía)|références|referencias|(?P<vague>sources|literature?|quellen)):?\s*"
)


class BlockKind(Enum):
    HEADING = auto()
    PARAGRAPH = auto()
    ITEM = auto()
    """A paragraph of a list's item or of a term's definition."""
    QUOTATION = auto()
    """A paragraph, an item or any other text in a block quote."""
    NOTE = auto()
    """A paragraph, an item or any other text in a note's definition."""
    ROW = auto()
    """A line of a table with pipes."""
    TABLE = auto()
    """A whole table that is read by position. Its cells are not in reading order."""
    CAPTION = auto()
    CODE = auto()
    MARKUP = auto()
    """What prints no words of its own there: metadata, a rule, a div's fence, a link's address."""


@dataclass(frozen=True)
class Block:
    kind: BlockKind
    range: Range
    """Whole lines, less the last line end."""
    body: Span
    """Without the marker that opens it. A heading's body is its title."""
    level: int = 0
    """A heading's level."""
    inner: BlockKind | None = None
    """What it is within its quotation or note."""

    @property
    def span(self) -> Span:
        return self.range.start, self.range.end

    @property
    def shape(self) -> BlockKind:
        """Its kind, as if no quotation or note were around it."""
        return self.inner or self.kind

    @property
    def title(self) -> str:
        return self.range.file.text[slice(*self.body)]


def find_blocks(
    file: TextFile,
    prose: str,
    whole: Iterable[tuple[int, int, BlockKind]] = (),
    notes: Iterable[Span] = (),
) -> list[Block]:
    """Return the blocks in order. None overlaps another.

    `prose` is the text with NULs for code and spaces for comments. The lines of each span in
    `whole` are one block of that kind. `notes` are the definitions of notes.
    """
    blocks = list(_Lines(file, prose, notes).blocks(whole))
    for index, block in enumerate(blocks):
        # A colon opens a caption beside a table, and a term's definition anywhere else.
        if block.kind is BlockKind.CAPTION and block.range.text.lstrip()[0] == ":":
            beside = {other.kind for other in blocks[max(index - 1, 0) : index + 2]}
            if beside.isdisjoint((BlockKind.ROW, BlockKind.TABLE)):
                blocks[index] = replace(block, kind=BlockKind.ITEM)
    return blocks


def headings(blocks: Iterable[Block]) -> list[Block]:
    return [block for block in blocks if block.kind is BlockKind.HEADING]


def headed_spans(blocks: Sequence[Block]) -> Iterator[tuple[Block, Span]]:
    """Yield each heading with what stands between it and the next one."""
    for heading, following in pairwise([*headings(blocks), None]):
        assert heading
        end = following.range.start if following else len(heading.range.file.text)
        yield heading, (heading.range.end, end)


def is_reference_title(title: str, *, surely: bool = False) -> bool:
    """Tell whether a title names the reference list. "Literature" may also review it."""
    match = _REFERENCES.fullmatch(title)
    return bool(match and not (surely and match["vague"]))


class _Lines:
    """Reads blocks line by line, as pandoc does once the build has added missing blank lines."""

    def __init__(self, file: TextFile, prose: str, notes: Iterable[Span]) -> None:
        self._file = file
        written = prose.split("\n")
        self._starts = list(accumulate((len(line) + 1 for line in written), initial=0))
        self._lines = [_QUOTE.sub("", line, count=1) if ">" in line else line for line in written]
        self._is_quoted = [len(a) > len(b) for a, b in zip(written, self._lines, strict=True)]
        self._lines.append("")
        self._in_note = {number for span in notes for number in self._numbers(*span)}
        self._whole: dict[int, tuple[int, BlockKind]] = {}
        self._in_list = False

    def blocks(self, whole: Iterable[tuple[int, int, BlockKind]]) -> Iterator[Block]:
        for start, end, kind in sorted(whole, key=lambda span: span[1]):
            numbers = self._numbers(start, end)
            self._whole[numbers.start] = numbers[-1], kind
        first, in_table = 0, False
        while first < len(self._is_quoted):
            last = first
            if first in self._whole:
                last, kind = self._whole[first]
                while kind is BlockKind.CODE and self._whole.get(last + 1) == (last + 1, kind):
                    last += 1  # indented code comes line by line
                yield self._block(kind, first, last)
            elif self._lines[first].strip():
                block, last = self._read(first, in_table)
                in_table = block.kind is BlockKind.ROW
                if first in self._in_note or self._is_quoted[first]:
                    kind = BlockKind.NOTE if first in self._in_note else BlockKind.QUOTATION
                    block = replace(block, kind=kind, inner=block.kind)
                yield block
            else:
                in_table = False
            first = last + 1

    def _read(self, first: int, in_table: bool) -> tuple[Block, int]:
        """Return the block that begins in a line, and the number of its last line."""
        line, below = self._lines[first : first + 2]
        start = self._end(first) - len(line)
        marker = None if RULE.match(line) else _ITEM.match(line)
        self._in_list = bool(marker) or (self._in_list and line[0] in " \t")
        if heading := HEADING.match(line):
            title = start + heading.start(2), start + heading.end(2)
            return self._block(BlockKind.HEADING, first, first, title, len(heading[1])), first
        if RULE.match(line) or _DIV_FENCE.match(line) or _LINK_DEFINITION.match(line):
            return self._block(BlockKind.MARKUP, first, first), first
        if "|" in line and (in_table or line.lstrip()[0] == "|" or _UNDER_HEAD.match(below)):
            return self._block(BlockKind.ROW, first, first), first
        # Between two equal lines of dashes stands metadata.
        is_underlined = _UNDERLINE.match(below) and self._lines[first - 1] != below
        if is_underlined and not _BULLET.match(line):
            self._in_list = False
            title = start + len(line) - len(line.lstrip()), start + len(line.rstrip())
            level = 1 if below[0] == "=" else 2
            return self._block(BlockKind.HEADING, first, first + 1, title, level), first + 1
        kind = BlockKind.ITEM if self._in_list else BlockKind.PARAGRAPH
        if note := _NOTE.match(line):
            kind, marker = BlockKind.NOTE, note
        elif caption := _CAPTION.match(line):
            kind, marker = BlockKind.CAPTION, caption
        last = first
        while self._continues(first, last + 1):
            last += 1
        while not self._lines[last].strip():
            last -= 1
        body = start + (marker.end() if marker else 0), self._end(last)
        return self._block(kind, first, last, body), last

    def _continues(self, first: int, number: int) -> bool:
        """Tell whether a line belongs to the text that begins in line `first`."""
        above, line = self._lines[number - 1 : number + 1]
        if number in self._whole or (number in self._in_note) != (first in self._in_note):
            return False
        if not line.strip():  # a comment in a line of its own ends nothing
            written = self._file.text[self._starts[number] : self._end(number)] if line else ""
            return bool(written.strip("> \t"))
        if self._is_quoted[number] > self._is_quoted[first] or line.lstrip()[0] == "|":
            return False
        if _NOTE.match(line) or _DIV_FENCE.match(line) or opens_heading(above, line):
            return False
        if not _ITEM.match(line):
            return True
        is_under_term = number == first + 1 and line.lstrip()[0] in ":~"
        below = self._lines[number + 1 : number + _LOOKAHEAD]
        indent = "    " * (number in self._in_note)
        unindented = (other.removeprefix(indent) for other in below)
        is_list = self._in_list or opens_list(above, line.removeprefix(indent), unindented)
        return not (is_list or is_under_term)

    def _block(
        self, kind: BlockKind, first: int, last: int, body: Span | None = None, level: int = 0
    ) -> Block:
        span = self._starts[first], self._end(last)
        return Block(kind, Range(self._file, *span), body or span, level)

    def _end(self, number: int) -> int:
        return self._starts[number + 1] - 1

    def _numbers(self, start: int, end: int) -> range:
        """Return the numbers of the lines that a span touches."""
        first = bisect_right(self._starts, start) - 1
        return range(first, bisect_left(self._starts, max(end, start + 1)))

"""Paragraphs from a page's lines, and the order in which they are read."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from itertools import pairwise

from thesis_cite.core.regex import regex
from thesis_cite.sources.fulltext.columns import LABEL
from thesis_cite.sources.fulltext.pages import (
    BORDER,
    RAISED_DIGITS,
    PageLine,
    ends_sentence,
    is_caption,
    is_continuation,
    word_count,
)

_NOTE = regex(rf"[{RAISED_DIGITS}*†‡]+ ?\w|\d{{1,3}}\s*(?=[^\W\d])(?![a-zäöü])")
_LABELLED = regex(rf"^(?:{LABEL.pattern})\t|\t\(\w?[\d.]+\w?\)$")
#: Blocks that are more ems apart are not one passage.
ADJACENT = 3.5
#: Lines of this many columns may alternate in a file.
_COLUMNS = 4
#: A column that is this much narrower than its neighbour is a sidebar.
_NARROW = 0.65
#: A page of more paragraphs is a chart or a table, and stays in the file's order.
_MOST_SORTED = 150


class Role(Enum):
    TEXT = auto()
    SMALL = auto()
    """Smaller type: a block quote, a list of references, the rest of a note."""
    NOTE = auto()
    CAPTION = auto()
    SIDEBAR = auto()
    CELL = auto()


MAIN = frozenset({Role.TEXT, Role.SMALL})


@dataclass(eq=False)
class Block:
    """A paragraph, or the part of it that is in one column."""

    lines: list[PageLine]
    places: range
    """From its first line to its last, in the order of the file."""
    role: Role = Role.TEXT

    @cached_property
    def text(self) -> str:
        return "\n".join(line.text for line in self.lines).replace("\t", f" {BORDER} ")

    @cached_property
    def left(self) -> float:
        return min(line.left for line in self.lines)

    @cached_property
    def right(self) -> float:
        return max(line.right for line in self.lines)

    @cached_property
    def size(self) -> float:
        return max(line.size for line in self.lines)

    @cached_property
    def is_prose(self) -> bool:
        """Tell whether it has several lines that are as long as those of a column."""
        return len(self.lines) > 1 and word_count(self.text) >= 3.5 * len(self.lines)

    @property
    def is_interleaved(self) -> bool:
        """Tell whether the file has other lines between its own."""
        return len(self.places) > len(self.lines)

    @property
    def top(self) -> float:
        return self.lines[0].y

    @property
    def bottom(self) -> float:
        return self.lines[-1].y

    def shares_column(self, other: "Block") -> bool:
        return self.left < other.right and other.left < self.right

    def has_size_of(self, other: "Block") -> bool:
        return abs(self.size - other.size) <= 0.06 * self.size

    def is_above(self, other: "Block", ems: float = 1000) -> bool:
        step = (other.top - self.bottom) / max(self.size, other.size)
        return -0.8 < step < ems and self.top < other.bottom and self.shares_column(other)

    def is_beside(self, other: "Block") -> bool:
        is_level = self.top - self.size < other.bottom and other.top - other.size < self.bottom
        return is_level and not self.shares_column(other)


def body_size(lines: Iterable[PageLine]) -> float:
    """Return the size of most of the type, or of a larger type that is nearly as common."""
    sizes: Counter[float] = Counter()
    for line in lines:
        sizes[round(line.size * 2) / 2] += len(line.text)
    most = max(sizes.values(), default=0)
    return max((size for size, count in sizes.items() if count >= most / 2), default=1) or 1


def lay_out(lines: Sequence[PageLine], body: float) -> list[Block]:
    """Return a page's paragraphs in reading order."""
    blocks = _blocks(list(_with_borders_only(lines)), body)
    for index, block in enumerate(blocks):
        first = block.lines[0].text
        if is_caption(first.replace("\t", " ")):
            block.role = Role.CAPTION
        elif (index and _NOTE.match(first) and block.size < 1.06 * body) or first.isdecimal():
            block.role = Role.NOTE
        elif len(first) > 5 and block.right - block.left < 1.5 * block.size:
            block.role = Role.SIDEBAR  # It runs up the margin.
        elif block.size < 0.94 * body:
            block.role = Role.SMALL
    for block in _cells(blocks):
        block.role = Role.CELL
    if len(blocks) > _MOST_SORTED:
        return blocks
    for block in list(_sidebars(blocks)):
        block.role = Role.SIDEBAR
    return _in_reading_order(blocks)


def _with_borders_only(lines: Sequence[PageLine]) -> Iterator[PageLine]:
    """Remove the tabs that are no borders: beside labels, and in the midst of a paragraph."""
    for index, line in enumerate(lines):
        text = line.text
        if "\t" in text:
            text = _LABELLED.sub(lambda tab: tab[0].replace("\t", " "), text)
            if 0 < index < len(lines) - 1 and _is_enclosed(*lines[index - 1 : index + 2]):
                text = text.replace("\t", " ")
        yield line._replace(text=text)


def _is_enclosed(above: PageLine, line: PageLine, below: PageLine) -> bool:
    reach = 2 * line.size
    is_close = 0 < line.y - above.y < reach and 0 < below.y - line.y < reach
    is_flush = max(above.left, below.left) < line.left + reach and above.right > line.right - reach
    return is_close and is_flush and "\t" not in above.text + below.text


def _blocks(lines: Sequence[PageLine], body: float) -> list[Block]:
    steps = Counter(round(b.y - a.y) for a, b in pairwise(lines) if 0 < b.y - a.y < 3 * body)
    pitch = max(max(steps, key=steps.__getitem__, default=0) / body, 1.2)
    owners: list[Block] = []
    for place, line in enumerate(lines):
        recent = owners[: -_COLUMNS - 1 : -1]
        # A whole block in between shows that the file goes cell by cell, not row by row.
        since = max((block.places.start for block in recent if len(block.lines) > 1), default=0)
        others = [
            block
            for block in recent[1:]
            if line.y - block.bottom > 0.5 * line.size
            and (since < block.places.stop or owners[since].is_interleaved)
        ]
        for block in (*recent[:1], *others):
            if _goes_on(block.lines, line, pitch):
                block.lines.append(line)
                block.places = range(block.places.start, place + 1)
                break
        else:
            block = Block([line], range(place, place + 1))
        owners.append(block)
    return list(dict.fromkeys(owners))


def _goes_on(block: list[PageLine], line: PageLine, pitch: float) -> bool:
    last = block[-1]
    size, step = max(last.size, line.size), line.y - last.y
    if abs(line.size - last.size) > 0.06 * size or not -0.5 * size < step < 1.25 * pitch * size:
        return False
    reach = 0 if step > 0.5 * size else size / 2
    if line.left > last.right + reach or line.right < last.left - reach:
        return False
    if line.text[0] in RAISED_DIGITS or (line.depth is None and _NOTE.match(line.text)):
        return False
    # A row of a table begins a block, and only its last cell goes on below.
    if "\t" in line.text and ("\t" in last.text or not is_continuation(line.text)):
        return False
    is_row = any("\t" in other.text for other in (block[0], last))
    if is_row and line.left < block[0].left + 2 * size:
        return False
    if not ends_sentence(last.text):
        return True
    if line.text[0].islower():
        return not is_caption(block[0].text)
    width = max(line.right, *(other.right for other in block[-3:]))
    return not has_room(last, width, line) and line.left - last.left < 0.7 * size


def has_room(line: PageLine, edge: float, following: PageLine) -> bool:
    """Return whether the next line's first word would have fitted before a column's edge."""
    letters = len(following.text.split()[0]) + 2
    word = (following.right - following.left) * letters / len(following.text)
    return line.right + word + line.size < edge


def _cells(blocks: Sequence[Block]) -> Iterator[Block]:
    """Yield the blocks of tables, which have at least two rows in a row."""
    rows: list[list[Block]] = []
    for block in blocks:
        if rows and _is_next_cell(rows[-1][-1], block):
            rows[-1].append(block)
        else:
            rows.append([block])
    is_split = [len(row) > 1 or BORDER in row[0].text for row in rows]
    for index, row in enumerate(rows):
        if is_split[index] and sum(is_split[max(index - 1, 0) : index + 2]) > 1:
            yield from row


def _is_next_cell(cell: Block, other: Block) -> bool:
    alternate = other.places.start < cell.places.stop and min(len(cell.lines), len(other.lines)) > 1
    tops, bottoms = cell.top - other.top, cell.bottom - other.bottom
    is_level = min(abs(tops), abs(tops + bottoms) / 2, abs(bottoms)) < 0.3 * cell.size
    return is_level and cell.lines[-1].right < other.left and not (alternate or _wraps(cell, other))


def _wraps(block: Block, other: Block) -> bool:
    """Return whether a sentence runs on from one block into the next, as between columns."""
    is_open = not ends_sentence(block.text) and is_continuation(other.text)
    is_full = not has_room(block.lines[-1], block.right, other.lines[0])
    is_wide = block.is_prose and word_count(block.text) > 6 * len(block.lines)
    return is_open and is_full and is_wide and other.is_prose


def _sidebars(blocks: Sequence[Block]) -> Iterator[Block]:
    """Yield the blocks of a narrow column that stands beside a wide one."""
    text = [block for block in blocks if block.role in MAIN]
    for main in (block for block in text if block.is_prose):
        outside = [block for block in text if not block.shares_column(main)]
        for block in outside:
            if block.is_beside(main) and block.size < 1.1 * main.size:
                column = [other for other in outside if other.shares_column(block)] or [block]
                width = max(other.right for other in column) - min(other.left for other in column)
                if width < _NARROW * (main.right - main.left):
                    yield block


def _in_reading_order(blocks: Sequence[Block]) -> list[Block]:
    """Keep the file's order, except where it goes against the columns of the main text."""
    text = [block for block in blocks if block.role in MAIN]
    earlier = {block: {other for other in text if _precedes(other, block)} for block in text}
    for upper in sorted(text, key=lambda block: -block.top):
        # What is left of a column's lower part comes before its upper part too.
        for lower in (block for block in text if is_same_column(upper, block)):
            earlier[upper] |= {other for other in earlier[lower] if not other.shares_column(upper)}
    waiting, ordered = dict.fromkeys(blocks), list[Block]()
    while waiting:
        ready = [b for b in waiting if waiting.keys().isdisjoint(earlier.get(b, ()))]
        last = ordered[-1] if ordered else None
        below = (b for b in ready if last and _heads(last, b))
        ordered.append(block := next(below, next(iter(ready or waiting))))
        del waiting[block]
    return ordered


def is_same_column(block: Block, other: Block) -> bool:
    """Return whether one paragraph of prose stands right above another of its kind and width."""
    is_alike = block.role is other.role and block.has_size_of(other) and block is not other
    width, other_width = block.right - block.left, other.right - other.left
    is_column = block.is_prose and other.is_prose and abs(width - other_width) < 0.3 * width
    return is_alike and is_column and block.is_above(other, 2.5)


def _heads(block: Block, other: Block) -> bool:
    is_alike = block.role is other.role is Role.SIDEBAR or {block.role, other.role} <= MAIN
    return is_alike and block.is_above(other, ADJACENT)


def _precedes(block: Block, other: Block) -> bool:
    if block is other:
        return False
    if block.role is not other.role:
        # Small type that stands apart may belong to a figure, which the columns run past.
        return block.is_above(other, ADJACENT)
    if block.is_above(other):
        return True
    is_leftwards = re.search("[\u0590-\u08ff]", block.text)
    is_first = block.left > other.left if is_leftwards else block.left < other.left
    is_text = block.has_size_of(other) and block.is_prose and other.is_prose
    return is_first and is_text and block.is_beside(other)

"""Finds the column widths and the size of type with which a table fits the page.

TeX does not share a line's width among columns, so the text is measured here, in ems.
"""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import panflute as pf

from thesis_cite.markdown.tree import Element, find
from thesis_cite.writers.latex.inlines import BREAK

# Upper bounds for the usual text fonts.
_WIDTHS = dict.fromkeys("ijl.,:;'’!|[] \xa0", 0.32) | dict.fromkeys("frtI()-", 0.41)
_WIDTHS |= dict.fromkeys("mw%&+=<>", 0.85) | dict.fromkeys("MW—", 1.04) | {BREAK: 0.0}
_WORD_END = re.compile(f"[ \n{BREAK}]|(?<=[^\\W\\d]-)")
_SMALLEST = 7.0
# One very long cell should not squeeze the other columns.
_LONG = 120
# Long words can be hyphenated, and numbers cannot.
_HYPHENATED = 7.0


@dataclass(frozen=True)
class Cell:
    """A table's cell, with its text to measure.

    `column` counts from 0. A cell that one above it reaches into has no blocks.
    """

    column: int
    span: int
    align: str
    blocks: list[Element]
    text: str
    scale: float = 1

    @property
    def widest_line(self) -> float:
        return self.scale * max(map(width_of, self.text.split("\n")))

    def widest_word(self, *, hyphenate: bool) -> float:
        return self.scale * max(
            min(width_of(word), _HYPHENATED)
            if hyphenate and word.strip(".,;:()").isalpha()
            else width_of(word)
            for word in _WORD_END.split(self.text)
        )


@dataclass(frozen=True)
class ColumnFit:
    """The columns of a table. `size` is in points, the other lengths are in ems."""

    size: float
    gap: float
    widths: list[float]
    wraps: bool = True
    is_forced: bool = False
    """Some word is wider than its column."""

    @property
    def em(self) -> float:
        return _em(self.size)

    def width(self, cell: Cell) -> float:
        return sum(self.widths[cell.column : cell.column + cell.span]) + self.gap * (cell.span - 1)

    def lines(self, cell: Cell) -> int:
        ratios = (width_of(line) * 1.05 / self.width(cell) for line in cell.text.split("\n"))
        return sum(max(1, math.ceil(ratio)) for ratio in ratios) if self.wraps else 1


def _em(size: float) -> float:
    """Return the width of an em. Small sizes of TeX's font are drawn wider."""
    return size * (1 + 0.047 * max(0, 10 - size))


def width_of(text: str) -> float:
    return sum(_WIDTHS.get(char) or _other_width(char) for char in text)


def _other_width(char: str) -> float:
    if char == BREAK:
        return 0
    if unicodedata.east_asian_width(char) in "WF":
        return 1
    return 0.78 if char.isupper() or char > "\u2030" else 0.52


def cell_text(cell: Element) -> str:
    """Return text as wide as the cell, line for line. The cell's notes are lifted already."""
    pieces = []
    for element in find(cell):
        if isinstance(element, pf.Str):
            pieces.append(element.text)
        elif isinstance(element, pf.Code):
            pieces.append(re.sub(f"[^ {BREAK}]", "0", element.text))
        elif isinstance(element, pf.Math):
            pieces.append(re.sub(r"\\[a-zA-Z]+|\w", "0", re.sub(r"[{}^_\s]", "", element.text)))
        elif isinstance(element, pf.Image):
            pieces.append("0" * 12 + " 000000" * 14)  # it takes what room there is
        elif isinstance(element, pf.RawInline):
            pieces += [BREAK.join(element.text[5:])] * element.text.startswith("\\url{")
            pieces += ["00"] * element.text.startswith("\\thesismark")
            pieces += ["\n"] * element.text.startswith("\\newline")
        elif isinstance(element, pf.ListItem):
            pieces.append("\n0000\0")
        elif isinstance(element, pf.Space | pf.SoftBreak):
            pieces.append(" ")
        elif isinstance(element, pf.LineBreak | pf.Para | pf.Plain | pf.LineItem):
            pieces.append("\n")
    return "".join(pieces).replace("\0\n", "").strip("\n")


def fit_columns(cells: Sequence[Cell], count: int, line: float, size: float) -> ColumnFit:
    """Fit the columns into a line.

    `line` is the room for the table and `size` the type to start from, both in points.
    """
    most = _by_column(cells, count, [cell.widest_line for cell in cells])
    if sum(most) + 1.2 * (count - 1) <= line / _em(size):
        return ColumnFit(size, 1.2, most, wraps=False)
    whole, broken = (
        _by_column(cells, count, [cell.widest_word(hyphenate=hyphenate) for cell in cells])
        for hyphenate in (False, True)
    )
    attempts = [(size, 1.0, whole), (size * 0.9, 0.9, whole), (size * 0.9, 0.8, broken)]
    attempts += [(float(s), 0.7, broken) for s in range(int(size * 0.85), int(_SMALLEST) - 1, -1)]
    for points, gap, least in attempts:
        if sum(least) <= (room := line / _em(points) - gap * (count - 1)):
            return ColumnFit(points, gap, _share(room, least, most))
    points = min(size, _SMALLEST)
    gap = min(0.5, line / _em(points) / count / 4)
    room = line / _em(points) - gap * (count - 1)
    return ColumnFit(points, gap, [room * width / sum(broken) for width in broken], is_forced=True)


def _by_column(cells: Sequence[Cell], count: int, widths: Sequence[float]) -> list[float]:
    columns = [1.0] * count
    for cell, width in sorted(zip(cells, widths, strict=True), key=lambda pair: pair[0].span):
        covered = range(cell.column, cell.column + cell.span)
        lacking = max(0, width - sum(columns[index] for index in covered))
        for index in covered:
            columns[index] += lacking / cell.span
    return columns


def _share(room: float, least: list[float], most: list[float]) -> list[float]:
    """Share the room. Short columns stay unbroken; long ones get the root of their length."""
    low, high = 0.0, room
    widths = least
    for _ in range(30):
        factor = (low + high) / 2
        tried = [
            max(a, min(b, factor * math.sqrt(min(b, _LONG))))
            for a, b in zip(least, most, strict=True)
        ]
        if sum(tried) <= room:
            low, widths = factor, tried
        else:
            high = factor
    return [width * room / sum(widths) for width in widths]

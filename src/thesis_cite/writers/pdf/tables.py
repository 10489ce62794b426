"""Chooses a table's column widths and text size, and tells how much room it needs."""

import re
from dataclasses import dataclass

import panflute as pf

from thesis_cite.core.regex import regex
from thesis_cite.core.settings import Layout
from thesis_cite.markdown.nodes import square
from thesis_cite.markdown.tree import find, holds, plain_text

_POINTS = 72 / 25.4
# In em: a generous mean of a letter's width, and the space around a cell's text.
_LETTER, _PADDING = 0.55, 1.0
_NARROW, _WIDE = regex(r"[fijlrtI .,:;'()]"), regex(r"[mwA-HK-Z%€–—\u2e80-\uffff]")
# Past these lengths, elements.typ hyphenates a word and breaks anything else.
_LONGEST_WORD, _LONGEST_TOKEN = 14, 26
_PLAIN_WORD = regex(r"\W*[^\W\d_]+\W*")
_SCALES = (0.9, 0.8, 0.7)
_SHORT_LINES = 14

# Its row, its column, itself and its text.
_Cell = tuple[int, int, pf.TableCell, str]


@dataclass(frozen=True)
class TableFit:
    scale: float
    """Of the text's size."""
    is_short: bool
    """Whether it is kept on one page."""
    sideways: bool


def fit_table(table: pf.Table, layout: Layout, width: float, *, may_turn: bool) -> TableFit:
    """Set the table's column widths, and return how it fits a `width` in millimetres."""
    cells = [
        (row, column, cell, plain_text(cell.content.list).strip())
        for row, column, cell in square(table)
    ]
    least, most = [1.0] * len(table.colspec), [1.0] * len(table.colspec)
    for _, column, cell, text in cells:
        word, line = _narrowest(cell, text), _width(text)
        if holds(cell, (pf.Image, pf.Table)):
            word, line = max(word, 8), max(line, 60)
        for index in range(column, column + cell.colspan):
            least[index] = max(least[index], word / cell.colspan)
            most[index] = max(most[index], least[index], line / cell.colspan)

    upright, turned = (mm * _POINTS / layout.font_size for mm in (width, layout.text_area[1]))
    sideways = may_turn and sum(least) * _SCALES[-1] > upright
    room = turned if sideways else upright
    scale = next((s for s in _SCALES if sum(least) * s <= room), max(room / sum(least, 0.01), 0.4))
    widths = _widths(least, most, room / scale)
    lines = _count_lines(cells, widths or most)
    asked = [width * room / scale for _, width in table.colspec if isinstance(width, float)]
    # Dashes are often typed without a thought of widths, so theirs stand only where they suit.
    fits = 0 < len(asked) == len(least) and all(map(float.__ge__, asked, least))
    if fits and max(asked) > 1.2 * min(asked) and _count_lines(cells, asked) <= 1.1 * lines:
        widths = [width * min(1, room / scale / sum(asked)) for width in asked]
    shares: list[float | str] = ["ColWidthDefault"] * len(least)
    shares = [width * scale / room for width in widths] if widths else shares
    table.colspec = [(align, w) for (align, _), w in zip(table.colspec, shares, strict=True)]
    return TableFit(round(scale, 2), lines <= _SHORT_LINES and room > 28, sideways)


def _count_lines(cells: list[_Cell], widths: list[float]) -> float:
    lines: dict[int, float] = {}
    for row, column, cell, text in cells:
        width = sum(widths[column : column + cell.colspan]) or 1
        height = _SHORT_LINES if holds(cell, (pf.Image, pf.Table)) else -(-_width(text) // width)
        lines[row] = max(lines.get(row, 1), height, len(list(find(cell, (pf.Block, pf.LineBreak)))))
    return sum(lines.values())


def _widths(least: list[float], most: list[float], room: float) -> list[float] | None:
    """Share the room among the columns. Return None if every cell fits on one line."""
    if sum(most) <= room:
        return None
    if sum(least) >= room:
        return [width * room / sum(least) for width in least]
    # The root keeps one wordy column from starving the others.
    widths = list(least)
    while (spare := room - sum(widths)) > 0.01:
        needs = [(m - low) ** 0.6 * (w < m) for w, low, m in zip(widths, least, most, strict=True)]
        steps = zip(widths, needs, most, strict=True)
        widths = [min(w + spare * need / sum(needs), m) for w, need, m in steps]
    return widths


def _width(text: str) -> float:
    narrow, wide = len(_NARROW.findall(text)), len(_WIDE.findall(text))
    return (len(text) - 0.4 * narrow + 0.45 * wide) * _LETTER + _PADDING


def _narrowest(cell: pf.TableCell, text: str) -> float:
    """Return the width of what cannot be broken."""
    words = re.split(r"[ /]|(?<=\w-)", text)
    whole = (w[: _LONGEST_WORD if _PLAIN_WORD.fullmatch(w) else _LONGEST_TOKEN] for w in words)
    tokens = (t for code in find(cell, pf.Code) for t in code.text.split())
    code = (min(len(token), _LONGEST_TOKEN) * _LETTER + _PADDING for token in tokens)
    return max([*map(_width, whole), *code])

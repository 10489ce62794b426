"""Column widths. Typst lets a word run into the next column, and pandoc's widths count dashes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import panflute as pf

from thesis_cite.passes.tree import Element, find, holds, plain_text
from thesis_cite.settings import Layout

_POINTS = 72 / 25.4
# In em: a generous mean of a letter's width, and the space around a cell's text.
_LETTER, _PADDING = 0.55, 1.0
_NARROW, _WIDE = re.compile(r"[fijlrtI .,:;'()]"), re.compile(r"[mwA-HK-Z%€–—\u2e80-\uffff]")
# Past these lengths, elements.typ hyphenates a word and breaks anything else.
_LONGEST_WORD, _LONGEST_TOKEN = 14, 26
_PLAIN_WORD = re.compile(r"\W*[^\W\d_]+\W*")
_SCALES = (0.9, 0.8, 0.7)
_SHORT_LINES = 14


@dataclass(frozen=True)
class Fit:
    scale: float
    """Of the text's size."""
    is_short: bool
    """Whether it is kept on one page."""
    sideways: bool


def fit_table(table: Element, layout: Layout, *, may_turn: bool) -> Fit:
    """Sets the table's column widths."""
    least, most = [1.0] * len(table.colspec), [1.0] * len(table.colspec)
    cells = list(_cells(table))
    for _, column, cell, text in cells:
        word, line = _narrowest(cell, text), _width(text)
        if holds(cell, (pf.Image, pf.Table)):
            word, line = max(word, 8), max(line, 30)
        for index in range(column, min(column + cell.colspan, len(least))):
            least[index] = max(least[index], word / cell.colspan)
            most[index] = max(most[index], least[index], line / cell.colspan)

    margins = layout.margins
    upright = (layout.paper[0] - margins["left"] - margins["right"]) * _POINTS / layout.font_size
    turned = (layout.paper[1] - margins["left"] - margins["right"]) * _POINTS / layout.font_size
    sideways = may_turn and sum(least) * _SCALES[-1] > upright
    room = turned if sideways else upright
    scale = next((s for s in _SCALES if sum(least) * s <= room), max(room / sum(least), 0.4))
    widths = _widths([width for _, width in table.colspec], least, most, room / scale)
    shares = [w * scale / room for w in widths] if widths else ["ColWidthDefault"] * len(least)
    table.colspec = [(align, w) for (align, _), w in zip(table.colspec, shares, strict=True)]

    lines: dict[int, float] = {}
    for row, column, cell, text in cells:
        width = sum((widths or most)[column : column + cell.colspan]) or 1
        height = _SHORT_LINES if holds(cell, (pf.Image, pf.Table)) else -(-_width(text) // width)
        lines[row] = max(lines.get(row, 1), height, len(list(find(cell, (pf.Block, pf.LineBreak)))))
    return Fit(round(scale, 2), sum(lines.values()) <= _SHORT_LINES and room > 28, sideways)


def _widths(
    given: list[float | str], least: list[float], most: list[float], room: float
) -> list[float] | None:
    """None if every cell fits on one line."""
    asked = [width * room for width in given if isinstance(width, float)]
    # Equal widths are what a pipe table gets when its writer has not thought about them.
    is_chosen = len(asked) == len(given) and max(asked, default=0) > 1.2 * min(asked, default=0)
    if is_chosen and sum(asked) <= room * 1.01 and all(map(float.__ge__, asked, least)):
        return asked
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


def _narrowest(cell: Element, text: str) -> float:
    """The width of what cannot be broken."""
    words = re.split(r"[ /]|(?<=\w-)", text)
    whole = (w[: _LONGEST_WORD if _PLAIN_WORD.fullmatch(w) else _LONGEST_TOKEN] for w in words)
    tokens = (t for code in find(cell, pf.Code) for t in code.text.split())
    code = (min(len(token), _LONGEST_TOKEN) * _LETTER + _PADDING for token in tokens)
    return max([*map(_width, whole), *code])


def _cells(table: Element) -> Iterator[tuple[int, int, Element, str]]:
    """Each cell with its row, its column and its text."""
    bodies = (rows for body in table.content.list for rows in (body.head, body.content))
    groups = [table.head.content, *bodies, table.foot.content]
    taken: set[tuple[int, int]] = set()
    for index, row in enumerate(row for group in groups for row in group.list):
        column = 0
        for cell in row.content.list:
            while (index, column) in taken:
                column += 1
            yield index, column, cell, plain_text(cell.content.list).strip()
            rows, columns = range(index, index + cell.rowspan), range(column, column + cell.colspan)
            taken.update((r, c) for r in rows for c in columns)

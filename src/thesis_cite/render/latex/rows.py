"""A table's rows as a full grid, none of them higher than a page."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import panflute as pf

from thesis_cite.passes.tree import Element, holds
from thesis_cite.render.latex.columns import Cell, Fit, cell_text
from thesis_cite.render.latex.notes import Notes
from thesis_cite.render.latex.raw import Blocks

ALIGNMENTS = {"AlignRight": "r", "AlignCenter": "c"}
_BREAKS = (pf.LineBreak, pf.SoftBreak, pf.Space)
_LONGEST_SENTENCE = 40


@dataclass(frozen=True)
class Row:
    cells: list[Cell]
    notes: Blocks

    def lines(self, fit: Fit) -> float:
        return max(map(fit.lines, self.cells), default=1) + 0.3


def read_rows(
    rows: list[Element], aligns: list[str], notes: Notes | None, scale: float = 1
) -> list[Row]:
    result = []
    below: list[dict[int, int]] = [{} for _ in rows]
    for index, row in enumerate(rows):
        lifted = notes.lift(row) if notes else []
        cells: list[Cell] = []
        given = iter(row.content.list)
        column = 0
        while column < len(aligns):
            cell = None if column in below[index] else next(given, None)
            span = min(cell.colspan if cell else below[index].get(column, 1), len(aligns) - column)
            align = ALIGNMENTS.get(cell.alignment, aligns[column]) if cell else aligns[column]
            blocks, text = (cell.content.list, cell_text(cell)) if cell else ([], "")
            is_bold = cell and holds(cell, pf.Strong)
            cells.append(Cell(column, span, align, blocks, text, 1.15 if is_bold else scale))
            for covered in below[index + 1 : index + cell.rowspan] if cell else ():
                covered[column] = span
            column += span
        cells[-1].blocks.extend(block for extra in given for block in extra.content.list)
        result.append(Row(cells, lifted))
    return result


def split_row(row: Row, fit: Fit, page: float) -> list[Row]:
    """TeX cannot break a row, so one that is higher than a page becomes several."""
    if row.lines(fit) < page * 0.7:
        return [row]
    parts = [list(_portions(cell, fit, page / 5)) for cell in row.cells]
    return [
        Row(
            [p[n] if n < len(p) else replace(p[0], blocks=[], text="") for p in parts],
            row.notes * (n == 0),
        )
        for n in range(max(map(len, parts)))
    ]


def _portions(cell: Cell, fit: Fit, lines: float) -> Iterator[Cell]:
    """Whole blocks where they are short enough, and else whole sentences or items."""
    blocks: Blocks = []
    for block in cell.blocks:
        for unit in _units(block):
            text = cell_text(pf.Div(*blocks))
            if fit.lines(replace(cell, text=text)) >= lines:
                yield replace(cell, blocks=blocks, text=text)
                blocks = []
            if blocks and type(unit) is pf.Span:
                blocks[-1].content.list += unit.content.list
            else:
                blocks.append(pf.Plain(*unit.content.list) if type(unit) is pf.Span else unit)
    yield replace(cell, blocks=blocks, text=cell_text(pf.Div(*blocks)))


def _units(block: Element) -> Iterator[Element]:
    """A Span goes on with the paragraph before it."""
    if isinstance(block, pf.BulletList):
        yield from (pf.BulletList(item) for item in block.content.list)
    elif isinstance(block, pf.OrderedList):
        for number, item in enumerate(block.content.list, block.start):
            yield pf.OrderedList(item, start=number, style=block.style, delimiter=block.delimiter)
    elif isinstance(block, pf.Para | pf.Plain):
        yield pf.Plain()
        run, depth = pf.Span(), 0
        for inline in block.content.list:
            if isinstance(inline, pf.RawInline):
                depth += inline.text.count("{") - inline.text.count("}")
            is_text = isinstance(inline, pf.Str)
            for piece in map(pf.Str, re.split("(?<= )", inline.text)) if is_text else [inline]:
                run.content.list.append(piece)
                stops = (" ",) if len(run.content.list) > _LONGEST_SENTENCE else (". ", "? ", "; ")
                ends = piece.text.endswith(stops) if is_text else isinstance(piece, _BREAKS)
                if ends and depth == 0:
                    yield run
                    run = pf.Span()
        yield run
    else:
        yield block

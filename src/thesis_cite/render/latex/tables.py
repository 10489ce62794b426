"""Tables that fit the line, break between pages under a repeated head, and keep their notes."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import panflute as pf

from thesis_cite.passes.tree import Element, clone, find, holds
from thesis_cite.render.latex.columns import Cell, Fit, cell_text, fit_columns, width_of
from thesis_cite.render.latex.inlines import BREAK
from thesis_cite.render.latex.notes import Notes
from thesis_cite.render.latex.raw import Blocks, weave

_ALIGNMENTS = {"AlignRight": "r", "AlignCenter": "c"}
_RAGGED = {"l": "\\raggedright", "c": "\\centering", "r": "\\raggedleft"}
Pieces = list[str | Blocks]


@dataclass(frozen=True)
class Room:
    """In points. A table inside a note, a cell or a figure is `boxed`: it cannot break."""

    width: float
    height: float
    size: float
    boxed: bool = False


@dataclass(frozen=True)
class _Row:
    cells: list[Cell]
    notes: Blocks


def write_table(
    table: Element, caption: Blocks, source: Blocks, room: Room, notes: Notes
) -> Blocks:
    """`caption` and `source` are finished TeX. In a box, the notes are lifted by its owner."""
    early = [] if room.boxed else notes.lift(holder := pf.Div(*caption))
    caption = caption if room.boxed else holder.content.list
    aligns = [_ALIGNMENTS.get(align, "l") for align, _ in table.colspec]
    lift = None if room.boxed else notes
    head = _rows(table.head.content.list, aligns, lift, scale=1.15)
    groups = [[*body.head.list, *body.content.list] for body in table.content.list]
    body = [row for g in (*groups, table.foot.content.list) for row in _rows(g, aligns, lift)]
    head = head if any(cell.text or cell.blocks for row in head for cell in row.cells) else []
    cells = [cell for row in head + body for cell in row.cells]
    fit = fit_columns(cells, len(aligns), room.width, room.size)
    turned = not room.boxed and (fit.is_forced or fit.size < 8) and room.height > room.width
    if turned:
        room = replace(room, width=room.height, height=room.width)
        fit = fit_columns(cells, len(aligns), room.width, room.size)
    if fit.is_forced:
        _break_words(cells, fit)
    if not fit.wraps and not all(map(_is_one_line, cells)):
        fit = replace(fit, wraps=True)

    columns = "".join(_column(a, w, fit, room) for a, w in zip(aligns, fit.widths, strict=True))
    heading: Pieces = ["\\toprule\n"]
    for row in head:
        heading += [*_cells(row, aligns, fit, room, bold=True), "\\tabularnewline\n"]
    heading += ["\\midrule\n"] * bool(head)
    pieces: Pieces = ["\\begin{landscape}\n"] * turned
    pieces.append(f"\\begin{{thesistable}}{{{fit.size:.1f}pt}}{{{fit.gap:.2f}}}\n")
    if room.boxed:
        pieces += ["\\def\\caption{\\captionof{table}}" * bool(caption), caption]
        pieces += [f"\\noindent\\begin{{tabular}}{{@{{}}{columns}@{{}}}}\n", *heading]
        for row in body:
            pieces += [*_cells(row, aligns, fit, room), "\\tabularnewline\n"]
        return weave(*pieces, "\\bottomrule\n\\end{tabular}", source, "\\end{thesistable}")

    again = _repeated(weave(*heading))
    pieces.append(f"\\begin{{longtable}}{{@{{}}{columns}@{{}}}}\n")
    pieces += [caption, "\\tabularnewline\n"] if caption else []
    pieces += [*heading, "\\endfirsthead\n", again, "\\endhead\n\\bottomrule\n\\endfoot\n"]
    pieces.append("\\endlastfoot\n")
    early += [block for row in head for block in row.notes]
    pieces += _body(body, early, aligns, fit, room)
    pieces.append("\\bottomrule\n")
    if source:
        late = notes.lift(holder := pf.Div(*source))
        pieces += ["\\noalign{\\nobreak", holder.content.list, late, "}\n"]
    # Longtable counts a table even if it has no caption.
    pieces += ["\\end{longtable}", "\\addtocounter{table}{-1}" * (not caption)]
    return weave(*pieces, "\n\\end{thesistable}", "\n\\end{landscape}" * turned)


def _body(rows: list[_Row], early: Blocks, aligns: list[str], fit: Fit, room: Room) -> Pieces:
    page = room.height / (1.2 * fit.size)
    rows = [part for row in rows for part in _split(row, fit, page)] or [_Row([], [])]
    heights = [max(map(fit.lines, row.cells), default=1) + 0.3 for row in rows]
    is_short = sum(heights) < page / 3
    pieces: Pieces = []
    for index, row in enumerate(rows):
        at_edge = index in (0, len(rows) - 2) and sum(heights[index : index + 2]) < page / 4
        kept = is_short or at_edge or index == len(rows) - 1
        pieces += [*_cells(row, aligns, fit, room), "\\tabularnewline" + "*" * kept + "\n"]
        if lifted := early * (index == 0) + row.notes:
            pieces += ["\\noalign{", lifted, "\\nobreak" * kept + "}\n"]
    return pieces


def _rows(
    rows: list[Element], aligns: list[str], notes: Notes | None, scale: float = 1
) -> list[_Row]:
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
            align = _ALIGNMENTS.get(cell.alignment, aligns[column]) if cell else aligns[column]
            blocks, text = (cell.content.list, cell_text(cell)) if cell else ([], "")
            is_bold = cell and holds(cell, pf.Strong)
            cells.append(Cell(column, span, align, blocks, text, 1.15 if is_bold else scale))
            for covered in below[index + 1 : index + cell.rowspan] if cell else ():
                covered[column] = span
            column += span
        cells[-1].blocks.extend(block for extra in given for block in extra.content.list)
        result.append(_Row(cells, lifted))
    return result


def _column(align: str, width: float, fit: Fit, room: Room) -> str:
    if not fit.wraps:
        return align
    share = math.floor(width * fit.size / room.width * 1000) / 1000
    return f">{{\\thesiscell{_RAGGED[align]}}}p{{{share}\\linewidth}}"


def _cells(row: _Row, aligns: list[str], fit: Fit, room: Room, *, bold: bool = False) -> Pieces:
    pieces: Pieces = []
    for cell in row.cells:
        # After a row's end, LaTeX would read * or [ as an option.
        opener = "\\bfseries " if bold else "{}" * (not pieces and cell.text[:1] in ("*", "["))
        content: Pieces = [opener, cell.blocks]
        if cell.span > 1 or cell.align != aligns[cell.column]:
            first, last = cell.column == 0, cell.column + cell.span == len(aligns)
            column = "@{}" * first + _column(cell.align, fit.width(cell), fit, room) + "@{}" * last
            content = [f"\\multicolumn{{{cell.span}}}{{{column}}}{{", *content, "}"]
        pieces += [" & " * bool(pieces), *content]
    return [*pieces, " "]


def _is_one_line(cell: Cell) -> bool:
    is_text = all(isinstance(block, pf.Plain | pf.Para) for block in cell.blocks)
    holder = pf.Div(*cell.blocks)
    is_display = any(holds(holder, kind) for kind in (pf.Image, pf.LineBreak)) or _has_display(
        holder
    )
    return is_text and len(cell.blocks) <= 1 and not is_display


def _has_display(holder: Element) -> bool:
    return any(re.search(r"\\\[|\\begin", raw.text) for raw in find(holder, pf.RawInline))


def _repeated(heading: Blocks) -> Blocks:
    """The head on later pages defines no label again."""
    holder = pf.Div(*clone(heading))
    for span in find(holder, pf.Span):
        span.identifier = ""
    return list(holder.content.list)


def _break_words(cells: list[Cell], fit: Fit) -> None:
    for cell in cells:

        def part(word: re.Match[str], room: float = fit.width(cell) / cell.scale) -> str:
            return BREAK.join(word[0]) if width_of(word[0]) > room else word[0]

        for block in cell.blocks:
            for text in find(block, (pf.Str, pf.Code)):
                text.text = re.sub(r"\S+", part, text.text)


def _split(row: _Row, fit: Fit, page: float) -> list[_Row]:
    """TeX cannot break a row, so one that is higher than a page becomes several."""
    if max(map(fit.lines, row.cells)) < page * 0.7:
        return [row]
    parts = [list(_portions(cell, fit, page / 5)) for cell in row.cells]
    return [
        _Row(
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
                ends = piece.text.endswith(" ") if is_text else not piece._children
                if ends and depth == 0:
                    yield run
                    run = pf.Span()
        yield run
    else:
        yield block

"""Writes tables that fit the line, break under a repeated head, and keep their notes.

TeX does not share a line's width among columns, so the text is measured here, in ems.
"""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import panflute as pf

from thesis_cite.core.regex import regex
from thesis_cite.markdown.tree import Blocks, Element, clone, find, holds, plain_text, rewrite
from thesis_cite.writers.latex.floats import Frame
from thesis_cite.writers.latex.inlines import BREAK, NoteMover, as_blocks

# Upper bounds for the usual text fonts.
_WIDTHS = dict.fromkeys("ijl.,:;'’!|[] \xa0", 0.32) | dict.fromkeys("frtI()-", 0.41)
_WIDTHS |= dict.fromkeys("mw%&+=<>", 0.85) | dict.fromkeys("MW—", 1.04) | {BREAK: 0.0}
_WORD_END = regex(f"[ \n{BREAK}]|(?<=[^\\W\\d]-)")
_CITATION = regex(r"\\(?:paren|thesistext)?cites?\b")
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
    return sum(_WIDTHS[char] if char in _WIDTHS else _other_width(char) for char in text)


def _other_width(char: str) -> float:
    if unicodedata.east_asian_width(char) in "WF":
        return 1
    return 0.78 if char.isupper() or char > "\u2030" else 0.52


def cell_text(cell: Element) -> str:
    """Return text as wide as the cell, line for line. The cell's notes are extracted already."""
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
            pieces += ["00"] * element.text.startswith(("\\pageref", "\\ref"))
            pieces += ["(Surname et al., 0000)"] * bool(_CITATION.match(element.text))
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


ALIGNMENTS = {"AlignRight": "r", "AlignCenter": "c"}
_BREAKS = (pf.LineBreak, pf.SoftBreak, pf.Space)
_LONGEST_SENTENCE = 40
_RAGGED = {"l": "\\raggedright", "c": "\\centering", "r": "\\raggedleft"}
_END = "\\tabularnewline"
Pieces = list[str | Blocks]


@dataclass(frozen=True)
class Row:
    cells: list[Cell]
    notes: Blocks

    def lines(self, fit: ColumnFit) -> float:
        return max(map(fit.lines, self.cells), default=1) + 0.3


def read_rows(
    rows: list[pf.TableRow], aligns: list[str], notes: NoteMover | None, scale: float = 1
) -> list[Row]:
    result = []
    below: list[dict[int, int]] = [{} for _ in rows]
    for index, row in enumerate(rows):
        moved = notes.extract(row) if notes else []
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
        result.append(Row(cells, moved))
    return result


def split_row(row: Row, fit: ColumnFit, page: float) -> list[Row]:
    """Split a row that is higher than a page into several, since TeX cannot break one."""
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


def _portions(cell: Cell, fit: ColumnFit, lines: float) -> Iterator[Cell]:
    """Split a cell into whole blocks where they are short enough, and else sentences or items."""
    blocks: Blocks = []
    for block in cell.blocks:
        for unit in _units(block):
            text = cell_text(pf.Div(*blocks))
            if fit.lines(replace(cell, text=text)) >= lines:
                yield replace(cell, blocks=blocks, text=text)
                blocks = []
            if not isinstance(unit, pf.Span):
                blocks.append(unit)
            elif blocks and isinstance(blocks[-1], pf.Plain):
                blocks[-1].content.list += unit.content.list
            else:
                blocks.append(pf.Plain(*unit.content.list))
    yield replace(cell, blocks=blocks, text=cell_text(pf.Div(*blocks)))


def _units(block: Element) -> Iterator[Element]:
    """Yield the pieces that stay together. A Span goes on with the paragraph before it."""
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
            text = inline.text if isinstance(inline, pf.Str) else None
            for piece in [inline] if text is None else map(pf.Str, re.split("(?<= )", text)):
                run.content.list.append(piece)
                stops = (" ",) if len(run.content.list) > _LONGEST_SENTENCE else (". ", "? ", "; ")
                ends = isinstance(piece, pf.Str) and piece.text.endswith(stops)
                if (ends or isinstance(piece, _BREAKS)) and depth == 0:
                    yield run
                    run = pf.Span()
        yield run
    else:
        yield block


@dataclass(frozen=True)
class Room:
    """The space for a table, in points. In a note, a cell or a figure it is `boxed`: unbroken."""

    width: float
    height: float
    size: float
    boxed: bool = False
    is_turned: bool = False

    def turned(self) -> "Room":
        return replace(self, width=self.height, height=self.width, is_turned=True)


class TableWriter:
    """Writes one table.

    `caption` and `source` are finished TeX. In a box, the notes are extracted by its owner.
    """

    def __init__(
        self, table: pf.Table, caption: Blocks, source: Blocks, room: Room, notes: NoteMover
    ) -> None:
        mover = None if room.boxed else notes
        self.caption, self.source = pf.Div(*caption), pf.Div(*source)
        self.early, self.late = (
            mover.extract(p) if mover else [] for p in (self.caption, self.source)
        )
        self.aligns = [ALIGNMENTS.get(align, "l") for align, _ in table.colspec]
        head = read_rows(table.head.content.list, self.aligns, mover, scale=1.15)
        self.early += [block for row in head for block in row.notes]
        self.head = head if any(cell.blocks for row in head for cell in row.cells) else []
        groups = [[*body.head.list, *body.content.list] for body in table.content.list]
        groups.append(table.foot.content.list)
        self.body = [row for group in groups for row in read_rows(group, self.aligns, mover)]

        cells = [cell for row in self.head + self.body for cell in row.cells]
        fit = fit_columns(cells, len(self.aligns), room.width, room.size)
        is_cramped = fit.is_forced or fit.size < min(8, room.size * 0.8)
        self.is_turned = is_cramped and not (room.boxed or room.is_turned)
        if self.is_turned:
            room = room.turned()
            fit = fit_columns(cells, len(self.aligns), room.width, room.size)
        if fit.is_forced:
            _break_words(cells, fit)
        self.fit = fit if all(map(_is_one_line, cells)) else replace(fit, wraps=True)
        self.room = room
        self.page = room.height / (1.2 * fit.size)
        self.is_long = not room.boxed and self._lines(self.head + self.body) > self.page / 3
        if self.is_long:
            self.body = [part for row in self.body for part in split_row(row, self.fit, self.page)]

    @property
    def is_small(self) -> bool:
        """Tell whether the table is one box on an upright page, which can float."""
        return not (self.is_long or self.is_turned)

    @property
    def start_height(self) -> float:
        """Return the points that must be left of the page, or longtable prints its head twice."""
        if not self.is_long or self.is_turned:
            return 0
        rows = self.body[: 1 + self._keeps(0)]
        beside = [*self.caption.content.list * 2, *self.early, *(b for r in rows for b in r.notes)]
        text = width_of(plain_text(beside)) * self.fit.size / self.room.width
        marks = sum("thesisnote" in raw.text for raw in find(pf.Div(*beside), pf.RawInline))
        lines = self._lines(self.head + rows) + text + marks + 7
        return min(lines, self.page * 0.9) * 1.2 * self.fit.size

    def write(self, frame: Frame) -> Blocks:
        size = f"{{{self.fit.size:.1f}pt}}{{{self.fit.gap:.2f}}}"
        opener, closer = f"\\begin{{thesistable}}{size}\n", "\n\\end{thesistable}"
        if self.is_long:
            table = as_blocks(opener, *self._long(), closer)
        else:
            notes = [*self.early, *(block for row in self.body for block in row.notes), *self.late]
            table = frame.around(as_blocks(opener, *self._short(), closer), notes)
        turn = ("\\begin{landscape}\n", "\n\\end{landscape}") if self.is_turned else ("", "")
        return as_blocks(turn[0], table, turn[1])

    def _short(self) -> Pieces:
        pieces: Pieces = [self.caption.content.list]
        pieces += [f"\\par\n\\begin{{tabular}}{self._columns()}\n", *self._heading()]
        for row in self.body:
            pieces += [*self._cells(row), f"{_END}\n"]
        return [*pieces, "\\bottomrule\n\\end{tabular}\n", self.source.content.list]

    def _long(self) -> Pieces:
        caption, source = self.caption.content.list, self.source.content.list
        again = pf.Div(*clone(as_blocks(*self._heading())))
        for span in find(again, pf.Span):
            span.identifier = ""
        rewrite(again, pf.RawInline, lambda raw: [] if "\\thesisanchor" in raw.text else None)
        pieces: Pieces = [f"\\begin{{longtable}}{self._columns()}\n"]
        pieces += [caption, f"{_END}\n" * bool(caption), *self._heading(), "\\endfirsthead\n"]
        pieces += [again.content.list, "\\endhead\n\\bottomrule\n\\endfoot\n\\endlastfoot\n"]
        for index, row in enumerate(self.body):
            kept = self._keeps(index)
            pieces += [*self._cells(row), _END + "*" * kept + "\n"]
            if notes := self.early * (index == 0) + row.notes:
                pieces += ["\\noalign{", notes, "\\nobreak" * kept + "}\n"]
        pieces.append("\\bottomrule\n")
        pieces += ["\\noalign{\\nobreak", source, self.late, "}\n"] if source else []
        # Longtable counts a table even if it has no caption.
        return [*pieces, "\\end{longtable}" + "\\addtocounter{table}{-1}" * (not caption)]

    def _keeps(self, index: int) -> bool:
        """Tell whether a row stays on one page with what follows it."""
        last = len(self.body) - 1
        is_low = self._lines(self.body[index : index + 2]) < self.page / 6
        return index == last or (index in (0, last - 1) and is_low)

    def _lines(self, rows: list[Row]) -> float:
        return sum(row.lines(self.fit) for row in rows)

    def _heading(self) -> Pieces:
        rows = [p for row in self.head for p in (*self._cells(row, "\\bfseries "), f"{_END}\n")]
        return ["\\toprule\n", *rows, "\\midrule\n" * bool(rows)]

    def _columns(self) -> str:
        return f"{{@{{}}{''.join(map(self._column, self.aligns, self.fit.widths))}@{{}}}}"

    def _column(self, align: str, width: float) -> str:
        share = math.floor(width * self.fit.em / self.room.width * 1000) / 1000
        return f">{{{_RAGGED[align]}}}p{{{share}\\linewidth}}" if self.fit.wraps else align

    def _cells(self, row: Row, font: str = "") -> Pieces:
        pieces: Pieces = []
        for cell in row.cells:
            content: Pieces = [font, *self._content(cell)]
            if cell.span > 1 or cell.align != self.aligns[cell.column]:
                first, last = cell.column == 0, cell.column + cell.span == len(self.aligns)
                column = "@{}" * first + self._column(cell.align, self.fit.width(cell))
                opener = f"\\multicolumn{{{cell.span}}}{{{column}{'@{}' * last}}}{{"
                content = [opener, *content, "}"]
            pieces += [" & " * bool(pieces), *content]
        return [*pieces, " "]

    def _content(self, cell: Cell) -> Pieces:
        if not _is_text(cell):
            return ["\\begin{thesiscell}", cell.blocks, "\\end{thesiscell}"]
        # TeX hyphenates no first word, and after a row's end would read * or [ as an option.
        if self.fit.wraps and cell.widest_word(hyphenate=False) > self.fit.width(cell):
            return ["\\leavevmode\\nobreak\\hskip0pt{}", cell.blocks]
        return ["{}" * (cell.column == 0 and cell.text[:1] in ("*", "[")), cell.blocks]


def _is_text(cell: Cell) -> bool:
    return all(isinstance(block, pf.Plain | pf.Para) for block in cell.blocks)


def _is_one_line(cell: Cell) -> bool:
    holder = pf.Div(*cell.blocks)
    raws = (raw.text for raw in find(holder, pf.RawInline))
    # Only biblatex knows how long its citation is.
    breaks = any(re.search(r"\\\[|\\begin|\\newline", raw) or _CITATION.match(raw) for raw in raws)
    is_plain = _is_text(cell) and len(cell.blocks) <= 1
    return is_plain and not breaks and not holds(holder, (pf.Image, pf.LineBreak))


def _break_words(cells: list[Cell], fit: ColumnFit) -> None:
    for cell in cells:

        def part(word: re.Match[str], room: float = fit.width(cell) / cell.scale) -> str:
            return BREAK.join(word[0]) if width_of(word[0]) > room else word[0]

        for text in find(pf.Div(*cell.blocks), (pf.Str, pf.Code)):
            text.text = re.sub(r"\S+", part, text.text)

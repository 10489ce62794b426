"""Grid, simple and multiline tables, which pandoc reads by the position of each character."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

from thesis_cite.core.regex import regex
from thesis_cite.markdown.verbatim import Span, paragraph_at

#: The dashes that give the columns of a simple or multiline table.
COLUMNS = regex(r"(?m)^ *-{2,}(?: +-{2,})+ *$")
_GRID = regex(r"(?m)^[ >]*\+[-=:+]+\+ *\n(?:[ >]*[+|].*\n)*[ >]*\+[-=:+]+\+ *$")
_DASHES = regex(r"(?m)^ *-{2,}[- ]*$")
_BORDER = regex(r"\+[-=:]+")


class Table(NamedTuple):
    start: int
    end: int
    is_grid: bool


@lru_cache(maxsize=1)
def find_tables(prose: str) -> Sequence[Table]:
    """Return the tables that are read by position. `prose` has its code blanked."""
    tables = [Table(*grid.span(), True) for grid in _GRID.finditer(prose)] if "+" in prose else []
    end = 0
    for rule in COLUMNS.finditer(prose) if "--" in prose else ():
        if rule.start() >= end:
            start, end = paragraph_at(prose, rule.start())
            if _DASHES.match(prose, start) and (last := _DASHES.search(prose, rule.end())):
                end = last.end()
            tables.append(Table(start, end, False))
    return tables


def width(text: str) -> int:
    """Return the number of columns that a text takes, as pandoc counts them."""
    return sum(
        2 if unicodedata.east_asian_width(char) in "WF" else 1
        for char in text
        if not unicodedata.combining(char)
    )


def columns_of(lines: Sequence[str], is_grid: bool) -> list[int]:
    """Return the columns at which a table's cells part."""
    if is_grid:
        borders = [line for line in lines if line.lstrip(" >").startswith("+")]
        return sorted({width(b[: m.start()]) for b in borders for m in re.finditer(r"\+", b)})
    rule = next(line for line in lines if COLUMNS.match(line))
    return [match.start() for match in re.finditer(r"(?<= )-", rule)]


def cut_at(line: str, column: int, is_grid: bool) -> int | None:
    """Return the index at which a line's cells part in a column, if they do."""
    widths = range(len(line)) if line.isascii() else list(accumulate(map(width, line), initial=0))
    cut = widths.index(column) if column in widths else len(line)
    is_cut = cut < len(line) and (line[cut] in "+|" if is_grid else line[cut - 1] == " ")
    return cut if is_cut else None


def find_cells(text: str, table: Table) -> Iterator[list[Span]]:
    """Yield the lines of each cell, without the spaces that pad them."""
    lines = text[table.start : table.end].split("\n")
    starts = accumulate((len(line) + 1 for line in lines), initial=table.start)
    columns = columns_of(lines, table.is_grid)
    has_frame = _DASHES.match(lines[0]) and not COLUMNS.match(lines[0])
    wraps = table.is_grid or has_frame or not all(map(str.strip, lines))
    # The cells that the line above is a part of, by their columns.
    cells: dict[Span, list[Span]] = {}
    for line, start in zip([*lines, ""], starts, strict=True):
        cuts = [(c, cut) for c in columns if (cut := cut_at(line, c, table.is_grid)) is not None]
        if table.is_grid:
            parts = {
                (left, right): (start + a + 1, start + b)
                for (left, a), (right, b) in pairwise(cuts)
                if not _BORDER.fullmatch(line, a, b)
            }
        else:
            parts = {
                (left, left): (start + a, start + b)
                for (left, a), (_, b) in pairwise([(0, 0), *cuts, (0, len(line))])
                if line[a:b].strip() and not _DASHES.match(line)
            }
        for ended in [key for key in cells if not (wraps and key in parts)]:
            yield _unpadded(text, cells.pop(ended), table.is_grid)
        for key, span in parts.items():
            cells.setdefault(key, []).append(span)


def _unpadded(text: str, lines: list[Span], is_grid: bool) -> list[Span]:
    """Strip a cell's lines. A grid's cell holds blocks, so it loses only their common indent."""
    parts = [text[start:end].rstrip() for start, end in lines]
    indents = [len(part) - len(part.lstrip()) for part in parts]
    if is_grid:
        common = min((n for n, p in zip(indents, parts, strict=True) if p), default=0)
        indents = [common] * len(parts)
    return [
        (start + indent, start + max(indent, len(part)))
        for (start, _), indent, part in zip(lines, indents, parts, strict=True)
    ]

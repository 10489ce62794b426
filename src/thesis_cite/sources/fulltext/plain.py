"""The lines, columns and cells of plain text, which has only spaces to show them."""

import re
from itertools import groupby

from thesis_cite.core.regex import regex
from thesis_cite.sources.fulltext.columns import Row, lines_of
from thesis_cite.sources.fulltext.layout import Role, lay_out
from thesis_cite.sources.fulltext.pages import BORDER, PageLine

_SIZE = 10
_BOXED = (Role.CELL, Role.SIDEBAR)
_PIECE = regex(r"\S+(?: {1,2}\S+)*")
_GAP = regex(r"\S(?: {3,}| *\t\s*)\S")
_LONGEST_ROW = 400


def placed_lines(page: str) -> list[PageLine]:
    """Place the lines of a text as if it were printed in a typewriter's font."""
    rows: list[Row] = []
    for number, line in enumerate(page.split("\n")):
        # A tab always leaves a gap.
        spaced = re.sub(r"[^\S ]", " ", line.replace("\t", "  \t").expandtabs())
        pieces = _PIECE.finditer(spaced if len(spaced) < _LONGEST_ROW else " ".join(line.split()))
        y = number * 1.2 * _SIZE
        rows.append(
            [PageLine(p[0], p.start() * _SIZE / 2, p.end() * _SIZE / 2, y, _SIZE) for p in pieces]
        )
    return lines_of([row for row in rows if row])


def untangled(text: str) -> str:
    """Put the columns of a text without pages in reading order, and borders around its cells."""
    parts: list[str] = []
    for has_gaps, group in groupby(re.split(r"\n\s*\n", text), lambda p: bool(_GAP.search(p))):
        part = "\n\n".join(group)
        if has_gaps and len(_GAP.findall(part)) > 1:
            blocks = lay_out(placed_lines(part), _SIZE)
            part = "\n\n".join(b.text + f" {BORDER}" * (b.role in _BOXED) for b in blocks)
        parts.append(part)
    return "\n\n".join(parts)

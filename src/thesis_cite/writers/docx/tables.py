"""Sizes tables and pictures to suit their content and their page."""

from collections.abc import Iterator

from thesis_cite.writers.docx.ooxml import (
    Node,
    build,
    merge,
    neighbours,
    properties_of,
    remove,
    style_of,
    text_of,
    value_of,
    w,
)
from thesis_cite.writers.docx.paragraphs import PLAIN
from thesis_cite.writers.docx.styles import Measures

# Both margins of a cell, and those of a table that has to shrink.
_PADDING, _TIGHT = 200, 80
# A generous character's width, in ems.
_CHARACTER = 0.52
# A longer word is a URL or the like, which may break.
_LONGEST_WORD = 18
_SMALLEST_FONT = 140
# Estimated lines: a table or a row with no more is not split across pages.
_SHORT_TABLE, _SHORT_ROW = 14, 8
_EMUS_PER_TWIP = 635
# Leaves room for a heading, a caption and a source line.
_TALLEST = "76h"


def lay_out_tables(story: Node, page: Measures, size: int) -> None:
    """Size and style the tables. `size` is the font size of a table's text, in twips."""
    for table in list(story.iter(w("tbl"))):
        # Without a style, it is an equation or the writer's raw XML.
        if value_of(table, "tblPr/tblStyle") and table.find(w("tr")) is not None:
            _lay_out(table, room_of(table, page), size)
            _space_after(table, page)
        holder = table.getparent()
        if holder.tag != w("body") and next(neighbours(table), None) is None:
            holder.append(_spacer(20))


def room_of(node: Node, page: Measures) -> int:
    """Return the width of the cell that a node stands in, or of the text."""
    cell = next(node.iterancestors(w("tc")), None)
    width = None if cell is None else value_of(cell, "tcPr/tcW", "w")
    return max(int(width) - _PADDING, _PADDING) if width and width.isdecimal() else page.width


def _cells(row: Node) -> Iterator[tuple[Node, slice]]:
    column = 0
    for cell in row.findall(w("tc")):
        span = int(value_of(cell, "tcPr/gridSpan") or 1)
        yield cell, slice(column, column + span)
        column += span


def _lay_out(table: Node, room: int, size: int) -> None:
    rows = table.findall(w("tr"))
    widths, fitted = _widths(table, rows, room, size)
    remove(table, "tblGrid")
    table.insert(1, build("tblGrid", {"gridCol": [{"_w": width} for width in widths]}))
    whole = {"tblW": {"_w": sum(widths), "_type": "dxa"}, "tblLayout": {"_type": "fixed"}}
    merge(properties_of(table), whole)
    if fitted < size:
        margin = {"_w": _TIGHT // 2, "_type": "dxa"}
        merge(properties_of(table), {"tblCellMar": {"left": margin, "right": margin}})
    heads = [row for row in rows if row.find(f"*/{w('tblHeader')}") is not None]
    # A note in a repeated row is not printed.
    repeats = all(row.find(f".//{w('footnoteReference')}") is None for row in heads)
    heights = []
    for row in rows:
        lines = 1.0
        for cell, columns in _cells(row):
            width = sum(widths[columns])
            merge(properties_of(cell), {"tcW": {"_w": width, "_type": "dxa"}})
            lines = max(lines, _lines(cell, width, fitted))
            _style_cell(cell, "TableHead" if row in heads else "TableText", fitted, size)
        heights.append(lines)
        remove(properties_of(row), "tblHeader")
        merge(properties_of(row), {"cantSplit": None} if lines <= _SHORT_ROW else {})
        merge(properties_of(row), {"tblHeader": None} if repeats and row in heads else {})
    kept = rows[:-1] if sum(heights) <= _SHORT_TABLE else heads[:]
    following = next(neighbours(table), None)
    if following is not None and style_of(following) == "SourceLine":
        kept.append(rows[-1])
    for paragraph in (paragraph for row in kept for paragraph in row.iter(w("p"))):
        merge(properties_of(paragraph), {"keepNext": None})


def _widths(table: Node, rows: list[Node], room: int, size: int) -> tuple[list[int], int]:
    """Share the room as a browser does. Also return the font size at which all words fit."""
    count = max(columns.stop for row in rows for _, columns in _cells(row))
    words, lines = [2.0] * count, [2.0] * count
    for cell, columns in (pair for row in rows for pair in _cells(row)):
        for paragraph in cell.iter(w("p")) if columns.stop - columns.start == 1 else ():
            text, index = text_of(paragraph), columns.start
            pictured = _LONGEST_WORD * (paragraph.find(f".//{w('drawing')}") is not None)
            longest = max((len(word) for word in text.replace("-", "- ").split(" ")), default=0)
            words[index] = max(words[index], min(longest, _LONGEST_WORD), pictured)
            lines[index] = max(lines[index], min(len(text), 120), words[index])
    padding = _PADDING
    if sum(words) * size * _CHARACTER + count * padding > room:
        padding = _TIGHT
        fitting = int((room - count * padding) / sum(words) / _CHARACTER) // 10 * 10
        size = min(size - 10, max(_SMALLEST_FONT, fitting))
    least = [length * size * _CHARACTER + padding for length in words]
    wanted = [length * size * _CHARACTER + padding for length in lines]
    if sum(wanted) < room / 3:  # the eye would lose its row between the columns
        room = room * 3 // 5
    given = [int(column.get(w("w"), 0)) for column in table.findall(f"{w('tblGrid')}/*")]
    if len(given) == count and len(set(given)) > 1:  # equal dashes under a head are no choice
        wanted = [max(a, room * b / sum(given)) for a, b in zip(least, given, strict=True)]
    if sum(least) < room < sum(wanted):
        share = (room - sum(least)) / (sum(wanted) - sum(least))
        wanted = [a + (b - a) * share for a, b in zip(least, wanted, strict=True)]
    elif sum(least) >= room:
        wanted = least
    return [int(room * width / sum(wanted)) for width in wanted], size


def _lines(cell: Node, width: int, size: int) -> float:
    per_line = max(width - _PADDING, size) / (size * _CHARACTER)
    pictures = _SHORT_ROW * len(cell.findall(f".//{w('drawing')}"))
    return pictures + sum(1 + len(text_of(line)) // per_line for line in cell.iter(w("p")))


def _style_cell(cell: Node, style: str, fitted: int, size: int) -> None:
    if cell.find(w("p")) is None:
        cell.append(build("p"))
    for paragraph in cell.findall(w("p")):
        if style_of(paragraph) in (*PLAIN, "Continuation"):
            merge(properties_of(paragraph), {"pStyle": style})
    for run in cell.iter(w("r")) if fitted < size else ():
        merge(properties_of(run), {"sz": fitted // 10})


def _space_after(table: Node, page: Measures) -> None:
    """Add space below a table. It has none, and Word would join it to one that follows."""
    following = next(neighbours(table), None)
    gap = page.twips("1.2em")
    if following is not None and following.tag == w("tbl"):
        table.addnext(_spacer(gap))
    elif following is not None and style_of(following) in (*PLAIN, "Continuation", "BlockText"):
        merge(properties_of(following), {"spacing": {"_before": gap}})


def _spacer(height: int) -> Node:
    spacing = {"_line": height, "_lineRule": "exact"}
    return build("p", {"pPr": {"pStyle": "Spacer", "spacing": spacing}})


def fit_pictures(stories: tuple[Node, ...], page: Measures) -> None:
    drawings = (drawing for story in stories for drawing in story.iter(w("drawing")))
    for serial, drawing in enumerate(drawings, 1001):  # a template's header has the low ids
        for name in drawing.iter("{*}docPr", "{*}cNvPr"):
            name.set("id", str(serial))
        for name in drawing.iter("{*}cNvPr"):
            name.attrib.pop("descr", None)  # the path of a temporary file
        for frame in drawing.findall("{*}inline"):  # LibreOffice's default would push it aside
            frame.attrib.update(dict.fromkeys(("distT", "distB", "distL", "distR"), "0"))
        limits = {"cx": room_of(drawing, page), "cy": page.twips(_TALLEST)}
        for size in (node for node in drawing.iter("{*}extent", "{*}ext") if node.get("cx")):
            lengths = {key: max(int(size.get(key)), 1) for key in limits}
            scale = min(1, *(limits[key] * _EMUS_PER_TWIP / lengths[key] for key in limits))
            size.attrib.update({key: str(int(lengths[key] * scale)) for key in limits})

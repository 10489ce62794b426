"""Finishes pandoc's paragraphs, tables, pictures and formulas, for Word and LibreOffice."""

import unicodedata
from collections.abc import Iterator
from copy import deepcopy
from itertools import islice

from lxml import etree

from thesis_cite.core.diagnostics import ToolError
from thesis_cite.writers.docx.marks import renumber_bookmarks
from thesis_cite.writers.docx.ooxml import (
    Node,
    build,
    merge,
    properties_of,
    remove,
    style_of,
    text_of,
    value_of,
    w,
)
from thesis_cite.writers.docx.package import Package
from thesis_cite.writers.docx.styles import Measures, ReferenceDoc

#: Pandoc's styles for running text. A paragraph of a loose list has none.
PLAIN = (None, "BodyText", "FirstParagraph", "Compact")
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
_M = "{http://schemas.openxmlformats.org/officeDocument/2006/math}"
_NOTHING = "\u200b"
_FENCES = frozenset("|[]{}")


def finish_text(package: Package, reference: ReferenceDoc) -> None:
    try:
        stories = package.stories
    except etree.XMLSyntaxError as error:
        hint = "Look for an unclosed tag in the {=openxml} code of your filters and your text."
        raise ToolError(f"the Word file's XML is not well-formed: {error.msg}", hint) from None
    # The styles have our ids meanwhile, whatever the template calls them.
    _rename_styles(package, {theirs: ours for ours, theirs in reference.style_ids.items()})
    for story in stories:
        _merge_properties(story)
        correct_formulas(story)
    _tidy_text(package, reference)
    size = 10 * reference.number_in("TableText", "rPr/sz")
    for story in stories:
        _lay_out_tables(story, reference.measures, size or reference.measures.em)
    _fit_pictures(stories, reference.measures)
    renumber_bookmarks(stories)
    _rename_styles(package, reference.style_ids)


def _rename_styles(package: Package, ids: dict[str, str]) -> None:
    if changed := {old: new for old, new in ids.items() if old != new}:
        for story in package.stories:
            for node in story.iter(w("pStyle"), w("rStyle"), w("tblStyle")):
                node.set(w("val"), changed.get(node.get(w("val")), node.get(w("val"))))


def _merge_properties(story: Node) -> None:
    """Merge each further `pPr`, from `marks.formatted`, into its paragraph's first."""
    for paragraph in story.iter(w("p")):
        found = paragraph.findall(w("pPr"))
        for further in found[1:]:
            for node in list(further):
                for old in found[0].findall(node.tag):
                    node.attrib.update(dict(old.attrib) | dict(node.attrib))
                    found[0].remove(old)
                found[0].append(node)
            paragraph.remove(further)
        if found and paragraph[0] is not found[0]:
            paragraph.insert(0, found[0])


def _tidy_text(package: Package, reference: ReferenceDoc) -> None:
    for paragraph in list(package.body.iter(w("p"))):
        _tidy(paragraph)
    hang = reference.number_in("FootnoteText", "pPr/ind", "hanging")
    for note in package.part("footnotes"):
        if note.get(w("type")) is None:
            _tidy_note(note, hanging=hang > 0)
    for story in package.stories:
        for link in story.iter(w("hyperlink")):
            # A citation or "Figure 1" is clickable, but is printed as the text around it.
            for style in list(link.iter(w("rStyle"))) if link.get(w("anchor")) else ():
                if style.get(w("val")) == "Hyperlink":
                    style.getparent().remove(style)
        for text in [text for text in story.iter(w("t")) if text.text == "\t"]:
            text.getparent().replace(text, build("tab"))
        for start in story.iter(w("instrText")):
            _format_field(start.getparent())


def _format_field(code: Node) -> None:
    """Format a field's code as its cached value, since an update takes the code's format."""
    runs = [code.getprevious(), code, *islice(code.itersiblings(), 3)]
    is_simple = len(runs) == 5 and value_of(runs[4], "fldChar", "fldCharType") == "end"
    if is_simple and (properties := runs[3].find(w("rPr"))) is not None:
        for run in (run for run in runs if run is not None and run.find(w("rPr")) is None):
            run.insert(0, deepcopy(properties))


def _tidy(paragraph: Node) -> None:
    style = style_of(paragraph)
    properties = properties_of(paragraph)
    if style in PLAIN:
        is_item = properties.find(w("numPr")) is not None
        is_formula = paragraph.find("{*}oMathPara") is not None
        if is_formula and (not is_item or paragraph.getparent().tag == w("tc")):
            remove(properties, "numPr")
            merge(properties, {"pStyle": "Equation"})
            following = _next_in(paragraph, ("BodyText", "FirstParagraph"))
            if following is not None and text_of(following).lstrip()[:1].islower():
                merge(properties_of(following), {"pStyle": "Continuation"})
        elif is_item:
            merge(properties, {"pStyle": style or "Continuation"})
        elif len(paragraph.findall(f".//{w('drawing')}")) and not text_of(paragraph).strip():
            in_text = paragraph.getparent().tag == w("body")
            merge(properties, {"pStyle": "Figure"} if in_text else {})
    elif style == "EquationNumber":
        remove(properties, "numPr")
    elif style == "Spacer" and value_of(properties, "pageBreakBefore"):
        # As a paragraph of its own, it would leave an empty page before a chapter.
        following = _neighbour(paragraph)
        if following is not None and following.tag != w("p"):
            return
        if following is not None and following.find(f"*/{w('sectPr')}") is None:
            merge(properties_of(following), {"pageBreakBefore": 1})
        paragraph.getparent().remove(paragraph)
    elif style == "SourceLine":
        above = _neighbour(paragraph, before=True)
        if above is not None and above.tag == w("p"):
            merge(properties_of(above), {"keepNext": 1, "spacing": {"_after": 0}})


def _neighbour(node: Node, *, before: bool = False) -> Node | None:
    """Return the paragraph or table beside one."""
    return next(node.itersiblings(w("p"), w("tbl"), w("sdt"), preceding=before), None)


def _next_in(node: Node, styles: tuple[str | None, ...]) -> Node | None:
    following = _neighbour(node)
    return following if following is not None and style_of(following) in styles else None


def _tidy_note(note: Node, *, hanging: bool) -> None:
    for index, paragraph in enumerate(note.findall(w("p"))):
        if style_of(paragraph) in (*PLAIN, "FootnoteText"):
            style = "FootnoteContinued" if index and hanging else "FootnoteText"
            merge(properties_of(paragraph), {"pStyle": style})
    for mark in note.iter(w("footnoteRef")) if hanging else ():
        space = mark.getparent().getnext()
        if space is not None and text_of(space) == " ":
            space[:] = [build("tab")]


def _lay_out_tables(story: Node, page: Measures, size: int) -> None:
    """Size and style the tables. `size` is the font size of a table's text, in twips."""
    for table in list(story.iter(w("tbl"))):
        # Without a style, it is an equation or the writer's raw XML.
        if value_of(table, "tblPr/tblStyle") and table.find(w("tr")) is not None:
            _lay_out(table, _room_of(table, page), size)
            _space_after(table, page)
        holder = table.getparent()
        if holder.tag != w("body") and _neighbour(table) is None:
            holder.append(_spacer(20))


def _room_of(node: Node, page: Measures) -> int:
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
    if _next_in(table, ("SourceLine",)) is not None:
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
    following = _neighbour(table)
    gap = page.twips("1.2em")
    if following is not None and following.tag == w("tbl"):
        table.addnext(_spacer(gap))
    elif following is not None and style_of(following) in (*PLAIN, "Continuation", "BlockText"):
        merge(properties_of(following), {"spacing": {"_before": gap}})


def _spacer(height: int) -> Node:
    spacing = {"_line": height, "_lineRule": "exact"}
    return build("p", {"pPr": {"pStyle": "Spacer", "spacing": spacing}})


def _fit_pictures(stories: tuple[Node, ...], page: Measures) -> None:
    drawings = (drawing for story in stories for drawing in story.iter(w("drawing")))
    for serial, drawing in enumerate(drawings, 1001):  # a template's header has the low ids
        for name in drawing.iter("{*}docPr", "{*}cNvPr"):
            name.set("id", str(serial))
        for name in drawing.iter("{*}cNvPr"):
            name.attrib.pop("descr", None)  # the path of a temporary file
        for frame in drawing.findall("{*}inline"):  # LibreOffice's default would push it aside
            frame.attrib.update(dict.fromkeys(("distT", "distB", "distL", "distR"), "0"))
        limits = {"cx": _room_of(drawing, page), "cy": page.twips(_TALLEST)}
        for size in (node for node in drawing.iter("{*}extent", "{*}ext") if node.get("cx")):
            lengths = {key: max(int(size.get(key)), 1) for key in limits}
            scale = min(1, *(limits[key] * _EMUS_PER_TWIP / lengths[key] for key in limits))
            size.attrib.update({key: str(int(lengths[key] * scale)) for key in limits})


def correct_formulas(story: Node) -> None:
    for upright in list(story.iter(f"{_M}nor")):  # the schema allows no style beside it
        upright.getparent()[:] = [upright]
    for count in story.findall(f".//{_M}mcPr/{_M}count"):
        count.getparent().insert(0, count)
    for array in list(story.iter(f"{_M}eqArr")):
        if any(_is_tab(node) for line in array for node in line):
            array.getparent().replace(array, _as_matrix(array))
    for rows in list(story.iter(f"{_M}m", f"{_M}eqArr")):
        if len(rows) > 2 and not text_of(rows[-1]):  # after a final \\
            del rows[-1]
    # LibreOffice prints an error sign where an operand is missing, or a bracket's partner.
    for part in list(story.iter(*(_M + name for name in ("oMath", "e", "sub", "sup")))):
        if not len(part):
            part.extend([_as_text(_NOTHING)] * (part.tag == f"{_M}e"))
            continue
        if _is_operator(part[0]) and (len(part) == 1 or text_of(part[0]) not in "−+±"):
            part.insert(0, _as_text(_NOTHING))
        if _is_operator(part[-1]):
            part.append(_as_text(_NOTHING))
    for formula in story.iter(f"{_M}oMath"):
        runs = [(run, text_of(run)) for run in formula.iter(f"{_M}r")]
        # In (x)^2, the closing parenthesis is the base of the power.
        parted = any(text == ")" and len(run.getparent()) == 1 for run, text in runs)
        for run, text in runs:
            if text in _FENCES or (parted and text in ("(", ")")):
                run.getparent().replace(run, _as_text(text))


def _is_operator(node: Node) -> bool:
    text = text_of(node) if node.tag == f"{_M}r" else ""
    return len(text) == 1 and (text in "*/·" or unicodedata.category(text) == "Sm")


def _is_tab(node: Node) -> bool:
    """Tell whether a node is the & of TeX's `aligned`. One that is text has properties."""
    return bool(node.tag == f"{_M}r" and len(node) == 1 and text_of(node) == "&")


def _as_matrix(array: Node) -> Node:
    """Make a matrix of an array, since LibreOffice fails on a line with an alignment mark."""
    rows = []
    for line in array.findall(f"{_M}e"):
        cells: list[list[Node]] = [[]]
        for node in line:
            if _is_tab(node):
                cells.append([])
            else:
                cells[-1].append(node)
        rows.append(cells)
    count = max(map(len, rows))
    matrix = etree.Element(f"{_M}m")
    properties = _add(matrix, "mPr")
    _add(properties, "plcHide", "1")
    _add(properties, "cGpRule", "3")
    _add(properties, "cGp", "60")
    columns = _add(properties, "mcs")
    for index in range(count):
        column = _add(_add(columns, "mc"), "mcPr")
        _add(column, "count", "1")
        _add(column, "mcJc", "left" if index % 2 else "right")
    for cells in rows:
        row = _add(matrix, "mr")
        for nodes in [*cells, *[[]] * (count - len(cells))]:
            _add(row, "e").extend(nodes)
    return matrix


def _as_text(text: str) -> Node:
    run = etree.Element(f"{_M}r")
    _add(_add(run, "rPr"), "nor")
    _add(run, "t").text = text
    return run


def _add(parent: Node, name: str, value: str | None = None) -> Node:
    return etree.SubElement(parent, _M + name, {f"{_M}val": value} if value else {})

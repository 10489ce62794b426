"""Makes pandoc's formulas valid and readable for LibreOffice as well as Word."""

import unicodedata

from lxml import etree

from thesis_cite.writers.docx.ooxml import Node, text_of

_M = "{http://schemas.openxmlformats.org/officeDocument/2006/math}"
_NOTHING = "\u200b"
_FENCES = frozenset("|[]{}")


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

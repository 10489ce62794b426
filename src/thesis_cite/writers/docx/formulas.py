"""Corrects pandoc's formulas for Word and LibreOffice, and estimates their widths."""

import unicodedata
from collections.abc import Iterator
from itertools import dropwhile, takewhile

from lxml import etree

from thesis_cite.writers.docx.ooxml import M, Node, text_of

_NOTHING = "\u200b"
_FENCES = frozenset("|[]{}")
_SCRIPTS = {f"{M}sub": "subscript", f"{M}sup": "superscript"}
# The parts of these stand above each other. The others have a sign of this width, in ems.
_STACKS = frozenset(M + name for name in ("f", "m", "eqArr", "limLow", "limUpp"))
_SIGNS = {f"{M}d": 0.9, f"{M}nary": 1.2, f"{M}rad": 1.0, f"{M}f": 0.4, f"{M}mr": 1.0}


def formula_width(node: Node) -> float:
    """Estimate the width of a formula or of a piece of one, in ems."""
    if node.tag == f"{M}r":
        return sum(map(_character_width, text_of(node)))
    scripts = [formula_width(child) for child in node if child.tag in _SCRIPTS]
    others = [formula_width(child) for child in node if child.tag not in _SCRIPTS]
    width = max(others, default=0) if node.tag in _STACKS else sum(others)
    return width + 0.65 * max(scripts, default=0) + _SIGNS.get(node.tag, 0)


def _character_width(char: str) -> float:
    if unicodedata.category(char) == "Sm" or char in "\u2001\u2003":
        return 1.2
    return 0 if char == _NOTHING else 0.35 if char in ",.;()[]" or char.isspace() else 0.6


def formula_as_text(node: Node, position: str = "baseline") -> Iterator[tuple[str, str]]:
    """Yield a formula's text on one line, each piece with its `vertAlign`."""
    if node.tag == f"{M}r":
        yield text_of(node).replace(_NOTHING, ""), position
        return

    def sign(name: str, default: str) -> str:
        found = node.find(f"{node.tag}Pr/{M}{name}")
        return default if found is None else str(found.get(f"{M}val"))

    def grouped(opener: str) -> tuple[str, str]:
        return (f"{opener}(", ")") if len(text_of(node)) > 1 else (opener, "")

    before, after = {
        "d": (sign("begChr", "("), sign("endChr", ")")),
        "nary": (sign("chr", "∫"), ""),
        "acc": ("", sign("chr", "\u0302")),
        "rad": grouped("√"),
        "num": grouped(""),
        "den": grouped("/"),
    }.get(etree.QName(node).localname, ("", ""))
    yield before, position
    for child in node:
        yield from formula_as_text(child, _SCRIPTS.get(child.tag, position))
    yield after, position


def correct_formulas(story: Node) -> None:
    for upright in list(story.iter(f"{M}nor")):  # the schema allows no style beside it
        upright.getparent()[:] = [upright]
    for count in story.findall(f".//{M}mcPr/{M}count"):
        count.getparent().insert(0, count)
    for array in list(story.iter(f"{M}eqArr")):
        if any(_is_tab(node) for line in array for node in line):
            array.getparent().replace(array, _as_matrix(array))
    for rows in list(story.iter(f"{M}m", f"{M}eqArr")):
        if len(rows) > 2 and not text_of(rows[-1]):  # after a final \\
            del rows[-1]
    # LibreOffice prints an error sign where an operand is missing, or a bracket's partner.
    for part in list(story.iter(*(M + name for name in ("oMath", "e", "sub", "sup")))):
        if len(part) == 1 and part[0].tag == f"{M}r" and text_of(part) == _NOTHING:
            part[:] = [_as_text(_NOTHING)]  # the `{}` before an ion's charge
        if not len(part):
            part.extend([_as_text(_NOTHING)] * (part.tag == f"{M}e"))
            continue
        # After `{}` or a space, as in the cells of an alignment, a sign stands between operands.
        blanks = len(list(takewhile(_is_blank, part[:-1])))
        if blanks and _is_operator(part[blanks]):
            part.insert(blanks, _as_text(_NOTHING))
        if _is_operator(part[0]) and (len(part) == 1 or text_of(part[0]) not in "−+±"):
            part.insert(0, _as_text(_NOTHING))
        if _is_operator(next(dropwhile(_is_blank, part[:0:-1]), part[0])):
            part.append(_as_text(_NOTHING))
    for formula in story.iter(f"{M}oMath"):
        runs = [(run, text_of(run)) for run in formula.iter(f"{M}r")]
        # In (x)^2, the closing parenthesis is the base of the power.
        parted = any(text == ")" and len(run.getparent()) == 1 for run, text in runs)
        for run, text in runs:
            if text in _FENCES or (parted and text in ("(", ")")):
                run.getparent().replace(run, _as_text(text))


def _is_blank(node: Node) -> bool:
    return bool(
        node.tag == f"{M}r" and not node.findtext(f"{M}t", "").replace(_NOTHING, "").strip()
    )


def _is_operator(node: Node) -> bool:
    text = text_of(node) if node.tag == f"{M}r" else ""
    return len(text) == 1 and (text in "*/·" or unicodedata.category(text) == "Sm")


def _is_tab(node: Node) -> bool:
    """Tell whether a node is the & of TeX's `aligned`. One that is text has properties."""
    return bool(node.tag == f"{M}r" and len(node) == 1 and text_of(node) == "&")


def _as_matrix(array: Node) -> Node:
    """Make a matrix of an array, since LibreOffice fails on a line with an alignment mark."""
    rows = []
    for line in array.findall(f"{M}e"):
        cells: list[list[Node]] = [[]]
        for node in line:
            if _is_tab(node):
                cells.append([])
            else:
                cells[-1].append(node)
        rows.append(cells)
    count = max(map(len, rows))
    matrix = etree.Element(f"{M}m")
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
    run = etree.Element(f"{M}r")
    _add(_add(run, "rPr"), "nor")
    _add(run, "t").text = text
    return run


def _add(parent: Node, name: str, value: str | None = None) -> Node:
    return etree.SubElement(parent, M + name, {f"{M}val": value} if value else {})

"""Equations get one shape, however they were written: a Span with a number, or rows of such."""

import re
from collections.abc import Iterator

import panflute as pf

from thesis_cite.compiler.passes.tex_text import TEX_TEXT, tex_inlines
from thesis_cite.core.languages import counter_text
from thesis_cite.core.regex import regex
from thesis_cite.markdown.apparatus import ALIGNED, LETTER, is_anchor
from thesis_cite.markdown.nodes import EQUATION
from thesis_cite.markdown.patterns import ATTRIBUTE_LABEL, TEX_COMMENT, TEX_LABEL
from thesis_cite.markdown.tree import (
    NODE,
    Element,
    Flat,
    Inlines,
    Replacement,
    find,
    has_class,
    inline_lists,
    rewrite,
)

_ENVIRONMENT = regex(
    r"(?s)\s*\\begin\{((?P<name>equation|(?:fl)?align|aligned|alignat|gather(?:ed)?|eqnarray"
    r"|multline)(?P<star>\*?))\}(?:(?<=at\})\{\d+\}|(?<=at\*\})\{\d+\})?(?P<body>.*)\\end\{\1\}\s*"
)
_SUBEQUATIONS = regex(
    rf"(?s)\s*\\begin\{{subequations\}}\s*(?:{TEX_LABEL.pattern})?(?P<body>.*)\\end\{{subequations\}}\s*"
)
_INNER = regex(r"(?s)\\begin\{([a-z]+\*?)\}.*?\\end\{\1\}")
_INTERTEXT = regex(rf"\\(?:short)?intertext\{{({TEX_TEXT})\}}")
_REACTION = regex(r"\\ce\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}")
_TOKEN = regex(r"(?s)\\(?:begin|end)\b|\\\\\*?(?:\[[^\]]*\])?|\\.|[{}&]")
_TAG = regex(r"\\tag\*?\s*\{([^{}]*)\}")
_NO_NUMBER = regex(r"\\(?:nonumber|notag)\b")
_SIGNS = {"\\ast": "∗", "\\star": "⋆", "\\dagger": "†", "$": ""}


def number_environments(doc: pf.Doc) -> None:
    """Give TeX's `equation`, `align` and their kin the numbers that LaTeX would."""

    def convert(raw: pf.RawInline | pf.RawBlock) -> list[Element] | None:
        if raw.format != "tex" or not (made := _lettered(raw) or _environment(raw.text, raw)):
            return None
        return made if isinstance(raw, pf.RawInline) else [pf.Para(*made)]

    rewrite(doc, (pf.RawInline, pf.RawBlock), convert)


def _environment(tex: str, written: Element) -> Inlines:
    """Return its display, or several with the words of each `\\intertext` between them."""
    found = _ENVIRONMENT.fullmatch(tex)
    if not found or found["name"].endswith("ed"):
        return []
    name, made = found["name"], list[Element]()
    for index, body in enumerate(_INTERTEXT.split(found["body"])):
        if index % 2:
            made += [pf.Space(), *tex_inlines(body, written), pf.Space()]
            continue
        if name == "multline":
            body = f"\\begin{{gathered}}{body}\\end{{gathered}}"
        rows = [body] if name in ("equation", "multline") else _split(body, "\\\\")
        numbered = [
            bool(_TAG.search(row)) or not (found["star"] or _NO_NUMBER.search(row)) for row in rows
        ]
        made += [_display(rows, numbered, name, written)] if body.strip() or not index else []
    return made


def _lettered(raw: pf.RawInline | pf.RawBlock) -> Inlines:
    """Read `subequations`, whose rows share a number and have a letter each."""
    if not (found := _SUBEQUATIONS.fullmatch(TEX_COMMENT.sub("", raw.text))):
        return []
    inner = [each[0] for each in _INNER.finditer(found["body"])]
    parts = [_environment(each, raw) for each in inner]
    if not all(parts) or _INNER.sub("", found["body"]).strip():
        return []
    made = [inline for part in parts for inline in part]
    rows = [s for s in find(pf.Plain(*made), pf.Span) if has_class(s, EQUATION)]
    rows = [row for row in rows if "tag" not in row.attributes]
    for count, row in enumerate(rows, 1):
        row.attributes[LETTER] = counter_text(count, "a")
    if name := found["name"]:
        made.insert(0, pf.Span(identifier=name, attributes={LETTER: ""} if rows else {}))
        made[0].origin = raw.origin
    return made


def label_formulas(doc: pf.Doc) -> None:
    """Number each `$$…$$` that has a label behind it, and each of its rows that has one."""
    for inlines, _ in list(inline_lists(doc)):
        if any(isinstance(inline, pf.Math) for inline in inlines.list):
            flat = Flat(inlines.list)
            if equations := list(_labelled(flat)):
                inlines.list = flat.replace(equations)


def _labelled(flat: Flat) -> Iterator[Replacement]:
    for match in re.finditer(f"{NODE}(?:{ATTRIBUTE_LABEL}|(?=(\\s*{NODE})))?", flat.text):
        math = flat.nodes.get(match.start())
        if not isinstance(math, pf.Math) or not (match[1] or math.format == "DisplayMath"):
            continue
        labels, end = [match[1]] if match[1] else TEX_LABEL.findall(math.text), match.end()
        behind = flat.nodes.get(match.end(2) - 1)
        if not labels and behind is not None and is_anchor(behind):
            labels, end = [behind.identifier], match.end(2)
        outer = _ENVIRONMENT.fullmatch(math.text)
        rows = _split(outer["body"] if outer else math.text, "\\\\") if labels[1:] else []
        if rows[1:]:
            numbered = [bool(TEX_LABEL.search(row)) for row in rows]
            yield *match.span(), [_display(rows, numbered, outer["name"] if outer else "", math)]
        elif labels:
            span = _row(math.text, [math.text], math)
            span.identifier = labels[0]
            yield match.start(), end, [span]


def _display(rows: list[str], numbered: list[bool], name: str, written: Element) -> Element:
    """Return one formula, or the rows of an alignment if any of them has a number."""
    if not any(numbered) or not rows[1:]:
        text = _NO_NUMBER.sub("", "\\\\".join(rows))
        inner = "aligned" if len(_split(text, "&")) > 1 else "gathered" if rows[1:] else ""
        if name == "eqnarray":
            text = "\\\\".join("&".join(_cells(_NO_NUMBER.sub("", row), name)) for row in rows)
        text = f"\\begin{{{inner}}}{text}\\end{{{inner}}}" if inner else text
        return _row(text, [text], written) if any(numbered) else _math(text, written)
    spans = []
    for row, has_number in zip(rows, numbered, strict=True):
        cells = _cells(_NO_NUMBER.sub("", row), name)
        bare = pf.Span(*(_math(cell, written) for cell in cells))
        spans.append(_row(row, cells, written) if has_number else bare)
    return pf.Span(*spans, classes=[ALIGNED])


def _row(tex: str, cells: list[str], written: Element) -> pf.Span:
    label, tag = TEX_LABEL.search(tex), _TAG.search(tex)
    maths = (_math(_TAG.sub("", cell), written) for cell in cells)
    span = pf.Span(*maths, identifier=label[1] if label else "", classes=[EQUATION])
    if tag:
        span.attributes["tag"] = re.sub(r"\\[a-z]+|\$", lambda m: _SIGNS.get(m[0], m[0]), tag[1])
    span.origin = written.origin
    return span


def _cells(row: str, name: str) -> list[str]:
    """Cut a row at its tabs. An empty group gives a sign at the cut the space of an operator."""
    cells = [cell.strip() for cell in _split(row, "&", keep_empty=True)]
    if name == "eqnarray":
        cells = [cells[0], " ".join(cells[1:])]
    if not cells[1:]:
        return cells
    return [f"{{}}{cell}" if index % 2 else f"{cell} {{}}" for index, cell in enumerate(cells)]


def _math(tex: str, written: Element) -> pf.Math:
    math = pf.Math(TEX_LABEL.sub("", tex), "DisplayMath")
    math.origin = written.origin
    return math


def _parted(reaction: re.Match[str]) -> str:
    """Close a `\\ce` before each of its tabs and line ends, and open it again after."""
    pieces = re.split(r"((?<!\\)&|\\\\)", reaction[1])
    pieces[::2] = (f"\\ce{{{piece}}}" if piece.strip() else "" for piece in pieces[::2])
    return "".join(pieces)


def _split(tex: str, sign: str, *, keep_empty: bool = False) -> list[str]:
    """Cut TeX at a sign that stands in no group. A last piece that is empty is none."""
    tex = _REACTION.sub(_parted, TEX_COMMENT.sub("", tex))
    pieces, start, depth = [], 0, 0
    for token in _TOKEN.finditer(tex):
        depth += (token[0] in ("{", "\\begin")) - (token[0] in ("}", "\\end"))
        if not depth and token[0].startswith(sign):
            pieces.append(tex[start : token.start()])
            start = token.end()
    return [*pieces, tex[start:]] if keep_empty or tex[start:].strip() or not pieces else pieces

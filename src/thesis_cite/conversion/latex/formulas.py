"""Formulas: their labels and references, and the TeX that pandoc needs spelled differently."""

import re
from collections.abc import Iterator

import panflute as pf

from thesis_cite.conversion.latex.facts import Formula
from thesis_cite.conversion.latex.images import keep_drawing
from thesis_cite.conversion.latex.labels import Target
from thesis_cite.conversion.latex.reader import Handlers, Parts, Reader
from thesis_cite.conversion.latex.spelling import respelled
from thesis_cite.conversion.latex.structure import REFERENCES, reference
from thesis_cite.conversion.latex.tokens import (
    BLANK_LINE,
    Group,
    Token,
    Tokens,
    names_of,
    split,
    tex_of,
)
from thesis_cite.conversion.latex.vocabulary import DISPLAYS, QUANTITIES
from thesis_cite.core.regex import regex
from thesis_cite.markdown.kinds import Kind
from thesis_cite.markdown.tex_citations import ANY_CITATION
from thesis_cite.markdown.tree import Element, Inlines

HANDLERS = Handlers()

_ALIASES = {
    "alignat": "align",
    "dmath": "equation",
    "IEEEeqnarray": "eqnarray",
    "displaymath": "equation*",
}
_BETWEEN_ROWS = ("\\intertext", "\\shortintertext")
_DRAWN = regex(r"\\(?:drawing@|xymatrix\S*|includegraphics|begin\{(?:CD|tabular)\})")


def _between_signs(reader: Reader, token: Token, tokens: Tokens) -> Parts:
    following = tokens.peek()
    is_double = token.text == "$" and following is not None and following.text == "$"
    if is_double:
        tokens.next()
    end = {"\\(": "\\)", "\\[": "\\]"}.get(token.text, "$")
    if (body := tokens.until(end, limit=BLANK_LINE)) is None:
        reader.faults.add(token, "this formula is never closed", "Check the text behind it.")
        return ["\\$"]
    if is_double:
        tokens.take("$")
    return _formula(reader, token, body, "equation*" if is_double or end == "\\]" else "math")


HANDLERS.update(dict.fromkeys(("$", "\\(", "\\["), _between_signs))


@HANDLERS.environment(DISPLAYS)
def _environment(reader: Reader, token: Token, body: Tokens) -> Parts:
    bare = token.name.rstrip("*")
    name = _ALIASES.get(bare, bare) + "*" * (bare != token.name)
    body.skip("m" * (bare in ("alignat", "IEEEeqnarray")))
    parts: Parts = []
    for index, piece in enumerate(split(body, _BETWEEN_ROWS)):
        rows = Tokens(piece)
        parts += [" ", *reader.parts(rows.argument()), " "] if index else []
        parts += _formula(reader, token, list(rows), name)
    return parts


@HANDLERS.environment("subequations")
def _subequations(reader: Reader, token: Token, body: Tokens) -> Parts:
    message = "subequations now have numbers of their own, without letters"
    reader.faults.add(token, message, "A reference to all of them leads to the first.")
    with reader.within(Target(Kind.EQUATION)):
        return reader.parts(body)


def _formula(reader: Reader, token: Token, body: Group, name: str) -> Parts:
    if any(_DRAWN.fullmatch(each.text) for each in body):
        return _drawn(reader, token, body, name)
    has_rows = not name.startswith(("math", "equation", "multline"))
    while body and (body[-1].text.isspace() or (body[-1].text == "\\\\" and name != "math")):
        if not body[-1].text.isspace() and has_rows and not name.endswith("*"):
            body += token.made("{}")  # LaTeX numbers the empty row behind it
        else:
            body.pop()
    behind: Group = []
    rows = [_plain_row(row) for row in (split(body, ["\\\\"]) if has_rows else [body])]
    targets = _targets(reader, rows, is_numbered=name != "math" and not name.endswith("*"))
    # As in amsmath, the label of a row without a number goes to the next row that has one.
    meant = [next((t for t in targets[i:] if t.kind), each) for i, each in enumerate(targets)]
    rows = [list(_bare(reader, *pair, behind)) for pair in zip(rows, meant, strict=True)]

    formula = Formula(token, lambda: [_written(reader, row) for row in rows])
    reader.facts.formulas.append(formula)

    def make() -> Inlines:
        labels = [f" \\label{{{t.identifier}}}" if t.kind and t.identifier else "" for t in targets]
        texts = (row + label for row, label in zip(formula.rows(), labels, strict=True))
        tex = re.sub(r" *\n\s*", "\n", " \\\\\n".join(texts)).strip()
        loose = dict.fromkeys(t.identifier for t in targets if t.identifier and not t.kind)
        anchors = [pf.Span(identifier=identifier) for identifier in loose]
        if not formula.is_readable:
            return [pf.Code(" ".join(tex.split())), *anchors, *_numbers(targets)]
        if name == "math" or not tex:
            return [*[pf.Math(" ".join(tex.split()), "InlineMath")] * bool(tex), *anchors]
        made: Element = pf.RawInline(f"\\begin{{{name}}}\n{tex}\n\\end{{{name}}}", "tex")
        if name == "equation*" and "\\tag" not in tex:
            made = pf.Math(tex.replace("\\nonumber", "").strip(), "DisplayMath")
        return [pf.SoftBreak(), made, *anchors, pf.SoftBreak()]

    return [reader.later(make), *reader.parts(behind)]


def _plain_row(row: Group) -> Group:
    """Drop the space above a row. A tag that holds commands becomes words at the row's end."""
    tokens, result, end = Tokens(row), list[Token](), list[Token]()
    if re.match(r"\*?\[[-\d.]+\s*(?:[a-z]{2}|\\\w+)\s*\]", tex_of(row[:9])):
        tokens.skip("*o")
    for token in tokens:
        if token.text != "\\tag":
            result.append(token)
            continue
        star, tag = "*" * bool(tokens.take("*")), tex_of(tokens.argument())
        if "{" not in tag:
            end = token.made(f"\\tag{star}{{{tag}}}")
        elif not any(each.text == "\\label" for each in row):
            end = token.made(f" \\qquad\\text{{{tag if star else f'({tag})'}}} \\nonumber")
        else:
            end = token.made(" \\tag{" + re.sub(r"\\(?:text|math)\w*|[{}]", "", tag) + "}")
    return result + end


def _numbers(targets: list[Target]) -> Inlines:
    """Return empty equations that keep the numbers of a formula which is not typeset."""
    labels = (f"\\label{{{t.identifier}}}" * bool(t.identifier) for t in targets if t.kind)
    return [
        pf.RawInline(f"\\begin{{equation}}\\ldots{each}\\end{{equation}}", "tex") for each in labels
    ]


def _targets(reader: Reader, rows: list[Group], *, is_numbered: bool) -> list[Target]:
    """Return what each row's label stands for. A row without a number is a mere place."""
    texts = [{token.text for token in row} for row in rows]
    counted = ["\\tag" in t or (is_numbered and not {"\\nonumber", "\\notag"} & t) for t in texts]
    targets = [Target(Kind.EQUATION if has_number else None) for has_number in counted]
    group = reader.target
    if group and group.kind is Kind.EQUATION and not group.has_caption and any(counted):
        targets[counted.index(True)], group.has_caption = group, True
    return targets


def _bare(reader: Reader, row: Group, target: Target, behind: Group) -> Iterator[Token]:
    """Yield a row without its labels. Citations and notes, which no formula can hold, go behind."""
    tokens = Tokens(row)
    for token in tokens:
        if token.text == "\\label":
            reader.label(token, tokens, target)
        elif re.fullmatch(r"\\(?:footnote\w*|index)", token.text) or ANY_CITATION.match(
            token.text + "{"
        ):
            behind += [*token.made(" " * ("cite" in token.text)), token]
            while (option := tokens.optional()) is not None:
                behind += [*token.made("["), *option, *token.made("]")]
            if token.text != "\\footnotemark":
                behind += [*token.made("{"), *tokens.argument(), *token.made("}")]
        else:
            yield token


def _written(reader: Reader, row: Group) -> str:
    tokens, result = Tokens(respelled(row, reader.facts.macros)), list[Token]()
    for token in tokens:
        if token.name in REFERENCES:
            tokens.skip("*")
            for each in reference(reader, token, names_of(tokens.argument())):
                is_bare = isinstance(each, pf.RawInline) or _is_in_text(result)
                result += token.made(each.text if is_bare else f"\\text{{{each.text}}}")
        else:
            result.append(token)
    tex = re.sub(r"(?<!\\)\\$", "", tex_of(result).strip())
    tex = re.sub(r"(?<!\\)\\ +\n", r"\\ ", tex)  # pandoc's markdown stops at this
    return re.sub(r"\{(?=\+\+|--|==|>>|~~)", "{ ", tex)  # these would open a review mark


def _is_in_text(before: Group) -> bool:
    return bool(re.search(r"\\(?:text\w*|mbox|tag\*?)\{[^{}]*$", tex_of(before)))


def _drawn(reader: Reader, token: Token, body: Group, name: str) -> Parts:
    """Keep a formula with a diagram in a file. An empty equation keeps its number."""
    behind: Group = []
    target = Target(Kind.EQUATION if name != "math" and not name.endswith("*") else None)
    code = "".join(t.code or tex_of([t]) for t in _bare(reader, body, target, behind))
    code = code.replace("\\drawing@", "")
    parts = keep_drawing(reader, token, f"\\begin{{{name}}}{code}\\end{{{name}}}\n")

    anchor = [pf.Span(identifier=target.identifier)] * bool(target.identifier and not target.kind)
    return [
        *parts,
        " ",
        reader.later(lambda: [*anchor, *_numbers([target])]),
        *reader.parts(behind),
    ]


@HANDLERS.command(QUANTITIES)
def _quantity(reader: Reader, token: Token, tokens: Tokens) -> Parts:
    """Leave the commands of siunitx and mhchem as they are, since our markdown has them."""
    options = tokens.optional()
    written = token.text + ("" if options is None else f"[{tex_of(options)}]")
    for _ in range(QUANTITIES[token.name]):
        tokens.skip("o")
        written += f"{{{' '.join(tex_of(tokens.argument()).split())}}}"
    return [reader.element(pf.RawInline(written, "tex"))]

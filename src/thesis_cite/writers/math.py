"""Rewrites TeX math as people write it into a form that pandoc can convert."""

import re
from collections.abc import Callable, Iterator

import panflute as pf

from thesis_cite.core.regex import regex
from thesis_cite.markdown.nodes import EQUATION
from thesis_cite.markdown.tree import Element, find, has_class

TAG = regex(r"\\tag\*?\s*\{([^{}]*)\}")
_COLOUR = regex(r"\\(text)?color\s*(?:\[\w*\])?\{([^{}]*)\}\s*")
_TOKEN = regex(r"(?s)\\(?:begin|end|left|right)\b|\\.|[{}&+=,-]")


def simplify_formulas(doc: pf.Doc) -> None:
    """Prepare the formulas for a format whose math pandoc writes alone. Colours are lost."""
    for element in find(doc, (pf.Span, pf.Math)):
        if isinstance(element, pf.Math):
            element.text = make_readable(print_tags(element.text), lambda _, body: body)
        elif has_class(element, EQUATION):  # the number that references print wins
            for math in find(element, pf.Math):
                math.text = TAG.sub("", math.text)


def is_display(element: Element) -> bool:
    return isinstance(element, pf.Math) and element.format == "DisplayMath"


def print_tags(tex: str) -> str:
    """Turn each `\\tag` into text, since pandoc drops it."""
    return TAG.sub(r"\\qquad\\text{(\1)}", tex)


def make_readable(tex: str, colour_in: Callable[[str, str], str]) -> str:
    """Return TeX that pandoc reads.

    Pandoc refuses `\\textcolor`, and reads several lines only inside an environment.

    `colour_in` is given a colour and the TeX that has it, and returns what stands in their place.
    """
    while colour := _COLOUR.search(tex):
        rest = tex[colour.end() :]
        end = _end_of_group(rest[1:]) + 2 if colour[1] and rest[:1] == "{" else _end_of_group(rest)
        tex = f"{tex[: colour.start()]} {colour_in(colour[2], rest[:end])}{rest[end:]}"
    end = _end_of_group(tex)
    if tex.startswith(("&", "\\\\"), end):
        name = "aligned" if tex[end] == "&" else "gathered"
        return f"\\begin{{{name}}}{tex}\n\\end{{{name}}}"
    return tex


def nested_tokens(tex: str) -> Iterator[tuple[re.Match[str], int]]:
    """Yield a formula's commands and signs, each with the depth of nesting behind it."""
    depth = 0
    for token in _TOKEN.finditer(tex):
        depth += (token[0] in ("{", "\\begin", "\\left")) - (token[0] in ("}", "\\end", "\\right"))
        yield token, depth


def _end_of_group(tex: str) -> int:
    for token, depth in nested_tokens(tex):
        if depth < 0 or (depth == 0 and token[0] in ("&", "\\\\")):
            return token.start()
    return len(tex)

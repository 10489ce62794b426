"""Writes formulas as LaTeX takes them, which is stricter than pandoc."""

import re
from typing import TypeGuard

import panflute as pf

from thesis_cite.markdown.kinds import Kind
from thesis_cite.markdown.nodes import EQUATION
from thesis_cite.markdown.tree import Element, block_lists, find, has_class, rewrite
from thesis_cite.writers.latex.blocks import Counters
from thesis_cite.writers.latex.characters import in_math, normalise
from thesis_cite.writers.latex.inlines import tex
from thesis_cite.writers.math import TAG, nested_tokens
from thesis_cite.writers.spans import tex_label

_INNER = {"align": "aligned", "flalign": "aligned", "eqnarray": "aligned", "alignat": "alignedat"}
_INNER |= {"gather": "gathered", "multline": "gathered", "split": "aligned"}
_OUTER = re.compile(rf"\\(begin|end)\{{({'|'.join(_INNER)}|equation|displaymath)\*?\}}")
_DISPLAY = re.compile(r"\\\[|\\begin\{equation\}|\\thesisnumber\{equation\}")
# A shorter formula fits any line.
_SHORT = 40


def write_equations(doc: pf.Doc) -> None:
    for math in find(doc, pf.Math):
        text = re.sub(r"[^\x00-\x7f]", lambda char: in_math(char[0]), normalise(math.text))
        math.text = re.sub(r"\n\s*\n", "\n", text)
    counters = Counters()

    def numbered(span: pf.Span) -> list[Element] | None:
        if not has_class(span, EQUATION):
            return None
        setting = counters.before(Kind.EQUATION, span.attributes["number"])
        body = _display(TAG.sub("", next(find(span, pf.Math)).text))
        label = f"\\label{{{tex_label(span.identifier)}}}"
        return [tex(f"{setting}\\begin{{equation}}{label}\n{body}\n\\end{{equation}}")]

    def unnumbered(math: pf.Math) -> list[Element] | None:
        if math.format != "DisplayMath":
            return None
        if TAG.search(math.text) and _OUTER.match(math.text.strip()):  # one tag for each line
            return [tex(_OUTER.sub(r"\\\1{\2*}", math.text))]
        tags = "".join(tag[0] for tag in TAG.finditer(math.text))
        return [tex(f"\\[\n{_display(TAG.sub('', math.text))}{tags}\n\\]")]

    rewrite(doc, pf.Span, numbered)
    rewrite(doc, pf.Math, unnumbered)
    for blocks, _ in block_lists(doc):
        items = blocks.list
        for index in reversed(range(1, len(items))):
            above, block = items[index - 1], items[index]
            if isinstance(above, pf.Para) and _opens_with_display(block):
                above.content.list += [tex("\n"), *block.content.list]
                del items[index]


def _opens_with_display(block: Element) -> TypeGuard[pf.Para]:
    """Tell whether a paragraph starts with a display, which would get an empty line above."""
    first = block.content.list[0] if isinstance(block, pf.Para) and block.content.list else None
    return isinstance(first, pf.RawInline) and bool(_DISPLAY.match(first.text))


def _display(text: str) -> str:
    text = _OUTER.sub(lambda m: f"\\{m[1]}{{{_INNER[m[2]]}}}" if m[2] in _INNER else "", text)
    text = re.sub(r"\n\s*\n", "\n", re.sub(r"\\(?:nonumber|notag)\b", "", text)).strip()
    loose = [token[0] for token, depth in nested_tokens(text) if depth == 0]
    if name := "aligned" if "&" in loose else "gathered" if "\\\\" in loose else "":
        text = f"\\begin{{{name}}}{text}\n\\end{{{name}}}"
    if len(text) < _SHORT:
        return text
    can_break = not name and sum(token in "+-=," for token in loose) > 3
    return f"\\thesisformula{'*' * can_break}{{{text}\n}}"

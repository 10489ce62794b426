"""Formulas as LaTeX takes them, which is stricter than pandoc."""

import re

import panflute as pf

from thesis_cite.passes.labels import EQUATION
from thesis_cite.passes.tree import Element, find, has_class, rewrite
from thesis_cite.render.latex.characters import normalise
from thesis_cite.render.latex.numbering import Counters
from thesis_cite.render.latex.raw import tex
from thesis_cite.render.latex.spelling import in_math
from thesis_cite.render.spans import tex_label

_INNER = {"align": "aligned", "flalign": "aligned", "eqnarray": "aligned", "alignat": "alignedat"}
_INNER |= {"gather": "gathered", "multline": "gathered", "split": "aligned"}
_OUTER = re.compile(rf"\\(begin|end)\{{({'|'.join(_INNER)}|equation|displaymath)\*?\}}")
_TAG = re.compile(r"\\tag\*?\{[^{}]*\}")
_TOKEN = re.compile(r"\\begin\b|\\end\b|\\.|[{}&]", re.DOTALL)
# A shorter formula fits any line.
_SHORT = 40


def write_equations(doc: pf.Doc) -> None:
    for math in find(doc, pf.Math):
        text = re.sub(r"[^\x00-\x7f]", lambda char: in_math(char[0]), normalise(math.text))
        math.text = re.sub(r"\n\s*\n", "\n", text)
    counters = Counters()

    def numbered(span: Element) -> list[Element] | None:
        if not has_class(span, EQUATION):
            return None
        setting = counters.before("equation", span.attributes["number"])
        body = _display(_TAG.sub("", next(find(span, pf.Math)).text))
        label = f"\\label{{{tex_label(span.identifier)}}}"
        return [tex(f"{setting}\\begin{{equation}}{label}\n{body}\n\\end{{equation}}")]

    def unnumbered(math: Element) -> list[Element] | None:
        if math.format != "DisplayMath":
            return None
        if _TAG.search(math.text) and _OUTER.match(math.text.strip()):  # one tag for each line
            return [tex(_OUTER.sub(r"\\\1{\2*}", math.text))]
        tags = "".join(_TAG.findall(math.text))
        return [tex(f"\\[\n{_display(_TAG.sub('', math.text))}{tags}\n\\]")]

    rewrite(doc, pf.Span, numbered)
    rewrite(doc, pf.Math, unnumbered)


def _display(text: str) -> str:
    text = _OUTER.sub(lambda m: f"\\{m[1]}{{{_INNER[m[2]]}}}" if m[2] in _INNER else "", text)
    text = re.sub(r"\n\s*\n", "\n", re.sub(r"\\(?:nonumber|notag)\b", "", text)).strip()
    loose = _outside_groups(text)
    if name := "aligned" if "&" in loose else "gathered" if "\\\\" in loose else "":
        text = f"\\begin{{{name}}}{text}\n\\end{{{name}}}"
    return text if len(text) < _SHORT else f"\\thesisformula{{{text}\n}}"


def _outside_groups(text: str) -> set[str]:
    depth, found = 0, set()
    for token in _TOKEN.findall(text):
        depth += (token in ("{", "\\begin")) - (token in ("}", "\\end"))
        found |= {token} if depth == 0 else set()
    return found

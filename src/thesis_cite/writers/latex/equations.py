"""Writes displayed formulas and alignments, with our numbers."""

import re
from typing import TypeGuard

import panflute as pf

from thesis_cite.core.regex import regex
from thesis_cite.markdown.apparatus import ALIGNED, aligned_rows
from thesis_cite.markdown.kinds import Kind
from thesis_cite.markdown.nodes import EQUATION
from thesis_cite.markdown.tree import Element, Inlines, block_lists, find, has_class, rewrite
from thesis_cite.writers.latex.characters import in_math, normalise
from thesis_cite.writers.latex.counters import Counters
from thesis_cite.writers.latex.inlines import label_of, tex
from thesis_cite.writers.math import TAG, nested_tokens

_INNER = {"align": "aligned", "flalign": "aligned", "eqnarray": "aligned", "alignat": "alignedat"}
_INNER |= {"gather": "gathered", "multline": "gathered", "split": "aligned"}
_OUTER = regex(rf"\\(begin|end)\{{({'|'.join(_INNER)}|equation|displaymath)\*?\}}")
_DISPLAY = regex(r"\\\[|\\begin\{(?:equation|align|gather)\}|\\thesisnumber\{equation\}")
# A shorter formula fits any line.
_SHORT = 40


def write_equations(doc: pf.Doc, counters: Counters) -> None:
    written: dict[int, Inlines] = {}
    rows: set[int] = set()
    for element in find(doc, (pf.Math, pf.Span)):
        if isinstance(element, pf.Math):
            element.text = _for_math(element.text)
        elif has_class(element, ALIGNED):
            written[id(element)] = _alignment(element, counters)
            rows.update(map(id, element.content.list))
        elif has_class(element, EQUATION) and id(element) not in rows:
            written[id(element)] = _equation(element, counters)

    def write(element: pf.Math | pf.Span) -> Inlines | None:
        return _unnumbered(element) if isinstance(element, pf.Math) else written.get(id(element))

    rewrite(doc, (pf.Math, pf.Span), write)
    for blocks, _ in block_lists(doc):
        items = blocks.list
        for index in reversed(range(1, len(items))):
            above, block = items[index - 1], items[index]
            if isinstance(above, pf.Para) and _opens_with_display(block):
                above.content.list += [tex("\n"), *block.content.list]
                del items[index]


def _for_math(text: str) -> str:
    text = re.sub(r"[^\x00-\x7f]", lambda char: in_math(char[0]), normalise(text))
    return re.sub(r"\n\s*\n", "\n", text)


def _setting(span: pf.Span, counters: Counters) -> str:
    is_counted = "number" in span.attributes and "tag" not in span.attributes
    return counters.before(Kind.EQUATION, span.attributes["number"]) if is_counted else ""


def _tag(span: pf.Span) -> Inlines:
    has_tag = "tag" in span.attributes
    return [tex("\\tag{"), pf.Str(span.attributes["number"]), tex("}")] if has_tag else []


def _equation(span: pf.Span, counters: Counters) -> Inlines:
    body = _display(TAG.sub("", _for_math(next(find(span, pf.Math)).text)))
    opener = f"{_setting(span, counters)}\\begin{{equation}}{label_of(span)}"
    return [tex(opener), *_tag(span), tex(f"\n{body}\n\\end{{equation}}")]


def _alignment(span: pf.Span, counters: Counters) -> Inlines:
    rows = aligned_rows(span)
    name = "align" if any(cells[1:] for _, cells in rows) else "gather"
    # The rows' numbers follow each other, so only the first can need its counter set.
    settings = "".join(_setting(row, counters) for row, _ in rows)
    result = [tex(f"{settings}\\begin{{{name}}}\n")]
    for index, (row, cells) in enumerate(rows):
        body = " & ".join(_for_math(cell.text).strip() for cell in cells)
        mark = label_of(row) if has_class(row, EQUATION) else "\\notag"
        result += [tex(" \\\\\n" * bool(index) + f"{body} {mark}"), *_tag(row)]
    return [*result, tex(f"\n\\end{{{name}}}")]


def _unnumbered(math: pf.Math) -> Inlines | None:
    if math.format != "DisplayMath":
        return None
    if TAG.search(math.text) and _OUTER.match(math.text.strip()):  # one tag for each line
        return [tex(_OUTER.sub(r"\\\1{\2*}", math.text))]
    tags = "".join(tag[0] for tag in TAG.finditer(math.text))
    return [tex(f"\\[\n{_display(TAG.sub('', math.text))}{tags}\n\\]")]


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

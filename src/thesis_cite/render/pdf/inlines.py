"""Inline elements that pandoc's Typst writer drops, or writes so that Typst misreads them."""

import re

import panflute as pf

from thesis_cite.languages import language
from thesis_cite.passes.labels import EQUATION
from thesis_cite.passes.tree import Element, Inlines, find, has_class, inline_lists
from thesis_cite.render.pdf import code

# Typst refuses a longer one.
_LONGEST_URL = 8000
# After a call, `.x` is a field. At the start of any content, `1.`, `-`, `+`, `=` and `/` begin a
# list or a heading. Anywhere, `--`, `...` and `-?` are shorthands, which may span two Str.
_MISREAD = re.compile(
    r"(^\.(?=[^\W\d]|\.|$)|^[+=/?]|^-(?!\d)|(?<=-)[-?]|(?<=\.)\.|(?<=\d)\.(?= |$))"
)


def language_call(element: Element) -> str | None:
    if chosen := language(element.attributes.get("lang", "")):
        return f"text(lang: {code.string(chosen.code)}, region: none)"
    return None


def lower_inline(element: Element, targets: set[str]) -> Inlines | None:
    """`targets` are the identifiers that still need an anchor."""
    result = [element]
    name, element.identifier = element.identifier, ""
    if isinstance(element, pf.Span):
        content = element.content.list
        if has_class(element, EQUATION):
            number = element.attributes["number"]
            if isinstance(content[0], pf.Math):
                numbered = f"tc.equation({code.string(number)})"
                return code.around_inlines(numbered, [*content, *_label(name)])
            # A draft prints the TeX of a formula that was refused, and references lead there.
            anchor = [code.inline(code.anchor(name))] * bool(name)
            return [*anchor, *content, pf.Str(f" ({number})")]
        if has_class(element, "csl-left-margin"):
            result = code.around_inlines("tc.entry-label", content)
        elif has_class(element, "csl-block") or has_class(element, "csl-indent"):
            result = [pf.LineBreak()] * has_class(element, "csl-indent") + content
            result += [pf.LineBreak()] * has_class(element, "csl-block")
        elif call := language_call(element):
            del element.attributes["lang"]
            result = code.around_inlines(call, [element])
        elif not (has_class(element, "mark") or any("typst:" in key for key in element.attributes)):
            result = content
    elif isinstance(element, pf.Code) and not element.text:
        result = []  # beside other code, its backticks would open a block
    elif isinstance(element, pf.Link) and len(element.url.encode()) > _LONGEST_URL:
        result = element.content.list
    if name in targets:
        targets.remove(name)
        return [code.inline(code.anchor(name)), *result]
    return result


def _label(name: str) -> Inlines:
    return [code.inline(f"#label({code.string(name)});")] if name else []


def unlink(link: Element) -> Inlines | None:
    """Drop a link around a displayed formula, or an internal link around a label.

    Typst lays out a link's text only once it has found the target, which may be in that text.
    """
    for element in find(link):
        is_target = link.url.startswith("#") and getattr(element, "identifier", "")
        if is_target or getattr(element, "format", "") == "DisplayMath":
            return [pf.Span(*link.content.list, identifier=link.identifier)]
    return None


def join_lines(block: Element) -> list[Element]:
    """Make a line block the paragraph that pandoc would, so that `escape_text` meets its breaks."""
    inlines = [i for line in block.content.list for i in (pf.LineBreak(), *line.content.list)]
    return [pf.Para(*inlines[1:])]


def escape_text(root: Element) -> None:
    """Pandoc's escaping misses text that follows a call or opens a cell, a note or a link."""
    for inlines, parents in inline_lists(root):
        if isinstance(parents[-1], pf.Image):  # alt text is written as a string
            continue
        result: Inlines = []
        for item in inlines.list:
            if isinstance(item, pf.LineBreak):
                # Pandoc trims the space after a last backslash, which then escapes the bracket.
                result += [item, code.inline("/**/")]
                continue
            if not (isinstance(item, pf.Str) and _MISREAD.search(item.text)):
                result.append(item)
                continue
            for index, part in enumerate(_MISREAD.split(item.text)):
                result += [code.inline(f"\\{part}") if index % 2 else pf.Str(part)] * bool(part)
        inlines.list = result

"""Typst code in a pandoc document. `tc` is the module templates/typst/elements.typ."""

import re

import panflute as pf

from thesis_cite.passes.tree import Element, Inlines


def string(text: str) -> str:
    return '"' + re.sub(r'["\\\x00-\x1f]', lambda char: f"\\u{{{ord(char[0]):x}}}", text) + '"'


def flag(value: object) -> str:
    return "true" if value else "false"


def inline(code: str) -> Element:
    return pf.RawInline(code, "typst")


def block(code: str) -> Element:
    return pf.RawBlock(code, "typst")


def around_inlines(call: str, inlines: Inlines) -> Inlines:
    """The semicolon keeps a bracket in the text from continuing the call."""
    return [inline(f"#{call}["), *inlines, inline("];")]


def around_blocks(call: str, blocks: list[Element]) -> list[Element]:
    return [block(f"#{call}["), *blocks, block("]")]


def anchor(identifier: str) -> str:
    return f"#metadata(none)#label({string(identifier)});"

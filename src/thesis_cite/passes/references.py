"""A `references` metadata value as CSL-JSON, where there is no file to read it from."""

from typing import Any

import panflute as pf

from thesis_cite.passes.tree import Element, clone, has_class, meta_value, rewrite

_TAGS = {pf.Emph: "i", pf.Strong: "b", pf.Subscript: "sub", pf.Superscript: "sup"}


def csl_value(value: Element) -> Any:
    value = clone(value)
    rewrite(value, (*_TAGS, pf.Span), _as_tags)
    return meta_value(value)


def _as_tags(inline: Element) -> list[Element] | None:
    if has_class(inline, "nocase"):
        return [pf.Str('<span class="nocase">'), *inline.content.list, pf.Str("</span>")]
    tag = _TAGS.get(type(inline))
    return [pf.Str(f"<{tag}>"), *inline.content.list, pf.Str(f"</{tag}>")] if tag else None

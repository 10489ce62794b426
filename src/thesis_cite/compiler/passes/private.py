"""What is not meant for the reader: comments, hidden content and tracked deletions."""

import re
from collections.abc import Iterator
from typing import Any

import panflute as pf

from thesis_cite.core.codes import Code
from thesis_cite.markdown.nodes import Fault, Finding
from thesis_cite.markdown.tree import Element, Flat, Sighting, find, lists, meta, meta_value

#: A sign in a manuscript that its formats may differ in what they print.
DEPENDS_ON_FORMAT = re.compile(
    r"(?:when|unless)-format\s*=|\.(?:insertion|deletion|comment-start)\b"
)

# Quarto's names for each of our formats.
_FORMAT_NAMES = {
    "pdf": ("pdf", "latex", "typst"),
    "latex": ("pdf", "latex"),
    "docx": ("docx",),
    "html": ("html", "html5", "html:js"),
    "markdown": ("markdown", "md"),
}
_REVIEW = {"insertion": "an insertion", "deletion": "a deletion", "comment-start": "a comment"}
_COMMENT = re.compile(r"(?is)(<(script|style)\b.*?</\2>)|<!--.*?-->")


def take_hidden(doc: pf.Doc, name: str) -> tuple[pf.Doc, list[Finding]]:
    """Take out what the format must not show. Return it, and a warning for each tracked change.

    Word keeps tracked changes and comments, since it shows them as such.
    """
    hidden: list[Element] = []
    findings = []

    def shown(element: Element) -> list[Element]:
        if not hasattr(element, "attributes"):
            return [element]
        is_mark = isinstance(element, pf.Span)
        mark = next((c for c in element.classes if is_mark and c in _REVIEW), None)
        if mark:
            hint = "Make the change or undo it, and take the mark out."
            fault = Fault(Code.OPEN_REVIEW, f"{_REVIEW[mark]} from a review is still open", hint)
            findings.append(Finding(Sighting(f".{mark}"), fault))
        if name != "docx" and mark == "insertion":
            return [kept for inner in element.content.list for kept in shown(inner)]
        if (mark and name != "docx") or _is_hidden(element, name, doc):
            hidden.append(element if isinstance(element, pf.Block) else pf.Para(element))
            return []
        return [element]

    for items, _ in lists(doc):
        if any(
            getattr(item, "attributes", None) or getattr(item, "classes", None)
            for item in items.list
        ):
            items.list = _without_gaps([shown(item) for item in items.list])
    return pf.Doc(*hidden), findings


def remove_comments(doc: pf.Doc) -> None:
    def uncommented(element: Element) -> list[Element]:
        if not _has_comment(element):
            return [element]
        element.text = _COMMENT.sub(lambda match: match[1] or "", element.text)
        return [element] if element.text.strip() else []

    if any(map(_has_comment, find(doc, (pf.RawInline, pf.RawBlock)))):
        for items, _ in lists(doc):
            if any(map(_has_comment, items.list)):
                items.list = _without_gaps([uncommented(item) for item in items.list])


def _has_comment(element: Element) -> bool:
    is_raw = isinstance(element, pf.RawInline | pf.RawBlock)
    return is_raw and element.format.startswith("html") and "<!--" in element.text


def _without_gaps(groups: list[list[Element]]) -> list[Element]:
    """Join the groups. Where one is empty, the spaces on its two sides become one."""
    items = [item for group in groups for item in group]
    if all(groups) or not items or not isinstance(items[0], pf.Inline):
        return items
    flat = Flat(items)
    gaps = re.finditer(r"\A[ \n]+|[ \n]+\Z|(?<=\n)[ \n]+| +(?=[ \n])", flat.text)
    return flat.replace((*gap.span(), []) for gap in gaps)


def _is_hidden(element: Element, name: str, doc: pf.Doc) -> bool:
    attributes = element.attributes
    if "content-hidden" in element.classes:
        return all(_conditions(attributes, name, doc))
    if "content-visible" in element.classes:
        return not all(_conditions(attributes, name, doc))
    by_style = re.search(r"display\s*:\s*none", attributes.get("style", ""))
    is_container = isinstance(element, pf.Div | pf.Span)
    return is_container and bool("hidden" in (*element.classes, *attributes) or by_style)


def _conditions(attributes: dict[str, str], name: str, doc: pf.Doc) -> Iterator[bool]:
    for key, value in attributes.items():
        word, _, subject = key.partition("-")
        if word in ("when", "unless") and subject in ("format", "meta", "profile"):
            holds = value in _FORMAT_NAMES[name] if subject == "format" else False
            yield (_is_set(doc, value) if subject == "meta" else holds) == (word == "when")


def _is_set(doc: pf.Doc, path: str) -> bool:
    first, *rest = path.split(".")
    value: Any = meta_value(meta(doc)[first]) if first in meta(doc) else None
    for key in rest:
        value = value.get(key) if isinstance(value, dict) else None
    return value not in (None, "false")

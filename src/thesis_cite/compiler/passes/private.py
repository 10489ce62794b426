"""What is not meant for the reader: comments, hidden content and open changes."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, TypeGuard

import panflute as pf

from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic
from thesis_cite.core.regex import regex
from thesis_cite.markdown.nodes import COMMENT_START, DELETION, INSERTION, read_tag
from thesis_cite.markdown.review_views import is_of_mark
from thesis_cite.markdown.syntax import Conditions, Syntax
from thesis_cite.markdown.tree import Attributed, Element, Flat, find, lists, place_of

# Quarto's names for each of our formats.
_FORMAT_NAMES = {
    "pdf": ("pdf", "latex", "typst"),
    "latex": ("pdf", "latex"),
    "docx": ("docx",),
    "html": ("html", "html5", "html:js"),
    "markdown": ("markdown", "md"),
}
_REVIEW = {INSERTION: "an insertion", DELETION: "a deletion", COMMENT_START: "a comment"}
_COMMENT = regex(r"(?is)(<(script|style)\b.*?</\2>)|<!--.*?-->")


def depends_on_format(chapter: Syntax) -> bool:
    """Tell whether the formats may differ in what they print of a file."""
    if chapter.review:
        return True
    if chapter.conditions and any("format" in each for each in chapter.conditions.settings):
        return True
    return any(
        sign in chapter.text for sign in ("-format", *(f".{mark}" for mark in _REVIEW))
    ) and bool(re.search(rf"(?:when|unless)-format\s*=|\.(?:{'|'.join(_REVIEW)})\b", chapter.text))


def take_hidden(
    doc: pf.Doc, name: str, values: Conditions, shows_review: bool
) -> tuple[pf.Doc, list[Diagnostic]]:
    """Take out what the format must not show. Return it, and a warning for each tracked change.

    Unless it `shows_review`, the text is left as it was before such changes, without comments.
    `values` are what `when-meta` and `when-profile` ask about.
    """
    hidden: list[Element] = []
    faults = []

    def shown(items: list[Element]) -> Iterator[list[Element]]:
        end = 0
        for index, item in enumerate(items):
            mark = next((c for c in getattr(item, "classes", ()) if c in _REVIEW), None)
            if mark and isinstance(item, pf.Span | pf.Div):
                message = f"{_REVIEW[mark]} from a review is still open"
                hint = "Make the change or undo it, and take the mark out."
                if not is_of_mark(item):
                    faults.append(Diagnostic(Code.OPEN_REVIEW, place_of(item), message, hint))
                if not shows_review or isinstance(item, pf.Div):
                    if mark == DELETION and index >= end:
                        yield from shown(item.content.list)
                        continue
                    end = max(end, index + 1)
            if index >= end and _is_hidden(item, name, values):
                end = _end_of(items, index)
            if index < end:
                hidden.append(item if isinstance(item, pf.Block) else pf.Para(item))
            yield [item] * (index >= end)

    for items, _ in lists(doc):
        if items.oktypes in (pf.Block, pf.Inline) and any(map(_may_hide, items.list)):
            items.list = _without_gaps(list(shown(items.list)))
    return pf.Doc(*hidden), faults


def _may_hide(item: Element) -> bool:
    if isinstance(item, pf.RawInline | pf.RawBlock):
        return "hidden" in item.text or "display" in item.text
    is_marked = isinstance(item, Attributed) and bool(item.classes or item.attributes)
    return is_marked or isinstance(item, pf.Figure)


def _end_of(items: list[Element], start: int) -> int:
    """Return the end of what an item hides: a heading its section, and a tag its content."""
    first, depth = items[start], 0
    for index, item in enumerate(items[start:], start):
        if isinstance(first, pf.Header):
            if index > start and isinstance(item, pf.Header) and item.level <= first.level:
                return index
        elif (opener := read_tag(first)) is None:
            break
        elif (tag := read_tag(item)) and tag.name == opener.name:
            depth += -1 if tag.closes else 1
            if depth == 0:
                return index + 1
    return len(items) if isinstance(first, pf.Header) else start + 1


def remove_comments(doc: pf.Doc) -> None:
    def uncommented(element: Element) -> list[Element]:
        if not _has_comment(element):
            return [element]
        element.text = _COMMENT.sub(lambda match: match[1] or "", element.text)
        return [element] if element.text.strip() else []

    for items, _ in lists(doc):
        if any(map(_has_comment, items.list)):
            items.list = _without_gaps([uncommented(item) for item in items.list])


def _has_comment(element: Element) -> TypeGuard[pf.RawInline | pf.RawBlock]:
    if not isinstance(element, pf.RawInline | pf.RawBlock):
        return False
    return element.format.startswith("html") and "<!--" in element.text


def _without_gaps(groups: list[list[Element]]) -> list[Element]:
    """Join the groups. Where one is empty, the spaces on its two sides become one."""
    items = [item for group in groups for item in group]
    if all(groups) or not items or not isinstance(items[0], pf.Inline):
        return items
    flat = Flat(items)
    gaps = re.finditer(r"\A[ \n]+|[ \n]+\Z|(?<=\n)[ \n]+| +(?=[ \n])", flat.text)
    return flat.replace((*gap.span(), []) for gap in gaps)


def _is_hidden(element: Element, name: str, values: Conditions) -> bool:
    if tag := read_tag(element):
        return _hides(tag.words, tag.attributes) and not tag.closes and tag.name != "input"
    if not isinstance(element, Attributed):
        return False
    if "content-hidden" in element.classes:
        return all(_conditions(element.attributes, name, values))
    if "content-visible" in element.classes:
        return not all(_conditions(element.attributes, name, values))
    if isinstance(element, pf.Figure):  # pandoc leaves the classes on the image
        images = list(find(element, pf.Image))
        return bool(images) and all(_is_hidden(image, name, values) for image in images)
    return isinstance(element, pf.Div | pf.Span) and _hides(element.classes, element.attributes)


def _hides(classes: list[str], attributes: Mapping[str, str]) -> bool:
    by_style = re.search(r"display\s*:\s*none", attributes.get("style", ""))
    return bool("hidden" in (*classes, *attributes) or by_style)


def _conditions(attributes: dict[str, str], name: str, values: Conditions) -> Iterator[bool]:
    for key, value in attributes.items():
        word, _, subject = key.partition("-")
        if word in ("when", "unless") and subject in ("format", "meta", "profile"):
            met = _FORMAT_NAMES[name] if subject == "format" else values.profiles
            is_met = _is_true(values, name, value) if subject == "meta" else value in met
            yield is_met == (word == "when")


def _is_true(values: Conditions, name: str, path: str) -> bool:
    """Look a setting up. One under the format holds over one beside it."""
    for settings in reversed(values.settings):
        formats = settings.get("format")
        given = formats.items() if isinstance(formats, dict) else ()
        own = [each for key, each in given if key.rpartition("-")[2] in _FORMAT_NAMES[name]]
        for holder in (*own, settings):
            value: Any = holder
            for key in path.split("."):
                value = value.get(key) if isinstance(value, dict) else None
            if value is not None:
                return str(value).lower() in ("true", "yes")
    return False

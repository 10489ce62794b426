"""The last touches before a format's own: quotation marks, adjacent marks and idle links."""

import panflute as pf

from thesis_cite.core.languages import Language
from thesis_cite.markdown.nodes import REPEAT
from thesis_cite.markdown.tree import (
    Element,
    children,
    find,
    has_class,
    inline_lists,
    is_div,
    rewrite,
)


def localise_quotes(doc: pf.Doc, language: Language) -> None:
    """Most of pandoc's writers print English quotation marks in any language.

    An abstract in another language gets the marks of that one.
    """
    for block in (block for part in doc.content.list[:1] for block in children(part)):
        if is_div(block, "abstract") and "lang" in block.attributes:
            _spell_quotes(block, Language(block.attributes["lang"]))
    _spell_quotes(doc, language)


def _spell_quotes(root: Element, language: Language) -> None:
    def spell(quoted: pf.Quoted) -> list[Element]:
        opener, closer = language.quotes(inner=quoted.quote_type == "SingleQuote")
        return [pf.Str(opener), *quoted.content.list, pf.Str(closer)]

    rewrite(root, pf.Quoted, spell)


def part_adjacent_marks(doc: pf.Doc) -> None:
    """Notes 1 and 2 side by side would read as note 12."""
    for inlines, _ in inline_lists(doc):
        items = inlines.list
        for index in range(len(items) - 1, 0, -1):
            is_mark = type(items[index]) is not pf.Str and _is_mark(items[index])
            if is_mark and _is_mark(items[index - 1]):
                items.insert(index, pf.Superscript(pf.Str(",")))


def unlink_absent_targets(doc: pf.Doc) -> None:
    """A link out of an excerpt, or to an anchor in raw HTML, has no target in most formats."""
    found = [element for element in find(doc) if type(element) is not pf.Str]
    present = {getattr(element, "identifier", "") for element in found} - {""}

    def is_idle(link: pf.Link) -> bool:
        return not link.url or (link.url.startswith("#") and link.url[1:] not in present)

    if any(is_idle(link) for link in found if type(link) is pf.Link):
        rewrite(doc, pf.Link, lambda link: list(link.content.list) if is_idle(link) else None)


def _is_mark(inline: Element) -> bool:
    if isinstance(inline, pf.Span) and len(inline.content.list) == 1:
        return _is_mark(inline.content.list[0])
    return isinstance(inline, pf.Note) or has_class(inline, REPEAT)

"""Keys of the metadata that are the writer's own, and so are not meant for readers."""

from collections.abc import Iterable

import panflute as pf

from thesis_cite.passes.notes import FIRST, REPEAT
from thesis_cite.passes.tree import Element, find, has_class, meta, rewrite
from thesis_cite.settings.layout import TITLE_FIELDS

#: What our templates print, and what pandoc's manual gives as a document's properties.
_PUBLIC = frozenset(TITLE_FIELDS) | frozenset(
    "title subtitle author institute date thanks logo lang dir keywords subject description "
    "category pagetitle description-meta toc-title css header-includes include-before "
    "include-after".split()
)


def private_keys(doc: pf.Doc) -> list[str]:
    """List the keys that no output shows unless a template or a filter asks for them."""
    return [key for key in meta(doc) if key not in _PUBLIC]


def drop_keys(doc: pf.Doc, keys: Iterable[str]) -> None:
    """Remove metadata. A note that the text repeats from there moves to its next mark."""
    dropped = pf.MetaList(*map(meta(doc).pop, keys))
    notes = {s.attributes["note"]: s for s in find(dropped, pf.Span) if has_class(s, FIRST)}

    def move(span: Element) -> list[Element] | None:
        name = span.attributes.get("note")
        return [notes.pop(name)] if has_class(span, REPEAT) and name in notes else None

    if notes:
        rewrite(doc, pf.Span, move)

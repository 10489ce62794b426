"""Keys of the metadata that are the writer's own, and so are not meant for readers."""

import panflute as pf

from thesis_cite.passes.notes import FIRST
from thesis_cite.passes.tree import find, has_class, meta
from thesis_cite.settings.layout import TITLE_FIELDS

#: What our templates print, and what pandoc's manual gives as a document's properties.
_PUBLIC = frozenset(TITLE_FIELDS) | frozenset(
    "title subtitle author date thanks logo lang dir keywords subject description category "
    "pagetitle description-meta toc-title css header-includes include-before include-after".split()
)


def private_keys(doc: pf.Doc) -> list[str]:
    """List the keys that no output shows unless a template or a filter asks for them."""
    return [key for key in meta(doc) if key not in _PUBLIC]


def drop_private_keys(doc: pf.Doc) -> None:
    """Remove them, since pandoc prints a note even from a value that no template names."""
    values = meta(doc)
    for key in private_keys(doc):
        # The text may repeat a note that is first marked here.
        if not any(has_class(span, FIRST) for span in find(values[key], pf.Span)):
            del values[key]

"""Pandoc copies a figure's caption into its image's alt text, citations and notes included."""

import contextlib
from collections.abc import Iterator

import panflute as pf

from thesis_cite.passes.findings import FAULT
from thesis_cite.passes.tree import Element, clone, find, has_class, holds, plain_text, rewrite


@contextlib.contextmanager
def alt_texts_detached(doc: pf.Doc) -> Iterator[None]:
    """Inside, passes meet each caption once. Afterwards its image has the caption's bare words."""
    detached = []
    for figure in find(doc, pf.Figure):
        captions = figure.caption.content.list
        for image in (i for block in figure.content.list for i in find(block, pf.Image)):
            alt = plain_text(image.content.list)
            if len(captions) == 1 and alt in map(plain_text, (captions[0].content, _bare(figure))):
                image.content.list = []
                detached.append((figure, image))
    yield
    for figure, image in detached:
        image.content.list = _bare(figure)


def cites(image: Element) -> bool:
    """Whether its text holds what must be printed: a citation, a note or a fault."""
    is_faulty = any(has_class(span, FAULT) for span in find(image, pf.Span))
    return is_faulty or holds(image, (pf.Cite, pf.Note))


def print_citing_alt_texts(doc: pf.Doc) -> None:
    """The text of an image that is no figure is shown nowhere, so it moves beside the image."""

    def move(image: Element) -> list[Element] | None:
        if image.title.startswith("fig:") or not cites(image):  # a figure, before pandoc 3
            return None
        text, image.content.list = image.content.list, []
        return [image, pf.Space(), *text]

    if any(map(cites, find(doc, pf.Image))):
        rewrite(doc, pf.Image, move)


def _bare(figure: Element) -> list[Element]:
    def drop(element: Element) -> list[Element] | None:
        silent = not isinstance(element, pf.Span) or has_class(element, FAULT)
        return [] if silent or "note" in element.attributes else None

    caption = clone(figure.caption.content.list[0])
    rewrite(caption, (pf.Cite, pf.Note, pf.Span), drop)
    return list(caption.content.list)

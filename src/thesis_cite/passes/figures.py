"""Pandoc copies a figure's caption into its image's alt text, citations and notes included."""

import panflute as pf

from thesis_cite.passes.findings import FAULT
from thesis_cite.passes.tree import Element, clone, find, has_class, plain_text, rewrite


def detach_alt_texts(doc: pf.Doc) -> list[tuple[Element, Element]]:
    """Empty the copies, so that passes meet each citation once. Returns figures and images."""
    detached = []
    for figure in find(doc, pf.Figure):
        caption = [plain_text([block]).strip() for block in figure.caption.content.list]
        for block in figure.content.list:
            for image in find(block, pf.Image):
                if [plain_text(image.content.list).strip()] == caption:
                    image.content.list = []
                    detached.append((figure, image))
    return detached


def restore_alt_texts(detached: list[tuple[Element, Element]]) -> None:
    """Give each image its caption's words again."""

    def drop(element: Element) -> list[Element] | None:
        silent = not isinstance(element, pf.Span) or has_class(element, FAULT)
        return [] if silent or "note" in element.attributes else None

    for figure, image in detached:
        caption = clone(figure.caption.content.list[0])
        rewrite(caption, (pf.Cite, pf.Note, pf.Span), drop)
        image.content.list = caption.content.list

"""Before pandoc 3, a figure is a paragraph of one image, whose text is the caption."""

import panflute as pf

from thesis_cite.passes.labels import kind_of
from thesis_cite.passes.tree import Element, plain_text, rewrite


def upgrade_figures(doc: pf.Doc) -> None:
    if doc.api_version < (1, 23):
        rewrite(doc, (pf.Para, pf.Plain), _upgrade)


def _upgrade(block: Element) -> list[Element] | None:
    image = block.content.list[0] if len(block.content.list) == 1 else None
    if not isinstance(image, pf.Image) or kind_of(image) != "fig":
        return None
    figure = pf.Figure(pf.Plain(image), caption=pf.Caption(pf.Plain(*image.content.list)))
    figure.identifier, figure.attributes = image.identifier, dict(image.attributes)
    image.identifier, image.title = "", image.title.removeprefix("fig:")
    image.content.list = [pf.Str(plain_text(image.content.list))]
    return [figure]

"""Decides which figures and tables float, and where the text has to wait for them."""

from dataclasses import dataclass, field

import panflute as pf

from thesis_cite.markdown.apparatus import is_part, may_float
from thesis_cite.markdown.kinds import Kind
from thesis_cite.markdown.nodes import is_reference_heading, kind_of
from thesis_cite.markdown.tree import Element, find, has_class, holds
from thesis_cite.writers.parts import Paragraph, is_chapter
from thesis_cite.writers.pdf.inlines import block_code


@dataclass
class Floats:
    """Follows the floats of a document, whose blocks it is shown in their order."""

    by_default: bool
    count: int = 0
    waiting: set[Kind] = field(default_factory=set)
    """The kinds of which one may not have been printed yet."""

    def launch(self, block: Element, source: list[Element], options: str) -> str | None:
        """Return the call that lets a block float, if it may."""
        shown = [e for e in find(pf.Div(block), (pf.Figure, pf.Table)) if _is_numbered(e)]
        # A note would be printed after notes with higher numbers.
        if not shown or holds(pf.Div(block, *source), pf.Note):
            return None
        # Columns may choose for all that they hold.
        by_default = self.by_default
        if isinstance(block, pf.Div):
            by_default = may_float(block, by_default)
        if not all(may_float(element, by_default) for element in shown):
            return None
        self.count += 1
        self.waiting.update(filter(None, map(kind_of, shown)))
        return f"tc.float({self.count}, {options})"

    def settle_before(self, block: Element) -> list[Element]:
        """Return code that prints the waiting floats, if a block that stays must not pass them."""
        if not self.waiting or isinstance(block, Paragraph):
            return []
        ends_chapter = is_chapter(block) or is_part(block)
        is_list = is_reference_heading(block, surely=True) or has_class(block, "csl-bib-body")
        inside = find(pf.Div(block), (pf.Figure, pf.Table))
        stays = ends_chapter or is_list or any(kind_of(e) in self.waiting for e in inside)
        return self.settle() if stays else []

    def settle(self) -> list[Element]:
        """Return code that prints the waiting floats. After a page's end, it would make a page."""
        waits, self.waiting = bool(self.waiting), set()
        return [block_code("#place.flush()")] * waits


def _is_numbered(element: pf.Figure | pf.Table) -> bool:
    return "number" in element.attributes

"""Notes in places where LaTeX would lose them: titles, headings, captions, tables and terms."""

import re

import panflute as pf

from thesis_cite.passes.tree import Element, find, rewrite
from thesis_cite.render.latex.raw import Blocks, tex, weave

_REPEAT = re.compile(r"\\protect\\footref\{note:(\d+)\}")


class Notes:
    """Made while the document still has every note in its place."""

    def __init__(self, doc: pf.Doc, first: int) -> None:
        self._notes = list(find(doc, pf.Note))  # an id is unique only while its object lives
        self._numbers = {id(note): number for number, note in enumerate(self._notes, first)}

    def first_in(self, root: Element) -> int | None:
        return next((self._numbers[id(note)] for note in find(root, pf.Note)), None)

    def lift(self, *roots: Element) -> Blocks:
        """Leaves marks in `roots`. Returns the notes, to be placed outside any box."""
        lifted: list[str | Blocks] = []

        def mark(element: Element) -> list[Element] | None:
            if isinstance(element, pf.RawInline):
                repeat = _REPEAT.fullmatch(element.text)
                return [tex(f"\\thesismark{{{repeat[1]}}}")] if repeat else None
            number = self._numbers[id(element)]
            label = f"\\label{{note:{number}}}"
            rewrite(element, pf.RawInline, lambda raw: [] if raw.text == label else None)
            lifted.extend((f"\\thesisnote{{{number}}}{{", element.content.list, "}"))
            return [tex(f"\\thesismark{{{number}}}")]

        for root in roots:
            rewrite(root, (pf.Note, pf.RawInline), mark)
        return weave(*lifted)


def free_notes(doc: pf.Doc) -> None:
    """A note in raised or lowered text, or in an image's description, moves behind it."""

    def free(inline: Element) -> list[Element]:
        notes = list(find(inline, pf.Note))
        rewrite(inline, pf.Note, lambda _: [])
        return [inline, *notes]

    rewrite(doc, (pf.Superscript, pf.Subscript, pf.Image), free)

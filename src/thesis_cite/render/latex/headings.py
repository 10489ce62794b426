"""Headings with our numbers, their notes outside the contents, and their running heads."""

from dataclasses import dataclass

import panflute as pf

from thesis_cite.passes.tree import Element, clone, plain_text, rewrite
from thesis_cite.render.latex.notes import Notes
from thesis_cite.render.latex.numbering import Sections
from thesis_cite.render.latex.raw import Blocks, weave


@dataclass
class HeadingWriter:
    notes: Notes
    sections: Sections
    apa: bool

    def write(self, part: Element) -> None:
        rewrite(part, pf.Header, self._heading)

    def _heading(self, heading: Element) -> Blocks:
        lifted = self.notes.lift(heading)
        words = heading.content.list
        if number := heading.attributes.get("number"):
            before = self.sections.before(number)
        else:
            before = ""
            heading.classes = list(dict.fromkeys([*heading.classes, "unnumbered"]))
        # Beyond \subparagraph, pandoc writes a plain paragraph.
        heading.level = min(heading.level, len(self.sections.names))
        if self.apa and heading.level > 3 and not plain_text(words).endswith((".", "?", "!", ":")):
            words.append(pf.Str("."))
        after: Blocks = []
        if heading.level == 1 and not number:
            after = weave("\\thesishead{", _bare(words), "}")
        return [*weave(before), heading, *after, *lifted]


def _bare(words: list[Element]) -> list[Element]:
    holder = pf.Plain(*clone(words))
    rewrite(holder, (pf.Span, pf.Link), lambda inner: list(inner.content.list))
    return list(holder.content.list)

"""Headings with our numbers, their notes outside the contents, and their running heads."""

from dataclasses import dataclass

import panflute as pf

from thesis_cite.passes.tree import Element, add_class, rewrite
from thesis_cite.render.latex.notes import Notes
from thesis_cite.render.latex.numbering import Sections
from thesis_cite.render.latex.raw import Blocks, weave
from thesis_cite.render.parts import bare, lacks_stop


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
            add_class(heading, "unnumbered")
        # Beyond \subparagraph, pandoc writes a plain paragraph.
        heading.level = min(heading.level, len(self.sections.names))
        if self.apa and heading.level > 3 and lacks_stop(heading):
            words.append(pf.Str("."))
        after: Blocks = []
        if heading.level == 1 and not number:
            after = weave("\\thesishead{", bare(words), "}")
        return [*weave(before), heading, *after, *lifted]

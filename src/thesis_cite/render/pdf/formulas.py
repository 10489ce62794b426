"""Pandoc turns TeX math into Typst's, and prints what it cannot read as if that were text."""

import re
from dataclasses import dataclass

import panflute as pf

from thesis_cite.passes.labels import EQUATION
from thesis_cite.passes.tree import Element, dumps, find, has_class, rewrite
from thesis_cite.render.job import Job
from thesis_cite.render.math import TAG, make_readable, print_tags
from thesis_cite.render.pdf import code
from thesis_cite.render.pdf.dialects import mark_colour, mend
from thesis_cite.render.pdf.faults import mark_refused

_DIVIDER = "//thesis-cite-formula"


@dataclass(frozen=True)
class Formulas:
    typst: dict[str, str]
    """Each formula's code, without dollar signs, by its TeX."""
    mended: set[str]
    """The TeX of those whose code is not what pandoc writes."""

    def lower(self, math: Element) -> list[Element] | None:
        if math.text not in self.mended:
            return None
        space = " " * (math.format == "DisplayMath")
        return [code.inline(f"${space}{self.typst[math.text]}{space}$")]


def convert_formulas(job: Job) -> Formulas:
    """Those that pandoc cannot convert are reported, and highlighted in the job's document."""
    if next(find(job.doc, pf.Math), None) is None:
        return Formulas({}, set())
    rewrite(job.doc, (pf.Math, pf.Span), _read_tag)
    formulas = {math.text: math for math in find(job.doc, pf.Math)}
    readable = {tex: make_readable(tex, mark_colour) for tex in formulas}
    marked = (pf.Math(readable[tex], math.format) for tex, math in formulas.items())
    blocks = [block for math in marked for block in (code.block(_DIVIDER), pf.Para(math))]
    doc = pf.Doc(*blocks, api_version=job.doc.api_version)
    written = job.pandoc.run(["-f", "json", "-t", "typst", "--wrap=none"], dumps(doc)).text
    converted = dict(
        zip(formulas, map(str.strip, f"\n{written}".split(f"\n{_DIVIDER}")[1:]), strict=True)
    )
    unread = {tex: "pandoc cannot read it" for tex, new in converted.items() if new[:1] != "$"}
    mark_refused(job, unread)
    bare = {
        tex: re.sub(r"(?<!\\) $", "", new[1:-1].lstrip(" "))
        for tex, new in converted.items()
        if tex not in unread
    }
    typst = {tex: mend(tex, new) for tex, new in bare.items()}
    return Formulas(typst, {t for t in typst if typst[t] != bare[t] or readable[t] != t})


def _read_tag(element: Element) -> list[Element] | None:
    """Pandoc knows no `\\tag`. In a labelled equation, the number that references print wins."""
    if isinstance(element, pf.Span):
        if has_class(element, EQUATION):
            element.content.list = list(find(element, pf.Math))
        return None
    if len(tags := TAG.findall(element.text)) != 1:
        element.text = print_tags(element.text)
        return None
    element.text = TAG.sub("", element.text)
    return [pf.Span(element, classes=[EQUATION], attributes={"number": tags[0]})]

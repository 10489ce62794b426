"""Pandoc turns TeX math into Typst's, and prints what it cannot read as if that were text."""

import re

import panflute as pf

from thesis_cite.passes.labels import EQUATION
from thesis_cite.passes.tree import Element, dumps, find, has_class, rewrite
from thesis_cite.render.job import Job
from thesis_cite.render.pdf import code
from thesis_cite.render.pdf.faults import mark_refused

_DIVIDER = "//thesis-cite-formula"
_TAG = re.compile(r"\\tag\*?\s*\{([^{}]*)\}")


def convert_formulas(job: Job) -> dict[str, str]:
    """Reports those that pandoc cannot convert. Returns Typst's code for the others, by TeX."""
    if next(find(job.doc, pf.Math), None) is None:
        return {}
    rewrite(job.doc, (pf.Math, pf.Span), _read_tag)
    formulas = {math.text: math for math in find(job.doc, pf.Math)}
    blocks = [b for math in formulas.values() for b in (code.block(_DIVIDER), pf.Para(math))]
    doc = pf.Doc(*blocks, api_version=job.doc.api_version)
    written = job.pandoc.run(["-f", "json", "-t", "typst", "--wrap=none"], dumps(doc)).text
    converted = dict(zip(formulas, map(str.strip, written.split(_DIVIDER)[1:]), strict=True))
    unread = {tex: "pandoc cannot read it" for tex, new in converted.items() if new[:2] == "\\$"}
    mark_refused(job, unread)
    return {tex: new for tex, new in converted.items() if tex not in unread}


def _read_tag(element: Element) -> list[Element] | None:
    """Pandoc knows no `\\tag`. In a labelled equation, the number that references print wins."""
    if isinstance(element, pf.Span):
        if has_class(element, EQUATION):
            element.content.list = list(find(element, pf.Math))
        return None
    if len(tags := _TAG.findall(element.text)) != 1:
        element.text = _TAG.sub(r"\\qquad\\text{(\1)}", element.text)
        return None
    element.text = _TAG.sub("", element.text)
    return [pf.Span(element, classes=[EQUATION], attributes={"number": tags[0]})]

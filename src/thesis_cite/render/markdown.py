"""Markdown with its citations and reference list written out."""

import panflute as pf

from thesis_cite.manuscript.chapter import GENERATED
from thesis_cite.passes.tree import Element, has_class, meta, rewrite
from thesis_cite.render.job import Files, Job
from thesis_cite.render.spans import lower_spans

_PLAIN_DIVS = ("csl-bib-body", "csl-entry")
_PLAIN_SPANS = ("csl-left-margin", "csl-right-inline", "csl-block", "csl-indent", "nocase")


def render(job: Job) -> Files:
    job.doc.content.list.insert(0, pf.RawBlock(GENERATED, "markdown"))
    return {job.output: to_markdown(job, standalone=True)}


def to_markdown(job: Job, *, standalone: bool) -> bytes:
    lower_spans(job.doc, "markdown")
    rewrite(job.doc, (pf.Div, pf.Span, pf.Link), _unwrap)
    meta(job.doc).pop("link-citations", None)
    # Simple and multiline tables are read by few programs but pandoc.
    target = "markdown-citations-simple_tables-multiline_tables-smart"
    return job.write(target, ["--wrap=none", "--eol=lf", *["--standalone"] * standalone])


def _unwrap(element: Element) -> list[Element] | None:
    to_entry = isinstance(element, pf.Link) and element.url.startswith("#ref-")
    if to_entry or any(has_class(element, name) for name in _PLAIN_DIVS + _PLAIN_SPANS):
        return list(element.content.list)
    return None

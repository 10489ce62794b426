"""Code that the writer marked for one format, and that this format cannot take."""

import panflute as pf

from thesis_cite.diagnostics import Code
from thesis_cite.diagnostics.hints import shorten
from thesis_cite.passes.findings import Fault, Finding, Sighting, highlight
from thesis_cite.passes.tree import Element
from thesis_cite.render.job import Job


def is_raw(element: Element, name: str) -> bool:
    return isinstance(element, pf.RawInline | pf.RawBlock) and element.format.lower() == name


def refuse_raw(job: Job, raw: Element, reason: str, hint: str, line: str = "") -> Element:
    """Report the code, at `line` or else at its first. Return what a draft prints instead."""
    text = raw.text.strip()
    needle = line.strip() or text.partition("\n")[0].strip() or f"{{={raw.format}}}"
    before, _, after = text.partition(needle)
    mark = f"{{={raw.format}}}"
    is_inline = isinstance(raw, pf.RawInline)
    sighting = Sighting(needle, before if is_inline else mark + before, after + mark * is_inline)
    message = f"the {mark} code {shorten(needle, 50)} cannot be printed: {reason}"
    job.findings.append(Finding(sighting, Fault(Code.LOST_CONTENT, message, hint)))
    shown = highlight(" ".join(text.split()))
    return shown if is_inline else pf.Para(shown)

"""Traces what Typst refuses back to a formula, an image or the writer's own Typst code."""

import re
from collections.abc import Iterator, Mapping, Sequence

import panflute as pf

from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import shorten
from thesis_cite.markdown.nodes import highlight
from thesis_cite.markdown.tree import Attributed, Element, find, place_of, rewrite
from thesis_cite.writers.faults import Raw, is_raw, refuse_image, refuse_raw
from thesis_cite.writers.job import FORMULA_HINT, Job
from thesis_cite.writers.pdf.compiler import CompileError, Outcome

_HINT = "Correct the Typst code, or write it in markdown."
# Where Typst starts a new line.
_NEWLINE = re.compile("\r\n|[\n\x0b\x0c\r\x85\u2028\u2029]")


def mark_refused(job: Job, reasons: Mapping[str, str]) -> None:
    """Report and highlight formulas and images. `reasons` are by the TeX or the URL."""

    def mark(element: pf.Math | pf.Image) -> list[Element] | None:
        key = element.url if isinstance(element, pf.Image) else element.text
        if (reason := reasons.get(key)) is None:
            return None
        if isinstance(element, pf.Image):
            return [refuse_image(job, element, element.attributes["file"], reason)]
        message = f"the formula {shorten(element.text, 50)} cannot be typeset: {reason}"
        job.report(Code.LOST_CONTENT, place_of(element), message, FORMULA_HINT)
        shown = highlight(f"${' '.join(element.text.split())}$")
        shown.origin = element.origin
        return [shown]

    if reasons:
        rewrite(job.doc, (pf.Math, pf.Image), mark)


def own_code(job: Job) -> dict[str, str]:
    """Return each piece of the writer's Typst code, to try alone, by a name that no formula has."""
    return {_name(raw): raw.text for raw in _pieces(job)}


def remove_faulty_code(job: Job, source: str, outcome: Outcome) -> bool:
    """Report and highlight the likeliest causes of a failure. Return whether any was found.

    A piece may rely on an earlier one, so one that fails by itself counts only if no error lies in
    any. An unclosed bracket shows so: Typst blames whichever bracket is left open in the end.
    """
    pieces, lines, first = _pieces(job), _NEWLINE.split(source), outcome.errors[0]
    # What is left open swallows the ends of all that is open around it.
    unclosed = [error for error in outcome.errors if error.reason.startswith("unclosed")]
    faults = {
        id(raw): (error, line)
        for error in sorted(unclosed, key=lambda e: e.places)[-1:] or reversed(outcome.errors)
        for raw in pieces
        for line in _lines_at(raw, error, lines)
    }
    if not faults and _remove_attributes(job, outcome.errors):
        return True
    if not faults:
        refused = [raw for raw in pieces if _name(raw) in outcome.refused]
        faults = {id(raw): (first, "") for raw in refused[:1] or pieces[-1:]}

    def refuse(raw: Raw) -> list[Element] | None:
        if id(raw) not in faults:
            return None
        error, line = faults[id(raw)]
        return [refuse_raw(job, raw, error.reason, error.hint or _HINT, line)]

    rewrite(job.doc, (pf.RawInline, pf.RawBlock), refuse)
    return bool(faults)


def _pieces(job: Job) -> list[Raw]:
    return [raw for raw in find(job.doc, (pf.RawInline, pf.RawBlock)) if is_raw(raw, "typst")]


def _name(raw: Raw) -> str:
    return f"\0{raw.text}"


def _lines_at(raw: Raw, error: CompileError, source: Sequence[str]) -> Iterator[str]:
    """Yield the line of a piece in which an error lies. Pandoc may have indented the piece."""
    own = [line.strip() for line in _NEWLINE.split(raw.text)]
    for row, column in error.places:
        for index, line in enumerate(own):
            around = source[max(row - index, 0) : row - index + len(own)]
            if line and len(around) == len(own) and all(map(str.__contains__, around, own)):
                start = max(column - len(line), 0)
                if line in around[index][start : column + len(line)]:
                    yield line


def _remove_attributes(job: Job, errors: Sequence[CompileError]) -> bool:
    """Report and remove attributes such as `typst:fill=red`, which pandoc writes as arguments."""
    given = [
        (element, key)
        for element in find(job.doc)
        if isinstance(element, Attributed | pf.TableCell)
        for key in element.attributes
        if key.startswith("typst:")
    ]
    quoted = [(e, key) for e, key in given if f": {e.attributes[key]}" in errors[0].quoted]
    for element, key in quoted or given[-1:]:
        message = f"{key}={element.attributes.pop(key)} cannot be printed: {errors[0].reason}"
        job.report(Code.LOST_CONTENT, place_of(element), message, _HINT)
    return bool(given)

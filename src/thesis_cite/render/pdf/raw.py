"""The writer's own Typst code, and which part of it an error is due to."""

import re
from collections.abc import Iterator, Sequence

import panflute as pf

from thesis_cite.diagnostics import Code
from thesis_cite.passes.tree import Element, find, rewrite
from thesis_cite.render.job import Job
from thesis_cite.render.pdf.compiler import Error, Outcome
from thesis_cite.render.raw import is_raw, refuse_raw

_HINT = "Correct the Typst code, or write it in markdown."
# Where Typst starts a new line.
_NEWLINE = re.compile("\r\n|[\n\x0b\x0c\r\x85\u2028\u2029]")


def own_code(job: Job) -> dict[str, str]:
    """Return each piece as a source to try by itself, under a name that no formula has."""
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

    def refuse(raw: Element) -> list[Element] | None:
        if id(raw) not in faults:
            return None
        error, line = faults[id(raw)]
        return [refuse_raw(job, raw, error.reason, error.hint or _HINT, line)]

    rewrite(job.doc, (pf.RawInline, pf.RawBlock), refuse)
    return bool(faults)


def _pieces(job: Job) -> list[Element]:
    return [raw for raw in find(job.doc, (pf.RawInline, pf.RawBlock)) if is_raw(raw, "typst")]


def _name(raw: Element) -> str:
    return f"\0{raw.text}"


def _lines_at(raw: Element, error: Error, source: Sequence[str]) -> Iterator[str]:
    """Yield the line of a piece in which an error lies. Pandoc may have indented the piece."""
    own = [line.strip() for line in _NEWLINE.split(raw.text)]
    for row, column in error.places:
        for index, line in enumerate(own):
            around = source[max(row - index, 0) : row - index + len(own)]
            if line and len(around) == len(own) and all(map(str.__contains__, around, own)):
                start = max(column - len(line), 0)
                if line in around[index][start : column + len(line)]:
                    yield line


def _remove_attributes(job: Job, errors: Sequence[Error]) -> bool:
    """Pandoc writes an attribute such as `typst:fill=red` as an argument of a call."""
    given = [
        (element, key)
        for element in find(job.doc)
        for key in getattr(element, "attributes", ())
        if key.startswith("typst:")
    ]
    quoted = [(e, key) for e, key in given if f": {e.attributes[key]}" in errors[0].quoted]
    for element, key in quoted or given[-1:]:
        message = f"{key}={element.attributes.pop(key)} cannot be printed: {errors[0].reason}"
        job.report(Code.LOST_CONTENT, key, message, _HINT)
    return bool(given)

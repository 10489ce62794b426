"""What only the PDF cannot print, traced back to the text."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence

import panflute as pf

from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import shorten
from thesis_cite.markdown.nodes import Fault, Finding, highlight, missing
from thesis_cite.markdown.tree import Element, Sighting, find, rewrite
from thesis_cite.writers.job import Job, is_raw, refuse_raw
from thesis_cite.writers.pdf.compiler import Error, Outcome

_FONT_HINT = "Install a font that has it, put one in the folder fonts/, or write it another way."


def mark_refused(job: Job, reasons: Mapping[str, str]) -> None:
    """`reasons` are by a formula's TeX or an image's URL."""

    def mark(element: Element) -> list[Element] | None:
        is_image = isinstance(element, pf.Image)
        if (reason := reasons.get(element.url if is_image else element.text)) is None:
            return None
        if is_image:
            name = element.attributes["file"]
            message = f"the image {name} cannot be read: {reason}"
            job.report(Code.MISSING_IMAGE, name, message, "Save it again, as PNG or JPEG.")
            return [missing(name)]
        # What stands around an environment's lines is ours, not the writer's.
        tex = re.sub(r"^\\begin\{(?:aligned|gathered)\}", "", element.text).strip()
        message = f"the formula {shorten(element.text, 50)} cannot be typeset: {reason}"
        hint = "Check its braces, and define commands of your own with \\newcommand."
        job.report(Code.LOST_CONTENT, tex.partition("\n")[0].strip() or "$", message, hint)
        return [highlight(f"${' '.join(element.text.split())}$")]

    if reasons:
        rewrite(job.doc, (pf.Math, pf.Image), mark)


def report_missing_glyphs(job: Job, characters: str) -> None:
    if not characters:
        return
    # A place is looked up by whole words.
    pattern = re.compile(rf"[^\W_]+|[{re.escape(characters)}]")
    unseen = set(characters)
    for text in _texts(job):
        for word in pattern.finditer(text) if not set(text).isdisjoint(characters) else ():
            if absent := [char for char in dict.fromkeys(word[0]) if char in characters]:
                unseen -= set(absent)
                before, after = text[: word.start()][-48:], text[word.end() :][:48]
                job.findings.append(Finding(Sighting(word[0], before, after), _fault(absent)))
    for char in sorted(unseen):  # from an SVG, a template or a filter
        job.findings.append(Finding(Sighting(char), _fault([char])))


def _texts(job: Job) -> Iterator[str]:
    yield from (text for texts in job.layout.fields.values() for text in texts)
    alt_texts = {id(element) for image in find(job.doc, pf.Image) for element in find(image)}
    for element in find(job.doc, (pf.Str, pf.Code, pf.CodeBlock, pf.Math)):
        if id(element) not in alt_texts:
            yield element.text


def _fault(characters: list[str]) -> Fault:
    names = (f"U+{ord(char):04X} {unicodedata.name(char, '')}".strip() for char in characters)
    return Fault(Code.MISSING_GLYPH, f"no font has {shorten(', '.join(names), 120)}", _FONT_HINT)


# The writer's own Typst code, and which part of it an error is due to.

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

"""What only the PDF cannot print, traced back to the text."""

import re
import unicodedata
from collections.abc import Iterator, Mapping

import panflute as pf

from thesis_cite.diagnostics import Code
from thesis_cite.diagnostics.hints import shorten
from thesis_cite.passes.findings import Fault, Finding, Sighting, highlight, missing
from thesis_cite.passes.tree import Element, find, rewrite
from thesis_cite.render.job import Job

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

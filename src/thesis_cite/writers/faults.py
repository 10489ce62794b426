"""Reports what several formats cannot print: raw code, images and characters."""

import json
import re
import unicodedata
from collections.abc import Collection, Iterator
from typing import TypeGuard

import panflute as pf

from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Place, shorten
from thesis_cite.markdown.nodes import CITATION, highlight, missing
from thesis_cite.markdown.tree import (
    Element,
    Flat,
    Parents,
    find,
    is_div,
    is_span,
    lists,
    meta,
    place_of,
    within,
)
from thesis_cite.writers.job import Job

Raw = pf.RawInline | pf.RawBlock
_Text = pf.Str | pf.Code | pf.CodeBlock | pf.Math | Raw


def place_within(element: _Text, start: int, end: int) -> Place:
    """Return the place of a span of an element's text."""
    text = Flat([element], lambda _: element.text)
    return place_of(text.origin(start, end))


def is_raw(element: Element, name: str) -> TypeGuard[Raw]:
    return isinstance(element, Raw) and element.format.lower() == name


def refuse_raw(job: Job, raw: Raw, reason: str, hint: str, line: str = "") -> Element:
    """Report raw code, at `line` or else at its first. Return what a draft prints instead."""
    line = line or raw.text.strip().partition("\n")[0].strip()
    start = raw.text.find(line)
    message = f"the {{={raw.format}}} code {shorten(line, 50)} cannot be printed: {reason}"
    job.report(Code.LOST_CONTENT, place_within(raw, start, start + len(line)), message, hint)
    shown = highlight(" ".join(raw.text.split()))
    return shown if isinstance(raw, pf.RawInline) else pf.Para(shown)


def refuse_image(job: Job, image: pf.Image, name: str, reason: object) -> Element:
    """Report an image that cannot be read. Return what a draft prints instead."""
    logo = job.layout.logo
    is_logo = logo and any(e is image for e in find(meta(job.doc).get("logo", pf.MetaList())))
    place = logo.place if logo and is_logo else place_of(image)
    message = f"the image {name} cannot be read: {reason}"
    job.report(Code.MISSING_IMAGE, place, message, "Save it again, as PNG or JPEG.")
    return missing(name)


def report_missing_glyphs(
    job: Job, doc: pf.Doc, characters: Collection[str], lead: str, hint: str
) -> None:
    """Report each place in `doc` that prints one of the characters. `lead` opens the message."""
    found: dict[Place, dict[str, None]] = {}
    for place, char in _find_characters(job, doc, set(characters)) if characters else ():
        found.setdefault(place, {})[char] = None
    for char in sorted(set(characters).difference(*found.values())):
        own = [*job.layout.templates.values(), *filter(None, [job.values.get("filters")])]
        found.setdefault(own[0].place if own else place_of(doc), {})[char] = None
    for place, chars in found.items():
        names = (f"U+{ord(char):04X} {unicodedata.name(char, '')}".strip() for char in chars)
        job.report(Code.MISSING_GLYPH, place, f"{lead} {shorten(', '.join(names), 120)}", hint)


def _find_characters(job: Job, doc: pf.Doc, wanted: set[str]) -> Iterator[tuple[Place, str]]:
    for text in (text for texts in job.layout.fields.values() for text in texts):
        yield from ((job.place_of_setting(text), char) for char in text if char in wanted)
    words = re.compile(rf"[^\W_]+|[{re.escape(''.join(wanted))}]")
    for items, parents in lists(doc):
        for element in () if within(parents, pf.Image) else items.list:
            if isinstance(element, pf.Image) and element.url.endswith(".svg"):
                drawn = job.images.get(element.url, b"").decode(errors="replace")
                yield from ((place_of(element), char) for char in sorted(wanted & set(drawn)))
            elif isinstance(element, _Text) and not wanted.isdisjoint(element.text):
                for word in words.finditer(element.text):
                    for char in (char for char in word[0] if char in wanted):
                        place = place_within(element, *word.span())
                        yield place if place.file else _place_of_generated(job, char, parents), char


def _place_of_generated(job: Job, char: str, parents: Parents) -> Place:
    """Place a character that citeproc printed at its source's entry, and any other nearby."""
    keys = [p.identifier.removeprefix("ref-") for p in parents if is_div(p, "csl-entry")]
    keys += [k for p in parents if is_span(p, CITATION) for k in p.attributes["data-cites"].split()]
    for source in filter(None, map(job.bibliography.get, keys)):
        if char.casefold() in json.dumps(source.csl, ensure_ascii=False).casefold():
            return source.place
    return place_of(*reversed(parents))

"""Citations and notes that are in the files but not in what pandoc made of them."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence

import panflute as pf

from thesis_cite.diagnostics import Code, Diagnostic
from thesis_cite.gate.locating import Locator, Spot, align, surroundings
from thesis_cite.manuscript.binding import Binding
from thesis_cite.manuscript.keys import PANDOC_KEY, reference_kind
from thesis_cite.manuscript.notes import Within
from thesis_cite.passes.findings import FAULT, Finding, Sighting
from thesis_cite.passes.tree import Element, find, has_class, plain_text

_KEY = re.compile(rf"cite\\?_(?:\d+|MISSING)(?![^\W_])|(?<![\w\\])(@(?!cite_){PANDOC_KEY})")
_PLACES = (
    "Pandoc drops link definitions (`[x]: …`), cells past a table's last column, "
    "and metadata that is overridden or not in quotes."
)


def lost_keys(
    doc: pf.Doc, findings: Sequence[Finding], locator: Locator, known: Container[str]
) -> Iterator[Diagnostic]:
    sightings: dict[str, list[Sighting]] = defaultdict(list)
    for finding in findings:
        sightings[finding.sighting.needle].append(finding.sighting)
    spots: dict[str, list[Spot]] = defaultdict(list)
    for chapter, text in locator.citable.items():
        for match in _KEY.finditer(text):
            if match[1] and _is_citation(text, match, known):
                spots[match[1]].append(Spot(chapter, *match.span(1)))
            elif not match[1] and not text[match.start() - 1 : match.start()].isalnum():
                spots[match[0].replace("\\", "")].append(Spot(chapter, *match.span()))
    for key, written in spots.items():
        if len(written) <= len(sightings[key]):
            continue
        reached = set(align(sightings[key], written))
        lost = [spot for spot in written if spot not in reached]
        for spot in _not_verbatim(doc, key.lstrip("@"), lost):
            message = f"{key} stands where pandoc does not print it"
            yield Diagnostic(Code.MALFORMED_CITATION, spot.place, message, _PLACES)


def _is_citation(text: str, match: re.Match[str], known: Container[str]) -> bool:
    key, start = match[1][1:], match.start()
    is_link = text.startswith(("\0", "]["), match.end())  # its target is blanked
    bracketed = text.endswith("[", 0, start) and not is_link
    return key in known or (bracketed and not reference_kind(key, known))


def lost_notes(doc: pf.Doc, binding: Binding, reached: Counter[int]) -> Iterator[Diagnostic]:
    marks = defaultdict(list)
    for chapter, mark, note in sorted(binding.marks, key=lambda m: m[1].within is Within.TEXT):
        marks[note].append(Spot(chapter, mark.start, mark.end))
    for index, note in enumerate(binding.notes):
        if (lacking := len(marks[note]) - reached[index]) <= 0:
            continue
        label = f"[^{note.definition.label}"
        # The AST cannot tell which of several marks it lacks; tables and raw TeX swallow most.
        likely = sorted(marks[note], key=lambda spot: not re.search(r"[|\\$]", spot.place.excerpt))
        suspects = _not_verbatim(doc, label, likely, marks=True)
        for spot in suspects[: max(0, lacking - len(likely) + len(suspects))]:
            message = f"{label}] stands where pandoc makes no note of it"
            hint = f"Move it out of raw TeX, a link's address or math (a price is \\$). {_PLACES}"
            yield Diagnostic(Code.UNDEFINED_NOTE, spot.place, message, hint)


def _not_verbatim(doc: pf.Doc, needle: str, spots: list[Spot], marks: bool = False) -> list[Spot]:
    """Leave out what pandoc, unlike the scanner, took for code, and what is reported already."""
    texts = [text for text in map(_verbatim, find(doc)) if needle in text]
    if marks and any(f"note {needle[2:]}]" in _verbatim(span) for span in find(doc, pf.Span)):
        return []

    def is_verbatim(spot: Spot) -> bool:
        before, after = spot.context
        for text in texts:
            for match in re.finditer(re.escape(needle), text):
                seen = surroundings(text, match.start(), match.start() + spot.end - spot.start)
                if before.startswith(seen[0][:8]) and after.startswith(seen[1][:8]):
                    return True
        return False

    return [spot for spot in spots if not is_verbatim(spot)]


def _verbatim(element: Element) -> str:
    if isinstance(element, pf.Code | pf.CodeBlock):
        return str(element.text)
    if isinstance(element, pf.RawInline | pf.RawBlock):
        # Keys that raw markup would print are reported; the rest are in its comments and code.
        return str(element.text) if "cite" in element.text or element.text[:4] == "<!--" else ""
    if isinstance(element, pf.Link | pf.Image):
        return f"{element.url}\n{element.title}"
    return plain_text([element]) if has_class(element, FAULT) else ""

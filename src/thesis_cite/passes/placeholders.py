"""Claims that still need a source: `<cite_MISSING: …>`, `[MISSING: …]` and `[VERIFY…]`."""

import re

import panflute as pf

from thesis_cite.diagnostics import Code
from thesis_cite.diagnostics.hints import shorten
from thesis_cite.passes.findings import FAULT, Fault, Finding, highlight, missing
from thesis_cite.passes.flat import Flat, Replacement
from thesis_cite.passes.markers import marker_text
from thesis_cite.passes.tree import Element, has_class, inline_lists

_PLACEHOLDER = re.compile(
    r"<\s*(?P<angle>(?i:cite_MISSING))\b[^>]*>"
    r"|\{\s*(?P<brace>(?i:cite_MISSING))\b(?:[^{}]|\{[^{}]*\})*\}"
    r"|(?P<typed>\[(?:MISSING|VERIFY))\b(?:[^\[\]]|\[[^\[\]]*\])*\]"
)


def needs_source(need: str = "") -> Fault:
    message = f"a source is needed: {shorten(need, 120)}" if need else "a source is needed"
    hint = "Find a source and put its marker here, or take the claim out."
    return Fault(Code.MISSING_SOURCE, message, hint)


def find_placeholders(doc: pf.Doc) -> list[Finding]:
    findings = []
    for inlines, parents in inline_lists(doc):
        if has_class(parents[-1], FAULT) or not any(map(_may_hold, inlines.list)):
            continue
        flat = Flat(inlines.list, marker_text)
        replacements: list[Replacement] = []
        for match in _PLACEHOLDER.finditer(flat.text):
            written = " ".join(flat.plain(*match.span()).split())
            needle = match["angle"] or match["brace"] or match["typed"]
            need = written[:-1].partition(needle)[2].strip(" :,-–—")
            findings.append(Finding(flat.sighting(*match.span(), needle), needs_source(need)))
            shown = highlight(written) if match["typed"] else missing(need or "source")
            replacements.append((*match.span(), [shown]))
        if replacements:
            inlines.list = flat.replace(replacements)
    return findings


def _may_hold(inline: Element) -> bool:
    if not isinstance(inline, pf.Str | pf.RawInline):
        return False
    return "missing" in inline.text.lower() or "[VERIFY" in inline.text

"""Citations typed as text, which nothing would check or put in the reference list."""

import re
from collections.abc import Iterator
from functools import cache

import panflute as pf

from thesis_cite.bibliography import Bibliography
from thesis_cite.diagnostics import Code
from thesis_cite.passes.findings import FAULT, Fault, Finding
from thesis_cite.passes.flat import Flat
from thesis_cite.passes.tree import has_class, inline_lists, within

WORD = r"[A-ZÀ-ÖØ-ÞĀ-Ž][^\W\d_]*(?:[-’'][^\W\d_]+)*"
PARTICLE = r"(?:v[ao]n|de[lnr]?|d[aiu]|dos|l[ae]|te[nr]|zu)"
_NAME = rf"(?:{PARTICLE}\s){{0,2}}{WORD}"
AUTHORS = (
    rf"(?P<first>{_NAME}(?:\s{WORD}){{0,4}}?)(?:,\s{_NAME}){{0,5}}"
    rf"(?P<more>,?\s(?:&|and|und)\s{_NAME}|/{_NAME}(?:/{_NAME})?|\set\sal\.?|\su\.\s?a\.)?"
)
YEAR = r"(?:1[5-9]|20)\d\d"
#: "see also", "vgl. dazu": what may stand before the names.
LEAD = (
    r"(?:(?:[Ss]ee|[Cc]f\.|[Vv]gl\.|[Ss]iehe|[Ee]\.\s?g\.|z\.\s?B\.|[Cc]ompare|but\ssee)"
    r"(?:,?\s(?:also|auch|dazu|hierzu|etwa|e\.\s?g\.|z\.\s?B\.|for\sexample)){0,2},?\s)"
)
_YEAR = rf"(?P<year>{YEAR})[a-z]?(?P<page>(?:,\s(?:pp?|S)\.\s?|:\s?)\d[^();]{{0,12}})?"
_LEAD = rf"(?P<lead>{LEAD})?"
_PARENTHETICAL = re.compile(rf"(?:(?<=\()|(?<=;\s)){_LEAD}{AUTHORS}(?P<comma>,)?\s{_YEAR}(?=[;)])")
_NARRATIVE = re.compile(rf"\b(?![a-z]){AUTHORS}\s\({_YEAR}\)")
_HAS_YEAR = re.compile(r"[\s(]\d{4}[a-z]?[,:;)]")
DATES = frozenset(
    "january february march april may june july august september october november "
    "december januar februar märz mai juni juli oktober dezember spring summer autumn "
    "fall winter stand".split()
)


def find_handwritten(doc: pf.Doc, bibliography: Bibliography) -> Iterator[Finding]:
    @cache
    def index() -> dict[tuple[str, str], list[str]]:
        return _by_author_and_year(bibliography)

    for inlines, parents in inline_lists(doc):
        if within(parents, pf.Cite) or any(has_class(p, FAULT) or _is_list(p) for p in parents):
            continue
        flat = Flat(inlines.list)
        if not _HAS_YEAR.search(flat.text):
            continue
        for match in [*_PARENTHETICAL.finditer(flat.text), *_NARRATIVE.finditer(flat.text)]:
            name = match["first"].split()[-1].casefold()
            ids = index().get((name, match["year"]), [])
            if name in DATES or not (ids or _is_evident(match, flat.text)):
                continue
            written = " ".join(match[0].split())
            hint = "Add the source to the bibliography and cite it with its marker."
            if ids:
                markers = (f"<{key}>" if key.startswith("cite_") else f"[@{key}]" for key in ids)
                hint = f"Did you mean {' or '.join(markers)}?"
            fault = Fault(Code.HANDWRITTEN_CITATION, f"{written} is typed, not cited", hint)
            yield Finding(flat.sighting(*match.span()), fault)


def _is_evident(match: re.Match[str], text: str) -> bool:
    """ "Paris (2015)" and "(Euro 2020)" are citations only if the bibliography has such a work."""
    if match.re is _NARRATIVE:
        return bool(match["page"] or re.search(r"&|et\sal", match["more"] or ""))
    in_parentheses = text.rfind("(", 0, match.start()) > text.rfind(")", 0, match.start())
    return in_parentheses and any(match[part] for part in ("comma", "more", "lead", "page"))


def _is_list(element: object) -> bool:
    """The reference list, where citeproc ran before us."""
    return has_class(element, "csl-entry")


def _by_author_and_year(bibliography: Bibliography) -> dict[tuple[str, str], list[str]]:
    index: dict[tuple[str, str], list[str]] = {}
    for key, source in bibliography.items():
        names = source.csl.get("author") or source.csl.get("editor") or [{}]
        words = (names[0].get("family") or names[0].get("literal") or "").split()
        dates = source.csl.get("issued", {}).get("date-parts")
        if words and dates and dates[0]:
            index.setdefault((words[-1].casefold(), str(dates[0][0])), []).append(key)
    return index

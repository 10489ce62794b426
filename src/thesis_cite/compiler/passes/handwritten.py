"""Citations typed as text, which nothing would check or put in the reference list."""

import re
from collections.abc import Iterator
from functools import cache

import panflute as pf

from thesis_cite.bibliography.model import Bibliography
from thesis_cite.core.codes import Code
from thesis_cite.core.languages import spellings
from thesis_cite.markdown.nodes import Fault, Finding, is_source_line
from thesis_cite.markdown.patterns import FAULT
from thesis_cite.markdown.tree import (
    Element,
    Flat,
    has_class,
    holds,
    inline_lists,
    plain_text,
    within,
)
from thesis_cite.markdown.typed import AUTHORS, DATES, LEAD, YEAR

_YEAR = rf"(?P<year>{YEAR})[a-z]?(?P<page>(?:,\s(?:pp?|S)\.\s?|:\s?)\d[^();]{{0,12}})?"
_LEAD = rf"(?P<lead>{LEAD})?"
_PARENTHETICAL = re.compile(rf"(?:(?<=\()|(?<=;\s)){_LEAD}{AUTHORS}(?P<comma>,)?\s{_YEAR}(?=[;)])")
_NARRATIVE = re.compile(rf"\b(?![a-z]){AUTHORS}\s\({_YEAR}\)")
# As a note has it: "Vgl. Müller 2020, S. 4 f.", "See Smith 2020, 4", "Müller (2020), Rn. 3".
_LABEL = r"(?:pp?|S|Rn|Rz|Kap|Sp|Bl|ch|chap|para)\.|§"
_PAGE = r"\d+(?:\s?[-–]\s?\d+)?(?:\s?ff?\.)?"
_BARE = re.compile(
    rf"\b{_LEAD}{AUTHORS}(?:,(?:\s?[A-Z]\.){{1,3}})?,?\s"
    rf"(?P<open>\()?(?P<year>{YEAR})[a-z]?(?(open)\))(?![\w/–-]|[.,]\d)"
    rf"(?P<page>[,:]?\s(?P<label>{_LABEL})\s?{_PAGE}|[,:]\s?{_PAGE}(?=[.;,)]|$))?"
)
_IBID = re.compile(
    rf"{LEAD}?(?P<first>(?i:ebd|ebda|ebenda|ibid|ibidem|a\.\s?a\.\s?O))\b\.?"
    rf"(?:,?\s(?:(?:{_LABEL})\s?)?{_PAGE})?"
)
_CLAUSE_START = re.compile(r"(?:^|[;:]\s|\w{3}\.\s|\()$")
_CAPTION = re.compile(spellings("fig", "tbl", "eq", "sec", "chapter", "appendix"), re.IGNORECASE)
_CLAUSE_END = re.compile(r"[.;)]|$")
_HAS_YEAR = re.compile(r"[\s(]\d{4}[a-z]?[,:;)]")


def find_handwritten(doc: pf.Doc, bibliography: Bibliography) -> Iterator[Finding]:
    @cache
    def index() -> dict[tuple[str, str], list[str]]:
        return _by_author_and_year(bibliography)

    notes: dict[int, int] = {}
    typed: set[int] = set()
    for inlines, parents in inline_lists(doc):
        if within(parents, pf.Cite) or any(has_class(p, FAULT) or _is_list(p) for p in parents):
            continue
        note = next((p for p in parents if isinstance(p, pf.Note)), None)
        number = -1 if note is None else notes.setdefault(id(note), len(notes) + 1)
        cites = note is not None or is_source_line(parents[-1])
        flat = Flat(inlines.list, _styled_name if cites else None)
        end = 0
        for match in _candidates(flat.text, cites):
            name = match["first"].split()[-1].casefold()
            ids = index().get((name, match["year"]), [])
            if match.start() < end or name in DATES or _CAPTION.fullmatch(name):
                continue
            if not _is_evident(match, flat.text, is_known=bool(ids)):
                continue
            hint = "Add the source to the bibliography and cite it with its marker."
            if ids:
                markers = (f"<{key}>" if key.startswith("cite_") else f"[@{key}]" for key in ids)
                hint = f"Did you mean {' or '.join(markers)}?"
            end = match.end()
            typed.add(number)
            yield _finding(flat, match, hint)
        if note is not None and (ibid := _IBID.match(flat.text)):
            found = _finding(flat, ibid, "Cite the source with its marker. The style shortens it.")
            typed.update([number] * (number - 1 in typed))
            # A sound "Ibid." is a finding without a fault, so that no other is placed on it.
            yield found if number in typed else Finding(found.sighting)


def _styled_name(inline: Element) -> str | None:
    """Return the text of a name in italics or small capitals."""
    if isinstance(inline, pf.Emph | pf.Strong | pf.SmallCaps) and not holds(inline, pf.Cite):
        return None if re.search(r"\d", text := plain_text([inline])) else text
    return None


def _candidates(text: str, cites: bool) -> list[re.Match[str]]:
    """Return the matches in order. `cites` is for text whose job is to name sources."""
    patterns = [_PARENTHETICAL, _NARRATIVE] if _HAS_YEAR.search(text) else []
    patterns += [_BARE] if cites and re.search(YEAR, text) else []
    return sorted((m for p in patterns for m in p.finditer(text)), key=lambda m: m.start())


def _finding(flat: Flat, match: re.Match[str], hint: str) -> Finding:
    written = " ".join(match[0].split())
    fault = Fault(Code.HANDWRITTEN_CITATION, f"{written} is typed, not cited", hint)
    # Markup may follow the name, and so only that can be looked for in the file.
    span = match.span() if match.re is _PARENTHETICAL else match.span("first")
    return Finding(flat.sighting(*span), fault)


def _is_evident(match: re.Match[str], text: str, *, is_known: bool) -> bool:
    """ "Paris (2015)" and "(Euro 2020)" are citations only if the bibliography has such a work."""
    if match.re is _BARE:
        opens = bool(match["lead"] or _CLAUSE_START.search(text[: match.start()][-8:]))
        closes = bool(_CLAUSE_END.match(text, match.end())) or match[0].endswith(".")
        if is_known:
            return bool(match["page"] or match["lead"]) or (opens and closes)
        several = re.search(r"[&/]|et\sal|u\.", match["more"] or "")
        return opens and bool(
            match["label"] or (closes and (match["lead"] or match["page"] or several))
        )
    if is_known:
        return True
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

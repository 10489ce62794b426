"""Citations typed as text, which nothing would check or put in the reference list."""

import re
from collections.abc import Iterator
from functools import cached_property

import panflute as pf

from thesis_cite.bibliography.model import Bibliography
from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic
from thesis_cite.core.languages import spellings
from thesis_cite.markdown.kinds import Kind
from thesis_cite.markdown.nodes import is_source_line
from thesis_cite.markdown.patterns import AUTHORS, DATES, FAULT, LEAD, YEAR
from thesis_cite.markdown.tree import (
    NODE,
    Element,
    Flat,
    has_class,
    holds,
    inline_lists,
    place_of,
    plain_text,
)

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
IBID = re.compile(
    rf"{LEAD}?(?P<first>(?i:ebd|ebda|ebenda|ibid|ibidem|a\.\s?a\.\s?O))\b\.?"
    rf"(?:,?\s(?:(?:{_LABEL})\s?)?{_PAGE})?"
)
# "Müller, Emissionshandel, S. 4", "Müller (wie Anm. 3), S. 4", "Ann Roe, Salt (York: UP, 2019), 4".
_TITLED = re.compile(
    rf"{_LEAD}{AUTHORS}(?:[,:]\s[A-ZÄÖÜ“„\ufffc]|\s\().{{0,200}}?"
    rf"(?:(?P<imprint>\([^():]+:[^()]+,\s{YEAR}\)),\s{_PAGE}|,\s(?:{_LABEL})\s?{_PAGE})"
)
_CLAUSE_START = re.compile(r"(?:^|[;:]\s|\w{3}\.\s|\()$")
_CAPTION = re.compile(spellings(*Kind, "chapter", "appendix"), re.IGNORECASE)
_CLAUSE_END = re.compile(r"[.;)]|$")
_HAS_YEAR = re.compile(r"[\s(]\d{4}[a-z]?[,:;)]")


class HandwrittenFinder:
    """Finds typed citations. An "Ibid." is one if the note before it, in any section, holds one."""

    def __init__(self, bibliography: Bibliography) -> None:
        self._bibliography = bibliography
        self._notes = 0
        self._typed: set[int] = set()

    @cached_property
    def _works(self) -> dict[tuple[str, str], list[str]]:
        return _by_author_and_year(self._bibliography)

    def find(self, doc: pf.Doc) -> Iterator[Diagnostic]:
        last = None
        for inlines, parents in inline_lists(doc):
            if any(isinstance(p, pf.Cite) or has_class(p, FAULT) or _is_list(p) for p in parents):
                continue
            note = next((p for p in parents if isinstance(p, pf.Note)), None)
            if note is not None and note is not last:
                last, self._notes = note, self._notes + 1
            cites = note is not None or is_source_line(parents[-1])
            flat = Flat(inlines.list, _styled_name if cites else None)
            faults = list(self._in_text(flat, cites))
            if note is not None:
                faults = faults or list(self._in_note(flat, note))
                self._typed.update([self._notes] * bool(faults))
            yield from faults

    def _in_text(self, flat: Flat, cites: bool) -> Iterator[Diagnostic]:
        end = 0
        for match in _candidates(flat.text, cites):
            name = match["first"].split()[-1].casefold()
            ids = self._works.get((name, match["year"]), [])
            if match.start() < end or name in DATES or _CAPTION.fullmatch(name):
                continue
            if _is_evident(match, flat.text, is_known=bool(ids)):
                end = match.end()
                yield _fault(flat, match, _suggest(ids))

    def _in_note(self, flat: Flat, note: pf.Note) -> Iterator[Diagnostic]:
        """Find a note that is an "Ibid.", or a reference with a title and a page."""
        if (ibid := IBID.match(flat.text)) and self._typed & {self._notes - 1, self._notes}:
            yield _fault(flat, ibid, "Cite the source with its marker. The style shortens it.")
        elif (titled := _TITLED.match(flat.text)) and not holds(note, pf.Cite):
            name = titled["first"].split()[-1].casefold()
            ids = [
                key for (author, _), keys in self._works.items() if author == name for key in keys
            ]
            if ids or titled["imprint"]:
                yield _fault(flat, titled, _suggest(ids[:3]))


def needs_entries(block: pf.Para) -> bool:
    """Tell whether it depends on the bibliography if a paragraph holds a typed citation."""
    finder = HandwrittenFinder(Bibliography())
    return any(finder.find(pf.Doc(block))) or "_works" in vars(finder)


def _suggest(ids: list[str]) -> str:
    markers = " or ".join(f"<{key}>" if key.startswith("cite_") else f"[@{key}]" for key in ids)
    hint = "Add the source to the bibliography and cite it with its marker."
    return f"Did you mean {markers}?" if ids else hint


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


def _fault(flat: Flat, match: re.Match[str], hint: str) -> Diagnostic:
    message = f"{' '.join(match[0].replace(NODE, '…').split())} is typed, not cited"
    start = match.start() if match.re is _PARENTHETICAL else match.start("first")
    place = place_of(flat.origin(start, match.end()))
    return Diagnostic(Code.HANDWRITTEN_CITATION, place, message, hint)


def _is_evident(match: re.Match[str], text: str, *, is_known: bool) -> bool:
    """ "Paris (2015)" and "(Euro 2020)" are citations only if the bibliography has such a work."""
    if match.re is _BARE:
        opens = bool(match["lead"] or _CLAUSE_START.search(text[: match.start()][-8:]))
        closes = bool(_CLAUSE_END.match(text, match.end())) or match[0].endswith(".")
        if is_known:
            return bool(match["page"] or match["lead"]) or (opens and closes)
        several = re.search(r"[&/]|et\sal|u\.", match["more"] or "")
        has_sign = match["lead"] or match["page"] or several
        return opens and bool(match["label"] or (closes and has_sign))
    if is_known:
        return True
    if match.re is _NARRATIVE:
        return bool(match["page"] or re.search(r"&|et\sal", match["more"] or ""))
    in_parentheses = text.rfind("(", 0, match.start()) > text.rfind(")", 0, match.start())
    return in_parentheses and any(match[part] for part in ("comma", "more", "lead", "page"))


def _is_list(element: Element) -> bool:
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

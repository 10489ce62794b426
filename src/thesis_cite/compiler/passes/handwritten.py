"""Citations typed as text, which nothing would check or put in the reference list."""

import re
from collections.abc import Iterator
from functools import partial

import panflute as pf

from thesis_cite.bibliography.by_name import NameIndex
from thesis_cite.bibliography.model import Bibliography, Csl
from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic
from thesis_cite.core.languages import spellings
from thesis_cite.core.regex import regex
from thesis_cite.markdown.author_year import LABEL, PAGE, find_dated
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
_PARENTHETICAL = regex(rf"(?:(?<=\()|(?<=;\s)){_LEAD}{AUTHORS}(?P<comma>,)?\s{_YEAR}(?=[;)])")
_NARRATIVE = regex(rf"\b(?![a-z]){AUTHORS}\s\({_YEAR}\)")
IBID = regex(
    rf"{LEAD}?(?P<first>(?i:ebd|ebda|ebenda|ibid|ibidem|a\.\s?a\.\s?O))\b\.?"
    rf"(?:,?\s(?:(?:{LABEL})\s?)?(?=\d){PAGE})?"
)
# "Müller, Emissionshandel, S. 4", "Müller (wie Anm. 3), S. 4", "Ann Roe, Salt (York: UP, 2019), 4".
_TITLED = regex(
    rf"{_LEAD}{AUTHORS}(?:[,:]\s[A-ZÄÖÜ“„\ufffc]|\s\().{{0,200}}?"
    rf"(?:(?P<imprint>\([^():]+:[^()]+,\s{YEAR}\)),\s{PAGE}|,\s(?:{LABEL})\s?{PAGE})"
)
_CAPTION = regex(spellings(*Kind, "chapter", "appendix"), re.IGNORECASE)
_HAS_YEAR = regex(r"[\s(]\d{4}[a-z]?[,:;)]")

#: A citation's start and end, and the keys that it may mean.
_Typed = tuple[int, int, list[str]]


class HandwrittenFinder:
    """Finds typed citations. An "Ibid." is one if the note before it, in any section, holds one."""

    def __init__(self, bibliography: Bibliography) -> None:
        self._names = NameIndex(bibliography)
        #: The ID and year of each work, by the names that were looked up.
        self.asked: dict[str, list[tuple[str, str]]] = {}
        self._notes = 0
        self._typed: set[int] = set()

    def _works(self, name: str, year: str = "") -> list[str]:
        """Return the IDs of a first author's works, of one year if that is given."""
        if name not in self.asked:
            sources = self._names.maybe_by(name)
            self.asked[name] = [(s.id, y) for s in sources if (y := _year_if_by(name, s.csl))]
        return [key for key, issued in self.asked[name] if year in ("", issued)]

    def find(self, doc: pf.Doc) -> Iterator[Diagnostic]:
        last = None
        for inlines, parents in inline_lists(doc):
            if any(isinstance(p, pf.Cite) or has_class(p, FAULT) or _is_list(p) for p in parents):
                continue
            note = next((p for p in parents if isinstance(p, pf.Note)), None)
            if note is not None and note is not last:
                last, self._notes = note, self._notes + 1
            cites = note is not None or is_source_line(parents[-1])
            flat = Flat(inlines.list, _styled_name)
            faults = list(self._in_text(flat, cites))
            if note is not None:
                faults = faults or list(self._in_note(flat, note))
                self._typed.update([self._notes] * bool(faults))
            yield from faults

    def _in_text(self, flat: Flat, cites: bool) -> Iterator[Diagnostic]:
        """`cites` is for text whose job is to name sources."""
        if not re.search(YEAR, flat.text):
            return
        found = [*self._bracketed(flat.text), *self._bare(flat.text, cites)]
        last = 0
        for start, end, ids in sorted(found, key=lambda each: (each[0], -each[1])):
            if start >= last:
                last = end
                yield _fault(flat, start, end, _suggest(ids))

    def _bracketed(self, text: str) -> Iterator[_Typed]:
        patterns = [_PARENTHETICAL, _NARRATIVE] if _HAS_YEAR.search(text) else []
        for match in (match for pattern in patterns for match in pattern.finditer(text)):
            name = match["first"].split()[-1].casefold()
            ids = self._works(name, match["year"])
            is_someone = not (name in DATES or _CAPTION.fullmatch(name))
            if is_someone and (ids or _is_evident(match, text)):
                yield match.start(), match.end(), ids

    def _bare(self, text: str, cites: bool) -> Iterator[_Typed]:
        for dated in find_dated(text):
            if (names := dated.names()) is None:
                continue
            name, start = names["first"].split()[-1].casefold(), names.start()
            evidence = partial(dated.evidence, start, in_note=cites)
            # Most years are dates whatever the bibliography holds, and it is slow to read.
            if _CAPTION.fullmatch(name) or not evidence(is_known=True):
                continue
            ids = self._works(name, dated.year)
            last = names[0].replace("/", " ").split()[-1].casefold()
            if evidence(is_known=bool(ids or self._works(last, dated.year))):
                yield dated.offset(start), dated.match.end(), ids

    def _in_note(self, flat: Flat, note: pf.Note) -> Iterator[Diagnostic]:
        """Find a note that is an "Ibid.", or a reference with a title and a page."""
        if (ibid := IBID.match(flat.text)) and self._typed & {self._notes - 1, self._notes}:
            yield _fault(
                flat,
                ibid.start("first"),
                ibid.end(),
                "Cite the source with its marker. The style shortens it.",
            )
        elif (titled := _TITLED.match(flat.text)) and not holds(note, pf.Cite):
            name = titled["first"].split()[-1].casefold()
            ids = self._works(name)
            if ids or titled["imprint"]:
                yield _fault(flat, titled.start("first"), titled.end(), _suggest(ids[:3]))


def needs_entries(block: pf.Para) -> bool:
    """Tell whether it depends on the bibliography if a paragraph holds a typed citation."""
    finder = HandwrittenFinder(Bibliography())
    return any(finder.find(pf.Doc(block))) or bool(finder.asked)


def _suggest(ids: list[str]) -> str:
    markers = " or ".join(f"<{key}>" if key.startswith("cite_") else f"[@{key}]" for key in ids)
    hint = "Add the source to the bibliography and cite it with its marker."
    return f"Did you mean {markers}?" if ids else hint


def _styled_name(inline: Element) -> str | None:
    """Return the text of a name in italics or small capitals."""
    if isinstance(inline, pf.Emph | pf.Strong | pf.SmallCaps) and not holds(inline, pf.Cite):
        return None if re.search(r"\d", text := plain_text([inline])) else text
    return None


def _fault(flat: Flat, start: int, end: int, hint: str) -> Diagnostic:
    message = f"{' '.join(flat.text[start:end].replace(NODE, '…').split())} is typed, not cited"
    return Diagnostic(Code.HANDWRITTEN_CITATION, place_of(flat.origin(start, end)), message, hint)


def _is_evident(match: re.Match[str], text: str) -> bool:
    """ "Paris (2015)" and "(Euro 2020)" are citations only if the bibliography has such a work."""
    if match.re.pattern == _NARRATIVE.pattern:
        return bool(match["page"] or re.search(r"&|et\sal", match["more"] or ""))
    in_parentheses = text.rfind("(", 0, match.start()) > text.rfind(")", 0, match.start())
    return in_parentheses and any(match[part] for part in ("comma", "more", "lead", "page"))


def _is_list(element: Element) -> bool:
    """The reference list, where citeproc ran before us."""
    return has_class(element, "csl-entry")


def _year_if_by(name: str, csl: Csl) -> str:
    first = (csl.get("author") or csl.get("editor") or [{}])[0]
    words = (first.get("family") or first.get("literal") or "").casefold().split()
    dates = csl.get("issued", {}).get("date-parts")
    return str(dates[0][0]) if words[-1:] == [name] and dates and dates[0] else ""

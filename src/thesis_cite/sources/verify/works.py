"""Whether the work that an entry describes exists and still stands, and whether links answer."""

import contextlib
import html
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import unquote

from rapidfuzz import fuzz

from thesis_cite.bibliography.checks import find_placeholder
from thesis_cite.bibliography.identity import (
    PLACEHOLDER,
    Fingerprint,
    bare_doi,
    doi_of,
    similar_names,
    similar_titles,
    surnames,
    year_of,
)
from thesis_cite.bibliography.model import Csl, Source
from thesis_cite.bibliography.names import is_organisation
from thesis_cite.bibliography.text import fold, strip_markup
from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Place, shorten
from thesis_cite.core.identifiers import DOI
from thesis_cite.markdown.binding import Binding, Note
from thesis_cite.markdown.patterns import written_addresses
from thesis_cite.markdown.prose import INLINE_NOTE
from thesis_cite.markdown.syntax import Syntax
from thesis_cite.services import Services
from thesis_cite.services.catalogues.work import Work
from thesis_cite.services.environment import Unavailable
from thesis_cite.sources.adopt.lists import sources_in
from thesis_cite.sources.evidence.passages import ENGLISH, language_of, script_of
from thesis_cite.sources.identifying import IdentifierKind, parse_identifier
from thesis_cite.sources.verify.verdicts import Check, SourceVerdict, Status, not_checked

# What publishers put before a title.
_LABEL = re.compile(
    r"(?i)^\s*(?:(?:retracted|withdrawn)(?: article)?\s*[:.]|(?:chapter )?\d{1,2}[.:]?\s)\s*"
)
_MATH = re.compile(r"\$[^$]*\$|\\[a-zA-Z]+|[α-ωΑ-Ω]")
_SHORTEST_PART = 25
# Online first, in print a year later.
_YEARS_APART = 1
# The indexes hold no such things. For these, a link that answers is all there is to check.
_UNINDEXED = ("webpage", "post", "post-weblog", "article-newspaper", "software", "broadcast")
_NEAR_ENOUGH_FOR_A_HINT = 60
# What comes along when a DOI is copied from a publisher's address or from BibTeX.
_AFTER_A_DOI = re.compile(r"(?i)(?:/(?:abstract|full|html|meta|e?pdf)|\.(?:full|pdf)|[/})\].,;])+$")
_NEXT_ADDRESS = re.compile(r"[,;|](?=https?://)")
_PUNCTUATION = ".,;:!?*_'’”“»"
# Within a link's brackets, final punctuation and spaces are the address's own.
_REST_OF_A_TARGET = re.compile(rf"[{_PUNCTUATION}]{{1,3}}(?=[)>])| [^<>\n]{{1,200}}(?=>\))")


class Difference(NamedTuple):
    field: str
    ours: str
    theirs: str

    def __str__(self) -> str:
        return (
            f'{self.field}: "{shorten(self.ours, 110)}" here, "{shorten(self.theirs, 110)}" there'
        )


def differences(entry: Csl, record: Work) -> list[Difference]:
    theirs = record.csl
    # A chapter may be cited under the DOI of its book, whose names are those of the editors.
    is_part = _same_title(strip_markup(entry.get("container-title", "")), _title(theirs))
    found = []
    if not is_part and _titles_differ(_title(entry), _title(theirs)):
        found.append(Difference("title", _title(entry), _title(theirs)))
    if not is_part and _authors_differ(entry, theirs):
        found.append(Difference("authors", *(", ".join(_people(c)) for c in (entry, theirs))))
    if _years_differ(entry, record):
        found.append(Difference("year", year_of(entry), year_of(theirs)))
    return found


def _title(csl: Csl) -> str:
    return strip_markup(csl.get("title", ""))


def _same_title(ours: str, theirs: str) -> bool:
    pairs = [(ours, theirs), (_LABEL.sub("", ours), _LABEL.sub("", theirs))]
    return bool(ours and theirs) and any(similar_titles(*pair) for pair in pairs)


def is_match(entry: Csl, hit: Work) -> bool:
    """Tell whether a search found this very work. A title alone is shared by too many."""
    has_author = any(_is_among(name, hit.csl) for name in _people(entry))
    is_distinct = not _people(entry) and len(fold(entry.get("title", ""))) >= _SHORTEST_PART
    is_titled = _same_title(_title(entry), _title(hit.csl))
    return is_titled and (has_author or is_distinct) and not differences(entry, hit)


def _titles_differ(ours: str, theirs: str) -> bool:
    if not _are_comparable(ours, theirs) or _same_title(ours, theirs):
        return False
    if _MATH.search(ours + theirs):  # each program spells a formula its own way
        return fuzz.token_set_ratio(*(_MATH.sub(" ", t).lower() for t in (ours, theirs))) < 85
    # A record may hold the title in two languages, or behind the name of a series.
    return len(fold(ours)) < _SHORTEST_PART or fold(ours) not in map(fold, _parts(theirs))


def _are_comparable(ours: str, theirs: str) -> bool:
    """Tell whether two titles share a language. Many journals deposit only the English one."""
    languages = {language_of(ours), language_of(theirs)}
    return bool(ours and theirs) and (len(languages) == 1 or languages == {ENGLISH, ""})


def _parts(title: str) -> Iterator[str]:
    cuts = re.finditer(r"[:.?!/=|]\s|\s[-–—]\s|[(\[]|(?<=[a-z])(?=[A-Z])", title)
    for cut in cuts:
        yield from (title[: cut.start()], title[cut.end() :])


def _authors_differ(entry: Csl, record: Csl) -> bool:
    """Tell whether the record lacks many of the names. A list may be short or reordered."""
    ours, theirs = _people(entry), _people(record)
    if not (ours and theirs) or script_of(" ".join(ours)) != script_of(" ".join(theirs)):
        return False
    # Some records name only the first authors.
    is_foreign = [not _is_among(name, record) for name in ours[: len(theirs)]]
    return not any(_is_among(name, record) for name in ours) or (
        sum(is_foreign) > len(is_foreign) / 3 and (is_foreign[0] or sum(is_foreign) > 1)
    )


def _people(csl: Csl) -> list[str]:
    """Return the persons' surnames. An organisation often stands in place of its members."""
    names = csl.get("author") or csl.get("editor") or []
    pairs = zip(names, surnames(csl), strict=True)
    return [s for name, s in pairs if "literal" not in name and not is_organisation(s)]


def _is_among(surname: str, record: Csl) -> bool:
    """Tell whether a record has a name, even if its parts are swapped or split wrongly."""
    names = [*record.get("author", ()), *record.get("editor", ())]
    parts = ("given", "dropping-particle", "non-dropping-particle", "family", "literal")
    for name in names:
        whole = " ".join(str(name[part]).strip('"') for part in parts if part in name)
        if any(
            similar_names(surname, word) for word in (whole, *whole.split()) if len(fold(word)) > 1
        ):
            return True
        if len(fold(surname)) > 4 and fold(surname) in fold(whole):
            return True
    return False


def _years_differ(entry: Csl, record: Work) -> bool:
    ours, theirs = year_of(entry), year_of(record.csl)
    if not (ours.isdecimal() and theirs.isdecimal()):
        return False
    # Old books get their DOI with a reprint, and a data set's record has its latest version.
    is_reissued = record.csl.get("type") in ("book", "chapter", "dataset", "software")
    if is_reissued and int(ours) < int(theirs):
        return False
    allowed = _YEARS_APART + 2 * (record.csl.get("type") == "article")  # a preprint waits longer
    return all(abs(int(ours) - year) > allowed for year in (int(theirs), *record.other_years))


def is_in_print(csl: Csl) -> bool:
    """Tell whether a work is in print, so that it outlives its link and may be in no index."""
    return "ISBN" in csl or csl.get("type") in ("book", "chapter", "thesis")


def verify_source(source: Source, services: Services | None) -> SourceVerdict:
    """Check that a work exists and matches. Without services, only the entry is checked."""
    verdict = SourceVerdict(source.place)
    csl = {
        k: v for k, v in source.csl.items() if not (k in ("DOI", "URL") and PLACEHOLDER.search(v))
    }
    if placeholder := find_placeholder(source):
        verdict.checks.append(Check(placeholder.message, placeholder.code, placeholder.hint))
    exists = False
    if services:
        look_up = _LookUp(source.id, csl, services)
        checks = list(look_up.checks())
        verdict.checks += (c for c in checks if not placeholder or c.status is not Status.UNCHECKED)
        exists = look_up.exists
        is_doubtful = look_up.was_interrupted
    else:
        is_doubtful = "DOI" in csl or "URL" in csl
    fatal = [Code.SOURCE_NOT_FOUND, Code.PLACEHOLDER_SOURCE]
    fatal += [] if is_in_print(csl) else [Code.DEAD_LINK]
    has_fatal = any(check.code in fatal for check in verdict.checks)
    verdict.is_invalid = has_fatal and not (exists or is_doubtful)
    return verdict


@dataclass
class _LookUp:
    key: str
    csl: Csl
    services: Services
    exists: bool = False
    #: A DOI, a link or an index that might show that the work exists could not be asked.
    was_interrupted: bool = False

    def checks(self) -> Iterator[Check]:
        url = self.csl.get("URL", "")
        written = self.csl.get("DOI", "")
        dois = doi_readings(doi_of(self.csl) or written)
        dois = dois or ([written] if written.startswith("10.") else [])
        doi = dois[0] if dois else ""
        linked = parse_identifier(url) or parse_identifier(written)
        try:
            if doi:
                yield from self._by_doi(dois)
            elif linked and linked.kind in (IdentifierKind.ARXIV, IdentifierKind.PUBMED):
                name = f"the {linked.kind} {linked.value}"
                yield from self._compare(name, linked.look_up(self.services))
                return
            elif not (url and self.csl.get("type") in _UNINDEXED):
                yield from self._by_search()
        except Unavailable as error:
            self.was_interrupted = True
            yield not_checked(f"{self.key} is not checked: {error.message}", error.hint)
        if url and not (doi and (bare_doi(url) or "").lower() == doi):
            check = check_link(link_readings(url), self.services, f"the link of {self.key}")
            self.exists |= check.status is Status.CONFIRMED
            self.was_interrupted |= check.status is Status.UNCHECKED
            yield check

    def _by_doi(self, readings: list[str]) -> Iterator[Check]:
        for doi in readings:
            if record := self._record(doi):
                break
        checks = list(self._compare(f"the DOI {doi if record else readings[0]}", record))
        yield from checks
        if record and checks[0].status is not Status.FAILED:
            yield from self._retraction(doi, record)

    def _record(self, doi: str) -> Work | None:
        try:
            return self.services.doi.work(doi)
        except Unavailable:
            record = None
            with contextlib.suppress(Unavailable):
                record = self.services.crossref.work(doi)
            if record is None and self.services.doi.exists(doi):
                self.exists = True
                raise
            return record

    def _compare(self, name: str, record: Work | None) -> Iterator[Check]:
        if record is None:
            hint = "Check it for a typing error. If the work was made up, `thesis-cite remove` it."
            hint = self._real_doi() or hint
            yield Check(f"{name} of {self.key} does not exist", Code.SOURCE_NOT_FOUND, hint)
            return
        self.exists = True
        titles = _title(self.csl), _title(record.csl)
        if found := differences(self.csl, record):
            listed = "; ".join(map(str, found))
            message = f"{self.key} differs from the record of {name} in {listed}"
            hint = "Correct the entry or its identifier. Either may be made up."
            yield Check(message, Code.SOURCE_MISMATCH, hint)
        elif _same_title(*titles) or _are_comparable(*titles):
            yield Check(f"The record of {name} matches.")
        else:
            message = f"{self.key} is not checked: {name} exists, but the titles cannot be compared"
            yield not_checked(message, f"Its record is {Fingerprint.of(record.csl)}.")

    def _real_doi(self) -> str | None:
        name, matches, _ = self._search([])
        doi = next((f" under the DOI {hit.csl['DOI']}" for hit in matches if "DOI" in hit.csl), "")
        return f"{name} has this work{doi}." if matches else None

    def _retraction(self, doi: str, record: Work) -> Iterator[Check]:
        """Check for a retraction at Crossref, or at OpenAlex when Crossref is down."""
        try:
            current = record if record.retracted else self.services.crossref.work(doi)
        except Unavailable as error:
            try:
                current = self.services.openalex.work(doi)
            except Unavailable:
                yield not_checked(f"{self.key} may be retracted: {error.message}", error.hint)
                return
        if current and current.retracted:
            yield self._retracted()

    def _retracted(self) -> Check:
        hint = (
            "Cite another work. To discuss this one on purpose, put "
            "<!-- thesis-cite: ignore retracted-source --> in each paragraph that cites it."
        )
        message = f"{self.key}, {Fingerprint.of(self.csl)}, was retracted"
        return Check(message, Code.RETRACTED_SOURCE, hint)

    def _search(self, outages: list[str]) -> tuple[str, list[Work], list[Work]]:
        """Return the first index that has the work, its records of it, and all hits so far."""
        title = _title(self.csl)
        description = " ".join([title, *surnames(self.csl)[:2], year_of(self.csl)])
        searches: dict[str, Callable[[], list[Work]]] = {
            "Crossref": lambda: self.services.crossref.search(description),
            "OpenAlex": lambda: self.services.openalex.search(title, 5),
            "Semantic Scholar": lambda: self.services.semantic_scholar.search(title, 5),
        }
        hits: list[Work] = []
        for name, search in searches.items() if title else ():
            try:
                found = search()
            except Unavailable as error:
                outages.append(error.message)
                continue
            hits += found
            if matches := [hit for hit in found if is_match(self.csl, hit)]:
                self.exists = True
                return name, matches, hits
        self.was_interrupted |= bool(outages)
        return "", [], hits

    def _by_search(self) -> Iterator[Check]:
        outages: list[str] = []
        name, matches, hits = self._search(outages)
        if matches:
            yield Check(f"{name} has this work.")
            # A retracted paper may have come out again, corrected, under the same title.
            if all(hit.retracted for hit in matches):
                yield self._retracted()
            return
        hint = "Many books and reports are in no index. Check it yourself, or add its DOI."
        title = fold(self.csl.get("title", ""))
        rated = [(fuzz.ratio(title, fold(hit.csl.get("title", ""))), hit.csl) for hit in hits]
        if rated:
            likeness, nearest = max(rated, key=lambda pair: pair[0])
            doi = f", DOI {nearest['DOI']}" if "DOI" in nearest else ""
            advice = "" if likeness >= _NEAR_ENOUGH_FOR_A_HINT else hint
            hint = f"The nearest hit is {Fingerprint.of(nearest)}{doi}. {advice}"
        otherwise = "no index holds it" if self.csl.get("title") else "it has no title"
        cause = "; ".join(outages) or otherwise
        yield not_checked(f"{self.key} is not checked: {cause}", hint.strip())


def doi_readings(written: str) -> list[str]:
    """Return the DOIs that a text may mean, the likeliest first."""
    match = re.search(DOI, re.sub(r"\\(?=\W|_)", "", written))
    doi = match[0].lower().rstrip(".,;") if match else ""
    bare = re.sub(r"[?#].*|[{}]", "", unquote(doi))
    return list(dict.fromkeys(filter(None, [doi, _AFTER_A_DOI.sub("", bare)])))


def link_readings(written: str, rest: str = "") -> list[str]:
    """Return the addresses that a link may mean, as written first. `rest` follows it."""
    first = _NEXT_ADDRESS.split([*written.split(), ""][0])[0]
    unescaped = html.unescape(first) if "&amp;" in first else re.sub(r"\\(?=\W|_)", "", first)
    found = [written, unescaped, unescaped.strip("<>{}").rstrip(_PUNCTUATION)]
    if target := _REST_OF_A_TARGET.match(rest):
        found.append(written + target[0])
    return list(dict.fromkeys(filter(None, found)))


@dataclass(frozen=True)
class Link:
    #: As it is written, and then as else it may be meant. Empty for a source without a link.
    readings: tuple[str, ...]
    place: Place
    #: None in an inline note.
    note: Note | None


def links_in_notes(binding: Binding) -> Iterator[Link]:
    def between(chapter: Syntax, start: int, end: int, note: Note | None) -> Iterator[Link]:
        for offset, address in written_addresses(chapter.visible[start:end]):
            first = last = start + offset
            for sign in address:  # it comes without the backslashes that escape its signs
                last = chapter.visible.index(sign, last) + 1
            readings = tuple(link_readings(address, chapter.visible[last:end]))
            yield Link(readings, chapter.file.place(first, last), note)

    for note in filter(binding.used.__contains__, binding.notes):
        yield from between(note.chapter, note.definition.body_start, note.definition.end, note)
    for chapter in binding.chapters:
        for match in INLINE_NOTE.finditer(chapter.prose):
            yield from between(chapter, *match.span(), None)


def sources_without_links(binding: Binding) -> Iterator[tuple[Link, Check]]:
    for note in filter(binding.used.__contains__, binding.notes):
        if not note.addresses and sources_in(note):
            message = "the source in this note is not checked: it has no link and no entry"
            hint = "`thesis-cite adopt` turns it into an entry, which is looked up."
            place = note.chapter.file.place(note.definition.mark.start, note.definition.end)
            yield Link((), place, note), not_checked(message, hint)


def check_placeholder(address: str) -> Check | None:
    if not PLACEHOLDER.search(address):
        return None
    hint = "Check that the source exists, and enter its real address."
    return Check(f"{shorten(address, 100)} is a placeholder", Code.PLACEHOLDER_SOURCE, hint)


def check_link(readings: Sequence[str], services: Services, name: str = "the link") -> Check:
    """Check that a link answers. A DOI is asked for at doi.org, since publishers block robots."""
    address = readings[0]
    shown = shorten(address, 120)
    try:
        if doi := bare_doi(re.sub(r"[?#].*", "", address)):
            if any(_doi_exists(each, services) for each in doi_readings(doi)):
                return Check(f"The DOI {doi} exists.")
            hint = "Check it for a typing error. It may be made up."
            return Check(f"the DOI {doi} does not exist", Code.SOURCE_NOT_FOUND, hint)
        if any(services.web.exists(url if "://" in url else f"https://{url}") for url in readings):
            return Check(f"The link {shown} answers.")
    except Unavailable as error:
        return not_checked(f"{name} is not checked: {error.cause}: {shown}", error.hint)
    hint = "Find the page's new address, or a copy in a web archive."
    return Check(f"{name} is dead: {shown}", Code.DEAD_LINK, hint)


def _doi_exists(doi: str, services: Services) -> bool:
    try:
        return services.doi.exists(doi)
    except Unavailable:
        return services.doi.work(doi) is not None

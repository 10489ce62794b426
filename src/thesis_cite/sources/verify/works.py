"""Whether the work that an entry describes exists and still stands, and whether links answer."""

import contextlib
import html
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from urllib.parse import unquote

from thesis_cite.bibliography.checks import find_placeholder
from thesis_cite.bibliography.identity import (
    PLACEHOLDER,
    Fingerprint,
    bare_doi,
    doi_of,
)
from thesis_cite.bibliography.model import Csl, Source
from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Place, shorten
from thesis_cite.core.identifiers import DOI, arxiv_doi
from thesis_cite.core.regex import regex
from thesis_cite.markdown.binding import Binding, Note
from thesis_cite.markdown.patterns import written_addresses
from thesis_cite.markdown.prose import INLINE_NOTE
from thesis_cite.markdown.syntax import Syntax
from thesis_cite.services import Services
from thesis_cite.services.catalogues.retractions import is_retracted
from thesis_cite.services.catalogues.work import Work
from thesis_cite.services.environment import Unavailable
from thesis_cite.sources.adopt.lists import sources_in
from thesis_cite.sources.identifying import IdentifierKind, parse_identifier, pubmed_ids
from thesis_cite.sources.verify.matching import Comparison, compare, is_preprint, venues_of
from thesis_cite.sources.verify.searching import Relation, Search
from thesis_cite.sources.verify.verdicts import Check, SourceVerdict, Status, not_checked

# The indexes hold no such things. For these, a link that answers is all there is to check.
_UNINDEXED = ("webpage", "post", "post-weblog", "article-newspaper", "software", "broadcast")
_RECORDED = (IdentifierKind.ARXIV, IdentifierKind.PUBMED)
_ARXIV_DOI = arxiv_doi("").lower()
# What comes along when a DOI is copied from a publisher's address or from BibTeX.
_AFTER_A_DOI = regex(r"(?i)(?:/(?:abstract|full|html|meta|e?pdf)|\.(?:full|pdf)|[/})\].,;])+$")
_NEXT_ADDRESS = regex(r"[,;|](?=https?://)")
_PUNCTUATION = ".,;:!?*_'’”“»"
# Within a link's brackets, final punctuation and spaces are the address's own.
_REST_OF_A_TARGET = regex(rf"[{_PUNCTUATION}]{{1,3}}(?=[)>])| [^<>\n]{{1,200}}(?=>\))")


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
        linked = parse_identifier(url)
        named = linked, parse_identifier(written)
        identifier = next((each for each in named if each and each.kind in _RECORDED), None)
        is_followed = bool(dois) and (bare_doi(url) or "").lower() == dois[0]
        try:
            if dois:
                yield from self._by_doi(dois)
            elif identifier:
                is_followed = identifier == linked
                name = f"the {identifier.kind} {identifier.value}"
                yield from self._by_record(name, identifier.look_up(self.services))
            elif noted := pubmed_ids(self.csl):
                yield from self._by_pubmed_field(noted[0])
            elif not (url and self.csl.get("type") in _UNINDEXED):
                yield from self._by_search()
        except Unavailable as error:
            self.was_interrupted = True
            is_followed = is_followed and bool(dois)
            yield not_checked(f"{self.key} is not checked: {error.message}", error.hint)
        if url and not is_followed:
            check = check_link(link_readings(url), self.services, f"the link of {self.key}")
            self.exists |= check.status is Status.CONFIRMED
            self.was_interrupted |= check.status is Status.UNCHECKED
            yield check

    def _by_doi(self, readings: list[str]) -> Iterator[Check]:
        for doi in readings:
            if record := self._record(doi):
                break
        yield from self._by_record(f"the DOI {doi if record else readings[0]}", record)

    def _by_pubmed_field(self, value: str) -> Iterator[Check]:
        """Check by an ID that styles do not print, and that reference managers often get wrong."""
        name, record = f"the PubMed ID {value}", self.services.pubmed.work(value)
        if record and not compare(self.csl, record).differs_in("title"):
            yield from self._by_record(name, record)
            return
        fault = f"is that of {Fingerprint.of(record.csl)}" if record else "does not exist"
        yield Check(f"{name} of {self.key} {fault}", Code.SOURCE_DIFFERS, "Correct or delete it.")
        yield from self._by_search()

    def _record(self, doi: str) -> Work | None:
        try:
            record = self.services.doi.work(doi)
        except Unavailable:
            record = None
            with contextlib.suppress(Unavailable):
                record = self.services.crossref.work(doi)
            if record is None and self.services.doi.exists(doi):
                self.exists = True
                raise
        return record and self._completed(replace(record, csl=record.csl | {"DOI": doi}))

    def _completed(self, record: Work) -> Work:
        """Add what doi.org leaves out, if the service behind it answers."""
        doi = record.csl["DOI"]
        with contextlib.suppress(Unavailable):
            if doi.startswith(_ARXIV_DOI):
                if own := self.services.arxiv.work(doi.removeprefix(_ARXIV_DOI)):
                    return replace(record, retracted=own.retracted, published_as=own.published_as)
            # Of a series and a book in it, doi.org names only the first.
            elif "container-title" in self.csl and (own := self.services.crossref.work(doi)):
                return replace(record, other_venues=record.other_venues + own.other_venues)
        return record

    def _by_record(self, name: str, record: Work | None) -> Iterator[Check]:
        if record is None:
            hint = "Check it for a typing error. If the work was made up, `thesis-cite remove` it."
            hint = self._search().finding() or hint
            yield Check(f"{name} of {self.key} does not exist", Code.SOURCE_NOT_FOUND, hint)
            return
        self.exists = True
        comparison = compare(self.csl, record)
        if comparison.lacks_the_venue(self.csl):
            yield from self._by_published_version(record)
            return
        yield check_record(self.key, name, self.csl, comparison)
        if not comparison.is_other_work:
            yield from self._retraction([record])

    def _by_published_version(self, preprint: Work) -> Iterator[Check]:
        """Check an article that is cited with the identifier of its preprint."""
        search = Search(self.csl)
        with contextlib.suppress(Unavailable):
            article = preprint.published_as and self.services.crossref.work(preprint.published_as)
            search.add("Crossref", [article] if article else [])
        search = search if search.matches else self._search()
        search.add_preprint(preprint)
        yield search.check(self.key)
        yield from self._retraction([search.hits[0].work])

    def _search(self) -> Search:
        search = Search.run(self.csl, self.services)
        # A work with a wrong year or a slip in its title is real too.
        self.exists |= any(hit.relation < Relation.OTHER_AUTHORS for hit in search.hits)
        self.was_interrupted |= bool(search.outages) and not search.matches
        return search

    def _by_search(self) -> Iterator[Check]:
        search = self._search()
        yield search.check(self.key)
        if not (matches := search.matches):
            return
        # A retracted paper may have come out again, corrected, under the same title. That its
        # preprint still stands does not help it.
        equals = [hit for hit in matches if hit.relation is matches[0].relation]
        published = [hit for hit in equals if not is_preprint(hit.work.csl)]
        hits = published if published and venues_of(self.csl) else equals
        # Crossref's and OpenAlex's hits say so if they are retracted.
        if all(hit.work.retracted or hit.service == "Semantic Scholar" for hit in hits):
            yield from self._retraction([hit.work for hit in hits])

    def _retraction(self, records: list[Work]) -> Iterator[Check]:
        try:
            if not all(is_retracted(record, self.services) for record in records):
                return
        except Unavailable as error:
            yield not_checked(f"{self.key} may be retracted: {error.message}", error.hint)
            return
        hint = (
            "Cite another work. To discuss this one on purpose, put "
            "<!-- thesis-cite: ignore retracted-source --> in each paragraph that cites it."
        )
        article = "" if records[0].retracted else records[0].published_as
        which = f" in its published version, DOI {article}" if article else ""
        message = f"{self.key}, {Fingerprint.of(self.csl)}, was retracted{which}"
        yield Check(message, Code.RETRACTED_SOURCE, hint)


def check_record(key: str, name: str, entry: Csl, comparison: Comparison) -> Check:
    """Give the verdict on an entry against the record of its own identifier, which is `name`."""
    if comparison.differences:
        listed = "; ".join(map(str, comparison.differences))
        message = f"{key} differs from the record of {name} in {listed}"
        if comparison.is_mismatch:
            hint = "Correct the entry or its identifier. Either may be made up."
            return Check(message, Code.SOURCE_MISMATCH, hint)
        hint = "Compare both with the work itself, since records have faults too."
        if comparison.differs_in("authors"):
            hint += ' End a list that you have shortened with "others".'
        return Check(message, Code.SOURCE_DIFFERS, hint)
    if {"title", "book's title"}.isdisjoint(comparison.agreed):
        message = f"{key} is not checked: {name} exists, but the titles cannot be compared"
        return not_checked(message, f"Its record is {Fingerprint.of(comparison.record.csl)}.")
    return Check(f"The record of {name} exists. {comparison.summary(entry)}")


def doi_readings(written: str) -> list[str]:
    """Return the DOIs that a text may mean, the likeliest first."""
    match = re.search(DOI, re.sub(r"\\(?=\W|_)", "", written))
    doi = match[0].lower().rstrip(".,;") if match else ""
    bare = re.sub(r"[?#].*|[{}]", "", unquote(doi))
    bare = _AFTER_A_DOI.sub("", bare)
    # arXiv has one DOI for all versions of a preprint.
    bare = re.sub(r"v\d+$", "", bare) if bare.startswith(_ARXIV_DOI) else bare
    return list(dict.fromkeys(filter(None, [doi, bare])))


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

"""Whether links still lead somewhere: those of entries, and those in written notes."""

import html
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import unquote

from thesis_cite.bibliography.identity import PLACEHOLDER, bare_doi
from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Place, shorten
from thesis_cite.core.identifiers import DOI
from thesis_cite.markdown.binding import Binding, Note
from thesis_cite.markdown.patterns import written_addresses
from thesis_cite.markdown.prose import INLINE_NOTE
from thesis_cite.markdown.syntax import Syntax
from thesis_cite.services import Services
from thesis_cite.services.environment import Unavailable
from thesis_cite.sources.adopt.lists import sources_in
from thesis_cite.sources.verify.verdicts import Check, not_checked

# What comes along when a DOI is copied from a publisher's address or from BibTeX.
_AFTER_A_DOI = re.compile(r"(?i)(?:/(?:abstract|full|html|meta|e?pdf)|\.(?:full|pdf)|[/})\].,;])+$")
_NEXT_ADDRESS = re.compile(r"[,;|](?=https?://)")
_PUNCTUATION = ".,;:!?*_'’”“»"
# Within a link's brackets, final punctuation and spaces are the address's own.
_REST_OF_A_TARGET = re.compile(rf"[{_PUNCTUATION}]{{1,3}}(?=[)>])| [^<>\n]{{1,200}}(?=>\))")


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

"""Whether links still lead somewhere: those of entries, and those in written notes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from thesis_cite.bibliography.identify import PLACEHOLDER, bare_doi
from thesis_cite.diagnostics import Code, Place
from thesis_cite.diagnostics.hints import shorten
from thesis_cite.intake.adopt_notes import sources_in
from thesis_cite.manuscript.binding import Binding, Note
from thesis_cite.manuscript.chapter import Chapter
from thesis_cite.manuscript.keys import written_addresses
from thesis_cite.services import Services, Unavailable
from thesis_cite.verify.addresses import doi_readings, link_readings
from thesis_cite.verify.verdicts import Check, not_checked

_INLINE_NOTE = re.compile(r"\^\[(?:[^\[\]]|\[[^\[\]]*\])*\]")


@dataclass(frozen=True)
class Link:
    #: As it is written, and then as else it may be meant. Empty for a source without a link.
    readings: tuple[str, ...]
    place: Place
    #: None in an inline note.
    note: Note | None


def links_in_notes(binding: Binding) -> Iterator[Link]:
    def between(chapter: Chapter, start: int, end: int, note: Note | None) -> Iterator[Link]:
        for offset, address in written_addresses(chapter.visible[start:end]):
            rest = chapter.visible[start + offset + len(address) : end]
            readings = tuple(link_readings(address, rest))
            yield Link(readings, chapter.file.place(start + offset), note)

    for note in filter(binding.used.__contains__, binding.notes):
        yield from between(note.chapter, note.definition.body_start, note.definition.end, note)
    for chapter in binding.chapters:
        for match in _INLINE_NOTE.finditer(chapter.prose):
            yield from between(chapter, *match.span(), None)


def sources_without_links(binding: Binding) -> Iterator[tuple[Link, Check]]:
    for note in filter(binding.used.__contains__, binding.notes):
        if not note.addresses and sources_in(note):
            message = "the source in this note is not checked: it has no link and no entry"
            hint = "`thesis-cite adopt` turns it into an entry, which is looked up."
            yield Link((), note.place, note), not_checked(message, hint)


def check_placeholder(address: str) -> Check | None:
    if not PLACEHOLDER.search(address):
        return None
    hint = "Check that the source exists, and enter its real address."
    return Check(f"{shorten(address, 100)} is a placeholder", Code.PLACEHOLDER_SOURCE, hint)


def check_link(readings: Sequence[str], services: Services, name: str = "the link") -> Check:
    """A DOI is asked for at doi.org: its publisher's site would turn a robot away."""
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

"""Whether links still lead somewhere: those of entries, and those in written notes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from thesis_cite.bibliography.identify import PLACEHOLDER, bare_doi
from thesis_cite.diagnostics import Code, Place
from thesis_cite.diagnostics.hints import shorten
from thesis_cite.manuscript.binding import Binding, Note
from thesis_cite.manuscript.chapter import Chapter
from thesis_cite.manuscript.keys import written_addresses
from thesis_cite.services import Services, Unavailable
from thesis_cite.verify.verdicts import Check, not_checked

_INLINE_NOTE = re.compile(r"\^\[(?:[^\[\]]|\[[^\[\]]*\])*\]")


@dataclass(frozen=True)
class Link:
    address: str
    place: Place
    #: None in an inline note.
    note: Note | None


def links_in_notes(binding: Binding) -> Iterator[Link]:
    def between(chapter: Chapter, start: int, end: int, note: Note | None) -> Iterator[Link]:
        for offset, address in written_addresses(chapter.visible[start:end]):
            yield Link(address, chapter.file.place(start + offset), note)

    for note in filter(binding.used.__contains__, binding.notes):
        yield from between(note.chapter, note.definition.body_start, note.definition.end, note)
    for chapter in binding.chapters:
        for match in _INLINE_NOTE.finditer(chapter.prose):
            yield from between(chapter, *match.span(), None)


def check_placeholder(address: str) -> Check | None:
    if not PLACEHOLDER.search(address):
        return None
    hint = "Check that the source exists, and enter its real address."
    return Check(f"{shorten(address, 100)} is a placeholder", Code.PLACEHOLDER_SOURCE, hint)


def check_link(address: str, services: Services, name: str = "the link") -> Check:
    """A DOI is asked for at doi.org: its publisher's site would turn a robot away."""
    shown = shorten(address, 120)
    try:
        if doi := bare_doi(re.sub(r"[?#].*", "", address)):
            if _doi_exists(doi, services):
                return Check(f"The DOI {doi} exists.")
            hint = "Check it for a typing error. It may be made up."
            return Check(f"the DOI {doi} does not exist", Code.SOURCE_NOT_FOUND, hint)
        if services.web.exists(address if "://" in address else f"https://{address}"):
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

"""The PDFs that the writer has put into `sources/` under names of their own."""

from dataclasses import replace
from pathlib import Path

from thesis_cite.core.cache import Cache, content_digest, digest
from thesis_cite.core.diagnostics import InputError
from thesis_cite.core.files import SOURCES, is_file
from thesis_cite.core.progress import Progress
from thesis_cite.core.text import display_name
from thesis_cite.drafting.author import Author
from thesis_cite.markdown.patterns import ID
from thesis_cite.project.loading import Project
from thesis_cite.project.registry.registry import Registry
from thesis_cite.services import Services
from thesis_cite.sources.adding import Finder, FoundWork, Upload, enter
from thesis_cite.sources.fulltext.library import Library
from thesis_cite.sources.fulltext.pdf import read_bytes, read_pdf
from thesis_cite.sources.identifying import PAGES


def unregistered_pdfs(project: Project, progress: Progress) -> list[Path]:
    """The readable ones, each once. Registering copies a file, so its original is known by text."""
    library, bibliography = Library(project), project.bibliography
    # Not the hidden `._` companions that a Mac leaves.
    pdfs = sorted(filter(is_file, (project.root / SOURCES).glob("[!.]*.[pP][dD][fF]")))
    named = {library.path(key) for key in bibliography}
    loose = [path for path in pdfs if path not in named and not bibliography.owners(path.stem)]
    if not loose:
        return []
    # Highlights and comments change a file, but not its text.
    seen = {_opening(path, Progress()) for path in pdfs if path in named}
    found = []
    for path in progress.over("Reading your PDFs", loose):
        if ID.fullmatch(path.stem):
            progress.say(f"{display_name(path)} is not used: no entry has that ID. Rename it.")
        elif not bibliography.owners(_registered_as(project.root, path)):
            if (opening := _opening(path, progress)) and opening not in seen:
                found.append(path)
            seen.add(opening)
    return found


def register_pdfs(
    project: Project,
    paths: list[Path],
    services: Services,
    author: Author | None,
    progress: Progress,
) -> list[FoundWork]:
    """An unreadable one does not keep out the others."""
    finder = Finder(Registry(project), services, author.ask if author else None)
    works: dict[Path, FoundWork] = {}
    for path in progress.over("Registering your PDFs", paths):
        name = display_name(path)
        try:
            # A writer with a local model and no network can still draft from their own PDFs.
            works[path] = finder.of_pdf(Upload(name, read_bytes(path, name)), in_outage=True)
        except InputError as error:
            progress.say(f"{name} is not registered: {error.diagnostics[0].message}.")
    if works:
        enter(project.root, list(works.values()))
    for path, work in works.items():
        _shelf(project.root).put(digest(content_digest(path)), work.key.encode())
        progress.say(" ".join([f"{display_name(path)} is {work.key}.", *work.remarks]))
    return [replace(work, pdf=None, remarks=[]) for work in works.values()]


def _opening(path: Path, progress: Progress) -> str:
    """A digest of the first pages' text. Empty if there is none."""
    name = display_name(path)
    try:
        return digest(read_pdf(read_bytes(path, name), name, PAGES).pages)
    except InputError as error:
        progress.say(f"{name} is not used: {error.diagnostics[0].message}.")
        return ""


def _registered_as(root: Path, path: Path) -> str:
    """A second copy of a known work is not copied, so only this tells that it was looked at."""
    return (_shelf(root).get(digest(content_digest(path))) or b"").decode(errors="replace")


def _shelf(root: Path) -> Cache:
    return Cache.of(root).namespace("own-pdfs")

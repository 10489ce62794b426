"""Finds a work's full text: an open copy, or a PDF that the writer has put into `sources/`."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from thesis_cite.bibliography.identity import doi_of, have_one_title, surnames
from thesis_cite.bibliography.model import Csl
from thesis_cite.bibliography.text import fold
from thesis_cite.core.cache import Cache, content_digest, digest
from thesis_cite.core.diagnostics import InputError
from thesis_cite.core.files import SOURCES, is_file
from thesis_cite.core.progress import Progress
from thesis_cite.core.text import display_name
from thesis_cite.drafting.author import Author
from thesis_cite.drafting.research.searching import TELLING_WORDS, Candidate, is_retracted, joined
from thesis_cite.markdown.patterns import ID
from thesis_cite.project.loading import Project
from thesis_cite.project.registry.registry import Registry
from thesis_cite.services import Services
from thesis_cite.services.catalogues.work import Work
from thesis_cite.services.environment import Unavailable
from thesis_cite.services.web import WebPage
from thesis_cite.sources.adding import Finder, FoundWork, Upload, enter
from thesis_cite.sources.evidence.passages import coverage
from thesis_cite.sources.fulltext.library import Library, full_text_of
from thesis_cite.sources.fulltext.pdf import is_pdf, read_bytes, read_pdf
from thesis_cite.sources.identifying import PAGES, describe_page, is_titled

MAX_FILE_BYTES = 50_000_000
MOST_LINKS = 5

_WORDS_OF_A_PAGE = 50
# A search engine cuts a title short, and adds the site's name.
_SHARE_OF_A_TITLE = 0.6
_REGISTERED = "own-pdfs"
_HTML = ("text/html", "application/xhtml+xml")


@dataclass(frozen=True)
class Fetched:
    csl: Csl
    data: bytes = field(default=b"", repr=False)
    suffix: str = ""


class Fetcher:
    """Downloads the full texts of candidates. Threads may share one."""

    def __init__(self, services: Services) -> None:
        self._services = services
        #: One for each thing that went wrong, however often.
        self.remarks: dict[str, str] = {}

    def fetch(self, candidate: Candidate) -> Fetched | None:
        """Fetch a work. A closed one has no data, and one that must not be cited gives None."""
        work = candidate.work
        if candidate.is_web and not doi_of(work.csl):
            page = self._web_source(work.csl)
            if page is None or not doi_of(page.csl):
                return page
            # A publisher's page about a paper is not the paper.
            work = Work(page.csl)
        if not candidate.is_vetted and (doi := doi_of(work.csl)):
            record = self._record(doi)
            if record and is_retracted(record):
                return None
            if record and (candidate.is_web or have_one_title(record.csl, work.csl)):
                work = joined(record, work)
            elif record or candidate.is_web:
                return None  # the DOI is another work's, or only a search engine vouches for it
        for url in self._links(work):
            if (download := self._get(url)) and _is_the_pdf(download.data, work.csl):
                return Fetched(work.csl, download.data, ".pdf")
        return Fetched(work.csl)

    def _record(self, doi: str) -> Work | None:
        """Look up a DOI at a service that knows of retractions. This counts as no search."""
        failure = None
        for service in (self._services.openalex, self._services.crossref):
            try:
                if record := service.work(doi):
                    return record
            except Unavailable as error:
                failure = error
        if failure:
            self.remarks["retractions"] = (
                f"Some works were not checked for retraction: {failure.message}. "
                "Run `thesis-cite verify` later."
            )
        return None

    def _links(self, work: Work) -> Iterator[str]:
        tried = work.pdf_urls[:MOST_LINKS]
        yield from tried
        if doi := doi_of(work.csl):
            try:
                more = self._services.unpaywall.pdf_urls(doi)
            except Unavailable as error:
                self.remarks["unpaywall"] = f"Unpaywall was left out: {error.cause}. {error.hint}"
            else:
                yield from [url for url in more if url not in tried][:MOST_LINKS]

    def _get(self, url: str) -> WebPage | None:
        with contextlib.suppress(Unavailable):
            page = self._services.web.get(url)
            if page and len(page.data) <= MAX_FILE_BYTES:
                return page
        return None

    def _web_source(self, hit: Csl) -> Fetched | None:
        page = self._get(hit["URL"])
        if page and is_pdf(page.data):
            csl = hit | {"type": "document"}
            return Fetched(csl, page.data, ".pdf") if _is_the_pdf(page.data, hit) else None
        if page is None or page.content_type not in _HTML:
            return None
        own = describe_page(page.text, hit["URL"])
        fetched = Fetched(hit | own)
        if doi_of(own):
            return fetched
        data = page.text.encode(errors="replace")
        # The mark overrules the encoding that the page declares.
        data = data if data == page.data else b"\xef\xbb\xbf" + data
        text = _text(data, ".html", fetched.csl)
        # A login or a cookie wall comes with status 200 too.
        is_it = coverage(hit["title"], f"{own.get('title', '')} {text}") >= _SHARE_OF_A_TITLE
        if is_it and len(text.split()) >= _WORDS_OF_A_PAGE:
            return replace(fetched, data=data, suffix=".html")
        return None


def _is_the_pdf(data: bytes, csl: Csl) -> bool:
    if not is_pdf(data):
        return False
    try:
        pdf = read_pdf(data, "download.pdf", PAGES)
    except InputError:
        return False
    opening, names = fold(" ".join(pdf.pages)), surnames(csl)
    # A short title may be a mere heading in another work.
    is_telling = len(csl["title"].split()) >= TELLING_WORDS
    is_theirs = is_telling or any(fold(name) in opening for name in names)
    return is_theirs and is_titled(pdf, csl["title"]) and bool(_text(data, ".pdf", csl))


def _text(data: bytes, suffix: str, csl: Csl) -> str:
    """Return a download's text, or nothing if drafting could not read it."""
    try:
        pages = full_text_of("", data, f"download{suffix}", csl).pages
    except InputError:
        return ""
    return " ".join(page.text for page in pages)


def unregistered_pdfs(project: Project, progress: Progress) -> list[Path]:
    """Return the readable PDFs in `sources/` that have no entry. A copy is known by its text."""
    library, bibliography = Library(project), project.bibliography
    # Not the hidden `._` companions that a Mac leaves.
    pdfs = sorted(filter(is_file, (project.root / SOURCES).glob("[!.]*.[pP][dD][fF]")))
    named = {library.path(key) for key in bibliography}
    loose = [path for path in pdfs if path not in named and not bibliography.owners(path.stem)]
    if not loose:
        return []
    # Highlights and comments change a file, but not its text.
    seen = {_opening(path, Progress()) for path in pdfs if path in named}
    found, cache = [], Cache.of(project.root).namespace(_REGISTERED)
    for path in progress.over("Reading your PDFs", loose):
        if ID.fullmatch(path.stem):
            progress.say(f"{display_name(path)} is not used: no entry has that ID. Rename it.")
            continue
        # A second copy of a known work is not copied, so only the cache tells that it was read.
        key = cache.get(digest(content_digest(path))) or b""
        if not bibliography.owners(key.decode(errors="replace")):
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
    """Add entries for the writer's PDFs. An unreadable one does not keep out the others."""
    finder = Finder(Registry(project), services, author.ask if author else None)
    works: dict[Path, FoundWork] = {}
    for path in progress.over("Registering your PDFs", paths):
        name = display_name(path)
        try:
            # A writer with a local model and no network can still draft from their own PDFs.
            works[path] = finder.of_pdf(Upload(name, read_bytes(path, name)), in_outage=True)
        except InputError as error:
            progress.say(f"{name} is not registered: {error}.")
    if works:
        enter(project.root, list(works.values()))
    cache = Cache.of(project.root).namespace(_REGISTERED)
    for path, work in works.items():
        cache.put(digest(content_digest(path)), work.key.encode())
        progress.say(" ".join([f"{display_name(path)} is {work.key}.", *work.remarks]))
    return [replace(work, pdf=None, remarks=[]) for work in works.values()]


def _opening(path: Path, progress: Progress) -> str:
    """Return a digest of the first pages' text, or nothing if there is none."""
    name = display_name(path)
    try:
        return digest(read_pdf(read_bytes(path, name), name, PAGES).pages)
    except InputError as error:
        progress.say(f"{name} is not used: {error}.")
        return ""

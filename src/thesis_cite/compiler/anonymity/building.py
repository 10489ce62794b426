"""Builds the anonymous copy, and reports what may still give its writer away."""

import base64
import io
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import panflute as pf

from thesis_cite.compiler.anonymity.headings import may_be_personal
from thesis_cite.compiler.anonymity.images import pages_of, without_metadata
from thesis_cite.compiler.anonymity.manuscript import without_names
from thesis_cite.compiler.anonymity.names import Names
from thesis_cite.compiler.build import run_build
from thesis_cite.compiler.final_tree import NO_FILES
from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic, InputError, Place, Report
from thesis_cite.core.files import find_file, image_type
from thesis_cite.core.regex import regex
from thesis_cite.core.text import start_of
from thesis_cite.markdown.apparatus import PAPER
from thesis_cite.markdown.nodes import CITATION, COMMENT_END, COMMENT_START, entry_key
from thesis_cite.markdown.rules import apply_rules
from thesis_cite.markdown.syntax import Syntax
from thesis_cite.markdown.tree import (
    Attributed,
    Element,
    Flat,
    Parents,
    has_class,
    lists,
    meta,
    place_of,
    plain_text,
    rewrite,
)
from thesis_cite.project.loading import Project
from thesis_cite.writers.formats import Built, Format
from thesis_cite.writers.images import read_image
from thesis_cite.writers.job import Files, private_keys
from thesis_cite.writers.review import change_of

_COMMENTS = frozenset((COMMENT_START, COMMENT_END))
_RAW_IMAGE = regex(r"\\include(?:graphics|svg|pdf)\b|(?<![\w.-])image\(|(?i:<img\s)")
_KEY_LISTS = ("data-cites", "keys")
_MEDIA = {"jpg": "image/jpeg", "svg": "image/svg+xml", "pdf": "application/pdf"}
_HIDE = 'Reword it, or hide it: [text]{.content-hidden when-meta="anonymous"}.'
_DECIDE = (
    'Leave it out in a div, ::: {.content-hidden when-meta="anonymous"}, or keep it by '
    "<!-- thesis-cite: ignore names-author --> above its heading."
)
_Text = pf.Code | pf.CodeBlock | pf.Math | pf.RawInline | pf.RawBlock


def build_anonymously(
    project: Project,
    formats: Mapping[Path, Format],
    *,
    draft: bool,
    only: int | None = None,
    prepare: Callable[[pf.Doc], None] | None = None,
    also_named: Sequence[Syntax] = (),
) -> Built:
    """Do as `run_build` does, for the anonymous copy. Without formats, only check it.

    `prepare` gets the cleaned tree. The people in the settings of `also_named` are looked for too.
    """
    if project.faults:
        return run_build(project, formats)
    copy = without_names(project)
    if copy.faults:
        raise InputError(*copy.faults)
    scrubber = _Scrubber(copy, Names.of([*project.chapters, *also_named]))

    def scrub(doc: pf.Doc) -> None:
        scrubber.scrub(doc)
        if prepare:
            prepare(doc)

    built = run_build(
        copy,
        formats or NO_FILES,
        draft=draft or not formats,
        only=only,
        prepare=scrub,
    )
    faults = scrubber.faults or list(scrubber.search_files(built.files))
    found = (*built.report.diagnostics, *dict.fromkeys(faults))
    report = Report(apply_rules(found, copy.chapters, copy.settings.rules), built.report.summary)
    return replace(built, report=report, files={} if report.errors and not draft else built.files)


class _Scrubber:
    def __init__(self, project: Project, names: Names) -> None:
        self.faults: list[Diagnostic] = []
        self._project, self._names = project, names
        self._cleaned: dict[str, tuple[str, list[str]]] = {}
        self._papers: set[str] = set()

    def scrub(self, doc: pf.Doc) -> None:
        """Clean the final tree's images and review marks, and report the names left in it."""
        # A comment may name anyone, and its words were never meant for this reader.
        rewrite(doc, pf.Span, lambda span: None if _COMMENTS.isdisjoint(span.classes) else [])
        settings = self._project.settings
        is_all_read = settings.layout.templates or settings.filters or settings.pandoc_args
        unprinted = set() if is_all_read else {id(meta(doc)[key]) for key in private_keys(doc)}
        keys: list[str] = []
        for items, parents in lists(doc):
            if not unprinted.isdisjoint(map(id, parents[:3])):
                continue
            for item in items.list:
                keys += _sources_named(item)
                if isinstance(item, pf.Image):
                    self._clean_image(item, parents)
                if isinstance(item, pf.RawInline | pf.RawBlock) and _RAW_IMAGE.search(item.text):
                    message = "an image in raw code keeps its metadata, which may name you"
                    self._report(place_of(item), message, "Write it as ![caption](file.png).")
                if isinstance(item, pf.Header):
                    self._check_heading(item)
                if isinstance(item, Attributed):
                    self._clean_attributes(item)
            is_cited = any(has_class(p, CITATION) or has_class(p, "csl-entry") for p in parents)
            self._search_text(items.list, is_cited=is_cited)
        for source in self._project.bibliography.select(keys):
            if self._names.is_own_work(source.csl):
                hint = "Cite it as you would another's work, or hide the sentence that cites it."
                self._report(source.place, f"{source.id} is cited, and names the writer", hint)
        for key, texts in settings.layout.fields.items():
            if found := self._names.of_anyone.search(" ".join(texts)):
                place = getattr(self._project.values.get(key), "place", Place())
                self._report(place, f"{key} names {found[0]}", "Take the name out.")
        for setting in settings.layout.templates.values():
            path = find_file(setting.text(), [self._project.root])
            if path and (name := self._writer_in(path.read_bytes())):
                self._report(setting.place, f"{path.name} names {name}", "Take the name out.")

    def search_files(self, files: Files) -> Iterator[Diagnostic]:
        """Find the writer in what the tree does not hold, such as a filter's own text."""
        for path, data in files.items():
            pages = pages_of(data) if path.suffix == ".pdf" else []
            if name := self._writer_in(data, path.name, *pages):
                hint = "Look at its name, and at your own templates, filters and style sheets."
                yield Diagnostic(Code.NAMES_AUTHOR, start_of(path), f"this file names {name}", hint)

    def _writer_in(self, data: bytes, *more: str) -> str | None:
        texts = [*more, *(part.decode(errors="replace") for part in _unpacked(data))]
        return next((found[0] for found in map(self._names.of_writer.search, texts) if found), None)

    def _search_text(self, items: list[Element], *, is_cited: bool) -> None:
        flat = Flat(items, lambda item: item.text if isinstance(item, _Text) else None)
        # Anyone may cite a supervisor or a namesake. One's own works are reported at their entries.
        pattern = self._names.of_writer if is_cited else self._names.of_anyone
        for found in pattern.finditer(flat.text):
            place = place_of(flat.origin(*found.span()))
            if not is_cited or place.file:
                self._report(place, f"the text names {' '.join(found[0].split())}", _HIDE)

    def _check_heading(self, heading: pf.Header) -> None:
        title = plain_text(heading.content.list).strip()
        if may_be_personal(title, heading.level):
            self._report(place_of(heading), f'"{title}" is kept, but may be personal', _DECIDE)

    def _clean_attributes(self, element: Attributed) -> None:
        if change_of(element):
            # Without an author, Word would show the name of whoever made the reference document.
            element.attributes["author"] = "Anonymous"
            element.attributes.pop("initials", None)
        texts = [value for name, value in element.attributes.items() if name not in _KEY_LISTS]
        texts += [element.title] if isinstance(element, pf.Link | pf.Image) else []
        if isinstance(element, pf.Link) and not element.url.startswith("#"):
            texts.append(unquote(element.url))
        found = self._names.of_anyone.search("\n".join(texts))
        if found and (place := place_of(element)).file:
            self._report(place, f"an address or an attribute names {found[0]}", _HIDE)

    def _clean_image(self, image: pf.Image, parents: Parents) -> None:
        """Put the cleaned file into the URL, so that no output shows its name or its folder."""
        url, place = image.url, place_of(image)
        name = "this image" if url.startswith("data:") else Path(url).name
        try:
            if url not in self._cleaned:
                data = without_metadata(read_image(url))
                kind = image_type(data) or ""
                media = _MEDIA.get(kind, f"image/{kind}")
                encoded = base64.b64encode(data).decode()
                self._cleaned[url] = f"data:{media};base64,{encoded}", pages_of(data)
        except (OSError, ValueError) as error:
            message = f"the metadata of {name} cannot be taken out: {error}"
            self._report(place, message, "Save it again, as PNG or JPEG.")
            return
        image.url, pages = self._cleaned[url]
        hint = 'Hide it in a div: ::: {.content-hidden when-meta="anonymous"}'
        if url in self._papers:
            return
        if any(has_class(parent, PAPER) for parent in parents):
            self._papers.add(url)
            self._report(place, f"the paper {name} gives its authors away", hint)
        elif found := self._names.of_anyone.search(" ".join(" ".join(pages).split())):
            self._report(place, f"{name} names {found[0]}", hint)

    def _report(self, place: Place, message: str, hint: str) -> None:
        place = place if place.file else self._project.chapters[0].file.place(0)
        self.faults.append(Diagnostic(Code.NAMES_AUTHOR, place, message, hint))


def _sources_named(element: Element) -> list[str]:
    if isinstance(element, pf.Citation):
        return [element.id]
    if not isinstance(element, pf.Div | pf.Span):
        return []
    entry = [entry_key(element.identifier)] if has_class(element, "csl-entry") else []
    return entry + [key for name in _KEY_LISTS for key in element.attributes.get(name, "").split()]


def _unpacked(data: bytes) -> list[bytes]:
    if not (data.startswith(b"PK") and zipfile.is_zipfile(io.BytesIO(data))):
        return [data]
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return [archive.read(name) for name in archive.namelist()]

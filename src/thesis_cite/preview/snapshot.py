"""The project at one moment, built as a draft, with what the page needs to point into it."""

import contextlib
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import lxml.html

from thesis_cite.diagnostics import (
    Code,
    Diagnostic,
    InputError,
    Place,
    Report,
    ThesisCiteError,
    ToolError,
)
from thesis_cite.drafting.brief import read_brief
from thesis_cite.drafting.outline import OUTLINE_FILES
from thesis_cite.evidence.fulltext import Library
from thesis_cite.evidence.record import read_evidence
from thesis_cite.pipeline import run_build
from thesis_cite.preview.mapping import Block, mark_blocks, source_blocks
from thesis_cite.project import Overrides, Project, load_project
from thesis_cite.registry.catalogue import Catalogue
from thesis_cite.render.formats import Format
from thesis_cite.verify.quotes import QuoteChecker
from thesis_cite.verify.statements import Statement, find_statements

# The frame's sandbox and the page's policy stop all of these. They go, so that none shows or tries.
_ACTIVE = "//script | //meta | //base | //link | //iframe | //frame | //object | //embed"


@dataclass(frozen=True)
class Heading:
    level: int
    text: str
    id: str


@dataclass
class Snapshot:
    revision: int = 0
    project: Project | None = None
    report: Report = field(default_factory=Report)
    html: str = ""
    title: str = ""
    headings: Sequence[Heading] = ()
    blocks: Sequence[Block] = ()

    @property
    def loaded(self) -> Project:
        """Raises InputError if the project cannot be read."""
        if self.project is None:
            faults = self.report.diagnostics
            raise InputError(*faults) if faults else ToolError("the project could not be loaded")
        return self.project

    @cached_property
    def catalogue(self) -> Catalogue:
        return Catalogue(self.loaded)

    @cached_property
    def statements(self) -> list[Statement]:
        return find_statements(self.loaded.binding)

    @cached_property
    def checker(self) -> QuoteChecker:
        project = self.loaded
        return QuoteChecker(project.bibliography, Library(project), read_evidence(project.root))

    @property
    def target(self) -> int | None:
        with contextlib.suppress(ThesisCiteError, InputError):
            brief = read_brief(self.loaded)
            return brief.words if brief.has_length or brief.type else None
        return None

    def block_at(self, place: Place) -> int | None:
        lines = self._lines.get(place.file or "", [])
        at = bisect_right(lines, place.line or 0, key=lambda pair: pair[0])
        return lines[at - 1][1] if at else None

    @cached_property
    def _lines(self) -> dict[str, list[tuple[int, int]]]:
        lines: dict[str, list[tuple[int, int]]] = {}
        for index, block in enumerate(self.blocks):
            file = block.chapter.file
            lines.setdefault(file.name, []).append((file.place(block.start).line or 0, index))
        return lines


def take_snapshot(root: Path, last: Snapshot) -> Snapshot:
    """While the project cannot be built, the last page stays, but nothing points into it."""
    snapshot = Snapshot(last.revision + 1, html=last.html, title=last.title, headings=last.headings)
    try:
        snapshot.project = project = load_project([root], Overrides(cache=True), empty=True)
        texts = (
            c
            for c in project.chapters
            if not c.is_settings and c.file.path.name not in OUTLINE_FILES
        )
        if not any(texts):
            return Snapshot(snapshot.revision, project)
        built = run_build(
            project, {(output := root / "build" / "preview.html"): Format("html")}, draft=True
        )
    except InputError as error:
        snapshot.report = Report(error.diagnostics)
    except (ThesisCiteError, OSError) as error:
        fault = Diagnostic(Code.UNREADABLE_FILE, Place(), str(error), getattr(error, "hint", ""))
        snapshot.report = Report((fault,))
    else:
        snapshot.report, snapshot.blocks = built.report, source_blocks(project.chapters)
        _dress(snapshot, built.files[output])
    return snapshot


def _dress(snapshot: Snapshot, html: bytes) -> None:
    parser = lxml.html.HTMLParser(encoding="utf-8", huge_tree=True)
    page: Any = lxml.html.document_fromstring(html, parser)
    for element in page.xpath(_ACTIVE):
        element.drop_tree()
    for element in page.iter("img", "form"):
        element.attrib.pop("name", "")  # it would hide the document's own member of that name
    mark_blocks(page, snapshot.blocks)
    titles = (element for element in page.iter("h1", "h2", "h3") if element.get("id"))
    snapshot.headings = [
        Heading(int(element.tag[1]), element.text_content(), element.get("id", ""))
        for element in titles
        if not element.get("id", "").endswith("-title")
    ]
    snapshot.title = page.findtext("head/title") or ""
    snapshot.html = lxml.html.tostring(page, encoding="unicode", doctype="<!DOCTYPE html>")

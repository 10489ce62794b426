"""The sources, their full texts, and the evidence behind a citation."""

import contextlib
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field

from thesis_cite.diagnostics import InputError, UsageError
from thesis_cite.evidence.fulltext import Library
from thesis_cite.evidence.index import PassageIndex
from thesis_cite.intake.adding import Upload, add_sources
from thesis_cite.intake.identifiers import Identifier, parse_identifier
from thesis_cite.preview.routes.shared import Body, Current
from thesis_cite.preview.session import Session
from thesis_cite.preview.snapshot import Snapshot
from thesis_cite.registry.catalogue import marker_for
from thesis_cite.verify.memory import recall_verdict
from thesis_cite.verify.statements import Statement
from thesis_cite.verify.verdicts import Check, Status, Verdict

router = APIRouter()

_PDF_BODY = {"content": {"application/pdf": {"schema": {"type": "string", "format": "binary"}}}}


class Source(BaseModel):
    id: str
    marker: str
    reference: str
    cited: int
    has_text: bool
    status: Status | None = Field(description="From the last `verify` that looked the entry up.")
    findings: list[str]


class Evidence(BaseModel):
    source: Source
    status: Status | None = Field(description="None: the passage is only the nearest by its words.")
    findings: list[str]
    passage: str
    page: str | None
    sheet: int | None


class Wanted(Body):
    identifier: str = Field(
        description="A DOI, an arXiv ID, an ISBN, a PubMed ID or a URL.", max_length=2000
    )


class Added(BaseModel):
    id: str
    marker: str
    is_new: bool
    remarks: list[str]


@router.get("/sources")
def sources(
    session: Current, q: str = "", limit: Annotated[int, Query(ge=1)] = 100
) -> list[Source]:
    """Those that hold every word of `q`."""
    snapshot = session.snapshot()
    library = Library(snapshot.loaded)
    return [_source(snapshot, library, key) for key in snapshot.catalogue.search(q)[:limit]]


@router.post("/sources", status_code=201)
def add(session: Current, wanted: Wanted) -> Added:
    """As `thesis-cite add`."""
    if (identifier := parse_identifier(wanted.identifier)) is None:
        raise UsageError(
            "this is no identifier", "Give a DOI, an arXiv ID, an ISBN, a PMID or a URL."
        )
    return _add(session, identifier)


@router.post("/sources/pdf", status_code=201, openapi_extra={"requestBody": _PDF_BODY})
async def add_pdf(session: Current, request: Request, name: str = "upload.pdf") -> Added:
    """The body is the file. `name` appears only in messages."""
    return await run_in_threadpool(_add, session, Upload(name, await request.body()))


@router.get("/sources/{key:path}/text", response_class=FileResponse)
def full_text(session: Current, key: str) -> FileResponse:
    """The PDF, or any other full text as plain text."""
    project = session.snapshot().loaded
    path = Library(project).path(key) if key in project.bibliography else None
    if path is None or not _is_inside(path, session.root):
        raise HTTPException(404, "the project holds no full text of this source")
    if path.suffix.lower() != ".pdf":
        return FileResponse(path, media_type="text/plain")
    # Under the page's own policy, a browser would not start its viewer.
    return FileResponse(
        path,
        media_type="application/pdf",
        headers={"Content-Security-Policy": "frame-ancestors 'none'"},
    )


@router.get("/evidence")
def evidence(
    session: Current,
    key: str,
    revision: int,
    block: int | None = None,
    nth: Annotated[int, Query(ge=0)] = 0,
) -> Evidence:
    """For the `nth` citation of a source in a paragraph, counted from 0."""
    snapshot = session.snapshot(revision)
    key = snapshot.catalogue.resolve(key)
    statement = _statement(snapshot, key, block, nth)
    checks = [c for c in snapshot.checker.checks(statement) if c.key == key] if statement else []
    best = next((check for check in checks if check.passage), None)
    best = best or (statement and _nearest(snapshot, key, statement.sentence)) or Check("")
    return Evidence(
        source=_source(snapshot, snapshot.checker.library, key),
        status=Verdict(statement.chapter.file.place(0), checks).status
        if statement and checks
        else None,
        findings=[check.message for check in checks],
        passage=best.passage,
        page=best.page,
        sheet=best.sheet,
    )


def _source(snapshot: Snapshot, library: Library, key: str) -> Source:
    catalogue, project = snapshot.catalogue, snapshot.loaded
    status, findings = recall_verdict(project.root, project.bibliography[key].csl)
    return Source(
        id=key,
        marker=marker_for(key),
        reference=catalogue.reference(key),
        cited=len(catalogue.places.get(key, ())),
        has_text=library.path(key) is not None,
        status=status,
        findings=findings,
    )


def _statement(snapshot: Snapshot, key: str, block: int | None, nth: int) -> Statement | None:
    if block is None or not 0 <= block < len(snapshot.blocks):
        return None
    within, owners = snapshot.blocks[block], snapshot.loaded.bibliography.owners
    found = [
        statement
        for statement in snapshot.statements
        if statement.chapter is within.chapter and within.start <= statement.start < within.end
        if any(key in owners(citation.key) for citation in statement.citations)
    ]
    return found[nth] if nth < len(found) else None


def _nearest(snapshot: Snapshot, key: str, sentence: str) -> Check | None:
    checker = snapshot.checker
    text = checker.full_text(key)
    with (
        contextlib.suppress(InputError),
        PassageIndex(snapshot.loaded.root, name="hovered") as index,
    ):
        index.update(checker.excerpts(key) if isinstance(text, str) else [text])
        for passage in index.search(sentence, limit=1):
            return Check("", passage=passage.text, page=passage.page, sheet=passage.sheet)
    return None


def _add(session: Session, wanted: Identifier | Upload) -> Added:
    (work,) = add_sources(session.root, [wanted]).works
    return Added(id=work.key, marker=marker_for(work.key), is_new=work.is_new, remarks=work.remarks)


def _is_inside(path: Path, root: Path) -> bool:
    return path.resolve().is_relative_to(root.resolve())

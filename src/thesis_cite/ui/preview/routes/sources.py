"""The sources and their full texts."""

from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field

from thesis_cite.core.diagnostics import UsageError
from thesis_cite.project.registry.catalogue import marker_for
from thesis_cite.sources.adding import Upload, add_sources
from thesis_cite.sources.identifying import Identifier, parse_identifier
from thesis_cite.sources.verify.verdicts import Status, recall_verdict
from thesis_cite.ui.preview.routes import Body, Current
from thesis_cite.ui.preview.session import Session
from thesis_cite.ui.preview.snapshot import Snapshot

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
    keys = snapshot.catalogue.search(q)[:limit]
    return [describe_source(session, snapshot, key) for key in keys]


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
    if (path := _text_path(session, session.snapshot(), key)) is None:
        raise HTTPException(404, "the project holds no full text of this source")
    if path.suffix.lower() != ".pdf":
        return FileResponse(path, media_type="text/plain")
    # Under the page's own policy, a browser would not start its viewer.
    return FileResponse(
        path,
        media_type="application/pdf",
        headers={"Content-Security-Policy": "frame-ancestors 'none'"},
    )


def describe_source(session: Session, snapshot: Snapshot, key: str) -> Source:
    catalogue, project = snapshot.catalogue, snapshot.loaded
    status, findings = recall_verdict(project.root, project.bibliography[key].csl)
    return Source(
        id=key,
        marker=marker_for(key),
        reference=catalogue.reference(key),
        cited=len(catalogue.places.get(key, ())),
        has_text=_text_path(session, snapshot, key) is not None,
        status=status,
        findings=findings,
    )


def _text_path(session: Session, snapshot: Snapshot, key: str) -> Path | None:
    path = snapshot.library.path(key) if key in snapshot.loaded.bibliography else None
    return path if path and session.holds(path) else None


def _add(session: Session, wanted: Identifier | Upload) -> Added:
    (work,) = add_sources(session.root, [wanted], in_outage=True).works
    return Added(id=work.key, marker=marker_for(work.key), is_new=work.is_new, remarks=work.remarks)

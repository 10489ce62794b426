"""The thesis as it is now."""

import asyncio
import time

from fastapi import APIRouter
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from thesis_cite.core.codes import Code, Severity
from thesis_cite.core.diagnostics import Diagnostic, UsageError
from thesis_cite.services.models import is_configured
from thesis_cite.ui.preview.routes import Current
from thesis_cite.ui.preview.snapshot import Heading, Snapshot

router = APIRouter()

_WAIT_SECONDS = 25
_POLL_SECONDS = 0.02


class Fault(BaseModel):
    code: Code
    severity: Severity
    file: str | None
    line: int | None
    column: int | None
    message: str
    hint: str
    block: int | None


class Document(BaseModel):
    revision: int
    title: str
    html: str = Field(description="A whole page. Each paragraph has its number in `data-block`.")
    is_outdated: bool = Field(description="A fault stops the build, so `html` is an earlier one.")
    headings: list[Heading]
    words: int
    target: int | None
    has_model: bool
    diagnostics: list[Fault]


@router.get("/document")
async def document(session: Current, after: int | None = None) -> Document:
    """The draft build. With `after`, it waits up to 25 s for another revision than that."""
    deadline = time.monotonic() + _WAIT_SECONDS
    while session.revision == after and time.monotonic() < deadline and not session.is_closing():
        await asyncio.sleep(_POLL_SECONDS)
    snapshot = await run_in_threadpool(session.snapshot)
    return Document(
        revision=snapshot.revision,
        title=snapshot.title,
        html=snapshot.html,
        is_outdated=snapshot.is_outdated,
        headings=list(snapshot.headings),
        words=snapshot.words,
        target=snapshot.target,
        has_model=_has_model(snapshot),
        diagnostics=[_fault(snapshot, found) for found in snapshot.report.diagnostics],
    )


def _fault(snapshot: Snapshot, diagnostic: Diagnostic) -> Fault:
    values = {name: getattr(diagnostic, name) for name in Fault.model_fields if name != "block"}
    return Fault(**values, block=snapshot.block_at(diagnostic.place))


def _has_model(snapshot: Snapshot) -> bool:
    try:
        return is_configured(snapshot.project.settings.model if snapshot.project else None)
    except UsageError:
        return False

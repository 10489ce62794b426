"""The thesis as it is now."""

import asyncio
import time

from fastapi import APIRouter
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from thesis_cite.diagnostics import Code, Severity, UsageError
from thesis_cite.preview.routes.shared import Current
from thesis_cite.preview.snapshot import Heading, Snapshot
from thesis_cite.services.models import is_configured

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
    faults = [
        Fault(
            **{name: getattr(d, name) for name in Fault.model_fields if name != "block"},
            block=snapshot.block_at(d.place),
        )
        for d in snapshot.report.diagnostics
    ]
    return Document(
        revision=snapshot.revision,
        title=snapshot.title,
        html=snapshot.html,
        headings=list(snapshot.headings),
        words=snapshot.report.summary.words,
        target=snapshot.target,
        has_model=_has_model(snapshot),
        diagnostics=faults,
    )


def _has_model(snapshot: Snapshot) -> bool:
    try:
        return is_configured(snapshot.project.settings.model if snapshot.project else None)
    except UsageError:
        return False

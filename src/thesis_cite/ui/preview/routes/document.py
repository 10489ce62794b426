"""The thesis as it is now, and the settings and outline that `generate` starts from."""

import asyncio
import time
from dataclasses import replace
from typing import Any

from fastapi import APIRouter
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from thesis_cite.bibliography.styles import find_style
from thesis_cite.core.codes import Code, Severity
from thesis_cite.core.diagnostics import Diagnostic, UsageError
from thesis_cite.core.text import TextFile, read_text
from thesis_cite.drafting.brief import read_brief
from thesis_cite.drafting.outline import is_outline, outline_file, outline_name, read_outline
from thesis_cite.project.loading import Overrides, Project
from thesis_cite.project.versions import Changeset
from thesis_cite.services.models import is_configured
from thesis_cite.ui.preview.routes import Body, Current, Written
from thesis_cite.ui.preview.session import Session
from thesis_cite.ui.preview.snapshot import Heading, Snapshot

router = APIRouter()

_WAIT_SECONDS = 25
_POLL_SECONDS = 0.02
_SETTINGS = ("topic", "field", "type", "question", "style", "lang", "model")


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
    """Return the draft build. With `after`, wait up to 25 s for another revision than that."""
    deadline = time.monotonic() + _WAIT_SECONDS
    while session.revision == after and time.monotonic() < deadline and not session.is_closing():
        await asyncio.sleep(_POLL_SECONDS)
    snapshot = await run_in_threadpool(session.snapshot)
    diagnostics = [_fault(snapshot, found) for found in snapshot.report.diagnostics]
    own = {"target": snapshot.target, "has_model": _has_model(snapshot), "diagnostics": diagnostics}
    return Document.model_validate(vars(snapshot) | own)


def _fault(snapshot: Snapshot, diagnostic: Diagnostic) -> Fault:
    values = {name: getattr(diagnostic, name) for name in Fault.model_fields if name != "block"}
    return Fault(**values, block=snapshot.number_at(diagnostic.place))


def _has_model(snapshot: Snapshot) -> bool:
    try:
        return is_configured(snapshot.project.settings.model if snapshot.project else None)
    except UsageError:
        return False


class Thesis(Body):
    topic: str = Field("", max_length=2000)
    field: str = Field("", max_length=200)
    type: str = Field("", max_length=50)
    question: str = Field("", max_length=2000)
    style: str = Field("", description="A style's name.", max_length=200)
    lang: str = Field("", max_length=40)
    model: str = Field("", max_length=200)
    words: int | None = None
    outline: str = Field(
        "", description="Markdown headings or YAML. Empty: the model proposes one."
    )


@router.get("/thesis")
def thesis(session: Current) -> Thesis:
    return _read(session, session.project())


@router.put("/thesis")
def set_thesis(session: Current, given: Thesis) -> Written:
    """Write what differs to `thesis.yaml` and the outline's file, as one version."""
    project = session.project()
    old = _read(session, project).model_dump()
    stated = given.model_dump(exclude_unset=True)
    differing = {name: value for name, value in stated.items() if value != old[name]}
    changes = Changeset()
    if settings := _as_settings(differing):
        _refuse_wrong(project, settings)
        changes.set_settings(project, settings)
    if "outline" in differing:
        _replace_outline(changes, session, given.outline)
    if not all(map(session.holds, changes.changes())):
        message = "the settings or the outline are a link that leaves the project"
        raise UsageError(message, "Change that file in your editor.")
    return Written.of(changes.save(project, "settings"))


def _read(session: Session, project: Project) -> Thesis:
    brief, outline = read_brief(project), outline_file(project.root)
    values = {name: project.values[name].value for name in _SETTINGS if name in project.values}
    texts = {name: value for name, value in values.items() if isinstance(value, str)}
    texts["type"] = brief.type
    texts["outline"] = read_text(outline).text if outline and session.holds(outline) else ""
    # What the writer has typed into the file may be longer than a request may be.
    return Thesis.model_construct(None, **texts, words=brief.words if brief.has_length else None)


def _as_settings(fields: dict[str, Any]) -> dict[str, Any]:
    """Return the settings for the form's fields. None removes a setting."""
    settings = {name: fields[name].strip() or None for name in _SETTINGS if name in fields}
    if "words" in fields:
        settings["length"] = None if fields["words"] is None else {"words": fields["words"]}
    return settings


def _refuse_wrong(project: Project, settings: dict[str, Any]) -> None:
    stated = {name: value for name, value in settings.items() if value}
    if "style" in stated:
        find_style(stated["style"], [])
    if "length" in stated:  # as it would be read from the file
        stated["length"] = {"words": str(stated["length"]["words"])}
    read_brief(replace(project, overrides=Overrides(settings=stated)))


def _replace_outline(changes: Changeset, session: Session, text: str) -> None:
    present = {path.name.lower(): path for path in filter(is_outline, session.root.iterdir())}
    for path in present.values():
        changes.put(path, None)
    if text.strip():
        name = outline_name(text)
        file = TextFile.of(text, name)
        read_outline(file)
        changes.put(present.get(name, session.root / name), file.text.encode(errors="replace"))

"""The settings and the outline that `generate` starts from."""

from dataclasses import replace
from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

from thesis_cite.bibliography.styles import find_style
from thesis_cite.core.diagnostics import UsageError
from thesis_cite.core.files import relative_name
from thesis_cite.core.text import TextFile, read_text
from thesis_cite.drafting import starting_anew
from thesis_cite.drafting.brief import read_brief
from thesis_cite.drafting.jobs import runner
from thesis_cite.drafting.outline import is_outline, outline_file, outline_name, read_outline
from thesis_cite.project.loading import Overrides, Project
from thesis_cite.project.versions import Changeset
from thesis_cite.services.models import open_model
from thesis_cite.ui.preview.routes import Body, Current, Written
from thesis_cite.ui.preview.session import Session

router = APIRouter()

_SETTINGS = ("topic", "field", "type", "question", "style", "lang", "model")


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
        "",
        description="One title a line, markdown headings or YAML. Empty: the model proposes one.",
    )


class Earlier(BaseModel):
    files: list[str] = Field(description="The chapters with text, and another subject's outline.")
    is_other: bool = Field(description="They were begun with another topic, length or language.")
    folder: str
    others: list[str] = Field(description="What `set-aside` moves to `folder` besides `files`.")


@router.get("/thesis")
def thesis(session: Current) -> Thesis:
    return _read(session, session.project())


@router.put("/thesis")
def set_thesis(session: Current, given: Thesis) -> Written:
    """Write what differs to `thesis.yaml` and the outline's file, as one version."""
    project = session.project()
    differing, changes = _differing(session, project, given), Changeset()
    if settings := _as_settings(differing):
        _with_settings(project, settings)
        changes.set_settings(project, settings)
    if "outline" in differing:
        _replace_outline(changes, session, given.outline)
    if not all(map(session.holds, changes.changes())):
        message = "the settings or the outline are a link that leaves the project"
        raise UsageError(message, "Change that file in your editor.")
    return Written.of(changes.save(project, "settings"))


@router.post("/thesis/earlier")
def earlier(session: Current, given: Thesis) -> Earlier:
    """Tell what a thesis with these settings would meet in the folder. Nothing is written."""
    project = session.project()
    differing = _differing(session, project, given)
    if differing.get("outline", "").strip():
        read_outline(TextFile.of(given.outline, outline_name(given.outline)))
    wanted = runner.subject(_with_settings(project, _as_settings(differing)))
    job = runner.unfinished(session.jobs, "generate")
    begun = (job and session.jobs.answer(job.id, runner.SUBJECT)) or runner.subject(project)
    files = [chapter.file.name for chapter in starting_anew.begun_chapters(project)]
    if wanted != begun and "outline" not in differing:
        files += (
            path.name for path in filter(None, [starting_anew.proposed_outline(project.root)])
        )
    folder = relative_name(starting_anew.free_folder(project.root), project.root)
    moved = (relative_name(path, project.root) for path in starting_anew.files_to_move(project))
    others = [name for name in moved if name not in files]
    return Earlier(files=files, is_other=wanted != begun, folder=folder, others=others)


@router.post("/thesis/set-aside")
def set_aside(session: Current, given: Thesis | None = None) -> Written:
    """Move what `earlier` names to its `folder`, as one version. No `generate` may be running.

    With the new thesis's settings, nothing moves unless they leave it a model to write with.
    """
    if given:
        project = session.project()
        settings = _as_settings(_differing(session, project, given))
        open_model(_with_settings(project, settings).settings.model)
    with runner.turn(session.jobs, "generate"):
        return Written.of(starting_anew.set_aside(session.project()))


def _differing(session: Session, project: Project, given: Thesis) -> dict[str, Any]:
    old, stated = _read(session, project).model_dump(), given.model_dump(exclude_unset=True)
    return {name: value for name, value in stated.items() if value != old[name]}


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


def _with_settings(project: Project, settings: dict[str, Any]) -> Project:
    """Return the project as if it had these settings. Raises UsageError for a wrong one."""
    stated = {name: value for name, value in settings.items() if value}
    if "style" in stated:
        find_style(stated["style"], [])
    if "length" in stated:  # as it would be read from the file
        stated["length"] = {"words": str(stated["length"]["words"])}
    changed = replace(project, overrides=Overrides(settings=stated))
    for name in settings.keys() - stated.keys():
        changed.values.pop(name, None)
    read_brief(changed)
    return changed


def _replace_outline(changes: Changeset, session: Session, text: str) -> None:
    present = {path.name.lower(): path for path in filter(is_outline, session.root.iterdir())}
    for path in present.values():
        changes.put(path, None)
    if text.strip():
        name = outline_name(text)
        file = TextFile.of(text, name)
        read_outline(file)
        changes.put(present.get(name, session.root / name), file.text.encode(errors="replace"))

"""The settings and the outline that `generate` starts from."""

from dataclasses import replace
from pathlib import Path

from fastapi import APIRouter
from pydantic import Field

from thesis_cite.drafting.brief import read_brief
from thesis_cite.drafting.outline import OUTLINE_FILES, outline_file, read_outline
from thesis_cite.editing.changeset import Changeset
from thesis_cite.editing.settings import set_settings
from thesis_cite.editing.versions import save
from thesis_cite.preview.routes.shared import Body, Current, Written
from thesis_cite.project import Overrides, Project
from thesis_cite.render.styles import find_style
from thesis_cite.storage.text import TextFile, read_text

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
        "", description="Markdown headings or YAML. Empty: the model proposes one."
    )


@router.get("/thesis")
def thesis(session: Current) -> Thesis:
    return _read(session.project())


@router.put("/thesis")
def set_thesis(session: Current, given: Thesis) -> Written:
    """Writes what differs to `thesis.yaml` and the outline's file, as one version."""
    project = session.project()
    old = _read(project)
    differing = {
        name for name in given.model_fields_set if getattr(given, name) != getattr(old, name)
    }
    values: dict[str, object] = {
        n: getattr(given, n).strip() or None for n in _SETTINGS if n in differing
    }
    if "words" in differing:
        values["length"] = given.words and {"words": given.words}
    if values.get("style"):
        find_style(given.style.strip(), [])
    stated = {name: value for name, value in values.items() if value}
    stated |= {"length": {"words": str(given.words)}} if "length" in stated else {}
    read_brief(replace(project, overrides=Overrides(settings=stated)))
    changes = Changeset()
    if values:
        set_settings(changes, project, values)
    if "outline" in differing:
        _replace_outline(changes, project.root, given.outline)
    return Written(version=save(project, "settings", changes.changes()).number if changes else None)


def _read(project: Project) -> Thesis:
    values = {
        n: v
        for n in _SETTINGS
        if isinstance(v := getattr(project.values.get(n), "value", None), str)
    }
    brief, path = read_brief(project), outline_file(project.root)
    is_inside = path and path.resolve().is_relative_to(project.root.resolve())
    values |= {"type": brief.type, "outline": read_text(path).text if path and is_inside else ""}
    return Thesis.model_construct(None, **values, words=brief.words if brief.has_length else None)


def _replace_outline(changes: Changeset, root: Path, text: str) -> None:
    for name in OUTLINE_FILES:
        changes.put(root / name, None)
    if text.strip():
        name = "outline.md" if text.lstrip().startswith("#") else "outline.yaml"
        read_outline(file := TextFile.of(text, name))
        changes.put(root / name, file.text.encode(errors="replace"))

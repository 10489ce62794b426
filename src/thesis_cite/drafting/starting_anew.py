"""Makes room for another thesis in a folder that holds one."""

from itertools import count
from pathlib import Path

from thesis_cite.core.cache import content_digest
from thesis_cite.core.diagnostics import UsageError
from thesis_cite.core.files import read_or_none, relative_name
from thesis_cite.core.regex import regex
from thesis_cite.drafting.brief import sample_chapters
from thesis_cite.drafting.outline import is_outline, outline_file
from thesis_cite.markdown.blocks import BlockKind
from thesis_cite.markdown.syntax import Syntax
from thesis_cite.project.discovery import possible_chapters
from thesis_cite.project.history import Change, History, Version
from thesis_cite.project.loading import Project
from thesis_cite.project.versions import Changeset

_OF_ONE_THESIS = regex(r"title|subtitle|abstract(-[a-z]{2})?|keywords|chapters|appendices")


def _manuscript(project: Project) -> list[Syntax]:
    texts = (c for c in project.chapters if not (c.is_settings or is_outline(c.file.path)))
    return [chapter for chapter in texts if chapter not in sample_chapters(project)]


def begun_chapters(project: Project) -> list[Syntax]:
    """Return the writer's chapters and appendices that hold more than headings."""
    own = _manuscript(project)
    return [c for c in own if any(block.kind is not BlockKind.HEADING for block in c.blocks)]


def proposed_outline(root: Path) -> Path | None:
    """Return the outline's file if it is as a model wrote it."""
    versions = (version for version in History(root).versions() if version.command == "outline")
    digests = {digest for version in versions for digest in version.changed.values()}
    path = outline_file(root)
    return path if path and content_digest(path) in digests else None


def free_folder(root: Path) -> Path:
    return next(path for n in count(1) if not (path := root / "earlier" / str(n)).exists())


def files_to_move(project: Project) -> list[Path]:
    """Return the chapters, a model's outline, and what would be taken for chapters without them."""
    paths = [chapter.file.path for chapter in _manuscript(project)]
    paths += filter(None, [proposed_outline(project.root)])
    loaded = {chapter.file.path.resolve() for chapter in project.chapters}
    spare = (path for path in possible_chapters(project.root) if path.resolve() not in loaded)
    return [*paths, *(path for path in spare if not is_outline(path))]


def set_aside(project: Project) -> Version | None:
    """Move the `files_to_move` to `free_folder`, with a copy of the settings.

    The sources stay. The settings lose the title, the abstract and the lists of files.
    """
    root, folder = project.root, free_folder(project.root)
    moved = files_to_move(project)
    settings = [chapter.file.path for chapter in project.chapters if chapter.is_own_settings]
    paths = [*moved, *settings, folder]
    if project.book or not all(path.resolve().is_relative_to(root.resolve()) for path in paths):
        hint = "Start the new thesis in another folder: thesis-cite init DIR"
        raise UsageError("these chapters are another tool's, or lie outside the project", hint)
    changes = Changeset()
    for path in (*moved, *settings):
        data = read_or_none(path)
        changes.stage(folder / relative_name(path.resolve(), root.resolve()), Change(None, data))
        if path in moved:
            changes.stage(path, Change(data, None))
    if settings:
        changes.set_settings(
            project, dict.fromkeys(filter(_OF_ONE_THESIS.fullmatch, project.values))
        )
    return changes.save(project, "set aside")

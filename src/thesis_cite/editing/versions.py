"""Saving changes as a version of the whole project, and going back to one."""

import contextlib
from collections.abc import Iterable, Mapping
from pathlib import Path

from thesis_cite import discovery
from thesis_cite.diagnostics import InputError, UsageError
from thesis_cite.project import Overrides, Project, load_project
from thesis_cite.storage.history import Change, History, Version, read_or_none


def save(project: Project, command: str, changes: Mapping[Path, Change]) -> Version:
    files = [*_files_of(project), *_files_in(project.root)]
    return History(project.root).commit(command, changes, files)


def roll_back(root: Path, number: int) -> Version | None:
    """The rollback is a version too, which keeps what was typed since. None if nothing differs."""
    history = History(root)
    wanted = history.state_before(number)
    present = _files_in(root)
    chapters = (path for path in present if path.suffix.lower() in discovery.SUFFIXES)
    wanted = dict.fromkeys(history.added_since(number, chapters)) | wanted
    changes = {path: Change(read_or_none(path), data) for path, data in wanted.items()}
    changes = {path: change for path, change in changes.items() if change.before != change.after}
    return history.commit(f"rollback {number}", changes, [*present, *wanted]) if changes else None


def _files_of(project: Project) -> Iterable[Path]:
    return [*(chapter.file.path for chapter in project.chapters), *project.bibliography_files]


def _files_in(root: Path) -> list[Path]:
    """A project that no longer loads is the one most in need of a rollback."""
    with contextlib.suppress(InputError, UsageError):
        return list(_files_of(load_project([root], Overrides())))
    usual = (discovery.settings_file(root), discovery.default_bibliography(root))
    return [*(path for path in usual if path), *discovery.project_chapters(root)]

"""Names a new project's files, and puts them into its folder: all or none, and over no file."""

import contextlib
import os
import re
from collections.abc import Iterator, Mapping
from itertools import chain, count
from pathlib import Path, PurePosixPath

from thesis_cite.core.diagnostics import ToolError, UsageError
from thesis_cite.core.files import is_file
from thesis_cite.core.regex import regex
from thesis_cite.core.text import display_name
from thesis_cite.project import discovery

_MARKS_OF_A_PROJECT = ("references.yaml", "references.lock", "_quarto.yml", "_bookdown.yml")
# No part is hidden, leads upwards or names a drive, and every file system can hold it.
_PART = r"[^.\s\0-\x1f/\\:*?\"<>|][^\0-\x1f/\\:*?\"<>|]{0,99}"
_SAFE = regex(rf"{_PART}(?:/{_PART})*")
# A build would read these as text, settings or sources, and `make` would run one.
_RESERVED = regex(
    r"(?i)(?:chapters|text|build)(?:-\d+)?(?:/.*)?|(?:gnu)?makefile(?:/.*)?"
    r"|(?:thesis\.ya?ml|references\.(?:ya?ml|json|lock)|conversion(?:-\d+)?\.txt)(?:/.*)?"
)


def refuse_project(folder: Path) -> None:
    """Raise UsageError if the folder holds a project, whose files would mix with the new ones."""
    marks = (folder / name for name in _MARKS_OF_A_PROJECT)
    if found := discovery.settings_file(folder) or next(filter(os.path.lexists, marks), None):
        message = f"{folder} is a project already: it has {found.name}"
        raise UsageError(message, "Name a new folder. Nothing was changed.")


def unused_name(folder: Path, *names: str) -> str:
    """Return the first of the names that nothing in the folder has, or the last with a number."""
    last = PurePosixPath(names[-1])
    candidates = chain(names, (f"{last.stem}-{n}{last.suffix}" for n in count(2)))
    return next(name for name in candidates if not os.path.lexists(folder / name))


def name_files(files: Mapping[str, bytes], folder: Path) -> dict[str, str]:
    """Return a name for each file that stays in the folder, and that no other content has."""
    names: dict[str, str] = {}
    taken: set[str] = set()
    folders: set[str] = set()
    for wanted, data in files.items():
        for name in _candidates(wanted):
            parents = {str(parent) for parent in PurePosixPath(name.casefold()).parents}
            is_new = name.casefold() not in taken and name.casefold() not in folders
            if is_new and parents.isdisjoint(taken) and _has_room(folder, name, data):
                names[wanted] = name
                taken.add(name.casefold())
                folders |= parents
                break
    return names


def _candidates(wanted: str) -> Iterator[str]:
    if _SAFE.fullmatch(wanted) and not _RESERVED.fullmatch(wanted):
        yield wanted
    last = re.sub(r"[^\w.-]+", "-", re.split(r"[/\\]", wanted)[-1])[-60:].strip(".-") or "file"
    yield f"figures/{last}"
    yield from (f"figures-{number}/{last}" for number in count(2))


def _has_room(folder: Path, name: str, data: bytes) -> bool:
    path = folder / name
    if is_file(path) and path.resolve().is_relative_to(folder.resolve()):
        return path.read_bytes() == data
    parents = (folder / parent for parent in PurePosixPath(name).parents[:-1])
    return not (os.path.lexists(path) or any(p.is_symlink() or is_file(p) for p in parents))


def place_files(files: Mapping[Path, bytes]) -> None:
    """Create the files and their folders. After a failure or Ctrl-C, take all of them away."""
    path = Path()
    try:
        with contextlib.ExitStack() as undo:
            for path, data in files.items():
                for folder in reversed(path.parents):
                    if not os.path.lexists(folder):
                        undo.callback(_remove_if_empty, folder)
                        folder.mkdir()
                with path.open("xb") as stream:
                    undo.callback(path.unlink)
                    stream.write(data)
            undo.pop_all()
    except OSError as error:
        message = f"cannot write {display_name(path)}: {error.strerror}"
        hint = "Nothing was written. Check the folder's rights and space, or name a new folder."
        raise ToolError(message, hint) from None


def _remove_if_empty(folder: Path) -> None:
    with contextlib.suppress(OSError):
        folder.rmdir()

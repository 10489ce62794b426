"""Waiting for a writer to save a file of the project."""

import contextlib
import os
import threading
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import watchfiles

from thesis_cite.bibliography.lock import LOCK_FILE, Lock, read_lock
from thesis_cite.core.diagnostics import InputError, ThesisCiteError
from thesis_cite.core.files import is_file
from thesis_cite.core.workspace import Workspace
from thesis_cite.project.discovery import find_root
from thesis_cite.project.loading import Overrides, load_project


def saves(
    paths: Sequence[Path],
    bibliography: Sequence[Path] = (),
    outputs: Collection[Path] = (),
    stop: threading.Event | None = None,
    workspace: Workspace | None = None,
) -> Iterator[None]:
    """Yield once the watch is set up, and then after each save. `outputs` may grow meanwhile.

    The watch is set up again when the project names files in another folder outside it.
    """
    root, own = find_root(paths).resolve(), workspace or Workspace()

    def find_outside() -> set[Path]:
        files = (file.resolve() for file in _inputs(paths, bibliography, own) if is_file(file))
        return {file.parent for file in files if not file.is_relative_to(root)}

    while True:
        outside = find_outside()
        for _ in _saves_in(root, outside, outputs, stop, own):
            yield
            if not find_outside() <= outside:
                break
        else:
            return


def _saves_in(
    root: Path,
    outside: Collection[Path],
    outputs: Collection[Path],
    stop: threading.Event | None,
    workspace: Workspace,
) -> Iterator[None]:
    ordinary = watchfiles.DefaultFilter()
    known_lock = None

    def is_input(change: watchfiles.Change, name: str) -> bool:
        path = Path(name)
        parts = path.relative_to(root).parts if path.is_relative_to(root) else [path.name]
        ours = parts[:1] == ("build",) or any(path.is_relative_to(output) for output in outputs)
        hidden = any(part.startswith((".", "~$")) for part in parts)
        if ours or hidden or _is_log(path) or not ordinary(change, name):
            return False
        if path == root / LOCK_FILE:
            return known_lock is None or known_lock != _lock(root, workspace)
        # A folder that is moved here brings its files without a word about them.
        holds_output = any(output.is_relative_to(path) for output in outputs)
        return (change is watchfiles.Change.added and not holds_output) or not path.is_dir()

    batches = watchfiles.watch(
        root,
        *outside,
        watch_filter=is_input,
        step=10,
        rust_timeout=200,
        yield_on_timeout=True,
        stop_event=stop,
        ignore_permission_denied=True,
    )
    for count, changes in enumerate(batches):
        if changes or not count:
            before = _lock(root, workspace)
            yield
            # The IDs that the build itself has added to the lock call for no second build.
            after = _lock(root, workspace)
            known_lock = after if before and after and before.since(after) == Lock() else before


def _lock(root: Path, workspace: Workspace) -> Lock | None:
    with contextlib.suppress(ThesisCiteError, InputError):
        return read_lock(root, workspace)
    return None


def _is_log(path: Path) -> bool:
    """Tell whether a file may hold our own messages, which would start a build without end."""
    with contextlib.suppress(OSError):
        return path.suffix == ".log" or os.path.samestat(path.stat(), os.fstat(2))
    return False


def _inputs(
    paths: Sequence[Path], bibliography: Sequence[Path], workspace: Workspace
) -> list[Path]:
    files = [*paths, *bibliography]
    with contextlib.suppress(ThesisCiteError, InputError):
        project = load_project(paths, Overrides(bibliography), workspace=workspace)
        files = [*(chapter.file.path for chapter in project.chapters), *project.bibliography_files]
    return [*files, *workspace.named_files]

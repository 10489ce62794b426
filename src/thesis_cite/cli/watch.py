"""`build --watch`."""

import contextlib
from collections.abc import Callable, Sequence
from pathlib import Path

import click
import watchfiles

from thesis_cite.api import Result
from thesis_cite.cli.output import show_error
from thesis_cite.diagnostics import InputError, ThesisCiteError
from thesis_cite.discovery import find_root
from thesis_cite.project import Overrides, load_project


def rebuild_on_change(
    build: Callable[[], Result], paths: Sequence[Path], bibliography: Sequence[Path]
) -> None:
    """Until Ctrl-C. A failed build is reported, and the watch goes on."""
    root = find_root(paths or [Path()]).resolve()
    outside = {
        file.parent for file in _inputs(paths, bibliography) if not file.is_relative_to(root)
    }
    written: set[Path] = set()
    ordinary = watchfiles.DefaultFilter()

    def is_input(change: watchfiles.Change, name: str) -> bool:
        path = Path(name)
        parts = path.relative_to(root).parts if path.is_relative_to(root) else [path.name]
        ours = parts[:1] == ("build",) or any(path.is_relative_to(output) for output in written)
        hidden = any(part.startswith((".", "~$")) for part in parts)
        return ordinary(change, name) and not (ours or hidden or path.is_dir())

    # The first, empty batch comes when the watch is set up, so no save during a build is missed.
    batches = watchfiles.watch(
        root, *outside, watch_filter=is_input, rust_timeout=200, yield_on_timeout=True
    )
    with contextlib.suppress(KeyboardInterrupt):
        for count, changes in enumerate(batches):
            if changes or not count:
                try:
                    written.update(output.resolve() for output in build().outputs)
                except ThesisCiteError as error:
                    show_error(error)
                click.echo("Watching for changes. Ctrl-C stops.", err=True)


def _inputs(paths: Sequence[Path], bibliography: Sequence[Path]) -> list[Path]:
    files = [*paths, *bibliography]
    with contextlib.suppress(ThesisCiteError, InputError):
        project = load_project(paths, Overrides(bibliography))
        files = [*(chapter.file.path for chapter in project.chapters), *project.bibliography_files]
    return [file.resolve() for file in files if file.is_file()]

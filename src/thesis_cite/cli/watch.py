"""`build --watch`."""

import contextlib
from collections.abc import Callable, Sequence
from pathlib import Path

import click

from thesis_cite.api import Result
from thesis_cite.cli.output import show_error
from thesis_cite.diagnostics import ThesisCiteError
from thesis_cite.watching import saves


def rebuild_on_change(
    build: Callable[[], Result], paths: Sequence[Path], bibliography: Sequence[Path]
) -> None:
    """Until Ctrl-C. A failed build is reported, and the watch goes on."""
    written: set[Path] = set()
    with contextlib.suppress(KeyboardInterrupt):
        for _ in saves(paths, bibliography, written):
            try:
                written.update(output.resolve() for output in build().outputs)
            except ThesisCiteError as error:
                show_error(error)
            click.echo("Watching for changes. Ctrl-C stops.", err=True)

"""What the commands share: their common arguments, what they print, and their progress."""

import shlex
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from thesis_cite.core.diagnostics import Report, Summary, ThesisCiteError
from thesis_cite.core.progress import Progress
from thesis_cite.project.history import Version
from thesis_cite.ui.reports import render_diagnostics, render_summary

if TYPE_CHECKING:
    from thesis_cite.services.models.model import Usage

FAILED, USAGE = 1, 2

_LOG_SECONDS = 10


def show_report(report: Report, *, summary: bool = True) -> None:
    click.echo(render_diagnostics(report), err=True, nl=False)
    if summary and report.summary != Summary():
        click.echo(render_summary(report), err=True, nl=False)


def show_diff(lines: Iterable[str]) -> None:
    for line in lines:
        click.secho(line, fg={"-": "red", "+": "green"}.get(line[:1]))


def show_version(version: Version, root: Path) -> None:
    for name, digest in version.changed.items():
        click.echo(f"{'Wrote' if digest else 'Removed'} {name}", err=True)
    show_undo(version.number, root)


def show_undo(version: int, root: Path, lead: str = "To undo this") -> None:
    folder = "" if root.resolve() == Path.cwd() else f" {shlex.quote(str(root))}"
    click.echo(f"{lead}: thesis-cite rollback --only {version}{folder}", err=True)


def show_tokens(usage: "Usage") -> None:
    if usage.input_tokens + usage.output_tokens:
        click.echo(
            f"Tokens used: {usage.input_tokens:,} in, {usage.output_tokens:,} out.", err=True
        )


def show_error(error: ThesisCiteError) -> None:
    click.echo(f"thesis-cite: error: {error.message}", err=True)
    if error.hint:
        click.echo(f"  hint: {error.hint}", err=True)


PATH = click.Path(path_type=Path)

paths = click.argument("paths", metavar="[PATH]...", nargs=-1, type=PATH)
bibliography = click.option(
    "--bibliography",
    multiple=True,
    type=PATH,
    metavar="FILE",
    help="The sources, in place of the project's. May be repeated.",
)


class ProgressDisplay(Progress):
    """Shows progress on stderr: one changing line on a terminal, and a few lines in a log."""

    def __init__(self) -> None:
        self._is_terminal = sys.stderr.isatty()
        self._last = time.monotonic()

    def update(self, step: str, done: int, total: int) -> None:
        line = f"{step}: {done} of {total}"
        if self._is_terminal:
            click.echo(f"\r\x1b[K{line if done < total else ''}", err=True, nl=False)
        elif time.monotonic() - self._last > _LOG_SECONDS:
            self._last = time.monotonic()
            click.echo(line, err=True)

    def say(self, remark: str) -> None:
        shown = "".join(sign if sign.isprintable() else " " for sign in remark)
        click.echo("\r\x1b[K" * self._is_terminal + shown, err=True)

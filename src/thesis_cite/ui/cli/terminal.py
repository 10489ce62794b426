"""What the commands share: their common arguments, what they print, and their progress."""

import shlex
import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from thesis_cite.core.diagnostics import Report, Summary, ThesisCiteError
from thesis_cite.core.progress import Progress
from thesis_cite.project.history import Version
from thesis_cite.ui.reports import render_diagnostics, render_summary

if TYPE_CHECKING:
    from thesis_cite.project.loading import Project
    from thesis_cite.project.versions import Changeset
    from thesis_cite.services.models.model import Usage

FAILED, USAGE = 1, 2
UNCHANGED = "Nothing was changed."
NOT_WRITTEN = f"{UNCHANGED} Add --write to make these changes."

_LOG_SECONDS = 10


def say(*lines: str) -> None:
    """Print lines to standard error, which has all that is not a command's result."""
    for line in lines:
        click.echo(line, err=True)


def show_report(report: Report, *, summary: bool = True) -> None:
    click.echo(render_diagnostics(report), err=True, nl=False)
    if summary and report.summary != Summary():
        click.echo(render_summary(report), err=True, nl=False)


def show_markers(keys: Iterable[str]) -> None:
    from thesis_cite.project.registry.catalogue import marker_for

    for key in keys:
        click.echo(marker_for(key))


def show_diff(lines: Iterable[str]) -> None:
    for line in lines:
        click.secho(line, fg={"-": "red", "+": "green"}.get(line[:1]))


def show_version(version: Version | None, root: Path, *otherwise: str) -> None:
    """Print what a version changed and how to undo it. If there is none, print `otherwise`."""
    if version is None:
        say(*otherwise)
        return
    say(*(f"{'Wrote' if digest else 'Removed'} {name}" for name, digest in version.changed.items()))
    show_undo(version.number, root)


def save_if_asked(
    changes: "Changeset", project: "Project", command: str, write: bool, model: str = ""
) -> Version | None:
    """Save the changes if --write was given, and say what became of them."""
    version = changes.save(project, command, model) if write else None
    show_version(version, project.root, NOT_WRITTEN if changes else UNCHANGED)
    return version


def show_undo(version: int, root: Path, lead: str = "To undo this") -> None:
    folder = "" if root.resolve() == Path.cwd() else f" {shlex.quote(str(root))}"
    say(f"{lead}: thesis-cite rollback --only {version}{folder}")


def show_tokens(usage: "Usage") -> None:
    if usage.input_tokens + usage.output_tokens:
        say(f"Tokens used: {usage.input_tokens:,} in, {usage.output_tokens:,} out.")


def show_error(error: ThesisCiteError) -> None:
    say(f"thesis-cite: error: {error.message}")
    if error.hint:
        say(f"  hint: {error.hint}")


PATH = click.Path(path_type=Path)

paths = click.argument("paths", metavar="[PATH]...", nargs=-1, type=PATH)
folder = click.argument("folder", metavar="[PATH]", type=PATH, default=".")
write = click.option(
    "--write", is_flag=True, help="Change the files. Without it, only show the changes."
)
bibliography = click.option(
    "--bibliography",
    multiple=True,
    type=PATH,
    metavar="FILE",
    help="The sources, in place of the project's. May be repeated.",
)


def open_project(
    paths: Sequence[Path] = (), bibliography: Sequence[Path] = (), *, empty: bool = False
) -> "Project":
    """Load the project that the arguments name. With `empty`, it need not have chapters."""
    from thesis_cite.project.loading import Overrides, load_project

    return load_project(paths, Overrides(bibliography), empty=empty)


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
            say(line)

    def say(self, remark: str) -> None:
        shown = "".join(sign if sign.isprintable() else " " for sign in remark)
        say("\r\x1b[K" * self._is_terminal + shown)

"""What the commands print."""

import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from thesis_cite.diagnostics import Report, Summary, ThesisCiteError, github, json, sarif, text
from thesis_cite.storage.history import Version

if TYPE_CHECKING:
    from thesis_cite.services.models import Usage

FAILED, USAGE = 1, 2
REPORTS = {"text": text, "json": json, "github": github, "sarif": sarif}


def show_report(report: Report, *, summary: bool = True) -> None:
    click.echo(text.render_diagnostics(report), err=True, nl=False)
    if summary and report.summary != Summary():
        click.echo(text.render_summary(report), err=True, nl=False)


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

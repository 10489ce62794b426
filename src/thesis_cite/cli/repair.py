"""`thesis-cite repair`."""

from pathlib import Path
from typing import Any

import click

from thesis_cite.cli import options
from thesis_cite.cli.output import FAILED, show_diff, show_report, show_version
from thesis_cite.diagnostics import Report


@click.command("repair")
@options.paths
@options.bibliography
@click.option("--positional", is_flag=True, help="Number definitions that share a label, in order.")
@click.option(
    "--definitions-from",
    type=options.PATH,
    metavar="DIR",
    help="Copy the lost definitions of NAME.md from NAME-research.md in DIR.",
)
@click.option("--drop-undefined", is_flag=True, help="Delete marks that have no definition.")
@click.option("--drop-unused", is_flag=True, help="Delete definitions that have no mark.")
@click.option("--write", is_flag=True, help="Change the files. Without it, only show the changes.")
def command(
    paths: tuple[Path, ...], bibliography: tuple[Path, ...], write: bool, **given: Any
) -> int:
    """Mend broken footnotes. Missing colons and lists such as [^1, 2] are always mended."""
    from thesis_cite.editing.repair import Choice, plan_repair
    from thesis_cite.editing.versions import save
    from thesis_cite.project import Overrides, load_project

    project = load_project(paths, Overrides(bibliography))
    repair = plan_repair(project, Choice(**given))
    show_diff(repair.changeset.diff())
    if repair.guessed:
        click.echo("Numbering by position is a guess: check a few notes by hand.", err=True)
    for path in repair.unmatched:
        names = f"{path.stem}-research.md or {path.stem}.md"
        folder = given["definitions_from"]
        click.echo(f"No research file for {path.name}: {folder} has no {names}.", err=True)
    remaining = Report(repair.remaining)
    if remaining.diagnostics:
        click.echo("Not mended:", err=True)
        show_report(remaining)
    if not repair.changeset:
        click.echo("Nothing was changed.", err=True)
        return FAILED if remaining.errors else 0
    if write:
        show_version(save(project, "repair", repair.changeset.changes()), project.root)
    else:
        click.echo("Nothing was changed. Add --write to make these changes.", err=True)
    return 0

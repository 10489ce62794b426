"""`thesis-cite repair`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from thesis_cite.cli import options
from thesis_cite.cli.output import FAILED, show_diff, show_report, show_version
from thesis_cite.diagnostics import Report
from thesis_cite.storage.text import display_name

if TYPE_CHECKING:
    from thesis_cite.registry.settling import Settlement

_NOT_WRITTEN = "Nothing was changed. Add --write to make these changes."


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
    """Mend broken footnotes, or settle a git merge in which both sides added sources.

    Missing colons and lists such as [^1, 2] are always mended.
    """
    from thesis_cite.editing.repair import Choice, plan_repair
    from thesis_cite.editing.versions import save
    from thesis_cite.project import Overrides, load_project
    from thesis_cite.registry.settling import plan_settlement

    if settlement := plan_settlement(paths, bibliography):
        _settle(settlement, write=write)
        return 0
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
        click.echo(_NOT_WRITTEN, err=True)
    return 0


def _settle(settlement: "Settlement", *, write: bool) -> None:
    from thesis_cite.editing.versions import save

    changeset, project = settlement.changeset, settlement.project
    show_diff(changeset.diff())
    for remark in settlement.remarks:
        click.echo(remark, err=True)
    if write:
        show_version(save(project, "repair", changeset.changes()), project.root)
        click.echo("The sources of both sides are kept. Give these files to `git add`.", err=True)
        return
    texts = {file.path for file in changeset.texts}
    for path, change in changeset.changes().items():
        if path not in texts:
            verb = "remove" if change.after is None else "write"
            click.echo(f"Would {verb} {display_name(path)}", err=True)
    click.echo(_NOT_WRITTEN, err=True)

"""`assemble`, `repair`, `history` and `rollback`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from thesis_cite.compiler import api
from thesis_cite.core.diagnostics import Report
from thesis_cite.core.text import display_name
from thesis_cite.ui.cli.terminal import (
    FAILED,
    PATH,
    bibliography,
    paths,
    show_diff,
    show_report,
    show_undo,
    show_version,
)

if TYPE_CHECKING:
    from thesis_cite.project.git.settling import Settlement

_NOT_WRITTEN = "Nothing was changed. Add --write to make these changes."

_folder = click.argument("folder", metavar="[PATH]", type=PATH, default=".")


@click.command("assemble")
@paths
@click.option("-o", "--output", required=True, type=PATH, metavar="FILE")
@bibliography
@click.option("--toc", is_flag=True, help="Add a linked table of contents.")
@click.option("--force", is_flag=True, help="Despite errors, or what FILE would lose.")
def assemble_command(paths: tuple[Path, ...], output: Path, **given: Any) -> int:
    """Join the chapters into one markdown file, with its notes numbered from 1."""
    result = api.assemble(paths, output, **given)
    show_report(result)
    click.echo(f"Wrote {output}" if result.ok else "Nothing was written.", err=True)
    if result.version:
        from thesis_cite.project.discovery import find_root

        show_undo(result.version, find_root(paths or [Path()]))
    return 0 if result.ok else FAILED


@click.command("repair")
@paths
@bibliography
@click.option("--positional", is_flag=True, help="Number definitions that share a label, in order.")
@click.option(
    "--definitions-from",
    type=PATH,
    metavar="DIR",
    help="Copy the lost definitions of NAME.md from NAME-research.md in DIR.",
)
@click.option("--drop-undefined", is_flag=True, help="Delete marks that have no definition.")
@click.option("--drop-unused", is_flag=True, help="Delete definitions that have no mark.")
@click.option("--write", is_flag=True, help="Change the files. Without it, only show the changes.")
def repair_command(
    paths: tuple[Path, ...], bibliography: tuple[Path, ...], write: bool, **given: Any
) -> int:
    """Mend broken footnotes, or settle a git merge in which both sides added sources.

    Missing colons and lists such as [^1, 2] are always mended.
    """
    from thesis_cite.compiler.repair import Choice, plan_repair
    from thesis_cite.project.git.settling import plan_settlement
    from thesis_cite.project.loading import Overrides, load_project
    from thesis_cite.project.versions import save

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
    from thesis_cite.project.versions import save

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


@click.command("history")
@_folder
@click.option("--format", "report", type=click.Choice(["text", "json"]), default="text")
def history(folder: Path, report: str) -> None:
    """List every change that thesis-cite made to your files, oldest first."""
    from thesis_cite.project.discovery import find_root
    from thesis_cite.project.history import History

    versions = History(find_root([folder])).versions()
    if report == "json":
        rows = [
            {"version": v.number, "time": v.time, "command": v.command, "files": list(v.changed)}
            | ({"model": v.model} if v.model else {})
            for v in versions
        ]
        click.echo(json.dumps(rows, indent=2))
        return
    for version in versions:
        time = version.time[:16].replace("T", " ")
        click.echo(f"{version.number:4}  {time}  {version.command:12} {', '.join(version.changed)}")
    if not versions:
        click.echo("thesis-cite has not changed any file here.", err=True)


@click.command("rollback")
@click.argument("version", type=int)
@_folder
@click.option("--only", is_flag=True, help="Undo just VERSION, and keep all later writing.")
def rollback(version: int, folder: Path, only: bool) -> None:
    """Restore the text and the bibliography as they were just before VERSION.

    What you have typed since is saved first, so a rollback can be rolled back.
    """
    from thesis_cite.project.discovery import find_root
    from thesis_cite.project.undo import undo
    from thesis_cite.project.versions import roll_back

    root = find_root([folder])
    if saved := (undo if only else roll_back)(root, version):
        show_version(saved, root)
    elif only:
        click.echo(f"Nothing of version {version} is left to undo.", err=True)
    else:
        click.echo(f"The files are already as they were before version {version}.", err=True)

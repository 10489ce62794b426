"""`assemble`, `repair`, `history` and `rollback`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from thesis_cite.compiler import api
from thesis_cite.core.diagnostics import Report
from thesis_cite.core.text import display_name
from thesis_cite.project.discovery import find_root
from thesis_cite.project.history import History
from thesis_cite.ui.cli import terminal
from thesis_cite.ui.cli.terminal import FAILED, NOT_WRITTEN, PATH, open_project, say

if TYPE_CHECKING:
    from thesis_cite.project.git.settling import Settlement


@click.command("assemble")
@terminal.paths
@click.option("-o", "--output", required=True, type=PATH, metavar="FILE")
@terminal.bibliography
@click.option("--toc", is_flag=True, help="Add a linked table of contents.")
@click.option("--force", is_flag=True, help="Despite errors, or what FILE would lose.")
def assemble_command(paths: tuple[Path, ...], output: Path, **given: Any) -> int:
    """Join the chapters into one markdown file, with its notes numbered from 1."""
    result = api.assemble(paths, output, **given)
    terminal.show_report(result)
    say(f"Wrote {output}" if result.ok else "Nothing was written.")
    if result.version:
        terminal.show_undo(result.version, find_root(paths or [Path()]))
    return 0 if result.ok else FAILED


@click.command("repair")
@terminal.paths
@terminal.bibliography
@click.option("--positional", is_flag=True, help="Number definitions that share a label, in order.")
@click.option(
    "--definitions-from",
    type=PATH,
    metavar="DIR",
    help="Copy the lost definitions of NAME.md from NAME-research.md in DIR.",
)
@click.option("--drop-undefined", is_flag=True, help="Delete marks that have no definition.")
@click.option("--drop-unused", is_flag=True, help="Delete definitions that have no mark.")
@terminal.write
def repair_command(
    paths: tuple[Path, ...], bibliography: tuple[Path, ...], write: bool, **given: Any
) -> int:
    """Mend broken footnotes, or settle a git merge in which both sides added sources.

    Missing colons and lists such as [^1, 2] are always mended.
    """
    from thesis_cite.compiler.repair import Choice, plan_repair
    from thesis_cite.project.git.settling import plan_settlement

    if settlement := plan_settlement(paths, bibliography):
        _settle(settlement, write=write)
        return 0
    project = open_project(paths, bibliography)
    repair = plan_repair(project, Choice(**given))
    terminal.show_diff(repair.changeset.diff())
    if repair.guessed:
        say("Numbering by position is a guess: check a few notes by hand.")
    for path in repair.unmatched:
        names = f"{path.stem}-research.md or {path.stem}.md"
        folder = given["definitions_from"]
        say(f"No research file for {path.name}: {folder} has no {names}.")
    remaining = Report(repair.remaining)
    if remaining.diagnostics:
        say("Not mended:")
        terminal.show_report(remaining)
    terminal.save_if_asked(repair.changeset, project, "repair", write)
    return FAILED if remaining.errors and not repair.changeset else 0


def _settle(settlement: "Settlement", *, write: bool) -> None:
    changeset, project = settlement.changeset, settlement.project
    terminal.show_diff(changeset.diff())
    say(*settlement.remarks)
    if write:
        terminal.show_version(changeset.save(project, "repair"), project.root)
        say("The sources of both sides are kept. Give these files to `git add`.")
        return
    texts = {file.path for file in changeset.texts}
    for path, change in changeset.changes().items():
        if path not in texts:
            verb = "remove" if change.after is None else "write"
            say(f"Would {verb} {display_name(path)}")
    say(NOT_WRITTEN)


@click.command("history")
@terminal.folder
@click.option("--format", "report", type=click.Choice(["text", "json"]), default="text")
def history(folder: Path, report: str) -> None:
    """List every change that thesis-cite made to your files, oldest first."""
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
        say("thesis-cite has not changed any file here.")


@click.command("rollback")
@click.argument("version", type=int)
@terminal.folder
@click.option("--only", is_flag=True, help="Undo just VERSION, and keep all later writing.")
def rollback(version: int, folder: Path, only: bool) -> None:
    """Restore the text and the bibliography as they were just before VERSION.

    What you have typed since is saved first, so a rollback can be rolled back.
    """
    from thesis_cite.project.undo import undo
    from thesis_cite.project.versions import roll_back

    root = find_root([folder])
    if only:
        gone = f"Nothing of version {version} is left to undo."
        terminal.show_version(undo(root, version), root, gone)
    else:
        same = f"The files are already as they were before version {version}."
        terminal.show_version(roll_back(root, version), root, same)

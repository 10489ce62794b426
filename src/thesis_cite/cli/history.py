"""`thesis-cite history` and `thesis-cite rollback`."""

import json
from pathlib import Path

import click

from thesis_cite.cli import options
from thesis_cite.cli.output import show_version

_folder = click.argument("folder", metavar="[PATH]", type=options.PATH, default=".")


@click.command("history")
@_folder
@click.option("--format", "report", type=click.Choice(["text", "json"]), default="text")
def history(folder: Path, report: str) -> None:
    """List every change that thesis-cite made to your files, oldest first."""
    from thesis_cite.discovery import find_root
    from thesis_cite.storage.history import History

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
    from thesis_cite.discovery import find_root
    from thesis_cite.editing.versions import roll_back
    from thesis_cite.registry.undo import undo

    root = find_root([folder])
    if saved := (undo if only else roll_back)(root, version):
        show_version(saved, root)
    elif only:
        click.echo(f"Nothing of version {version} is left to undo.", err=True)
    else:
        click.echo(f"The files are already as they were before version {version}.", err=True)

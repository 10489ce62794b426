"""`thesis-cite adopt`."""

from contextlib import nullcontext
from pathlib import Path

import click

from thesis_cite.cli import options
from thesis_cite.cli.output import show_diff, show_version
from thesis_cite.diagnostics.hints import count


@click.command("adopt")
@options.paths
@options.bibliography
@click.option("--write", is_flag=True, help="Change the files. Without it, only show the changes.")
def command(paths: tuple[Path, ...], bibliography: tuple[Path, ...], write: bool) -> None:
    """Turn typed references into sources, and typed citations into markers.

    Only what is certain is converted. The rest is listed, and stays as it is.
    """
    from thesis_cite.intake.adopt import adopt, ask_for_metadata
    from thesis_cite.intake.notes_metadata import untitled
    from thesis_cite.project import Overrides, load_project
    from thesis_cite.registry import Registry, open_registry

    project = load_project(paths, Overrides(bibliography))
    answers = ask_for_metadata(project)
    with (
        open_registry(paths, bibliography) if write else nullcontext(Registry(project)) as registry
    ):
        done = adopt(registry, answers)
        diff = list(registry.diff())
        version = registry.commit("adopt") if write and diff else None
    show_diff(diff)
    for left in done.left:
        click.echo(f"{left.place}: left as typed: {left.written}: {left.why}", err=True)
    counts = (
        f"{count(done.citations, 'citation')}, {count(done.notes, 'source note')} and "
        f"{count(done.references, 'reference')} converted"
    )
    added = count(len(registry.added), "new source")
    click.echo(f"{counts}; {added}; {len(done.left):,} left as typed.", err=True)
    for remark in untitled(registry):
        click.echo(remark, err=True)
    if done.notes and project.chosen_style is None:
        click.echo("To print the sources as notes again, set `style: memo`.", err=True)
    if version:
        show_version(version, project.root)
    else:
        click.echo(
            "Nothing was changed." + " Add --write to make these changes." * bool(diff), err=True
        )

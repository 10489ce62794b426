"""`thesis-cite extract`."""

from pathlib import Path

import click

from thesis_cite.cli import options
from thesis_cite.cli.output import show_version
from thesis_cite.diagnostics.hints import count


@click.command("extract")
@click.argument("notes", metavar="NOTES...", nargs=-1, required=True, type=options.PATH)
@click.option("--no-model", is_flag=True, help="Read by rule alone, even if a model is set.")
def command(notes: tuple[Path, ...], no_model: bool) -> None:
    """Register the sources of research notes, and print their markers.

    Reads DOIs, links, footnotes, references and saved Perplexity answers; with a model, prose too.
    """
    from thesis_cite.intake.extract import extract
    from thesis_cite.registry.catalogue import marker_for

    found = extract(Path(), notes, use_model=not no_model)
    for key in found.keys:
        click.echo(marker_for(key))
    for remark in [*found.remarks, f"{count(len(found.keys), 'source')}, {found.added:,} new."]:
        click.echo(remark, err=True)
    if found.version:
        show_version(found.version, found.root)

"""`thesis-cite add`."""

from pathlib import Path

import click

from thesis_cite.cli.output import show_version


@click.command("add")
@click.argument("wanted", metavar="DOI|ARXIV|ISBN|PMID|URL|FILE.pdf...", nargs=-1, required=True)
def command(wanted: tuple[str, ...]) -> None:
    """Look works up, register them, and print their markers. A known work keeps its ID."""
    from thesis_cite.bibliography.likeness import Fingerprint
    from thesis_cite.intake.adding import add_sources, read_argument
    from thesis_cite.registry.catalogue import marker_for

    added = add_sources(Path(), list(map(read_argument, wanted)))
    for work in added.works:
        click.echo(marker_for(work.key))
        state = "Added" if work.is_new else "Known already:"
        click.echo(" ".join([f"{state} {Fingerprint.of(work.csl)}.", *work.remarks]), err=True)
    if added.version:
        show_version(added.version, added.root)

"""`thesis-cite import`."""

from pathlib import Path

import click

from thesis_cite.cli import options
from thesis_cite.cli.output import FAILED, show_report, show_version
from thesis_cite.diagnostics import Report
from thesis_cite.diagnostics.hints import count


@click.command("import")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=options.PATH)
@click.option(
    "--update", is_flag=True, help="Take the export's values even where you changed an entry."
)
def command(files: tuple[Path, ...], update: bool) -> int:
    """Register the records of BibTeX, RIS, EndNote XML, PubMed or CSL exports.

    Prints one marker for each record. A known work keeps its ID, and gets the export's
    corrections in those fields that you have not changed.
    """
    from thesis_cite.intake.importing import conversion_notice, import_files
    from thesis_cite.registry.catalogue import marker_for

    imported = import_files(files, update=update)
    for key in imported.keys:
        click.echo(marker_for(key))
    report = Report(tuple(imported.faults))
    show_report(report)
    for remark in imported.remarks:
        click.echo(remark, err=True)
    counts = f"{count(len(imported.keys), 'record')}, {count(imported.added, 'new source')}"
    skipped = f"; {len(report.errors)} could not be read" * bool(report.errors)
    click.echo(f"{counts}{skipped}.", err=True)
    if imported.converted:
        click.echo(conversion_notice(imported), err=True)
    if imported.version:
        show_version(imported.version, imported.root)
    return FAILED if report.errors else 0

"""`add`, `import`, `extract` and `adopt`."""

from contextlib import nullcontext
from pathlib import Path

import click

from thesis_cite.core.diagnostics import Report, count
from thesis_cite.ui.cli.terminal import (
    FAILED,
    PATH,
    bibliography,
    paths,
    show_diff,
    show_report,
    show_version,
)


@click.command("add")
@click.argument("wanted", metavar="DOI|ARXIV|ISBN|PMID|URL|FILE.pdf...", nargs=-1, required=True)
def add(wanted: tuple[str, ...]) -> None:
    """Look works up, register them, and print their markers. A known work keeps its ID."""
    from thesis_cite.bibliography.identity import Fingerprint
    from thesis_cite.project.registry.catalogue import marker_for
    from thesis_cite.sources.adding import add_sources, read_argument

    added = add_sources(Path(), list(map(read_argument, wanted)))
    for work in added.works:
        click.echo(marker_for(work.key))
        state = "Added" if work.is_new else "Known already:"
        click.echo(" ".join([f"{state} {Fingerprint.of(work.csl)}.", *work.remarks]), err=True)
    if added.version:
        show_version(added.version, added.root)


@click.command("import")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=PATH)
@click.option(
    "--update", is_flag=True, help="Take the export's values even where you changed an entry."
)
def import_command(files: tuple[Path, ...], update: bool) -> int:
    """Register the records of BibTeX, RIS, EndNote XML, PubMed or CSL exports.

    Prints one marker for each record. A known work keeps its ID, and gets the export's
    corrections in those fields that you have not changed.
    """
    from thesis_cite.project.registry.catalogue import marker_for
    from thesis_cite.sources.importing import conversion_notice, import_files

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


@click.command("extract")
@click.argument("notes", metavar="NOTES...", nargs=-1, required=True, type=PATH)
@click.option("--no-model", is_flag=True, help="Read by rule alone, even if a model is set.")
def extract_command(notes: tuple[Path, ...], no_model: bool) -> None:
    """Register the sources of research notes, and print their markers.

    Reads DOIs, links, footnotes, references and saved Perplexity answers; with a model, prose too.
    """
    from thesis_cite.project.registry.catalogue import marker_for
    from thesis_cite.sources.extract.run import extract

    found = extract(Path(), notes, use_model=not no_model)
    for key in found.keys:
        click.echo(marker_for(key))
    for remark in [*found.remarks, f"{count(len(found.keys), 'source')}, {found.added:,} new."]:
        click.echo(remark, err=True)
    if found.version:
        show_version(found.version, found.root)


@click.command("adopt")
@paths
@bibliography
@click.option("--write", is_flag=True, help="Change the files. Without it, only show the changes.")
def adopt_command(paths: tuple[Path, ...], bibliography: tuple[Path, ...], write: bool) -> None:
    """Turn typed references into sources, and typed citations into markers.

    Only what is certain is converted. The rest is listed, and stays as it is.
    """
    from thesis_cite.project.loading import Overrides, load_project
    from thesis_cite.project.registry.registry import Registry, open_registry
    from thesis_cite.sources.adopt.run import adopt, ask_for_metadata
    from thesis_cite.sources.extract.notes import untitled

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

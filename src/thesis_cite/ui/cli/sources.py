"""The commands that add, list and change sources."""

import json
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import click

from thesis_cite.core.diagnostics import Place, Report, count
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


if TYPE_CHECKING:
    from thesis_cite.project.registry.catalogue import Catalogue
    from thesis_cite.project.registry.registry import Registry

_PLACES_SHOWN = 5
_format = click.option(
    "--format",
    "form",
    type=click.Choice(["text", "json", "bibtex", "biblatex"]),
    default="text",
    help="json is CSL-JSON.",
)


@click.command("list")
@click.argument("query", nargs=-1)
@_format
@bibliography
def list_sources(query: tuple[str, ...], form: str, bibliography: tuple[Path, ...]) -> None:
    """List the sources, or those that hold every word of QUERY, with where they are cited."""
    catalogue = _catalogue(bibliography)
    keys = catalogue.search(" ".join(query))
    if form != "text":
        _export(catalogue, keys, form)
        return
    for key in keys:
        _headline(catalogue, key)
        click.secho(f"    {_where(catalogue.places.get(key, []))}", dim=True)
    if not keys:
        nothing = (
            "No source matches." if catalogue.entries else "No sources yet: thesis-cite add DOI"
        )
        click.echo(nothing, err=True)


@click.command("show")
@click.argument("written", metavar="ID")
@_format
@bibliography
def show(written: str, form: str, bibliography: tuple[Path, ...]) -> None:
    """Show one source, and every line that cites it."""
    catalogue = _catalogue(bibliography)
    key = catalogue.resolve(written)
    if form != "text":
        _export(catalogue, [key], form)
        return
    _headline(catalogue, key)
    entry, places = catalogue.entries[key], catalogue.places.get(key, [])
    click.echo(f"    Entry: {catalogue.project.bibliography[key].place}")
    for field in ("aliases", "type", "DOI", "URL", "ISBN", "abstract"):
        if value := entry.get(field):
            text = ", ".join(value) if isinstance(value, list) else value
            click.echo(f"    {field[0].upper()}{field[1:]}: {text}")
    click.echo(f"    Cited {count(len(places), 'time')}{':' * bool(places)}")
    for place in places:
        start = max(0, (place.column or 0) - 60)
        excerpt = "…" * bool(start) + place.excerpt[start : start + 90].strip()
        click.echo(f"      {place.file}:{place.line}: {excerpt}")


@click.command("merge")
@click.argument("keep")
@click.argument("drop")
def merge(keep: str, drop: str) -> None:
    """Cite KEEP wherever DROP is cited, and retire DROP."""
    from thesis_cite.project.registry import removal
    from thesis_cite.project.registry.registry import open_registry

    with open_registry() as registry:
        for warning in removal.merge(registry, keep, drop):
            click.echo(warning, err=True)
        _commit(registry, "merge")


@click.command("remove")
@click.argument("keys", metavar="ID...", nargs=-1, required=True)
def remove(keys: tuple[str, ...]) -> None:
    """Retire sources. A claim that had no other source gets <cite_MISSING: …>."""
    from thesis_cite.project.registry import removal
    from thesis_cite.project.registry.registry import open_registry

    with open_registry() as registry:
        removal.remove(registry, keys)
        _commit(registry, "remove")
    left = sum(
        new.count("cite_MISSING") - old.text.count("cite_MISSING")
        for old, new in registry.texts.items()
    )
    if left:
        click.echo(f"{count(left, 'claim')} lost the last source: thesis-cite check", err=True)


@click.command("lock")
@paths
@bibliography
def lock(paths: tuple[Path, ...], bibliography: tuple[Path, ...]) -> None:
    """Record in references.lock which work each ID means now."""
    from thesis_cite.bibliography.identity import Fingerprint
    from thesis_cite.project.registry.registry import open_registry

    with open_registry(paths, bibliography) as registry:
        for key, csl in registry.meanings().items():
            if registry.lock.is_changed(key, csl):
                old, new = registry.lock.meaning(key), Fingerprint.of(csl)
                click.echo(f"{key} was {old}, and now means {new}.", err=True)
        registry.accept_changes()
        _commit(registry, "lock")


def _commit(registry: "Registry", command: str) -> None:
    if version := registry.commit(command):
        show_version(version, registry.project.root)
    else:
        click.echo("Nothing had to be changed.", err=True)


def _catalogue(bibliography: Sequence[Path]) -> "Catalogue":
    from thesis_cite.project.loading import Overrides, load_project
    from thesis_cite.project.registry.catalogue import Catalogue

    return Catalogue(load_project((), Overrides(bibliography), empty=True))


def _headline(catalogue: "Catalogue", key: str) -> None:
    from thesis_cite.project.registry.catalogue import marker_for

    click.echo(f"{click.style(marker_for(key), bold=True)} {catalogue.reference(key)}")


def _export(catalogue: "Catalogue", keys: Sequence[str], form: str) -> None:
    entries = [catalogue.entries[key] for key in keys]
    if form == "json":
        click.echo(json.dumps(entries, indent=2, ensure_ascii=False))
        return
    from thesis_cite.bibliography.formats.to_bibtex import to_bibtex

    click.echo(to_bibtex(entries, catalogue.project.pandoc, biblatex=form == "biblatex"), nl=False)


def _where(places: Sequence[Place]) -> str:
    if not places:
        return "not cited"
    lines = list(dict.fromkeys(f"{place.file}:{place.line}" for place in places))
    more = ", …" * (len(lines) > _PLACES_SHOWN)
    return f"cited {count(len(places), 'time')}: {', '.join(lines[:_PLACES_SHOWN])}{more}"

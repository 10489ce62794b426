"""`thesis-cite verify`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from thesis_cite.core.diagnostics import InputError, Report
from thesis_cite.ui.cli.terminal import FAILED, ProgressDisplay, bibliography, paths, show_version
from thesis_cite.ui.reports import REPORTS

if TYPE_CHECKING:
    from thesis_cite.sources.verify.run import Verification


@click.command("verify")
@paths
@bibliography
@click.option(
    "--offline",
    is_flag=True,
    help="Look up no source or link. --claims still calls or downloads its model.",
)
@click.option(
    "--claims", is_flag=True, help="Ask a model whether each source supports its sentence."
)
@click.option("--judge", metavar="local|local/NAME|model", help="The model for --claims.")
@click.option("--uncited", is_flag=True, help="Look up the entries that nothing cites, too.")
@click.option(
    "--remove-invalid",
    is_flag=True,
    help="Remove sources that are not found, dead or placeholders.",
)
@click.option("--format", "form", type=click.Choice([*REPORTS, "html"]), default="text")
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
def verify_command(
    paths: tuple[Path, ...],
    bibliography: tuple[Path, ...],
    remove_invalid: bool,
    form: str,
    strict: bool,
    **scope: Any,
) -> int:
    """Check that each source exists, each quote is in it, and each page is right."""
    from thesis_cite.project.loading import Overrides, load_project
    from thesis_cite.sources.verify import report
    from thesis_cite.sources.verify.run import Scope, verify

    try:
        found = verify(
            load_project(paths, Overrides(bibliography)), Scope(**scope), ProgressDisplay()
        )
    except InputError as error:
        if form == "html":
            raise
        click.echo(REPORTS[form](Report(error.diagnostics)), nl=False)
        return FAILED
    click.echo(report.render(found) if form == "html" else REPORTS[form](found.report), nl=False)
    _show_totals(found)
    if remove_invalid:
        _remove_invalid(found, bibliography)
    return FAILED if found.report.errors or (strict and found.report.warnings) else 0


def _show_totals(found: "Verification") -> None:
    groups = {
        "Sources": () if found.scope.offline else [v.status for v in found.sources.values()],
        "Sources in notes": [check.status for _, check in found.links],
        "Citations with something to check": [c.status for c in found.citations if c.checks],
    }
    for name, statuses in groups.items():
        if statuses:
            counts = (f"{number} {status}" for status, number in sorted(Counter(statuses).items()))
            click.echo(f"{name}: {', '.join(counts)}.", err=True)
    if found.scope.offline:
        click.echo("Offline: no source or link was looked up.", err=True)


def _remove_invalid(found: "Verification", bibliography: tuple[Path, ...]) -> None:
    from thesis_cite.project.registry.registry import open_registry
    from thesis_cite.sources.verify.pruning import prune
    from thesis_cite.sources.verify.verdicts import Status

    files = bibliography or found.project.bibliography_files
    with open_registry([found.project.root], files) as registry:
        pruned = prune(registry, found)
    for key in pruned.sources:
        click.echo(f"Removed {key}", err=True)
    for place in pruned.notes:
        click.echo(f"Removed the note at {place}", err=True)
    for key, verdict in found.sources.items():
        if verdict.status is Status.FAILED and key not in pruned.sources:
            click.echo(f"Kept {key}: the work may be real.", err=True)
    for place, reason in pruned.kept:
        click.echo(f"Kept the note at {place}: {reason}.", err=True)
    if pruned.version:
        show_version(pruned.version, registry.project.root)
    else:
        click.echo("Nothing was removed.", err=True)

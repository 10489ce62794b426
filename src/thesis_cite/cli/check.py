"""`thesis-cite check`."""

from pathlib import Path

import click

from thesis_cite import api
from thesis_cite.cli import options
from thesis_cite.cli.output import FAILED, REPORTS


@click.command("check")
@options.paths
@options.bibliography
@click.option("--format", "report", type=click.Choice(list(REPORTS)), default="text")
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@click.option(
    "--to", multiple=True, metavar="FORMATS", help="Also find the faults of these formats."
)
def command(
    paths: tuple[Path, ...],
    bibliography: tuple[Path, ...],
    report: str,
    strict: bool,
    to: tuple[str, ...],
) -> int:
    """Report every broken citation and note, without building."""
    result = api.check(paths, bibliography=bibliography, to=to)
    click.echo(REPORTS[report].render(result), nl=False)
    return FAILED if result.errors or (strict and result.warnings) else 0

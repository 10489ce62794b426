"""`thesis-cite check`."""

from pathlib import Path

import click

from thesis_cite import api, discovery
from thesis_cite.cli import options
from thesis_cite.cli.output import FAILED, REPORTS
from thesis_cite.diagnostics import sarif
from thesis_cite.storage.text import display_name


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
    is_sarif = report == "sarif"
    text = sarif.render(result, _main_file(paths)) if is_sarif else REPORTS[report].render(result)
    click.echo(text, nl=False)
    return FAILED if result.errors or (strict and result.warnings) else 0


def _main_file(paths: tuple[Path, ...]) -> str:
    """Name the file that stands for the project, for a fault that has no file of its own."""
    root = discovery.find_root(paths or [Path()])
    files = [discovery.settings_file(root), *filter(Path.is_file, paths)]
    return display_name(next(filter(None, [*files, *discovery.project_chapters(root)]), root))

"""`thesis-cite init`."""

from pathlib import Path

import click

from thesis_cite.cli import options
from thesis_cite.storage.text import display_name


@click.command("init")
@click.argument("folder", metavar="DIR", type=options.PATH, default=".")
@click.option("--lang", default="en", metavar="TAG", help="The language, such as de or en-GB.")
@click.option("--style", default="apa", metavar="NAME", help="The citation style.")
@click.option(
    "--source",
    metavar="REQUIREMENT",
    help="What the CI workflow gives to pip to install thesis-cite, such as git+https://…",
)
def command(folder: Path, lang: str, style: str, source: str | None) -> None:
    """Start a project that builds at once. Existing files are kept."""
    from thesis_cite.scaffold import create_project

    created, kept = create_project(folder, lang, style, source)
    for path in kept:
        click.echo(f"Kept    {display_name(path)}", err=True)
    for path in created:
        click.echo(f"Created {display_name(path)}", err=True)
    click.echo(f"Next: thesis-cite build {folder}, or `make pdf` in that folder.", err=True)
    if not source:
        hint = "set the repository variable THESIS_CITE_SOURCE to where pip finds thesis-cite."
        click.echo(f"For the CI workflow, {hint}", err=True)

"""Arguments that several commands take."""

from pathlib import Path

import click

PATH = click.Path(path_type=Path)

paths = click.argument("paths", metavar="[PATH]...", nargs=-1, type=PATH)
bibliography = click.option(
    "--bibliography",
    multiple=True,
    type=PATH,
    metavar="FILE",
    help="The sources, in place of the project's. May be repeated.",
)

"""`thesis-cite assemble`."""

from pathlib import Path
from typing import Any

import click

from thesis_cite import api
from thesis_cite.cli import options
from thesis_cite.cli.output import FAILED, show_report, show_undo


@click.command("assemble")
@options.paths
@click.option("-o", "--output", required=True, type=options.PATH, metavar="FILE")
@options.bibliography
@click.option("--toc", is_flag=True, help="Add a linked table of contents.")
@click.option("--force", is_flag=True, help="Despite errors, or what FILE would lose.")
def command(paths: tuple[Path, ...], output: Path, **given: Any) -> int:
    """Join the chapters into one markdown file, with its notes numbered from 1."""
    result = api.assemble(paths, output, **given)
    show_report(result)
    click.echo(f"Wrote {output}" if result.ok else "Nothing was written.", err=True)
    if result.version:
        from thesis_cite.discovery import find_root

        show_undo(result.version, find_root(paths or [Path()]))
    return 0 if result.ok else FAILED

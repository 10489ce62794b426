"""`thesis-cite build`."""

from pathlib import Path
from typing import Any

import click

from thesis_cite import api
from thesis_cite.cli import options
from thesis_cite.cli.output import FAILED, show_report, show_undo
from thesis_cite.storage.text import display_name


@click.command("build")
@options.paths
@click.option(
    "--to",
    "-t",
    multiple=True,
    metavar="FORMATS",
    help="pdf (the default), docx, html, latex or markdown; several with commas.",
)
@click.option("-o", "--output", type=options.PATH, metavar="FILE", help="Default: build/thesis.*")
@options.bibliography
@click.option("--style", metavar="NAME", help="A citation style's name, or a .csl file.")
@click.option("--lang", metavar="TAG", help="The document's language, such as de or en-GB.")
@click.option("--draft", is_flag=True, help="Highlight faults instead of failing.")
@click.option("--only", metavar="CHAPTER", help="One chapter in its own file, with its numbers.")
@click.option(
    "--pdf-engine", metavar="NAME", help="typst (the default), xelatex, pdflatex, lualatex."
)
@click.option(
    "--pdf-standard", metavar="NAME", help="PDF/A for archiving: a-2b, a-2u, a-3b or a-3u."
)
@click.option("--watch", is_flag=True, help="Build again whenever a file is saved.")
@click.option("--cache/--no-cache", default=True, help="Reuse the results of earlier builds.")
@click.option(
    "-F",
    "--filter",
    "-L",
    "--lua-filter",
    "filters",
    multiple=True,
    metavar="PROGRAM",
    help="A pandoc filter of your own. May be repeated.",
)
@click.option(
    "--pandoc-arg",
    "pandoc_args",
    multiple=True,
    metavar="OPTION",
    help="An option for pandoc's writer, as in --pandoc-arg=--toc. May be repeated.",
)
def command(paths: tuple[Path, ...], watch: bool, **given: Any) -> int:
    """Build a project's folder, or markdown files in the order given."""

    def build() -> api.Result:
        result = api.build(paths, **given)
        show_report(result)
        for output in result.outputs:
            kind = "a draft, " if result.errors else ""
            click.echo(f"Wrote {kind}{display_name(output)}", err=True)
        if result.version:
            _show_kept(result.version, paths)
        if not result.ok and result.summary.words:
            click.echo("Nothing was written. --draft builds with the faults marked.", err=True)
        return result

    if watch:
        from thesis_cite.cli.watch import rebuild_on_change

        rebuild_on_change(build, paths, given["bibliography"])
        return 0
    return 0 if build().ok else FAILED


def _show_kept(version: int, paths: tuple[Path, ...]) -> None:
    from thesis_cite.discovery import find_root
    from thesis_cite.storage.history import History

    root = find_root(paths or [Path()])
    for path in History(root).changes_of(version):
        name = display_name(path)
        click.echo(f"The old {name} may hold someone's work, so the history keeps it.", err=True)
    show_undo(version, root, "To undo this, and get it back")

"""`thesis-cite serve`."""

import sys
import threading
from pathlib import Path

import click

from thesis_cite.cli import options


@click.command("serve")
@click.argument("folder", metavar="[PATH]", type=options.PATH, default=".")
@click.option("--port", type=click.IntRange(0, 65535), help="Default: 8765, or any free one.")
@click.option("--no-browser", is_flag=True, help="Only print the link.")
def command(folder: Path, port: int | None, no_browser: bool) -> None:
    """Show the thesis in a browser, with its faults and the evidence behind each citation."""
    import webbrowser

    from thesis_cite.discovery import find_root
    from thesis_cite.preview.server import serve

    def announce(link: str) -> None:
        click.echo(link)
        click.echo("Open this link. It is the key to your project. Ctrl-C stops.", err=True)
        if sys.stdout.isatty() and not no_browser:
            threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()

    serve(find_root([folder]), port, announce)

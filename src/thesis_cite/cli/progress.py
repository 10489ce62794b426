"""Progress on stderr: one line that rewrites itself on a terminal, and a few lines in a log."""

import sys
import time

import click

from thesis_cite.progress import Progress

_LOG_SECONDS = 10


class Shown(Progress):
    def __init__(self) -> None:
        self._is_terminal = sys.stderr.isatty()
        self._last = time.monotonic()

    def update(self, step: str, done: int, total: int) -> None:
        line = f"{step}: {done} of {total}"
        if self._is_terminal:
            click.echo(f"\r\x1b[K{line if done < total else ''}", err=True, nl=False)
        elif time.monotonic() - self._last > _LOG_SECONDS:
            self._last = time.monotonic()
            click.echo(line, err=True)

    def say(self, remark: str) -> None:
        shown = "".join(sign if sign.isprintable() else " " for sign in remark)
        click.echo("\r\x1b[K" * self._is_terminal + shown, err=True)

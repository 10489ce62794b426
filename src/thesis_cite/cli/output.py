"""What the commands print."""

import click

from thesis_cite.diagnostics import Report, Summary, ThesisCiteError, text

FAILED, USAGE = 1, 2


def show_report(report: Report, *, summary: bool = True) -> None:
    click.echo(text.render_diagnostics(report), err=True, nl=False)
    if summary and report.summary != Summary():
        click.echo(text.render_summary(report), err=True, nl=False)


def show_error(error: ThesisCiteError) -> None:
    click.echo(f"thesis-cite: error: {error.message}", err=True)
    if error.hint:
        click.echo(f"  hint: {error.hint}", err=True)

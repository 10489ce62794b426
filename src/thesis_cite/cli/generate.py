"""`thesis-cite generate`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from thesis_cite.cli.progress import Shown
from thesis_cite.diagnostics import UsageError

if TYPE_CHECKING:
    from thesis_cite.project import Project


@click.command("generate")
@click.option(
    "--to", multiple=True, metavar="FORMATS", help="pdf, docx, html or latex. Default: pdf."
)
@click.option(
    "--budget", type=click.IntRange(0), metavar="TOKENS", help="Stop before using more. 0 lifts it."
)
@click.option("--declare", is_flag=True, help="Add the appendix on the use of models.")
@click.option("--dry-run", is_flag=True, help="Say what would be done, and ask nobody.")
@click.option("--restart", is_flag=True, help="Forget the unfinished job's answers and options.")
def command(
    to: tuple[str, ...], budget: int | None, declare: bool, dry_run: bool, restart: bool
) -> None:
    """From the topic to a built thesis: outline, research, draft, polish, check and build.

    If it is stopped, run it again: it goes on, and pays for no answer twice.
    """
    from thesis_cite.jobs import runner
    from thesis_cite.jobs.forecast import forecast
    from thesis_cite.jobs.store import JobStore
    from thesis_cite.project import Overrides, load_project
    from thesis_cite.render.formats import named_format

    project = load_project([Path()], Overrides(), empty=True)
    store = JobStore(project.root)
    formats = [named_format(name) for names in to for name in names.split(",")]
    if dry_run:
        resumed = None if restart else runner.unfinished(store, "generate")
        click.echo("\n".join(forecast(store, project, resumed)))
        try:
            _check_settings(project)
        except UsageError as error:
            click.echo(f"It would not start: {error.message}. {error.hint}".strip(), err=True)
        return
    _check_settings(project)
    with runner.turn(store, "generate"):
        given = {"to": formats or None, "budget": budget, "declare": declare or None}
        job = runner.take_up(store, "generate", given, restart=restart)
        try:
            runner.run(store, job.id, Shown())
        except KeyboardInterrupt:
            click.echo("\nStopped. Run `thesis-cite generate` again to go on.", err=True)
            raise
        finally:
            job = store[job.id]
            for name in job.outputs:
                click.echo(f"Wrote {name}", err=True)
            click.echo(f"Tokens used: {job.tokens:,}.", err=True)


def _check_settings(project: "Project") -> None:
    """A wrong setting should fail now, and not once the draft is paid for."""
    from thesis_cite.drafting.brief import read_brief, source_count
    from thesis_cite.drafting.outline import outline_file
    from thesis_cite.services import mail
    from thesis_cite.services.models import open_model

    brief = read_brief(project)
    if not outline_file(project.root):
        brief.require_topic()
    _ = source_count(project, brief), project.style, open_model(project.settings.model)
    mail.check()

"""`thesis-cite generate`."""

from pathlib import Path

import click

from thesis_cite.cli.progress import Shown


@click.command("generate")
@click.option(
    "--to", multiple=True, metavar="FORMATS", help="pdf, docx, html or latex. Default: pdf."
)
@click.option(
    "--budget", type=click.IntRange(0), metavar="TOKENS", help="Stop before using more. 0 lifts it."
)
@click.option("--declare", is_flag=True, help="Add the appendix on the use of models.")
@click.option("--dry-run", is_flag=True, help="Say what would be done, and ask nobody.")
@click.option("--restart", is_flag=True, help="Begin a new job, and leave the unfinished one.")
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
    from thesis_cite.services.models import open_model

    project = load_project([Path()], Overrides(), empty=True)
    store = JobStore(project.root)
    formats = [named_format(name) for names in to for name in names.split(",")]
    plan = list(forecast(project, None if restart else runner.unfinished(store, "generate")))
    if dry_run:
        click.echo("\n".join(plan))
        return
    # A wrong setting should fail now, and not once the draft is paid for.
    _ = open_model(project.settings.model), project.style
    given = {"to": formats or None, "budget": budget, "declare": declare or None}
    options = {name: value for name, value in given.items() if value is not None}
    with runner.turn(store, "generate"):
        if job := None if restart else runner.unfinished(store, "generate"):
            click.echo(plan[0], err=True)
            store.update(job.id, options=job.options | options, cancelled=False)
        job = job or runner.submit(store, "generate", options)
        try:
            runner.run(store, job.id, Shown())
        finally:
            job = store[job.id]
            for name in job.outputs:
                click.echo(f"Wrote {name}", err=True)
            click.echo(f"Tokens used: {job.tokens:,}.", err=True)

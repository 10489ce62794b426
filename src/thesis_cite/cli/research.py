"""`thesis-cite research`."""

import click

from thesis_cite.cli.output import show_tokens, show_version
from thesis_cite.cli.progress import Shown


@click.command("research")
@click.argument("words", metavar="[QUERY]", nargs=-1)
@click.option(
    "--limit",
    metavar="N",
    type=click.IntRange(1, 999),
    help="Add at most so many sources. With a query, the default is 10.",
)
def command(words: tuple[str, ...], limit: int | None) -> None:
    """Find sources for the outline or for a query, fetch their texts, and print their markers."""
    from thesis_cite.drafting.author import Author
    from thesis_cite.drafting.research import research
    from thesis_cite.project import Overrides, load_project
    from thesis_cite.registry.catalogue import marker_for
    from thesis_cite.services.models import is_configured

    project, progress = load_project((), Overrides(), empty=True), Shown()
    author = Author.of(project) if not words and is_configured(project.settings.model) else None
    result = research(project, author, progress, " ".join(words) if words else None, limit)
    for work in result.works:
        click.echo(marker_for(work.key))
    for line in result.summary():
        progress.say(line)
    if author:
        show_tokens(author.model.usage)
    if result.version:
        show_version(result.version, project.root)

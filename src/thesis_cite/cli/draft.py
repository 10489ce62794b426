"""`thesis-cite outline`, `draft` and `declare`."""

from typing import TYPE_CHECKING

import click

from thesis_cite.cli.output import show_tokens, show_undo, show_version
from thesis_cite.cli.progress import Shown
from thesis_cite.diagnostics import UsageError

if TYPE_CHECKING:
    from thesis_cite.project import Project


@click.command("outline")
@click.option("--force", is_flag=True, help="Ask for a new outline, in place of outline.yaml.")
def outline(force: bool) -> None:
    """Plan chapters, sections and word budgets for the topic in thesis.yaml."""
    from thesis_cite.drafting.author import Author
    from thesis_cite.drafting.brief import read_brief
    from thesis_cite.drafting.draft import planned
    from thesis_cite.drafting.outline import outline_file
    from thesis_cite.drafting.planning import write_outline

    project = _project()
    if (path := outline_file(project.root)) and not force:
        plan = planned(project)[1]
        click.echo(f"{path.name} is used as it is. --force asks for a new one.", err=True)
    else:
        brief, author = read_brief(project), Author.of(project, fresh=True)
        plan, version = write_outline(project, brief, author)
        show_tokens(author.model.usage)
        if version:
            show_version(version, project.root)
    for level, section in (part for chapter in plan.chapters for part in chapter.walk()):
        click.echo(f"{section.words:7,}  {'  ' * (level - 1)}{section.title}")


@click.command("draft")
@click.argument("names", metavar="[CHAPTER]...", nargs=-1)
@click.option(
    "--force", is_flag=True, help="Replace chapters that have text. The history keeps it."
)
@click.option(
    "--fill-missing", is_flag=True, help="Only look for evidence for each <cite_MISSING>."
)
def draft(names: tuple[str, ...], force: bool, fill_missing: bool) -> None:
    """Write the outline's chapters from your sources, checking each citation in its source."""
    from thesis_cite.drafting import draft as drafting
    from thesis_cite.drafting import filling
    from thesis_cite.drafting.author import Author

    if force and fill_missing:
        raise UsageError("--fill-missing replaces no text", "Leave out --force.")
    project = _project()
    author = Author.of(project, fresh=force)
    if fill_missing:
        named = [project.chapters[project.find_chapter(name)] for name in names]
        chapters = named or [chapter for chapter in project.chapters if not chapter.is_settings]
        filled = filling.fill_missing(project, chapters, author, Shown())
        lines = [filled.summary()]
        versions = [filled.version] if filled.version else []
    else:
        drafted = drafting.draft(project, author, Shown(), names, force=force)
        lines, versions = list(drafted.summary()), drafted.versions
    for line in lines:
        click.echo(line, err=True)
    show_tokens(author.model.usage)
    if versions:
        show_undo(versions[0].number, project.root)
        remind_to_declare(project)


@click.command("declare")
def declare() -> None:
    """Write an appendix that says which model drafted or changed which sections."""
    from thesis_cite.drafting import declaration

    project = _project()
    if version := declaration.declare(project):
        show_version(version, project.root)
    else:
        click.echo("The appendix is up to date.", err=True)


def remind_to_declare(project: "Project") -> None:
    from thesis_cite.drafting.declaration import is_declared

    if is_declared(project):
        click.echo("To add this to the appendix on models: thesis-cite declare", err=True)


def _project() -> "Project":
    from thesis_cite.project import Overrides, load_project

    return load_project((), Overrides(), empty=True)

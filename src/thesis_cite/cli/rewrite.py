"""`thesis-cite edit` and `polish`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

import click

from thesis_cite.cli import options
from thesis_cite.cli.draft import remind_to_declare
from thesis_cite.cli.output import show_diff, show_tokens, show_version
from thesis_cite.cli.progress import Shown
from thesis_cite.diagnostics import UsageError

if TYPE_CHECKING:
    from thesis_cite.drafting.author import Author
    from thesis_cite.editing.changeset import Changeset
    from thesis_cite.manuscript.chapter import Chapter
    from thesis_cite.project import Project

_write = click.option(
    "--write", is_flag=True, help="Change the files. Without it, only show the changes."
)
_again = click.option(
    "--again", is_flag=True, help="Ask the model anew, not for the version that was shown."
)


@click.command("edit")
@click.argument("where", metavar="FILE[:LINE[-LINE]]")
@click.argument("instruction")
@click.option("--text", "words", help="The passage's own words, in place of its lines.")
@_write
@_again
def edit(where: str, instruction: str, words: str | None, write: bool, again: bool) -> None:
    """Change a passage by instruction. One line stands for its paragraph. Citations stay."""
    from thesis_cite.drafting import rewriting
    from thesis_cite.drafting.author import Author
    from thesis_cite.editing.changeset import Changeset
    from thesis_cite.manuscript.edits import Edit, apply_edits
    from thesis_cite.project import Overrides, load_project

    name, first, last = where, 0, 0
    if lines := re.fullmatch(r"(.+):(\d{1,9})(?:-(\d{1,9}))?", where):
        name, first, last = lines[1], int(lines[2]), int(lines[3] or 0)
        if not first or (lines[3] and not last):
            raise UsageError(f"{name} has no line 0", "Lines count from 1.")
    project = load_project([Path(name)] if Path(name).is_file() else (), Overrides())
    chapter = project.chapters[project.find_chapter(name)]
    span = rewriting.whole_span(chapter, *_span(chapter, first, last, words))
    author, changes = Author.of(project, fresh=again), Changeset()
    text = rewriting.edit(chapter, span, instruction, author)
    changes.rewrite(chapter.file, apply_edits(chapter.text, [Edit(*span, text)]))
    _finish(project, "edit", changes, author, write)


@click.command("polish")
@options.paths
@_write
@_again
def polish(paths: tuple[Path, ...], write: bool, again: bool) -> None:
    """Improve the prose, wherever no citation, note, number or quotation would change."""
    from thesis_cite.drafting import rewriting
    from thesis_cite.drafting.author import Author
    from thesis_cite.drafting.chapters import own_chapters
    from thesis_cite.project import Overrides, load_project

    project = load_project(paths, Overrides())
    author = Author.of(project, fresh=again)
    named = {path.resolve() for path in paths}
    chapters = [
        *own_chapters(project),
        *(c for c in project.appendices if c.file.path.resolve() in named),
    ]
    result = rewriting.polish(chapters, author, Shown())
    for place, reason in result.kept:
        click.echo(f"{place}: kept as it was: {reason}", err=True)
    click.echo(result.summary() + " --again asks for all anew." * bool(result.kept), err=True)
    _finish(project, "polish", result.changes, author, write)


def _span(chapter: "Chapter", first: int, last: int, words: str | None) -> tuple[int, int]:
    from thesis_cite.manuscript.chapter import paragraph_at

    text, file = chapter.text, chapter.file
    if max(first, last) > text.count("\n") + 1 or 0 < last < first:
        raise UsageError(f"{file.name} has no such lines", "Check the numbers.")
    start, end = 0, len(text)
    if last:
        start, end = file.offset(first), (text + "\n").index("\n", file.offset(last))
    elif first:
        if not text[file.offset(first) :].partition("\n")[0].strip():
            raise UsageError(f"{file.name} has no text in line {first}", "Check the number.")
        start, end = paragraph_at(text, file.offset(first))
    if words is None:
        return start, end
    found = list(re.compile(r"\s+".join(map(re.escape, words.split()))).finditer(text, start, end))
    if len(found) != 1:
        raise UsageError(
            f"those words stand {len(found)} times there", "Give words that stand once."
        )
    return found[0].span()


def _finish(
    project: "Project", command: str, changes: "Changeset", author: "Author", write: bool
) -> None:
    from thesis_cite.editing.versions import save

    show_diff(changes.diff())
    show_tokens(author.model.usage)
    if changes and write:
        show_version(save(project, command, changes.changes(), author.model.name), project.root)
        remind_to_declare(project)
    else:
        click.echo(
            "Nothing was changed." + " Add --write to make these changes." * bool(changes), err=True
        )

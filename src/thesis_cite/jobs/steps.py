"""The steps of each command. Any of them can be cut off, and run again without doing harm."""

import hashlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path

from thesis_cite import api
from thesis_cite.diagnostics import InputError
from thesis_cite.drafting import declaration, draft, filling, planning, rewriting
from thesis_cite.drafting.brief import read_brief
from thesis_cite.drafting.outline import outline_file
from thesis_cite.editing.versions import save
from thesis_cite.jobs.context import Context
from thesis_cite.manuscript.chapter import Chapter
from thesis_cite.project import Project
from thesis_cite.storage.history import History
from thesis_cite.verify.run import Scope, verify


def _outline(context: Context) -> None:
    project = context.project()
    if not outline_file(project.root):
        planning.write_outline(project, read_brief(project), context.author)


def _research(context: Context) -> None:
    from thesis_cite.drafting.research import research

    for line in research(context.project(), context.author, context).summary():
        context.say(line)


def _draft(context: Context) -> None:
    for line in draft.draft(context.project(), context.author, context).summary():
        context.say(line)


def _fill(context: Context) -> None:
    project = context.project()
    result = filling.fill_missing(
        project, list(_drafted(context, project)), context.author, context
    )
    if result.filled:
        context.say(
            f"Evidence was found for {result.filled} of {result.filled + result.left} open claims."
        )


def _polish(context: Context) -> None:
    project = context.project()
    for chapter in list(_drafted(context, project)):
        result = rewriting.polish([chapter], context.author, context)
        if result.changes:
            save(project, "polish", result.changes.changes(), context.author.model.name)
        context.say(f"Polished {chapter.file.name}. {result.summary()}")


def _declare(context: Context) -> None:
    if context.option("declare"):
        declaration.declare(context.project())


def _check(context: Context) -> None:
    """A draft with faults is still built, with the faults highlighted, for the writer to mend."""
    if errors := api.check(context.store.root).errors:
        _build(context, draft=True)
        context.say("The check failed, so the output is a draft with its faults highlighted.")
        raise InputError(*errors)


def _build(context: Context, *, draft: bool = False) -> None:
    root = context.store.root
    result = api.build(
        root, to=context.option("to") or (), draft=draft or bool(context.option("draft"))
    )
    if not result.ok:
        raise InputError(*(result.errors or result.diagnostics))
    outputs = [Path(os.path.relpath(path, root)).as_posix() for path in result.outputs]
    context.store.update(context.job.id, outputs=outputs)


def _verify(context: Context) -> None:
    if errors := verify(context.project(), Scope(uncited=True), context).report.errors:
        raise InputError(*errors)


def _drafted(context: Context, project: Project) -> Iterator[Chapter]:
    """The chapters that this job drafted, and that neither the writer nor polishing has touched."""
    history = History(project.root)
    versions = [version for version in history.versions() if version.number > context.job.since]
    ours = (v for v in versions if v.command in ("draft", "fill-missing"))
    digests = {digest for version in ours for digest in version.changed.values()}
    chapters = (chapter for chapter in project.chapters if not chapter.is_settings)
    return (c for c in chapters if hashlib.sha256(c.file.data).hexdigest() in digests)


Step = Callable[[Context], None]
STEPS: dict[str, dict[str, Step]] = {
    "build": {"build": _build},
    "verify": {"verify": _verify},
    "generate": {
        "outline": _outline,
        "research": _research,
        "draft": _draft,
        "fill-missing": _fill,
        "polish": _polish,
        "declare": _declare,
        "check": _check,
        "build": _build,
    },
}
#: These cost nothing, and their result is out of date once the writer has mended something.
ALWAYS_AGAIN = ("declare", "check", "build")

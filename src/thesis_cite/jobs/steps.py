"""The steps of each command. Any of them can be cut off, and run again without doing harm."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path

from thesis_cite import api
from thesis_cite.diagnostics import InputError, UsageError
from thesis_cite.diagnostics.hints import count
from thesis_cite.drafting import declaration, draft, filling, planning, rewriting
from thesis_cite.drafting.brief import read_brief
from thesis_cite.drafting.outline import outline_file
from thesis_cite.drafting.research import research
from thesis_cite.editing.versions import save
from thesis_cite.jobs.context import Context
from thesis_cite.jobs.resuming import RESEARCHED, research_basis, slots_of
from thesis_cite.jobs.store import Job
from thesis_cite.manuscript.chapter import Chapter
from thesis_cite.project import Project
from thesis_cite.storage.history import History
from thesis_cite.verify.run import Scope, verify


def _outline(context: Context) -> None:
    project = context.project()
    if not outline_file(project.root):
        planning.write_outline(project, read_brief(project), context.author)


def _research(context: Context) -> None:
    project = context.project()
    if all(slot.has_text for slot in slots_of(project)):
        context.say("Every chapter has text, so no sources are searched for.")
        return
    basis = research_basis(project)
    for line in research(project, context.author, context).summary():
        context.say(line)
    context.put(RESEARCHED, basis)


def _draft(context: Context) -> None:
    for line in draft.draft(context.project(), context.author, context).summary():
        context.say(line)


def _fill(context: Context) -> None:
    project = context.project()
    result = filling.fill_missing(project, drafted(project, context.job), context.author, context)
    if result.filled + result.left:
        context.say(result.summary())


def _polish(context: Context) -> None:
    project = context.project()
    for chapter in (chapters := drafted(project, context.job)):
        result = rewriting.polish([chapter], context.author, context)
        if result.changes:
            save(project, "polish", result.changes.changes(), context.author.model.name)
        context.say(f"Polished {chapter.file.name}. {result.summary()}")
    if chapters:
        slots = slots_of(context.project())
        words, target = sum(s.words for s in slots), sum(s.plan.words for s in slots)
        context.say(f"The chapters now have {draft.length_verdict(words, target)}")


def _declare(context: Context) -> None:
    """An appendix that is there must not fall behind."""
    project = context.project()
    if context.option("declare") or declaration.is_declared(project):
        try:
            declaration.declare(project)
        except UsageError as error:
            context.say(f"The use of models is not declared: {error.message}. {error.hint}")
    else:
        context.say("If you must declare the use of models, run `thesis-cite declare`.")


def _check(context: Context) -> None:
    """A draft with faults is still built, with the faults highlighted, for the writer to mend."""
    report = api.check(context.store.root)
    if errors := report.errors:
        _build(context, draft=True)
        # No remark of the job's, which would still be there once the faults are mended.
        context.listener.say("The check failed, so the output is a draft with its faults marked.")
        raise InputError(*errors)
    if warnings := report.warnings:
        codes = ", ".join(dict.fromkeys(warning.code for warning in warnings))
        context.say(f"`thesis-cite check` has {count(len(warnings), 'warning')}: {codes}.")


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


def drafted(project: Project, job: Job) -> list[Chapter]:
    """The chapters that this job drafted, and that neither the writer nor polishing has touched."""
    history = History(project.root)
    versions = [version for version in history.versions() if version.number > job.since]
    ours = (v for v in versions if v.command in ("draft", "fill-missing"))
    digests = {digest for version in ours for digest in version.changed.values()}
    chapters = (chapter for chapter in project.chapters if not chapter.is_settings)
    return [c for c in chapters if hashlib.sha256(c.file.data).hexdigest() in digests]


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

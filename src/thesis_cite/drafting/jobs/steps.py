"""The steps of each command. Any of them can be cut off, and run again without harm."""

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Any

from thesis_cite.compiler import api
from thesis_cite.core.cache import checksum, digest
from thesis_cite.core.diagnostics import InputError, ThesisCiteError, ToolError, UsageError, count
from thesis_cite.core.progress import Progress
from thesis_cite.drafting import declaration, draft, filling, rewriting
from thesis_cite.drafting.author import Author
from thesis_cite.drafting.brief import read_brief, source_count
from thesis_cite.drafting.chapters import Slot, find_slots
from thesis_cite.drafting.jobs.store import Job, JobStore
from thesis_cite.drafting.outline import load_outline, outline_file, write_outline
from thesis_cite.drafting.research.run import count_sources, research
from thesis_cite.drafting.research.searching import subjects_of
from thesis_cite.markdown.syntax import Syntax
from thesis_cite.project.history import History
from thesis_cite.project.loading import Overrides, Project, load_project
from thesis_cite.project.versions import save
from thesis_cite.services.models import open_model
from thesis_cite.services.models.model import Completion, Usage
from thesis_cite.sources.verify.run import Scope, verify

_CHARACTERS_A_TOKEN = 4
_SECONDS_BETWEEN_WRITES = 0.25
#: Among a job's answers: the `research_basis` of its finished research.
RESEARCHED = "researched"


class Cancelled(ThesisCiteError):
    def __init__(self) -> None:
        super().__init__("the job was cancelled", "Resume it to go on where it stopped.")


class BudgetSpent(ToolError):
    pass


@dataclass
class Context(Progress):
    store: JobStore
    job: Job
    listener: Progress
    _written: float = 0

    def option(self, name: str) -> Any:
        return self.job.options.get(name)

    def project(self) -> Project:
        """Load the project as it is now."""
        return load_project([self.store.root], Overrides(), empty=True)

    @cached_property
    def author(self) -> Author:
        model = open_model(self.project().settings.model)
        model.usage = _Budgeted(context=self)
        return Author(model, self.store.root, self)

    def update(self, step: str, done: int, total: int) -> None:
        self.listener.update(step, done, total)
        if time.monotonic() - self._written > _SECONDS_BETWEEN_WRITES:
            self._written = time.monotonic()
            self.store.update(self.job.id, doing=step, done=done, total=total)
            self.stop_if_cancelled()

    def say(self, remark: str) -> None:
        self.listener.say(remark)
        self.store.add_remark(self.job.id, remark)

    def stop_if_cancelled(self) -> None:
        if self.store[self.job.id].cancelled:
            raise Cancelled

    def get(self, key: str) -> bytes | None:
        return self.store.answer(self.job.id, key)

    def put(self, key: str, data: bytes) -> None:
        self.store.keep_answer(self.job.id, key, data)


@dataclass
class _Budgeted(Usage):
    context: Context = field(kw_only=True)

    def allow(self, characters: int) -> None:
        context = self.context
        context.stop_if_cancelled()
        used, budget = context.store[context.job.id].tokens, context.option("budget")
        if budget and used + characters // _CHARACTERS_A_TOKEN > budget:
            message = f"{used:,} of {budget:,} tokens are used, and the next request needs more"
            raise BudgetSpent(message, "Resume with a larger budget. Nothing is lost.")

    def add(self, answer: Completion, characters: int) -> None:
        super().add(answer, characters)
        estimate = (characters + len(answer.text)) // _CHARACTERS_A_TOKEN
        tokens = answer.input_tokens + answer.output_tokens or estimate
        self.context.store.add_tokens(self.context.job.id, tokens)


def standing_steps(store: JobStore, job: Job, project: Project) -> list[str]:
    """Return the finished steps before the first whose result is gone or out of date."""
    # The rest costs nothing, and is out of date once the writer has mended something.
    due = {"declare", "check", "build"}
    if not (slots := slots_of(project)):
        due.add("outline")
    elif not all(slot.has_text for slot in slots):
        due.add("draft")
        held, loose = count_sources(project)
        if loose or not held or store.answer(job.id, RESEARCHED) != research_basis(project):
            due.add("research")
    return list(takewhile(lambda step: step not in due, job.finished))


def resumption(job: Job, standing: Sequence[str]) -> str:
    done, budget = ", ".join(standing) or "no step", job.options.get("budget")
    return f"Resuming. Done: {done}. Tokens: {job.tokens:,}{f' of {budget:,}' if budget else ''}."


def slots_of(project: Project) -> list[Slot]:
    """Return the chapters of the project's outline, if it has one."""
    outline = load_outline(project.root)
    return find_slots(project, outline.budgeted(read_brief(project).words)) if outline else []


def research_basis(project: Project) -> bytes:
    """Return a digest of what is searched for, and of how many sources are wanted."""
    brief = read_brief(project)
    subjects = subjects_of(brief, load_outline(project.root))
    return digest(brief.for_model(), subjects, source_count(project, brief)).encode()


def _outline(context: Context) -> None:
    project = context.project()
    if not outline_file(project.root):
        write_outline(project, read_brief(project), context.author)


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
    """Write the declaration if it was asked for, or update the one that is there."""
    project = context.project()
    if context.option("declare") or declaration.is_declared(project):
        try:
            declaration.declare(project)
        except UsageError as error:
            context.say(f"The use of models is not declared: {error.message}. {error.hint}")
    else:
        context.say("If you must declare the use of models, run `thesis-cite declare`.")


def _check(context: Context) -> None:
    """Check the project. One with errors is built as a draft, with the errors highlighted."""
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


def drafted(project: Project, job: Job) -> list[Syntax]:
    """Return the chapters that this job drafted, and that nothing has changed since."""
    history = History(project.root)
    versions = [version for version in history.versions() if version.number > job.since]
    ours = (v for v in versions if v.command in ("draft", "fill-missing"))
    digests = {digest for version in ours for digest in version.changed.values()}
    chapters = (chapter for chapter in project.chapters if not chapter.is_settings)
    return [c for c in chapters if checksum(c.file.data) in digests]


STEPS: dict[str, dict[str, Callable[[Context], None]]] = {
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

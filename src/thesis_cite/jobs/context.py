"""What a step has of its job: a place for progress, and a model that is metered and remembered."""

import time
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from thesis_cite.diagnostics import ThesisCiteError, ToolError
from thesis_cite.drafting.author import Author
from thesis_cite.jobs.store import Job, JobStore
from thesis_cite.progress import Progress
from thesis_cite.project import Overrides, Project, load_project
from thesis_cite.services.models import Answer, Usage, open_model

_CHARACTERS_A_TOKEN = 4
_SECONDS_BETWEEN_WRITES = 0.25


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
        """As it is now."""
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

    def add(self, answer: Answer, characters: int) -> None:
        super().add(answer, characters)
        estimate = (characters + len(answer.text)) // _CHARACTERS_A_TOKEN
        tokens = answer.input_tokens + answer.output_tokens or estimate
        self.context.store.add_tokens(self.context.job.id, tokens)

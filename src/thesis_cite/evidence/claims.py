"""Whether passages bear a claim out. It is advice: every judge errs."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol

from pydantic import BaseModel, Field

from thesis_cite.diagnostics import UsageError
from thesis_cite.evidence.local_models import LOCAL, LocalModel, is_local
from thesis_cite.evidence.passages import Passage
from thesis_cite.project import Project
from thesis_cite.services.models import Model, is_configured, open_model
from thesis_cite.services.models.prompts import prompt

DEFAULT = "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7"


class Label(StrEnum):
    SUPPORTED = "supported"
    CONTRADICTED = "contradicted"
    UNRELATED = "unrelated"


@dataclass(frozen=True)
class Judgement:
    label: Label
    passage: Passage
    """The one that decides, or the nearest."""


class Judge(Protocol):
    """Threads may share it."""

    @property
    def name(self) -> str: ...

    def judge(self, claim: str, passages: Sequence[Passage]) -> Judgement:
        """Takes at least one passage, the likeliest first.

        Raises Unavailable or BadAnswer for one claim, and ToolError if a local model cannot be had.
        """


def open_judge(project: Project, choice: str | None = None) -> Judge:
    """Asks nobody and loads nothing yet. Raises UsageError."""
    setting = project.settings.model
    choice = choice or ("model" if is_configured(setting) else LOCAL)
    if choice == "model":
        return ModelJudge(open_model(setting), prompt(project.root, "claims"))
    if is_local(choice):
        return LocalJudge(LocalModel(choice, DEFAULT, project.root))
    hint = "Write model, local, local/HF-NAME or local/FOLDER."
    raise UsageError(f"{choice!r} is not the name of a judge", hint)


class Pick(BaseModel):
    passage: int = Field(description="The number of the passage")
    label: Label


@dataclass(frozen=True)
class ModelJudge:
    """Nothing that the model writes reaches the writer: it picks a number and a label."""

    model: Model
    instructions: str

    @property
    def name(self) -> str:
        return self.model.name

    def judge(self, claim: str, passages: Sequence[Passage]) -> Judgement:
        def check(pick: Pick) -> str | None:
            is_known = 1 <= pick.passage <= len(passages)
            return None if is_known else f"the passages are numbered 1 to {len(passages)}"

        numbered = [{"number": n, "text": p.text} for n, p in enumerate(passages, 1)]
        data = {"claim": claim, "passages": numbered}
        pick = self.model.ask(self.instructions, data, Pick, check=check)
        return Judgement(pick.label, passages[pick.passage - 1])


@dataclass(frozen=True)
class LocalJudge:
    model: LocalModel

    @property
    def name(self) -> str:
        return self.model.name

    def judge(self, claim: str, passages: Sequence[Passage]) -> Judgement:
        scores = [(self.model.classify(p.text, claim), p) for p in passages[:3]]
        for label, name in (Label.SUPPORTED, "entailment"), (Label.CONTRADICTED, "contradiction"):
            score, passage = max(scores, key=lambda pair: pair[0][name])
            if score[name] > 0.5:
                return Judgement(label, passage)
        return Judgement(Label.UNRELATED, passages[0])

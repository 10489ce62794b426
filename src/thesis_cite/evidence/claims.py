"""Whether passages bear a claim out. It is advice: every judge errs."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol

from pydantic import BaseModel, Field

from thesis_cite._version import __version__
from thesis_cite.diagnostics import UsageError
from thesis_cite.evidence.entailment import Reading, read
from thesis_cite.evidence.local_models import LOCAL, LocalModel, is_local
from thesis_cite.evidence.passages import Passage
from thesis_cite.project import Project
from thesis_cite.services.models import Model, is_configured, open_model
from thesis_cite.services.models.prompts import prompt
from thesis_cite.storage.cache import Cache, digest

#: The ONNX export of MoritzLaurer's model of the same name.
DEFAULT = "Xenova/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7"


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
    cache = Cache.of(project.root).shelf("claims")
    cache.prune()
    if choice == "model":
        judge = ModelJudge(open_model(setting), prompt(project.root, "claims"))
        return _Remembering(judge, digest(judge.name, judge.instructions), cache)
    if is_local(choice):
        model = LocalModel(choice, DEFAULT, project.root)
        return _Remembering(LocalJudge(model), model.identity, cache)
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
class Thresholds:
    """The defaults are what benchmarks/claims.py finds best for the default model."""

    entailment: float = 0.2
    contradiction: float = 0.1


@dataclass(frozen=True)
class LocalJudge:
    model: LocalModel

    @property
    def name(self) -> str:
        return self.model.name

    def judge(self, claim: str, passages: Sequence[Passage]) -> Judgement:
        return decide(read(self.model, claim, passages), Thresholds())


def decide(readings: Sequence[Reading], thresholds: Thresholds) -> Judgement:
    """One passage in favour is enough: a source also reports the views that it refutes."""
    pro = max(readings, key=lambda reading: reading.entailment)
    contra = max(readings, key=lambda reading: reading.contradiction)
    if pro.entailment >= thresholds.entailment:
        return Judgement(Label.SUPPORTED, pro.passage)
    if contra.contradiction >= thresholds.contradiction:
        return Judgement(Label.CONTRADICTED, contra.passage)
    return Judgement(Label.UNRELATED, pro.passage)


@dataclass(frozen=True)
class _Remembering:
    """A claim is judged again only when it, its passages or the judge has changed."""

    inner: Judge
    #: All about the judge that its answers depend on.
    identity: str
    cache: Cache

    @property
    def name(self) -> str:
        return self.inner.name

    def judge(self, claim: str, passages: Sequence[Passage]) -> Judgement:
        if not passages:
            raise ValueError("a claim is judged against at least one passage")
        key = digest(__version__, self.identity, claim, [passage.text for passage in passages])
        if stored := self.cache.get(key):
            label, number = stored.decode().split()
            return Judgement(Label(label), passages[int(number)])
        judgement = self.inner.judge(claim, passages)
        self.cache.put(key, f"{judgement.label} {passages.index(judgement.passage)}".encode())
        return judgement

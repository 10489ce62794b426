"""Whether passages bear a claim out. It is advice: every judge errs."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol

from pydantic import BaseModel, Field

from thesis_cite._version import __version__
from thesis_cite.core.cache import Cache, digest
from thesis_cite.core.diagnostics import ToolError, UsageError
from thesis_cite.project.loading import Project
from thesis_cite.services.models import is_configured, open_model
from thesis_cite.services.models.local import LOCAL, LocalModel, is_local
from thesis_cite.services.models.model import Model, prompt
from thesis_cite.sources.evidence.passages import Passage, coverage, sentences

_SENTENCES = 3
_WHOLE_PASSAGES = 2
#: The share of a claim's terms that a text must have to be about the same thing.
SAME_SUBJECT = 0.3

#: The ONNX export of MoritzLaurer's model of the same name.
DEFAULT = "Xenova/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7"


@dataclass(frozen=True)
class Reading:
    """What the model makes of a passage, or of one sentence of it. Both are probabilities."""

    passage: Passage
    entailment: float
    contradiction: float


def read(model: LocalModel, claim: str, passages: Sequence[Passage]) -> list[Reading]:
    """Have the model weigh each passage.

    Such models learn from single sentences, so those nearest to the claim are read.
    """
    if "entailment" not in model.labels():
        hint = "Choose a model for natural language inference (NLI)."
        raise ToolError(f"{model.name} has no class named entailment", hint)
    singles = {text.strip(): p for p in passages for text in sentences(p.text)}
    shares = {text: coverage(claim, text) for text in singles}
    nearest = sorted(filter(shares.__getitem__, singles), key=lambda text: -shares[text])
    premises = {text: singles[text] for text in nearest[:_SENTENCES]}
    # In another language or in other words, only the search knows where to look.
    if not nearest or shares[nearest[0]] < SAME_SUBJECT:
        premises |= {passage.text: passage for passage in passages[:_WHOLE_PASSAGES]}
    readings = []
    for premise, passage in premises.items():
        found = model.classify(" ".join(premise.split()), claim)
        # They have also learnt to call a sentence on another subject a contradiction.
        against = found.get("contradiction", 0) if shares.get(premise, 0) >= SAME_SUBJECT else 0
        readings.append(Reading(passage, found["entailment"], against))
    return readings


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
    """Decides whether passages bear a claim out. Threads may share it."""

    @property
    def name(self) -> str: ...

    def judge(self, claim: str, passages: Sequence[Passage]) -> Judgement:
        """Judge a claim by at least one passage, the likeliest first.

        Raises Unavailable or BadAnswer for one claim, and ToolError if a local model cannot be had.
        """


def open_judge(project: Project, choice: str | None = None) -> Judge:
    """Return the chosen judge, without asking or loading anything yet. Raises UsageError."""
    setting = project.settings.model
    choice = choice or ("model" if is_configured(setting) else LOCAL)
    cache = Cache.of(project.root).namespace("claims")
    cache.prune()
    if choice == "model":
        judge = ModelJudge(open_model(setting), prompt(project.root, "claims"))
        return _CachedJudge(judge, digest(judge.name, judge.instructions), cache)
    if is_local(choice):
        model = LocalModel(choice, DEFAULT, project.root)
        return _CachedJudge(LocalJudge(model), model.identity, cache)
    hint = "Write model, local, local/HF-NAME or local/FOLDER."
    raise UsageError(f"{choice!r} is not the name of a judge", hint)


class Pick(BaseModel):
    passage: int = Field(description="The number of the passage")
    label: Label


@dataclass(frozen=True)
class ModelJudge:
    """Asks a language model.

    Nothing that the model writes reaches the writer: it picks a number and a label.
    """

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
    """Says how sure a local model must be.

    The defaults are what benchmarks/claims.py finds best for the default model.
    """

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
    """Turn readings into a judgement.

    One passage in favour is enough: a source also reports the views that it refutes.
    """
    pro = max(readings, key=lambda reading: reading.entailment)
    contra = max(readings, key=lambda reading: reading.contradiction)
    if pro.entailment >= thresholds.entailment:
        return Judgement(Label.SUPPORTED, pro.passage)
    if contra.contradiction >= thresholds.contradiction:
        return Judgement(Label.CONTRADICTED, contra.passage)
    return Judgement(Label.UNRELATED, pro.passage)


@dataclass(frozen=True)
class _CachedJudge:
    """Judges a claim again only when it, its passages or the judge has changed."""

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

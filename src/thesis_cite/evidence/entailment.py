"""How far a local model for natural language inference finds a claim in passages."""

from collections.abc import Sequence
from dataclasses import dataclass

from thesis_cite.diagnostics import ToolError
from thesis_cite.evidence.local_models import LocalModel
from thesis_cite.evidence.passages import Passage, sentences
from thesis_cite.evidence.terms import coverage

_SENTENCES = 3
_WHOLE_PASSAGES = 2
#: The share of a claim's terms that a text must have to be about the same thing.
SAME_SUBJECT = 0.3


@dataclass(frozen=True)
class Reading:
    """What the model makes of a passage, or of one sentence of it. Both are probabilities."""

    passage: Passage
    entailment: float
    contradiction: float


def read(model: LocalModel, claim: str, passages: Sequence[Passage]) -> list[Reading]:
    """Such models learn from single sentences, so those nearest to the claim are read."""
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

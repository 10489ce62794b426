"""Having a local model for natural language inference weigh a claim against passages."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from thesis_cite.core.cache import digest, stamp
from thesis_cite.core.diagnostics import ToolError
from thesis_cite.core.regex import regex
from thesis_cite.markdown.prose import sentences
from thesis_cite.services.environment import Unavailable
from thesis_cite.services.models.local import MAX_TOKENS, LocalModel
from thesis_cite.sources.evidence.passages import (
    ENGLISH,
    SPLITTER,
    Passage,
    coverage,
    language_of,
    words,
)

FOR_ENGLISH = "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli"
MULTILINGUAL = "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7"

_PASSAGES = 3
#: The tokens of a reading, the claim's included. These models lose the thread in longer texts.
_TOKENS = 300
#: The share of a claim's words that English passages must have for it to count as English, by the
#: language that its small words suggest. Dutch has "is" and "of" too.
_SHARED_WORDS = {ENGLISH: 0.3, "": 0.55}
_ACCENTED = regex("[ß-öø-ž]")
_CITATION = regex(
    r" ?(?:\((?=[^()]*[A-Z][^\W\d]+(?: et al\.?)?,? (?:19|20)\d\d\b)[^()=%]*\)|\[\d[\d, –-]*\])"
)


@dataclass(frozen=True)
class Reading:
    """What a model makes of a claim. Both numbers are probabilities."""

    passage: Passage
    """Of those that it read from, the one that has most of the claim's words."""
    entailment: float
    contradiction: float


class Reader:
    """Weighs claims with a model that knows their language. Threads may share it."""

    def __init__(self, choice: str, root: Path, *, offline: bool = False) -> None:
        """Take a `choice` as `LocalModel` does. Plain `local` stands for two models."""
        self._for_english = LocalModel(choice, FOR_ENGLISH, root, offline=offline)
        other = LocalModel(choice, MULTILINGUAL, root, offline=offline)
        is_one = other.name == self._for_english.name
        self._for_others = self._for_english if is_one else other
        self.name = other.name if is_one else "local/DeBERTa-v3"
        #: All that its readings depend on.
        self.identity = digest(
            self._for_english.identity, other.identity, SPLITTER, stamp(__file__)
        )

    def read(self, claim: str, passages: Sequence[Passage]) -> Reading:
        """Weigh a claim against the first passages.

        Raises Unavailable if the model cannot read this claim, and ToolError if it cannot be had.
        """
        model = self._model_for(claim, passages)
        parts = _excerpt(model, claim, passages[:_PASSAGES])
        found = model.classify(" ".join(parts.values()), claim)
        nearest = max(parts, key=lambda passage: coverage(claim, parts[passage]))
        return Reading(nearest, found["entailment"], found.get("contradiction", 0))

    def _model_for(self, claim: str, passages: Sequence[Passage]) -> LocalModel:
        is_english = _is_english(claim, " ".join(passage.text for passage in passages))
        model = self._for_english if is_english else self._for_others
        if "entailment" not in model.labels():
            hint = "Choose a model for natural language inference (NLI)."
            raise ToolError(f"{model.name} has no class named entailment", hint)
        if not is_english and model.languages() == [ENGLISH]:
            cause = "it reads only English, and the claim or its source seems not to be"
            raise Unavailable(model.name, cause, "Write --judge local, which is multilingual.")
        if model.count_tokens(claim) > MAX_TOKENS // 2:
            raise Unavailable(model.name, "the sentence is too long for it", "Split the sentence.")
        return model


def _is_english(claim: str, source: str) -> bool:
    """Return whether both are surely English."""
    least = _SHARED_WORDS.get(language_of(claim))
    # Names are the same in every language.
    plain = " ".join(filter(str.islower, claim.split()))
    if least is None or language_of(source) != ENGLISH or _ACCENTED.search(plain):
        return False
    own, known = words(plain), set(words(source))
    share = sum(word in known for word in own) / max(len(own), 1)
    return max(share, coverage(plain, source)) >= least


def _excerpt(model: LocalModel, claim: str, passages: Sequence[Passage]) -> dict[Passage, str]:
    """Return of each passage the sentences nearest to the claim, in order, as far as they fit.

    They are read as one text, since a finding often takes several. Where no words are shared, as
    across languages, the earlier passage goes first. A source's own citations only confuse.
    """
    found = [
        (passage, text[start:end].strip())
        for passage in dict.fromkeys(passages)
        for text in [_CITATION.sub("", " ".join(passage.text.split()))]
        for start, end in sentences(text)
    ] or [(passages[0], "")]
    left, kept = _TOKENS - model.count_tokens(claim), set[int]()
    for number in sorted(range(len(found)), key=lambda n: -coverage(claim, found[n][1])):
        if (size := model.count_tokens(found[number][1])) <= left or not kept:
            kept.add(number)
            left -= size
    parts: dict[Passage, list[str]] = {}
    for passage, sentence in map(found.__getitem__, sorted(kept)):
        parts.setdefault(passage, []).append(sentence)
    return {passage: " ".join(each) for passage, each in parts.items()}

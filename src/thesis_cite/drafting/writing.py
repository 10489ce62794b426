"""One section's text: asked for in pieces, checked sentence by sentence, and brought to length."""

import itertools
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from pydantic import BaseModel

from thesis_cite.bibliography.text import fold
from thesis_cite.core.diagnostics import shorten
from thesis_cite.core.progress import Progress
from thesis_cite.drafting.author import Author
from thesis_cite.drafting.grounding import Cited, Refused, Sentence, Tally
from thesis_cite.drafting.guard import as_paragraph
from thesis_cite.drafting.retrieval import Retriever
from thesis_cite.services.environment import BadAnswer, PromptTooLong
from thesis_cite.sources.evidence.passages import Passage

LEAST, MOST = 0.95, 1.05
RETRIES = 2
#: Models lose count, and their quotes get worse, in longer answers.
WORDS_AT_ONCE = 500

_SO_FAR = 2500
_FEWEST_AT_ONCE = 60


class Paragraph(BaseModel):
    sentences: list[Sentence]

    def parts(self) -> list[Sentence]:
        return [part for sentence in self.sentences for part in sentence.parts()]


class Piece(BaseModel):
    paragraphs: list[Paragraph]


@dataclass
class SectionText:
    paragraphs: list[list[Cited]] = field(default_factory=list)

    @property
    def sentences(self) -> list[Cited]:
        return [sentence for paragraph in self.paragraphs for sentence in paragraph]

    @property
    def words(self) -> int:
        return sum(sentence.words for sentence in self.sentences)

    def markdown(self) -> str:
        lines = (" ".join(s.markdown for s in paragraph) for paragraph in self.paragraphs)
        return "\n\n".join(as_paragraph(line) for line in lines if line)

    def cut_to(self, words: int) -> None:
        """Drop sentences from the end, so that none loses one that it builds on."""
        while len(self.sentences) > 1 and self.words > words * MOST:
            self.paragraphs = list(filter(None, self.paragraphs))
            if words - (self.words - self.paragraphs[-1][-1].words) > self.words - words:
                return
            self.paragraphs[-1].pop()


@dataclass
class Writer:
    author: Author
    retriever: Retriever
    progress: Progress
    tally: Tally = field(default_factory=Tally)
    #: The last answer that could not be used at all.
    failure: BadAnswer | None = None
    _said: set[str] = field(default_factory=set)

    def begin_chapter(self) -> None:
        self.failure = None
        self._said.clear()
        self.retriever.forget()

    def write(
        self, task: Mapping[str, object], need: str, words: int, keys: Collection[str] | None
    ) -> SectionText:
        """Write the section that `task` describes, from the sources that `keys` name."""
        text, at_once, tries = SectionText(), WORDS_AT_ONCE, 1 + RETRIES
        for turn in itertools.count():
            if (lacking := words - text.words) <= words * (1 - LEAST) or not tries:
                break
            wanted = round(lacking / math.ceil(lacking / at_once))
            passages = self.retriever.find(need, min(8, max(3, wanted // 60)), keys)
            so_far = " ".join(sentence.text for sentence in text.sentences)[-_SO_FAR:]
            data = {**task, "section_so_far": so_far, "turn": turn + 1}
            try:
                text.paragraphs += self._piece(data, wanted, passages)
            except BadAnswer as error:
                self.failure = error
                self.progress.say(f"An answer was dropped: {error.message}.")
                at_once = max(_FEWEST_AT_ONCE, wanted // 2)
            # A piece that was not meant to be the last, and brought its share, uses up no try.
            tries -= wanted == lacking or words - text.words > lacking - wanted / 2
        text.cut_to(words)
        for sentence in text.sentences:
            self.tally.add(sentence)
        return text

    def _piece(
        self, data: Mapping[str, object], words: int, passages: Sequence[Passage]
    ) -> list[list[Cited]]:
        grounds = self.retriever.grounds(passages)

        def results(piece: Piece) -> list[tuple[Sentence, Cited | Refused]]:
            return [
                (s, grounds.cite(s)) for paragraph in piece.paragraphs for s in paragraph.parts()
            ]

        def worth(piece: Piece) -> float:
            kept = {r for _, r in results(piece) if isinstance(r, Cited)}
            return sum(r.words * (0.1 if r.needs_source else 1 + bool(r.evidence)) for r in kept)

        try:
            given = {**data, "words": words, "passages": self.retriever.numbered(passages)}
            piece = self.author.ask(
                "draft", given, Piece, lambda p: _complaint(results(p)), worth, _limits(words)
            )
        except PromptTooLong:
            if len(passages) < 2:
                raise
            return self._piece(data, words, passages[: len(passages) // 2])
        kept = ([self._keep(grounds.cite(s)) for s in p.parts()] for p in piece.paragraphs)
        return [[sentence for sentence in paragraph if sentence] for paragraph in kept]

    def _keep(self, result: Cited | Refused) -> Cited | None:
        if isinstance(result, Cited):
            said = fold(result.text)
            if said not in self._said:
                self._said.add(said)
                return result
            result = Refused("it repeats another", result.proposed)
        self.tally.add(result)
        return None


def _limits(words: int) -> dict[str, int]:
    return {
        "paragraphs": math.ceil(words / 80),
        "sentences": min(8, words // 10 + 1),
        "evidence": 2,
    }


def _complaint(results: Sequence[tuple[Sentence, Cited | Refused]]) -> str | None:
    """Ask for another try if many sentences are faulty. A few are dropped or marked."""
    faults = []
    for sentence, result in results:
        if isinstance(result, Refused):
            faults.append(f'"{shorten(sentence.text)}": {result.reason}')
        elif result.needs_source and sentence.evidence:
            reason = (
                "its quote is not word for word in that passage, or the passage lacks its numbers"
            )
            faults.append(f'"{shorten(sentence.text)}": {reason}')
    if not results:
        return "it has no sentences"
    return "; ".join(faults[:5]) if len(faults) * 4 > len(results) else None

"""From a model's sentence and its quotes to markdown. Every key and page comes from here."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel, Field

from thesis_cite.core.diagnostics import shorten
from thesis_cite.core.languages import Language
from thesis_cite.drafting import guard
from thesis_cite.drafting.author import CHARACTERS
from thesis_cite.drafting.guard import new_names
from thesis_cite.markdown.prose import count_words, plain, quotations, sentences
from thesis_cite.markdown.verbatim import blank
from thesis_cite.project.rekeying import missing_marker
from thesis_cite.sources.evidence.passages import Passage
from thesis_cite.sources.evidence.quotes import Hit, find_quote, letters
from thesis_cite.sources.evidence.record import Evidence
from thesis_cite.sources.fulltext.pages import FullText, TextKind
from thesis_cite.sources.typed.citations import Cite, marker
from thesis_cite.sources.verify.quotes import QUOTED_WORD

# Fewer words are found anywhere, and so prove nothing.
FEWEST_QUOTED_WORDS = 4

_SCARE_QUOTE = 2
_COPIED_WORDS = 10
_END = re.compile(r"[.!?…]+$")
# An insertion or an omission. With those, a model could make a source say anything.
_CHANGE = re.compile(r"\[[^\[\]]*\]|…|\. ?\. ?\.")
_OPEN_QUOTE = re.compile(r"""["“”„»«「」『』]|(?<!\S),,|(?<![\w)])['‘‚›‹](?=[^\W\d])""")
_KINDS = {TextKind.ABSTRACT: "abstract", TextKind.NOTES: "research notes"}


class Support(BaseModel):
    passage: int = Field(description="The number of the passage")
    quote: str = Field(description="Words copied exactly from that passage")


class Sentence(BaseModel):
    text: str = Field(description="One sentence of plain text, without any citation")
    kind: Literal["claim", "reasoning"]
    evidence: list[Support]

    def parts(self) -> Iterator["Sentence"]:
        """Split into single sentences: a marker backs one, and models give several as one.

        Where the text ends at the schema's limit, its last sentence was cut off.
        """
        text = guard.one_line(self.text)
        spans = list(sentences(text, unbroken=quotations(text)))
        if guard.lookalikes(text):  # Cut in two, one might no longer be known for what it is.
            spans = [(0, len(text))]
        elif len(self.text) == CHARACTERS and not _END.search(text):
            spans = spans[:-1]
        return (self.model_copy(update={"text": text[start:end].strip()}) for start, end in spans)


@dataclass(frozen=True)
class Cited:
    text: str
    #: With its marker.
    markdown: str
    evidence: tuple[Evidence, ...] = ()
    needs_source: bool = False
    #: Pieces of evidence that the model gave, whether or not they held.
    proposed: int = 0

    @property
    def words(self) -> int:
        return count_words(self.text)


@dataclass(frozen=True)
class Refused:
    reason: str
    proposed: int = 0


@dataclass
class Tally:
    proposed: int = 0
    accepted: int = 0
    missing: int = 0
    refused: Counter[str] = field(default_factory=Counter)

    def add(self, result: Cited | Refused) -> None:
        self.proposed += result.proposed
        if isinstance(result, Refused):
            self.refused[result.reason] += 1
        else:
            self.accepted += len(result.evidence)
            self.missing += result.needs_source


@dataclass(frozen=True)
class Grounds:
    """Checks a model's sentences against the passages that it was shown, numbered from 1."""

    passages: Sequence[Passage]
    texts: Mapping[tuple[str, TextKind], FullText]
    language: Language

    def cite(self, sentence: Sentence) -> Cited | Refused:
        text, proposed = guard.one_line(sentence.text), len(sentence.evidence)
        if guard.lookalikes(text):
            return Refused("it holds a citation, a page or a link of its own", proposed)
        if new_names(text, self._shown):
            return Refused("it names an author whom no passage names", proposed)
        if not count_words(text):
            return Refused("it has no words", proposed)
        if _OPEN_QUOTE.search(blank(text, quotations(text))):
            return Refused("it leaves a quotation mark open", proposed)
        if self._is_copied(text):
            opening, closing = self.language.quotes(inner=False)
            text = f"{opening}{_END.sub('', text)}{closing}."
        if (found := self._backed(text, sentence.evidence)) is None:
            return Refused("it quotes words that no passage holds", proposed)
        evidence = tuple(found)
        needs_source = not evidence and bool(
            sentence.kind == "claim" or proposed or _has_figures(text) or self._borrows(text)
        )
        need = shorten(re.sub("[\"“”„»«‘’']", "", text), 70)
        written = missing_marker(need) if needs_source else self.marker(evidence)
        markdown = _with_marker(guard.as_text(text), written)
        return Cited(text, markdown, evidence, needs_source, max(proposed, len(evidence)))

    def evidence(self, claim: str, supports: Sequence[Support]) -> list[Evidence]:
        return self._backed(claim, supports) or []

    def marker(self, evidence: Sequence[Evidence]) -> str:
        pages: dict[str, list[str]] = {}
        for each in evidence:
            named = [*pages.get(each.key, ()), each.page]
            pages[each.key] = list(dict.fromkeys(filter(None, named)))
        labels = self.language.locator_labels("page")

        def locator(cited: list[str]) -> str:
            is_plural = (len(cited) > 1 or "–" in "".join(cited)) and labels[1].endswith(".")
            return f"{labels[is_plural]} {', '.join(cited)}" if cited else ""

        cites = [Cite(key, suffix=locator(cited)) for key, cited in pages.items()]
        return marker(cites) if cites else ""

    @property
    def _shown(self) -> str:
        return " ".join(passage.text for passage in self.passages)

    def _backed(self, claim: str, supports: Sequence[Support]) -> list[Evidence] | None:
        """Return the evidence, empty if a number is not backed. None means a false quote."""
        found = list(self._found(supports))
        quoted = [claim[start + 1 : end - 1] for start, end in quotations(claim)]
        direct = [
            self._locate(q, found) for q in quoted if len(QUOTED_WORD.findall(q)) > _SCARE_QUOTE
        ]
        if not all(direct):
            return None
        located = [pair for pair in direct if pair]
        held = {n for p, hit in located + found for n in guard.numbers(f"{p.text} {hit.context}")}
        if not held.issuperset(guard.numbers(claim)):
            return []
        # The page of a direct quote is the one to cite for its source.
        found = located + [pair for pair in found if all(pair[0].key != q.key for q, _ in located)]
        evidence = (self._evidence(claim, *p) for p in found)
        return list({(e.key, e.page): e for e in evidence}.values())

    def _found(self, supports: Sequence[Support]) -> Iterator[tuple[Passage, Hit]]:
        for support in supports:
            quote = guard.one_line(support.quote).strip('"“”„»«')
            is_long = max(map(count_words, _CHANGE.split(quote))) >= FEWEST_QUOTED_WORDS
            if is_long and 1 <= support.passage <= len(self.passages):
                passage = self.passages[support.passage - 1]
                yield from [(passage, hit)] if (hit := self._hit(passage, quote)) else []

    def _hit(self, passage: Passage, quote: str) -> Hit | None:
        """Find a quote in the passage's own source, on its own page if the words are there."""
        hits = find_quote(self.texts[passage.key, passage.kind], quote).found
        here = (hit for hit in hits if any(page.sheet == passage.sheet for page in hit.pages))
        return next(here, hits[0] if hits else None)

    def _locate(
        self, quote: str, found: Sequence[tuple[Passage, Hit]]
    ) -> tuple[Passage, Hit] | None:
        passages = (*(passage for passage, _ in found), *self.passages)
        hits = ((p, hit) for p in passages if (hit := self._hit(p, plain(quote))))
        return next((pair for pair in hits if _is_unchanged(quote, pair[1])), None)

    def _is_copied(self, text: str) -> bool:
        """Tell whether the text is a source's own sentence, and so needs quotation marks."""
        is_long = count_words(text) >= _COPIED_WORDS and not any(quotations(text))
        return is_long and self._locate(text, []) is not None

    def _borrows(self, text: str) -> bool:
        """Tell whether the text shares a long run of words with a passage."""
        words = text.split()
        starts = range(len(words) - _COPIED_WORDS + 1)
        runs = [letters(" ".join(words[start : start + _COPIED_WORDS])) for start in starts]
        shown = letters(self._shown)
        return any(run in shown for run in runs)

    def _evidence(self, claim: str, passage: Passage, hit: Hit) -> Evidence:
        path = self.texts[passage.key, passage.kind].path
        is_page = path is not None and path.suffix.lower() in (".html", ".htm")
        kind = _KINDS.get(passage.kind, "web page" if is_page else "full text")
        return Evidence(passage.key, plain(claim), hit.passage, kind, hit.printed)


def _is_unchanged(quote: str, hit: Hit) -> bool:
    return not _CHANGE.search(quote) or letters(quote) == letters(hit.passage)


def _has_figures(text: str) -> bool:
    """Tell whether the text has a measure or a year, which is a claim. "Chapter 3" is not."""
    return "%" in text or any(len(number) > 1 for number in guard.numbers(text))


def _with_marker(markdown: str, marker: str) -> str:
    end = _END.search(markdown)
    if not marker:
        return markdown if end or re.search(r"[.!?:][\"“”«»)]?$", markdown) else f"{markdown}."
    return f"{markdown[: end.start() if end else None]} {marker}{end[0] if end else '.'}"

"""From a model's sentence and its quotes to markdown. Every key and page comes from here."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from pydantic import BaseModel

from thesis_cite.core.diagnostics import shorten
from thesis_cite.core.languages import Language
from thesis_cite.core.regex import regex
from thesis_cite.drafting import guard
from thesis_cite.drafting.author import CHARACTERS
from thesis_cite.drafting.guard import new_names
from thesis_cite.drafting.judging import Claim, ground_of
from thesis_cite.drafting.numbers import has_measure, new_numbers
from thesis_cite.markdown.markers import write_key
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
#: A quote only points at the sentences that the judge reads, so a longer one wastes tokens.
QUOTE_CHARACTERS = 100
EVIDENCE_LIMITS = {"evidence": 2, "quote": QUOTE_CHARACTERS}

#: What a model writes where a sentence is to name its source's authors.
AUTHORS = "{authors}"

_PLACEHOLDER = regex(r"\{\w*(?:author|source|name)\w*\}", re.IGNORECASE)
_AS_A_NAME = regex(r"(?:^| )\{authors\}(?= |,|\.?$)")
_BRACKETED_AUTHORS = regex(r" ?[(\[]\{authors\}[)\]]")
_SCARE_QUOTE = 2
_COPIED_WORDS = 10
_END = regex(r"[.!?…]+$")
# An insertion or an omission. With those, a model could make a source say anything.
_CHANGE = regex(r"\[[^\[\]]*\]|…|\. ?\. ?\.")
_OPEN_QUOTE = regex(r"""["“”„»«「」『』]|(?<!\S),,|(?<![\w)])['‘‚›‹](?=[^\W\d])""")
_KINDS = {TextKind.ABSTRACT: "abstract", TextKind.NOTES: "research notes"}


class Support(BaseModel):
    passage: int
    quote: str


class Sentence(BaseModel):
    # A model that has copied its evidence first keeps closer to it.
    kind: Literal["claim", "reasoning"]
    evidence: list[Support]
    text: str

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
    #: With AUTHORS, where the sentence names those of its source.
    text: str
    #: With its marker.
    markdown: str
    #: What a judge is to read.
    claim: Claim
    evidence: tuple[Evidence, ...] = ()
    #: Why it has `<cite_MISSING>`, if it does.
    fault: str = ""
    #: Pieces of evidence that the model gave, whether or not they held.
    proposed: int = 0

    @property
    def words(self) -> int:
        return count_words(self.text)


@dataclass(frozen=True)
class Refused:
    fault: str
    proposed: int = 0


@dataclass
class Tally:
    proposed: int = 0
    accepted: int = 0
    missing: int = 0
    #: Sentences that failed at first, and then passed in other words.
    rewritten: int = 0
    refused: Counter[str] = field(default_factory=Counter)

    def add(self, result: Cited | Refused) -> None:
        self.proposed += result.proposed
        if isinstance(result, Refused):
            self.refused[result.fault] += 1
        else:
            self.accepted += len(result.evidence)
            self.missing += bool(result.fault)


#: Where a quote is, and the passage that led to its source.
_Found = tuple[Passage, Hit]


@dataclass(frozen=True)
class Grounds:
    """Checks a model's sentences against the passages that it was shown, numbered from 1."""

    passages: Sequence[Passage]
    texts: Mapping[tuple[str, TextKind], FullText]
    language: Language
    #: What is known of a source as a whole, by its key.
    about: Callable[[str], str] = lambda _: ""
    has_authors: Callable[[str], bool] = lambda _: True

    def cite(self, sentence: Sentence) -> Cited | Refused:
        """Find the sentence's quotes, and write its marker. No judge has read it yet."""
        text = _BRACKETED_AUTHORS.sub("", guard.one_line(sentence.text))
        proposed = len(sentence.evidence)
        if fault := self._refusal(text):
            return Refused(fault, proposed)
        if self._is_copied(text):
            opening, closing = self.language.quotes(inner=False)
            text = f"{opening}{_END.sub('', text)}{closing}."
        if (found := self._backed(text, sentence.evidence)) is None:
            return Refused("it quotes words that no passage holds", proposed)
        cited = self._cited(text, found, max(proposed, len(found)))
        if AUTHORS in text and len({passage.key for passage, _ in found}) > 1:
            return Refused("it ascribes to one source what it takes from two", proposed)
        if AUTHORS in text and not all(self.has_authors(passage.key) for passage, _ in found):
            return Refused(f"its source names no authors, so it cannot have {AUTHORS}", proposed)
        if found:
            return self._unless_new_numbers(cited)
        if proposed:
            return self.unsupported(cited, "its quote is not word for word in that source")
        is_claim = sentence.kind == "claim" or AUTHORS in text or has_measure(text)
        if is_claim or guard.reports_finding(text) or self._borrows(text):
            return self.unsupported(cited, "it states a fact without a source")
        return cited

    def back(self, claim: str, supports: Sequence[Support]) -> Cited:
        """Find the quotes for a sentence that is written already."""
        return self._unless_new_numbers(self._cited(claim, self._backed(claim, supports) or [], 0))

    def unsupported(self, cited: Cited, fault: str) -> Cited:
        """Return a sentence with `<cite_MISSING>` in place of its sources."""
        text = cited.claim.text
        marker = missing_marker(shorten(re.sub("[\"“”„»«‘’']", "", text), 70))
        markdown = _with_marker(guard.as_text(text), marker)
        return replace(cited, markdown=markdown, evidence=(), fault=fault)

    def marker(self, evidence: Sequence[Evidence]) -> str:
        return marker(self._cites(evidence)) if evidence else ""

    def _cites(self, evidence: Sequence[Evidence]) -> list[Cite]:
        pages: dict[str, list[str]] = {}
        for each in evidence:
            named = [*pages.get(each.key, ()), each.page]
            pages[each.key] = list(dict.fromkeys(filter(None, named)))
        labels = self.language.locator_labels("page")

        def locator(cited: list[str]) -> str:
            is_plural = (len(cited) > 1 or "–" in "".join(cited)) and labels[1].endswith(".")
            return f"{labels[is_plural]} {', '.join(cited)}" if cited else ""

        return [Cite(key, suffix=locator(cited)) for key, cited in pages.items()]

    @property
    def _shown(self) -> str:
        return " ".join(passage.text for passage in self.passages)

    def _refusal(self, text: str) -> str | None:
        if guard.lookalikes(text):
            return "it holds a citation, a page or a link of its own"
        if new_names(text, self._shown):
            return "it names an author whom no passage names"
        if not count_words(text.replace(AUTHORS, "")):
            return "it has no words"
        if _OPEN_QUOTE.search(unquoted := blank(text, quotations(text))):
            return "it leaves a quotation mark open"
        if len(_PLACEHOLDER.findall(text)) > bool(_AS_A_NAME.search(unquoted)):
            return f"it has another placeholder than one {AUTHORS} as a word of its own"
        return None

    def _cited(self, text: str, found: Sequence[_Found], proposed: int) -> Cited:
        rows = (self._evidence(text.replace(AUTHORS, ""), *each) for each in found)
        evidence = tuple(dict.fromkeys(rows))
        grounds = (ground_of(self.texts[p.key, p.kind], hit) for p, hit in found)
        somebody = self.language.word("researchers")
        somebody = somebody.capitalize() if text.startswith(AUTHORS) else somebody
        claim = Claim(text.replace(AUTHORS, somebody), tuple(dict.fromkeys(grounds)))
        markdown = _with_marker(
            guard.as_text(text), "" if AUTHORS in text else self.marker(evidence)
        )
        for cite in self._cites(evidence)[:1]:
            name = write_key(cite.key, native=True) + f" [{cite.suffix}]" * bool(cite.suffix)
            markdown = markdown.replace(guard.as_text(AUTHORS), name)
        return Cited(text, markdown, claim, evidence, proposed=proposed)

    def _unless_new_numbers(self, cited: Cited) -> Cited:
        known = [text for g in cited.claim.grounds for text in (g.text, self.about(g.key))]
        if numbers := new_numbers(cited.text, *known, language=self.language.code):
            return self.unsupported(cited, f"the quoted sentences lack the number {numbers[0]}")
        return cited

    def _backed(self, claim: str, supports: Sequence[Support]) -> list[_Found] | None:
        """Return where the claim's direct quotes and its evidence are. None means a false quote."""
        found = list(self._found(supports))
        quoted = [claim[start + 1 : end - 1] for start, end in quotations(claim)]
        direct = [
            self._locate(q, found) for q in quoted if len(QUOTED_WORD.findall(q)) > _SCARE_QUOTE
        ]
        if not all(direct):
            return None
        # The page of a direct quote is the one to cite for its source.
        located = [pair for pair in direct if pair]
        pages = {(passage.key, hit.printed) for passage, hit in located}
        keys = {key for key, _ in pages}
        return located + [
            (p, h) for p, h in found if p.key not in keys or (p.key, h.printed) in pages
        ]

    def _found(self, supports: Sequence[Support]) -> Iterator[_Found]:
        """Find each quote. One that joins sentences from two places counts sentence by sentence."""
        for support in (s for s in supports if 1 <= s.passage <= len(self.passages)):
            passage, quote = self.passages[support.passage - 1], support.quote
            if len(quote) == QUOTE_CHARACTERS:  # the schema has cut it off
                quote = quote.rpartition(" ")[0]
            quote = guard.one_line(quote).strip('"“”„»«')
            pieces = [quote[start:end].strip() for start, end in sentences(quote)]
            for tried in ([quote], pieces if pieces[1:] else []):
                hits = (self._hit(passage, each) for each in filter(_is_telling, tried))
                if found := [(passage, hit) for hit in hits if hit]:
                    yield from found
                    break

    def _hit(self, passage: Passage, quote: str) -> Hit | None:
        """Find a quote in the passage's own source, on its own page if the words are there."""
        hits = find_quote(self.texts[passage.key, passage.kind], quote).found
        here = (hit for hit in hits if any(page.sheet == passage.sheet for page in hit.pages))
        return next(here, hits[0] if hits else None)

    def _locate(self, quote: str, found: Sequence[_Found]) -> _Found | None:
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
        return Evidence(passage.key, plain(guard.as_text(claim)), hit.passage, kind, hit.printed)


def _is_telling(quote: str) -> bool:
    return max(map(count_words, _CHANGE.split(quote))) >= FEWEST_QUOTED_WORDS


def _is_unchanged(quote: str, hit: Hit) -> bool:
    return not _CHANGE.search(quote) or letters(quote) == letters(hit.passage)


def _with_marker(markdown: str, marker: str) -> str:
    end = _END.search(markdown)
    if not marker:
        return markdown if end or re.search(r"[.!?:][\"“”«»)]?$", markdown) else f"{markdown}."
    return f"{markdown[: end.start() if end else None]} {marker}{end[0] if end else '.'}"

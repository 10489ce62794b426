"""Each source's question, method and main findings, noted once in the source's own sentences."""

import contextlib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from pydantic import BaseModel

from thesis_cite.bibliography.identity import has_placeholder, surnames
from thesis_cite.bibliography.text import strip_markup
from thesis_cite.core.cache import Cache
from thesis_cite.core.diagnostics import InputError, shorten
from thesis_cite.core.progress import Progress
from thesis_cite.core.regex import regex
from thesis_cite.drafting.author import Author
from thesis_cite.markdown.prose import count_words, sentences
from thesis_cite.project.loading import Project
from thesis_cite.services.environment import BadAnswer
from thesis_cite.sources.evidence.passages import Passage, coverage, passages_of
from thesis_cite.sources.fulltext.library import Library
from thesis_cite.sources.fulltext.pages import FullText, TextKind

_SENTENCE_WORDS = range(6, 90)
# An abstract stands within the first words, and a book's conclusion within the last.
_OPENING, _ENDING = 900, 400
_NULL_RESULT = (
    r"\bdid not\b|\bno (?:\w+ ){0,2}(?:difference|effect|evidence|benefit)"
    r"|\bnot (?:\w+ )?significant|\bkeine[nr]? (?:\w+ )?(?:unterschied|effekt|wirkung)"
)
_IMPRINT = regex(r"(?i)creative ?commons|©|all rights reserved")


@dataclass(frozen=True)
class _Part:
    """One part of a source's notes, and how its likely sentences are known."""

    name: str
    #: How many sentences the model sees and chooses, and how many the likeliest fill that up to.
    shown: int
    chosen: int
    kept: int
    #: Headings, which may also open a sentence of an abstract.
    labels: str
    cues: Sequence[str]


_PARTS = (
    _Part(
        "question",
        2,
        1,
        1,
        r"aims?|objectives?|purpose|questions?|ziel\w*|fragestellung",
        (
            r"\b(?:aim(?:s|ed)?|objective|purpose|goal|sought|hypothesi[sz]|ziel|frage)",
            r"\b(?:whether|this (?:paper|article|book|essay|study)|(?:dieser|der) beitrag)\b",
            r"\b(?:we|I) (?:\w+ )?(?:investigat|examin|assess|ask|explor|test|evaluat|stud)",
        ),
    ),
    _Part(
        "method",
        2,
        1,
        1,
        r"methods?|design|participants|methoden?|methodik",
        (
            r"\b(?:randomi[sz]|double-blind|cohort|interview|survey|corpus|archiv|befrag)",
            r"\b(?:\d[\d,.]*|n ?= ?\d+\)?) (?:\w+ )?(?:patient|participant|adult|people|person)",
            r"\b(?:we|I) (?:\w+ )?(?:used|conducted|enrolled|recruited|collected|analy[sz]ed)",
        ),
    ),
    _Part(
        "findings",
        8,
        2,
        3,
        r"results?|findings?|conclusions?|interpretation|ergebniss?e?|fazit|schlussfolgerung\w*",
        (
            r"\b(?:we|I|results|findings|study|data) (?:\w+ )?(?:f[io]u?nd|show|conclud|argu|sugg)"
            r"|\bin (?:conclusion|summary)\b|\b(?:zeig|ergab)\w*|\bzusammenfassend",
            r"\b(?:primary|main) (?:outcome|end ?point|finding|result)",
            _NULL_RESULT,
            r"\bsignifi[ck]ant|\bcompared (?:with|to)\b|\b95 ?% (?:CI|conf)|\bP ?[<=]",
            r"\b(?:reduc|increas|improv|lower|higher|outperform|senk|erhöh|verbesser)",
        ),
    ),
)


class Choice(BaseModel):
    question: list[int]
    method: list[int]
    findings: list[int]


@dataclass(frozen=True)
class SourceNotes:
    title: str
    #: By part. Each sentence has its own page.
    parts: dict[str, list[Passage]]

    def text(self, *names: str) -> str:
        chosen = (each for name in names or self.parts for each in self.parts[name])
        return " ".join(dict.fromkeys(each.text for each in chosen))

    def passages(self) -> list[Passage]:
        """Return all of the notes as one passage, on the page of the first finding."""
        return [replace(first, text=self.text()) for first in self.parts["findings"][:1]]


@dataclass
class SourceTexts:
    """The texts that a draft may cite, with the notes on each."""

    project: Project
    author: Author
    texts: dict[tuple[str, TextKind], FullText]
    _notes: dict[str, SourceNotes] = field(default_factory=dict)

    @classmethod
    def of(
        cls, project: Project, author: Author, progress: Progress, keys: Iterable[str] | None = None
    ) -> "SourceTexts":
        texts = citable_texts(project, progress, keys)
        return cls(project, author, {(text.key, text.kind): text for text in texts})

    @property
    def keys(self) -> list[str]:
        return list(dict.fromkeys(key for key, _ in self.texts))

    def title(self, key: str) -> str:
        return shorten(strip_markup(self.project.bibliography[key].csl.get("title", "")), 160)

    def notes(self, key: str) -> SourceNotes:
        """Return a source's notes. The model is asked once for a text, whatever is redrafted."""
        if key not in self._notes:
            texts = (text for text in self.texts.values() if text.key == key)
            passages = [passage for text in texts for passage in passages_of(text)]
            self._notes[key] = SourceNotes(self.title(key), self._choose(key, passages))
        return self._notes[key]

    def has_authors(self, key: str) -> bool:
        return bool(surnames(self.project.bibliography[key].csl))

    def about(self, key: str) -> str:
        """Return a source's title and method, which any sentence that cites it may draw on."""
        return f"{self.title(key)}. {self.notes(key).text('method')}"

    def overview(self, topic: str, most: int, progress: Progress) -> list[dict[str, str]]:
        """Return the notes on the sources that are nearest to a topic."""
        openings = {key: text.pages[0].text[:3000] for (key, _), text in self.texts.items()}
        nearest = sorted(
            self.keys, key=lambda k: -coverage(topic, f"{self.title(k)} {openings[k]}")
        )
        listed = map(self.notes, progress.over("Noting the sources' findings", nearest[:most]))
        return [{"title": n.title} | {part: n.text(part) for part in n.parts} for n in listed]

    def _choose(self, key: str, passages: Sequence[Passage]) -> dict[str, list[Passage]]:
        """Have the model choose among the likeliest sentences, so that a source costs little."""
        every = list(_sentences(passages))
        ranked = {part.name: _ranked(every, part)[: part.shown] for part in _PARTS}
        shown = sorted({index for indexes in ranked.values() for index in indexes})
        chosen: dict[str, list[int]] = {}
        if len(shown) > sum(part.kept for part in _PARTS):
            memory = Cache.of(self.project.root).namespace("findings")
            author = replace(self.author, memory=memory, fresh=False)
            numbered = {n: every[index].text for n, index in enumerate(shown, 1)}
            with contextlib.suppress(BadAnswer):
                data = {"title": self.title(key), "sentences": numbered}
                limits = {part.name: part.chosen for part in _PARTS}
                choice = author.ask("findings", data, Choice, limits=limits)
                chosen = {name: [shown[n - 1] for n in ns if n in numbered] for name, ns in choice}
        notes = {}
        for part in _PARTS:
            best = dict.fromkeys([*chosen.get(part.name, ())[: part.chosen], *ranked[part.name]])
            # A model tends to pass over a null result, as the source's own summary may.
            nulls = [
                i for i in ranked[part.name] if re.search(f"(?i){_NULL_RESULT}", every[i].text)
            ]
            kept = {*[*best][: part.kept], *nulls[: _NULL_RESULT in part.cues]}
            notes[part.name] = [every[index] for index in sorted(kept)]
        return notes


def _sentences(passages: Iterable[Passage]) -> Iterator[Passage]:
    for passage in passages:
        for start, end in sentences(passage.text):
            yield replace(passage, text=" ".join(passage.text[start:end].split()))


def _ranked(every: Sequence[Passage], part: _Part) -> list[int]:
    """Return the indexes of the sentences, those that look most like the part first."""
    lengths = [count_words(each.text) for each in every]
    scores, position, total, nearness = {}, 0, sum(lengths), 0.0
    for index, (each, length) in enumerate(zip(every, lengths, strict=True)):
        # A label counts for its own sentence, and less for those that follow it.
        is_labelled = re.match(rf"(?i)[\W\d]*(?:{part.labels})\b(?! (?-i:[a-z]))", each.text)
        is_other = any(re.match(rf"(?i)\W*(?:{p.labels})\W*(?:[:.]|$)", each.text) for p in _PARTS)
        nearness = 2.5 if is_labelled else 0 if is_other else nearness * (0.7 if length > 3 else 1)
        cues = sum(bool(re.search(f"(?i){cue}", each.text)) for cue in part.cues)
        place = 2.5 * (position < _OPENING) + (total - position < _ENDING) / 2
        # Headings and the labels of a figure run together without a full stop.
        is_whole = re.search(r"[.。][\W\d]*$", each.text) and not each.text[0].islower()
        if length in _SENTENCE_WORDS and not _IMPRINT.search(each.text):
            scores[index] = cues + nearness + place + 2 * bool(is_whole)
        position += length
    return sorted(scores, key=lambda index: -scores[index])


def citable_texts(
    project: Project, progress: Progress, keys: Iterable[str] | None = None
) -> Iterator[FullText]:
    """Yield each sound entry's full text, else its abstract and the notes on it."""
    library = Library(project)
    wanted = project.bibliography.select(project.bibliography if keys is None else keys)
    for source in progress.over("Reading sources", list(wanted)):
        if (
            source.problems
            or has_placeholder(source.csl)
            or project.lock.is_changed(source.id, source.csl)
        ):
            continue
        text = None
        try:
            text = library.full_text(source.id)
        except InputError as error:
            progress.say(f"{error.diagnostics[0].file} is not used: {error}.")
        yield from [text] if text else library.excerpts(source.id)

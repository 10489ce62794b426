"""The passages that a section is written from: the notes on its sources, and a search."""

import contextlib
import json
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import TypeVar

from pydantic import BaseModel

from thesis_cite.core.cache import digest
from thesis_cite.core.diagnostics import InputError, UsageError
from thesis_cite.core.files import FOLDER, write_files
from thesis_cite.core.progress import Progress
from thesis_cite.core.regex import regex
from thesis_cite.core.text import read_text
from thesis_cite.drafting.author import Author
from thesis_cite.drafting.findings import SourceTexts
from thesis_cite.drafting.grounding import Grounds
from thesis_cite.project.loading import Project
from thesis_cite.services.environment import BadAnswer, Unavailable
from thesis_cite.services.models.file_search import STORE_NAME, Chunk, FileSearch, is_gone
from thesis_cite.sources.evidence.index import MAX_QUERY, PassageIndex, embedder_for
from thesis_cite.sources.evidence.passages import Passage, passages_of, words
from thesis_cite.sources.fulltext.pages import FullText

T = TypeVar("T")
STORE_FILE = "file-search.json"
_OURS = regex(r"thesis-cite-[0-9a-f]{24}")
_RUN = 6
_CANDIDATES = 60
_QUERIES = 4
_WORDS_A_PASSAGE, _MOST_PASSAGES = 120, 5
_WORDS_A_SOURCE, _FEWEST_SOURCES = 60, 5


def interleave(rankings: Iterable[Iterable[T]]) -> list[T]:
    """Merge rankings round-robin."""
    rows = zip_longest(*rankings)
    return [item for row in rows for item in row if item is not None]


class FileSearchIndex:
    """Searches with Google's File Search, but returns our own passages with their pages.

    It makes the project's store hold exactly `texts`. Raises UsageError and Unavailable.
    """

    def __init__(
        self, project: Project, author: Author, texts: Iterable[FullText], progress: Progress
    ) -> None:
        provider, _, model = author.model.name.partition("/")
        if provider != "gemini":
            hint = "Set `model` to gemini/NAME, or `retrieval` to local."
            raise UsageError(f"`retrieval: file-search` cannot use {author.model.name}", hint)
        self._author, self._progress = author, progress
        self._service = FileSearch(model)
        self._record = project.root / FOLDER / STORE_FILE
        cut = filter(None, map(passages_of, texts))
        self._passages = {_label(passages): passages for passages in cut}
        self._words: dict[Passage, str] = {}
        self._store = self._fill() if self._passages else ""

    def search(self, query: str, keys: Collection[str] | None, limit: int) -> list[Passage]:
        """Return the best passages first. A chunk that is in none of the texts is dropped."""
        labels = sorted(
            label for label, held in self._passages.items() if keys is None or held[0].key in keys
        )
        if limit <= 0 or not labels or not any(map(str.isalnum, query)):
            return []
        chunks = self._chunks(query[:MAX_QUERY], labels, limit)
        # A chunk can span several passages. Every chunk's best comes before any second best.
        found = interleave(self._locate(chunk, labels) for chunk in chunks)
        return list(dict.fromkeys(found))[:limit]

    def _chunks(self, query: str, labels: list[str], limit: int) -> list[Chunk]:
        author = self._author
        key = digest("file-search", author.model.name, query, labels, limit)
        if not author.fresh and (stored := author.memory.get(key)):
            return [Chunk(*chunk) for chunk in json.loads(stored)]
        among = labels if len(labels) < len(self._passages) else None
        author.model.usage.allow(len(query))
        try:
            chunks, cost = self._service.search(self._store, query, among, limit)
        except Unavailable as error:
            if not is_gone(error):
                raise
            self._store = self._fill()
            chunks, cost = self._service.search(self._store, query, among, limit)
        author.model.usage.add(cost, len(query))
        author.memory.put(key, json.dumps(chunks).encode())
        return chunks

    def _locate(self, chunk: Chunk, labels: Sequence[str]) -> list[Passage]:
        """Return the passages that share runs of words with a chunk, the best first."""
        if _OURS.fullmatch(chunk.label):
            labels = [label for label in labels if label == chunk.label]
        found = words(chunk.text)
        starts = range(0, max(len(found) - _RUN + 1, bool(found)), _RUN // 2)
        runs = {_spaced(found[start : start + _RUN]) for start in starts}
        shared: Counter[Passage] = Counter()
        for passage in (passage for label in labels for passage in self._passages[label]):
            if passage not in self._words:
                self._words[passage] = _spaced(words(passage.text))
            shared[passage] = sum(map(self._words[passage].__contains__, runs))
        most = max(shared.values(), default=0)
        # A stock phrase also occurs far from the chunk.
        return [passage for passage, count in shared.most_common() if count > most / 4]

    def _fill(self) -> str:
        """Bring the store up to date by its own listing, so that a cut-off run does no harm."""
        store, documents = self._known_store(), []
        try:
            documents = self._service.documents(store) if store else []
        except Unavailable as error:
            if not is_gone(error):
                raise
            self._progress.say(
                f"The store {store} is gone, or is another key's. A new one is made."
            )
            store = ""
        if not store:
            store = self._service.create_store()
            write_files({self._record: json.dumps({"version": 1, "store": store}).encode()})
        lacking = dict(self._passages)
        for document in documents:
            if document.is_ready and document.label in lacking:
                del lacking[document.label]
            elif _OURS.fullmatch(document.label):
                self._service.delete(document)
        uploads = [
            self._service.upload(store, label, "\n\n".join(p.text for p in lacking[label]))
            for label in self._progress.over("Uploading sources", list(lacking))
        ]
        for upload in self._progress.over("Waiting for Google's index", uploads):
            self._service.wait_for(upload)
        return store

    def _known_store(self) -> str:
        """Return the store's recorded name, or nothing if the record cannot be read."""
        try:
            store = json.loads(read_text(self._record).text)["store"]
            return str(store) if STORE_NAME.fullmatch(store) else ""
        except (InputError, ValueError, LookupError, TypeError):
            return ""


def _label(passages: Sequence[Passage]) -> str:
    """Name a text by its key and its words. Google never gets its page numbers."""
    return "thesis-cite-" + digest(passages[0].key, [passage.text for passage in passages])[:24]


def _spaced(found: Sequence[str]) -> str:
    return f" {' '.join(found)} "


class Queries(BaseModel):
    queries: list[str]


@dataclass
class Retriever:
    sources: SourceTexts
    index: PassageIndex | FileSearchIndex
    _used: Counter[Passage] = field(default_factory=Counter)

    def grounds(self, passages: Sequence[Passage]) -> Grounds:
        sources = self.sources
        language = sources.project.language
        return Grounds(passages, sources.texts, language, sources.about, sources.has_authors)

    def numbered(self, passages: Sequence[Passage]) -> list[dict[str, object]]:
        """Show passages without keys, authors and pages, so that the model has none to repeat."""
        return [
            {"number": number, "from": self.sources.title(passage.key), "text": passage.text}
            for number, passage in enumerate(passages, 1)
        ]

    def forget(self) -> None:
        """Forget which passages were used, so that a chapter does not depend on earlier ones."""
        self._used.clear()

    def find(self, need: str, count: int, keys: Collection[str] | None = None) -> list[Passage]:
        """Return the passages that best meet a need. Those not yet used come first."""
        return self._take(self._search(need, count, keys), count)

    def offer(
        self, need: str, words: int, keys: Collection[str] | None, cited: Collection[str]
    ) -> list[Passage]:
        """Return what to write so many words from: the notes on some sources, then passages.

        A heading's words seldom lead to a source's main result, so that comes with the source.
        """
        count = min(_MOST_PASSAGES, max(2, words // _WORDS_A_PASSAGE))
        found = self._search(need, count, keys)
        ranked = [*(passage.key for passage in found), *self.sources.keys]
        ranked = [key for key in dict.fromkeys(ranked) if keys is None or key in keys]
        wanted = max(_FEWEST_SOURCES, words // _WORDS_A_SOURCE)
        # Half of the places go to near sources that the thesis has not cited yet.
        nearest, near = ranked[: wanted // 2], ranked[wanted // 2 : wanted * 3]
        chosen = [*nearest, *sorted(near, key=cited.__contains__)][:wanted]
        notes = [passage for key in chosen for passage in self.sources.notes(key).passages()]
        noted = {" ".join(passage.text.split()) for passage in notes}
        further = [p for p in found if " ".join(p.text.split()) not in noted]
        return [*notes, *self._take(further, count)]

    def _search(self, need: str, count: int, keys: Collection[str] | None) -> list[Passage]:
        found, sources = self.index.search(need, keys, _CANDIDATES), self.sources
        if len(found) < count or sources.project.language.code != "en":
            # The sources may be in another language, or use other words.
            with contextlib.suppress(BadAnswer):
                limits = {"queries": _QUERIES}
                asked = sources.author.ask("search", {"need": need}, Queries, limits=limits)
                more = (self.index.search(q, keys, _CANDIDATES) for q in asked.queries[:_QUERIES])
                found = interleave([found, *more])
        if len(found) < count:
            wanted = (text for text in sources.texts.values() if keys is None or text.key in keys)
            found += interleave([passages_of(text)[:count] for text in wanted])
        return list(dict.fromkeys(found))

    def _take(self, found: Sequence[Passage], count: int) -> list[Passage]:
        chosen = _varied(sorted(found, key=self._used.__getitem__))[:count]
        self._used.update(chosen)
        return chosen


@contextlib.contextmanager
def open_retriever(project: Project, author: Author, progress: Progress) -> Iterator[Retriever]:
    sources = SourceTexts.of(project, author, progress)
    setting = project.values.get("retrieval")
    if setting and setting.choice(("local", "file-search")) == "file-search":
        yield Retriever(sources, FileSearchIndex(project, author, sources.texts.values(), progress))
        return
    with PassageIndex(project.root, embedder_for(project)) as index:
        index.update(sources.texts.values())
        yield Retriever(sources, index)


def _varied(passages: Sequence[Passage]) -> list[Passage]:
    """Reorder passages so that one long source does not crowd out the others."""
    seen: Counter[str] = Counter()

    def turn(passage: Passage) -> int:
        seen[passage.key] += 1
        return (seen[passage.key] - 1) // 2

    return sorted(passages, key=turn)

"""The passages that a section is written from: searched for, then ranked by the model."""

import contextlib
import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import TypeVar

from pydantic import BaseModel, Field

from thesis_cite.bibliography.identity import has_placeholder
from thesis_cite.bibliography.text import strip_markup
from thesis_cite.core.cache import digest
from thesis_cite.core.diagnostics import InputError, UsageError, shorten
from thesis_cite.core.files import FOLDER, write_files
from thesis_cite.core.progress import Progress
from thesis_cite.core.text import read_text
from thesis_cite.drafting.author import Author
from thesis_cite.drafting.grounding import Grounds
from thesis_cite.project.loading import Project
from thesis_cite.services.environment import BadAnswer, Unavailable
from thesis_cite.services.models.file_search import STORE_NAME, Chunk, FileSearch, is_gone
from thesis_cite.sources.evidence.index import MAX_QUERY, PassageIndex, embedder_for
from thesis_cite.sources.evidence.passages import Passage, passages_of, words
from thesis_cite.sources.fulltext.library import Library
from thesis_cite.sources.fulltext.pages import FullText, TextKind

T = TypeVar("T")
STORE_FILE = "file-search.json"
_OURS = re.compile(r"thesis-cite-[0-9a-f]{24}")
_RUN = 6
_CANDIDATES = 20
_QUERIES = 4
_GLIMPSE = 400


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


class Ranking(BaseModel):
    passages: list[int] = Field(description="Their numbers, the most useful first")


@dataclass
class Retriever:
    project: Project
    author: Author
    index: PassageIndex | FileSearchIndex
    texts: dict[tuple[str, TextKind], FullText]
    _used: Counter[Passage] = field(default_factory=Counter)

    def grounds(self, passages: Sequence[Passage]) -> Grounds:
        return Grounds(passages, self.texts, self.project.language)

    def numbered(self, passages: Sequence[Passage]) -> list[dict[str, object]]:
        """Show passages without keys, authors and pages, so that the model has none to repeat."""
        titles = (self.project.bibliography[p.key].csl.get("title", "") for p in passages)
        return [
            {"number": number, "from": shorten(strip_markup(title), 120), "text": passage.text}
            for number, (title, passage) in enumerate(zip(titles, passages, strict=True), 1)
        ]

    def forget(self) -> None:
        """Forget which passages were used, so that a chapter does not depend on earlier ones."""
        self._used.clear()

    def find(self, need: str, count: int, keys: Collection[str] | None = None) -> list[Passage]:
        """Return the passages that best meet a need. Those not yet used come first."""
        found = self.index.search(need, keys, 2 * _CANDIDATES)
        if len(found) < count or self.project.language.code != "en":
            # The sources may be in another language, or use other words.
            with contextlib.suppress(BadAnswer):
                limits = {"queries": _QUERIES}
                queries = self.author.ask("search", {"need": need}, Queries, limits=limits).queries
                more = (self.index.search(query, keys, _CANDIDATES) for query in queries[:_QUERIES])
                found = interleave([found, *more])
        if len(found) < count:
            wanted = (text for text in self.texts.values() if keys is None or text.key in keys)
            found += interleave([passages_of(text)[:count] for text in wanted])
        candidates = _varied(sorted(dict.fromkeys(found), key=self._used.__getitem__))
        chosen = self._rerank(need, candidates, count) if len(candidates) > count else candidates
        self._used.update(chosen)
        return chosen

    def _rerank(self, need: str, candidates: list[Passage], count: int) -> list[Passage]:
        shown = [
            {"number": n, "text": shorten(p.text, _GLIMPSE)} for n, p in enumerate(candidates, 1)
        ]
        try:
            data = {"need": need, "choose": count, "passages": shown}
            ranked = self.author.ask("rerank", data, Ranking, limits={"passages": count})
        except BadAnswer:
            return candidates[:count]
        best = [candidates[n - 1] for n in ranked.passages if 1 <= n <= len(candidates)]
        return list(dict.fromkeys([*best, *candidates]))[:count]


@contextlib.contextmanager
def open_retriever(project: Project, author: Author, progress: Progress) -> Iterator[Retriever]:
    texts = {(text.key, text.kind): text for text in citable_texts(project, progress)}
    setting = project.values.get("retrieval")
    if setting and setting.choice(("local", "file-search")) == "file-search":
        remote = FileSearchIndex(project, author, texts.values(), progress)
        yield Retriever(project, author, remote, texts)
        return
    with PassageIndex(project.root, embedder_for(project)) as index:
        index.update(texts.values())
        yield Retriever(project, author, index, texts)


def citable_texts(project: Project, progress: Progress) -> Iterator[FullText]:
    """Yield each sound entry's full text, else its abstract and the notes on it."""
    library = Library(project)
    for source in progress.over("Reading sources", list(project.bibliography.values())):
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


def _varied(passages: Sequence[Passage]) -> list[Passage]:
    """Reorder passages so that one long source does not crowd out the others."""
    seen: Counter[str] = Counter()

    def turn(passage: Passage) -> int:
        seen[passage.key] += 1
        return (seen[passage.key] - 1) // 4

    return sorted(passages, key=turn)[:_CANDIDATES]

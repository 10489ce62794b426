"""`retrieval: file-search`. Google says where to look; the passages and their pages are ours."""

import json
import re
from collections import Counter
from collections.abc import Collection, Sequence

from thesis_cite.diagnostics import InputError, UsageError
from thesis_cite.drafting.author import Author
from thesis_cite.drafting.turns import in_turn
from thesis_cite.evidence.fulltext import FullText
from thesis_cite.evidence.index import MAX_QUERY
from thesis_cite.evidence.passages import Passage, passages_of
from thesis_cite.evidence.terms import words
from thesis_cite.progress import Progress
from thesis_cite.project import Project
from thesis_cite.services import Unavailable
from thesis_cite.services.models.file_search import STORE_NAME, Chunk, FileSearch, is_gone
from thesis_cite.storage.atomic import write_files
from thesis_cite.storage.cache import digest
from thesis_cite.storage.history import FOLDER
from thesis_cite.storage.text import read_text

STORE_FILE = "file-search.json"

_OURS = re.compile(r"thesis-cite-[0-9a-f]{24}")
_RUN = 6


class FileSearchIndex:
    """Makes the project's store hold exactly `texts`. Raises UsageError and Unavailable."""

    def __init__(
        self, project: Project, author: Author, texts: list[FullText], progress: Progress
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
        """A chunk that is in none of the texts is dropped."""
        labels = sorted(
            label for label, held in self._passages.items() if keys is None or held[0].key in keys
        )
        if limit <= 0 or not labels or not any(map(str.isalnum, query)):
            return []
        chunks = self._chunks(query[:MAX_QUERY], labels, limit)
        # A chunk can span several passages. Every chunk's best comes before any second best.
        found = in_turn(self._locate(chunk, labels) for chunk in chunks)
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
        """The passages that share runs of words with it, the one with the most first."""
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
        """The store itself says what it holds, so a run that was cut off leaves nothing to mend."""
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
        """Empty if there is no record that can be read."""
        try:
            store = (
                json.loads(read_text(self._record).text)["store"] if self._record.exists() else ""
            )
            return str(store) if STORE_NAME.fullmatch(store) else ""
        except (InputError, ValueError, LookupError, TypeError):
            return ""


def _label(passages: Sequence[Passage]) -> str:
    """Not by page numbers, which Google never gets."""
    return "thesis-cite-" + digest(passages[0].key, [passage.text for passage in passages])[:24]


def _spaced(found: Sequence[str]) -> str:
    return f" {' '.join(found)} "

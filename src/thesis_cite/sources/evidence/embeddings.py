"""The project's embedder, and its vectors, which are kept so that none is paid for twice."""

import math
import sqlite3
import threading
from array import array
from collections.abc import Iterable, Sequence
from functools import partial

from thesis_cite.core.cache import digest
from thesis_cite.core.stored import Database
from thesis_cite.project.loading import Project
from thesis_cite.services.environment import BadAnswer
from thesis_cite.services.models import open_embedder
from thesis_cite.services.models.local import LocalModel, is_local
from thesis_cite.services.models.model import BATCH, Embedder

DEFAULT = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_OFF = ("", "off", "no", "false")
_FORMS = "Write off, local, local/HF-NAME, local/FOLDER, gemini/NAME or openai/NAME."

SCHEMA = "CREATE TABLE IF NOT EXISTS vectors (id TEXT PRIMARY KEY, vector BLOB, checksum TEXT);"

#: Vectors of passages that have left the index. Their text often comes back.
MAX_SPARE = 20_000


def embedder_for(project: Project) -> Embedder | None:
    """Return the embedder that `embeddings` names, without asking or loading anything yet.

    Raises UsageError.
    """
    setting = project.values.get("embeddings")
    if setting is None or setting.value is None or str(setting.value).strip().lower() in _OFF:
        return None
    choice = setting.text().strip()
    if is_local(choice):
        model = LocalModel(choice, DEFAULT, project.root)
        return Embedder(model.identity, model.embed)
    if not choice.startswith(("gemini/", "openai/")):
        setting.refuse(_FORMS)
    return open_embedder(choice)


class Vectors:
    """Keeps the vectors of passages, by content and embedder.

    Threads may share it. Its methods raise Unavailable or BadAnswer.
    """

    def __init__(self, database: Database, embedder: Embedder) -> None:
        self._database = database
        self._embedder = embedder
        self._known: dict[str, array[float]] = {}
        self._lock = threading.Lock()

    def hold(self, texts: Iterable[str]) -> None:
        wanted = dict.fromkeys(texts)
        with self._lock:
            self._known = {text: vector for text, vector in self._known.items() if text in wanted}
            self._fetch(wanted)
            self._database.run(partial(_prune, {self._id(text) for text in wanted}))

    def distances(self, query: str, texts: Sequence[str]) -> list[float]:
        [asked] = map(_unit, self._embedder.embed([query]))
        with self._lock:
            self._fetch(texts)
            # A server may have put another model behind the same name.
            self._embed([text for text in texts if len(self._known[text]) != len(asked)])
            vectors = [self._known[text] for text in texts]
        if any(len(vector) != len(asked) for vector in vectors):
            message = f"{self._embedder.name} gives vectors of changing length"
            raise BadAnswer(message, "Check that it is an embedding model.")
        # Between unit vectors this ranks as the cosine does, and it is fast without numpy.
        return list(map(partial(math.dist, tuple(asked)), vectors))

    def _id(self, text: str) -> str:
        return digest(self._embedder.name, text)

    def _fetch(self, texts: Iterable[str]) -> None:
        if missing := {self._id(text): text for text in texts if text not in self._known}:
            stored = self._database.run(partial(_load, missing))
            self._known |= {missing[id]: vector for id, vector in stored.items()}
            self._embed([text for id, text in missing.items() if id not in stored])

    def _embed(self, texts: Sequence[str]) -> None:
        """Embed texts and store each batch at once, so that an outage loses no more than one."""
        for start in range(0, len(texts), BATCH):
            batch = texts[start : start + BATCH]
            found = dict(zip(batch, map(_unit, self._embedder.embed(batch)), strict=True))
            self._known |= found
            rows = {self._id(text): vector.tobytes() for text, vector in found.items()}
            self._database.run(partial(_store, rows))


def _unit(vector: Sequence[float]) -> "array[float]":
    length = math.hypot(*vector) or 1
    return array("f", (number / length for number in vector))


def _load(ids: Iterable[str], connection: sqlite3.Connection) -> "dict[str, array[float]]":
    query = "SELECT vector, checksum FROM vectors WHERE id = ?"
    return {
        id: array("f", data)
        for id in ids
        for data, checksum in connection.execute(query, [id])
        if checksum == digest(id, data)
    }


def _store(vectors: dict[str, bytes], connection: sqlite3.Connection) -> None:
    rows = ((id, data, digest(id, data)) for id, data in vectors.items())
    connection.executemany("REPLACE INTO vectors VALUES (?, ?, ?)", rows)


def _prune(used: set[str], connection: sqlite3.Connection) -> None:
    if connection.execute("SELECT count(*) FROM vectors").fetchone()[0] > len(used) + MAX_SPARE:
        newest_first = connection.execute("SELECT id FROM vectors ORDER BY rowid DESC")
        spare = [row for row in newest_first if row[0] not in used]
        connection.executemany("DELETE FROM vectors WHERE id = ?", spare[MAX_SPARE:])

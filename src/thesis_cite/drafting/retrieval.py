"""The passages that a section is written from: searched for, then ranked by the model."""

import contextlib
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from pydantic import BaseModel, Field

from thesis_cite.bibliography.identify import has_placeholder
from thesis_cite.diagnostics import InputError
from thesis_cite.diagnostics.hints import shorten
from thesis_cite.drafting.author import Author
from thesis_cite.drafting.grounding import Grounds
from thesis_cite.drafting.turns import in_turn
from thesis_cite.evidence.embeddings import embedder_for
from thesis_cite.evidence.fulltext import FullText, Kind, Library
from thesis_cite.evidence.index import PassageIndex
from thesis_cite.evidence.passages import Passage, passages_of
from thesis_cite.progress import Progress
from thesis_cite.project import Project
from thesis_cite.services.models import BadAnswer

_CANDIDATES = 20
_QUERIES = 4
_GLIMPSE = 400


class Index(Protocol):
    def search(self, query: str, keys: Collection[str] | None, limit: int) -> list[Passage]: ...


class Queries(BaseModel):
    queries: list[str]


class Ranking(BaseModel):
    passages: list[int] = Field(description="Their numbers, the most useful first")


@dataclass
class Retriever:
    project: Project
    author: Author
    index: Index
    texts: dict[tuple[str, Kind], FullText]
    _used: Counter[Passage] = field(default_factory=Counter)

    def grounds(self, passages: Sequence[Passage]) -> Grounds:
        return Grounds(passages, self.texts, self.project.language)

    def forget(self) -> None:
        """At each chapter, so that its passages do not depend on which others this run wrote."""
        self._used.clear()

    def find(self, need: str, count: int, keys: Collection[str] | None = None) -> list[Passage]:
        """Those that were not handed out before come first."""
        found = self.index.search(need, keys, 2 * _CANDIDATES)
        if len(found) < count or self.project.language.code != "en":
            # The sources may be in another language, or use other words.
            with contextlib.suppress(BadAnswer):
                queries = self.author.ask(
                    "search", {"need": need}, Queries, limits={"queries": _QUERIES}
                ).queries
                more = (self.index.search(query, keys, _CANDIDATES) for query in queries[:_QUERIES])
                found = in_turn([found, *more])
        if len(found) < count:
            wanted = (text for text in self.texts.values() if keys is None or text.key in keys)
            found += in_turn([passages_of(text)[:count] for text in wanted])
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
        from thesis_cite.drafting.file_search import FileSearchIndex

        yield Retriever(
            project, author, FileSearchIndex(project, author, list(texts.values()), progress), texts
        )
        return
    with PassageIndex(project.root, embedder_for(project)) as index:
        index.update(texts.values())
        yield Retriever(project, author, index, texts)


def citable_texts(project: Project, progress: Progress) -> Iterator[FullText]:
    """Each source's full text, else its abstract and the notes on it. Faulty entries have none."""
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
            progress.say(
                f"{error.diagnostics[0].file} is not used: {error.diagnostics[0].message}."
            )
        yield from [text] if text else library.excerpts(source.id)


def _varied(passages: Sequence[Passage]) -> list[Passage]:
    """One long source must not crowd out the others."""
    seen: Counter[str] = Counter()

    def turn(passage: Passage) -> int:
        seen[passage.key] += 1
        return (seen[passage.key] - 1) // 4

    return sorted(passages, key=turn)[:_CANDIDATES]

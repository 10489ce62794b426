"""Runs pandoc's citeproc on citations and sources, all in pandoc's JSON."""

import contextlib
import json
import os
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import panflute as pf

from thesis_cite.bibliography.model import Csl
from thesis_cite.core.diagnostics import ToolError
from thesis_cite.core.programs import TREE, Pandoc
from thesis_cite.core.regex import regex
from thesis_cite.markdown.tree import Element, dumps, find, fold_fully

#: Citing this ID between two citations keeps the second from being an "ibid." of the first.
BARRIER = "thesis-cite-barrier"
#: It must print like no other work, or citeproc would tell the two apart.
BARRIER_SOURCE: Csl = {
    "id": BARRIER,
    "type": "book",
    "title": "\U0010fffd",
    "author": [{"literal": "\U0010fffd"}],
    "issued": {"date-parts": [[9999]]},
}

_REFERENCE_LIST = '{"t":"Div","c":[["refs",[],[]],[]]}'
_IN_TURN = ["-f", "markdown", f"--lua-filter={Path(__file__).with_suffix('.lua')}", os.devnull]
_NOTE = '"citationNoteNum":'
_NOTE_NUMBER = regex(rf"{_NOTE}(\d+)")


class Query(NamedTuple):
    """A block with citations, for citeproc to format."""

    text: str
    """Its notes count from 0, so that it reads alike wherever it stands."""
    keys: Sequence[str] = ()
    named: Sequence[str] = ()
    """The keys that are cited with their authors."""
    note: int = 0
    last_note: int = 0
    """The numbers of its notes in the document. They are 0 in a style without notes."""

    @classmethod
    def of(cls, block: Element) -> "Query":
        citations = list(find(block, pf.Citation))
        notes = [citation.note_num for citation in citations] or [0]
        keys = [citation.id for citation in citations]
        named = [citation.id for citation in citations if citation.mode != "SuppressAuthor"]
        return cls(_shifted(dumps(block), -min(notes)), keys, named, min(notes), max(notes))

    @classmethod
    def citing(cls, keys: Sequence[str]) -> "Query":
        """Cite each work alone. To sort any two, citeproc first loads its tables, for 60 ms."""
        before, after = dumps(pf.Cite(citations=[pf.Citation("KEY")])).split('"KEY"')
        cites = ',{"t":"Space"},'.join(before + dumps(key) + after for key in keys)
        return cls(f'{{"t":"Para","c":[{cites}]}}', keys, keys)

    def moved(self, notes: int) -> "Query":
        """Return the query as it is so many notes later."""
        return Query(self.text, self.keys, self.named, self.note + notes, self.last_note + notes)


def _shifted(text: str, notes: int) -> str:
    return (
        _NOTE_NUMBER.sub(lambda found: f"{_NOTE}{int(found[1]) + notes}", text) if notes else text
    )


class Request(NamedTuple):
    style: str | None
    """The style's XML. None leaves the choice to pandoc."""
    sources: Sequence[Csl]
    queries: Sequence[Query]
    metadata: Mapping[str, str]


class Answer(NamedTuple):
    """Citeproc's result, with plain words folded."""

    blocks: list[str]
    """One for each query."""
    attributes: str
    """Those of the reference list's Div."""
    entries: dict[str, str]
    """The reference list in order, by the sources' IDs."""
    warnings: list[str]


@dataclass(frozen=True)
class Citeproc:
    pandoc: Pandoc
    api_version: tuple[int, ...]

    def run(self, *requests: Request) -> list[Answer]:
        """Answer the requests, with one program more than there are processors.

        Each takes its share in turn, since to get started costs as much as a slice. All answers of
        a share have its warnings.
        """
        at_once = (os.cpu_count() or 1) + 1
        if len(requests) > at_once:
            with contextlib.suppress(ToolError):  # an old pandoc's Lua has no citeproc
                shares = self._side_by_side([requests[n::at_once] for n in range(at_once)])
                return [answer for row in zip_longest(*shares) for answer in row if answer]
        groups = ([[r] for r in requests[n:][:at_once]] for n in range(0, len(requests), at_once))
        return [answer for group in groups for [answer] in self._side_by_side(group)]

    def _side_by_side(self, shares: Sequence[Sequence[Request]]) -> list[list[Answer]]:
        with contextlib.ExitStack() as stack:
            started = [stack.enter_context(self._start(share)) for share in shares]
            return [wait() for wait in started]

    @contextlib.contextmanager
    def _start(self, requests: Sequence[Request]) -> Iterator[Callable[[], list[Answer]]]:
        with tempfile.TemporaryDirectory(prefix="thesis-cite-") as name:
            docs = (self._document(r, Path(name, str(n))) for n, r in enumerate(requests))
            args = _IN_TURN if requests[1:] else ["-f", "json", "-t", "json", "--citeproc"]
            with self.pandoc.start(args, "\n".join(docs)) as output:

                def wait() -> list[Answer]:
                    done = output()
                    asts = [line for line in done.text.split("\n") if line.startswith(TREE)]
                    if len(asts) != len(requests):
                        raise ToolError(f"pandoc gave {len(asts)} answers for {len(requests)}")
                    return [_answer(ast, done.warnings) for ast in asts]

                yield wait

    def _document(self, request: Request, stem: Path) -> str:
        """Write the sources and the style, and return a document that names them."""
        values = dict(request.metadata)
        for name, file, text in (
            ("bibliography", stem.with_suffix(".json"), json.dumps(request.sources)),
            ("csl", stem.with_suffix(".csl"), request.style),
        ):
            if text is not None:
                file.write_text(text, encoding="utf-8")
                values[name] = dumps(pf.MetaString(str(file)))
        body = ",".join([*(_shifted(q.text, q.note) for q in request.queries), _REFERENCE_LIST])
        metadata = ",".join(f'"{name}":{value}' for name, value in values.items())
        version = json.dumps(self.api_version)
        return f'{{"pandoc-api-version":{version},"meta":{{{metadata}}},"blocks":[{body}]}}'


def _answer(ast: str, warnings: Sequence[str]) -> Answer:
    *blocks, references = json.loads(fold_fully(_NOTE_NUMBER.sub(f"{_NOTE}0", ast)))["blocks"]
    attributes, listed = references["c"]
    entries = {e["c"][0][0].removeprefix("ref-"): dumps(e, unfold=False) for e in listed}
    entries.pop(BARRIER, None)
    texts = [dumps(_as_printed(block), unfold=False) for block in blocks]
    return Answer(texts, json.dumps(attributes), entries, list(warnings))


def _as_printed(block: dict[str, Any]) -> dict[str, Any]:
    """Leave out the citations' copy of the query, which is half of an answer."""
    for inline in block["c"] if block["t"] == "Plain" else ():
        if inline["t"] == "Cite":
            inline["c"][0] = []
    return block

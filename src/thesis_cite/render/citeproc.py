"""Pandoc's citeproc behind one function, on the cited entries only."""

import contextlib
import json
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from thesis_cite._version import __version__
from thesis_cite.bibliography import Csl
from thesis_cite.pandoc import Pandoc
from thesis_cite.passes.tree import fold_fully
from thesis_cite.render.styles import Style
from thesis_cite.storage.cache import Cache, digest, stamp

_REFERENCE_LIST = '{"t":"Div","c":[["refs",[],[]],[]]}'


@dataclass(frozen=True)
class Answer:
    """In pandoc's JSON, with plain words folded."""

    blocks: list[str]
    reference_list: str
    warnings: list[str]


@dataclass(frozen=True)
class Citeproc:
    sources: Sequence[Csl]
    style: Style
    metadata: dict[str, str]
    """Each value in pandoc's JSON."""
    api_version: tuple[int, ...]
    pandoc: Pandoc
    cache: Cache

    @cached_property
    def setup(self) -> str:
        """A digest of all that the answer depends on, but for sources and citations."""
        return digest(__version__, stamp(self.pandoc.executable), self.style.xml, self.metadata)

    def run(self, blocks: Sequence[str]) -> Answer:
        """`blocks` hold the citations in the document's order, in pandoc's JSON."""
        if (answer := self.recall(blocks)) is None:
            with self.start(blocks) as wait:
                self.remember(blocks, answer := wait())
        return answer

    def recall(self, blocks: Sequence[str]) -> Answer | None:
        stored = self.cache.get(self._key(blocks))
        return None if stored is None else Answer(*json.loads(stored))

    def remember(self, blocks: Sequence[str], answer: Answer) -> None:
        self.cache.put(self._key(blocks), json.dumps(list(vars(answer).values())).encode())

    def _key(self, blocks: Sequence[str]) -> str:
        return digest("citeproc", self.setup, self._entries, ",".join(blocks).encode())

    @cached_property
    def _entries(self) -> bytes:
        return json.dumps(self.sources).encode()

    @contextlib.contextmanager
    def start(self, blocks: Sequence[str]) -> Iterator[Callable[[], Answer]]:
        """Without the cache. Gives a function that waits for the answer."""
        body = ",".join([*blocks, _REFERENCE_LIST])
        metadata = ",".join(f'"{name}":{value}' for name, value in self.metadata.items())
        version = json.dumps(self.api_version)
        doc = f'{{"pandoc-api-version":{version},"meta":{{{metadata}}},"blocks":[{body}]}}'
        with tempfile.TemporaryDirectory(prefix="thesis-cite-") as name:
            sources, style = Path(name, "sources.json"), Path(name, "style.csl")
            sources.write_bytes(self._entries)
            args: list[str | Path] = ["-f", "json", "-t", "json", "--citeproc"]
            args += ["--bibliography", sources]
            if self.style.xml is not None:
                style.write_text(self.style.xml, encoding="utf-8")
                args += ["--csl", style]
            with self.pandoc.start(args, doc) as output:

                def wait() -> Answer:
                    done = output()
                    *formatted, references = (
                        json.dumps(block, ensure_ascii=False, separators=(",", ":"))
                        for block in json.loads(fold_fully(done.text))["blocks"]
                    )
                    return Answer(formatted, references, list(done.warnings))

                yield wait

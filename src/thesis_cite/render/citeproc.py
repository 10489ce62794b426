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
from thesis_cite.passes.tree import fold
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
        with self.start(blocks) as wait:
            return wait()

    @contextlib.contextmanager
    def start(self, blocks: Sequence[str]) -> Iterator[Callable[[], Answer]]:
        entries, body = json.dumps(self.sources).encode(), ",".join([*blocks, _REFERENCE_LIST])
        key = digest("citeproc", self.setup, entries, body.encode())
        if (stored := self.cache.get(key)) is not None:
            yield lambda: Answer(*json.loads(stored))
            return
        metadata = ",".join(f'"{name}":{value}' for name, value in self.metadata.items())
        version = json.dumps(self.api_version)
        doc = f'{{"pandoc-api-version":{version},"meta":{{{metadata}}},"blocks":[{body}]}}'
        with tempfile.TemporaryDirectory(prefix="thesis-cite-") as name:
            sources, style = Path(name, "sources.json"), Path(name, "style.csl")
            sources.write_bytes(entries)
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
                        for block in json.loads(fold(done.text))["blocks"]
                    )
                    self.cache.put(key, json.dumps([formatted, references, done.warnings]).encode())
                    return Answer(formatted, references, list(done.warnings))

                yield wait

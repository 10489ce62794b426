"""Runs pandoc's citeproc, with a cache and a shortcut for APA."""

import contextlib
import json
import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import panflute as pf

from thesis_cite._version import __version__
from thesis_cite.bibliography.model import Csl
from thesis_cite.bibliography.styles import Style
from thesis_cite.core.cache import Cache, digest, stamp
from thesis_cite.core.programs import Pandoc
from thesis_cite.markdown.tree import Element, dumps, find, fold_fully

_REFERENCE_LIST = '{"t":"Div","c":[["refs",[],[]],[]]}'
#: With fewer, starting pandoc three times costs more than it saves.
FEWEST_BLOCKS = 150

# The styles for which a property test compares the shortcut with citeproc's whole run.
_PROVEN = re.compile(r"<id>http://www\.zotero\.org/styles/apa</id>")
# A writer's variant of such a style keeps its id, but must not look at a citation's position.
_POSITIONAL = re.compile(r"position=|subsequent|citation-number|disambiguate=|note-number|by-cite")
_GIVEN_NAME_RULE = re.compile(r'\s(?:disambiguate-add-givenname|givenname-disambig[\w-]+)="[^"]*"')


@dataclass(frozen=True)
class CiteprocResult:
    """Citeproc's result in pandoc's JSON, with plain words folded."""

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
        """Return a digest of all that the answer depends on, but for sources and citations."""
        return digest(__version__, stamp(self.pandoc.executable), self.style.xml, self.metadata)

    def run(self, blocks: Sequence[str]) -> CiteprocResult:
        """Format `blocks`, which hold the citations in the document's order, in pandoc's JSON."""
        if (answer := self.recall(blocks)) is None:
            with self.start(blocks) as wait:
                self.remember(blocks, answer := wait())
        return answer

    def recall(self, blocks: Sequence[str]) -> CiteprocResult | None:
        stored = self.cache.get(self._key(blocks))
        return None if stored is None else CiteprocResult(*json.loads(stored))

    def remember(self, blocks: Sequence[str], answer: CiteprocResult) -> None:
        self.cache.put(self._key(blocks), json.dumps(list(vars(answer).values())).encode())

    def _key(self, blocks: Sequence[str]) -> str:
        return digest("citeproc", self.setup, self._entries, ",".join(blocks).encode())

    @cached_property
    def _entries(self) -> bytes:
        return json.dumps(self.sources).encode()

    @contextlib.contextmanager
    def start(self, blocks: Sequence[str]) -> Iterator[Callable[[], CiteprocResult]]:
        """Start citeproc without the cache. Give a function that waits for the answer."""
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

                def wait() -> CiteprocResult:
                    done = output()
                    *formatted, references = (
                        json.dumps(block, ensure_ascii=False, separators=(",", ":"))
                        for block in json.loads(fold_fully(done.text))["blocks"]
                    )
                    return CiteprocResult(formatted, references, list(done.warnings))

                yield wait


def format_blocks(citeproc: Citeproc, blocks: Sequence[Element]) -> CiteprocResult:
    """Return what `citeproc.run` would, but for APA faster, and from the cache one at a time.

    Four fifths of citeproc's time go into finding authors who share a surname. In APA a citation
    depends on the others only through how each work is told from the rest, and a *probe* shows
    that: a plain citation of the work, among probes of all cited works. So

    - a citation is the same without the given-name rule if its works' probes are, and
    - a cached citation holds while its works' entries and probes do.
    """
    texts = [dumps(block) for block in blocks]
    xml = citeproc.style.xml or ""
    is_proven = _PROVEN.search(xml) and not _POSITIONAL.search(xml)
    if len(blocks) < FEWEST_BLOCKS or not is_proven or _may_tie(citeproc.sources):
        return citeproc.run(texts)
    citations = [list(find(block, pf.Citation)) for block in blocks]
    entries = {source["id"]: json.dumps(source) for source in citeproc.sources}
    if any(citation.id not in entries for cited in citations for citation in cited):
        return citeproc.run(texts)
    works = {text: [c.id for c in cited] for text, cited in zip(texts, citations, strict=True)}
    probes = _probes([citation for cited in citations for citation in cited])

    key = digest("citations", citeproc.setup)
    known: dict[str, list[str]] = json.loads(citeproc.cache.get(key) or "{}")
    asked = list(probes.values())

    def signatures(answer: CiteprocResult) -> dict[str, str]:
        shown = zip(probes, answer.blocks, strict=False)
        return {work: digest(entries[work], probe)[:16] for work, probe in shown}

    def learn(wanted: list[str], answer: CiteprocResult) -> None:
        signed = signatures(answer)
        for text, block in zip(wanted, answer.blocks[len(probes) :], strict=True):
            known[text] = [block, *(signed[work] for work in works[text])]

    def ask(runner: Citeproc, wanted: list[str]) -> None:
        if wanted:
            with runner.start([*asked, *wanted]) as wait:
                learn(wanted, wait())

    new = [text for text in works if text not in known]
    quick = replace(citeproc, style=Style(_GIVEN_NAME_RULE.sub("", xml)))
    if exact := citeproc.recall(asked):
        ask(quick, new)
    else:
        # The slow run is needed anyway, so it also gets the citations that it is likely to change.
        namesakes = _namesakes(citeproc.sources)
        likely = [text for text, cited in works.items() if not namesakes.isdisjoint(cited)]
        with citeproc.start([*asked, *likely]) as wait:
            ask(quick, [text for text in new if namesakes.isdisjoint(works[text])])
            learn(likely, answer := wait())
        citeproc.remember(asked, exact := replace(answer, blocks=answer.blocks[: len(asked)]))
        new += likely
    right = signatures(exact)
    wrong = [text for text in works if known[text][1:] != [right[work] for work in works[text]]]
    ask(citeproc, wrong)
    if new or wrong:
        citeproc.cache.put(key, json.dumps({text: known[text] for text in works}).encode())
    return replace(exact, blocks=[known[text][0] for text in texts])


def _may_tie(sources: Sequence[Csl]) -> bool:
    """Tell whether works may sort alike, and so get their letters by how they are cited."""
    keys = {
        (
            re.sub(r"<[^>]*>|[\W_]", "", source.get("title", "")).casefold(),
            str(source.get("issued", {}).get("date-parts", [[None]])[0][0]),
        )
        for source in sources
    }
    return len(keys) < len(sources)


def _namesakes(sources: Sequence[Csl]) -> set[str]:
    """Guess the works whose first author has another author's surname. Only speed depends on it."""
    people = {source["id"]: source.get("author") or source.get("editor") for source in sources}
    given = defaultdict(set)
    for person in (person for listed in people.values() for person in listed or ()):
        given[person.get("family")].add(person.get("given"))
    firsts = {work: listed[0].get("family") for work, listed in people.items() if listed}
    return {work for work, family in firsts.items() if len(given[family]) > 1}


def _probes(citations: Sequence[pf.Citation]) -> dict[str, str]:
    named = {citation.id for citation in citations if citation.mode != "SuppressAuthor"}
    modes = {c.id: "NormalCitation" if c.id in named else c.mode for c in citations}
    return {
        work: dumps(pf.Plain(pf.Cite(citations=[pf.Citation(work, mode)])))
        for work, mode in modes.items()
    }

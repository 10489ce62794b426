"""APA's citations in a fraction of citeproc's time, and one at a time from the cache.

Four fifths of that time go into finding authors who share a surname. In APA a citation depends on
the others only through how each work is told from the rest, and a *probe* shows that: a plain
citation of the work, among probes of all cited works. So

- a citation is the same without the given-name rule if its works' probes are, and
- a cached citation holds while its works' entries and probes do.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import replace

import panflute as pf

from thesis_cite.passes.tree import Element, dumps, find
from thesis_cite.render.citeproc import Answer, Citeproc
from thesis_cite.render.styles import Style
from thesis_cite.storage.cache import Cache, digest

#: With fewer, starting pandoc three times costs more than it saves.
FEWEST_BLOCKS = 150

# The styles for which a property test compares the shortcut with citeproc's whole run.
_PROVEN = re.compile(r"<id>http://www\.zotero\.org/styles/apa</id>")
# A writer's variant of such a style keeps its id, but must not look at a citation's position.
_POSITIONAL = re.compile(r"position=|subsequent|citation-number|disambiguate=|note-number|by-cite")
_GIVEN_NAME_RULE = re.compile(r'\s(?:disambiguate-add-givenname|givenname-disambig[\w-]+)="[^"]*"')


def format_blocks(citeproc: Citeproc, blocks: Sequence[Element]) -> Answer:
    """What `citeproc.run` answers, by the quickest way that is exact."""
    texts = [dumps(block) for block in blocks]
    xml = citeproc.style.xml or ""
    if len(blocks) < FEWEST_BLOCKS or not _PROVEN.search(xml) or _POSITIONAL.search(xml):
        return citeproc.run(texts)
    citations = [list(find(block, pf.Citation)) for block in blocks]
    entries = {source["id"]: json.dumps(source) for source in citeproc.sources}
    if any(citation.id not in entries for cited in citations for citation in cited):
        return citeproc.run(texts)
    works = {text: [c.id for c in cited] for text, cited in zip(texts, citations, strict=True)}
    probes = _probes([citation for cited in citations for citation in cited])

    key = digest("citations", citeproc.setup)
    known: dict[str, list[str]] = json.loads(citeproc.cache.get(key) or "{}")
    uncached = replace(citeproc, cache=Cache())

    def signatures(answer: Answer) -> dict[str, str]:
        shown = zip(probes, answer.blocks, strict=False)
        return {work: digest(entries[work], probe)[:16] for work, probe in shown}

    def learn(runner: Citeproc, wanted: list[str]) -> None:
        if wanted:
            answer = runner.run([*probes.values(), *wanted])
            signed = signatures(answer)
            for text, block in zip(wanted, answer.blocks[len(probes) :], strict=True):
                known[text] = [block, *(signed[work] for work in works[text])]

    new = [text for text in works if text not in known]
    with citeproc.start(list(probes.values())) as wait:
        learn(replace(uncached, style=Style(_GIVEN_NAME_RULE.sub("", xml))), new)
        exact = wait()
    right = signatures(exact)
    wrong = [text for text in works if known[text][1:] != [right[work] for work in works[text]]]
    learn(uncached, wrong)
    if new or wrong:
        citeproc.cache.put(key, json.dumps({text: known[text] for text in works}).encode())
    return replace(exact, blocks=[known[text][0] for text in texts])


def _probes(citations: Sequence[Element]) -> dict[str, str]:
    """In the order of first citation, which breaks ties in the reference list."""
    named = {citation.id for citation in citations if citation.mode != "SuppressAuthor"}
    modes = {c.id: "NormalCitation" if c.id in named else c.mode for c in citations}
    return {
        work: dumps(pf.Plain(pf.Cite(citations=[pf.Citation(work, mode)])))
        for work, mode in modes.items()
    }

"""Takes only the paragraphs that have changed through a build.

Most of a thesis is plain paragraphs. Each is kept with its facts, its queries for citeproc and its
output. The next build reads the chapters with a short stub in place of each run of them. Headings,
tables, definitions and all else are still there, so pandoc and every pass work as on the whole.

A kept paragraph holds only while its citations and references print as they did. Where one does
not, `Stale` is raised, and the build starts again with that paragraph in the text.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeVar

import panflute as pf

from thesis_cite.bibliography.model import Bibliography
from thesis_cite.compiler.checking import CheckedDocument
from thesis_cite.compiler.citing.citeproc import BARRIER, Query
from thesis_cite.compiler.citing.formatting import Asked, Formatted
from thesis_cite.compiler.citing.listing import Listing
from thesis_cite.compiler.citing.primary import is_treated_apart
from thesis_cite.compiler.passes.handwritten import needs_entries
from thesis_cite.compiler.passes.keys import Cited
from thesis_cite.compiler.passes.tex_citations import part_asked
from thesis_cite.compiler.resolving import Wording, describe_reference
from thesis_cite.compiler.reuse.html import Splicer
from thesis_cite.compiler.reuse.paragraphs import (
    Paragraph,
    cut_out,
    find_paragraphs,
    find_runs,
    is_self_contained,
    is_stub,
    pair_with_tree,
)
from thesis_cite.compiler.reuse.unchanged import machine_inputs
from thesis_cite.compiler.section import Facts, Section
from thesis_cite.core.cache import Cache, digest
from thesis_cite.core.diagnostics import Diagnostic
from thesis_cite.core.regex import regex
from thesis_cite.core.text import Range
from thesis_cite.markdown.nodes import STUB
from thesis_cite.markdown.patterns import YEAR
from thesis_cite.markdown.syntax import Syntax
from thesis_cite.markdown.tree import Element, Origin, dumps, find, holds, loads
from thesis_cite.markdown.units import UNIT_COMMAND
from thesis_cite.project.loading import Project
from thesis_cite.writers.formats import Format

T = TypeVar("T")

# After so many, one more is made with nothing kept.
_MOST_ATTEMPTS = 3
_YEAR = regex(YEAR)
_WORD = regex(r"\w+")
_LIST, _SOURCES = "reference list", "sources"


class Kept(NamedTuple):
    """What is known of a paragraph. A check leaves the last four empty."""

    keys: Sequence[str]
    words: int
    citations_outside_notes: int
    written_notes: int
    references: Mapping[str, str]
    """How each cross-reference is printed, and each link into the document."""
    reads_entries: bool
    """Whether a pass has looked at more of the bibliography than its keys."""
    treatment: str = ""
    """A digest of what we, and not citeproc, make of its sources. Most have none."""
    notes: int = 0
    """All that it prints, those of its citations too."""
    queries: Sequence[Query] = ()
    answers: str = ""
    """A digest of citeproc's answers."""
    output: Any = None
    """Its `Fragment` where only HTML is built, and else its final tree as JSON."""


class Labels(Protocol):
    """Puts labels of its own into the final tree, which are kept with the paragraphs."""

    def stamp(self, paragraph: Paragraph) -> str:
        """Return what a kept paragraph's labels depend on."""

    def add(self, doc: pf.Doc, stubs: Collection[int]) -> None:
        """Label the tree, but for the blocks with these `id`s."""


class Stale(Exception):
    """What was kept of these paragraphs does not hold in this build."""

    def __init__(self, paragraphs: Iterable[Paragraph]) -> None:
        self.keys = {paragraph.key for paragraph in paragraphs}


@dataclass
class _Stub:
    block: pf.Para
    paragraphs: Sequence[Paragraph]
    length: int
    """How many inlines it had after the parse."""

    def trace(self, start: int, end: int) -> Range | None:
        """A fault is being placed in here. Only the paragraphs themselves know their ranges."""
        raise Stale(self.paragraphs)


def rebuild(
    project: Project,
    built_as: str,
    formats: Mapping[Path, Format],
    attempt: Callable[["Reuse"], T],
    *,
    is_on: bool,
    labels: Labels | None = None,
) -> T:
    """Run `attempt` with what is kept, and again with less until nothing in it is stale."""
    if not is_on or not _is_predictable(project):
        return attempt(Reuse(project, labels=labels))
    workspace = project.workspace
    names = [chosen.name for chosen in formats.values()]
    context = digest(
        ("paragraphs", built_as, names, project.settings, project.language),
        (project.style.xml or "").encode(),
        machine_inputs(project, formats),
    )
    # Labels mean something only to whoever made them, so they stay in memory.
    name, store = ("kept", id(labels), built_as, *names), Cache() if labels else project.cache
    stored = workspace.recall(name, store, context) or {}

    @cache
    def paragraphs() -> list[Paragraph]:
        found = find_paragraphs(project.binding, workspace)
        return [replace(p, key=p.key + labels.stamp(p)) for p in found] if labels else found

    known = [paragraph for paragraph in paragraphs() if paragraph.key in stored] if stored else []
    kept = {paragraph.key: _as_kept(stored[paragraph.key]) for paragraph in known}
    sources = stored.get(_SOURCES, ("", ()))
    if sources[0] != project.sources_digest:
        keys = [*project.bibliography, *project.bibliography.aliases]
        kept = _unaffected(known, kept, {*sources[1]}, project.bibliography)
        sources = project.sources_digest, keys
    for attempts in range(1, _MOST_ATTEMPTS + 2):
        reuse = Reuse(
            project, paragraphs, kept, stored.get(_LIST), as_html=names == ["html"], labels=labels
        )
        try:
            result = attempt(reuse)
            break
        except Stale as stale:
            is_last = attempts == _MOST_ATTEMPTS
            kept = {} if is_last else {k: v for k, v in kept.items() if k not in stale.keys}
    if reuse.learnt is not None:
        workspace.remember(name, store, context, {**kept, **reuse.learnt, _SOURCES: sources})
    return result


def _unaffected(
    paragraphs: Iterable[Paragraph], kept: Mapping[str, Kept], old: set[str], known: Bibliography
) -> dict[str, Kept]:
    """Return what still holds with other sources. Citeproc's answers show the rest."""
    ids = set(known)
    # A new key may make a citation of words that were none, or of a longer part of them.
    new = {_WORD.findall(key)[0] for key in {*ids, *known.aliases} - old if _WORD.search(key)}
    return {
        paragraph.key: each
        for paragraph in paragraphs
        if (each := kept.get(paragraph.key))
        and not each.reads_entries
        and ids.issuperset(each.keys)
        and (not new or new.isdisjoint(_WORD.findall(paragraph.text)))
    }


def _is_predictable(project: Project) -> bool:
    """Tell whether nothing but our own code sees the paragraphs, each by itself."""
    settings = project.settings
    has_own_code = settings.filters or settings.pandoc_args or settings.layout.templates
    has_our_signs = any(
        sign in c.text for c in project.chapters for sign in "\ufdd1\ufdd2\ufdd3\ufdd4"
    )
    style = project.style
    counts_notes = settings.notes.restart and style.refers_to_notes
    return not (has_own_code or has_our_signs or counts_notes or style.form.one_note_per_source)


def _as_kept(stored: Any) -> Kept:
    """The disk gives lists for tuples."""
    if isinstance(stored, Kept):
        return stored
    kept = Kept(*stored)
    return kept._replace(queries=[Query(*query) for query in kept.queries])


class Reuse:
    """One attempt at a build. Its methods come in the order of the phases.

    Without paragraphs, each leaves the document as it is.
    """

    def __init__(
        self,
        project: Project,
        paragraphs: Callable[[], Sequence[Paragraph]] = tuple,
        kept: Mapping[str, Kept] | None = None,
        kept_list: Sequence[str] | None = None,
        *,
        as_html: bool = False,
        labels: Labels | None = None,
    ) -> None:
        self._project, self._kept, self._labels = project, kept or {}, labels
        self._paragraphs = paragraphs
        self._cut = [p for p in paragraphs() if p.key in self._kept] if kept else []
        self._runs = find_runs(self._cut)
        self._stubs: list[_Stub] = []
        self._fresh: dict[Paragraph, pf.Para] = {}
        self._known: dict[Paragraph, Kept] = {}
        self._splicer = Splicer() if as_html else None
        self._marked: list[Paragraph] = []
        self._kept_list, self._list_key = kept_list, ""
        self.learnt: dict[str, Any] | None = None
        """What there is to keep, once the attempt has come to its end."""

    def chapters(self) -> Sequence[Syntax]:
        return cut_out(self._project.chapters, self._runs, self._project.workspace)

    @cached_property
    def live(self) -> Sequence[Paragraph]:
        """The paragraphs that are not kept. A first build finds them while pandoc reads."""
        return [paragraph for paragraph in self._paragraphs() if paragraph.key not in self._kept]

    @property
    def keys(self) -> Iterator[str]:
        """What the kept paragraphs cite."""
        return chain.from_iterable(self._kept[paragraph.key].keys for paragraph in self._cut)

    def read_parse(self, doc: pf.Doc) -> Section:
        """Find the paragraphs in the fresh parse. Return the facts of those that are cut out."""
        blocks = list(filter(is_stub, doc.content.list)) if self._runs else []
        if len(blocks) != len(self._runs):  # one is now in a div, a comment or a table
            raise Stale(self._cut)
        self._fresh = pair_with_tree(self.live, doc)
        cited, facts = Cited(), Facts()
        has_notes = bool(blocks) and holds(doc, pf.Note)
        for block, run in zip(blocks, self._runs, strict=True):
            assert isinstance(block, pf.Para)
            notes = sum(self._kept[paragraph.key].written_notes for paragraph in run)
            # One is enough to part a typed "Ibid." from the note before it.
            shown = min(notes, has_notes)
            block.content.list += _notes(shown)
            self._stubs.append(_Stub(block, run, len(block.content.list)))
            facts.notes += notes - shown
        kept = [self._kept[paragraph.key] for paragraph in self._cut]
        facts.words = sum(each.words for each in kept)
        facts.citations_outside_notes = sum(each.citations_outside_notes for each in kept)
        cited.counts.update(self.keys)
        cited.keys = dict.fromkeys(cited.counts)
        return Section(pf.Doc(), facts, cited, (), frozenset(), ())

    @property
    def references(self) -> set[str]:
        return {key for paragraph in self._cut for key in self._kept[paragraph.key].references}

    def read_checked(self, checked: CheckedDocument) -> None:
        """Take the facts of the new paragraphs, before their references are resolved."""
        top = {k: v for section in checked.sections for k, v in section.facts.tallies.items()}
        _refuse(p for stub in self._stubs if id(stub.block) not in top for p in stub.paragraphs)
        # A line of labels or index marks has joined the paragraph above it.
        _refuse(s.paragraphs[-1] for s in self._stubs if len(s.block.content.list) > s.length)
        aliases = [key for key in checked.cited if key not in checked.sources]
        for paragraph, block in self._fresh.items():
            has_alias = any(alias in paragraph.text for alias in aliases)
            # What a quantity or a reference in a formula prints depends on other text.
            is_open = has_alias or "ref{" in paragraph.text or UNIT_COMMAND.search(paragraph.text)
            if id(block) not in top or is_open or not is_self_contained(block):
                continue
            facts, cites = top[id(block)], list(find(block, pf.Cite))
            cited = [c for cite in cites for c in cite.citations.list if c.id in checked.sources]
            inner = [link.url for link, _ in facts.links if link.url.startswith("#")]
            # A numeric style leaves it to us to print the names of "@berg shows".
            is_named = any(citation.mode == "AuthorInText" for citation in cited)
            self._known[paragraph] = Kept(
                [citation.id for citation in cited],
                facts.words,
                facts.citations_outside_notes,
                facts.notes,
                dict.fromkeys([*(c.id for c in facts.references), *inner], ""),
                (is_named and not self._project.style.form.author_date)
                or any(map(part_asked, cites))
                or (bool(facts.notes or _YEAR.search(paragraph.text)) and needs_entries(block)),
            )

    def keep_nothing(self) -> None:
        """Have the whole text in the tree, in this build and in the next."""
        _refuse(self._cut)
        self._known = {}

    def _compare_treatments(self, listing: Listing) -> None:
        unlisted, sources = listing.unlisted, listing.sources
        special = {key: repr(csl) for key, csl in sources.items() if is_treated_apart(csl)}
        special |= {key: f"unlisted {special.get(key)}" for key in unlisted}

        def treatment(kept: Kept) -> str:
            own = [special[key] for key in kept.keys if key in special] if special else ()
            return _digest(own) if own else ""

        _refuse(p for p in self._cut if (kept := self._kept[p.key]).treatment != treatment(kept))
        self._known = {p: k._replace(treatment=treatment(k)) for p, k in self._known.items()}

    def read_linked(self, checked: CheckedDocument, wording: Wording, listing: Listing) -> None:
        self._compare_treatments(listing)
        new = {key for kept in self._known.values() for key in kept.references}
        now = {
            key: describe_reference(key, checked.index, wording) for key in self.references | new
        }
        _refuse(p for p in self._cut if not self._kept[p.key].references.items() <= now.items())
        for paragraph, kept in self._known.items():
            self._known[paragraph] = kept._replace(references={k: now[k] for k in kept.references})
        self._known = {p: kept for p, kept in self._known.items() if all(kept.references.values())}
        self._drop_faulty(checked.diagnostics)

    def elide_citations(self) -> dict[int, list[Query]]:
        """Give each stub the notes that its run prints. Return the queries that it stands for."""
        elided = {}
        for stub in self._stubs:
            queries: list[Query] = []
            notes = 0
            for kept in (self._kept[paragraph.key] for paragraph in stub.paragraphs):
                is_moved = notes and kept.queries and kept.queries[0].last_note
                queries += (
                    (query.moved(notes) for query in kept.queries) if is_moved else kept.queries
                )
                notes += kept.notes
            stub.block.content.list = [span := pf.Span(pf.Str(STUB)), *_notes(notes)]
            elided[id(span)] = queries
        return elided

    def read_citations(self, formatted: Formatted) -> None:
        asked = {id(each.block): each for each in formatted.asked}
        stale = list(self._cut) if formatted.warnings else []
        for stub in self._stubs:
            answers = iter(asked[id(stub.block)].answers if asked else ())
            for paragraph in stub.paragraphs:
                kept = self._kept[paragraph.key]
                stale += [paragraph] * (kept.answers != _digest(islice(answers, len(kept.queries))))
        joined = _joined(formatted.asked) if self._project.style.has_ibid else set()
        for stub in self._stubs:
            citing = [p for p in stub.paragraphs if self._kept[p.key].queries]
            stale += citing[:1] * ((id(stub.block), 0) in joined)
            stale += citing[-1:] * ((id(stub.block), -1) in joined)
            for pair in pairwise(citing if self._project.style.has_ibid else ()):
                before, after = (self._kept[paragraph.key].queries for paragraph in pair)
                stale += pair * _repeats(before, after)
        _refuse(stale)

        for paragraph, kept in list(self._known.items()):
            block = self._fresh[paragraph]
            _, queries, given = asked.get(id(block), Asked(block, (), ()))
            may_have_notes = kept.written_notes or self._project.style.form.notes
            notes = sum(1 for _ in find(block, pf.Note)) if may_have_notes else 0
            counted = formatted.notes.get(id(block), range(notes))
            queries = [query.moved(-counted.start) for query in queries]
            self._known[paragraph] = kept._replace(
                notes=notes, queries=queries, answers=_digest(given)
            )
            if len(counted) != notes or not joined.isdisjoint([(id(block), 0), (id(block), -1)]):
                del self._known[paragraph]

    def reference_list(self, doc: pf.Doc, formatted: Formatted) -> pf.Div:
        """Return the list. Where its HTML is kept, its entries are only targets for links."""
        attributes, entries = formatted.answer.attributes, formatted.answer.entries
        if self._splicer is None or not entries:
            return formatted.reference_list()
        key = _digest([attributes, *entries.values()])
        if self._kept_list and self._kept_list[0] == key:
            self._splicer.entries = self._kept_list[1]
            div: pf.Div = loads(f'{{"t":"Div","c":[{attributes},[]]}}')
            linked = {link.url.removeprefix("#ref-") for link in find(doc, pf.Link)}
            div.content.list = [pf.Div(identifier=f"ref-{w}") for w in entries if w in linked]
        else:
            div = formatted.reference_list()
            if holds(div, (pf.Math, pf.RawInline, pf.Image, pf.Note, pf.Code)):
                return div
        self._list_key = key
        div.content.list = self._splicer.mark_entries(div.content.list)
        return div

    def fill(self, doc: pf.Doc) -> None:
        """Make the final tree ready for the writers: mark it for HTML, or else make it whole."""
        stubs = {id(stub.block): stub for stub in self._stubs}
        fresh = {id(self._fresh[paragraph]): paragraph for paragraph in self._known}
        if self._labels:
            self._labels.add(doc, stubs)

        def filled(block: Element) -> list[Element]:
            stub, paragraph = stubs.get(id(block)), fresh.get(id(block))
            outputs = [self._kept[each.key].output for each in stub.paragraphs] if stub else None
            if self._splicer and isinstance(block, pf.Para) and (stub or paragraph):
                self._splicer.mark(block, outputs)
                self._marked += [paragraph] if paragraph else []
            elif stub and outputs:
                whole = pf.Div(*loads(f"[{','.join(outputs)}]", folded=True))
                origin = Origin(stub, 0, 0)
                for element in find(whole):
                    element.origin = origin
                return whole.content.list
            elif paragraph:
                output = dumps(block, unfold=False)
                self._known[paragraph] = self._known[paragraph]._replace(output=output)
            return [block]

        for part in (part for part in doc.content.list if isinstance(part, pf.Div)):
            part.content.list = [new for block in part.content.list for new in filled(block)]

    def finish(self, files: dict[Path, bytes], diagnostics: Sequence[Diagnostic]) -> None:
        """Complete the page in `files`, if there is one. Keep the paragraphs without a fault."""
        learnt: dict[str, Any] = {}
        for path, page in files.items() if self._splicer else ():
            assert self._splicer
            text, fragments = self._splicer.splice(page.decode())
            files[path] = text.encode()
            for paragraph, fragment in zip(self._marked, fragments, strict=True):
                self._known[paragraph] = self._known[paragraph]._replace(output=fragment)
            if self._list_key and self._splicer.entries:
                learnt[_LIST] = self._list_key, self._splicer.entries
        self._drop_faulty(diagnostics)
        self.learnt = learnt | {paragraph.key: kept for paragraph, kept in self._known.items()}

    def _drop_faulty(self, diagnostics: Sequence[Diagnostic]) -> None:
        """Forget each paragraph with a fault, so that every build finds that fault anew."""
        faulty: dict[str | None, set[int]] = {}
        for fault in (fault for fault in diagnostics if fault.line):
            lines = range((fault.line or 0) - 1, fault.end_line or 0)
            faulty.setdefault(fault.file, set()).update(lines)

        def is_faulty(paragraph: Paragraph) -> bool:
            own = ((faulty.get(c.file.name), lines) for c, lines in paragraph.lines())
            return any(found and not found.isdisjoint(lines) for found, lines in own)

        if faulty:
            _refuse(filter(is_faulty, self._cut))
            self._known = {p: kept for p, kept in self._known.items() if not is_faulty(p)}


def _refuse(stale: Iterable[Paragraph]) -> None:
    if paragraphs := list(stale):
        raise Stale(paragraphs)


def _notes(count: int) -> list[Element]:
    return [inline for _ in range(count) for inline in (pf.Space(), pf.Note(pf.Para(pf.Str(STUB))))]


def _digest(texts: Iterable[str]) -> str:
    return digest("".join(texts).encode(errors="replace"))[:32]


def _repeats(before: Sequence[Query], after: Sequence[Query]) -> bool:
    """Tell whether the first citation of `after` has a work of the last of `before`."""
    return bool({*before[-1].keys} & {*after[0].keys} - {BARRIER})


def _joined(asked: Sequence[Asked]) -> set[tuple[int, int]]:
    """Return the starts and ends of blocks across which a work is repeated.

    The locators of such citations are rewritten together. A start is 0 after the block's `id`.
    """
    pairs = pairwise(each for each in asked if each.queries)
    found = [(a, b) for a, b in pairs if _repeats(a.queries, b.queries)]
    return {end for a, b in found for end in ((id(a.block), -1), (id(b.block), 0))}

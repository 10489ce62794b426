"""Formats the citations and makes the reference list, for the build and the filter alike."""

import json
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

import panflute as pf
from panflute.containers import ListContainer

from thesis_cite._version import __version__
from thesis_cite.bibliography.model import Csl
from thesis_cite.bibliography.primary import Primary, primary_kind
from thesis_cite.bibliography.styles import Style
from thesis_cite.compiler.citing import slices
from thesis_cite.compiler.citing.citeproc import (
    BARRIER,
    BARRIER_SOURCE,
    Answer,
    Citeproc,
    Query,
    Request,
)
from thesis_cite.compiler.citing.describing import describe
from thesis_cite.compiler.citing.locators import Tokens, decode_places, encode_places
from thesis_cite.compiler.citing.memo import share_notes, split_groups
from thesis_cite.compiler.citing.note_numbers import renumber
from thesis_cite.compiler.citing.parts import names_statute, write_parts
from thesis_cite.compiler.citing.placement import (
    INLINE,
    finish_citations,
    name_authors,
    place_citations,
)
from thesis_cite.compiler.citing.primary import (
    in_our_forms,
    name_in_sentences,
    prepare_locator,
    with_title,
)
from thesis_cite.compiler.passes.markers import drop_repeats, is_marker
from thesis_cite.compiler.passes.notes import consolidate_notes, flatten_notes
from thesis_cite.compiler.passes.tex_citations import part_asked
from thesis_cite.core.cache import Cache, digest, stamp
from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic, Place
from thesis_cite.core.languages import Language
from thesis_cite.core.programs import Pandoc
from thesis_cite.core.settings import NoteSettings
from thesis_cite.core.workspace import Workspace
from thesis_cite.markdown.nodes import CITATION, CITED, REPEAT
from thesis_cite.markdown.tree import (
    Element,
    Flat,
    Inlines,
    children,
    dumps,
    find,
    has_class,
    inline_lists,
    loads,
    meta,
    place_of,
    rewrite,
)

_OPTIONS = (
    "lang locale nocite citation-abbreviations link-citations link-bibliography "
    "notes-after-punctuation suppress-bibliography"
).split()
_CONSUMED = ("bibliography", "references", "nocite", "csl", "citation-style")
# Stands for the words that were cut away on one side of a window.
_WORDS = "\ue000"


@dataclass(frozen=True)
class Citing:
    sources: dict[str, Csl]
    style: Style
    language: Language
    pandoc: Pandoc
    adjust_native: bool = True
    """Whether our typography also applies to `[@key]`. A filter leaves that as pandoc has it."""
    chapters_start_pages: bool = False
    notes: NoteSettings = field(default_factory=NoteSettings)
    cache: Cache = field(default_factory=Cache)
    workspace: Workspace = field(default_factory=Workspace)
    elided: Mapping[int, Sequence[Query]] = field(default_factory=dict)
    """The citations of text that is left out, by the `id` of the Span that stands for it.

    Their notes count from the start of that Span's block.
    """

    describes: bool = False
    """Whether each citation's Span gets the attribute `CITED`."""

    @property
    def renumbers_notes(self) -> bool:
        """Whether the style names notes by numbers that restart."""
        return self.notes.restart and self.style.form.notes and self.style.refers_to_notes


class Asked(NamedTuple):
    """What citeproc was asked about a run of inlines, and what it answered."""

    block: Element
    queries: Sequence[Query]
    answers: Sequence[str]


@dataclass(frozen=True)
class Formatted:
    answer: Answer
    asked: list[Asked]
    notes: dict[int, range]
    """The numbers of the notes in each top-level block, by its `id`."""
    warnings: list[Diagnostic]
    """Citeproc's own."""
    faults: list[Diagnostic]

    def reference_list(self) -> pf.Div:
        entries = ",".join(self.answer.entries.values())
        ast = f'{{"t":"Div","c":[{self.answer.attributes},[{entries}]]}}'
        div: pf.Div = loads(ast, folded=True)
        return div


@dataclass(frozen=True)
class Window:
    start: int
    end: int
    inlines: Inlines


@dataclass(frozen=True)
class Run:
    """An outermost list of inlines that holds citations."""

    block: Element
    container: "ListContainer[Element]"
    flat: Flat
    windows: list[Window]
    heading: pf.Header | None
    """The nearest top-level heading above it."""

    def elided(self, citing: Citing) -> Element | None:
        """Return the Span that stands for text which is left out, if this run is one."""
        first = self.container.list[0]
        return first if id(first) in citing.elided else None

    def fill(self, results: list[Inlines]) -> None:
        """Put citeproc's version of each window in its place."""
        replacements = []
        for window, inlines in zip(self.windows, results, strict=True):
            flat = Flat(inlines)
            start, end = window.start > 0, len(flat.text) - (window.end < len(self.flat.text))
            replacements.append((window.start, window.end, flat.slice(start, end)))
        self.container.list = self.flat.replace(replacements)


def format_citations(doc: pf.Doc, citing: Citing) -> Formatted:
    """Turn each Cite into a Span with the style's text, and make the reference list."""
    style, form = citing.style, citing.style.form
    cites = _cites_of(doc, citing)
    # The style's own year has its "a" or "b".
    by_style = ("year", "yearpar") if form.author_date and style.has_year_suffixes else ()
    is_free = citing.adjust_native or form.primary_forms
    parts = [
        cite
        for cite in cites
        if part_asked(cite) not in (None, *by_style)
        or (is_free and names_statute(cite, citing.sources))
    ]
    if parts:
        write_parts(doc, parts, citing.sources, citing.language)
        cites = _cites_of(doc, citing)
    special = {
        key for key, source in citing.sources.items() if form.primary_forms and primary_kind(source)
    }
    ours = {
        id(cite)
        for cite in cites
        if citing.adjust_native
        or is_marker(cite)
        or _is_narrative_id(cite)
        or any(citation.id in special for citation in cite.citations.list)
    }
    described = {
        id(citation): describe(citation, citing.sources, citing.language)
        for cite in (cites if citing.describes else ())
        for citation in cite.citations.list
    }
    # A citation that becomes a note would take the notes among its words along.
    holders = cites if form.notes else ()
    faults = [fault for cite in holders for fault in flatten_notes(cite, "a citation's note")]
    tokens: Tokens = {}
    for cite in (cite for cite in cites if id(cite) in ours):
        drop_repeats(cite)
        for citation in cite.citations.list:
            source = citing.sources.get(citation.id, {})
            prepare_locator(
                citation, source, citing.language, tokens if form.primary_forms else None
            )
    if style.has_ibid:
        citations = [citation for cite in cites for citation in cite.citations.list]
        in_full = {k for k in special if primary_kind(citing.sources[k]) is not Primary.RECORD}
        encode_places(citations, citing.language, tokens, in_full)
    firsts = (cite.citations.list[0] for cite in cites)
    narrative = {citation.id for citation in firsts if citation.mode == "AuthorInText"}
    if narrative & special:
        name_in_sentences(doc, citing.sources, citing.language)
    if narrative and citing.adjust_native and not (form.notes or form.author_date):
        name_authors(doc, citing.sources, citing.language, lambda cite: id(cite) in ours)
    placed = place_citations(doc, form, lambda cite: id(cite) in ours)
    placed.in_parentheses.update(id(cite) for cite in cites if part_asked(cite) == "year")
    if form.one_note_per_source:
        split_groups(doc, lambda cite: _is_citation(cite, citing))
    notes = _count_notes(doc) if form.notes else {}

    def matters(element: Element) -> bool:
        is_repeat = form.notes and has_class(element, REPEAT)
        return is_repeat or id(element) in citing.elided or _is_citation(element, citing)

    answer, asked = _run(doc, list(_find_runs(doc, matters)), citing, notes)
    if form.one_note_per_source:  # its groups were split into new Cites
        cites = _cites_of(doc, citing)
    faults += decode_places(cites, tokens, citing.language, has_ibid=style.has_ibid)
    if citing.renumbers_notes:
        renumber(doc, cites, notes, citing.language)
    finish_citations(doc, style, placed, citing.language)
    if form.one_note_per_source:
        share_notes(doc, citing.sources)
    rewrite(doc, (pf.Cite, pf.Span), lambda element: _as_span(element, citing, described))
    if form.one_note_per_source:
        consolidate_notes(
            doc, repeat=citing.notes.repeat, citations_are_notes=False, restart=citing.notes.restart
        )
    for key in _CONSUMED:
        meta(doc).pop(key, None)
    # The default style is inside pandoc, so it has no marks. It prints every locator.
    warnings = _place_warnings(answer.warnings, cites)
    return Formatted(answer, asked, notes, warnings, faults if style.xml else [])


def _cites_of(doc: pf.Doc, citing: Citing) -> list[pf.Cite]:
    """Return the citations in order. A barrier stands for those that are left out."""
    return [
        element if isinstance(element, pf.Cite) else pf.Cite(citations=[pf.Citation(BARRIER)])
        for element in find(doc, (pf.Cite, pf.Span))
        if _is_citation(element, citing) or citing.elided.get(id(element))
    ]


def _place_warnings(warnings: Sequence[str], cites: list[pf.Cite]) -> list[Diagnostic]:
    """Put each of citeproc's warnings at the citation whose key it names, or else at the first."""
    found: dict[Place, list[str]] = {}
    for warning in dict.fromkeys(warnings):
        named = (c for cite in cites for c in find(cite, pf.Citation) if c.id in warning.split())
        found.setdefault(place_of(*named, *cites), []).append(warning)
    # A report keeps one warning for each place.
    return [Diagnostic(Code.TOOL_WARNING, place, "; ".join(w), "") for place, w in found.items()]


def _is_citation(element: Element, citing: Citing) -> bool:
    """Tell a citation from a cross-reference, which is a Cite too."""
    return isinstance(element, pf.Cite) and element.citations.list[0].id in citing.sources


def _is_narrative_id(cite: pf.Cite) -> bool:
    first = cite.citations.list[0]
    return bool(first.mode == "AuthorInText" and first.id.startswith("cite_"))


def _count_notes(doc: pf.Doc) -> dict[int, range]:
    """Give each citation its note's number. Pandoc counted before markers were citations."""
    numbers, number = {}, 0
    nocite = meta(doc).get("nocite")
    counted = set(map(id, find(nocite))) if nocite else set()
    for block in (doc.metadata, *doc.content.list):
        before = number
        for element in find(block, (pf.Note, pf.Cite, pf.Span)):
            is_span = isinstance(element, pf.Span)
            if id(element) in counted or (is_span and not has_class(element, INLINE)):
                continue
            number += not is_span
            inner = list(find(element, (pf.Note, pf.Cite)))
            counted.update(map(id, inner))
            cites = [e for e in [element, *inner] if isinstance(e, pf.Cite)]
            for citation in (citation for cite in cites for citation in cite.citations.list):
                citation.note_num = max(number, 1)
            # As a second citation of this note, a barrier would cost the next note its "ibid.".
            if cites and (first := cites[0].citations.list[0]).id == BARRIER:
                first.note_num = number - 1
        numbers[id(block)] = range(before, number)
    return numbers


def _run(
    doc: pf.Doc, runs: list[Run], citing: Citing, notes: Mapping[int, range]
) -> tuple[Answer, list[Asked]]:
    """Have citeproc format the runs, and put its text into them."""
    if not citing.sources:
        return Answer([], '["refs",[],[]]', {}, []), []
    own = [_queries_of(run, citing, notes) for run in runs]
    queries, indexes = _with_barriers(runs, own, citing)
    options = {key: dumps(value) for key, value in meta(doc).items() if key in _OPTIONS}
    asked_for = {key for query in queries for key in query.keys}
    barrier = [BARRIER_SOURCE] * (BARRIER in asked_for)
    marked = citing.style.marking_locators
    style = (marked.marking_notes if citing.renumbers_notes else marked).xml
    key = digest("citeproc", __version__, stamp(citing.pandoc.executable), style, options)
    if uncited := [pf.Citation(key) for key in citing.sources if key not in asked_for]:
        given = meta(doc).get("nocite", pf.MetaInlines())
        options["nocite"] = dumps(pf.MetaList(given, pf.MetaInlines(pf.Cite(citations=uncited))))
    sources = list(citing.sources.values())
    if citing.style.form.primary_forms or citing.adjust_native:
        sources = list(
            map(in_our_forms if citing.style.form.primary_forms else with_title, sources)
        )
    whole = Request(style, [*sources, *barrier], queries, options)

    def ask() -> Answer:
        known = citing.workspace.recall("citeproc", citing.cache, key) or {}
        answer, used = slices.answer(Citeproc(citing.pandoc, doc.api_version), whole, known)
        if used.keys() != known.keys():
            citing.workspace.remember("citeproc", citing.cache, key, used)
        return answer

    is_fixed = "citation-abbreviations" not in options
    answer = citing.workspace.memoise("citations", (key, whole), ask) if is_fixed else ask()

    blocks = (answer.blocks[index] for index in indexes)
    asked = [Asked(r.block, q, [next(blocks) for _ in q]) for r, q in zip(runs, own, strict=True)]
    present = [
        (run, a.answers) for run, a in zip(runs, asked, strict=True) if not run.elided(citing)
    ]
    texts = chain.from_iterable(texts for _, texts in present)
    results = iter(loads(f"[{','.join(texts)}]", folded=True))
    for run, _ in present:
        run.fill([_restore_cites(window.inlines, next(results)) for window in run.windows])
    return answer, asked


def _queries_of(run: Run, citing: Citing, notes: Mapping[int, range]) -> Sequence[Query]:
    if span := run.elided(citing):
        before = notes[id(run.block)].start if notes else 0
        return (
            [query.moved(before) for query in citing.elided[id(span)]]
            if before
            else citing.elided[id(span)]
        )
    blocks = [pf.Plain(*window.inlines) for window in run.windows]
    for element in (e for block in blocks for e in find(block, (pf.Cite, pf.Citation))):
        # Citeproc reads neither of these. Without them, more edits leave the queries alone.
        if isinstance(element, pf.Citation):
            element.note_num *= bool(notes)
        elif _is_citation(element, citing):
            element.content.list = []
    return list(map(Query.of, blocks))


def _with_barriers(
    runs: list[Run], own: list[Sequence[Query]], citing: Citing
) -> tuple[list[Query], list[int]]:
    """Return all queries, with barriers between them, and the indexes of the runs' own."""
    notes = citing.style.form.notes
    barrier = Query.citing([BARRIER])
    queries: list[Query] = []
    indexes = []
    heading, number = None, 1
    for run, asked in zip(runs, own, strict=True):
        if run.heading is not heading:
            heading = run.heading
            if has_class(heading, "reset-citation-positions"):
                queries.append(Query.of(pf.Header(classes=["reset-citation-positions"])))
            # Before the first note, a barrier would count as a second citation of that note.
            if queries and notes and (citing.chapters_start_pages or citing.notes.restart):
                queries.append(barrier.moved(number))
            elif citing.notes.restart and citing.style.has_ibid and citing.style.form.author_date:
                queries.append(barrier)
        windows = iter(run.windows if notes and not run.elided(citing) else ())
        for query in asked:
            spans = find(pf.Plain(*w.inlines), pf.Span) if (w := next(windows, None)) else ()
            apart = any(has_class(span, INLINE) or has_class(span, REPEAT) for span in spans)
            if apart or (notes and not citing.notes.ibid):
                queries.append(barrier.moved(number))
            indexes.append(len(queries))
            queries.append(query)
            number = query.last_note or number
            if apart:
                queries.append(barrier.moved(number))
    return queries, indexes


def _restore_cites(asked: Inlines, answer: pf.Plain) -> Inlines:
    """Return citeproc's inlines, with our origins and our Cites, which passes know by identity."""
    printed = map(id, _outermost_cites(answer.content.list))
    pairs = dict(zip(printed, _outermost_cites(asked), strict=True))

    def swap(cite: pf.Cite) -> list[Element] | None:
        if original := pairs.get(id(cite)):
            original.content.list = cite.content.list
            for written in find(original, (pf.Math, pf.RawInline, pf.Image)):  # a prefix or suffix
                for copy in find(pf.Span(*cite.content.list), type(written)):
                    copy.origin = written.origin if copy == written else copy.origin
            return [original]
        return None

    rewrite(answer, pf.Cite, swap)
    if not all(type(inline) in (pf.Str, pf.Space, pf.SoftBreak, pf.Cite) for inline in asked):
        _carry_origins(pf.Plain(*asked), answer)
    return answer.content.list


def _carry_origins(asked: Element, answer: Element) -> None:
    """Give citeproc's copy of some text the origins that the text had.

    Citeproc keeps the elements in their order, and moves only punctuation and spaces.
    """
    before, after = list(find(asked)), list(find(answer))
    flat, shared = Flat(before), set(map(id, before))
    for old, new in zip(flat.nodes.values(), Flat(after).nodes.values(), strict=False):
        if type(old) is not type(new):
            break
        new.origin = old.origin
    position = 0
    for word in after:
        if type(word) is pf.Str and id(word) not in shared:
            core = word.text.strip(" .,;:!?")
            if core and (found := flat.text.find(core, position)) >= 0:
                start, position = max(found - word.text.index(core), 0), found + len(core)
                word.origin = flat.origin(start, start + len(word.text))


def _outermost_cites(elements: Sequence[Element]) -> Iterator[pf.Cite]:
    for element in elements:
        if isinstance(element, pf.Cite):
            yield element
        elif element._children:
            yield from _outermost_cites(children(element))


def _as_span(
    element: pf.Cite | pf.Span, citing: Citing, described: Mapping[int, Csl]
) -> list[Element] | None:
    """Turn a Cite into a Span.

    A later `--citeproc` then finds nothing to do, and Typst prints our text, not its own.
    """
    if has_class(element, INLINE):
        return list(element.content.list)
    if not (isinstance(element, pf.Cite) and _is_citation(element, citing)):
        return None
    keys = " ".join(citation.id for citation in element.citations.list)
    span = pf.Span(*element.content.list, classes=[CITATION], attributes={"data-cites": keys})
    if citing.describes:
        items = (
            described.get(id(c), {"id": c.id}) | {"mode": c.mode} for c in element.citations.list
        )
        span.attributes[CITED] = json.dumps(list(items), ensure_ascii=False)
    span.origin = element.origin or element.citations.list[0].origin
    rewrite(span, pf.Cite, lambda nested: list(nested.content.list))
    return [span]


def _find_runs(doc: pf.Doc, matters: Callable[[Element], bool]) -> Iterator[Run]:
    """Yield the runs that hold citations, each cut to a citation and what touches it.

    Citeproc moves punctuation and spaces around a citation, but reads no other text. Cutting the
    rest away makes it faster, and leaves its input the same when only prose changes.
    `matters` picks the Cite and Span elements that citeproc must see.
    """
    nocite = meta(doc).get("nocite")
    heading = None
    for inlines, parents in inline_lists(doc):
        if any(isinstance(parent, pf.Inline) or parent is nocite for parent in parents):
            continue
        if isinstance(parents[-1], pf.Header) and parents[-1].level == 1:
            heading = parents[-1]
        holders = {id(i) for i in inlines.list if i._children and _holds(i, matters)}
        if holders:
            flat = Flat(inlines.list)
            offsets = [offset for offset, node in flat.nodes.items() if id(node) in holders]
            yield Run(parents[-1], inlines, flat, list(_windows(flat, offsets)), heading)


def _holds(inline: Element, matters: Callable[[Element], bool]) -> bool:
    kinds = (pf.Cite, pf.Span)
    return (isinstance(inline, kinds) and matters(inline)) or any(map(matters, find(inline, kinds)))


def _windows(flat: Flat, offsets: list[int]) -> Iterator[Window]:
    text = flat.text
    spans: list[tuple[int, int]] = []
    for offset in offsets:
        start, end = offset, offset + 1
        while start and text[start - 1] in " \n":
            start -= 1
        start -= start - 1 in flat.nodes
        while end < len(text) and (end in flat.nodes or unicodedata.category(text[end])[0] == "P"):
            end += 1
        end += text[end : end + 1] in (" ", "\n")
        if spans and start <= spans[-1][1]:
            start, earlier_end = spans.pop()
            end = max(end, earlier_end)
        spans.append((start, end))
    for start, end in spans:
        lead, tail = [pf.Str(_WORDS)] * (start > 0), [pf.Str(_WORDS)] * (end < len(text))
        yield Window(start, end, Flat([*lead, *flat.slice(start, end), *tail]).slice(0))

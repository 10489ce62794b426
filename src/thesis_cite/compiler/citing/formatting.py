"""Formats the citations and makes the reference list, for the build and the filter alike."""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import panflute as pf
from panflute.containers import ListContainer

from thesis_cite.bibliography.model import Csl
from thesis_cite.bibliography.styles import Form, Style
from thesis_cite.compiler.citing.citeproc import Citeproc, format_blocks
from thesis_cite.compiler.citing.locators import decode_places, encode_places, normalise_locator
from thesis_cite.compiler.citing.memo import share_notes, split_groups
from thesis_cite.compiler.citing.placement import (
    BARRIER,
    INLINE,
    finish_citations,
    name_authors,
    place_citations,
)
from thesis_cite.compiler.passes.markers import drop_repeats, is_marker
from thesis_cite.compiler.passes.notes import consolidate_notes
from thesis_cite.core.cache import Cache
from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic, Place
from thesis_cite.core.languages import Language
from thesis_cite.core.programs import Pandoc
from thesis_cite.core.settings import NoteSettings
from thesis_cite.markdown.nodes import CITATION, REPEAT
from thesis_cite.markdown.tree import (
    Element,
    Flat,
    Inlines,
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
_BARRIER: Csl = {"id": BARRIER, "type": "book", "title": "\U0010fffd"}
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


@dataclass(frozen=True)
class Formatted:
    reference_list: pf.Div
    warnings: list[Diagnostic]
    """Citeproc's own."""
    faults: list[Diagnostic]


@dataclass(frozen=True)
class Window:
    start: int
    end: int
    inlines: Inlines


@dataclass(frozen=True)
class Run:
    """An outermost list of inlines that holds citations."""

    container: "ListContainer[Element]"
    flat: Flat
    windows: list[Window]
    heading: pf.Header | None
    """The nearest top-level heading above it."""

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
    cites = [cite for cite in find(doc, pf.Cite) if _is_citation(cite, citing)]
    ours = {
        id(cite)
        for cite in cites
        if citing.adjust_native or is_marker(cite) or _is_narrative_id(cite)
    }
    for cite in (cite for cite in cites if id(cite) in ours):
        drop_repeats(cite)
        for citation in cite.citations.list:
            normalise_locator(citation, citing.language)
    citations = [citation for cite in cites for citation in cite.citations.list]
    tokens = encode_places(citations, citing.language) if style.has_ibid else {}
    if citing.adjust_native and not (form.notes or form.author_date):
        name_authors(doc, citing.sources, citing.language, lambda cite: id(cite) in ours)
    placed = place_citations(doc, form, lambda cite: id(cite) in ours)
    if form.one_note_per_source:
        split_groups(doc, lambda cite: _is_citation(cite, citing))
    _count_notes(doc, form)

    def matters(element: Element) -> bool:
        return _is_citation(element, citing) or (form.notes and has_class(element, REPEAT))

    reference_list, warnings = _run(doc, list(_find_runs(doc, matters)), citing)
    if form.one_note_per_source:  # its groups were split into new Cites
        cites = [cite for cite in find(doc, pf.Cite) if _is_citation(cite, citing)]
    faults = list(decode_places(cites, tokens, citing.language, has_ibid=style.has_ibid))
    finish_citations(doc, style, placed, citing.language)
    if form.one_note_per_source:
        share_notes(doc, citing.sources)
    rewrite(doc, (pf.Cite, pf.Span), lambda element: _as_span(element, citing))
    if form.one_note_per_source:
        consolidate_notes(doc, repeat=citing.notes.repeat, citations_are_notes=False)
    for key in _CONSUMED:
        meta(doc).pop(key, None)
    # The default style is inside pandoc, so it has no marks. It prints every locator.
    return Formatted(reference_list, _place_warnings(warnings, cites), faults if style.xml else [])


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


def _count_notes(doc: pf.Doc, form: Form) -> None:
    """Give each citation its note's number. Pandoc counted before markers were citations."""
    number = 0
    counted: set[int] = set()
    for element in find(doc, (pf.Note, pf.Cite, pf.Span)):
        if id(element) in counted or (type(element) is pf.Span and INLINE not in element.classes):
            continue
        number += not isinstance(element, pf.Span)
        inner = list(find(element, (pf.Note, pf.Cite)))
        counted.update(map(id, inner))
        cites = [e for e in [element, *inner] if isinstance(e, pf.Cite)]
        for citation in (citation for cite in cites for citation in cite.citations.list):
            # Only notes depend on the number; without it, more edits leave the input alone.
            citation.note_num = max(number, 1) if form.notes else 0
        # As a second citation of this note, a barrier would also cost the next note its "ibid.".
        if cites and (first := cites[0].citations.list[0]).id == BARRIER:
            first.note_num = number - 1


def _run(doc: pf.Doc, runs: list[Run], citing: Citing) -> tuple[pf.Div, tuple[str, ...]]:
    if not citing.sources:
        return pf.Div(identifier="refs"), ()
    blocks = list(_citeproc_input(runs, citing))
    has_barrier = citing.style.form.notes and any(
        citation.id == BARRIER for block in blocks for citation in find(block, pf.Citation)
    )
    options = {key: dumps(value) for key, value in meta(doc).items() if key in _OPTIONS}
    citeproc = Citeproc(
        [*citing.sources.values(), *[_BARRIER] * has_barrier],
        citing.style.marking_locators(),
        options,
        doc.api_version,
        citing.pandoc,
        Cache() if "citation-abbreviations" in options else citing.cache,  # a file that it reads
    )
    answer = format_blocks(citeproc, blocks)
    reference_list, *formatted = loads(f"[{','.join([answer.reference_list, *answer.blocks])}]")
    results = (block for block in formatted if isinstance(block, pf.Plain))
    for run in runs:
        run.fill([_restore_cites(window.inlines, next(results)) for window in run.windows])
    entries = reference_list.content.list if has_class(reference_list, "csl-bib-body") else []
    reference_list.content.list = [e for e in entries if not e.identifier.endswith(BARRIER)]
    return reference_list, tuple(answer.warnings)


def _citeproc_input(runs: list[Run], citing: Citing) -> Iterator[Element]:
    """Yield a Plain for each window, and a Para for each barrier."""
    notes = citing.style.form.notes
    heading = None
    number = 1
    for run in runs:
        if run.heading is not heading:
            heading = run.heading
            if has_class(heading, "reset-citation-positions"):
                yield pf.Header(classes=["reset-citation-positions"])
            if notes and citing.chapters_start_pages:
                yield _barrier(number)
        for window in run.windows:
            block = pf.Plain(*window.inlines)
            spans = list(find(block, pf.Span)) if notes else []
            apart = any(has_class(span, INLINE) or has_class(span, REPEAT) for span in spans)
            if apart or (notes and not citing.notes.ibid):
                yield _barrier(number)
            yield block
            for citation in find(block, pf.Citation) if notes else ():
                number = citation.note_num
            if apart:
                yield _barrier(number)


def _barrier(number: int) -> Element:
    return pf.Para(pf.Cite(citations=[pf.Citation(BARRIER, note_num=number)]))


def _restore_cites(asked: Inlines, answer: pf.Plain) -> Inlines:
    """Return citeproc's inlines, with our origins and our Cites, which passes know by identity."""
    originals = _outermost_cites(pf.Plain(*asked))
    pairs = dict(zip(map(id, _outermost_cites(answer)), originals, strict=True))

    def swap(cite: pf.Cite) -> list[Element] | None:
        if original := pairs.get(id(cite)):
            original.content.list = cite.content.list
            for written in find(original, (pf.Math, pf.RawInline, pf.Image)):  # a prefix or suffix
                for printed in find(pf.Span(*cite.content.list), type(written)):
                    printed.origin = written.origin if printed == written else printed.origin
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


def _outermost_cites(block: Element) -> list[pf.Cite]:
    cites = list(find(block, pf.Cite))
    inner = {id(nested) for cite in cites for nested in find(cite, pf.Cite)}
    return [cite for cite in cites if id(cite) not in inner]


def _as_span(element: pf.Cite | pf.Span, citing: Citing) -> list[Element] | None:
    """Turn a Cite into a Span.

    A later `--citeproc` then finds nothing to do, and Typst prints our text, not its own.
    """
    if has_class(element, INLINE):
        return list(element.content.list)
    if not (isinstance(element, pf.Cite) and _is_citation(element, citing)):
        return None
    keys = " ".join(citation.id for citation in element.citations.list)
    span = pf.Span(*element.content.list, classes=[CITATION], attributes={"data-cites": keys})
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
            yield Run(inlines, flat, list(_windows(flat, offsets)), heading)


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

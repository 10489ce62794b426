"""From the parse to the gate. The build, `check` and the filter all take this one way."""

import contextlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import panflute as pf

from thesis_cite.bibliography.checks import check_aliases, check_lock, check_sources
from thesis_cite.bibliography.lock import Lock
from thesis_cite.bibliography.model import Bibliography, Csl
from thesis_cite.compiler.locating import Locator, place_findings
from thesis_cite.compiler.losses import find_misplaced_markers, lost_keys, lost_notes, surplus_cells
from thesis_cite.compiler.passes.crossrefs import mark_files
from thesis_cite.compiler.passes.handwritten import find_handwritten
from thesis_cite.compiler.passes.keys import (
    Cited,
    find_leftovers,
    find_placeholders,
    resolve_citations,
)
from thesis_cite.compiler.passes.labels import alt_texts_detached
from thesis_cite.compiler.passes.markers import convert_markers, restore_addresses
from thesis_cite.compiler.passes.markup import convert_code_tags, convert_markup, find_lost_content
from thesis_cite.compiler.passes.notes import find_stray_marks, identify_notes
from thesis_cite.compiler.passes.private import remove_comments, take_hidden
from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic, InputError, Place, Report, Summary
from thesis_cite.core.programs import Pandoc
from thesis_cite.core.settings import Settings
from thesis_cite.markdown.binding import Binding
from thesis_cite.markdown.cells import mend_fences
from thesis_cite.markdown.foreign import find_included_code, mend_foreign_markup
from thesis_cite.markdown.mends import mend_slips
from thesis_cite.markdown.nodes import Finding
from thesis_cite.markdown.parsing import Joined
from thesis_cite.markdown.patterns import FAULT
from thesis_cite.markdown.placeholders import glue_words, part_words
from thesis_cite.markdown.prose import count_words
from thesis_cite.markdown.rules import apply_rules
from thesis_cite.markdown.syntax import Syntax
from thesis_cite.markdown.tree import Flat, has_class, inline_lists, loads, within

_MARKDOWN = ("-f", "markdown")


@dataclass(frozen=True)
class Origin:
    """What a document was parsed from."""

    binding: Binding | None = None
    joined: bool = False
    """Whether the document is the parse of `join(binding)`."""
    is_whole: Callable[[], bool] = lambda: True
    """Whether the document should hold all of the files: an earlier filter may have cut it."""
    fallback: Place = field(default_factory=Place)
    quarto: bool = False
    reads_citations: bool = True
    """Whether the reader knows `[@key]`."""
    raw_format: str | None = None
    """The filter's target. HTML and LaTeX take their own markup as it is."""
    built_as: str | None = None
    """The build's format, which decides what is hidden. The filter hides nothing."""
    reads_more: bool = False
    """Whether the reader or another filter may know markup that pandoc's markdown lacks."""

    @cached_property
    def locator(self) -> Locator:
        return Locator(self.binding)


@dataclass
class CheckedDocument:
    doc: pf.Doc
    origin: Origin
    settings: Settings
    sources: dict[str, Csl] = field(default_factory=dict)
    summary: Summary = field(default_factory=Summary)
    diagnostics: list[Diagnostic] = field(default_factory=list)
    image_places: set[Path] = field(default_factory=set)
    resolved: Cited = field(default_factory=Cited)
    cited: tuple[str, ...] = ()

    @property
    def locator(self) -> Locator:
        return self.origin.locator

    def add(self, findings: Sequence[Finding]) -> None:
        if any(finding.fault for finding in findings):
            self.diagnostics += place_findings(findings, self.locator, self.origin.fallback)

    def add_lost_content(self, doc: pf.Doc, target: str, *, tex_cites: bool = False) -> None:
        """`doc` is this document or a copy of it for one format."""
        marked = [c.text[start:end] for c in self.locator.chapters for start, end in c.spans.raw]
        marked = [" ".join(text.split()) for text in marked if text[0] in "`~"]

        def is_marked(raw: str) -> bool:
            return any(" ".join(raw.split()) in text for text in marked)

        self.add(find_lost_content(doc, target, is_marked, tex_cites=tex_cites))

    def add_warnings(self, warnings: Iterable[str]) -> None:
        known = {diagnostic.message for diagnostic in self.diagnostics}
        for text in dict.fromkeys(w for w in warnings if w not in known):
            self.diagnostics.append(Diagnostic(Code.TOOL_WARNING, Place(), text, ""))

    def report(self) -> Report:
        return Report(
            apply_rules(self.diagnostics, self.locator.chapters, self.settings.rules), self.summary
        )


@contextlib.contextmanager
def parsing(
    joined: Joined, pandoc: Pandoc, reader: Sequence[str] = _MARKDOWN
) -> Iterator[Callable[[], pf.Doc]]:
    """Gives a function that waits for the document."""
    glued = glue_words(joined.text) if reader is _MARKDOWN else None
    with pandoc.start([*reader, "-t", "json"], glued or joined.text) as wait:

        def document() -> pf.Doc:
            ast = wait().text
            return loads(joined.disguise.restore(part_words(ast) if glued else ast))

        yield document


def check_document(
    doc: pf.Doc, origin: Origin, bibliography: Bibliography, lock: Lock, settings: Settings
) -> CheckedDocument:
    """Run the passes. Every fault is left highlighted in the document, for a draft."""
    binding = origin.binding
    if binding and origin.joined:
        _refuse_swallowed_files(binding, mark_files(doc))
    findings: list[Finding] = []
    reached: Counter[int] = Counter()
    if origin.built_as:
        hidden, findings = take_hidden(doc, origin.built_as)
        reached = identify_notes(hidden)
        findings += _keys_in(hidden, bibliography)
        remove_comments(doc)
    with alt_texts_detached(doc):
        reached += identify_notes(doc)
        restore_addresses(doc, bibliography)
        convert_code_tags(doc)
        findings += find_placeholders(doc)
        convert_markers(doc, bibliography, native_too=not origin.reads_citations)
        findings += find_leftovers(doc)
        if origin.raw_format != "html" and not origin.quarto:
            convert_markup(doc, tex=origin.raw_format != "latex")
        cited = resolve_citations(doc, bibliography, quarto=origin.quarto)
        findings += cited.findings
        stray_marks = find_stray_marks(doc)
        findings += [*stray_marks, *find_handwritten(doc, bibliography)]

    summary = Summary(
        citations=cited.counts.total(),
        sources_cited=len(cited.counts),
        sources_uncited=len(bibliography) - len(cited.counts),
        words=_count_words(doc),
    )
    sources = {source.id: source.csl for source in bibliography.select(cited.counts)}
    examined = CheckedDocument(doc, origin, settings, sources, summary, resolved=cited)
    if binding:
        left_as_text = {finding.sighting.needle for finding in stray_marks}
        examined.diagnostics += binding.diagnostics(left_as_text if origin.joined else None)
        lost = list(lost_keys(doc, findings, examined.locator, bibliography))
        lost += lost_notes(doc, binding, reached) if origin.joined else ()
        lost += [fault for chapter in binding.chapters for fault in surplus_cells(chapter)]
        for chapter in binding.chapters:
            examined.diagnostics += _faults_of_text(chapter, origin, bibliography)
        examined.diagnostics += lost if lost and origin.is_whole() else ()
    examined.add(findings)
    examined.diagnostics += check_sources(bibliography, cited.counts)
    examined.diagnostics += check_aliases(bibliography, cited.keys)
    examined.diagnostics += check_lock(bibliography, cited.keys, lock)
    examined.cited = tuple(cited.keys)
    return examined


def _keys_in(hidden: pf.Doc, bibliography: Bibliography) -> list[Finding]:
    """Find the keys in hidden content, so that they are not reported as lost."""
    with alt_texts_detached(hidden):
        findings = find_placeholders(hidden)
        convert_markers(hidden, bibliography)
        findings += [*find_leftovers(hidden), *resolve_citations(hidden, bibliography).findings]
    return [Finding(finding.sighting) for finding in findings]


def _faults_of_text(chapter: Syntax, origin: Origin, known: Bibliography) -> Iterator[Diagnostic]:
    """Report what the text shows, but its parse does not."""
    mends = [*mend_slips(chapter), *(() if origin.quarto else mend_fences(chapter))]
    if not (origin.quarto or origin.reads_more):
        mends += mend_foreign_markup(chapter)
        yield from find_included_code(chapter)
    yield from (mend.fault for mend in mends if mend.fault)
    yield from find_misplaced_markers(chapter, known)


def _refuse_swallowed_files(binding: Binding, found: set[int]) -> None:
    texts = [(i, chapter) for i, chapter in enumerate(binding.chapters) if not chapter.is_settings]
    for (_, chapter), (index, following) in pairwise(texts):
        if index not in found:
            openers = ("```", "~~~", "<!--", "<pre", "<script", "\\begin{", "---")
            offset = max(0, *(chapter.visible.rfind(opener) for opener in openers))
            message = f"a block that opens here is not closed, and swallows {following.file.name}"
            hint = "Close the code fence, comment or environment in this file."
            place = chapter.file.place(offset)
            raise InputError(Diagnostic(Code.UNREADABLE_FILE, place, message, hint))


def _count_words(doc: pf.Doc) -> int:
    """Of the text and its notes. Citations, formulas and metadata hold none."""
    words = 0
    for inlines, parents in inline_lists(pf.Div(*doc.content.list)):
        if not (within(parents, pf.Cite) or has_class(parents[-1], FAULT)):
            words += count_words(Flat(inlines.list).text)
    return words

"""One file's part of the document, after all the passes that need no other part."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import panflute as pf

from thesis_cite.bibliography.model import Bibliography
from thesis_cite.compiler.losses import Ledger
from thesis_cite.compiler.passes.commands import LIST_PLACE, attach_labels, convert_commands
from thesis_cite.compiler.passes.divisions import (
    find_ignored_widths,
    shape_divisions,
    unnumber_list_headings,
)
from thesis_cite.compiler.passes.equations import number_environments
from thesis_cite.compiler.passes.handwritten import HandwrittenFinder
from thesis_cite.compiler.passes.keys import (
    Cited,
    find_leftovers,
    find_placeholders,
    resolve_citations,
)
from thesis_cite.compiler.passes.labels import (
    Captioned,
    detach_alt_texts,
    print_citing_alt_texts,
    shape_labelled,
)
from thesis_cite.compiler.passes.markers import convert_markers, restore_addresses
from thesis_cite.compiler.passes.markup import convert_code_tags, convert_markup
from thesis_cite.compiler.passes.notes import Uses, find_stray_marks, identify_notes
from thesis_cite.compiler.passes.private import remove_comments, take_hidden
from thesis_cite.core.diagnostics import Diagnostic, Place
from thesis_cite.core.regex import regex
from thesis_cite.markdown.apparatus import PART, STATEMENT
from thesis_cite.markdown.binding import Binding, Passage
from thesis_cite.markdown.kinds import Kind
from thesis_cite.markdown.nodes import file_started_by, kind_of, sections
from thesis_cite.markdown.patterns import FAULT, reference_kind
from thesis_cite.markdown.prose import count_words
from thesis_cite.markdown.ranges import SourceMap, notes_of
from thesis_cite.markdown.review_views import View, spans_of_signs
from thesis_cite.markdown.syntax import Conditions
from thesis_cite.markdown.tree import (
    Attributed,
    Element,
    children,
    find,
    has_class,
    holds,
    meta_value,
)

_RAW_ANCHOR = regex(
    r"""\b(?:id|name)=["']([^"']+)|\\(?:label|hypertarget)\{([^}]+)"""
    r"|(?:[\[,]\s*label\s*=\s*\{?|\{#)([\w:.-]+)"
)


@dataclass(frozen=True)
class Reading:
    """What a document was parsed from, and what it is for."""

    bibliography: Bibliography
    binding: Binding | None = None
    uncut: Binding | None = None
    """The binding of the whole files, where `binding` is that of shortened ones."""
    joined: bool = False
    """Whether the document is the parse of `join(binding)`."""
    is_whole: Callable[[], bool] = lambda: True
    """Whether the document should hold all of the files: an earlier filter may have cut it."""
    fallback: Place = field(default_factory=Place)
    """The place of whatever is in no file that we can read."""
    built_as: str | None = None
    """The build's format, which decides what is hidden. The filter has none, and hides nothing."""
    review: View = View.UNREAD
    raw_format: str | None = None
    """The filter's target. HTML and LaTeX take their own markup as it is."""
    quarto: bool = False
    crossrefs: bool = True
    """Whether cross-references are ours to resolve, and not another filter's."""
    reads_citations: bool = True
    """Whether the reader knows `[@key]`."""
    is_markdown: bool = True
    """Whether the reader is pandoc's markdown, with its usual extensions."""
    reads_more: bool = False
    """Whether the reader or another filter may know markup that pandoc's markdown lacks."""


@dataclass(frozen=True, eq=False)
class Label:
    """An element that has a number or an identifier, or the place where the appendices begin."""

    element: Attributed
    kind: Kind | None
    file: int
    parent: "Label | None"
    """The numbered thing that it stands in."""
    in_outline: bool
    is_top: bool
    """Whether it stands in no other element."""
    in_note: bool = False


class Command(NamedTuple):
    """A TeX command in the text, such as `\\ref` or `\\ac`, whose result depends on other text."""

    raw: pf.RawInline
    in_heading: bool
    is_aside: bool
    """Whether it stands where a reader may skip it: in a note, a figure or a table."""
    labels_before: int
    """How many of the section's labels come before it."""


class Tally(NamedTuple):
    """What one block adds to the facts of its section."""

    words: int
    notes: int
    citations_outside_notes: int
    references: Sequence[pf.Citation]
    links: Sequence[tuple[pf.Link, int]]


@dataclass
class Facts:
    """What the rest of the document needs to know of a section, in reading order."""

    labels: list[Label] = field(default_factory=list)
    references: list[pf.Citation] = field(default_factory=list)
    links: list[tuple[pf.Link, int]] = field(default_factory=list)
    images: list[tuple[pf.Image, int]] = field(default_factory=list)
    """Each link and image comes with the index of its file."""
    anchors: set[str] = field(default_factory=set)
    """The identifiers in raw HTML and TeX."""
    commands: list[Command] = field(default_factory=list)
    formulas: list[pf.Math] = field(default_factory=list)
    """Those that may hold a `\\ref`."""
    statements: list[pf.Div] = field(default_factory=list)
    """Theorems, proofs and parts, with or without a number."""
    has_lists: bool = False
    """Whether it names the place of the index or of a list of terms."""
    notes: int = 0
    citations_outside_notes: int = 0
    words: int = 0
    tallies: dict[int, Tally] = field(default_factory=dict)
    """The share of each block at the top, by its `id`."""


@dataclass(frozen=True)
class Section:
    tree: pf.Doc
    facts: Facts
    cited: Cited
    diagnostics: tuple[Diagnostic, ...]
    stray_marks: frozenset[str]
    """The note marks that pandoc left as text."""
    captioned: tuple[Captioned, ...]


class SectionReader:
    """Runs the local passes on each section in turn. It holds what reaches across sections."""

    def __init__(self, reading: Reading, ledger: Ledger, metadata: Mapping[str, Element]) -> None:
        self.reading, self._ledger = reading, ledger
        # Only a build hides anything, and a filter's metadata may hold all the sources.
        self._metadata = {k: meta_value(v) for k, v in metadata.items() if reading.built_as}
        self.uses: Uses = defaultdict(list)
        self.hidden_uses: Uses = defaultdict(list)
        self._comments: dict[str, str] = {}
        self._handwritten = HandwrittenFinder(reading.bibliography)

    def read(self, tree: pf.Doc, passages: Sequence[Passage], file: int) -> Section:
        """Change the tree in place. Every fault is left highlighted in it, for a draft."""
        reading, known = self.reading, self.reading.bibliography
        notes = list(notes_of(passages, reading.binding)) if reading.binding else []
        shows_review = reading.review is View.BOTH
        files = {passage.syntax for passage in (*passages, *notes)}
        if shows_review and any(syntax.review for syntax in files):
            spans_of_signs(tree, self._comments)
        captioned = detach_alt_texts(tree)
        parsed = SourceMap(tree, [*passages, *notes], reading.fallback).transcript

        def has(*kinds: type) -> bool:
            return not parsed.kinds.isdisjoint(kinds)

        hidden, faults = pf.Doc(), list[Diagnostic]()
        if reading.built_as:
            asked = self._asked([*passages, *notes])
            hidden, faults = take_hidden(tree, reading.built_as, asked, shows_review)
            identify_notes(hidden, self.hidden_uses)
            if any("<!--" in syntax.text for syntax in files):
                remove_comments(tree)
        printed_notes = identify_notes(tree, self.uses) if has(pf.Note) else []
        if has(pf.Cite):
            restore_addresses(tree, known)
        if "<code>" in parsed.text:
            convert_code_tags(tree)
        if "missing" in parsed.text.lower() or "[VERIFY" in parsed.text:
            faults += find_placeholders(tree)
        convert_markers(tree, known, native_too=not reading.reads_citations)
        faults += find_leftovers(tree)
        # Most of what pandoc took for raw markup were markers.
        has_markup = has(pf.RawInline, pf.RawBlock) and holds(tree, (pf.RawInline, pf.RawBlock))
        if reading.built_as and has_markup:
            number_environments(tree)
        if reading.built_as:
            faults += convert_commands(tree)
        if has_markup and reading.raw_format != "html" and not reading.quarto:
            convert_markup(tree, tex=reading.raw_format != "latex")
        cited = resolve_citations(tree, known, quarto=reading.quarto)
        strays = find_stray_marks(tree) if has(pf.Note) or "[^" in parsed.text else []
        faults += [*cited.faults, *(fault for _, fault in strays), *self._handwritten.find(tree)]

        is_ours = reading.crossrefs and not reading.quarto
        has_images = has_markup or has(pf.Image)
        if reading.built_as or (is_ours and self._has_references(tree)):
            faults += find_ignored_widths(tree) if has(pf.Div) else ()
            shape_labelled(tree)
            if reading.built_as:
                unnumber_list_headings(tree)
            captioned += detach_alt_texts(tree) if has_images else ()
        elif is_ours and ("(PART" in parsed.text or "(APPENDIX)" in parsed.text):
            shape_divisions(tree)
        if reading.built_as and (has_markup or has(pf.Span)):
            attach_labels(tree)
        if is_ours and has_images:
            print_citing_alt_texts(tree)
        faults += self._ledger.find_lost([tree, hidden], passages, printed_notes, faults)
        facts = _gather_facts(tree, known, file)
        marks = frozenset(written for written, _ in strays)
        return Section(tree, facts, cited, tuple(faults), marks, tuple(captioned))

    def _asked(self, passages: Sequence[Passage]) -> Conditions:
        """Return what a section's conditions ask about. Its own settings go over the document's."""
        own = next(filter(None, (passage.syntax.conditions for passage in passages)), Conditions())
        return own._replace(settings=(self._metadata, *own.settings))

    def _has_references(self, tree: pf.Doc) -> bool:
        return any(reference_kind(c.id, self.reading.bibliography) for c in find(tree, pf.Citation))


def _gather_facts(tree: pf.Doc, known: Bibliography, file: int) -> Facts:
    facts = Facts()
    outline, top = set(map(id, sections(tree.content.list))), set(map(id, tree.content.list))

    def words_in(
        elements: list[Element], parent: Label | None, in_note: bool, in_heading: bool
    ) -> Iterator[str]:
        """Note the facts of the elements. Yield their text, but for citations and faults."""
        nonlocal file
        for element in elements:
            if type(element) is pf.Str:
                yield element.text
                continue
            inner = parent
            if type(element) is pf.Citation:
                facts.references += [element] * bool(reference_kind(element.id, known))
            elif type(element) is pf.Cite:
                is_source = element.citations.list[0].id in known
                facts.citations_outside_notes += is_source and not in_note
            elif isinstance(element, Attributed):
                file = file_started_by(element) or file
                kind = kind_of(element)
                if kind or element.identifier or id(element) in outline:
                    places = id(element) in outline, id(element) in top, in_note
                    facts.labels.append(label := Label(element, kind, file, parent, *places))
                    is_in_float = parent and parent.kind in (Kind.FIGURE, Kind.TABLE)
                    inner = parent if is_in_float or kind in (None, Kind.SECTION) else label
                if isinstance(element, pf.Div):
                    facts.statements += [element] * bool({STATEMENT, PART} & {*element.classes})
                    facts.has_lists |= has_class(element, LIST_PLACE)
                elif isinstance(element, pf.Link):
                    facts.links.append((element, file))
                elif isinstance(element, pf.Image):
                    facts.images.append((element, file))
            elif isinstance(element, pf.RawInline | pf.RawBlock):
                facts.anchors.update(map("".join, _RAW_ANCHOR.findall(element.text)))
                if isinstance(element, pf.RawInline) and element.format == "tex":
                    is_aside = in_note or bool(parent and parent.kind in (Kind.FIGURE, Kind.TABLE))
                    facts.commands.append(Command(element, in_heading, is_aside, len(facts.labels)))
            elif isinstance(element, pf.Math) and "ref{" in element.text:
                facts.formulas.append(element)
            facts.notes += (is_note := isinstance(element, pf.Note))
            if element._children and (inside := children(element)):
                is_heading = (in_heading and not is_note) or type(element) is pf.Header
                below = list(words_in(inside, inner, in_note or is_note, is_heading))
                is_text = not isinstance(element, pf.Cite | pf.MetaMap)
                yield from below if is_text and not has_class(element, FAULT) else ()

    for block in children(tree):
        notes, citations = facts.notes, facts.citations_outside_notes
        references, links = len(facts.references), len(facts.links)
        facts.words += (words := count_words(" ".join(words_in([block], None, False, False))))
        facts.tallies[id(block)] = Tally(
            words,
            facts.notes - notes,
            facts.citations_outside_notes - citations,
            facts.references[references:],
            facts.links[links:],
        )
    return facts

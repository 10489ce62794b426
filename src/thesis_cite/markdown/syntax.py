"""One file of the manuscript, scanned."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from thesis_cite.core.diagnostics import Diagnostic, InputError
from thesis_cite.core.regex import regex
from thesis_cite.core.text import TextFile, refuse_conflict
from thesis_cite.markdown.blocks import Block, BlockKind, find_blocks
from thesis_cite.markdown.citations import Citation, KeyList, Marker, find_key_lists, find_markers
from thesis_cite.markdown.labels import Label, find_label_links, find_labels
from thesis_cite.markdown.metadata import (
    Entry,
    MetadataBlock,
    as_our_settings,
    read_block,
    read_settings_block,
)
from thesis_cite.markdown.notes import Notes, find_notes
from thesis_cite.markdown.patterns import MISSING
from thesis_cite.markdown.prose import count_words, plain
from thesis_cite.markdown.review_marks import (
    Change,
    ReviewMark,
    find_review_marks,
    may_hold_marks,
    settled,
)
from thesis_cite.markdown.tables import COLUMNS, Table, find_cells, find_tables
from thesis_cite.markdown.verbatim import (
    Region,
    Span,
    Spans,
    blank,
    find_spans,
    value_lines,
    without_spans,
)

NOTICE = "Written by thesis-cite. Edit the chapters, not this file."
GENERATED = f"<!-- {NOTICE} -->"
# A build replaces only its own output. An assembly may hold the last copy of a definition.
ASSEMBLED = "<!-- Assembled by thesis-cite. Edit the chapters, not this file. -->"
_OPENS_VERBATIM = regex(r"```|~~~|<!--|%%")


class Conditions(NamedTuple):
    """What `when-meta` and `when-profile` ask about."""

    settings: tuple[Mapping[str, object], ...] = ()
    """Those of the project, the folders and the chapter. The last holds over the others."""
    profiles: tuple[str, ...] = ()


class Included(NamedTuple):
    """A file of the manuscript, or a part of one, that is printed inside another."""

    path: Path
    section: Span | None = None


@dataclass(frozen=True)
class Mend:
    """Pandoc reads `text` in place of the span. The writer's file stays as it is."""

    start: int
    end: int
    text: str = ""
    literal: bool = False
    """Whether `text` is printed as it is, and not read as markdown."""
    fault: Diagnostic | None = None
    """A literal text with a fault is highlighted."""
    included: Included | None = None
    """What is read in place of `text`."""


@dataclass(frozen=True, eq=False)
class Syntax:
    file: TextFile
    metadata: tuple[MetadataBlock, ...]
    spans: Spans
    is_settings: bool = False
    faults: tuple[Diagnostic, ...] = ()
    """Broken YAML, or a merge conflict. The rest of the file is scanned all the same."""
    review: tuple[ReviewMark, ...] = ()
    """The open changes and comments. Their signs and remarks are among the spans' comments."""
    # The scan leaves the rest empty. A project fills it in, from what its other files say.
    mends: tuple[Mend, ...] = ()
    """What includes, variables and other tools' markup stand for."""
    aliases: Mapping[str, str] = field(default_factory=dict)
    """The keys that alias lines give other names."""
    host: Path | None = None
    """The chapter in which this file is included. It is then no chapter itself."""
    read_keys: Container[str] | None = None
    """The only settings that count in this file."""
    unprinted: tuple[Diagnostic, ...] = ()
    """A warning for each text among the other settings, such as a chapter's abstract."""
    unshown: tuple[Span, ...] = ()
    """What is no part of the manuscript, where only sections of the file are included."""
    conditions: Conditions | None = None
    """Given only to a file that asks about them."""

    @property
    def is_chapter(self) -> bool:
        return not (self.is_settings or self.host)

    @property
    def is_own_settings(self) -> bool:
        return self.is_settings and self.file.path.stem == "thesis"

    @property
    def includes(self) -> list[Mend]:
        return [mend for mend in self.mends if mend.included]

    def is_proposed(self, offset: int) -> bool:
        """Tell whether an offset lies in text that an open change would insert."""
        return any(isinstance(m, Change) and offset in range(*m.new) for m in self.review)

    def marks_in(self, start: int, end: int) -> list[ReviewMark]:
        """Return the open changes and comments that overlap a span."""
        return [mark for mark in self.review if mark.start < end and start < mark.end]

    def settled_spans(self, *, accept: bool = False) -> list[Span]:
        """Return what goes if all changes are turned down, or made, and all comments deleted."""
        return settled(self.text, (s for mark in self.review for s in mark.removed(accept=accept)))

    @cached_property
    def _unprinted(self) -> list[Span]:
        return self.settled_spans()

    def printed(self, start: int, end: int, text: str | None = None) -> str:
        """Return a span of the text, or of a blanked copy, as it was before the open changes."""
        return without_spans(text or self.text, self._unprinted, start, end)

    def title_of(self, block: Block) -> str:
        """Return a block's title without review marks. One that is all new has its new words."""
        old = self.printed(*block.body).strip()
        return old or without_spans(self.text, self.settled_spans(accept=True), *block.body)

    def with_file(self, file: TextFile) -> "Syntax":
        """Scan a changed copy of the file, in which all that is left keeps its line and column."""
        new = scan_settings(file) if self.is_settings else scan(file)
        return replace(
            new if self.read_keys is None else new.with_entries(self.read_keys),
            mends=tuple(_moved(self.mends, self.file, file)),
            aliases=self.aliases,
            host=self.host,
            conditions=self.conditions,
            unshown=self.unshown if len(file.text) == len(self.text) else (),
        )

    def with_entries(self, names: Container[str]) -> "Syntax":
        """Return the scan with only these of its settings. The others are for another tool."""
        blocks = (
            replace(block, entries=tuple(entry for entry in block.entries if entry.name in names))
            for block in self.metadata
        )
        return replace(self, metadata=tuple(blocks), read_keys=names)

    def checked(self) -> "Syntax":
        """Return this scan, or raise InputError with its faults."""
        if self.faults:
            raise InputError(*self.faults)
        return self

    @property
    def text(self) -> str:
        return self.file.text

    @property
    def entries(self) -> list[Entry]:
        return [entry for block in self.metadata for entry in block.entries]

    @cached_property
    def visible(self) -> str:
        """The text that is meant to be printed: code, comments and settings are blanked."""
        settings = [span for block in self.metadata for span in block.unprinted()]
        return blank(self.text, [*self.spans.code, *self.spans.comments, *settings, *self.unshown])

    @cached_property
    def prose(self) -> str:
        """The text that pandoc reads as markdown: math and raw blocks are blanked too."""
        return blank(self.visible, self.spans.raw)

    @cached_property
    def blocks(self) -> list[Block]:
        """The headings, paragraphs, items, rows and so on, in order."""
        code = [*((fence.start, fence.end) for fence in self.spans.fences), *self.spans.indented]
        whole = [
            *((*span, BlockKind.CODE) for span in code),
            *((start, end, BlockKind.TABLE) for start, end, *_ in find_tables(self.prose)),
            *((block.start, block.end, BlockKind.MARKUP) for block in self.metadata),
        ]
        notes = [(note.start, note.end) for note in self.notes.definitions]
        return find_blocks(self.file, blank(self.prose, self.spans.comments, " "), whole, notes)

    @cached_property
    def markers(self) -> tuple[Marker, ...]:
        """The places that cite, in order. Cross-references such as `@fig:map` are among them."""
        values = [span for block in self.metadata for span in block.printed]
        listed = [(each.value.start, each.value.end) for each in self.key_lists]
        found = find_markers(self.file, blank(self.prose, listed), self.spans, values)
        return tuple(map(self._unaliased, found)) if self.aliases else found

    def _unaliased(self, marker: Marker) -> Marker:
        citations = (replace(c, key=self.aliases.get(c.key, c.key)) for c in marker.citations)
        return replace(marker, citations=tuple(citations))

    @cached_property
    def key_lists(self) -> tuple[KeyList, ...]:
        """The `keys` by which reference lists choose their sources."""
        return find_key_lists(self.file, self.prose)

    @property
    def citations(self) -> list[Citation]:
        """Each key of each marker, and then those that reference lists name."""
        marked = [citation for marker in self.markers for citation in marker.citations]
        return marked + [citation for each in self.key_lists for citation in each.citations]

    @cached_property
    def labels(self) -> tuple[Label, ...]:
        """The labels that the file defines, such as `{#fig:map}`."""
        return find_labels(self.file, self.prose, self.spans)

    @cached_property
    def label_links(self) -> tuple[Label, ...]:
        """The labels that its links name, as in `[the map](#fig:map)`."""
        return find_label_links(self.file, self.prose, self.spans)

    @cached_property
    def notes(self) -> Notes:
        math = [span for span in self.spans.raw if self.text[span[0]] == "$"]
        return find_notes(self.text, self.prose, [(b.start, b.end) for b in self.metadata], math)


def _moved(mends: Iterable[Mend], old: TextFile, new: TextFile) -> Iterator[Mend]:
    for mend in mends:
        place = old.place(mend.start)
        start = new.offset(place.line or 1, place.column or 1)
        if new.text.startswith(old.text[mend.start : mend.end], start):
            yield replace(mend, start=start, end=start + mend.end - mend.start)


def scan(file: TextFile) -> Syntax:
    """Scan a markdown file. This never raises: what cannot be read is in `faults`."""
    blocks, text = [], file.text

    def read_metadata(start: int) -> Region | None:
        if block := read_block(file, start):
            blocks.append(block)
        return _values(text, block) if block else None

    tables = (Region(t.start, t.end, find_cells(text, t)) for t in _tables_in(text))
    spans = find_spans(text, read_metadata, tables)
    faults = [fault for block in blocks for fault in block.faults]
    if "<<<<<<<" in file.text:
        faults = _conflict(file, blank(file.text, [*spans.code, *spans.comments])) or faults
    return _with_review(Syntax(file, tuple(blocks), spans, faults=tuple(faults)))


def _tables_in(text: str) -> Sequence[Table]:
    """Return the tables that are read by position. Dashes in code or a comment make none."""
    tables = find_tables(text)
    if not any(_OPENS_VERBATIM.search(text, t.start, t.end) for t in tables if not t.is_grid):
        return tables
    spans = find_spans(text)
    verbatim = [*((fence.start, fence.end) for fence in spans.fences), *spans.comments]
    return find_tables(blank(text, [s for s in verbatim if COLUMNS.search(text, *s)], " "))


def scan_settings(file: TextFile) -> Syntax:
    """Scan `thesis.yaml` or another tool's settings. They hold text too: an abstract may cite."""
    block = read_settings_block(file)
    block = block if file.path.stem == "thesis" else as_our_settings(block)
    faults = _conflict(file, file.text) or block.faults
    spans = Spans()
    spans.add_region(file.text, _values(file.text, block))
    return _with_review(Syntax(file, (block,), spans, is_settings=True, faults=tuple(faults)))


def _with_review(chapter: Syntax) -> Syntax:
    if not may_hold_marks(chapter.text):
        return chapter
    marks = find_review_marks(chapter.prose)
    comments = sorted([*chapter.spans.comments, *(span for mark in marks for span in mark.signs)])
    return replace(chapter, spans=replace(chapter.spans, comments=comments), review=marks)


def _values(text: str, block: MetadataBlock) -> Region:
    return Region(block.start, block.end, (value_lines(text, *span) for span in block.printed))


def rescan(chapter: Syntax, text: str) -> Syntax:
    """Return the chapter as it would be with this text. Raises InputError if that is unreadable."""
    return chapter.with_file(replace(chapter.file, text=text)).checked()


def _conflict(file: TextFile, visible: str) -> list[Diagnostic]:
    try:
        refuse_conflict(file, visible)
    except InputError as error:
        return list(error.diagnostics)
    return []


def is_generated(chapter: Syntax) -> bool:
    return bool(notices(chapter))


def notices(chapter: Syntax) -> list[Span]:
    """Return the comments which say that thesis-cite wrote the file."""
    return [s for s in chapter.spans.comments if chapter.text[slice(*s)] in (GENERATED, ASSEMBLED)]


def prose_of(chapter: Syntax) -> str:
    """Return a chapter's own words: its prose, with markers and placeholders blanked."""
    markers = [span for marker in chapter.markers for span in marker.spans]
    return blank(chapter.prose, [*markers, *(m.span() for m in MISSING.finditer(chapter.prose))])


def words_of(chapter: Syntax) -> int:
    return count_words(plain(chapter.printed(0, len(chapter.text), prose_of(chapter))))

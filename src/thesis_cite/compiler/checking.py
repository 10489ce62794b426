"""From pandoc's tree to a checked document. The build, `check` and the filter all go this way."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import pairwise
from pathlib import Path

import panflute as pf

from thesis_cite.bibliography.checks import check_aliases, check_lock, check_sources
from thesis_cite.bibliography.lock import Lock
from thesis_cite.bibliography.model import Csl
from thesis_cite.compiler.index import Index, Numbering, link
from thesis_cite.compiler.losses import Ledger, find_lost_marks
from thesis_cite.compiler.passes.images import check_linked_files, resolve_images
from thesis_cite.compiler.passes.keys import find_alias_conflicts
from thesis_cite.compiler.passes.labels import describe_images
from thesis_cite.compiler.passes.markup import find_lost_content
from thesis_cite.compiler.references import needs_headings, resolve_references
from thesis_cite.compiler.resolving import Wording, finish_titles, resolve
from thesis_cite.compiler.section import Reading, Section, SectionReader
from thesis_cite.compiler.terms import resolve_terms
from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic, InputError, Report, Summary
from thesis_cite.core.languages import Language
from thesis_cite.core.settings import Settings
from thesis_cite.core.text import check_accents
from thesis_cite.core.workspace import Workspace
from thesis_cite.markdown.binding import Binding, Passage
from thesis_cite.markdown.foreign import find_included_code
from thesis_cite.markdown.mending import mends_of
from thesis_cite.markdown.merging import Metadata
from thesis_cite.markdown.misplaced import find_misplaced_markers
from thesis_cite.markdown.nodes import APPENDICES, file_started_by, mark_files
from thesis_cite.markdown.ranges import TITLE_BLOCK, body_of
from thesis_cite.markdown.rules import apply_rules
from thesis_cite.markdown.syntax import Mend, Syntax
from thesis_cite.markdown.tree import Element, meta, range_of
from thesis_cite.markdown.units import UNIT_COMMAND, convert_units
from thesis_cite.writers.parts import other_abstracts

#: A section's tree, the passages that it was parsed from, and the index of its first file.
Part = tuple[pf.Doc, list[Passage], int]


@dataclass
class CheckedDocument:
    """Its sections are one tree again in `doc`, once `join_sections` has run."""

    doc: pf.Doc
    sections: Sequence[Section]
    chapters: Sequence[Syntax]
    settings: Settings
    sources: dict[str, Csl]
    """The entries that the reference list will hold."""
    cited: tuple[str, ...]
    """The known keys as they were written, in order."""
    summary: Summary
    diagnostics: list[Diagnostic]
    named_files: set[Path] = field(default_factory=set)
    """Every place where an image or a linked file may be."""
    index: Index = field(default_factory=Index)

    def link(self, numbering: Numbering, wording: Wording, paths: Sequence[Path] = ()) -> None:
        """Give out the numbers, and resolve the cross-references and links."""
        facts, layout = [s.facts for s in self.sections], self.settings.layout
        numbering = replace(numbering, scheme=() if numbering.as_pandoc else layout.heading_numbers)
        self.index = link(facts, numbering, self.sources, paths)
        is_open = (
            layout.number_sections is None and layout.name != "apa" and not numbering.as_pandoc
        )
        if is_open and not numbering.headings and needs_headings(facts, self.index, numbering):
            numbering = replace(numbering, headings=True)
            self.index = link(facts, numbering, self.sources, paths)
        self.diagnostics += self.index.diagnostics
        resolve(self.sections, self.index, numbering, wording)
        if not numbering.as_pandoc:
            self.diagnostics += resolve_references(self.sections, self.index, wording)
            self._convert_units(self.sections, wording.language)
            has_own_code = bool(
                layout.templates or self.settings.filters or self.settings.pandoc_args
            )
            texts = self.doc, self.sections, self.chapters, self.sources.values()
            self.diagnostics += resolve_terms(
                *texts, self.index, wording.language, keeps_metadata=has_own_code
            )
            # The index has brought commands of its own.
            self._convert_units([s for s in self.sections if s.facts.has_lists], wording.language)
        finish_titles(self.index)

    def _convert_units(self, sections: Sequence[Section], language: Language) -> None:
        if not sections or not any(UNIT_COMMAND.search(c.text) for c in self.chapters):
            return
        preamble = "\n".join(chapter.visible for chapter in self.chapters)
        for section in sections:
            for key, other in other_abstracts(section.tree, language).items():
                self.diagnostics += convert_units(meta(section.tree)[key], other, preamble)
            self.diagnostics += convert_units(section.tree, language, preamble)

    def find_files(
        self,
        folders: Callable[[int], Sequence[Path]],
        *,
        pandocs: Sequence[Path] = (),
        linked: bool = False,
        remote: Code = Code.MISSING_IMAGE,
    ) -> None:
        """Look for the images and, if `linked`, for the markdown files that links name."""
        hosts = {chapter.file.path for chapter in self.chapters if chapter.includes}
        indexes = {chapter.file.path: index for index, chapter in enumerate(self.chapters)}

        def folders_of(element: Element, file: int) -> Sequence[Path]:
            may_be_included = file < len(self.chapters) and self.chapters[file].file.path in hosts
            written = range_of(element) if may_be_included else None
            return folders(indexes.get(written.file.path, file) if written else file)

        for section in self.sections:
            images = [(image, folders_of(image, file)) for image, file in section.facts.images]
            links = [(link, folders_of(link, file)) for link, file in section.facts.links * linked]
            found = [resolve_images(section.tree, images, pandocs=pandocs, remote=remote)]
            found += [check_linked_files(links)]
            for faults, places in found:
                self.diagnostics += faults
                self.named_files |= places

    def join_sections(self) -> None:
        for section in self.sections:
            describe_images(section.captioned)
        self.doc.content.list = [block for s in self.sections for block in s.tree.content.list]

    def add_lost_content(self, doc: pf.Doc, target: str, *, tex_cites: bool = False) -> None:
        """Report the raw markup that a format drops. `doc` is this document or a copy of it."""
        marked = [c.text[start:end] for c in self.chapters for start, end in c.spans.raw]
        marked = [" ".join(text.split()) for text in marked if text[0] in "`~"]

        def is_marked(raw: str) -> bool:
            return any(" ".join(raw.split()) in text for text in marked)

        self.diagnostics += find_lost_content(doc, target, is_marked, tex_cites=tex_cites)

    def add_warnings(self, warnings: Iterable[Diagnostic]) -> None:
        known = set(self.diagnostics)
        self.diagnostics += [warning for warning in dict.fromkeys(warnings) if warning not in known]

    def report(self) -> Report:
        return Report(
            apply_rules(self.diagnostics, self.chapters, self.settings.rules), self.summary
        )


class Checker:
    """Checks a document. Making one reads only the text, so that can run beside pandoc's parse."""

    def __init__(
        self, reading: Reading, lock: Lock, settings: Settings, workspace: Workspace | None = None
    ) -> None:
        self._workspace = workspace or Workspace()
        self._reading, self._lock, self._settings = reading, lock, settings
        self._chapters = reading.binding.chapters if reading.binding else ()
        self._ledger = Ledger(
            reading.binding,
            reading.bibliography,
            self._mends.__getitem__,
            reading.is_whole,
            keys_only=not reading.built_as and (reading.reads_more or not reading.is_markdown),
        )
        self._faults = [fault for chapter in self._chapters for fault in self._faults_of(chapter)]
        self._faults += find_alias_conflicts(self._chapters, reading.bibliography)

    def check(self, doc: pf.Doc, parts: Sequence[Part], *known_before: Section) -> CheckedDocument:
        """Check each part. `known_before` has the facts of text that is not in the tree."""
        reading, known = self._reading, self._reading.bibliography
        reader = SectionReader(reading, self._ledger, meta(doc))
        sections = [*(reader.read(*part) for part in parts), *known_before]
        counts: Counter[str] = Counter()
        for section in sections:
            counts.update(section.cited.counts)
        keys = tuple(dict.fromkeys(key for section in sections for key in section.cited.keys))

        faults: list[Diagnostic] = []
        if binding := reading.binding:
            strays = {mark for section in sections for mark in section.stray_marks}
            faults += (reading.uncut or binding).diagnostics(strays if reading.joined else None)
        faults += [*self._faults, *(fault for s in sections for fault in s.diagnostics)]
        if binding and reading.joined:
            whole = pf.Doc(*(block for section in sections for block in section.tree.content))
            faults += find_lost_marks(whole, binding, reader.uses, reader.hidden_uses)
        faults += self.check_cited(keys)

        words = sum(section.facts.words for section in sections)
        summary = Summary(counts.total(), len(counts), len(known) - len(counts), words)
        sources = {source.id: source.csl for source in known.select(counts)}
        return CheckedDocument(
            doc, sections, self._chapters, self._settings, sources, keys, summary, faults
        )

    def check_cited(self, keys: Iterable[str]) -> list[Diagnostic]:
        """Return the faults of the keys' entries. A caller may ask early, with the likely keys."""
        known, lock = self._reading.bibliography, self._lock
        cited = sorted(key for key in set(keys) if key in known)
        return self._workspace.memoise(
            "faults of sources",
            # The `id` keeps two bibliographies from being compared entry by entry.
            (id(known), known, cited, lock),
            lambda: [
                *check_sources(known, cited),
                *check_aliases(known, cited),
                *check_lock(known, cited, lock),
            ],
        )

    @cached_property
    def _mends(self) -> Mapping[Syntax, list[Mend]]:
        is_ours = not self._reading.quarto
        foreign = is_ours and not self._reading.reads_more
        mends = partial(mends_of, fences=is_ours, foreign=foreign, review=self._reading.review)
        return {chapter: mends(chapter) for chapter in self._chapters}

    def _faults_of(self, chapter: Syntax) -> Iterator[Diagnostic]:
        """Report what the text shows, but its parse does not."""
        yield from (mend.fault for mend in self._mends[chapter] if mend.fault)
        if not (self._reading.quarto or self._reading.reads_more):
            yield from find_included_code(chapter)
        yield from find_misplaced_markers(chapter, self._reading.bibliography)
        yield from check_accents(chapter.file, chapter.visible)


def as_one_part(doc: pf.Doc, reading: Reading) -> list[Part]:
    """Take a filter's document as one section."""
    binding = reading.binding or Binding(())
    if reading.joined:
        _refuse_swallowed_files(binding, mark_files(doc))
    bodies = [passage for chapter in binding.chapters for passage in body_of(chapter, binding)]
    return [(doc, [*_metadata_of(binding.chapters), *bodies], 0)]


def split_by_file(
    doc: pf.Doc, binding: Binding, metadata: Metadata, first_appendix: int | None
) -> list[Part]:
    """Make a section of the metadata, and one of each file. A div may hold several together."""
    _refuse_swallowed_files(binding, mark_files(doc))
    chapters = binding.chapters
    first = first_chapter(chapters)
    trees = {first: (tree := pf.Doc(api_version=doc.api_version))}
    for block in doc.content.list:
        if file := file_started_by(block):
            trees[file] = tree = pf.Doc(api_version=doc.api_version)
        tree.content.list.append(block)
    if first_appendix is not None:
        trees.get(first_appendix, trees[first]).content.list.insert(0, pf.Div(classes=[APPENDICES]))

    titles = {
        chapter: [Passage(chapter, *span) for span in entry.value.scalar_spans()]
        for chapter, entry in metadata.headings.items()
    }
    front = pf.Doc(api_version=doc.api_version)
    front.metadata.content.dict = meta(doc)
    in_titles = {passage for passages in titles.values() for passage in passages}
    parts = [(front, [p for p in _metadata_of(chapters) if p not in in_titles], first)]
    for start, end in pairwise([*trees, len(chapters)]):
        own = (chapter for chapter in chapters[start:end] if chapter.is_chapter)
        passages = [p for c in own for p in (*titles.get(c, ()), *body_of(c, binding))]
        parts.append((trees[start], passages, start))
    return parts


def first_chapter(chapters: Sequence[Syntax]) -> int:
    """Return the index of the first file after the settings."""
    return sum(chapter.is_settings for chapter in chapters)


def _metadata_of(chapters: Sequence[Syntax]) -> list[Passage]:
    """Return the metadata's values in the order of the tree, which sorts them by name."""
    entries = [(chapter, entry) for chapter in chapters for entry in chapter.entries]
    titles = [
        Passage(c, *found.span())
        for c in chapters[: first_chapter(chapters) + 1]
        if (found := TITLE_BLOCK.match(c.text))
    ]
    return titles + [
        Passage(chapter, *span)
        for chapter, entry in sorted(entries, key=lambda pair: pair[1].name)
        if entry.name != "references"
        for span in entry.value.scalar_spans()
    ]


def _refuse_swallowed_files(binding: Binding, found: set[int]) -> None:
    texts = [(i, chapter) for i, chapter in enumerate(binding.chapters) if chapter.is_chapter]
    for (_, chapter), (index, following) in pairwise(texts):
        if index not in found:
            openers = ("```", "~~~", "<!--", "<pre", "<script", "\\begin{", "---")
            offset = max(0, *(chapter.visible.rfind(opener) for opener in openers))
            message = f"a block that opens here is not closed, and swallows {following.file.name}"
            hint = "Close the code fence, comment or environment in this file."
            place = chapter.file.place(offset)
            raise InputError(Diagnostic(Code.UNREADABLE_FILE, place, message, hint))

"""`adopt`: typed references become entries, and typed citations become markers."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from thesis_cite.bibliography.model import Csl
from thesis_cite.core.diagnostics import Place, shorten
from thesis_cite.core.identifiers import arxiv_url
from thesis_cite.core.regex import regex
from thesis_cite.core.text import Range
from thesis_cite.markdown.binding import Binding
from thesis_cite.markdown.blocks import headings
from thesis_cite.markdown.edits import Edit, crosses_cells, edit_chapter, remove_blocks
from thesis_cite.markdown.links import link_definitions
from thesis_cite.markdown.markers import write_key
from thesis_cite.markdown.patterns import ID, without_addresses
from thesis_cite.markdown.syntax import Syntax, rescan
from thesis_cite.markdown.verbatim import Span, blank
from thesis_cite.project.discovery import other_chapters
from thesis_cite.project.loading import Project
from thesis_cite.project.registry.registry import Registry
from thesis_cite.sources.adopt.lists import RegisteredList, TypedLists, read_notes, sources_in
from thesis_cite.sources.typed.addresses import Answers, is_placeholder, look_up
from thesis_cite.sources.typed.citations import (
    Cite,
    Numbered,
    find_citations,
    find_numbered,
    marker,
)

_NO_TEXT = regex(
    r"""(?<=\])\((?:[^()\s]|\([^()\s]*\))*\s+["'][^\n]*?["']\)|(?<=\])\((?:[^()\s]|\([^()\s]*\))*\)"""
    r"|<[A-Za-z][\w-]*\s[^<>]*=[^<>]*>|\{[#.][^{}\n]*\}|\{[\w-]+=[^{}\n]*\}|<[^<>]*cite_[^<>]*>"
    r"|(?m:^ {0,3}\[[^\]\[^]+\]:[ \t]*\S.*$)|\[(?:MISSING|VERIFY)[^\[\]]*\]"
    r"|(?s:\\begin\{(\w+\*?)\}.{0,20000}?\\end\{\1\})"
    r"|\\[A-Za-z]+\*?(?:\[[^\[\]\n]*\]|\{(?:[^{}]|\{[^{}]*\})*\})+"
)
_LINK_TEXT = regex(r"(?<![!\]])\[(?!\^)(?:[^\[\]]|\[[^\[\]]*\])*\](?=\(|\[(?![\^\d]))")
_INLINE_NOTE = regex(r"\^\[(?:[^\[\]]|\[[^\[\]]*\])*\]")


@dataclass
class ChapterText:
    """A chapter's running text, and where a marker may be written in it."""

    chapter: Syntax
    #: A chapter that the command did not name is read, but never changed.
    is_named: bool = True

    @cached_property
    def _running(self) -> str:
        """The prose, with link targets, attributes, TeX and malformed markers blanked."""
        others = _NO_TEXT.finditer(blank(self.chapter.prose, self._markers))
        return blank(self.chapter.prose, (match.span() for match in others))

    @cached_property
    def _markers(self) -> list[Span]:
        return [span for found in self.chapter.markers for span in found.spans]

    @cached_property
    def notes(self) -> list[Span]:
        inline = (match.span() for match in _INLINE_NOTE.finditer(self.chapter.prose))
        return [*((note.start, note.end) for note in self.chapter.notes.definitions), *inline]

    def without(self, spans: Iterable[Span]) -> str:
        """Return the running text, with these spans, markers and addresses blanked."""
        return _without_urls(blank(self._running, [*spans, *self._markers]))

    def obstacle(self, start: int, end: int) -> str:
        """Say why a marker cannot be written here, in words that continue "it …"."""
        if not self.is_named:
            return "is in a file that was not named"
        for (first, last), why in self._fixed:
            if start < last and first < end:
                return why
        if crosses_cells(self.chapter, start, end):
            return "runs over a table's lines or cells"
        return ""

    def identifiers(self) -> Iterator[tuple[Range, Csl]]:
        """Yield the keys such as `@doi:10.5555/x`, each with the field that it gives."""
        for citation in self.chapter.citations:
            key, (kind, _, name) = citation.range, citation.key.partition(":")
            if not (name and kind.lower() in ("doi", "arxiv") and self._running[key.start] == "@"):
                continue
            yield key, {"DOI": name} if kind.lower() == "doi" else {"URL": arxiv_url(name)}

    def rekey(self, new: Mapping[int, Edit]) -> Iterator[Edit]:
        """Write new keys, given by their starts. A `[@…]` with only IDs gets our own brackets."""
        for found in self.chapter.markers:
            old = [Edit(c.range.start, c.range.end, c.key) for c in found.citations]
            keys = [new.get(key.start, key) for key in old]
            is_plain = not re.search(r"[<>\0]", self._running[found.start : found.end])
            is_ours = found.text[0] == "[" and all(ID.fullmatch(key.text) for key in keys)
            if is_ours and is_plain and keys != old:
                yield Edit(found.start, found.start + 1, "<")
                yield from (*keys, Edit(found.end - 1, found.end, ">"))
            else:
                changed = (key for key in keys if key.start in new)
                yield from (key._replace(text=write_key(key.text, native=True)) for key in changed)

    @cached_property
    def _fixed(self) -> list[tuple[Span, str]]:
        chapter = self.chapter
        links = _LINK_TEXT.finditer(chapter.prose)
        return [
            *(((block.start, block.end), "is in the metadata") for block in chapter.metadata),
            *((h.span, "is in a heading, whose ID would change") for h in headings(chapter.blocks)),
            *((link.span(), "is in a link") for link in links if not link[0][1:-1].isdecimal()),
        ]


def _without_urls(text: str) -> str:
    """Blank addresses, but not the bracket that closes "(Abel, 2019; https://x.test)"."""

    def blanked(match: re.Match[str]) -> str:
        address = text[match.start() : match.end()]
        length = len(address if "(" in address else address.rstrip(").,;"))
        return "\0" * length + address[length:]

    return re.sub(r"\0+", blanked, without_addresses(text))


@dataclass(frozen=True)
class Unadopted:
    """Something that stays as it was typed."""

    place: Place
    written: str
    why: str


@dataclass
class Adoption:
    citations: int = 0
    notes: int = 0
    references: int = 0
    left: list[Unadopted] = field(default_factory=list)


def ask_for_metadata(project: Project) -> Answers:
    """Look up the DOIs and arXiv IDs that the text gives alone. This needs no lock."""
    wanted: list[Csl] = [csl for c in project.chapters for _, csl in ChapterText(c).identifiers()]
    wanted += [found.csl for note in project.binding.notes for found in sources_in(note)]
    registry = Registry(project)
    return look_up(project.root, (c for c in wanted if "title" not in c and not registry.find(c)))


def adopt(registry: Registry, answers: Answers) -> Adoption:
    """Stage every certain change in the registry, and write nothing."""
    return _Plan(registry, answers).run()


class _Plan:
    def __init__(self, registry: Registry, answers: Answers) -> None:
        self._registry, self._answers = registry, answers
        project = registry.project
        self._texts = {chapter: ChapterText(chapter) for chapter in project.chapters}
        others = other_chapters(project.root, project.chapters, project.workspace)
        self._texts |= {chapter: ChapterText(chapter, is_named=False) for chapter in others}
        self._lists = TypedLists(registry)
        self._edits: dict[Syntax, list[Edit]] = defaultdict(list)
        self._gone: dict[Syntax, list[Span]] = defaultdict(list)
        self._result = Adoption()

    def run(self) -> Adoption:
        self._adopt_notes()
        numbered: dict[RegisteredList, list[tuple[ChapterText, Numbered]]] = defaultdict(list)
        for chapter, text in self._texts.items():
            lists = [
                found.typed.span for found in self._lists.all if found.typed.chapter is chapter
            ]
            running = text.without([*lists, *self._gone[chapter]])
            self._adopt_identifiers(text)
            self._adopt_citations(text, running)
            for found in find_numbered(running, chapter.text, link_definitions(chapter)):
                listed = self._lists.list_for(chapter, found.start)
                if listed and listed.by_number:
                    numbered[listed].append((text, found))
        for listed, citations in numbered.items():
            self._adopt_numbers(listed, citations)
        self._remove_lines()
        for chapter in self._registry.project.chapters:
            edits = [*self._edits[chapter], *remove_blocks(chapter.text, self._gone[chapter])]
            self._registry.edit(chapter, edits)
        order = {chapter.file.name: index for index, chapter in enumerate(self._texts)}
        self._result.left.sort(key=lambda x: (order[x.place.file or ""], x.place.line or 0))
        return self._result

    def _leave(self, chapter: Syntax, start: int, end: int, why: str) -> None:
        if self._texts[chapter].is_named:
            written = shorten(chapter.text[start:end])
            self._result.left.append(Unadopted(chapter.file.place(start, end), written, why))

    def _convert(self, chapter: Syntax, edit: Edit) -> None:
        self._edits[chapter].append(edit)
        self._result.citations += 1

    def _adopt_notes(self) -> None:
        scope = self._registry.project.settings.notes.document_scope
        binding = Binding(list(self._texts), scope)

        def obstacle(chapter: Syntax, start: int, end: int) -> str:
            return self._texts[chapter].obstacle(start, end)

        adopted = set()
        for found in read_notes(self._registry, binding, self._lists, self._answers, obstacle):
            definition = found.note.definition
            if found.why:
                self._leave(found.note.chapter, definition.start, definition.end, found.why)
            for chapter, mark in found.marks if found.cites else ():
                written = marker(found.cites, chapter.text[mark.end : mark.end + 1])
                self._edits[chapter].append(Edit(mark.start, mark.end, written))
                adopted.add(found.note)
        self._result.notes = len(adopted)
        for note in binding.notes:
            is_adopted = binding.find(note.chapter, note.definition.label) in adopted
            if is_adopted and self._texts[note.chapter].is_named:
                self._gone[note.chapter].append((note.definition.start, note.definition.end))
        for chapter, spans in self._gone.items():
            if len(spans) == len(chapter.notes.definitions):
                spans += chapter.notes.headings

    def _adopt_identifiers(self, text: ChapterText) -> None:
        registry, keys = self._registry, {}
        for key, fields in text.identifiers() if text.is_named else ():
            if key.text.strip("@{}") in registry.sources | registry.aliases:
                continue
            known = registry.identified.get(key.text.strip("@{}"))
            csl = fields if known or registry.find(fields) else self._answers.completed(fields)
            if why := text.obstacle(key.start, key.end):
                csl = f"it {why}"
            elif is_placeholder(fields):
                csl = "it is a placeholder"
            if isinstance(csl, str):
                self._leave(text.chapter, key.start, key.end, csl)
            else:
                keys[key.start] = Edit(key.start, key.end, known or registry.register(csl))
        self._result.citations += len(keys)
        self._edits[text.chapter] += text.rekey(keys)

    def _adopt_citations(self, text: ChapterText, running: str) -> None:
        chapter = text.chapter
        ends = [x.typed.span[1] for x in self._lists.all if x.typed.chapter is chapter]
        for start, end in zip([0, *ends], [*ends, len(running)], strict=True):
            own = self._lists.list_for(chapter, start - 1)
            notes = [(first - start, last - start) for first, last in text.notes]
            resolve = partial(self._lists.resolve, own)
            for typed in find_citations(running[start:end], resolve, notes):
                span = start + typed.start, start + typed.end
                obstacle = text.obstacle(*span)
                if typed.marker and not obstacle:
                    self._convert(chapter, Edit(*span, typed.marker))
                else:
                    self._leave(chapter, *span, typed.why or f"it {obstacle}")
                    self._lists.keep_letters(typed.letters, own)

    def _adopt_numbers(
        self, listed: RegisteredList, citations: list[tuple[ChapterText, Numbered]]
    ) -> None:
        """Adopt all of a list's numbers or none, since a build numbers the works anew."""
        lines = listed.by_number
        sure = []
        for text, found in citations:
            if found.is_doubtful or not lines.keys() >= set(found.numbers):
                why = "it may be no citation" if found.is_doubtful else "the list lacks that number"
                self._leave(text.chapter, found.start, found.end, why)
                for line in (line for n in found.numbers for line in lines.get(n, ())):
                    line.is_needed = True
            else:
                sure.append((text, found))
        blocked = next(_blocking(listed, sure), "")
        for line in listed.lines if blocked else ():
            line.is_needed = True
        for text, found in sure:
            if blocked:
                self._leave(text.chapter, found.start, found.end, f"all numbers stay: {blocked}")
                continue
            *cites, last = (Cite(lines[number][0].key or "") for number in found.numbers)
            following = text.chapter.text[found.end : found.end + 1]
            written = marker([*cites, replace(last, suffix=found.suffix)], following)
            self._convert(text.chapter, Edit(found.start, found.end, written))

    def _remove_lines(self) -> None:
        cited = self._cited() if self._lists.all else set()
        for listed in self._lists.all:
            chapter, gone = listed.typed.chapter, set()
            for line in listed.lines:
                if why := self._lists.reason_to_stay(line, cited):
                    self._leave(chapter, line.item.start, line.item.end, why)
                else:
                    gone.add(line.item)
            self._result.references += len(gone)
            self._gone[chapter] += [(item.start, item.end) for item in gone]
            self._gone[chapter] += self._lists.empty_headings(listed, gone)

    def _cited(self) -> set[str]:
        """Return the works that a build will list."""
        registry, keys = self._registry, set()
        for chapter in registry.project.chapters:
            if edits := self._edits[chapter]:
                chapter = rescan(chapter, edit_chapter(chapter, edits))
            keys |= {citation.key for citation in chapter.citations}
        nocite = registry.project.values.get("nocite")
        if nocite and any("@*" in text for text in nocite.texts()):
            return set(registry.sources)
        owners = registry.aliases | registry.identified
        return {owners.get(key, key) for key in keys}


def _blocking(
    listed: RegisteredList, citations: list[tuple[ChapterText, Numbered]]
) -> Iterator[str]:
    for text, found in citations:
        if obstacle := text.obstacle(found.start, found.end):
            yield f"the one at {text.chapter.file.place(found.start)} {obstacle}"
        for number in found.numbers:
            if len(lines := listed.by_number[number]) > 1:
                yield f"the list has {number} twice"
            elif lines[0].key is None:
                yield f"reference {number} has no entry"

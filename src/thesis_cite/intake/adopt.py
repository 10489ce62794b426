"""`adopt`: typed references become entries, and typed citations markers. Only what is certain."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import filterfalse

from thesis_cite import discovery
from thesis_cite.bibliography import Csl
from thesis_cite.diagnostics import InputError, Place
from thesis_cite.diagnostics.hints import shorten
from thesis_cite.editing.markers import find_markers
from thesis_cite.intake.adopt_lists import Listed, Lists
from thesis_cite.intake.adopt_notes import read_notes, sources_in
from thesis_cite.intake.adopt_text import Text
from thesis_cite.intake.notes_metadata import Answers, look_up
from thesis_cite.intake.typed.addresses import is_placeholder
from thesis_cite.intake.typed.author_date import find_citations
from thesis_cite.intake.typed.markers import Cite, marker, pandoc_key
from thesis_cite.intake.typed.numbered import Numbered, find_numbered
from thesis_cite.manuscript.binding import Binding
from thesis_cite.manuscript.chapter import Chapter, is_generated, scan
from thesis_cite.manuscript.edits import Edit
from thesis_cite.manuscript.links import link_definitions
from thesis_cite.manuscript.masking import Span
from thesis_cite.manuscript.removal import remove_blocks
from thesis_cite.manuscript.tables import edit_chapter
from thesis_cite.project import Project, scan_files
from thesis_cite.registry import Registry


@dataclass(frozen=True)
class Left:
    """Something that stays as it was typed."""

    place: Place
    written: str
    why: str


@dataclass
class Adoption:
    citations: int = 0
    notes: int = 0
    references: int = 0
    left: list[Left] = field(default_factory=list)


def ask_for_metadata(project: Project) -> Answers:
    """For the DOIs and arXiv IDs that the text gives alone. This needs no lock."""
    wanted: list[Csl] = [csl for c in project.chapters for _, csl in Text(c).identifiers()]
    wanted += [found.csl for note in project.binding.notes for found in sources_in(note)]
    registry = Registry(project)
    return look_up(project.root, (c for c in wanted if "title" not in c and not registry.find(c)))


def adopt(registry: Registry, answers: Answers) -> Adoption:
    """Stages every change in the registry, and writes nothing."""
    return _Plan(registry, answers).run()


class _Plan:
    def __init__(self, registry: Registry, answers: Answers) -> None:
        self._registry, self._answers = registry, answers
        project = registry.project
        self._texts = {chapter: Text(chapter) for chapter in project.chapters}
        self._texts |= {c: Text(c, is_named=False) for c in _other_chapters(project)}
        self._lists = Lists(registry)
        self._edits: dict[Chapter, list[Edit]] = defaultdict(list)
        self._gone: dict[Chapter, list[Span]] = defaultdict(list)
        self._result = Adoption()

    def run(self) -> Adoption:
        self._adopt_notes()
        numbered: dict[Listed, list[tuple[Text, Numbered]]] = defaultdict(list)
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
            self._registry.rewrite(chapter.file, edit_chapter(chapter, edits))
        order = {chapter.file.name: index for index, chapter in enumerate(self._texts)}
        self._result.left.sort(key=lambda x: (order[x.place.file or ""], x.place.line or 0))
        return self._result

    def _leave(self, chapter: Chapter, start: int, end: int, why: str) -> None:
        if self._texts[chapter].is_named:
            written = shorten(chapter.text[start:end])
            self._result.left.append(
                Left(replace(chapter.file.place(start), excerpt=""), written, why)
            )

    def _convert(self, chapter: Chapter, edit: Edit) -> None:
        self._edits[chapter].append(edit)
        self._result.citations += 1

    def _adopt_notes(self) -> None:
        scope = self._registry.project.settings.notes.document_scope
        binding = Binding(list(self._texts), scope)

        def obstacle(chapter: Chapter, start: int, end: int) -> str:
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

    def _adopt_identifiers(self, text: Text) -> None:
        registry, keys = self._registry, []
        for match, fields in text.identifiers() if text.is_named else ():
            if match[0].strip("@{}") in registry.sources | registry.aliases:
                continue
            csl = fields if registry.find(fields) else self._answers.completed(fields)
            if why := text.obstacle(*match.span()):
                self._leave(text.chapter, *match.span(), f"it {why}")
            elif is_placeholder(fields):
                self._leave(text.chapter, *match.span(), "it is a placeholder")
            elif isinstance(csl, str):
                self._leave(text.chapter, *match.span(), csl)
            else:
                keys.append(Edit(*match.span(), pandoc_key(registry.register(csl))))
        self._result.citations += len(keys)
        self._edits[text.chapter] += text.as_markers(keys)

    def _adopt_citations(self, text: Text, running: str) -> None:
        chapter = text.chapter
        ends = [x.typed.span[1] for x in self._lists.all if x.typed.chapter is chapter]
        for start, end in zip([0, *ends], [*ends, len(running)], strict=True):
            own = self._lists.list_for(chapter, start - 1)
            for typed in find_citations(running[start:end], partial(self._lists.resolve, own)):
                span = start + typed.start, start + typed.end
                obstacle = text.obstacle(*span)
                if typed.marker and not obstacle:
                    self._convert(chapter, Edit(*span, typed.marker))
                else:
                    self._leave(chapter, *span, typed.why or f"it {obstacle}")
                    self._lists.keep_letters(typed.letters, own)

    def _adopt_numbers(self, listed: Listed, citations: list[tuple[Text, Numbered]]) -> None:
        """All or none: a build numbers anew, and a typed number would then mean another work."""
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
        """The works that a build will list."""
        registry, keys = self._registry, set()
        for chapter in registry.project.chapters:
            if edits := self._edits[chapter]:
                chapter = scan(replace(chapter.file, text=edit_chapter(chapter, edits)))
            keys |= {c.key for found in find_markers(chapter) for c in found.citations}
        nocite = registry.project.values.get("nocite")
        if nocite and any("@*" in text for text in nocite.texts()):
            return set(registry.sources)
        return {registry.aliases.get(key, key) for key in keys}


def _blocking(listed: Listed, citations: list[tuple[Text, Numbered]]) -> Iterator[str]:
    for text, found in citations:
        if obstacle := text.obstacle(found.start, found.end):
            yield f"the one at {text.chapter.file.place(found.start)} {obstacle}"
        for number in found.numbers:
            if len(lines := listed.by_number[number]) > 1:
                yield f"the list has {number} twice"
            elif lines[0].key is None:
                yield f"reference {number} has no entry"


def _other_chapters(project: Project) -> Iterator[Chapter]:
    """The project's files that were not named: they may need a note or a line that would go."""
    named = {chapter.file.path.resolve() for chapter in project.chapters}
    for path in discovery.project_chapters(project.root):
        if path.resolve() not in named:
            with contextlib.suppress(InputError):
                yield from filterfalse(is_generated, scan_files([path]))

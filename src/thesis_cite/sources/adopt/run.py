"""`adopt`: typed references become entries, and typed citations become markers."""

import contextlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import filterfalse

from thesis_cite.bibliography.model import Csl
from thesis_cite.core.diagnostics import InputError, Place, shorten
from thesis_cite.core.identifiers import arxiv_url
from thesis_cite.markdown.binding import Binding
from thesis_cite.markdown.blocks import headings
from thesis_cite.markdown.edits import Edit, crosses_cells, edit_chapter, remove_blocks
from thesis_cite.markdown.links import link_definitions
from thesis_cite.markdown.patterns import ID, without_addresses
from thesis_cite.markdown.syntax import Syntax, is_generated, scan
from thesis_cite.markdown.verbatim import Span, blank
from thesis_cite.project import discovery
from thesis_cite.project.loading import Project, scan_files
from thesis_cite.project.registry.registry import Registry
from thesis_cite.sources.adopt.lists import Listed, Lists, read_notes, sources_in
from thesis_cite.sources.extract.notes import Answers, look_up
from thesis_cite.sources.typed.addresses import is_placeholder
from thesis_cite.sources.typed.citations import (
    Cite,
    Numbered,
    find_citations,
    find_numbered,
    marker,
    pandoc_key,
)

_NO_TEXT = re.compile(
    r"""(?<=\])\((?:[^()\s]|\([^()\s]*\))*\s+["'][^\n]*?["']\)|(?<=\])\((?:[^()\s]|\([^()\s]*\))*\)"""
    r"|<[A-Za-z][\w-]*\s[^<>]*=[^<>]*>|\{[#.][^{}\n]*\}|\{[\w-]+=[^{}\n]*\}|<[^<>]*cite_[^<>]*>"
    r"|(?m:^ {0,3}\[[^\]\[^]+\]:[ \t]*\S.*$)|\[(?:MISSING|VERIFY)[^\[\]]*\]"
    r"|(?s:\\begin\{(\w+\*?)\}.{0,20000}?\\end\{\1\})"
    r"|\\[A-Za-z]+\*?(?:\[[^\[\]\n]*\]|\{(?:[^{}]|\{[^{}]*\})*\})+"
)
_LINK_TEXT = re.compile(r"(?<![!\]])\[(?!\^)(?:[^\[\]]|\[[^\[\]]*\])*\](?=\(|\[(?![\^\d]))")
_IDENTIFIER = re.compile(
    r"(?<![\w\\/])@(?:\{(?P<braced>(?i:doi|arxiv):[^\s{}]+)\}"
    r"|(?P<key>(?i:doi|arxiv):(?:[^\s;,\[\]()<>]|\([^\s()]*\))*(?:[\w/]|\(\w+\))))"
)
_GROUP = re.compile(r"\[[^\[\]]*@[^\[\]]*\](?![(\[{])")


class Text:
    def __init__(self, chapter: Syntax, *, is_named: bool = True) -> None:
        """A chapter that the command did not name is read, but never changed."""
        self.chapter = chapter
        self.is_named = is_named

    @cached_property
    def _running(self) -> str:
        prose = self.chapter.prose
        return blank(prose, (match.span() for match in _NO_TEXT.finditer(prose)))

    def without(self, spans: Iterable[Span]) -> str:
        """The running text, less those spans and the markers that it has."""
        markers = ((marker.start, marker.end) for marker in self.chapter.markers)
        return _without_urls(blank(self._running, [*spans, *markers]))

    def obstacle(self, start: int, end: int) -> str:
        """Why a marker cannot be written here, continuing "it …"."""
        if not self.is_named:
            return "is in a file that was not named"
        for (first, last), why in self._fixed:
            if start < last and first < end:
                return why
        if crosses_cells(self.chapter, start, end):
            return "runs over a table's lines or cells"
        return ""

    def identifiers(self) -> Iterator[tuple[re.Match[str], Csl]]:
        """Keys such as `@doi:10.5555/x`."""
        for match in _IDENTIFIER.finditer(self._running):
            kind, _, name = (match["braced"] or match["key"]).partition(":")
            yield match, {"DOI": name} if kind.lower() == "doi" else {"URL": arxiv_url(name)}

    def as_markers(self, keys: list[Edit]) -> Iterator[Edit]:
        """The edits of keys, and for each `[@…]` that then holds only IDs, our own brackets."""
        new = {edit.start: edit for edit in keys}
        for group in _GROUP.finditer(self._running) if keys else ():
            signs = [at for at in range(*group.span()) if self._running[at] == "@"]
            written = [
                new[at].text[1:] if at in new else self._running[at + 1 :][:20] for at in signs
            ]
            is_ours = all(map(ID.match, written)) and not re.search(r"[<>\0]", group[0])
            if is_ours and any(at in new for at in signs):
                start, end = group.span()
                yield from (Edit(start, start + 1, "<"), Edit(end - 1, end, ">"))
                for at in signs:
                    key = new.get(at, Edit(at, at + 1, "@"))
                    new[at] = key._replace(text=key.text[1:])
        yield from new.values()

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
    """The bracket that closes "(see Abel, 2019; https://x.test)" is no part of the address."""
    hidden = without_addresses(text)
    return re.sub(r"\0+", lambda m: _with_ending(text[m.start() : m.end()]), hidden)


def _with_ending(address: str) -> str:
    kept = re.search(r"[).,;]*$", address[-8:])
    ending = kept[0] if kept and "(" not in address else ""
    return "\0" * (len(address) - len(ending)) + ending


# `adopt`: typed references become entries, and typed citations markers. Only what is certain.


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
        self._edits: dict[Syntax, list[Edit]] = defaultdict(list)
        self._gone: dict[Syntax, list[Span]] = defaultdict(list)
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

    def _leave(self, chapter: Syntax, start: int, end: int, why: str) -> None:
        if self._texts[chapter].is_named:
            written = shorten(chapter.text[start:end])
            self._result.left.append(
                Left(replace(chapter.file.place(start), excerpt=""), written, why)
            )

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
                chapter = scan(replace(chapter.file, text=edit_chapter(chapter, edits))).checked()
            keys |= {c.key for found in chapter.markers for c in found.citations}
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


def _other_chapters(project: Project) -> Iterator[Syntax]:
    """The project's files that were not named: they may need a note or a line that would go."""
    named = {chapter.file.path.resolve() for chapter in project.chapters}
    for path in discovery.project_chapters(project.root):
        if path.resolve() not in named:
            with contextlib.suppress(InputError):
                yield from filterfalse(is_generated, scan_files([path]))

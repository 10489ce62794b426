"""A file of research notes, and what the services say about the identifiers in it."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from thesis_cite.bibliography.model import Csl
from thesis_cite.core.diagnostics import Place
from thesis_cite.core.identifiers import DOI_HOST, DOI_PREFIX
from thesis_cite.core.text import TextFile
from thesis_cite.markdown.blocks import Block, find_blocks
from thesis_cite.markdown.notes import Definition, find_notes
from thesis_cite.markdown.patterns import addresses
from thesis_cite.markdown.verbatim import Span, Spans, blank, find_spans
from thesis_cite.project.registry.registry import Registry
from thesis_cite.services import Services
from thesis_cite.services.catalogues.work import Work
from thesis_cite.services.environment import Unavailable
from thesis_cite.sources.identifying import Identifier, IdentifierKind
from thesis_cite.sources.typed.addresses import identifier_of, is_placeholder
from thesis_cite.sources.typed.lists import Heading, Item, find_headings, read_items, running_text

MAX_PASSAGE = 6000

_MOST_WORDS_OF_A_FIELD = 4

# Writers set a DOI as code, and models put a fence around their whole answer.
_IS_NO_CODE = re.compile(
    rf"(?i)`(?:doi:|arxiv:|{DOI_PREFIX}|https://{DOI_HOST})[^`\s]+`$"
    r"|\s*```+ ?(?:markdown|md|text)\n"
)
_NUMBER = re.compile(r"\[(?:\^([^\]\s^]+)\^?|(?:web:)?(\d{1,3}(?:, ?\d{1,3})*))\](?!:)")


@dataclass(frozen=True)
class Mention:
    """A source as one place in the notes gives it."""

    csl: Csl
    place: Place
    passages: tuple[str, ...]
    is_described: bool = True
    """False where the title is only the words of a link."""


class NotesText:
    def __init__(self, file: TextFile) -> None:
        self.file = file
        self.text = file.text

    @cached_property
    def spans(self) -> Spans:
        return find_spans(self.text, lambda _: None)

    @cached_property
    def prose(self) -> str:
        code = [s for s in self.spans.code if not _IS_NO_CODE.match(self.text, *s)]
        return blank(self.text, [*code, *self.spans.comments])

    @cached_property
    def definitions(self) -> tuple[Definition, ...]:
        return find_notes(self.text, self.prose, (), ()).definitions

    @cached_property
    def _blocks(self) -> list[Block]:
        return find_blocks(
            self.file, self.prose, notes=[(d.start, d.end) for d in self.definitions]
        )

    @cached_property
    def headings(self) -> list[Heading]:
        return find_headings(self.prose, self._blocks)

    @cached_property
    def items(self) -> list[Item]:
        """The paragraphs, list items and table rows, without the definitions of notes."""
        prose = running_text(self.prose, self._blocks)
        return list(read_items(prose, 0, len(prose)))

    def heading_at(self, offset: int) -> Heading | None:
        index = bisect_right(self.headings, offset, key=lambda heading: heading.start) - 1
        return self.headings[index] if index >= 0 and offset < self.headings[index].end else None

    def section(self, heading: Heading) -> Span:
        index = bisect_right(self.headings, heading.start, key=lambda other: other.start)
        ends = (h.start for h in self.headings[index:] if h.level <= heading.level)
        return heading.start, next(ends, len(self.text))

    def around(self, offset: int) -> Span:
        """The section of a heading, a list item with those below it, or the paragraph."""
        if heading := self.heading_at(offset):
            start, end = self.section(heading)
            return start, min(end, start + MAX_PASSAGE)
        start = self.text.rfind("\n", 0, offset) + 1
        end = (self.text.find("\n", offset) + 1 or len(self.text) + 1) - 1
        index = bisect_right(self.items, offset, key=lambda item: item.start) - 1
        if index >= 0 and offset < self.items[index].end and self.text[start] != "|":
            start, end = self.items[index].start, self._end_of_children(index)
        start, end = self._section_of_its_own(start, end) or (start, end)
        # A file without blank lines is one paragraph.
        return max(start, offset - MAX_PASSAGE // 2), min(end, offset + MAX_PASSAGE // 2)

    def passage(self, span: Span) -> str:
        """Without blank lines, since those part the passages where they are stored."""
        return as_passage(self.text[span[0] : min(span[1], span[0] + MAX_PASSAGE)])

    def citing(self, label: str, offset: int) -> list[str]:
        """The passages with `[^label]` or `[label]`, for the source that is listed at `offset`.

        Answers pasted one after another each count from 1, and end with their own sources.
        """
        places = self._listed.get(label, [])
        index = bisect_right(places, offset)
        start = places[index - 2] if index > 1 else -1
        end = offset if index < len(places) else len(self.text)
        uses = (at for at in self._uses.get(label, ()) if start < at < end)
        return [self.passage(self.around(at)) for at in uses]

    def _section_of_its_own(self, start: int, end: int) -> Span | None:
        """Of a line such as "DOI: …", if no other address stands under its heading."""
        index = bisect_right(self.headings, start, key=lambda heading: heading.start)
        if not index or len(self.text[start:end].split()) > _MOST_WORDS_OF_A_FIELD:
            return None
        last = self.headings[index].start if index < len(self.headings) else len(self.text)
        first = self.headings[index - 1].start
        is_its_own = last - first <= MAX_PASSAGE and len(addresses(self.text[first:last])) == 1
        return (first, last) if is_its_own and addresses(self.text[start:end]) else None

    def _end_of_children(self, index: int) -> int:
        def indent(item: Item) -> int:
            return len(line := self.text[item.start : item.end]) - len(line.lstrip())

        parent = last = self.items[index]
        for item in self.items[index + 1 : index + 40]:
            if indent(item) <= indent(parent):
                break
            last = item
        return last.end

    @cached_property
    def labelled_links(self) -> list[re.Match[str]]:
        return list(re.finditer(r"(?m)^ {0,3}\[([^\]\[^]+)\]:[ \t]*\S+[ \t]*$", self.prose))

    @cached_property
    def _listed(self) -> dict[str, list[int]]:
        found = [(d.start, d.label) for d in self.definitions]
        found += [(link.start(), link[1]) for link in self.labelled_links]
        found += [(i.start, str(i.number)) for i in self.items if i.number and _is_source(i)]
        places: dict[str, list[int]] = {}
        for start, label in sorted(found):
            places.setdefault(label, []).append(start)
        return places

    @cached_property
    def _uses(self) -> dict[str, list[int]]:
        uses: dict[str, list[int]] = {}
        for match in _NUMBER.finditer(self.prose):
            line = self.prose[max(0, match.start() - 4) : match.start()]
            if not re.search(r"\n[-*]? ?$", f"\n{line}" if match.start() < 4 else line):
                for label in [match[1]] if match[1] else re.findall(r"\d+", match[2]):
                    uses.setdefault(label, []).append(match.start())
        return uses


def as_passage(text: str) -> str:
    return "\n".join(line.rstrip() for line in text.split("\n") if line.strip()).strip()


def _is_source(item: Item) -> bool:
    return bool(item.reference) or "://" in item.text


# What the services say about the DOIs and arXiv IDs of notes. An outage stops nothing.


@dataclass(frozen=True)
class Answers:
    #: None is an identifier that does not exist.
    works: dict[Identifier, Work | Unavailable | None] = field(default_factory=dict)

    def completed(self, csl: Csl) -> Csl | str:
        """The record for a source that is only an identifier, or why there is none."""
        identifier = identifier_of(csl)
        if "title" in csl or identifier is None or identifier not in self.works:
            return csl
        answer = self.works[identifier]
        if isinstance(answer, Work):
            return answer.csl
        return answer.message if answer else not_found(identifier)


def not_found(identifier: Identifier) -> str:
    return f"the {identifier.kind} {identifier.value} does not exist"


def untitled(registry: Registry) -> Iterator[str]:
    """A remark, if new entries are only an address."""
    if keys := [key for key in registry.added if "title" not in registry.sources[key]]:
        yield f"With only an address, and no title, author or date: {', '.join(keys)}"


def look_up(root: Path, sources: Iterable[Csl]) -> Answers:
    found = (identifier_of(csl) for csl in sources if not is_placeholder(csl))
    answers = Answers()
    if wanted := dict.fromkeys(filter(None, found)):
        with Services(root) as services:
            answers.works.update((each, _ask(services, each)) for each in wanted)
    return answers


def _ask(services: Services, identifier: Identifier) -> Work | Unavailable | None:
    service = services.doi if identifier.kind is IdentifierKind.DOI else services.arxiv
    try:
        return service.work(identifier.value)
    except Unavailable as error:
        return error

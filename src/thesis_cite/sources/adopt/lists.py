"""The typed lists and source notes of a manuscript, and what citations mean by them."""

import re
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise

from thesis_cite.bibliography.identity import Fingerprint, surnames, year_of
from thesis_cite.bibliography.model import Csl
from thesis_cite.bibliography.text import fold
from thesis_cite.core.diagnostics import shorten
from thesis_cite.core.regex import regex
from thesis_cite.markdown.binding import Binding, Note, Use
from thesis_cite.markdown.blocks import Block
from thesis_cite.markdown.notes import Mark, Within
from thesis_cite.markdown.syntax import Syntax
from thesis_cite.markdown.verbatim import Span
from thesis_cite.project.registry.registry import Registry
from thesis_cite.sources.typed.addresses import Answers, is_placeholder
from thesis_cite.sources.typed.citations import (
    Candidate,
    Cite,
    Resolution,
    Works,
    is_surely,
    lacking,
    read_short_note,
)
from thesis_cite.sources.typed.lists import (
    Item,
    Noted,
    TypedList,
    find_lists,
    heading_words,
    names_the_list,
    read_source_note,
)
from thesis_cite.sources.typed.reference import Reference, read_authors

_ENDING_YEAR = regex(r" ?\(?\d{4}[a-z]?\)?\.?$")
_BY_NUMBER = regex(
    r"\b(?:(?:supra|infra|[Ss]ee|[Cc]f\.)\s(?:foot)?note|Fn\.|Anm\.|Fußnote)\s?\d|\(n\.?\s\d+\)"
)
_UNDER_REVIEW = "it holds an open change or a comment"


def register_typed(registry: Registry, csl: Csl, letter: str = "") -> Candidate:
    """Register a typed source, unless the registry would take it for another work."""
    if is_placeholder(csl):
        return Candidate(None, csl, letter, "its address is a placeholder")
    key = registry.find(csl)
    if key and not is_surely(csl, registry.sources[key]):
        known = Fingerprint.of(registry.sources[key])
        return Candidate(None, csl, letter, f"it has the address of {key}, which is {known}")
    return Candidate(registry.register(csl), csl, letter)


def missing_fields(registry: Registry, key: str, csl: Csl) -> str:
    """Say which typed fields the entry lacks, if any. The typed text must then stay."""
    fields = ["date" if f == "issued" else f for f in lacking(registry.sources[key], csl)]
    return f"{key} lacks its {', '.join(fields)}, or has another" if fields else ""


@dataclass(eq=False)
class ListLine:
    item: Item
    work: Candidate | None
    rest: str = ""
    is_needed: bool = False
    """A citation that stays typed has this line's number or letter."""
    why: str = "it was not read as a reference"
    """Why it has no work."""

    @property
    def key(self) -> str | None:
        return self.work.key if self.work else None


class RegisteredList:
    """One typed list, with its works registered."""

    def __init__(self, typed: TypedList, registry: Registry) -> None:
        self.typed = typed
        self.lines = [
            ListLine(item, None, why=_UNDER_REVIEW)
            if typed.chapter.marks_in(item.start, item.end)
            else _line(item, registry)
            for item in typed.items
        ]
        self.works = Works(line.work for line in self.lines if line.work)

    @cached_property
    def unread(self) -> list[str]:
        """The unread lines that may be further works. Names and a year alone are not."""
        texts = (line.item.text for line in self.lines if line.work is None)
        return [t for t in texts if not read_authors(_ENDING_YEAR.sub("", t[:300]), inverted=True)]

    @cached_property
    def by_number(self) -> dict[int, list[ListLine]]:
        lines: dict[int, list[ListLine]] = {}
        for line in self.lines:
            if line.item.number is not None:
                lines.setdefault(line.item.number, []).append(line)
        return lines


class TypedLists:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        chapters = [chapter for chapter in registry.project.chapters if not chapter.is_settings]
        self.all = [RegisteredList(found, registry) for c in chapters for found in find_lists(c)]
        self._lines = [line for listed in self.all for line in listed.lines]
        self._listed = Works(line.work for line in self._lines if line.work)
        self._shared = self._list_of_the_whole(chapters)

    @cached_property
    def _registered(self) -> Works:
        return Works(Candidate(key, csl) for key, csl in self._registry.sources.items())

    def list_for(self, chapter: Syntax, offset: int) -> RegisteredList | None:
        """Return the next list in the file, else its last, else the one for all chapters."""
        own = [listed for listed in self.all if listed.typed.chapter is chapter]
        following = (listed for listed in own if listed.typed.span[0] > offset)
        return next(following, own[-1] if own else self._shared)

    def resolve(self, own: RegisteredList | None, names: str, year: str, letter: str) -> Resolution:
        """Find the cited work in the citation's own list, the other lists or the bibliography."""
        near = own.works.fitting(names, year) if own else []
        fitting = near or self._listed.fitting(names, year) or self._registered.fitting(names, year)
        if not fitting:
            return Resolution()
        meant = [work for work in near if work.letter == letter] if letter else fitting
        if not meant:
            return Resolution(fitting, why=f"no typed list says which work {year}{letter} is")
        if obstacle := next((work.obstacle for work in meant if work.key is None), None):
            return Resolution(fitting, why=f"its reference has no entry: {obstacle}")
        if len(keys := sorted({work.key or "" for work in meant})) > 1:
            return Resolution(fitting, why=f"several works fit: {', '.join(keys)}")
        if letter and any(_is_taken_for(work, meant[0]) for work in near):
            return Resolution(fitting, why=f"its reference cannot be told from the other of {year}")
        name = fold(surnames(meant[0].csl)[0])
        unread = (line for listed in ([own] if own else self.all) for line in listed.unread)
        if year and any(year + letter in text and name in fold(text[:60]) for text in unread):
            return Resolution(fitting, why="a reference that could not be read may be meant")
        return Resolution(fitting, keys[0])

    def keep_letters(self, letters: Container[tuple[str, str]], own: RegisteredList | None) -> None:
        for line in own.lines if own else self._lines:
            if line.work and (year_of(line.work.csl), line.work.letter) in letters:
                line.is_needed = True

    def reason_to_stay(self, line: ListLine, cited: Container[str]) -> str:
        work = line.work
        if work is None:
            return line.why
        if work.key is None:
            return work.obstacle
        if line.rest:
            words = shorten(line.rest.replace("\0", "").strip())
            rest = f'"{words}"' if words else "a comment or code"
            return f"{work.key} has no field for {rest}"
        if line.is_needed:
            return f"a citation that is still typed needs it; the work is {work.key}"
        if work.key not in cited:
            return f"no marker cites {work.key}, so a build would not list it"
        return missing_fields(self._registry, work.key, work.csl)

    def empty_headings(self, listed: RegisteredList, gone: Container[Item]) -> Iterator[Span]:
        """Yield the emptied headings, except the one under which a build prints its list."""
        (top, _), *below = listed.typed.sections
        emptied = [h for h, items in below if items and all(item in gone for item in items)]
        if all(item in gone for item in listed.typed.items):
            is_last = listed is self.all[-1] and (top.level == 1 or len(self.all) == 1)
            is_last &= listed is self._shared or top.level == 1
            emptied = [h for h, _ in below] + [top] * (not (is_last and names_the_list(top)))
        return (h.span for h in emptied if not self._is_linked(h))

    def _is_linked(self, heading: Block) -> bool:
        automatic = "-".join(heading_words(heading).lower().split())
        names = [*re.findall(r"#([^\s}]+)", heading.title), automatic]
        uses = [use for name in names for use in (f"(#{name}", f"@{name}")]
        return any(use in c.text for c in self._registry.project.chapters for use in uses)

    def _list_of_the_whole(self, chapters: Sequence[Syntax]) -> RegisteredList | None:
        """Return the only list, if it ends the text or is a file of its own."""
        if len(self.all) != 1:
            return None
        typed = self.all[0].typed
        main = [chapter for chapter in chapters if chapter not in self._registry.project.appendices]
        is_alone = not typed.chapter.prose[: typed.span[0]].strip(" \n\0")
        is_chapter = typed.sections[0][0].level == 1
        return self.all[0] if is_alone or is_chapter or typed.chapter in main[-1:] else None


def _is_taken_for(one: Candidate, other: Candidate) -> bool:
    """Tell whether two works share an entry, though the writer's letters tell them apart."""
    return one.key == other.key and one.letter != other.letter and one.csl != other.csl


def _line(item: Item, registry: Registry) -> ListLine:
    reference = item.reference
    if reference is None and len(noted := read_source_note(item.text)) == 1:
        reference = Reference(noted[0].csl, rest=f"{noted[0].prefix} {noted[0].suffix}".strip())
    if reference is None:
        return ListLine(item, None)
    return ListLine(item, register_typed(registry, reference.csl, reference.letter), reference.rest)


@dataclass(frozen=True)
class SourceNote:
    """Holds a note's citations, or the reason that it stays."""

    note: Note
    marks: Sequence[tuple[Syntax, Mark]]
    cites: Sequence[Cite] = ()
    why: str = ""


def sources_in(note: Note) -> list[Noted]:
    prose = note.chapter.prose[note.definition.start : note.definition.end]
    has_prices_only = not re.search(r"`|<!--", note.body)
    is_plain = "\n\n" not in note.body and ("\0" not in prose or has_prices_only)
    return read_source_note(note.words) if is_plain and not _is_under_review(note) else []


def _is_under_review(note: Note) -> bool:
    return bool(note.chapter.marks_in(note.definition.start, note.definition.end))


def read_notes(
    registry: Registry,
    binding: Binding,
    lists: TypedLists,
    answers: Answers,
    obstacle: Callable[[Syntax, int, int], str],
) -> Iterator[SourceNote]:
    """Read each used note as a source. `obstacle` says why a place cannot be changed."""
    marks: dict[Note, list[tuple[Syntax, Mark]]] = {}
    for chapter, mark, note in binding.marks:
        if note:
            marks.setdefault(note, []).append((chapter, mark))
    held = _held_in_place(binding)
    for note, uses in marks.items():
        if note.chapter not in registry.project.chapters:
            continue
        sources = sources_in(note)
        resolve = partial(lists.resolve, lists.list_for(uses[0][0], uses[0][1].start))
        found: list[Cite] | str = [] if sources else read_short_note(note.words, resolve)
        if not (sources or found):
            found = "it says more than an entry can hold" if note.addresses else ""
        places = (obstacle(chapter, mark.start, mark.end) for chapter, mark in uses)
        why = held.get(note) or next((f"its mark {why}" for why in places if why), "")
        if sources:
            found = why or _register(sources, registry, answers)
        if isinstance(found, str):
            yield SourceNote(note, uses, why=found)
        else:
            # A short note that must stay gets its markers inside.
            yield SourceNote(note, uses, () if why else found)


def why_numbers_must_stay(binding: Binding) -> str:
    """Say why notes must not be renumbered, or nothing if they may."""
    note = next((note for note in binding.notes if _BY_NUMBER.search(note.words)), None)
    if note is None:
        return ""
    return f"the note at {note.place} names a note by its number, which would change"


def notes_before_ibid(binding: Binding) -> dict[Note, Note]:
    """Return each note that the next one refers to by "ibid.", with that next one."""
    pairs = pairwise(note for _, _, note in binding.marks)
    return {a: b for a, b in pairs if a and b and Use.of(None, b.words, "").is_ibid}


def _held_in_place(binding: Binding) -> dict[Note, str]:
    """Return the notes that something else depends on, each with the reason."""
    if why := why_numbers_must_stay(binding):
        return dict.fromkeys(binding.notes, why)
    held = {
        note: f'the next note, "{following.words[:20]}", refers to it'
        for note, following in notes_before_ibid(binding).items()
    }
    held |= dict.fromkeys(filter(_is_under_review, binding.notes), _UNDER_REVIEW)
    for _, mark, note in binding.marks:
        if note and mark.within is not Within.TEXT:
            held[note] = "its mark stands in math or in an address"
    for chapter, mark, _ in binding.nested:
        if note := binding.find(chapter, mark.label):
            held[note] = "another note has its mark"
    for other in binding.notes:
        first = binding.find(other.chapter, other.definition.label)
        if first and other.has_text and other.words != first.words:
            held[first] = "its label is defined twice"
    return held


def _register(sources: Sequence[Noted], registry: Registry, answers: Answers) -> list[Cite] | str:
    completed: list[Csl] = []
    for noted in sources:
        csl = noted.csl if registry.find(noted.csl) else answers.completed(noted.csl)
        if isinstance(csl, str):
            return csl
        completed.append(csl)
    cites = []
    for noted, csl in zip(sources, completed, strict=True):
        work = register_typed(registry, csl)
        if work.key is None:
            return work.obstacle
        if why := missing_fields(registry, work.key, noted.csl):
            return why
        cites.append(Cite(work.key, noted.prefix, noted.suffix))
    return cites

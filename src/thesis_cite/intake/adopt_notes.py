"""Footnotes that are only a source give way to markers."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

from thesis_cite.bibliography import Csl
from thesis_cite.intake.adopt_lists import Lists, enter, not_held
from thesis_cite.intake.notes_metadata import Answers
from thesis_cite.intake.typed.author_date import read_short_note
from thesis_cite.intake.typed.markers import Cite
from thesis_cite.intake.typed.source_notes import Noted, read_source_note
from thesis_cite.manuscript.binding import Binding, Note
from thesis_cite.manuscript.chapter import Chapter
from thesis_cite.manuscript.notes import Mark, Within
from thesis_cite.manuscript.reuse import Use
from thesis_cite.registry import Registry

_BY_NUMBER = re.compile(
    r"\b(?:(?:supra|infra|[Ss]ee|[Cc]f\.)\s(?:foot)?note|Fn\.|Anm\.|Fußnote)\s?\d|\(n\.?\s\d+\)"
)


@dataclass(frozen=True)
class SourceNote:
    """With its citations, or with the reason that it stays."""

    note: Note
    marks: Sequence[tuple[Chapter, Mark]]
    cites: Sequence[Cite] = ()
    why: str = ""


def sources_in(note: Note) -> list[Noted]:
    prose = note.chapter.prose[note.definition.start : note.definition.end]
    has_prices_only = not re.search(r"`|<!--", note.body)
    is_plain = "\n\n" not in note.body and ("\0" not in prose or has_prices_only)
    return read_source_note(note.words) if is_plain else []


def read_notes(
    registry: Registry,
    binding: Binding,
    lists: Lists,
    answers: Answers,
    obstacle: Callable[[Chapter, int, int], str],
) -> Iterator[SourceNote]:
    """`obstacle` says why a place cannot be changed."""
    marks: dict[Note, list[tuple[Chapter, Mark]]] = {}
    for chapter, mark, note in binding.marks:
        if note:
            marks.setdefault(note, []).append((chapter, mark))
    held = _held_in_place(binding)
    for note, uses in marks.items():
        if note.chapter not in registry.project.chapters:
            continue
        sources = sources_in(note)
        resolve = partial(lists.resolve, lists.list_for(uses[0][0], uses[0][1].start))
        found = [] if sources else read_short_note(note.words, resolve)
        if not (sources or found):
            found = "it says more than an entry can hold" if note.addresses else ""
        places = (obstacle(chapter, mark.start, mark.end) for chapter, mark in uses)
        why = held.get(note) or next((f"its mark {why}" for why in places if why), "")
        if sources:
            found = why or _register(sources, registry, answers)
        if isinstance(found, str):
            yield SourceNote(note, uses, why=found)
        else:
            yield SourceNote(note, uses, () if why else found, why)


def why_numbers_must_stay(binding: Binding) -> str:
    """Empty if notes may be renumbered."""
    note = next((note for note in binding.notes if _BY_NUMBER.search(note.words)), None)
    return (
        f"the note at {note.place} names a note by its number, which would change" if note else ""
    )


def _held_in_place(binding: Binding) -> dict[Note, str]:
    """The notes that something else depends on."""
    if why := why_numbers_must_stay(binding):
        return dict.fromkeys(binding.notes, why)
    held = {}
    for (_, _, note), (_, _, following) in pairwise(binding.marks):
        if note and following and Use.of(None, following.words, "").is_ibid:
            held[note] = f'the next note, "{following.words[:20]}", refers to it'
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
        work = enter(registry, csl)
        if work.key is None:
            return work.obstacle
        if why := not_held(registry, work.key, noted.csl):
            return why
        cites.append(Cite(work.key, noted.prefix, noted.suffix))
    return cites

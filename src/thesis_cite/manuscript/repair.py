"""Mending broken footnotes. Each step gives edits for one chapter, or refuses to guess."""

import re
from collections import defaultdict
from collections.abc import Iterator

from thesis_cite.diagnostics import Code, Diagnostic, InputError, Place
from thesis_cite.diagnostics.hints import count
from thesis_cite.manuscript.binding import Binding
from thesis_cite.manuscript.chapter import Chapter
from thesis_cite.manuscript.edits import Edit
from thesis_cite.manuscript.notes import HEADING, NOTES_TITLE, Definition, Mark, format_definition
from thesis_cite.manuscript.removal import remove_blocks


def add_colons(binding: Binding, chapter: Chapter) -> Iterator[Edit]:
    for (owner, _), mark in binding.without_colon.items():
        if owner is chapter:
            # `[^6] : text`, and the full-width colon of a Chinese or Japanese keyboard.
            gap = re.match(r"[ \t]*[:：]?[ \t]*", chapter.text[mark.end : mark.end + 8])
            yield Edit(mark.end, mark.end + (gap.end() if gap else 0), ": ")


def number_by_position(binding: Binding, chapter: Chapter) -> Iterator[Edit]:
    """The k-th of the definitions that share a label becomes label k."""
    groups: dict[str, list[Definition]] = defaultdict(list)
    for definition in chapter.notes.definitions:
        groups[definition.label].append(definition)
    undefined = {mark.label for mark in _undefined(binding, chapter)}
    alike = [group for group in groups.values() if len(group) > 1]
    texts = [{" ".join(chapter.text[d.body_start : d.end].split()) for d in g} for g in alike]
    if not alike or not (undefined or any(len(distinct) > 1 for distinct in texts)):
        return
    group = alike[0]
    place = chapter.file.place(group[0].mark.start)
    new = {str(number) for number in range(1, len(group) + 1)}
    for heading in HEADING.finditer(chapter.prose, 0, group[0].start):
        title, _, rest = heading[2].partition(":")
        follows = chapter.text[heading.end() : group[0].start]
        if NOTES_TITLE.fullmatch(title) and rest.strip("*_ ") and not follows.strip():
            reason = "the first source has slipped into the heading, so every number would be off"
            hint = f"Move it to a line of its own that starts with [^{group[0].label}]:"
            _refuse(chapter.file.place(heading.start()), reason, hint)
    numbers = {label for label in undefined if label.isdecimal()}
    if len(alike) > 1:
        _refuse(place, "more than one label is defined several times")
    if beyond := sorted(numbers - new, key=int):
        _refuse(place, f"{count(len(group), 'definition')} cannot serve the mark [^{beyond[-1]}]")
    if taken := sorted((new & groups.keys()) - {group[0].label}, key=int):
        _refuse(place, f"[^{taken[0]}] has a definition of its own")
    if not numbers:
        _refuse(place, "no numbered mark lacks a definition, so the order tells nothing")
    for number, definition in enumerate(group, 1):
        yield Edit(definition.mark.start, definition.mark.end, f"[^{number}]")


def restore_definitions(binding: Binding, chapter: Chapter, research: Chapter) -> Iterator[Edit]:
    """Copy the definitions that a chapter has lost from the file that it was written from."""
    theirs = Binding([research])
    labels = dict.fromkeys(mark.label for mark in _undefined(binding, chapter))
    found = {label: note for label in labels if (note := theirs.find(research, label))}
    if not found:
        return
    for note in theirs.notes:
        label = note.definition.label
        first, own = theirs.find(research, label), binding.find(chapter, label)
        if label in found and first and note.body and note.words != first.words:
            _refuse(note.place, f"[^{label}] has several definitions", "Add --positional.")
        if own and own.chapter is chapter and note is first and not own.has_source_of(note):
            _refuse(own.place, f"[^{label}] is another note in {research.file.name}")
    empty = [(d.start, d.end) for d in chapter.notes.definitions if d.label in found]
    removals = list(remove_blocks(chapter.text, empty))
    yield from removals
    end = len(chapter.text)
    kept = chapter.text[: removals[-1].start if removals and removals[-1].end == end else end]
    gap = "\n" * max(0, 2 - (len(kept) - len(kept.rstrip("\n"))))
    added = (format_definition(label, note.body) for label, note in found.items())
    yield Edit(end, end, gap + "\n\n".join(added) + "\n")


def drop_undefined(binding: Binding, chapter: Chapter) -> Iterator[Edit]:
    text = chapter.text
    marks = _undefined(binding, chapter)
    starts = {mark.start: mark for mark in marks}
    ends = {mark.end for mark in marks}
    for mark in (mark for mark in marks if mark.start not in ends):
        start, end = mark.start, mark.end
        while end in starts:
            end = starts[end].end
        # "word [^1]." leaves no space before its stop, and "a [^1] b" no second space.
        spaced = start > 1 and text[start - 1] == " " and not text[start - 2].isspace()
        yield Edit(start - (spaced and text[end : end + 1] in " \n.,;:!?)"), end)
    labels = {mark.label for mark in marks}
    empty = [(d.start, d.end) for d in chapter.notes.definitions if d.label in labels]
    yield from remove_blocks(text, empty)


def drop_unused(binding: Binding, chapter: Chapter) -> Iterator[Edit]:
    unused = (note.definition for note in binding.unused if note.chapter is chapter)
    return remove_blocks(chapter.text, [(d.start, d.end) for d in unused])


def _undefined(binding: Binding, chapter: Chapter) -> list[Mark]:
    marks = [*chapter.notes.marks, *(mark for mark, _ in chapter.notes.nested)]
    return [mark for mark in marks if binding.find(chapter, mark.label) is None]


def _refuse(place: Place, reason: str, hint: str = "Label the definitions by hand.") -> None:
    raise InputError(Diagnostic(Code.DUPLICATE_NOTE, place, f"cannot repair: {reason}", hint))

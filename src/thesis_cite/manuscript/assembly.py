"""All chapters as one markdown text, with its notes numbered from 1 in one block at the end."""

import re
from collections.abc import Iterator

from thesis_cite.manuscript.binding import Binding, Note
from thesis_cite.manuscript.chapter import GENERATED, Chapter
from thesis_cite.manuscript.edits import Edit
from thesis_cite.manuscript.notes import Mark, format_definition
from thesis_cite.manuscript.removal import remove_blocks
from thesis_cite.manuscript.reuse import Use, plan_reuse
from thesis_cite.manuscript.tables import edit_chapter

_HEADING = "### Citations"


def assemble_text(binding: Binding, *, repeat: bool = False) -> str:
    """A definition that no mark uses is kept too, as `[^unused-1]`."""
    chapters = [chapter for chapter in binding.chapters if not chapter.is_settings]
    numbers, numbered = _number(binding, chapters, repeat)
    labels = {note: str(number) for number, note in enumerate(numbered, 1)}
    labels |= {
        note: numbers[c, mark] for c, mark, note in binding.marks if note and (c, mark) in numbers
    }
    spare = [note for note in binding.notes if note not in labels and not _is_repeat(binding, note)]
    labels |= {note: f"unused-{number}" for number, note in enumerate(spare, 1)}

    def relabel(chapter: Chapter, mark: Mark) -> Edit:
        note = binding.find(chapter, mark.label)
        # An undefined label must not come to mean one of the new ones.
        kept = re.sub(r"^(?=\d+$|unused-)", "undefined-", mark.label)
        label = numbers.get((chapter, mark)) or (labels[note] if note else kept)
        return Edit(mark.start, mark.end, f"[^{label}]")

    def definition(label: str, note: Note) -> str:
        chapter, written = note.chapter, note.definition
        edits = [relabel(chapter, mark) for mark, owner in chapter.notes.nested if owner is written]
        body = edit_chapter(chapter, edits, written.body_start, written.end) if edits else None
        return format_definition(label, written.dedent(body) if body else note.body)

    bodies = [_body(c, [relabel(c, mark) for mark in c.notes.marks]) for c in chapters]
    definitions = [definition(str(number), note) for number, note in enumerate(numbered, 1)]
    definitions += [definition(labels[note], note) for note in spare]
    parts = [*bodies, *([_HEADING, *definitions] if definitions else [])]
    return "\n\n".join(part for part in parts if part) + "\n"


def _number(
    binding: Binding, chapters: list[Chapter], repeat: bool
) -> tuple[dict[tuple[Chapter, Mark], str], list[Note]]:
    found = [use for chapter in chapters for use in _uses(binding, chapter)]
    numbers: dict[tuple[Chapter, Mark], str] = {}
    by_index: dict[int, str] = {}
    numbered: list[Note] = []
    plan = plan_reuse([use for use, _ in found], repeat=repeat)
    for printing, (_, marked) in zip(plan, found, strict=True):
        if marked:
            chapter, mark, note = marked
            if printing not in by_index:
                numbered.append(note)
                by_index[printing] = str(len(numbered))
            numbers[chapter, mark] = by_index[printing]
    return numbers, numbered


def _uses(
    binding: Binding, chapter: Chapter
) -> Iterator[tuple[Use, tuple[Chapter, Mark, Note] | None]]:
    """Inline notes stay as they are, but an "Ibid." may be one or follow one."""
    inline = [match.end() for match in re.finditer(r"(?<![\\\[])\^\[", chapter.prose)]
    uses: list[tuple[int, Use, tuple[Chapter, Mark, Note] | None]] = [
        (start, Use.of((chapter, start), chapter.text[start : start + 40], ""), None)
        for start in inline
    ]
    for mark in chapter.notes.marks:
        if note := binding.find(chapter, mark.label):
            uses.append((mark.start, Use.of(note, note.words, note.words), (chapter, mark, note)))
    return ((use, marked) for _, use, marked in sorted(uses, key=lambda entry: entry[0]))


def _is_repeat(binding: Binding, note: Note) -> bool:
    first = binding.find(note.chapter, note.definition.label)
    return not note.body or (first is not None and first is not note and first.words == note.words)


def _body(chapter: Chapter, relabelled: list[Edit]) -> str:
    spans = [(d.start, d.end) for d in chapter.notes.definitions] + list(chapter.notes.headings)
    spans += [span for span in chapter.spans.comments if chapter.text[slice(*span)] == GENERATED]
    text = edit_chapter(chapter, [*remove_blocks(chapter.text, spans), *relabelled])
    return re.sub(r"\A\s*\n", "", text).rstrip()

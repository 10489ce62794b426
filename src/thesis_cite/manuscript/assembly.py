"""All chapters as one markdown text, with its notes numbered from 1 in one block at the end."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from thesis_cite.manuscript.binding import Binding, Note
from thesis_cite.manuscript.chapter import Chapter, notices, scan
from thesis_cite.manuscript.edits import Edit
from thesis_cite.manuscript.front_matter import add_metadata, gather_metadata
from thesis_cite.manuscript.keys import MARK
from thesis_cite.manuscript.links import colliding_links, fresh_labels, labels_in, rename_links
from thesis_cite.manuscript.masking import Span
from thesis_cite.manuscript.notes import Mark, format_definition
from thesis_cite.manuscript.removal import remove_blocks
from thesis_cite.manuscript.reuse import Use, plan_reuse
from thesis_cite.manuscript.tables import edit_chapter
from thesis_cite.storage.text import TextFile

_HEADING = "### Citations"


def assemble_text(binding: Binding, *, repeat: bool = False) -> str:
    """A definition that no mark uses is kept too, as `[^unused-1]`."""
    binding = Binding(list(_with_own_link_labels(binding.chapters)), binding.document_scope)
    numbers, numbered = _number(binding, repeat)
    labels = {note: numbers[c, mark] for c, mark, note in binding.marks if note}
    spare = [note for note in binding.notes if note not in labels and not _is_repeat(binding, note)]
    labels |= {note: f"unused-{number}" for number, note in enumerate(spare, 1)}
    edits: dict[Chapter, list[Edit]] = defaultdict(list)
    for chapter, mark in _all_marks(binding):
        note = binding.find(chapter, mark.label)
        # An undefined label must not come to mean one of the new ones.
        kept = re.sub(r"^(?=\d[\d\W]*$|unused-)", "undefined-", mark.label)
        label = numbers.get((chapter, mark)) or (labels[note] if note else kept)
        edits[chapter].append(Edit(mark.start, mark.end, f"[^{label}]"))

    def within(chapter: Chapter, start: int, end: int) -> list[Edit]:
        return [edit for edit in edits[chapter] if start <= edit.start < end]

    def relabel(chapter: Chapter, span: Span, text: str) -> str:
        marks = (edit.text for edit in sorted(within(chapter, *span)))
        return MARK.sub(lambda mark: next(marks, mark[0]), text)

    def definition(label: str, note: Note) -> str:
        written, body = note.definition, note.body
        if "[^" in body:
            span = written.body_start, written.end
            body = written.dedent(edit_chapter(note.chapter, within(note.chapter, *span), *span))
        return format_definition(label, body)

    yaml, blocks = gather_metadata(binding.chapters, relabel)
    bodies = [_body(c, [*blocks[c], *edits[c]]) for c in binding.chapters if not c.is_settings]
    definitions = [definition(str(number), note) for number, note in enumerate(numbered, 1)]
    definitions += [definition(labels[note], note) for note in spare]
    parts = [*bodies, *([_HEADING, *definitions] if definitions else [])]
    text = "\n\n".join(part for part in parts if part) + "\n"
    if not yaml:
        return text
    # Marks have moved with their entries, so they are counted again.
    whole = scan(TextFile.of(add_metadata(scan(TextFile.of(text, "")), yaml), ""))
    return assemble_text(Binding([whole]), repeat=repeat) if "[^" in yaml else whole.text


def _with_own_link_labels(chapters: Sequence[Chapter]) -> Iterator[Chapter]:
    colliding = colliding_links(chapters)
    taken = {label for chapter in chapters if colliding for label in labels_in(chapter.text)}
    for chapter in chapters:
        if labels := fresh_labels(colliding.get(chapter, ()), taken):
            text = edit_chapter(chapter, list(rename_links(chapter.prose, labels)))
            chapter = scan(replace(chapter.file, text=text))
        yield chapter


def _all_marks(binding: Binding) -> Iterator[tuple[Chapter, Mark]]:
    """Those in comments too, which would mean another note once they are taken out of them."""
    yield from ((chapter, mark) for chapter, mark, _ in (*binding.marks, *binding.nested))
    for chapter in binding.chapters:
        for span in chapter.spans.comments:
            for match in MARK.finditer(chapter.text, *span):
                yield chapter, Mark(match["label"], *match.span())


def _number(binding: Binding, repeat: bool) -> tuple[dict[tuple[Chapter, Mark], str], list[Note]]:
    found = [use for chapter in binding.chapters for use in _uses(binding, chapter)]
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


def _body(chapter: Chapter, edits: list[Edit]) -> str:
    spans = [(d.start, d.end) for d in chapter.notes.definitions] + list(chapter.notes.headings)
    spans += notices(chapter)
    text = edit_chapter(chapter, [*remove_blocks(chapter.text, spans), *edits])
    return re.sub(r"\A\s*\n", "", text).rstrip()

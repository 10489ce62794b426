"""All chapters as one markdown text, with one YAML block and its notes numbered from 1."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from thesis_cite.core.text import TextFile
from thesis_cite.markdown.binding import Binding, Note, Use, plan_reuse
from thesis_cite.markdown.edits import Edit, edit_chapter, remove_blocks
from thesis_cite.markdown.links import colliding_links, fresh_labels, labels_in, rename_links
from thesis_cite.markdown.merging import entries_as_typed, has_marks, merge_metadata
from thesis_cite.markdown.metadata import ANYWHERE
from thesis_cite.markdown.notes import Mark, format_definition
from thesis_cite.markdown.patterns import MARK
from thesis_cite.markdown.syntax import Syntax, notices, scan
from thesis_cite.markdown.verbatim import Span

# The chapters' YAML blocks in one file, where they must mean what they meant in the build.
#
# In one file the last of a repeated key holds, so each title would replace the one before.

#: Takes text that stands for a span of a chapter, and gives it with the new labels.
Relabel = Callable[[Syntax, Span, str], str]


def gather_metadata(
    chapters: Sequence[Syntax], relabel: Relabel
) -> tuple[str, dict[Syntax, list[Edit]]]:
    """The YAML to add at the top of the file, and the edits to each chapter's blocks."""
    metadata = merge_metadata(chapters)
    holding = {id(entry) for entries in metadata.entries.values() for _, entry in entries}
    texts = [chapter for chapter in chapters if not chapter.is_settings]
    top: list[str] = []
    edits: dict[Syntax, list[Edit]] = {chapter: [] for chapter in texts}
    for chapter, block in ((c, block) for c in chapters for block in c.metadata):
        entries = [
            (e, span, relabel(chapter, span, t)) for e, span, t in entries_as_typed(chapter, block)
        ]
        if chapter.is_settings:
            # Its notes are renumbered with the rest, so their marks must come along.
            top += [text for _, span, text in entries if has_marks(chapter, span)]
            continue
        kept = [text for entry, _, text in entries if id(entry) in holding]
        stays = (chapter is texts[0] and block.start == 0) or any(
            id(entry) in holding and entry.name in ANYWHERE for entry, _, _ in entries
        )
        if len(texts) == 1 or (stays and len(kept) == len(entries)):
            continue
        top += [] if stays else kept
        parts = [f"---\n{''.join(kept)}---"] if stays and kept else []
        for entry, span, text in entries:
            if entry is metadata.headings.get(chapter):
                title = " ".join(entry.setting.text().split())
                parts.append(f"# {relabel(chapter, span, title)}")
            elif id(entry) not in holding:
                parts.append(f"<!-- {text.strip().replace('-->', '-- >')} -->")
        gap = "\n" * (not chapter.text.startswith("\n\n", block.end))
        edits[chapter].append(Edit(block.start, block.end, "\n\n".join(parts) + gap))
    return "".join(top), edits


def add_metadata(chapter: Syntax, yaml: str) -> str:
    """The chapter's text, with more entries in the block at its top."""
    text = chapter.text
    if chapter.metadata and chapter.metadata[0].start == 0 and not re.match(r"---\s*\{", text):
        closer = text.rfind("\n", 0, chapter.metadata[0].end) + 1
        return text[:closer] + yaml + text[closer:]
    return f"---\n{yaml}---\n\n{text}"


# All chapters as one markdown text, with its notes numbered from 1 in one block at the end.

_HEADING = "### Citations"


def assemble_text(binding: Binding, *, repeat: bool = False) -> str:
    """A definition that no mark uses is kept too, as `[^unused-1]`."""
    binding = Binding(list(_with_own_link_labels(binding.chapters)), binding.document_scope)
    numbers, numbered = _number(binding, repeat)
    labels = {note: numbers[c, mark] for c, mark, note in binding.marks if note}
    spare = [note for note in binding.notes if note not in labels and not _is_repeat(binding, note)]
    labels |= {note: f"unused-{number}" for number, note in enumerate(spare, 1)}
    edits: dict[Syntax, list[Edit]] = defaultdict(list)
    for chapter, mark in _all_marks(binding):
        note = binding.find(chapter, mark.label)
        # An undefined label must not come to mean one of the new ones.
        kept = re.sub(r"^(?=\d[\d\W]*$|unused-)", "undefined-", mark.label)
        label = numbers.get((chapter, mark)) or (labels[note] if note else kept)
        edits[chapter].append(Edit(mark.start, mark.end, f"[^{label}]"))

    def within(chapter: Syntax, start: int, end: int) -> list[Edit]:
        return [edit for edit in edits[chapter] if start <= edit.start < end]

    def relabel(chapter: Syntax, span: Span, text: str) -> str:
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


def _with_own_link_labels(chapters: Sequence[Syntax]) -> Iterator[Syntax]:
    colliding = colliding_links(chapters)
    taken = {label for chapter in chapters if colliding for label in labels_in(chapter.text)}
    for chapter in chapters:
        if labels := fresh_labels(colliding.get(chapter, ()), taken):
            text = edit_chapter(chapter, list(rename_links(chapter.prose, labels)))
            chapter = scan(replace(chapter.file, text=text)).checked()
        yield chapter


def _all_marks(binding: Binding) -> Iterator[tuple[Syntax, Mark]]:
    """Those in comments too, which would mean another note once they are taken out of them."""
    yield from ((chapter, mark) for chapter, mark, _ in (*binding.marks, *binding.nested))
    for chapter in binding.chapters:
        for span in chapter.spans.comments:
            for match in MARK.finditer(chapter.text, *span):
                yield chapter, Mark(match["label"], *match.span())


def _number(binding: Binding, repeat: bool) -> tuple[dict[tuple[Syntax, Mark], str], list[Note]]:
    found = [use for chapter in binding.chapters for use in _uses(binding, chapter)]
    numbers: dict[tuple[Syntax, Mark], str] = {}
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
    binding: Binding, chapter: Syntax
) -> Iterator[tuple[Use, tuple[Syntax, Mark, Note] | None]]:
    """Inline notes stay as they are, but an "Ibid." may be one or follow one."""
    inline = [match.end() for match in re.finditer(r"(?<![\\\[])\^\[", chapter.prose)]
    uses: list[tuple[int, Use, tuple[Syntax, Mark, Note] | None]] = [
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


def _body(chapter: Syntax, edits: list[Edit]) -> str:
    spans = [(d.start, d.end) for d in chapter.notes.definitions] + list(chapter.notes.headings)
    spans += notices(chapter)
    text = edit_chapter(chapter, [*remove_blocks(chapter.text, spans), *edits])
    return re.sub(r"\A\s*\n", "", text).rstrip()


# What `assemble` puts at the top of its file: a notice, and a linked table of contents.

_OPENER, _CLOSER = "<!-- contents -->", "<!-- end of contents -->"


def insert_at_top(chapter: Syntax, block: str) -> str:
    """Below the title and metadata, which must stay first to be read as such."""
    text = chapter.text
    title = re.match(r"%.*(?:\n[% ].*)*", text)
    top = next((b.end for b in chapter.metadata[:1] if b.start == 0), title.end() if title else 0)
    parts = (text[:top], block, text[top:].strip("\n"))
    return "\n\n".join(part for part in parts if part) + "\n"


def without_contents(text: str) -> str:
    return re.sub(rf"(?ms)^{_OPENER}\n.*?^{_CLOSER}\n*", "", text, count=1)


def format_contents(headings: Sequence[tuple[int, str, str]]) -> str:
    """From each heading's level, identifier and plain text."""
    lines = []
    above: list[int] = []
    for level, identifier, title in headings:
        above = [*(outer for outer in above if outer < level), level]
        escaped = re.sub(r"([\\`*_\[\]<>{}$@^~&])", r"\\\1", " ".join(title.split()))
        lines.append(f"{'  ' * (len(above) - 1)}- [{escaped}](#{identifier})")
    return "\n".join([_OPENER, "", *lines, "", _CLOSER])

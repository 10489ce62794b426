"""Blanks what names the writer in a project's text. All else keeps its line and column."""

import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace

from thesis_cite.compiler.anonymity.headings import personal_headings
from thesis_cite.core.regex import regex
from thesis_cite.core.text import TextFile
from thesis_cite.markdown.blocks import BlockKind
from thesis_cite.markdown.syntax import Syntax
from thesis_cite.markdown.verbatim import Span, blank
from thesis_cite.project.loading import Project

#: The settings that name the writer, and those that name the people around them.
WRITER_KEYS = ("author", "authors", "student-id", "matriculation-number", "email", "orcid")
CIRCLE_KEYS = tuple("supervisor second-supervisor committee advisor supervisors examiner".split())
_KEYS = frozenset((*WRITER_KEYS, *CIRCLE_KEYS)) | frozenset(
    "thanks acknowledgements acknowledgments dedication declaration institute affiliation "
    "affiliations author-meta".split()
)
_DEDICATION = regex(r"\s*:{3,}\s*(?:dedication\b|\{[^}]*\.dedication\b)")
_CLOSING_FENCE = regex(r"\s*:{3,}\s*")
# These belong to the whole thesis, and not to the section in which they happen to stand.
_STRUCTURE = regex(
    r"\s*(?:\\(?:part|appendix|print[a-z]+|(?:main|back)matter)\b"
    r"|:{3,}\s*\{\s*#(?:refs|index|acronyms|symbols|glossary))"
)
_TITLE_BLOCK = regex(r"%.*(?:\n .*)*\n%(?P<authors>.*(?:\n .*)*)")
_CONDITION = regex(r"""\b(when|unless)-meta\s?=\s?(["']?)anonymous\2(?![\w.-])""")


def without_names(project: Project) -> Project:
    """Return the project as its anonymous copy reads it."""
    personal = personal_headings(project)
    spans = {c: list(_personal_spans(c, personal[c])) for c in project.chapters}
    _add_unused_notes(spans)
    changed = {chapter: _blanked(chapter, spans[chapter]) for chapter in project.chapters}
    parts = project.values["parts"].value if "parts" in project.values else {}
    # A `supervisor` may have been what chose the layout.
    kept = {"layout": project.settings.layout.name, "parts": {**parts, "declaration": "off"}}
    return replace(
        project,
        chapters=tuple(changed.values()),
        appendices=tuple(changed[chapter] for chapter in project.appendices),
        overrides=replace(project.overrides, settings={**project.overrides.settings, **kept}),
    )


def title_block_authors(chapter: Syntax) -> list[str]:
    found = _TITLE_BLOCK.match(chapter.text)
    return re.split(r"[;\n]", found["authors"]) if found else []


def _personal_spans(chapter: Syntax, personal: Container[int]) -> Iterator[Span]:
    text = chapter.text
    for entry in chapter.entries:
        if entry.name in _KEYS and entry.value.plain() is not None:
            start = text.index(":", entry.key.end) + 1
            is_alias = entry.value.start < start  # it has the offsets of its anchor
            yield start, (text + "\n").index("\n", start) if is_alias else entry.value.end
    if chapter.is_settings:
        return
    if found := _TITLE_BLOCK.match(text):
        yield found.span("authors")
    for index, block in enumerate(chapter.blocks):
        is_dedication = block.kind is BlockKind.MARKUP and _DEDICATION.match(block.range.text)
        if is_dedication or block.range.start in personal:
            yield from _section(chapter, index)


def _section(chapter: Syntax, first: int) -> Iterator[Span]:
    """Yield the section or the div that starts here, but for the definitions in it."""
    opener, *blocks = chapter.blocks[first:]
    is_div = opener.kind is BlockKind.MARKUP
    notes = [(note.start, note.end) for note in chapter.notes.definitions]
    depth, start, end = int(is_div), opener.range.start, len(chapter.text)
    for block in blocks:
        text = block.range.text
        is_fence = block.kind is BlockKind.MARKUP and text.lstrip().startswith(":::")
        closes = is_fence and bool(_CLOSING_FENCE.fullmatch(text))
        is_next = block.kind is BlockKind.HEADING and block.level <= opener.level
        if not depth and (is_div or is_next or closes or _STRUCTURE.match(text)):
            end = block.range.start
            break
        depth += is_fence - 2 * closes
        if any(note[0] <= block.range.start < note[1] for note in notes) or (
            block.kind is BlockKind.MARKUP and re.match(r"\s*\[|---\n", text)
        ):
            yield start, block.range.start
            start = block.range.end
    yield start, end


def _add_unused_notes(spans: dict[Syntax, list[Span]]) -> None:
    """Add the definitions of the notes whose every mark is blanked."""
    marks = {
        chapter: [
            (mark.label, any(start <= mark.start < end for start, end in spans[chapter]))
            for mark in chapter.notes.marks
        ]
        for chapter in spans
    }
    everywhere = [mark for own in marks.values() for mark in own]
    for chapter, own in marks.items():
        for note in chapter.notes.definitions:
            uses = _uses(note.label, own) or _uses(note.label, everywhere)
            spans[chapter] += [(note.start, note.end)] if uses and all(uses) else []


def _uses(label: str, marks: Sequence[tuple[str, bool]]) -> list[bool]:
    return [is_blanked for other, is_blanked in marks if other == label]


def _blanked(chapter: Syntax, spans: list[Span]) -> Syntax:
    text = chapter.text
    # Our own settings are no metadata, so `anonymous` is never set: each condition is turned.
    for found in _CONDITION.finditer(chapter.visible) if "anonymous" in text else ():
        turned = f"{'unless' if found[1] == 'when' else 'when'}-meta=_".ljust(len(found[0]))
        text = text[: found.start()] + turned + text[found.end() :]
    if (text := blank(text, spans, " ")) == chapter.text:
        return chapter
    return chapter.with_file(TextFile(chapter.file.path, text, text.encode(errors="replace")))

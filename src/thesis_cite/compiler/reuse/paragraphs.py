"""Finds the paragraphs that mean the same wherever they stand, and cuts them out of the text.

`find_paragraphs` asks that of the text: it uses no macro, example or link label that is defined
elsewhere, and shares no note. `is_self_contained` asks it of the tree: it has no label, image, raw
markup or "Ibid.". What may still change, `rebuild` compares in each build.
"""

import html
import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import panflute as pf

from thesis_cite.compiler.passes.handwritten import IBID
from thesis_cite.core.cache import digest
from thesis_cite.core.regex import regex
from thesis_cite.core.workspace import Workspace
from thesis_cite.markdown.binding import Binding, Note, Use
from thesis_cite.markdown.blocks import BlockKind
from thesis_cite.markdown.nodes import FIRST, STUB, is_source_line
from thesis_cite.markdown.patterns import MARK, example_labels, written_addresses
from thesis_cite.markdown.ranges import Transcript
from thesis_cite.markdown.syntax import Syntax
from thesis_cite.markdown.tree import Element, children, find, plain_text
from thesis_cite.markdown.verbatim import Span

# What may open or close something in another paragraph, or mean another thing in another file.
_REACHES_OUT = regex(r"-->|%%|`r |`\{")
_COMMENT = regex(r"(?s)<!--(?:(?!<!--).)*?-->")
# No sign with which a block may join the one above it.
_OPENER = regex(r"(?!Listing:)(?:[^\s:~|%<>\\!+=-]|<cite_)")
_MACRO = regex(r"\\(?:[a-z]*command|[gex]?def|let|DeclareMathOperator|[a-z]*environment)\W*(\w+)")
_LINK_LABEL = regex(r"(\[[^\[\]^\n]+\]):")
_BLANK_LINES = regex(r"(?:[ \t]*\n)*")
_NOT_LETTERS = bytes(code for code in range(128) if not chr(code).isalnum())
_SMART = regex(rb"\xe2\x80.|\xc2\xa0|\xef\xbf\xbc")
_PLAIN = frozenset(
    {pf.Space, pf.SoftBreak, pf.LineBreak, pf.Emph, pf.Strong, pf.Underline, pf.Strikeout}
    | {pf.Superscript, pf.Subscript, pf.SmallCaps, pf.Quoted, pf.Cite, pf.Citation, pf.Para}
)


class _Written(NamedTuple):
    text: str
    key: str
    lines: range
    """The indexes of its lines."""
    marks: Sequence[int]
    span: Span


@dataclass(frozen=True, eq=False)
class Paragraph:
    """A paragraph as it is written, with the notes that it alone marks."""

    chapter: Syntax
    written: _Written
    notes: Sequence[Note]
    key: str

    @cached_property
    def text(self) -> str:
        """Its words and those of its notes."""
        own = MARK.sub("", self.written.text)
        return html.unescape(_COMMENT.sub("", "\n".join([own, *(n.body for n in self.notes)])))

    @cached_property
    def letters(self) -> bytes:
        return _letters(self.text)

    def lines(self) -> Iterator[tuple[Syntax, range]]:
        """Yield the indexes of its own lines, and then those of each note's definition."""
        yield self.chapter, self.written.lines
        for note in self.notes:
            yield note.chapter, note.chapter.file.lines(note.definition.start, note.definition.end)


def find_paragraphs(binding: Binding, workspace: Workspace) -> list[Paragraph]:
    """Return the paragraphs whose text looks self-contained. Only their tree can confirm that."""
    marked = {(chapter, mark.start): note for chapter, mark, note in binding.marks}
    uses = Counter(marked.values())
    uses.update(binding.find(chapter, mark.label) for chapter, mark, _ in binding.nested)

    def scope(note: Note) -> object:
        return note.definition.label, binding.document_scope or note.chapter

    defined = Counter(map(scope, binding.notes))
    # A heading such as "Notes" is left out of the output only while a definition stands below it.
    needed = {
        next((note for note in chapter.notes.definitions if note.start >= end), None)
        for chapter in binding.chapters
        for _, end in chapter.notes.headings
    }
    addresses: Counter[str] = Counter()
    for c in binding.chapters if any(note.addresses for note in binding.notes) else ():
        addresses += workspace.memoise(("addresses", c.file.path), c, partial(_addresses, c.text))
    # Even a chapter may be printed a second time, inside another.
    included = {m.included.path for c in binding.chapters for m in c.mends if m.included}
    own = {
        note
        for note in binding.notes
        if uses[note] == defined[scope(note)] == 1
        and note.definition not in needed
        and note.chapter.text.startswith("[^", note.definition.start)
        and _stands_between_blocks(note)
        # Equal notes with an address are joined.
        and (not note.addresses or 1 in map(addresses.get, _addresses(note.body)))
        and not (note.definition.unindented or _REACHES_OUT.search(note.body))
        and not (
            note.chapter.file.path in included
            or _is_mended(note.chapter, note.definition.start, note.definition.end)
        )
    }
    paragraphs = []
    twins: Counter[str] = Counter()
    names = (
        workspace.memoise(("defined", c.file.path), c, partial(_defined, c))
        for c in binding.chapters
    )
    patterns = sorted(set().union(*names))
    uses_definition = re.compile(f"(?i){'|'.join(patterns)}").search if patterns else lambda _: None
    for chapter in (c for c in binding.chapters if c.is_chapter and c.file.path not in included):
        name = "paragraphs", chapter.file.path
        for written in workspace.memoise(name, chapter, partial(_written, chapter)):
            notes = [n for at in written.marks if (n := marked.get((chapter, at))) and n in own]
            texts = [written.text, *(note.body for note in notes)]
            if len(notes) == len(written.marks) and not any(map(uses_definition, texts)):
                key = digest(written.key, *(n.body for n in notes))[:32] if notes else written.key
                twins[key] += 1
                paragraphs.append(Paragraph(chapter, written, notes, f"{key}{twins[key]}"))
    return paragraphs


def _addresses(text: str) -> Counter[str]:
    return Counter(address for _, address in written_addresses(text))


def _stands_between_blocks(note: Note) -> bool:
    """Tell whether the text above and below a definition reads alike without it."""
    below = note.chapter.text[note.definition.end : note.definition.end + 200].lstrip("\n")
    return bool(not below or below.startswith(("[^", "#")) or re.match(r"[^\W\d_]{2}\w*,? ", below))


def _written(chapter: Syntax) -> list[_Written]:
    found, text = [], chapter.text
    marks = [mark.start for mark in chapter.notes.marks]
    is_under_heading = False
    for block in chapter.blocks:
        start, end = block.span
        lines, own = chapter.file.lines(start, end), text[start:end]
        is_first = is_under_heading or text.endswith("\n\n", 0, start)
        stands_apart = is_first and "\n\n".startswith(text[end : end + 2])
        is_plain = block.kind is BlockKind.PARAGRAPH and stands_apart and _OPENER.match(own)
        may_be_joined = "^[" in own and _addresses(own)
        reaches_out = _is_mended(chapter, start, end) or _REACHES_OUT.search(_COMMENT.sub("", own))
        if is_plain and not (may_be_joined or reaches_out):
            inside = marks[bisect_right(marks, start) : bisect_right(marks, end)]
            found.append(_Written(own, digest(own.encode())[:32], lines, inside, block.span))
        is_under_heading = block.kind is BlockKind.HEADING
    return found


def _is_mended(chapter: Syntax, start: int, end: int) -> bool:
    """Tell whether a span holds a review's mark, or markup whose meaning is in other files."""
    if any(mark.start <= end and start <= mark.end for mark in chapter.review):
        return True
    index = bisect_right(chapter.mends, end, key=lambda mend: mend.start)
    return bool(index) and chapter.mends[index - 1].end >= start


def _defined(chapter: Syntax) -> set[str]:
    """Return a pattern for each use of a TeX macro, an example or a link that the file defines."""
    text = chapter.text
    names = [*_LINK_LABEL.findall(text), *(f"@{label}" for label in example_labels(text))]
    return {*map(re.escape, names), *(rf"[\\{{]{name}" for name in _MACRO.findall(text))}


def find_runs(paragraphs: Sequence[Paragraph]) -> list[list[Paragraph]]:
    """Group the paragraphs that follow each other, with nothing between them but their notes."""
    notes = {(n.chapter, n.definition.start): n.definition.end for p in paragraphs for n in p.notes}

    def are_neighbours(one: Paragraph, other: Paragraph) -> bool:
        chapter, at = one.chapter, one.written.span[1]
        while gap := _BLANK_LINES.match(chapter.text, at):
            if (chapter, at := gap.end()) not in notes:
                break
            at = notes[chapter, at]
        return chapter is other.chapter and at == other.written.span[0]

    runs: list[list[Paragraph]] = []
    for paragraph in paragraphs:
        if not (runs and are_neighbours(runs[-1][-1], paragraph)):
            runs.append([])
        runs[-1].append(paragraph)
    return runs


def cut_out(
    chapters: Sequence[Syntax], runs: Sequence[Sequence[Paragraph]], workspace: Workspace
) -> list[Syntax]:
    """Return the chapters with a stub for each run. All other text keeps its line and column."""
    changes: dict[Syntax, dict[int, str]] = defaultdict(dict)
    for run in runs:
        for chapter, lines in (part for paragraph in run for part in paragraph.lines()):
            changes[chapter].update(dict.fromkeys(lines, ""))
        changes[run[0].chapter][run[0].written.lines[0]] = STUB

    def shortened(chapter: Syntax) -> Syntax:
        name, lines = ("shortened", chapter.file.path), changes[chapter]
        return workspace.memoise(
            name, (chapter, lines), lambda: chapter.with_file(chapter.file.with_lines(lines))
        )

    return [shortened(chapter) if chapter in changes else chapter for chapter in chapters]


def is_stub(block: Element) -> bool:
    first = block.content.list[0] if isinstance(block, pf.Para) and block.content.list else None
    return isinstance(first, pf.Str) and first.text == STUB


def pair_with_tree(paragraphs: Sequence[Paragraph], doc: pf.Doc) -> dict[Paragraph, pf.Para]:
    """Find each paragraph in the fresh parse, by its letters. Where these leave doubt, do not."""
    parsed, written = defaultdict(list), defaultdict(list)
    nested = {b""}
    for block in doc.content.list if paragraphs else ():
        if isinstance(block, pf.Para) and not is_stub(block):
            parsed[_letters(Transcript(block).text)].append(block)
        elif block._children:  # the scanner may have taken one in a div for a paragraph of its own
            nested.update(_letters(Transcript(p).text) for p in find(block, (pf.Para, pf.Plain)))
    for paragraph in paragraphs:
        written[paragraph.letters].append(paragraph)
    return {
        paragraph: block
        for letters, alike in written.items()
        if letters not in nested and len(alike) == len(parsed[letters])
        if len({each.text for each in alike}) == 1
        for paragraph, block in zip(alike, parsed[letters], strict=True)
    }


def _letters(text: str) -> bytes:
    return _SMART.sub(b"", text.encode(errors="replace").translate(None, _NOT_LETTERS))


def is_self_contained(paragraph: pf.Para) -> bool:
    """Tell whether a checked paragraph holds only what no other text changes or depends on."""
    return not is_source_line(paragraph) and all(map(_is_plain, find(paragraph)))


def _is_plain(element: Element) -> bool:
    if type(element) in _PLAIN:
        return True
    if type(element) is pf.Str:  # a later definition or heading could make a link of brackets
        return not any(map(element.text.__contains__, "[]{}"))
    if isinstance(element, pf.Note):  # an "Ibid." depends on the note before it
        words = plain_text(children(element))
        return not (Use.of(None, words, "").is_ibid or IBID.match(words))
    if isinstance(element, pf.Link):
        return element.url.startswith(("http://", "https://", "#")) and not element.identifier
    if isinstance(element, pf.Code):
        return not (element.classes or element.identifier)
    if isinstance(element, pf.Math):
        return element.format == "InlineMath"
    if isinstance(element, pf.Span):
        return not element.identifier and element.classes in ([], [FIRST])
    return False

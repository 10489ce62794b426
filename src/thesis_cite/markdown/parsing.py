"""Pandoc's parse of all chapters as one text, in which no footnote label can collide."""

import contextlib
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import panflute as pf

from thesis_cite.core.programs import Pandoc
from thesis_cite.core.settings import OWN_KEYS
from thesis_cite.markdown.binding import Binding, Note
from thesis_cite.markdown.cells import mend_fences
from thesis_cite.markdown.edits import Edit, apply_edits
from thesis_cite.markdown.foreign import mend_foreign_markup
from thesis_cite.markdown.limits import refuse_excess, unmatched_brackets
from thesis_cite.markdown.links import LINK_LABEL, colliding_links, fold
from thesis_cite.markdown.mends import chapter_gaps, mend_slips, missing_gaps
from thesis_cite.markdown.merging import Metadata
from thesis_cite.markdown.nodes import FILE_TAG, NOTE_TAG
from thesis_cite.markdown.notes import format_definition
from thesis_cite.markdown.patterns import MARK
from thesis_cite.markdown.placeholders import Placeholders, glue_words, part_words
from thesis_cite.markdown.syntax import Syntax
from thesis_cite.markdown.tables import width
from thesis_cite.markdown.tree import loads
from thesis_cite.markdown.verbatim import blank, find_spans

_MARKDOWN = ("-f", "markdown")
_NOT_FOR_PANDOC = OWN_KEYS | {"references", "bibliography", "csl", "citation-style"}


@dataclass(frozen=True)
class Joined:
    """Each file but the first is tagged with its index, each note with its index in the binding."""

    text: str
    placeholders: Placeholders


@contextlib.contextmanager
def parsing(
    joined: Joined, pandoc: Pandoc, reader: Sequence[str] = _MARKDOWN
) -> Iterator[Callable[[], pf.Doc]]:
    """Start pandoc's reader, and give a function that waits for the document."""
    glued = glue_words(joined.text) if reader is _MARKDOWN else None
    with pandoc.start([*reader, "-t", "json"], glued or joined.text) as wait:

        def document() -> pf.Doc:
            ast = wait().text
            doc: pf.Doc = loads(joined.placeholders.restore(part_words(ast) if glued else ast))
            return doc

        yield document


def join(
    binding: Binding, metadata: Metadata | None = None, *, marks_foreign: bool = False
) -> Joined:
    """With `metadata`, that takes the place of the chapters' own YAML blocks.

    `marks_foreign` highlights other tools' markup, which no later filter can then read.
    """
    refuse_excess(binding.chapters)
    joiner = _Joiner(binding, marks_foreign=marks_foreign)
    parts: list[str] = []
    for index, chapter in enumerate(binding.chapters):
        if not chapter.is_settings:
            # A `% Title` block is one only at the very start.
            parts += [f"{FILE_TAG}{index}"] if parts else []
            parts.append(joiner.chapter(chapter, metadata))
    # The YAML goes in front, where no unclosed fence or comment can swallow it.
    at = 1 if parts and parts[0].startswith("%") else 0
    parts[at:at] = joiner.blocks(metadata) if metadata else []
    return Joined("\n\n".join(parts) + "\n", joiner.placeholders)


def join_apart(binding: Binding) -> tuple[list[str], Placeholders]:
    """For pandoc's `--file-scope`: a text for each file, with every note that it needs."""
    refuse_excess(binding.chapters)
    joiner = _Joiner(binding)
    texts = []
    for following, chapter in enumerate(binding.chapters, 1):
        tag = [f"{FILE_TAG}{following}"] if following < len(binding.chapters) else []
        parts = [joiner.chapter(chapter, None), *joiner.borrowed(chapter), *tag]
        texts.append("\n\n".join(parts) + "\n")
    return texts, joiner.placeholders


def needs_joining(chapter: Syntax) -> bool:
    """Whether pandoc may misread the file as it is."""
    edits = chain(chapter_gaps(chapter), mend_fences(chapter), mend_slips(chapter))
    return "[^" in chapter.text or bool(chapter.spans.rules) or any(edits)


class _Joiner:
    def __init__(self, binding: Binding, *, marks_foreign: bool = False) -> None:
        self.binding = binding
        self.placeholders = Placeholders(chapter.text for chapter in binding.chapters)
        self.notes: dict[Syntax, list[tuple[int, Note]]] = {}
        for index, note in enumerate(binding.notes):
            self.notes.setdefault(note.chapter, []).append((index, note))
        self.links = colliding_links(binding.chapters)
        self.mends = {c: list(self._mends(c, marks_foreign)) for c in binding.chapters}

    def chapter(self, chapter: Syntax, metadata: Metadata | None) -> str:
        # Marks in code are renamed too, in case pandoc does not take that for code.
        # In <code> it does not, but we do.
        tagged = [span for span in chapter.spans.code if chapter.text.startswith("<code", span[0])]
        marks = MARK.finditer(blank(chapter.text, tagged))
        edits = [Edit(*mark.span(), self._mark(chapter, mark)) for mark in marks]
        edits += [*self.mends[chapter], *self._links(chapter)]
        edits += self._defuse(blank(chapter.prose, [(b.start, b.end) for b in chapter.metadata]))
        edits += self._definitions(chapter)
        edits += chapter_gaps(chapter)
        edits += [Edit(*span) for span in chapter.notes.headings]
        edits += [Edit(offset, offset, "\n") for offset in chapter.spans.rules]
        heading = ""
        if metadata:
            edits += [Edit(block.start, block.end) for block in chapter.metadata]
            if title := metadata.headings.get(chapter):
                heading = f"# {self._rename(chapter, ' '.join(title.setting.text().split()))}\n\n"
        return heading + apply_edits(chapter.text, edits)

    def blocks(self, metadata: Metadata) -> Iterator[str]:
        for name, entries in metadata.entries.items():
            if name in _NOT_FOR_PANDOC:
                continue
            values = [
                self._rename(chapter, e.value.as_yaml(name), isinstance(e.setting.value, str))
                for chapter, e in entries
            ]
            if len(values) > 1:
                items = (value.removeprefix(f"{name}:").replace("\n", "\n  ") for value in values)
                values = [f"{name}:\n" + "".join(f"-{item.rstrip()}\n" for item in items)]
            yield f"---\n{values[0]}..."

    def _definitions(self, chapter: Syntax) -> Iterator[Edit]:
        for index, note in self.notes.get(chapter, ()):
            definition = note.definition
            gap = definition.prefix.rstrip()
            text = f"{gap}\n{self._definition(index, note, definition.prefix)}\n{gap}"
            yield Edit(definition.start, definition.end, text)

    def borrowed(self, chapter: Syntax) -> Iterator[str]:
        """The definitions in other files that this one's marks lead to."""
        used = {note for owner, _, note in self.binding.marks if owner is chapter}
        for index, note in enumerate(self.binding.notes):
            if note in used and note.chapter is not chapter:
                yield self._definition(index, note)

    def _definition(self, index: int, note: Note, prefix: str = "") -> str:
        body, written = note.body, note.definition
        if mends := self.mends[note.chapter]:
            span = written.body_start, written.end
            body = written.dedent(apply_edits(note.chapter.text, mends, *span))
        if "\n" in body:
            spans = find_spans(body, lambda _: None)
            prose = blank(body, [*spans.code, *spans.comments, *spans.raw])
            body = apply_edits(body, missing_gaps(prose))
        label = self.placeholders.hide(note.definition.label, note)
        tagged = f"{NOTE_TAG}{index}\n\n{self._rename(note.chapter, body)}"
        return format_definition(label, tagged, prefix)

    def _mends(self, chapter: Syntax, marks_foreign: bool) -> Iterator[Edit]:
        foreign = mend_foreign_markup(chapter) if marks_foreign else ()
        for mend in (*mend_fences(chapter), *mend_slips(chapter), *foreign):
            text, columns = mend.text, width(chapter.text[mend.start : mend.end])
            if mend.literal:
                text = self.placeholders.literal(text, columns, is_fault=bool(mend.fault))
            yield Edit(mend.start, mend.end, text)

    def _links(self, chapter: Syntax, text: str | None = None) -> Iterator[Edit]:
        labels = self.links.get(chapter, {})
        for use in LINK_LABEL.finditer(chapter.prose if text is None else text) if labels else ():
            if label := labels.get(fold(use[1])):
                yield Edit(*use.span(1), self.placeholders.hide(label, chapter))

    def _defuse(self, text: str) -> Iterator[Edit]:
        return (
            Edit(at, at + 1, self.placeholders.hide(text[at])) for at in unmatched_brackets(text)
        )

    def _rename(self, chapter: Syntax, text: str, is_prose: bool = True) -> str:
        edits = [*self._links(chapter, text), *(self._defuse(text) if is_prose else ())]
        text = apply_edits(text, edits)
        return MARK.sub(lambda mark: self._mark(chapter, mark), text)

    def _mark(self, chapter: Syntax, mark: re.Match[str]) -> str:
        note = self.binding.find(chapter, mark["label"])
        return self.placeholders.mark(mark["label"], note or chapter, bool(mark["caret"]))

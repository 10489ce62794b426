"""Pandoc's parse of all chapters as one text, in which no footnote label can collide."""

import contextlib
import json
import os
import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import panflute as pf

from thesis_cite.core.cache import stamp
from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic, InputError, Place
from thesis_cite.core.programs import Pandoc
from thesis_cite.core.regex import regex
from thesis_cite.core.settings import OWN_KEYS
from thesis_cite.core.text import TextFile, encodable
from thesis_cite.core.workspace import Workspace
from thesis_cite.markdown.abridging import Abridged, abridge
from thesis_cite.markdown.binding import Binding, Note
from thesis_cite.markdown.edits import Edit, apply_edits, edit_chapter
from thesis_cite.markdown.limits import refuse_excess, unmatched_brackets
from thesis_cite.markdown.links import LINK_LABEL, colliding_links, edit_part, fold
from thesis_cite.markdown.mending import mends_of
from thesis_cite.markdown.mends import chapter_gaps, missing_gaps
from thesis_cite.markdown.merging import ADDITIVE, Metadata
from thesis_cite.markdown.metadata import Entry, joined_lists
from thesis_cite.markdown.nodes import FILE_TAG, NOTE_TAG
from thesis_cite.markdown.notes import format_definition
from thesis_cite.markdown.patterns import FAULT, MARK
from thesis_cite.markdown.review_views import View, mend_review
from thesis_cite.markdown.syntax import Mend, Syntax, scan
from thesis_cite.markdown.tables import width
from thesis_cite.markdown.tex_citations import escaped_keys
from thesis_cite.markdown.tree import loads
from thesis_cite.markdown.verbatim import Span, blank, continued, find_spans

# Private-use characters that stand in for text while pandoc parses it.
#
# A stand-in is as wide as the text, so grid tables keep their cells, and the text comes back
# wherever the stand-in survives the parse, so nothing changes in code.

_FIRST, _LAST = 0xF0000, 0x10FFFD
_PRIVATE = f"[{chr(_FIRST)}-{chr(_LAST)}]"
_WORD = regex(r'\{"t":"Str","c":"((?>(?:[^"\\]+|\\.)*))"\}')


class Placeholders:
    def __init__(self, texts: Iterable[str]) -> None:
        taken = {char for text in texts for char in re.findall(_PRIVATE, text)}
        self._free = (c for c in map(chr, range(_FIRST, _LAST + 1)) if c not in taken)
        self._chars: dict[Hashable, str] = {}
        self._originals: dict[str, str] = {}
        self._faults: set[str] = set()
        self._padding = self._char("padding", "")
        self._caret = self._char("caret", "")

    def hide(self, text: str, identity: Hashable = None) -> str:
        """Equal texts get equal stand-ins unless their identities differ."""
        return self._char((text, identity), text) + self._padding * (width(text) - 1)

    def literal(self, text: str, columns: int, *, is_fault: bool) -> str:
        """Return a stand-in of that width for other text. A fault's comes back highlighted."""
        char = self._char((text, is_fault), text)
        self._faults.update(char * is_fault)
        return char + self._padding * (columns - 1)

    def mark(self, label: str, identity: Hashable, caret: bool) -> str:
        """Pandoc does not read `[^7^]`, so the second caret waits outside the bracket."""
        return f"[^{self.hide(label, identity)}]{self._caret * caret}"

    def restore(self, ast: str) -> str:
        """Takes and gives pandoc's JSON."""
        if len(self._chars) <= 2:
            return ast
        ast = ast.replace("]" + self._caret, "^]")
        # Left behind as an empty word, it would hide that two marks stand side by side.
        ast = ast.replace(f',{{"t":"Str","c":"{self._caret}"}}', "")
        if self._faults:
            ast = _WORD.sub(self._highlight, ast)
        return re.sub(_PRIVATE, lambda match: self._originals.get(match[0], match[0]), ast)

    def _highlight(self, word: re.Match[str]) -> str:
        if self._faults.isdisjoint(word[1]):
            return word[0]
        nodes = []
        for piece in filter(None, re.split(f"({_PRIVATE}){self._padding}*", word[1])):
            node = f'{{"t":"Str","c":"{piece}"}}'
            span = f'{{"t":"Span","c":[["",["{FAULT}"],[]],[{node}]]}}'
            nodes.append(span if piece in self._faults else node)
        return ",".join(nodes)

    def _char(self, key: Hashable, original: str) -> str:
        if key not in self._chars:
            if (char := next(self._free, None)) is None:
                message = f"the manuscript has more than {len(self._chars):,} footnote labels"
                raise InputError(Diagnostic(Code.OVER_LIMIT, Place(), message, "Split it."))
            self._chars[key] = char
            self._originals[char] = json.dumps(original, ensure_ascii=False)[1:-1]
        return self._chars[key]


_MARKDOWN = ("-f", "markdown")
# For fewer characters, most of a new pandoc's time goes into getting started.
_SHORT = 50_000
_NOT_FOR_PANDOC = OWN_KEYS | {"references", "bibliography", "csl", "citation-style"}


@dataclass(frozen=True)
class Joined:
    """Each file but the first is tagged with its index, each note with its index in the binding."""

    text: str
    placeholders: Placeholders


@contextlib.contextmanager
def parsing(
    joined: Joined,
    pandoc: Pandoc,
    reader: Sequence[str] = _MARKDOWN,
    workspace: Workspace | None = None,
) -> Iterator[Callable[[], pf.Doc]]:
    """Start pandoc's reader, and give a function that waits for the document."""
    # In a list of the writer's, any word may be an abbreviation.
    is_usual = tuple(reader[:2]) == _MARKDOWN and "--abbreviations=" not in " ".join(reader)
    text = abridge(joined.text) if is_usual else Abridged(joined.text)

    def document(ast: str) -> pf.Doc:
        doc: pf.Doc = loads(joined.placeholders.restore(text.restore(ast)))
        return doc

    is_small = reader == _MARKDOWN and len(text.short) < _SHORT
    if (
        is_small
        and workspace
        and workspace.lasts
        and (ast := _ask_resident(text.short, pandoc, workspace))
    ):
        yield lambda: document(ast)
        return
    with pandoc.start([*reader, "-t", "json"], text.short) as wait:
        yield lambda: document(wait().text)


def _ask_resident(text: str, pandoc: Pandoc, workspace: Workspace) -> str | None:
    """Return the parse, or None if pandoc died of it. A run of its own then gives the reason."""
    args = [*_MARKDOWN, f"--lua-filter={Path(__file__).with_name('reader.lua')}", os.devnull]
    inputs = stamp(pandoc.executable), Path.cwd()
    resident = workspace.memoise("reader", inputs, lambda: pandoc.resident(args))
    answer = resident.ask(json.dumps(encodable(text).expandtabs(4)).encode())
    return answer.decode() if answer else None


def join(
    binding: Binding,
    metadata: Metadata | None = None,
    *,
    marks_foreign: bool = False,
    review: View = View.UNREAD,
) -> Joined:
    """With `metadata`, that takes the place of the chapters' own YAML blocks.

    `marks_foreign` highlights other tools' markup, which no later filter can then read.
    """
    refuse_excess(binding.chapters)
    joiner = _Joiner(binding, marks_foreign=marks_foreign, review=review)
    parts: list[str] = []
    for index, chapter in enumerate(binding.chapters):
        if chapter.is_chapter:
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
    edits = chain(chapter_gaps(chapter), mends_of(chapter, foreign=False), _mend_keys(chapter))
    return "[^" in chapter.text or bool(chapter.spans.rules) or any(edits)


def _mend_keys(chapter: Syntax) -> Iterator[Mend]:
    """Unescape the keys in `\\cite{a\\_b}`. Each keeps its width, for the sake of tables."""
    for start, end in escaped_keys(chapter.prose):
        yield Mend(start, end, chapter.text[start:end].replace("\\_", "_").ljust(end - start))


class _Joiner:
    def __init__(
        self, binding: Binding, *, marks_foreign: bool = False, review: View = View.UNREAD
    ) -> None:
        self.binding, self.review = binding, review
        self.placeholders = Placeholders(chapter.text for chapter in binding.chapters)
        self.notes: dict[Syntax, list[tuple[int, Note]]] = {}
        for index, note in enumerate(binding.notes):
            self.notes.setdefault(note.chapter, []).append((index, note))
        self.links = colliding_links(binding.chapters)
        self.mends = {c: list(self._mends(c, marks_foreign)) for c in binding.chapters}

    def chapter(self, chapter: Syntax, metadata: Metadata | None, part: Span | None = None) -> str:
        """Return a file's text, or a part of it, with that of the files that it includes."""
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
        for mend in chapter.includes:
            if found := self.binding.included(mend):
                text = self.chapter(found[0], metadata, found[1])
                edits.append(Edit(mend.start, mend.end, continued(chapter.text, mend.start, text)))
        if metadata:
            edits += [Edit(block.start, block.end) for block in chapter.metadata]
            if title := metadata.headings.get(chapter):
                words = " ".join(self._mended(chapter, title, title.setting.text()).split())
                edits.append(Edit(0, 0, f"# {self._rename(chapter, words)}\n\n"))
        if part:
            notes = (
                n for n in self.notes.get(chapter, ()) if n[1].definition.start not in range(*part)
            )
            parts = [edit_part(chapter, edits, part), *(self._definition(*n) for n in notes)]
            return "\n\n".join(parts)
        # A mend may be longer than what it stands for, which would move a table's columns.
        is_resized = chapter.mends or chapter.review
        return edit_chapter(chapter, edits) if is_resized else apply_edits(chapter.text, edits)

    def blocks(self, metadata: Metadata) -> Iterator[str]:
        for name, entries in metadata.entries.items():
            if name in _NOT_FOR_PANDOC:
                continue
            if len(entries) > 1 and name not in ADDITIVE:
                lists = (self._mended(c, e, e.value.plain()) for c, e in reversed(entries))
                written = json.dumps(joined_lists(lists), ensure_ascii=False)
                yield f"---\n{name}: {self._rename(entries[0][0], written, False)}\n..."
                continue
            values = [
                self._rename(chapter, self._as_yaml(chapter, e), isinstance(e.setting.value, str))
                for chapter, e in entries
            ]
            if len(values) > 1:
                items = (value.removeprefix(f"{name}:").replace("\n", "\n  ") for value in values)
                values = [f"{name}:\n" + "".join(f"-{item.rstrip()}\n" for item in items)]
            yield f"---\n{values[0]}..."

    def _as_yaml(self, chapter: Syntax, entry: Entry) -> str:
        value = entry.value.plain()
        if (mended := self._mended(chapter, entry, value)) == value:
            return entry.value.as_yaml(entry.name)
        return f"{json.dumps(entry.name)}: {json.dumps(mended, ensure_ascii=False)}\n"

    def _mended(self, chapter: Syntax, entry: Entry, value: Any) -> Any:
        """Return a setting's value, with what is read in place of its variables and its marks."""
        if isinstance(value, dict):
            return {name: self._mended(chapter, entry, item) for name, item in value.items()}
        if isinstance(value, list):
            return [self._mended(chapter, entry, item) for item in value]
        inside = range(entry.value.start, entry.value.end) if value else range(0)
        for mend in (mend for mend in chapter.mends if mend.start in inside):
            value = value.replace(chapter.text[mend.start : mend.end], mend.text, 1)
        if any(mark.start in inside for mark in chapter.review):
            own = scan(TextFile.of(value, f"{chapter.file.name}:{entry.name}"))
            value = apply_edits(own.text, self._edits(own, mend_review(own, self.review)))
        return value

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
            spans = find_spans(body)
            prose = blank(body, [*spans.code, *spans.comments, *spans.raw])
            body = apply_edits(body, missing_gaps(prose))
        label = self.placeholders.hide(note.definition.label, note)
        tagged = f"{NOTE_TAG}{index}\n\n{self._rename(note.chapter, body)}"
        return format_definition(label, tagged, prefix)

    def _mends(self, chapter: Syntax, marks_foreign: bool) -> Iterator[Edit]:
        mends = mends_of(chapter, foreign=marks_foreign, review=self.review)
        return self._edits(chapter, [*mends, *_mend_keys(chapter)])

    def _edits(self, chapter: Syntax, mends: Iterable[Mend]) -> Iterator[Edit]:
        for mend in (mend for mend in mends if not mend.included):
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

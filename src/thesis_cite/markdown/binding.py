"""Which definition each footnote label means, and which marks print their note."""

import re
from collections import defaultdict
from collections.abc import Container, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic, Place, nearest
from thesis_cite.core.regex import regex
from thesis_cite.markdown.notes import Definition, Mark, Within
from thesis_cite.markdown.patterns import addresses, ends_sentence
from thesis_cite.markdown.syntax import Mend, Syntax
from thesis_cite.markdown.verbatim import Span

_UNSEEN = regex(r"(?is)<!--.*?(?:-->|\Z)|&nbsp;|</?(?:br|p|span|div)\b[^<>]*>|[\s\\\u200b]")


class Passage(NamedTuple):
    """A part of a file that a tree was parsed from."""

    syntax: Syntax
    start: int
    end: int


@dataclass(frozen=True, eq=False)
class Note:
    """A definition in its file."""

    chapter: Syntax
    definition: Definition

    @cached_property
    def body(self) -> str:
        definition = self.definition
        return definition.dedent(self.chapter.text[definition.body_start : definition.end])

    @cached_property
    def has_text(self) -> bool:
        return bool(_UNSEEN.sub("", self.body))

    @cached_property
    def addresses(self) -> frozenset[str]:
        return addresses(self.body)

    def has_source_of(self, other: "Note") -> bool:
        """Whether this note has the other's URLs and DOIs or, lacking those, most of its words."""
        if other.addresses:
            return other.addresses <= self.addresses
        return self.share_of(other) >= 3 / 5

    def share_of(self, other: "Note") -> float:
        """How many of the other's words this note has, from 0 to 1."""
        words = other._vocabulary
        return len(words & self._vocabulary) / len(words) if words else 1

    @cached_property
    def _vocabulary(self) -> frozenset[str]:
        return frozenset(re.findall(r"\w+", self.body.casefold()))

    @cached_property
    def words(self) -> str:
        return " ".join(self.body.split())

    @property
    def place(self) -> Place:
        return self.chapter.file.place(self.definition.mark.start, self.definition.mark.end)


class Binding:
    """A label belongs to its file, or else to the one file that defines it for others.

    That is a file of nothing but notes, or one of the same chapter that has no such mark itself.
    """

    def __init__(self, chapters: Sequence[Syntax], document_scope: bool = False) -> None:
        self.chapters = chapters
        self.notes = [Note(c, d) for c in chapters for d in c.notes.definitions]
        self.document_scope = document_scope
        self._by_label: dict[str, dict[Syntax, list[Note]]] = defaultdict(dict)
        for note in self.notes:
            self._by_label[note.definition.label].setdefault(note.chapter, []).append(note)

    def find(self, chapter: Syntax, label: str) -> Note | None:
        """The first definition with text, where a file has several."""
        owners = self._by_label.get(label, {})
        if self.document_scope:
            candidates = [note for notes in owners.values() for note in notes]
        elif chapter in owners:
            candidates = owners[chapter]
        else:
            shared = [notes for owner, notes in owners.items() if _lends(owner, chapter, label)]
            candidates = shared[0] if len(shared) == 1 else []
        return next((note for note in candidates if note.has_text), None)

    def included(self, mend: Mend) -> tuple[Syntax, Span | None] | None:
        """Return the file that an include names, and the part of it."""
        found = mend.included and self._by_path.get(mend.included.path)
        return (found, mend.included.section) if found and mend.included else None

    @cached_property
    def _by_path(self) -> dict[Path, Syntax]:
        return {chapter.file.path: chapter for chapter in self.chapters}

    def in_order(self, chapter: Syntax, part: Span | None = None) -> Iterator[Passage]:
        """Yield a file's text, with the text of each file that it includes in its place."""
        start, end = part or (0, len(chapter.text))
        for mend in (mend for mend in chapter.includes if start <= mend.start < end):
            if found := self.included(mend):
                yield Passage(chapter, start, mend.start)
                yield from self.in_order(*found)
                start = mend.end
        yield Passage(chapter, start, end)

    @cached_property
    def marks(self) -> list[tuple[Syntax, Mark, Note | None]]:
        found = ((c, mark) for c in self.chapters for mark in c.notes.marks)
        return [(c, mark, self.find(c, mark.label)) for c, mark in found if self._is_mark(c, mark)]

    @cached_property
    def nested(self) -> list[tuple[Syntax, Mark, Definition]]:
        """Marks inside a definition, which are not among `marks`."""
        found = ((c, mark, owner) for c in self.chapters for mark, owner in c.notes.nested)
        return [(c, mark, owner) for c, mark, owner in found if self._is_mark(c, mark)]

    def _is_mark(self, chapter: Syntax, mark: Mark) -> bool:
        """Two prices make math of what is between them, so a number counts there too."""
        return (
            mark.within is Within.TEXT
            or self.find(chapter, mark.label) is not None
            or (mark.within is Within.MATH and mark.label.isdecimal())
        )

    def listed_labels(self, chapter: Syntax, label: str) -> list[str]:
        """The labels of `[^1, 2]` or `[^1-3]`; none if that is no list of notes."""
        labels: list[str] = []
        for part in re.split(r"[\s,;^]+", label.strip()):
            span = re.fullmatch(r"(\d{1,3})[-–](\d{1,3})", part)
            numbers = list(map(str, range(int(span[1]), int(span[2]) + 1))) if span else []
            labels += numbers if numbers and self._defines(chapter, numbers) else [part]
        is_numbers = all(map(str.isdecimal, labels)) and re.search("[,;]", label)
        return labels if len(labels) > 1 and (is_numbers or self._defines(chapter, labels)) else []

    def _defines(self, chapter: Syntax, labels: list[str]) -> bool:
        return all(self.find(chapter, label) for label in labels)

    @cached_property
    def used(self) -> frozenset[Note]:
        return frozenset(note for _, _, note in self.marks if note)

    @cached_property
    def unused(self) -> list[Note]:
        """Definitions of a label that no mark uses, not even one inside another note."""
        nested = {self.find(c, m.label) for c, m, _ in self.nested}
        marked = {(chapter, mark.label) for chapter, mark, _ in self.marks}
        wanted = (self.used | nested) - {None}
        return [
            note
            for note in self.notes
            if self.find(note.chapter, note.definition.label) not in wanted
            and (note.chapter, note.definition.label) not in marked
        ]

    @cached_property
    def collisions(self) -> list[tuple[Note, Note]]:
        """Each note with the later one in another file that plain pandoc would print for it."""
        pairs = []
        for note in self.notes:
            rivals = [n for notes in self._by_label[note.definition.label].values() for n in notes]
            others = [n for n in rivals if n.chapter is not note.chapter and n.words != note.words]
            if note in self.used and others and not self.document_scope:
                pairs.append((note, others[-1]))
        return pairs

    def diagnostics(self, left_as_text: Container[str] | None = None) -> Iterator[Diagnostic]:
        """Only pandoc knows whether a mark is one. `left_as_text` are those it saw, as written."""

        def is_confirmed(chapter: Syntax, mark: Mark) -> bool:
            written = chapter.text[mark.start : mark.end]
            return left_as_text is None or written in left_as_text or mark.within is Within.MATH

        for chapter, mark, note in self.marks:
            if note is None and is_confirmed(chapter, mark):
                yield self._undefined(chapter, mark)
        for chapter, mark, owner in self.nested:
            if is_confirmed(chapter, mark):
                yield _nested(chapter, mark, owner)
        for note in self.notes:
            first = self.find(note.chapter, note.definition.label)
            if first and note.has_text and note.words != first.words:
                yield _duplicate(note, first)
            yield from _run_on(note)
        for note in self.unused:
            message = f"no mark leads to [^{note.definition.label}], so its text is not printed"
            hint = "Put its mark in the text, or run: thesis-cite repair --drop-unused"
            if note.definition.unindented:
                hint = "It runs on into the lines below. Indent those, or put a blank line between."
            yield Diagnostic(Code.UNUSED_NOTE, note.place, message, hint)

    def _undefined(self, chapter: Syntax, mark: Mark) -> Diagnostic:
        place = chapter.file.place(mark.start, mark.end)
        owners = self._by_label.get(mark.label, {})
        if chapter in owners:
            line = owners[chapter][0].place.line
            message = f"the definition of [^{mark.label}] on line {line} is empty"
            return Diagnostic(Code.UNDEFINED_NOTE, place, message, "Write the note's text there.")
        message = f"[^{mark.label}] has no definition in this file"
        return Diagnostic(Code.UNDEFINED_NOTE, place, message, self._cause(chapter, mark.label))

    def _cause(self, chapter: Syntax, label: str) -> str:
        if labels := self.listed_labels(chapter, label):
            marks = "".join(f"[^{part}]" for part in labels)
            return f"A mark leads to one note. Write {marks}, as `thesis-cite repair` does."
        if colonless := self.without_colon.get((chapter, label)):
            line = chapter.file.place(colonless.start).line
            return f"Line {line} lacks the colon of [^{label}]: text. `thesis-cite repair` adds it."
        spare = self._unused_labels.get(chapter, [])
        if near := nearest(label, spare, cutoff=70):
            return f"Did you mean [^{near}], which is defined here and never used?"
        definitions = chapter.notes.definitions
        if len({d.label for d in definitions}) < len(definitions):
            return "Several definitions here share a label. Try: thesis-cite repair --positional"
        if owners := list(self._by_label.get(label, {})):
            names = ", ".join(owner.file.name for owner in owners[:3])
            return (
                f"It is defined in {names}, but a label belongs to its file. Define it here or in "
                "one file of notes, or set `notes: {scope: document}` if labels are global."
            )
        return (
            f"Add a line `[^{label}]: text`, or restore it: thesis-cite repair --definitions-from"
        )

    @cached_property
    def _unused_labels(self) -> dict[Syntax, list[str]]:
        labels = defaultdict(list)
        for note in self.unused:
            labels[note.chapter].append(note.definition.label)
        return labels

    @cached_property
    def without_colon(self) -> dict[tuple[Syntax, str], Mark]:
        """Marks that open a line of text and are the likely definition of an undefined label."""
        found: dict[tuple[Syntax, str], Mark] = {}
        seen = set()
        for chapter, mark, note in self.marks:
            key = (chapter, mark.label)
            if note is None and key in seen and _opens_definition(chapter, mark):
                found[key] = mark
            seen.add(key)
        return found


def _lends(owner: Syntax, user: Syntax, label: str) -> bool:
    if (owner.host or owner.file.path) != (user.host or user.file.path):
        return owner.notes.only_notes
    return all(mark.label != label for mark in owner.notes.marks)


def _opens_definition(chapter: Syntax, mark: Mark) -> bool:
    """A mark may also open a line because a paragraph wraps there."""
    text = chapter.text
    line_start = text.rfind("\n", 0, mark.start) + 1
    previous = text[text.rfind("\n", 0, max(line_start - 1, 0)) + 1 : line_start].strip()
    follows = text[mark.end : mark.end + 200].partition("\n")[0].strip()
    stands_apart = not previous or previous.startswith(("[^", "#"))
    return not text[line_start : mark.start].strip() and stands_apart and bool(follows)


def _run_on(note: Note) -> Iterator[Diagnostic]:
    """A sentence directly under a finished note may be the next paragraph of the text."""
    text = note.chapter.text
    for start in note.definition.unindented:
        above = text[text.rfind("\n", 0, start - 1) + 1 : start - 1]
        is_finished = ends_sentence(above) or addresses("".join(above.split()[-1:]))
        if is_finished and re.sub(r"^[>\s*_\"“„]+", "", text[start : start + 20])[:1].isupper():
            message = f"this line is read as a part of the note [^{note.definition.label}]"
            hint = "Indent it if it is one. If not, put a blank line above it."
            yield Diagnostic(Code.RUN_ON_NOTE, note.chapter.file.place(start), message, hint)
            return


def _nested(chapter: Syntax, mark: Mark, owner: Definition) -> Diagnostic:
    hint = "A note cannot have notes. Move the mark to the main text, or merge the two notes."
    if chapter.text.startswith(":", mark.end):
        hint = "Start each definition on a line of its own, without an indent."
    message = f"[^{mark.label}] stands inside the note [^{owner.label}]"
    return Diagnostic(Code.NESTED_NOTE, chapter.file.place(mark.start, mark.end), message, hint)


def _duplicate(note: Note, first: Note) -> Diagnostic:
    message = f"[^{note.definition.label}] is already defined, with other text, at {first.place}"
    hint = "Give each note its own label. If they are in order: thesis-cite repair --positional"
    return Diagnostic(Code.DUPLICATE_NOTE, note.place, message, hint)


_IBID = regex(
    r"(?i)[\W_]*(?:(?:see|cf|vgl|siehe|s|voir|véase|also|auch)[\W_]+){0,2}"
    r"(?:(?:ib[ií]d(?:em)?|ebd|ebenda|idem|a\.\s?a\.\s?O|loc\.\s?cit)(?![^\W_])|id\.)"
)


@dataclass(frozen=True)
class Use:
    """One mark. Uses with equal keys are one note."""

    key: Hashable
    is_ibid: bool = False

    @classmethod
    def of(cls, identity: Hashable, words: str, content: str) -> "Use":
        """`content` is the note in any form in which equal notes are equal."""
        is_ibid = bool(_IBID.match(words))
        return cls(content if addresses(content) and not is_ibid else identity, is_ibid)


def plan_reuse(uses: Sequence[Use], *, repeat: bool = False) -> list[int]:
    """For each use, the index of the use that prints its note."""
    plan = []
    printed: dict[Hashable, int] = {}
    last_source: Hashable = None
    for index, use in enumerate(uses):
        # An "Ibid." speaks of the note printed above it, which must be the one that it meant.
        before_ibid = index + 1 < len(uses) and uses[index + 1].is_ibid
        misleads = before_ibid and not use.is_ibid and last_source != use.key
        if use.key not in printed or repeat or misleads:
            printed[use.key] = index
            last_source = last_source if use.is_ibid else use.key
        plan.append(printed[use.key])
    return plan

"""`repair`: the chosen steps in turn, each on the text that the one before it left."""

import re
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from thesis_cite import discovery
from thesis_cite.diagnostics import Diagnostic, InputError, UsageError
from thesis_cite.editing.changeset import Changeset
from thesis_cite.gate.verdict import judge
from thesis_cite.manuscript import repair as steps
from thesis_cite.manuscript.binding import Binding
from thesis_cite.manuscript.chapter import Chapter, is_generated, rescan, scan
from thesis_cite.manuscript.edits import Edit
from thesis_cite.manuscript.tables import edit_chapter
from thesis_cite.project import Project
from thesis_cite.storage.text import read_text

Step = Callable[[Binding, Chapter], Iterable[Edit]]


@dataclass(frozen=True)
class Choice:
    positional: bool = False
    definitions_from: Path | None = None
    drop_undefined: bool = False
    drop_unused: bool = False


@dataclass(frozen=True)
class Repair:
    changeset: Changeset
    guessed: bool
    unmatched: tuple[Path, ...]
    """Chapters that lack definitions, and have no research file."""
    remaining: tuple[Diagnostic, ...]


def plan_repair(project: Project, choice: Choice) -> Repair:
    """Raises InputError with every refusal; then no file should change."""
    others = tuple(_other_chapters(project, strict=choice.drop_undefined or choice.drop_unused))
    binding = Binding([*project.chapters, *others], project.settings.notes.document_scope)
    research = _Research(project, choice) if choice.definitions_from else None
    binding = _apply(steps.split_lists, _apply(steps.add_colons, binding, others), others)
    before = binding
    if choice.positional:
        binding = _apply(steps.number_by_position, binding, others)
    guessed = list(binding.chapters) != list(before.chapters)
    if research:
        binding = _apply(research.restore, binding, others)
    if choice.drop_undefined:
        binding = _apply(steps.drop_undefined, binding, others)
    if choice.drop_unused:
        binding = _apply(steps.drop_unused, binding, others)
    changeset = Changeset()
    for old, new in zip(project.chapters, binding.chapters, strict=False):
        changeset.rewrite(old.file, new.text)
    names = {chapter.file.name for chapter in project.chapters}
    remaining = (diagnostic for diagnostic in binding.diagnostics() if diagnostic.file in names)
    return Repair(
        changeset,
        guessed or bool(research and research.guessed),
        tuple(research.unmatched if research else ()),
        judge(remaining, binding.chapters, project.settings.rules),
    )


def _other_chapters(project: Project, *, strict: bool) -> Iterator[Chapter]:
    """The project's files that were not named: they may define a mark, or use a definition.

    With `strict`, one that cannot be read and may hold notes is an error.
    """
    named = {chapter.file.path.resolve() for chapter in project.chapters}
    paths = {path.resolve(): path for path in discovery.project_chapters(project.root)}
    for path in (path for resolved, path in paths.items() if resolved not in named):
        try:
            chapter = scan(read_text(path))
        except InputError:
            if strict and _may_hold_notes(path):
                raise
        else:
            yield from () if is_generated(chapter) else (chapter,)


def _may_hold_notes(path: Path) -> bool:
    try:
        return b"[^" in path.read_bytes().replace(b"\0", b"")
    except OSError:
        return True


class _Research:
    """The step that copies definitions, and what it has to tell."""

    def __init__(self, project: Project, choice: Choice) -> None:
        given = choice.definitions_from or Path()
        self._folder = given if given.exists() else project.root / given
        if not self._folder.exists():
            raise UsageError(f"no such folder: {given}", "Check the path.")
        self._positional = choice.positional
        self.guessed = False
        self.unmatched: list[Path] = []

    def restore(self, binding: Binding, chapter: Chapter) -> Iterable[Edit]:
        wanted = {mark.label for mark in steps.undefined_marks(binding, chapter)}
        if not wanted:
            return ()
        if (path := _research_file(chapter.file.path, self._folder)) is None:
            self.unmatched.append(chapter.file.path)
            return ()
        research = before = _apply(steps.add_colons, Binding([scan(read_text(path))]))
        if self._positional:
            # Where the research has marks of its own, those say how many notes there are.
            lacking = () if research.marks else wanted
            research = _apply(partial(steps.number_by_position, wanted=lacking), research)
        edits = list(steps.restore_definitions(binding, chapter, research.chapters[0]))
        self.guessed |= bool(edits) and research.chapters[0] is not before.chapters[0]
        return edits


def _apply(step: Step, binding: Binding, untouched: Container[Chapter] = ()) -> Binding:
    chapters = []
    refusals: list[Diagnostic] = []
    for chapter in binding.chapters:
        is_open = not chapter.is_settings and chapter not in untouched
        try:
            if is_open and (edits := list(step(binding, chapter))):
                chapter = rescan(chapter, edit_chapter(chapter, edits))
        except InputError as error:
            refusals += error.diagnostics
        chapters.append(chapter)
    if refusals:
        raise InputError(*refusals)
    return Binding(chapters, binding.document_scope)


def _research_file(chapter: Path, folder: Path) -> Path | None:
    """`02-origins-research.md` or `02-origins.md` for `02-origins.md`; or the one file given."""
    if folder.is_file():
        return folder
    name = re.compile(rf"(?i){re.escape(chapter.stem)}(?:[-_. ](?:research|recherche|notes))?\.md")
    found = [p for p in folder.rglob("*") if name.fullmatch(p.name) and not p.samefile(chapter)]
    return max(found, key=lambda path: ("research" in path.stem.lower(), path), default=None)

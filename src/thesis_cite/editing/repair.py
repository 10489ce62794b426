"""`repair`: the chosen steps in turn, each on the text that the one before it left."""

import difflib
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from thesis_cite.diagnostics import Diagnostic, InputError, UsageError
from thesis_cite.gate.verdict import judge
from thesis_cite.manuscript import repair as steps
from thesis_cite.manuscript.binding import Binding
from thesis_cite.manuscript.chapter import Chapter, scan
from thesis_cite.manuscript.edits import Edit
from thesis_cite.manuscript.tables import edit_chapter
from thesis_cite.project import Project
from thesis_cite.storage.history import Change
from thesis_cite.storage.rewriting import encode_like
from thesis_cite.storage.text import TextFile, read_text

Step = Callable[[Binding, Chapter], Iterable[Edit]]


@dataclass(frozen=True)
class Choice:
    positional: bool = False
    definitions_from: Path | None = None
    drop_undefined: bool = False
    drop_unused: bool = False


@dataclass(frozen=True)
class Repair:
    texts: dict[TextFile, str]
    """The new text of each file that changes."""
    guessed: bool
    remaining: tuple[Diagnostic, ...]

    def changes(self) -> dict[Path, Change]:
        return {f.path: Change(f.data, encode_like(f, text)) for f, text in self.texts.items()}

    def diff(self) -> Iterator[str]:
        for file, text in self.texts.items():
            old, new = (t.removesuffix("\n").split("\n") for t in (file.text, text))
            yield from difflib.unified_diff(old, new, file.name, file.name, n=1, lineterm="")


def plan_repair(project: Project, choice: Choice) -> Repair:
    """Raises InputError with every refusal; then no file should change."""
    folder = choice.definitions_from
    if folder and not folder.exists():
        folder = project.root / folder
        if not folder.exists():
            raise UsageError(f"no such folder: {choice.definitions_from}", "Check the path.")
    scope = project.settings.notes.document_scope

    def restore(binding: Binding, chapter: Chapter) -> Iterable[Edit]:
        path = _research_file(chapter.file.path, folder) if folder else None
        if path is None or all(note for owner, _, note in binding.marks if owner is chapter):
            return ()
        research = _apply(steps.add_colons, Binding([scan(read_text(path))]), scope)
        if choice.positional:
            research = _apply(steps.number_by_position, research, scope)
        return steps.restore_definitions(binding, chapter, research.chapters[0])

    binding = before = _apply(steps.add_colons, project.binding, scope)
    if choice.positional:
        binding = _apply(steps.number_by_position, binding, scope)
    guessed = binding.chapters != before.chapters
    for wanted, step in (
        (folder, restore),
        (choice.drop_undefined, steps.drop_undefined),
        (choice.drop_unused, steps.drop_unused),
    ):
        binding = _apply(step, binding, scope) if wanted else binding
    pairs = zip(project.chapters, binding.chapters, strict=True)
    return Repair(
        {old.file: new.text for old, new in pairs if old.text != new.text},
        guessed,
        judge(binding.diagnostics(), binding.chapters, project.settings.rules),
    )


def _apply(step: Step, binding: Binding, document_scope: bool) -> Binding:
    chapters = []
    refusals: list[Diagnostic] = []
    for chapter in binding.chapters:
        try:
            if not chapter.is_settings and (edits := list(step(binding, chapter))):
                chapter = scan(replace(chapter.file, text=edit_chapter(chapter, edits)))
        except InputError as error:
            refusals += error.diagnostics
        chapters.append(chapter)
    if refusals:
        raise InputError(*refusals)
    return Binding(chapters, document_scope)


def _research_file(chapter: Path, folder: Path) -> Path | None:
    """`02-origins-research.md` or `02-origins.md` for `02-origins.md`; or the one file given."""
    if folder.is_file():
        return folder
    name = re.compile(rf"(?i){re.escape(chapter.stem)}(?:[-_. ](?:research|recherche|notes))?\.md")
    found = [p for p in folder.rglob("*") if name.fullmatch(p.name) and not p.samefile(chapter)]
    return max(found, key=lambda path: ("research" in path.stem.lower(), path), default=None)

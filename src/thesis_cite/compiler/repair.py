"""`repair`: mending broken footnotes. Each step edits one chapter, or refuses to guess."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Container, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NoReturn

from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic, InputError, Place, UsageError, count
from thesis_cite.core.regex import regex
from thesis_cite.core.text import TextFile
from thesis_cite.markdown import links
from thesis_cite.markdown.binding import Binding, Note
from thesis_cite.markdown.edits import Edit, apply_edits, edit_chapter, remove_blocks
from thesis_cite.markdown.notes import NOTES_WORDS, Definition, Mark, format_definition
from thesis_cite.markdown.patterns import addresses
from thesis_cite.markdown.rules import apply_rules
from thesis_cite.markdown.syntax import Syntax, rescan, scan
from thesis_cite.markdown.verbatim import paragraph_at
from thesis_cite.project.discovery import other_chapters
from thesis_cite.project.loading import Project
from thesis_cite.project.versions import Changeset

_SOURCES_TITLE = regex(
    rf"(?im)^(?:#+[ \t]+)?[*_]*(?:\d+\.? +)?(?:{NOTES_WORDS}|sources|references|bibliography"
    r"|works cited|quellen(?:verzeichnis)?|literatur(?:verzeichnis)?|referenzen)"
    r"(?: (?:and|und|&) \w+| cited| used)?[*_ ]*(?:[:：–—-]|(?=\[\^)|$)[*_ ]*(?P<rest>.*)"
)
_LINE_OPENER = regex(r"(?:[\s>|*_]|[-+:] |\d+[.)] )*")


def add_colons(binding: Binding, chapter: Syntax) -> Iterator[Edit]:
    for (owner, _), mark in binding.without_colon.items():
        if owner is chapter:
            # `[^6] : text`, and the full-width colon of a Chinese or Japanese keyboard.
            gap = re.match(r"[ \t]*[:：]?[ \t]*", chapter.text[mark.end : mark.end + 8])
            yield Edit(mark.end, mark.end + (gap.end() if gap else 0), ": ")


def split_lists(binding: Binding, chapter: Syntax) -> Iterator[Edit]:
    for mark in undefined_marks(binding, chapter):
        if labels := binding.listed_labels(chapter, mark.label):
            yield Edit(mark.start, mark.end, "".join(f"[^{label}]" for label in labels))


def number_by_position(
    binding: Binding, chapter: Syntax, wanted: Collection[str] = ()
) -> Iterator[Edit]:
    """The k-th of the definitions that share a label becomes label k.

    `wanted` are labels that a file outside the binding looks for here.
    """
    groups = _by_label(chapter)
    readers = [chapter]
    if chapter.notes.only_notes or binding.document_scope:
        readers += [c for c in binding.chapters if c is not chapter and not _has_alike(c)]
    lacking = [{mark.label for mark in undefined_marks(binding, c)} for c in readers]
    undefined = set(wanted).union(*lacking)
    alike = [group for group in groups.values() if len(group) > 1]
    texts = [{" ".join(chapter.text[d.body_start : d.end].split()) for d in g} for g in alike]
    if not alike or not (undefined or any(len(distinct) > 1 for distinct in texts)):
        return
    group = alike[0]
    _refuse_slipped_source(chapter, group[0])

    def refuse(reason: str) -> NoReturn:
        _refuse(Code.DUPLICATE_NOTE, chapter.file.place(group[0].mark.start), reason)

    new = {str(number) for number in range(1, len(group) + 1)}
    numbers = {label for label in undefined if label.isdecimal()}
    if len(alike) > 1:
        refuse("more than one label is defined several times")
    if beyond := sorted(numbers - new, key=int):
        refuse(f"{count(len(group), 'definition')} cannot serve the mark [^{beyond[-1]}]")
    if taken := sorted((new & groups.keys()) - {group[0].label}, key=int):
        refuse(f"[^{taken[0]}] has a definition of its own")
    if not numbers:
        refuse("no numbered mark lacks a definition, so the order tells nothing")
    served = {c for c, _, note in binding.marks if note and note.definition is group[0]}
    if len(served) > 1 and max(map(int, numbers)) < len(group):
        refuse("the chapters seem to count their notes each from 1, but share this file")
    for number, definition in enumerate(group, 1):
        yield Edit(definition.mark.start, definition.mark.end, f"[^{number}]")


def _by_label(chapter: Syntax) -> dict[str, list[Definition]]:
    groups = defaultdict(list)
    for definition in chapter.notes.definitions:
        groups[definition.label].append(definition)
    return groups


def _has_alike(chapter: Syntax) -> bool:
    return len(_by_label(chapter)) < len(chapter.notes.definitions)


def _refuse_slipped_source(chapter: Syntax, first: Definition) -> None:
    above = chapter.prose[: first.start].rstrip()
    start = paragraph_at(above, len(above))[0]
    earlier = paragraph_at(above, len(above[:start].rstrip()))[0]
    for title in list(_SOURCES_TITLE.finditer(above, earlier))[-1:]:
        in_title = title.start() >= start and re.search(r"\w", title["rest"])
        if in_title or addresses(above[title.start("rest") :]):
            reason = "the first source has slipped into the heading, so every number would be off"
            hint = f"Move it to a line of its own that starts with [^{first.label}]:"
            _refuse(Code.DUPLICATE_NOTE, chapter.file.place(title.start()), reason, hint)


def restore_definitions(binding: Binding, chapter: Syntax, research: Syntax) -> Iterator[Edit]:
    """Copy the definitions that a chapter has lost from the file that it was written from."""
    theirs = Binding([research])
    labels = dict.fromkeys(mark.label for mark in undefined_marks(binding, chapter))
    found = {label: note for label in labels if (note := theirs.find(research, label))}
    if not found:
        return
    for note in theirs.notes:
        label = note.definition.label
        first, own = theirs.find(research, label), binding.find(chapter, label)
        if label in found and first and note.has_text and note.words != first.words:
            reason = f"[^{label}] has several definitions"
            _refuse(Code.DUPLICATE_NOTE, note.place, reason, "Add --positional.")
        if own and own.chapter is chapter and note is first and not own.has_source_of(note):
            reason = f"[^{label}] is another note in {research.file.name}, so its labels do not fit"
            _refuse(Code.UNDEFINED_NOTE, own.place, reason, "Copy the definitions by hand.")
    removals = _remove_empty(binding, chapter, found)
    yield from removals
    kept = apply_edits(chapter.text, removals)
    gap = "\n" * max(0, 2 - (len(kept) - len(kept.rstrip("\n"))))
    end = len(chapter.text)
    yield Edit(end, end, gap + _copy(found, research, chapter) + "\n")


def _copy(notes: dict[str, Note], research: Syntax, chapter: Syntax) -> str:
    """The definitions, and under them those of the links that they use."""
    text = "\n\n".join(format_definition(label, note.body) for label, note in notes.items())
    prose = scan(TextFile.of(text, research.file.name)).prose
    theirs, own = links.link_definitions(research), links.link_definitions(chapter)
    needed = {
        label: link
        for label in links.labels_in(prose)
        if (link := theirs.get(label)) and not (label in own and own[label].address == link.address)
    }
    taken = set(links.labels_in(chapter.text))
    fresh = links.fresh_labels(sorted(needed.keys() & taken), taken | theirs.keys())
    added = (f"[{fresh.get(label, link.label)}]:{link.rest}" for label, link in needed.items())
    return "\n\n".join([apply_edits(text, links.rename_links(prose, fresh)), *added])


def drop_undefined(binding: Binding, chapter: Syntax) -> Iterator[Edit]:
    """Marks stay whose note may exist: as a line that lacks its colon, or in a file of notes."""
    text = chapter.text
    marks = undefined_marks(binding, chapter)
    kept = {mark.label for mark in marks if _may_be_definition(chapter, mark)}
    kept |= {label for owner, label in _stranded(binding) if owner is not chapter}
    marks = [mark for mark in marks if mark.label not in kept]
    starts = {mark.start: mark for mark in marks}
    ends = {mark.end for mark in marks}
    for mark in (mark for mark in marks if mark.start not in ends):
        start, end = mark.start, mark.end
        while end in starts:
            end = starts[end].end
        # "word [^1]." leaves no space before its stop, and "a [^1] b" no second space.
        spaced = start > 1 and text[start - 1] == " " and not text[start - 2].isspace()
        yield Edit(start - (spaced and text[end : end + 1] in " \n.,;:!?)"), end)
    yield from _remove_empty(binding, chapter, {mark.label for mark in marks})


def drop_unused(binding: Binding, chapter: Syntax) -> Iterator[Edit]:
    """Definitions stay that run on into what may be the main text, or that a mark looks for."""
    stranded = _stranded(binding)
    unused = [note.definition for note in binding.unused if note.chapter is chapter]
    spare = (d for d in unused if not d.unindented and (chapter, d.label) not in stranded)
    return remove_blocks(chapter.text, [(d.start, d.end) for d in spare])


def undefined_marks(binding: Binding, chapter: Syntax) -> list[Mark]:
    marks = [mark for owner, mark, _ in (*binding.marks, *binding.nested) if owner is chapter]
    return [mark for mark in marks if binding.find(chapter, mark.label) is None]


def _stranded(binding: Binding) -> set[tuple[Syntax, str]]:
    """Undefined labels that a would-be notes file has: one with a stray line, or one of two."""
    lacking = {mark.label for _, mark, note in binding.marks if note is None}
    return {
        (chapter, label)
        for chapter in binding.chapters
        if all(_may_be_definition(chapter, mark) for mark in chapter.notes.marks)
        for label in lacking & {*_by_label(chapter), *(m.label for m in chapter.notes.marks)}
    }


def _may_be_definition(chapter: Syntax, mark: Mark) -> bool:
    text = chapter.text
    follows = text[mark.end : mark.end + 200].partition("\n")[0]
    opens = _LINE_OPENER.fullmatch(text, text.rfind("\n", 0, mark.start) + 1, mark.start)
    return bool(opens and re.match(r"(?!\[\^)[^\w|]*\w", follows))


def _remove_empty(binding: Binding, chapter: Syntax, labels: Collection[str]) -> list[Edit]:
    """The comment in `[^1]: <!-- ask Uta -->` is the writer's, and stays."""
    notes = [n for n in binding.notes if n.chapter is chapter and n.definition.label in labels]
    spans = {note: (note.definition.start, note.definition.end) for note in notes}
    comments = [Edit(*spans.pop(note), note.body) for note in notes if "<!--" in note.body]
    return [*comments, *remove_blocks(chapter.text, spans.values())]


def _refuse(
    code: Code, place: Place, reason: str, hint: str = "Label the definitions by hand."
) -> NoReturn:
    raise InputError(Diagnostic(code, place, f"cannot repair: {reason}", hint))


Step = Callable[[Binding, Syntax], Iterable[Edit]]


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
    """Run the chosen steps in turn. Raises InputError with every refusal."""
    drops = choice.drop_undefined or choice.drop_unused
    others = tuple(other_chapters(project.root, project.chapters, project.workspace, strict=drops))
    binding = Binding([*project.chapters, *others], project.settings.notes.document_scope)
    research = _Research(project, choice) if choice.definitions_from else None
    binding = _apply(split_lists, _apply(add_colons, binding, others), others)
    before = binding
    if choice.positional:
        binding = _apply(number_by_position, binding, others)
    guessed = list(binding.chapters) != list(before.chapters)
    if research:
        binding = _apply(research.restore, binding, others)
    if choice.drop_undefined:
        binding = _apply(drop_undefined, binding, others)
    if choice.drop_unused:
        binding = _apply(drop_unused, binding, others)
    changeset = Changeset()
    for old, new in zip(project.chapters, binding.chapters, strict=False):
        changeset.rewrite(old.file, new.text)
    names = {chapter.file.name for chapter in project.chapters}
    remaining = (diagnostic for diagnostic in binding.diagnostics() if diagnostic.file in names)
    return Repair(
        changeset,
        guessed or bool(research and research.guessed),
        tuple(research.unmatched if research else ()),
        apply_rules(remaining, binding.chapters, project.settings.rules),
    )


class _Research:
    """The step that copies definitions, and what it has to tell."""

    def __init__(self, project: Project, choice: Choice) -> None:
        given = choice.definitions_from or Path()
        self._folder = given if given.exists() else project.root / given
        if not self._folder.exists():
            raise UsageError(f"no such folder: {given}", "Check the path.")
        self._positional, self._workspace = choice.positional, project.workspace
        self.guessed = False
        self.unmatched: list[Path] = []

    def restore(self, binding: Binding, chapter: Syntax) -> Iterable[Edit]:
        wanted = {mark.label for mark in undefined_marks(binding, chapter)}
        if not wanted:
            return ()
        if (path := _research_file(chapter.file.path, self._folder)) is None:
            self.unmatched.append(chapter.file.path)
            return ()
        research = _apply(add_colons, Binding([self._workspace.load(path, scan).checked()]))
        before = research
        if self._positional:
            # Where the research has marks of its own, those say how many notes there are.
            lacking = () if research.marks else wanted
            research = _apply(partial(number_by_position, wanted=lacking), research)
        edits = list(restore_definitions(binding, chapter, research.chapters[0]))
        self.guessed |= bool(edits) and research.chapters[0] is not before.chapters[0]
        return edits


def _apply(step: Step, binding: Binding, untouched: Container[Syntax] = ()) -> Binding:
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

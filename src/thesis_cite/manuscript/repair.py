"""Mending broken footnotes. Each step gives edits for one chapter, or refuses to guess."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NoReturn

from thesis_cite.diagnostics import Code, Diagnostic, InputError, Place
from thesis_cite.diagnostics.hints import count
from thesis_cite.manuscript import links
from thesis_cite.manuscript.binding import Binding, Note
from thesis_cite.manuscript.chapter import Chapter, paragraph_at, scan
from thesis_cite.manuscript.edits import Edit, apply_edits
from thesis_cite.manuscript.keys import addresses
from thesis_cite.manuscript.notes import NOTES_WORDS, Definition, Mark, format_definition
from thesis_cite.manuscript.removal import remove_blocks
from thesis_cite.storage.text import TextFile

_SOURCES_TITLE = re.compile(
    rf"(?im)^(?:#+[ \t]+)?[*_]*(?:\d+\.? +)?(?:{NOTES_WORDS}|sources|references|bibliography"
    r"|works cited|quellen(?:verzeichnis)?|literatur(?:verzeichnis)?|referenzen)"
    r"(?: (?:and|und|&) \w+| cited| used)?[*_ ]*(?:[:：–—-]|(?=\[\^)|$)[*_ ]*(?P<rest>.*)"
)
_LINE_OPENER = re.compile(r"(?:[\s>|*_]|[-+:] |\d+[.)] )*")


def add_colons(binding: Binding, chapter: Chapter) -> Iterator[Edit]:
    for (owner, _), mark in binding.without_colon.items():
        if owner is chapter:
            # `[^6] : text`, and the full-width colon of a Chinese or Japanese keyboard.
            gap = re.match(r"[ \t]*[:：]?[ \t]*", chapter.text[mark.end : mark.end + 8])
            yield Edit(mark.end, mark.end + (gap.end() if gap else 0), ": ")


def split_lists(binding: Binding, chapter: Chapter) -> Iterator[Edit]:
    for mark in undefined_marks(binding, chapter):
        if labels := binding.listed_labels(chapter, mark.label):
            yield Edit(mark.start, mark.end, "".join(f"[^{label}]" for label in labels))


def number_by_position(
    binding: Binding, chapter: Chapter, wanted: Collection[str] = ()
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


def _by_label(chapter: Chapter) -> dict[str, list[Definition]]:
    groups = defaultdict(list)
    for definition in chapter.notes.definitions:
        groups[definition.label].append(definition)
    return groups


def _has_alike(chapter: Chapter) -> bool:
    return len(_by_label(chapter)) < len(chapter.notes.definitions)


def _refuse_slipped_source(chapter: Chapter, first: Definition) -> None:
    above = chapter.prose[: first.start].rstrip()
    start = paragraph_at(above, len(above))[0]
    earlier = paragraph_at(above, len(above[:start].rstrip()))[0]
    for title in list(_SOURCES_TITLE.finditer(above, earlier))[-1:]:
        in_title = title.start() >= start and re.search(r"\w", title["rest"])
        if in_title or addresses(above[title.start("rest") :]):
            reason = "the first source has slipped into the heading, so every number would be off"
            hint = f"Move it to a line of its own that starts with [^{first.label}]:"
            _refuse(Code.DUPLICATE_NOTE, chapter.file.place(title.start()), reason, hint)


def restore_definitions(binding: Binding, chapter: Chapter, research: Chapter) -> Iterator[Edit]:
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


def _copy(notes: dict[str, Note], research: Chapter, chapter: Chapter) -> str:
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


def drop_undefined(binding: Binding, chapter: Chapter) -> Iterator[Edit]:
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


def drop_unused(binding: Binding, chapter: Chapter) -> Iterator[Edit]:
    """Definitions stay that run on into what may be the main text, or that a mark looks for."""
    stranded = _stranded(binding)
    unused = [note.definition for note in binding.unused if note.chapter is chapter]
    spare = (d for d in unused if not d.unindented and (chapter, d.label) not in stranded)
    return remove_blocks(chapter.text, [(d.start, d.end) for d in spare])


def undefined_marks(binding: Binding, chapter: Chapter) -> list[Mark]:
    marks = [mark for owner, mark, _ in (*binding.marks, *binding.nested) if owner is chapter]
    return [mark for mark in marks if binding.find(chapter, mark.label) is None]


def _stranded(binding: Binding) -> set[tuple[Chapter, str]]:
    """Undefined labels that a would-be notes file has: one with a stray line, or one of two."""
    lacking = {mark.label for _, mark, note in binding.marks if note is None}
    return {
        (chapter, label)
        for chapter in binding.chapters
        if all(_may_be_definition(chapter, mark) for mark in chapter.notes.marks)
        for label in lacking & {*_by_label(chapter), *(m.label for m in chapter.notes.marks)}
    }


def _may_be_definition(chapter: Chapter, mark: Mark) -> bool:
    text = chapter.text
    follows = text[mark.end : mark.end + 200].partition("\n")[0]
    opens = _LINE_OPENER.fullmatch(text, text.rfind("\n", 0, mark.start) + 1, mark.start)
    return bool(opens and re.match(r"(?!\[\^)[^\w|]*\w", follows))


def _remove_empty(binding: Binding, chapter: Chapter, labels: Collection[str]) -> list[Edit]:
    """The comment in `[^1]: <!-- ask Uta -->` is the writer's, and stays."""
    notes = [n for n in binding.notes if n.chapter is chapter and n.definition.label in labels]
    spans = {note: (note.definition.start, note.definition.end) for note in notes}
    comments = [Edit(*spans.pop(note), note.body) for note in notes if "<!--" in note.body]
    return [*comments, *remove_blocks(chapter.text, spans.values())]


def _refuse(
    code: Code, place: Place, reason: str, hint: str = "Label the definitions by hand."
) -> NoReturn:
    raise InputError(Diagnostic(code, place, f"cannot repair: {reason}", hint))

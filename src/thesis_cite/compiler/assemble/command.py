"""`assemble`: one markdown file, which never replaces definitions that it lacks."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import panflute as pf

from thesis_cite.compiler.assemble.text import (
    assemble_text,
    format_contents,
    insert_at_top,
    without_contents,
)
from thesis_cite.compiler.build import check_project
from thesis_cite.compiler.passes.markers import convert_markers
from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic, InputError, Report, UsageError, shorten
from thesis_cite.core.files import read_or_none
from thesis_cite.core.text import TextFile, decode, encode_like
from thesis_cite.markdown.binding import Binding, Note
from thesis_cite.markdown.parsing import join, parsing
from thesis_cite.markdown.patterns import MARK, addresses
from thesis_cite.markdown.syntax import ASSEMBLED, Syntax, is_generated, scan
from thesis_cite.markdown.tree import plain_text, rewrite
from thesis_cite.markdown.verbatim import blank
from thesis_cite.project.git.branches import check_merges
from thesis_cite.project.history import Change
from thesis_cite.project.loading import Project
from thesis_cite.project.versions import save

_FORCE = "--force overwrites the file, and keeps it in the history."


def lost_notes(old: Syntax, new: Syntax) -> Iterator[Diagnostic]:
    present = addresses(new.text)
    notes = _distinct(old)
    served = _served(notes, _distinct(new))
    for note in notes:
        if not (note.addresses <= present if note.addresses else note in served):
            message = f"the new file would lack this note: {shorten(note.words)}"
            hint = f"Restore it in its chapter (see `thesis-cite repair`). {_FORCE}"
            yield Diagnostic(Code.LOST_CONTENT, note.place, message, hint)


def lost_text(old: Syntax, new: Syntax) -> Iterator[Diagnostic]:
    """A file without our notice is the writer's, unless it is mostly what would replace it."""
    lines, fresh = _lines(old), _lines(new)
    if not is_generated(old) and sum(map(len, lines - fresh)) > sum(map(len, lines & fresh)):
        message = "this file has text of its own, and is no earlier assembly of these chapters"
        yield Diagnostic(Code.LOST_CONTENT, old.file.place(0), message, _FORCE)


def _distinct(chapter: Syntax) -> list[Note]:
    return list({note.words: note for note in Binding([chapter]).notes if note.has_text}.values())


def _served(old: list[Note], new: list[Note]) -> set[Note]:
    """The old notes that have a successor. A new note succeeds only one, the likest first."""
    same = {note.words for note in old} & {note.words for note in new}
    served = {note for note in old if note.words in same}
    free = [note for note in new if note.words not in same]
    pairs = [(o, n) for o in old if o not in served for n in free if n.has_source_of(o)]
    taken = set()
    for before, after in sorted(pairs, key=lambda p: -p[0].share_of(p[1]) - p[1].share_of(p[0])):
        if before not in served and after not in taken:
            served.add(before)
            taken.add(after)
    return served


def _lines(chapter: Syntax) -> set[str]:
    notes = [*((d.start, d.end) for d in chapter.notes.definitions), *chapter.notes.headings]
    text = MARK.sub("", blank(chapter.text, notes)).replace("\0", "")
    return {line.strip() for line in text.split("\n")}


# `assemble`: one markdown file, which never replaces definitions that it lacks.


@dataclass(frozen=True)
class Assembly:
    report: Report
    done: bool = False
    version: int | None = None
    """Its number in the history, if it replaced a file."""


def assemble(project: Project, output: Path, *, named: bool, toc: bool, force: bool) -> Assembly:
    """`named` says that the output was given as an input too."""
    if output.is_dir() or output.suffix.lower() not in (".md", ".markdown", ".txt", ".qmd"):
        raise UsageError(f"{output} is no name for a markdown file", "End it with .md.")
    before = read_or_none(output)
    texts = [chapter for chapter in project.chapters if not chapter.is_settings]
    own = next((c for c in texts if before is not None and output.samefile(c.file.path)), None)
    in_place = own is not None and len(texts) == 1
    if own and not in_place:
        if named and not is_generated(own):
            hint = "The others would be in the manuscript twice. Choose a new name for the output."
            raise UsageError(f"{output} is one of the chapters to assemble", hint)
        project = replace(project, chapters=tuple(c for c in project.chapters if c is not own))
    report = check_project(project).report()
    report = replace(report, diagnostics=check_merges(project) + report.diagnostics)
    if report.errors and not force:
        return Assembly(report)

    text = _text(project, toc=toc, notice=not (own and in_place) or is_generated(own))
    old = None
    try:
        old = own.file if own else None if before is None else decode(output, before)
        if old and not force:
            pair = scan(old).checked(), _scan(text)
            if losses := (*lost_notes(*pair), *(() if in_place else lost_text(*pair))):
                return Assembly(replace(report, diagnostics=report.diagnostics + losses))
    except InputError:
        if not force:
            raise
    after = encode_like(old, text, or_utf8=not in_place) if old else text.encode()
    if after == before:
        return Assembly(report, done=True)
    version = save(project, "assemble", {output: Change(old.data if old else before, after)})
    return Assembly(report, done=True, version=version.number if before else None)


def _text(project: Project, *, toc: bool, notice: bool) -> str:
    text = assemble_text(project.binding, repeat=project.settings.notes.repeat)
    if toc:
        chapter = _scan(without_contents(text))
        text = insert_at_top(chapter, format_contents(_headings(project, chapter)))
    return insert_at_top(_scan(text), ASSEMBLED) if notice else text


def _scan(text: str) -> Syntax:
    return scan(TextFile.of(text, "<assembled>")).checked()


def _headings(project: Project, chapter: Syntax) -> list[tuple[int, str, str]]:
    with parsing(join(Binding([chapter])), project.pandoc) as parsed:
        doc = parsed()
    convert_markers(doc, project.bibliography)
    rewrite(doc, pf.Cite, lambda _: [])
    return [
        (block.level, block.identifier, plain_text(block.content.list))
        for block in doc.content.list
        if isinstance(block, pf.Header) and block.level <= 3 and "unlisted" not in block.classes
    ]

"""`assemble`: one markdown file, which never replaces definitions that it lacks."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import panflute as pf

from thesis_cite.diagnostics import Code, Diagnostic, InputError, Report, UsageError
from thesis_cite.diagnostics.hints import shorten
from thesis_cite.editing.versions import save
from thesis_cite.examination import parsing
from thesis_cite.manuscript.assembly import assemble_text
from thesis_cite.manuscript.binding import Binding, addresses
from thesis_cite.manuscript.chapter import GENERATED, Chapter, is_generated, scan
from thesis_cite.manuscript.contents import format_contents, insert_at_top, without_contents
from thesis_cite.manuscript.joining import join
from thesis_cite.manuscript.notes import MARK
from thesis_cite.passes.markers import convert_markers
from thesis_cite.passes.tree import plain_text, rewrite
from thesis_cite.pipeline import run_gate
from thesis_cite.project import Project
from thesis_cite.storage.history import Change, read_or_none
from thesis_cite.storage.rewriting import encode_like
from thesis_cite.storage.text import TextFile, decode

_FORCE = "--force overwrites the file, and keeps it in the history."


def assemble(
    project: Project, output: Path, *, named: bool, toc: bool, force: bool
) -> tuple[Report, bool]:
    """`named` says that the output was given as an input too. Returns whether it is done."""
    if output.is_dir() or output.suffix.lower() not in (".md", ".markdown", ".txt", ".qmd"):
        raise UsageError(f"{output} is no name for a markdown file", "End it with .md.")
    before = read_or_none(output)
    texts = [chapter for chapter in project.chapters if not chapter.is_settings]
    own = next((c for c in texts if before is not None and output.samefile(c.file.path)), None)
    in_place = own is not None and (named or len(texts) == 1)
    if own and not in_place:  # an earlier assembly that someone else made
        project = replace(project, chapters=tuple(c for c in project.chapters if c is not own))
    report = run_gate(project).report()
    if report.errors and not force:
        return report, False

    text = assemble_text(project.binding, repeat=project.settings.notes.repeat)
    if toc:
        chapter = _scan(without_contents(text))
        text = insert_at_top(chapter, format_contents(_headings(project, chapter)))
    if not (own and in_place) or is_generated(own):
        text = insert_at_top(_scan(text), GENERATED)
    try:
        old = own or (None if before is None else scan(decode(output, before)))
    except InputError:
        if not force:
            raise
        old = None
    is_chapter = own is not None and not in_place
    if old and not force and (losses := tuple(_losses(old, _scan(text), is_chapter=is_chapter))):
        return replace(report, diagnostics=report.diagnostics + losses), False
    after = encode_like(old.file, text) if old and in_place else text.encode()
    if after != before:
        save(project, "assemble", {output: Change(own.file.data if own else before, after)})
    return report, True


def _scan(text: str) -> Chapter:
    return scan(TextFile.of(text, "<assembled>"))


def _headings(project: Project, chapter: Chapter) -> list[tuple[int, str, str]]:
    with parsing(join(Binding([chapter])), project.pandoc) as parsed:
        doc = parsed()
    convert_markers(doc, project.bibliography)
    rewrite(doc, pf.Cite, lambda _: [])
    return [
        (block.level, block.identifier, plain_text(block.content.list))
        for block in doc.content.list
        if isinstance(block, pf.Header) and block.level <= 3 and "unlisted" not in block.classes
    ]


def _losses(old: Chapter, new: Chapter, *, is_chapter: bool) -> Iterator[Diagnostic]:
    kept = Binding([new]).notes
    present = addresses(new.text)
    same = {note.words for note in kept}
    for note in Binding([old]).notes:
        if note.addresses:
            lacking = not note.addresses <= present
        else:
            lacking = note.words not in same and not any(k.has_source_of(note) for k in kept)
        if lacking and note.body:
            message = f"the new file would lack this note: {shorten(note.words)}"
            hint = f"Restore it in its chapter (see `thesis-cite repair`). {_FORCE}"
            yield Diagnostic(Code.LOST_CONTENT, note.place, message, hint)
    if is_chapter:
        lines, fresh = (set(filter(None, MARK.sub("", c.text).split("\n"))) for c in (old, new))
        if 2 * len(lines & fresh) < len(lines):
            message = "this is a chapter, not an earlier assembly of the others"
            yield Diagnostic(Code.LOST_CONTENT, old.file.place(0), message, _FORCE)

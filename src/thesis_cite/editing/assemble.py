"""`assemble`: one markdown file, which never replaces definitions that it lacks."""

from dataclasses import dataclass, replace
from pathlib import Path

import panflute as pf

from thesis_cite.diagnostics import InputError, Report, UsageError
from thesis_cite.editing.branches import check_merges
from thesis_cite.editing.overwriting import lost_notes, lost_text
from thesis_cite.editing.versions import save
from thesis_cite.examination import parsing
from thesis_cite.manuscript.assembly import assemble_text
from thesis_cite.manuscript.binding import Binding
from thesis_cite.manuscript.chapter import ASSEMBLED, Chapter, is_generated, scan
from thesis_cite.manuscript.contents import format_contents, insert_at_top, without_contents
from thesis_cite.manuscript.joining import join
from thesis_cite.passes.markers import convert_markers
from thesis_cite.passes.tree import plain_text, rewrite
from thesis_cite.pipeline import run_gate
from thesis_cite.project import Project
from thesis_cite.storage.history import Change, read_or_none
from thesis_cite.storage.rewriting import encode_like
from thesis_cite.storage.text import TextFile, decode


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
    report = run_gate(project).report()
    report = replace(report, diagnostics=check_merges(project) + report.diagnostics)
    if report.errors and not force:
        return Assembly(report)

    text = _text(project, toc=toc, notice=not (own and in_place) or is_generated(own))
    old = None
    try:
        old = own.file if own else None if before is None else decode(output, before)
        if old and not force:
            pair = scan(old), _scan(text)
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

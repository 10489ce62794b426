"""A project's whole way: load and scan, parse, passes, gate, citeproc, write."""

import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import panflute as pf

from thesis_cite.diagnostics import Report
from thesis_cite.examination import Examined, Origin, examine, parsing
from thesis_cite.gate.verdict import judge
from thesis_cite.manuscript.joining import join
from thesis_cite.manuscript.keys import ID
from thesis_cite.manuscript.limits import depth_limited
from thesis_cite.passes.files import file_started_by, link_files, unmark_files
from thesis_cite.passes.headings import APPENDICES
from thesis_cite.passes.notes import consolidate_notes
from thesis_cite.passes.private import DEPENDS_ON_FORMAT
from thesis_cite.passes.tree import clone, has_class, meta
from thesis_cite.passes.typography import (
    localise_quotes,
    part_adjacent_marks,
    unlink_absent_targets,
)
from thesis_cite.project import Project
from thesis_cite.render.citations import Citing, format_citations
from thesis_cite.render.excerpt import cut_to_file
from thesis_cite.render.formats import Built, Format
from thesis_cite.render.job import Files, Job
from thesis_cite.render.parts import add_front_matter, arrange
from thesis_cite.render.reference_list import insert_reference_list
from thesis_cite.settings import near_misses
from thesis_cite.storage.cache import content_digest
from thesis_cite.structure import check_images, check_linked_files, structure_for_build


@depth_limited()
def run_gate(project: Project, built_as: str = "pdf") -> Examined:
    includes = any("include" in name for name in project.settings.filters)
    joined = join(project.binding, project.metadata, marks_foreign=not includes)
    origin = Origin(project.binding, joined=True, built_as=built_as, reads_more=includes)
    with parsing(joined, project.pandoc) as parsed:
        _ = project.style, project.language  # a wrong one fails `check` as it fails the build
        # These are needed later, and cost nothing while pandoc has the other core.
        _ = project.bibliography.select(ID.findall(joined.text)), origin.locator
        doc = parsed()
    if logo := project.settings.layout.logo:
        meta(doc)["logo"] = pf.MetaInlines(pf.Image(url=logo.text()))
    examined = examine(doc, origin, project.bibliography, project.lock, project.settings)
    paths = [chapter.file.path for chapter in project.chapters]
    links = link_files(doc, paths, first=int(project.chapters[0].is_settings))
    _mark_appendices(project, doc)
    structure_for_build(examined, project.bibliography, project.language, project.style.form.notes)
    check_images(examined, project.image_folders)
    if project.entries is None:
        check_linked_files(examined, links, project.root)
    examined.diagnostics += [*near_misses(project.values), *project.idle_settings]
    examined.diagnostics += [*project.metadata.overridden, *project.unbuilt]
    return examined


@depth_limited()
def run_build(
    project: Project,
    formats: Mapping[Path, Format],
    *,
    draft: bool = False,
    only: int | None = None,
) -> Built:
    """Nothing is written here. There are no files if the gate stopped the build.

    `only` is an index into the project's chapters.
    """
    if not any(DEPENDS_ON_FORMAT.search(chapter.text) for chapter in project.chapters):
        return _build(project, run_gate(project), formats, draft, only)
    # Each format then has a text of its own, with its own numbers and sources.
    wanted = [(chosen.name, {path: chosen}) for path, chosen in formats.items()]
    builds = [
        _build(project, run_gate(project, name), one, draft, only)
        for name, one in wanted or [(name, {}) for name in ("pdf", "docx", "html")]
    ]
    found = dict.fromkeys(fault for built in builds for fault in built.report.diagnostics)
    files = {path: data for built in builds for path, data in built.files.items()}
    return Built(
        Report(judge(found, project.chapters, project.settings.rules), builds[0].report.summary),
        files if all(built.files for built in builds) else {},
        {path: seen for built in builds for path, seen in built.inputs.items()},
        all(built.repeatable for built in builds),
        tuple(dict.fromkeys(key for built in builds for key in built.cited)),
    )


def _build(
    project: Project,
    examined: Examined,
    formats: Mapping[Path, Format],
    draft: bool,
    only: int | None,
) -> Built:
    if not formats:
        return Built(examined.report())
    if examined.report().errors and not draft:
        for target in {chosen.target(project.settings.layout) for chosen in formats.values()}:
            examined.add_lost_content(clone(examined.doc), target)
        return Built(examined.report())
    inputs = {path: content_digest(path) for path in examined.image_places}
    first_note = _finish(project, examined, only)
    settings = project.settings
    if only is not None:
        settings = replace(settings, layout=replace(settings.layout, parts=frozenset()))
    files: Files = {}
    repeatable = True
    for output, chosen in formats.items():
        doc = clone(examined.doc) if len(formats) > 1 else examined.doc
        examined.add_lost_content(doc, chosen.target(settings.layout))
        with tempfile.TemporaryDirectory(prefix="thesis-cite-") as scratch:
            context = (project.language, project.pandoc, project.root, Path(scratch), first_note)
            job = Job(doc, output, settings, *context)
            if draft or not examined.report().errors:
                files |= chosen.render(job)
        inputs = job.inputs | inputs
        repeatable &= job.repeatable
        examined.add(job.findings)
        examined.add_warnings(job.warnings)
    report = examined.report()
    files = {} if report.errors and not draft else files
    return Built(report, files, inputs, repeatable, examined.cited)


def _mark_appendices(project: Project, doc: pf.Doc) -> None:
    if project.appendices:
        first = project.chapters.index(project.appendices[0])
        starts = (i for i, block in enumerate(doc.content.list) if file_started_by(block) == first)
        doc.content.list.insert(next(starts, 0), pf.Div(classes=[APPENDICES]))


def _finish(project: Project, examined: Examined, only: int | None) -> int:
    """All that the formats share. Returns the number of the first note."""
    doc, settings, language = examined.doc, project.settings, project.language
    layout = settings.layout
    meta(doc)["lang"] = pf.MetaString(language.tag)
    meta(doc).setdefault("link-citations", pf.MetaBool(True))
    add_front_matter(doc, layout, language)
    consolidate_notes(
        doc, repeat=settings.notes.repeat, citations_are_notes=project.style.form.notes
    )
    citing = Citing(
        examined.sources,
        project.style,
        language,
        project.pandoc,
        chapters_start_pages=layout.name == "thesis",
        notes=settings.notes,
        cache=project.cache,
    )
    formatted = format_citations(doc, citing)
    reference_list = formatted.reference_list
    examined.add_warnings(formatted.warnings)
    examined.add(examined.resolved.with_faults(formatted.faults))
    first_note = 1
    if only is not None:
        first = int(project.chapters[0].is_settings)
        first_note = cut_to_file(doc, reference_list, {only}, first)
        layout = replace(layout, parts=frozenset())
    unmark_files(doc)
    blocks = doc.content.list
    end = next((i for i, block in enumerate(blocks) if has_class(block, APPENDICES)), len(blocks))
    insert_reference_list(doc, reference_list, language.word("references"), before=end)
    arrange(doc, layout, language)
    localise_quotes(doc, language)
    part_adjacent_marks(doc)
    unlink_absent_targets(doc)
    return first_note

"""A project's whole way to its files: parse, check, link, cite and write."""

import tempfile
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

import panflute as pf

from thesis_cite.compiler.checking import CheckedDocument, Origin, check_document, parsing
from thesis_cite.compiler.citing.formatting import Citing, format_citations
from thesis_cite.compiler.citing.reference_list import insert_reference_list
from thesis_cite.compiler.passes.crossrefs import file_started_by, link_files, unmark_files
from thesis_cite.compiler.passes.notes import consolidate_notes
from thesis_cite.compiler.passes.private import DEPENDS_ON_FORMAT
from thesis_cite.compiler.passes.typography import (
    localise_quotes,
    part_adjacent_marks,
    unlink_absent_targets,
)
from thesis_cite.compiler.structure import check_images, check_linked_files, structure_for_build
from thesis_cite.core.cache import content_digest
from thesis_cite.core.diagnostics import Report
from thesis_cite.core.settings import near_misses
from thesis_cite.markdown.limits import depth_limited
from thesis_cite.markdown.nodes import APPENDICES, CITATION, FIRST, REPEAT
from thesis_cite.markdown.parsing import join
from thesis_cite.markdown.patterns import ID
from thesis_cite.markdown.rules import apply_rules
from thesis_cite.markdown.tree import Element, clone, find, has_class, meta, rewrite
from thesis_cite.project.loading import Project
from thesis_cite.writers.formats import Built, Format
from thesis_cite.writers.job import Files, Job
from thesis_cite.writers.parts import add_front_matter, arrange


def cut_to_file(doc: pf.Doc, reference_list: Element, wanted: Collection[int], first: int) -> int:
    """`first` is the index of the first file. Returns the number of the excerpt's first note."""
    numbers = {id(note): number for number, note in enumerate(find(doc, pf.Note), 1)}
    firsts = (span for span in find(doc, pf.Span) if has_class(span, FIRST))
    shared = {span.attributes["note"]: next(find(span, pf.Note)) for span in firsts}
    front, *blocks = doc.content.list
    front.content.list = []
    doc.content.list = [front]
    file = first
    for block in blocks:
        file = file_started_by(block) or file
        if file in wanted or has_class(block, APPENDICES):
            doc.content.list.append(block)
    meta(doc).pop("declaration", None)
    rewrite(doc.metadata, pf.Note, lambda _: [])

    kept = [id(note) for note in find(doc, pf.Note)]
    citations = (span for span in find(doc, pf.Span) if has_class(span, CITATION))
    cited = {f"ref-{key}" for span in citations for key in span.attributes["data-cites"].split()}
    entries = reference_list.content
    entries.list = [entry for entry in entries.list if entry.identifier in cited]

    def as_number(span: Element) -> list[Element] | None:
        if has_class(span, REPEAT) and id(note := shared[span.attributes["note"]]) not in kept:
            return [pf.Superscript(pf.Str(str(numbers[id(note)])))]
        return None

    rewrite(doc, pf.Span, as_number)
    return numbers[kept[0]] if kept else 1


# A project's whole way: load and scan, parse, passes, gate, citeproc, write.


@depth_limited()
def check_project(project: Project, built_as: str = "pdf") -> CheckedDocument:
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
    examined = check_document(doc, origin, project.bibliography, project.lock, project.settings)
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
        return _build(project, check_project(project), formats, draft, only)
    # Each format then has a text of its own, with its own numbers and sources.
    wanted = [(chosen.name, {path: chosen}) for path, chosen in formats.items()]
    builds = [
        _build(project, check_project(project, name), one, draft, only)
        for name, one in wanted or [(name, {}) for name in ("pdf", "docx", "html")]
    ]
    found = dict.fromkeys(fault for built in builds for fault in built.report.diagnostics)
    files = {path: data for built in builds for path, data in built.files.items()}
    return Built(
        Report(
            apply_rules(found, project.chapters, project.settings.rules), builds[0].report.summary
        ),
        files if all(built.files for built in builds) else {},
        {path: seen for built in builds for path, seen in built.inputs.items()},
        all(built.repeatable for built in builds),
        tuple(dict.fromkeys(key for built in builds for key in built.cited)),
    )


def _build(
    project: Project,
    examined: CheckedDocument,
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
        examined.diagnostics += job.faults
        examined.add_warnings(job.warnings)
    report = examined.report()
    files = {} if report.errors and not draft else files
    return Built(report, files, inputs, repeatable, examined.cited)


def _mark_appendices(project: Project, doc: pf.Doc) -> None:
    if project.appendices:
        first = project.chapters.index(project.appendices[0])
        starts = (i for i, block in enumerate(doc.content.list) if file_started_by(block) == first)
        doc.content.list.insert(next(starts, 0), pf.Div(classes=[APPENDICES]))


def _finish(project: Project, examined: CheckedDocument, only: int | None) -> int:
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

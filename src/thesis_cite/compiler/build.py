"""A project's whole way to its files: parse, check, link, cite and write."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import panflute as pf

from thesis_cite.bibliography.checks import check_sources
from thesis_cite.compiler.checking import CheckedDocument, Checker, first_chapter, split_by_file
from thesis_cite.compiler.citing.formatting import Citing, format_citations
from thesis_cite.compiler.citing.listing import Lister, Listing
from thesis_cite.compiler.citing.note_numbers import name_chapters_of_notes
from thesis_cite.compiler.citing.parts import names_statute, write_parts
from thesis_cite.compiler.citing.reference_list import (
    cut_listing,
    insert_empty_lists,
    insert_reference_lists,
)
from thesis_cite.compiler.index import Numbering
from thesis_cite.compiler.passes.notes import consolidate_notes
from thesis_cite.compiler.passes.private import depends_on_format
from thesis_cite.compiler.passes.tex_citations import part_asked
from thesis_cite.compiler.passes.typography import (
    localise_quotes,
    part_adjacent_marks,
    unlink_absent_targets,
)
from thesis_cite.compiler.resolving import Wording
from thesis_cite.compiler.reuse.rebuild import Labels, Reuse, rebuild
from thesis_cite.compiler.section import Reading
from thesis_cite.core.cache import content_digest
from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import InputError, Report
from thesis_cite.core.settings import has_include_filter
from thesis_cite.core.workspace import Workspace
from thesis_cite.markdown.binding import Binding
from thesis_cite.markdown.kinds import Kind
from thesis_cite.markdown.limits import depth_limited
from thesis_cite.markdown.merging import merge_metadata
from thesis_cite.markdown.nodes import (
    APPENDICES,
    CITATION,
    FIRST,
    REPEAT,
    file_started_by,
    unmark_files,
)
from thesis_cite.markdown.parsing import join, parsing
from thesis_cite.markdown.patterns import ID
from thesis_cite.markdown.review_views import View, write_remarks
from thesis_cite.markdown.rules import apply_rules
from thesis_cite.markdown.tree import Element, clone, find, has_class, meta, rewrite
from thesis_cite.project.loading import Project
from thesis_cite.writers.formats import Built, Format
from thesis_cite.writers.job import Files, Job
from thesis_cite.writers.parts import add_front_matter, arrange, note_numbers


@depth_limited()
def check_project(project: Project, built_as: str = "pdf") -> CheckedDocument:
    """Parse, check and link the project, as it is for one format.

    In a workspace that lasts, the tree lacks the paragraphs that an earlier check has seen.
    What only running code could give is no fault of the text, so only a build reports it.
    """

    needs_a_run = Code.NOT_COMPUTED, Code.UNPRINTED_OUTPUT

    def attempt(reuse: Reuse) -> CheckedDocument:
        checked, _ = _check(project, built_as, reuse)
        reuse.finish({}, checked.diagnostics)
        checked.diagnostics = [d for d in checked.diagnostics if d.code not in needs_a_run]
        return checked

    refuse_unread_sources(project)
    return rebuild(project, built_as, {}, attempt, is_on=project.workspace.lasts)


def refuse_unread_sources(project: Project) -> None:
    """Raise InputError if the bibliography cannot be read, with the text's other faults too."""
    try:
        _ = project.bibliography
    except InputError as error:
        if project.entries is not None:
            raise
        others = check_project(replace(project, entries=())).report().diagnostics
        unaffected = (fault for fault in others if fault.code is not Code.UNDEFINED_CITATION)
        raise InputError(*error.diagnostics, *unaffected) from None


def _check(
    project: Project, built_as: str, reuse: Reuse, *, draft: bool = False
) -> tuple[CheckedDocument, Listing]:
    shows_review = project.shows_review and (draft or built_as == "docx")
    review = View.BOTH if shows_review else View.BEFORE
    includes = has_include_filter(project.settings.filters)
    chapters = reuse.chapters()
    binding, metadata = (
        Binding(chapters, project.settings.notes.document_scope),
        merge_metadata(chapters),
    )
    joined = join(binding, metadata, marks_foreign=not includes, review=review)
    with parsing(joined, project.pandoc, workspace=project.workspace) as parsed:
        _ = project.style, project.language  # a wrong style fails `check` too
        reading = Reading(
            project.bibliography,
            binding,
            joined=True,
            built_as=built_as,
            review=review,
            reads_more=includes,
            uncut=project.binding,
        )
        checker = Checker(reading, project.lock, project.settings, project.workspace)
        _work_ahead(project, checker, reuse, joined.text)
        doc = parsed()
    layout = project.settings.layout
    if layout.logo:
        meta(doc)["logo"] = pf.MetaInlines(pf.Image(url=layout.logo.text()))
    appendix = project.chapters.index(project.appendices[0]) if project.appendices else None
    cut_out = reuse.read_parse(doc)
    checked = checker.check(doc, split_by_file(doc, binding, metadata, appendix), cut_out)
    checked.chapters = project.chapters
    reuse.read_checked(checked)

    numbered = layout.number_sections
    if numbered is None:
        keys = {c.id for s in checked.sections for c in s.facts.references} | reuse.references
        refers = Kind.SECTION in map(Kind.of_label, keys)
        numbered = layout.by_chapter or (layout.name != "apa" and refers)
    wording = Wording(project.language, has_chapters=layout.name == "thesis")
    checked.link(
        Numbering(numbered, by_chapter=layout.by_chapter, cites_in_notes=project.style.form.notes),
        wording,
        [chapter.file.path for chapter in project.chapters],
    )
    remote = Code.NOT_COMPUTED if project.book else Code.MISSING_IMAGE  # Quarto fetches it
    checked.find_files(project.image_folders, linked=project.entries is None, remote=remote)
    checked.join_sections()
    listing = _plan_lists(project, checked, reuse)
    checked.diagnostics += [*project.setting_warnings, *project.faults, *project.warnings]
    reuse.read_linked(checked, wording, listing)
    return checked, listing


def _work_ahead(project: Project, checker: Checker, reuse: Reuse, text: str) -> None:
    """Fill the caches of later steps, which costs nothing while pandoc has the other core."""
    for paragraph in reuse.live:
        _ = paragraph.letters
    likely = [*ID.findall(text), *reuse.keys]
    project.bibliography.select(likely)
    if not project.workspace.lasts:  # there, the last run's keys are the better guess
        checker.check_cited(likely)


def _plan_lists(project: Project, checked: CheckedDocument, reuse: Reuse) -> Listing:
    known, style, values = project.bibliography, project.style, project.values
    # A number or a label in the text would lead nowhere without its entry.
    lists_statutes = not (style.form.notes or style.form.author_date)
    lists_statutes |= "list-statutes" in values and values["list-statutes"].flag()
    named = {name: known.ids_in(files) for name, files in project.named_files.items() if name}
    is_off = "suppress-bibliography" in values and values["suppress-bibliography"].value == "true"
    listing = Lister(
        checked.doc,
        checked.sources,
        known,
        named,
        lists_statutes,
        prints_lists=style.has_list and not is_off,
        need_all_text=reuse.keep_nothing,
    ).plan()
    checked.diagnostics += listing.faults
    checked.diagnostics += check_sources(known, listing.sources.keys() - checked.sources.keys())
    return listing


@depth_limited()
def run_build(
    project: Project,
    formats: Mapping[Path, Format],
    *,
    draft: bool = False,
    only: int | None = None,
    prepare: Callable[[pf.Doc], None] | None = None,
    labels: Labels | None = None,
) -> Built:
    """Check and render the project. Return the files without writing them, or none after errors.

    `only` is an index into the project's chapters. `prepare` may change the final tree, which
    rules out the reuse of paragraphs. `labels` does not.
    """

    def build(built_as: str, chosen: Mapping[Path, Format]) -> Built:
        if not chosen:
            return Built(check_project(project, built_as).report())

        def attempt(reuse: Reuse) -> Built:
            checked, listing = _check(project, built_as, reuse, draft=draft)
            return _build(project, checked, listing, chosen, reuse, draft, only, prepare)

        refuse_unread_sources(project)
        is_on = project.overrides.cache and only is None and prepare is None
        is_on &= not _cites_by_tex(project, chosen)
        return rebuild(project, built_as, chosen, attempt, is_on=is_on, labels=labels)

    wanted: list[tuple[str, Mapping[Path, Format]]]
    if any(map(depends_on_format, project.chapters)):
        # Each format then has a text of its own, with its own numbers and sources.
        wanted = [(chosen.name, {path: chosen}) for path, chosen in formats.items()]
        wanted = wanted or [(name, {}) for name in ("pdf", "docx", "html")]
    else:
        by_tex = {path: f for path, f in formats.items() if _cites_by_tex(project, {path: f})}
        others = {path: chosen for path, chosen in formats.items() if path not in by_tex}
        if not (by_tex and others):
            return build("pdf", formats)
        wanted = [("pdf", others), ("pdf", by_tex)]
    return join_builds(project, [build(*each) for each in wanted])


def join_builds(project: Project, builds: Sequence[Built]) -> Built:
    """Make one result of several formats' own. It has files only if each of them has."""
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


def _cites_by_tex(project: Project, formats: Mapping[Path, Format]) -> bool:
    """Tell whether biblatex formats the citations of these files, and not citeproc."""
    layout = project.settings.layout
    return layout.biblatex and any(each.target(layout) == "latex" for each in formats.values())


def _build(
    project: Project,
    checked: CheckedDocument,
    listing: Listing,
    formats: Mapping[Path, Format],
    reuse: Reuse,
    draft: bool,
    only: int | None,
    prepare: Callable[[pf.Doc], None] | None,
) -> Built:
    if project.faults or (checked.report().errors and not draft):
        for target in {chosen.target(project.settings.layout) for chosen in formats.values()}:
            checked.add_lost_content(clone(checked.doc), target)
        return Built(checked.report())
    inputs = {path: content_digest(path) for path in checked.named_files}
    first_note = _finish(project, checked, listing, reuse, only, _cites_by_tex(project, formats))
    reuse.fill(checked.doc)
    if prepare:
        prepare(checked.doc)
    settings = project.settings
    if only is not None:
        settings = replace(settings, layout=replace(settings.layout, parts=frozenset()))
    files: Files = {}
    repeatable = True
    for output, chosen in formats.items():
        doc = clone(checked.doc) if len(formats) > 1 else checked.doc
        checked.add_lost_content(doc, chosen.target(settings.layout))
        with tempfile.TemporaryDirectory(prefix="thesis-cite-") as scratch:
            context = (project.language, project.pandoc, project.root, Path(scratch), first_note)
            known = project.values, project.bibliography, project.workspace, project.style
            job = Job(doc, output, settings, *context, *known)
            if draft or not checked.report().errors:
                files |= chosen.render(job)
        inputs = job.inputs | inputs
        repeatable &= job.repeatable
        checked.diagnostics += job.faults
        checked.add_warnings(job.warnings)
    report = checked.report()
    if report.errors and not draft:
        return Built(report)
    reuse.finish(files, checked.diagnostics)
    return Built(report, files, inputs, repeatable, checked.cited)


def _finish(
    project: Project,
    checked: CheckedDocument,
    listing: Listing,
    reuse: Reuse,
    only: int | None,
    by_tex: bool,
) -> int:
    """Do all that the formats share. Return the number of the first note."""
    doc, settings, language = checked.doc, project.settings, project.language
    layout = settings.layout
    meta(doc)["lang"] = pf.MetaString(language.tag)
    meta(doc).setdefault("link-citations", pf.MetaBool(True))
    add_front_matter(doc, layout, language)
    if settings.notes.restart:
        name_chapters_of_notes(doc, language)
    elided = reuse.elide_citations()
    consolidate_notes(
        doc,
        repeat=settings.notes.repeat,
        citations_are_notes=project.style.form.notes,
        restart=settings.notes.restart,
    )
    whole = pf.Div()
    if by_tex:
        meta(doc).pop("nocite", None)  # the lists name their sources
        cites = find(doc, pf.Cite)
        parts = [cite for cite in cites if part_asked(cite) or names_statute(cite, listing.sources)]
        write_parts(doc, parts, listing.sources, language)
    else:
        citing = Citing(
            listing.sources,
            project.style if listing.is_one_list else project.style.naming_every_author,
            language,
            project.pandoc,
            chapters_start_pages=layout.name == "thesis",
            notes=settings.notes,
            cache=project.cache,
            workspace=project.workspace if project.overrides.cache else Workspace(),
            elided=elided,
            describes=project.overrides.describes or settings.zotero_fields,
        )
        formatted = format_citations(doc, citing)
        reuse.read_citations(formatted)
        is_whole = listing.is_one_list
        whole = reuse.reference_list(doc, formatted) if is_whole else formatted.reference_list()
        checked.add_warnings(formatted.warnings)
        checked.diagnostics += formatted.faults
    first_note = 1
    if only is not None:
        first = first_chapter(project.chapters)
        first_note = _cut_to_file(doc, only, first, restart=settings.notes.restart)
        spans = (span for span in find(doc, pf.Span) if has_class(span, CITATION))
        cited = {key for span in spans for key in span.attributes["data-cites"].split()}
        listing = cut_listing(doc, listing, cited | {c.id for c in find(doc, pf.Citation)})
        layout = replace(layout, parts=frozenset())
    unmark_files(doc)
    if by_tex:
        insert_empty_lists(doc, listing, language.word("references"))
    else:
        insert_reference_lists(doc, listing, whole, language.word("references"))
    arrange(doc, layout, language, has_model_text=project.has_model_text)
    localise_quotes(doc, language)
    part_adjacent_marks(doc)
    unlink_absent_targets(doc)
    if any(chapter.review for chapter in project.chapters):
        write_remarks(doc)
    return first_note


def _cut_to_file(doc: pf.Doc, wanted: int, first: int, *, restart: bool) -> int:
    """Keep one file, with the numbers that it has in the whole. Return that of its first note.

    `first` is the index of the first file.
    """
    numbers = note_numbers(doc, 1, restart=restart)
    firsts = (span for span in find(doc, pf.Span) if has_class(span, FIRST))
    shared = {span.attributes["note"]: next(find(span, pf.Note)) for span in firsts}
    _, *blocks = doc.content.list
    doc.content.list = [pf.Div(classes=["front"])]
    file = first
    for block in blocks:
        file = file_started_by(block) or file
        if file == wanted or has_class(block, APPENDICES):
            doc.content.list.append(block)
    meta(doc).pop("declaration", None)
    rewrite(doc.metadata, pf.Note, lambda _: [])

    kept = [id(note) for note in find(doc, pf.Note)]

    def as_number(span: pf.Span) -> list[Element] | None:
        if has_class(span, REPEAT) and id(note := shared[span.attributes["note"]]) not in kept:
            return [pf.Superscript(pf.Str(str(numbers[id(note)])))]
        return None

    rewrite(doc, pf.Span, as_number)
    return numbers[kept[0]] if kept else 1

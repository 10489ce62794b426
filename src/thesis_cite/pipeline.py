"""A project's whole way: load and scan, parse, passes, gate, citeproc, write."""

import tempfile
from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path

import panflute as pf

from thesis_cite.diagnostics import Report, UsageError
from thesis_cite.examination import Examined, Origin, examine, parse
from thesis_cite.manuscript.chapter import GENERATED
from thesis_cite.manuscript.joining import join
from thesis_cite.passes.files import unmark_files
from thesis_cite.passes.notes import consolidate_notes
from thesis_cite.passes.tree import clone, meta
from thesis_cite.project import Project
from thesis_cite.render.citations import Citing, format_citations
from thesis_cite.render.job import Files, Job
from thesis_cite.render.reference_list import insert_reference_list
from thesis_cite.settings import near_misses

Renderer = Callable[[Job], Files]


def run_gate(project: Project) -> Examined:
    _ = project.style, project.language  # a wrong one fails `check` as it fails the build
    doc = parse(join(project.binding, project.metadata), project.pandoc)
    origin = Origin(project.binding, joined=True)
    examined = examine(doc, origin, project.bibliography, project.settings)
    examined.diagnostics += near_misses(project.values)
    return examined


def run_build(
    project: Project, renderers: Mapping[Path, Renderer], *, draft: bool = False
) -> tuple[Report, Files]:
    """Nothing is written here. There are no files if the gate stopped the build."""
    examined = run_gate(project)
    if not renderers or (examined.report().errors and not draft):
        return examined.report(), {}
    _cite(project, examined)
    files: Files = {}
    for output, render in renderers.items():
        with tempfile.TemporaryDirectory(prefix="thesis-cite-") as scratch:
            doc = clone(examined.doc) if len(renderers) > 1 else examined.doc
            job = Job(
                doc,
                output,
                project.settings,
                project.language,
                project.pandoc,
                project.root,
                Path(scratch),
            )
            files |= render(job)
        examined.add(job.findings)
        examined.add_warnings(job.warnings)
    report = examined.report()
    return report, {} if report.errors and not draft else files


def renderer(name: str) -> Renderer:
    """Each format's libraries are imported only when it is asked for."""
    render: Renderer = import_module(f"thesis_cite.render.{name}").render
    return render


def refuse_to_overwrite(project: Project, output: Path) -> None:
    if not output.is_file():
        return
    inputs = [*(c.file.path for c in project.chapters), *project.bibliography_files]
    is_markdown = output.suffix.lower() in (".md", ".markdown")
    if any(path.exists() and output.samefile(path) for path in inputs) or (
        is_markdown and output.stat().st_size and GENERATED.encode() not in output.read_bytes()
    ):
        raise UsageError(f"{output} holds your own text", "Choose another name for the output.")


def _cite(project: Project, examined: Examined) -> None:
    doc = examined.doc
    meta(doc)["lang"] = pf.MetaString(project.language.tag)
    meta(doc).setdefault("link-citations", pf.MetaBool(True))
    repeat = project.settings.notes.repeat
    consolidate_notes(doc, repeat=repeat, citations_are_notes=project.style.form.notes)
    citing = Citing(examined.sources, project.style, project.language, project.pandoc)
    reference_list, warnings = format_citations(doc, citing)
    examined.add_warnings(warnings)
    unmark_files(doc)
    insert_reference_list(doc, reference_list, project.language.word("references"))

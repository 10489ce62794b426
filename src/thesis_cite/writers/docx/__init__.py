"""Writes a Word document.

Pandoc writes the text, with our fields and bookmarks in it as raw XML (`marks`). Whatever needs
the finished file is then done in its XML: numbering, sections, tables and page numbers.
"""

from thesis_cite.markdown.tree import meta
from thesis_cite.writers.docx.assembly import assemble, make_lists
from thesis_cite.writers.docx.marks import Anchors, report_broken_xml
from thesis_cite.writers.docx.numbering import (
    lay_out_labelled,
    mark_headings,
    number_headings,
    refer_by_fields,
)
from thesis_cite.writers.docx.package import Package, complete_relationships
from thesis_cite.writers.docx.paragraphs import finish_text
from thesis_cite.writers.docx.sections import (
    fill_in_page_numbers,
    write_properties,
    write_sections,
    write_settings,
)
from thesis_cite.writers.docx.styles import prepare_reference
from thesis_cite.writers.images import stage_images, upgrade_figures
from thesis_cite.writers.job import Files, Job
from thesis_cite.writers.math import simplify_formulas
from thesis_cite.writers.spans import lower_spans


def render(job: Job) -> Files:
    reference = prepare_reference(job)
    given = set(meta(job.doc))  # a key that a filter adds is meant to be a property
    # Older versions of Word show no SVG, and none shows a PDF.
    stage_images(job, ("png", "jpg", "gif"), f"{job.scratch.as_posix()}/", job.scratch)
    report_broken_xml(job)
    upgrade_figures(job.doc)
    simplify_formulas(job.doc)
    anchors, title = Anchors(), job.title
    labels = job.appendix_labels()
    lists = make_lists(job, anchors, labels)
    sections = assemble(job, title, lists, reference)
    headings = mark_headings(job, anchors, labels)
    refer_by_fields(job.doc, anchors, labels)
    lay_out_labelled(job, anchors, labels, reference.measures)
    lower_spans(job.doc, "docx", first_note=job.first_note)

    package = Package(job.write("docx", ["--reference-doc", reference.path]))
    finish_text(package, reference)
    number_headings(job, package, reference, headings)
    write_sections(job, package, reference, sections)
    write_settings(job, package, is_own=reference.is_own)
    write_properties(package, title, given)
    complete_relationships(package, reference.package)
    fill_in_page_numbers(job, package)
    return {job.output: package.save()}

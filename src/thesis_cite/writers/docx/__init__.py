"""Writes a Word document.

Pandoc writes the text, with our fields and bookmarks in it as raw XML (`marks`). Whatever needs
the finished file is then done in its XML: numbering, sections, tables and page numbers.
"""

from lxml import etree

from thesis_cite.core.diagnostics import ToolError
from thesis_cite.markdown.tree import meta
from thesis_cite.writers.docx import paragraphs
from thesis_cite.writers.docx.assembly import assemble, make_lists
from thesis_cite.writers.docx.captions import lay_out_labelled, refer_by_fields
from thesis_cite.writers.docx.formulas import correct_formulas
from thesis_cite.writers.docx.headings import mark_headings, number_headings
from thesis_cite.writers.docx.marks import Anchors, refuse_broken_xml, renumber_bookmarks
from thesis_cite.writers.docx.package import Package, complete_relationships
from thesis_cite.writers.docx.page_numbers import fill_in_page_numbers
from thesis_cite.writers.docx.paragraphs import fit_pictures, lay_out_tables
from thesis_cite.writers.docx.sections import (
    drop_private_properties,
    write_properties,
    write_sections,
    write_settings,
)
from thesis_cite.writers.docx.styles import ReferenceDoc, number_in, prepare_reference
from thesis_cite.writers.images import stage_images, upgrade_figures
from thesis_cite.writers.job import Files, Job
from thesis_cite.writers.math import simplify_formulas
from thesis_cite.writers.parts import appendix_labels, title_of


def render(job: Job) -> Files:
    reference = prepare_reference(job)
    given = set(meta(job.doc))  # a key that a filter adds is meant to be a property
    _stage_images(job)
    refuse_broken_xml(job)
    upgrade_figures(job.doc)
    simplify_formulas(job.doc)
    anchors, title = Anchors(), title_of(job.doc)
    labels = appendix_labels(job.doc, job.layout, job.language)
    lists = make_lists(job, anchors, labels)
    sections = assemble(job, title, lists, reference)
    headings = mark_headings(job, anchors, labels)
    refer_by_fields(job.doc, anchors, labels)
    lay_out_labelled(job, anchors, labels, reference.measures)
    job.lower_spans("docx")

    package = Package(job.write("docx", ["--reference-doc", reference.path]))
    _finish_text(package, reference)
    number_headings(job, package, reference, headings)
    write_sections(job, package, reference, sections)
    write_settings(job, package, is_own=reference.is_own)
    write_properties(package, title)
    drop_private_properties(package, given)
    complete_relationships(package, reference.package)
    fill_in_page_numbers(job, package)
    return {job.output: package.save()}


def _stage_images(job: Job) -> None:
    """Write the images as files. Older versions of Word show no SVG, and none shows a PDF."""
    folder = f"{job.scratch.as_posix()}/"
    stage_images(job, ("png", "jpg", "gif"), folder)
    for url, data in job.images.items():
        (job.scratch / url.removeprefix(folder)).write_bytes(data)


def _finish_text(package: Package, reference: ReferenceDoc) -> None:
    try:
        stories = package.stories
    except etree.XMLSyntaxError as error:
        hint = "Look for an unclosed tag in the {=openxml} code of your filters and your text."
        raise ToolError(f"the Word file's XML is not well-formed: {error.msg}", hint) from None
    paragraphs.use_our_style_ids(package, reference)
    for story in stories:
        paragraphs.adopt_properties(story)
        correct_formulas(story)
    paragraphs.tidy_text(package, reference)
    size = 10 * number_in(package.part("styles"), reference.style_ids["TableText"], "rPr/sz")
    for story in stories:
        lay_out_tables(story, reference.measures, size or reference.measures.em)
    fit_pictures(stories, reference.measures)
    renumber_bookmarks(stories)
    paragraphs.use_their_style_ids(package, reference)

"""Writes one HTML page that needs no other file and no host."""

import os
import re
from pathlib import Path

import panflute as pf

from thesis_cite.core.files import resource
from thesis_cite.core.text import read_text
from thesis_cite.markdown.kinds import Kind
from thesis_cite.markdown.tree import Element, has_class, holds
from thesis_cite.writers.html.blocks import (
    NOTES_PLACE,
    count_title_notes_first,
    finish_notes,
    frame_blocks,
    write_labels,
)
from thesis_cite.writers.html.embedding import embed
from thesis_cite.writers.html.variables import list_of, set_variables
from thesis_cite.writers.images import stage_images
from thesis_cite.writers.job import Files, Job
from thesis_cite.writers.math import simplify_formulas
from thesis_cite.writers.parts import LISTS, appendix_labels, bare, parts_of, title_of, top_headings

_IMAGE_TYPES = ("png", "jpg", "gif", "webp", "svg")
_BODY = "<!-- thesis-cite: body -->"
_PLACES_CONTENTS = re.compile(r"\$\{?\s*(?:table-of-contents|toc)\s*[$}]")


def render(job: Job) -> Files:
    own = job.own_template("html")
    args = [
        f"--defaults={resource('templates', 'html', 'defaults.yaml')}",
        "--wrap=none",
        "--eol=lf",
    ]
    # Each further walk is taken only if this one found work for it.
    found = frame_blocks(job.doc)
    if found.formulas:
        simplify_formulas(job.doc)
    if found.images:
        stage_images(job, _IMAGE_TYPES)
    for name, data in job.images.items():  # for the writer's filters and options
        (job.scratch / name).write_bytes(data)
    args.append(f"--resource-path=.{os.pathsep}{job.scratch}")
    if Kind.SECTION in found.numbered:
        args.append("--number-sections")  # pandoc prints the attribute `number`

    wanted = [contents for contents in LISTS if contents.part in job.layout.parts]
    if own and "contents" in job.layout.parts and _PLACES_CONTENTS.search(read_text(own).text):
        wanted = [contents for contents in wanted if contents.kind is not Kind.SECTION]
        args += ["--toc", f"--toc-depth={job.layout.contents_depth}"]
    lists = [block for contents in wanted for block in list_of(contents, job, found.numbered)]
    set_variables(job, own_template=bool(own), pandocs_contents="--toc" in args)
    write_labels(found, job)
    job.doc.content.list = _body(job, lists, repeat_title=not own)
    count_title_notes_first(job.doc)
    if found.spans or job.faults:
        job.lower_spans("html")

    page = finish_notes(_write(job, own, args, found.code), job)
    return {job.output: embed(page, job, keep_remote=bool(own)).encode()}


def _write(job: Job, own: Path | None, args: list[str], code: list[Element]) -> str:
    """Return the page from pandoc.

    Pandoc takes longer to pass a long body through a template than to write it. So where nothing
    ties the two together, the template gets only the code, for its colours.
    """
    doc, settings = job.doc, job.settings
    template = own or resource("templates", "html", "page.html")
    in_template = [f"--template={template}", *args]
    if own or settings.filters or settings.pandoc_args or holds(doc.metadata, pf.Note):
        return job.write("html", in_template).decode(errors="replace")
    mark = pf.RawBlock(_BODY, "html")
    frame = pf.Doc(mark, *code, mark, metadata=doc.metadata, api_version=doc.api_version)
    head, *_, tail = job.write("html", in_template, frame).split(_BODY.encode())
    return (head + job.write("html", args).rstrip(b"\n") + tail).decode(errors="replace")


def _body(job: Job, lists: list[Element], *, repeat_title: bool) -> list[Element]:
    """Return the blocks in their order on the page.

    Only what has pages of its own stays in a Div, since pandoc looks for sections outside.
    """
    front, main, appendices, closing = parts_of(job.doc).values()
    # The contents come after the abstract, but before all that they list.
    listed = (isinstance(b, pf.Header) and not has_class(b, "unlisted") for b in front)
    place = next((index for index, is_listed in enumerate(listed) if is_listed), len(front))
    front[place:place] = lists
    is_apa_paper = job.layout.name == "apa" and "title-page" in job.layout.parts
    if repeat_title and is_apa_paper and (title := bare(title_of(job.doc).title)):
        main.insert(0, pf.Div(pf.Para(*title), classes=["repeated-title"]))
    _label_appendices(appendices, appendix_labels(job.doc, job.layout, job.language))
    return [
        *_part("front", front),
        *main,
        *appendices,
        pf.RawBlock(NOTES_PLACE, "html"),
        *_part("closing", closing),
    ]


def _label_appendices(blocks: list[Element], labels: dict[str, str]) -> None:
    for heading in top_headings(blocks):
        heading.classes.append("appendix")
        if label := labels.get(heading.identifier):
            heading.content.list[:0] = [pf.Str(label), pf.LineBreak()]
            if heading.attributes.pop("number", None):
                heading.classes.append("unnumbered")


def _part(name: str, blocks: list[Element]) -> list[Element]:
    return [pf.Div(*blocks, classes=[name])] if blocks else []

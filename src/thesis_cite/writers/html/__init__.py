"""One HTML page that needs no other file and no host."""

import os
import re
from pathlib import Path

import panflute as pf

from thesis_cite.core.files import resource
from thesis_cite.core.text import read_text
from thesis_cite.markdown.nodes import sections
from thesis_cite.markdown.tree import Element, has_class, holds
from thesis_cite.writers.html.blocks import (
    NOTES_PLACE,
    count_title_notes_first,
    dress_blocks,
    finish_notes,
    write_labels,
)
from thesis_cite.writers.html.embedding import embed
from thesis_cite.writers.html.variables import list_of, set_variables
from thesis_cite.writers.job import Files, Job
from thesis_cite.writers.math import simplify_formulas
from thesis_cite.writers.parts import LISTS, appendix_labels, bare, parts_of, title_of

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
    found = dress_blocks(job.doc)
    if found.formulas:
        simplify_formulas(job.doc)
    images = job.stage_images(_IMAGE_TYPES) if found.images else {}
    for name, data in images.items():  # for the writer's filters and options
        (job.scratch / name).write_bytes(data)
    args.append(f"--resource-path=.{os.pathsep}{job.scratch}")
    if "sec" in found.numbered:
        args.append("--number-sections")  # pandoc prints the attribute `number`

    wanted = [part for part in LISTS if part in job.layout.parts]
    if own and "contents" in wanted and _PLACES_CONTENTS.search(read_text(own).text):
        wanted.remove("contents")
        args += ["--toc", f"--toc-depth={job.layout.contents_depth}"]
    lists = [block for part in wanted for block in list_of(part, job, found.numbered)]
    set_variables(job, own_template=bool(own), pandocs_contents="--toc" in args)
    write_labels(found, job)
    job.doc.content.list = _body(job, lists, repeat_title=not own)
    count_title_notes_first(job.doc)
    if found.spans or job.findings:
        job.lower_spans("html")

    page = finish_notes(_write(job, own, args, found.code), job)
    return {job.output: embed(page, job, images, keep_remote=bool(own)).encode()}


def _write(job: Job, own: Path | None, args: list[str], code: list[Element]) -> str:
    """Pandoc takes longer to pass a long body through a template than to write it.

    So where nothing ties the two together, the template gets only the code, for its colours.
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
    """Only what has pages of its own stays in a Div, since pandoc looks for sections outside."""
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
    for heading in (heading for heading in sections(blocks) if heading.level == 1):
        heading.classes.append("appendix")
        if label := labels.get(heading.identifier):
            heading.content.list[:0] = [pf.Str(label), pf.LineBreak()]
            if heading.attributes.pop("number", None):
                heading.classes.append("unnumbered")


def _part(name: str, blocks: list[Element]) -> list[Element]:
    return [pf.Div(*blocks, classes=[name])] if blocks else []

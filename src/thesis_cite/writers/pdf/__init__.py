"""Writes a PDF by way of Typst source, in our template or the writer's."""

import json
import re
import shutil
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import panflute as pf

from thesis_cite.core.files import resource
from thesis_cite.core.settings import Layout
from thesis_cite.markdown.apparatus import PAGE_REFERENCE, PAPER, is_part
from thesis_cite.markdown.nodes import CAPTION, is_reference_heading, kind_of
from thesis_cite.markdown.tree import (
    Attributed,
    Element,
    clone,
    find,
    has_class,
    holds,
    meta,
    meta_value,
    plain_text,
    rewrite,
)
from thesis_cite.writers.images import file_name, stage_images
from thesis_cite.writers.job import Files, Job, drop_keys, report_missing_glyphs
from thesis_cite.writers.parts import (
    LISTS,
    TEMPLATE_WORDS,
    as_meta,
    items_of,
    keywords_of,
    split_front,
    top_headings,
)
from thesis_cite.writers.pdf import compiler
from thesis_cite.writers.pdf.blocks import LEAF, NEW_PAGE, BlockWriter
from thesis_cite.writers.pdf.floats import Floats
from thesis_cite.writers.pdf.formulas import Formulas, convert_formulas
from thesis_cite.writers.pdf.inlines import (
    add_short_caption,
    anchor_call,
    block_code,
    escape_text,
    flag,
    join_lines,
    keep_notes_in_place,
    lower_inline,
    lower_page_references,
    number_notes,
    string,
    unlink,
)
from thesis_cite.writers.review import accepted_text, has_marks, prepare_colours
from thesis_cite.writers.spans import lower_spans

_IMAGE_TYPES = frozenset(("png", "jpg", "gif", "webp", "svg", "pdf"))
_PRINTED = "title subtitle author affiliation date thanks include-before include-after".split()
_AS_WORDS = frozenset(("toc-title", "keywords", "subject", "description"))


def render(job: Job) -> Files:
    if has_marks(job.doc):
        prepare_colours(job.doc)
    # Typst cannot embed a PDF in a PDF/A.
    accepted = _IMAGE_TYPES - {"pdf"} if job.layout.standard else _IMAGE_TYPES
    for element in find(job.doc, (pf.Image, pf.Figure, pf.Table, pf.Div)):
        if isinstance(element, pf.Image):
            element.attributes["file"] = file_name(element)
        elif not isinstance(element, pf.Div):
            add_short_caption(element)
        elif has_class(element, PAPER) and "pdf" in accepted:
            # Cut out one by one, each page would bring its own copy of the paper's fonts.
            for image in find(element, pf.Image):
                image.attributes[LEAF] = image.attributes.pop("page", "1")
    stage_images(job, accepted, f"/{compiler.OURS}/", compiler.folder(job), redraw=True)
    for module in resource("templates", "typst").glob("*.typ"):
        shutil.copyfile(module, compiler.folder(job) / module.name)
    formulas = convert_formulas(job)
    # Pandoc writes some formulas that Typst refuses, and an image may be damaged past its header.
    pieces = {tex: f"$ {typst} $" for tex, typst in formulas.typst.items()}
    pieces |= {url: f'#image("{url}")' for url in job.images}
    while True:
        source = _write_source(job, formulas)
        outcome = compiler.run(job, source, pieces | compiler.own_code(job))
        if outcome.pdf is not None:
            break
        if pieces.keys() & outcome.refused:
            compiler.mark_refused(job, outcome.refused)
        elif not compiler.remove_faulty_code(job, source, outcome):
            raise compiler.failure(job, outcome.errors[0])
        pieces = {}
    hint = "Install a font that has it, put one in the folder fonts/, or write it another way."
    report_missing_glyphs(job, job.doc, outcome.missing, "no font has", hint)
    return {job.output: outcome.pdf}


def _write_source(job: Job, formulas: Formulas) -> str:
    """Return the source. The job's document stays as it is, to trace faults in and write again."""
    job = replace(job, doc=clone(job.doc))
    template = job.own_template("typst")
    settings = json.dumps(_settings(job, own=bool(template)), ensure_ascii=False)
    (compiler.folder(job) / "settings.json").write_bytes(settings.encode(errors="replace"))
    args = _for_own_template(job, template) if template else _for_our_template(job)
    _lower(job, own=bool(template))
    if formulas.corrected:
        rewrite(job.doc, pf.Math, formulas.lower)
    return job.write("typst-citations-smart", [*args, "--wrap=none", "--eol=lf"]).decode()


def _settings(job: Job, *, own: bool) -> dict[str, object]:
    """Return the settings. Typst reads them as data, so that none can become code."""
    doc, layout, title = job.doc, job.layout, job.title
    values = {key: meta_value(value) for key, value in meta(doc).items()}
    empty = {contents.part for contents in LISTS - job.lists().keys()}
    region = re.search(r"-([A-Za-z]{2})(?:-|$)", job.language.tag)
    return {
        "own-template": own,
        "layout": layout.name,
        "paper": layout.paper,
        "margins": dict(layout.margins),
        "turned-margins": _turned_margins(layout),
        "two-sided": layout.two_sided,
        "open-right": layout.open_right,
        "fonts": [*filter(None, [layout.font]), compiler.DEFAULT_FONT],
        "size": layout.font_size,
        "spacing": layout.line_spacing,
        "parts": sorted(layout.parts - empty),
        "depth": layout.contents_depth,
        "fields": dict(layout.fields),
        "words": {name: job.word(name) for name in TEMPLATE_WORDS},
        "lang": job.language.code,
        "region": region and region[1],
        "title": accepted_text(title.title).strip() or None,
        "authors": [accepted_text(author).strip() for author in title.authors],
        "keywords": keywords_of(doc),
        "description": str(values.get("subject") or values.get("description") or "") or None,
        "title-has-notes": "thanks" in values or holds(doc.metadata, pf.Note),
    }


def _turned_margins(layout: Layout) -> dict[str, float]:
    """Return the margins of a landscape page. Either long edge of a two-sided one may be bound."""
    sides = layout.margins
    inner, outer = sides["left"], sides["right"]
    if layout.two_sided:
        inner = outer = max(inner, outer)
    return {"top": inner, "bottom": outer, "left": sides["bottom"], "right": sides["top"]}


def _for_our_template(job: Job) -> list[str]:
    if not job.has_own_options:
        # The settings hold their words, and a link to a label in them would lead nowhere.
        drop_keys(job.doc, meta(job.doc).keys() & _AS_WORDS)
    title, values = job.title, meta(job.doc)
    values |= {key: pf.MetaInlines(*getattr(title, key)) for key in ("title", "subtitle", "date")}
    people = items_of(values.get("author"))
    details = (p.content.dict.get("affiliation") for p in people if isinstance(p, pf.MetaMap))
    values["affiliation"] = pf.MetaList(*(d for d in details if isinstance(d, pf.MetaInlines)))
    values["author"] = as_meta(title.authors)
    for key in ("title", "subtitle"):
        keep_notes_in_place(values[key])
    return [f"--template={resource('templates', 'typst', 'thesis.typst')}"]


def _for_own_template(job: Job, template: Path) -> list[str]:
    """Set our settings under the names that pandoc's templates know. Return pandoc's options."""
    layout, values = job.layout, meta(job.doc)
    values |= {name: as_meta(texts) for name, texts in layout.fields.items()}
    args = [f"--template={template}", f"--toc-depth={layout.contents_depth}"]
    variables = [f"{c.variable}:true" for c in LISTS if c.part in layout.parts]
    variables += ["twoside:true"] * layout.two_sided + ["openright:true"] * layout.open_right
    variables.append(f"mainfont:{string(layout.font or compiler.DEFAULT_FONT)[1:-1]}")
    variables.append(f"fontsize:{layout.font_size}pt")
    if "keywords" in values and b"($for(keywords)$$keywords$$sep$" in template.read_bytes():
        # Pandoc's own template, which many start from, writes keywords as if they were code.
        del values["keywords"]
    return [*args, *(f"--variable={variable}" for variable in variables)]


def _lower(job: Job, *, own: bool) -> None:
    doc = job.doc
    rewrite(doc, pf.LineBlock, join_lines)
    rewrite(doc, pf.Link, unlink)
    for image in find(doc, pf.Image):  # it is written as a string, where no label counts
        image.content.list = [pf.Str(plain_text(image.content.list))] * bool(image.content.list)
    for holder in list(find(doc, (pf.Header, pf.Caption, pf.Div))):
        if not isinstance(holder, pf.Div) or is_part(holder) or has_class(holder, CAPTION):
            keep_notes_in_place(holder)
    restart = job.settings.notes.restart
    lower_spans(doc, "typst", first_note=job.first_note, restart=restart)
    number_notes(doc, job.first_note, restart=restart)
    links = [link for link in find(doc, pf.Link) if link.url.startswith("#")]
    targets = {link.url[1:] for link in links}
    if any(has_class(link, PAGE_REFERENCE) for link in links):
        lower_page_references(doc)
    targets -= {e.identifier for e in find(doc) if isinstance(e, Attributed) and kind_of(e)}
    parts = job.parts
    if not own:
        _break_pages(job, parts)
        job.label_appendices()
    layout = job.layout
    run_in = layout.name == "apa" and not own
    blocks = BlockWriter(
        layout, targets, run_in, layout.text_area[0], Floats(layout.floats), job.warn
    )
    doc.content.list = []
    for name, content in parts.items():
        if name == "front" and not own:
            before, after = split_front(content)
            content = [*before, block_code("#tc-pages.lists"), *after]
        elif name == "main" and not own:
            has_front = flag(parts["front"])
            start = f"#show: tc-pages.main-matter.with(tc-heading, has-front: {has_front})"
            doc.content.list += [*blocks.floats.settle(), block_code(start)]
        doc.content.list += blocks.lower(content, top=True)
    for key, value in ((key, meta(doc)[key]) for key in _PRINTED if key in meta(doc)):
        for text in find(pf.MetaList(value), pf.MetaBlocks):
            text.content.list = blocks.lower(text.content.list, top=key.startswith("include-"))
    rewrite(doc, pf.Inline, lambda element: lower_inline(element, targets))
    # What is left has an identifier that pandoc does not write, as a table's cell has.
    doc.content.list += [block_code(anchor_call(name)) for name in sorted(targets)]
    printed = (meta(doc).get(key) for key in (*_PRINTED, *job.layout.fields))
    for root in (pf.Div(*doc.content.list), *filter(None, printed)):
        escape_text(root)


def _break_pages(job: Job, parts: dict[str, list[Element]]) -> None:
    for name, blocks in parts.items():
        above_list = {id(a) for a, b in pairwise(blocks) if has_class(b, "csl-bib-body")}
        for heading in top_headings(blocks):
            is_list = id(heading) in above_list or is_reference_heading(heading, surely=True)
            opens = {"thesis": True, "apa": name != "main" or is_list, "article": name == "closing"}
            heading.classes += [NEW_PAGE] * opens[job.layout.name]

"""Writes the document as Typst source, in our template or the writer's."""

import json
import re
from itertools import pairwise
from pathlib import Path

import panflute as pf

from thesis_cite.core.files import resource
from thesis_cite.markdown.kinds import Kind
from thesis_cite.markdown.nodes import is_reference_heading, kind_of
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
from thesis_cite.writers.job import Job, drop_keys
from thesis_cite.writers.parts import (
    DETAILS,
    LISTS,
    appendix_labels,
    entries,
    keywords_of,
    parts_of,
    title_of,
    top_headings,
)
from thesis_cite.writers.pdf import compiler
from thesis_cite.writers.pdf.blocks import NEW_PAGE, BlockWriter
from thesis_cite.writers.pdf.formulas import Formulas
from thesis_cite.writers.pdf.inlines import (
    anchor_call,
    block_code,
    escape_text,
    flag,
    join_lines,
    keep_notes_in_place,
    lower_inline,
    number_notes,
    string,
    unlink,
)
from thesis_cite.writers.spans import lower_spans

_PRINTED = "title subtitle author affiliation date thanks include-before include-after".split()
_AS_WORDS = frozenset(("toc-title", "keywords", "subject", "description"))
_WORDS = (*Kind, *(contents.part for contents in LISTS), *DETAILS, "colon", "by")


def write_source(job: Job, formulas: Formulas) -> str:
    """Return the source. The job's document stays as it is, to trace faults in and write again."""
    doc = clone(job.doc)
    template = job.own_template("typst")
    settings = json.dumps(_settings(job, doc, own=bool(template)), ensure_ascii=False)
    (compiler.folder(job) / "settings.json").write_bytes(settings.encode(errors="replace"))
    args = _for_own_template(job, doc, template) if template else _for_our_template(job, doc)
    _lower(job, doc, own=bool(template))
    if formulas.corrected:
        rewrite(doc, pf.Math, formulas.lower)
    return job.write("typst-citations-smart", [*args, "--wrap=none", "--eol=lf"], doc).decode()


def _settings(job: Job, doc: pf.Doc, *, own: bool) -> dict[str, object]:
    """Return the settings. Typst reads them as data, so that none can become code."""
    layout, title = job.layout, title_of(doc)
    values = {key: meta_value(value) for key, value in meta(doc).items()}
    empty = {c.part for c in LISTS if c.part in layout.parts and not any(entries(doc, c.kind))}
    words = {name: job.language.word(name) for name in _WORDS}
    region = re.search(r"-([A-Za-z]{2})(?:-|$)", job.language.tag)
    return {
        "own-template": own,
        "layout": layout.name,
        "paper": layout.paper,
        "margins": dict(layout.margins),
        "fonts": [*filter(None, [layout.font]), compiler.DEFAULT_FONT],
        "size": layout.font_size,
        "spacing": layout.line_spacing,
        "parts": sorted(layout.parts - empty),
        "depth": layout.contents_depth,
        "fields": dict(layout.fields),
        "words": words | ({"contents": str(values["toc-title"])} if "toc-title" in values else {}),
        "lang": job.language.code,
        "region": region and region[1],
        "title": plain_text(title.title).strip() or None,
        "authors": [plain_text(author).strip() for author in title.authors],
        "keywords": keywords_of(doc),
        "description": str(values.get("subject") or values.get("description") or "") or None,
        "title-has-notes": "thanks" in values or holds(doc.metadata, pf.Note),
    }


def _for_our_template(job: Job, doc: pf.Doc) -> list[str]:
    if not job.has_own_options:
        # The settings hold their words, and a link to a label in them would lead nowhere.
        drop_keys(doc, meta(doc).keys() & _AS_WORDS)
    title, values = title_of(doc), meta(doc)
    for key, inlines in (
        ("title", title.title),
        ("subtitle", title.subtitle),
        ("date", title.date),
    ):
        values[key] = pf.MetaInlines(*inlines)
    authors = values.get("author")
    people = authors.content.list if isinstance(authors, pf.MetaList) else [authors]
    details = (p.content.dict.get("affiliation") for p in people if isinstance(p, pf.MetaMap))
    values["affiliation"] = pf.MetaList(*(d for d in details if isinstance(d, pf.MetaInlines)))
    values["author"] = pf.MetaList(*(pf.MetaInlines(*author) for author in title.authors))
    for key in ("title", "subtitle"):
        keep_notes_in_place(values[key])
    return [f"--template={resource('templates', 'typst', 'thesis.typst')}"]


def _for_own_template(job: Job, doc: pf.Doc, template: Path) -> list[str]:
    """Set our settings under the names that pandoc's templates know. Return pandoc's options."""
    layout, values = job.layout, meta(doc)
    for name, texts in layout.fields.items():
        items = [pf.MetaInlines(pf.Str(text)) for text in texts]
        values[name] = items[0] if len(items) == 1 else pf.MetaList(*items)
    args = [f"--template={template}", f"--toc-depth={layout.contents_depth}"]
    variables = [f"{c.variable}:true" for c in LISTS if c.part in layout.parts]
    variables.append(f"mainfont:{string(layout.font or compiler.DEFAULT_FONT)[1:-1]}")
    variables.append(f"fontsize:{layout.font_size}pt")
    if "keywords" in values and b"($for(keywords)$$keywords$$sep$" in template.read_bytes():
        # Pandoc's own template, which many start from, writes keywords as if they were code.
        del values["keywords"]
    return [*args, *(f"--variable={variable}" for variable in variables)]


def _lower(job: Job, doc: pf.Doc, *, own: bool) -> None:
    rewrite(doc, pf.LineBlock, join_lines)
    rewrite(doc, pf.Link, unlink)
    for image in find(doc, pf.Image):  # it is written as a string, where no label counts
        image.content.list = [pf.Str(plain_text(image.content.list))] * bool(image.content.list)
    for holder in list(find(doc, (pf.Header, pf.Caption))):
        keep_notes_in_place(holder)
    lower_spans(doc, "typst", first_note=job.first_note)
    number_notes(doc, job.first_note)
    targets = {link.url[1:] for link in find(doc, pf.Link) if link.url.startswith("#")}
    targets -= {e.identifier for e in find(doc) if isinstance(e, Attributed) and kind_of(e)}
    parts = parts_of(doc)
    if not own:
        _break_pages(job, parts)
        _label_appendices(parts["appendices"], appendix_labels(doc, job.layout, job.language))
    blocks = BlockWriter(job.layout, targets, run_in=job.layout.name == "apa" and not own)
    doc.content.list = []
    for name, content in parts.items():
        if name == "main" and not own:
            has_front = flag(parts["front"])
            start = f"#show: tc-pages.main-matter.with(tc-heading, has-front: {has_front})"
            doc.content.list.append(block_code(start))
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


def _label_appendices(blocks: list[Element], labels: dict[str, str]) -> None:
    for heading in top_headings(blocks):
        if label := labels.get(heading.identifier):
            heading.attributes.pop("number", None)
            heading.content.list[:0] = [pf.Str(label), pf.LineBreak()]

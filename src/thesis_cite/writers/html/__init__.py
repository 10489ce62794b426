"""Writes one HTML page that needs no other file and no host."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from html import escape
from itertools import chain, cycle, groupby
from pathlib import Path

import panflute as pf

from thesis_cite.core.files import resource
from thesis_cite.core.regex import regex
from thesis_cite.core.settings import Layout
from thesis_cite.core.text import read_text
from thesis_cite.markdown.apparatus import (
    ALIGNED,
    COLUMNS,
    COUNTERS,
    FLOATS,
    NOTE_NUMBER,
    PAGE_LIST,
    aligned_rows,
)
from thesis_cite.markdown.kinds import Kind
from thesis_cite.markdown.nodes import (
    CROSSREF,
    DELETION,
    FIRST,
    REPEAT,
    is_source_line,
    kind_of,
    sections,
)
from thesis_cite.markdown.patterns import FAULT
from thesis_cite.markdown.tree import (
    Attributed,
    Element,
    Inlines,
    add_class,
    children,
    find,
    has_class,
    holds,
    is_div,
    lists,
    meta,
    rewrite,
)
from thesis_cite.writers.html.embedding import embed
from thesis_cite.writers.html.notes import (
    NOTES_PLACE,
    count_title_notes_first,
    finish_notes,
    fold_stubs,
    notes_by_chapter,
    unfold_stubs,
)
from thesis_cite.writers.images import stage_images
from thesis_cite.writers.job import Files, Job
from thesis_cite.writers.math import simplify_formulas
from thesis_cite.writers.parts import (
    DETAILS,
    Contents,
    ListEntry,
    as_meta,
    copy_text,
    items_of,
    keywords_of,
    lacks_stop,
    split_front,
    top_headings,
)
from thesis_cite.writers.review import accepted_text, change_of, is_mark, prepare_colours
from thesis_cite.writers.spans import caption_inlines, lower_spans

_IMAGE_TYPES = ("png", "jpg", "gif", "webp", "svg")
_BODY = "<!-- thesis-cite: body \ufdd5 -->"
_MANY_BLOCKS = 200
_PLACES_CONTENTS = regex(r"\$\{?\s*(?:table-of-contents|toc)\s*[$}]")
_INSPECTED = Attributed | pf.Math
_TO_LOWER = frozenset((FIRST, REPEAT, FAULT, NOTE_NUMBER, PAGE_LIST))


def render(job: Job) -> Files:
    own = job.own_template("html")
    defaults = resource("templates", "html", "defaults.yaml")
    args = [f"--defaults={defaults}", "--wrap=none", "--eol=lf"]
    # Each further walk is taken only if this one found work for it.
    found = _frame_blocks(job.doc)
    if found.marks:
        prepare_colours(job.doc)
    if found.formulas:
        simplify_formulas(job.doc)
    if found.images:
        stage_images(job, _IMAGE_TYPES, "", job.scratch)
    args.append(f"--resource-path=.{os.pathsep}{job.scratch}")  # for the writer's filters
    if Kind.SECTION in found.numbered:
        args.append("--number-sections")  # pandoc prints the attribute `number`

    kinds = {Kind.SECTION, *found.numbered}
    if own and "contents" in job.layout.parts and _PLACES_CONTENTS.search(read_text(own).text):
        kinds.remove(Kind.SECTION)
        meta(job.doc)["toc-title"] = as_meta(job.word("contents"))
        args += ["--toc", f"--toc-depth={job.layout.contents_depth}"]
    lists = [block for pair in job.lists(kinds).items() for block in _list(job, *pair)]
    _set_variables(job, own_template=bool(own))
    _write_labels(found, job)
    job.doc.content.list = _body(job, lists, repeat_title=not own)
    count_title_notes_first(job.doc)
    restart = job.settings.notes.restart
    chapters = notes_by_chapter(job.doc) if restart else []
    if found.spans or job.faults:
        lower_spans(job.doc, "html", first_note=job.first_note, restart=restart)

    if found.marks:
        rewrite(job.doc, pf.Span, _as_edit)

    is_folded = fold_stubs(job.doc)
    page = _write(job, own, args, found.code)
    page = finish_notes(unfold_stubs(page) if is_folded else page, job, chapters)
    return {job.output: embed(page, job, keep_remote=bool(own)).encode()}


def _write(job: Job, own: Path | None, args: list[str], code: list[Element]) -> str:
    """Return the page from pandoc.

    Pandoc takes longer to pass a long body through a template than to write it. So where nothing
    ties the two together, the template gets only the code, for its colours.
    """
    doc = job.doc
    template = own or resource("templates", "html", "page.html")
    in_template = [f"--template={template}", *args]
    if own or job.has_own_options or holds(doc.metadata, pf.Note):
        return job.write("html", in_template).decode(errors="replace")
    mark = pf.RawBlock(_BODY, "html")
    frame = pf.Doc(mark, *code, mark, metadata=doc.metadata, api_version=doc.api_version)
    with job.writing("html", in_template, frame) as framed:
        body = _write_body(job, args)
        head, *_, tail = framed().split(_BODY.encode())
    return (head + body.rstrip(b"\n") + tail).decode(errors="replace")


def _write_body(job: Job, args: list[str]) -> bytes:
    """Return the body. Of a long one, a second pandoc writes about half meanwhile.

    That takes paragraphs and the reference list, which without notes read alike anywhere.
    """
    blocks, version = job.doc.content.list, job.doc.api_version
    references = [block for block in blocks if is_div(block, "csl-bib-body")]
    paragraphs = [block for block in blocks if isinstance(block, pf.Para)]
    # Those with notes stay, and the notes themselves cost the first pandoc too.
    movable = (*references, *paragraphs[: len(paragraphs) * 2 // 3])
    moved = {id(block) for block in movable if not holds(block, (pf.Note, pf.CodeBlock))}
    if not moved or len(paragraphs) + sum(len(children(r)) for r in references) < _MANY_BLOCKS:
        return job.write("html", args)
    mark = pf.RawBlock(_BODY, "html")
    kept: list[Element] = []
    apart: list[Element] = []
    for is_moved, run in groupby(blocks, lambda block: id(block) in moved):
        (apart if is_moved else kept).extend(run)
        if is_moved:  # one says where the run belongs, and the other where it ends
            kept.append(mark)
            apart.append(mark)
    with job.writing("html", args, pf.Doc(*apart, api_version=version)) as second:
        main = pf.Doc(*kept, metadata=job.doc.metadata, api_version=version)
        halves = job.write("html", args, main), second()
    pieces = zip(*(half.split(f"{_BODY}\n".encode()) for half in halves), strict=True)
    return b"".join(chain.from_iterable(pieces))


def _body(job: Job, lists: list[Element], *, repeat_title: bool) -> list[Element]:
    """Return the blocks in their order on the page.

    Only what has pages of its own stays in a Div, since pandoc looks for sections outside.
    """
    front, main, appendices, closing = job.parts.values()
    before, after = split_front(front)
    front = [*before, *lists, *after]
    is_apa_paper = job.layout.name == "apa" and "title-page" in job.layout.parts
    if repeat_title and is_apa_paper and (title := copy_text(job.title.title)):
        main.insert(0, pf.Div(pf.Para(*title), classes=["repeated-title"]))
    for heading in top_headings(appendices):
        heading.classes.append("appendix")
    job.label_appendices()
    notes = pf.RawBlock(NOTES_PLACE, "html")
    return [*_part("front", front), *main, *appendices, notes, *_part("closing", closing)]


def _part(name: str, blocks: list[Element]) -> list[Element]:
    return [pf.Div(*blocks, classes=[name])] if blocks else []


def _list(job: Job, contents: Contents, lines: list[ListEntry]) -> list[Element]:
    name = contents.variable.upper()
    role = ' role="doc-toc"' if contents.kind is Kind.SECTION else ""
    opener = (
        f'<nav id="{name}" class="list"{role} aria-labelledby="{name}-title">\n'
        f'<h1 id="{name}-title">{escape(job.word(contents.part))}</h1>'
    )
    items = pf.BulletList(*_items(lines))
    return [pf.RawBlock(opener, "html"), items, pf.RawBlock("</nav>", "html")]


def _items(found: list[ListEntry]) -> Iterator[pf.ListItem]:
    start = 0
    while start < len(found):
        entry = found[start]
        peers = (i for i in range(start + 1, len(found)) if found[i].level <= entry.level)
        end = next(peers, len(found))
        below = list(_items(found[start + 1 : end]))
        yield pf.ListItem(pf.Plain(_link(entry)), *[pf.BulletList(*below)] * bool(below))
        start = end


def _link(entry: ListEntry) -> Element:
    text: Inlines = [pf.Span(*entry.text, classes=["entry-text"])]
    if entry.number:
        text[:0] = [pf.Span(pf.Str(entry.number), classes=["toc-section-number"]), pf.Space()]
    return pf.Link(*text, url=f"#{entry.identifier}")


def _set_variables(job: Job, *, own_template: bool) -> None:
    """Put the template's variables into the metadata, whose text pandoc escapes."""
    values = meta(job.doc)
    values |= {key: as_meta(texts) for key, texts in job.layout.fields.items()}
    if logo := next(find(values.pop("logo", pf.MetaInlines()), pf.Image), None):
        values["logo"] = pf.MetaString(logo.url)
    found = sections(job.doc.content.list)
    headings = (heading.content.list for heading in found if isinstance(heading, pf.Header))
    name = accepted_text(job.title.title or next(headings, [])).strip() or job.output.stem
    values.setdefault("pagetitle", pf.MetaString(name))
    values.pop("toc", None)
    if own_template:
        # Nearly every template prints these, and they are all that it needs to know of us.
        ours = _head(_read("content.css"), _read("popups.js"))
        values["header-includes"] = pf.MetaList(ours, *items_of(values.get("header-includes")))
        return
    if authors := job.title.authors:
        values["author"] = as_meta(authors)
    values["thesis-cite"] = as_meta(_page(job))


def _page(job: Job) -> dict[str, object]:
    """Return the values that only our template knows."""
    layout, fields = job.layout, job.layout.fields
    styles = "".join(map(_read, ("page.css", "content.css", "apa.css", "print.css")))
    has_page = "title-page" in layout.parts and (any(job.title) or bool(fields))
    return {
        "head": _head(styles + _settings(layout), _read("popups.js") + _read("fit.js")),
        "layout": layout.name,
        "keywords": ", ".join(keywords_of(job.doc)),
        "by": job.word("by"),
        "details": [{"label": job.word(k), "values": fields[k]} for k in DETAILS if k in fields],
        "titleblock": any(job.title) or has_page or "thanks" in meta(job.doc),
        "titlepage": has_page,
        "cover": has_page and layout.name != "apa",
        "apa": has_page and layout.name == "apa",
    }


def _head(styles: str, script: str) -> Element:
    """Return our styles and script. Rules in a layer yield to all of the writer's."""
    style = f"<style>\n@layer code, thesis-cite;\n@layer thesis-cite {{\n{styles}}}\n</style>"
    return pf.MetaBlocks(pf.RawBlock(f"{style}\n<script>\n{script}</script>", "html"))


def _settings(layout: Layout) -> str:
    font = f'--font: "{_css_text(layout.font)}", serif; ' if layout.font else ""
    # `:root:root` outweighs the font of a layout's class.
    margins = " ".join(f"{layout.margins[side]:g}mm" for side in ("top", "right", "bottom", "left"))
    width, height = layout.text_area
    return (
        f":root:root {{ {font}--size: {layout.font_size:g}pt; "
        f"--spacing: {layout.line_spacing:g}; --text-height: {height:g}mm; "
        f"--text-width: {width / 25.4 * 72 / layout.font_size:g}; }}\n"
        f"@page {{ size: {layout.paper[0]:g}mm {layout.paper[1]:g}mm; margin: {margins}; }}\n"
    )


def _css_text(text: str) -> str:
    return re.sub(r"[^\w -]", lambda char: f"\\{ord(char[0]):x} ", text)


def _read(name: str) -> str:
    return resource("templates", "html", name).read_text(encoding="utf-8")


@dataclass
class Features:
    """What the document holds that needs further work."""

    numbered: dict[Kind, list[Attributed]] = field(default_factory=dict)
    headings: list[pf.Header] = field(default_factory=list)
    code: list[Element] = field(default_factory=list)
    """What may be highlighted."""
    images: bool = False
    formulas: bool = False
    spans: bool = False
    """Whether `lower_spans` has anything to do."""
    marks: bool = False
    """Whether there are tracked changes or comments."""


def _frame_blocks(doc: pf.Doc) -> Features:
    """Give tables a frame to scroll in and source lines a class, and note what else is there."""
    found = Features()
    with_floats = []
    for items, _ in lists(doc):
        has_float = False
        for element in items.list:
            if type(element) is pf.Str or not isinstance(element, _INSPECTED):
                continue
            if isinstance(element, pf.Math):
                found.formulas = True
            elif isinstance(element, pf.Link):
                element.attributes = {} if CROSSREF in element.classes else element.attributes
            elif isinstance(element, pf.Image):
                found.images = True
            elif isinstance(element, pf.CodeBlock | pf.Code):
                found.code.append(pf.Plain(element) if type(element) is pf.Code else element)
            elif "number" in element.attributes and (kind := kind_of(element)):
                found.numbered.setdefault(kind, []).append(element)
            found.marks |= is_mark(element)
            if type(element) is pf.Span:
                found.spans |= not _TO_LOWER.isdisjoint(element.classes)
                if has_class(element, ALIGNED):
                    _as_grid(element)
            elif type(element) is pf.Header:
                found.headings.append(element)
                element.attributes.pop(COUNTERS, None)
            elif type(element) is pf.Div and has_class(element, COLUMNS):
                element.attributes["style"] = f"--columns: {int(element.attributes.pop('columns'))}"
            elif isinstance(element, pf.Table | pf.Figure):
                element.attributes.pop(FLOATS, None)
            has_float |= type(element) in (pf.Table, pf.Figure)
        if has_float:
            with_floats.append(items)
    for items in with_floats:
        items.list = list(map(_framed, [None, *items.list], items.list))
    return found


def _as_edit(span: pf.Span) -> None:
    """Put a change's words into the element by which a screen reader knows it."""
    if change := change_of(span):
        tag = "del" if change.kind == DELETION else "ins"
        opener, closer = (pf.RawInline(f"<{name}>", "html") for name in (tag, f"/{tag}"))
        span.content.list = [opener, *span.content.list, closer]
        if title := ", ".join(filter(None, (change.author, change.date[:10]))):
            span.attributes.setdefault("title", title)


def _as_grid(aligned: pf.Span) -> None:
    """Give every row the same number of cells, which the style sheet lays out as one grid."""
    rows = aligned_rows(aligned)
    count = max(len(cells) for _, cells in rows)
    for row, cells in rows:
        sides = ("lone",) if count == 1 else ("before", "after")
        contents = [*([cell] for cell in cells), *[[]] * (count - len(cells))]
        row.content.list = [pf.Span(*c, classes=[side]) for c, side in zip(contents, cycle(sides))]
        row.classes.append("row")
    aligned.attributes["style"] = f"--cells: {count}"


def _framed(before: Element | None, block: Element) -> Element:
    if isinstance(block, pf.Table):
        return pf.Div(block, classes=["table-frame"])
    if isinstance(before, pf.Table | pf.Figure) and is_source_line(block):
        return pf.Div(block, classes=["source-line"])
    return block


def _write_labels(found: Features, job: Job) -> None:
    """Write numbers as text. Unlike CSS counters, that can be searched and suits any template."""
    for heading in found.headings:
        if job.layout.name == "apa" and heading.level > 3 and not lacks_stop(heading):
            heading.classes.append("punctuated")
        if Kind.SECTION in found.numbered and "number" not in heading.attributes:
            add_class(heading, "unnumbered")  # or pandoc would number it itself
    for kind, elements in found.numbered.items():
        for element in elements if kind is not Kind.SECTION else ():
            number = element.attributes.pop("number")
            if isinstance(element, pf.Span):
                element.content.list += [pf.Space(), _span(f"({number})", "equation-number")]
            else:
                _label_caption(element, f"{job.word(kind)}\xa0{number}", job)


def _label_caption(element: Element, label: str, job: Job) -> None:
    text = caption_inlines(element)
    if text and job.layout.name != "apa":
        label += job.word("colon")
    title = [pf.Space(), pf.Span(*text, classes=["caption-text"])] if text else []
    text[:] = [_span(label, "caption-label"), *title]


def _span(text: str, name: str) -> Element:
    return pf.Span(pf.Str(text), classes=[name])

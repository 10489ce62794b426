"""Writes one HTML page that needs no other file and no host."""

import os
import re
from collections.abc import Collection, Iterator
from html import escape
from pathlib import Path

import panflute as pf

from thesis_cite.core.files import resource
from thesis_cite.core.settings import Layout
from thesis_cite.core.text import read_text
from thesis_cite.markdown.kinds import Kind
from thesis_cite.markdown.nodes import sections
from thesis_cite.markdown.tree import (
    Element,
    Inlines,
    find,
    has_class,
    holds,
    meta,
    meta_value,
    plain_text,
)
from thesis_cite.writers.html.blocks import (
    NOTES_PLACE,
    count_title_notes_first,
    finish_notes,
    frame_blocks,
    write_labels,
)
from thesis_cite.writers.html.embedding import embed
from thesis_cite.writers.images import stage_images
from thesis_cite.writers.job import Files, Job
from thesis_cite.writers.math import simplify_formulas
from thesis_cite.writers.parts import (
    DETAILS,
    LISTS,
    Contents,
    ListEntry,
    appendix_labels,
    bare,
    entries,
    keywords_of,
    parts_of,
    title_of,
    top_headings,
)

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


def title_of_list(part: str, job: Job) -> str:
    chosen = meta(job.doc).get("toc-title") if part == "contents" else None
    return str(meta_value(chosen)) if chosen else job.language.word(part)


def list_of(contents: Contents, job: Job, numbered: Collection[Kind]) -> list[Element]:
    """Return a list's blocks, or none if it is empty. `numbered` are the kinds with numbers."""
    part, kind, name = contents.part, contents.kind, contents.variable.upper()
    if kind is not Kind.SECTION and kind not in numbered:
        return []
    found = list(entries(job.doc, kind, job.layout.contents_depth))
    if not found:
        return []
    role = ' role="doc-toc"' if kind is Kind.SECTION else ""
    opener = (
        f'<nav id="{name}" class="list"{role} aria-labelledby="{name}-title">\n'
        f'<h1 id="{name}-title">{escape(title_of_list(part, job))}</h1>'
    )
    items = pf.BulletList(*_items(found))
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


def set_variables(job: Job, *, own_template: bool, pandocs_contents: bool) -> None:
    """Put the template's variables into the metadata, whose text pandoc escapes."""
    values, layout = meta(job.doc), job.layout
    for key, texts in layout.fields.items():
        values[key] = _texts(texts) if len(texts) != 1 else pf.MetaString(texts[0])
    if logo := next(find(values.pop("logo", pf.MetaInlines()), pf.Image), None):
        values["logo"] = pf.MetaString(logo.url)
    values.setdefault("pagetitle", pf.MetaString(_page_title(job)))
    values.pop("toc", None)
    if pandocs_contents:
        values["toc-title"] = pf.MetaString(title_of_list("contents", job))
    if own_template:
        # Nearly every template prints these, and they are all that it needs to know of us.
        given = values.get("header-includes", pf.MetaList())
        includes = given.content.list if isinstance(given, pf.MetaList) else [given]
        values["header-includes"] = pf.MetaList(
            _head(_read("content.css"), _read("popups.js")), *includes
        )
        return
    if authors := title_of(job.doc).authors:
        values["author"] = pf.MetaList(*(pf.MetaInlines(*name) for name in authors))
    values["thesis-cite"] = _page(job)


def _page_title(job: Job) -> str:
    headings = (heading.content.list for heading in sections(job.doc.content.list))
    title = title_of(job.doc).title or next(headings, [])
    return plain_text(title).strip() or job.output.stem


def _page(job: Job) -> Element:
    """Return the values that only our template knows."""
    layout, word = job.layout, job.language.word
    styles = "".join(map(_read, ("page.css", "content.css", "apa.css", "print.css")))
    title = title_of(job.doc)
    has_title = any((title.title, title.subtitle, title.authors, title.date))
    has_page = "title-page" in layout.parts and (has_title or bool(layout.fields))
    details = (
        pf.MetaMap(label=pf.MetaString(word(key)), values=_texts(layout.fields[key]))
        for key in DETAILS
        if key in layout.fields
    )
    return pf.MetaMap(
        head=_head(styles + _settings(layout), _read("popups.js") + _read("fit.js")),
        layout=pf.MetaString(layout.name),
        keywords=pf.MetaString(", ".join(keywords_of(job.doc))),
        by=pf.MetaString(word("by")),
        details=pf.MetaList(*details),
        titleblock=pf.MetaBool(has_title or has_page or "thanks" in meta(job.doc)),
        titlepage=pf.MetaBool(has_page),
        cover=pf.MetaBool(has_page and layout.name != "apa"),
        apa=pf.MetaBool(has_page and layout.name == "apa"),
    )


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


def _texts(texts: tuple[str, ...]) -> Element:
    return pf.MetaList(*map(pf.MetaString, texts))


def _read(name: str) -> str:
    return resource("templates", "html", name).read_text(encoding="utf-8")

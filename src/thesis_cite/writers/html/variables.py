"""Makes the template's variables, the contents, and the lists of figures and tables."""

import re
from collections.abc import Collection, Iterator
from html import escape

import panflute as pf

from thesis_cite.core.files import resource
from thesis_cite.core.settings import Layout
from thesis_cite.markdown.kinds import Kind
from thesis_cite.markdown.nodes import sections
from thesis_cite.markdown.tree import Element, Inlines, find, meta, meta_value, plain_text
from thesis_cite.writers.job import Job
from thesis_cite.writers.parts import DETAILS, Contents, ListEntry, entries, keywords_of, title_of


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

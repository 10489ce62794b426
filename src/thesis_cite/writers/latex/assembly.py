"""Puts the parts of the document in their order on the page."""

import re

import panflute as pf

from thesis_cite.markdown.kinds import Kind
from thesis_cite.markdown.nodes import is_reference_heading
from thesis_cite.markdown.tree import (
    Blocks,
    Element,
    clone,
    find,
    is_div,
    meta,
    plain_text,
    rewrite,
)
from thesis_cite.writers.job import Job
from thesis_cite.writers.latex.characters import spell_out
from thesis_cite.writers.latex.inlines import NoteMover, tex, weave
from thesis_cite.writers.latex.variables import (
    as_meta,
    geometry,
    page_variables,
    stretch,
    title_variables,
)
from thesis_cite.writers.parts import (
    ABSTRACT,
    LISTS,
    TITLE_KEYS,
    appendix_labels,
    blocks_of,
    entries,
    is_chapter,
    parts_of,
    title_of,
    top_headings,
)

_INCLUDES = ("include-before", "include-after")


class PageAssembler:
    """Orders the parts. It is made before the document is turned into TeX.

    `template` is the text of the writer's own.
    """

    def __init__(self, job: Job, notes: NoteMover, template: str | None, *, chapters: bool) -> None:
        self.job, self.notes, self.template, self.chapters = job, notes, template, chapters
        doc, parts = job.doc, job.layout.parts
        wanted = (c for c in LISTS if c.part in parts)
        self.lists = [
            c.variable for c in wanted if c.kind is Kind.SECTION or any(entries(doc, c.kind))
        ]
        self.first_note = next(filter(None, map(notes.first_in, doc.content.list)), 1)
        self.page = page_variables(job)
        title = title_of(doc)
        self.plain_title = plain_text(title.title)
        self.plain_authors = "; ".join(map(plain_text, title.authors))
        self.has_front = bool(parts_of(doc)["front"])
        self.is_apa = job.layout.name == "apa"

    def break_pages(self) -> None:
        """Start pages where there are no chapters to do it. Headings are still pandoc's here."""
        if self.chapters:
            return
        if self.is_apa and self.template is None:
            self._label_appendices()
        for name, blocks in parts_of(self.job.doc).items():
            if self.is_apa and blocks and is_div(blocks[0], ABSTRACT):
                text = blocks[0].content.list
                text[1:2] = weave("\\noindent ", text[1:2])
            starts = [i for i, b in enumerate(blocks) if self._starts_page(name, b)]
            for index in reversed(starts):
                blocks[index:index] = weave("\\clearpage")

    def _label_appendices(self) -> None:
        job = self.job
        labels = appendix_labels(job.doc, job.layout, job.language)
        for title in top_headings(parts_of(job.doc)["appendices"]):
            if "number" not in title.attributes and (label := labels.get(title.identifier)):
                title.content.list[:0] = [pf.Str(label), tex("\\thesisbreak{}"), pf.Space()]

    def _starts_page(self, part: str, block: Element) -> bool:
        if not is_chapter(block):
            return False
        if part == "main":
            return self.is_apa and is_reference_heading(block, surely=True)
        return self.is_apa or part == "closing"

    def assemble(self) -> list[str]:
        """Put the parts in order and set the variables. Return options for pandoc."""
        doc, values = self.job.doc, meta(self.job.doc)
        parts = parts_of(doc)
        title_notes = self._lift_from_metadata()
        counter = weave(f"\\setcounter{{footnote}}{{{self.first_note - 1}}}")
        parts["front"][:0] = counter if self.first_note > 1 or title_notes else []
        for contents in LISTS:
            values.pop(contents.variable, None)
        values.setdefault("toc-title", as_meta(self.job.language.word("contents")))
        values["title-meta"] = as_meta(self.plain_title)
        values["author-meta"] = as_meta(self.plain_authors)
        if self.template is None:
            opening = self._for_ours(parts["front"], title_notes)
        else:
            opening = title_notes + self._for_theirs(parts["front"], self.template)
        body = opening + parts["main"] + parts["appendices"] + parts["closing"]
        doc.content.list = body or weave("\\null")  # TeX writes no PDF without a page
        return [f"--variable={name}" for name in self.lists]

    def _lift_from_metadata(self) -> Blocks:
        lifted = []
        for key, value in sorted(meta(self.job.doc).items()):
            if key not in _INCLUDES:
                lifted += self.notes.lift(value)
            elif own := self.notes.lift(value):
                items = value.content.list if isinstance(value, pf.MetaList) else [value]
                meta(self.job.doc)[key] = pf.MetaList(*items, pf.MetaBlocks(*own))
        return lifted

    def _for_ours(self, front: Blocks, title_notes: Blocks) -> Blocks:
        layout, values = self.job.layout, meta(self.job.doc)
        title = title_variables(self.job)
        has_page = "title-page" in layout.parts and any(title.values())
        has_notes = bool(title_notes) and layout.name == "thesis"
        has_block = (
            not has_page and bool(title["title"]) and (layout.name == "article" or has_notes)
        )
        repeats_title = self.is_apa and bool(title["title"])
        if "thanks" in values and (has_page or has_block or repeats_title):
            title_notes = weave("\\thesisthanks{", blocks_of(values["thanks"]), "}") + title_notes
        has_front = bool(has_page or self.lists or self.has_front)
        is_roman = layout.name == "thesis" and has_front
        opening: Blocks = []
        if is_roman or (self.is_apa and has_front):
            opening += weave("\\clearpage" + "\\pagenumbering{arabic}" * is_roman)
        if repeats_title:
            subtitle = [pf.LineBreak(), *title["subtitle"]] if title["subtitle"] else []
            words = title["title"] + subtitle
            words = _without_marks(words) if has_page else words
            opening += weave("{\\centering\\bfseries ", words, "\\par}\\nobreak")
            if not has_page:
                opening, title_notes = opening + title_notes, []
        more = {
            "title-page": has_page,
            "title-block": has_block,
            "roman": is_roman,
            "notes": pf.MetaBlocks(*title_notes),
            "front": pf.MetaBlocks(*front),
            "break": [tex("\\clearpage")] * self.is_apa,
        }
        values["thesis"] = as_meta(self.page | title | more)
        return opening

    def _for_theirs(self, front: Blocks, template: str) -> Blocks:
        """Set our settings under pandoc's names, unless the writer has. Return the first blocks."""
        layout, values = self.job.layout, meta(self.job.doc)
        given = {
            "documentclass": "report" if self.chapters else "article",
            "geometry": geometry(layout),
            "fontsize": f"{min(12, max(10, round(layout.font_size)))}pt",
            "linestretch": f"{stretch(layout):.3f}",
            "mainfont": self.page["font"] and self.page["font"]["name"],
            "numbersections": True,
            "toc-depth": self.page["tocdepth"],
        } | {name: texts[0] if len(texts) == 1 else texts for name, texts in layout.fields.items()}
        for name, value in given.items():
            if value:
                values.setdefault(name, as_meta(value))
        abstract = next((block for block in front if is_div(block, ABSTRACT)), None)
        if abstract and re.search(r"\$\{?abstract[$}]", template) and "title" in values:
            front = [block for block in front if block is not abstract]
            lifted = self.notes.lift(abstract)
            start = next(i for i, b in enumerate(abstract.content.list) if isinstance(b, pf.Header))
            text = [b for b in abstract.content.list[start + 1 :] if not _is_running_head(b)]
            values["abstract"] = pf.MetaBlocks(*text, *lifted)
        for name in (*TITLE_KEYS, *layout.fields):
            if name in values:
                spell_out(values[name])
        if images := list(find(values["logo"], pf.Image)) if "logo" in values else []:
            values["logo"] = pf.MetaInlines(tex(images[0].url))  # templates take a path
        return weave("\\setcounter{secnumdepth}{5}") + front


def _is_running_head(block: Element) -> bool:
    return any(raw.text == "\\thesishead{" for raw in find(block, pf.RawInline))


def _without_marks(title: list[Element]) -> list[Element]:
    holder = pf.Plain(*clone(title))
    marks = ("\\thesismark", "\\textsuperscript{*}")
    rewrite(holder, pf.RawInline, lambda raw: [] if raw.text.startswith(marks) else None)
    return list(holder.content.list)

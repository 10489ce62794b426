"""The document's parts in the order of printing, in sections and with their page breaks."""

import panflute as pf

from thesis_cite.passes.headings import is_reference_heading
from thesis_cite.passes.markup import PAGE_BREAK
from thesis_cite.passes.tree import Element, has_class, meta, plain_text, rewrite
from thesis_cite.render.docx.headings import run_in
from thesis_cite.render.docx.marks import formatted, paragraph, raw_block, tab
from thesis_cite.render.docx.opening import opening, repeated_title, take_blocks
from thesis_cite.render.docx.reference import Reference
from thesis_cite.render.docx.sections import Head, Section
from thesis_cite.render.job import Job
from thesis_cite.render.parts import ABSTRACT, SIGNATURE, TITLE_KEYS, Title, parts_of

Blocks = list[Element]

# Pandoc would print these itself, before our title page.
_PRINTED = (*TITLE_KEYS, "abstract", "toc", "lof", "lot")


def assemble(job: Job, title: Title, lists: list[Blocks], reference: Reference) -> list[Section]:
    """Each section but the last ends in a paragraph with an empty `sectPr`."""
    layout, doc = job.layout, job.doc
    is_thesis, is_apa = layout.name == "thesis", layout.name == "apa"
    parts = parts_of(doc)
    first = opening(job, title, reference.measures)
    has_page = "title-page" in layout.parts and bool(first)
    front = _front(job, parts["front"], lists)
    main = [*parts["main"], *parts["appendices"], *parts["closing"]]
    if is_apa:
        run_in(main)
        repeated = repeated_title(title) if has_page or front else []
        main[:0] = [_page_break(), *repeated] if has_page or front else []
    later = {id(block) for block in (*parts["appendices"], *parts["closing"])}
    for chapter in (block for block in [*front, *main] if _is_chapter(block)):
        apart = id(chapter) in later or is_reference_heading(chapter)
        if is_thesis or (is_apa and apart) or chapter.identifier == "part-declaration":
            formatted(chapter, pageBreakBefore=1)
    main += take_blocks(doc, "include-after")
    before = take_blocks(doc, "include-before")
    if not has_page and first:
        # The title would stand alone on its page.
        for block in (before or front or main)[:1]:
            if isinstance(block, pf.Header | pf.Para):
                formatted(block, pageBreakBefore=0)
        before[:0] = first

    heads = "running-heads" in layout.parts and not reference.has_marginals
    head = Head(plain_text(title.title)) if heads and title.title else None
    groups = [(Section(is_thesis, is_title=True, head=head), first)] if has_page else []
    if is_thesis and front:
        groups.append((Section(is_roman=True), before + front))
    else:
        main[:0] = before + front
    chapters = _chapters(main) if is_thesis and heads else [(head, main)]
    for index, (head, blocks) in enumerate(chapters):
        groups.append((Section(restarts=is_thesis and not index, head=head), blocks))

    end = '<w:p><w:pPr><w:pStyle w:val="Spacer"/><w:sectPr/></w:pPr></w:p>'
    doc.content.list = [b for _, blocks in groups for b in (*blocks, raw_block(end))][:-1]
    rewrite(doc, pf.Div, _lower)
    rewrite(doc, pf.HorizontalRule, lambda _: [paragraph("Rule")])
    for key in _PRINTED:
        meta(doc).pop(key, None)
    return [section for section, _ in groups]


def _front(job: Job, blocks: Blocks, lists: list[Blocks]) -> Blocks:
    """The lists stand before the first heading that they name."""
    name = job.layout.name
    flat: Blocks = []
    for block in blocks:
        if not has_class(block, ABSTRACT):
            flat.append(block)
            continue
        heading, *text = block.content.list
        paragraphs = [block for block in text if isinstance(block, pf.Para)]
        if name == "article":
            line = paragraph("AbstractTitle", heading.content.list)
            heading = pf.Div(line, identifier=heading.identifier)
        flat += [heading, *text]
        for unindented in {"article": paragraphs, "apa": paragraphs[:1]}.get(name, []):
            formatted(unindented, pStyle="Abstract" if name == "article" else "Continuation")
    listed = (i for i, b in enumerate(flat) if _is_chapter(b) and not has_class(b, "unlisted"))
    index = next(listed, len(flat))
    flat[index:index] = [block for blocks in lists for block in blocks]
    if name != "article":
        for heading in [*filter(_is_chapter, flat), *(blocks[0] for blocks in lists)]:
            formatted(heading, pageBreakBefore=1)
    return flat


def _chapters(blocks: Blocks) -> list[tuple[Head | None, Blocks]]:
    """A section for each, since LibreOffice before 7.6 does not update a STYLEREF field."""
    starts = [index for index, block in enumerate(blocks) if _is_chapter(block)]
    chapters: list[tuple[Head | None, Blocks]] = []
    for start, end in zip(starts, [*starts[1:], len(blocks)], strict=False):
        heading = blocks[start]
        text, number = plain_text(heading.content.list), heading.attributes.get("number")
        head = Head(text, number, is_heading=not has_class(heading, "unlisted"))
        chapters.append((head, blocks[start if chapters else 0 : end]))
    return chapters or [(None, blocks)]


def _is_chapter(block: Element) -> bool:
    return isinstance(block, pf.Header) and block.level == 1


def _page_break() -> Element:
    return paragraph("Spacer", pageBreakBefore=1)


def _lower(div: Element) -> Blocks | None:
    if has_class(div, PAGE_BREAK):
        return [_page_break(), *div.content.list]
    if has_class(div, SIGNATURE):
        labels = [i for line in div.content.list for i in (tab(), pf.Str(plain_text([line])))]
        lines = paragraph("SignatureLine", [tab(), tab(), tab()])
        return [lines, paragraph("SignatureLabel", labels[1:])]
    return None

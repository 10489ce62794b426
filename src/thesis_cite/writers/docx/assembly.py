"""Puts the title page, the lists and the text in order, in sections and with page breaks."""

from collections.abc import Iterable
from itertools import pairwise

import panflute as pf

from thesis_cite.markdown.kinds import Kind
from thesis_cite.markdown.nodes import PAGE_BREAK, is_reference_heading
from thesis_cite.markdown.tree import (
    Blocks,
    Element,
    Inlines,
    find,
    has_class,
    is_div,
    meta,
    plain_text,
    rewrite,
)
from thesis_cite.writers.docx import marks
from thesis_cite.writers.docx.marks import Anchors, formatted, paragraph, raw, raw_block, tab
from thesis_cite.writers.docx.numbering import run_in
from thesis_cite.writers.docx.sections import PageHead, PageSection
from thesis_cite.writers.docx.styles import Measures, ReferenceDoc
from thesis_cite.writers.job import Job
from thesis_cite.writers.parts import (
    ABSTRACT,
    DETAILS,
    LISTS,
    SIGNATURE,
    TITLE_KEYS,
    ListEntry,
    Paragraph,
    Title,
    blocks_of,
    copy_text,
    is_chapter,
)

# Pandoc would print these itself, before our title page.
_PRINTED = (*TITLE_KEYS, "abstract", *(contents.variable for contents in LISTS))
Lines = list[pf.Para]
#: In place of a page number that could not be measured.
UNKNOWN_PAGE = "–"

# Word shows its "Update Table" button on a content control of this gallery.
_CONTROL = (
    '<w:sdt><w:sdtPr><w:docPartObj><w:docPartGallery w:val="Table of Contents"/>'
    "<w:docPartUnique/></w:docPartObj></w:sdtPr><w:sdtContent>"
)


def assemble(
    job: Job, title: Title, lists: list[Blocks], reference: ReferenceDoc
) -> list[PageSection]:
    """Order the blocks, and return the sections. All but the last end in an empty `sectPr`."""
    layout, doc = job.layout, job.doc
    is_thesis, is_apa = layout.name == "thesis", layout.name == "apa"
    parts = job.parts
    first = _title_blocks(job, title, reference.measures)
    has_page = "title-page" in layout.parts and bool(first)
    front = _front(job, parts["front"], lists)
    main = [*parts["main"], *parts["appendices"], *parts["closing"]]
    if is_apa:
        run_in(main)
    if is_apa and (has_page or front):
        # APA repeats the title above the text. Its notes stay on the title page.
        colon = [pf.Str(": ")] * bool(title.title and title.subtitle)
        repeated = copy_text([*title.title, *colon, *title.subtitle])
        main[:0] = [_page_break(), *_lines("Title", [repeated])]
    later = {id(block) for block in (*parts["appendices"], *parts["closing"])}
    for chapter in (block for block in [*front, *main] if is_chapter(block)):
        apart = id(chapter) in later or is_reference_heading(chapter)
        if is_thesis or (is_apa and apart) or chapter.identifier == "part-declaration":
            formatted(chapter, pageBreakBefore=1)
    main += _take_blocks(doc, "include-after")
    before = _take_blocks(doc, "include-before")
    if not has_page and first:
        # The title would stand alone on its page.
        for block in (before or front or main)[:1]:
            if isinstance(block, pf.Header | pf.Para):
                formatted(block, pageBreakBefore=0)
        before[:0] = first

    heads = "running-heads" in layout.parts and not reference.has_headers
    head = PageHead(plain_text(title.title)) if heads and title.title else None
    groups = [(PageSection(is_thesis, is_title=True, head=head), first)] if has_page else []
    if is_thesis and front:
        groups.append((PageSection(is_roman=True), before + front))
    else:
        main[:0] = before + front
    chapters = _chapters(main) if is_thesis and heads else [(head, main)]
    for index, (head, blocks) in enumerate(chapters):
        groups.append((PageSection(restarts=is_thesis and not index, head=head), blocks))

    end = '<w:p><w:pPr><w:pStyle w:val="Spacer"/><w:sectPr/></w:pPr></w:p>'
    doc.content.list = [b for _, blocks in groups for b in (*blocks, raw_block(end))][:-1]
    rewrite(doc, pf.Div, _lower)
    rewrite(doc, pf.HorizontalRule, lambda _: [paragraph("Rule")])
    for key in _PRINTED:
        meta(doc).pop(key, None)
    return [section for section, _ in groups]


def _front(job: Job, blocks: Blocks, lists: list[Blocks]) -> Blocks:
    """Return the front matter, with the lists before the first heading that they name."""
    name = job.layout.name
    flat: Blocks = []
    for block in blocks:
        if not is_div(block, ABSTRACT):
            flat.append(block)
            continue
        heading, *text = block.content.list
        paragraphs = [block for block in text if isinstance(block, pf.Para)]
        if name == "article" and isinstance(heading, pf.Header):
            line = paragraph("AbstractTitle", heading.content.list)
            heading = pf.Div(line, identifier=heading.identifier)
        flat += [heading, *text]
        for unindented in {"article": paragraphs, "apa": paragraphs[:1]}.get(name, []):
            formatted(unindented, pStyle="Abstract" if name == "article" else "Continuation")
    listed = (i for i, b in enumerate(flat) if is_chapter(b) and not has_class(b, "unlisted"))
    index = next(listed, len(flat))
    flat[index:index] = [block for blocks in lists for block in blocks]
    if name != "article":
        for block in [*filter(is_chapter, flat), *(blocks[0] for blocks in lists)]:
            if isinstance(block, pf.Header | pf.Para):
                formatted(block, pageBreakBefore=1)
    return flat


def _chapters(blocks: Blocks) -> list[tuple[PageHead | None, Blocks]]:
    """Give each chapter a section, since LibreOffice before 7.6 updates no STYLEREF field."""
    starts = {index: block for index, block in enumerate(blocks) if is_chapter(block)}
    chapters: list[tuple[PageHead | None, Blocks]] = []
    for start, end in pairwise([*starts, len(blocks)]):
        heading = starts[start]
        text, number = plain_text(heading.content.list), heading.attributes.get("number")
        head = PageHead(text, number, is_heading=not has_class(heading, "unlisted"))
        chapters.append((head, blocks[start if chapters else 0 : end]))
    return chapters or [(None, blocks)]


def _page_break() -> Element:
    return paragraph("Spacer", pageBreakBefore=1)


def _lower(div: pf.Div) -> Blocks | None:
    if has_class(div, PAGE_BREAK):
        return [_page_break(), *div.content.list]
    if has_class(div, SIGNATURE):
        labels = [i for line in div.content.list for i in (tab(), pf.Str(plain_text([line])))]
        lines = paragraph("SignatureLine", [tab(), tab(), tab()])
        return [lines, paragraph("SignatureLabel", labels[1:])]
    return None


def make_lists(job: Job, anchors: Anchors, labels: dict[str, str]) -> list[list[Element]]:
    """Return the contents and the other lists: TOC fields with their headings and entries.

    `labels` has what stands before a heading in place of its number.
    """
    result: list[Blocks] = []
    for (part, kind, _), found in job.lists().items():
        if kind is Kind.SECTION:
            instruction = f'TOC \\o "1-{job.layout.contents_depth}" \\h \\z'
            lines = [_line(f"TOC{e.level}", _section(e, labels), e, anchors) for e in found]
        else:
            instruction = f'TOC \\h \\z \\c "{job.word(kind)}"'
            lines = [_line("TableofFigures", _caption(job, kind, e), e, anchors) for e in found]
        lines[0].content.list.insert(0, marks.field_start(instruction))
        blocks: Blocks = [*lines, paragraph("Spacer", [marks.field_end()])]
        if kind is Kind.SECTION:
            blocks = [raw_block(_CONTROL), *blocks, raw_block("</w:sdtContent></w:sdt>")]
        result.append([paragraph("TOCHeading", [pf.Str(job.word(part))]), *blocks])
    return result


def _section(entry: ListEntry, labels: dict[str, str]) -> Inlines:
    if label := labels.get(entry.identifier):
        return [pf.Str(f"{label} "), *entry.text]
    return [pf.Str(entry.number), marks.tab(), *entry.text] if entry.number else entry.text


def _caption(job: Job, kind: Kind, entry: ListEntry) -> Inlines:
    colon = job.word("colon") if entry.text and job.layout.name != "apa" else ""
    return [pf.Str(f"{job.word(kind)}\xa0{entry.number}{colon} "), *entry.text]


def _line(style: str, text: Inlines, entry: ListEntry, anchors: Anchors) -> pf.Para:
    name = anchors.entry(entry.identifier)
    page = marks.field(f"PAGEREF {name} \\h", UNKNOWN_PAGE)
    link = [raw(f'<w:hyperlink w:anchor="{name}">'), *text, marks.tab(), *page]
    line = paragraph(style, [*link, raw("</w:hyperlink>")])
    rewrite(line, pf.LineBreak, lambda _: [pf.Space()])
    for math in find(line, pf.Math):  # pandoc would end the paragraph inside our link
        math.format = "InlineMath"
    return line


def _take_blocks(doc: pf.Doc, key: str) -> Blocks:
    return blocks_of(meta(doc).pop(key, None))


def _title_blocks(job: Job, title: Title, measures: Measures) -> Blocks:
    """Return the title page, or the title above the text."""
    thanks = _take_blocks(job.doc, "thanks")
    logo = [i for b in _take_blocks(job.doc, "logo") if isinstance(b, Paragraph) for i in b.content]
    name = _lines("Title", [[*title.title, *[pf.Str("*")] * bool(thanks)]])
    name += _lines("Subtitle", [title.subtitle])
    authors = _lines("Author", title.authors)
    for block in thanks:
        if isinstance(block, Paragraph):
            star = [pf.Str("* ")] * (block is thanks[0])
            formatted(block, pStyle="Thanks").content.list[:0] = star
    if "title-page" not in job.layout.parts:
        blocks = [*name, *authors, *_lines("Date", [title.date]), *thanks]
        for last in blocks[-1:] if job.layout.name != "apa" else ():
            if isinstance(last, pf.Para):
                formatted(last, spacing={"_after": measures.twips("1.8em")})
        return blocks
    for image in (image for image in logo if isinstance(image, pf.Image)):
        image.attributes["height"] = f"{measures.twips('9h') / 1440:.2f}in"
    page = _student_paper if job.layout.name == "apa" else _thesis
    groups = [("0h", _lines("TitlePage", [logo])), *page(job, title, name, authors)]
    blocks = [*(block for _, group in groups for block in group), *thanks]
    # The gaps shrink where a long title or a small page would push the date onto another.
    free = measures.twips("82h" if logo else "92h") - _height(blocks, measures)
    scale = max(0, min(1, free / sum(measures.twips(gap) for gap, _ in groups)))
    for gap, group in groups:
        for first in group[:1]:
            formatted(first, spacing={"_before": round(scale * measures.twips(gap))})
    return blocks


def _height(blocks: Blocks, measures: Measures) -> int:
    """Guess the height of blocks generously, as if every line were in large type."""
    per_line = measures.width // measures.twips("0.8em")
    lines = sum(1 + len(plain_text([block])) // per_line for block in blocks)
    return lines * measures.twips("1.9em")


def _thesis(job: Job, title: Title, name: Lines, authors: Lines) -> list[tuple[str, Lines]]:
    fields = job.layout.fields
    details = [
        [tab(), pf.Str("" if index else job.word(key) + job.word("colon")), tab(), *line]
        for key in DETAILS
        for index, line in enumerate(_texts(job, key))
    ]
    place = ", ".join(fields.get("place", ()))
    date = [pf.Str(place + ", " * bool(title.date))] * bool(place) + title.date
    by = _lines("TitlePage", [[pf.Str(job.word("by"))]] * bool(authors))
    school = _lines("University", _texts(job, "university"))
    return [
        ("2h", school + _lines("TitlePage", _texts(job, "faculty"))),
        ("13h", name),
        ("4h", _lines("Degree", _texts(job, "degree"))),
        ("7h", by + authors),
        ("9h", _lines("TitleDetail", details)),
        ("6h", _lines("Date", [date])),
    ]


def _student_paper(job: Job, title: Title, name: Lines, authors: Lines) -> list[tuple[str, Lines]]:
    fields = job.layout.fields
    school = ", ".join([*fields.get("faculty", ()), *fields.get("university", ())])
    lines: list[Inlines] = [[pf.Str(school)]] if school else []
    lines += _texts(job, "degree", *DETAILS, "place")
    return [("6em", name), ("2em", authors + _lines("TitlePage", [*lines, title.date]))]


def _texts(job: Job, *keys: str) -> list[Inlines]:
    return [[pf.Str(text)] for key in keys for text in job.layout.fields.get(key, ())]


def _lines(style: str, lines: Iterable[Inlines]) -> Lines:
    return [paragraph(style, line) for line in lines if line]

"""Writes captions and equations with SEQ fields, and the REF fields that refer to them."""

from collections.abc import Iterator
from itertools import pairwise

import panflute as pf

from thesis_cite.markdown.kinds import Kind
from thesis_cite.markdown.nodes import CAPTION, CROSSREF, EQUATION, is_source_line, kind_of
from thesis_cite.markdown.tree import (
    Attributed,
    Blocks,
    Element,
    Inlines,
    block_lists,
    find,
    has_class,
    is_div,
    is_span,
    rewrite,
    within,
)
from thesis_cite.writers.docx.marks import (
    Anchors,
    bookmarked,
    field,
    formatted,
    paragraph,
    raw_block,
)
from thesis_cite.writers.docx.styles import Measures
from thesis_cite.writers.job import Job
from thesis_cite.writers.parts import Paragraph, find_numbered

_ROW = "equation-row"
_LABEL_STYLE = {"custom-style": "Caption Label"}


def refer_by_fields(doc: pf.Doc, anchors: Anchors, labels: dict[str, str]) -> None:
    for link in find(doc, pf.Link):
        if not has_class(link, CROSSREF) or not isinstance(link.content.list[0], pf.Str):
            continue
        target, text = link.url[1:], link.content.list[0].text
        # Word's number of such a heading is all of "Appendix A".
        shown = labels.get(target, link.attributes["number"])
        switch = "\\r \\h" if link.attributes["kind"] == Kind.SECTION else "\\h \\* MERGEFORMAT"
        if text.endswith(shown):
            number = field(f"REF {anchors.number(target)} {switch}", shown)
            link.content.list = [pf.Str(text.removesuffix(shown)), *number]


def lay_out_labelled(job: Job, anchors: Anchors, labels: dict[str, str], page: Measures) -> None:
    numbered = list(_numbers(job, anchors, labels))
    numbers = {id(element): number for element, number in numbered}
    for blocks, parents in list(block_lists(job.doc)):
        items = blocks.list
        for above, block in pairwise(items):
            if _may_have_source(above) and is_source_line(block) and isinstance(block, Paragraph):
                formatted(block, pStyle="SourceLine")
                if kind_of(above) is Kind.FIGURE and job.layout.name != "apa":
                    formatted(block, jc="center")
        if not within(parents, (pf.Note, pf.Table)):
            blocks.list = [block for item in items for block in _display(item, numbers, page)]
            if isinstance(parents[-1], pf.ListItem) and items and has_class(blocks.list[0], _ROW):
                blocks.list.insert(0, pf.Para(pf.Str("\xa0")))  # to hold the item's bullet
    for span, number in numbered:
        if isinstance(span, pf.Span):  # if it is still in the text, it has no line of its own
            span.content.list += [pf.Str("\u2003("), *number, pf.Str(")")]

    def lay_out(element: pf.Figure | pf.Table | pf.Div) -> Blocks | None:
        number = numbers.get(id(element))
        caption: pf.Caption | pf.Div
        content: Blocks
        if not isinstance(element, pf.Div):
            caption, content = element.caption, [element]
        elif number and is_div(element.content.list[0], CAPTION):
            caption, content = element.content.list[0], element.content.list[1:]
        else:
            return None
        is_figure = isinstance(element, pf.Figure)
        above = not is_figure or job.layout.name == "apa"
        style = "ImageCaption" if is_figure else "TableCaption"
        lines = _caption(job, anchors, element, caption.content.list, number, style)
        caption.content.list = []
        if isinstance(element, pf.Figure):
            content = element.content.list
            for block in (block for block in content if isinstance(block, Paragraph)):
                formatted(block, pStyle="CaptionedFigure", keepNext=int(bool(lines) and not above))
        name, element.identifier = element.identifier, ""
        return [pf.Div(*(lines + content if above else content + lines), identifier=name)]

    rewrite(job.doc, (pf.Figure, pf.Table, pf.Div), lay_out)


def _numbers(
    job: Job, anchors: Anchors, labels: dict[str, str]
) -> Iterator[tuple[Element, Inlines]]:
    """Yield each numbered element with its fields. A count that jumps says where it goes on."""
    counts: dict[Kind, int] = {}
    chapters: dict[str, str] = {}
    for element, kind, number in find_numbered(job.doc):
        if kind is Kind.SECTION:
            chapters |= {} if element.identifier in labels else {number: element.identifier}
            continue
        chapter, dot, count = number.rpartition(".")
        restart = "" if int(count) == counts.get(kind, 0) + 1 else f" \\r {count}"
        counts[kind] = int(count)
        inlines: Inlines = [pf.Str(chapter + dot)]
        if chapter in chapters:
            inlines = [*field(f"REF {anchors.number(chapters[chapter])} \\r", chapter), pf.Str(dot)]
        inlines += field(f"SEQ {job.language.word(kind)} \\* ARABIC{restart}", count)
        yield element, bookmarked(anchors.number(element.identifier), inlines)


def _caption(
    job: Job,
    anchors: Anchors,
    element: Attributed,
    blocks: Blocks,
    number: Inlines | None,
    style: str,
) -> Blocks:
    if number:
        first: Inlines = []
        if blocks and isinstance(blocks[0], Paragraph):
            first, blocks = blocks[0].content.list, blocks[1:]
        label = [pf.Str(f"{job.language.word(kind_of(element) or Kind.TABLE)}\xa0"), *number]
        if first and job.layout.name == "apa":
            first = [pf.LineBreak(), pf.Emph(*first)]
        elif first:
            label.append(pf.Str(job.language.word("colon")))
            first = [pf.Space(), *first]
        inlines = [pf.Span(*label, attributes=_LABEL_STYLE), *first]
        blocks = [pf.Para(*bookmarked(anchors.entry(element.identifier), inlines)), *blocks]
    return [formatted(b, pStyle=style) if isinstance(b, Paragraph) else b for b in blocks]


def _may_have_source(block: Element) -> bool:
    is_image = isinstance(block, Paragraph) and isinstance(
        next(iter(block.content.list), 0), pf.Image
    )
    return is_image or isinstance(block, pf.Table) or kind_of(block) not in (None, Kind.SECTION)


def _display(block: Element, numbers: dict[int, Inlines], page: Measures) -> Blocks:
    """Split a paragraph at its numbered equations."""
    if not isinstance(block, Paragraph) or not any(
        has_class(i, EQUATION) for i in block.content.list
    ):
        return [block]
    blocks: Blocks = []
    inlines: Inlines = []

    def end_text() -> None:
        while inlines and isinstance(inlines[0], pf.Space | pf.SoftBreak):
            del inlines[0]
        if inlines and isinstance(inlines[0], pf.Str):
            inlines[0].text = inlines[0].text.lstrip(" ")
        if any(not isinstance(inline, pf.Str) or inline.text for inline in inlines):
            text = pf.Para(*inlines)
            blocks.append(formatted(text, pStyle="Continuation") if blocks else text)
        inlines.clear()

    for inline in block.content.list:
        if is_span(inline, EQUATION) and id(inline) in numbers:
            end_text()
            blocks.append(_equation(inline, numbers[id(inline)], page))
        else:
            inlines.append(inline)
    end_text()
    return blocks


def _equation(span: pf.Span, number: Inlines, page: Measures) -> Element:
    """Put an equation in a table. Word displays a formula only if it has a paragraph alone."""
    side = page.twips("3.2em")
    widths = (side, page.width - 2 * side, side)
    cells = (
        raw_block("<w:p/>"),
        pf.Para(*span.content.list),
        paragraph("EquationNumber", [pf.Str("("), *number, pf.Str(")")]),
    )
    grid = "".join(f'<w:gridCol w:w="{width}"/>' for width in widths)
    margins = '<w:left w:w="0" w:type="dxa"/><w:right w:w="0" w:type="dxa"/>'
    blocks = [
        raw_block(
            f'<w:tbl><w:tblPr><w:tblW w:w="{page.width}" w:type="dxa"/>'
            f'<w:tblLayout w:type="fixed"/><w:tblCellMar>{margins}</w:tblCellMar></w:tblPr>'
            f"<w:tblGrid>{grid}</w:tblGrid><w:tr><w:trPr><w:cantSplit/></w:trPr>"
        )
    ]
    for width, cell in zip(widths, cells, strict=True):
        properties = f'<w:tcW w:w="{width}" w:type="dxa"/><w:vAlign w:val="center"/>'
        blocks += [raw_block(f"<w:tc><w:tcPr>{properties}</w:tcPr>"), cell, raw_block("</w:tc>")]
    return pf.Div(*blocks, raw_block("</w:tr></w:tbl>"), identifier=span.identifier, classes=[_ROW])

"""Numbers headings by Word's lists, and captions and equations by fields that references use."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import panflute as pf

from thesis_cite.markdown.kinds import Kind
from thesis_cite.markdown.nodes import (
    CAPTION,
    CROSSREF,
    EQUATION,
    is_source_line,
    kind_of,
    sections,
)
from thesis_cite.markdown.tree import (
    Attributed,
    Blocks,
    Element,
    Inlines,
    add_class,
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
from thesis_cite.writers.docx.ooxml import Node, build, merge, properties_of, w
from thesis_cite.writers.docx.package import Package
from thesis_cite.writers.docx.styles import Measures, ReferenceDoc
from thesis_cite.writers.job import Job
from thesis_cite.writers.parts import Paragraph, counter_values, find_numbered, lacks_stop

_LEVELS = 4
_INDENTS = ("3.2em", "3.2em", "3.2em", "4.2em")
_ROW = "equation-row"
_LABEL_STYLE = {"custom-style": "Caption Label"}


@dataclass(frozen=True)
class MarkedHeading:
    bookmark: str
    level: int
    number: str | None
    is_labelled: bool
    """Whether "Appendix" stands before its number."""


def mark_headings(job: Job, anchors: Anchors, labels: dict[str, str]) -> list[MarkedHeading]:
    listed = {id(h) for h in sections(job.doc.content.list) if not has_class(h, "unlisted")}
    headings = []
    for heading in list(find(job.doc, pf.Header)):
        name, number = heading.identifier, heading.attributes.get("number")
        inlines = heading.content.list
        if name in labels:
            inlines[:0] = [*([] if number else [pf.Str(labels[name])]), pf.LineBreak()]
        if number:
            inlines = bookmarked(anchors.number(name), inlines)
        heading.content.list = bookmarked(anchors.entry(name), inlines)
        if id(heading) not in listed:
            formatted(heading, pStyle=f"Unlisted{min(heading.level, 6)}")
        headings.append(MarkedHeading(anchors.entry(name), heading.level, number, name in labels))
        # Otherwise pandoc's --number-sections would print a second number.
        add_class(heading, "unnumbered")
    return headings


def run_in(blocks: list[Element]) -> None:
    """Let the paragraph go on after a heading of level 4 or 5 and its full stop, as in APA."""
    for heading, following in pairwise(blocks):
        if isinstance(heading, pf.Header) and heading.level > 3 and isinstance(following, pf.Para):
            heading.content.list.append(pf.Str(".\xa0" if lacks_stop(heading) else "\xa0"))
            formatted(heading, rPr={"vanish": None, "specVanish": None})  # Word's style separator


def number_headings(
    job: Job, package: Package, reference: ReferenceDoc, headings: list[MarkedHeading]
) -> None:
    """Number the headings by lists. Another starts wherever Word would not count as we do."""
    if not any(heading.number for heading in headings):
        return
    starts = package.body.iter(w("bookmarkStart"))
    paragraphs = {start.get(w("name")): start.getparent() for start in starts}
    current: _List | None = None
    for heading in headings:
        if (paragraph := paragraphs.get(heading.bookmark)) is None:  # a filter's doing
            continue
        if heading.number is None:
            if heading.level <= _LEVELS:
                merge(properties_of(paragraph), {"numPr": {"numId": 0}})
            continue
        if current is None or not current.counts_to(heading.number):
            is_first = current is None and heading.number[0].isdecimal()
            current = _List(heading.number)
            definition = _definition(job, reference, current, heading.is_labelled)
            current.key = _add_list(package.part("numbering"), definition)
            if is_first and not reference.is_own:
                _link_styles(package.part("styles"), definition, current.key)
        numbering = {"ilvl": heading.level - 1, "numId": current.key}
        merge(properties_of(paragraph), {"numPr": numbering})


class _List:
    """Follows Word's count in a list that starts at `number`."""

    def __init__(self, number: str) -> None:
        self.is_lettered = not number[0].isdecimal()
        self.last = counter_values(number)
        self.starts = [*self.last, *[1] * _LEVELS][:_LEVELS]
        self.key = 0

    def counts_to(self, number: str) -> bool:
        wanted = counter_values(number)
        level = len(wanted) - 1
        step = self.last[level] + 1 if level < len(self.last) else self.starts[level]
        counted, self.last = [*self.last[:level], step], wanted
        return counted == wanted and self.is_lettered != number[0].isdecimal()


def _definition(job: Job, reference: ReferenceDoc, count: _List, is_labelled: bool) -> Node:
    levels = []
    for index, start in enumerate(count.starts):
        text = ".".join(f"%{level + 1}" for level in range(index + 1))
        form = "upperLetter" if count.is_lettered and not index else "decimal"
        level = {"_ilvl": index, "start": start, "numFmt": form, "lvlText": text, "lvlJc": "left"}
        if is_labelled and not index:
            level |= {"suff": "space", "lvlText": f"{job.word('appendix')}\xa0{text}"}
        elif job.layout.name == "apa":
            level |= {"suff": "space"}
        else:
            indent = reference.measures.twips(_INDENTS[index])
            level |= {"pPr": {"ind": {"_left": indent, "_hanging": indent}}}
        levels.append(level)
    return build("abstractNum", {"multiLevelType": "multilevel", "lvl": levels})


def _add_list(numbering: Node, definition: Node) -> int:
    def free(name: str) -> int:
        taken = {node.get(w(f"{name}Id")) for node in numbering.findall(w(name))}
        return next(key for key in range(1, len(taken) + 2) if str(key) not in taken)

    abstract, key = free("abstractNum"), free("num")
    # Word takes lists without an identity of their own for one list.
    definition.insert(0, build("nsid", f"{0x7C170000 + abstract:08X}"))
    numbering.append(merge(definition, {"_abstractNumId": abstract}))
    numbering.append(build("num", {"_numId": key, "abstractNumId": abstract}))
    return key


def _link_styles(styles: Node, definition: Node, key: int) -> None:
    """Tie the heading styles to the list, so that a heading added in Word is numbered too."""
    by_id = {style.get(w("styleId")): style for style in styles}
    for index, level in enumerate(definition.findall(w("lvl"))):
        merge(level, {"pStyle": f"Heading{index + 1}"})
        merge(by_id[f"Heading{index + 1}"], {"pPr": {"numPr": {"ilvl": index, "numId": key}}})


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
        lines = _caption(job, anchors, element, caption.content.list, number)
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
        inlines += field(f"SEQ {job.word(kind)} \\* ARABIC{restart}", count)
        yield element, bookmarked(anchors.number(element.identifier), inlines)


def _caption(
    job: Job, anchors: Anchors, element: Attributed, blocks: Blocks, number: Inlines | None
) -> Blocks:
    style = "ImageCaption" if isinstance(element, pf.Figure) else "TableCaption"
    if number:
        first: Inlines = []
        if blocks and isinstance(blocks[0], Paragraph):
            first, blocks = blocks[0].content.list, blocks[1:]
        label = [pf.Str(f"{job.word(kind_of(element) or Kind.TABLE)}\xa0"), *number]
        if first and job.layout.name == "apa":
            first = [pf.LineBreak(), pf.Emph(*first)]
        elif first:
            label.append(pf.Str(job.word("colon")))
            first = [pf.Space(), *first]
        inlines = [pf.Span(*label, attributes=_LABEL_STYLE), *first]
        blocks = [pf.Para(*bookmarked(anchors.entry(element.identifier), inlines)), *blocks]
    return [formatted(b, pStyle=style) if isinstance(b, Paragraph) else b for b in blocks]


def _may_have_source(block: Element) -> bool:
    if isinstance(block, Paragraph):
        return isinstance(next(iter(block.content.list), None), pf.Image)
    return isinstance(block, pf.Table) or kind_of(block) not in (None, Kind.SECTION)


def _display(block: Element, numbers: dict[int, Inlines], page: Measures) -> Blocks:
    """Split a paragraph at its numbered equations."""
    content = block.content.list if isinstance(block, Paragraph) else []
    if not any(has_class(inline, EQUATION) for inline in content):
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

    for inline in content:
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

"""The contents and the lists of figures and tables: TOC fields that hold their entries already."""

import panflute as pf

from thesis_cite.passes.tree import Element, Inlines, find, rewrite
from thesis_cite.render.docx import marks
from thesis_cite.render.docx.marks import Anchors, paragraph, raw, raw_block
from thesis_cite.render.job import Job
from thesis_cite.render.parts import LISTS, Entry, entries

#: In place of a page number that could not be measured.
UNKNOWN_PAGE = "–"

# Word shows its "Update Table" button on a content control of this gallery.
_CONTROL = (
    '<w:sdt><w:sdtPr><w:docPartObj><w:docPartGallery w:val="Table of Contents"/>'
    "<w:docPartUnique/></w:docPartObj></w:sdtPr><w:sdtContent>"
)


def lists(job: Job, anchors: Anchors, labels: dict[str, str]) -> list[list[Element]]:
    """Each with its heading. `labels` has what stands before a heading in place of its number."""
    layout, language = job.layout, job.language
    result = []
    for part, kind in LISTS.items():
        found = list(entries(job.doc, kind, layout.contents_depth)) if part in layout.parts else []
        if not found:
            continue
        if kind == "sec":
            instruction = f'TOC \\o "1-{layout.contents_depth}" \\h \\z'
            lines = [_line(f"TOC{e.level}", _section(e, labels), e, anchors) for e in found]
        else:
            instruction = f'TOC \\h \\z \\c "{language.word(kind)}"'
            lines = [_line("TableofFigures", _caption(job, kind, e), e, anchors) for e in found]
        lines[0].content.list.insert(0, marks.field_start(instruction))
        lines.append(paragraph("Spacer", [marks.field_end()]))
        if kind == "sec":
            lines = [raw_block(_CONTROL), *lines, raw_block("</w:sdtContent></w:sdt>")]
        result.append([paragraph("TOCHeading", [pf.Str(language.word(part))]), *lines])
    return result


def _section(entry: Entry, labels: dict[str, str]) -> Inlines:
    if label := labels.get(entry.identifier):
        return [pf.Str(f"{label} "), *entry.text]
    return [pf.Str(entry.number), marks.tab(), *entry.text] if entry.number else entry.text


def _caption(job: Job, kind: str, entry: Entry) -> Inlines:
    colon = job.language.word("colon") if entry.text and job.layout.name != "apa" else ""
    return [pf.Str(f"{job.language.word(kind)}\xa0{entry.number}{colon} "), *entry.text]


def _line(style: str, text: Inlines, entry: Entry, anchors: Anchors) -> Element:
    name = anchors.entry(entry.identifier)
    page = marks.field(f"PAGEREF {name} \\h", UNKNOWN_PAGE)
    link = [raw(f'<w:hyperlink w:anchor="{name}">'), *text, marks.tab(), *page]
    line = paragraph(style, [*link, raw("</w:hyperlink>")])
    rewrite(line, pf.LineBreak, lambda _: [pf.Space()])
    for math in find(line, pf.Math):  # pandoc would end the paragraph inside our link
        math.format = "InlineMath"
    return line

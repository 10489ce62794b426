"""Writes our own nodes in a format's terms: repeated notes, faults, citations and numbers."""

from collections.abc import Callable
from itertools import islice

import panflute as pf

from thesis_cite.core.languages import Language
from thesis_cite.markdown.kinds import Kind
from thesis_cite.markdown.nodes import CITATION, CROSSREF, FIRST, REPEAT, caption_of, kind_of
from thesis_cite.markdown.patterns import FAULT
from thesis_cite.markdown.tree import Element, Inlines, clone, find, has_class, plain_text, rewrite
from thesis_cite.writers.parts import Paragraph, find_numbered

#: How the label of a repeated note starts. A writer may have a label such as `note:1`.
TYPST_NOTE = "thesis-cite-note:"
_FAMILIES = {
    "html": ("html", "html4", "html5"),
    "latex": ("latex", "beamer", "pdf"),
    "markdown": ("markdown", "gfm", "commonmark", "commonmark_x", "markdown_mmd"),
}
# In someone else's LaTeX template, the class numbers these.
_NUMBERED_BY_TEX = (Kind.SECTION, Kind.FIGURE, Kind.TABLE)
# Pandoc numbers its own bookmarks from 20.
_FIRST_BOOKMARK = 1_000_000


def family(target: str) -> str:
    return next((name for name, members in _FAMILIES.items() if target in members), target)


def lower_spans(
    doc: pf.Doc, target: str, *, first_note: int = 1, citeproc_macro: bool = True
) -> None:
    """Replace our Spans by what the target format prints.

    `citeproc_macro` says that pandoc's LaTeX template defines `\\citeproc`.
    """
    target = family(target)
    numbers = {id(note): number for number, note in enumerate(find(doc, pf.Note), first_note)}
    firsts = {s.attributes["note"]: s for s in find(doc, pf.Span) if has_class(s, FIRST)}
    notes = {name: next(find(span, pf.Note)) for name, span in firsts.items()}

    def lower(span: pf.Span) -> Inlines | None:
        if has_class(span, FIRST) or has_class(span, REPEAT):
            note = notes[span.attributes["note"]]
            if has_class(span, FIRST):
                return _anchored(note, numbers[id(note)], target)
            reference = _REFERENCES.get(target)
            return [reference(numbers[id(note)]) if reference else clone(note)]
        if has_class(span, FAULT):
            return _highlighted(span.content.list, target)
        if has_class(span, CITATION) and target != "html":
            if target == "latex" and citeproc_macro:
                rewrite(span, pf.Link, _citeproc_link)
            return list(span.content.list) if target in ("markdown", "latex", "typst") else None
        return None

    rewrite(doc, pf.Span, lower)


def _anchored(note: pf.Note, number: int, target: str) -> Inlines:
    if target == "typst":
        return [note, pf.RawInline(f"<{TYPST_NOTE}{number}>", "typst")]
    if target == "docx":
        key = _FIRST_BOOKMARK + number
        start = f'<w:bookmarkStart w:id="{key}" w:name="_Ref{key}"/>'
        end = f'<w:bookmarkEnd w:id="{key}"/>'
        return [pf.RawInline(start, "openxml"), note, pf.RawInline(end, "openxml")]
    if target == "latex":
        label = pf.RawInline(f"\\label{{note:{number}}}", "latex")
        blocks = note.content.list
        if blocks and isinstance(blocks[0], Paragraph):
            blocks[0].content.list.insert(0, label)
        else:
            blocks.insert(0, pf.Plain(label))
    return [note]


def word_field(instruction: str, shown: str, properties: str = "") -> str:
    """Return a Word field. `shown` is XML text, which LibreOffice shows unchanged."""
    parts = (
        '<w:fldChar w:fldCharType="begin"/>',
        f'<w:instrText xml:space="preserve"> {instruction} </w:instrText>',
        '<w:fldChar w:fldCharType="separate"/>',
        f'<w:t xml:space="preserve">{shown}</w:t>',
        '<w:fldChar w:fldCharType="end"/>',
    )
    return "".join(f"<w:r>{properties}{part}</w:r>" for part in parts)


def _word_reference(number: int) -> Element:
    style = '<w:rPr><w:rStyle w:val="FootnoteReference"/></w:rPr>'
    instruction = f"NOTEREF _Ref{_FIRST_BOOKMARK + number} \\f \\h"
    return pf.RawInline(word_field(instruction, str(number), style), "openxml")


def _html_reference(number: int) -> Element:
    mark = pf.Superscript(pf.Str(str(number)))
    role = {"role": "doc-noteref"}
    return pf.Link(mark, url=f"#fn{number}", classes=["footnote-ref"], attributes=role)


# In any other format, the note is printed again.
_REFERENCES: dict[str, Callable[[int], Element]] = {
    "html": _html_reference,
    "docx": _word_reference,
    "latex": lambda number: pf.RawInline(f"\\protect\\footref{{note:{number}}}", "latex"),
    "typst": lambda number: pf.RawInline(f"#footnote(<{TYPST_NOTE}{number}>);", "typst"),
    "markdown": lambda number: pf.RawInline(f"[^{number}]", "markdown"),
    "plain": lambda number: pf.Str(f"[{number}]"),
}


def _highlighted(inlines: Inlines, target: str) -> Inlines:
    if target == "latex":  # pandoc's highlighting, by the soul package, breaks on many letters
        opener, closer = pf.RawInline("\\textcolor{red}{", "latex"), pf.RawInline("}", "latex")
        return [pf.Strong(opener, *inlines, closer)]
    if target == "markdown":
        return [pf.Strong(*inlines)]
    return [pf.Span(*inlines, classes=["mark"])]


def _citeproc_link(link: pf.Link) -> Inlines | None:
    """Link to a reference list entry, which pandoc's LaTeX writer does only inside a Cite."""
    if not link.url.startswith("#ref-"):
        return None
    opener = pf.RawInline(f"\\citeproc{{{tex_label(link.url[1:])}}}{{", "latex")
    return [opener, *link.content.list, pf.RawInline("}", "latex")]


def tex_label(identifier: str) -> str:
    """Spell an identifier as pandoc's LaTeX writer does."""
    return "".join(
        char if char.isascii() and (char.isalnum() or char in "_-+=:;.") else f"ux{ord(char):x}"
        for char in identifier
    )


def refer_by_tex(doc: pf.Doc) -> None:
    """Leave the numbers of captions and headings, and of references to them, to LaTeX."""
    for element in find(doc, (pf.Link, pf.Figure, pf.Table, pf.Image)):
        if not isinstance(element, pf.Link):
            if kind_of(element):
                element.attributes.pop("number", None)
        elif has_class(element, CROSSREF) and element.attributes["kind"] in _NUMBERED_BY_TEX:
            name = plain_text(element.content.list[:1]).removesuffix(element.attributes["number"])
            number = pf.RawInline(f"\\ref*{{{tex_label(element.url[1:])}}}", "latex")
            element.content.list = [pf.Str(name), number]


def write_numbers(doc: pf.Doc, language: Language, *, headings: bool) -> None:
    """Write "Table 1:" into captions and "(1)" into equations, and remove our attributes."""
    for link in find(doc, pf.Link):
        if has_class(link, CROSSREF):
            link.classes, link.attributes = [], {}
    for element, kind, number in find_numbered(doc):
        del element.attributes["number"]
        if isinstance(element, pf.Header):
            element.content.list[:0] = [pf.Str(f"{number} ")] * headings
        elif kind is Kind.EQUATION:
            for math in islice(find(element, pf.Math), 1):
                math.text += f"\\qquad ({number})"
        else:
            text = caption_inlines(element)
            colon = f"{language.word('colon')} " * bool(text)
            text.insert(0, pf.Str(f"{language.word(kind)}\xa0{number}{colon}"))


def caption_inlines(element: Element) -> Inlines:
    """Return the inlines that open a caption, to change. A caption without any is given them."""
    if (caption := caption_of(element)) is None:
        assert isinstance(element, pf.Figure | pf.Table)
        element.caption.content.list.insert(0, caption := pf.Plain())
    return caption.content.list

"""Our own nodes in each format's terms: repeated notes, faults, citation links and numbers."""

from collections.abc import Callable

import panflute as pf

from thesis_cite.core.languages import Language
from thesis_cite.markdown.nodes import CITATION, CROSSREF, FIRST, REPEAT, caption_of, kind_of
from thesis_cite.markdown.patterns import FAULT
from thesis_cite.markdown.tree import Element, Inlines, clone, find, has_class, rewrite

#: How the label of a repeated note starts. A writer may have a label such as `note:1`.
TYPST_NOTE = "thesis-cite-note:"
_FAMILIES = {
    "html": ("html", "html4", "html5"),
    "latex": ("latex", "beamer", "pdf"),
    "markdown": ("markdown", "gfm", "commonmark", "commonmark_x", "markdown_mmd"),
}
# Pandoc numbers its own bookmarks from 20.
_FIRST_BOOKMARK = 1_000_000


def family(target: str) -> str:
    return next((name for name, members in _FAMILIES.items() if target in members), target)


def lower_spans(
    doc: pf.Doc, target: str, *, first_note: int = 1, citeproc_macro: bool = True
) -> None:
    """`citeproc_macro` says that pandoc's LaTeX template defines `\\citeproc`."""
    target = family(target)
    numbers = {id(note): number for number, note in enumerate(find(doc, pf.Note), first_note)}
    firsts = {s.attributes["note"]: s for s in find(doc, pf.Span) if has_class(s, FIRST)}
    notes = {name: next(find(span, pf.Note)) for name, span in firsts.items()}

    def lower(span: Element) -> Inlines | None:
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


def _anchored(note: Element, number: int, target: str) -> Inlines:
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
        if blocks and isinstance(blocks[0], pf.Para | pf.Plain):
            blocks[0].content.list.insert(0, label)
        else:
            blocks.insert(0, pf.Plain(label))
    return [note]


def word_field(instruction: str, shown: str, properties: str = "") -> str:
    """`shown` is XML text. LibreOffice shows it unchanged, so it must be right."""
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


def _citeproc_link(link: Element) -> Inlines | None:
    """Pandoc's LaTeX writer links to the reference list only from inside a Cite."""
    if not link.url.startswith("#ref-"):
        return None
    opener = pf.RawInline(f"\\citeproc{{{tex_label(link.url[1:])}}}{{", "latex")
    return [opener, *link.content.list, pf.RawInline("}", "latex")]


def tex_label(identifier: str) -> str:
    """As pandoc's LaTeX writer spells it."""
    return "".join(
        char if char.isascii() and (char.isalnum() or char in "_-+=:;.") else f"ux{ord(char):x}"
        for char in identifier
    )


# Numbers written into the text, for formats that have no numbering of their own.


def refer_by_tex(doc: pf.Doc) -> None:
    """In someone else's LaTeX template, LaTeX numbers captions and headings as its class has it."""
    for element in find(doc):
        if has_class(element, CROSSREF) and element.attributes["kind"] in ("fig", "tbl", "sec"):
            name = element.content.list[0].text.removesuffix(element.attributes["number"])
            number = pf.RawInline(f"\\ref*{{{tex_label(element.url[1:])}}}", "latex")
            element.content.list = [pf.Str(name), number]
        elif kind_of(element) in ("fig", "tbl"):
            element.attributes.pop("number", None)


def write_numbers(doc: pf.Doc, language: Language, *, headings: bool) -> None:
    """Captions get "Table 1:" and equations "(1)". Our attributes are gone afterwards."""
    for element in find(doc):
        if has_class(element, CROSSREF):
            element.classes, element.attributes = [], {}
        kind = kind_of(element)
        if kind is None or not (number := element.attributes.pop("number", None)):
            continue
        if kind == "sec":
            element.content.list[:0] = [pf.Str(f"{number} ")] * headings
        elif kind == "eq":
            element.content.list[0].text += f"\\qquad ({number})"
        elif (caption := caption_of(element)) and caption.content.list:
            label = f"{language.word(kind)}\xa0{number}{language.word('colon')} "
            caption.content.list.insert(0, pf.Str(label))
        else:
            label = pf.Str(f"{language.word(kind)}\xa0{number}")
            if caption:
                caption.content.list = [label]
            else:
                element.caption = pf.Caption(pf.Plain(label))

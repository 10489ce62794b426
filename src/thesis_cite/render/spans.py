"""Our own Span elements in each format's terms: repeated notes, faults and citation links."""

from collections.abc import Callable

import panflute as pf

from thesis_cite.passes.findings import FAULT
from thesis_cite.passes.notes import FIRST, REPEAT
from thesis_cite.passes.tree import Element, Inlines, clone, find, has_class, rewrite
from thesis_cite.render.citations import CITATION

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

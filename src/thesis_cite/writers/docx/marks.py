"""Writes raw XML for what pandoc's document cannot say, and checks the writer's own."""

import re
from collections.abc import Iterable
from typing import Any, TypeVar
from xml.sax.saxutils import escape

import panflute as pf
from lxml import etree

from thesis_cite.core.regex import regex
from thesis_cite.markdown.tree import Element, Inlines, find, lists
from thesis_cite.writers.docx.ooxml import Node, build, serialise, w
from thesis_cite.writers.docx.regions import Role, inline_region
from thesis_cite.writers.job import Job, Raw, is_raw, report_raw
from thesis_cite.writers.math import is_display

_Text = TypeVar("_Text", bound=pf.Para | pf.Plain | pf.Header)

#: In place of a page number that could not be measured.
UNKNOWN_PAGE = "–"
#: The code of a field that prints the page of its link's target, once that has its final name.
LINKED_PAGE = "PAGEREF ? \\h"

_LEGAL = regex(r"[A-Za-z_]\w{0,39}", re.ASCII)
# The prefixes that pandoc declares on the document.
_OPENER = "<x " + " ".join(f'xmlns:{p}="urn:{p}"' for p in "w m r o v w10 a pic wp".split()) + ">"
_BEGIN = '<w:r><w:fldChar w:fldCharType="begin"/></w:r>'
_HINT = "Close each tag, in this block or in a later one beside it, and write & as &amp;."


def raw(xml: str) -> Element:
    return pf.RawInline(xml, "openxml")


def raw_block(xml: str) -> Element:
    return pf.RawBlock(xml, "openxml")


def tab() -> Element:
    return raw("<w:r><w:tab/></w:r>")


def formatted(block: _Text, **properties: Any) -> _Text:
    """Give a paragraph or a heading further `pPr`, which `finish_text` merges."""
    inlines = block.content.list
    # Pandoc splits a paragraph around a displayed formula, and the properties are the first part's.
    if (end := next((i for i, e in enumerate(inlines) if is_display(e)), None)) != 0:
        inlines.insert(end or len(inlines), raw(serialise(build("pPr", properties))))
    return block


def paragraph(style: str, inlines: Iterable[Element] = (), **properties: Any) -> pf.Para:
    return formatted(pf.Para(*inlines), pStyle=style, **properties)


def field_start(instruction: str) -> Element:
    return raw(
        _BEGIN + _code(f" {instruction} ") + '<w:r><w:fldChar w:fldCharType="separate"/></w:r>'
    )


def _code(text: str) -> str:
    return f'<w:r><w:instrText xml:space="preserve">{escape(text)}</w:instrText></w:r>'


def code(text: str) -> Element:
    """Return a piece of a field's code."""
    return raw(_code(text))


def argument(inlines: Inlines, escaped: str = "") -> Inlines:
    """Return text for the inside of quotes in a field's code."""
    for math in find(pf.Plain(*inlines), pf.Math):
        math.format = "InlineMath"
    return inline_region(Role.ARGUMENT, inlines, escaped)


def entry_field(*pieces: Element) -> Inlines:
    """Return a field that prints nothing, and from which Word makes an entry of a list."""
    return [raw(_BEGIN), *pieces, field_end()]


def field_end() -> Element:
    return raw('<w:r><w:fldChar w:fldCharType="end"/></w:r>')


def field(instruction: str, shown: str) -> Inlines:
    """Return a field. Pandoc writes its cached value, which so is styled as the text around it."""
    return [field_start(instruction), pf.Str(shown), field_end()]


def bookmarked(name: str, inlines: Inlines) -> Inlines:
    """Wrap inlines in a bookmark, which gets its id in `renumber_bookmarks`."""
    start = raw(f'<w:bookmarkStart w:id="{name}" w:name="{name}"/>')
    return [start, *inlines, raw(f'<w:bookmarkEnd w:id="{name}"/>')]


class Anchors:
    """Names Word's hidden bookmarks for each labelled element."""

    def __init__(self) -> None:
        self._serials: dict[str, int] = {}

    def entry(self, identifier: str) -> str:
        """Name the bookmark around the heading or the caption."""
        return f"_Toc{self._serial(identifier)}"

    def number(self, identifier: str) -> str:
        """Name the bookmark around the number, or around a heading, whose paragraph has it."""
        return f"_Ref{self._serial(identifier)}"

    def _serial(self, identifier: str) -> int:
        return self._serials.setdefault(identifier, 200_000_001 + len(self._serials))


def renumber_bookmarks(stories: tuple[Node, ...]) -> None:
    """Make each bookmark's id and name unique, and the name at most 40 word characters."""
    marks = [m for story in stories for m in story.iter(w("bookmarkStart"), w("bookmarkEnd"))]
    names: dict[str, str] = {}
    taken: set[str] = set()
    open_ids: dict[str, str] = {}
    for serial, mark in enumerate(marks):
        name, old = mark.get(w("name"), ""), mark.get(w("id"))
        if mark.tag == w("bookmarkEnd") and old in open_ids:
            mark.set(w("id"), open_ids.pop(old))
        elif mark.tag == w("bookmarkEnd") or name in names:
            mark.getparent().remove(mark)
        else:
            names[name] = _legal(name, serial, taken)
            open_ids[old] = str(serial)
            mark.attrib.update({w("id"): str(serial), w("name"): names[name]})
    for link in (link for story in stories for link in story.iter(w("hyperlink"))):
        if (anchor := link.get(w("anchor"))) in names:
            link.set(w("anchor"), names[anchor])


def _legal(name: str, serial: int, taken: set[str]) -> str:
    new = name if _LEGAL.fullmatch(name) else "_" + re.sub(r"\W", "_", name, flags=re.ASCII)[:39]
    if new.lower() in taken:  # Word does not tell their cases apart
        new = f"{new[:30]}_{serial}"
    taken.add(new.lower())
    return new


def report_broken_xml(job: Job) -> None:
    """Report and highlight `{=openxml}` that is not well-formed, alone or with its neighbours."""
    for items, _ in lists(job.doc):
        pieces = [(i, item) for i, item in enumerate(items.list) if is_raw(item, "openxml")]
        while pieces:
            length = _well_formed_run([piece for _, piece in pieces])
            if not length:
                index, first = pieces[0]
                items.list[index] = report_raw(job, first, "it is not well-formed XML", _HINT)
            del pieces[: length or 1]


def _well_formed_run(pieces: list[Raw]) -> int:
    """Count the fewest pieces, from the first, that close what they open. Return 0 if none do."""
    xml = _OPENER
    for count, piece in enumerate(pieces, 1):
        xml += piece.text
        try:
            etree.fromstring(f"{xml}</x>")
        except etree.XMLSyntaxError:
            continue
        return count
    return 0

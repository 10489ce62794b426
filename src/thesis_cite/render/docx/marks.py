"""What pandoc's document cannot say, as raw XML that its Word writer passes on."""

from collections.abc import Iterable
from typing import Any

import panflute as pf

from thesis_cite.passes.tree import Element, Inlines
from thesis_cite.render.docx.ooxml import build, serialise


def raw(xml: str) -> Element:
    return pf.RawInline(xml, "openxml")


def raw_block(xml: str) -> Element:
    return pf.RawBlock(xml, "openxml")


def tab() -> Element:
    return raw("<w:r><w:tab/></w:r>")


def formatted(block: Element, **properties: Any) -> Element:
    """Gives a paragraph or a heading further `pPr`, which `paragraphs.adopt_properties` reads."""
    inlines = block.content.list
    # Pandoc splits a paragraph around a displayed formula, and the properties are the first part's.
    shown = (
        i for i, e in enumerate(inlines) if isinstance(e, pf.Math) and e.format != "InlineMath"
    )
    if (end := next(shown, None)) != 0:
        inlines.insert(end or len(inlines), raw(serialise(build("pPr", properties))))
    return block


def paragraph(style: str, inlines: Iterable[Element] = (), **properties: Any) -> Element:
    return formatted(pf.Para(*inlines), pStyle=style, **properties)


def field_start(instruction: str) -> Element:
    return raw(
        '<w:r><w:fldChar w:fldCharType="begin"/></w:r>'
        f'<w:r><w:instrText xml:space="preserve"> {instruction} </w:instrText></w:r>'
        '<w:r><w:fldChar w:fldCharType="separate"/></w:r>'
    )


def field_end() -> Element:
    return raw('<w:r><w:fldChar w:fldCharType="end"/></w:r>')


def field(instruction: str, shown: str) -> Inlines:
    """Pandoc writes the cached value, so it is bold or italic where the text around it is."""
    return [field_start(instruction), pf.Str(shown), field_end()]


def bookmarked(name: str, inlines: Inlines) -> Inlines:
    """`bookmarks.settle_bookmarks` gives it a number for an id."""
    start = raw(f'<w:bookmarkStart w:id="{name}" w:name="{name}"/>')
    return [start, *inlines, raw(f'<w:bookmarkEnd w:id="{name}"/>')]


class Anchors:
    """Word's hidden bookmarks for each labelled element."""

    def __init__(self) -> None:
        self._serials: dict[str, int] = {}

    def entry(self, identifier: str) -> str:
        """Around the heading or the caption."""
        return f"_Toc{self._serial(identifier)}"

    def number(self, identifier: str) -> str:
        """Around the number, or around a heading, whose number is its paragraph's."""
        return f"_Ref{self._serial(identifier)}"

    def _serial(self, identifier: str) -> int:
        return self._serials.setdefault(identifier, 200_000_001 + len(self._serials))

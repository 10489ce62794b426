"""Cuts the built page into parts at its headings, so that only changed ones are read and sent."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from typing import Any, NamedTuple

import lxml.html

from thesis_cite.core.cache import digest
from thesis_cite.core.regex import regex
from thesis_cite.ui.preview.blocks import set_block_attributes

# The frame's sandbox and the page's policy stop all of these. They go, so that none shows or tries.
_ACTIVE = "//script | //meta | //base | //link | //iframe | //frame | //object | //embed"
_CUT = regex(r'\n(?=<(?:h[1-3][ >]|(?:section|aside) id="footnotes"))')
# What may hold a heading. No cut is made while one of them is open.
_HOLDER = regex(
    r"<(/?)(?:a(?:rticle|side)|blockquote|center|d(?:etails|iv|l)|f(?:i(?:eldset|gure)|ooter|orm)"
    r"|header|nav|[ou]l|pre|s(?:cript|ection|tyle|vg)|t(?:able|emplate|extarea))[\s>]"
    r"|<!--(?![^\n]*?-->)|\n(?:(?!<!--)[^\n])*?(-->)"
)
_OPENER, _CLOSER = "<main>", "</main>"


@dataclass(frozen=True)
class Heading:
    level: int
    text: str
    id: str


class Part(NamedTuple):
    name: str
    """Equal names mean equal HTML."""
    html: str
    headings: Sequence[Heading]


@dataclass(frozen=True)
class Page:
    frame: str = ""
    """The whole page, but for what its `<main>` holds."""
    parts: Sequence[Part] = ()
    title: str = ""
    headings: Sequence[Heading] = ()
    _depths: Mapping[str, int] = field(default_factory=dict)
    _cleaned: Mapping[str, Part] = field(default_factory=dict)

    @cached_property
    def html(self) -> str:
        content = "".join(part.html for part in self.parts)
        return self.frame.replace(_OPENER, _OPENER + content, 1)

    def followed_by(self, built: str) -> "Page":
        """Return the page for a build's HTML. What it shares with this one is not read again."""
        start, end = built.find(f"\n{_OPENER}\n"), built.rfind(_CLOSER)
        start, end = (start + len(_OPENER) + 1, end) if 0 <= start < end else (0, 0)
        pieces = _CUT.split(built[start:end]) if end else []
        known = self._depths
        depths = {piece: known[piece] if piece in known else _depth(piece) for piece in pieces}
        texts = list(_balanced(pieces, depths))
        cleaned = {text: self._cleaned.get(text) or _clean_part(text) for text in texts}
        parts = list(_named_apart([cleaned[text] for text in texts]))
        frame, own = _clean(built[:start] + built[end:])
        html = lxml.html.tostring(frame, encoding="unicode", doctype="<!DOCTYPE html>")
        headings = [*own, *(heading for part in parts for heading in part.headings)]
        return Page(html, parts, frame.findtext("head/title") or "", headings, depths, cleaned)


def _depth(piece: str) -> int:
    """Return how many more elements and comments the piece opens than it closes."""
    return sum(-1 if any(tag.groups()) else 1 for tag in _HOLDER.finditer(piece))


def _balanced(pieces: Sequence[str], depths: Mapping[str, int]) -> Iterator[str]:
    first = depth = 0
    for end, piece in enumerate(pieces, 1):
        depth = max(depth + depths[piece], 0)
        if not depth or end == len(pieces):
            yield "\n".join(pieces[first:end])
            first = end


def _named_apart(parts: Sequence[Part]) -> Iterator[Part]:
    twins: Counter[str] = Counter()
    for part in parts:
        twins[part.name] += 1
        yield part._replace(name=f"{part.name}-{twins[part.name]}")


def _clean_part(text: str) -> Part:
    page, headings = _clean(f"<html><body>{text}</body></html>")
    body = page.find("body")
    inner = (lxml.html.tostring(child, encoding="unicode") for child in body)
    html = escape(body.text or "") + "".join(inner)
    return Part(digest(html.encode(errors="replace"))[:16], html, headings)


def _clean(html: str) -> tuple[Any, list[Heading]]:
    """Return a page's tree without its active elements, and its headings."""
    parser = lxml.html.HTMLParser(encoding="utf-8", huge_tree=True)
    page: Any = lxml.html.document_fromstring(html.encode(), parser)
    for element in page.xpath(_ACTIVE):
        element.drop_tree()
    for element in page.iter("img", "form"):
        element.attrib.pop("name", "")  # it would hide the document's own member of that name
    set_block_attributes(page)
    return page, [
        Heading(int(element.tag[1]), element.text_content(), name)
        for element in page.iter("h1", "h2", "h3")
        if (name := _anchor(element))
    ]


def _anchor(heading: Any) -> str:
    """Return the ID that leads to a heading. The title of a list of contents has none."""
    parent = heading.getparent()
    # Pandoc moves the ID of a div's first heading to the div, which becomes a section.
    opens_section = parent.tag == "section" and heading.getprevious() is None
    name: str = heading.get("id") or (parent.get("id", "") if opens_section else "")
    return "" if parent.tag == "nav" else name

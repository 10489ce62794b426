"""Finds the headings and divs at which the writer wants a reference list."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

import panflute as pf

from thesis_cite.compiler.passes.headings import is_back_matter
from thesis_cite.core.regex import regex
from thesis_cite.markdown.apparatus import is_part
from thesis_cite.markdown.nodes import APPENDICES, is_reference_heading, sections
from thesis_cite.markdown.tree import Element, find, has_class, holds, plain_text

# With --file-scope, pandoc puts the file's name before an identifier.
_HOLDER = regex(r"(?:.*__)?refs(?:[-_](?P<name>.+))?")
_PUBLICATIONS = regex(
    r"(?i)\W*(?:(?:list|liste|lista|verzeichnis|of|der|des|de|my|own|eigenen?|the|author['’]s"
    r"|related|included|appended|other|further|weitere)\s+)*"
    r"(?:publications|papers|publikation(?:en|sliste|sverzeichnis)|veröffentlichungen"
    r"|publicaciones|schriftenverzeichnis)"
    # Only words that point at the writer or the thesis may follow. "Papers on tides" is a chapter.
    r"(?:\W+(?:list|and|und|of|by|in|from|to|for|on|during|the|this|my|des|der|dieser|im|aus|zur"
    r"|de|du|del|la|l|arising|resulting|derived|related|included|appended|based|rahmen|author"
    r"|candidate|auteure?|autor(?:s|in|a)?|verfasser(?:s|in)|thesis|dissertation|phd|work|arbeit"
    r"|thèse|tesis|talks|presentations|posters|vorträge))*\W*"
)


@dataclass(frozen=True, eq=False)
class ListPlace:
    anchor: pf.Header | pf.Div
    above: tuple[pf.Header, ...]
    """The headings of the sections in which the list will stand, outermost first."""

    @property
    def name(self) -> str:
        """What follows `refs-` in a div's identifier."""
        found = isinstance(self.anchor, pf.Div) and _HOLDER.fullmatch(self.anchor.identifier)
        return (found and found["name"]) or ""

    @property
    def chapter(self) -> pf.Header | None:
        return self.above[0] if self.above and self.above[0].level == 1 else None

    @property
    def is_under_publications(self) -> bool:
        return any(_PUBLICATIONS.fullmatch(plain_text([heading])) for heading in self.above)

    def is_under_references(self, *, surely: bool) -> bool:
        """Tell whether a heading inside the chapter is titled for a reference list."""
        return any(is_reference_heading(heading, surely=surely) for heading in self.above[1:])

    def __str__(self) -> str:
        if isinstance(self.anchor, pf.Div):
            return f"in #{self.anchor.identifier}"
        return f'under "{plain_text([self.anchor]).strip()}"'


def find_places(blocks: list[Element]) -> list[ListPlace]:
    """Return each div for a list, and each heading that waits for one and has no such div."""
    places: list[ListPlace] = []
    vague: list[ListPlace] = []
    above: tuple[pf.Header, ...] = ()
    own = _own_section(blocks)
    for start, block in enumerate(blocks):
        if not isinstance(block, pf.Header):
            above = () if has_class(block, APPENDICES) or is_part(block) else above
            places += (ListPlace(div, above) for div in _holders(block))
            continue
        above = (*(heading for heading in above if heading.level < block.level), block)
        if block is own:
            places.append(ListPlace(block, above))
        elif is_reference_heading(block):
            body = blocks[start + 1 : section_end(blocks, start)]
            if _is_empty(body) and not _has_holder(body):
                places.append(ListPlace(block, above))
                vague += places[-1:] * (not is_reference_heading(block, surely=True))
    # One empty "Literature" may be a review that is not written yet. One in each chapter is not.
    inner = [place for place in places if place.above[1:]]
    is_series = len({id(place.chapter) for place in inner}) > 1
    return [p for p in places if p not in vague or (is_series and p in inner)]


def section_end(blocks: list[Element], start: int) -> int:
    """Return the index of the first block after the section that a heading opens."""
    heading = blocks[start]
    assert isinstance(heading, pf.Header)

    def ends_it(block: Element) -> bool:
        is_sibling = isinstance(block, pf.Header) and block.level <= heading.level
        return is_sibling or has_class(block, APPENDICES) or is_part(block)

    return next((i for i in range(start + 1, len(blocks)) if ends_it(blocks[i])), len(blocks))


def by_chapter(blocks: list[Element]) -> Iterator[tuple[pf.Header | None, Element]]:
    """Yield each block after the heading of its chapter."""
    chapter = None
    for block in blocks:
        if isinstance(block, pf.Header) and block.level == 1:
            chapter = block
        elif has_class(block, APPENDICES) or is_part(block):
            chapter = None
        yield chapter, block


def _holders(block: Element) -> list[pf.Div]:
    divs = [block, *find(block, pf.Div)] if not isinstance(block, pf.Para | pf.Header) else []
    return [div for div in divs if isinstance(div, pf.Div) and _HOLDER.fullmatch(div.identifier)]


def _has_holder(blocks: list[Element]) -> bool:
    return any(map(_holders, blocks))


def _own_section(blocks: list[Element]) -> pf.Header | None:
    """Find the last section that the writer has titled for the list. It may hold a typed list."""
    for start in reversed(range(len(blocks))):
        if isinstance(heading := blocks[start], pf.Header) and is_reference_heading(heading):
            end = section_end(blocks, start)
            body = blocks[start + 1 : end]
            if is_reference_heading(heading, surely=True):
                is_meant = _is_empty(body) or heading.level == 1 or end == len(blocks)
            else:
                is_meant = _is_empty(body) and _is_end_of_text(blocks[end:])
            if is_meant and not _has_holder(body):
                return heading
    return None


def is_waiting(place: ListPlace, blocks: list[Element]) -> bool:
    """Tell whether a place would print nothing without a list."""
    if isinstance(place.anchor, pf.Div):
        return _is_empty(place.anchor.content.list)
    start = next(index for index, block in enumerate(blocks) if block is place.anchor)
    return _is_empty(blocks[start + 1 : section_end(blocks, start)])


def _is_empty(blocks: list[Element]) -> bool:
    return not any(plain_text([b]).strip() or holds(b, (pf.Image, pf.CodeBlock)) for b in blocks)


def _is_end_of_text(following: list[Element]) -> bool:
    ahead = takewhile(lambda block: not has_class(block, APPENDICES), sections(following))
    later = [heading for heading in ahead if isinstance(heading, pf.Header)]
    if later and later[0].level > 1:
        return False
    return all(
        has_class(h, "unnumbered") or is_back_matter(h) or is_reference_heading(h)
        for h in later
        if h.level == 1
    )

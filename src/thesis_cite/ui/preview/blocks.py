"""Links the page to the markdown: numbers its blocks, and turns a point in one into an offset."""

import html
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, NamedTuple

import panflute as pf

from thesis_cite.compiler.reuse.paragraphs import Paragraph
from thesis_cite.core.diagnostics import Place
from thesis_cite.core.regex import regex
from thesis_cite.core.text import TextFile
from thesis_cite.markdown.nodes import CITATION, CROSSREF, REPEAT, kind_of
from thesis_cite.markdown.patterns import ANY_MARK, FAULT
from thesis_cite.markdown.prose import plain
from thesis_cite.markdown.syntax import prose_of
from thesis_cite.markdown.tree import NODE, Element, Flat, Inlines, children, range_of
from thesis_cite.markdown.verbatim import Span, blank
from thesis_cite.project.loading import Project
from thesis_cite.ui.preview.areas import STEP, Area, AreaKind, Areas

_LEAVES = (pf.Str, pf.Space, pf.SoftBreak, pf.Note, pf.Code, pf.Math)
# Like a note, code or a formula, each is one NODE in a point's text. See `selection.js`.
_OBJECTS = frozenset((CITATION, CROSSREF, REPEAT, FAULT, "mark"))
_TEXTS = (pf.Para, pf.Plain, pf.Header)
_TEXT_TAGS = "p li tr dt dd caption figcaption h1 h2 h3 h4 h5 h6".split()
_IN_NOTES = (AreaKind.NOTE, AreaKind.INLINE_NOTE)
# A build with few new paragraphs measures them at once, and so lets its tree go.
_FEW = 20
_LABEL = "thesis-cite-block "
_TOKEN = regex(r"[^\W_]+|\S")
_ATTRIBUTES = r"(?:(?<=\])\{|\{[#.])[^{}]*\}"
_WRITTEN = regex(rf"(?P<object>\0+|{ANY_MARK})|{_ATTRIBUTES}|&#?\w+;|\.\.\.|---?|\S")
_AS_PRINTED = {"...": "…", "--": "–", "---": "—"}
_PLAIN_QUOTES = str.maketrans("“”„«»‘’‚‹›", "\"\"\"\"\"'''''")


class Shown:
    """What one element of the page shows of an area. It holds for each later area of that text."""

    def __init__(self, area: Area, flat: Flat) -> None:
        self.text = flat.text
        self._written: tuple[Area, Flat] | None = area, flat
        self._spans: dict[int, Span] = {}

    def spans(self) -> dict[int, Span]:
        """Return where each shown sign is written, by its index, from the area's start."""
        if written := self._written:
            start = written[0].start
            self._spans = {i: (a - start, b - start) for i, (a, b) in _measure(*written).items()}
            self._written = None
        return self._spans


class PageBlock(NamedTuple):
    """An element of the page that has a number."""

    area: Area
    shown: Shown

    @property
    def text(self) -> str:
        """The words, without citations and notes."""
        return plain(self.shown.text.replace(NODE, "\0"))

    def offset(self, before: str, after: str, *, is_end: bool) -> int | None:
        """Return where a selection starts or ends, given the page's text on either side.

        Return None if the page has other text, or if the word at the point has no certain place.
        """
        own, page, known = _signs(self.shown.text), _signs(before + after), self.shown.spans()
        if not own or page.count(own) != 1:  # the writer of HTML may add a label or a stop
            return None
        point = max(len(_signs(before)) - page.index(own), 0)
        inwards = range(len(own))[:point][::-1] if is_end else range(point, len(own))
        # Punctuation that the build has added is passed over.
        edges = (i for i in inwards if i in known or own[i].isalnum() or own[i] == NODE)
        if next(edges, None) not in known:
            return None
        # A note style moves a stop across its mark, so the outermost sign may not be the edge.
        spans = [known[i] for i in inwards if i in known]
        return self.area.start + (max(end for _, end in spans) if is_end else min(spans)[0])


@dataclass(frozen=True)
class Blocks:
    """The numbered elements of one page."""

    #: By the file's name.
    areas: Mapping[str, Areas] = field(default_factory=dict)
    #: By the area's number.
    shown: Mapping[int, Sequence[Shown]] = field(default_factory=dict)

    @cached_property
    def by_number(self) -> dict[int, PageBlock]:
        return {
            number: PageBlock(area, shown)
            for areas in self.areas.values()
            for area in areas.by_number.values()
            for number, shown in enumerate(self.shown.get(area.number, ()), area.number)
        }

    def number_at(self, place: Place) -> int | None:
        """Return the number of the block that shows a place, or else of the nearest in its file."""
        if not (place.line and (areas := self.areas.get(place.file or ""))):
            return None
        offset = areas.chapter.file.offset(place.line, place.column or 1)
        own = [area for area in areas.at(offset) if area.number in self.shown]
        if not (own or areas.chapter.is_settings):  # code and images have no number
            shown = (area for area in areas.by_number.values() if area.number in self.shown)
            own = sorted(shown, key=lambda area: max(area.start - offset, offset - area.end))
        return own[0].number if own else None


class Labeller:
    """Labels each text of a build with its block's number. It serves all builds of a project.

    A paragraph that a build reuses has its label already, and is remembered here.
    """

    def __init__(self) -> None:
        self._areas: dict[str, Areas] = {}
        self._shown: dict[int, list[Shown]] = {}
        self._new: list[Shown] = []

    def begin(self, project: Project) -> None:
        memoise = project.workspace.memoise
        self._areas = {
            c.file.name: memoise(("areas", c.file.path), c, partial(Areas, c))
            for c in project.chapters
        }

    def stamp(self, paragraph: Paragraph) -> str:
        own = ((self._areas.get(chapter.file.name), lines) for chapter, lines in paragraph.lines())
        return str([areas.by_line.get(line) for areas, lines in own if areas for line in lines])

    def add(self, doc: pf.Doc, stubs: Collection[int]) -> None:
        found: dict[int, list[Shown]] = defaultdict(list)
        for element, parts, in_note, in_cell in _text_elements(pf.Div(*doc.content.list), stubs):
            flat = Flat(leaf for inlines in parts for leaf in (*_leaves(inlines), pf.Space()))
            area = self._locate(element, in_note, in_cell) if flat.text.strip() else None
            if area and len(own := found[area.number]) < STEP:
                label = f"<!--{_LABEL}{area.number + len(own)}{' cell' * in_cell}-->"
                parts[0].append(pf.RawInline(label, "html"))
                own.append(Shown(area, flat))
        self._new = [s for number, own in found.items() if number not in self._shown for s in own]
        self._shown = self._shown | found

    def _locate(self, element: Element, in_note: bool, in_cell: bool) -> Area | None:
        """Return an element's area. A note that a style makes has none, nor has a row of cells."""
        found = range_of(element)
        if not (found and (areas := self._areas.get(found.file.name))):
            return None
        own = areas.at(_moved((found.start + found.end) // 2, found.file, areas.chapter.file))
        if in_cell:  # the middle of a cell that wraps may lie in another
            own = areas.at(_moved(found.start, found.file, areas.chapter.file))
        for area in own:
            is_fitting = (area.kind in _IN_NOTES, area.kind is AreaKind.CELL) == (in_note, in_cell)
            if is_fitting and area.kind is not AreaKind.UNSHOWN:
                return area
        return None

    def blocks(self) -> Blocks:
        """Return the blocks of the build that has just ended."""
        numbers = (number for areas in self._areas.values() for number in areas.by_number)
        self._shown = {number: self._shown[number] for number in numbers if number in self._shown}
        return Blocks(self._areas, self._shown)

    def tidy(self) -> None:
        for shown in self._new if len(self._new) <= _FEW else ():
            shown.spans()
        self._new = []


def set_block_attributes(page: Any) -> None:
    """Turn the labels of a `Labeller` into `data-block` on the elements of the written page."""
    for element in page.xpath("//*[@data-block]"):
        del element.attrib["data-block"]
    for label in reversed(page.xpath(f"//comment()[starts-with(., '{_LABEL}')]")):
        number, _, is_cell = label.text.removeprefix(_LABEL).partition(" ")
        tags = [*_TEXT_TAGS, "div", "blockquote", *(("td", "th") if is_cell else ())]
        element = next(label.iterancestors(*tags), None)
        if element is not None and next(label.iterancestors("nav"), None) is None:
            element.set("data-block", number)
        label.drop_tree()


def _moved(offset: int, file: TextFile, other: TextFile) -> int:
    """Return an offset in another copy of a file. A build reads one without the kept paragraphs."""
    if file is other:
        return offset
    place = file.place(offset, offset)
    return other.offset(place.line or 1, place.column or 1)


def _measure(area: Area, flat: Flat) -> dict[int, Span]:
    """Return where each shown sign is written, by its index."""
    prose = blank(prose_of(area.chapter), area.chapter.spans.comments, " ")
    written = [sign for span in area.spans for sign in _WRITTEN.finditer(prose, *span)]
    ours, theirs = _signs(flat.text), "".join(map(_as_printed, written))
    traced = dict(_trace(area, flat, written, theirs))
    spans = {i: (written[at[0]].start(), written[at[-1]].end()) for i, at in traced.items()}
    # What a pass has made anew, such as a quotation mark, has no range. Its place is certain
    # if the sign is as often shown as written between the two nearest words.
    words = [(i, at[0]) for i, at in traced.items() if ours[i].isalnum()]
    objects = {j for i, at in traced.items() if ours[i] == NODE for j in at}
    for (a, first), (b, last) in pairwise([(-1, -1), *words, (len(ours), len(theirs))]):
        shown = [i for i in range(a + 1, b) if ours[i] != NODE or i not in traced]
        free = [j for j in range(first + 1, last) if j not in objects]
        for sign in {ours[i] for i in shown}:
            here = [i for i in shown if ours[i] == sign]
            there = [written[j].span() for j in free if theirs[j] == sign]
            spans |= zip(here, there, strict=True) if len(here) == len(there) else ()
    return spans


def _trace(
    area: Area, flat: Flat, written: list[re.Match[str]], printed: str
) -> Iterator[tuple[int, range]]:
    """Yield the index of each shown sign whose range is in order, and its written signs."""
    index, reached, file = 0, 0, area.chapter.file
    for token in _TOKEN.finditer(flat.text):
        found = flat.trace(*token.span())
        if found and found.file.path == file.path:
            first = bisect_right(written, _moved(found.start, found.file, file), key=re.Match.end)
            last = bisect_left(written, _moved(found.end, found.file, file), key=re.Match.start)
            if reached <= first < last and token[0] == NODE:
                yield index, range(first, last)
            elif reached <= first and printed[first:last] == _signs(token[0]):
                yield from enumerate((range(j, j + 1) for j in range(first, last)), index)
                reached = last if token[0].isalnum() else reached
        index += len(token[0])


def _text_elements(
    parent: Element, skipped: Collection[int], in_note: bool = False, in_cell: bool = False
) -> Iterator[tuple[Element, list[Inlines], bool, bool]]:
    """Yield each element that may be a block, its inlines, and if it is in a note and in a cell."""
    for element in children(parent):
        if type(element) is pf.Str or id(element) in skipped:
            continue
        parts: list[Inlines] = []
        own = element
        if isinstance(element, pf.TableRow):
            cells = (text for cell in element.content for text in cell.content)
            parts = [text.content.list for text in cells if isinstance(text, _TEXTS)]
        elif isinstance(element, pf.DefinitionItem) and element.term.list:
            own, parts = element.term.list[0], [element.term.list]
        # An old pandoc has a figure's caption in its image.
        elif isinstance(element, _TEXTS) or (isinstance(element, pf.Image) and kind_of(element)):
            parts = [element.content.list]
        if parts:
            yield own, parts, in_note, in_cell
        if element._children:
            is_note, is_cell = isinstance(element, pf.Note), isinstance(element, pf.TableCell)
            below = in_note or is_note, (in_cell or is_cell) and not is_note
            yield from _text_elements(element, skipped, *below)


def _leaves(inlines: Iterable[Element]) -> Iterator[Element]:
    """Yield the words, spaces and objects that the page shows."""
    for inline in inlines:
        if isinstance(inline, _LEAVES) or _OBJECTS.intersection(getattr(inline, "classes", ())):
            yield inline
        elif inline._children and not isinstance(inline, pf.Image):
            yield from _leaves(children(inline))
        elif isinstance(inline, pf.LineBreak):
            yield pf.Space()


def _signs(text: str) -> str:
    return "".join(text.split()).translate(_PLAIN_QUOTES)


def _as_printed(sign: re.Match[str]) -> str:
    """Return the one character that a written sign prints. Attributes count as a brace."""
    text = NODE if sign["object"] else _AS_PRINTED.get(sign[0], html.unescape(sign[0]))
    return text[:1].translate(_PLAIN_QUOTES) or " "

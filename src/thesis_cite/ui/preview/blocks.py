"""Links the page to the markdown: numbers its blocks, and turns a point in one into an offset."""

import html
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import panflute as pf

from thesis_cite.markdown.blocks import Block, BlockKind
from thesis_cite.markdown.nodes import CITATION, CROSSREF, REPEAT, kind_of
from thesis_cite.markdown.patterns import ANY_MARK, FAULT
from thesis_cite.markdown.prose import plain
from thesis_cite.markdown.syntax import Syntax, prose_of
from thesis_cite.markdown.tree import NODE, Element, Flat, Inlines, children, range_of
from thesis_cite.markdown.verbatim import Span, blank

_LEAVES = (pf.Str, pf.Space, pf.SoftBreak, pf.Note, pf.Code, pf.Math)
# Like a note, code or a formula, each is one NODE in a point's text. See `selection.js`.
_OBJECTS = frozenset((CITATION, CROSSREF, REPEAT, FAULT, "mark"))
_TEXTS = (pf.Para, pf.Plain, pf.Header)
_TEXT_TAGS = "p li tr dt dd caption figcaption h1 h2 h3 h4 h5 h6".split()
# The cells of an aligned table are not in reading order, so no selection is one span there.
_NOT_EDITED = (BlockKind.TABLE, BlockKind.CODE, BlockKind.MARKUP)
_LABEL = "thesis-cite-block "
_TOKEN = re.compile(r"[^\W_]+|\S")
_WRITTEN = re.compile(rf"(?P<object>\0+|{ANY_MARK})|\{{[#.][^{{}}]*\}}|&#?\w+;|\.\.\.|---?|\S")
_AS_PRINTED = {"...": "…", "--": "–", "---": "—"}
_PLAIN_QUOTES = str.maketrans("“”„«»‘’‚‹›", "\"\"\"\"\"'''''")


@dataclass(frozen=True, eq=False)
class PageBlock:
    """A block of the markdown, with what one element of the page shows of it."""

    chapter: Syntax
    source: Block
    shown: Flat

    @property
    def text(self) -> str:
        """The words, without citations and notes."""
        return plain(self.shown.text.replace(NODE, "\0"))

    def offset(self, before: str, after: str, *, is_end: bool) -> int | None:
        """Return where a selection starts or ends, given the page's text on either side.

        Return None if the page has other text, or if the word at the point has no certain place.
        """
        own, page = _signs(self.shown.text), _signs(before + after)
        if not own or page.count(own) != 1:  # the writer of HTML may add a label or a stop
            return None
        point = max(len(_signs(before)) - page.index(own), 0)
        inwards = range(len(own))[:point][::-1] if is_end else range(point, len(own))
        # Punctuation that the build has added is passed over.
        edges = (i for i in inwards if i in self._spans or own[i].isalnum() or own[i] == NODE)
        if next(edges, None) not in self._spans:
            return None
        # A note style moves a stop across its mark, so the outermost sign may not be the edge.
        spans = [self._spans[i] for i in inwards if i in self._spans]
        return max(end for _, end in spans) if is_end else min(spans)[0]

    @cached_property
    def _spans(self) -> dict[int, Span]:
        """Where each shown sign is written, by its index."""
        prose = blank(prose_of(self.chapter), self.chapter.spans.comments, " ")
        written = list(_WRITTEN.finditer(prose, *self.source.body))
        ours, theirs = _signs(self.shown.text), "".join(map(_as_printed, written))
        traced = dict(self._trace(written, theirs))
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

    def _trace(self, written: list[re.Match[str]], printed: str) -> Iterator[tuple[int, range]]:
        """Yield the index of each shown sign whose range is in order, and its written signs."""
        index = reached = 0
        for token in _TOKEN.finditer(self.shown.text):
            found = self.shown.trace(*token.span())
            if found and found.file is self.chapter.file:
                first = bisect_right(written, found.start, key=re.Match.end)
                last = bisect_left(written, found.end, key=re.Match.start)
                if reached <= first < last and token[0] == NODE:
                    yield index, range(first, last)
                elif reached <= first and printed[first:last] == _signs(token[0]):
                    yield from enumerate((range(j, j + 1) for j in range(first, last)), index)
                    reached = last if token[0].isalnum() else reached
            index += len(token[0])


def number_blocks(doc: pf.Doc, chapters: Sequence[Syntax]) -> list[PageBlock]:
    """Return the blocks in the order of the files. Label each element with its block's index."""
    texts = {chapter.file: chapter for chapter in chapters if not chapter.is_settings}

    def locate(element: Element) -> Block | None:
        found = range_of(element)
        chapter = texts.get(found.file) if found else None
        return block_at(chapter, (found.start + found.end) // 2) if found and chapter else None

    shown: dict[Block, list[tuple[Flat, Inlines]]] = defaultdict(list)
    for element, parts, in_note in _text_elements(doc, in_note=False):
        flat = Flat(leaf for inlines in parts for leaf in (*_leaves(inlines), pf.Space()))
        block = locate(element) if flat.text.strip() else None
        # An inline note, or one that a style makes, is part of the paragraph with its mark.
        if block and block.kind not in _NOT_EDITED and in_note == (block.kind is BlockKind.NOTE):
            shown[block].append((flat, parts[0]))
    blocks: list[PageBlock] = []
    for chapter in texts.values():
        for block in chapter.blocks:
            for flat, inlines in shown[block] or [(Flat([]), [])]:
                inlines.append(pf.RawInline(f"<!--{_LABEL}{len(blocks)}-->", "html"))
                blocks.append(PageBlock(chapter, block, flat))
    return blocks


def block_at(chapter: Syntax, offset: int) -> Block | None:
    """Return the last block that begins at or before an offset."""
    index = bisect_right(chapter.blocks, offset, key=lambda block: block.range.start)
    return chapter.blocks[index - 1] if index else None


def set_block_attributes(page: Any) -> None:
    """Turn the labels of `number_blocks` into `data-block` on the elements of the written page."""
    for element in page.xpath("//*[@data-block]"):
        del element.attrib["data-block"]
    for label in reversed(page.xpath(f"//comment()[starts-with(., '{_LABEL}')]")):
        element = next(label.iterancestors(*_TEXT_TAGS), None)
        if element is not None and next(label.iterancestors("nav"), None) is None:
            element.set("data-block", label.text.removeprefix(_LABEL))
        label.drop_tree()


def _text_elements(parent: Element, in_note: bool) -> Iterator[tuple[Element, list[Inlines], bool]]:
    """Yield each element that the page shows as a block, its inlines, and if it is in a note."""
    for element in children(parent):
        if isinstance(element, pf.TableRow):
            cells = (text for cell in element.content for text in cell.content)
            yield element, [t.content.list for t in cells if isinstance(t, _TEXTS)], in_note
        elif isinstance(element, pf.DefinitionItem):
            yield from ((word, [element.term.list], in_note) for word in element.term.list[:1])
        elif isinstance(element, pf.Image):  # an old pandoc has a figure's caption there
            yield element, [element.content.list] if kind_of(element) else [], in_note
        elif isinstance(element, _TEXTS) and not isinstance(parent, pf.TableCell):
            yield element, [element.content.list], in_note
        if element._children:
            yield from _text_elements(element, in_note or isinstance(element, pf.Note))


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

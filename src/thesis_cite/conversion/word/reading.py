"""What the steps of reading a Word file share, and how they change its XML.

A *stand-in* is a private character in the XML. Pandoc passes it on as text, and it then gives way
to the element that it stands for.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from itertools import chain

import panflute as pf

from thesis_cite.bibliography.formats.docx import Node, W, WordFile, contents, text_of
from thesis_cite.bibliography.formats.docx_citations import Citations
from thesis_cite.bibliography.model import Csl
from thesis_cite.conversion.original import Census, Stretch
from thesis_cite.conversion.word.styles import Styles
from thesis_cite.core.codes import Code, Severity
from thesis_cite.core.diagnostics import Diagnostic, Place, over_limit, shorten
from thesis_cite.core.languages import Language
from thesis_cite.core.regex import regex
from thesis_cite.markdown.tree import Element
from thesis_cite.writers.docx.ooxml import M, build

STAND_IN = regex("[\U000f0000-\U0010ffff]")
#: The classes of the spans that tell `assemble` what their paragraph is.
HEADING, CAPTION, EQUATION, BLOCK = "word-heading", "word-caption", "word-equation", "word-block"

_FIRST, _MOST = 0xF0000, 0x1FFF0
_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
_FILLERS = frozenset(
    "a an the of and for in on to with from by at der die das des den dem ein eine einer eines und "
    "von fur mit im zur zum le la les l d du de un une et el los las del y en".split()
)


@dataclass
class Target:
    """A heading, a caption, an equation or a note, to which the text may refer."""

    name: str
    """Our word for it: `chapter`, `sec`, `fig` and so on."""
    number: str
    """As Word shows it. It is empty if there is none."""
    label: str
    mark: pf.Span
    """Its identifier goes to the element. A heading gets one only if the text refers to it."""


@dataclass
class Picture:
    image: pf.Image
    data: bytes | None
    extension: str
    is_block: bool


class Reading:
    def __init__(self, file: WordFile) -> None:
        self.file, self.styles = file, Styles(file)
        self.census, self.language = Census(), Language()
        self.settings: dict[str, object] = {}
        self.sources: dict[str, Csl] = {}
        self.listed: list[str] = []
        self.files: dict[str, bytes] = {}
        self.faults: list[Diagnostic] = []
        self.elements: dict[str, list[Element]] = {}
        self.origins: dict[str, Place] = {}
        self.pictures: dict[str, Picture] = {}
        self.targets: dict[Node, Target] = {}
        self.levels: dict[Node, int] = {}
        """The headings."""
        self.loose: set[tuple[str, str]] = set()
        """The kinds and numbers of the captions that stay as text."""
        self.lifted: dict[Node, Node] = {}
        """For a paragraph, the last block that was moved out of it."""
        self.lists: set[Node] = set()
        """The emptied paragraphs at which Word printed contents or another list."""
        self.silent: set[Node] = set()
        """The stand-ins that print nothing, and that `Text` therefore skips."""
        self.turned: list[Node] = []
        """The paragraphs on turned pages."""
        self.text_width = 160.0
        """In millimetres."""
        self._labels: set[str] = set()
        self._headings = [
            file.places[paragraph]
            for paragraph in file.body.iter(f"{W}p")
            if self.styles.outline_level(paragraph) and file.places[paragraph].excerpt
        ]
        for run in [run for run in self.all(f"{W}r") if len(run) > 1]:
            _split(run)
        self.citations = Citations(file)
        for text in self.all(f"{W}t", f"{W}delText"):
            if STAND_IN.search(text.text or ""):
                text.text = STAND_IN.sub(
                    lambda own: self.sign(file.body, pf.Str(own[0])), text.text
                )

    def all(self, *tags: str) -> list[Node]:
        return [node for story in self.file.stories for node in story.iter(*tags)]

    def sign(self, where: Node, *elements: Element) -> str:
        """Return a new stand-in."""
        if len(self.elements) > _MOST:
            message = f"the file has over {_MOST:,} citations, references and pictures"
            raise over_limit(self.file.whole, message, "Save its chapters as separate files.")
        sign = chr(_FIRST + len(self.elements))
        self.elements[sign], self.origins[sign] = list(elements), self.file.place_of(where)
        return sign

    def put(self, where: Node, *elements: Element, is_silent: bool = False) -> None:
        """Put elements before a run, a run's item or a bookmark."""
        run = new_run(self.sign(where, *elements))
        self.silent.update(run if is_silent else ())
        where = where.getparent() if where.getparent().tag == f"{W}r" else where
        if paragraph_of(where) is not None:
            where.addprevious(run)
        else:
            paragraph = paragraph_at(where)
            paragraph.insert(int(paragraph.find(f"{W}pPr") is not None), run)

    def put_block(self, before: Node, block: Element) -> None:
        before.addprevious(paragraph := self.new_paragraph(before))
        paragraph.append(new_run(self.sign(before, pf.Span(pf.Note(block), classes=[BLOCK]))))

    def mark(self, paragraph: Node, role: str, *elements: Element) -> pf.Span:
        span = pf.Span(*elements, classes=[role])
        paragraph.append(run := new_run(self.sign(paragraph, span)))
        self.silent.update(run)
        return span

    def new_paragraph(self, like: Node) -> Node:
        paragraph = build("p")
        self.file.places[paragraph] = self.file.place_of(like)
        return paragraph

    def text(self, paragraph: Node) -> "Text":
        return Text(item for item in contents(paragraph) if item not in self.silent)

    def words(self, block: Node) -> str:
        """Return what a paragraph, a note or a table says, without stand-ins."""
        text = " ".join(self.text(paragraph).text for paragraph in block.iter(f"{W}p"))
        return " ".join(STAND_IN.sub(" ", text).split())

    def is_empty(self, block: Node) -> bool:
        things = (
            f"{W}tbl",
            f"{M}oMath",
            f"{W}sym",
            f"{W}footnoteReference",
            f"{W}endnoteReference",
        )
        has_things = holds(block, *things)
        return not (has_things or any(self.text(p).text.strip() for p in block.iter(f"{W}p")))

    def beside(self, block: Node, *, before: bool = False) -> Iterator[Node]:
        """Yield the paragraphs and tables after or before a block, but not the empty ones."""
        siblings = block.itersiblings(f"{W}p", f"{W}tbl", preceding=before)
        return (sibling for sibling in siblings if not self.is_empty(sibling))

    def label(self, prefix: str, title: str) -> str:
        """Return a new label from the first words of a title."""
        plain = unicodedata.normalize("NFKD", title.casefold())
        found = re.findall(r"[a-z0-9]+", re.sub("[\u0300-\u036f]", "", plain))
        chosen = [word[:24] for word in found if word not in _FILLERS] or ["1"]
        names = [f"{prefix}:{'-'.join(chosen[:length])}" for length in (3, 4, 5)]
        numbered = (f"{names[0]}-{number}" for number in range(2, len(self._labels) + 3))
        label = next(n for each in (names, numbered) for n in each if n not in self._labels)
        self._labels.add(label)
        return label

    def count(self, name: str, text: str, where: Node) -> None:
        self.census.things.setdefault(name, []).append(Stretch(text, self.file.place_of(where)))

    def report(self, where: Node | Place, message: str, hint: str) -> None:
        place = where if isinstance(where, Place) else self.file.place_of(where)
        above = [heading for heading in self._headings if (heading.line or 0) <= (place.line or 0)]
        message += f' (under "{shorten(above[-1].excerpt, 40)}")' if above else ""
        self.faults.append(Diagnostic(Code.LOST_CONTENT, place, message, hint, Severity.WARNING))


class Text:
    """A paragraph as one string, so that a pattern can match across its runs."""

    def __init__(self, items: Iterable[Node]) -> None:
        self.items = list(items)
        self.text = "".join(map(text_of, self.items))

    def offset_of(self, item: Node) -> int:
        return sum(len(text_of(each)) for each in self.items[: self.items.index(item)])

    def replace(self, start: int, end: int, new: str = "") -> None:
        """Replace a span in the XML. Several spans must be replaced from the last to the first."""
        offset = 0
        for item in list(self.items):
            old = text_of(item)
            first, last, offset = max(start - offset, 0), end - offset, offset + len(old)
            if first < len(old) and last > 0:
                item.tag, item.text, new = f"{W}t", old[:first] + new + old[last:], ""
                item.attrib.clear()
                item.set(_SPACE, "preserve")


def new_run(text: str) -> Node:
    run = build("r", {"t": {}})
    run[0].text = text
    run[0].set(_SPACE, "preserve")
    return run


def paragraph_of(node: Node) -> Node | None:
    """Return the paragraph that a node is in, but not the one that anchors its text box."""
    around = next(node.iterancestors(f"{W}p", f"{W}txbxContent"), None)
    return around if around is not None and around.tag == f"{W}p" else None


def paragraph_at(node: Node) -> Node:
    """Return the paragraph that a node is in. For one between paragraphs, that is the next."""
    if (paragraph := paragraph_of(node)) is not None:
        return paragraph
    later = (each for around in (node, *node.iterancestors()) for each in around.itersiblings())
    paragraphs = (paragraph for each in chain([node], later) for paragraph in each.iter(f"{W}p"))
    if (paragraph := next(paragraphs, None)) is None:
        node.addnext(paragraph := build("p"))
    return paragraph


def holds(node: Node, *tags: str) -> bool:
    return next(node.iter(*tags), None) is not None


def discard(nodes: Iterable[Node]) -> None:
    for node in list(nodes):
        if (parent := node.getparent()) is not None:
            parent.remove(node)


def unwrap(node: Node, inner: Iterable[Node] | None = None) -> None:
    """Put a node's children, or other nodes, in its place."""
    for child in list(node if inner is None else inner):
        node.addprevious(child)
    discard([node])


def inlines_of(paragraph: Node) -> list[Node]:
    return [child for child in paragraph if child.tag != f"{W}pPr"]


def _split(run: Node) -> None:
    """Give each item a run of its own, so that a stand-in can go between any two."""
    items = [item for item in run if item.tag != f"{W}rPr"]
    for item in reversed(items[1:]):
        run.addnext(own := build("r"))
        own.extend([*map(deepcopy, run.findall(f"{W}rPr")), item])

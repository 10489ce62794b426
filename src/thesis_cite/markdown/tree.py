"""Pandoc's JSON as a panflute document, and ways to walk it and to match its text.

Panflute's time grows with the number of nodes, so a run of plain words becomes one Str on the way
in, and is split again on the way out. Every pass therefore meets spaces inside Str elements.
The types of panflute's elements are in `stubs/panflute`.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate
from operator import methodcaller
from typing import Any, NamedTuple, Protocol, TypeGuard, TypeVar, overload

import panflute as pf
from panflute import Element as Element
from panflute.containers import ListContainer
from panflute.elements import from_json
from panflute.utils import check_type

from thesis_cite.core.diagnostics import Place
from thesis_cite.core.regex import regex
from thesis_cite.core.text import Range

Inlines = list[Element]
Blocks = list[Element]
Parents = tuple[Element, ...]
#: The elements that have an identifier, classes and attributes, but for the parts of a table.
Attributed = (
    pf.Div
    | pf.Span
    | pf.Header
    | pf.Link
    | pf.Image
    | pf.Figure
    | pf.Table
    | pf.Code
    | pf.CodeBlock
)

T = TypeVar("T")
A = TypeVar("A", bound=Element)
B = TypeVar("B", bound=Element)
C = TypeVar("C", bound=Element)
D = TypeVar("D", bound=Element)

_STR = r'\{"t":"Str","c":"((?>(?:[^"\\]++|\\.)*))"\}'
_OPENS, _CLOSES = '{"t":"Str","c":"', '"}'
_JOINT = f'{_CLOSES},{{"t":"Space"}},{_OPENS}'
# The other inlines that end as a Str does, each with a sign that JSON holds only as an escape.
_SPACE = "\1"
_BLANKS = {'{"t":"Space"}': _SPACE, '{"t":"SoftBreak"}': "\2", '{"t":"LineBreak"}': "\3"}
_ANY_STR = regex(_STR)
_EMPTY_STR = '{"t":"Str","c":""}'

# Panflute lists a table's caption last, but every writer prints it, and numbers its notes, first.
# The content of a Cite is only a copy of its source text.
_CHILDREN = {pf.Table: ("caption", "head", "content", "foot"), pf.TableBody: ("head", "content")}
_ONE_LIST = frozenset(
    kind for kind in vars(pf).values() if getattr(kind, "_children", None) == ["content"]
) - {pf.MetaMap}
# Pandoc takes any number of `#`, and panflute no more than this.
_DEEPEST_HEADING = 10
# Metadata that names files or holds data rather than the document's text.
_DATA_KEYS = frozenset(("references", "bibliography", "csl", "citation-style", "css"))


class _AnyFormat:
    def __contains__(self, name: object) -> bool:
        return True


def _make_list(self: Any, *items: Element, oktypes: Any = object, parent: Any = None) -> None:
    self.oktypes, self.parent, self.location = oktypes, parent, None
    self.list = list(items)
    for item in items:
        if not isinstance(item, oktypes):
            self.list = [check_type(each, oktypes) for each in items]
            break


def _make_str(self: Any, text: str) -> None:
    self.text = text


def _attach(element: Any, parent: Element, location: str, _index: int | None = None) -> Any:
    element.parent, element.location = parent, location
    return element


def _attributed(self: Any) -> tuple[Any, ...]:
    return (self.identifier, self.classes, [*self.attributes.items()]), self._content.list


def _patch_panflute(panflute: Any) -> None:
    # Its own makes four calls for each item, which is a third of the time to load a document.
    panflute.containers.ListContainer.__init__ = _make_list
    panflute.Str.__init__ = _make_str
    # It refuses documents that pandoc accepts: raw Typst, and tables with a short first row.
    panflute.elements.RAW_FORMATS = _AnyFormat()
    panflute.Table._validate_cols = panflute.Table._validate_colspec = lambda *_: None
    # Elements take no new attributes, so `origin` gets the slot of `index`, which we do not use.
    panflute.Element.origin = panflute.Element.index
    panflute.containers.attach = _attach
    # Its own take up to eight calls for an element, which is most of the time of `dumps`.
    panflute.containers.ListContainer.to_json = lambda self: self.list
    panflute.Str.to_json = lambda self: {"t": "Str", "c": self.text}
    panflute.Span.to_json = lambda self: {"t": "Span", "c": _attributed(self)}
    panflute.Link.to_json = lambda s: {"t": "Link", "c": (*_attributed(s), (s.url, s.title))}


_patch_panflute(pf)


def loads(ast: str, *, folded: bool = False) -> Any:
    """Make elements of any piece of pandoc's JSON. Words that are `folded` stay as they are."""
    return json.loads(ast if folded else fold(ast), object_hook=_element)


def fold(ast: str) -> str:
    return _folded(ast, (f"{_CLOSES},{_SPACE},{_OPENS}", " "))


def fold_fully(ast: str) -> str:
    """Also joins words that touch, and spaces at a run's edges. Citeproc writes many of both."""
    return _folded(
        ast,
        (f"{_CLOSES},{_SPACE}", f" {_CLOSES}"),
        (f"{_SPACE},{_OPENS}", f"{_OPENS} "),
        (f"{_CLOSES},{_OPENS}", ""),
    )


def _folded(ast: str, *joints: tuple[str, str]) -> str:
    for old, new in (*_BLANKS.items(), *joints, *((sign, node) for node, sign in _BLANKS.items())):
        ast = ast.replace(old, new)
    return ast


def _element(data: dict[str, Any]) -> Any:
    if (tag := data.get("t")) == "Str":
        return pf.Str(data["c"])
    if tag == "Header":
        data["c"][0] = min(data["c"][0], _DEEPEST_HEADING)
    # A metadata map may have a key "t", or one of the other names that panflute goes by.
    if isinstance(tag, str) or isinstance(data.get("pandoc-api-version"), list):
        return from_json(data)
    return data


_ENCODER = json.JSONEncoder(
    default=methodcaller("to_json"), ensure_ascii=False, check_circular=False, separators=(",", ":")
)


def dumps(value: Any, *, unfold: bool = True) -> str:
    ast = _ENCODER.encode(value)
    return _ANY_STR.sub(_unfold, ast) if unfold else ast


def dumps_for(writer: str, doc: pf.Doc, *, wraps: bool) -> str:
    """Leave words folded if that writer prints them alike. Pandoc then reads them much faster."""
    ast = dumps(doc, unfold=False)
    is_alike = writer == "docx" or (writer in ("html", "html5", "latex") and not wraps)
    # A task list is known by a box that is a word, and a bare address by a text of one word.
    is_alike &= not any(sign in ast for sign in ("☐", "☒", "%20"))
    return ast if is_alike else _ANY_STR.sub(_unfold, ast)


def _unfold(match: re.Match[str]) -> str:
    if " " not in match[1]:
        return match[0]
    nodes = match[0].replace(" ", _JOINT)
    return nodes.replace(_EMPTY_STR + ",", "").replace("," + _EMPTY_STR, "")


def clone(value: T) -> T:
    """Copy an element or a list of elements, with their origins."""
    copy: T = loads(dumps(value, unfold=False), folded=True)
    for old, new in zip(_all_of(value), _all_of(copy), strict=False):
        new.origin = old.origin
    return copy


def _all_of(value: Any) -> Iterator[Element]:
    for root in value if isinstance(value, list) else [value]:
        yield root
        yield from find(root)


def _meta_values(element: pf.MetaMap) -> list[Element]:
    top, values = isinstance(element.parent, pf.Doc), element.content.dict
    return [values[key] for key in sorted(values) if not (top and key in _DATA_KEYS)]


def _parts(element: Any) -> Sequence[Any]:
    """What is directly below an element: its lists, and the elements that stand in none."""
    kind = type(element)
    if kind in _ONE_LIST:
        return (element._content,)
    if kind is pf.Citation:
        return element._prefix, element._suffix
    if kind is pf.Cite:
        return (element._citations,)
    if kind is pf.MetaMap:
        return _meta_values(element)
    parts = (getattr(element, name) for name in _CHILDREN.get(kind, element._children))
    return [part for part in parts if part is not None]


def children(element: Any) -> list[Element]:
    """Return the elements directly below an element, in reading order."""
    kind = type(element)
    if kind in _ONE_LIST:
        return element._content.list  # type: ignore[no-any-return]
    if kind is pf.Cite:
        return element._citations.list  # type: ignore[no-any-return]
    if kind is pf.Citation:
        return element._prefix.list + element._suffix.list  # type: ignore[no-any-return]
    return [e for p in _parts(element) for e in (p.list if type(p) is ListContainer else (p,))]


def lists(root: Element) -> Iterator[tuple["ListContainer[Element]", Parents]]:
    """Every list with items, in reading order, outer before inner. The caller may change it."""
    stack: list[tuple[Iterator[Any], Parents]] = [(iter((root,)), ())]
    while stack:
        items, parents = stack[-1]
        for item in items:
            if (kind := type(item)) is pf.Str:
                continue
            if kind in _ONE_LIST:
                below, above = item._content, (*parents, item)
            elif kind is pf.Cite:
                below, above = item._citations, (*parents, item)
            elif kind is pf.Citation and not (item._prefix.list or item._suffix.list):
                continue
            elif kind is ListContainer:
                below, above = item, parents
            elif item._children:
                stack.append((iter(_parts(item)), (*parents, item)))
                break
            else:
                continue
            if below.list:
                yield below, above
                stack.append((iter(below.list), above))
                break
        else:
            stack.pop()


def inline_lists(root: Element) -> Iterator[tuple["ListContainer[Element]", Parents]]:
    return (pair for pair in lists(root) if pair[0].oktypes is pf.Inline)


def block_lists(root: Element) -> Iterator[tuple["ListContainer[Element]", Parents]]:
    return (pair for pair in lists(root) if pair[0].oktypes is pf.Block)


@overload
def find(root: Element) -> Iterator[Element]: ...
@overload
def find(root: Element, kind: type[A]) -> Iterator[A]: ...
@overload
def find(root: Element, kind: tuple[type[A], type[B]]) -> Iterator[A | B]: ...
@overload
def find(root: Element, kind: tuple[type[A], type[B], type[C]]) -> Iterator[A | B | C]: ...
@overload
def find(
    root: Element, kind: tuple[type[A], type[B], type[C], type[D]]
) -> Iterator[A | B | C | D]: ...
def find(root: Element, kind: Any = object) -> Iterator[Element]:
    """The elements of a kind below `root`, in reading order."""
    stack: list[Iterator[Any]] = [iter(children(root))]
    while stack:
        for element in stack[-1]:
            if isinstance(element, kind):
                yield element
            if not element._children:
                continue
            if below := element._content.list if type(element) in _ONE_LIST else children(element):
                stack.append(iter(below))
                break
        else:
            stack.pop()


def holds(element: Element, kind: Any) -> bool:
    return isinstance(element, kind) or next(find(element, kind), None) is not None


Replaced = Sequence[Element] | None


@overload
def rewrite(root: Element, kind: type[A], action: Callable[[A], Replaced]) -> None: ...
@overload
def rewrite(
    root: Element, kind: tuple[type[A], type[B]], action: Callable[[A | B], Replaced]
) -> None: ...
@overload
def rewrite(
    root: Element, kind: tuple[type[A], type[B], type[C]], action: Callable[[A | B | C], Replaced]
) -> None: ...
def rewrite(root: Any, kind: Any, action: Callable[[Any], Replaced]) -> None:
    """Replace each element of a kind, inner before outer, by what `action` returns, if anything."""
    for part in (root._content,) if type(root) in _ONE_LIST else _parts(root):
        if type(part) is not ListContainer:
            rewrite(part, kind, action)
        elif part.list:
            result: list[Element] = []
            for element in part.list:
                if element._children:
                    rewrite(element, kind, action)
                if isinstance(element, kind) and (replacement := action(element)) is not None:
                    result += replacement
                else:
                    result.append(element)
            part.list = result


def within(parents: Parents, kind: type | tuple[type, ...]) -> bool:
    return any(isinstance(parent, kind) for parent in parents)


def has_class(element: Element | None, name: str) -> bool:
    return name in getattr(element, "classes", ())


def is_div(element: Element | None, name: str) -> TypeGuard[pf.Div]:
    return isinstance(element, pf.Div) and name in element.classes


def is_span(element: Element | None, name: str) -> TypeGuard[pf.Span]:
    return isinstance(element, pf.Span) and name in element.classes


def add_class(element: Attributed, name: str) -> None:
    if name not in element.classes:
        element.classes = [*element.classes, name]


def plain_text(elements: Iterable[Element]) -> str:
    """The words, without notes or raw markup."""
    return "".join([e.text if type(e) is pf.Str else _plain_text(e) for e in elements])


def _plain_text(element: Element) -> str:
    if isinstance(element, (pf.Str, pf.Code, pf.Math, pf.MetaString)):
        return str(element.text)
    if isinstance(element, (pf.Space, pf.SoftBreak, pf.LineBreak)):
        return " "
    if isinstance(element, pf.Note) or not element._children:
        return ""
    text = plain_text(element.content.list if isinstance(element, pf.Cite) else children(element))
    if isinstance(element, pf.Quoted):
        return f"“{text}”" if element.quote_type == "DoubleQuote" else f"‘{text}’"
    return text if isinstance(element, pf.Inline) else text.strip() + " "


def meta_value(value: Element) -> Any:
    """Dicts, lists and strings from a metadata value."""
    if isinstance(value, pf.MetaMap):
        return {key: meta_value(item) for key, item in value.content.dict.items()}
    if isinstance(value, pf.MetaList):
        return [meta_value(item) for item in value.content.list]
    if isinstance(value, pf.MetaBool):
        return str(value.boolean).lower()
    return plain_text([value]).strip()


def meta(doc: pf.Doc) -> dict[str, Element]:
    """The document's metadata, to read or to change."""
    return doc.metadata.content.dict


class Traceable(Protocol):
    def trace(self, start: int, end: int) -> Range | None:
        """Return where a span of this text is written."""


class Origin(NamedTuple):
    """A span of the text that an element was made from. Its range is worked out on demand."""

    text: Traceable
    start: int
    end: int


def range_of(thing: Element | Origin) -> Range | None:
    """Return where an element is written. One that a pass made stands where its content does."""
    origin = thing if isinstance(thing, Origin) else thing.origin
    if origin:
        return origin.text.trace(origin.start, origin.end)
    assert isinstance(thing, Element)
    return _spanning(range_of, children(thing) if thing._children else [])


def place_of(*things: Element | Origin) -> Place:
    """Return the place of the first of the things that has one."""
    found = next(filter(None, map(range_of, things)), None)
    return found.place if found else Place()


def _spanning(locate: Callable[[T], Range | None], pieces: Sequence[T]) -> Range | None:
    ranges = (locate(piece) for piece in pieces)
    if (first := next(filter(None, ranges), None)) is None or len(pieces) == 1:
        return first
    last = next(filter(None, map(locate, reversed(pieces))))
    is_after = last.file is first.file and last.end > first.end
    return Range(first.file, first.start, last.end) if is_after else first


NODE = "\ufffc"

Replacement = tuple[int, int, Inlines]


class Flat:
    """A list of inlines as one string, so that a pattern can match across its nodes.

    Words, spaces and line ends are text; any other inline is one `NODE` character.
    """

    def __init__(
        self, inlines: Iterable[Element], as_text: Callable[[Element], str | None] | None = None
    ) -> None:
        """`as_text` may answer the text that some other inline should count as."""
        self.nodes: dict[int, Element] = {}
        self._inlines = list(inlines)
        self._parts: list[str] = []
        length = 0
        text: str | None
        for inline in self._inlines:
            if type(inline) is pf.Str:
                text = inline.text
            elif type(inline) is pf.Space:
                text = " "
            elif type(inline) is pf.SoftBreak:
                text = "\n"
            elif (text := as_text(inline) if as_text else None) is None:
                self.nodes[length] = inline
                text = NODE
            self._parts.append(text)
            length += len(text)
        self.text = "".join(self._parts)

    def slice(self, start: int, end: int | None = None) -> Inlines:
        end = len(self.text) if end is None else end
        if start >= end:
            return []
        inlines: Inlines = []
        position = start
        while (position := self.text.find(NODE, position, end)) >= 0:
            if position in self.nodes:
                inlines += [*self._words(start, position), self.nodes[position]]
                start = position + 1
            position += 1
        return inlines + self._words(start, end)

    def _words(self, start: int, end: int) -> Inlines:
        if "\n" not in (text := self.text[start:end]):
            if not text:
                return []
            word = pf.Str(text)
            word.origin = Origin(self, start, start + len(text))
            return [word]
        inlines = words(text)
        for inline in inlines:
            length = len(inline.text) if type(inline) is pf.Str else 1
            inline.origin = Origin(self, start, start := start + length)
        return inlines

    def origin(self, start: int, end: int) -> Origin:
        return Origin(self, start, end)

    def trace(self, start: int, end: int) -> Range | None:
        def locate(piece: tuple[Element, str, int]) -> Range | None:
            inline, text, offset = piece
            origin = inline.origin
            if origin and text != NODE and len(text) == origin.end - origin.start:
                first, last = max(start - offset, 0), min(end - offset, len(text))
                return origin.text.trace(origin.start + first, origin.start + last)
            return range_of(inline)

        offsets = accumulate(map(len, self._parts), initial=0)
        pieces = zip(self._inlines, self._parts, offsets, strict=False)
        return _spanning(locate, [p for p in pieces if p[2] < end and start < p[2] + len(p[1])])

    def replace(self, replacements: Iterable[Replacement]) -> Inlines:
        """A replacement that overlaps an earlier one is left out."""
        inlines: Inlines = []
        position = 0
        for start, end, new in sorted(replacements, key=lambda r: r[:2]):
            if start >= position:
                inlines += self.slice(position, start) + new
                position = end
        return inlines + self.slice(position)

    def plain(self, start: int, end: int) -> str:
        start = max(start, 0)
        text = self.text[start:end]
        return plain_text(self.slice(start, end)) if NODE in text else text


def words(text: str) -> Inlines:
    if "\n" not in text:
        return [pf.Str(text)] if text else []
    return [inline for line in text.split("\n") for inline in (pf.SoftBreak(), *words(line))][1:]

"""Reads one version's tree as the words that are compared. Numbers that we give out are none."""

import json
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass

import panflute as pf

from thesis_cite.core.cache import checksum
from thesis_cite.core.regex import regex
from thesis_cite.markdown.apparatus import (
    ALIGNED,
    INDEX,
    NOTE_NUMBER,
    PAGE_REFERENCE,
    STATEMENT_HEAD,
    is_part,
)
from thesis_cite.markdown.nodes import CITATION, CITED, CROSSREF, DELETION, EQUATION, FIRST, REPEAT
from thesis_cite.markdown.tree import (
    Element,
    Flat,
    Inlines,
    children,
    find,
    has_class,
    holds,
    is_span,
    plain_text,
)
from thesis_cite.writers.images import read_image
from thesis_cite.writers.review import is_mark

SPACE = " "
_IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff"
_LETTERS = rf"(?:[^\W{_IDEOGRAPHS}]|[\u0300-\u036f\xad])+"
_TOKEN = regex(
    rf"(?s)(?:(?<![\w.])\.(?=\d))?{_LETTERS}(?:(?:['’]|(?<=\d)[.,](?=\d)){_LETTERS})*|\s+|."
)
_WORD = regex(r"\w+")
# What a style prints of a citation, but for its number and that of its first note.
_UNCOUNTED = regex(r"[^\W\d]+|\d{4}|[().]")
# "Theorem 2.1", "(3)", "Appendix A" or "1a".
_REFERENCE = regex(r"(?:(.*)\xa0)?\(?(?:(?:[A-Z]\.)?\d[\d.]*[a-z]?|[A-Z]|[IVXLC]+)\)?\.?")
_STYLES = (pf.Emph, pf.Strong, pf.Strikeout, pf.Underline, pf.Superscript, pf.Subscript)
Wrapper = (
    pf.Emph
    | pf.Strong
    | pf.Strikeout
    | pf.Underline
    | pf.Superscript
    | pf.Subscript
    | pf.SmallCaps
    | pf.Link
    | pf.Span
)


@dataclass(eq=False)
class Token:
    key: Hashable
    """Equal for what has not changed. None for what prints nothing, such as an anchor."""
    wrappers: tuple[Wrapper, ...] = ()
    element: Element | None = None
    """What it is, unless it is text."""
    text: tuple[Flat, int, int] | None = None

    @property
    def printed(self) -> str:
        if self.text:
            flat, start, end = self.text
            return flat.text[start:end]
        return plain_text(filter(None, [self.element]))


def is_note(element: Element | None) -> bool:
    return isinstance(element, pf.Note) or is_span(element, FIRST) or is_span(element, REPEAT)


def kind_of_wrapper(wrapper: Wrapper) -> Hashable:
    return wrapper.tag, tuple(getattr(wrapper, "classes", ())), getattr(wrapper, "url", "")


class Reader:
    def __init__(self, doc: pf.Doc, present_key: Callable[[str], str] = str) -> None:
        """`present_key` gives the key that a source of this version has now."""
        self.present_key = present_key
        # An id is unique only while its object lives.
        self._signatures: dict[int, tuple[Element, Hashable]] = {}
        firsts = (span for span in find(doc, pf.Span) if has_class(span, FIRST))
        self.shared = {span.attributes["note"]: next(find(span, pf.Note)) for span in firsts}
        """The notes that are referred to again, by their names."""
        self._shared_words = {name: self.words(note) for name, note in self.shared.items()}

    def words(self, element: Element) -> list[str]:
        if is_span(element, REPEAT):
            return self._shared_words[element.attributes["note"]]
        pieces = (e for e in (element, *find(element)) if isinstance(e, _PRINTING))
        return _WORD.findall(" ".join(piece.text for piece in pieces).casefold())

    def tokens(self, inlines: Inlines, wrappers: tuple[Wrapper, ...] = ()) -> Iterator[Token]:
        flat = Flat(inlines)
        look = _look(wrappers)
        for match in _TOKEN.finditer(flat.text):
            node = flat.nodes.get(match.start())
            if node is None:
                key = SPACE if match[0].isspace() else (match[0], look) if look else match[0]
                yield Token(key, wrappers, text=(flat, *match.span()))
            elif (own := self._key(node, wrappers)) is not None:
                yield Token(own, wrappers, node)
            elif isinstance(node, Wrapper) and node.content.list and _is_printed(node):
                yield from self.tokens(node.content.list, (*wrappers, node))
            else:
                yield Token(None, wrappers, node)

    def _key(self, inline: Element, wrappers: tuple[Wrapper, ...]) -> Hashable:
        """Return the key of an inline that changes only as a whole."""
        if isinstance(inline, pf.Math | pf.Code):
            return inline.tag, getattr(inline, "format", ""), *inline.text.split()
        if isinstance(inline, pf.LineBreak):
            return "\n"
        if isinstance(inline, pf.Image):
            return "image", _content_of(inline), inline.attributes.get("page")
        if is_span(inline, REPEAT):
            return "repeat", *self.words(inline)
        if is_note(inline):
            cited = [self._citation(each) for each in wrappers[-1:] if is_span(each, CITATION)]
            note = inline if isinstance(inline, pf.Note) else next(find(inline, pf.Note))
            return "note", *(cited or [self.signature(note)])
        if is_span(inline, CITATION):
            return None if any(map(is_note, find(inline))) else self._citation(inline)
        if is_span(inline, EQUATION) or is_span(inline, ALIGNED):
            return "equation", *(
                word for math in find(inline, pf.Math) for word in math.text.split()
            )
        if is_span(inline, "csl-left-margin"):
            return ("label",)
        if isinstance(inline, pf.Strong) and wrappers and has_class(wrappers[-1], STATEMENT_HEAD):
            return "head", plain_text([inline]).partition("\xa0")[0]
        if isinstance(inline, pf.Link) and inline.url.startswith("#"):
            return _reference(inline)
        return None

    def _citation(self, span: pf.Span) -> Hashable:
        keys = [{"id": key} for key in span.attributes["data-cites"].split()]
        items = json.loads(span.attributes[CITED]) if CITED in span.attributes else keys
        asked = sorted(str(item | {"id": self.present_key(item["id"])}) for item in items)
        printed = " ".join(text.text for text in find(span, pf.Str))
        return "citation", *asked, "".join(_UNCOUNTED.findall(printed))

    def signature(self, element: Element) -> Hashable:
        """Return what is equal for two elements in which nothing has changed."""
        if id(element) not in self._signatures:
            self._signatures[id(element)] = element, hash((kind(element), *self._content(element)))
        return self._signatures[id(element)][1]

    def _content(self, element: Element) -> Iterator[Hashable]:
        if isinstance(element, pf.CodeBlock):
            yield element.text
        elif element._children and not has_class(element, INDEX):
            inner = children(element)[-1:] if is_part(element) else children(element)
            tokens = self.tokens([each for each in inner if isinstance(each, pf.Inline)])
            keys = [token.key for token in tokens if token.key is not None]
            yield from (
                k for k, b in zip(keys, [SPACE, *keys], strict=False) if not k == b == SPACE
            )
            yield from (self.signature(each) for each in inner if not isinstance(each, pf.Inline))


_PRINTING = pf.Str | pf.Code | pf.Math | pf.CodeBlock


def kind(element: Element) -> Hashable:
    """Return what two elements must share to be compared with each other."""
    if isinstance(element, pf.Para | pf.Plain):
        return "Para"
    if isinstance(element, pf.BulletList | pf.OrderedList):
        return "List"
    if isinstance(element, pf.TableRow):
        return element.tag, *((cell.colspan, cell.rowspan) for cell in element.content.list)
    if isinstance(element, pf.Table):
        shape = map(kind, find(element, pf.TableRow)) if spans_rows(element) else ()
        return element.tag, len(element.colspec), *shape
    if isinstance(element, pf.Div):
        return element.tag, *sorted(
            n for n in element.classes if n.startswith(("thesis-cite", "csl-"))
        )
    return element.tag


def spans_rows(root: Element) -> bool:
    return any(cell.rowspan > 1 for cell in find(root, pf.TableCell))


def _look(wrappers: tuple[Wrapper, ...]) -> frozenset[Hashable]:
    styles = (each.tag for each in wrappers if isinstance(each, _STYLES))
    links = (each.url for each in wrappers if isinstance(each, pf.Link) and each.url[:1] != "#")
    return frozenset((*styles, *links))


def _is_printed(wrapper: Wrapper) -> bool:
    """Tell whether its words are the text's. Those of an open insertion or a comment are not."""
    return not is_mark(wrapper) or has_class(wrapper, DELETION)


def _reference(link: pf.Link) -> Hashable:
    if has_class(link, PAGE_REFERENCE):
        return "reference", link.url, "page"
    is_counted = has_class(link, CROSSREF) or any(has_class(e, NOTE_NUMBER) for e in find(link))
    text = plain_text([link])
    if not holds(link, pf.Note) and (is_counted or _REFERENCE.fullmatch(text)):
        return "reference", link.url, text.rpartition("\xa0")[0]
    return None


def _content_of(image: pf.Image) -> str:
    try:
        return checksum(read_image(image.url).replace(b"\r\n", b"\n"))
    except (OSError, ValueError):
        return image.url

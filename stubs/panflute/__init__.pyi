"""The part of panflute that thesis-cite uses. `origin` is added by `markdown.tree`."""

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

from panflute import containers as containers
from panflute import elements as elements
from panflute.containers import DictContainer, ListContainer

from thesis_cite.markdown.tree import Origin

class Element:
    _children: ClassVar[list[str]]
    parent: Element | None
    origin: Origin | None
    @property
    def tag(self) -> str: ...
    def to_json(self) -> Any: ...

class Block(Element): ...
class Inline(Element): ...
class MetaValue(Element): ...
class Space(Inline): ...
class SoftBreak(Inline): ...
class LineBreak(Inline): ...
class Null(Block): ...
class HorizontalRule(Block): ...

class Str(Inline):
    text: str
    def __init__(self, text: str) -> None: ...

class Emph(Inline):
    @property
    def content(self) -> ListContainer[Element]: ...
    @content.setter
    def content(self, value: Iterable[Element]) -> None: ...
    def __init__(self, *args: Element) -> None: ...

class Strong(Inline):
    @property
    def content(self) -> ListContainer[Element]: ...
    @content.setter
    def content(self, value: Iterable[Element]) -> None: ...
    def __init__(self, *args: Element) -> None: ...

class Underline(Inline):
    @property
    def content(self) -> ListContainer[Element]: ...
    @content.setter
    def content(self, value: Iterable[Element]) -> None: ...
    def __init__(self, *args: Element) -> None: ...

class Strikeout(Inline):
    @property
    def content(self) -> ListContainer[Element]: ...
    @content.setter
    def content(self, value: Iterable[Element]) -> None: ...
    def __init__(self, *args: Element) -> None: ...

class Superscript(Inline):
    @property
    def content(self) -> ListContainer[Element]: ...
    @content.setter
    def content(self, value: Iterable[Element]) -> None: ...
    def __init__(self, *args: Element) -> None: ...

class Subscript(Inline):
    @property
    def content(self) -> ListContainer[Element]: ...
    @content.setter
    def content(self, value: Iterable[Element]) -> None: ...
    def __init__(self, *args: Element) -> None: ...

class SmallCaps(Inline):
    @property
    def content(self) -> ListContainer[Element]: ...
    @content.setter
    def content(self, value: Iterable[Element]) -> None: ...
    def __init__(self, *args: Element) -> None: ...

class Note(Inline):
    @property
    def content(self) -> ListContainer[Element]: ...
    @content.setter
    def content(self, value: Iterable[Element]) -> None: ...
    def __init__(self, *args: Element) -> None: ...

class Span(Inline):
    identifier: str
    classes: list[str]
    attributes: dict[str, str]
    @property
    def content(self) -> ListContainer[Element]: ...
    @content.setter
    def content(self, value: Iterable[Element]) -> None: ...
    def __init__(
        self,
        *args: Element,
        identifier: str = ...,
        classes: Iterable[str] = ...,
        attributes: Mapping[str, str] = ...,
    ) -> None: ...

class Quoted(Inline):
    quote_type: str
    @property
    def content(self) -> ListContainer[Element]: ...
    @content.setter
    def content(self, value: Iterable[Element]) -> None: ...
    def __init__(self, *args: Element, quote_type: str = ...) -> None: ...

class Link(Inline):
    identifier: str
    classes: list[str]
    attributes: dict[str, str]
    url: str
    title: str
    @property
    def content(self) -> ListContainer[Element]: ...
    @content.setter
    def content(self, value: Iterable[Element]) -> None: ...
    def __init__(
        self,
        *args: Element,
        url: str = ...,
        title: str = ...,
        identifier: str = ...,
        classes: Iterable[str] = ...,
        attributes: Mapping[str, str] = ...,
    ) -> None: ...

class Image(Inline):
    identifier: str
    classes: list[str]
    attributes: dict[str, str]
    url: str
    title: str
    @property
    def content(self) -> ListContainer[Element]: ...
    @content.setter
    def content(self, value: Iterable[Element]) -> None: ...
    def __init__(
        self,
        *args: Element,
        url: str = ...,
        title: str = ...,
        identifier: str = ...,
        classes: Iterable[str] = ...,
        attributes: Mapping[str, str] = ...,
    ) -> None: ...

class Code(Inline):
    identifier: str
    classes: list[str]
    attributes: dict[str, str]
    text: str
    def __init__(
        self,
        text: str,
        identifier: str = ...,
        classes: Iterable[str] = ...,
        attributes: Mapping[str, str] = ...,
    ) -> None: ...

class Math(Inline):
    text: str
    format: str
    def __init__(self, text: str, format: str = ...) -> None: ...

class RawInline(Inline):
    text: str
    format: str
    def __init__(self, text: str, format: str = ...) -> None: ...

class RawBlock(Block):
    text: str
    format: str
    def __init__(self, text: str, format: str = ...) -> None: ...

class Cite(Inline):
    @property
    def citations(self) -> ListContainer[Citation]: ...
    @citations.setter
    def citations(self, value: Iterable[Citation]) -> None: ...
    @property
    def content(self) -> ListContainer[Element]: ...
    @content.setter
    def content(self, value: Iterable[Element]) -> None: ...
    def __init__(self, *args: Element, citations: Iterable[Citation] = ...) -> None: ...

class Citation(Element):
    id: str
    mode: str
    note_num: int
    hash: int
    @property
    def prefix(self) -> ListContainer[Element]: ...
    @prefix.setter
    def prefix(self, value: Iterable[Element]) -> None: ...
    @property
    def suffix(self) -> ListContainer[Element]: ...
    @suffix.setter
    def suffix(self, value: Iterable[Element]) -> None: ...
    def __init__(
        self,
        id: str,
        mode: str = ...,
        prefix: Iterable[Element] = ...,
        suffix: Iterable[Element] = ...,
        hash: int = ...,
        note_num: int = ...,
    ) -> None: ...

class Plain(Block):
    @property
    def content(self) -> ListContainer[Element]: ...
    @content.setter
    def content(self, value: Iterable[Element]) -> None: ...
    def __init__(self, *args: Element) -> None: ...

class Para(Block):
    @property
    def content(self) -> ListContainer[Element]: ...
    @content.setter
    def content(self, value: Iterable[Element]) -> None: ...
    def __init__(self, *args: Element) -> None: ...

class BlockQuote(Block):
    @property
    def content(self) -> ListContainer[Element]: ...
    @content.setter
    def content(self, value: Iterable[Element]) -> None: ...
    def __init__(self, *args: Element) -> None: ...

class Header(Block):
    identifier: str
    classes: list[str]
    attributes: dict[str, str]
    level: int
    @property
    def content(self) -> ListContainer[Element]: ...
    @content.setter
    def content(self, value: Iterable[Element]) -> None: ...
    def __init__(
        self,
        *args: Element,
        level: int = ...,
        identifier: str = ...,
        classes: Iterable[str] = ...,
        attributes: Mapping[str, str] = ...,
    ) -> None: ...

class Div(Block):
    identifier: str
    classes: list[str]
    attributes: dict[str, str]
    @property
    def content(self) -> ListContainer[Element]: ...
    @content.setter
    def content(self, value: Iterable[Element]) -> None: ...
    def __init__(
        self,
        *args: Element,
        identifier: str = ...,
        classes: Iterable[str] = ...,
        attributes: Mapping[str, str] = ...,
    ) -> None: ...

class CodeBlock(Block):
    identifier: str
    classes: list[str]
    attributes: dict[str, str]
    text: str
    def __init__(
        self,
        text: str,
        identifier: str = ...,
        classes: Iterable[str] = ...,
        attributes: Mapping[str, str] = ...,
    ) -> None: ...

class ListItem(Element):
    @property
    def content(self) -> ListContainer[Element]: ...
    @content.setter
    def content(self, value: Iterable[Element]) -> None: ...
    def __init__(self, *args: Element) -> None: ...

class Definition(Element):
    @property
    def content(self) -> ListContainer[Element]: ...
    @content.setter
    def content(self, value: Iterable[Element]) -> None: ...
    def __init__(self, *args: Element) -> None: ...

class LineItem(Element):
    @property
    def content(self) -> ListContainer[Element]: ...
    @content.setter
    def content(self, value: Iterable[Element]) -> None: ...
    def __init__(self, *args: Element) -> None: ...

class BulletList(Block):
    @property
    def content(self) -> ListContainer[ListItem]: ...
    @content.setter
    def content(self, value: Iterable[ListItem]) -> None: ...
    def __init__(self, *args: ListItem) -> None: ...

class OrderedList(Block):
    start: int
    style: str
    delimiter: str
    @property
    def content(self) -> ListContainer[ListItem]: ...
    @content.setter
    def content(self, value: Iterable[ListItem]) -> None: ...
    def __init__(
        self, *args: ListItem, start: int = ..., style: str = ..., delimiter: str = ...
    ) -> None: ...

class DefinitionItem(Element):
    @property
    def term(self) -> ListContainer[Element]: ...
    @term.setter
    def term(self, value: Iterable[Element]) -> None: ...
    @property
    def definitions(self) -> ListContainer[Definition]: ...
    @definitions.setter
    def definitions(self, value: Iterable[Definition]) -> None: ...
    def __init__(self, term: Iterable[Element], definitions: Iterable[Definition]) -> None: ...

class DefinitionList(Block):
    @property
    def content(self) -> ListContainer[DefinitionItem]: ...
    @content.setter
    def content(self, value: Iterable[DefinitionItem]) -> None: ...
    def __init__(self, *args: DefinitionItem) -> None: ...

class LineBlock(Block):
    @property
    def content(self) -> ListContainer[LineItem]: ...
    @content.setter
    def content(self, value: Iterable[LineItem]) -> None: ...
    def __init__(self, *args: LineItem) -> None: ...

class Caption(Element):
    short_caption: ListContainer[Element] | None
    @property
    def content(self) -> ListContainer[Element]: ...
    @content.setter
    def content(self, value: Iterable[Element]) -> None: ...
    def __init__(self, *args: Element, short_caption: Iterable[Element] | None = ...) -> None: ...

class Figure(Block):
    identifier: str
    classes: list[str]
    attributes: dict[str, str]
    caption: Caption
    @property
    def content(self) -> ListContainer[Element]: ...
    @content.setter
    def content(self, value: Iterable[Element]) -> None: ...
    def __init__(
        self,
        *args: Element,
        caption: Caption | None = ...,
        identifier: str = ...,
        classes: Iterable[str] = ...,
        attributes: Mapping[str, str] = ...,
    ) -> None: ...

class TableCell(Element):
    identifier: str
    classes: list[str]
    attributes: dict[str, str]
    alignment: str
    rowspan: int
    colspan: int
    @property
    def content(self) -> ListContainer[Element]: ...
    @content.setter
    def content(self, value: Iterable[Element]) -> None: ...
    def __init__(
        self,
        *args: Element,
        alignment: str = ...,
        rowspan: int = ...,
        colspan: int = ...,
        identifier: str = ...,
        classes: Iterable[str] = ...,
        attributes: Mapping[str, str] = ...,
    ) -> None: ...

class TableRow(Element):
    identifier: str
    classes: list[str]
    attributes: dict[str, str]
    @property
    def content(self) -> ListContainer[TableCell]: ...
    @content.setter
    def content(self, value: Iterable[TableCell]) -> None: ...
    def __init__(
        self,
        *args: TableCell,
        identifier: str = ...,
        classes: Iterable[str] = ...,
        attributes: Mapping[str, str] = ...,
    ) -> None: ...

class TableHead(Block):
    identifier: str
    classes: list[str]
    attributes: dict[str, str]
    @property
    def content(self) -> ListContainer[TableRow]: ...
    @content.setter
    def content(self, value: Iterable[TableRow]) -> None: ...
    def __init__(
        self,
        *args: TableRow,
        identifier: str = ...,
        classes: Iterable[str] = ...,
        attributes: Mapping[str, str] = ...,
    ) -> None: ...

class TableFoot(Block):
    identifier: str
    classes: list[str]
    attributes: dict[str, str]
    @property
    def content(self) -> ListContainer[TableRow]: ...
    @content.setter
    def content(self, value: Iterable[TableRow]) -> None: ...
    def __init__(
        self,
        *args: TableRow,
        identifier: str = ...,
        classes: Iterable[str] = ...,
        attributes: Mapping[str, str] = ...,
    ) -> None: ...

class TableBody(Block):
    identifier: str
    classes: list[str]
    attributes: dict[str, str]
    row_head_columns: int
    @property
    def head(self) -> ListContainer[TableRow]: ...
    @head.setter
    def head(self, value: Iterable[TableRow]) -> None: ...
    @property
    def content(self) -> ListContainer[TableRow]: ...
    @content.setter
    def content(self, value: Iterable[TableRow]) -> None: ...
    def __init__(
        self,
        *args: TableRow,
        head: Iterable[TableRow] | None = ...,
        row_head_columns: int = ...,
        identifier: str = ...,
        classes: Iterable[str] = ...,
        attributes: Mapping[str, str] = ...,
    ) -> None: ...

class Table(Block):
    identifier: str
    classes: list[str]
    attributes: dict[str, str]
    head: TableHead
    foot: TableFoot
    caption: Caption
    colspec: list[tuple[str, float | str]]
    @property
    def content(self) -> ListContainer[TableBody]: ...
    @content.setter
    def content(self, value: Iterable[TableBody]) -> None: ...
    def __init__(
        self,
        *args: TableBody,
        head: TableHead | None = ...,
        foot: TableFoot | None = ...,
        caption: Caption | None = ...,
        colspec: Iterable[tuple[str, float | str]] | None = ...,
        identifier: str = ...,
        classes: Iterable[str] = ...,
        attributes: Mapping[str, str] = ...,
    ) -> None: ...

class MetaString(MetaValue):
    text: str
    def __init__(self, text: str) -> None: ...

class MetaBool(MetaValue):
    boolean: bool
    def __init__(self, boolean: bool) -> None: ...

class MetaInlines(MetaValue):
    @property
    def content(self) -> ListContainer[Element]: ...
    @content.setter
    def content(self, value: Iterable[Element]) -> None: ...
    def __init__(self, *args: Element) -> None: ...

class MetaBlocks(MetaValue):
    @property
    def content(self) -> ListContainer[Element]: ...
    @content.setter
    def content(self, value: Iterable[Element]) -> None: ...
    def __init__(self, *args: Element) -> None: ...

class MetaList(MetaValue):
    @property
    def content(self) -> ListContainer[Element]: ...
    @content.setter
    def content(self, value: Iterable[Element]) -> None: ...
    def __init__(self, *args: Element) -> None: ...

class MetaMap(MetaValue):
    content: DictContainer
    def __init__(self, *args: tuple[str, Element], **kwargs: Element) -> None: ...

class Doc(Element):
    api_version: tuple[int, ...]
    @property
    def content(self) -> ListContainer[Element]: ...
    @content.setter
    def content(self, value: Iterable[Element]) -> None: ...
    def __init__(
        self,
        *args: Element,
        metadata: MetaMap | Mapping[str, Element] = ...,
        api_version: tuple[int, ...] = ...,
    ) -> None: ...
    @property
    def metadata(self) -> MetaMap: ...
    @metadata.setter
    def metadata(self, value: MetaMap | Mapping[str, Element]) -> None: ...

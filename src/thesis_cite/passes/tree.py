"""Pandoc's JSON as a panflute document, and ways to walk it.

Panflute costs by the node, so a run of plain words is folded into one Str on the way in and
unfolded on the way out. Every pass therefore meets spaces inside Str elements.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import panflute as pf
from panflute.containers import DictContainer, ListContainer
from panflute.elements import from_json

Element = Any
Inlines = list[Element]
Parents = tuple[Element, ...]

_STR = r'\{"t":"Str","c":"((?:[^"\\]++|\\.)*+)"\}'
_JOINT = '"},{"t":"Space"},{"t":"Str","c":"'
_RUN = re.compile(rf'{_STR}(?:,\{{"t":"Space"\}},{_STR})++')
_ANY_STR = re.compile(_STR)
_EMPTY_STR = '{"t":"Str","c":""}'

# Panflute lists a table's caption last, but every writer prints it, and numbers its notes, first.
# The content of a Cite is only a copy of its source text.
_CHILDREN = {pf.Table: ("caption", "head", "content", "foot"), pf.Cite: ("citations",)}
_CHILDREN[pf.TableBody] = ("head", "content")
# Metadata that names files or holds data rather than the document's text.
_DATA_KEYS = frozenset(("references", "bibliography", "csl", "citation-style", "css"))


class _AnyFormat:
    def __contains__(self, name: object) -> bool:
        return True


# Panflute refuses documents that pandoc accepts: raw Typst, and tables with a short first row.
pf.elements.RAW_FORMATS = _AnyFormat()
pf.Table._validate_cols = lambda *_: None
pf.Table._validate_colspec = lambda *_: None


def loads(ast: str) -> Any:
    """Elements from any piece of pandoc's JSON."""
    return json.loads(_RUN.sub(lambda run: run[0].replace(_JOINT, " "), ast), object_hook=_element)


def _element(data: dict[str, Any]) -> Any:
    # A metadata map may have a key "t", or one of the other names that panflute goes by.
    if isinstance(data.get("t"), str) or isinstance(data.get("pandoc-api-version"), list):
        return from_json(data)
    return data


def dumps(value: Any, *, unfold: bool = True) -> str:
    ast = json.dumps(
        value,
        default=lambda element: element.to_json(),
        ensure_ascii=False,
        check_circular=False,
        separators=(",", ":"),
    )
    return _ANY_STR.sub(_unfold, ast) if unfold else ast


def _unfold(match: re.Match[str]) -> str:
    if " " not in match[1]:
        return match[0]
    nodes = match[0].replace(" ", _JOINT)
    return nodes.replace(_EMPTY_STR + ",", "").replace("," + _EMPTY_STR, "")


def clone(value: Any) -> Any:
    return loads(dumps(value, unfold=False))


def _children(element: Element) -> Iterator[Element]:
    for name in _CHILDREN.get(type(element), element._children):
        child = getattr(element, name)
        if isinstance(child, DictContainer):
            top = isinstance(element.parent, pf.Doc)
            values = child.dict
            yield from (values[k] for k in sorted(values) if not (top and k in _DATA_KEYS))
        elif child is not None:
            yield child


def lists(root: Element, parents: Parents = ()) -> Iterator[tuple[ListContainer, Parents]]:
    """Every list below `root` in reading order, outer before inner. The caller may change it."""
    parents = (*parents, root)
    for child in _children(root):
        if isinstance(child, ListContainer):
            yield child, parents
            for element in child.list:
                if element._children:
                    yield from lists(element, parents)
        else:
            yield from lists(child, parents)


def inline_lists(root: Element) -> Iterator[tuple[ListContainer, Parents]]:
    return (pair for pair in lists(root) if pair[0].oktypes is pf.Inline and pair[0].list)


def block_lists(root: Element) -> Iterator[tuple[ListContainer, Parents]]:
    return (pair for pair in lists(root) if pair[0].oktypes is pf.Block)


def find(root: Element, kind: type | tuple[type, ...] = object) -> Iterator[Element]:
    """The elements of a kind below `root`, in reading order."""
    for child in _children(root):
        for element in child.list if isinstance(child, ListContainer) else (child,):
            if isinstance(element, kind):
                yield element
            if element._children:
                yield from find(element, kind)


def holds(element: Element, kind: type | tuple[type, ...]) -> bool:
    return isinstance(element, kind) or next(find(element, kind), None) is not None


def rewrite(
    root: Element, kind: type | tuple[type, ...], action: Callable[[Element], list[Element] | None]
) -> None:
    """Replace each element of a kind, inner before outer, by what `action` returns, if anything."""
    for child in _children(root):
        if not isinstance(child, ListContainer):
            rewrite(child, kind, action)
            continue
        result = []
        for element in child.list:
            if element._children:
                rewrite(element, kind, action)
            replacement = action(element) if isinstance(element, kind) else None
            result += [element] if replacement is None else replacement
        child.list = result


def within(parents: Parents, kind: type | tuple[type, ...]) -> bool:
    return any(isinstance(parent, kind) for parent in parents)


def has_class(element: Element, name: str) -> bool:
    return name in getattr(element, "classes", ())


def plain_text(elements: Iterable[Element]) -> str:
    """The words, without notes or raw markup."""
    return "".join(map(_plain_text, elements))


def _plain_text(element: Element) -> str:
    if isinstance(element, pf.Str | pf.Code | pf.Math | pf.MetaString):
        return str(element.text)
    if isinstance(element, pf.Space | pf.SoftBreak | pf.LineBreak):
        return " "
    if isinstance(element, pf.Note) or not element._children:
        return ""
    children = [element.content] if isinstance(element, pf.Cite) else _children(element)
    text = "".join(plain_text(c.list if isinstance(c, ListContainer) else [c]) for c in children)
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
    values: dict[str, Element] = doc.metadata.content.dict
    return values

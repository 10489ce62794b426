"""Takes out of a tree what no writer would have typed: idle labels, empty spans, split emphasis."""

import re
from collections.abc import Iterator

import panflute as pf

from thesis_cite.conversion.chapters import slug
from thesis_cite.core.regex import regex
from thesis_cite.markdown.tree import (
    Attributed,
    Element,
    Flat,
    Inlines,
    Replacement,
    children,
    find,
    inline_lists,
    plain_text,
    rewrite,
)

_STYLED = (pf.Emph, pf.Strong, pf.Underline, pf.Strikeout, pf.SmallCaps)
_STYLED_OR_RAISED = (*_STYLED, pf.Superscript, pf.Subscript)
_IDLE_ATTRIBUTES = regex(r"custom-style|style|data-.*|reference(?:-type)?|label")
_MADE_BY_A_PROGRAM = regex(r"_|OLE_LINK|(?:sec[:-])?(?:_?(?:Toc|Ref|Hlk))?\d+$")
_CONTROL = regex(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\ufdd0-\ufdef\ufeff\ufffc]")
_SPACES = regex(r"[ \t-\r\u2028\u2029]+")


def tidy(doc: pf.Doc, settings: str) -> None:
    """`settings` is the text of `thesis.yaml`, which may refer to labels too."""
    referred = {name for text in (settings, *_references(doc)) for name in _names(text)}
    for element in find(doc):
        if isinstance(element, pf.Str):
            element.text = _CONTROL.sub("", element.text)
        elif isinstance(element, Attributed):
            _tidy_attributes(element, referred)
    rewrite(doc, (pf.Span, pf.Div), _unwrap)
    # Inner lists come first, so that a space moves out of every emphasis around it.
    for inlines, parents in reversed(list(inline_lists(doc))):
        inlines.list = _spaced(_joined(inlines.list), is_line=not _is_inner(parents[-1]))
    rewrite(doc, (pf.Para, pf.Plain, pf.Header), _tidy_line)


def _references(doc: pf.Doc) -> Iterator[str]:
    for element in find(doc):
        if isinstance(element, pf.Citation):
            yield element.id
        elif isinstance(element, pf.Link):
            yield element.url
        elif isinstance(element, pf.RawInline | pf.RawBlock | pf.Math):
            yield element.text
        elif isinstance(element, pf.Div):
            yield from (value for value in element.attributes.values() if "\\" in value)


def _names(text: str) -> list[str]:
    return [text, *re.findall(r"[^\s{}\[\],#@]+", text), *re.findall(r"[\w:-]+", text)]


def _tidy_attributes(element: Attributed, referred: set[str]) -> None:
    label, attributes = element.identifier, element.attributes
    if label not in referred:
        is_idle = isinstance(element, pf.Span) and not element.classes
        if isinstance(element, pf.Header):
            title = slug(plain_text(element.content.list)).replace("-", "")
            is_idle = re.sub(r"-\d+$|[\W_]", "", label) == title
        element.identifier = "" if is_idle or _MADE_BY_A_PROGRAM.match(label) else label
    for name in list(filter(_IDLE_ATTRIBUTES.fullmatch, attributes)):
        del attributes[name]
    if isinstance(element, pf.Span):
        element.classes = [name for name in element.classes if name != "anchor"]
    if isinstance(element, pf.Image):
        if "width" in attributes:
            attributes.pop("height", None)
        for name in {"width", "height"} & attributes.keys():
            attributes[name] = re.sub(r"\d+\.\d+", _rounded, attributes[name])


def _rounded(number: re.Match[str]) -> str:
    return f"{float(number[0]):.3g}" if float(number[0]) < 100 else f"{float(number[0]):.0f}"


def _unwrap(element: pf.Span | pf.Div) -> list[Element] | None:
    is_blank = element.classes == ["mark"] and not Flat(element.content.list).text.strip()
    is_needed = element.identifier or element.attributes or (element.classes and not is_blank)
    return None if is_needed else element.content.list


def _is_inner(parent: Element) -> bool:
    return isinstance(parent, pf.Inline | pf.Citation) and not isinstance(parent, pf.Image)


def _joined(inlines: Inlines) -> Inlines:
    """Move the spaces at the edges of emphasis out of it, and join neighbours of one style."""
    joined: Inlines = []
    for inline in (piece for each in inlines for piece in _without_edges(each)):
        at = len(joined)
        while at and isinstance(inline, _STYLED) and not Flat([joined[at - 1]]).text.strip():
            at -= 1
        if isinstance(inline, _STYLED_OR_RAISED) and at and type(joined[at - 1]) is type(inline):
            inlines = [*children(joined[at - 1]), *joined[at:], *inline.content.list]
            inline.content.list = _spaced(_joined(inlines), is_line=False)
            del joined[at - 1 :]
        joined.append(inline)
    return joined


def _without_edges(inline: Element) -> Inlines:
    if not isinstance(inline, _STYLED_OR_RAISED):
        return [inline]
    flat = Flat(inline.content.list)
    start, end = _core(flat, " \xa0\n")
    if start >= end or all(isinstance(each, pf.Note) for each in flat.slice(start, end)):
        return inline.content.list
    inline.content.list = flat.slice(start, end)
    return [*flat.slice(0, start), inline, *flat.slice(end)]


def _core(flat: Flat, signs: str) -> tuple[int, int]:
    """Return the span of the text without these signs and line breaks at its edges."""
    breaks = {at for at, node in flat.nodes.items() if isinstance(node, pf.LineBreak)}
    start, end = 0, len(flat.text)
    while start < end and (flat.text[start] in signs or start in breaks):
        start += 1
    while start < end and (flat.text[end - 1] in signs or end - 1 in breaks):
        end -= 1
    return start, end


def _spaced(inlines: Inlines, *, is_line: bool) -> Inlines:
    """Make one space of each run of white space, so that a paragraph is one line."""
    flat = Flat(inlines)

    def is_break(offset: int) -> bool:
        return isinstance(flat.nodes.get(offset), pf.LineBreak)

    runs: Iterator[Replacement] = (
        (run.start(), run.end(), [] if at_break else [pf.Str(" ")])
        for run in _SPACES.finditer(flat.text)
        if (at_break := is_break(run.start() - 1) or is_break(run.end())) or run[0] != " "
    )
    flat = Flat(flat.replace(runs))
    return flat.slice(*_core(flat, " ")) if is_line else flat.slice(0)


def _tidy_line(line: pf.Para | pf.Plain | pf.Header) -> list[Element] | None:
    content = line.content.list
    if isinstance(line, pf.Header):
        if len(content) == 1 and isinstance(content[0], pf.Strong):
            line.content.list = content[0].content.list
        if line.identifier:
            return None
    return None if Flat(content).text.strip() else []

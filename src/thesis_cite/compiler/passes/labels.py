"""Figures, tables, listings and algorithms get one shape each, however they were written.

Afterwards a listing or an algorithm is a Div with the class of its kind.
"""

import re
from collections.abc import Iterable
from itertools import dropwhile, pairwise
from typing import TypeGuard

import panflute as pf

from thesis_cite.compiler.passes.divisions import in_columns, is_pictures, shape_divisions
from thesis_cite.compiler.passes.equations import label_formulas
from thesis_cite.compiler.passes.markup import HTML_IMAGE
from thesis_cite.core.regex import regex
from thesis_cite.core.settings import stays_in_place
from thesis_cite.markdown.apparatus import FLOATS, SHORT_CAPTION, name_in
from thesis_cite.markdown.kinds import Kind
from thesis_cite.markdown.nodes import (
    ALGORITHM,
    CAPTION,
    LISTING,
    REPEAT,
    TABLE_GROUP,
    caption_of,
    is_source_line,
)
from thesis_cite.markdown.patterns import ATTRIBUTE_LABEL, FAULT, TEX_LABEL
from thesis_cite.markdown.tree import (
    Element,
    Flat,
    block_lists,
    clone,
    find,
    has_class,
    holds,
    plain_text,
    rewrite,
    words,
)

#: A figure, and an image in it that lost its copy of the caption.
Captioned = tuple[pf.Figure, pf.Image]


def detach_alt_texts(doc: pf.Doc) -> list[Captioned]:
    """Take pandoc's copy of a caption from its image, so that the passes meet each caption once."""
    detached = []
    for figure in find(doc, pf.Figure):
        if len(figure.caption.content.list) == 1 and (caption := caption_of(figure)):
            copies = plain_text(caption.content.list), plain_text(_bare(figure))
            for image in (i for block in figure.content.list for i in find(block, pf.Image)):
                if image.content.list and plain_text(image.content.list) in copies:
                    image.content.list = []
                    detached.append((figure, image))
    return detached


def describe_images(captioned: Iterable[Captioned]) -> None:
    """Give each image the bare words of its caption back."""
    for figure, image in captioned:
        image.content.list = _bare(figure)


def _cites(image: Element) -> bool:
    """Whether its text holds what must be printed: a citation, a note or a fault."""
    is_faulty = any(has_class(span, FAULT) for span in find(image, pf.Span))
    return is_faulty or holds(image, (pf.Cite, pf.Note))


def print_citing_alt_texts(doc: pf.Doc) -> None:
    """The text of an image that is no figure is shown nowhere, so it moves beside the image."""

    def move(image: pf.Image) -> list[Element] | None:
        if image.title.startswith("fig:") or not _cites(image):  # a figure, before pandoc 3
            return None
        text, image.content.list = image.content.list, []
        return [image, pf.Space(), *text]

    if any(map(_cites, find(doc, pf.Image))):
        rewrite(doc, pf.Image, move)


def _bare(figure: pf.Figure) -> list[Element]:
    def drop(element: pf.Cite | pf.Note | pf.Span) -> list[Element] | None:
        is_kept = isinstance(element, pf.Span) and "note" not in element.attributes
        return None if is_kept and not has_class(element, FAULT) else []

    caption = pf.Plain(*clone(found.content.list) if (found := caption_of(figure)) else ())
    rewrite(caption, (pf.Cite, pf.Note, pf.Span), drop)
    return caption.content.list


_LINE_ENDS = (pf.SoftBreak, pf.LineBreak)
_GAPS = (pf.Space, *_LINE_ENDS)
_CAPTION_LINE = regex(r"(?:Listing|Table)?:\s+")
_OF_CODE = (Kind.LISTING, Kind.ALGORITHM)
# More words than these, behind an image, are the next paragraph and not the image's source.
_MOST_SOURCE_WORDS = 12


def shape_labelled(doc: pf.Doc) -> None:
    """Read the labels and captions that pandoc leaves as text, and Quarto's Div around a figure."""
    kinds = set(map(type, find(doc)))
    if pf.Math in kinds:
        label_formulas(doc)
    if kinds & {pf.Div, pf.Header}:
        shape_divisions(doc)
    if doc.api_version >= (1, 23) and kinds & {pf.Image, pf.Div}:  # before, pandoc has no Figure
        in_items = {id(block) for item in find(doc, pf.ListItem) for block in item.content.list}
        rewrite(
            doc,
            (pf.Para, pf.Plain, pf.Div),
            lambda b: _as_figure(b) if id(b) in in_items or not isinstance(b, pf.Plain) else None,
        )
    for blocks, _ in block_lists(doc) if kinds & {pf.CodeBlock, pf.Table} else ():
        if any(isinstance(block, pf.CodeBlock) for block in blocks.list):
            blocks.list = _with_listings(_with_own_captions(blocks.list))
        for above, table in pairwise([None, *blocks.list]):
            if isinstance(table, pf.Table):
                _label_table(table, above)
    for element in find(doc, (pf.Figure, pf.Table)) if kinds & {pf.Image, pf.Div, pf.Table} else ():
        _take_float_options(element)


def _take_float_options(element: pf.Figure | pf.Table) -> None:
    """Give Quarto's options our names. Pandoc leaves those of a figure on its image."""
    first = element.content.list[:1] if isinstance(element, pf.Figure) else []
    images = (i for block in first if isinstance(block, pf.Plain) for i in find(block, pf.Image))
    for holder in (*images, element):
        for name in ("fig-scap", "tbl-scap", SHORT_CAPTION):
            if name in holder.attributes:
                element.attributes[SHORT_CAPTION] = holder.attributes.pop(name)
        for name in {"fig-pos", "tbl-pos"} & holder.attributes.keys():
            element.attributes[FLOATS] = str(
                not stays_in_place(holder.attributes.pop(name))
            ).lower()


def _label_table(table: pf.Table, above: Element | None) -> None:
    """Take its label from its caption, or from an empty span that stands alone above it."""
    lines = [above] if isinstance(above, pf.Para) and not plain_text([above]).strip() else []
    for line in [*lines, *table.caption.content.list[-1:]]:
        if isinstance(line, pf.Plain | pf.Para):
            table.identifier = _take_label(line, Kind.TABLE) or table.identifier


def _as_figure(block: pf.Para | pf.Plain | pf.Div) -> list[Element] | None:
    content = block.content.list
    if isinstance(block, pf.Div):
        return _from_div(block)
    # No blank line parts these from their paragraph, but their text is meant as a caption.
    for index, image in enumerate(content):
        if not isinstance(image, pf.Image):
            continue
        end = _end_of_caption(content, index, image)
        if end or Kind.of_label(image.identifier) is Kind.FIGURE or _cites(image):
            end = end or index + 1
            caption = pf.Caption(pf.Plain(*image.content.list, *content[index + 1 : end]))
            figure = pf.Figure(pf.Plain(image), caption=caption, identifier=image.identifier)
            image.identifier, image.content.list = "", words(plain_text(image.content.list))
            before = pf.Para(*content[:index])
            after = pf.Para(*dropwhile(lambda i: isinstance(i, _GAPS), content[end:]))
            blocks = [before, figure, *(_as_figure(after) or [after])]
            return [b for b in blocks if not isinstance(b, pf.Para) or _has_content(b)]
    return None


def _end_of_caption(inlines: list[Element], index: int, image: pf.Image) -> int | None:
    """Return where a figure ends, if the image opens a line that holds at most its source."""
    opens_line = not index or isinstance(inlines[index - 1], _LINE_ENDS)
    if not (opens_line and image.content.list):
        return None
    ends = (i for i in range(index + 1, len(inlines)) if isinstance(inlines[i], _LINE_ENDS))
    end = next(ends, len(inlines))
    rest = pf.Para(*inlines[index + 1 : end])
    text = Flat(rest.content.list).text
    if is_source_line(rest) or (not text and is_source_line(pf.Para(*inlines[end + 1 :]))):
        return index + 1
    if has_class(image, HTML_IMAGE):
        return None
    if holds(rest, pf.Image):  # each of two on a line may have its source
        end = next((i for i in range(index + 1, end) if isinstance(inlines[i], pf.Image)), index)
        return end if holds(pf.Para(*inlines[index + 1 : end]), (pf.Cite, pf.Note)) else None
    if not text.strip(" "):  # a backslash behind the image is pandoc's way to keep it in the line
        return None if end == len(inlines) - 1 else end
    is_marked = any(has_class(s, REPEAT) or has_class(s, FAULT) for s in find(rest, pf.Span))
    is_source = is_marked or holds(rest, (pf.Cite, pf.Note)) or re.match(r" *\(.*\)\.? *$", text)
    is_short = len(text.split()) < _MOST_SOURCE_WORDS and text.count("(") <= text.count(")")
    return None if not is_source else end if is_short else index + 1


def _from_div(div: pf.Div) -> list[Element] | None:
    content = div.content.list
    if any(name.startswith("callout") for name in div.classes) and "title" in div.attributes:
        content.insert(0, pf.Para(pf.Strong(pf.Str(div.attributes.pop("title")))))
    kind = Kind.of_label(div.identifier)
    if kind is Kind.LISTING and len(content) == 2:
        code, text = sorted(content, key=lambda block: not isinstance(block, pf.CodeBlock))
        if isinstance(code, pf.CodeBlock) and isinstance(text, pf.Para):
            return [_listing(code, div.identifier, text.content.list)]
    if kind is Kind.ALGORITHM and content and not has_class(div, ALGORITHM):
        return [_algorithm(div)]
    if kind not in (Kind.FIGURE, Kind.TABLE) or not content:
        div.content.list = in_columns(content, div.attributes, only_if_asked=True)
        return None
    caption, sources = pf.Caption(), []
    if len(content) > 2 and is_source_line(content[-1]) and _is_text(content[-2]):
        sources = [content.pop()]
    if len(content) > 1 and _is_text(last := content[-1]):
        caption = pf.Caption(pf.Plain(*last.content.list))
        del content[-1]
    parts = [block for block in content if isinstance(block, pf.Table | pf.Figure)]
    if kind is Kind.FIGURE or parts[1:]:
        content = in_columns(content, div.attributes)
        figure = pf.Figure(*content, caption=caption, identifier=div.identifier)
        figure.classes = [TABLE_GROUP] * (kind is Kind.TABLE)
        figure.attributes = _float_options(div)
        return [figure, *sources]
    table = next((block for block in content if isinstance(block, pf.Table)), None)
    if table is None:  # a picture of one
        body = pf.TableBody(pf.TableRow(pf.TableCell(*content)))
        content = [table := pf.Table(body, colspec=[("AlignCenter", 1.0)])]
    table.identifier = div.identifier
    table.attributes |= _float_options(div)
    table.caption.content.list[:0] = caption.content.list
    return [*content, *sources]


def _is_text(block: Element) -> TypeGuard[pf.Para]:
    return isinstance(block, pf.Para) and not is_pictures(block)


def _float_options(div: pf.Div) -> dict[str, str]:
    return {k: v for k, v in div.attributes.items() if k.endswith(("-scap", "-pos", SHORT_CAPTION))}


def _algorithm(div: pf.Div) -> Element:
    """Take its caption from a heading, an attribute, or a last paragraph below its steps."""
    first, *rest = blocks = div.content.list
    text = name_in(div, "name", "caption")
    if isinstance(first, pf.Header):
        text, blocks = first.content.list, rest
    elif not text and rest and isinstance(last := rest[-1], pf.Para):
        is_below_steps = not isinstance(blocks[-2], pf.Para)
        text, blocks = (last.content.list, blocks[:-1]) if is_below_steps else (text, blocks)
    caption = pf.Div(pf.Para(*text), classes=[CAPTION])
    return pf.Div(caption, *blocks, identifier=div.identifier, classes=[ALGORITHM])


def _has_content(paragraph: pf.Para) -> bool:
    return bool(Flat(paragraph.content.list).text.strip())


def _with_own_captions(blocks: list[Element]) -> list[Element]:
    """Give a listing's caption back, which pandoc has taken for that of a table beside it."""
    blocks = list(blocks)
    for index, table in reversed(list(enumerate(blocks))):
        if not isinstance(table, pf.Table):
            continue
        lines, own = table.caption.content.list, table.identifier
        label = re.search(rf"{ATTRIBUTE_LABEL}\s*$", plain_text(lines))
        if not lines or not isinstance(last := lines[-1], pf.Plain | pf.Para):
            continue
        if Kind.of_label(label[1] if label else own) not in _OF_CODE:
            continue
        typed = [] if label else [pf.Space(), pf.Str(f"{{#{own}}}")]
        line = pf.Para(pf.Str(":"), pf.Space(), *last.content.list, *typed)
        del lines[-1]
        table.identifier = ""
        is_above = index and isinstance(blocks[index - 1], pf.CodeBlock)
        below = blocks[index + 1 : index + 2] if is_above else []
        if below and isinstance(below[0], pf.Para) and (text := _caption_in(below[0])):
            lines.append(pf.Plain(*text))
            del blocks[index + 1]
        blocks.insert(index if is_above else index + 1, line)
    return blocks


def _caption_in(line: pf.Para) -> list[Element]:
    flat = Flat(line.content.list)
    return flat.slice(found.end()) if (found := _CAPTION_LINE.match(flat.text)) else []


def _with_listings(blocks: list[Element]) -> list[Element]:
    """Join each code block with its caption, which is a line beside it or an attribute."""
    result: list[Element] = []
    blocks = blocks[::-1]
    while blocks:
        code = blocks.pop()
        if isinstance(code, pf.CodeBlock):
            found = _take_caption_line(blocks, code) or _take_caption_line(result, code)
            if found:
                code = _listing(code, *found)
            elif Kind.of_label(code.identifier) in _OF_CODE:
                text = code.attributes.pop("caption", "") or code.attributes.pop("lst-cap", "")
                code = _listing(code, code.identifier, words(text))
        result.append(code)
    return result


def _take_caption_line(
    blocks: list[Element], code: pf.CodeBlock
) -> tuple[str, list[Element]] | None:
    """Take `: Caption {#lst:x}` from the end of the blocks. Return its label and its text."""
    line = blocks[-1] if blocks else None
    if not isinstance(line, pf.Para) or not _CAPTION_LINE.match(Flat(line.content.list).text):
        return None
    own = code.identifier if Kind.of_label(code.identifier) in _OF_CODE else None
    if not (label := _take_label(line, Kind.LISTING) or own):
        return None
    del blocks[-1]
    return label, _caption_in(line)


def _listing(code: pf.CodeBlock, label: str, text: list[Element]) -> Element:
    caption = pf.Div(pf.Para(*text), classes=[CAPTION])
    code.identifier = ""
    name = ALGORITHM if Kind.of_label(label) is Kind.ALGORITHM else LISTING
    return pf.Div(caption, code, identifier=label, classes=[name])


def _take_label(caption: pf.Plain | pf.Para, kind: Kind) -> str | None:
    """Take a label from a caption: `{#tbl:x}` at its end, `[]{#tbl:x}` or `\\label{tbl:x}`."""
    flat = Flat(caption.content.list)
    for offset, node in flat.nodes.items():
        tex = TEX_LABEL.fullmatch(node.text) if isinstance(node, pf.RawInline) else None
        label = node.identifier if isinstance(node, pf.Span) and not node.content.list else ""
        if Kind.of_label(label := tex[1] if tex else label) is kind:
            start = len(flat.text[:offset].rstrip())
            caption.content.list = flat.replace([(start, offset + 1, [])])
            return label
    if typed := re.search(rf"{ATTRIBUTE_LABEL}\s*$", flat.text):
        caption.content.list = flat.slice(0, typed.start())
    return typed[1] if typed else None

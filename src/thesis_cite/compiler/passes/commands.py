"""LaTeX's commands for labels, parts, papers and lists become elements that every format has."""

import re
from collections.abc import Iterator
from itertools import filterfalse

import panflute as pf

from thesis_cite.compiler.passes.divisions import part
from thesis_cite.compiler.passes.tex_text import TEX_TEXT, tex_inlines
from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic
from thesis_cite.core.languages import counter_text
from thesis_cite.core.regex import regex
from thesis_cite.markdown.apparatus import EPIGRAPH, ITEM, PAPER, is_anchor
from thesis_cite.markdown.nodes import caption_of
from thesis_cite.markdown.patterns import TEX_LABEL
from thesis_cite.markdown.tree import Element, Flat, block_lists, find, lists, place_of

#: An empty Div where the list goes that its attribute `list` names.
LIST_PLACE = "thesis-cite-list"
#: The attribute of an image that stands for several pages of a PDF, such as "1,3-5" or "-".
PAGES = "pages"

_LISTS = {"index": "index", "acronyms": "acronyms", "nomenclature": "symbols"}
_LISTS |= {"symbols": "symbols", "glossary": "glossary", "glossaries": "glossary"}
_COUNTED = {"LowerAlpha": "a", "UpperAlpha": "A", "LowerRoman": "i", "UpperRoman": "I"}
_BLOCK = regex(
    rf"\\part(?P<star>\*?)\{{(?P<part>{TEX_TEXT})\}}(?:\s*{TEX_LABEL.pattern})?"
    r"|\\includepdf(?:\[(?P<options>[^\]]*)\])?\{(?P<paper>[^{}]*)\}"
    rf"|\\epigraph\{{(?P<epigraph>{TEX_TEXT})\}}\{{(?P<by>{TEX_TEXT})\}}"
    rf"|\\print(?P<list>{'|'.join(_LISTS)})\b(?:\{{\}})?"
)


def convert_commands(doc: pf.Doc) -> list[Diagnostic]:
    """Convert the commands, and return a warning for each whose options are not all followed."""
    faults: list[Diagnostic] = []
    of_blocks = []
    for items, _ in lists(doc):
        if items.oktypes is pf.Block:
            of_blocks.append(items)
        elif pf.RawInline in map(type, items.list):
            items.list = list(map(_anchor, items.list))
    for blocks in of_blocks:
        raws = (block for block in blocks.list if isinstance(block, pf.RawBlock))
        faults += (fault for raw in raws for fault in _ignored_options(raw))
        blocks.list = _without_empty_lines([new for b in blocks.list for new in _blocks(b)])
    return faults


def _ignored_options(raw: pf.RawBlock) -> Iterator[Diagnostic]:
    for found in _BLOCK.finditer(raw.text) if _has_commands(raw) else ():
        options = re.sub(r"\{[^{}]*\}", "", found["options"] or "").split(",")
        names = (option.partition("=")[0].strip() for option in options)
        if ignored := ", ".join(name for name in names if name not in ("", PAGES)):
            message = f"the pages of {found['paper']} are printed as they are, without {ignored}"
            hint = "Only `pages` is read. Crop, turn or scale the pages in the PDF itself."
            yield Diagnostic(Code.UNUSED_SETTING, place_of(raw), message, hint)


def _has_commands(raw: pf.RawBlock) -> bool:
    return raw.format == "tex" and "\\begin" not in raw.text and bool(_BLOCK.search(raw.text))


def attach_labels(doc: pf.Doc) -> None:
    """Let a label below a figure or a table stand for that, and one in a list for its item."""
    for blocks, _ in list(block_lists(doc)):
        kept: list[Element] = []
        for block in blocks.list:
            above = kept[-1] if kept else None
            caption = caption_of(above) if isinstance(above, pf.Figure | pf.Table) else None
            if caption and (marks := _marks_alone(block)):
                caption.content.list += marks
            else:
                kept.append(block)
        blocks.list = kept
    for ordered in find(doc, pf.OrderedList):  # an outer one comes first
        _number_items(ordered, "")


def _number_items(ordered: pf.OrderedList, outer: str) -> None:
    for count, item in enumerate(ordered.content.list, ordered.start):
        number = outer + counter_text(count, _COUNTED.get(ordered.style, "1"))
        for block in item.content.list:
            if isinstance(block, pf.OrderedList):
                _number_items(block, number + "." * (block.style not in _COUNTED))
            inlines = block.content.list if isinstance(block, pf.Para | pf.Plain) else ()
            for anchor in filter(is_anchor, inlines):
                anchor.attributes.setdefault(ITEM, number)


def _anchor(inline: Element) -> Element:
    is_tex = isinstance(inline, pf.RawInline) and inline.format == "tex"
    if not (
        is_tex and isinstance(inline, pf.RawInline) and (label := TEX_LABEL.fullmatch(inline.text))
    ):
        return inline
    span = pf.Span(identifier=label[1])
    span.origin = inline.origin
    return span


def _blocks(block: Element) -> Iterator[Element]:
    """Yield a raw block's commands as elements, and the rest as it is. Pandoc joins neighbours."""
    if isinstance(block, pf.Div) and block.identifier in _LISTS.values() and not block.content.list:
        block.classes.append(LIST_PLACE)
        block.attributes["list"], block.identifier = block.identifier, ""
    if not (isinstance(block, pf.RawBlock) and _has_commands(block)):
        yield block
        return
    made: list[Element] = []
    position = 0
    for found in (*_BLOCK.finditer(block.text), None):
        between = block.text[position : found.start() if found else None]
        made += (pf.RawBlock(line.strip(), "tex") for line in between.split("\n") if line.strip())
        made += [_element(found, block)] if found else []
        position = found.end() if found else position
    for element in made:
        element.origin = block.origin
    yield from made


def _element(found: re.Match[str], written: Element) -> Element:
    if found["part"] is not None:
        title = tex_inlines(found["part"], written)
        return part(title, found["name"] or "", is_numbered=not found["star"])
    if found["list"]:
        return pf.Div(classes=[LIST_PLACE], attributes={"list": _LISTS[found["list"]]})
    if found["epigraph"] is not None:
        lines = (tex_inlines(text, written) for text in (found["epigraph"], found["by"]))
        return pf.Div(*(pf.Para(*line) for line in lines if line), classes=[EPIGRAPH])
    pages = re.search(r"\bpages\s*=\s*(?:\{([^{}]*)\}|([^,]*))", found["options"] or "")
    name = found["paper"] + ".pdf" * (not found["paper"].lower().endswith(".pdf"))
    image = pf.Image(url=name, attributes={PAGES: (pages[1] or pages[2] or "-") if pages else "-"})
    image.origin = written.origin
    return pf.Div(pf.Para(image), classes=[PAPER])


def _without_empty_lines(blocks: list[Element]) -> list[Element]:
    """Move a line of nothing but labels and index marks to the end of the text above it."""
    kept: list[Element] = []
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        above = kept[-1] if kept else None
        marks = [] if isinstance(following, pf.Table) else _marks_alone(block)
        if marks and isinstance(above, pf.Para | pf.Header):
            above.content.list += marks
        else:
            kept.append(block)
    return kept


def _marks_alone(block: Element) -> list[Element]:
    inlines = block.content.list if isinstance(block, pf.Para) else []
    marks = [inline for inline in inlines if type(inline) is not pf.Str and _is_mark(inline)]
    is_alone = marks and not Flat(filterfalse(_is_mark, inlines)).text.strip()
    return marks if is_alone else []


def _is_mark(inline: Element) -> bool:
    return is_anchor(inline) or (
        isinstance(inline, pf.RawInline) and inline.text.startswith("\\index{")
    )

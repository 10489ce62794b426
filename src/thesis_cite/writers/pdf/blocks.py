"""Wraps headings, figures, tables and Divs in the calls that number and place them.

The elements themselves stay in the document, so that a writer's filters still meet them.
"""

import re
from dataclasses import dataclass

import panflute as pf

from thesis_cite.core.settings import Layout
from thesis_cite.markdown.kinds import Kind
from thesis_cite.markdown.nodes import (
    EQUATION,
    PAGE_BREAK,
    caption_of,
    is_source_line,
    kind_of,
    square,
)
from thesis_cite.markdown.tree import (
    Attributed,
    Element,
    find,
    has_class,
    holds,
    plain_text,
    rewrite,
)
from thesis_cite.writers.math import is_display
from thesis_cite.writers.parts import ABSTRACT, SIGNATURE, Paragraph, lacks_stop
from thesis_cite.writers.pdf.inlines import (
    anchor_call,
    around_blocks,
    block_code,
    flag,
    inline_code,
    language_call,
    string,
)

#: The class of a heading that starts a page.
NEW_PAGE = "new-page"
_LANGUAGES = {"c#": "cs", "c++": "cpp"}


@dataclass
class BlockWriter:
    layout: Layout
    targets: set[str]
    """The identifiers that still need an anchor."""
    run_in: bool
    """Whether low headings open their paragraph, as in APA."""

    def lower(self, blocks: list[Element], *, top: bool) -> list[Element]:
        """Return the blocks in their calls. Only those at the `top` can break or turn a page."""
        result: list[Element] = []
        sourced = {i for i in range(len(blocks) - 1) if _has_source(blocks[i], blocks[i + 1])}
        for index, block in enumerate(blocks):
            source = blocks[index + 1 : index + 2] if index in sourced else []
            following = blocks[index + 1] if index + 1 < len(blocks) else None
            if self.run_in and top and isinstance(block, pf.Header) and _run_in(block, following):
                self._descend(block)
                result += around_blocks("tc.hidden-heading", self._heading(block, top))
            elif index - 1 not in sourced:
                result += self._block(block, source, top)
        return result

    def _block(self, block: Element, source: list[Element], top: bool) -> list[Element]:
        if isinstance(block, pf.Div):
            return [*self._div(block, top), *source]
        self._descend(block)
        for line in source:
            self._descend(line)
        if isinstance(block, pf.Header):
            return self._heading(block, top)
        if isinstance(block, pf.Table):
            fit = fit_table(block, self.layout, may_turn=top)
            options = f"scale: {fit.scale}, short: {flag(fit.is_short)}"
            blocks = self._captioned(block, Kind.TABLE, source, options)
            return around_blocks("tc.sideways", blocks) if fit.sideways else blocks
        if isinstance(block, pf.Figure):
            is_long = holds(block, (pf.Table, pf.CodeBlock)) or len(list(find(block, pf.Image))) > 1
            return self._captioned(block, Kind.FIGURE, source, f"short: {flag(not is_long)}")
        if _is_lone_image(block) and isinstance(block, pf.Para):
            call = f"tc.picture(sourced: {flag(source)})"
            return [*around_blocks(call, [block]), *_source(source)]
        for item in block.content.list if isinstance(block, pf.DefinitionList) else ():
            # A colon would end the term.
            item.term.list = [inline_code("#["), *item.term.list, inline_code("];")]
        if isinstance(block, pf.CodeBlock):
            # Typst would print the end of "c#" as the first line of the code.
            names = (_LANGUAGES.get(name, name) for name in block.classes)
            block.classes = [name for name in names if name.replace("-", "_").isidentifier()]
        if isinstance(block, pf.Para):
            _continue_after_formulas(block.content.list)
        return [*self._anchor(block), block, *source]

    def _descend(self, element: Element) -> None:
        for name in element._children:
            child = getattr(element, name)
            if getattr(child, "oktypes", None) is pf.Block:
                child.list = self.lower(child.list, top=False)
            elif child is not None:
                for item in getattr(child, "list", (child,)):
                    if item._children:
                        self._descend(item)

    def _heading(self, heading: pf.Header, top: bool) -> list[Element]:
        # Pandoc ends a line of source there, and with it the heading.
        rewrite(heading, pf.LineBreak, lambda _: [inline_code(" #linebreak();")])
        number = heading.attributes.get("number")
        listed = top and not has_class(heading, "unlisted")
        heading.classes = [name for name in heading.classes if name != "unlisted"]
        options = f"{string(number) if number else 'none'}, listed: {flag(listed)}"
        opens = [block_code("#tc.open-page")] if top and has_class(heading, NEW_PAGE) else []
        return [*opens, *around_blocks(f"tc.section({options})", [heading])]

    def _captioned(
        self, element: pf.Figure | pf.Table, kind: Kind, source: list[Element], options: str
    ) -> list[Element]:
        number = element.attributes.get("number") if kind_of(element) else None
        if number and not element.caption.content.list:
            element.caption = pf.Caption(pf.Plain(inline_code("")))
        call = _caption_call(kind, number, f"{options}, sourced: {flag(source)}")
        return [*around_blocks(call, [element]), *_source(source)]

    def _div(self, div: pf.Div, top: bool) -> list[Element]:
        """Return a Div's content. In pandoc's `block`, no chapter could start a page."""
        blocks = div.content.list
        if has_class(div, PAGE_BREAK):
            return [block_code(f"#{'pagebreak' if top else 'colbreak'}(weak: true)")]
        if has_class(div, SIGNATURE):
            labels = ", ".join(string(plain_text([block]).strip()) for block in blocks)
            return [block_code(f"#tc.signature({labels})")]
        if (kind := kind_of(div)) and (title := caption_of(div)):
            caption = pf.Caption(pf.Plain(inline_code(""), *title.content.list))
            listing = self.lower(blocks[1:], top=False)
            figure = pf.Figure(*listing, caption=caption, identifier=div.identifier)
            call = _caption_call(kind, div.attributes.get("number"), "short: false")
            return around_blocks(call, [figure])
        if has_class(div, "csl-entry") and blocks and isinstance(blocks[0], Paragraph):
            blocks[0].content.list[:0] = [inline_code(raw.text) for raw in self._anchor(div)]
            return blocks
        anchor = self._anchor(div)
        if has_class(div, "csl-bib-body"):
            return [*anchor, *around_blocks(_references_call(div), self.lower(blocks, top=top))]
        if any(name.startswith("callout") for name in div.classes):
            return [*anchor, *around_blocks("tc.callout", self.lower(blocks, top=False))]
        if any(key.startswith("typst:") for key in div.attributes):
            div.content.list = self.lower(blocks, top=False)
            return [*anchor, div]
        blocks = [pf.Para(*b.content.list) if isinstance(b, pf.Plain) else b for b in blocks]
        blocks = self.lower(blocks, top=top)
        wrap = "tc.abstract" if has_class(div, ABSTRACT) else language_call(div)
        return [*anchor, *(around_blocks(wrap, blocks) if wrap else blocks)]

    def _anchor(self, block: Element) -> list[pf.RawBlock]:
        if not isinstance(block, Attributed):
            return []
        name, block.identifier = block.identifier, ""
        if name not in self.targets:
            return []
        self.targets.remove(name)
        return [block_code(anchor_call(name))]


def _caption_call(kind: Kind, number: str | None, options: str) -> str:
    return f'tc.captioned("{kind}", {string(number) if number else "none"}, {options})'


def _continue_after_formulas(inlines: list[Element]) -> None:
    """Keep the text after a displayed formula from being indented as a new paragraph."""
    for index in reversed(range(len(inlines) - 1)):
        item = inlines[index]
        if has_class(item, EQUATION) or is_display(item):
            spaced = isinstance(inlines[index + 1], pf.Space | pf.SoftBreak)
            inlines[index + 1 : index + 1 + spaced] = [inline_code("#tc.unindent;")]


def _run_in(heading: pf.Header, following: Element | None) -> bool:
    """Make a low heading open the paragraph after it. Return whether it does."""
    if heading.level <= 3 or not isinstance(following, pf.Para) or _is_lone_image(following):
        return False
    following.content.list.insert(0, inline_code(f'#tc.run-in("{"." * lacks_stop(heading)}"); '))
    return True


def _references_call(div: Element) -> str:
    labels = (span for span in find(div, pf.Span) if has_class(span, "csl-left-margin"))
    widest = max((plain_text([label]).strip() for label in labels), key=len, default="")
    return f"tc.references({string(widest)})"


def _source(lines: list[Element]) -> list[Element]:
    return around_blocks("tc.source", lines) if lines else []


def _has_source(block: Element, following: Element) -> bool:
    is_float = isinstance(block, pf.Table | pf.Figure) or _is_lone_image(block)
    return is_float and is_source_line(following)


def _is_lone_image(block: Element) -> bool:
    content = block.content.list if isinstance(block, pf.Para) else []
    return len(content) == 1 and isinstance(content[0], pf.Image)


_POINTS = 72 / 25.4
# In em: a generous mean of a letter's width, and the space around a cell's text.
_LETTER, _PADDING = 0.55, 1.0
_NARROW, _WIDE = re.compile(r"[fijlrtI .,:;'()]"), re.compile(r"[mwA-HK-Z%€–—\u2e80-\uffff]")
# Past these lengths, elements.typ hyphenates a word and breaks anything else.
_LONGEST_WORD, _LONGEST_TOKEN = 14, 26
_PLAIN_WORD = re.compile(r"\W*[^\W\d_]+\W*")
_SCALES = (0.9, 0.8, 0.7)
_SHORT_LINES = 14

# Its row, its column, itself and its text.
_Cell = tuple[int, int, pf.TableCell, str]


@dataclass(frozen=True)
class TableFit:
    scale: float
    """Of the text's size."""
    is_short: bool
    """Whether it is kept on one page."""
    sideways: bool


def fit_table(table: pf.Table, layout: Layout, *, may_turn: bool) -> TableFit:
    """Set the table's column widths, and return how it fits the page."""
    cells = [
        (row, column, cell, plain_text(cell.content.list).strip())
        for row, column, cell in square(table)
    ]
    least, most = [1.0] * len(table.colspec), [1.0] * len(table.colspec)
    for _, column, cell, text in cells:
        word, line = _narrowest(cell, text), _width(text)
        if holds(cell, (pf.Image, pf.Table)):
            word, line = max(word, 8), max(line, 60)
        for index in range(column, column + cell.colspan):
            least[index] = max(least[index], word / cell.colspan)
            most[index] = max(most[index], least[index], line / cell.colspan)

    margins = layout.margins
    upright = layout.text_area[0] * _POINTS / layout.font_size
    turned = (layout.paper[1] - margins["left"] - margins["right"]) * _POINTS / layout.font_size
    sideways = may_turn and sum(least) * _SCALES[-1] > upright
    room = turned if sideways else upright
    scale = next((s for s in _SCALES if sum(least) * s <= room), max(room / sum(least, 0.01), 0.4))
    widths = _widths(least, most, room / scale)
    lines = _count_lines(cells, widths or most)
    asked = [width * room / scale for _, width in table.colspec if isinstance(width, float)]
    # Dashes are often typed without a thought of widths, so theirs stand only where they suit.
    fits = 0 < len(asked) == len(least) and all(map(float.__ge__, asked, least))
    if fits and max(asked) > 1.2 * min(asked) and _count_lines(cells, asked) <= 1.1 * lines:
        widths = [width * min(1, room / scale / sum(asked)) for width in asked]
    shares: list[float | str] = ["ColWidthDefault"] * len(least)
    shares = [width * scale / room for width in widths] if widths else shares
    table.colspec = [(align, w) for (align, _), w in zip(table.colspec, shares, strict=True)]
    return TableFit(round(scale, 2), lines <= _SHORT_LINES and room > 28, sideways)


def _count_lines(cells: list[_Cell], widths: list[float]) -> float:
    lines: dict[int, float] = {}
    for row, column, cell, text in cells:
        width = sum(widths[column : column + cell.colspan]) or 1
        height = _SHORT_LINES if holds(cell, (pf.Image, pf.Table)) else -(-_width(text) // width)
        lines[row] = max(lines.get(row, 1), height, len(list(find(cell, (pf.Block, pf.LineBreak)))))
    return sum(lines.values())


def _widths(least: list[float], most: list[float], room: float) -> list[float] | None:
    """Share the room among the columns. Return None if every cell fits on one line."""
    if sum(most) <= room:
        return None
    if sum(least) >= room:
        return [width * room / sum(least) for width in least]
    # The root keeps one wordy column from starving the others.
    widths = list(least)
    while (spare := room - sum(widths)) > 0.01:
        needs = [(m - low) ** 0.6 * (w < m) for w, low, m in zip(widths, least, most, strict=True)]
        steps = zip(widths, needs, most, strict=True)
        widths = [min(w + spare * need / sum(needs), m) for w, need, m in steps]
    return widths


def _width(text: str) -> float:
    narrow, wide = len(_NARROW.findall(text)), len(_WIDE.findall(text))
    return (len(text) - 0.4 * narrow + 0.45 * wide) * _LETTER + _PADDING


def _narrowest(cell: pf.TableCell, text: str) -> float:
    """Return the width of what cannot be broken."""
    words = re.split(r"[ /]|(?<=\w-)", text)
    whole = (w[: _LONGEST_WORD if _PLAIN_WORD.fullmatch(w) else _LONGEST_TOKEN] for w in words)
    tokens = (t for code in find(cell, pf.Code) for t in code.text.split())
    code = (min(len(token), _LONGEST_TOKEN) * _LETTER + _PADDING for token in tokens)
    return max([*map(_width, whole), *code])

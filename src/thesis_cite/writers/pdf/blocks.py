"""Wraps headings, figures, tables and Divs in the calls that number and place them.

The elements themselves stay in the document, so that a writer's filters still meet them.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import panflute as pf

from thesis_cite.core.diagnostics import Place
from thesis_cite.core.settings import Layout
from thesis_cite.markdown.apparatus import (
    ALIGNED,
    ASSERTION,
    COLUMNS,
    DEDICATION,
    EPIGRAPH,
    INDEX,
    LANDSCAPE,
    OWN_PAGE,
    PAPER,
    STATEMENT,
    STATEMENT_HEAD,
    TERMS,
    is_part,
)
from thesis_cite.markdown.kinds import Kind
from thesis_cite.markdown.nodes import EQUATION, PAGE_BREAK, caption_of, is_source_line, kind_of
from thesis_cite.markdown.tree import (
    Attributed,
    Element,
    find,
    has_class,
    holds,
    place_of,
    plain_text,
    rewrite,
)
from thesis_cite.writers.math import is_display
from thesis_cite.writers.parts import ABSTRACT, SIGNATURE, Paragraph, lacks_stop
from thesis_cite.writers.pdf.floats import Floats
from thesis_cite.writers.pdf.inlines import (
    anchor_call,
    around_blocks,
    around_inlines,
    block_code,
    flag,
    inline_code,
    language_call,
    optional,
    string,
)
from thesis_cite.writers.pdf.tables import fit_table
from thesis_cite.writers.review import change_of, look_of

#: The class of a heading that starts a page.
NEW_PAGE = "new-page"
#: The attribute with the page that an image shows of a paper which is staged whole.
LEAF = "leaf"
_LANGUAGES = {"c#": "cs", "c++": "cpp"}
# The Divs that are set as one block, by their class. A Div gets the first call that suits it.
_BOXES = {
    ASSERTION: "tc.statement(italic: true)",
    STATEMENT: "tc.statement",
    DEDICATION: "tc.dedication",
    EPIGRAPH: "tc.epigraph",
    INDEX: "tc.index",
    TERMS: "tc.term-list",
}
# In millimetres, between things that stand side by side.
_GUTTER = 5
# With more characters, a caption may not fit on the page of a tall image.
_LONG_CAPTION = 400
_LONGEST_CREDIT = 100


@dataclass
class BlockWriter:
    layout: Layout
    targets: set[str]
    """The identifiers that still need an anchor."""
    run_in: bool
    """Whether low headings open their paragraph, as in APA."""
    width: float
    """Of the text, in millimetres."""
    floats: Floats
    warn: Callable[[str, Place, str], None]
    is_turned: bool = False

    def lower(self, blocks: list[Element], *, top: bool) -> list[Element]:
        """Return the blocks in their calls. Only those at the `top` float, or break a page."""
        result: list[Element] = []
        groups = _with_sources(blocks)
        for index, (block, source) in enumerate(groups):
            following = groups[index + 1][0] if index + 1 < len(groups) else None
            if self.run_in and top and isinstance(block, pf.Header) and _run_in(block, following):
                self._descend(block)
                result += around_blocks("tc.hidden-heading", self._heading(block, top))
            elif isinstance(block, pf.Table | pf.Figure) or has_class(block, COLUMNS):
                after_heading = index > 0 and isinstance(groups[index - 1][0], pf.Header)
                result += self._exhibit(block, source, top, after_heading)
            else:
                if top and any(has_class(block, name) for name in (PAPER, LANDSCAPE, OWN_PAGE)):
                    result += self.floats.settle()
                elif top and not _only_groups(block):
                    result += self.floats.settle_before(block)
                result += self._block(block, source, top)
        return result

    def _exhibit(
        self, block: Element, source: list[Element], top: bool, after_heading: bool
    ) -> list[Element]:
        """Return a figure, a table or a set of columns with its source line, afloat if it may."""
        is_free = top and not self.is_turned
        scale, short, sideways = 1.0, "1", False
        if isinstance(block, pf.Table):
            fit = fit_table(block, self.layout, self.width, may_turn=is_free)
            scale, short, sideways = fit.scale, flag(fit.is_short), fit.sideways
        elif isinstance(block, pf.Figure) and _is_one_picture(block):
            short = "true"
        call, before = None, []
        if is_free and short != "false" and not sideways:
            options = f"may-be-long: {flag(short != 'true')}, after-heading: {flag(after_heading)}"
            call = self.floats.launch(block, source, options)
        if top and not call:
            before = self.floats.settle() if sideways else self.floats.settle_before(block)
        for line in source:
            self._descend(line)
        if isinstance(block, pf.Table | pf.Figure):
            self._descend(block)
            blocks = _captioned(block, f"scale: {scale}, short: {short}, sourced: {flag(source)}")
        else:
            assert isinstance(block, pf.Div)
            together = f"tc.together({short}, sourced: {flag(source)})"
            blocks = around_blocks(together, [*self._anchor(block), *self._columns(block)])
        blocks += _source(source)
        call = "tc.landscape" if sideways else call
        return [*before, *(around_blocks(call, blocks) if call else blocks)]

    def _columns(self, div: pf.Div) -> list[Element]:
        groups = _with_sources(div.content.list)
        count = max(int(div.attributes.get("columns", 1)), 1)
        narrow = replace(self, width=max((self.width + _GUTTER) / count - _GUTTER, _GUTTER))
        level = count > 1 and all(kind_of(block) is Kind.FIGURE for block, _ in groups)
        result: list[Element] = [
            block_code(f"#tc.side-by-side({count}, level-captions: {flag(level)},")
        ]
        for block, source in groups:
            result += [
                block_code("["),
                *narrow.lower([block, *source], top=False),
                block_code("],"),
            ]
        return [*result, block_code(")")] if groups else []

    def _block(self, block: Element, source: list[Element], top: bool) -> list[Element]:
        if isinstance(block, pf.Div):
            return self._div(block, top)
        self._descend(block)
        for line in source:
            self._descend(line)
        if isinstance(block, pf.Header):
            return self._heading(block, top)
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
            if "numberLines" in block.classes:
                block.classes.remove("numberLines")
                return [*self._anchor(block), *_with_line_numbers(block), *source]
        if isinstance(block, pf.Para):
            _continue_after_formulas(block.content.list)
            if block.content.list and has_class(block.content.list[-1], STATEMENT_HEAD):
                return around_blocks("block(sticky: true)", [block])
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
        options = f"{optional(number)}, listed: {flag(listed)}"
        opens = [block_code("#tc.open-page")] if top and has_class(heading, NEW_PAGE) else []
        return [*opens, *around_blocks(f"tc.section({options})", [heading])]

    def _div(self, div: pf.Div, top: bool) -> list[Element]:
        """Return a Div's content. In pandoc's `block`, no chapter could start a page."""
        blocks = div.content.list
        if has_class(div, PAGE_BREAK):
            return [block_code(f"#{'pagebreak' if top else 'colbreak'}(weak: true)")]
        if has_class(div, SIGNATURE):
            labels = ", ".join(string(plain_text([block]).strip()) for block in blocks)
            return [block_code(f"#tc.signature({labels})")]
        if is_part(div):
            return self._part(div, top)
        if (kind := kind_of(div)) and (title := caption_of(div)):
            caption = pf.Caption(pf.Plain(inline_code(""), *title.content.list))
            listing = self.lower(blocks[1:], top=False)
            figure = pf.Figure(*listing, caption=caption, identifier=div.identifier)
            number = div.attributes.get("number")
            if kind is not Kind.ALGORITHM:
                return around_blocks(_caption_call(kind, number, "short: false"), [figure])
            ruled = around_blocks("tc.algorithm", [figure])
            return around_blocks(_caption_call(kind, number, "short: 0.5"), ruled)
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
        box = next((call for name, call in _BOXES.items() if has_class(div, name)), None)
        calls = [box, "tc.abstract" * has_class(div, ABSTRACT), language_call(div)]
        calls.append((look := look_of(div)) and f"tc.review.{look}")
        if has_class(div, PAPER):
            return _paper(anchor, blocks, top)
        if has_class(div, LANDSCAPE) and not (top or self.is_turned):
            hint = "Move it out of the list, quotation, note or box."
            self.warn("a page cannot be turned here", place_of(div), hint)
        if top and has_class(div, LANDSCAPE) and not self.is_turned:
            turned = replace(self, width=self.layout.text_area[1], is_turned=True)
            blocks = turned.lower(blocks, top=True)
            calls.append("tc.landscape")
        elif top and has_class(div, OWN_PAGE):
            blocks = self.lower(blocks, top=False)
            calls.append("tc.own-page")
        else:
            if has_class(div, EPIGRAPH):
                _set_author_apart(div)
                blocks = div.content.list
            blocks = self.lower(blocks, top=top and not box)
        blocks = [*anchor, *blocks]
        for call in filter(None, calls):
            blocks = around_blocks(call, blocks)
        return blocks

    def _part(self, div: pf.Div, top: bool) -> list[Element]:
        *label, title = div.content.list
        assert isinstance(title, Paragraph)
        self._descend(title)
        self.targets.discard(div.identifier)
        number = optional(plain_text(label).strip())
        paged = flag(top and self.layout.name == "thesis")
        call = f"tc.part({number}, {string(div.identifier)}, paged: {paged})"
        return [pf.Plain(*around_inlines(call, title.content.list))]

    def _anchor(self, block: Element) -> list[pf.RawBlock]:
        if not isinstance(block, Attributed):
            return []
        name, block.identifier = block.identifier, ""
        if name not in self.targets:
            return []
        self.targets.remove(name)
        return [block_code(anchor_call(name))]


def _only_groups(block: Element) -> bool:
    """Tell whether a block is a Div whose blocks go on in the flow of the text."""
    if not isinstance(block, pf.Div) or kind_of(block) or is_part(block):
        return False
    is_boxed = any(
        name in (*_BOXES, "csl-bib-body") or name.startswith("callout") for name in block.classes
    )
    return not is_boxed and not any(key.startswith("typst:") for key in block.attributes)


def _paper(anchor: list[pf.RawBlock], pages: list[Element], top: bool) -> list[Element]:
    result: list[Element] = []
    for index, page in enumerate(pages):
        blocks = [*anchor * (index == 0), page]
        # In a draft, a note of the fault stands for a page that cannot be read.
        if image := next(find(page, pf.Image), None):
            leaf, image.attributes = int(image.attributes.get(LEAF, 1)), {}
            blocks = around_blocks(f"tc.paper-page({leaf}, alone: {flag(top)})", blocks)
        result += blocks
    return result


def _captioned(element: pf.Figure | pf.Table, options: str) -> list[Element]:
    kind = kind_of(element)
    number = element.attributes.get("number") if kind else None
    if number and not element.caption.content.list:
        element.caption = pf.Caption(pf.Plain(inline_code("")))
    return around_blocks(_caption_call(kind or Kind.TABLE, number, options), [element])


def _caption_call(kind: Kind, number: str | None, options: str) -> str:
    return f'tc.captioned("{kind}", {optional(number)}, {options})'


def _is_one_picture(figure: pf.Figure) -> bool:
    """Tell whether a figure fits on a page without being measured."""
    inside = list(find(figure, (pf.Image, pf.Table, pf.CodeBlock)))
    is_brief = len(plain_text(figure.caption.content.list)) < _LONG_CAPTION
    return is_brief and len(inside) == 1 and isinstance(inside[0], pf.Image)


def _set_author_apart(epigraph: pf.Div) -> None:
    """Set a last paragraph flush right, if it is short or starts with a dash."""
    holder = epigraph.content.list[-1] if epigraph.content.list else None
    blocks = (holder if isinstance(holder, pf.BlockQuote) else epigraph).content.list
    if len(blocks) < 2 or holds(blocks[-1], pf.LineBreak):
        return
    if len(text := plain_text(blocks[-1:])) < _LONGEST_CREDIT or text.startswith(("—", "–", "―")):
        blocks[-1:] = around_blocks("align(end)", blocks[-1:])


def _continue_after_formulas(inlines: list[Element]) -> None:
    """Keep the text after a displayed formula from being indented as a new paragraph."""
    for index in reversed(range(len(inlines) - 1)):
        item = inlines[index]
        if has_class(item, EQUATION) or has_class(item, ALIGNED) or is_display(item):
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


def _with_sources(blocks: list[Element]) -> list[tuple[Element, list[Element]]]:
    """Pair each block with the source line below it, if it is a thing that has one."""
    groups: list[tuple[Element, list[Element]]] = []
    for block in blocks:
        if groups and not groups[-1][1] and _has_source(groups[-1][0], block):
            groups[-1][1].append(block)
        else:
            groups.append((block, []))
    return groups


def _has_source(block: Element, following: Element) -> bool:
    is_shown = isinstance(block, pf.Table | pf.Figure) or has_class(block, COLUMNS)
    return (is_shown or _is_lone_image(block)) and is_source_line(following)


def _is_lone_image(block: Element) -> bool:
    content = block.content.list if isinstance(block, pf.Para) else []
    while len(content) == 1 and isinstance(mark := content[0], pf.Span) and change_of(mark):
        content = mark.content.list
    return len(content) == 1 and isinstance(content[0], pf.Image)


def _with_line_numbers(code: pf.CodeBlock) -> list[Element]:
    first = int(given) if (given := code.attributes.get("startFrom", "")).isdecimal() else 1
    number = f"box(width: 2.2em, text(fill: gray, str(line.number + {first - 1})))"
    return around_blocks(
        f"(code => {{ show raw.line: line => {number} + line.body; code }})", [code]
    )

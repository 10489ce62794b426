"""Writes Typst code for the inline elements and notes that pandoc's writer gets wrong."""

import re

import panflute as pf

from thesis_cite.core.languages import language
from thesis_cite.core.regex import regex
from thesis_cite.markdown.apparatus import (
    ALIGNED,
    PAGE_LIST,
    PAGE_REFERENCE,
    PROOF_END,
    STATEMENT_HEAD,
    short_caption_of,
)
from thesis_cite.markdown.nodes import EQUATION, FIRST, REPEAT
from thesis_cite.markdown.tree import (
    Attributed,
    Element,
    Inlines,
    find,
    has_class,
    inline_lists,
    rewrite,
)
from thesis_cite.writers.math import is_display
from thesis_cite.writers.parts import Paragraph, copy_text, note_numbers
from thesis_cite.writers.review import has_marks, look_of
from thesis_cite.writers.spans import TYPST_NOTE

#: The classes of the Spans around a row of an alignment, and around each of its cells.
ROW, CELL = "thesis-cite-row", "thesis-cite-cell"
_SHORT, _LONG, _PLAIN = "thesis-cite-short", "thesis-cite-long", "thesis-cite-plain"
# The Spans that are the argument of a call, by their class.
_CALLS = {
    "csl-left-margin": "tc.entry-label",
    STATEMENT_HEAD: "tc.statement-head",
    PROOF_END: "tc.proof-end",
    _SHORT: "tc.stand-in",
    _LONG: "tc.aside",
    _PLAIN: "tc.unreviewed",
}
# Typst refuses a longer one.
_LONGEST_URL = 8000
# After a call, `.x` is a field. At the start of any content, `1.`, `-`, `+`, `=` and `/` begin a
# list or a heading. Anywhere, `--`, `...` and `-?` are shorthands, which may span two Str.
_MISREAD = regex(r"(^\.(?=[^\W\d]|\.|$)|^[+=/?]|^-(?!\d)|(?<=-)[-?]|(?<=\.)\.|(?<=\d)\.(?= |$))")
# Typst starts a line after these too, and pandoc does not escape what follows them.
_LINE_END = regex("[\v\f\x85\u2028\u2029]")


def string(text: str) -> str:
    return '"' + re.sub(r'["\\\x00-\x1f]', lambda char: f"\\u{{{ord(char[0]):x}}}", text) + '"'


def optional(text: str | None) -> str:
    return string(text) if text else "none"


def flag(value: object) -> str:
    return "true" if value else "false"


def inline_code(code: str) -> pf.RawInline:
    return pf.RawInline(code, "typst")


def block_code(code: str) -> pf.RawBlock:
    return pf.RawBlock(code, "typst")


def around_inlines(call: str, inlines: Inlines) -> Inlines:
    """Wrap inlines in a call. The semicolon keeps a bracket in the text from continuing it."""
    return [inline_code(f"#{call}["), *inlines, inline_code("];")]


def around_blocks(call: str, blocks: list[Element]) -> list[Element]:
    return [block_code(f"#{call}["), *blocks, block_code("]")]


def anchor_call(identifier: str) -> str:
    return f"#metadata(none)#label({string(identifier)});"


def language_call(element: pf.Span | pf.Div) -> str | None:
    if chosen := language(element.attributes.get("lang", "")):
        return f"text(lang: {string(chosen.code)}, region: none)"
    return None


def lower_inline(element: pf.Inline, targets: set[str]) -> Inlines | None:
    """Return what stands for an inline. `targets` are the identifiers that still need an anchor."""
    if type(element) is pf.Str or not isinstance(element, Attributed):
        return None
    result: Inlines = [element]
    name, element.identifier = element.identifier, ""
    if isinstance(element, pf.Span):
        content = element.content.list
        if has_class(element, CELL):
            return [inline_code("["), *content, inline_code("],")]
        if has_class(element, ROW):
            targets.discard(name)
            fields = f"number: {optional(element.attributes.get('number'))}, name: {string(name)}"
            return [inline_code(f"({fields}, cells: ("), *content, inline_code(")),")]
        if has_class(element, EQUATION):
            number = element.attributes["number"]
            if isinstance(content[0], pf.Math):
                numbered = f"tc.equation({string(number)})"
                label = [inline_code(f"#label({string(name)});")] * bool(name)
                return around_inlines(numbered, content + label)
            # A draft prints the TeX of a formula that was refused, and references lead there.
            anchor = [inline_code(anchor_call(name))] * bool(name)
            return [*anchor, *content, pf.Str(f" ({number})")]
        if has_class(element, ALIGNED):
            result = [inline_code("#tc.aligned("), *content, inline_code(");")]
        elif look := look_of(element):
            result = around_inlines(f"tc.review.{look}", content)
        elif call := next((_CALLS[each] for each in element.classes if each in _CALLS), None):
            result = around_inlines(call, content)
        elif has_class(element, "csl-block") or has_class(element, "csl-indent"):
            result = [pf.LineBreak()] * has_class(element, "csl-indent") + content
            result += [pf.LineBreak()] * has_class(element, "csl-block")
        elif call := language_call(element):
            del element.attributes["lang"]
            result = around_inlines(call, [element])
        elif not (has_class(element, "mark") or any("typst:" in key for key in element.attributes)):
            result = content
    elif isinstance(element, pf.Code) and not element.text:
        result = []  # beside other code, its backticks would open a block
    elif isinstance(element, pf.Link) and len(element.url.encode()) > _LONGEST_URL:
        result = element.content.list
    if name in targets:
        targets.remove(name)
        return [inline_code(anchor_call(name)), *result]
    return result


def add_short_caption(element: pf.Figure | pf.Table) -> None:
    """Put the short caption into the long one. Any list of figures then prints the first alone."""
    paragraphs = [block for block in element.caption.content.list if isinstance(block, Paragraph)]
    if paragraphs and (short := short_caption_of(element)):
        for inline in short:
            inline.origin = element.origin
        for paragraph in paragraphs:
            paragraph.content.list = [pf.Span(*paragraph.content.list, classes=[_LONG])]
        paragraphs[0].content.list.insert(0, pf.Span(*short, classes=[_SHORT]))


def lower_page_references(doc: pf.Doc) -> None:
    def pages(holder: pf.Span | pf.Link) -> Inlines:
        names = (string(link.url[1:]) for link in find(pf.Span(holder), pf.Link))
        return [inline_code(f"#tc.pages-of({', '.join(names)});")]

    rewrite(doc, pf.Span, lambda span: pages(span) if has_class(span, PAGE_LIST) else None)
    rewrite(doc, pf.Link, lambda link: pages(link) if has_class(link, PAGE_REFERENCE) else None)


def unlink(link: pf.Link) -> Inlines | None:
    """Drop a link around a displayed formula, or an internal link around a label.

    Typst lays out a link's text only once it has found the target, which may be in that text.
    """
    for element in find(link):
        is_target = isinstance(element, Attributed) and element.identifier and link.url[:1] == "#"
        if is_target or is_display(element):
            return [pf.Span(*link.content.list, identifier=link.identifier)]
    return None


def join_lines(block: pf.LineBlock) -> list[Element]:
    """Make a line block the paragraph that pandoc would, so that `escape_text` meets its breaks."""
    inlines = [i for line in block.content.list for i in (pf.LineBreak(), *line.content.list)]
    return [pf.Para(*inlines[1:])]


def escape_text(root: Element) -> None:
    """Escape what pandoc misses: text that follows a call or opens a cell, a note or a link."""
    for inlines, parents in inline_lists(root):
        if isinstance(parents[-1], pf.Image):  # alt text is written as a string
            continue
        result: Inlines = []
        for item in inlines.list:
            if isinstance(item, pf.LineBreak):
                # Pandoc trims the space after a last backslash, which then escapes the bracket.
                result += [item, inline_code("/**/")]
                continue
            if not isinstance(item, pf.Str):
                result.append(item)
                continue
            item.text = _LINE_END.sub(" ", item.text)
            if not _MISREAD.search(words := item.text.lstrip(" ")):
                result.append(item)
                continue
            result += [pf.Str(" ")] * (words != item.text)
            for index, part in enumerate(_MISREAD.split(words)):
                result += [inline_code(f"\\{part}") if index % 2 else pf.Str(part)] * bool(part)
        inlines.list = result


def keep_notes_in_place(holder: Element) -> None:
    """Keep the notes, labels and review marks of a heading or a caption out of its copies.

    Contents, running heads and bookmarks copy it, and Typst refuses a link to a label that occurs
    twice.
    """
    if has_marks(holder):
        _set_marks_aside(holder)
    labelled = set(map(id, _labelled(holder)))

    def set_aside(element: Element) -> list[Element] | None:
        is_comma = isinstance(element, pf.Superscript) and element.content.list == [pf.Str(",")]
        is_shared = has_class(element, FIRST) or has_class(element, REPEAT)
        if is_comma or is_shared or isinstance(element, pf.Note):
            return around_inlines("tc.aside", [element])
        if id(element) in labelled and isinstance(element, Attributed):
            return [*around_inlines("tc.aside", _take_label(element)), element]
        return None

    rewrite(holder, pf.Inline, set_aside)


def _set_marks_aside(holder: Element) -> None:
    for inlines, parents in list(inline_lists(holder)):
        is_text = not any(isinstance(parent, pf.Inline) for parent in parents)
        is_text &= not any(has_class(inline, _LONG) for inline in inlines.list)
        if is_text and has_marks(pf.Plain(*inlines.list)):
            copy = pf.Span(*copy_text(inlines.list), classes=[_PLAIN])
            inlines.list = [copy, pf.Span(*inlines.list, classes=[_LONG])]


def _labelled(holder: Element) -> list[Attributed]:
    """List the inlines that have a label, but for those in notes, which move with them."""
    noted = {id(element) for note in find(holder, pf.Note) for element in find(note)}
    inlines = (inline for inline in find(holder, pf.Inline) if id(inline) not in noted)
    return [inline for inline in inlines if isinstance(inline, Attributed) and inline.identifier]


def _take_label(inline: Attributed) -> list[Element]:
    name, inline.identifier = inline.identifier, ""
    return [pf.Span(identifier=name)]


def number_notes(doc: pf.Doc, first: int, *, restart: bool) -> None:
    """Give each note its number. Typst would count in the order of its layout."""
    numbers = note_numbers(doc, first, restart=restart)
    for table in find(doc, pf.Table):
        _move_out_of_head(table, numbers)
    rewrite(doc, pf.Note, lambda n: [inline_code(f"#tc.next-note({numbers[id(n)]});"), n])


def _move_out_of_head(table: pf.Table, numbers: dict[int, int]) -> None:
    """Move notes and labels out of a table's head, which every page repeats. Its marks stay."""
    cells = (cell for body in table.content.list for cell in find(body, pf.TableCell))
    if (first := next(cells, None)) is None:
        return
    moved = [anchor for inline in _labelled(table.head) for anchor in _take_label(inline)]
    for inlines, _ in inline_lists(table.head):
        for index, item in enumerate(inlines.list):
            if isinstance(item, pf.Note):
                # Where notes restart, a number is not unique.
                name = f"head-note:{list(numbers).index(id(item))}"
                moved += [inline_code(anchor_call(name)), item]
                mark = f"#tc.head-mark({string(name)}, {numbers[id(item)]});"
                inlines.list[index] = inline_code(mark)
            elif isinstance(item, pf.RawInline) and item.text.startswith(f"<{TYPST_NOTE}"):
                moved.append(item)
                inlines.list[index] = inline_code("")
    if moved:
        if not isinstance(text := next(iter(first.content), None), Paragraph):
            first.content.list.insert(0, text := pf.Plain())
        text.content.list[:0] = around_inlines("tc.unmarked", moved)

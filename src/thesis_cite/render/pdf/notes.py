"""Each note is printed once, and with the number that it has in every format."""

import panflute as pf

from thesis_cite.passes.notes import FIRST, REPEAT
from thesis_cite.passes.tree import Element, find, has_class, inline_lists, meta, rewrite
from thesis_cite.render.parts import TITLE_KEYS
from thesis_cite.render.pdf import code
from thesis_cite.render.spans import TYPST_NOTE


def keep_notes_in_place(holder: Element) -> None:
    """Contents, running heads and bookmarks copy a heading or a caption, but not its notes.

    Nor its labels: Typst refuses a link to a label that occurs twice.
    """
    labelled = set(map(id, _labelled(holder)))

    def set_aside(element: Element) -> list[Element] | None:
        is_comma = isinstance(element, pf.Superscript) and element.content.list == [pf.Str(",")]
        is_shared = has_class(element, FIRST) or has_class(element, REPEAT)
        if is_comma or is_shared or isinstance(element, pf.Note):
            return code.around_inlines("tc.aside", [element])
        if id(element) in labelled:
            return [*code.around_inlines("tc.aside", _take_label(element)), element]
        return None

    rewrite(holder, pf.Inline, set_aside)


def _labelled(holder: Element) -> list[Element]:
    """List the inlines that have a label, but for those in notes, which move with them."""
    noted = {id(element) for note in find(holder, pf.Note) for element in find(note)}
    inlines = (inline for inline in find(holder, pf.Inline) if id(inline) not in noted)
    return [inline for inline in inlines if getattr(inline, "identifier", "")]


def _take_label(inline: Element) -> list[Element]:
    name, inline.identifier = inline.identifier, ""
    return [pf.Span(identifier=name)]


def number_notes(doc: pf.Doc, first: int) -> None:
    """Typst would count in the order of its layout, where a caption may precede its image."""
    values = meta(doc)
    holders = [*(values[key] for key in TITLE_KEYS if key in values), doc]
    order = dict.fromkeys(id(note) for holder in holders for note in find(holder, pf.Note))
    numbers = {note: number for number, note in enumerate(order, first)}
    for table in find(doc, pf.Table):
        _move_out_of_head(table, numbers)
    rewrite(doc, pf.Note, lambda n: [code.inline(f"#tc.next-note({numbers[id(n)]});"), n])


def _move_out_of_head(table: Element, numbers: dict[int, int]) -> None:
    """A head is repeated on every page, and so would its notes and labels be. Its marks stay."""
    cells = (cell for body in table.content.list for cell in find(body, pf.TableCell))
    if (first := next(cells, None)) is None:
        return
    moved = [anchor for inline in _labelled(table.head) for anchor in _take_label(inline)]
    for inlines, _ in inline_lists(table.head):
        for index, item in enumerate(inlines.list):
            if isinstance(item, pf.Note):
                number = numbers[id(item)]
                moved += [code.inline(code.anchor(f"head-note:{number}")), item]
                inlines.list[index] = code.inline(f"#tc.head-mark({number});")
            elif isinstance(item, pf.RawInline) and item.text.startswith(f"<{TYPST_NOTE}"):
                moved.append(item)
                inlines.list[index] = code.inline("")
    if moved:
        if not (first.content.list and isinstance(first.content.list[0], pf.Plain | pf.Para)):
            first.content.list.insert(0, pf.Plain())
        first.content.list[0].content.list[:0] = code.around_inlines("tc.unmarked", moved)

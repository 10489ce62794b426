"""Our own nodes in pandoc's tree, which the compiler makes and the writers read."""

import html
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import panflute as pf

from thesis_cite.core.languages import spellings
from thesis_cite.core.regex import regex
from thesis_cite.markdown.apparatus import PART
from thesis_cite.markdown.blocks import is_reference_title
from thesis_cite.markdown.kinds import Kind
from thesis_cite.markdown.patterns import FAULT
from thesis_cite.markdown.tree import (
    Element,
    Flat,
    has_class,
    is_div,
    plain_text,
    rewrite,
)


def highlight(text: str) -> pf.Span:
    """What is printed in a fault's place, if the build goes on."""
    return pf.Span(pf.Str(text), classes=[FAULT])


def missing(what: str) -> pf.Span:
    return highlight(f"[MISSING: {what}]")


def square(table: pf.Table) -> list[tuple[int, int, pf.TableCell]]:
    """Give every row all columns. Return the cells that it had, each after its row and column.

    HTML allows short rows and long spans, but pandoc's writers do not.
    """
    bodies = (rows for body in table.content.list for rows in (body.head, body.content))
    groups = [table.head.content, *bodies, table.foot.content]
    rows = [(row, len(group.list) - i) for group in groups for i, row in enumerate(group.list)]
    cells = []
    taken: list[set[int]] = [set() for _ in rows]
    for index, (row, rows_left) in enumerate(rows):
        column = 0
        for cell in row.content.list:
            while column in taken[index]:
                column += 1
            cells.append((index, column, cell))
            free = (later - column for later in taken[index] if later > column)
            cell.colspan = min([cell.colspan, *free])
            cell.rowspan = min(cell.rowspan, rows_left)
            for spanned in taken[index : index + cell.rowspan]:
                spanned.update(range(column, column + cell.colspan))
    columns = max([len(table.colspec), *(max(used, default=0) + 1 for used in taken)])
    table.colspec += [("AlignDefault", "ColWidthDefault")] * (columns - len(table.colspec))
    for (row, _), used in zip(rows, taken, strict=True):
        row.content.list += [pf.TableCell() for _ in range(columns - len(used))]
    return cells


#: A Link with the attributes `kind` and `number`. Its text is "Figure 1", or only the number.
CROSSREF = "thesis-cite-crossref"


#: The Spans of tracked changes, as pandoc reads them from Word.
INSERTION, DELETION = "insertion", "deletion"
#: The first holds a comment's text. The second is empty, and has the same attribute `id`.
COMMENT_START, COMMENT_END = "comment-start", "comment-end"

#: An empty Div where the appendices begin.
APPENDICES = "thesis-cite-appendices"

_FRONT = regex(
    rf"(?i)(?:{spellings('abstract', 'acknowledgements')}|acknowledgments|kurzfassung|preface"
    r"|vorwort|sperrvermerk|(?:list of )?(?:abbreviations|acronyms|symbols|(?:publication|paper)s)"
    r"|abkürzung(?:en|sverzeichnis)|nomen[ck]latura?e?|(?:symbol|formelzeichen)verzeichnis|foreword"
    r"|publikations(?:liste|verzeichnis)|liste? d\w+ (?:publi\w+|ab\w+|s[yí]mbol\w+)|dedication"
    r"|widmung|préface|avant-propos|prefacio|prólogo|lay summary"
    r"|abbreviations and (?:symbols|acronyms))\s*"
)


def sections(blocks: list[Element]) -> Iterator[pf.Header | pf.Div]:
    """Yield the headings of the outline, the parts, and the start of the appendices."""
    for block in blocks:
        if isinstance(block, pf.Header) or is_div(block, APPENDICES) or is_div(block, PART):
            yield block
        elif isinstance(block, pf.Div) and not any(c.startswith("callout") for c in block.classes):
            yield from sections(block.content.list)


def is_reference_heading(block: Element, *, surely: bool = False) -> bool:
    """ "Literature" may also be a chapter that reviews it."""
    title = plain_text(block.content.list) if isinstance(block, pf.Header) else ""
    return is_reference_title(title, surely=surely)


def is_front_matter(heading: pf.Header) -> bool:
    return bool(_FRONT.fullmatch(plain_text(heading.content.list)))


EQUATION, LISTING, CAPTION = "thesis-cite-equation", "thesis-cite-listing", "thesis-cite-caption"
ALGORITHM = "thesis-cite-algorithm"
#: The numbered things for which pandoc has no element, by the class of their Div or Span.
_WRAPPED = {EQUATION: Kind.EQUATION, LISTING: Kind.LISTING, ALGORITHM: Kind.ALGORITHM}
#: A Figure that is numbered and captioned as a table, since it holds several.
TABLE_GROUP = "thesis-cite-tables"
#: Until the index is written into the tree, this attribute has the kind of any other element.
KIND = "thesis-cite-kind"


def kind_of(element: Element) -> Kind | None:
    if isinstance(element, pf.Header):
        return Kind.SECTION
    if isinstance(element, pf.Table):
        return Kind.TABLE if element.caption.content.list or element.identifier else None
    if isinstance(element, pf.Figure) or _is_old_figure(element):
        return Kind.TABLE if has_class(element, TABLE_GROUP) else Kind.FIGURE
    if isinstance(element, pf.Div | pf.Span) and KIND in element.attributes:
        return Kind(element.attributes[KIND])
    return next((kind for name, kind in _WRAPPED.items() if has_class(element, name)), None)


def caption_of(element: Element) -> pf.Plain | pf.Para | pf.Image | None:
    """Return the element whose content are the first inlines of a caption."""
    blocks: Sequence[Element] = ()
    if isinstance(element, pf.Figure | pf.Table):
        blocks = element.caption.content.list
    elif isinstance(element, pf.Div) and is_div(
        first := next(iter(element.content), None), CAPTION
    ):
        blocks = first.content.list
    caption = blocks[0] if blocks else element if isinstance(element, pf.Image) else None
    return caption if isinstance(caption, pf.Plain | pf.Para | pf.Image) else None


def _is_old_figure(element: Element) -> bool:
    return isinstance(element, pf.Image) and element.title.startswith("fig:")


#: A further class of the Span for a changed paragraph break: all its text has changed with it.
WHOLE = "thesis-cite-whole"

#: An empty Div.
PAGE_BREAK = "thesis-cite-page-break"

_TAG = regex(r"<(/?)([a-zA-Z][\w:.-]*)((?:\s[^<>]*?)?)\s*/?>")
_ATTRIBUTE = regex(r"""([\w:-]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"']+))""")


@dataclass(frozen=True)
class Tag:
    name: str
    closes: bool
    attributes: dict[str, str]
    words: list[str]
    """What else stands in the tag. In `a<b and c>d`, that is the writer's text."""


def read_tag(element: Element) -> Tag | None:
    if not isinstance(element, pf.RawInline | pf.RawBlock) or element.format != "html":
        return None
    if not (match := _TAG.fullmatch(element.text.strip())):
        return None
    pairs = {m[0].lower(): html.unescape("".join(m[1:])) for m in _ATTRIBUTE.findall(match[3])}
    return Tag(match[2].lower(), bool(match[1]), pairs, _ATTRIBUTE.sub("", match[3]).split())


#: A Span around a Note that is referred to again, and the empty Span of such a reference.
FIRST, REPEAT = "thesis-cite-note", "thesis-cite-repeat"


_SOURCE_LINE = regex(r"(?i)\W*(?:(?:daten)?quellen?|(?:data )?sources?|fuentes?)\s?:|Note\.")


def is_source_line(block: Element) -> bool:
    """Whether a paragraph is the "Source: …" under a table or a figure."""
    return isinstance(block, pf.Para | pf.Plain) and bool(
        _SOURCE_LINE.match(plain_text(block.content.list[:2]))
    )


#: The text of a paragraph or a note that stands in for kept ones. It is a noncharacter, so no word.
STUB = "\ufdd1"
#: A Span around a formatted citation, with its keys in `data-cites`.
CITATION = "citation"
_ENTRY = regex(r"#?ref\d*-(.+)")


def entry_key(name: str) -> str:
    """Return the source of an entry's identifier, or of a link to it, or else nothing.

    That is `ref-KEY`, and `ref2-KEY` where a second list has the source too.
    """
    return found[1] if (found := _ENTRY.fullmatch(name)) else ""


#: If a build asks for it, this attribute of such a Span has CSL's citation items, as JSON. Each has
#: pandoc's `mode` too. A citation that no style formats, such as `\citeauthor`, lacks it.
CITED = "cited"


# Paragraphs that carry through the parse what the tree would forget. U+FDD0 is a noncharacter.
# The number stands on a second line, or a `: text` below it would make the tag a term.
FILE_TAG = "\ufdd0file\n"
NOTE_TAG = "\ufdd0note\n"
_FILE_START = "thesis-cite-file"


def note_index(note: pf.Note) -> int | None:
    """Return the index of a note's definition in the binding, while it has its tag."""
    return _tagged(note.content.list[0], NOTE_TAG) if note.content.list else None


def mark_files(doc: pf.Doc) -> set[int]:
    """Turn each file's tag into an empty Div. Return the files whose start was found."""
    found = set()

    def convert(block: Element) -> list[Element] | None:
        if (index := _tagged(block, FILE_TAG)) is None:
            return None
        found.add(index)
        return [pf.Div(classes=[_FILE_START], attributes={"index": str(index)})]

    doc.content.list = [new for block in doc.content.list for new in convert(block) or [block]]
    for block in doc.content.list:
        if not isinstance(block, pf.Para | pf.Header | pf.Table):  # a div that stays open
            rewrite(block, (pf.Para, pf.Plain), convert)
    return found


def file_started_by(element: Element) -> int | None:
    return int(element.attributes["index"]) if is_div(element, _FILE_START) else None


def unmark_files(doc: pf.Doc) -> None:
    def keep(blocks: list[Element]) -> list[Element]:
        return [block for block in blocks if not is_div(block, _FILE_START)]

    doc.content.list = keep(doc.content.list)
    for block in doc.content.list:
        if not isinstance(block, pf.Para | pf.Header | pf.Table):
            rewrite(block, pf.Div, lambda div: keep([div]))


def _tagged(block: Element, tag: str) -> int | None:
    if not isinstance(block, pf.Para | pf.Plain) or len(block.content.list) != 3:
        return None
    text = Flat(block.content.list).text
    return int(text.removeprefix(tag)) if text.startswith(tag) else None

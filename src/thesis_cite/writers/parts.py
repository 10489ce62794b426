"""Divides the document into the parts that every format lays out.

`arrange` leaves four Divs in the document: `front`, `main` (which ends with the reference list,
unless the writer put it elsewhere), `appendices` and `closing`. The title page and the lists of
contents are each format's own.
"""

import datetime
import re
from collections.abc import Iterator, Mapping
from string import ascii_uppercase
from typing import Any, NamedTuple, TypeGuard

import panflute as pf

from thesis_cite.core.languages import Language
from thesis_cite.core.settings import Layout
from thesis_cite.markdown.apparatus import (
    DEDICATION,
    EPIGRAPH,
    OWN_PAGE,
    TERM_LISTS,
    is_part,
    short_caption_of,
)
from thesis_cite.markdown.kinds import Kind
from thesis_cite.markdown.nodes import (
    APPENDICES,
    REPEAT,
    caption_of,
    is_front_matter,
    kind_of,
    sections,
)
from thesis_cite.markdown.patterns import FAULT
from thesis_cite.markdown.tree import (
    Attributed,
    Element,
    Inlines,
    clone,
    find,
    has_class,
    meta,
    meta_value,
    plain_text,
    rewrite,
)
from thesis_cite.writers.review import is_deleted, settle

Paragraph = pf.Para | pf.Plain

PARTS = ("front", "main", "appendices", "closing")
#: The title page's metadata, in the order of printing, and its fields that have a label.
TITLE_KEYS = ("title", "subtitle", "author", "date")
DETAILS = ("programme", "course", "student-id", "supervisor", "second-supervisor", "committee")
#: A Div that holds the abstract, with its heading.
ABSTRACT = "thesis-cite-abstract"
#: A Div of two paragraphs, each the label under a line to sign on.
SIGNATURE = "thesis-cite-signature"


class Contents(NamedTuple):
    """A list of the things of one kind, such as the list of figures."""

    part: str
    """Its name in `layout.parts`, and the key of its title in `core.languages`."""
    kind: Kind
    variable: str
    """What pandoc's templates call it."""


LISTS = (
    Contents("contents", Kind.SECTION, "toc"),
    Contents("figures", Kind.FIGURE, "lof"),
    Contents("tables", Kind.TABLE, "lot"),
)
#: The words that our Typst and LaTeX templates print.
TEMPLATE_WORDS = (*Kind, *(c.part for c in LISTS), *DETAILS, "appendix", "colon", "by")


class Title(NamedTuple):
    """What the title page says. `fields` in the layout are plain text; these may have markup."""

    title: Inlines
    subtitle: Inlines
    authors: list[Inlines]
    date: Inlines


class ListEntry(NamedTuple):
    """A line of the contents, or of the list of figures or tables. It holds no notes or links."""

    identifier: str
    number: str | None
    level: int
    """A part has level 0, and all of "Part I" as its number."""
    text: Inlines


def add_front_matter(doc: pf.Doc, layout: Layout, language: Language) -> None:
    """Make the dedication, abstracts and acknowledgements the first blocks. Spell out the date."""
    values = meta(doc)
    blocks: list[Element] = []
    for name in (DEDICATION, EPIGRAPH):
        if text_blocks := blocks_of(values.pop(name, None)):
            blocks.append(pf.Div(pf.Div(*text_blocks, classes=[name]), classes=[OWN_PAGE]))
    if abstract := blocks_of(values.pop("abstract", None)):
        title = meta_value(values["abstract-title"]) if "abstract-title" in values else None
        heading = _heading(title or language.word("abstract"), "abstract")
        abstract += _keywords_line(keywords_of(doc), language)
        blocks.append(pf.Div(heading, *abstract, classes=["abstract", ABSTRACT]))
    for tag in _abstract_tags(doc):
        other, keywords = Language(tag), items_of(values.pop(f"keywords-{tag}", None))
        named = values.pop(f"abstract-title-{tag}", None)
        heading = _heading(
            meta_value(named) if named else other.word("abstract"), f"abstract-{tag}"
        )
        abstract = blocks_of(values.pop(f"abstract-{tag}"))
        abstract += _keywords_line([str(meta_value(keyword)) for keyword in keywords], other)
        attributes = {"lang": tag}
        blocks.append(
            pf.Div(heading, *abstract, classes=["abstract", ABSTRACT], attributes=attributes)
        )
    if thanks := blocks_of(values.pop("acknowledgements", None)):
        heading = _heading(language.word("acknowledgements"), "acknowledgements")
        blocks += [heading, *thanks]
    doc.content.list.insert(0, pf.Div(*blocks, classes=["front"]))
    written = meta_value(values["date"]) if "date" in values else None
    if isinstance(written, str) and (day := _day(written)):
        values["date"] = pf.MetaInlines(pf.Str(language.date(day)))


def _abstract_tags(doc: pf.Doc) -> list[str]:
    return [m[1] for key in meta(doc) if (m := re.fullmatch("abstract-([a-z]{2})", key))]


def other_abstracts(doc: pf.Doc, language: Language) -> dict[str, Language]:
    """Return the key of each abstract in another language, with that language."""
    return {f"abstract-{t}": Language(t) for t in _abstract_tags(doc) if t != language.code}


def _keywords_line(keywords: list[str], language: Language) -> list[Element]:
    label = pf.Emph(pf.Str(language.word("keywords") + language.word("colon")))
    return [pf.Para(label, pf.Str(f" {', '.join(keywords)}"))] if keywords else []


def arrange(doc: pf.Doc, layout: Layout, language: Language, *, has_model_text: bool) -> None:
    """Sort the blocks into the four parts, and add the declaration."""
    front, *blocks = doc.content.list
    assert isinstance(front, pf.Div)
    end = next((i for i, b in enumerate(blocks) if has_class(b, APPENDICES)), len(blocks))
    start = _first_chapter(blocks[:end]) if layout.name == "thesis" else 0
    start = next((i for i, block in enumerate(blocks[:start]) if is_part(block)), start)
    front.content.list += blocks[:start] + blocks_of(meta(doc).pop(TERM_LISTS, None))
    closing = []
    own = blocks_of(meta(doc).pop("declaration", None))
    if "declaration" in layout.parts or (own and layout.name != "thesis"):
        ours = (
            "declaration-models" if has_model_text else "declaration-alone",
            "declaration-marks",
        )
        text = own or [pf.Para(pf.Str(" ".join(map(language.word, ours))))]
        labels = (pf.Para(pf.Str(language.word(name))) for name in ("place-date", "signature"))
        heading = _heading(language.word("declaration"), "declaration")
        closing = [heading, *text, pf.Div(*labels, classes=[SIGNATURE])]
    contents = (front.content.list, blocks[start:end], blocks[end:], closing)
    doc.content.list = [pf.Div(*c, classes=[name]) for name, c in zip(PARTS, contents, strict=True)]
    rewrite(doc, pf.Div, lambda div: [] if has_class(div, APPENDICES) else None)
    _name_headings(doc)


def split_front(front: list[Element]) -> tuple[list[Element], list[Element]]:
    """Part the front matter where the lists go: after the abstract, before all that they list."""
    listed = (is_chapter(block) and not has_class(block, "unlisted") for block in front)
    place = next((index for index, is_listed in enumerate(listed) if is_listed), len(front))
    return front[:place], front[place:]


def note_numbers(doc: pf.Doc, first: int, *, restart: bool) -> dict[int, int]:
    """Return the number that each note shows, by its `id`, in the order of printing."""
    values, numbers, number = meta(doc), {}, first - 1
    chapters = set(map(id, top_headings(doc.content.list)) if restart else ())
    for holder in (*(values[key] for key in TITLE_KEYS if key in values), doc):
        for element in find(holder, (pf.Header, pf.Note)):
            if id(element) in chapters:
                number = 0
            elif isinstance(element, pf.Note) and id(element) not in numbers:
                numbers[id(element)] = (number := number + 1)
    return numbers


def top_headings(blocks: list[Element]) -> list[pf.Header]:
    return list(filter(is_chapter, sections(blocks)))


def is_chapter(block: Element) -> TypeGuard[pf.Header]:
    return isinstance(block, pf.Header) and block.level == 1


def find_numbered(root: Element) -> Iterator[tuple[Attributed, Kind, str]]:
    """Yield each element that has a number, with its kind and that number."""
    for element in find(root):
        if type(element) is pf.Str or not isinstance(element, Attributed):
            continue
        if (number := element.attributes.get("number")) and (kind := kind_of(element)):
            yield element, kind, number


def keywords_of(doc: pf.Doc) -> list[str]:
    return [str(meta_value(keyword)) for keyword in items_of(meta(doc).get("keywords"))]


def lacks_stop(heading: pf.Header) -> bool:
    """Tell whether a run-in heading still needs the full stop with which APA ends it."""
    return not plain_text([heading]).strip().endswith((".", "?", "!", ":"))


def counter_values(number: str) -> list[int]:
    """Return the counters behind a heading's number: 2 and 3 for "2.3" and for "B.3"."""
    return [
        int(part) if part.isdecimal() else ascii_uppercase.index(part[0]) + 26 * len(part) - 25
        for part in number.split(".")
    ]


def entries(doc: pf.Doc, kind: Kind, depth: int) -> Iterator[ListEntry]:
    """Yield the lines of a kind's list. `depth` is the lowest level of heading that is listed."""
    if kind is Kind.SECTION:
        for h in sections(doc.content.list):
            if is_part(h):
                *label, title = (copy_text(line.content.list) for line in find(h, pf.Para))
                yield ListEntry(h.identifier, plain_text(label[0]) if label else None, 0, title)
            elif isinstance(h, pf.Header) and h.level <= depth and not has_class(h, "unlisted"):
                number, text = h.attributes.get("number"), copy_text(h.content.list)
                yield from [ListEntry(h.identifier, number, h.level, text)] * (not is_deleted(h))
        return
    for element, its_kind, number in find_numbered(doc):
        if its_kind is kind:
            text = caption.content.list if (caption := caption_of(element)) else []
            yield ListEntry(
                element.identifier, number, 1, copy_text(short_caption_of(element) or text)
            )


def copy_text(inlines: Inlines) -> Inlines:
    """Copy inlines without their notes, links, spans and deleted words, to print them again."""

    def strip(element: pf.Note | pf.Span | pf.Link) -> list[Element] | None:
        if isinstance(element, pf.Note) or has_class(element, REPEAT):
            return []
        return None if has_class(element, FAULT) else list(element.content.list)

    settle(holder := pf.Plain(*clone(inlines)))
    rewrite(holder, (pf.Note, pf.Span, pf.Link), strip)
    return holder.content.list


def _first_chapter(blocks: list[Element]) -> int:
    """Return the index at which the main text starts, after a preface or the like."""
    chapters = [(i, b) for i, b in enumerate(blocks) if is_chapter(b)]
    numbered = any("number" in heading.attributes for _, heading in chapters)
    for position, (index, heading) in enumerate(chapters):
        introduces = re.match(r"(?i)intro|einleitung|einführung", plain_text(heading.content.list))
        in_front = "number" not in heading.attributes and numbered and not introduces
        if not (in_front or (not numbered and is_front_matter(heading))):
            return index if position else 0
    return 0


def _name_headings(doc: pf.Doc) -> None:
    """Give each heading and part an identifier of its own, since the contents link to all."""
    named = [e for e in find(doc) if type(e) is not pf.Str and isinstance(e, Attributed)]
    headings = [e for e in named if isinstance(e, pf.Header) or is_part(e)]
    seen = {e.identifier for e in named if not (isinstance(e, pf.Header) or is_part(e))}
    for serial, heading in enumerate(headings):
        if not heading.identifier or heading.identifier in seen:
            heading.identifier = f"heading-{serial}"
        seen.add(heading.identifier)


def _heading(text: str, name: str) -> Element:
    return pf.Header(pf.Str(text), identifier=f"part-{name}", classes=["unnumbered", "unlisted"])


def as_meta(value: Any) -> Element:
    """Turn plain data and inlines into metadata. A field with one text becomes that text."""
    if isinstance(value, Mapping):
        return pf.MetaMap(*((key, as_meta(item)) for key, item in value.items() if item))
    if isinstance(value, tuple) and len(value) == 1:
        return as_meta(value[0])
    if isinstance(value, list | tuple):
        is_text = value and isinstance(value[0], pf.Inline)
        return pf.MetaInlines(*value) if is_text else pf.MetaList(*map(as_meta, value))
    if isinstance(value, bool):
        return pf.MetaBool(value)
    return pf.MetaInlines(pf.Str(value)) if isinstance(value, str) else value


def items_of(value: Element | None) -> list[Element]:
    """Return the items of a metadata value that may be a list, one item or absent."""
    if isinstance(value, pf.MetaList):
        return value.content.list
    return [] if value is None else [value]


def blocks_of(value: Element | None) -> list[Element]:
    if isinstance(value, pf.MetaBlocks):
        return list(value.content.list)
    if isinstance(value, pf.MetaList | pf.MetaMap):
        items = value.content.dict.values() if isinstance(value, pf.MetaMap) else items_of(value)
        return [block for item in items for block in blocks_of(item)]
    return [pf.Para(*inlines)] if (inlines := inlines_of(value)) else []


def inlines_of(value: Element | None) -> Inlines:
    if isinstance(value, pf.MetaInlines):
        return list(value.content.list)
    if isinstance(value, pf.MetaMap):
        return inlines_of(value.content.dict.get("name"))
    if isinstance(value, pf.MetaBlocks | pf.MetaList):
        lines = [p.content.list for p in find(value, (pf.Para, pf.Plain, pf.MetaInlines))]
        return [inline for line in lines for inline in (pf.LineBreak(), *line)][1:]
    return [pf.Str(value.text)] if isinstance(value, pf.MetaString) and value.text else []


def _day(written: str) -> datetime.date | None:
    if written.lower() == "today":
        return datetime.date.today()
    try:
        return datetime.date.fromisoformat(written) if written.count("-") == 2 else None
    except ValueError:
        return None

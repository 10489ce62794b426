"""The document in its parts, as every format lays them out.

`arrange` leaves four Divs in the document: `front`, `main` (which ends with the reference list,
unless the writer put it elsewhere), `appendices` and `closing`. The title page and the lists of
contents are each format's own.
"""

import datetime
import re
from collections.abc import Iterator
from dataclasses import dataclass
from string import ascii_uppercase

import panflute as pf

from thesis_cite.core.languages import Language
from thesis_cite.core.settings import Layout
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

PARTS = ("front", "main", "appendices", "closing")
#: The kind of entry in each list, by the list's name in `layout.parts`.
LISTS = {"contents": "sec", "figures": "fig", "tables": "tbl"}
#: The title page's metadata, in the order of printing, and its fields that have a label.
TITLE_KEYS = ("title", "subtitle", "author", "date")
DETAILS = ("programme", "course", "student-id", "supervisor", "second-supervisor")
#: A Div that holds the abstract, with its heading.
ABSTRACT = "thesis-cite-abstract"
#: A Div of two paragraphs, each the label under a line to sign on.
SIGNATURE = "thesis-cite-signature"


@dataclass(frozen=True)
class Title:
    """What the title page says. `fields` in the layout are plain text; these may have markup."""

    title: Inlines
    subtitle: Inlines
    authors: list[Inlines]
    date: Inlines


@dataclass(frozen=True)
class Entry:
    """A line of the contents, or of the list of figures or tables. It holds no notes or links."""

    identifier: str
    number: str | None
    level: int
    text: Inlines


def add_front_matter(doc: pf.Doc, layout: Layout, language: Language) -> None:
    """Texts from the metadata become the document's first blocks, and the date is spelled out."""
    values = meta(doc)
    blocks: list[Element] = []
    if abstract := _blocks(values.pop("abstract", None)):
        title = meta_value(values["abstract-title"]) if "abstract-title" in values else None
        heading = _heading(title or language.word("abstract"), "abstract", listed=False)
        if text := ", ".join(keywords_of(doc)):
            label = pf.Emph(pf.Str(language.word("keywords") + language.word("colon")))
            abstract.append(pf.Para(label, pf.Str(f" {text}")))
        blocks.append(pf.Div(heading, *abstract, classes=["abstract", ABSTRACT]))
    if thanks := _blocks(values.pop("acknowledgements", None)):
        heading = _heading(language.word("acknowledgements"), "acknowledgements", listed=False)
        blocks += [heading, *thanks]
    doc.content.list.insert(0, pf.Div(*blocks, classes=["front"]))
    written = meta_value(values["date"]) if "date" in values else None
    if isinstance(written, str) and (day := _day(written)):
        values["date"] = pf.MetaInlines(pf.Str(language.date(day)))


def arrange(doc: pf.Doc, layout: Layout, language: Language) -> None:
    front, *blocks = doc.content.list
    end = next((i for i, b in enumerate(blocks) if has_class(b, APPENDICES)), len(blocks))
    start = _first_chapter(blocks[:end]) if layout.name == "thesis" else 0
    front.content.list += blocks[:start]
    closing = []
    own = _blocks(meta(doc).pop("declaration", None))
    if "declaration" in layout.parts or (own and layout.name != "thesis"):
        text = own or [pf.Para(pf.Str(language.word("declaration-text")))]
        labels = (pf.Para(pf.Str(language.word(name))) for name in ("place-date", "signature"))
        heading = _heading(language.word("declaration"), "declaration", listed=False)
        closing = [heading, *text, pf.Div(*labels, classes=[SIGNATURE])]
    contents = (front.content.list, blocks[start:end], blocks[end:], closing)
    doc.content.list = [pf.Div(*c, classes=[name]) for name, c in zip(PARTS, contents, strict=True)]
    rewrite(doc, pf.Div, lambda div: [] if has_class(div, APPENDICES) else None)
    _name_headings(doc)


def parts_of(doc: pf.Doc) -> dict[str, list[Element]]:
    return {name: div.content.list for name, div in zip(PARTS, doc.content.list, strict=True)}


def title_of(doc: pf.Doc) -> Title:
    values = meta(doc)
    author = values.get("author")
    authors = author.content.list if isinstance(author, pf.MetaList) else [author]
    title, subtitle, date = (_inlines(values.get(key)) for key in ("title", "subtitle", "date"))
    return Title(title, subtitle, [name for name in map(_inlines, authors) if name], date)


def keywords_of(doc: pf.Doc) -> list[str]:
    keywords = meta_value(meta(doc).get("keywords", pf.MetaList()))
    return list(map(str, keywords if isinstance(keywords, list) else [keywords]))


def lacks_stop(heading: Element) -> bool:
    """APA ends a run-in heading with a full stop, but only one."""
    return not plain_text([heading]).strip().endswith((".", "?", "!", ":"))


def appendix_labels(doc: pf.Doc, layout: Layout, language: Language) -> dict[str, str]:
    """APA puts "Appendix A" above an appendix's title, or "Appendix" if it is the only one."""
    word = language.word("appendix")
    blocks = parts_of(doc)["appendices"] if layout.name == "apa" else []
    headings = [heading for heading in sections(blocks) if heading.level == 1]
    labels = {}
    for letter, heading in zip(ascii_uppercase, headings, strict=False):
        if number := heading.attributes.get("number"):
            labels[heading.identifier] = f"{word}\xa0{number}"
        elif not plain_text(heading.content.list).startswith(word):
            labels[heading.identifier] = f"{word}\xa0{letter}" if len(headings) > 1 else word
    return labels


def entries(doc: pf.Doc, kind: str, depth: int = 6) -> Iterator[Entry]:
    """`kind` is sec, fig or tbl."""
    for element in sections(doc.content.list) if kind == "sec" else find(doc):
        if kind_of(element) != kind:
            continue
        number = element.attributes.get("number")
        if kind == "sec" and element.level <= depth and not has_class(element, "unlisted"):
            yield Entry(element.identifier, number, element.level, bare(element.content.list))
        elif kind != "sec" and number:
            caption = caption_of(element)
            yield Entry(
                element.identifier, number, 1, bare(caption.content.list if caption else [])
            )


def bare(inlines: Inlines) -> Inlines:
    def strip(element: Element) -> list[Element] | None:
        if isinstance(element, pf.Note) or has_class(element, REPEAT):
            return []
        return None if has_class(element, FAULT) else list(element.content.list)

    holder = pf.Plain(*clone(inlines))
    rewrite(holder, (pf.Note, pf.Span, pf.Link), strip)
    result: Inlines = holder.content.list
    return result


def _first_chapter(blocks: list[Element]) -> int:
    """A preface or a list of abbreviations before it belongs to the pages with roman numbers."""
    chapters = [(i, b) for i, b in enumerate(blocks) if isinstance(b, pf.Header) and b.level == 1]
    numbered = any("number" in heading.attributes for _, heading in chapters)
    for position, (index, heading) in enumerate(chapters):
        introduces = re.match(r"(?i)intro|einleitung|einführung", plain_text(heading.content.list))
        in_front = "number" not in heading.attributes and numbered and not introduces
        if not (in_front or (not numbered and is_front_matter(heading))):
            return index if position else 0
    return 0


def _name_headings(doc: pf.Doc) -> None:
    """The contents link to every heading, so each needs an identifier that no other has."""
    seen = {getattr(e, "identifier", "") for e in find(doc) if not isinstance(e, pf.Header)}
    for serial, heading in enumerate(find(doc, pf.Header)):
        if not heading.identifier or heading.identifier in seen:
            heading.identifier = f"heading-{serial}"
        seen.add(heading.identifier)


def _heading(text: str, name: str, *, listed: bool) -> Element:
    classes = ["unnumbered", *["unlisted"] * (not listed)]
    return pf.Header(pf.Str(text), identifier=f"part-{name}", classes=classes)


def _blocks(value: Element | None) -> list[Element]:
    if isinstance(value, pf.MetaBlocks):
        return list(value.content.list)
    if isinstance(value, pf.MetaList | pf.MetaMap):
        items = (
            value.content.list if isinstance(value, pf.MetaList) else value.content.dict.values()
        )
        return [block for item in items for block in _blocks(item)]
    return [pf.Para(*inlines)] if (inlines := _inlines(value)) else []


def _inlines(value: Element | None) -> Inlines:
    if isinstance(value, pf.MetaInlines):
        return list(value.content.list)
    if isinstance(value, pf.MetaMap):
        return _inlines(value.content.dict.get("name"))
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

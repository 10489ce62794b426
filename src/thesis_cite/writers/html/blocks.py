"""What pandoc's HTML writer cannot be told: the numbers of captions, equations and notes."""

import re
from dataclasses import dataclass, field
from html import escape
from itertools import count

import panflute as pf

from thesis_cite.markdown.nodes import (
    CROSSREF,
    EQUATION,
    FIRST,
    REPEAT,
    caption_of,
    is_source_line,
    kind_of,
)
from thesis_cite.markdown.patterns import FAULT
from thesis_cite.markdown.tree import (
    Element,
    add_class,
    clone,
    has_class,
    holds,
    lists,
    meta,
    rewrite,
)
from thesis_cite.writers.job import Job
from thesis_cite.writers.parts import TITLE_KEYS, lacks_stop

_TO_LOWER = frozenset((FIRST, REPEAT, FAULT))


@dataclass
class Found:
    numbered: dict[str, list[Element]] = field(default_factory=dict)
    """By kind: sec, fig, tbl, eq or lst."""
    plain_headings: list[Element] = field(default_factory=list)
    code: list[Element] = field(default_factory=list)
    """What may be highlighted."""
    images: bool = False
    formulas: bool = False
    spans: bool = False
    """Whether `lower_spans` has anything to do."""

    def add(self, element: Element) -> None:
        kind = kind_of(element)
        if kind and "number" in element.attributes:
            self.numbered.setdefault(kind, []).append(element)
        elif kind == "sec":
            self.plain_headings.append(element)


def dress_blocks(doc: pf.Doc) -> Found:
    """Tables get a frame to scroll in, and source lines a class."""
    found = Found()
    with_floats = []
    for items, _ in lists(doc):
        has_float = False
        for element in items.list:
            kind = type(element)
            if kind is pf.Span:
                found.spans |= not _TO_LOWER.isdisjoint(element.classes)
                if EQUATION in element.classes:
                    found.add(element)
            elif kind is pf.Link and CROSSREF in element.classes:
                element.attributes = {}
            elif kind is pf.Image:
                found.images = True
            elif kind is pf.CodeBlock or kind is pf.Code:
                found.code.append(element if kind is pf.CodeBlock else pf.Plain(element))
            elif kind is pf.Math:
                found.formulas = True
            elif kind in (pf.Header, pf.Div, pf.Table, pf.Figure):
                found.add(element)
                has_float |= kind in (pf.Table, pf.Figure)
        if has_float:
            with_floats.append(items)
    for items in with_floats:
        items.list = list(map(_dressed, [None, *items.list], items.list))
    return found


def _dressed(before: Element | None, block: Element) -> Element:
    if isinstance(block, pf.Table):
        return pf.Div(block, classes=["table-frame"])
    if isinstance(before, pf.Table | pf.Figure) and is_source_line(block):
        return pf.Div(block, classes=["source-line"])
    return block


def write_labels(found: Found, job: Job) -> None:
    """Numbers are text, not CSS counters: they can be searched for, and suit any template."""
    if job.layout.name == "apa":
        for heading in [*found.plain_headings, *found.numbered.get("sec", ())]:
            if heading.level > 3 and not lacks_stop(heading):
                heading.classes.append("punctuated")
    for kind, elements in found.numbered.items():
        if kind == "sec":
            for heading in found.plain_headings:  # or pandoc would number these itself
                add_class(heading, "unnumbered")
            continue
        for element in elements:
            number = element.attributes.pop("number")
            if kind == "eq":
                element.content.list += [pf.Space(), _span(f"({number})", "equation-number")]
            else:
                _label_caption(element, f"{job.language.word(kind)}\xa0{number}", job)


def _label_caption(element: Element, label: str, job: Job) -> None:
    caption = caption_of(element)
    if not isinstance(caption, pf.Plain | pf.Para):
        caption = pf.Plain()
        element.caption.content.list.insert(0, caption)
    text = caption.content.list
    if text and job.layout.name != "apa":
        label += job.language.word("colon")
    title = [pf.Space(), pf.Span(*text, classes=["caption-text"])] if text else []
    caption.content.list = [_span(label, "caption-label"), *title]


def _span(text: str, name: str) -> Element:
    return pf.Span(pf.Str(text), classes=[name])


# What pandoc's HTML writer cannot be told about notes: their order, first number and heading.

NOTES_PLACE = "<!-- thesis-cite: endnotes -->"

_TITLE_KEYS = (*TITLE_KEYS, "thanks")
_NOTES = re.compile(r'(?s)<(section|aside) id="footnotes".*?</li>\n</ol>\n</\1>')
# A repeated mark has no id. It has its final number already.
_MARK = re.compile(
    r'<a href="#fn(\d+)" class="footnote-ref" id="fnref\1" role="doc-noteref"><sup>\1</sup></a>'
)
_NUMBER = re.compile(r'(<li id="fn|<a href="#fnref)(\d+)(?=")')


def count_title_notes_first(doc: pf.Doc) -> None:
    """Pandoc numbers the notes of metadata by the alphabet of its keys: author before title.

    So the notes move, in reading order, to a key that sorts first, and leave their marks behind.
    """
    values = meta(doc)
    numbers = count(1)

    def leave_mark(element: Element) -> list[Element] | None:
        if isinstance(element, pf.Note):
            return [pf.RawInline(_mark(next(numbers)), "html")]
        return list(element.content.list) if has_class(element, FIRST) else None

    noted = {k: values[k] for k in _TITLE_KEYS if k in values and holds(values[k], pf.Note)}
    for key, value in noted.items():
        values[key] = clone(value)
        rewrite(values[key], (pf.Note, pf.Span), leave_mark)
    if noted:
        values["0-title-notes"] = pf.MetaList(*noted.values())


def finish_notes(page: str, job: Job) -> str:
    """The notes go before the declaration, and count from `job.first_note`."""
    if shift := job.first_note - 1:
        page = _MARK.sub(lambda mark: _mark(int(mark[1]) + shift), page)
        page = _NUMBER.sub(lambda link: f"{link[1]}{int(link[2]) + shift}", page)
    before, place, after = page.partition(NOTES_PLACE + "\n")
    found = _NOTES.search(after) if place else None
    if found is None:
        return page.replace(NOTES_PLACE, "", 1)
    notes = found[0].replace("<ol>", f'<ol start="{job.first_note}">', 1) if shift else found[0]
    if job.layout.name != "article":
        heading = f'<h1 class="unnumbered">{escape(job.language.word("notes"))}</h1>'
        notes = notes.replace("<hr />", heading, 1)
    return f"{before}{notes}\n{after[: found.start()]}{after[found.end() :]}"


def _mark(number: int) -> str:
    return (
        f'<a href="#fn{number}" class="footnote-ref" id="fnref{number}" role="doc-noteref">'
        f"<sup>{number}</sup></a>"
    )

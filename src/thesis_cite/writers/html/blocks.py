"""Writes what pandoc's HTML writer cannot be told: the numbers of captions and notes."""

import re
from dataclasses import dataclass, field
from html import escape
from itertools import count

import panflute as pf

from thesis_cite.markdown.kinds import Kind
from thesis_cite.markdown.nodes import CROSSREF, FIRST, REPEAT, is_source_line, kind_of
from thesis_cite.markdown.patterns import FAULT
from thesis_cite.markdown.tree import (
    Attributed,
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
from thesis_cite.writers.spans import caption_inlines

_SURVEYED = Attributed | pf.Math
_TO_LOWER = frozenset((FIRST, REPEAT, FAULT))
NOTES_PLACE = "<!-- thesis-cite: endnotes -->"

_TITLE_KEYS = (*TITLE_KEYS, "thanks")
_NOTES = re.compile(r'(?s)<(section|aside) id="footnotes".*?</li>\n</ol>\n</\1>')
# A repeated mark has no id. It has its final number already.
_MARK = re.compile(
    r'<a href="#fn(\d+)" class="footnote-ref" id="fnref\1" role="doc-noteref"><sup>\1</sup></a>'
)
_NUMBER = re.compile(r'(<li id="fn|<a href="#fnref)(\d+)(?=")')


@dataclass
class Survey:
    """What the document holds that needs further work."""

    numbered: dict[Kind, list[Attributed]] = field(default_factory=dict)
    headings: list[pf.Header] = field(default_factory=list)
    code: list[Element] = field(default_factory=list)
    """What may be highlighted."""
    images: bool = False
    formulas: bool = False
    spans: bool = False
    """Whether `lower_spans` has anything to do."""


def frame_blocks(doc: pf.Doc) -> Survey:
    """Give tables a frame to scroll in and source lines a class, and note what else is there."""
    found = Survey()
    with_floats = []
    for items, _ in lists(doc):
        has_float = False
        for element in items.list:
            if type(element) is pf.Str or not isinstance(element, _SURVEYED):
                continue
            if isinstance(element, pf.Math):
                found.formulas = True
            elif isinstance(element, pf.Link):
                element.attributes = {} if CROSSREF in element.classes else element.attributes
            elif isinstance(element, pf.Image):
                found.images = True
            elif isinstance(element, pf.CodeBlock | pf.Code):
                found.code.append(pf.Plain(element) if type(element) is pf.Code else element)
            elif "number" in element.attributes and (kind := kind_of(element)):
                found.numbered.setdefault(kind, []).append(element)
            if type(element) is pf.Span:
                found.spans |= not _TO_LOWER.isdisjoint(element.classes)
            elif type(element) is pf.Header:
                found.headings.append(element)
            has_float |= type(element) in (pf.Table, pf.Figure)
        if has_float:
            with_floats.append(items)
    for items in with_floats:
        items.list = list(map(_framed, [None, *items.list], items.list))
    return found


def _framed(before: Element | None, block: Element) -> Element:
    if isinstance(block, pf.Table):
        return pf.Div(block, classes=["table-frame"])
    if isinstance(before, pf.Table | pf.Figure) and is_source_line(block):
        return pf.Div(block, classes=["source-line"])
    return block


def write_labels(found: Survey, job: Job) -> None:
    """Write numbers as text. Unlike CSS counters, that can be searched and suits any template."""
    for heading in found.headings:
        if job.layout.name == "apa" and heading.level > 3 and not lacks_stop(heading):
            heading.classes.append("punctuated")
        if Kind.SECTION in found.numbered and "number" not in heading.attributes:
            add_class(heading, "unnumbered")  # or pandoc would number it itself
    for kind, elements in found.numbered.items():
        for element in elements if kind is not Kind.SECTION else ():
            number = element.attributes.pop("number")
            if isinstance(element, pf.Span):
                element.content.list += [pf.Space(), _span(f"({number})", "equation-number")]
            else:
                _label_caption(element, f"{job.language.word(kind)}\xa0{number}", job)


def _label_caption(element: Element, label: str, job: Job) -> None:
    text = caption_inlines(element)
    if text and job.layout.name != "apa":
        label += job.language.word("colon")
    title = [pf.Space(), pf.Span(*text, classes=["caption-text"])] if text else []
    text[:] = [_span(label, "caption-label"), *title]


def _span(text: str, name: str) -> Element:
    return pf.Span(pf.Str(text), classes=[name])


def count_title_notes_first(doc: pf.Doc) -> None:
    """Make pandoc number the notes of the title in reading order.

    It goes by the alphabet of the metadata's keys: author before title. So the notes move to a key
    that sorts first, and leave their marks behind.
    """
    values = meta(doc)
    numbers = count(1)

    def leave_mark(element: pf.Note | pf.Span) -> list[Element] | None:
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
    """Move the notes before the declaration, and count them from `job.first_note`."""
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

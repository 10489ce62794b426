"""The one walk through the document, and the numbers of its captions and equations."""

from dataclasses import dataclass, field

import panflute as pf

from thesis_cite.passes.crossrefs import CROSSREF
from thesis_cite.passes.findings import FAULT
from thesis_cite.passes.labels import EQUATION, caption_of, kind_of
from thesis_cite.passes.notes import FIRST, REPEAT
from thesis_cite.passes.placement import is_source_line
from thesis_cite.passes.tree import Element, add_class, lists
from thesis_cite.render.job import Job
from thesis_cite.render.parts import lacks_stop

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

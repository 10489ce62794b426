"""Cuts out what citeproc reads or changes, which is each citation and what touches it.

Citeproc moves punctuation and spaces around a citation, but reads no other text. Cutting the rest
away makes it faster, and leaves its input the same when only prose changes.
"""

import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import panflute as pf
from panflute.containers import ListContainer

from thesis_cite.markdown.tree import Element, Flat, Inlines, find, inline_lists, meta

# Stands for the words that were cut away on one side of a window.
_WORDS = "\ue000"


@dataclass(frozen=True)
class Window:
    start: int
    end: int
    inlines: Inlines


@dataclass(frozen=True)
class Run:
    """An outermost list of inlines that holds citations."""

    container: "ListContainer[Element]"
    flat: Flat
    windows: list[Window]
    heading: pf.Header | None
    """The nearest top-level heading above it."""

    def fill(self, results: list[Inlines]) -> None:
        """Put citeproc's version of each window in its place."""
        replacements = []
        for window, inlines in zip(self.windows, results, strict=True):
            flat = Flat(inlines)
            start, end = window.start > 0, len(flat.text) - (window.end < len(self.flat.text))
            replacements.append((window.start, window.end, flat.slice(start, end)))
        self.container.list = self.flat.replace(replacements)


def find_runs(doc: pf.Doc, matters: Callable[[Element], bool]) -> Iterator[Run]:
    """Yield the runs that hold citations.

    `matters` picks the Cite and Span elements that citeproc must see.
    """
    nocite = meta(doc).get("nocite")
    heading = None
    for inlines, parents in inline_lists(doc):
        if any(isinstance(parent, pf.Inline) or parent is nocite for parent in parents):
            continue
        if isinstance(parents[-1], pf.Header) and parents[-1].level == 1:
            heading = parents[-1]
        holders = {id(i) for i in inlines.list if i._children and _holds(i, matters)}
        if holders:
            flat = Flat(inlines.list)
            offsets = [offset for offset, node in flat.nodes.items() if id(node) in holders]
            yield Run(inlines, flat, list(_windows(flat, offsets)), heading)


def _holds(inline: Element, matters: Callable[[Element], bool]) -> bool:
    kinds = (pf.Cite, pf.Span)
    return (isinstance(inline, kinds) and matters(inline)) or any(map(matters, find(inline, kinds)))


def _windows(flat: Flat, offsets: list[int]) -> Iterator[Window]:
    text = flat.text
    spans: list[tuple[int, int]] = []
    for offset in offsets:
        start, end = offset, offset + 1
        while start and text[start - 1] in " \n":
            start -= 1
        start -= start - 1 in flat.nodes
        while end < len(text) and (end in flat.nodes or unicodedata.category(text[end])[0] == "P"):
            end += 1
        end += text[end : end + 1] in (" ", "\n")
        if spans and start <= spans[-1][1]:
            start, earlier_end = spans.pop()
            end = max(end, earlier_end)
        spans.append((start, end))
    for start, end in spans:
        lead, tail = [pf.Str(_WORDS)] * (start > 0), [pf.Str(_WORDS)] * (end < len(text))
        yield Window(start, end, Flat([*lead, *flat.slice(start, end), *tail]).slice(0))

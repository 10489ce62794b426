"""Where each file of the manuscript begins in the parsed document."""

import re

import panflute as pf

from thesis_cite.manuscript.joining import FILE_TAG
from thesis_cite.passes.tree import Element, has_class, rewrite

_START = "thesis-cite-file"


def mark_files(doc: pf.Doc) -> set[int]:
    """Turn each file's tag into an empty Div. Returns the files whose start was found."""
    found = set()

    def convert(block: Element) -> list[Element] | None:
        first = block.content.list[0] if len(block.content.list) == 1 else None
        if isinstance(first, pf.Str) and (match := re.fullmatch(rf"{FILE_TAG}(\d+)", first.text)):
            found.add(int(match[1]))
            return [pf.Div(classes=[_START], attributes={"index": match[1]})]
        return None

    rewrite(doc, (pf.Para, pf.Plain), convert)
    return found


def file_started_by(element: Element) -> int | None:
    return int(element.attributes["index"]) if has_class(element, _START) else None


def unmark_files(doc: pf.Doc) -> None:
    rewrite(doc, pf.Div, lambda div: [] if has_class(div, _START) else None)

"""Where each file of the manuscript begins in the parsed document."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

import panflute as pf

from thesis_cite.manuscript.joining import FILE_TAG
from thesis_cite.passes.flat import Flat
from thesis_cite.passes.tree import Element, find, has_class, rewrite

_START = "thesis-cite-file"


def mark_files(doc: pf.Doc) -> set[int]:
    """Turn each file's tag into an empty Div. Returns the files whose start was found."""
    found = set()

    def convert(block: Element) -> list[Element] | None:
        is_short = len(block.content.list) == 3
        if is_short and (match := re.fullmatch(rf"{FILE_TAG}(\d+)", Flat(block.content.list).text)):
            found.add(int(match[1]))
            return [pf.Div(classes=[_START], attributes={"index": match[1]})]
        return None

    rewrite(doc, (pf.Para, pf.Plain), convert)
    return found


def file_started_by(element: Element) -> int | None:
    return int(element.attributes["index"]) if has_class(element, _START) else None


def link_files(doc: pf.Doc, paths: Sequence[Path], first: int) -> list[tuple[Element, Path]]:
    """Make a link to a chapter's file lead to its first heading, or to the part that it names.

    Return the other links, each with the folder that its path starts from.
    """
    others = []
    indexes = {os.path.abspath(path): index for index, path in enumerate(paths)}  # noqa: PTH100
    identifiers, links, file = defaultdict(list), [], first
    for element in find(doc, (pf.Block, pf.Span, pf.Link, pf.Image)):
        file = file_started_by(element) or file
        if name := getattr(element, "identifier", ""):
            identifiers[file].append(name)
        if isinstance(element, pf.Link):
            links.append((element, file))
    for link, file in links:
        written, _, part = unquote(link.url).partition("#")
        index = indexes.get(os.path.abspath(paths[file].parent / written))  # noqa: PTH100
        if index is not None and (names := identifiers[index] or [part] * bool(part)):
            # Pandoc has added a number to a heading's identifier if an earlier file has it too.
            alike = (name for name in names if re.fullmatch(rf"{re.escape(part)}-\d+", name))
            link.url = "#" + (part if part in names else next(alike, part or names[0]))
        elif index is None:
            others.append((link, paths[file].parent))
    return others


def unmark_files(doc: pf.Doc) -> None:
    rewrite(doc, pf.Div, lambda div: [] if has_class(div, _START) else None)

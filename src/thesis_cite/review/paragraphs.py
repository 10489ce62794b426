"""Marks for paragraphs, items and rows that a reader has added, split or joined."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from thesis_cite.bibliography.formats.docx import W, own_text
from thesis_cite.core.regex import regex
from thesis_cite.review.proposals import Proposal, Unplaced
from thesis_cite.review.source_text import Shape, Unit
from thesis_cite.review.word_text import Paragraph, Word

_CELLS = (Shape.CELL, Shape.ALIGNED_CELL)
_RUNNING = (Shape.PARAGRAPH, Shape.ITEM)
_QUOTED = ("block text", "quote", "intense quote")
_CLOSING_FENCES = regex(r"(?:\s*\n:{3,}[ \t]*(?=\n|\Z))*")
_BETWEEN = regex(r"[ \t]*\n[\s>]*(?:(?:[-+*]|\d+[.)])[ \t]+(?:\[[ xX]\] +)?)?")


class NewParagraph(NamedTuple):
    paragraph: Paragraph
    words: Sequence[Word]


class Neighbour(NamedTuple):
    """A paragraph of the Word file, and what it was made of."""

    paragraph: Paragraph
    unit: Unit


def insert_paragraphs(
    new: Sequence[NewParagraph],
    above: Neighbour | None,
    below: Neighbour | None,
    write: Callable[[Sequence[Word], Unit], str],
) -> Iterator[Proposal]:
    """Put each beside the neighbour that it resembles, or else after the one above."""
    above, below = (n if n and n.unit.shape is not Shape.FIXED else None for n in (above, below))
    if any(each.paragraph.row is not None for each in new) and not _is_layout(above, below):
        yield from _insert_rows(new, above, below, write)
        return
    new = [each for each in new if each.words]
    if not new:
        return
    style = new[0].paragraph.style
    is_like = [bool(n and n.paragraph.style == style) for n in (above, below)]
    goes_below = bool(
        below and (not above or (is_like == [False, True] and not new[0].paragraph.level))
    )
    if (host := below if goes_below else above) is None:
        raise Unplaced("the paragraphs around it are the build's own, or have changed since")
    if host.unit.shape in _CELLS and above and below and above.unit.outer == below.unit.outer:
        raise Unplaced("a cell of this table holds one paragraph")
    yield from _insert_blocks(new, host, write, before=goes_below)


def _is_layout(*neighbours: Neighbour | None) -> bool:
    """Tell whether Word's table only lays out what is no table, such as a list of terms."""
    in_row = [n for n in neighbours if n and n.paragraph.row is not None]
    return bool(in_row) and all(n.unit.shape in _RUNNING for n in in_row)


def _insert_blocks(
    new: Sequence[NewParagraph],
    host: Neighbour,
    write: Callable[[Sequence[Word], Unit], str],
    *,
    before: bool,
) -> Iterator[Proposal]:
    unit, text = host.unit, host.unit.chapter.text
    at = unit.outer[0] if before else unit.outer[1]
    if not before and not unit.indent and host.paragraph.style != new[0].paragraph.style:
        at = _CLOSING_FENCES.match(text, at).end()  # type: ignore[union-attr]
    blocks = [(*opening(each.paragraph, host), write(each.words, unit)) for each in new]
    if before and text.startswith("[^", at):
        raise Unplaced("it would stand before the note's label")
    # Rejecting a block leaves the wider of its two gaps. A narrower one must be in the mark.
    beside = text[text.rfind("\n", 0, max(at - 1, 0)) + 1 : at] if before else text[at + 1 :][:80]
    is_tight = bool(beside.partition("\n")[0].strip(" \t>"))
    if is_tight and any(gap != "\n" for gap, _, _ in blocks):
        pieces = (
            lead + words + gap if before else gap + lead + words for gap, lead, words in blocks
        )
        added = "\n" * (not before and not beside.startswith((":::", "[^")) and not unit.indent)
        yield Proposal(unit.chapter, at, at, "".join(pieces) + added, is_block=True)
        return
    for gap, lead, words in blocks:
        edges = (lead, gap) if before else (gap + lead, "")
        yield Proposal(unit.chapter, at, at, words, *edges, is_block=True)


def opening(paragraph: Paragraph, host: Neighbour) -> tuple[str, str]:
    """Return the gap before a new paragraph beside another, and what opens its first line."""
    unit, text = host.unit, host.unit.chapter.text
    own = text[unit.lines[0] : unit.body[0]] if unit.shape in _RUNNING else ""
    own = unit.indent if own.lstrip(" >").startswith("[^") else own
    quoted = re.match(r"[ \t]*(?:> ?)*", own)[0].rstrip()  # type: ignore[index]
    if paragraph.level and not unit.indent:
        return "\n\n", "#" * paragraph.level + " "
    if paragraph.is_item and unit.shape is Shape.ITEM and own.strip(" \t>"):
        lines = text[: unit.lines[0]].split("\n")[-2:-1] + text[unit.lines[1] :].split("\n", 2)[1:2]
        is_tight = any(line.strip(" \t>") for line in lines)
        return "\n" if is_tight else f"\n{quoted}\n", own
    if paragraph.is_item and not host.paragraph.is_item:
        return "\n\n", f"{unit.indent}- "
    # An item's later paragraphs are items to Word, but have no marker.
    has_marker = host.paragraph.is_item and own.strip(" \t>")
    if paragraph.style == host.paragraph.style and not has_marker:
        return f"\n{quoted}\n", own
    return "\n\n", unit.indent + "> " * (paragraph.style in _QUOTED)


def _insert_rows(
    new: Sequence[NewParagraph],
    above: Neighbour | None,
    below: Neighbour | None,
    write: Callable[[Sequence[Word], Unit], str],
) -> Iterator[Proposal]:
    if not any(each.words for each in new):
        return
    if not (above and above.unit.shape is Shape.CELL and _are_whole_rows(new)):
        raise Unplaced("only a whole row of a table with pipes can be marked as new")
    unit = above.unit
    rule = re.compile(r"\n[-|:+ \t>]*-[-|:+ \t]*(?=\n|\Z)").match(unit.chapter.text, unit.lines[1])
    at = rule.end() if rule else unit.lines[1]
    prefix = re.compile(r"[ \t>]*").match(unit.chapter.text, unit.lines[0])[0]  # type: ignore[index]
    for _, row in groupby(new, lambda each: each.paragraph.row):
        by_cell = groupby(row, lambda each: each.paragraph.node.getparent())
        cells = [" ".join(write(each.words, unit) for each in own).strip() for _, own in by_cell]
        lead = f"\n{prefix}| "
        for index, cell in enumerate(cells if any(cells) else ()):
            tail = " |" if index == len(cells) - 1 else ""
            yield Proposal(unit.chapter, at, at, cell, lead, tail, is_block=True)
            lead = " | "


def _are_whole_rows(new: Sequence[NewParagraph]) -> bool:
    rows, nodes = {p.row for p, _ in new}, {p.node for p, _ in new}
    return all(
        row is not None and all(p in nodes or not own_text(p) for p in row.iter(f"{W}p"))
        for row in rows
    )


def split_at(host: Neighbour, offset: int, paragraph: Paragraph) -> str:
    """Return what ends a paragraph at an offset and opens the next, with the emphasis there."""
    unit, text = host.unit, host.unit.chapter.text
    around = [pair for pair in unit.pairs if pair.opener[1] < offset < pair.closer[0]]
    if unit.shape not in _RUNNING or not all(pair.look for pair in around):
        raise Unplaced("a heading, a caption, a cell or a link holds one paragraph")
    closers = "".join(text[slice(*pair.closer)] for pair in around)
    openers = "".join(text[slice(*pair.opener)] for pair in reversed(around))
    return closers + "".join(opening(paragraph, host)) + openers


def join(first: Unit, second: Unit) -> Proposal:
    """Delete what stands between two paragraphs."""
    text, start, end = first.chapter.text, first.body[1], second.body[0]
    is_plain = first.shape in _RUNNING and second.shape in _RUNNING
    if not (is_plain and first.chapter is second.chapter and _BETWEEN.fullmatch(text, start, end)):
        raise Unplaced("more than a blank line stands between the two paragraphs")
    return Proposal(first.chapter, start, end)

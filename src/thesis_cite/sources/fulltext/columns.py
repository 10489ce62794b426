"""Gutters and cell borders inside lines.

Some programs write a page row by row, so that one line runs through columns, cells or a sidebar.
Lengths in this file are in ems.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from thesis_cite.core.regex import regex
from thesis_cite.sources.fulltext.pages import PageLine, is_continuation, word_count

#: The pieces of one line, from left to right, parted at its wide gaps.
Row = list[PageLine]

#: A bullet, the number of an item, a heading or a formula, or the name of a speaker.
LABEL = regex(
    r"[^\w\s]{1,3}|[(\[]?\w{1,4}[.)\]]+|\w?\.?\d{1,5}(?:\.\d+)*\.?|\(\w[\d.]+\w?\)|[\w .]{1,20}:|o"
)

_NARROWEST_GAP = 0.7
_NARROWEST_CHANNEL = 0.5
_WIDE_GAP = 2.5
_ROWS_IN_SIGHT = 16


class _Channel(NamedTuple):
    """White space that runs down the page, with the pieces on its two sides."""

    left: list[PageLine]
    right: list[PageLine]


def usual_gap(gaps: Sequence[float]) -> float:
    """Return the width of a line's ordinary spaces."""
    narrow = sorted(gap for gap in gaps if gap < _NARROWEST_GAP)
    return narrow[len(narrow) // 3] if narrow else 0.3


def wide_gaps(gaps: Sequence[float]) -> list[int]:
    """Return which of the gaps between a line's words may be more than a space."""
    if not gaps or max(gaps) < _NARROWEST_GAP:
        return []
    is_justified = len(gaps) > 1 and max(gaps) < _WIDE_GAP and max(gaps) - min(gaps) < 0.1
    least = max(_NARROWEST_GAP, 1.8 * usual_gap(gaps))
    return [] if is_justified else [index for index, gap in enumerate(gaps) if gap >= least]


def lines_of(rows: Sequence[Row]) -> list[PageLine]:
    """Cut rows at the gutters between columns of prose, and put a tab between other cells."""
    downwards = sorted(range(len(rows)), key=lambda index: rows[index][0].y)
    places = {index: place for place, index in enumerate(downwards)}
    stacked = [rows[index] for index in downwards]
    return [line for index in range(len(rows)) for line in _cut(stacked, places[index])]


def _cut(rows: Sequence[Row], place: int) -> Iterator[PageLine]:
    row = rows[place]
    pieces, text = row[:1], row[0].text
    for before, after in pairwise(row):
        channel = _channel(rows, place, before, after)
        gap = (after.left - before.right) / max(before.size, after.size)
        is_border = _is_border(channel, gap) and not LABEL.fullmatch(text)
        if is_border and any(map(_is_prose, channel)):
            yield _line(pieces, text)
            pieces, text = [after], after.text
        else:
            pieces.append(after)
            text += ("\t" if is_border or gap > _WIDE_GAP else " ") + after.text
    yield _line(pieces, text)


def _line(pieces: Row, text: str) -> PageLine:
    main = max(pieces, key=lambda piece: len(piece.text))
    return main._replace(text=text, left=pieces[0].left, right=pieces[-1].right)


def _channel(rows: Sequence[Row], place: int, before: PageLine, after: PageLine) -> _Channel:
    """Follow a gap up and down the page until a line crosses it."""
    channel = _Channel([before], [after])
    above = rows[max(place - _ROWS_IN_SIGHT, 0) : place][::-1]
    for others in (above, rows[place + 1 : place + 1 + _ROWS_IN_SIGHT]):
        start, end = before.right, after.left
        for row in others:
            left = [piece for piece in row if piece.left < (start + end) / 2]
            right = row[len(left) :]
            start = max(start, left[-1].right) if left else start
            end = min(end, right[0].left) if right else end
            if end - start < _NARROWEST_CHANNEL * after.size:
                break
            channel.left.extend(left[-1:])
            if right and (left or right[0].left - after.left < 1.5 * after.size):
                channel.right.append(right[0])
    return channel


def _is_border(channel: _Channel, gap: float) -> bool:
    """Return whether a channel is too straight or too wide to be spaces that meet by chance."""
    before, after = channel.left[0], channel.right[0]
    depth = min(len(channel.left), len(channel.right))
    near = 0.05 * after.size
    flush = sum(abs(piece.left - after.left) < near for piece in channel.right)
    if after.depth is None:
        return depth > 2 or (depth == 2 and flush == 2)
    flush = max(flush, sum(abs(piece.right - before.right) < near for piece in channel.left))
    return depth > 1 and (flush >= min(depth, 3) or (depth > 2 and gap > 1.5))


def _is_prose(pieces: Sequence[PageLine]) -> bool:
    """Return whether sentences run on from line to line, as they do not from row to row."""
    long = [piece for piece in pieces if word_count(piece.text) > 3]
    return 2 * len(long) >= len(pieces) <= 4 * sum(is_continuation(piece.text) for piece in long)

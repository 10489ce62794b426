"""Quotations that are opened in one paragraph and closed in a later one."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from thesis_cite.manuscript.masking import Span, blank
from thesis_cite.manuscript.prose import is_paragraph, quotations

_OPENER = re.compile(r'(?<![^\s(*_])["“„»«](?=\s?[\w\[*_…])')
_MOST_PARAGRAPHS = 8


class Running(NamedTuple):
    #: The quoted words of each paragraph but the last.
    earlier: list[Span]
    #: Those of the last, with the closing mark and a character in place of an opening one.
    last: Span


def running_quotations(text: str, blocks: Sequence[Span]) -> dict[int, Running]:
    """By the index of the block that closes each. The text has its markers blanked."""
    found = {}
    mark, resume = "", 0
    parts: list[Span] = []
    for index, (start, end) in enumerate(blocks):
        if not is_paragraph(text, start) or len(parts) == _MOST_PARAGRAPHS:
            parts = []
        if parts:
            # English repeats the opening mark in each paragraph.
            first = start + text.startswith(mark, start)
            opened, closed = next(quotations(mark + text[first:end]), (-1, 0))
            if opened:
                parts.append((first, end))
                continue
            resume = first + closed - 1
            found[index], parts = Running(parts, (first - 1, resume)), []
        first = max(start, resume)
        rest = blank(text[first:end], list(quotations(text[first:end])))
        opener = _OPENER.search(rest)
        # A marker behind an open mark shows that the closing one was forgotten.
        if opener and "\0" not in text[first + opener.end() : end]:
            mark, parts = opener[0], [(first + opener.end(), end)]
    return found

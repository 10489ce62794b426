"""Taking whole lines out of markdown without changing how the rest is read."""

import re
from collections.abc import Iterable, Iterator

from thesis_cite.manuscript.chapter import paragraph_at
from thesis_cite.manuscript.edits import Edit
from thesis_cite.manuscript.masking import LIST_MARKER, Span

_LINE_ENDS = re.compile(r"(?:[ \t]*(?:\n|\Z))*")
# Pandoc's way to keep two lists, or a list and indented code, apart.
_DIVIDER = "<!-- -->"


def remove_blocks(text: str, spans: Iterable[Span]) -> Iterator[Edit]:
    """Each span goes with the blank lines after it."""
    merged: list[Span] = []
    for start, end in sorted(spans):
        end = match.end() if (match := _LINE_ENDS.match(text, end)) else end
        if merged and start <= merged[-1][1]:
            start, earlier = merged.pop()
            end = max(end, earlier)
        merged.append((start, end))
    for start, end in merged:
        last = len(text[:start].rstrip())
        if end == len(text):
            yield Edit(min(text.find("\n", last) + 1, start) if last else 0, end)
        elif last == 0:
            yield Edit(start, end)
        else:
            gap = "\n" * (text.count("\n", last, start) < 2 and not text.startswith(">", end))
            above = text[paragraph_at(text, last - 1)[0] : last]
            joins = _is_item(above) and _is_item(text[end : end + 20])
            yield Edit(start, end, f"{gap}{_DIVIDER}\n\n" if joins and text[start] == "[" else gap)


def _is_item(block: str) -> bool:
    return block.startswith((" ", "\t")) or bool(LIST_MARKER.match(block.partition("\n")[0] + "x"))

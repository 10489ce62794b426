"""Typed "[3]", "[3, p. 4]", "[1, 4-6]" and "[1]–[3]"."""

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass

from thesis_cite.manuscript.links import LINK_LABEL, fold

_NUMBERS = re.compile(
    r"\\?\[(?P<numbers>\d{1,3}(?:\s?(?:[,;–—]|--?)\s?\d{1,3}){0,60})"
    r"(?:,\s?(?P<suffix>[^\W\d]{1,9}\.?\s?\d[\w\s.,–-]{0,20}))?\\?\]"
    r"(?:\s?(?:[–—]|--?)\s?\\?\[(?P<last>\d{1,3})\\?\])?"
)
_NO_CITATION = re.compile(
    r"(?i)(?:(?<![\w'’])[^\W\d]|\w_\w*|\b(?:array|list|args|data|arr)"
    r"|(?:\b(?:interval+s?|range|vector|vektor|array|list|shape|bereich)(?: of| von)?|[=∈×])\s?)$"
)


@dataclass(frozen=True)
class Numbered:
    start: int
    end: int
    numbers: tuple[int, ...]
    suffix: str
    is_doubtful: bool
    """It may be an index or an interval."""


def find_numbered(running: str, text: str, link_labels: Container[str]) -> Iterator[Numbered]:
    """`running` is `text` with everything blanked that is not running text."""
    last_end = -1
    for match in _NUMBERS.finditer(running):
        start, end = match.span()
        is_label = text.endswith("]", 0, start) and start != last_end
        is_label &= not re.search(r"\[\^[^\[\]]*\]$", text[max(0, start - 60) : start])
        label = LINK_LABEL.match(text, end)
        is_link = match["numbers"] in link_labels or (label and fold(label[1]) in link_labels)
        if is_label or is_link or text.startswith(("(", "{."), end):
            continue
        last_end = end
        listed = match["numbers"] + (f"-{match['last']}" if match["last"] else "")
        ranges = [list(map(int, re.findall(r"\d+", part))) for part in re.split("[,;]", listed)]
        numbers = tuple(n for ends in ranges for n in range(ends[0], ends[-1] + 1))
        is_doubtful = any(len(ends) > 2 or ends[0] > ends[-1] for ends in ranges)
        is_doubtful |= bool(_NO_CITATION.search(text[max(0, start - 30) : start]))
        yield Numbered(start, end, numbers, match["suffix"] or "", is_doubtful)

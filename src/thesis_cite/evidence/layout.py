"""A page's lines, gathered into paragraphs."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise

from thesis_cite.evidence.pages import RAISED_DIGITS, Line, ends_sentence

_CAPTION = re.compile(
    r"(?i)(?:fig(?:ure|\.)?|tab(?:le|elle|\.)|abb(?:ildung|\.)|listing)"
    r" ?\d[\d.]*(?::| +(?-i:[A-Z]))"
)
_NOTE = re.compile(rf"[{RAISED_DIGITS}*†‡]+ ?\w|\d{{1,3}}\s*(?=[^\W\d])(?![a-zäöü])")


def body_size(lines: Iterable[Line]) -> float:
    """The size of most of the type, or of a larger type that is nearly as common."""
    sizes: Counter[float] = Counter()
    for line in lines:
        sizes[round(line.size * 2) / 2] += len(line.text)
    most = max(sizes.values(), default=0)
    return max((size for size, count in sizes.items() if count >= most / 2), default=1)


def is_caption(text: str) -> bool:
    return bool(_CAPTION.match(text))


def lay_out(lines: list[Line], body: float) -> tuple[str, frozenset[int]]:
    """The text with blank lines between paragraphs, and which of them are asides."""
    steps = Counter(round(b.y - a.y) for a, b in pairwise(lines) if 0 < b.y - a.y < 3 * body)
    pitch = max(max(steps, key=steps.__getitem__, default=0) / body, 1.2)
    blocks: list[list[Line]] = []
    for line in lines:
        if blocks and _goes_on(blocks[-1], line, pitch):
            blocks[-1].append(line)
        else:
            blocks.append([line])
    asides: set[int] = set()
    for index, block in enumerate(blocks):
        first = block[0]
        is_small = max(line.size for line in block) < 0.94 * body
        is_note = (index and _NOTE.match(first.text)) or first.text.isdecimal()
        if is_small or is_caption(first.text) or is_note:
            asides.add(index)
    return "\n\n".join("\n".join(line.text for line in block) for block in blocks), frozenset(
        asides
    )


def _goes_on(block: list[Line], line: Line, pitch: float) -> bool:
    last = block[-1]
    size, step = max(last.size, line.size), line.y - last.y
    if abs(line.size - last.size) > 0.06 * size or not -0.5 * size < step < 1.25 * pitch * size:
        return False
    if step > 0.5 * size and (line.left > last.right or line.right < last.left):
        return False
    if line.text[0] in RAISED_DIGITS or (line.depth is None and _NOTE.match(line.text)):
        return False
    if not ends_sentence(last.text):
        return True
    if line.text[0].islower():
        return not is_caption(block[0].text)
    width = max(line.right, *(other.right for other in block[-3:]))
    first_word = (line.right - line.left) * (len(line.text.split()[0]) + 2) / len(line.text)
    is_short = last.right + first_word + size < width
    return not is_short and line.left - last.left < 0.7 * size

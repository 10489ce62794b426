"""Knowing a citation again in a later text, by the words around it."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from rapidfuzz.distance import Indel

from thesis_cite.editing.threeway import CONFLICT
from thesis_cite.manuscript.keys import PANDOC_KEY

SIDES = ("ours", "theirs")
#: The share of its surroundings that a citation keeps if it is still the same one.
ALIKE = 0.75

_KEY = re.compile(rf"(?<![^\W_])cite\\?_\d+(?!\d)|(?<=@)(?<!\w@){PANDOC_KEY}")
_BLANK_LINE = re.compile(r"\n[ \t]*\n")
_NEAR, _FAR = 50, 400


class Mention(NamedTuple):
    """A key in a text. Other keys are left out of its surroundings, as they may change."""

    key: str
    file: str
    start: int
    end: int
    #: The side of a merge that wrote it, where that is known.
    side: str
    line: Sequence[str]
    near: Sequence[str]
    far: Sequence[str]


def find_mentions(
    file: str, text: str, side: str = "", keys: Collection[str] | None = None
) -> Iterator[Mention]:
    """Yield each of the keys in a text. Each half of a conflict is read without the other."""
    conflicts = list(CONFLICT.finditer(text)) if "<<<<<<<" in text else []
    for match in _KEY.finditer(text) if keys is None else _find(keys, text):
        key, (start, end) = match[0].replace("\\", ""), match.span()
        if keys is not None and key not in keys:
            continue
        before, after, wrote = text[max(start - _FAR, 0) : start], text[end : end + _FAR], side
        for conflict in (c for c in conflicts if c.start() <= start < c.end()):
            wrote = SIDES[start >= conflict.start("theirs")]
            before = (text[: conflict.start()] + text[conflict.start(wrote) : start])[-_FAR:]
            after = (text[end : conflict.end(wrote)] + text[conflict.end() :])[:_FAR]
        before, after = _KEY.sub("", before), _KEY.sub("", after)
        line = before.rpartition("\n")[2], after.partition("\n")[0]
        near = (
            " ".join(_BLANK_LINE.split(before)[-1].split())[-_NEAR:],
            " ".join(_BLANK_LINE.split(after)[0].split())[: _NEAR // 2],
        )
        yield Mention(key, file, start, end, wrote, line, near, (before, after))


def _find(keys: Collection[str], text: str) -> Iterator[re.Match[str]]:
    """Search for a few keys, which is much faster than to search for any."""
    spelled = "|".join(re.escape(key).replace("_", r"\\?_") for key in keys)
    for found in re.finditer(spelled, text) if keys else ():
        if match := _KEY.match(text, found.start()):
            yield match


def likeness(old: Mention, new: Mention) -> float:
    if new.side not in ("", old.side):
        return 0
    if old.file == new.file and tuple(old.line) == tuple(new.line):
        return 1
    return _share(old.near, new.near)


def trace(
    olds: Iterable[Mention], news: Sequence[Mention], least: float = ALIKE
) -> Iterator[tuple[Mention, Mention]]:
    """Pair each old mention with the one that it has become, the likest first."""
    scored = [
        ((score, old.file == new.file, _share(old.far, new.far), old.key == new.key), old, new)
        for old in olds
        for new in news
        if (score := likeness(old, new)) >= least
    ]
    taken: set[int] = set()
    for _, old, new in sorted(scored, key=lambda row: row[0], reverse=True):
        if taken.isdisjoint((id(old), id(new))):
            taken |= {id(old), id(new)}
            yield old, new


def _share(one: Sequence[str], other: Sequence[str]) -> float:
    length = sum(map(len, (*one, *other)))
    return sum(map(Indel.similarity, one, other)) / length if length else 0

"""Joining two changes to one text, and reading the conflicts that git has left in one."""

import re
from collections.abc import Iterator
from itertools import accumulate, groupby, pairwise

from rapidfuzz.distance import Indel

from thesis_cite.markdown.edits import Edit, apply_edits

CONFLICT = re.compile(
    r"(?ms)^<{7}(?: [^\n]*)?\n(?P<ours>.*?)(?:^\|{7}(?: [^\n]*)?\n.*?)?"
    r"^={7}\n(?P<theirs>.*?)^>{7}(?: [^\n]*)?$\n?"
)

_LINE = re.compile(r".*\n|.+")
_WORD = re.compile(r"\w+|\W")


class Overlap(Exception):
    """Both changes touch the same words."""


def taking(side: str, text: str) -> str:
    """Return the text with "ours" or "theirs" in place of each conflict."""
    return CONFLICT.sub(lambda conflict: conflict[side], text)


def merge_texts(base: str, ours: str, theirs: str) -> str:
    """Return the base with the changes of both. Raise Overlap if they cannot both be made."""
    if base in (ours, theirs):
        return theirs if base == ours else ours
    edits = list(dict.fromkeys([*_word_edits(base, ours), *_word_edits(base, theirs)]))
    spans = sorted((edit.start, edit.end) for edit in edits)
    if any(start < end for (_, end), (start, _) in pairwise(spans)):
        raise Overlap
    return apply_edits(base, edits)


def _word_edits(old: str, new: str) -> Iterator[Edit]:
    for start, end, text in _edits(old, new, _LINE):
        for edit in _edits(old[start:end], text, _WORD):
            yield Edit(start + edit.start, start + edit.end, edit.text)


def _edits(old: str, new: str, unit: re.Pattern[str]) -> Iterator[Edit]:
    before, after = unit.findall(old), unit.findall(new)
    offsets = list(accumulate(map(len, before), initial=0))
    for is_equal, group in groupby(Indel.opcodes(before, after), lambda step: step.tag == "equal"):
        if not is_equal:
            steps = list(group)
            text = "".join(after[steps[0].dest_start : steps[-1].dest_end])
            yield Edit(offsets[steps[0].src_start], offsets[steps[-1].src_end], text)

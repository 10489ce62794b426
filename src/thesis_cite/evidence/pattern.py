"""A quote as something to look for: its words, and the changes that the writer has marked."""

import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import accumulate

from thesis_cite.evidence.spelling import clean
from thesis_cite.evidence.tokens import letters, tokenise

#: How many of the source's words an ellipsis may stand for.
MAX_OMITTED = 300
#: How many more than its own an insertion may replace.
MAX_REPLACED = 8

_WORDS_OF_A_NUMBER = 3
_DOTS = r"(?:…|\. ?\. ?\.(?: ?\.)?)"
_CHANGE = re.compile(
    rf"(?P<omission>\[ ?{_DOTS} ?\]|\( ?{_DOTS} ?\)|{_DOTS})"
    r"|(?P<word>(?<![^\W\d])(?:[^\W\d]+\[[^\W\d]{0,6}\]|\[[^\W\d]{0,6}\](?=[^\W\d]))"
    r"(?:[^\W\d]|\[[^\W\d]{0,6}\])*)"
    r"|(?P<insertion>\[[^\[\]]*\]|\((?i:sic)!?\))"
)
_YEAR = re.compile(r"\[[12]\d{3}\]")


@dataclass(frozen=True)
class Gap:
    """From here to `end`, the quote may differ from the source."""

    end: int
    most: int = 0
    """Of the source's tokens that it passes."""
    word: re.Pattern[str] | None = None
    """It stands for one word of this form, as `walk[s]` does."""
    is_number: bool = False
    """`[3]` may stand for "three", but not for another number."""


@dataclass(frozen=True)
class Pattern:
    keys: str
    """Those of its tokens, joined. `|` holds the place of a change that has none."""
    gaps: dict[int, list[Gap]]
    runs: list[str]
    """The letters between the changes."""


def pattern_of(quote: str) -> Pattern:
    text = _trimmed(" ".join(clean(quote).replace("\xad", "").split()))
    changes = list(_CHANGE.finditer(text))
    if not _has_words(_CHANGE.sub(lambda match: match["word"] or "", text)):
        changes = []
    tokens = tokenise(text)
    keys = list(tokens.keys)
    spans = [(tokens.index_at(match.start()), tokens.index_at(match.end())) for match in changes]
    # Each change is followed by `|`, so that an empty one has a width too.
    ends = [0] * (len(keys) + 1)
    for _, after in spans:
        ends[after] += 1
    pieces = ["|" * count + key for count, key in zip(ends, [*keys, ""], strict=True)]
    offsets = [0, *accumulate(map(len, pieces))]
    gaps: defaultdict[int, list[Gap]] = defaultdict(list)
    passed = [0] * len(ends)
    for match, (first, after) in zip(changes, spans, strict=True):
        start = offsets[first] + (passed[first] if first == after else ends[first])
        passed[after] += 1
        end = offsets[after] + passed[after]
        gaps[start].append(_gap(match, end, after - first))
        gaps[end - 1].append(Gap(end))
    for index in tokens.loose:
        gaps[offsets[index] + ends[index]].append(Gap(offsets[index + 1]))
    cuts = [0, *(edge for match in changes for edge in match.span()), len(text)]
    runs = [letters(text[start:end]) for start, end in zip(cuts[::2], cuts[1::2], strict=True)]
    return Pattern("".join(pieces), dict(gaps), runs)


def _has_words(text: str) -> bool:
    return any(map(str.isalnum, text))


def _trimmed(text: str) -> str:
    """Without the omissions and insertions at its ends, which say nothing about the source."""

    def blank(match: re.Match[str]) -> str:
        return match[0] if match["word"] or _is_number(match[0]) else " " * len(match[0])

    bare = _CHANGE.sub(blank, text)
    kept = tokenise(bare).spans
    if not _has_words(bare) or not kept:
        return text
    start, end = kept[0][0], kept[-1][1]
    return bare[:start] + text[start:end] + bare[end:]


def _is_number(text: str) -> bool:
    return _has_words(text) and not any(map(str.isalpha, text)) and not _YEAR.fullmatch(text)


def _gap(match: re.Match[str], end: int, count: int) -> Gap:
    if match["omission"]:
        return Gap(end, MAX_OMITTED)
    if match["insertion"] and _is_number(match[0]):
        sides = (match.string[: match.start()], match.string[match.end() :])
        return Gap(end, _WORDS_OF_A_NUMBER * all(map(_has_words, sides)), is_number=True)
    if match["insertion"]:
        return Gap(end, MAX_REPLACED + count)
    form = ""
    for index, part in enumerate(re.split(r"[\[\]]", match[0])):
        if index % 2 == 0:
            form += re.escape(letters(part))
        else:
            # At a word's start only its case changes: `[A]ble` is not "unable".
            form += r"\w{0,5}" if form else f"(?:{re.escape(letters(part))})?"
    return Gap(end, word=re.compile(form))

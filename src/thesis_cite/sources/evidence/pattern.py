"""A quote as something to look for: its words, and the changes that the writer marked."""

import re
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import accumulate

from thesis_cite.sources.fulltext.pages import RAISED_DIGITS, clean

_RAISED = f"[{RAISED_DIGITS}]"
_LOWERED = str.maketrans("₀₁₂₃₄₅₆₇₈₉", "0123456789")
# Scripts without spaces: each sign is a word.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
# `\w` leaves out vowel signs. ʼ and ʻ count as letters, but stand for apostrophes.
_LETTER = rf"(?:[^\W\d_{RAISED_DIGITS}{_UNSPACED}ʼʻˆˇ]|[\u0300-\u036f\u0900-\u0963\u0980-\u0dff])"
_DASH = "[-‐‑‒–—−⁻]"
_TOKEN = re.compile(
    rf"(?P<word>{_LETTER}+|[{_UNSPACED}])"
    rf"|(?P<number>\d+|{_RAISED}+)"
    rf"|(?P<inner>(?<=\d)(?:[.,:/]|{_DASH})(?=\d))"
    rf"|(?P<sign>(?<![\w)\]%])[-‐‑‒–](?=\.?\d)|−(?= ?\.?\d)|(?<!{_RAISED})⁻(?={_RAISED})"
    r"|(?<![\w.)\]\"'”’“])\.(?=\d))"
    rf"|(?P<loose>{_DASH}(?= ?(?:\d|{_RAISED}))|(?:(?<=\d)|(?<=\d )|(?<={_RAISED}))[.,:/]"
    rf"(?= ?(?:\d|{_RAISED})))"
    r"|(?P<symbol>[<>=≤≥⩽⩾≠≈±+×%‰$€£¥§&])"
)
_NUMBERS = r"\d{1,3}(?: ?[,;–-] ?\d{1,3})*"
_MARK = re.compile(
    rf"\[ ?{_NUMBERS} ?\]|\({_NUMBERS}\)"
    # Not the exponent of a number, a variable or a unit.
    rf"|(?<!\b\d)(?<!\b\d\d)(?<!\b[a-zA-Z])(?<!\b[ckm]m)(?<![⁻{RAISED_DIGITS}])"
    rf"{_RAISED}+(?:[,⁻–] ?{_RAISED}+)*"
    # Plain text sets a note's mark on the line.
    r"|(?<=[a-zäöüßé]{4})[.,;:!?\"'”’“)]{0,3}\d{1,3}(?:[,–]\d{1,3})*(?![\w%]|[.,]\d)"
)
_SAME = {"&": "and", "⩽": "<=", "⩾": ">=", "≤": "<=", "≥": ">=", "±": "+-", "×": "x"}
_NEGATING = frozenset("non un in anti nicht".split())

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


@dataclass
class Tokens:
    keys: list[str] = field(default_factory=list)
    spans: list[tuple[int, int]] = field(default_factory=list)
    bound: set[int] = field(default_factory=set)
    """Those that form one word or number with the one before: no quote begins or ends between."""
    loose: set[int] = field(default_factory=set)
    """Dashes and commas beside numbers, which spacing alone tells from a part of the number."""
    marks: dict[int, int] = field(default_factory=dict)
    """The first token of each footnote mark or numeric citation, and the token after it."""

    def index_at(self, offset: int) -> int:
        """Return the index of the first token that begins at this offset or later."""
        return bisect_left(self.spans, (offset, 0))


def tokenise(text: str) -> Tokens:
    """Split one line into tokens. It must have been through `pages.clean`."""
    text = text.translate(_LOWERED)
    tokens = Tokens()
    last_kind, last_end = "", -2
    for index, match in enumerate(_TOKEN.finditer(text)):
        kind, (start, end) = match.lastgroup or "", match.span()
        key = _key(match[0], kind)
        if kind == "loose":
            tokens.loose.add(index)
        elif start == last_end or last_kind == "sign":
            is_word = last_kind == kind == "word"
            if not is_word and not {kind, last_kind} & {"symbol", "loose"}:
                tokens.bound.add(index)
        elif start == last_end + 1 and kind == "word":
            between = text[last_end]
            if (between in "-‐‑" and tokens.keys[-1] in _NEGATING) or (
                between in "'’ʼ" and key == "t"
            ):
                tokens.bound.add(index)
        tokens.keys.append(key)
        tokens.spans.append((start, end))
        last_kind, last_end = kind, end
    for mark in _MARK.finditer(text):
        first, after = tokens.index_at(mark.start()), tokens.index_at(mark.end())
        tokens.marks[first] = after
        tokens.bound -= {first, after}
    return tokens


@lru_cache(maxsize=100_000)
def _key(text: str, kind: str) -> str:
    """Return the form in which a token is compared.

    `#` begins each group of three digits, so that 10 000 is 10000 but 1 5 is not 15.
    """
    if kind == "word":
        return unicodedata.normalize("NFKC", text).casefold()
    if kind == "number":
        digits = unicodedata.normalize("NFKC", text)
        ends = range(len(digits) % 3 or 3, len(digits) + 1, 3)
        return "".join("#" + digits[max(end - 3, 0) : end] for end in ends)
    if re.fullmatch(_DASH, text):
        return "-"
    return _SAME.get(text, text)


def letters(text: str) -> str:
    """Return the letters of the text's keys alone, for a quick look at a whole book."""
    folded = unicodedata.normalize("NFKC", text).casefold().replace("&", "and").replace("×", "x")
    return re.sub(r"[\W\d_ʼʻˆˇ]+", "", folded)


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
    """Remove the omissions and insertions at a quote's ends, which say nothing about the source."""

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

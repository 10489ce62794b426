"""Text as the words, numbers and signs that a quote must share with its source."""

import re
import unicodedata
from bisect import bisect_left
from dataclasses import dataclass, field
from functools import lru_cache

from thesis_cite.evidence.pages import RAISED_DIGITS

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
        """Of the first token that begins at this offset or later."""
        return bisect_left(self.spans, (offset, 0))


def tokenise(text: str) -> Tokens:
    """The text is one line, and has been through `spelling.clean`."""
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
    """`#` begins each group of three digits, so that 10 000 is 10000 but 1 5 is not 15."""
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
    """The letters of the text's keys alone, for a quick look at a whole book."""
    folded = unicodedata.normalize("NFKC", text).casefold().replace("&", "and").replace("×", "x")
    return re.sub(r"[\W\d_ʼʻˆˇ]+", "", folded)

"""Undoing what typesetting does to words: ligatures, loose accents and hyphenation."""

import re
import unicodedata
from collections.abc import Sequence

from thesis_cite.evidence.pages import SOFT_HYPHEN

#: Each accent that stands by itself, and its combining form.
ACCENTS = dict(
    zip(
        "¨´`ˆ˜ˇ¸˚˘˝¯",
        "\u0308\u0301\u0300\u0302\u0303\u030c\u0327\u030a\u0306\u030b\u0304",
        strict=True,
    )
)

_UNSEEN = re.compile("[\x00-\x08\x0b-\x1f\x7f\u200b-\u200f\u2060\ufeff\ufffe\uffff\ud800-\udfff]")
_LIGATURE = re.compile("[\ufb00-\ufb06]")
# People type ´ and ` for an apostrophe, so those two count only with a vowel inside a word.
_LOOSE_ACCENT = re.compile(
    r"(?i)(¨|˝)([aeıiou])|(?<=\w)(´|`)([aeıiou])|(ˆ|˜|ˇ|¸|˚|˘)([a-zı])|([aou])(¨)"
)
# Springer's fonts give these two for opening and closing quotation marks.
_MISREAD_QUOTES = re.compile(r"(?<![^\s(])B(\w[^\^B]{1,150}[\w.,?])\^(?=[\s.,;:)]|$)")
_BREAK = re.compile(rf"(?<![^\W_])([^\W_]+)[-‐{SOFT_HYPHEN}][ \t]*\n[ \t]*([^\W_]+)")
_WORD = re.compile(r"[^\W_]+(?:-[^\W_]+)*")
_AFTER_SUSPENDED_HYPHEN = frozenset("and or und oder bzw sowie".split())
_UNREADABLE = re.compile("[\x00-\x08\x0e-\x1f\x80-\x9f\ue000-\uf8ff\ufffd]")


def clean(text: str) -> str:
    """With plain letters for ligatures, and with composed accents."""
    text = _UNSEEN.sub("", text)
    text = _LIGATURE.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
    if any(accent in text for accent in ACCENTS):
        text = _LOOSE_ACCENT.sub(_compose, text)
    if "ı" in text:
        text = re.sub("ı(?=[\u0300-\u036f])", "i", text)
    if "^" in text:
        text = _MISREAD_QUOTES.sub(r"“\1”", text)
    return unicodedata.normalize("NFC", text)


def _compose(match: re.Match[str]) -> str:
    letter, accent = sorted(match[0], key=ACCENTS.__contains__)
    return letter.replace("ı", "i") + ACCENTS[accent]


def mark_hyphenation(texts: Sequence[str]) -> list[str]:
    """Makes a hyphen at a line's end soft, unless the rest of the document spells it out."""
    words = {word for text in texts for word in _WORD.findall(_BREAK.sub(" ", text).lower())}
    compounds = [word.split("-") for word in words if "-" in word]
    heads = {part for parts in compounds for part in parts[:-1]}
    tails = {part for parts in compounds for part in parts[1:]}
    words |= heads | tails

    def mark(match: re.Match[str]) -> str:
        head, tail = match[1].lower(), match[2].lower()
        if head + tail in words and head[-1].isalpha():
            return f"{match[1]}{SOFT_HYPHEN}\n{match[2]}"
        if tail in _AFTER_SUSPENDED_HYPHEN and (tail != "or" or head in words):
            return f"{match[1]}- {match[2]}"
        is_real = (
            not (head[-1] + tail[0]).isalpha()
            or match[1][-1].isupper() != match[2][0].isupper()
            or (head in heads and tail in words and len(tail) > 2)
            or (tail in tails and head in words and len(head) > 2)
        )
        return f"{match[1]}{'-' if is_real else SOFT_HYPHEN}\n{match[2]}"

    return [_BREAK.sub(mark, text) for text in texts]


def lacks_ligatures(texts: Sequence[str]) -> bool:
    """Whether a font gives other signs for fi and fl: no long text does without them."""
    text = " ".join(texts)
    is_long = len(re.findall(r"\b(?:the|und)\b", text)) > 200
    return is_long and len(re.findall("f[il]", text)) * 20_000 < len(text)


def is_garbled(text: str) -> bool:
    """Whether the page's fonts do not say which letters they draw."""
    signs = "".join(text.split())
    if len(signs) < 100:
        return False
    words = re.findall(r"[A-Za-z]{4,}", text)
    unspeakable = sum(not re.search("(?i)[aeiouy]", word) for word in words)
    odd = len(re.findall(r"[!#$%&*+@^~\\]", signs))
    return (
        len(_UNREADABLE.findall(signs)) > 0.1 * len(signs)
        or unspeakable > max(10, 0.25 * len(words))
        or (odd > 0.25 * len(signs) and len(words) < 10)
    )

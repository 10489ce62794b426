"""A source's text page by page, in paragraphs, with what typesetting did to its words undone."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from thesis_cite.core.regex import regex

SOFT_HYPHEN = "\xad"
#: Stands between the cells of a table.
BORDER = "│"
#: A sentence may resume this many pages on, after pages of figures.
PAGES_AHEAD = 3
RAISED_DIGITS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
RAISED = str.maketrans("0123456789-−–", RAISED_DIGITS + "⁻⁻⁻")
#: Matches at the end of a sentence, with the quotation marks and note marks that follow it.
SENTENCE_END = rf"[.!?…。][\"'“”‘’«»)\]]*(?:[{RAISED_DIGITS}][{RAISED_DIGITS},–]*)?"

_CLOSED = regex(SENTENCE_END + r"\s*$")
_PARAGRAPH_BREAK = regex(r"\n\s*\n")
_DASH_AT_LINE_END = regex(r"(?<=\S[-‐–—])\n")

_CAPTION = regex(
    r"(?i)(?:fig(?:ure|\.)?|tab(?:le|elle|\.)|abb(?:ildung|\.)|listing)"
    r" ?\d[\d.]*(?::| +(?-i:[A-Z]))"
)
_COUNTED = regex(r"[\u3040-\u9fff]{1,3}|[^\W\d_\u3040-\u9fff][^\s\u3040-\u9fff]*")

#: Each accent that stands by itself, and its combining form.
ACCENTS = dict(
    zip(
        "¨´`ˆ˜ˇ¸˚˘˝¯",
        "\u0308\u0301\u0300\u0302\u0303\u030c\u0327\u030a\u0306\u030b\u0304",
        strict=True,
    )
)

_UNSEEN = regex("[\x00-\x08\x0b-\x1f\x7f\u200b-\u200f\u2060\ufeff\ufffe\uffff\ud800-\udfff]")
_LIGATURE = regex("[\ufb00-\ufb06]")
# People type ´ and ` for an apostrophe, so those two count only with a vowel inside a word.
_LOOSE_ACCENT = regex(
    r"(?i)(¨|˝)([aeıiou])|(?<=\w)(´|`)([aeıiou])|(ˆ|˜|ˇ|¸|˚|˘)([a-zı])|([aou])(¨)"
)
# Springer's fonts give these two for opening and closing quotation marks.
_MISREAD_QUOTES = regex(r"(?<![^\s(])B(\w[^\^B]{1,150}[\w.,?])\^(?=[\s.,;:)]|$)")
_BREAK = regex(rf"(?<![^\W_])([^\W_]+)[-‐{SOFT_HYPHEN}][ \t]*\n[ \t]*([^\W_]+)")
_WORD = regex(r"[^\W_]+(?:-[^\W_]+)*")
_AFTER_SUSPENDED_HYPHEN = frozenset("and or und oder bzw sowie".split())
_SPLIT_LIGATURE = regex(r"\b([^\W\d_]*f[fil]) ([a-zäöüß]+)")
_NO_WORD = regex(r"(?:in|un|co)?(?:e|a|su|di)ff|\w*(?:fl|[deflnor]fi|[cdlnprstu]ifi)|fi")
_AFTER_A_WORD = frozenset(
    "a an and are as at by for from had has in is of on or that the to was were with".split()
)
_UNREADABLE = regex("[\x00-\x08\x0e-\x1f\x80-\x9f\ue000-\uf8ff\ufffd]")


class TextKind(StrEnum):
    PDF = "pdf"
    TEXT = "text"
    ABSTRACT = "abstract"
    NOTES = "notes"


class PageLine(NamedTuple):
    """Holds a line and its place on the page.

    Lengths are in points. A tab in the text stands for a wide gap, or a cell's border.
    """

    text: str
    left: float
    right: float
    y: float
    """Of the baseline, from the top."""
    size: float
    depth: float | None = None
    """`y` as a share of the page's height. None in a text file."""


class Sheet(NamedTuple):
    """A page as the file has it."""

    lines: list[PageLine]
    label: str = ""
    is_unread: bool = False
    """It shows more than its lines hold: it is a scan, or its fonts name no letters."""
    is_ocr: bool = False


@dataclass(frozen=True)
class Page:
    text: str
    """Without running heads, feet and page numbers. Blank lines part its paragraphs."""
    sheet: int | None = None
    """The physical page, from 1. None in a text without pages."""
    printed: str | None = None
    """Arabic or lower-case roman, and None unless it is known firmly."""
    asides: frozenset[int] = frozenset()
    """The paragraphs, from 0, that the main text runs past: footnotes, captions, tables."""
    links: tuple[tuple[int, ...], ...] = ()
    """For each paragraph, how many paragraphs further on its text may go on.

    Empty in a text without a layout, which is read straight through.
    """
    is_ocr: bool = False
    """The text was recognised in a picture, by us or by the file's maker, and may be misread."""


@dataclass(frozen=True)
class FullText:
    key: str
    kind: TextKind
    path: Path | None
    pages: tuple[Page, ...]
    is_partial: bool = False
    """Some of the work cannot be read here, so the lack of a passage proves nothing."""
    is_ocr: bool = False
    """Some pages were read by OCR. Such a text is also partial."""


def paragraphs(text: str) -> list[str]:
    """Return the paragraphs, each on one line and de-hyphenated."""
    return [line for part in _PARAGRAPH_BREAK.split(text) if (line := _one_line(part))]


def ends_sentence(text: str) -> bool:
    return bool(_CLOSED.search(text[-30:]))


def _one_line(text: str) -> str:
    text = text.strip()
    if text.endswith(SOFT_HYPHEN):
        text = text[:-1] + "-"
    text = text.replace(SOFT_HYPHEN + "\n", "").replace(SOFT_HYPHEN, "")
    return " ".join(_DASH_AT_LINE_END.sub("", text).split())


def is_continuation(text: str) -> bool:
    """Return whether a text begins with a letter that is no capital."""
    first = text.lstrip("(“‘„\"'")[:1]
    return first.isalpha() and not first.isupper()


def word_count(text: str) -> int:
    """Count the words, without numbers. In Chinese and Japanese, three signs count as one."""
    return len(_COUNTED.findall(text))


def is_caption(text: str) -> bool:
    return bool(_CAPTION.match(text))


def clean(text: str) -> str:
    """Return text with plain letters for ligatures, and with composed accents."""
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
    """Make a hyphen at a line's end soft, unless the rest of the document spells it out."""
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


def mend_ligatures(texts: Sequence[str]) -> list[str]:
    """Close the space that some files have after a ligature, as in "eff ective"."""
    if not any(map(_SPLIT_LIGATURE.search, texts)):
        return list(texts)
    words = {
        word for text in texts for word in _WORD.findall(_SPLIT_LIGATURE.sub(" ", text).lower())
    }

    def mend(match: re.Match[str]) -> str:
        head, tail = match[1].lower(), match[2]
        is_word = head not in ("fi", "fl") and (tail in words or tail in _AFTER_A_WORD)
        is_split = not is_word and (head + tail in words or _NO_WORD.fullmatch(head))
        return match[1] + tail if is_split else match[0]

    return [_SPLIT_LIGATURE.sub(mend, text) for text in texts]


def lacks_ligatures(texts: Sequence[str]) -> bool:
    """Return whether a font gives other signs for fi and fl: no long text does without them."""
    text = " ".join(texts)
    is_long = len(re.findall(r"\b(?:the|und)\b", text)) > 200
    return is_long and len(re.findall("f[il]", text)) * 20_000 < len(text)


def is_garbled(text: str) -> bool:
    """Return whether the page's fonts do not say which letters they draw."""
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

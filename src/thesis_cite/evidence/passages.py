"""A source's text in pieces that are short enough to search, to judge and to show."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from thesis_cite.evidence.pages import FullText, Kind, Page, paragraphs
from thesis_cite.evidence.terms import STOP_WORDS, words
from thesis_cite.manuscript import prose
from thesis_cite.storage.text import encodable

USUAL_WORDS = 150
MAX_WORDS = 180

# A run without gaps, as in Chinese, counts as several words.
_WORD = re.compile(r"\S{1,25}")
_PARAGRAPH = re.compile(r"(?:[^\n]+\n?)+")
_LIST_HEADING = re.compile(
    r"(?im)^[#*\d. \t]{0,12}(?=(?-i:[A-Z]))"
    r"(?:(?:list of |cited )?references?(?: list| cited| and notes)?"
    r"|(?:select(?:ed)? )?bibliogra(?:ph|f)\w+|(?:works|literature) cited|références|referen[zc]\w+"
    r"|(?:(?:literatur|quellen)-? und )?(?:literatur|quellen)(?:verzeichnis|angaben)?)[*: \t\r]*$"
)
_DATED = re.compile(r"\b(?:1[5-9]|20)\d\d[a-z]?\b|https?:|^\[\d+\] ")
# Prose has 35 to 55% of them, a list of references 5 to 20%.
_STOP_WORDS_IN_PROSE = 0.27
_STOP_WORDS_AFTER_A_NAME = 0.42
_OPENS_WITH_A_NAME = re.compile(r"[\w'’-]+(?: [\w'’-]+)?, [A-ZÀ-Þ]|\[\d+\] |[—–]")
_SCRAP = 25
_PROSE_AFTER_A_LIST = 300


@dataclass(frozen=True)
class Passage:
    key: str
    kind: Kind
    text: str
    """A stretch of its page's `reading_text`."""
    page: str | None
    """The printed number, where it is known."""
    sheet: int | None


def passages_of(source: FullText) -> list[Passage]:
    """In reading order, without the source's own lists of references."""
    return [
        Passage(source.key, source.kind, text, page.printed, page.sheet)
        for page, stretch in _stretches(source.pages)
        # Text out of a PDF can hold half of a surrogate pair, which SQLite refuses.
        for text in _pieces(encodable(stretch))
    ]


def sentences(text: str) -> list[str]:
    """With the space that follows each, so that they add up to the text."""
    cuts = [
        end
        for paragraph in _PARAGRAPH.finditer(text)
        for _, end in prose.sentences(text, *paragraph.span())
    ]
    starts = [word.start() for cut in cuts if (word := _WORD.search(text, cut))]
    return [text[start:end] for start, end in pairwise([0, *starts, len(text)]) if start < end]


def _stretches(pages: Sequence[Page]) -> Iterator[tuple[Page, str]]:
    """A list begins at its heading, and ends where prose goes on: a book has one a chapter."""
    prose_to_come, was_listed = 0, False
    for page in pages:
        for number, part in enumerate(_LIST_HEADING.split(page.text)):
            if number:
                prose_to_come, was_listed = _PROSE_AFTER_A_LIST, False
            kept: list[str] = []
            for paragraph in paragraphs(part):
                length = len(paragraph.split())
                is_entry = prose_to_come > 0 and _is_reference(paragraph)
                was_listed = is_entry or (was_listed and length < _SCRAP)
                if was_listed:
                    yield page, "\n\n".join(kept)
                    prose_to_come, kept = _PROSE_AFTER_A_LIST, []
                else:
                    prose_to_come -= length
                    kept.append(paragraph)
            yield page, "\n\n".join(kept)


def _pieces(text: str) -> Iterator[str]:
    """Of about equal length, so that a page does not end in a scrap."""
    units = [unit for sentence in sentences(text) for unit in _bounded(sentence)]
    left = sum(size for _, size in units)
    piece, length = "", 0
    for unit, size in units:
        aim = left / max(round(left / USUAL_WORDS), -(-left // MAX_WORDS))
        if length and (length + size > MAX_WORDS or length + size / 2 > aim):
            yield piece.strip()
            piece, length, left = "", 0, left - length
        piece, length = piece + unit, length + size
    if piece:
        yield piece.strip()


def _bounded(sentence: str) -> Iterator[tuple[str, int]]:
    """With the number of words. A table has no full stops, so it is cut anywhere."""
    starts = [word.start() for word in _WORD.finditer(sentence)]
    step = MAX_WORDS if len(starts) <= MAX_WORDS else USUAL_WORDS // 5
    for index in range(0, len(starts), step):
        end = starts[index + step] if index + step < len(starts) else None
        yield sentence[starts[index] : end], min(step, len(starts) - index)


def _is_reference(paragraph: str) -> bool:
    # Single letters are initials here, not articles.
    found = [word for word in words(paragraph) if len(word) > 1]
    share = sum(word in STOP_WORDS for word in found) / max(len(found), 1)
    least = (
        _STOP_WORDS_AFTER_A_NAME if _OPENS_WITH_A_NAME.match(paragraph) else _STOP_WORDS_IN_PROSE
    )
    return share < least and bool(_DATED.search(paragraph))

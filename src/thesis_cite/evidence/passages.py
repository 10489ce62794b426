"""A source's text in pieces that are short enough to search, to judge and to show."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from thesis_cite.evidence.pages import FullText, Kind, Page, reading_text
from thesis_cite.evidence.terms import STOP_WORDS, words

USUAL_WORDS = 150
MAX_WORDS = 180

# A run without gaps, as in Chinese, counts as several words.
_WORD = re.compile(r"\S{1,25}")
_STOP = re.compile(r"""(?:(?<=[^\s.])[.!?…]{1,3}["'”“’‘»«)\]]{0,3}\s+|[。！？]\s*|\n\n)(?=\S)""")
_ABBREVIATION = re.compile(
    r"(?i)(?<![\w-])(?:[^\W\d]|abb|al|approx|bd|bspw|bzw|ca|cf|dr|ebd|eds?|eqs?|figs?|ggf|hrsg|inkl"
    r"|kap|mio|mrd|mrs?|nr|pp|prof|sog|st|tab|vgl|vol|vs)\.\s+$"
    r"|\d\. (?=jahrh|jh|aufl|januar|februar|märz|april|mai\b|ju[nl]i|august|\w+[mo]ber\b)"
)
_LIST_HEADING = re.compile(
    r"(?im)^[#*\d. \t]{0,12}(?:(?:list of |cited )?references?(?: list| cited| and notes)?"
    r"|(?:select(?:ed)? )?bibliogra(?:ph|f)\w+|(?:works|literature) cited|références|referen[zc]\w+"
    r"|(?:(?:literatur|quellen)-? und )?(?:literatur|quellen)(?:verzeichnis|angaben)?)[*: \t\r]*$"
)
_DATED = re.compile(r"\b(?:1[5-9]|20)\d\d[a-z]?\b|https?:")
# Prose has 35 to 55% of them, a list of references 5 to 20%.
_STOP_WORDS_IN_PROSE = 0.27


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
    passages = []
    # A book may have a list after each chapter, and one stray piece of prose does not end a list.
    patience = 0
    for page in source.pages:
        for number, part in enumerate(_LIST_HEADING.split(page.text)):
            patience = 2 if number else patience
            for text in _pieces(replace(page, text=part)):
                if patience and _lists_references(text):
                    patience = 2
                    continue
                patience = max(patience - 1, 0)
                passages.append(Passage(source.key, source.kind, text, page.printed, page.sheet))
    return passages


def sentences(text: str) -> list[str]:
    """With the space that follows each, so that they add up to the text."""
    cuts = [stop.end() for stop in _STOP.finditer(text) if _ends_sentence(text, stop)]
    return [text[start:end] for start, end in pairwise([0, *cuts, len(text)]) if start < end]


def _ends_sentence(text: str, stop: re.Match[str]) -> bool:
    end = stop.end()
    if text[end].islower():
        return False
    before = max(stop.start() - 8, 0)
    short = _ABBREVIATION.search(text, before, end) or _ABBREVIATION.match(
        text, max(stop.start() - 1, 0)
    )
    return "\n" in stop[0] or not short


def _pieces(page: Page) -> Iterator[str]:
    """Of about equal length, so that a page does not end in a scrap."""
    # Text out of a PDF can hold half of a surrogate pair, which SQLite and tokenizers refuse.
    text = reading_text(page).encode(errors="replace").decode()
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


def _lists_references(text: str) -> bool:
    # Single letters are initials here, not articles.
    found = [word for word in words(text) if len(word) > 1]
    share = sum(word in STOP_WORDS for word in found) / max(len(found), 1)
    return share < _STOP_WORDS_IN_PROSE and bool(_DATED.search(text))

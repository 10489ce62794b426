"""Finding a quote in a source's text."""

import re
from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate

from rapidfuzz import fuzz

from thesis_cite.evidence.matching import Document, Path
from thesis_cite.evidence.pages import FullText, Page, ends_sentence, reading_text
from thesis_cite.evidence.pattern import Pattern, pattern_of
from thesis_cite.manuscript.prose import sentences

__all__ = ["Hit", "Search", "find_quote", "reading_text"]

_CONTEXT = 600
_PIECES = 24
_NEAR_BLOCKS = 6
_LONGEST_COMPARED = 2000

_document = lru_cache(maxsize=8)(Document)


@dataclass(frozen=True)
class Hit:
    passage: str
    """The source's own words, on one line."""
    context: str
    """The passage with the rest of its sentences."""
    pages: tuple[Page, ...]
    likeness: float
    """From 0 to 100."""


@dataclass(frozen=True)
class Search:
    found: tuple[Hit, ...]
    """Every exact occurrence."""
    nearest: Hit | None = None
    """Only when nothing was found, and the text holds something like it."""


def find_quote(text: FullText, quote: str) -> Search:
    """The quote is plain text, without its outer quotation marks."""
    document, pattern = _document(text.pages), pattern_of(quote)
    if not pattern.keys:
        return Search(())
    if paths := document.paths(pattern):
        return Search(tuple(_hit(document, path, 100) for path in paths))
    return Search((), _nearest(document, pattern))


def _nearest(document: Document, pattern: Pattern) -> Hit | None:
    whole = "".join(pattern.runs)[:_LONGEST_COMPARED]
    size = max(min(len(whole) // 4, 8), 3)
    votes: Counter[int] = Counter()
    for start in range(0, len(whole) - size + 1, max(len(whole) // _PIECES, 2)):
        held = document.blocks_with(whole[start : start + size])
        votes.update(dict.fromkeys(sorted(held), 1 + 100 // (len(held) + 1)))
    wanted = pattern.keys.replace("|", "")[:_LONGEST_COMPARED]
    paths = (_align(document, index, wanted) for index, _ in votes.most_common(_NEAR_BLOCKS))
    best = max(filter(None, paths), default=None)
    return best and _hit(document, best[1], min(round(best[0], 1), 99.9))


def _align(document: Document, index: int, wanted: str) -> tuple[float, Path] | None:
    """The likest stretch of a block and of the main text on both sides of it."""
    blocks = [*_beside(document, index, -1), index, *_beside(document, index, 1)]
    places = [(b, at) for b in blocks for at in range(len(document.blocks[b].tokens.keys))]
    keys = [key for block in blocks for key in document.blocks[block].tokens.keys]
    text = "".join(keys).ljust(len(wanted) + 1)
    alignment = fuzz.partial_ratio_alignment(wanted, text)
    if not keys or not alignment:
        return None
    ends = list(accumulate(map(len, keys)))
    # The window is as long as the quote, so a dropped or added word shifts its ends.
    first, last = (bisect_right(ends, at) for at in (alignment.dest_start, alignment.dest_end - 1))
    score, first, last = max(
        (fuzz.ratio(wanted, "".join(keys[start : end + 1])), start, end)
        for start in range(max(first - 3, 0), min(first + 4, len(keys)))
        for end in range(max(last - 3, start), min(last + 4, len(keys)))
    )
    spanned = tuple(dict.fromkeys(block for block, _ in places[first : last + 1]))
    return score, Path(spanned, places[first][1], places[last][1] + 1)


def _beside(document: Document, index: int, step: int) -> list[int]:
    """The block of the same kind before or after, if there is one near."""
    blocks = document.blocks
    near = (i for i in range(index + step, index + 40 * step, step) if 0 <= i < len(blocks))
    return next(([i] for i in near if blocks[i].is_aside == blocks[index].is_aside), [])


def _hit(document: Document, path: Path, likeness: float) -> Hit:
    blocks = [document.blocks[index] for index in path.blocks]
    first, last = blocks[0], blocks[-1]
    start = first.tokens.spans[path.start][0]
    end = last.tokens.spans[path.end - 1][1] if path.end else 0
    end += last.text.startswith(("]", ")"), end)
    texts = [block.text for block in blocks]
    texts[-1] = texts[-1][:end]
    texts[0] = texts[0][start:]
    before, after = first.text[:start], last.text[end:]
    if first.text[0].islower():
        earlier = [document.blocks[index].text for index in _beside(document, path.blocks[0], -1)]
        before = _join([*earlier, first.text]).removesuffix(first.text[start:])
    if not ends_sentence(last.text):
        later = [document.blocks[index].text for index in _beside(document, path.blocks[-1], 1)]
        after = _join([last.text, *(text for text in later if text[0].islower())])[end:]
    passage = _join(texts)
    pages = tuple(document.pages[page] for page in sorted({block.page for block in blocks}))
    return Hit(passage, _in_sentences(before, passage, after), pages, likeness)


def _in_sentences(before: str, passage: str, after: str) -> str:
    before, after = before[-_CONTEXT:], after[:_CONTEXT]
    text = before + passage + after
    breaks = [end for _, end in sentences(text, 0, len(text))]
    start = max((at for at in breaks if at <= len(before)), default=0)
    end = min((at for at in breaks if at >= len(before) + len(passage)), default=len(text))
    return text[start:end].strip()


def _join(texts: list[str]) -> str:
    """One line, without the hyphen of a word that a column or a page divides."""
    line = ""
    for text in texts:
        is_divided = re.search(r"[^\W\d]-$", line[-2:])
        line = line[: -1 if text[:1].islower() else None] + text if is_divided else f"{line} {text}"
    return line[1:]

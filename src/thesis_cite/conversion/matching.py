"""Finds the words of the original among those of the build. Each printed word serves once.

Order does not count, since notes and captions move. Whole paragraphs are paired first, then long
runs of words, and then single words where the rest of their paragraph was found.
"""

import re
import unicodedata
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, islice

from thesis_cite.core.regex import regex
from thesis_cite.markdown.tree import Element

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_INVISIBLE = "\xad\u200b-\u200d\u2060\ufeff"
_LETTERS = regex(rf"[{_UNSPACED}]|(?:[^\W_{_UNSPACED}][\u0300-\u036f{_INVISIBLE}]*)+")
#: Fewer words than these in a row may agree by chance, or be a program's, such as "References".
PASSAGE = 8
_RUNS = (PASSAGE, 3)
# Text that repeats itself offers a run in thousands of places.
_MOST_TRIES = 8


def words_of(text: str) -> list[str]:
    """Return the words, without their case, their ligatures and the signs between them."""
    return [_folded(word) for word in _LETTERS.findall(text)]


def spans_of_words(text: str) -> list[tuple[int, int]]:
    return [word.span() for word in _LETTERS.finditer(text)]


def _folded(word: str) -> str:
    if word.isascii():
        return word.lower()
    return unicodedata.normalize("NFKC", re.sub(f"[{_INVISIBLE}]", "", word)).casefold()


@dataclass(eq=False, slots=True)
class Word:
    text: str
    is_spare: bool = False
    """A program printed it or replaced it, so the other side need not have it."""
    is_found: bool = False


@dataclass(eq=False)
class Line:
    """A paragraph, a heading or a caption of either side."""

    words: list[Word]
    element: Element | None = None
    homes: list[int] = field(default_factory=list)
    """For a line of the original, the indexes of the printed lines that have its words."""

    def gaps(self) -> Iterator[range]:
        """Yield the runs of words that were not found."""
        open_ = (not (word.is_found or word.is_spare) for word in self.words)
        for is_open, run in groupby(enumerate(open_), lambda pair: pair[1]):
            if is_open:
                indexes = [index for index, _ in run]
                yield range(indexes[0], indexes[-1] + 1)


def match(originals: Sequence[Line], printed: Sequence[Line], replaced: Counter[str]) -> None:
    """Mark the words that both sides have. The `replaced` ones need not be printed."""
    for with_spare in (False, True):
        _match_lines(originals, printed, with_spare)
    for length in _RUNS:
        for with_spare in (False, True):
            _match_runs(originals, printed, length, with_spare)
    for line in originals:
        _match_nearby(line, printed, reach=0)
    _match_rest(originals, printed)
    for line in originals:
        _match_nearby(line, printed, reach=1)
    _match_leftovers(originals, printed, replaced.copy())


def take_from(pool: Counter[str], words: Iterable[str]) -> bool:
    """Take the words out of the pool, if it has all of them."""
    wanted = Counter(words)
    if any(pool[text] < number for text, number in wanted.items()):
        return False
    pool.subtract(wanted)
    return True


def _mark(words: Iterable[Word]) -> None:
    for word in words:
        word.is_found = True


def _free(line: Line, with_spare: bool = True) -> list[Word]:
    return [w for w in line.words if not w.is_found and (with_spare or not w.is_spare)]


def _letters(words: Iterable[Word]) -> str:
    """Return the words as one, so that "co-operate" and "cooperate" are the same."""
    return "".join(word.text for word in words)


def _match_lines(originals: Sequence[Line], printed: Sequence[Line], with_spare: bool) -> None:
    waiting: dict[str, deque[int]] = defaultdict(deque)
    for index, line in enumerate(printed):
        waiting[_letters(_free(line, with_spare))].append(index)
    for line in originals:
        if (letters := _letters(_free(line))) and waiting.get(letters):
            line.homes.append(index := waiting[letters].popleft())
            _mark([*line.words, *_free(printed[index], with_spare)])


def _match_runs(
    originals: Sequence[Line], printed: Sequence[Line], length: int, with_spare: bool
) -> None:
    """Pair the runs of at least this many words, each as far as it goes."""
    free = [(w, index) for index, line in enumerate(printed) for w in _free(line, with_spare)]
    texts = [word.text for word, _ in free]
    starts: dict[tuple[str, ...], deque[int]] = defaultdict(deque)
    for at in range(len(free) - length + 1):
        starts[tuple(texts[at : at + length])].append(at)

    def agreeing(words: Sequence[Word], first: int, at: int) -> int:
        size, most = 0, min(len(words) - first, len(free) - at)
        while size < most and words[first + size].text == texts[at + size]:
            if free[at + size][0].is_found:
                break
            size += 1
        return size

    for line in originals:
        for gap in list(line.gaps()):
            words, first = line.words[gap.start : gap.stop], 0
            while first + length <= len(words):
                places = starts.get(tuple(w.text for w in words[first : first + length]), deque())
                while places and agreeing(words, first, places[0]) < length:
                    places.popleft()
                tries = ((agreeing(words, first, at), -at) for at in islice(places, _MOST_TRIES))
                size, at = max(tries, default=(0, 0))
                if size >= length:
                    taken = free[-at : size - at]
                    _mark([*words[first : first + size], *(word for word, _ in taken)])
                    line.homes += dict.fromkeys(index for _, index in taken)
                first += size if size >= length else 1


def _match_nearby(line: Line, printed: Sequence[Line], reach: int) -> None:
    """Look for a line's other words in its homes, and in `reach` lines on either side of each."""
    if not (gaps := list(line.gaps())):
        return
    near = {home + step for home in line.homes for step in range(-reach, reach + 1)}
    lines = (printed[index] for index in sorted(near) if 0 <= index < len(printed))
    free = [word for each in lines for word in _free(each)]
    starts = defaultdict(list)
    for at, word in sorted(enumerate(free), key=lambda pair: pair[1].is_spare):
        starts[word.text[:1]].append(at)
    for gap in gaps:
        words = line.words[gap.start : gap.stop]
        for first, word in enumerate(words):
            if not word.is_found:
                pairs = (_same_letters(words, first, free, at) for at in starts[word.text[:1]])
                _mark(next(filter(None, pairs), ()))


def _same_letters(ours: Sequence[Word], i: int, theirs: Sequence[Word], j: int) -> list[Word]:
    """Return the words from these starts that spell the same, however they are divided."""
    taken: list[Word] = []
    left = right = ""
    while not taken or left != right:
        is_ours = len(left) <= len(right)
        words, at = (ours, i) if is_ours else (theirs, j)
        if at == len(words) or words[at].is_found:
            return []
        taken.append(word := words[at])
        left, i = (left + word.text, i + 1) if is_ours else (left, i)
        right, j = (right, j) if is_ours else (right + word.text, j + 1)
        if not (left.startswith(right) or right.startswith(left)):
            return []
    return taken


def _match_rest(originals: Sequence[Line], printed: Sequence[Line]) -> None:
    """Give each line without a home the printed line that has most of its words, if one has."""
    holders: dict[str, list[int]] = defaultdict(list)
    for index, line in enumerate(printed):
        for text in {word.text for word in _free(line)}:
            holders[text].append(index)
    for line in (line for line in originals if line.words and not line.homes):
        texts = {word.text for word in line.words}
        rare = sorted(filter(None, map(holders.get, texts)), key=len)
        near = dict.fromkeys(index for indexes in rare[:_MOST_TRIES] for index in indexes)
        free = ((index, _free(printed[index])) for index in near)
        shares = (
            (len(texts.intersection(word.text for word in words)), -len(words), -index)
            for index, words in islice(((i, words) for i, words in free if words), _MOST_TRIES**2)
        )
        shared, _, index = max(shares, default=(0, 0, 0))
        if 2 * shared >= len(texts):
            line.homes.append(-index)
            _match_nearby(line, printed, reach=0)


def _match_leftovers(
    originals: Sequence[Line], printed: Sequence[Line], replaced: Counter[str]
) -> None:
    """Pair what is left on both sides, wherever it stands.

    A heading or a cell has many twins. One that took another's place has left its own over.
    """
    gaps = ((line, gap) for line in printed for gap in line.gaps() if len(gap) < PASSAGE)
    pool = Counter(line.words[index].text for line, gap in gaps for index in gap)
    for line in originals:
        for gap in list(line.gaps()):
            words, taken, found, rest = line.words[gap.start : gap.stop], Counter[str](), [], []
            while words:  # the build may have two or three of them as one
                size = next((n for n in (3, 2) if pool[_letters(words[:n])] > 0), 1)
                if pool[letters := _letters(words[:size])] > taken[letters]:
                    taken[letters] += 1
                    found += words[:size]
                else:
                    rest += words[:size]
                del words[:size]
            if take_from(replaced, [word.text for word in rest]):
                pool.subtract(taken)
                _mark(found)
                for word in rest:
                    word.is_spare = True

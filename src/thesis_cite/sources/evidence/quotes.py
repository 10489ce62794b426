"""Finding a quote in a source's text, across its marked changes and the layout's gaps."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from heapq import heappop, heappush
from itertools import accumulate, repeat
from typing import NamedTuple

from rapidfuzz import fuzz

from thesis_cite.core.regex import regex
from thesis_cite.markdown.prose import sentences
from thesis_cite.sources.fulltext.pages import (
    BORDER,
    PAGES_AHEAD,
    RAISED_DIGITS,
    FullText,
    Page,
    clean,
    ends_sentence,
    paragraphs,
)

_ANCHORS = 5
_RAISED = f"[{RAISED_DIGITS}]"
_LOWERED = str.maketrans("₀₁₂₃₄₅₆₇₈₉", "0123456789")
# Scripts without spaces: each sign is a word.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
# `\w` leaves out vowel signs. ʼ and ʻ count as letters, but stand for apostrophes.
_LETTER = rf"(?:[^\W\d_{RAISED_DIGITS}{_UNSPACED}ʼʻˆˇ]|[\u0300-\u036f\u0900-\u0963\u0980-\u0dff])"
_DASH = "[-‐‑‒–—−⁻]"
_TOKEN = regex(
    rf"(?P<word>{_LETTER}+|[{_UNSPACED}])"
    rf"|(?P<number>\d+|{_RAISED}+)"
    rf"|(?P<inner>(?<=\d)(?:[.,:/]|{_DASH})(?=\d))"
    rf"|(?P<sign>(?<![\w)\]%])[-‐‑‒–](?=\.?\d)|−(?= ?\.?\d)|(?<!{_RAISED})⁻(?={_RAISED})"
    r"|(?<![\w.)\]\"'”’“])\.(?=\d))"
    rf"|(?P<loose>{_DASH}(?= ?(?:\d|{_RAISED}))|(?:(?<=\d)|(?<=\d )|(?<={_RAISED}))[.,:/]"
    rf"(?= ?(?:\d|{_RAISED}))|\|)"
    rf"|(?P<symbol>[<>=≤≥⩽⩾≠≈±+×%‰$€£¥§&{BORDER}])"
)
_NUMBERS = r"\d{1,3}(?: ?[,;–-] ?\d{1,3})*"
_MARK = regex(
    rf"\[ ?{_NUMBERS} ?\]|\({_NUMBERS}\)"
    # Not the exponent of a number, a variable or a unit.
    rf"|(?<!\b\d)(?<!\b\d\d)(?<!\b[a-zA-Z])(?<!\b[ckm]m)(?<![⁻{RAISED_DIGITS}])"
    rf"{_RAISED}+(?:[,⁻–] ?{_RAISED}+)*"
    # Plain text sets a note's mark on the line.
    r"|(?<=[a-zäöüßé]{4})[.,;:!?\"'”’“)]{0,3}\d{1,3}(?:[,–]\d{1,3})*(?![\w%]|[.,]\d)"
)
_SAME = {"&": "and", "⩽": "<=", "⩾": ">=", "≤": "<=", "≥": ">=", "±": "+-", "×": "x"}
# A quote may cross a cell's border if it shows it.
_SAME["|"] = BORDER
_NEGATING = frozenset("non un in anti nicht".split())

#: How many of the source's words an ellipsis may stand for.
MAX_OMITTED = 300
#: How many more than its own an insertion may replace.
MAX_REPLACED = 8

_WORDS_OF_A_NUMBER = 3
_DOTS = r"(?:…|\. ?\. ?\.(?: ?\.)?)"
_CHANGE = regex(
    rf"(?P<omission>\[ ?{_DOTS} ?\]|\( ?{_DOTS} ?\)|{_DOTS})"
    r"|(?P<word>(?<![^\W\d])(?:[^\W\d]+\[[^\W\d]{0,6}\]|\[[^\W\d]{0,6}\](?=[^\W\d]))"
    r"(?:[^\W\d]|\[[^\W\d]{0,6}\])*)"
    r"|(?P<insertion>\[[^\[\]]*\]|\((?i:sic)!?\))"
)
_YEAR = regex(r"\[[12]\d{3}\]")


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
    is_omission: bool = False
    """Only an omission may pass from one cell of a table to another."""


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
        return Gap(end, MAX_OMITTED, is_omission=True)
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


@dataclass(frozen=True, eq=False)
class TextBlock:
    """A paragraph, or the part of it that is in one column."""

    text: str
    page: int
    is_aside: bool
    links: tuple[int, ...] | None
    """How many blocks further on it may go on. None in a text without a layout."""

    @cached_property
    def tokens(self) -> Tokens:
        return tokenise(self.text)


class Occurrence(NamedTuple):
    """Spans blocks, from a token of the first to just before a token of the last."""

    blocks: tuple[int, ...]
    start: int
    end: int


def _linked(page: Page) -> Iterator[tuple[str, tuple[int, ...] | None]]:
    texts = paragraphs(clean(page.text))
    return zip(texts, page.links if len(page.links) == len(texts) else repeat(None), strict=False)


class SearchableText:
    def __init__(self, pages: Sequence[Page]) -> None:
        self.pages = pages
        self.blocks = [
            TextBlock(text, number, index in page.asides, links)
            for number, page in enumerate(pages)
            for index, (text, links) in enumerate(_linked(page))
        ]
        parts = [letters(block.text) for block in self.blocks]
        self._letters = "".join(parts)
        self._ends = list(accumulate(map(len, parts)))
        self._block_pages = [block.page for block in self.blocks]

    def blocks_with(self, piece: str) -> set[int]:
        """Return the blocks in which these letters begin."""
        found: set[int] = set()
        at = self._letters.find(piece)
        while at >= 0:
            found.add(index := bisect_right(self._ends, at))
            at = self._letters.find(piece, self._ends[index])
        return found

    def blocks_on(self, first: int, last: int) -> range:
        return range(*(bisect_right(self._block_pages, page) for page in (first - 1, last)))

    def successors(self, index: int) -> Iterator[int]:
        """Yield the blocks that may continue this one.

        Without a layout, those are all as far as the next of the main text.
        """
        if (links := self.blocks[index].links) is not None:
            yield from (index + step for step in links if index + step < len(self.blocks))
            return
        for later in range(index + 1, len(self.blocks)):
            yield later
            if not self.blocks[later].is_aside:
                return

    def paths(self, pattern: Pattern) -> list[Occurrence]:
        """Return every occurrence. Of those that run from one page to one place, the shortest."""
        found: list[Occurrence] = []
        states: defaultdict[int, set[tuple[int, int, int]]] = defaultdict(set)
        keys = pattern.keys
        for index in sorted(self._candidates(pattern), reverse=True):
            tokens, seen = self.blocks[index].tokens, states[self.blocks[index].page]
            starts = [
                i for i, key in enumerate(tokens.keys) if 0 in pattern.gaps or keys.startswith(key)
            ]
            for start in reversed(starts):
                if start not in tokens.bound and (
                    path := self._follow(pattern, index, start, seen)
                ):
                    found.append(path)
        return sorted(found, key=lambda path: (path.blocks[0], path.start))

    def _candidates(self, pattern: Pattern) -> set[int]:
        """Return where the quote may begin. Breaks can cut two of its pieces, but hardly three."""
        run = max(pattern.runs, key=len)
        size = min(len(run) // 2, 16)
        if size < 2:
            return set(range(len(self.blocks)))
        starts = range(0, len(run) - size + 1, size)[:_ANCHORS]
        pieces = [self.blocks_with(run[start : start + size]) for start in starts]
        held = set[int]().union(*sorted(pieces, key=len)[:3])
        reach = PAGES_AHEAD + pattern.runs.index(run)
        pages = {self.blocks[index].page for index in held}
        if len(self.pages) == 1:
            return {near for index in held for near in range(max(index - 10 * reach, 0), index + 1)}
        return {index for page in pages for index in self.blocks_on(page - reach, page)}

    def _follow(
        self, pattern: Pattern, index: int, start: int, seen: set[tuple[int, int, int]]
    ) -> Occurrence | None:
        """Match the quote from one start.

        `seen` holds the states that a later start has been in, which would end no better.
        """
        keys = pattern.keys
        queue: deque[tuple[tuple[int, ...], int, int]] = deque([((index,), start, 0)])
        while queue:
            blocks, at, done = queue.popleft()
            if (state := (blocks[-1], at, done)) in seen:
                continue
            seen.add(state)
            tokens = self.blocks[blocks[-1]].tokens
            if done == len(keys):
                if at not in tokens.bound:
                    return Occurrence(blocks, start, at)
                continue
            for gap in pattern.gaps.get(done, ()):
                queue += ((*place, gap.end) for place in self._across(gap, blocks, at))
            if at == len(tokens.keys):
                following = self.successors(blocks[-1]) if done else ()
                queue += (((*blocks, later), 0, done) for later in following)
                continue
            if keys.startswith(key := tokens.keys[at], done):
                queue.append((blocks, at + 1, done + len(key)))
            if done and at in tokens.marks:
                queue.append((blocks, tokens.marks[at], done))
            if done and at in tokens.loose:
                queue.append((blocks, at + 1, done))
        return None

    def _across(
        self, gap: Gap, blocks: tuple[int, ...], at: int
    ) -> Iterator[tuple[tuple[int, ...], int]]:
        """Yield the places at which the source may resume after a marked change."""
        tokens = self.blocks[blocks[-1]].tokens
        if gap.word:
            if at < len(tokens.keys) and gap.word.fullmatch(tokens.keys[at]):
                yield blocks, at + 1
            return
        if not gap.is_number:
            yield blocks, at
        elif at in tokens.marks.values():
            return
        # The fewest tokens first, so that a block which two ways lead to is read once.
        queue, entered = [(0, blocks, at)], set[int]()
        while queue:
            count, path, start = heappop(queue)
            tokens = self.blocks[path[-1]].tokens
            if len(path) > len(blocks) and path[-1] in entered:
                continue
            entered.add(path[-1])
            for index in range(start, len(tokens.keys)):
                key, count = tokens.keys[index], count + 1
                is_barred = (key == BORDER and not gap.is_omission) or (
                    gap.is_number and "#" in key
                )
                if is_barred or count > gap.most:
                    break
                if index + 1 not in tokens.bound:
                    yield path, index + 1
            else:
                for later in self.successors(path[-1]) if count < gap.most else ():
                    heappush(queue, (count, (*path, later), 0))


_CONTEXT = 600
_PIECES = 24
_NEAR_BLOCKS = 6
_LONGEST_COMPARED = 2000

_document = lru_cache(maxsize=8)(SearchableText)


@dataclass(frozen=True)
class Hit:
    passage: str
    """The source's own words, on one line."""
    context: str
    """The passage with the rest of its sentences."""
    pages: tuple[Page, ...]
    likeness: float
    """From 0 to 100."""

    @property
    def printed(self) -> str:
        """Return its pages as "12" or "12–13", or nothing if their numbers are not known."""
        ends = [page.printed or "" for page in (self.pages[0], self.pages[-1])]
        return "–".join(dict.fromkeys(ends)) if all(ends) else ""


@dataclass(frozen=True)
class Search:
    found: tuple[Hit, ...]
    """Every exact occurrence."""
    nearest: Hit | None = None
    """Only when nothing was found, and the text holds something like it."""


def find_quote(text: FullText, quote: str) -> Search:
    """Search a text for a quote, which is plain text without its outer quotation marks."""
    document, pattern = _document(text.pages), pattern_of(quote)
    if not pattern.keys:
        return Search(())
    if paths := document.paths(pattern):
        return Search(tuple(_hit(document, path, 100) for path in paths))
    return Search((), _nearest(document, pattern))


def _nearest(document: SearchableText, pattern: Pattern) -> Hit | None:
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


def _align(document: SearchableText, index: int, wanted: str) -> tuple[float, Occurrence] | None:
    """Return the likest stretch of a block and of the main text on both sides of it."""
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
    return score, Occurrence(spanned, places[first][1], places[last][1] + 1)


def _beside(document: SearchableText, index: int, step: int) -> list[int]:
    """Return the block that this one continues, or that continues it, if there is one near."""
    blocks = document.blocks
    near = [i for i in range(index + step, index + 200 * step, step) if 0 <= i < len(blocks)]
    linked = [i for i in near if max(i, index) in document.successors(min(i, index))]
    return [i for i in linked if blocks[i].is_aside == blocks[index].is_aside][:1]


def _hit(document: SearchableText, path: Occurrence, likeness: float) -> Hit:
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
    breaks = [end for _, end in sentences(text)]
    start = max((at for at in breaks if at <= len(before)), default=0)
    end = min((at for at in breaks if at >= len(before) + len(passage)), default=len(text))
    return text[start:end].strip()


def _join(texts: list[str]) -> str:
    """Return one line, without the hyphen of a word that a column or a page divides."""
    line = ""
    for text in texts:
        is_divided = re.search(r"[^\W\d]-$", line[-2:])
        line = line[: -1 if text[:1].islower() else None] + text if is_divided else f"{line} {text}"
    return line[1:]

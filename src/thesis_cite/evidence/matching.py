"""Following a quote through a text's paragraphs, across whatever the layout puts between them."""

from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, islice
from typing import NamedTuple

from thesis_cite.evidence.pages import Page, ends_sentence, paragraphs
from thesis_cite.evidence.pattern import Gap, Pattern
from thesis_cite.evidence.spelling import clean
from thesis_cite.evidence.tokens import Tokens, letters, tokenise

#: A sentence may resume this many pages on, after pages of figures.
PAGES_AHEAD = 3

_PIECES = 5


@dataclass(frozen=True, eq=False)
class Block:
    """A paragraph, or the part of it that is in one column."""

    text: str
    page: int
    is_aside: bool

    @cached_property
    def tokens(self) -> Tokens:
        return tokenise(self.text)


class Path(NamedTuple):
    """It begins at a token of its first block, and ends before a token of its last."""

    blocks: tuple[int, ...]
    start: int
    end: int


class Document:
    def __init__(self, pages: Sequence[Page]) -> None:
        self.pages = pages
        self.blocks = [
            Block(text, number, index in page.asides)
            for number, page in enumerate(pages)
            for index, text in enumerate(paragraphs(clean(page.text)))
        ]
        parts = [letters(block.text) for block in self.blocks]
        self._letters = "".join(parts)
        self._ends = list(accumulate(map(len, parts)))
        self._block_pages = [block.page for block in self.blocks]

    def blocks_with(self, piece: str) -> set[int]:
        """Those in which these letters begin."""
        found: set[int] = set()
        at = self._letters.find(piece)
        while at >= 0:
            found.add(index := bisect_right(self._ends, at))
            at = self._letters.find(piece, self._ends[index])
        return found

    def blocks_on(self, first: int, last: int) -> range:
        return range(*(bisect_right(self._block_pages, page) for page in (first - 1, last)))

    def onward(self, index: int) -> Iterator[int]:
        """The blocks after this one, as far as the next of the main text."""
        for later in range(index + 1, len(self.blocks)):
            yield later
            if not self.blocks[later].is_aside:
                return

    def successors(self, index: int) -> Iterator[int]:
        """A sentence that breaks off may resume anywhere near, since files order blocks freely."""
        block = self.blocks[index]
        yield from self.onward(index)
        if self.pages[block.page].sheet and not ends_sentence(block.text):
            near = self.blocks_on(block.page, block.page + PAGES_AHEAD)
            yield from (other for other in near if other != index)

    def paths(self, pattern: Pattern) -> list[Path]:
        """Every occurrence. Of those that run from one page to one place, the shortest."""
        found: list[Path] = []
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
        """Where the quote may begin. Breaks can cut two of its pieces, but hardly three."""
        run = max(pattern.runs, key=len)
        size = min(len(run) // 2, 16)
        if size < 2:
            return set(range(len(self.blocks)))
        starts = range(0, len(run) - size + 1, size)[:_PIECES]
        pieces = [self.blocks_with(run[start : start + size]) for start in starts]
        held = set[int]().union(*sorted(pieces, key=len)[:3])
        reach = PAGES_AHEAD + pattern.runs.index(run)
        pages = {self.blocks[index].page for index in held}
        if len(self.pages) == 1:
            return {near for index in held for near in range(max(index - 10 * reach, 0), index + 1)}
        return {index for page in pages for index in self.blocks_on(page - reach, page)}

    def _follow(
        self, pattern: Pattern, index: int, start: int, seen: set[tuple[int, int, int]]
    ) -> Path | None:
        """`seen` holds the states that a later start has been in, which would end no better."""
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
                    return Path(blocks, start, at)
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
        """The places at which the source may resume after a marked change."""
        tokens = self.blocks[blocks[-1]].tokens
        if gap.word:
            if at < len(tokens.keys) and gap.word.fullmatch(tokens.keys[at]):
                yield blocks, at + 1
            return
        if not gap.is_number:
            yield blocks, at
        elif at in tokens.marks.values():
            return
        for path, passed, key in islice(self._main_text(blocks, at), gap.most):
            if gap.is_number and key.startswith("#"):
                return
            if passed not in self.blocks[path[-1]].tokens.bound:
                yield path, passed

    def _main_text(
        self, blocks: tuple[int, ...], at: int
    ) -> Iterator[tuple[tuple[int, ...], int, str]]:
        """Each further token, with the place after it. Asides count only for a quote from one."""
        in_aside = self.blocks[blocks[-1]].is_aside
        while True:
            keys = self.blocks[blocks[-1]].tokens.keys
            yield from ((blocks, index + 1, keys[index]) for index in range(at, len(keys)))
            if not (onward := list(self.onward(blocks[-1]))):
                return
            blocks, at = (*blocks, onward[0 if in_aside else -1]), 0

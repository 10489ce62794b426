"""Which paragraph continues which. A quote may pass from one to another only along these links."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, permutations, takewhile

from thesis_cite.core.regex import regex
from thesis_cite.sources.fulltext.layout import (
    ADJACENT,
    MAIN,
    Block,
    Role,
    has_room,
    is_same_column,
)
from thesis_cite.sources.fulltext.pages import (
    BORDER,
    PAGES_AHEAD,
    SOFT_HYPHEN,
    ends_sentence,
    is_continuation,
    word_count,
)

_MOST_PASSED = 600
#: Fewer are a heading or a label, and no sentence that was cut off.
_FEWEST_WORDS = 4
_MID_SENTENCE = regex(r"[a-zäöü]+[ ,]")
_HYPHENS = (SOFT_HYPHEN, "-")


def links_of(pages: Sequence[Sequence[Block]]) -> list[list[list[int]]]:
    """Return, for each page and block, how many blocks further on its text may go on."""
    flow = _Flow(pages)
    return [[flow.steps(block) for block in blocks] for blocks in pages]


class _Flow:
    def __init__(self, pages: Sequence[Sequence[Block]]) -> None:
        self._blocks = [block for blocks in pages for block in blocks]
        self._page = {block: number for number, blocks in enumerate(pages) for block in blocks}
        self._index = {block: index for index, block in enumerate(self._blocks)}
        self._prose = [[block for block in blocks if block.is_prose] for blocks in pages]
        pairs = (pair for blocks in self._prose for pair in permutations(blocks[:_MOST_PASSED], 2))
        stacked = [pair for pair in pairs if is_same_column(*pair)]
        # Prose with more of it right below ends no column, and that prose heads none.
        self._has_below = {upper for upper, _ in stacked}
        self._has_above = {lower for _, lower in stacked}
        self._links = {block: self._following(block) for block in self._blocks}
        self._join_loose_ends()

    def steps(self, block: Block) -> list[int]:
        return sorted(self._index[other] - self._index[block] for other in self._links[block])

    def _following(self, block: Block) -> set[Block]:
        below, resumed = set(self._below(block)), set(self._resumptions(block))
        if any(other.is_prose and is_continuation(other.text) for other in resumed):
            # Other type below a sentence that has its rest is a note, and no block quote.
            below = {other for other in below if block.has_size_of(other)}
        return {*below, *self._next(block), *resumed}

    def _join_loose_ends(self) -> None:
        """Link the rest of a sentence that lacks a start, from where a sentence lacks its rest.

        Boxes and figures can mislead our order, and a true quote must be found all the same.
        """
        prose = [[block for block in blocks if block.role in MAIN] for blocks in self._prose]
        rests = {block for blocks in prose for block in blocks if is_continuation(block.text)}
        claims = Counter(
            rest
            for block, following in self._links.items()
            if not ends_sentence(block.text)
            for rest in following & rests
        )
        settled = {block for block, links in self._links.items() if 1 in map(claims.get, links)}
        unfinished = [
            [block for block in blocks if not ends_sentence(block.text) and block not in settled]
            for blocks in prose
        ]
        for rest in rests - claims.keys():
            page = self._page[rest]
            for blocks in reversed(unfinished[max(page - PAGES_AHEAD, 0) : page + 1]):
                alike = (b for b in blocks if b is not rest and b.has_size_of(rest))
                if starts := [block for block in alike if self._is_cut_off(block, rest)]:
                    for block in starts:
                        self._links[block].add(rest)
                    break

    def _later(self, block: Block) -> Iterator[Block]:
        start, last_page = self._index[block] + 1, self._page[block] + PAGES_AHEAD
        later = map(self._blocks.__getitem__, range(start, len(self._blocks))[:_MOST_PASSED])
        return takewhile(lambda other: self._page[other] <= last_page, later)

    def _is_below(self, block: Block, other: Block) -> bool:
        return self._page[block] == self._page[other] and block.is_above(other)

    def _below(self, block: Block) -> Iterator[Block]:
        """Yield the block that stands right below, such as a block quote or a formula."""
        page = self._page[block]
        later = takewhile(lambda other: self._page[other] == page, self._later(block))
        if not (after := next(later, None)):
            return
        is_drop_capital = len(block.text) <= 2 and block.size > 1.5 * after.size
        # After a formula or a change of font, a block may begin within the one before.
        is_within = block.top < after.top <= block.bottom and block.shares_column(after)
        if is_drop_capital or (is_within and {block.role, after.role} <= MAIN):
            yield after
        elif other := next(filter(block.is_above, chain([after], later)), None):
            is_apart = other.role in (Role.NOTE, Role.CAPTION) and not block.has_size_of(other)
            is_apart |= block.role is Role.CAPTION and other.role is Role.TEXT
            is_within = (
                block.left - block.size < other.left and other.right < block.right + 3 * block.size
            )
            is_same_cell = is_within and block.is_prose and BORDER not in block.text
            is_apart |= other.role is Role.CELL or (block.role is Role.CELL and not is_same_cell)
            if not is_apart and block.is_above(other, ADJACENT):
                yield other

    def _next(self, block: Block) -> Iterator[Block]:
        """Yield the next block of the main text, and of the small type that is a part of it."""
        if block.role in (Role.CAPTION, Role.CELL):
            return
        is_main = block.role is Role.TEXT
        is_first = block.role in MAIN
        for other in self._later(block):
            if other.role not in MAIN:
                continue
            is_same = other.role is Role.TEXT if is_main else block.has_size_of(other)
            if is_below := self._is_below(block, other):
                if is_same and is_first:
                    yield other
            elif (is_same or is_first) and self._turns_to(block, other, is_first):
                yield other
            # At a column's end, a stray label or a running head may come first.
            is_stray = not (is_below or other.is_prose or ends_sentence(other.text))
            is_last = is_same or (other.role is Role.TEXT and block.role is not Role.NOTE)
            if is_last and not is_stray:
                return
            is_first &= not other.is_prose

    def _turns_to(self, block: Block, other: Block, is_first: bool) -> bool:
        """Return whether the reader goes on from a block's end to another column or page."""
        if block.role is Role.SIDEBAR or other in self._has_above:
            return False
        if block.role is Role.NOTE and self._page[other] != self._page[block] + 1:
            return False
        if ends_sentence(block.text):
            return not _MID_SENTENCE.match(other.text) or self._is_cut_off(block, other)
        if block.has_size_of(other):
            # A forced break leaves the column's last line short.
            is_forced = block.is_prose and is_continuation(other.text)
            is_next_page = self._page[other] > self._page[block]
            return is_next_page or is_forced or self._is_cut_off(block, other, 2)
        is_introduction = block.text.endswith(":") or not self._is_cut_off(block, other)
        return is_first and is_introduction and self._page[other] > self._page[block]

    def _resumptions(self, block: Block) -> Iterator[Block]:
        """Yield where a sentence may resume that the end of a column has cut off.

        Whatever was not recognised as an aside may stand between.
        """
        is_short = word_count(block.text) < _FEWEST_WORDS and not block.text.endswith(_HYPHENS)
        if is_short or ends_sentence(block.text) or block in self._has_below:
            return
        has_passed = False
        for other in self._later(block):
            if not block.has_size_of(other) or not self._may_resume(block, other):
                continue
            is_rest = is_continuation(other.text)
            is_sentence = other.is_prose or ends_sentence(other.text)
            is_likely = is_rest or (is_sentence and not has_passed and block.role is not Role.CELL)
            if is_likely and self._is_cut_off(block, other) and other not in self._has_above:
                yield other
                if is_rest and is_sentence:
                    return
            if other.is_prose and other.role in MAIN:
                # The next rest is that of a later sentence, unless this is a box in our column.
                is_box = self._is_below(block, other)
                if not ends_sentence(other.text) and other.role is block.role and not is_box:
                    return
                has_passed = True

    def _may_resume(self, block: Block, other: Block) -> bool:
        if other.role is Role.CAPTION:
            return False
        if self._page[other] > self._page[block]:
            is_alike = block.role is other.role and block.shares_column(other)
            is_boxed = {block.role, other.role} & {Role.CELL, Role.SIDEBAR}
            return is_alike or not is_boxed or (is_continuation(other.text) and other.is_prose)
        if Role.CELL in (block.role, other.role):
            return False
        return block.shares_column(other) or (block.role is Role.SIDEBAR) == (
            other.role is Role.SIDEBAR
        )

    def _is_cut_off(self, block: Block, other: Block, fewest_words: int = _FEWEST_WORDS) -> bool:
        """Return whether a block's last line was too full for the other's first word."""
        last = block.lines[-1]
        if last.text.endswith(_HYPHENS):
            return True
        column = block.lines[-4:]
        is_full = not has_room(last, max(line.right for line in column), other.lines[0])
        return is_full and word_count(block.text.rpartition(BORDER)[2]) >= fewest_words

"""A chapter's blocks in the order and the units in which a person reads them."""

import re
from collections.abc import Iterator
from itertools import groupby

from thesis_cite.core.text import Range
from thesis_cite.markdown.blocks import Block, BlockKind
from thesis_cite.markdown.prose import quotations, sentences
from thesis_cite.markdown.syntax import Syntax
from thesis_cite.markdown.tables import find_cells, find_tables
from thesis_cite.markdown.verbatim import Span


class ReadingOrder:
    """Joins the blocks of a block quote, and puts the wrapped cells of a table one after another.

    Text that `arrange` returns has *positions*. Outside tables, they equal the file's offsets.
    """

    def __init__(self, chapter: Syntax) -> None:
        self.blocks: list[Block] = []
        """With positions in their ranges. A table is one block for each row."""
        self._tables = find_tables(chapter.prose)
        self._offsets: dict[int, int] = {}
        self._fillers: dict[int, str] = {}
        for block in chapter.blocks:
            if block.kind is BlockKind.TABLE:
                self.blocks += self._rows(block)
            elif _is_quoted(block):
                self._add_quotation(block)
            else:
                self.blocks.append(block)
        self._positions = {offset: position for position, offset in self._offsets.items()}

    def arrange(self, text: str) -> str:
        """Put the chapter's text, or a blanked copy of it, into reading order."""
        if not self._offsets:
            return text
        moved = {at: text[offset] for at, offset in self._offsets.items()} | self._fillers
        return "".join(moved.get(at, sign) for at, sign in enumerate(text))

    def positions(self, start: int, end: int) -> Span:
        """Return where a span of the file is in arranged text."""
        return self._positions.get(start, start), self._positions.get(end - 1, end - 1) + 1

    def offsets(self, start: int, end: int) -> Span:
        """Return where a span of arranged text is in the file."""
        start, end = self._offsets.get(start, start), self._offsets.get(end - 1, end - 1) + 1
        return start, max(start, end)

    def sentences(self, text: str) -> Iterator[Span]:
        """Yield the sentences of arranged text. A quotation's own full stops end none."""
        for block in self.blocks:
            yield from sentences(text, *block.span, quotations(text, *block.span))

    def _add_quotation(self, block: Block) -> None:
        file, (start, end) = block.range.file, block.span
        above = self.blocks[-1] if self.blocks else None
        is_quoted = above and above.kind is BlockKind.QUOTATION
        if above and is_quoted and not re.search(r"\n[ \t]*\n", file.text[above.range.end : start]):
            start = self.blocks.pop().range.start
        self.blocks.append(Block(BlockKind.QUOTATION, Range(file, start, end), (start, end)))

    def _rows(self, block: Block) -> Iterator[Block]:
        """Lay a table out row by row. Spaces fill the room that its borders and padding leave."""
        file = block.range.file
        for table in (t for t in self._tables if block.range.start <= t.start < block.range.end):
            cells = sorted(find_cells(file.text, table))
            position = table.start
            for _, row in groupby(cells, lambda cell: file.text.rfind("\n", 0, cell[0][0])):
                first = position
                for cell in row:
                    for start, end in (line for line in cell if line[0] < line[1]):
                        self._offsets.update(enumerate(range(start, end), position))
                        position += end - start + 1
                        self._fillers[position - 1] = " "
                    if table.is_grid:
                        self._fillers.update(enumerate("| ", position))
                        position += 2
                yield Block(BlockKind.ROW, Range(file, first, position), (first, position))
            self._fillers |= dict.fromkeys(range(position, table.end), " ")


def _is_quoted(block: Block) -> bool:
    """Tell whether a block is a block quote. One in a note has the note's kind."""
    is_in_note = block.kind is BlockKind.NOTE and block.range.text.lstrip().startswith(">")
    return block.kind is BlockKind.QUOTATION or is_in_note

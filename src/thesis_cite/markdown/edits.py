"""Changes to a chapter's text that leave the rest, and the columns of its tables, as they are."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, repeat
from typing import NamedTuple

from thesis_cite.core.regex import regex
from thesis_cite.markdown.syntax import Syntax
from thesis_cite.markdown.tables import COLUMNS, columns_of, cut_at, find_cells, find_tables, width
from thesis_cite.markdown.verbatim import LIST_MARKER, Excerpt, Span, merged, paragraph_at


class Edit(NamedTuple):
    start: int
    end: int
    text: str = ""


def apply_edits(text: str, edits: Iterable[Edit], start: int = 0, end: int | None = None) -> str:
    """The text between two offsets. An edit inside a wider one is left out."""
    end = len(text) if end is None else end
    parts = []
    position = start
    for edit in sorted(edits, key=lambda e: (e.start, e.end > e.start, -e.end)):
        if edit.start >= position and edit.end <= end:
            parts += [text[position : edit.start], edit.text]
            position = edit.end
    return "".join([*parts, text[position:end]])


def edit_chapter(
    chapter: Syntax,
    edits: Sequence[Edit],
    start: int = 0,
    end: int | None = None,
    *,
    snug: bool = False,
) -> str:
    """As `apply_edits`. Pandoc reads these tables by position, so one more letter moves a cell.

    A column grows where it must. If `snug`, it grows and shrinks with its cells, so that the
    opposite edits give the table back.
    """
    text, tables, made = chapter.text, [], set[Edit]()
    for first, last, is_grid in find_tables(chapter.prose):
        own = (edit for edit in edits if first <= edit.start and edit.end <= last)
        inside = [part for edit in own for part in _apart_from_rows(text, edit)]
        rows = [e for e in inside if not e.text and text[e.start] == text[e.end :][:1] == "\n"]
        at_edge = [e for e in inside if e.start == e.end in (first, last)]
        beside = [edit for edit in at_edge if "\n" in edit.text]
        inside = [edit for edit in inside if edit not in (*rows, *beside)]
        if inside and all("\n" not in text[e.start : e.end] + e.text for e in inside):
            lines = _realign(text, first, last, inside, is_grid, snug).split("\n")
            for row in sorted(rows, reverse=True):
                above = text.count("\n", first, row.start) + 1
                del lines[above : above + text.count("\n", row.start, row.end)]
            tables.append(Edit(first, last, "\n".join(lines)))
            made.update({*at_edge} - {*beside})
    return apply_edits(text, [*tables, *(edit for edit in edits if edit not in made)], start, end)


def _apart_from_rows(text: str, edit: Edit) -> list[Edit]:
    """Split a deletion of a line's end and of the whole lines below it."""
    at = text.find("\n", edit.start, edit.end)
    is_both = not edit.text and at > edit.start and text.startswith("\n", edit.end)
    return [Edit(edit.start, at), Edit(at, edit.end)] if is_both else [edit]


def confine_to_cells(chapter: Syntax, edits: Iterable[Edit]) -> list[Edit]:
    """Restate edits that run over several lines of a table's cell, so that they change no other."""
    edits = list(edits)
    wrapped = [edit.start for edit in edits if "\n" in chapter.text[edit.start : edit.end]]
    tables = find_tables(chapter.prose) if wrapped else ()
    for lines in (cell for table in tables for cell in find_cells(chapter.text, table)):
        own = [edit for edit in edits if any(start <= edit.start <= end for start, end in lines)]
        if any(edit.start in wrapped for edit in own):
            cell = Excerpt.of_lines(chapter.text, lines)
            inner = (Edit(cell.position(e.start), cell.position(e.end), e.text) for e in own)
            # The lines below move up, since an empty one would end the paragraph.
            texts = chain(apply_edits(cell.text, inner).split("\n"), repeat(""))
            edits = [edit for edit in edits if edit not in own]
            edits += (Edit(*line, text) for line, text in zip(lines, texts, strict=False))
    return edits


def crosses_cells(chapter: Syntax, start: int, end: int) -> bool:
    """Whether replacing this span could take the words of other cells with it."""
    is_spread = re.search(r"\n|  ", chapter.text[start:end])
    return bool(is_spread) and any(a <= start < b for a, b, _ in find_tables(chapter.prose))


def _realign(text: str, start: int, end: int, edits: list[Edit], is_grid: bool, snug: bool) -> str:
    lines = text[start:end].split("\n")
    starts = list(accumulate((len(line) + 1 for line in lines), initial=start))
    built, taken = [""] * len(lines), [0] * len(lines)
    shift = 0

    def edited(row: int, cut: int) -> str:
        first, last = starts[row] + taken[row], starts[row] + cut
        # What is inserted at the edge of two cells opens the right one, or stands before a bar.
        foreign = first if is_grid and taken[row] else None
        if not is_grid and cut < len(lines[row]):
            foreign = last
        if taken[row] == cut > 0:
            return ""
        return apply_edits(text, (e for e in edits if not e.start == e.end == foreign), first, last)

    for column in columns_of(lines, is_grid):
        cuts = {}
        for row, line in enumerate(lines):
            # A line that ends in this column must stay in it too.
            cut = len(line) if width(line) <= column else cut_at(line, column, is_grid)
            if cut is not None and (cut > taken[row] or cut < len(line)):
                cuts[row] = cut
                built[row] += edited(row, cut)
                taken[row] = cut
        texts = [r for r in cuts if not (snug and _is_rule(lines[r], cuts[r]))]
        needed = [width(built[row].rstrip()) + built[row].endswith(" ") for row in texts]
        if snug and texts:
            # The room beside the widest cell stays, in whatever order edits are made and undone.
            shift = max(width(built[row].rstrip()) for row in texts)
            shift -= max(width(lines[row][: cuts[row]].rstrip()) for row in texts)
        if not (snug and is_grid):
            shift = max([shift, *(extent - column for extent in needed)])
        for row in (row for row, cut in cuts.items() if cut < len(lines[row])):
            built[row] = _fill(built[row], column + shift, _is_rule(lines[row], cuts[row]))
    return "\n".join(built[row] + edited(row, len(line)) for row, line in enumerate(lines))


def _is_rule(line: str, cut: int) -> bool:
    return bool(_is_border(line, cut) if cut < len(line) else re.fullmatch(r" *-{2,}[- ]*", line))


def _is_border(line: str, cut: int) -> re.Match[str] | None:
    return COLUMNS.match(line) or (
        re.search(r"\+[-=:]+$", line[:cut]) if line[cut] == "+" else None
    )


def _fill(cells: str, target: int, is_border: bool) -> str:
    if is_border and (line := re.search(r"[-=](?=:? *$)", cells)):
        more = target - width(cells)
        return cells[: line.start() + min(more, 0)] + line[0] * more + cells[line.start() :]
    return cells.rstrip() + " " * (target - width(cells.rstrip()))


_LINE_ENDS = regex(r"(?:[ \t]*(?:\n|\Z))*")
# Pandoc's way to keep two lists, or a list and indented code, apart.
_DIVIDER = "<!-- -->"


def remove_blocks(text: str, spans: Iterable[Span]) -> Iterator[Edit]:
    """Remove lines and the blank ones after them, without changing how the rest is read."""
    for start, end in merged((first, _after_line_ends(text, last)) for first, last in spans):
        last = len(text[:start].rstrip())
        if end == len(text):
            yield Edit(min(text.find("\n", last) + 1, start) if last else 0, end)
        elif last == 0:
            yield Edit(start, end)
        else:
            gap = "\n" * (text.count("\n", last, start) < 2 and not text.startswith(">", end))
            above = text[paragraph_at(text, last - 1)[0] : last]
            joins = _is_item(above) and _is_item(text[end : end + 20])
            yield Edit(start, end, f"{gap}{_DIVIDER}\n\n" if joins and text[start] == "[" else gap)


def _after_line_ends(text: str, offset: int) -> int:
    return match.end() if (match := _LINE_ENDS.match(text, offset)) else offset


def _is_item(block: str) -> bool:
    return block.startswith((" ", "\t")) or bool(LIST_MARKER.match(block.partition("\n")[0] + "x"))

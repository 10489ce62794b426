"""Running heads and feet, line numbers, and the numbers that may be a page's own."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile
from typing import NamedTuple

from thesis_cite.core.regex import regex
from thesis_cite.sources.fulltext.numbering import REACH, Number, read_number
from thesis_cite.sources.fulltext.pages import PageLine

_ROWS = 3
#: At the very edge, a page may have this many rows: a logo, a notice, the journal, the number.
_ROWS_AT_EDGE = 6
_EDGE = 0.08
_SAME_HEIGHT = 4
_MARGIN = 0.22
_NUMBERED_LINES = 8
_NUMERAL = r"(\d{1,5}|[ivxlc]{1,8}|[IVXLC]{1,8})"
_ALONE = regex(rf"[-–—\[(|·•\s]*{_NUMERAL}[-–—\])|·•\s]*")
_PAGE = r"(?i:page|p a g e|seite|p[aá]g(?:ina|\.)?|sida|side|sivu|strona|str\.|стр\.|pg\.?|[ps]\.)"
_OF = r"(?: ?/ ?| ?(?i:of|von|de|sur|di|van|av|af|z|из) ?)\d{1,5}"
#: "Page 3", "p.3 of 28", "3 / 18", "3 | Page"; and "112:3", the third page of article 112.
_NAMED = regex(
    rf"(?:{_PAGE}[ |:]*)?\(?{_NUMERAL}(?:{_OF})?\)?(?:[ |]*{_PAGE})?|\d{{1,4}}:(\d{{1,3}})"
    r"|第 ?(\d{1,5}) ?[页頁].{0,10}"
)
_NAMED_LAST = regex(rf"(?:^|\s){_PAGE} ?{_NUMERAL}{_OF}$")
_CELL_BORDER = regex(r"\t| [|·•] ")
_MOST_CELLS = 3
#: A whole number that is no part of a range, a date, a decimal, an address or a name.
_FREE = regex(
    r"(?:(?<![^\s(\[|])|(?<=\b[pPS]\.)|(?<=[pP]age))(\d{1,5})(?=$|[\s)\]|]|/\d{1,5}(?:$|[\s)])|of\d)"
)
_FIRST = regex(rf"{_NUMERAL}(?=\s)")
_LAST = regex(rf"(?<=\s){_NUMERAL}$")
_COUNTS_OTHER_THINGS = regex(
    r"(?i)\b(?:table|tabelle|fig|figure|abb|abbildung|chapter|kapitel|section|part|teil|vol|volume"
    r"|band|no|nr|issue|heft|of|von|art|article|exercise|aufgabe|tab|box|appendix|anhang"
    r"|supplement|step|day|week|case|item|question|slide|note|line)\.? \w+$|§ \d+$"
)
_SENTENCE = regex(r"[^\W\d]{3}[.!?]$|\b(?i:ibid|ebd|ebenda|vgl|cit)\b")
_NOTICE = regex(r"(?i)©|copyright|rights|licen[sc]e|download|https?:")


class _Row(NamedTuple):
    """The lines at one height in a page's head or foot."""

    lines: tuple[PageLine, ...]
    is_head: bool
    shape: str
    """What stays the same from page to page."""


def part_margins(
    pages: Sequence[list[PageLine]], body_size: float
) -> tuple[list[list[PageLine]], list[set[Number]]]:
    """Return each page's own lines, and the numbers in its margins that may be its page number."""
    pages = [_without_line_numbers(lines) for lines in pages]
    rows = [list(_outer_rows(lines, body_size)) for lines in pages]
    heights: defaultdict[tuple[bool, str], Counter[int]] = defaultdict(Counter)
    for row in (row for page in rows for row in page):
        heights[row.is_head, row.shape][_height(row)] += 1

    def recurs(row: _Row) -> bool:
        counts, height = heights[row.is_head, row.shape], _height(row)
        count = sum(counts[height + step] for step in (-1, 0, 1))
        return bool(row.shape) and count >= (2 if len(pages) < 8 else 3)

    counters = _counters(rows)
    numbered = [
        [(row, {*_numbers(row, recurs(row)), *counters[row]}) for row in page] for page in rows
    ]
    numbers = [{number for _, found in page for number in found} for page in numbered]

    def counts_on(index: int, number: Number) -> bool:
        near = range(max(index - REACH, 0), min(index + REACH + 1, len(pages)))
        return any(number.plus(i - index) in numbers[i] for i in near if i != index)

    bodies = []
    for index, (lines, page) in enumerate(zip(pages, numbered, strict=True)):
        running = {
            line
            for row, found in page
            if recurs(row) or any(counts_on(index, number) for number in found)
            for line in row.lines
        }
        bodies.append([line for line in lines if line not in running])
    return bodies, numbers


def _counters(pages: Sequence[Sequence[_Row]]) -> defaultdict[_Row, set[Number]]:
    """Find the one number that goes up with the pages in a row that otherwise stays the same.

    That reads "3 of 28", "p.3" and "03" in any language, and anywhere in the row.
    """
    forms: defaultdict[tuple[object, ...], list[tuple[_Row, Number]]] = defaultdict(list)
    for index, row in ((index, row) for index, rows in enumerate(pages) for row in rows):
        text = " ".join(line.text for line in sorted(row.lines, key=lambda line: line.left))
        for match in _FREE.finditer(text[:300]):
            number = read_number(match[1])
            if number and not _COUNTS_OTHER_THINGS.search(text[: match.end()]):
                rest = (
                    "".join(part.split()) for part in (text[: match.start()], text[match.end() :])
                )
                forms[row.is_head, *rest, number.plus(-index)].append((row, number))
    found: defaultdict[_Row, set[Number]] = defaultdict(set)
    for form in forms.values():
        heights = [_height(row) for row, _ in form]
        for row, number in form:
            if sum(abs(height - _height(row)) <= 1 for height in heights[:20]) > 1:
                found[row].add(number)
    return found


def _height(row: _Row) -> int:
    line = row.lines[0]
    return 0 if line.depth is None else round(line.y / _SAME_HEIGHT)


def _outer_rows(lines: list[PageLine], body_size: float) -> Iterator[_Row]:
    rows: list[list[PageLine]] = []
    for line in sorted(lines, key=lambda line: line.y):
        if rows and line.y - rows[-1][0].y < 0.4 * line.size:
            rows[-1].append(line)
        else:
            rows.append([line])
    for is_head, inwards in ((True, rows), (False, rows[::-1])):
        for row in inwards[: _set_apart(inwards)]:
            depth, text = row[0].depth, " ".join(line.text for line in sorted(row))
            if depth is not None and (depth if is_head else 1 - depth) > _MARGIN:
                break
            is_small = row[0].size < 0.95 * body_size
            if _SENTENCE.search(text) and not (is_small and is_head) and not _NOTICE.search(text):
                continue
            words = re.findall(r"[^\W\d_]+", text.lower())
            yield _Row(
                tuple(row), is_head, "".join(word for word in words if not read_number(word))
            )


def _set_apart(rows: list[list[PageLine]]) -> int:
    """Return how many of the outermost rows have white space between them and the rest."""
    if len(rows) < 2:
        return len(rows)
    at_edge = list(takewhile(_is_at_edge, rows[:_ROWS_AT_EDGE]))
    pairs = enumerate(pairwise(row[0] for row in rows[: max(_ROWS, len(at_edge)) + 1]), 1)
    apart = [count for count, (a, b) in pairs if abs(a.y - b.y) > 1.5 * min(a.size, b.size)]
    numbered = [count for count, row in enumerate(at_edge or rows[:1], 1) if _is_number(row)]
    looks_apart = any(line.depth is None or "\t" in line.text for line in rows[0])
    return max(apart + numbered, default=int(looks_apart))


def _is_at_edge(row: list[PageLine]) -> bool:
    return row[0].depth is not None and not _EDGE < row[0].depth < 1 - _EDGE


def _is_number(row: list[PageLine]) -> bool:
    return any(_ALONE.fullmatch(line.text) or _NAMED.fullmatch(line.text) for line in row)


def _numbers(row: _Row, recurs: bool) -> Iterator[Number]:
    for line in row.lines:
        text = line.text
        cells = _CELL_BORDER.split(text)
        found = [_ALONE.fullmatch(text), _NAMED_LAST.search(text)]
        found += map(_NAMED.fullmatch, [text, *cells] if len(cells) <= _MOST_CELLS else ())
        first, last = _FIRST.match(text), _LAST.search(text)
        # A footnote and a numbered heading begin with a number too.
        if first and (recurs or text[first.end()] == "\t"):
            found.append(first)
        is_running = recurs and not _COUNTS_OTHER_THINGS.search(text)
        if last and (text[last.start() - 1] == "\t" or is_running):
            found.append(last)
        for match in filter(None, found):
            if number := read_number(next(filter(None, match.groups()))):
                yield number


def _without_line_numbers(lines: list[PageLine]) -> list[PageLine]:
    """Remove the numbers that a manuscript has in the margin of every line, or every fifth."""
    for pattern in (r"^(\d{1,5})(?:\s+|$)", r"(?:^|\s+)(\d{1,5})$"):
        found = {line: match for line in lines if (match := re.search(pattern, line.text[:300]))}
        steps = [(a, b, int(found[b][1]) - int(found[a][1])) for a, b in pairwise(found)]
        for step, least in ((1, _NUMBERED_LINES), (5, 4)):
            counted = {line for a, b, by in steps if by == step for line in (a, b)}
            prose = [line for line in lines if len(line.text.split()) > 5]
            runs_on = sum(re.sub(pattern, "", line.text)[:1].islower() for line in prose)
            if len(counted) >= max(least, 0.4 * len(lines) / step) and runs_on > len(counted) / 3:
                bare = (
                    line._replace(text=re.sub(pattern, "", line.text)) if line in counted else line
                    for line in lines
                )
                return [line for line in bare if line.text]
    return lines

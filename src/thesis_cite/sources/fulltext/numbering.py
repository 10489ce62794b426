"""Page numbers: those in a page's margins, among its running heads, and those that a marker cites.

A wrong page number accuses a writer falsely, so doubt gives None.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from thesis_cite.core.languages import LOCATORS, roman
from thesis_cite.sources.fulltext.pages import PageLine

#: Pages that count on from each other across more sheets than this are a coincidence.
REACH = 6

_YEARS = range(1900, 2100)
_RANGE = re.compile(r"(?:pp?\.|S\.)?\s*(\d{1,6})\s*[-‐–—]+\s*(\d{1,6})")
_COVER = re.compile(
    r"(?i)to cite this|(?:suggested|recommended) citation|terms (?:and|&) conditions|stable url"
    r"|zitierung|nutzungsbedingungen|repository"
)
_ROWS = 3
_SAME_HEIGHT = 4
_MARGIN = 0.22
_NUMBERED_LINES = 8
_NUMERAL = r"(\d{1,5}|[ivxlc]{1,8}|[IVXLC]{1,8})"
_ALONE = re.compile(rf"[-–—\[(|·•\s]*{_NUMERAL}[-–—\])|·•\s]*")
_NAMED = re.compile(rf"(?:^|\s)(?i:page|seite|página|pagina)\s{_NUMERAL}(?=$|\s)|^(\d+) ?/ ?\d+$")
_FIRST = re.compile(rf"{_NUMERAL}(?=\s)")
_LAST = re.compile(rf"(?<=\s){_NUMERAL}$")
_COUNTS_OTHER_THINGS = re.compile(
    r"(?i)\b(?:table|tabelle|fig|figure|abb|abbildung|chapter|kapitel|section|part|teil|vol|volume"
    r"|band|no|nr|issue|heft|of|von|art|article|exercise|aufgabe)\.? \w+$|§ \d+$"
)
_SENTENCE = re.compile(r"[^\W\d]{3}[.!?]$|\b(?i:ibid|ebd|ebenda|vgl|cit)\b")
_NOTICE = re.compile(r"(?i)©|copyright|rights|licen[sc]e|download|https?:")
_LABELS = "|".join(re.escape(label) for column in LOCATORS["page"] for label in column.split())
_NUMBER = r"(?:\d{1,6}|[ivxlc]{1,7})"
_SPAN = (
    rf"({_NUMBER})(?:(?:\s?(?:-+|[‐‑–—−])\s?| to | bis )({_NUMBER}))?"
    r"(?:\s?(ff?|(?:et )?se?qq?)\b\.?)?(?![\w:/]|\.\d)"
)
_AND = r"(?:,? (?:and|und|u\.|sowie|&)|[,+])"
_LOCATOR = re.compile(
    rf"(?i)\{{?(?:(?:{_LABELS})\s*|(?=\d))({_SPAN}(?:{_AND}\s?(?:(?:{_LABELS})\s*)?{_SPAN})*)"
)
_THOUSANDS = re.compile(r"(?<=\b\d)[,.](?=\d{3}\b)")
# "ff." has no end. This many pages are still within it.
_ONWARD = 20
_FIRST_YEAR, _LAST_YEAR = 1500, 2100


_ROMAN = {roman(value): value for value in range(1, 200)}


class Number(NamedTuple):
    value: int
    is_roman: bool = False

    def plus(self, step: int) -> "Number":
        return Number(self.value + step, self.is_roman)

    def __str__(self) -> str:
        return roman(self.value) if self.is_roman else str(self.value)


class Clues(NamedTuple):
    """What one sheet says about its number."""

    seen: Collection[Number]
    label: str
    text: str


class _NumberRun(NamedTuple):
    """Sheets, from 0, whose margins count on from each other."""

    origin: Number
    """What sheet 0 would bear."""
    sheets: list[int]


def read_number(text: str) -> Number | None:
    if text.isascii() and text.isdecimal() and len(text) < 7:
        return Number(int(text)) if int(text) else None
    return Number(_ROMAN[text.lower()], True) if text.lower() in _ROMAN else None


def page_range(page: str) -> range | None:
    """Parse an entry's `page`, if it is one range: 635-641, also written 635-41."""
    if not (match := _RANGE.fullmatch(page.strip())):
        return None
    first, last = match.groups()
    return range(int(first), int(first[: -len(last)] + last) + 1) or None


def printed_numbers(sheets: Sequence[Clues], pages: range | None) -> list[str | None]:
    """Return the number that is printed on each sheet. `pages` is the entry's page range."""
    runs = _runs(sheets)
    firm = [run for run in runs if _is_firm(run, sheets, pages)]
    if any(len(run.sheets) > 2 for run in firm):
        firm += [run for run in runs if len(run.sheets) == 2 and _fits_between(run, firm)]
    numbers = _settle(firm, len(sheets), pages)
    if not firm and pages and not any(len(run.sheets) > 1 for run in runs):
        numbers = _from_range(sheets, pages)
    _extend(numbers, sheets, pages)
    if pages and _is_other_edition(numbers, pages):
        return [None] * len(sheets)
    return [str(number) if number else None for number in numbers]


def _runs(sheets: Sequence[Clues]) -> list[_NumberRun]:
    groups: defaultdict[Number, list[list[int]]] = defaultdict(list)
    for index, sheet in enumerate(sheets):
        for number in sheet.seen:
            group = groups[number.plus(-index)]
            if group and index - group[-1][-1] <= REACH:
                group[-1].append(index)
            else:
                group.append([index])
    return [_NumberRun(origin, indexes) for origin, group in groups.items() for indexes in group]


def _is_firm(run: _NumberRun, sheets: Sequence[Clues], pages: range | None) -> bool:
    first = run.origin.plus(run.sheets[0])
    is_short = len(sheets) <= 4
    votes = len(run.sheets) + is_short
    # Labels that only count the sheets are no second opinion.
    if read_number(sheets[run.sheets[0]].label) == first and run.origin != Number(1):
        votes += 1
    if pages and _begins_with(run.origin, pages):
        votes += 1
    elif first.value in _YEARS:
        votes -= 2
    return votes >= 3


def _begins_with(origin: Number, pages: range) -> bool:
    """Return whether the range begins on the first sheet, or after a cover."""
    return not origin.is_roman and 0 <= pages.start - origin.value <= 2


def _fits_between(run: _NumberRun, firm: Sequence[_NumberRun]) -> bool:
    """Return whether a run is a short chapter, or front matter, among the firm runs of a book."""
    first, last = run.sheets[0], run.sheets[-1]
    if any(other.sheets[0] <= last and first <= other.sheets[-1] for other in firm):
        return False
    if run.origin.is_roman:
        return True
    return any(abs(other.origin.value - run.origin.value) <= REACH for other in firm)


def _settle(runs: Sequence[_NumberRun], count: int, pages: range | None) -> list[Number | None]:
    """Choose each sheet's number.

    A reprint bears two numbers on a page. Only the entry can say which one is cited.
    """
    claims: list[dict[Number, int]] = [{} for _ in range(count)]
    for run in runs:
        for index in range(run.sheets[0], run.sheets[-1] + 1):
            claims[index][run.origin.plus(index)] = len(run.sheets)
    numbers: list[Number | None] = []
    for index, claim in enumerate(claims):
        meant = [n for n in claim if pages and _begins_with(n.plus(-index), pages)]
        rivals = meant or [n for n, votes in claim.items() if 3 * votes > max(claim.values())]
        numbers.append(rivals[0] if len(rivals) == 1 else None)
    return numbers


def _from_range(sheets: Sequence[Clues], pages: range) -> list[Number | None]:
    labels = [read_number(sheet.label) for sheet in sheets]
    unknown: list[Number | None] = [None] * len(sheets)
    if not 0 <= (covers := len(sheets) - len(pages)) <= 2:
        return unknown
    numbers = [*unknown[:covers], *map(Number, pages)]
    if covers and labels[covers:] != numbers[covers:]:
        return unknown
    return unknown if not covers and _COVER.search(sheets[0].text) and pages.start > 1 else numbers


def _extend(numbers: list[Number | None], sheets: Sequence[Clues], pages: range | None) -> None:
    """Number the pages beside a run: a chapter's opening, an article's last page."""
    usual = median(len(sheet.text) for sheet in sheets)
    previous = [Number(0)]
    for number in numbers:
        previous.append(number or previous[-1])

    def is_confirmed(index: int, number: Number) -> bool:
        if pages and _begins_with(number.plus(-index), pages):
            return number.value in pages
        is_labelled = read_number(sheets[index].label) == number
        return number in sheets[index].seen or (
            is_labelled and not _COVER.search(sheets[index].text)
        )

    def is_opening(index: int, number: Number) -> bool:
        text, before = sheets[index].text, previous[index]
        if before.value:
            return before.is_roman != number.is_roman or before.value < number.value
        if pages and _begins_with(number.plus(-index), pages):
            return False
        is_named = re.search(rf"(?<![\d–-]){number}\s?[–-]\s?\d", text)
        is_first = number.value == 1 or is_named or len(text) > 0.6 * usual
        return bool(is_first) and not _COVER.search(text)

    known = list(numbers)
    for index in reversed(range(len(sheets) - 1)):
        if not numbers[index] and (after := numbers[index + 1]) and after.value > 1:
            number = after.plus(-1)
            is_next = known[index + 1] and not sheets[index].seen
            if (is_next and is_opening(index, number)) or is_confirmed(index, number):
                numbers[index] = number
    for index in range(1, len(sheets)):
        before = numbers[index - 1]
        if not numbers[index] and before and is_confirmed(index, before.plus(1)):
            numbers[index] = before.plus(1)


def _is_other_edition(numbers: Sequence[Number | None], pages: range) -> bool:
    """Return whether the numbers are not those that the entry cites.

    A preprint counts from 1, but the writer cites the pages of the journal.
    """
    values = [number.value for number in numbers if number and not number.is_roman]
    if not values:
        return False
    first, last = min(values), max(values)
    is_whole_volume = first <= pages.start and pages[-1] <= last and len(values) > 2 * len(pages)
    return not (is_whole_volume or first in pages)


class _Row(NamedTuple):
    """The lines at one height in a page's head or foot."""

    lines: list[PageLine]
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

    numbered = [[(row, set(_numbers(row, recurs(row)))) for row in page] for page in rows]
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
            yield _Row(row, is_head, "".join(word for word in words if not read_number(word)))


def _set_apart(rows: list[list[PageLine]]) -> int:
    """Return how many of the outermost rows have white space between them and the rest."""
    if len(rows) < 2:
        return len(rows)
    pairs = enumerate(pairwise(row[0] for row in rows[: _ROWS + 1]), 1)
    apart = [count for count, (a, b) in pairs if abs(a.y - b.y) > 1.5 * min(a.size, b.size)]
    looks_apart = any(
        line.depth is None or "\t" in line.text or _ALONE.fullmatch(line.text) for line in rows[0]
    )
    return max(apart, default=int(looks_apart))


def _numbers(row: _Row, recurs: bool) -> Iterator[Number]:
    for line in row.lines:
        text = line.text
        found = [_ALONE.fullmatch(text), _NAMED.search(text) if recurs or len(text) < 20 else None]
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


@dataclass(frozen=True)
class Pages:
    written: str
    spans: tuple[range, ...]
    roman: tuple[str, ...] = ()
    #: Without "p.", a number such as 2019 may be something else.
    is_certain: bool = True

    def __contains__(self, printed: str) -> bool:
        if printed.isdecimal():
            return any(int(printed) in span for span in self.spans)
        # Between two roman numbers we do not count.
        return printed.lower() in self.roman or len(self.roman) > 1


def cited_pages(suffix: str) -> Pages | None:
    """Read a locator's pages. Return None for another locator, such as a chapter."""
    text = " ".join(re.sub(r"&nbsp;|\\ |~", " ", suffix).split())
    text = _THOUSANDS.sub("", text)
    if (match := _LOCATOR.match(text)) is None:
        return None
    spans: list[range] = []
    numerals: list[str] = []
    for first, last, onward in re.findall(f"(?i){_SPAN}", match[1]):
        if first.isdecimal() and (last or first).isdecimal():
            span = page_range(f"{first}-{last}") or range(int(first), int(first) + 1)
            spans.append(range(span.start, span.stop + {"": 0, "f": 1}.get(onward, _ONWARD)))
        else:
            numerals += filter(None, (first.lower(), last.lower(), onward))
    is_bare = text[0].isdigit()
    is_doubtful = is_bare and (_FIRST_YEAR <= spans[0].start <= _LAST_YEAR if spans else True)
    is_doubtful |= is_bare and bool(re.match(r"\.?\s*\w", text[match.end() :]))  # "2. Aufl."
    return Pages(match[1], tuple(spans), tuple(numerals), not is_doubtful)

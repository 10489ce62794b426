"""Page numbers: those that a file's pages bear, and those that a marker cites.

A wrong page number accuses a writer falsely, so doubt gives None.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

from thesis_cite.core.languages import LOCATORS, roman
from thesis_cite.core.regex import regex

#: Pages that count on from each other across more sheets than this are a coincidence.
REACH = 6

_YEARS = range(1900, 2100)
_RANGE = regex(r"(?:pp?\.|S\.)?\s*(\d{1,6})\s*[-‐–—]+\s*(\d{1,6})")
_COVER = regex(
    r"(?i)to cite this|(?:suggested|recommended) citation|terms (?:and|&) conditions|stable url"
    r"|zitierung|nutzungsbedingungen|repository"
)
_LABELS = "|".join(re.escape(label) for column in LOCATORS["page"] for label in column.split())
_NUMBER = r"(?:\d{1,6}|[ivxlc]{1,7})"
_SPAN = (
    rf"({_NUMBER})(?:(?:\s?(?:-+|[‐‑–—−])\s?| to | bis )({_NUMBER}))?"
    r"(?:\s?(ff?|(?:et )?se?qq?)\b\.?)?(?![\w:/]|\.\d)"
)
_AND = r"(?:,? (?:and|und|u\.|sowie|&)|[,+])"
_LOCATOR = regex(
    rf"(?i)\{{?(?:(?:{_LABELS})\s*|(?=\d))({_SPAN}(?:{_AND}\s?(?:(?:{_LABELS})\s*)?{_SPAN})*)"
)
_THOUSANDS = regex(r"(?<=\b\d)[,.](?=\d{3}\b)")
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


def printed_numbers(
    sheets: Sequence[Clues], pages: range | None, *, is_ocr: bool = False
) -> list[str | None]:
    """Return the number that is printed on each sheet. `pages` is the entry's page range."""
    runs = _runs(sheets)
    firm = [run for run in runs if _is_firm(run, sheets, pages)]
    if any(len(run.sheets) > 2 for run in firm):
        firm += [run for run in runs if len(run.sheets) == 2 and _fits_between(run, firm)]
    if is_ocr:
        firm = _without_misread(firm)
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


def _without_misread(runs: Sequence[_NumberRun]) -> list[_NumberRun]:
    """Keep the runs that agree with most sheets. OCR may read each of 31 to 39 as 81 to 89."""
    arabic = [run for run in runs if not run.origin.is_roman]

    def agreeing(run: _NumberRun) -> list[_NumberRun]:
        return [other for other in arabic if abs(other.origin.value - run.origin.value) <= REACH]

    def weight(group: Sequence[_NumberRun]) -> int:
        return sum(len(run.sheets) for run in group)

    kept = [run for run in arabic if 3 * weight(agreeing(run)) > 2 * weight(arabic)]
    return [run for run in runs if run.origin.is_roman or run in kept]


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

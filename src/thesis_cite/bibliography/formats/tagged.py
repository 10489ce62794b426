"""What RIS, EndNote and PubMed exports share: records of tagged values."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from thesis_cite.bibliography.dates import YEAR, Date, parse_date
from thesis_cite.bibliography.model import EntryList, FieldError, Source
from thesis_cite.bibliography.normalise import FlawedSource, is_empty, mend, normalise
from thesis_cite.bibliography.text import scalar
from thesis_cite.core.regex import regex
from thesis_cite.core.text import TextFile

# RIS writes year/month/day/anything, and may leave any part empty.
_SLASHED = regex(r"(\d{4})/(\d{0,2})/(\d{0,2})(?:/.*)?")
_SECOND_MONTH = regex(r"(?<=[A-Za-z]{3}) ?[-/–] ?[A-Za-z]{3,9}\b")
# A work may be called "None".
_TITLES = ("TI", "T1")
_JOINED = "it has two titles, so two records ran together"


@dataclass
class Record:
    start: int
    #: In file order. A value keeps its line breaks.
    pairs: list[tuple[str, str]] = field(default_factory=list)
    problem: str = ""
    cut_off: bool = False

    def all(self, tags: str) -> list[str]:
        """Return the values of these tags that are not empty, in file order."""
        wanted = tags.split()
        texts = ((tag, value.strip()) for tag, value in self.pairs if tag in wanted)
        return [text for tag, text in texts if text and (tag in _TITLES or not is_empty(text))]

    def first(self, tags: str) -> str:
        """Return the value of the first of these tags that has one."""
        return next((value for tag in tags.split() for value in self.all(tag)), "")

    def repeats(self, tags: str) -> bool:
        return any(len(self.all(tag)) > 1 for tag in tags.split())

    def lines(self, tags: str) -> list[str]:
        """Return the items of tags that hold one item a line."""
        lines = (line.strip() for value in self.all(tags) for line in value.splitlines())
        return [line for line in lines if line]


def find_tags(text: str, pattern: re.Pattern[str]) -> Iterator[tuple[int, str, str]]:
    """Yield the offset, name and value of each tag. A value runs up to the next tag."""
    matches = list(pattern.finditer(text))
    for number, match in enumerate(matches, 1):
        end = matches[number].start() if number < len(matches) else len(text)
        yield match.start(1), match[1], text[match.end() : end]


def entry_list(
    file: TextFile, records: Sequence[Record], translate: Callable[[Record], dict[str, Any]]
) -> EntryList:
    keys = [scalar(record.first("ID")) for record in records]
    limits = [*(record.start for record in records[1:]), len(file.text)]

    def source(index: int) -> Source:
        key, record = keys[index], records[index]
        length = len(file.text[record.start : limits[index]].rstrip())
        place = file.place(record.start, record.start + length)
        # Where the lines between two records are lost, one would get the other's authors.
        joined = record.repeats("TI T1") and record.repeats("PY Y1 DP DO")
        if problem := record.problem or (_JOINED if joined else ""):
            return Source.unreadable(key, place, problem)
        found = normalise(key, translate(record), place, note_fields=False)
        if record.cut_off and not found.problems:
            return FlawedSource(key, found.csl, place, ("the file ends in the middle of it",))
        return found

    return EntryList(keys, lambda indexes: list(map(source, indexes)))


def best_date(texts: Sequence[str]) -> Date | str | None:
    """Return the first date with a year, made exact by those that agree with it or lack a year."""
    texts = [_SECOND_MONTH.sub("", mend("issued", scalar(text))) for text in texts]
    year = next((found[0] for text in texts if (found := YEAR.search(text))), None)
    if year is None:
        return next((text for text in texts if text.strip("/")), None)
    dates: list[Date] = []
    for written in texts:
        try:
            date = parse_date(_with_year(written, year)) or {}
        except FieldError:
            if year in written:
                # For `normalise` to report.
                return _with_year(written, year)
            continue
        if date.get("date-parts", [[None]])[0][0] == int(year):
            dates.append(date)
    return max(dates, key=lambda date: sum(map(len, date["date-parts"])), default=year)


def _with_year(text: str, year: str) -> str:
    if slashed := _SLASHED.fullmatch(text):
        return "-".join(part or "0" for part in slashed.groups())
    if re.fullmatch(r"\d\d?(?:[ /]\d\d?)?", text):
        return "-".join([year, *re.split("[ /]", text)])
    return text if YEAR.search(text) else f"{text} {year}"


def without_full_stop(title: str) -> str:
    """Remove the full stop that databases put after a title, but not that of "U.S." or "..."."""
    return re.sub(r"(?:(?<=\w\w)|(?<=[)\]\d])|(?<= \w))\.$", "", title)

"""Dates as people type them, and in each of CSL's and pandoc's forms."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from thesis_cite.bibliography.model import FieldError
from thesis_cite.bibliography.text import fold, is_list, scalar
from thesis_cite.core.regex import regex

Date = dict[str, Any]

_UNDATED = ("nd", "nodate", "undated", "oj", "od", "ohnejahr", "ohnedatum", "sd", "sf", "sa")
_UNKNOWN = ("", "na", "none", "null", "unknown")
# English, German, French and Spanish. Citeproc counts the seasons as months 13 to 16.
_MONTHS = (
    "january januar janner janvier enero",
    "february februar fevrier febrero",
    "march marz maerz mrz mars marzo",
    "april avril abril",
    "may mai mayo",
    "june juni juin junio",
    "july juli juillet julio",
    "august aout agosto",
    "september septembre septiembre",
    "october oktober octobre octubre",
    "november novembre noviembre",
    "december dezember decembre diciembre",
    "spring fruhjahr fruhling",
    "summer sommer",
    "autumn fall herbst",
    "winter",
)
_CIRCA = regex(r"(?i)^(?:circa|ca?\.|um|~) ?(?=\d)|[~?]$")
YEAR = regex(r"(?<!\d)\d{4}(?!\d)")
_ISO = regex(r"(-?\d{1,4})[a-z]?|(-?\d{4})([-/.])(\d\d?)(?:\3(\d\d?)(?:[T ]\d\d:\d\d.*|/*))?")
_YEAR_LAST = regex(r"(?:(\d\d?)([-/.]) ?)?(\d\d?)[-/.] ?(\d{4})")


def parse_date(value: Any, converted: bool = False) -> Date | None:
    """Return a CSL date, or None for no date. Raises FieldError for a date that cannot be."""
    if says_undated(value):
        return None
    if isinstance(value, Mapping):
        return _from_mapping(value, converted)
    if not is_list(value):
        return _from_text(scalar(value))
    if not any(isinstance(item, Mapping) or is_list(item) for item in value):
        if len(value) == 1:
            return _from_text(scalar(value[0]))
        is_range = len(value) == 2 and all(YEAR.match(scalar(item)) for item in value)
        return _from_points([[item] for item in value] if is_range else [value], converted)
    dates = [
        _from_mapping(item, converted)
        if isinstance(item, Mapping)
        else _from_points([item], converted)
        for item in value
    ]
    found = [date for date in dates if date]
    if len(found) == 2 and all("date-parts" in date for date in found):
        circa = {"circa": True} if any("circa" in date for date in found) else {}
        return {"date-parts": [_range_end(date) for date in found]} | circa
    return found[0] if found else None


def _range_end(date: Date) -> list[int]:
    """Return one end of a range, with its season as a month: `season` holds for a whole date."""
    point: list[int] = date["date-parts"][0]
    return [*point, 12 + date["season"]] if "season" in date and len(point) == 1 else point


def says_undated(value: Any) -> bool:
    if is_list(value) and len(value) == 1:
        value = value[0]
    if isinstance(value, Mapping):
        value = value.get("literal") or value.get("raw") or value.get("year")
    return isinstance(value, str) and fold(value) in _UNDATED


def _from_mapping(written: Mapping[str, Any], converted: bool) -> Date | None:
    fields = {str(key).lower().replace("_", "-"): value for key, value in written.items()}
    points = fields.get("date-parts") or fields.get("dateparts")
    if literal := scalar(fields.get("literal")):
        # Citeproc adds the letter of "2020a" itself, where it is needed.
        is_year = re.fullmatch(r"\d{4}[a-z]?", literal)
        return _from_text(literal) if is_year else {"literal": literal}
    if points:
        nested = is_list(points) and any(map(is_list, points))
        date = _from_points(points if nested else [points], converted)
    elif "year" in fields:
        date = _from_points([[fields.get(part) for part in ("year", "month", "day")]], converted)
    else:
        date = None
    date = date or _from_text(scalar(fields.get("raw") or fields.get("date-time")))
    if date and "date-parts" in date:
        season = scalar(fields.get("season"))
        number = int(season) if season in ("1", "2", "3", "4") else (_month(season) or 0) - 12
        if number > 0:
            date["season"] = number
        if str(fields.get("circa")).lower() not in ("none", "false", "0", ""):
            date["circa"] = True
    return date


def _from_points(points: Sequence[Any], converted: bool) -> Date | None:
    """Make a date of one or two (year, month, day). The second ends a range; 0 leaves it open."""
    found: list[list[int]] = []
    for point in points[:2]:
        texts = [scalar(part) for part in (point if is_list(point) else [point])][:3]
        if not texts or not texts[0]:
            continue
        if not re.fullmatch(r"-?\d{1,4}", texts[0]):
            return _from_text(texts[0])
        numbers = [int(texts[0])]
        for text in texts[1:]:
            number = int(text) if re.fullmatch(r"\d{1,4}", text) else _month(text)
            if not number:
                break
            numbers.append(number)
        if not _exists(numbers):
            if not converted:
                raise _impossible("-".join(filter(None, texts)))
            # Reference managers export such dates, and pandoc lets them pass.
            del numbers[1:]
        found.append(numbers)
    return {"date-parts": found} if found and found != [[0]] else None


def _from_text(text: str) -> Date | None:
    if fold(text) in _UNDATED + _UNKNOWN or text == "0":
        return None
    core = text.strip("[]() ")
    exact = _CIRCA.sub("", core)
    points = _points(exact) if len(exact) < 80 else None
    if points is None:
        if re.fullmatch(r"\d{5,}", exact):
            raise _impossible(text)
        return {"literal": text}
    if not all(map(_exists, points)):
        raise _impossible(text)
    return {"date-parts": points} | ({"circa": True} if exact != core else {})


def _points(text: str) -> list[list[int]] | None:
    if short := re.fullmatch(r"(\d\d)(\d\d)([-/–])(\d\d)", text):
        # "2019/20" is two years; "2011-12" is December, and "2019-21" is EDTF's spring.
        start, end = int(short[2]), int(short[4])
        is_month = short[3] != "–" and (end <= 12 or (short[3] == "-" and 21 <= end <= 24))
        if end > start and not is_month:
            return [[int(short[1] + short[2])], [int(short[1] + short[4])]]
    if point := _point(text):
        return [point]
    for dash in re.finditer(r" ?(?:--|[-–—/]| to | bis ) ?", text):
        before, after = text[: dash.start()], text[dash.end() :]
        first = _point(before) if YEAR.search(before) else None
        last = [0] if after in ("", "..") else _point(after) if YEAR.search(after) else None
        if first and last:
            return [first, last]
    return None


def _point(text: str) -> list[int] | None:
    if match := _ISO.fullmatch(text):
        numbers = [int(part) for part in match.group(1, 2, 4, 5) if part]
        return numbers[: numbers.index(0, 1)] if 0 in numbers[1:] else numbers
    if match := re.fullmatch(r"([12]\d{3})(\d\d)(\d\d)", text):
        return [int(part) for part in match.groups()]
    if match := _YEAR_LAST.fullmatch(text):
        second, year = int(match[3]), int(match[4])
        if not match[1]:
            return [year, second]
        first = int(match[1])
        if match[2] == "." or first > 12 or first == second:
            return [year, second, first]
        # 01/02/2024 is January in New York and February in London: only the year is certain.
        return [year, first, second] if second > 12 else [year]
    return _point_in_words(text)


def _point_in_words(text: str) -> list[int] | None:
    text = re.sub(r"(?<=\d)(?:st|nd|rd|th|er)\b| (?:of|de)\b", "", text)
    words = re.findall(r"\d+|[^\W\d]+", text)
    years = [int(word) for word in words if YEAR.fullmatch(word)]
    days = [int(word) for word in words if word.isdecimal() and len(word) <= 2]
    months = [month for word in words if (month := _month(word))]
    if len(years) == len(months) == 1 and len(days) == len(words) - 2 <= 1:
        return [*years, *months, *days]
    return None


def _month(word: str) -> int | None:
    stem = fold(word)
    numbers = [number for number, names in enumerate(_MONTHS, 1) if f" {stem}" in f" {names}"]
    return numbers[0] if len(stem) >= 3 and len(numbers) == 1 else None


def _exists(point: list[int]) -> bool:
    year, month, day = [*point, 1, 1][:3]
    if 13 <= month <= 16 or 21 <= month <= 24:
        return len(point) == 2
    # The Julian rule, which allows every leap day of either calendar.
    days = 28 + (year % 4 == 0) if month == 2 else 30 if month in (4, 6, 9, 11) else 31
    return 1 <= month <= 12 and 1 <= day <= days


def _impossible(text: str) -> FieldError:
    return FieldError(f"{text[:40]} does not exist; write it as 2019-03-05 or 2019")

"""The numbers in a text: by their values, and as they are written."""

import re
from decimal import Decimal

from thesis_cite.core.regex import regex
from thesis_cite.sources.evidence.passages import ENGLISH, language_of

#: Below this, a number in words may be one that nobody but the writer has counted.
OWN_COUNTS = 13

_UNITS = (
    "zero|null one|eins?|eine two|zwei three|drei four|vier five|fünf six|sechs seven|sieben "
    "eight|acht nine|neun ten|zehn eleven|elf twelve|zwölf thirteen|dreizehn fourteen|vierzehn "
    "fifteen|fünfzehn sixteen|sechzehn seventeen|siebzehn eighteen|achtzehn nineteen|neunzehn"
)
_TENS = (
    "twenty|zwanzig thirty|dreißig|dreissig forty|vierzig fifty|fünfzig sixty|sechzig "
    "seventy|siebzig eighty|achtzig ninety|neunzig"
)
_SCALES = {
    "hundred|hundert": 100,
    "thousand|tausend": 10**3,
    "million|millionen|mio": 10**6,
    "billion|milliarden?|mrd": 10**9,
}
_VALUES = {name: value for value, name in enumerate(_UNITS.split())} | _SCALES
_VALUES |= {name: 10 * tens for tens, name in enumerate(_TENS.split(), 2)}
_NAME = "|".join(sorted("|".join(_VALUES).split("|"), key=len, reverse=True))
_SCALE = "|".join(_SCALES)
_DIGITS = (
    r"(?<![^\W\d])(?:\d{1,3}(?:[\xa0\u2009\u202f'’ ]\d{3})+(?![\d%])(?:[.,·]\d+)?"
    r"|\d+(?:[.,·]\d+)*|(?<![\w.)])\.\d+)"
)
# "Nine hundred and four" and "neunhundertvier" are one number, "three and four" are two.
# In "ten one-hour sessions", the second word belongs to the noun.
_JOINT = rf"und|-| (?!\w+-(?!{_NAME}))|(?:(?<=hundred)|(?<=thousand)) and "
_SPELLED = rf"(?:{_NAME})(?:(?:{_JOINT})?(?:{_NAME})){{0,12}}"
_NUMBER = regex(
    rf"(?i)(?P<digits>{_DIGITS})(?: (?P<scale>{_SCALE})\b)?|\b(?P<spelled>{_SPELLED})\b"
)
_SHARE = r"\b(?:half|halve[sd]?|twice|doubl(?:e[sd]?|ing)|thirds?|quarters?|dozens?"
_SHARE += r"|hälfte|halbier\w+|\w*doppel\w*|drittel|viertel)\b"
_RELATIVE = regex(
    r"(?i)%|\b(?:per ?cent|prozent|halve[sd]|doubled|tripled|halbiert\w*|verdoppelt\w*)\b"
    r"|\b(?:by|um) \w+[ -](?:thirds?|quarters?|drittel|viertel)\b|\bby half\b"
)
_PART = regex(
    r"(?i)\b(?:chapter|section|figure|tab|kapitel|abschnitt|abbildung)\w* \S+"
    r"(?: (?:and|to|und|bis) \d\S*)?|\b\d\d(?:st|th)(?=[ -]century)"
)
# "SGLT-2" and "COVID-19" are names.
_IN_A_NAME = regex(r"(?<=[A-Z]{2})-(?=\d)")
_FIGURE = regex(rf"(?i)(?:[<>≤≥≈]=?\s?)?(?:(?<![^\s(<>=])[-−–+±])?{_DIGITS}")
# "One", "ein" and "null" are mostly no numbers.
_WORDED = regex(rf"(?i)\b(?!(?:one|ein[es]?|null)\b)(?:{_SPELLED})\b|{_SHARE}")


def new_numbers(text: str, *known: str, language: str = "", spelled_from: int = 3) -> list[str]:
    """Return the numbers of a text whose values no `known` text has. `language` is the text's.

    A small number in words may be the writer's own count, so those below `spelled_from` pass.
    """
    held: set[Decimal | str] = set()
    for other in known:
        theirs = language_of(other) or language
        held.update(v for match in _NUMBER.finditer(other) for v in _values(match, theirs))
        language = language or theirs
    new = []
    for match in _NUMBER.finditer(_IN_A_NAME.sub("", text)):
        value = _values(match, language)[0]
        is_small = match["spelled"] and isinstance(value, Decimal) and value < spelled_from
        new += [] if is_small or value in held else [match[0]]
    return new


def has_measure(text: str) -> bool:
    """Tell whether a text has a measure, a share or a year. "Chapter 3" is none."""
    text = _PART.sub("", _IN_A_NAME.sub("", text))
    values = (_values(match, "")[0] for match in _NUMBER.finditer(text))
    is_large = (isinstance(v, Decimal) and (v > 9 or v % 1 != 0) for v in values)
    return any(is_large) or bool(_RELATIVE.search(text))


def figures(text: str) -> list[str]:
    """Return numbers as they are written, with their signs, and English and German number words."""
    found = [*_FIGURE.findall(text), *_WORDED.findall(text)]
    return [re.sub("[−–]", "-", "".join(figure.lower().split())) for figure in found]


def _values(match: re.Match[str], language: str) -> list[Decimal | str]:
    """Return a number's value, and then those of its parts, if it may be several numbers."""
    if spelled := match["spelled"]:
        parts = [_named(word) for word in re.findall(f"(?i){_NAME}", spelled)]
        return [Decimal(_sum(parts)), *map(Decimal, parts if " " in spelled else ())]
    value, scale = _decimal(match["digits"], language), _named(match["scale"] or "one")
    pieces = re.split(r" |,(?=\d+,)", match["digits"])  # two cells of a table, or "3,4,7"
    whole = value * scale if isinstance(value, Decimal) else value
    return [whole, *(_decimal(piece, language) for piece in pieces if scale == 1)]


def _named(word: str) -> int:
    return next(value for name, value in _VALUES.items() if re.fullmatch(f"(?i){name}", word))


def _sum(parts: list[int]) -> int:
    total = group = 0
    for part in parts:
        if part < 100:
            group += part
        elif part == 100:
            group = (group or 1) * part
        else:
            total, group = total + (group or 1) * part, 0
    return total + group


def _decimal(digits: str, language: str) -> Decimal | str:
    """Return the value of digits. A date or a section's number stays text."""
    text = re.sub(r"[^\d.,·]", "", digits)
    grouping = "," if language == ENGLISH else "." if language else ".,"
    if re.fullmatch(r"[1-9]\d{0,2}([.,])\d{3}(?:(?:\1\d{3})+(?:(?!\1)\D\d+)?|(?!\1)\D\d+)", text):
        text = text.replace(text.lstrip("0123456789")[0], "")
    elif re.fullmatch(rf"[1-9]\d{{0,2}}[{grouping}]\d{{3}}", text):
        text = re.sub(r"\D", "", text)
    text = re.sub("[,·]", ".", text)
    return Decimal(text) if text.count(".") < 2 and len(text) < 25 else text

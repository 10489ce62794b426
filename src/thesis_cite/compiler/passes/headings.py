"""Numbers and special titles that a writer types in a heading.

A typed number gives way to ours. A word of the title must not.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import panflute as pf

from thesis_cite.core.languages import roman, spellings
from thesis_cite.core.regex import regex
from thesis_cite.markdown.nodes import is_front_matter
from thesis_cite.markdown.tree import Flat, plain_text

Number = tuple[int, ...]

_TYPED = regex(
    rf"(?P<word>(?i:{spellings('chapter', 'sec', 'appendix')})\s)?"
    r"(?P<number>(?:\d{1,2}|[A-Z]|[IVX]{2,4})(?:\.\d{1,2})*)"
    r"(?P<stop>[.:)]|\s[-–—](?!\s\d))?\s+(?=\S)"
)
_UNLETTERED = regex(rf"(?i)(?:{spellings('appendix')})\s?[:–—-]\s+(?=\S)")
# In German, "3." is also "third".
_COUNTED = regex(
    rf"(?:{spellings('months').replace(re.escape(' '), '|')}|Jahr(?:hundert|tausend)s?|Jh"
    r"|Welt(?:krieg)?|Reich|Republik|S[yi][mn](?:ph|f)onie|Auflage|Klasse|Generation|Armee|FC)\b"
)
_UNIT = regex(
    r"(?i)(?:(?:second|minute|hour|day|week|month|year|decade|jour|semaine|heure|día|semana|año)s?"
    r"|(?:Sekunde|Minute|Stunde|Woche)n?|(?:Tag|Monat|Jahr)(?:en?)?|mois|ans|meses|percent|Prozent)\b"
)
_ROMAN = [roman(number).upper() for number in range(1, 21)]
_MOST_CHAPTERS = 12


@dataclass(frozen=True)
class _Typed:
    readings: set[Number]
    """ "I." may be the first or the ninth."""
    match: re.Match[str]

    @property
    def title(self) -> str:
        return self.match.string[self.match.end() :]

    @property
    def is_ordinal(self) -> bool:
        is_plain = self.match["number"].isdecimal() and not self.match["word"]
        return is_plain and self.match["stop"] == "." and bool(_COUNTED.match(self.title))


def drop_typed_numbers(headings: Sequence[tuple[pf.Header, Number]]) -> None:
    """Each heading comes with our number for it, after a 1 in the appendices and else a 0."""
    typed = {ours: found for heading, ours in headings if (found := _read(heading))}
    families: dict[Number, set[Number]] = defaultdict(set)
    for ours, found in typed.items():
        families[ours[:-1]] |= set() if found.is_ordinal else found.readings
    for heading, ours in headings:
        if (own := typed.get(ours)) is None:
            if len(ours) == 2 and ours[0]:
                drop_start(heading, _UNLETTERED)
            continue
        parent = typed[ours[:-1]].readings if ours[:-1] in typed else set()
        is_in_series = any(
            not families[ours[:-1]].isdisjoint((*n[:-1], n[-1] + step) for step in (-1, 1))
            or n[:-1] in parent
            or any(child[:-1] == n for child in families[ours])
            for n in own.readings
        )
        siblings = [other for at, other in typed.items() if at[:-1] == ours[:-1] and at != ours]
        # A number that no other heading around it bears out: "1. Korintherbrief", "A. Lincoln".
        is_alone = len(ours) > 2 and not (is_in_series or parent or "." in own.match["number"])
        if (is_alone and not own.match["word"]) or _is_word_of_title(own, ours[1:], siblings):
            continue
        if is_in_series or _is_number_by_itself(own, ours[1:]):
            drop_start(heading, _TYPED)


def drop_start(heading: pf.Header, pattern: re.Pattern[str] = _TYPED) -> None:
    holder = _holder(heading)
    flat = Flat(holder.content.list)
    if match := pattern.match(flat.text):
        holder.content.list = flat.slice(match.end())


def _is_word_of_title(typed: _Typed, ours: Number, siblings: Sequence[_Typed]) -> bool:
    """Tell a count or an initial from a number, even in a series: "2 weeks", "B. subtilis"."""
    word, written, stop = typed.match.groups()
    first_word = typed.title.split()[0] if typed.title.split() else ""
    is_lower = first_word.islower() and first_word[0].isalpha()
    if word or written.count(".") > 1 or stop not in (None, "."):
        return False
    if stop and not written.isalpha():  # "1. Lesung" and "2. Lesung"
        return "." not in written and {each.title for each in siblings} == {typed.title}
    if "." in written:  # "1.5 mg" and "1.6 mg"
        return is_lower and (ours not in typed.readings or _shares_unit(typed, siblings))
    if is_lower or not first_word[:1].isalpha() or (not stop and _UNIT.match(first_word)):
        return True
    # A section that is not the one of its number: "2 Wochen danach" as the first.
    is_misplaced = len(ours) > 1 and not any(
        reading == (1,) for each in (typed, *siblings) for reading in each.readings
    )
    return is_misplaced or (not stop and _shares_unit(typed, siblings))


def _shares_unit(typed: _Typed, siblings: Sequence[_Typed]) -> bool:
    """Whether all headings of a series count one thing, as "1 Woche" and "2 Wochen" do."""
    units = [re.split(r"\W", each.title.casefold())[0] for each in (typed, *siblings)]
    unit = min(units, key=len)
    is_article = unit in ("the", "a", "an", "der", "die", "das", "ein", "la", "le", "el")
    return bool(siblings) and not is_article and all(u.startswith(unit) for u in units)


def _is_number_by_itself(typed: _Typed, ours: Number) -> bool:
    """Not in "Section 5 of the Act", "1.5 Degrees", "V. Woolf" or "3. Oktober"."""
    word, written, stop = typed.match.groups()
    depth = written.count(".") + 1
    if depth > 2 or (depth == 2 and stop):
        return True
    if typed.is_ordinal or not (stop or typed.title[:1].isupper()):
        return False
    if depth == 2:
        return any(number[1:] == ours[1:] for number in typed.readings)
    if len(ours) > 1:
        return bool(stop) and ours[-1:] in typed.readings
    if written.isalpha() and not word:
        return bool(stop) and (len(written) > 1 or ours in typed.readings)
    is_small = min(typed.readings)[0] <= _MOST_CHAPTERS
    return ours in typed.readings or bool((word or is_small) and stop)


def _read(heading: pf.Header) -> _Typed | None:
    if (match := _TYPED.match(Flat(_holder(heading).content.list).text)) is None:
        return None
    first, *rest = match["number"].split(".")
    values = {int(first)} if first.isdecimal() else set()
    values |= {ord(first) - ord("A") + 1} if first.isalpha() and len(first) == 1 else set()
    values |= {_ROMAN.index(first) + 1} if first in _ROMAN else set()
    return _Typed({(value, *map(int, rest)) for value in values}, match) if values else None


def _holder(heading: pf.Header) -> pf.Header | pf.Strong | pf.Emph:
    first = heading.content.list[0] if heading.content.list else None
    return first if isinstance(first, pf.Strong | pf.Emph) else heading


_BACK = regex(
    r"(?i).*(?:erklärung|versicherung|verzeichnis|declaration|déclaration|declaración|glossar"
    r"|lebenslauf|curriculum vitae|list of |\bindex\b)"
)
_APPENDIX = regex(
    rf"(?i:{spellings('appendix')}|appendices)(?:\s*$|\s*:|\s+[A-Z\d]\b(?!\s+[a-zäöü]))"
)


def is_back_matter(heading: pf.Header) -> bool:
    return is_front_matter(heading) or bool(_BACK.match(plain_text(heading.content.list)))


def is_appendix_title(heading: pf.Header) -> bool:
    return bool(_APPENDIX.match(plain_text(heading.content.list)))

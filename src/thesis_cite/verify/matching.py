"""Where an entry and a service's record of it firmly disagree. Doubt is no difference."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rapidfuzz import fuzz

from thesis_cite.bibliography import Csl
from thesis_cite.bibliography.identify import surnames, year_of
from thesis_cite.bibliography.likeness import similar_names, similar_titles
from thesis_cite.bibliography.names import is_organisation
from thesis_cite.bibliography.text import fold, strip_markup
from thesis_cite.diagnostics.hints import shorten
from thesis_cite.evidence.language import ENGLISH, language_of, script_of
from thesis_cite.services import Work

# What publishers put before a title.
_LABEL = re.compile(
    r"(?i)^\s*(?:(?:retracted|withdrawn)(?: article)?\s*[:.]|(?:chapter )?\d{1,2}[.:]?\s)\s*"
)
_MATH = re.compile(r"\$[^$]*\$|\\[a-zA-Z]+|[α-ωΑ-Ω]")
_SHORTEST_PART = 25
# Online first, in print a year later.
_YEARS_APART = 1


class Difference(NamedTuple):
    field: str
    ours: str
    theirs: str

    def __str__(self) -> str:
        return (
            f'{self.field}: "{shorten(self.ours, 110)}" here, "{shorten(self.theirs, 110)}" there'
        )


def differences(entry: Csl, record: Work) -> list[Difference]:
    theirs = record.csl
    # A chapter may be cited under the DOI of its book, whose names are those of the editors.
    is_part = "container-title" in entry and has_title({"title": entry["container-title"]}, theirs)
    found = []
    if not is_part and _titles_differ(entry, theirs):
        found.append(Difference("title", *(strip_markup(c["title"]) for c in (entry, theirs))))
    if not is_part and _authors_differ(entry, theirs):
        found.append(Difference("authors", *(", ".join(_people(c)) for c in (entry, theirs))))
    if _years_differ(entry, record):
        found.append(Difference("year", year_of(entry), year_of(theirs)))
    return found


def is_comparable(entry: Csl, record: Csl) -> bool:
    """If not, the lack of a difference confirms nothing."""
    ours, theirs = (strip_markup(csl.get("title", "")) for csl in (entry, record))
    return has_title(entry, record) or bool(
        ours and theirs and not _may_be_translated(ours, theirs)
    )


def has_title(entry: Csl, record: Csl) -> bool:
    ours, theirs = (strip_markup(csl.get("title", "")) for csl in (entry, record))
    pairs = [(ours, theirs), (_LABEL.sub("", ours), _LABEL.sub("", theirs))]
    return bool(ours and theirs) and any(similar_titles(*pair) for pair in pairs)


def is_match(entry: Csl, hit: Work) -> bool:
    """Whether a search found this very work. A title alone is shared by too many."""
    has_author = any(_is_among(name, hit.csl) for name in _people(entry))
    is_distinct = not _people(entry) and len(fold(entry.get("title", ""))) >= _SHORTEST_PART
    return has_title(entry, hit.csl) and (has_author or is_distinct) and not differences(entry, hit)


def nearness(entry: Csl, hit: Work) -> float:
    """From 0 to 100."""
    return fuzz.ratio(*(fold(csl.get("title", "")) for csl in (entry, hit.csl)))


def _titles_differ(entry: Csl, record: Csl) -> bool:
    ours, theirs = (strip_markup(csl.get("title", "")) for csl in (entry, record))
    if not (ours and theirs) or has_title(entry, record) or _may_be_translated(ours, theirs):
        return False
    if _MATH.search(ours + theirs):  # each program spells a formula its own way
        return (
            fuzz.token_set_ratio(_MATH.sub(" ", ours).lower(), _MATH.sub(" ", theirs).lower()) < 85
        )
    # A record may hold the title in two languages, or behind the name of a series.
    return len(fold(ours)) < _SHORTEST_PART or fold(ours) not in map(fold, _parts(theirs))


def _may_be_translated(ours: str, theirs: str) -> bool:
    """Journals in other languages often deposit only the English title."""
    languages = {language_of(ours), language_of(theirs)}
    return len(languages) > 1 and languages != {ENGLISH, ""}


def _parts(title: str) -> Iterator[str]:
    cuts = re.finditer(r"[:.?!/=|]\s|\s[-–—]\s|[(\[]|(?<=[a-z])(?=[A-Z])", title)
    for cut in cuts:
        yield from (title[: cut.start()], title[cut.end() :])


def _authors_differ(entry: Csl, record: Csl) -> bool:
    """A list may be cut short or reordered, but not hold many names that the record lacks."""
    ours, theirs = _people(entry), _people(record)
    if not (ours and theirs) or script_of(" ".join(ours)) != script_of(" ".join(theirs)):
        return False
    # Some records name only the first authors.
    is_foreign = [not _is_among(name, record) for name in ours[: len(theirs)]]
    return not any(_is_among(name, record) for name in ours) or (
        sum(is_foreign) > len(is_foreign) / 3 and (is_foreign[0] or sum(is_foreign) > 1)
    )


def _people(csl: Csl) -> list[str]:
    """An organisation is often listed in place of its members, or they in place of it."""
    names = csl.get("author") or csl.get("editor") or []
    pairs = zip(names, surnames(csl), strict=True)
    return [s for name, s in pairs if "literal" not in name and not is_organisation(s)]


def _is_among(surname: str, record: Csl) -> bool:
    """Given and family names are often swapped, or split in the wrong place."""
    names = [*record.get("author", ()), *record.get("editor", ())]
    parts = ("given", "dropping-particle", "non-dropping-particle", "family", "literal")
    for name in names:
        whole = " ".join(str(name[part]).strip('"') for part in parts if part in name)
        if any(
            similar_names(surname, word) for word in (whole, *whole.split()) if len(fold(word)) > 1
        ):
            return True
        if len(fold(surname)) > 4 and fold(surname) in fold(whole):
            return True
    return False


def _years_differ(entry: Csl, record: Work) -> bool:
    ours, theirs = year_of(entry), year_of(record.csl)
    if not (ours.isdecimal() and theirs.isdecimal()):
        return False
    # Old books get their DOI with a reprint, and a data set's record has its latest version.
    is_reissued = record.csl.get("type") in ("book", "chapter", "dataset", "software")
    if is_reissued and int(ours) < int(theirs):
        return False
    allowed = _YEARS_APART + 2 * (record.csl.get("type") == "article")  # a preprint waits longer
    return all(abs(int(ours) - year) > allowed for year in (int(theirs), *record.other_years))

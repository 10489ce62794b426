"""In which fields an entry and a record agree, and in which they differ."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from rapidfuzz import fuzz

from thesis_cite.bibliography.identity import doi_of, similar_titles, surnames, year_of
from thesis_cite.bibliography.model import Csl
from thesis_cite.bibliography.text import fold, strip_markup
from thesis_cite.core.diagnostics import shorten
from thesis_cite.core.regex import regex
from thesis_cite.services.catalogues.work import Work
from thesis_cite.sources.evidence.passages import ENGLISH, language_of, script_of
from thesis_cite.sources.verify import venues
from thesis_cite.sources.verify.authors import compare_authors, list_names

# What publishers put before a title.
_LABEL = regex(
    r"(?i)^\s*(?:(?:retracted|withdrawn)(?: article)?\s*[:.]|(?:chapter )?\d{1,2}[.:]?\s)\s*"
)
# What databases put after it: "[Chinese]", "[Erratum appears in …]".
_REMARK = regex(r"(?<=[.?!\]]) ?\[.*")
_MATH = regex(r"\$[^$]*\$|\\[a-zA-Z]+|[α-ωΑ-Ω]")
#: Letters of a title that few works share.
DISTINCT_TITLE = 25
# Online first, in print a year later.
_YEARS_APART = 1
# What a program makes of an empty date.
_NO_DATE = ([[1970]], [[1970, 1, 1]])
_PAPERS = ("article-journal", "paper-conference", "chapter")
_VOLUMES = ("book", "collection", "report")
_VENUE_FIELDS = ("container-title", "container-title-short", "event-title", "event")
_PAGES = regex(r"([a-z]{0,2})0*(\d{1,9})(?:-[a-z]{0,2}(\d{1,9}))?")
_PLACE = ("venue", "volume", "pages")
_PART_OF = {"first authors": "authors", "first page": "pages", "book's title": "venue"}


class Difference(NamedTuple):
    field: str
    description: str
    #: It suggests another work, and not a slip in the entry of this one.
    is_grave: bool = False

    @classmethod
    def of(cls, field: str, ours: str, theirs: str, *, is_grave: bool = False) -> "Difference":
        return cls(field, f'"{shorten(ours, 110)}" here, "{shorten(theirs, 110)}" there', is_grave)

    def __str__(self) -> str:
        return f"{self.field}: {self.description}"


#: The name of what agrees, or how it differs. None if it cannot be compared.
_Outcome = str | Difference | None


@dataclass(frozen=True)
class Comparison:
    record: Work
    agreed: list[str]
    differences: list[Difference]

    @property
    def is_other_work(self) -> bool:
        return any(difference.is_grave for difference in self.differences)

    @property
    def is_mismatch(self) -> bool:
        """Tell whether the entry is firmly wrong. Records err too, but seldom in two fields."""
        return self.is_other_work or sum(d.field in _PLACE for d in self.differences) > 1

    @property
    def has_author(self) -> bool:
        """Tell whether the names were compared, and are at least in part the same people's."""
        slips = (d.field for d in self.differences if not d.is_grave)
        return not {"authors", "first authors", "some authors"}.isdisjoint([*self.agreed, *slips])

    def lacks_the_venue(self, entry: Csl) -> bool:
        """Tell whether the entry is a published paper's, and the record only its preprint's."""
        is_open = "venue" not in self.agreed and not self.differs_in("venue")
        is_published = entry.get("type") in _PAPERS and bool(venues_of(entry))
        return is_open and is_published and is_preprint(self.record.csl) and not self.is_other_work

    def differs_in(self, field: str) -> bool:
        return any(difference.field == field for difference in self.differences)

    def summary(self, entry: Csl) -> str:
        """Say which fields agree, and which of the entry's were not found to."""
        stated = {
            "title": "title" in entry,
            "authors": bool(surnames(entry)),
            "year": "issued" in entry,
            "venue": bool(venues_of(entry)),
            "volume": "volume" in entry,
            "pages": "page" in entry,
        }
        settled = {_PART_OF.get(name, name) for name in self.agreed}
        rest = [name for name, is_stated in stated.items() if is_stated and name not in settled]
        agreed = f"It agrees in {_and(self.agreed)}." if self.agreed else ""
        return agreed + (f" Not confirmed: {_and(rest)}." if rest else "")


def _and(names: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def compare(entry: Csl, record: Work) -> Comparison:
    # A chapter may be cited under the DOI of its book, whose names are those of the editors.
    container = strip_markup(entry.get("container-title", ""))
    is_part = _is_volume(record.csl) and same_title(container, title_of(record.csl))
    if is_part and not same_title(title_of(entry), title_of(record.csl)):
        outcomes = ["book's title", _year(entry, record)]
    else:
        outcomes = [_title(entry, record), _authors(entry, record), _year(entry, record)]
        outcomes += _place(entry, record)
    agreed = [outcome for outcome in outcomes if isinstance(outcome, str)]
    return Comparison(record, agreed, [o for o in outcomes if isinstance(o, Difference)])


def _is_volume(csl: Csl) -> bool:
    """Tell whether a record is that of a whole book, report or volume of proceedings."""
    return csl.get("type") in _VOLUMES


def title_of(csl: Csl) -> str:
    return strip_markup(csl.get("title", ""))


def same_title(ours: str, theirs: str) -> bool:
    bare = [_REMARK.sub("", _LABEL.sub("", title)) for title in (ours, theirs)]
    pairs = [[ours, theirs], bare]
    return bool(ours and theirs) and any(similar_titles(*pair) for pair in pairs)


def _title(entry: Csl, record: Work) -> _Outcome:
    ours, theirs = title_of(entry), title_of(record.csl)
    if any(same_title(ours, title) for title in (theirs, *record.other_titles)):
        return "title"
    # Many journals deposit only the English title.
    languages = {language_of(ours), language_of(theirs)}
    if not (ours and theirs) or not (len(languages) == 1 or languages == {ENGLISH, ""}):
        return None
    if _MATH.search(ours + theirs):  # each program spells a formula its own way
        agrees = fuzz.token_set_ratio(*(_MATH.sub(" ", t).lower() for t in (ours, theirs))) >= 85
    else:  # a record may hold the title in two languages, or behind the name of a series
        agrees = len(fold(ours)) >= DISTINCT_TITLE and fold(ours) in map(fold, _parts(theirs))
    return "title" if agrees else Difference.of("title", ours, theirs, is_grave=True)


def _parts(title: str) -> Iterator[str]:
    cuts = re.finditer(r"[:.?!/=|]\s|\s[-–—]\s|[(\[]|(?<=[a-z])(?=[A-Z])", title)
    for cut in cuts:
        yield from (title[: cut.start()], title[cut.end() :])


def _authors(entry: Csl, record: Work) -> _Outcome:
    year = year_of(record.csl)
    found = compare_authors(entry, record.csl, int(year) if year.isdecimal() else None)
    if found is None:
        return None
    if found.are_others:
        ours, theirs = (list_names(surnames(csl)) for csl in (entry, record.csl))
        return Difference.of("authors", ours, theirs, is_grave=True)
    if faults := list(found.faults):
        return Difference("authors", f"the entry {' and '.join(faults)}")
    if found.unconfirmed:
        return "some authors" if found.confirmed else None
    return "authors" if found.is_whole else "first authors"


def _year(entry: Csl, record: Work) -> _Outcome:
    ours, theirs = year_of(entry), year_of(record.csl)
    if not (ours.isdecimal() and theirs.isdecimal()):
        return None
    apart = min(abs(int(ours) - year) for year in (int(theirs), *record.other_years))
    if not apart:
        return "year"
    if record.csl["issued"].get("date-parts") in _NO_DATE:
        return None
    # Old books get their DOI with a reprint, and a data set's record has its latest version.
    is_reissued = record.csl.get("type") in ("book", "chapter", "dataset", "software")
    allowed = _YEARS_APART + 2 * is_preprint(record.csl)  # a preprint waits longer
    if apart <= allowed or (is_reissued and int(ours) < int(theirs)):
        return None
    return Difference.of("year", ours, theirs, is_grave=True)


def venues_of(csl: Csl) -> list[str]:
    """Return the names of the journal, the book or the conference. A preprint has none."""
    names = [strip_markup(csl[field]) for field in _VENUE_FIELDS if field in csl]
    return [] if any(map(venues.is_preprint_server, names)) else names


def _place(entry: Csl, record: Work) -> list[_Outcome]:
    """Compare the venue, the volume and the pages. A preprint's are not those of its article."""
    theirs = record.csl
    if venues.is_preprint_server(entry.get("container-title", "")):
        return []
    if is_preprint(theirs):
        # An index may know where it has appeared.
        return [_venue(entry, record, list(record.other_venues))]
    if theirs.get("type") not in _PAPERS:
        return []
    is_journal = theirs["type"] == "article-journal"
    volume, pages = _volume(entry, theirs) if is_journal else None, _pages(entry, theirs)
    is_found = (volume, pages) == ("volume", "first page") or _share_an_issn(entry, theirs)
    venue = _venue(entry, record, [*venues_of(theirs), *record.other_venues], is_found=is_found)
    if not is_journal and isinstance(pages, Difference) and not isinstance(venue, Difference):
        pages = None  # the open and the printed edition of proceedings are paged apart
    return [venue, volume, pages]


def is_preprint(csl: Csl) -> bool:
    return csl.get("type") == "article" or venues.is_preprint_server(csl.get("container-title", ""))


def _share_an_issn(entry: Csl, record: Csl) -> bool:
    return "ISSN" in record and fold(record["ISSN"]) in fold(entry.get("ISSN", ""))


def _venue(entry: Csl, record: Work, names: list[str], *, is_found: bool = False) -> _Outcome:
    """Compare the venues. `is_found` says that other fields lead to the record's venue."""
    ours, theirs = venues_of(entry), [n for n in names if not venues.is_preprint_server(n)]
    if not (ours and theirs):
        return None
    # Some journals name an issue after a conference, and many DOIs hold the venue's acronym.
    aliases = [record.csl.get(field, "") for field in ("collection-title", "issue")]
    in_doi = re.findall("[a-z]{3,}", doi_of(record.csl))
    alike = [(a, b) for a in ours for b in [*theirs, *aliases] if venues.same_venue(a, b)]
    is_meeting = entry.get("type") == "paper-conference" or any(map(venues.is_meeting, ours))
    if alike or any(acronym in in_doi for name in ours for acronym in venues.acronyms(name)):
        # A word more makes another journal, "BMJ Open", but a conference's name has many forms.
        is_journal = record.csl.get("type") == "article-journal" and not (
            is_meeting or any(map(venues.is_meeting, theirs))
        )
        is_whole = any(venues.same_journal(*pair) for pair in alike)
        return "venue" if is_whole or not is_journal or _share_an_issn(entry, record.csl) else None
    series = entry.get("collection-title", "")
    if any(venues.same_venue(series, name) for name in theirs if not venues.is_series(name)):
        return None
    ours, theirs = ([n for n in names if not venues.is_series(n)] for names in (ours, theirs))
    if not (ours and theirs) or script_of(ours[0]) != script_of(theirs[0]):
        return None
    # Proceedings that appear as a book have a title of their own.
    if is_meeting and record.csl["type"] == "chapter" and not any(map(venues.acronyms, theirs)):
        return None
    if is_meeting and all(map(venues.is_vague, theirs)):
        return None
    # Journals change their names, and publishers give old articles the new one.
    if is_found and any(venues.are_akin(a, b) for a in ours for b in theirs):
        return None
    return Difference.of("venue", ours[0], theirs[0])


def _volume(entry: Csl, record: Csl) -> _Outcome:
    ours, theirs = (set(re.findall(r"[1-9]\d*", csl.get("volume", ""))) for csl in (entry, record))
    if not ours.isdisjoint(theirs):
        return "volume"
    # Where a journal has no volumes, or an article none yet, the year or the issue stands in.
    ours -= {year_of(entry), record.get("issue", "")}
    theirs -= {year_of(record), entry.get("issue", "")}
    return Difference.of("volume", entry["volume"], record["volume"]) if ours and theirs else None


class _Pages(NamedTuple):
    prefix: str
    first: int
    last: int

    @classmethod
    def of(cls, csl: Csl) -> "_Pages | None":
        if not (found := _PAGES.fullmatch(re.split(r"[,;.]", csl.get("page", "").lower())[0])):
            return None
        prefix, first, last = found.groups("")
        # PubMed shortens 637-641 to 637-41.
        return cls(prefix, int(first), int(first[: max(len(first) - len(last), 0)] + last))


def _pages(entry: Csl, record: Csl) -> _Outcome:
    ours, theirs = _Pages.of(entry), _Pages.of(record)
    if not (ours and theirs):
        return None
    if ours.first == theirs.first:
        return "first page"
    # An article that is online first, or has a number in place of pages, begins on page 1.
    is_unpaged = ours.first <= 1 or (
        theirs.first <= 1 and (ours.first == ours.last or "volume" not in record)
    )
    is_numbered = ours.prefix != theirs.prefix or (
        ours.first == ours.last and str(ours.first) in doi_of(record).partition("/")[2]
    )
    overlap = ours.first <= theirs.last and theirs.first <= ours.last
    if is_unpaged or is_numbered or overlap:
        return None
    return Difference.of("pages", entry["page"], record["page"])

"""Whether a PDF that names no DOI, and a record from elsewhere, are one work.

A PDF's entry may be a bare title, which too many works share. So the PDF's own pages decide.
"""

import contextlib
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from dataclasses import replace
from enum import Enum, auto
from functools import cached_property, lru_cache
from itertools import accumulate, chain, filterfalse, islice, takewhile
from pathlib import Path
from string import digits

from rapidfuzz import fuzz

from thesis_cite.bibliography.identity import (
    Fingerprint,
    doi_of,
    same_work,
    similar_titles,
    surnames,
    year_of,
)
from thesis_cite.bibliography.model import Csl
from thesis_cite.bibliography.normalise import csl_of
from thesis_cite.bibliography.text import fold, strip_markup
from thesis_cite.core.diagnostics import InputError
from thesis_cite.core.files import SOURCES, read_or_none
from thesis_cite.core.identifiers import arxiv_doi
from thesis_cite.core.regex import regex
from thesis_cite.project.registry.registry import Registry
from thesis_cite.sources.fulltext.pdf import Pdf, read_pdf
from thesis_cite.sources.identifying import (
    PAGES,
    IdentifierKind,
    is_titled,
    printed_identifiers,
    read_by_rule,
)

_TELLING_WORDS = 4
#: So long a title will do for a PDF that names nobody.
_UNIQUE_WORDS = 6
_FIRST_AUTHORS = 3
_FRONT_LINES = 12
_FOOT_LINES = 3
#: A line with so many words in lower case is running text.
_PROSE_WORDS = 4
#: A manuscript may wait so long to be printed.
_YEARS_IN_PRESS = 2
_WORTH_READING = 85
_STRAY_SIGNS = 4
_PAPERS = ("article", "article-journal", "paper-conference", "chapter")
# These bear the title and the authors of a paper that they are not. A notice prints its DOI too.
_NOTICE = regex(
    r"(?i)\b(?:retraction|withdrawal notice|expression of concern|erratum|corrigendum|addendum"
    r"|book reviews?|(?:referee|review)(?:er)?(?:['’]s)? report|rezension|buchbesprechung)\b"
)
_COMPANION = regex(
    r"(?i)\b(?:thesis|dissertation|\w+arbeit|supplementa(?:ry|l)|supporting information|appendix"
    r"|correction|reply|comment(?:ary)? on|review(?:ed)? by|protocol|preprint|working paper|poster"
    r"|slides|handout|reading notes)\b"
)
_MEETING = regex(r"(?i)\b(?:conference|workshop|symposium|congress)\b")
# A byline has no such word: "and", "van" and an affiliation's letter are shorter.
# A loose accent splits a name in two.
_LOWER_CASE = regex(r"(?<!\S)(?<![¨´`ˆ˜] )(?!behalf|dell[ae]|\S*[@/])[a-zß-ÿ]{4,}")
# People in another role, as after "Supervisors:", a citation, and the end of a sentence.
_NO_BYLINE = regex(r"^(?!\W*(?i:aut(?:h?or|eur)))[^:,]*:|\(\d{4}\)|[^\W\dA-Z]{2}\.\s*$")
_YEAR = regex(r"(?<![\w./–-])(?:19|20)\d\d(?![\w–-])")
_WORD_PAIR = regex(r"(?=\b([^\W\d_]+)[.,]? +([^\W\d_]+))")


class Fit(Enum):
    SURE = auto()
    MAYBE = auto()


def full_text(registry: Registry, key: str) -> tuple[Path, bytes | None]:
    """Return where an entry's PDF belongs, and what is there or is about to be."""
    path = registry.project.root / SOURCES / f"{key}.pdf"
    staged = registry.changes().get(path)
    return path, staged.after if staged else read_or_none(path)


class Joiner:
    """Registers works so that a PDF and its record get one ID, whichever came first."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._pdfs: dict[str, Pdf | None] = {}
        #: For a new ID, the entry that may be the same work, on too little evidence.
        self.lookalikes: dict[str, str] = {}

    def register(
        self,
        csl: Csl,
        key: str = "",
        may_be: Callable[[Csl], bool] = bool,
        pdf: bytes | None = None,
    ) -> str:
        """Return the work's ID, as `Registry.register` does. `pdf` is the work's own file."""
        fits: dict[str, Fit] = {}

        def join(work: Csl) -> str | None:
            fits.update(self._entries_of_record(work))
            own = _read(pdf) if pdf and not doi_of(work) else None
            fits.update(self._entries_of_pdf(work, own) if own else ())
            sure = [k for k, fit in fits.items() if fit is Fit.SURE]
            if len(sure) != 1 or not may_be(self._registry.sources[sure[0]]):
                return None
            if not own:
                self._complete(sure[0], work)
            return sure[0]

        found = self._registry.register(csl, key, may_be, otherwise=join)
        if fits and found not in fits:
            self.lookalikes[found] = next(iter(fits))
        if pdf:
            self._with_pdf[found] = fold(self._registry.sources[found].get("title", ""))
        return found

    def merge_command(self, key: str) -> str:
        """Return the command that joins a new entry and its lookalike, and keeps the fuller."""
        pair = self.lookalikes[key], key
        keep, drop = sorted(pair, key=lambda each: -len(self._registry.sources[each]))
        return f"thesis-cite merge {keep} {drop}"

    @cached_property
    def _with_pdf(self) -> dict[str, str]:
        """Return the folded title of each entry that has a PDF and no DOI."""
        sources = self._registry.sources
        keys = sorted(path.stem for path in (self._registry.project.root / SOURCES).glob("*.pdf"))
        bare = (key for key in keys if key in sources and not doi_of(sources[key]))
        return {key: fold(sources[key].get("title", "")) for key in bare}

    def _pdf(self, key: str) -> Pdf | None:
        if key not in self._pdfs:
            self._pdfs[key] = _read(full_text(self._registry, key)[1] or b"")
        return self._pdfs[key]

    def _entries_of_record(self, record: Csl) -> Iterator[tuple[str, Fit]]:
        """Yield the entries whose PDF may be the record's work."""
        title = fold(record.get("title", ""))
        for key, own in self._with_pdf.items() if _is_record(record) else ():
            entry = self._registry.sources[key]
            # The headline that an undated entry was made of may be the journal's name.
            is_near = "issued" not in entry or fuzz.partial_ratio(own, title) >= _WORTH_READING
            pdf = self._pdf(key) if is_near and not doi_of(entry) else None
            if pdf and (fit := _fit(entry, pdf, record)):
                yield key, fit

    def _entries_of_pdf(self, sketch: Csl, pdf: Pdf) -> Iterator[tuple[str, Fit]]:
        """Yield the entries that a PDF may be the text of. `sketch` is what its first page gave."""
        for key, entry in self._registry.sources.items():
            if _is_record(entry) and (fit := _fit(sketch, pdf, entry)):
                yield key, fit

    def _complete(self, key: str, record: Csl) -> None:
        """Give a PDF's entry the record's fields. What the writer has changed in it stays."""
        entry, pdf = self._registry.sources[key], self._pdf(key)
        guessed = csl_of(read_by_rule(pdf)) if pdf else {}
        better = {
            name: record[name]
            for name, value in guessed.items()
            if name in record and entry.get(name) == value != record[name]
        }
        if better:
            self._registry.update(key, better)
        self._registry.complete(key, record)


def _read(data: bytes) -> Pdf | None:
    with contextlib.suppress(InputError):
        return read_pdf(data, "", PAGES)
    return None


def _is_record(csl: Csl) -> bool:
    """Tell whether an entry says enough to know its PDF by."""
    return "title" in csl and bool(doi_of(csl) or (surnames(csl) and "issued" in csl))


def _fit(sketch: Csl, pdf: Pdf, record: Csl) -> Fit | None:
    """Tell how surely a PDF, of which `sketch` is the entry, is the work of a record."""
    title, headline = strip_markup(record["title"]), strip_markup(sketch.get("title", ""))
    text = " ".join(pdf.pages)
    is_printed = fold(title) in _folded(pdf.pages)
    if fuzz.partial_ratio(fold(headline), fold(title)) < _WORTH_READING or not similar_titles(
        headline, title
    ):
        is_telling = len(title.split()) >= _TELLING_WORDS
        return Fit.MAYBE if is_printed and is_telling and is_titled(pdf, title) else None
    dois = {
        (arxiv_doi(value) if kind is IdentifierKind.ARXIV else value).lower()
        for kind, value in printed_identifiers(pdf)
    }
    names_authors = _prints_authors(text, record)
    if _contradicts(sketch, record):
        return Fit.MAYBE if names_authors or doi_of(record) in dois else None
    front = _front_matter(pdf, record)
    if _NOTICE.search(front):
        return Fit.MAYBE
    if doi_of(record) in dois:
        return Fit.SURE
    if names_authors:
        # A review or an essay names them too, but in its sentences.
        is_signed = _prints_authors(_byline(pdf, record), record)
        is_theirs = is_signed and len(title.split()) >= _TELLING_WORDS
    elif any(a[0].isupper() and b[0].isupper() for a, b in _WORD_PAIR.findall(front)):
        return None if surnames(record) and surnames(sketch) else Fit.MAYBE
    else:
        is_theirs = len(title.split()) >= _UNIQUE_WORDS
    # With another subtitle or identifier, it may be a part, a supplement or a preprint.
    is_whole = is_printed and len(fold(headline)) <= len(fold(title)) + _STRAY_SIGNS
    is_other = bool(dois and doi_of(record)) or (
        record.get("type") != "thesis" and bool(_COMPANION.search(front))
    )
    is_sure = is_theirs and is_whole and not is_other and _is_of_the_year(text, record)
    return Fit.SURE if is_sure and not _is_earlier_version(pdf, record) else Fit.MAYBE


@lru_cache(maxsize=256)
def _folded(pages: tuple[str, ...]) -> str:
    return fold(" ".join(pages))


def _contradicts(sketch: Csl, record: Csl) -> bool:
    """Tell whether an entry states what the record rules out, so that its ID would change."""
    years = year_of(sketch), year_of(record)
    if all(map(str.isdecimal, years)) and abs(int(years[0]) - int(years[1])) > 1:
        return True
    # What is left to differ are the volume, the edition, the kind of work and the like.
    alike = {name: record[name] for name in ("title", "author", "issued") if name in record}
    completed = {name: value for name, value in sketch.items() if name != "URL"} | alike
    # The address that a PDF was fetched from is seldom the publisher's.
    meant = replace(Fingerprint.of(sketch), url="")
    return not (meant.fits(record) and same_work(completed, record))


def is_notice(pdf: Pdf, record: Csl) -> bool:
    """Tell whether a PDF is headed as a notice on a work. The work itself may mention one."""
    lines = _front_matter(pdf, record).split("\n")
    return any(_NOTICE.match(line.strip()) and len(line.split()) < _TELLING_WORDS for line in lines)


def _front_matter(pdf: Pdf, record: Csl) -> str:
    """Return the first lines and those below the title, less the title and the journal's name."""
    first = islice(_other_lines(pdf.pages[0].split("\n"), record), _FRONT_LINES)
    below = (line for _, lines in _around_title(pdf.pages[0], record) for line in lines)
    return "\n".join([*first, *below])


def _other_lines(lines: list[str], record: Csl) -> Iterator[str]:
    known = fold(f"{record['title']} {record.get('container-title', '')}")
    return (line for line in lines if fold(line).strip(digits) not in known)


def _around_title(page: str, record: Csl) -> Iterator[tuple[list[str], list[str]]]:
    """Yield the lines above and below the title, up to the running text."""

    def nearest(side: list[str]) -> list[str]:
        near = list(islice(_other_lines(side, record), _FRONT_LINES))
        # The first may be a subtitle that the record lacks.
        return [*near[:1], *takewhile(lambda line: not _is_prose(line), near[1:])]

    lines = page.split("\n")
    folded = [fold(line) for line in lines]
    ends = list(accumulate(map(len, folded)))
    # A margin's column may come first in the file, and may repeat the title.
    for found in re.finditer(re.escape(fold(record["title"])), "".join(folded)):
        first, last = bisect_right(ends, found.start()), bisect_left(ends, found.end())
        yield nearest(lines[:first][::-1]), nearest(lines[last + 1 :])


def _is_prose(line: str) -> bool:
    return len(_LOWER_CASE.findall(line)) >= _PROSE_WORDS


def _byline(pdf: Pdf, record: Csl) -> str:
    """Return the lines near the title that hold only names. A cover sheet may come first."""
    sides = (above + below for page in pdf.pages for above, below in _around_title(page, record))
    lines = chain.from_iterable(sides)
    return "\n".join(x for x in lines if not (_LOWER_CASE.search(x) or _NO_BYLINE.search(x)))


def _prints_authors(text: str, record: Csl) -> bool:
    def words(names: str) -> list[str]:
        return re.findall(r"(?:[^\W\d_]|[\u0300-\u036f])+", names)

    # The letter of an affiliation, or the icon of an ORCID, may cling to a name.
    printed = {
        fold(form)
        for word in words(text)
        if not word.islower()
        for form in (word, re.sub(r"(?<=..)(?:[a-f]|(?<=[a-z])ID)$", "", word))
    }
    names = [name for name in surnames(record)[:_FIRST_AUTHORS] if name != "others"]
    wanted = [[word for word in words(name) if not word.islower()] or words(name) for name in names]
    return bool(names) and all(printed.issuperset(map(fold, name)) for name in wanted)


def _is_earlier_version(pdf: Pdf, record: Csl) -> bool:
    """Tell whether the first page is dated well before the record, or is a meeting's paper."""
    foot = _other_lines(pdf.pages[0].rstrip().split("\n")[-_FOOT_LINES:], record)
    imprint = "\n".join([_front_matter(pdf, record), *filterfalse(_is_prose, foot)])
    if record.get("type") == "article-journal" and _MEETING.search(imprint):
        return not _MEETING.search(record.get("container-title", ""))
    years, year = list(map(int, _YEAR.findall(imprint))), year_of(record)
    return bool(years) and year.isdecimal() and max(years) < int(year) - _YEARS_IN_PRESS


def _is_of_the_year(text: str, record: Csl) -> bool:
    """Tell whether the years that a PDF prints allow the record's. A report comes every year."""
    years, year = set(map(int, _YEAR.findall(text))), year_of(record)
    if not year.isdecimal():
        return record.get("type") in _PAPERS
    if record.get("type") in _PAPERS:
        return max(years, default=0) <= int(year) + 1
    return max(years, default=0) == int(year)

"""The hits of all searches, each work once."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from thesis_cite.bibliography import Csl
from thesis_cite.bibliography.identify import has_placeholder, same_work, surnames, work_keys
from thesis_cite.bibliography.likeness import have_one_title, similar_names
from thesis_cite.bibliography.text import fold, strip_markup
from thesis_cite.services import Work

#: Shorter titles, such as "Book review", are shared by many works.
TELLING_WORDS = 4

_WITHDRAWN = re.compile(
    r"(?i)\W*(?:retracted(?: article| chapter)?|retraction(?: note| notice)?(?: to)?|withdrawn)"
    r"\s*[:\]]"
)
_MARKED = re.compile(r"\W*(?:RETRACTED|WITHDRAWN)\b")


@dataclass(eq=False)
class Candidate:
    work: Work
    #: The chapters, from 0, whose queries found it.
    chapters: set[int] = field(default_factory=set)
    #: Whether a service that knows of retractions has described it.
    is_vetted: bool = False
    #: Only a web search found it, so its description is a search engine's.
    is_web: bool = False
    #: A search engine's cut of a page. It serves to rank, and is no evidence.
    snippet: str = ""


def is_retracted(work: Work) -> bool:
    """Publishers also say so in the title, of the work and of the notice."""
    title = strip_markup(work.csl.get("title", ""))
    return work.retracted or bool(_WITHDRAWN.match(title) or _MARKED.match(title))


def are_versions(one: Csl, other: Csl) -> bool:
    """One work, or a preprint and its article."""
    if same_work(one, other) and have_one_title(one, other):
        return True
    title = one.get("title", "")
    if len(title.split()) < TELLING_WORDS or fold(title) != fold(other.get("title", "")):
        return False
    names = surnames(one), surnames(other)
    return not all(names) or similar_names(names[0][0], names[1][0])


def joined(first: Work, second: Work) -> Work:
    """Two records of one work. The first one's fields stand."""
    return replace(
        first,
        csl=second.csl | first.csl,
        retracted=is_retracted(first) or is_retracted(second),
        pdf_urls=tuple(dict.fromkeys(first.pdf_urls + second.pdf_urls)),
    )


def distinct(hits: Iterable[Candidate]) -> list[Candidate]:
    """In the order of their first hits, without retracted works and their other versions.

    A preprint stays beside its article: its PDF must not lend the article its page numbers.
    """
    found: list[Candidate] = []
    index: defaultdict[tuple[str, ...], list[Candidate]] = defaultdict(list)
    for hit in hits:
        csl = hit.work.csl
        if "title" not in csl or has_placeholder(csl):
            continue
        keys = sorted(work_keys(csl))
        alike = (c for key in keys for c in index[key] if same_work(c.work.csl, csl))
        if known := next((c for c in alike if _may_join(c, hit)), None):
            _join(known, hit)
        else:
            found.append(known := hit)
        for key in keys:
            if known not in index[key]:
                index[key].append(known)
    retracted = [c.work.csl for c in found if is_retracted(c.work)]
    return [c for c in found if not any(are_versions(c.work.csl, csl) for csl in retracted)]


def _may_join(known: Candidate, hit: Candidate) -> bool:
    """A web page's title and a retracted work's have additions. Other records must agree."""
    is_loose = any(c.is_web or is_retracted(c.work) for c in (known, hit))
    return is_loose or have_one_title(known.work.csl, hit.work.csl)


def _join(known: Candidate, hit: Candidate) -> None:
    first, second = sorted((known, hit), key=lambda c: (c.is_web, not c.is_vetted))
    known.work = joined(first.work, second.work)
    known.chapters |= hit.chapters
    known.is_vetted |= hit.is_vetted
    known.is_web &= hit.is_web

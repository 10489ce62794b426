"""What to search for, every query to every service, and their hits with each work once."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from pydantic import BaseModel, Field

from thesis_cite.bibliography.identity import (
    has_placeholder,
    have_one_title,
    same_work,
    similar_names,
    surnames,
    work_keys,
)
from thesis_cite.bibliography.model import Csl
from thesis_cite.bibliography.text import fold, strip_markup
from thesis_cite.core.diagnostics import ToolError
from thesis_cite.core.progress import Progress, in_threads
from thesis_cite.core.regex import regex
from thesis_cite.drafting.author import Author
from thesis_cite.drafting.brief import Brief
from thesis_cite.drafting.outline import Outline, Section
from thesis_cite.drafting.retrieval import interleave
from thesis_cite.markdown.prose import plain
from thesis_cite.services import Services, environment
from thesis_cite.services.catalogues.work import Work
from thesis_cite.services.environment import BadAnswer, Unavailable
from thesis_cite.sources.evidence.passages import terms

_A_LANGUAGE = 2
_LONGEST = 200
# OpenAlex wants every word, so a long query finds nothing.
_WORDS_OF_A_STAND_IN = 6
#: Shorter titles, such as "Book review", are shared by many works.
TELLING_WORDS = 4
_WITHDRAWN = regex(
    r"(?i)\W*(?:retracted(?: article| chapter)?|retraction(?: note| notice)?(?: to)?|withdrawn)"
    r"\s*[:\]]"
)
_MARKED = regex(r"\W*(?:RETRACTED|WITHDRAWN)\b")
HITS = 20
#: Of about 100 a day. The rest is left for `verify`.
KEYLESS_SEARCHES = 80
_AT_ONCE = 4


class SearchQueries(BaseModel):
    native: list[str] = Field(description="Two, in the thesis's language", max_length=8)
    english: list[str] = Field(description="Two others, in English", max_length=8)


@dataclass(frozen=True)
class Subject:
    """A chapter that needs sources."""

    title: str
    about: str = ""
    sections: tuple[str, ...] = ()


def subjects_of(brief: Brief, outline: Outline | None) -> list[Subject]:
    """Return the chapters to search for, else the topic. Raises UsageError without either."""
    if chapters := [c for c in (outline.chapters if outline else []) if not c.closing]:
        return list(map(_subject, chapters))
    brief.require_topic()
    return [Subject(brief.topic)]


def queries_for(subject: Subject, brief: Brief, author: Author, progress: Progress) -> list[str]:
    """Return queries in alternating languages, so that a budget that ends early serves both."""
    try:
        data = brief.for_model() | {"chapter": vars(subject)}
        answer = author.ask("queries", data, SearchQueries)
    except BadAnswer as error:
        progress.say(f'"{subject.title}" is searched for by its title: {error.message}.')
        answer = SearchQueries(native=[], english=[])
    given = interleave([_usable(answer.native), _usable(answer.english)])
    topic, title = _keywords(brief.topic), _keywords(subject.title)
    half = _WORDS_OF_A_STAND_IN // 2
    stand_ins = [" ".join(dict.fromkeys(topic[:half] + title[:half])), " ".join(topic or title)]
    return list(dict.fromkeys(given or filter(None, stand_ins)))


def _subject(chapter: Section) -> Subject:
    titles = [plain(section.title) for _, section in chapter.walk()]
    return Subject(titles[0], chapter.about, tuple(titles[1:]))


def _usable(queries: list[str]) -> list[str]:
    lines = (" ".join(query.split())[:_LONGEST] for query in queries if terms(query))
    return list(dict.fromkeys(lines))[:_A_LANGUAGE]


def _keywords(text: str) -> list[str]:
    words = re.findall(r"[^\W\d][\w-]*", text)
    return list(filter(terms, words))[:_WORDS_OF_A_STAND_IN]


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
    """Tell whether a work's record or its title says that it was retracted."""
    title = strip_markup(work.csl.get("title", ""))
    return work.retracted or bool(_WITHDRAWN.match(title) or _MARKED.match(title))


def are_versions(one: Csl, other: Csl) -> bool:
    """Tell whether two records are one work, or a preprint and its article."""
    if same_work(one, other) and have_one_title(one, other):
        return True
    title = one.get("title", "")
    if len(title.split()) < TELLING_WORDS or fold(title) != fold(other.get("title", "")):
        return False
    names = surnames(one), surnames(other)
    return not all(names) or similar_names(names[0][0], names[1][0])


def joined(first: Work, second: Work) -> Work:
    """Merge two records of one work. The first one's fields stand."""
    return replace(
        first,
        csl=second.csl | first.csl,
        retracted=is_retracted(first) or is_retracted(second),
        pdf_urls=tuple(dict.fromkeys(first.pdf_urls + second.pdf_urls)),
    )


def distinct(hits: Iterable[Candidate]) -> list[Candidate]:
    """Return each work once, in order, without retracted works and their other versions.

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
    """Tell whether the titles agree. A web page's and a retracted work's have additions."""
    is_loose = any(c.is_web or is_retracted(c.work) for c in (known, hit))
    return is_loose or have_one_title(known.work.csl, hit.work.csl)


def _join(known: Candidate, hit: Candidate) -> None:
    first, second = sorted((known, hit), key=lambda c: (c.is_web, not c.is_vetted))
    known.work = joined(first.work, second.work)
    known.chapters |= hit.chapters
    known.is_vetted |= hit.is_vetted
    known.is_web &= hit.is_web


class NoSearch(ToolError):
    """No service answered any query."""


class _Engine(NamedTuple):
    name: str
    search: Callable[[str], list[Work]]
    candidate: Callable[[Work], Candidate]
    #: How many searches it may get. None is any number.
    budget: int | None = None


def search(
    services: Services, queries: Sequence[Sequence[str]], progress: Progress, hits: int = HITS
) -> list[Candidate]:
    """Send each chapter's queries to every service, and merge the hits round-robin.

    Raises NoSearch if no service answered at all.
    """
    turns = sorted(
        (turn, n, text) for n, texts in enumerate(queries) for turn, text in enumerate(texts)
    )
    chapters: dict[str, set[int]] = {}
    for _, chapter, text in turns:
        chapters.setdefault(text, set()).add(chapter)
    engines = _engines(services, hits)
    questions = [
        (engine, text)
        for number, text in enumerate(chapters)
        for engine in engines
        if engine.budget is None or number < engine.budget
    ]
    if len(questions) < len(engines) * len(chapters):
        progress.say(
            f"OpenAlex has no key, so it gets {KEYLESS_SEARCHES} of {len(chapters)} queries."
        )
    answers = in_threads(_ask, questions, _AT_ONCE, progress, "Searching")
    placed: list[tuple[int, Candidate]] = []
    failures: dict[str, list[Unavailable]] = {}
    for (engine, text), answer in zip(questions, answers, strict=True):
        if isinstance(answer, Unavailable):
            failures.setdefault(engine.name, []).append(answer)
        else:
            found = (replace(engine.candidate(w), chapters=set(chapters[text])) for w in answer)
            placed += enumerate(found)
    if failures and all(isinstance(answer, Unavailable) for answer in answers):
        firsts = [errors[0] for errors in failures.values()]
        hints = dict.fromkeys(error.hint for error in firsts)
        raise NoSearch("; ".join(error.message for error in firsts), " ".join(hints))
    for name, errors in failures.items():
        asked = sum(engine.name == name for engine, _ in questions)
        progress.say(
            f"{name} did not answer {len(errors)} of {asked} searches: {errors[0].cause}. "
            + errors[0].hint
        )
    return distinct(hit for _, hit in sorted(placed, key=lambda pair: pair[0]))


def _engines(services: Services, hits: int) -> list[_Engine]:
    openalex = _Engine(
        "OpenAlex",
        partial(services.openalex.search, limit=hits),
        partial(Candidate, is_vetted=True),
        None if environment.key("OPENALEX_API_KEY") else KEYLESS_SEARCHES,
    )
    scholar = _Engine(
        "Semantic Scholar", partial(services.semantic_scholar.search, limit=hits), Candidate
    )
    web = _Engine("Perplexity", services.perplexity.search, _web_page)
    return [openalex, scholar, *[web] * services.perplexity.available]


def _ask(question: tuple[_Engine, str]) -> list[Work] | Unavailable:
    try:
        return question[0].search(question[1])
    except Unavailable as error:
        return error


def _web_page(work: Work) -> Candidate:
    csl = dict(work.csl)
    snippet = csl.pop("abstract", "")
    return Candidate(Work(csl), is_web=True, snippet=snippet)

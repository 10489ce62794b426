"""Every query to every service that can be asked."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from thesis_cite.diagnostics import ToolError
from thesis_cite.drafting.research.candidates import Candidate, distinct
from thesis_cite.progress import Progress, in_threads
from thesis_cite.services import Services, Unavailable, Work, environment

HITS = 20
#: Of about 100 a day. The rest is left for `verify`.
KEYLESS_SEARCHES = 80

_AT_ONCE = 4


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
    """`queries` are each chapter's. All first hits come first, then all second ones, and so on.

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

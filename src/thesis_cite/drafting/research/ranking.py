"""The model's judgement of which hits are worth fetching."""

from collections.abc import Mapping, Sequence

from pydantic import BaseModel, Field

from thesis_cite.bibliography.identify import year_of
from thesis_cite.bibliography.text import strip_markup
from thesis_cite.diagnostics.hints import shorten
from thesis_cite.drafting.author import Author
from thesis_cite.drafting.brief import Brief
from thesis_cite.drafting.research.candidates import Candidate
from thesis_cite.drafting.research.queries import Subject
from thesis_cite.drafting.turns import in_turn
from thesis_cite.progress import Progress
from thesis_cite.services.models import BadAnswer, PromptTooLong

BATCH = 50
MOST_RANKED = 350
LEAST_SCORE = 40

_GLIMPSE = 300
_SMALLEST_BATCH = 7


class Score(BaseModel):
    number: int
    score: int = Field(description="From 0 to 100")


class Scores(BaseModel):
    scores: list[Score] = Field(description="One for each work", max_length=2 * BATCH)


def rank(
    candidates: Sequence[Candidate],
    brief: Brief,
    subjects: Sequence[Subject],
    author: Author,
    progress: Progress,
) -> list[Candidate]:
    """The best first. Those that the model did not score come last, in the services' order."""
    rows = ([c for c in candidates if n in c.chapters] for n in range(len(subjects)))
    chosen = list(dict.fromkeys(in_turn(rows)))[:MOST_RANKED]
    thesis = brief.for_model() | {"chapters": [subject.title for subject in subjects]}
    scores: dict[Candidate, int] = {}
    for start in progress.over("Ranking", range(0, len(chosen), BATCH)):
        scores |= _scores(chosen[start : start + BATCH], thesis, author)
    unscored = [c for c in chosen if c not in scores]
    if unscored:
        progress.say(f"The model gave {len(unscored)} of {len(chosen)} works no score.")
    good = (c for c in chosen if scores.get(c, 0) >= LEAST_SCORE)
    return sorted(good, key=lambda c: -scores[c]) + unscored


def _scores(
    batch: Sequence[Candidate], thesis: Mapping[str, object], author: Author
) -> dict[Candidate, int]:
    def valid(answer: Scores) -> dict[Candidate, int]:
        return {
            batch[given.number - 1]: given.score
            for given in answer.scores
            if 1 <= given.number <= len(batch) and 0 <= given.score <= 100
        }

    def check(answer: Scores) -> str | None:
        scored = valid(answer)
        lacking = [str(n) for n, c in enumerate(batch, 1) if c not in scored]
        # A few gaps are not worth the price of the whole batch.
        is_enough = len(lacking) <= len(batch) // 10
        return None if is_enough else f"these have no score from 0 to 100: {', '.join(lacking)}"

    data = {**thesis, "works": [_shown(n, c) for n, c in enumerate(batch, 1)]}
    try:
        return valid(author.ask("rank", data, Scores, check, lambda answer: len(valid(answer))))
    except PromptTooLong:
        if len(batch) <= _SMALLEST_BATCH:
            return {}
        half = len(batch) // 2
        return _scores(batch[:half], thesis, author) | _scores(batch[half:], thesis, author)
    except BadAnswer:
        return {}


def _shown(number: int, candidate: Candidate) -> dict[str, object]:
    csl = candidate.work.csl
    fields = {
        "title": csl["title"],
        "type": csl.get("type", ""),
        "year": year_of(csl),
        "in": csl.get("container-title") or csl.get("URL", ""),
        "about": csl.get("abstract") or candidate.snippet,
    }
    texts = {name: shorten(strip_markup(text), _GLIMPSE) for name, text in fields.items() if text}
    return {"number": number, **texts}

"""Which hits become sources: the model ranks them, and the best with a full text win."""

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field

from pydantic import BaseModel, Field

from thesis_cite.bibliography.identity import year_of
from thesis_cite.bibliography.model import Csl
from thesis_cite.bibliography.text import strip_markup
from thesis_cite.core.diagnostics import shorten
from thesis_cite.core.progress import Progress, in_threads
from thesis_cite.drafting.author import Author
from thesis_cite.drafting.brief import Brief
from thesis_cite.drafting.research.fetching import Fetched, Fetcher
from thesis_cite.drafting.research.searching import Candidate, Subject, are_versions
from thesis_cite.drafting.retrieval import interleave
from thesis_cite.services.environment import BadAnswer, PromptTooLong

#: They are held in memory until they are written as one version.
MAX_TOTAL_BYTES = 400_000_000

_AT_ONCE = 4
BATCH = 50
MOST_RANKED = 350
LEAST_SCORE = 40
_GLIMPSE = 300
_SMALLEST_BATCH = 7


@dataclass
class Chooser:
    """Fetches candidates until each vacancy is filled. A vacancy is the number of a chapter."""

    #: The best first.
    waiting: list[Candidate]
    fetcher: Fetcher
    progress: Progress
    is_wanted: Callable[[Csl], bool]
    #: Whether a work that has not even an abstract will do in the end.
    takes_bare: bool = False
    #: Candidates that the project has. Each takes a vacancy when its turn comes.
    held: Container[Candidate] = ()
    chosen: list[Fetched] = field(default_factory=list)
    _closed: dict[Candidate, Fetched] = field(default_factory=dict)

    def fill(self, vacancies: Sequence[int], *, from_any: bool = False) -> list[int]:
        """Return the vacancies that stay open. `from_any` admits other chapters' candidates."""
        left, empty, before = list(vacancies), [], len(self.chosen)
        while left and self._has_room():
            self.progress.update("Fetching", len(self.chosen) - before, len(vacancies))
            turns: list[tuple[int, Candidate]] = []
            while left and len(turns) < _AT_ONCE:
                vacancy = left.pop(0)
                if (candidate := _next(self.waiting, vacancy, from_any)) is None:
                    empty.append(vacancy)
                elif candidate not in self.held:
                    turns.append((vacancy, candidate))
            asked = [candidate for _, candidate in turns]
            results = in_threads(self.fetcher.fetch, asked, _AT_ONCE, Progress(), "")
            pairs = zip(turns, results, strict=True)
            left[:0] = [vacancy for (vacancy, c), fetched in pairs if not self._accept(c, fetched)]
        self.progress.update("Fetching", len(vacancies), len(vacancies))
        return [
            vacancy for vacancy in empty if not self._fill_with_closed(vacancy, from_any)
        ] + left

    def fill_with_best(self, count: int) -> None:
        best = [*self.waiting, *self._closed][: max(count, 0)]
        self.fill([min(candidate.chapters) for candidate in best], from_any=True)

    def _has_room(self) -> bool:
        if sum(len(fetched.data) for fetched in self.chosen) < MAX_TOTAL_BYTES:
            return True
        self.fetcher.remarks["room"] = (
            f"One run keeps {MAX_TOTAL_BYTES // 10**6} MB of downloads. Run it again for more."
        )
        return False

    def _accept(self, candidate: Candidate, fetched: Fetched | None) -> bool:
        if fetched and not fetched.data and (self.takes_bare or "abstract" in fetched.csl):
            self._closed[candidate] = fetched
        return bool(fetched and fetched.data and self._take(fetched))

    def _fill_with_closed(self, vacancy: int, from_any: bool) -> bool:
        while candidate := _next(list(self._closed), vacancy, from_any):
            if self._take(self._closed.pop(candidate)):
                return True
        return False

    def _take(self, fetched: Fetched) -> bool:
        is_new = self.is_wanted(fetched.csl) and not any(
            are_versions(fetched.csl, other.csl) or (fetched.data and fetched.data == other.data)
            for other in self.chosen
        )
        if is_new:
            self.chosen.append(fetched)
        return is_new


def _next(candidates: list[Candidate], vacancy: int, from_any: bool) -> Candidate | None:
    """Take the best candidate for a vacancy off the list."""
    others = candidates[0] if from_any and candidates else None
    if found := next((c for c in candidates if vacancy in c.chapters), others):
        candidates.remove(found)
    return found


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
    """Order candidates by the model's scores. Unscored ones come last, in the services' order."""
    rows = ([c for c in candidates if n in c.chapters] for n in range(len(subjects)))
    chosen = list(dict.fromkeys(interleave(rows)))[:MOST_RANKED]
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

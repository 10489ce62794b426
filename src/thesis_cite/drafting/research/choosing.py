"""Which candidates become sources: the best with a full text, and some for every chapter."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field

from thesis_cite.bibliography import Csl
from thesis_cite.drafting.research.candidates import Candidate, are_versions
from thesis_cite.drafting.research.fetching import Fetched, Fetcher
from thesis_cite.progress import Progress, in_threads

#: They are held in memory until they are written as one version.
MAX_TOTAL_BYTES = 400_000_000

_AT_ONCE = 4


@dataclass
class Chooser:
    """A seat is a place for one source, and is named by the chapter that it is for."""

    #: The best first.
    waiting: list[Candidate]
    fetcher: Fetcher
    progress: Progress
    is_wanted: Callable[[Csl], bool]
    #: Whether a work that has not even an abstract will do in the end.
    takes_bare: bool = False
    #: Candidates that the project has. Each takes a seat when its turn comes.
    held: Container[Candidate] = ()
    chosen: list[Fetched] = field(default_factory=list)
    _closed: dict[Candidate, Fetched] = field(default_factory=dict)

    def fill(self, seats: Sequence[int], *, from_any: bool = False) -> list[int]:
        """The seats that stay empty. With `from_any`, other chapters' candidates may take one."""
        left, empty, before = list(seats), [], len(self.chosen)
        while left and self._has_room():
            self.progress.update("Fetching", len(self.chosen) - before, len(seats))
            turns: list[tuple[int, Candidate]] = []
            while left and len(turns) < _AT_ONCE:
                seat = left.pop(0)
                if (candidate := _next(self.waiting, seat, from_any)) is None:
                    empty.append(seat)
                elif candidate not in self.held:
                    turns.append((seat, candidate))
            asked = [candidate for _, candidate in turns]
            results = in_threads(self.fetcher.fetch, asked, _AT_ONCE, Progress(), "")
            pairs = zip(turns, results, strict=True)
            left[:0] = [seat for (seat, c), fetched in pairs if not self._seat(c, fetched)]
        self.progress.update("Fetching", len(seats), len(seats))
        return [seat for seat in empty if not self._seat_closed(seat, from_any)] + left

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

    def _seat(self, candidate: Candidate, fetched: Fetched | None) -> bool:
        if fetched and not fetched.data and (self.takes_bare or "abstract" in fetched.csl):
            self._closed[candidate] = fetched
        return bool(fetched and fetched.data and self._take(fetched))

    def _seat_closed(self, seat: int, from_any: bool) -> bool:
        while candidate := _next(list(self._closed), seat, from_any):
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


def _next(candidates: list[Candidate], seat: int, from_any: bool) -> Candidate | None:
    """Takes it off the list."""
    others = candidates[0] if from_any and candidates else None
    if found := next((c for c in candidates if seat in c.chapters), others):
        candidates.remove(found)
    return found

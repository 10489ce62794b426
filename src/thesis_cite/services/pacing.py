"""When a server may be asked: its rate, its concurrency, retries, and giving up on it."""

import contextlib
import re
import threading
import time
from collections.abc import Callable, Iterator
from email.utils import mktime_tz, parsedate_tz

from thesis_cite.core.regex import regex
from thesis_cite.services import environment
from thesis_cite.services.environment import Failure
from thesis_cite.services.wire import Reply

RETRY_WAITS = (2, 4, 8)
MAX_RETRY_AFTER = 60
#: After so many questions in a row have failed, the server is left alone for a while.
FAILURES_UNTIL_REST = 3
REST_SECONDS = 300

_DELAY = regex(rb'(?:"retryDelay"\s*:\s*"|retry in |try again in )(\d{1,12}(?:\.\d+)?)s')


def pause(seconds: float) -> None:
    time.sleep(seconds * environment.wait_scale())


class Slots:
    """A semaphore that a server can make smaller."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._taken = 0
        self._changed = threading.Condition()

    @contextlib.contextmanager
    def take(self) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: self._taken < self.size)
            self._taken += 1
        try:
            yield
        finally:
            with self._changed:
                self._taken -= 1
                self._changed.notify_all()


class Pacer:
    """Paces and retries one kind of request to one server."""

    def __init__(self, per_second: float, slots: Slots) -> None:
        self._gap = 1 / per_second
        self._slots = slots
        self._lock = threading.Lock()
        self._turn = threading.Lock()
        self._next_start = 0.0
        self._failures = 0
        self._rest: tuple[float, Failure] | None = None

    def run(self, attempt: Callable[[], Reply], fault: Callable[[Reply], Failure | None]) -> Reply:
        """Return the first reply without a `fault`. Raises Failure when no retry is left."""
        waits = iter(RETRY_WAITS)
        while True:
            try:
                with self._slots.take():
                    self._wait_for_turn()
                    reply = attempt()
                    self._obey(reply)
                if found := fault(reply):
                    raise found
            except Failure as failure:
                if not failure.passing:
                    raise
                wait = next(waits, None)
                # Retries are for a server that was well until now.
                if wait is None or self._failures or failure.wait > MAX_RETRY_AFTER:
                    self._give_up(failure)
                    raise
                self._hold_back(failure.wait)
                pause(max(wait, failure.wait))
            else:
                self._failures = 0
                return reply

    def _wait_for_turn(self) -> None:
        with self._turn:
            while not self._is_resting() and (early := self._next_start - time.monotonic()) > 0:
                time.sleep(early)
            if self._rest and self._is_resting():
                raise Failure(self._rest[1].cause, self._rest[1].hint)
            self._hold_back(self._gap)

    def _is_resting(self) -> bool:
        return self._rest is not None and time.monotonic() < self._rest[0]

    def _hold_back(self, seconds: float) -> None:
        with self._lock:
            start = time.monotonic() + seconds * environment.wait_scale()
            self._next_start = max(self._next_start, start)

    def _give_up(self, failure: Failure) -> None:
        with self._lock:
            self._failures += 1
            if failure.wait > MAX_RETRY_AFTER or self._failures >= FAILURES_UNTIL_REST:
                self._rest = time.monotonic() + max(failure.wait, REST_SECONDS), failure
                return
        self._hold_back(failure.wait)

    def _obey(self, reply: Reply) -> None:
        """Adopt the limits that Crossref states in each reply."""
        limit, interval, concurrency = (
            int(found[1]) if (found := re.fullmatch(r"(\d{1,6})s?", value)) else 0
            for name in ("x-rate-limit-limit", "x-rate-limit-interval", "x-concurrency-limit")
            for value in [reply.headers.get(name, "")]
        )
        if limit and interval:
            self._gap = max(self._gap, min(interval / limit, MAX_RETRY_AFTER))
        if concurrency:
            self._slots.size = min(self._slots.size, concurrency)


def retry_after(reply: Reply) -> float:
    """Return the seconds to wait, from the header's number or date, or else from the body."""
    header = reply.headers.get("retry-after", "").strip()
    if re.fullmatch(r"\d{1,12}(?:\.\d+)?", header):
        return float(header)
    with contextlib.suppress(ValueError, OverflowError):
        if date := parsedate_tz(header):
            return max(0, mktime_tz(date) - time.time())
    # Gemini's `retryDelay` is rounded down. Its message has the exact time.
    return max(map(float, _DELAY.findall(reply.data)), default=0)

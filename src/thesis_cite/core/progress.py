"""Long work tells how far it is. Whoever listens may also stop it, by raising."""

import queue
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


class Progress:
    """Receives reports of progress, and ignores them. Subclasses show or store them."""

    def update(self, step: str, done: int, total: int) -> None:
        pass

    def say(self, remark: str) -> None:
        """Tell the user something that does not stop the work."""

    def over(self, step: str, items: Sequence[T]) -> Iterator[T]:
        for done, item in enumerate(items):
            self.update(step, done, len(items))
            yield item
        if items:
            self.update(step, len(items), len(items))


def in_threads(
    work: Callable[[T], R], items: Sequence[T], at_once: int, progress: Progress, step: str
) -> list[R]:
    """Work on the items in threads, and return the results in order. Raise the first failure."""
    # A thread pool would make Ctrl-C wait for every request that is under way.
    waiting = iter(enumerate(items))
    turn, stopped = threading.Lock(), threading.Event()
    finished: queue.SimpleQueue[tuple[int, R] | BaseException] = queue.SimpleQueue()

    def serve() -> None:
        while not stopped.is_set():
            with turn:
                numbered = next(waiting, None)
            if numbered is None:
                return
            try:
                finished.put((numbered[0], work(numbered[1])))
            except BaseException as error:
                finished.put(error)

    for _ in items[:at_once]:
        threading.Thread(target=serve, daemon=True).start()
    results = {}
    try:
        for _ in progress.over(step, items):
            if isinstance(result := finished.get(), BaseException):
                raise result
            results[result[0]] = result[1]
    finally:
        stopped.set()
    return [results[index] for index in range(len(items))]

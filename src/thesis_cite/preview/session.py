"""What the server holds: the newest snapshot, the open proposals, and the workers."""

import contextlib
import gc
import logging
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from thesis_cite.diagnostics import InputError, ThesisCiteError
from thesis_cite.jobs.store import JobStore
from thesis_cite.jobs.workers import Workers
from thesis_cite.preview.proposals import Proposals
from thesis_cite.preview.snapshot import Snapshot, take_snapshot
from thesis_cite.project import Overrides, Project, load_project
from thesis_cite.watching import saves

_SECONDS_TO_SEND = 0.3

_log = logging.getLogger(__name__)


class Stale(ThesisCiteError):
    """A request is about a text that has changed since."""

    def __init__(self, what: str = "the text") -> None:
        super().__init__(f"{what} has changed since", "Nothing was written. Select the text again.")


@dataclass
class Session:
    root: Path
    proposals: Proposals = field(default_factory=Proposals)
    #: Tells the requests that wait for a change to end.
    is_closing: Callable[[], bool] = lambda: False
    _snapshot: Snapshot = field(default_factory=Snapshot)
    _ready: threading.Event = field(default_factory=threading.Event)

    def __post_init__(self) -> None:
        self.jobs = JobStore(self.root)
        self.workers = Workers(self.jobs)

    @property
    def revision(self) -> int:
        return self._snapshot.revision

    def snapshot(self, revision: int | None = None) -> Snapshot:
        """Raises Stale if that revision is not the newest."""
        self._ready.wait()
        snapshot = self._snapshot
        if revision not in (None, snapshot.revision):
            raise Stale
        return snapshot

    def project(self) -> Project:
        """As it is on the disk now, which the snapshot may not have caught up with."""
        return load_project([self.root], Overrides(), empty=True)

    def holds(self, path: Path) -> bool:
        """Whether a file lies in the project's folder, once its links are followed."""
        return path.resolve().is_relative_to(self.root.resolve())

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        stop = threading.Event()
        watcher = threading.Thread(target=self._follow, args=[stop], daemon=True)
        watcher.start()
        try:
            with contextlib.suppress(ThesisCiteError, InputError):  # each request will say so
                self.workers.recover()
            yield
        finally:
            stop.set()
            watcher.join(2)

    def _follow(self, stop: threading.Event) -> None:
        try:
            for _ in saves([self.root], stop=stop):
                try:
                    self._snapshot = take_snapshot(self.root, self._snapshot)
                except Exception:  # one bad build must not end the watch
                    _log.exception("The preview could not be built.")
                self._ready.set()
                # The program collects seldom, which suits one build but not a day of them.
                threading.Timer(_SECONDS_TO_SEND, gc.collect).start()
        finally:
            self._ready.set()

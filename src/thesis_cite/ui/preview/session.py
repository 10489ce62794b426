"""What the server holds: the newest snapshot, the open proposals, and the jobs."""

import contextlib
import gc
import logging
import re
import secrets
import threading
import time
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path
from typing import Literal

from thesis_cite.core.diagnostics import InputError, ThesisCiteError
from thesis_cite.core.regex import regex
from thesis_cite.core.workspace import Workspace
from thesis_cite.drafting.jobs.runner import Workers
from thesis_cite.drafting.jobs.store import JobStore
from thesis_cite.markdown.syntax import rescan
from thesis_cite.project.loading import Overrides, Project, load_project
from thesis_cite.project.versions import Changeset
from thesis_cite.project.watching import saves
from thesis_cite.ui.preview.passages import Passage
from thesis_cite.ui.preview.sheets import Printer
from thesis_cite.ui.preview.snapshot import Snapshot, take_snapshot

_MOST_PROPOSALS = 100
_SECONDS_TO_SEND = 0.1
_REVISIONS_KEPT = 8
_BUILDS_A_FULL_COLLECTION = 10
_MANY_WORDS = 3000
_WORD = regex(r"\s*(?:<[^<>\n]*cite_[^<>\n]*>|\w+|\S)|\s+")

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Proposal:
    passage: Passage
    text: str
    #: Empty for the writer's own words.
    model: str = ""

    def changes(self) -> Changeset:
        """Return the file's change. Raises InputError if it would no longer be readable."""
        chapter, text = self.passage.chapter, self.passage.replaced(self.text)
        rescan(chapter, text)
        changes = Changeset()
        changes.rewrite(chapter.file, text)
        return changes


@dataclass(frozen=True)
class Piece:
    mark: Literal["same", "removed", "added"]
    text: str


def word_diff(old: str, new: str) -> list[Piece]:
    """Compare by words. A word or two between changes count as changed: phrases read better."""
    before, after = _WORD.findall(old), _WORD.findall(new)
    compared = _unwrapped(before), _unwrapped(after)
    if compared[0] == compared[1]:  # the line ends are the whole change
        compared = before, after
    steps = SequenceMatcher(None, *compared, autojunk=len(before) > _MANY_WORDS).get_opcodes()
    pieces: list[Piece] = []
    removed = added = ""
    for index, (tag, first, last, start, end) in enumerate(steps):
        text = "".join(before[first:last])
        is_short = last - first < 3 and 0 < index < len(steps) - 1 and "cite_" not in text
        if tag != "equal" or is_short:
            removed, added = removed + text, added + "".join(after[start:end])
        else:
            pieces += [*_changed(removed, added), Piece("same", text)]
            removed = added = ""
    return pieces + _changed(removed, added)


def _unwrapped(words: list[str]) -> list[str]:
    """Turn line ends into spaces, so that a word is equal wherever its line wraps."""
    return [re.sub(r"\A\n(?=\w)", " ", word) for word in words]


def _changed(removed: str, added: str) -> list[Piece]:
    space = int(removed[:1] == added[:1] == " ")
    pieces = Piece("removed", removed[space:]), Piece("added", added[space:])
    return [piece for piece in (Piece("same", " " * space), *pieces) if piece.text]


class Stale(ThesisCiteError):
    """A request is about a text that has changed since."""

    def __init__(self, what: str = "the text", hint: str = "") -> None:
        hint = hint or "Nothing was written. Select the text again."
        super().__init__(f"{what} has changed since", hint)


class Session:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.workspace = Workspace()
        self.jobs = JobStore(root)
        self.workers = Workers(self.jobs)
        self.printer = Printer(root)
        self.proposals: dict[str, Proposal] = {}
        #: Tells the requests that wait for a change to end.
        self.is_closing: Callable[[], bool] = lambda: False
        # No revision of an earlier server is mistaken for one of this.
        self._snapshot = Snapshot(time.time_ns() // 1000)
        self._parts: dict[int | None, set[str]] = {}
        self._ready = threading.Event()

    def add_proposal(self, proposal: Proposal) -> str:
        """Keep a proposal and return its ID. The oldest ones are dropped."""
        for oldest in list(self.proposals)[:-_MOST_PROPOSALS]:
            self.proposals.pop(oldest, None)
        self.proposals[name := secrets.token_hex(8)] = proposal
        return name

    @property
    def revision(self) -> int:
        return self._snapshot.revision

    def snapshot(self, revision: int | None = None) -> Snapshot:
        """Return the newest snapshot. Raises Stale if `revision` is another."""
        self._ready.wait()
        snapshot = self._snapshot
        if revision not in (None, snapshot.revision):
            raise Stale
        return snapshot

    def parts_of(self, revision: int | None) -> Collection[str]:
        """Return the names of the parts that a recent revision's page had."""
        return self._parts.get(revision, ())

    def project(self) -> Project:
        """Load the project as it is now, which the snapshot may not have caught up with."""
        return load_project([self.root], Overrides(), empty=True, workspace=self.workspace)

    def holds(self, path: Path) -> bool:
        """Tell whether a file lies in the project's folder, once its links are followed."""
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
            for count, _ in enumerate(saves([self.root], stop=stop, workspace=self.workspace)):
                last = self._snapshot
                try:
                    self._publish(take_snapshot(self.root, last, self.workspace))
                    stop.wait(_SECONDS_TO_SEND)
                    self.workspace.save()
                except Exception as error:  # one bad build must not end the watch
                    _log.exception("The preview could not be built.")
                    if self._snapshot is last:
                        message = f"the preview could not be built: {error}"
                        self._publish(last.failed(message, "The terminal has the details."))
                self._ready.set()
                # The program collects seldom, which suits one build but not a day of them.
                gc.collect(1 if count % _BUILDS_A_FULL_COLLECTION else 2)
        except (OSError, ThesisCiteError) as error:  # no folder, or too many watched files
            message = f"saves are no longer followed: {error}"
            self._publish(self._snapshot.failed(message, "Start `thesis-cite serve` again."))
        finally:
            self._ready.set()

    def _publish(self, snapshot: Snapshot) -> None:
        recent = dict(list(self._parts.items())[-_REVISIONS_KEPT:])
        self._parts = recent | {snapshot.revision: {part.name for part in snapshot.page.parts}}
        self._snapshot = snapshot
        self._ready.set()

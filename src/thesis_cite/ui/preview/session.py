"""What the server holds: the newest snapshot, the open proposals, and the jobs."""

import contextlib
import gc
import logging
import re
import secrets
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from pathlib import Path
from typing import Literal

from thesis_cite.core.diagnostics import InputError, ThesisCiteError
from thesis_cite.core.workspace import Workspace
from thesis_cite.drafting.jobs.runner import Workers
from thesis_cite.drafting.jobs.store import JobStore
from thesis_cite.markdown.edits import Edit, edit_chapter
from thesis_cite.markdown.syntax import Syntax, rescan
from thesis_cite.project.loading import Overrides, Project, load_project
from thesis_cite.project.versions import Changeset
from thesis_cite.project.watching import saves
from thesis_cite.ui.preview.snapshot import Snapshot, take_snapshot

Mark = Literal["same", "removed", "added"]

_MOST = 100
_MANY_WORDS = 3000
_WORD = re.compile(r"\s*(?:<[^<>\n]*cite_[^<>\n]*>|\w+|\S)|\s+")


@dataclass(frozen=True)
class Proposal:
    chapter: Syntax
    edit: Edit
    #: Empty for the writer's own words.
    model: str = ""

    def changes(self) -> Changeset:
        """Raises InputError if the file would no longer be readable."""
        text = edit_chapter(self.chapter, [self.edit])
        rescan(self.chapter, text)
        changes = Changeset()
        changes.rewrite(self.chapter.file, text)
        return changes


@dataclass
class Proposals:
    _held: dict[str, Proposal] = field(default_factory=dict)

    def add(self, proposal: Proposal) -> str:
        for oldest in list(self._held)[:-_MOST]:
            self._held.pop(oldest, None)
        name = secrets.token_hex(8)
        self._held[name] = proposal
        return name

    def get(self, name: str) -> Proposal | None:
        return self._held.get(name)

    def drop(self, name: str) -> None:
        self._held.pop(name, None)


def word_diff(old: str, new: str) -> Iterator[tuple[Mark, str]]:
    """A word or two between changes count as changed, since whole phrases read better."""
    before, after = _WORD.findall(old), _WORD.findall(new)
    compared = _unwrapped(before), _unwrapped(after)
    if compared[0] == compared[1]:  # the line ends are the whole change
        compared = before, after
    steps = SequenceMatcher(None, *compared, autojunk=len(before) > _MANY_WORDS).get_opcodes()
    removed = added = ""
    for index, (tag, first, last, start, end) in enumerate(steps):
        text = "".join(before[first:last])
        is_scrap = last - first < 3 and 0 < index < len(steps) - 1 and "cite_" not in text
        if tag != "equal" or is_scrap:
            removed, added = removed + text, added + "".join(after[start:end])
            continue
        yield from _changed(removed, added)
        removed = added = ""
        yield "same", text
    yield from _changed(removed, added)


def _unwrapped(words: list[str]) -> list[str]:
    """A word has not changed because the line now wraps elsewhere."""
    return [re.sub(r"\A\n(?=\w)", " ", word) for word in words]


def _changed(removed: str, added: str) -> Iterator[tuple[Mark, str]]:
    if removed[:1] == added[:1] == " ":
        yield "same", " "
        removed, added = removed[1:], added[1:]
    if removed:
        yield "removed", removed
    if added:
        yield "added", added


# What the server holds: the newest snapshot, the open proposals, and the workers.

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
        self.workspace = Workspace()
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
        return load_project([self.root], Overrides(), empty=True, workspace=self.workspace)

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
                    self._snapshot = take_snapshot(self.root, self._snapshot, self.workspace)
                except Exception:  # one bad build must not end the watch
                    _log.exception("The preview could not be built.")
                self._ready.set()
                # The program collects seldom, which suits one build but not a day of them.
                threading.Timer(_SECONDS_TO_SEND, gc.collect).start()
        finally:
            self._ready.set()

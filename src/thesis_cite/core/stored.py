"""Our own files in a project, as JSON or SQLite. Each states the version of its format."""

import contextlib
import json
import sqlite3
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from thesis_cite.core.diagnostics import ToolError, unreadable
from thesis_cite.core.text import TextFile, display_name, refuse_conflict

T = TypeVar("T")

#: How long another process may hold a file before we fail, or go on with a cache in memory.
PATIENCE_SECONDS = 30.0
CACHE_PATIENCE_SECONDS = 5.0

_FORMAT = 1
_NOT_DAMAGE = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_READONLY", "SQLITE_FULL", "SQLITE_CANTOPEN")


def refuse_newer(name: str, version: int, known: int) -> None:
    if version > known:
        raise ToolError(f"{name} was written by a newer thesis-cite", "Upgrade thesis-cite.")


@contextlib.contextmanager
def stored_json(file: TextFile, version: int, message: str, hint: str) -> Iterator[Any]:
    """Yield a file's record. Raises InputError if it has another shape than the block expects."""
    refuse_conflict(file)
    try:
        record = json.loads(file.text)
        refuse_newer(file.name, record["version"], version)
        yield record
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        start = getattr(error, "pos", None)
        place = file.whole if start is None else file.place(start)
        raise unreadable(place, message, hint) from None


class Database:
    """A file that gets its schema on first use.

    One that `is_cache` stays open until `close`. If it fails, it is made anew or kept in memory.
    """

    def __init__(self, path: Path, schema: str, hint: str, *, is_cache: bool = False) -> None:
        self._path = path
        self._schema = schema
        self._hint = hint
        self._is_cache = is_cache
        self._in_memory = False
        self._connection: sqlite3.Connection | None = None
        self._lock = threading.Lock()

    def run(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Run `work` as one transaction. If a cache fails, it runs again on an empty one."""
        with self._lock:
            may_rebuild = True
            while True:
                try:
                    with self._open() as connection:
                        # A cache reads before it writes, and must not wait for a lock in between.
                        connection.execute("BEGIN IMMEDIATE" if self._is_cache else "BEGIN")
                        return work(connection)
                except (sqlite3.Error, OSError) as error:
                    self._disconnect()
                    if self._in_memory or not self._is_cache:
                        message = f"cannot use {display_name(self._path)}: {error}"
                        raise ToolError(message, self._hint) from None
                    self._in_memory = not (may_rebuild and _is_damage(error) and self._remove())
                    may_rebuild = False
                finally:
                    if not self._is_cache:
                        self._disconnect()

    def close(self) -> None:
        with self._lock:
            self._disconnect()

    def _open(self) -> sqlite3.Connection:
        if self._connection:
            return self._connection
        if not self._in_memory:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            if self._is_cache:
                (self._path.parent / ".gitignore").write_text("*\n")
                # A link would have us write to someone else's database.
                if self._path.is_symlink():
                    self._path.unlink()
        self._connection = connection = sqlite3.connect(
            ":memory:" if self._in_memory else self._path,
            timeout=CACHE_PATIENCE_SECONDS if self._is_cache else PATIENCE_SECONDS,
            isolation_level=None,
            check_same_thread=False,
        )
        connection.row_factory = sqlite3.Row
        version = 0 if self._is_cache else connection.execute("PRAGMA user_version").fetchone()[0]
        refuse_newer(display_name(self._path), version, _FORMAT)
        if not version:
            marked = "" if self._is_cache else f"PRAGMA user_version = {_FORMAT};"
            connection.executescript(f"BEGIN IMMEDIATE; {self._schema} {marked} COMMIT;")
        return connection

    def _disconnect(self) -> None:
        if self._connection:
            with contextlib.suppress(sqlite3.Error):
                self._connection.close()
            self._connection = None

    def _remove(self) -> bool:
        try:
            for name in (f"{self._path.name}-journal", self._path.name):
                self._path.with_name(name).unlink(missing_ok=True)
        except OSError:
            return False
        return True


def _is_damage(error: Exception) -> bool:
    name = getattr(error, "sqlite_errorname", None) or ""
    return isinstance(error, sqlite3.Error) and not name.startswith(_NOT_DAMAGE)

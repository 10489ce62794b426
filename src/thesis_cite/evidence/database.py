"""A SQLite file in the cache. Like all of the cache, it may be lost at any time."""

import contextlib
import sqlite3
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from thesis_cite.diagnostics import ToolError

T = TypeVar("T")

#: How long another process may hold the file before we go on in memory.
PATIENCE_SECONDS = 5.0

_NOT_DAMAGE = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_READONLY", "SQLITE_FULL", "SQLITE_CANTOPEN")


class Database:
    """Threads may share it."""

    def __init__(self, path: Path, schema: str) -> None:
        self._path: Path | None = path
        self._schema = schema
        self._connection: sqlite3.Connection | None = None
        self._lock = threading.Lock()

    def run(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """One transaction. `work` may be run again, on an empty database, if this one fails."""
        with self._lock:
            may_rebuild = True
            while True:
                try:
                    with self._open() as connection:
                        connection.execute("BEGIN IMMEDIATE")
                        return work(connection)
                except (sqlite3.DatabaseError, OSError) as error:
                    self._disconnect()
                    if self._path is None:
                        hint = "It needs a Python whose SQLite has FTS5."
                        raise ToolError(f"the passage index failed: {error}", hint) from None
                    if not (may_rebuild and _is_damage(error) and _remove(self._path)):
                        self._path = None
                    may_rebuild = False

    def close(self) -> None:
        with self._lock:
            self._disconnect()

    def _open(self) -> sqlite3.Connection:
        if self._connection is None:
            if self._path:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                (self._path.parent / ".gitignore").write_text("*\n")
                # A link would have us write to someone else's database.
                if self._path.is_symlink():
                    self._path.unlink()
            self._connection = sqlite3.connect(
                self._path or ":memory:",
                timeout=PATIENCE_SECONDS,
                isolation_level=None,
                check_same_thread=False,
            )
            self._connection.executescript(f"BEGIN IMMEDIATE; {self._schema} COMMIT;")
        return self._connection

    def _disconnect(self) -> None:
        if self._connection is not None:
            with contextlib.suppress(sqlite3.Error):
                self._connection.close()
            self._connection = None


def _is_damage(error: Exception) -> bool:
    name = getattr(error, "sqlite_errorname", None) or ""
    return isinstance(error, sqlite3.Error) and not name.startswith(_NOT_DAMAGE)


def _remove(path: Path) -> bool:
    try:
        for name in (f"{path.name}-journal", path.name):
            path.with_name(name).unlink(missing_ok=True)
    except OSError:
        return False
    return True

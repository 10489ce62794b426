"""Results that may be lost at any time. A cache that cannot be read or written is empty."""

import contextlib
import hashlib
import os
import secrets
import time
from dataclasses import dataclass
from pathlib import Path

from thesis_cite.core.files import FOLDER

MAX_BYTES = 200_000_000
MAX_ENTRIES = 64
MAX_NAMESPACE_ENTRIES = 20_000

_CHECKSUM_LENGTH = 64
_EXPIRY_LENGTH = 8


def digest(*parts: object) -> str:
    """Return a cache key. A part is bytes, or anything whose `repr` says all about it."""
    total = hashlib.sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else repr(part).encode()
        total.update(len(data).to_bytes(8))
        total.update(data)
    return total.hexdigest()


def checksum(data: bytes) -> str:
    """Return the plain SHA-256, by which the history and our outputs know a file's content."""
    return hashlib.sha256(data).hexdigest()


def content_digest(path: Path) -> str | None:
    """Return a file's `checksum`, or None if it cannot be read."""
    try:
        if not path.is_file():
            return None
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except (OSError, ValueError):
        return None


def stamp(path: str | Path) -> tuple[str, int, int]:
    """Return a path, its size and its time, which tell one installed version from another."""
    try:
        status = Path(path).stat()
    except OSError:
        return str(path), 0, 0
    return str(path), status.st_size, status.st_mtime_ns


@dataclass(frozen=True)
class Cache:
    """Stores entries as files in a folder. Without a folder, it keeps nothing."""

    folder: Path | None = None
    is_namespace: bool = False

    @classmethod
    def of(cls, root: Path) -> "Cache":
        return cls(root / FOLDER / "cache")

    def namespace(self, name: str) -> "Cache":
        """Return a subfolder for many small entries, which only `prune` lists and trims."""
        return Cache(self.folder and self.folder / name, is_namespace=True)

    def get(self, key: str) -> bytes | None:
        if self.folder is None:
            return None
        try:
            stored = (self.folder / key).read_bytes()
        except OSError:
            return None
        expected, data = stored[:_CHECKSUM_LENGTH], stored[_CHECKSUM_LENGTH:]
        with contextlib.suppress(OSError):
            os.utime(self.folder / key)
        return data if expected == digest(key, data).encode() else None

    def put(self, key: str, data: bytes) -> None:
        """Store an entry. The entries that were used longest ago make room."""
        if self.folder is None or len(data) > MAX_BYTES // 2:
            return
        staged = self.folder / f"{secrets.token_hex(8)}.tmp"
        try:
            with contextlib.suppress(OSError):
                self.folder.mkdir(parents=True, exist_ok=True)
                (self.folder / ".gitignore").write_text("*\n")
                staged.write_bytes(digest(key, data).encode() + data)
                staged.replace(self.folder / key)
                if not self.is_namespace:
                    self.prune()
        finally:
            with contextlib.suppress(OSError):
                staged.unlink()

    def put_for(self, key: str, data: bytes, seconds: float) -> None:
        """Store an entry that `get_fresh` returns until it expires."""
        self.put(key, int(time.time() + seconds).to_bytes(_EXPIRY_LENGTH) + data)

    def get_fresh(self, key: str) -> bytes | None:
        stored = self.get(key) or b""
        is_fresh = int.from_bytes(stored[:_EXPIRY_LENGTH]) > time.time()
        return stored[_EXPIRY_LENGTH:] if is_fresh else None

    def prune(self) -> None:
        if self.folder is not None:
            with contextlib.suppress(OSError):
                _prune(self.folder, MAX_NAMESPACE_ENTRIES if self.is_namespace else MAX_ENTRIES)


def _prune(folder: Path, max_entries: int) -> None:
    """Delete the oldest entries. Other files stay, in case the folder is a link to elsewhere."""
    ours = [*folder.glob("[0-9a-f]" * _CHECKSUM_LENGTH), *folder.glob("[0-9a-f]" * 16 + ".tmp")]
    total = 0
    for count, (name, size, _) in enumerate(sorted(map(stamp, ours), key=lambda s: -s[2]), 1):
        total += size
        if total > MAX_BYTES or count > max_entries:
            Path(name).unlink(missing_ok=True)

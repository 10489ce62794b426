"""The files that a project is read from, and what has been worked out from them."""

import gc
import json
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, TypeVar

from thesis_cite.core.cache import Cache
from thesis_cite.core.text import TextFile, decode, read_text

T = TypeVar("T")


def collect_old_results() -> None:
    """For a process that stays. One run hardly ever looks again at what outlived a collection."""
    gc.set_threshold(gc.get_threshold()[0], 0, 0)


class Workspace:
    """Gives files by path, with open buffers over the disk. Keep one to reuse what is unchanged.

    It holds only the newest result of each name, so a day of saves takes no more memory than one.
    """

    def __init__(self, buffers: dict[Path, str] | None = None, *, lasts: bool = True) -> None:
        #: An editor's unsaved text, by the file's resolved path.
        self.buffers = buffers or {}
        #: Whether it serves more than one run, so that a check should leave results in it.
        self.lasts = lasts
        #: The images and other files that the text named in the last build.
        self.named_files: set[Path] = set()
        self._memo: dict[Hashable, tuple[object, Any]] = {}
        self._unsaved: dict[Hashable, Callable[[], None]] = {}

    def read(self, path: Path) -> TextFile:
        """Return a file as it is now. Raises InputError for anything but readable text."""
        text = self.buffers.get(path.resolve()) if self.buffers else None
        return read_text(path) if text is None else decode(path, text.encode())

    def load(self, path: Path, parse: Callable[[TextFile], T]) -> T:
        """Return `parse` of a file, which runs again only once the file's content has changed."""
        file = self.read(path)
        return self.memoise((parse, path), (file.data, file.name), lambda: parse(file))

    def memoise(self, name: Hashable, inputs: object, compute: Callable[[], T]) -> T:
        """Return the last result of that name if its inputs were equal, or else compute it."""
        held = self._memo.get(name)
        if held is None or held[0] != inputs:
            held = self._memo[name] = inputs, compute()
        result: T = held[1]
        return result

    def recall(self, name: Hashable, cache: Cache, key: str) -> Any:
        """Return what `remember` was given under this key, from memory or the disk, or None."""
        return self.memoise(name, key, lambda: json.loads(cache.get(key) or "null"))

    def remember(self, name: Hashable, cache: Cache, key: str, value: object) -> None:
        """Hold a value that JSON can express. `save` writes it to the cache."""
        self._memo[name] = key, value
        if cache.folder:
            self.defer(name, lambda: cache.put(key, json.dumps(value).encode()))

    def defer(self, name: Hashable, write: Callable[[], None]) -> None:
        """Leave a write to the cache until `save`, so that the output need not wait for it."""
        self._unsaved[name] = write

    def save(self) -> None:
        while self._unsaved:
            self._unsaved.popitem()[1]()

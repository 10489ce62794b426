"""The files that a project is read from, and what has been worked out from each."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from thesis_cite.core.text import TextFile, decode, read_text

T = TypeVar("T")


class Workspace:
    """Gives files by path, with open buffers over the disk. Keep one to reuse what is unchanged."""

    def __init__(self, buffers: dict[Path, str] | None = None) -> None:
        #: An editor's unsaved text, by the file's resolved path.
        self.buffers = buffers or {}
        self._memo: dict[tuple[object, Path], tuple[bytes, Any]] = {}

    def read(self, path: Path) -> TextFile:
        """Return a file as it is now. Raises InputError for anything but readable text."""
        text = self.buffers.get(path.resolve()) if self.buffers else None
        return read_text(path) if text is None else decode(path, text.encode())

    def load(self, path: Path, parse: Callable[[TextFile], T]) -> T:
        """Return `parse` of a file, which runs again only once the file's content has changed."""
        file = self.read(path)
        held = self._memo.get((parse, path))
        if held is None or held[0] != file.data:
            # Only the newest result stays, so that a day of saves takes no more memory than one.
            held = self._memo[parse, path] = file.data, parse(file)
        result: T = held[1]
        return result

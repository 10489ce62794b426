"""Changes to a writer's files, gathered so that they can be shown first and saved as one."""

import difflib
from collections.abc import Iterator
from pathlib import Path

from thesis_cite.storage.history import Change, read_or_none
from thesis_cite.storage.rewriting import encode_like
from thesis_cite.storage.text import TextFile


class Changeset:
    def __init__(self) -> None:
        self.texts: dict[TextFile, str] = {}
        self._others: dict[Path, Change] = {}

    def __bool__(self) -> bool:
        return bool(self.texts or self._others)

    def rewrite(self, file: TextFile, text: str) -> None:
        if text != file.text:
            self.texts[file] = text

    def stage(self, path: Path, change: Change) -> None:
        if change.before != change.after:
            self._others[path] = change

    def put(self, path: Path, data: bytes | None) -> None:
        """In place of whatever is there now. None removes the file."""
        self.stage(path, Change(read_or_none(path), data))

    def changes(self) -> dict[Path, Change]:
        texts = {f.path: Change(f.data, encode_like(f, text)) for f, text in self.texts.items()}
        return texts | self._others

    def diff(self) -> Iterator[str]:
        for file, text in self.texts.items():
            yield from diff_lines(file.name, file.text, text)


def diff_lines(name: str, before: str, after: str) -> Iterator[str]:
    old, new = (text.removesuffix("\n").split("\n") if text else [] for text in (before, after))
    return difflib.unified_diff(old, new, name, name, n=1, lineterm="")

"""Changes that are shown but not yet written, and the diff that shows them."""

import re
import secrets
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import Literal

from thesis_cite.editing.changeset import Changeset
from thesis_cite.manuscript.chapter import Chapter, rescan
from thesis_cite.manuscript.edits import Edit
from thesis_cite.manuscript.tables import edit_chapter

Mark = Literal["same", "removed", "added"]

_MOST = 100
_MANY_WORDS = 3000
_WORD = re.compile(r"\s*(?:<[^<>\n]*cite_[^<>\n]*>|\w+|\S)|\s+")


@dataclass(frozen=True)
class Proposal:
    chapter: Chapter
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

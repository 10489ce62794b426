"""Which IDs can still be given to a work."""

import re
from collections.abc import Container, Iterable, Iterator
from itertools import count

from thesis_cite import discovery
from thesis_cite.manuscript.keys import ID
from thesis_cite.project import Project
from thesis_cite.storage.history import read_or_none
from thesis_cite.storage.paths import SOURCES

_WRITTEN = re.compile(r"cite\\?_(\d{1,9})(?!\d)")


def number_of(key: str) -> int | None:
    digits = key.removeprefix("cite_")
    return int(digits) if ID.fullmatch(key) and len(digits) <= 9 else None


def mentioned_numbers(project: Project) -> set[int]:
    """A marker or a full text whose entry is lost must not be bound to the next new work."""
    texts = [chapter.text for chapter in project.chapters]
    others = set(discovery.project_chapters(project.root)) - {c.file.path for c in project.chapters}
    texts += [(read_or_none(path) or b"").decode(errors="replace") for path in others]
    texts += [path.name for path in (project.root / SOURCES).glob("cite_*")]
    return {int(digits) for text in texts for digits in _WRITTEN.findall(text)}


def highest(keys: Iterable[str]) -> int:
    return max(filter(None, map(number_of, keys)), default=0)


def following(number: int, skipping: Container[int]) -> Iterator[str]:
    return (f"cite_{n:03}" for n in count(number + 1) if n not in skipping)

"""Sources as the rest of the program sees them."""

from collections.abc import Callable, ItemsView, Iterable, Iterator, Mapping, Sequence, ValuesView
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from thesis_cite.core.diagnostics import Place

Csl = dict[str, Any]

#: The field of an entry that lists the other keys it answers to.
ALIASES = "aliases"


@dataclass(frozen=True)
class Source:
    """One entry. `csl` is CSL-JSON that pandoc's citeproc accepts, even where `problems` exist."""

    id: str
    csl: Csl
    place: Place
    problems: tuple[str, ...] = ()
    #: The entry says "n.d.", so its lack of a date is no oversight.
    undated: bool = False

    @classmethod
    def unreadable(cls, key: str, place: Place, *problems: str) -> "Source":
        return cls(key, {"id": key}, place, problems)


class FieldError(ValueError):
    """A value that cannot be printed. The message continues "its author …"."""


@dataclass(frozen=True)
class EntryList:
    """The entries of one file or block, found but not yet read. An absent ID is empty."""

    ids: Sequence[str]
    #: The sources at these positions. A batch costs one run of pandoc at most, unless it fails.
    read: Callable[[Sequence[int]], list[Source]]
    style: str | None = None
    lang: str | None = None
    #: Pairs of another key that an entry answers to, and the entry's ID.
    aliases: Callable[[], Iterable[tuple[str, str]]] = tuple
    #: The fields at a position as they are typed, if that is quicker to tell than to read them.
    typed: Callable[[int], Mapping[str, object]] | None = None


class Bibliography(Mapping[str, Source]):
    """Maps each ID to its first entry, read on first use. Aliases are found, but not listed."""

    def __init__(self, lists: Sequence[EntryList] = (), files: Sequence[Path] = ()) -> None:
        """`files` are those from which the first of the lists were read."""
        self._ids_by_file = {file: found.ids for file, found in zip(files, lists, strict=False)}
        #: What a `citation_database.json` says about the thesis: a style's name and a language tag.
        self.style = next((found.style for found in lists if found.style), None)
        self.lang = next((found.lang for found in lists if found.lang), None)
        self._lists, self._files = lists, files
        self._sources: dict[tuple[int, int], Source] = {}
        self._positions: dict[str, list[tuple[int, int]]] = {}
        for number, found in enumerate(lists):
            for index, key in enumerate(found.ids):
                if key:
                    self._positions.setdefault(key, []).append((number, index))

    @cached_property
    def aliases(self) -> dict[str, list[str]]:
        """Return the IDs of the entries that claim each alias. No ID is another entry's alias."""
        aliases: dict[str, list[str]] = {}
        for alias, key in (pair for found in self._lists for pair in found.aliases()):
            if key in self._positions and alias not in self._positions:
                aliases.setdefault(alias, []).append(key)
        return aliases

    def ids_in(self, files: Iterable[Path]) -> set[str]:
        wanted = {file.resolve() for file in files}
        return {key for file, ids in self._ids_by_file.items() if file in wanted for key in ids}

    def owners(self, key: str) -> list[str]:
        """Return the IDs that a key stands for: one, unless it is unknown or claimed twice."""
        return [key] if key in self._positions else self.aliases.get(key, [])

    def typed(self, key: str) -> Mapping[str, object]:
        """Return the fields of an ID's entry as they are typed, those that CSL lacks included."""
        number, index = self._positions[key][0]
        return typed(index) if (typed := self._lists[number].typed) else self[key].csl

    def file_of(self, key: str) -> Path | None:
        """Return the file that holds an ID's entry."""
        number, _ = self._positions[key][0]
        return self._files[number] if number < len(self._files) else None

    def select(self, keys: Iterable[str]) -> list[Source]:
        """Return the sources of the keys that exist, in file order. They are read in one batch."""
        ids = {owner for key in keys for owner in self.owners(key)[:1]}
        known = sorted(self._positions[key] for key in ids)
        unread: dict[int, list[int]] = {}
        for positions in known:
            for number, index in positions:
                if (number, index) not in self._sources:
                    unread.setdefault(number, []).append(index)
        for number, indexes in unread.items():
            for index, source in zip(indexes, self._lists[number].read(indexes), strict=True):
                self._sources[number, index] = source
        return [self._sources[positions[0]] for positions in known]

    def repeats(self, key: str) -> list[Source]:
        """Return the later entries that have this ID too."""
        self.select([key])
        return [self._sources[position] for position in self._positions[key][1:]]

    def values(self) -> ValuesView[Source]:
        self.select(self)
        return super().values()

    def items(self) -> ItemsView[str, Source]:
        self.select(self)
        return super().items()

    def __getitem__(self, key: str) -> Source:
        if key not in self:
            raise KeyError(key)
        return self.select([key])[0]

    def __contains__(self, key: object) -> bool:
        return key in self._positions or (isinstance(key, str) and bool(self.owners(key)))

    def __iter__(self) -> Iterator[str]:
        return iter(self._positions)

    def __len__(self) -> int:
        return len(self._positions)

"""Every source gets one ID, once, and that ID never changes its meaning."""

import contextlib
import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import chain, count
from pathlib import Path
from typing import Any

from thesis_cite.bibliography import identity
from thesis_cite.bibliography.checks import find_invalid
from thesis_cite.bibliography.identity import Fingerprint, is_only_an_address, same_work
from thesis_cite.bibliography.lock import LOCK_FILE
from thesis_cite.bibliography.model import ALIASES, Csl
from thesis_cite.bibliography.normalise import normalise
from thesis_cite.core.diagnostics import InputError, Place, UsageError
from thesis_cite.core.files import SOURCES
from thesis_cite.core.regex import regex
from thesis_cite.core.text import display_name, encode_like
from thesis_cite.markdown.patterns import ID, PANDOC_KEY, reference_kind
from thesis_cite.project import discovery
from thesis_cite.project.history import Change, History, Version
from thesis_cite.project.loading import Overrides, Project, load_project
from thesis_cite.project.registry.files import Pending, SourceList, changed_text, open_list
from thesis_cite.project.registry.own_file import DEFAULT_FILE as DEFAULT_FILE
from thesis_cite.project.registry.own_file import free_list, name_in_settings
from thesis_cite.project.versions import Changeset, diff_lines

Paths = Sequence[Path]

_WRITTEN = regex(r"cite\\?_(\d{1,9})(?!\d)")
_FIRST_FIELDS = ("id", "type", "author", "editor", "title", "container-title", "issued")
_CERTAINTY = ("doi", "url", "title", "bare")
_VAGUE_TYPES = ("document", "webpage")


def mentioned_numbers(project: Project) -> set[int]:
    """Return the numbers in markers and names of full texts, which no new work may get."""
    texts = [chapter.text for chapter in project.chapters]
    others = set(discovery.project_chapters(project.root, project.workspace))
    others -= {chapter.file.path for chapter in project.chapters}
    texts += [project.workspace.read(path).text for path in others if path.exists()]
    texts += [path.name for path in (project.root / SOURCES).glob("cite_*")]
    return {int(digits) for text in texts for digits in _WRITTEN.findall(text)}


def highest(keys: Iterable[str]) -> int:
    digits = (key.removeprefix("cite_") for key in keys if ID.fullmatch(key))
    return max((int(number) for number in digits if len(number) <= 9), default=0)


def following(number: int, skipping: Container[int]) -> Iterator[str]:
    return (f"cite_{n:03}" for n in count(number + 1) if n not in skipping)


class Registry(Changeset):
    """Holds the project's sources and the staged changes. Only `commit` writes."""

    def __init__(self, project: Project, files: Paths | None = None) -> None:
        """Read the sources, from `files` if they are given, else from the project's own."""
        super().__init__()
        self.project = project
        self._files = project.bibliography_files if files is None else files
        bibliography = project.read_sources([file for file in self._files if file.exists()])
        self.sources: dict[str, Csl] = {key: source.csl for key, source in bibliography.items()}
        self.aliases = {alias: owners[0] for alias, owners in bibliography.aliases.items()}
        self.lock = project.lock
        #: The keys in the text, as they are written.
        self.cited = {c.key for chapter in project.chapters for c in chapter.citations}
        #: The entries that keys such as `doi:10.5555/x` find, of those in the text or the lock.
        self.identified = {
            key: owners[0]
            for key in sorted({*self.cited, *self.lock.sources} - {*self.sources, *self.aliases})
            if (owners := bibliography.owners(key))
        }
        self._pending = Pending()
        self._index: dict[tuple[str, ...], list[str]] = {}
        for key in self.sources:
            self._enter(key)
        known = [*self.sources, *self.aliases, *self.lock.sources, *self.lock.retired]
        self._highest = highest(known)
        self._mentioned = mentioned_numbers(project)

    @property
    def place(self) -> Place:
        """Return the place for a fault of a new entry: the file that it would go into."""
        return Place(display_name(next(iter(self._files), self.project.root / DEFAULT_FILE)))

    @property
    def added(self) -> list[str]:
        return list(self._pending.added)

    @cached_property
    def writable(self) -> set[str]:
        """Return the IDs in the files that we may write."""
        return {key for found in map(open_list, self._files) if found for key in found.ids}

    @cached_property
    def read_only(self) -> set[str]:
        """Return the IDs that only files have which we do not write."""
        files = [file for file in self._files if not open_list(file, self.project.workspace)]
        return self.project.bibliography.ids_in(files) - self.writable if files else set()

    def keys_of(self, key: str) -> list[str]:
        """Return all keys that lead to an entry."""
        found = (name for name, owner in self.identified.items() if owner == key)
        return [key, *self.aliases_of(key), *found]

    def find(self, fields: Mapping[str, Any]) -> str | None:
        """Return the ID of the entry that is the same work."""
        return next(self._matches(normalise("", fields, Place()).csl), None)

    def is_free(self, key: str, csl: Csl) -> bool:
        if key in self.sources or key in self.aliases or key in self.lock.retired:
            return False
        can_be_cited = re.fullmatch(PANDOC_KEY, key) and not reference_kind(key, ())
        return bool(can_be_cited) and not self.lock.is_changed(key, csl)

    def reserve(self, keys: Iterable[str]) -> None:
        """Keep keys for a later `register`, so that no other work gets them first."""
        self._highest = max(self._highest, highest(keys))

    def register(
        self,
        fields: Mapping[str, Any],
        key: str = "",
        may_be: Callable[[Csl], bool] = bool,
        otherwise: Callable[[Csl], str | None] = lambda _: None,
    ) -> str:
        """Return the work's ID, old or new. Raises InputError for an entry that cannot be printed.

        `key` is what the work was called elsewhere. If it is free, it becomes the ID or an alias.
        `may_be` can rule out an entry that would pass for the work. If no entry does,
        `otherwise` may name one on other evidence.
        """
        source = normalise("", fields, self.place)
        if fault := find_invalid(source, "the source"):
            raise InputError(fault)
        csl = source.csl
        is_free = self.is_free(key, csl)
        keeps_id = is_free and bool(ID.fullmatch(key))

        def is_it(entry: Csl) -> bool:
            # Works share a database's login page, or a DOI that a model made up. One whose ID
            # texts may cite keeps it on less evidence.
            fits = partial(identity.have_one_title, csl) if keeps_id else Fingerprint.of(csl).fits
            return fits(entry) and may_be(entry)

        matches = self._matches(csl, self.aliases.get(key, key))
        if found := next((match for match in matches if is_it(self.sources[match])), None):
            is_open = found in self._pending.added or is_only_an_address(self.sources[found])
            self.complete(found, csl if is_open else _only_doi(csl))
        else:
            found = otherwise(csl) or self._add(key if keeps_id else self._new_id(csl), csl)
        if is_free and key != found:
            self.add_aliases(found, [key])
        return found

    def complete(self, key: str, csl: Csl) -> None:
        """Give an entry those fields that it lacks."""
        entry = self.sources[key]
        new = {name: value for name, value in csl.items() if name not in entry}
        if "title" in new and is_only_an_address(entry) and entry["type"] in _VAGUE_TYPES:
            new["type"] = csl["type"]
        if new:
            self.update(key, new)

    def update(self, key: str, fields: Csl) -> None:
        """Set fields of an entry, in place of those that it has."""
        self._set(key, fields)
        self.sources[key] = self.sources[key] | fields
        self._enter(key)

    def mark_undated(self, key: str) -> None:
        self._set(key, {"issued": "n.d."})

    def add_aliases(self, key: str, aliases: Sequence[str]) -> None:
        self.aliases |= dict.fromkeys(aliases, key)
        self._set(key, {ALIASES: self.aliases_of(key)})

    def aliases_of(self, key: str) -> list[str]:
        return [alias for alias, owner in self.aliases.items() if owner == key]

    def retire(self, key: str) -> None:
        """Take an entry out. Its ID is never given again."""
        csl = self.sources.pop(key)
        for name in [key, *self.aliases_of(key)]:
            self.aliases.pop(name, None)
            if name == key or ID.fullmatch(name):
                self.lock = self.lock.retiring(name, csl)
        self._pending.dropped.add(key)

    def accept_changes(self) -> None:
        self.lock = self.lock.recording(self.meanings(), accept=True)

    def diff(self) -> Iterator[str]:
        lists = list(self._list_texts())
        yield from super().diff()
        for found, text in lists:
            yield from diff_lines(found.file.name, found.file.text, text)

    def commit(self, command: str, model: str = "") -> Version | None:
        """Write all that is staged as one version. Return None if nothing differs."""
        lists = {found.file: text for found, text in self._list_texts()}
        new = {file: text for file, text in self.texts.items() if not file.path.exists()}
        for file, text in (lists | new).items():
            before = file.data if file.path.exists() else None
            self.stage(file.path, Change(before, encode_like(file, text, or_utf8=True)))
        lock = self.lock.recording(self.meanings())
        if lock != self.project.lock:
            self.put(self.project.root / LOCK_FILE, lock.text().encode())
        return self.save(self.project, command, model)

    def meanings(self) -> dict[str, Csl]:
        """Return the entry of each key that belongs in the lock."""
        locked = (a for a in self.aliases if ID.fullmatch(a) or self.lock.meaning(a))
        # A whole library has many keys that change unseen before they are cited.
        unused = {key for key in self.read_only - self.cited if not ID.fullmatch(key)}
        unused -= self.lock.sources.keys()
        owners = {key: key for key in self.sources if key not in unused}
        owners |= {alias: self.aliases[alias] for alias in locked} | self.identified
        return {key: self.sources[owner] for key, owner in owners.items() if owner in self.sources}

    def _matches(self, csl: Csl, preferred: str = "") -> Iterator[str]:
        keys = sorted(_keys(csl), key=lambda key: _CERTAINTY.index(key[0]))
        candidates = [preferred, *(found for key in keys for found in self._index.get(key, ()))]
        return (k for k in candidates if k in self.sources and same_work(self.sources[k], csl))

    def _enter(self, key: str) -> None:
        for work_key in _keys(self.sources[key]):
            self._index.setdefault(work_key, []).append(key)

    def _new_id(self, csl: Csl) -> str:
        """Return the next ID, or the one that the work had before its entry was lost."""
        work = Fingerprint.of(csl)
        lost = (key for key, meant in self.lock.sources.items() if meant == work != Fingerprint())
        keys = chain(lost, following(self._highest, self._mentioned))
        return next(key for key in keys if ID.fullmatch(key) and self.is_free(key, csl))

    def _add(self, key: str, csl: Csl) -> str:
        entry = {name: csl[name] for name in _FIRST_FIELDS if name in csl} | csl | {"id": key}
        self.sources[key], self._pending.added[key] = entry, dict(entry)
        self.reserve([key])
        self._enter(key)
        return key

    def _set(self, key: str, fields: Csl) -> None:
        if key in self._pending.added:
            self._pending.added[key] |= fields
        else:
            self._pending.fields.setdefault(key, {}).update(fields)

    @cached_property
    def _own_file(self) -> Path:
        """Return a new list, and stage the setting that makes the project read it."""
        path = free_list(self.project.root)
        name_in_settings(self, self.project, path)
        return path

    def _list_texts(self) -> Iterator[tuple[SourceList, str]]:
        pending = self._pending
        if pending == Pending():
            return
        files = self._files or [self.project.root / DEFAULT_FILE]
        opened = {path: open_list(path, self.project.workspace) for path in files}
        lists = list(filter(None, opened.values()))
        held = {key for found in lists for key in found.ids}
        if stuck := sorted(pending.dropped - held):
            raise _read_only(stuck[0], self.project.bibliography.file_of(stuck[0]))
        if pending.added and not lists:
            lists = list(filter(None, [open_list(self._own_file)]))
        for found in lists:
            added = list(pending.added.values()) if found is lists[0] else []
            yield found, changed_text(found, pending, added)


@contextlib.contextmanager
def open_registry(paths: Paths = (), bibliography: Paths = ()) -> Iterator[Registry]:
    with locked_project(paths, bibliography) as project:
        yield Registry(project)


@contextlib.contextmanager
def locked_project(paths: Paths = (), bibliography: Paths = ()) -> Iterator[Project]:
    """Load a project and keep other writers out. Do slow work before."""
    with History(discovery.find_root(paths)).locked():
        yield load_project(paths, Overrides(bibliography), empty=True)


def _keys(csl: Csl) -> set[tuple[str, ...]]:
    return identity.work_keys(csl) or {("bare",)}


def _only_doi(csl: Csl) -> Csl:
    """Return only the DOI, without which the writer's entry would pass for other works."""
    return {"DOI": csl["DOI"]} if identity.doi_of(csl) and "DOI" in csl else {}


def _read_only(key: str, file: Path | None) -> UsageError:
    if file is None:
        hint = "Take it out of that `references:` block by hand."
        return UsageError("the entry stands in a chapter's metadata", hint)
    name = display_name(file)
    hint = (
        "If Zotero writes that file, delete or merge the item there. Else convert it to "
        f"{DEFAULT_FILE} first; its keys keep working: thesis-cite import {name}"
    )
    return UsageError(f"{key} is in {name}, which is only read", hint)

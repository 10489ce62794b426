"""Records that are imported again: what the export has corrected, and what the writer has.

`.thesis-cite/imports.json` holds a digest of each field as a record last gave it. A field that
still has that value was not touched by hand, so the record's new value may take its place.
"""

import contextlib
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from thesis_cite.bibliography.identity import Fingerprint, have_one_title
from thesis_cite.bibliography.model import Csl, Source
from thesis_cite.bibliography.text import fold, strip_markup
from thesis_cite.bibliography.variables import DATES, NAMES
from thesis_cite.core.cache import digest
from thesis_cite.core.codes import Code, Severity
from thesis_cite.core.diagnostics import Diagnostic, shorten
from thesis_cite.core.files import FOLDER, read_or_none, write_files
from thesis_cite.project.registry.files import open_list
from thesis_cite.project.registry.registry import Registry

# Two databases seldom agree on these, and hardly a style prints them.
_UNPRINTED = "abstract annote keyword language source ISSN PMID PMCID container-title-short".split()
# A YAML file gives back other quotation marks and spaces than were written to it.
_TYPOGRAPHY = str.maketrans("‘’“”\xa0", "''\"\" ")
_NOCASE = re.compile(r'<span class="nocase">|</span>')


class UpdatingRegistry(Registry):
    """A registry that can also replace the fields of an entry."""

    def update(self, key: str, fields: Csl) -> None:
        self._set(key, fields)
        self.sources[key] = self.sources[key] | fields
        self._enter(key)

    def mark_undated(self, key: str) -> None:
        self._set(key, {"issued": "n.d."})

    @cached_property
    def writable(self) -> set[str]:
        """Return the IDs in the files that we may write."""
        return {key for found in map(open_list, self._files) if found for key in found.ids}


@dataclass
class ImportLog:
    """What earlier imports read. Without it nothing is updated unasked, so it may be lost."""

    #: The digest of each field, by entry and by the record's origin.
    records: dict[str, dict[str, dict[str, str]]] = field(default_factory=dict)
    #: The names of the project's former bibliography files, which are still read as in a build.
    converted: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, root: Path) -> "ImportLog":
        with contextlib.suppress(ValueError, TypeError, KeyError, AttributeError):
            stored = json.loads(read_or_none(root / FOLDER / "imports.json") or b"")
            records = {
                key: {name: dict(digests) for name, digests in known.items()}
                for key, known in stored["records"].items()
            }
            return cls(records, list(stored["converted"]))
        return cls()

    def write(self, root: Path) -> None:
        write_files({root / FOLDER / "imports.json": json.dumps(vars(self)).encode()})


class Corrections:
    """Compares each record with its entry, and updates the entry where that is safe."""

    def __init__(self, registry: UpdatingRegistry, memory: ImportLog, *, take_all: bool) -> None:
        self._registry, self._memory, self._take_all = registry, memory, take_all
        self._old = set(registry.sources)
        self._seen: Counter[tuple[str, str]] = Counter()
        self._met: set[str] = set()
        #: One line for each entry that was updated, or that keeps the writer's values.
        self.remarks: list[str] = []

    def earlier_entry(self, source: Source, file: str) -> str | None:
        """Return the entry made of this very record, which may since have another year or DOI."""
        key = self._registry.aliases.get(source.id, source.id)
        is_known = _origin(source, file) in self._memory.records.get(key, ())
        if not is_known or key not in self._old or key in self._met:
            return None
        return key if Fingerprint.of(self._registry.sources[key]).fits(source.csl) else None

    def compare(self, key: str, source: Source, file: str) -> Iterator[Diagnostic]:
        entry, origin = self._registry.sources[key], _origin(source, file)
        is_first, repeats = key not in self._met, self._seen[key, origin]
        self._met.add(key)
        self._seen[key, origin] += 1
        known = self._memory.records.setdefault(key, {})
        if is_first and key not in self._old:
            known.clear()  # of an import that was rolled back
        origin += f" {repeats}" * bool(repeats)
        last = known.get(origin)
        if not (last and source.id) and not have_one_title(source.csl, entry):
            return  # It may be another work, which the caller reports.
        ours, theirs = _digests(entry), _digests(source.csl)
        # What any export gave is not the writer's own.
        given = list(known.values())
        known[origin] = theirs
        if key not in self._old:
            return
        taken, kept, open_ = [], [], []
        for name in dict.fromkeys([*theirs, *(ours.keys() & (last or ()))]):
            mine, new = ours.get(name), theirs.get(name)
            is_untouched = last is not None and last.get(name) == mine
            is_wanted = is_untouched or (self._take_all and is_first)
            if mine == new:
                continue
            if new and is_wanted and key in self._registry.writable:
                taken.append(name)
            elif name in _UNPRINTED:
                continue
            elif last is None or last.get(name) != new:
                open_.append(name)
            elif all(digests.get(name) != mine for digests in given):
                kept.append(name)
        if taken:
            self.remarks.append(f"Updated {key}: {_changes(taken, entry, source.csl, 'is now')}.")
            self._registry.update(key, {name: source.csl[name] for name in taken})
        if kept:
            self.remarks.append(f"{key} keeps its own {', '.join(kept)}, unlike the export.")
        if open_:
            yield self._difference(key, open_, entry, source)

    def lookalikes(self, new: Sequence[tuple[str, Source]], file: str) -> Iterator[Diagnostic]:
        """Report new entries that resemble one which this file gave earlier, and gives no more."""
        gone: dict[str, list[str]] = {}
        for key in sorted(self._old - self._met):
            if any(origin.startswith(f"{file}/") for origin in self._memory.records.get(key, ())):
                for clue in _clues(self._registry.sources[key]):
                    gone.setdefault(clue, []).append(key)
        for key, source in new:
            others = (other for clue in _clues(source.csl) for other in gone.get(clue, ()))
            fitting = (
                o for o in others if Fingerprint.of(self._registry.sources[o]).fits(source.csl)
            )
            if key not in self._old and (other := next(fitting, None)):
                message = f"this is new as {key}, but resembles {other}, which came from this file"
                hint = f"If it is that work corrected: thesis-cite merge {key} {other}"
                yield Diagnostic(
                    Code.DUPLICATE_SOURCE, source.place, message, hint, Severity.WARNING
                )

    def _difference(self, key: str, names: list[str], entry: Csl, source: Source) -> Diagnostic:
        changes = _changes(names, entry, source.csl, "against the export's")
        hint = "Edit the entry by hand, if the export is right."
        if key in self._registry.writable and not self._take_all and source.csl.keys() & names:
            hint = "To take the export's values, import it again with --update; or edit the entry."
        message = f"{key} differs from this record and stays as it is: {changes}"
        return Diagnostic(Code.DUPLICATE_SOURCE, source.place, message, hint, Severity.WARNING)


def _origin(source: Source, file: str) -> str:
    """Name a record. Another file may know the work less well, so it corrects nothing unasked."""
    return f"{file}/{source.id}"


def _clues(csl: Csl) -> list[str]:
    work = Fingerprint.of(csl)
    return [clue for clue in (fold(work.title), fold(work.author)) if clue]


def _digests(csl: Csl) -> dict[str, str]:
    def canonical(value: Any) -> Any:
        if isinstance(value, dict):
            return sorted((part, canonical(item)) for part, item in value.items())
        if isinstance(value, list):
            return list(map(canonical, value))
        return " ".join(_NOCASE.sub("", str(value)).translate(_TYPOGRAPHY).split())

    return {name: digest(canonical(value))[:12] for name, value in csl.items() if name != "id"}


def _changes(names: Sequence[str], old: Csl, new: Csl, link: str) -> str:
    return "; ".join(f"{name} {_shown(name, old)} {link} {_shown(name, new)}" for name in names)


def _shown(name: str, csl: Csl) -> str:
    if name not in csl:
        return "(none)"
    value = csl[name]
    if name in NAMES:
        value = "; ".join(", ".join(p for p in n.values() if isinstance(p, str)) for n in value)
    elif name in DATES:
        points = ("-".join(map(str, point)) for point in value.get("date-parts", ()))
        value = value.get("literal") or "/".join(points)
    return f'"{shorten(strip_markup(value).strip())}"'

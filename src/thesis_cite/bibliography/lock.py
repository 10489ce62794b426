"""`references.lock`: the work that each ID means, and the IDs that are retired."""

import contextlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from thesis_cite.bibliography.by_name import NameIndex
from thesis_cite.bibliography.identity import Fingerprint, similar_titles, within_typos
from thesis_cite.bibliography.model import Bibliography, Csl
from thesis_cite.core.diagnostics import InputError, ToolError
from thesis_cite.core.files import read_or_none, write_files
from thesis_cite.core.stored import stored_json
from thesis_cite.core.text import TextFile, decode
from thesis_cite.core.workspace import Workspace

LOCK_FILE = "references.lock"

_FORMAT = 1
_PARTS = ("sources", "retired")


@dataclass(frozen=True)
class Lock:
    """Maps each ID to its work. An ID stays when its entry is lost, as a text may still cite it."""

    sources: Mapping[str, Fingerprint] = field(default_factory=dict)
    retired: Mapping[str, Fingerprint] = field(default_factory=dict)

    def meaning(self, key: str) -> Fingerprint | None:
        return self.sources.get(key) or self.retired.get(key)

    def is_changed(self, key: str, csl: Csl) -> bool:
        return (meant := self.meaning(key)) is not None and not is_still(meant, csl)

    def recording(self, entries: Mapping[str, Csl], *, accept: bool = False) -> "Lock":
        """Return a lock with these entries too. Only `accept` lets an ID change to another work."""
        fresh = {
            key: Fingerprint.of(csl)
            for key, csl in entries.items()
            if accept or not self.is_changed(key, csl)
        }
        return self.under(Lock(fresh))

    def retiring(self, key: str, csl: Csl) -> "Lock":
        return self.under(Lock(retired={key: self.meaning(key) or Fingerprint.of(csl)}))

    def under(self, other: "Lock") -> "Lock":
        """Return every ID of both locks, as the other has it where they differ."""
        sources = {key: work for key, work in self.sources.items() if key not in other.retired}
        retired = {key: work for key, work in self.retired.items() if key not in other.sources}
        return Lock({**sources, **other.sources}, {**retired, **other.retired})

    def since(self, older: "Lock") -> "Lock":
        """Return the IDs that this lock has differently from an older one."""
        return Lock(
            {key: work for key, work in self.sources.items() if older.sources.get(key) != work},
            {key: work for key, work in self.retired.items() if older.retired.get(key) != work},
        )

    def text(self) -> str:
        """Write the lock with one line an ID, so that git can show and merge changes."""

        def lines(works: Mapping[str, Fingerprint]) -> str:
            keys = sorted(works, key=lambda key: (len(key), key))
            rows = ((key, json.dumps(_stated(works[key]), ensure_ascii=False)) for key in keys)
            body = ",".join(f"\n    {json.dumps(key)}: {work}" for key, work in rows)
            return f"{{{body}\n  }}" if body else "{}"

        parts = [f'"version": {_FORMAT}', *(f'"{p}": {lines(getattr(self, p))}' for p in _PARTS)]
        return "{\n  " + ",\n  ".join(parts) + "\n}\n"


def is_still(meant: Fingerprint, csl: Csl) -> bool:
    """Return whether an entry is the work that its ID meant, perhaps corrected."""
    if meant.fits(csl):
        return True
    # "Lind" and "Lund" are two authors, but not of one title in one year.
    now = Fingerprint.of(csl)
    is_typo = meant.author != now.author and within_typos(meant.author, now.author, 1)
    is_typo &= meant.year == now.year and bool(now.title) and similar_titles(meant.title, now.title)
    return is_typo and replace(meant, author=now.author).fits(csl)


def new_keys(meant: Fingerprint, bibliography: Bibliography) -> list[str]:
    """Return the IDs of the entries that are a locked work. Unchanged ones go before others."""
    near = NameIndex(bibliography).maybe_by(meant.author)
    if same := [source.id for source in near if Fingerprint.of(source.csl) == meant]:
        return same
    return [s.id for s in bibliography.values() if not s.problems and is_still(meant, s.csl)]


def record_cited(root: Path, bibliography: Bibliography, cited: Iterable[str]) -> None:
    """Add to the lock what a build's keys mean. A lock that cannot be written stays as it is."""
    path = root / LOCK_FILE
    with contextlib.suppress(InputError, ToolError, OSError):
        before = read_or_none(path)
        lock = Lock() if before is None else parse_lock(decode(path, before))
        works = {}
        for key in (key for key in cited if key in bibliography):
            source = bibliography[key]
            if not (source.problems or lock.is_changed(key, source.csl)):
                # A field that is gone stays on record, or a work could be swapped in two steps.
                stated = _stated(Fingerprint.of(source.csl))
                works[key] = replace(lock.meaning(key) or Fingerprint(), **stated)
        if (recorded := lock.under(Lock(works))) != lock:
            write_files({path: recorded.text().encode()}, lambda _, data: data == before)


def lock_in(data: bytes | None) -> Lock:
    """Parse the bytes of a lock. One that is absent or damaged is empty."""
    with contextlib.suppress(InputError):
        return parse_lock(decode(Path(LOCK_FILE), data or b""))
    return Lock()


def read_lock(root: Path, workspace: Workspace | None = None) -> Lock:
    """Read the lock, which is empty if there is none. Raises InputError for a damaged one."""
    path = root / LOCK_FILE
    return (workspace or Workspace()).load(path, parse_lock) if path.exists() else Lock()


def parse_lock(file: TextFile) -> Lock:
    hint = "Restore it from git. If you delete it instead, retired IDs may be used again."
    with stored_json(file, _FORMAT, "the lock is damaged", hint) as record:
        return Lock(*({key: _fingerprint(w) for key, w in record[p].items()} for p in _PARTS))


def _stated(work: Fingerprint) -> dict[str, str]:
    return {name: value for name, value in vars(work).items() if value}


def _fingerprint(fields: Mapping[str, object]) -> Fingerprint:
    return Fingerprint(**{name: str(value) for name, value in fields.items()})

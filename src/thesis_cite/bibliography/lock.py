"""`references.lock`: the work that each ID means, and the IDs that are retired."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from thesis_cite.bibliography.formats import unreadable
from thesis_cite.bibliography.likeness import Fingerprint
from thesis_cite.bibliography.model import Csl
from thesis_cite.diagnostics import ToolError
from thesis_cite.storage.text import TextFile, read_text, refuse_conflict

LOCK_FILE = "references.lock"

_FORMAT = 1
_PARTS = ("sources", "retired")


@dataclass(frozen=True)
class Lock:
    """An ID stays in `sources` when its entry is lost, since a text may still cite it."""

    sources: Mapping[str, Fingerprint] = field(default_factory=dict)
    retired: Mapping[str, Fingerprint] = field(default_factory=dict)

    def meaning(self, key: str) -> Fingerprint | None:
        return self.sources.get(key) or self.retired.get(key)

    def is_changed(self, key: str, csl: Csl) -> bool:
        return (meant := self.meaning(key)) is not None and not meant.fits(csl)

    def recording(self, entries: Mapping[str, Csl], *, accept: bool = False) -> "Lock":
        """An ID that has become another work keeps its old meaning, unless that is accepted."""
        fresh = {
            key: Fingerprint.of(csl)
            for key, csl in entries.items()
            if accept or not self.is_changed(key, csl)
        }
        return self.under(Lock(fresh))

    def retiring(self, key: str, csl: Csl) -> "Lock":
        return self.under(Lock(retired={key: self.meaning(key) or Fingerprint.of(csl)}))

    def under(self, other: "Lock") -> "Lock":
        """Every ID of both locks, as the other has it where they differ."""
        sources = {key: work for key, work in self.sources.items() if key not in other.retired}
        retired = {key: work for key, work in self.retired.items() if key not in other.sources}
        return replace(
            self, sources={**sources, **other.sources}, retired={**retired, **other.retired}
        )

    def text(self) -> str:
        """One line an ID, so that git can show and merge changes."""

        def lines(works: Mapping[str, Fingerprint]) -> str:
            rows = (
                (
                    json.dumps(key),
                    {name: value for name, value in vars(works[key]).items() if value},
                )
                for key in sorted(works, key=lambda key: (len(key), key))
            )
            body = ",".join(f"\n    {k}: {json.dumps(v, ensure_ascii=False)}" for k, v in rows)
            return f"{{{body}\n  }}" if body else "{}"

        parts = [f'"version": {_FORMAT}', *(f'"{p}": {lines(getattr(self, p))}' for p in _PARTS)]
        return "{\n  " + ",\n  ".join(parts) + "\n}\n"


def read_lock(root: Path) -> Lock:
    """Empty if the project has none. Raises InputError for one that is damaged."""
    path = root / LOCK_FILE
    return parse_lock(read_text(path)) if path.exists() else Lock()


def parse_lock(file: TextFile) -> Lock:
    refuse_conflict(file)
    try:
        record = json.loads(file.text)
        if record["version"] > _FORMAT:
            message = f"{file.name} was written by a newer thesis-cite"
            raise ToolError(message, "Upgrade thesis-cite.")
        return Lock(*({key: _fingerprint(w) for key, w in record[p].items()} for p in _PARTS))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        hint = "Restore it from git. If you delete it instead, retired IDs may be used again."
        place = file.place(getattr(error, "pos", 0))
        raise unreadable(place, "the lock is damaged", hint) from None


def _fingerprint(fields: Mapping[str, object]) -> Fingerprint:
    return Fingerprint(**{name: str(value) for name, value in fields.items()})

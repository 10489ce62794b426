"""The bibliography files that we may write, and the proof that a change did only what it should."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from thesis_cite.bibliography import Csl
from thesis_cite.diagnostics import InputError, UsageError
from thesis_cite.manuscript.edits import apply_edits
from thesis_cite.registry.json_list import JsonList
from thesis_cite.registry.yaml_list import YamlList
from thesis_cite.storage.text import TextFile, read_text, refuse_conflict

SourceList = YamlList | JsonList


@dataclass
class Pending:
    """What is to happen to the entries, by ID."""

    added: dict[str, Csl] = field(default_factory=dict)
    fields: dict[str, dict[str, Any]] = field(default_factory=dict)
    dropped: set[str] = field(default_factory=set)


def open_list(path: Path) -> SourceList | None:
    """None for a format that we only read. A file that does not exist is empty."""
    if path.suffix.lower() not in (".yaml", ".yml", ".json"):
        return None
    file = read_text(path) if path.exists() else TextFile(path, "")
    refuse_conflict(file)
    found = list_of(file)
    return found if isinstance(found, YamlList) or found.is_csl else None


def changed_text(found: SourceList, pending: Pending, added: Sequence[Csl]) -> str:
    """Raises UsageError for a layout that cannot be changed in place."""
    fields = {key: new for key, new in pending.fields.items() if key in found.ids}
    dropped = pending.dropped & found.ids
    edits = [edit for key, new in fields.items() for edit in found.set_fields(key, new)]
    edits += found.drop(dropped) if dropped else ()
    text = apply_edits(found.file.text, edits)
    try:
        if added:
            rest = list_of(TextFile(found.file.path, text)) if edits else found
            text = apply_edits(text, rest.append(added))
        is_ended = found.file.text.endswith("\n")
        before = found.entries() if is_ended else _entries(found.file.path, found.file.text)
        after = _entries(found.file.path, text)
        if _is_faithful(before, after, fields, dropped, [entry["id"] for entry in added]):
            return text
    except InputError:
        pass
    message = f"{found.file.name} is laid out in a way that cannot be changed in place"
    hint = 'Write it as a plain list under "references:", without anchors, or edit it by hand.'
    raise UsageError(message, hint)


def list_of(file: TextFile) -> SourceList:
    return JsonList(file) if file.path.suffix.lower() == ".json" else YamlList(file)


def _entries(path: Path, text: str) -> list[tuple[str, Csl]]:
    """With a last line end, which a block scalar would gain or lose with what follows it."""
    return list_of(TextFile(path, text.removesuffix("\n") + "\n")).entries()


def _is_faithful(
    before: Sequence[tuple[str, Csl]],
    after: Sequence[tuple[str, Csl]],
    fields: Mapping[str, Mapping[str, Any]],
    dropped: set[str],
    added: Sequence[str],
) -> bool:
    def untouched(key: str, entry: Csl) -> tuple[str, Csl]:
        return key, {
            name: value for name, value in entry.items() if name not in fields.get(key, ())
        }

    kept = [untouched(*pair) for pair in before if pair[0] not in dropped]
    return [untouched(*pair) for pair in after[: len(kept)]] == kept and [
        key for key, _ in after[len(kept) :]
    ] == list(added)

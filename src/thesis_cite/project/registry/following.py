"""`lock --follow`: markers follow their works to the keys that a reference manager gave them."""

import contextlib
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from thesis_cite.bibliography.identity import Fingerprint
from thesis_cite.bibliography.lock import new_keys
from thesis_cite.core.diagnostics import InputError, UsageError
from thesis_cite.core.files import EVIDENCE_FILE, SOURCES, read_or_none
from thesis_cite.core.regex import regex
from thesis_cite.core.text import Range
from thesis_cite.markdown.edits import Edit
from thesis_cite.markdown.syntax import Syntax
from thesis_cite.project.discovery import SUFFIXES
from thesis_cite.project.known_markers import unknown_markers
from thesis_cite.project.loading import Project
from thesis_cite.project.registry.registry import Registry
from thesis_cite.project.rekeying import rename_keys

_EVIDENCE_KEY = regex(rb'(?<="key": )"(?:[^"\\]|\\.)*"')
_SUFFIX = regex(r"(?i)(?:\.notes)?\.\w+$")


def follow(registry: Registry, unknown: str | None = None) -> list[str]:
    """Give each cited work's markers and files its present key, all at once. Return remarks.

    A marker may be newer than its key's change of work. `unknown` says which work such markers
    mean, "old" or "new". Without it, they raise UsageError.
    """
    project, lock = registry.project, registry.lock
    bibliography = project.bibliography
    stale = [
        key
        for key in sorted(registry.cited & lock.sources.keys())
        if key not in bibliography or lock.is_changed(key, bibliography[key].csl)
    ]
    found = {key: new_keys(lock.sources[key], bibliography) for key in stale}
    names = {key: keys[0] for key, keys in found.items() if len(keys) == 1}
    # Markers that cannot move would be mixed up with those that move to their key.
    while blocked := [old for old, new in names.items() if new in found and new not in names]:
        names = {old: new for old, new in names.items() if old not in blocked}
    doubtful = unknown_markers(project, {key for key in names if key in bibliography})
    if doubtful and not unknown:
        raise _which_work(project, doubtful, names)
    staying = set(doubtful if unknown == "new" else ())
    for chapter in project.chapters:
        registry.edit(chapter, [*rename_keys(chapter, names, staying), *_offsets(chapter, names)])
    _move_files(registry, names)
    _rename_evidence(registry, names)
    kept = {key: work for key, work in lock.sources.items() if key not in names}
    moved = {new: bibliography[new].csl for new in names.values()}
    registry.lock = replace(lock, sources=kept).recording(moved, accept=True)
    still = {c.key for chapter in project.chapters for c in chapter.citations if c.range in staying}
    registry.cited = {names.get(key, key) for key in registry.cited} | still
    remarks = [
        f"{key} is now {names[key]}: {lock.sources[key]}."
        if key in names
        else f"{key} stays. It was {lock.sources[key]}, {_why(found[key])}."
        for key in stale
    ]
    return [*remarks, *_left_behind(project, names)]


def _which_work(project: Project, doubtful: list[Range], names: Mapping[str, str]) -> UsageError:
    keys = {c.range: c.key for chapter in project.chapters for c in chapter.citations}
    lines = ["nothing was changed, because these markers may mean either work of their key"]
    for span in doubtful:
        key = keys[span]
        old, new = project.lock.sources[key], Fingerprint.of(project.bibliography[key].csl)
        lines.append(f"  {span.place}: {key} was {old}, now {names[key]}. It is now {new}.")
    hint = (
        "Add `--unknown old` to rewrite them too, or `--unknown new` to leave them. "
        "If they differ, leave them, and then change those of the old work by hand."
    )
    return UsageError("\n".join(lines), hint)


def _left_behind(project: Project, names: Mapping[str, str]) -> Iterator[str]:
    """Name the old keys in text that is set aside. Put back, they could cite another work."""
    if not names:
        return
    keys = "|".join(map(re.escape, names))
    pattern = re.compile(rf"(?<!\w)@\{{?({keys})(?![:.#$%&+?<>~/-]?\w)")
    aside = [(c.file, span) for c in project.chapters for span in c.spans.comments]
    built = {chapter.file.path.resolve() for chapter in project.chapters}
    for path in sorted(project.root.rglob("*")):
        parts = path.relative_to(project.root).parts
        is_own = not any(part.startswith(".") or part == "build" for part in parts)
        if path.suffix.lower() in SUFFIXES and is_own and path.resolve() not in built:
            with contextlib.suppress(InputError):
                aside.append((file := project.workspace.read(path), (0, len(file.text))))
    for file, span in aside:
        for old in pattern.finditer(file.text, *span):
            place, new = file.place(old.start()), names[old[1]]
            yield f"{place}: this text is not built, so {old[1]} stays. Change it to {new}."


def _why(keys: list[str]) -> str:
    if len(keys) == 1:
        return f"now {keys[0]}, but the markers that have that key mean a work that is gone"
    return f"which may be {' or '.join(keys)}" if keys else "which no entry is now"


def _offsets(chapter: Syntax, names: Mapping[str, str]) -> Iterator[Edit]:
    for entry in (entry for entry in chapter.entries if entry.name == "page-offsets"):
        keys = {str(key.plain()): key for key, _ in entry.value.pairs()}
        for old in keys.keys() & names.keys():
            if (new := names[old]) in names or new not in keys:
                written = new if re.fullmatch(r"\w+", new) else json.dumps(new)
                yield Edit(keys[old].start, keys[old].end, written)


def _move_files(registry: Registry, names: Mapping[str, str]) -> None:
    moves = {}
    for path in (registry.project.root / SOURCES).glob("*.*"):
        key = _SUFFIX.sub("", path.name)
        if key in names and path.is_file() and not re.search(r"[/\\]", names[key]):
            moves[path] = path.with_name(names[key] + path.name[len(key) :])
    while taken := [old for old, new in moves.items() if new.exists() and new not in moves]:
        moves = {old: new for old, new in moves.items() if old not in taken}
    contents = {new: old.read_bytes() for old, new in moves.items()}
    for path, data in (dict.fromkeys(moves) | contents).items():
        registry.put(path, data)


def _rename_evidence(registry: Registry, names: Mapping[str, str]) -> None:
    def spell(key: str) -> bytes:
        return json.dumps(key, ensure_ascii=False).encode()

    path, spelled = registry.project.root / EVIDENCE_FILE, {spell(k): v for k, v in names.items()}
    if data := read_or_none(path):
        new = _EVIDENCE_KEY.sub(lambda m: spell(spelled[m[0]]) if m[0] in spelled else m[0], data)
        registry.put(path, new)

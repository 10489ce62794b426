"""`model-use.jsonl`: which model wrote or changed which sections. Unlike the history, it is shared.

Each line is one version that a model made, and is written as a part of that version.
"""

import contextlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from pathlib import Path

from thesis_cite.core.diagnostics import InputError, ThesisCiteError, unreadable
from thesis_cite.core.files import EVIDENCE_FILE, MODEL_USE_FILE, read_or_none, relative_name
from thesis_cite.core.regex import regex
from thesis_cite.core.stored import refuse_newer
from thesis_cite.core.text import decode
from thesis_cite.markdown.blocks import headed_spans
from thesis_cite.markdown.prose import plain
from thesis_cite.markdown.syntax import Syntax, scan, scan_settings
from thesis_cite.markdown.verbatim import blank
from thesis_cite.project import discovery
from thesis_cite.project.history import Change, History, Version
from thesis_cite.project.loading import Project

#: The commands in which a model writes or changes text, and those in which it only plans.
WRITING = ("draft", "fill-missing", "edit", "polish")
PLANNING = ("outline", "research")

#: A section's title, after those of the sections that it is in.
Titles = tuple[str, ...]

_FORMAT = 1
#: So many words in a row are no chance.
_RUN = 10
# Both sides of a git conflict are true, so its marks can be passed over.
_ROW = regex(r"(?m)^(?![<=>|]{7}).*\S.*")


@dataclass(frozen=True)
class Use:
    command: str
    #: Both are empty for a draft of which only `evidence.json` tells.
    model: str = ""
    time: str = ""
    files: tuple[str, ...] = ()
    sections: tuple[Titles, ...] = ()


def read_uses(project: Project) -> list[Use]:
    """Return all uses of a model that the project shows. Raises InputError for a damaged file."""
    if project.entries is not None:
        return []
    if not (path := project.root / MODEL_USE_FILE).exists():
        return _unlisted(project)
    file, uses = project.workspace.read(path), []
    for line in _ROW.finditer(file.text):
        try:
            row = json.loads(line[0])
            refuse_newer(file.name, row["version"], _FORMAT)
            command, model, time = (str(row[name]) for name in ("command", "model", "time"))
            sections = tuple(tuple(map(str, titles)) for titles in row["sections"] if titles)
            uses.append(Use(command, model, time, tuple(map(str, row["files"])), sections))
        except (ValueError, KeyError, TypeError, RecursionError):
            hint = "Restore the file from git, or delete the line."
            raise unreadable(file.place(*line.span()), "this line is damaged", hint) from None
    return sorted(uses, key=lambda use: use.time) or _unlisted(project)


def recording(
    project: Project, command: str, changes: Mapping[Path, Change], model: str
) -> dict[Path, Change]:
    """Return the change that adds a model's changes to the record."""
    if not model or command not in (*WRITING, *PLANNING):
        return {}
    path, time = project.root / MODEL_USE_FILE, datetime.now().astimezone()
    new = _use(project, Use(command, model, time.isoformat(timespec="milliseconds")), changes)
    rows = ({"version": _FORMAT} | asdict(use) for use in [*read_uses(project), new])
    text = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    return {path: Change(read_or_none(path), text.encode(errors="replace"))}


def without(change: Change, now: bytes | None) -> bytes | None:
    """Return the record with one version's change taken back."""
    before, after, present = ((d or b"").splitlines() for d in (change.before, change.after, now))
    # The first version also lists the uses before it, and these stay.
    added = after[-1:] if change.before is None else [row for row in after if row not in before]
    rows = [*(row for row in before if row not in after), *(r for r in present if r not in added)]
    return b"".join(row + b"\n" for row in dict.fromkeys(rows)) or None


def sections_of(chapter: Syntax) -> Iterator[tuple[Titles, str]]:
    """Yield each section's titles and text. Text before the first heading has the file's name."""
    found = list(headed_spans(chapter.blocks))
    lead = chapter.text[: found[0][0].range.start if found else None]
    yield (chapter.file.path.name,), lead.strip()
    above: dict[int, str] = {}
    for heading, below in found:
        above = {level: title for level, title in above.items() if level < heading.level}
        above[heading.level] = _title(chapter, *heading.body)
        yield tuple(above.values()), chapter.text[slice(*below)].strip()


def shares_text(one: str, other: str) -> bool:
    """Tell whether a text holds a passage of another, as a copy or an assembled file does."""
    ours, theirs = (re.findall(r"\w+", text) for text in (one, other))
    runs = set(zip(*(theirs[shift:] for shift in range(_RUN)), strict=False))
    return any(tuple(ours[start : start + _RUN]) in runs for start in range(len(ours)))


def _title(chapter: Syntax, start: int, end: int) -> str:
    """Return a heading's words. A citation has no words of its own."""
    markers = [marker for marker in chapter.markers if start <= marker.start < end]
    hidden = [*chapter.spans.comments, *((marker.start, marker.end) for marker in markers)]
    spans = [(a - start, b - start) for a, b in hidden if start <= a < b <= end]
    text = list(blank(chapter.text[start:end], spans))
    for marker in (marker for marker in markers if marker.narrative):
        text[marker.start - start] = "…"
    return plain("".join(text))


def _use(project: Project, use: Use, changes: Mapping[Path, Change]) -> Use:
    changed: dict[tuple[str, Titles], None] = {}
    for path, change in changes.items() if use.command in WRITING else ():
        old, new = (_texts(project, path, data) for data in (change.before, change.after))
        name = relative_name(path, project.root)
        changed |= {(name, title): None for title, text in new if text and (title, text) not in old}
    files = tuple(dict.fromkeys(name for name, _ in changed))
    return replace(use, files=files, sections=tuple(titles for _, titles in changed))


def _texts(project: Project, path: Path, data: bytes | None) -> list[tuple[Titles, str]]:
    if data and path.suffix.lower() in discovery.SUFFIXES:
        return list(sections_of(scan(decode(path, data))))
    entries = scan_settings(decode(path, data)).entries if data and path.stem == "thesis" else []
    abstracts = (str(entry.value.plain()) for entry in entries if entry.name == "abstract")
    return [((project.language.word("abstract"),), text) for text in abstracts]


def _unlisted(project: Project) -> list[Use]:
    """Return the uses in a project without the record: from the history, else `evidence.json`."""
    history, uses = History(project.root), []
    with contextlib.suppress(InputError, ThesisCiteError):  # a build does not need the history
        for version in _in_effect(history.versions()):
            if version.model and version.command in (*WRITING, *PLANNING):
                use = Use(version.command, version.model, version.time)
                uses.append(_use(project, use, history.changes_of(version.number)))
    has_evidence = b'"claim"' in (read_or_none(project.root / EVIDENCE_FILE) or b"")
    is_explained = any(use.command in ("draft", "fill-missing") for use in uses)
    return [Use("draft")] * (has_evidence and not is_explained) + uses


def _in_effect(versions: Sequence[Version]) -> list[Version]:
    """Return the versions that were not rolled back. A rollback can be rolled back too."""
    before: dict[int, list[Version]] = {}
    standing: list[Version] = []
    for version in versions:
        before[version.number] = standing
        undone = re.fullmatch(r"(rollback|undo) (\d+)", version.command)
        if undone is None:
            standing = [*standing, version]
        elif undone[1] == "rollback":
            standing = before.get(int(undone[2]), standing)
        else:
            then, after = (before.get(int(undone[2]) + step, []) for step in (0, 1))
            standing = [
                v for v in versions if (v in then if (v in then) != (v in after) else v in standing)
            ]
    return standing

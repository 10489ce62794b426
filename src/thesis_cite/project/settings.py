"""Values set in `thesis.yaml`, with all else left as it was typed."""

from collections.abc import Mapping

import yaml

from thesis_cite.core.diagnostics import InputError, UsageError
from thesis_cite.markdown.edits import Edit, apply_edits
from thesis_cite.markdown.syntax import rescan
from thesis_cite.project import discovery
from thesis_cite.project.history import Change
from thesis_cite.project.loading import Project
from thesis_cite.project.versions import Changeset


def set_settings(changes: Changeset, project: Project, values: Mapping[str, object]) -> None:
    """Stage new values; None removes one. Raises UsageError if they cannot be set in place."""
    chapter = next((chapter for chapter in project.chapters if chapter.is_settings), None)
    stated = {name: value for name, value in values.items() if value is not None}
    if chapter is None:
        changes.stage(project.root / discovery.SETTINGS_FILE, Change(None, _dump(stated).encode()))
        return
    text, entries = chapter.text, {entry.name: entry for entry in chapter.entries}
    edits = []
    for name in values.keys() & entries.keys():
        start, end = entries[name].key.start, entries[name].value.end
        line = _dump({name: stated[name]} if name in stated else {})[:-1]
        edits.append(Edit(start, start + len(text[start:end].rstrip()), line))
    if new := {name: value for name, value in stated.items() if name not in entries}:
        last = max((entry.value.end for entry in chapter.entries), default=len(text))
        end = text.find("\n", len(text[:last].rstrip())) + 1 if chapter.entries else 0
        end = end or len(text)
        edits.append(Edit(end, end, "\n" * (text[end - 1 : end] not in "\n") + _dump(new)))
    changed = apply_edits(text, edits)
    try:
        after = {entry.name: entry.value.plain() for entry in rescan(chapter, changed).entries}
    except InputError:
        after = {}
    kept = {name: entry.value.plain() for name, entry in entries.items() if name not in values}
    if not (stated.keys() <= after.keys() and all(after.get(n) == v for n, v in kept.items())):
        message = f"{chapter.file.name} is laid out in a way that cannot be changed in place"
        raise UsageError(message, "Write one `name: value` a line, without indenting it.")
    changes.rewrite(chapter.file, changed)


def _dump(values: Mapping[str, object]) -> str:
    text: str = yaml.safe_dump(dict(values), allow_unicode=True, sort_keys=False, width=100)
    return text if values else ""

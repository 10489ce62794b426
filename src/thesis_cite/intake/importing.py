"""`import`: exports into the registry, and a bibliography that we only read into one we write."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from thesis_cite import discovery
from thesis_cite.bibliography import Source
from thesis_cite.diagnostics import Code, Diagnostic, InputError, Severity, UsageError
from thesis_cite.intake.exports import read_export
from thesis_cite.manuscript.edits import Edit, apply_edits
from thesis_cite.pandoc import Pandoc
from thesis_cite.project import Project
from thesis_cite.registry import Registry, locked_project
from thesis_cite.registry.files import open_list
from thesis_cite.registry.registry import DEFAULT_FILE
from thesis_cite.storage.history import Version
from thesis_cite.storage.text import display_name


@dataclass(frozen=True)
class Imported:
    root: Path
    keys: list[str]
    """One for each record that could be read."""
    added: int
    faults: list[Diagnostic]
    converted: list[Path]
    """Files that were the project's bibliography until now."""
    version: Version | None


def import_files(paths: Sequence[Path]) -> Imported:
    for path in paths:
        if not path.is_file():
            raise UsageError(f"no such file: {path}", "Name an export of your reference manager.")
    exports = [read_export(path, Pandoc.find()) for path in paths]
    sources = [source for export in exports for source in export.sources]
    faults = [fault for export in exports for fault in export.faults]
    with locked_project() as project:
        given = {path.resolve() for path in paths}
        files = project.bibliography_files
        converted = [file for file in files if file.resolve() in given and not open_list(file)]
        registry = _converting(project, converted) if converted else Registry(project)
        registry.reserve(source.id for source in sources)
        keys = []
        for source in sources:
            try:
                keys.append(registry.register(source.csl, source.id))
                faults += _lost_key(registry, source, keys[-1])
            except InputError as error:
                faults += (replace(fault, place=source.place) for fault in error.diagnostics)
        if converted and any(fault.severity is Severity.ERROR for fault in faults):
            raise InputError(*faults)  # the project would lose the entries that did not come in
        version = registry.commit("import")
    return Imported(project.root, keys, len(registry.added), faults, converted, version)


def _lost_key(registry: Registry, source: Source, key: str) -> Iterator[Diagnostic]:
    holder = registry.aliases.get(source.id, source.id)
    is_taken = holder in registry.sources or registry.lock.meaning(holder) is not None
    if is_taken and holder != key:
        message = f"{source.id} means another work here, so this one is {key}"
        hint = f"If a text that came with this file cites {source.id}, write {key} there."
        yield Diagnostic(Code.DUPLICATE_ID, source.place, message, hint, Severity.WARNING)


def _converting(project: Project, converted: Sequence[Path]) -> Registry:
    """A registry on a new list, with the project's settings pointed at that list."""
    target = project.root / DEFAULT_FILE
    others = [file for file in project.bibliography_files if file not in converted]
    is_listed = any(file.resolve() == target.resolve() for file in others)
    registry = Registry(project, others if is_listed else [target, *others])
    old = project.read_sources([file for file in converted if file.suffix == ".json"])
    defaults = {"style": None if project.chosen_style else old.style}
    defaults["lang"] = None if "lang" in project.values else old.lang
    lines = "".join(f"{name}: {value}\n" for name, value in defaults.items() if value)
    for chapter in project.chapters:
        folder, edits = chapter.file.path.parent, []
        new_name = Path(os.path.relpath(target, folder)).as_posix()
        for value in (entry.value for entry in chapter.entries if entry.name == "bibliography"):
            for item in list(value.elements()) or [value]:
                if item.plain() and project.beside(chapter, item.plain(), item.place) in converted:
                    edits.append(Edit(item.start, item.end, new_name))
        if chapter.is_settings:
            first = chapter.entries[0].key.start if chapter.entries else len(chapter.text)
            edits.append(Edit(first, first, lines))
        registry.rewrite(chapter.file, apply_edits(chapter.text, edits))
    if lines and not discovery.settings_file(project.root):
        registry.put(project.root / discovery.SETTINGS_FILE, lines.encode())
    return registry


def conversion_notice(imported: Imported) -> str:
    names = ", ".join(map(display_name, imported.converted))
    return f"The project now reads {DEFAULT_FILE} in place of {names}, which is left as it was."

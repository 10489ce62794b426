"""`import`: exports into the registry, and a bibliography that we only read into one of ours."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from thesis_cite.bibliography.convert import Converter
from thesis_cite.bibliography.formats import bibtex
from thesis_cite.bibliography.formats.exports import (
    FORMATS_HINT,
    Reader,
    Salvager,
    read_bibtex,
    read_json,
    read_yaml,
    reader_for,
    salvage_json,
    salvage_yaml,
)
from thesis_cite.bibliography.identity import (
    Fingerprint,
    doi_of,
    have_one_title,
    same_work,
    surnames,
)
from thesis_cite.bibliography.model import Csl, EntryList, Source
from thesis_cite.bibliography.normalise import FlawedSource, tidy, tidy_links
from thesis_cite.core.codes import Code, Severity
from thesis_cite.core.diagnostics import Diagnostic, InputError, UsageError, unreadable
from thesis_cite.core.identifiers import DOI
from thesis_cite.core.programs import Pandoc
from thesis_cite.core.text import TextFile, display_name, read_text, refuse_conflict
from thesis_cite.markdown.edits import Edit, apply_edits
from thesis_cite.project import discovery
from thesis_cite.project.history import Version
from thesis_cite.project.loading import Project
from thesis_cite.project.registry.catalogue import Catalogue
from thesis_cite.project.registry.files import open_list
from thesis_cite.project.registry.registry import DEFAULT_FILE, Registry, locked_project
from thesis_cite.sources.corrections import Corrections, ImportLog, UpdatingRegistry

_SALVAGERS: dict[Reader, Salvager] = {
    read_json: salvage_json,
    read_yaml: salvage_yaml,
}
# Record numbers, addresses, DOIs, UUIDs, and the IDs of Zotero, Mendeley and Web of Science.
_NO_KEY = re.compile(
    rf"\d+|\w+://.*|{DOI}|[0-9a-f]{{8}}(?:-[0-9a-f]{{4}}){{3}}-[0-9a-f]{{12}}"
    r"|\d+/[A-Z0-9]{8}|ITEM-\d+|(?:WOS|ISI):.*|.*\s.*"
)


@dataclass(frozen=True)
class Export:
    #: One for each record that can be read, in file order. `id` is its citation key, or empty.
    sources: list[Source]
    #: Errors for the records that are left out; warnings for those that came in mended.
    faults: list[Diagnostic]
    #: Pairs of another key that a CSL entry answers to, and that entry's own key.
    aliases: list[tuple[str, str]]


def read_export(
    path: Path, pandoc: Pandoc, lang: str | None = None, *, is_own: bool = False
) -> Export:
    """Read the records of an export. Raises InputError for a file that holds none.

    `lang` is the project's language. A file that `is_own` is read exactly as a build reads it.
    """
    # Without its bytes: EndNote writes one long line, in which saved columns are slow to count.
    file = TextFile(path, read_text(path).text)
    refuse_conflict(file)
    reader = reader_for(file)
    is_bibtex = reader is read_bibtex
    reader = bibtex.read if is_bibtex and is_own else reader
    entries, faults = _find_entries(file, reader, Converter(pandoc, lang))
    if not entries.ids and not faults:
        raise unreadable(file.place(0), "the file holds no sources", FORMATS_HINT)
    sources = []
    for source in entries.read(range(len(entries.ids))):
        if source.problems:
            faults.append(_fault(source))
        if isinstance(source, FlawedSource) or not source.problems:
            # In BibTeX even a number is a key that texts cite.
            key = source.id if is_bibtex else _citation_key(source)
            sources.append(
                tidy(key, source if is_own else replace(source, csl=tidy_links(source.csl)))
            )
    faults.sort(key=lambda fault: fault.line or 0)
    return Export(sources, faults, list(entries.aliases()))


def _find_entries(
    file: TextFile, reader: Reader, converter: Converter
) -> tuple[EntryList, list[Diagnostic]]:
    try:
        return reader(file, converter), []
    except InputError as error:
        rest, faults = _SALVAGERS[reader](file) if reader in _SALVAGERS else (file, [])
        if not faults:
            raise
        try:
            entries = reader(rest, converter)
        except InputError:
            raise error from None
        if not entries.ids:
            raise
    return entries, [
        replace(fault, code=Code.INVALID_SOURCE, message=f"a record is left out: {fault.message}")
        for fault in faults
    ]


def _fault(source: Source) -> Diagnostic:
    name, problems = source.id or "a record", "; ".join(source.problems)
    if not isinstance(source, FlawedSource):
        hint = "Correct it and import the file again; the other sources keep their IDs."
        return Diagnostic(
            Code.INVALID_SOURCE, source.place, f"{name} is left out: {problems}", hint
        )
    hint = "Check its entry in the bibliography."
    if source.rejected:
        hint += " The text that cannot be printed is kept there, under `annote`."
    message = f"{name} is imported, but {problems}"
    return Diagnostic(Code.INVALID_SOURCE, source.place, message, hint, Severity.WARNING)


def _citation_key(source: Source) -> str:
    keys = (source.id, source.csl.get("citation-key", ""))
    return next((key for key in keys if key and not _NO_KEY.fullmatch(key)), "")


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
    remarks: list[str]
    """On the known entries that were updated, or that keep the writer's values."""


def import_files(paths: Sequence[Path], *, update: bool = False) -> Imported:
    """Register the records. With `update`, their fields also replace those the writer changed."""
    for path in paths:
        if not path.is_file():
            raise UsageError(f"no such file: {path}", "Name an export of your reference manager.")
    with locked_project() as project:
        memory = ImportLog.read(project.root)
        named = {path.resolve(): path for path in paths}
        files = project.bibliography_files
        converted = [f for f in files if f.resolve() in named and not open_list(f)]
        own = {file.resolve() for file in converted}
        memory.converted = sorted({*memory.converted, *(file.name for file in own)})
        lang = project.language.tag if "lang" in project.values else None
        exports = {
            path: read_export(given, project.pandoc, lang, is_own=path.name in memory.converted)
            for path, given in named.items()
        }
        faults = [fault for export in exports.values() for fault in export.faults]
        registry = _converting(project, converted) if converted else UpdatingRegistry(project)
        corrections = Corrections(registry, memory, take_all=update)
        for export in exports.values():
            registry.reserve([*(source.id for source in export.sources), *dict(export.aliases)])
        # The project's own keys are what its text cites, so no other file may take them first.
        entered = {
            path: list(_enter(registry, corrections, export, path.name, faults, is_own=path in own))
            for path, export in sorted(exports.items(), key=lambda pair: pair[0] not in own)
        }
        for path, pairs in entered.items():
            faults += corrections.lookalikes(pairs, path.name)
        keys = [key for path in paths for key, _ in entered[path.resolve()]]
        faults += _keep_made_keys(registry) if converted else ()
        if converted and any(fault.severity is Severity.ERROR for fault in faults):
            raise InputError(*faults)  # the project would lose the entries that did not come in
        version = registry.commit("import")
        memory.write(project.root)
    added = len(registry.added)
    return Imported(project.root, keys, added, faults, converted, version, corrections.remarks)


def _enter(
    registry: UpdatingRegistry,
    corrections: Corrections,
    export: Export,
    file: str,
    faults: list[Diagnostic],
    *,
    is_own: bool,
) -> Iterator[tuple[str, Source]]:
    """Yield each record with its ID. `is_own` says that the file was the project's bibliography."""
    cited = Catalogue(registry.project).places if is_own else {}
    for source in export.sources:
        may_be = partial(_stays_one, registry, source) if is_own else partial(_may_be, source)
        earlier = corrections.earlier_entry(source, file)
        holder = registry.aliases.get(source.id, source.id)
        if (
            is_own
            and holder in registry.sources
            and same_work(registry.sources[holder], source.csl)
        ):
            # Of two entries under one key a build takes the first, and nothing from the second.
            earlier = holder if have_one_title(source.csl, registry.sources[holder]) else None
        try:
            key = earlier or registry.register(source.csl, source.id, may_be)
        except InputError as error:
            faults += (replace(fault, place=source.place) for fault in error.diagnostics)
            continue
        faults += corrections.compare(key, source, file)
        if is_own and source.undated and key in registry.added:
            registry.mark_undated(key)
        others = (alias for alias, owner in export.aliases if owner == source.id)
        if free := [alias for alias in others if registry.is_free(alias, source.csl)]:
            registry.add_aliases(key, free)
        holder = registry.aliases.get(source.id, source.id)
        is_taken = holder in registry.lock.retired or registry.lock.is_changed(holder, source.csl)
        if holder in registry.sources or is_taken:
            faults += [_lost_key(source, key, source.id in cited)] * (holder != key)
        elif is_own and source.id:
            registry.add_aliases(key, [source.id])  # such as `eq:smith`, which looks like a label
        if not have_one_title(source.csl, entry := registry.sources[key]):
            message = f"this has the address of {key}, {Fingerprint.of(entry)}, and is taken for it"
            hint = "If it is another work, roll back, correct its DOI or URL, and import it again."
            faults.append(
                Diagnostic(Code.DUPLICATE_SOURCE, source.place, message, hint, Severity.WARNING)
            )
        yield key, source


def _keep_made_keys(registry: Registry) -> Iterator[Diagnostic]:
    """Keep as aliases the cited keys that pandoc made up for RIS records without one."""
    project = registry.project
    for key in Catalogue(project).places:
        if key in registry.sources or key in registry.aliases or key not in project.bibliography:
            continue
        source = project.bibliography[key]
        found = registry.find(source.csl)
        if found and have_one_title(source.csl, registry.sources[found]):
            registry.add_aliases(found, [key])
        else:
            message = f"the text cites {key}, and no imported record is clearly that work"
            hint = f"Give its record the line `ID  - {key}`, and import again."
            yield Diagnostic(Code.INVALID_SOURCE, source.place, message, hint)


def _stays_one(registry: Registry, source: Source, entry: Csl) -> bool:
    """Say whether a converted record may join an entry. What printed as two entries stays two."""
    key = entry["id"]
    was_apart = key in registry.added or key in registry.project.bibliography
    return not was_apart and have_one_title(source.csl, entry)


def _may_be(source: Source, entry: Csl) -> bool:
    """Return whether a record may join an entry.

    An agency's data sets share its portal's link. A key must not come to cite another one.
    """
    has_same_doi = doi_of(entry) and doi_of(entry) == doi_of(source.csl)
    is_told_apart = source.id and surnames(source.csl) and surnames(entry) and not has_same_doi
    return not is_told_apart or have_one_title(source.csl, entry)


def _lost_key(source: Source, key: str, is_cited: bool) -> Diagnostic:
    if is_cited:
        message = f"the text cites {source.id}, which also stands for another work"
        hint = f"Give one of the two another key, here or in {DEFAULT_FILE}, and import again."
        return Diagnostic(Code.DUPLICATE_ID, source.place, message, hint)
    message = f"{source.id} means another work here, so this one is {key}"
    hint = f"If a text that came with this file cites {source.id}, write {key} there."
    return Diagnostic(Code.DUPLICATE_ID, source.place, message, hint, Severity.WARNING)


def _converting(project: Project, converted: Sequence[Path]) -> UpdatingRegistry:
    """Return a registry on a new list, with the project's settings pointed at that list."""
    target = project.root / DEFAULT_FILE
    others = [file for file in project.bibliography_files if file not in converted]
    is_listed = any(file.resolve() == target.resolve() for file in others)
    registry = UpdatingRegistry(project, others if is_listed else [target, *others])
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

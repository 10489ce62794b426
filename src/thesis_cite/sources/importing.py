"""`import`: exports into the registry, and a bibliography that we only read into one of ours.

`.thesis-cite/imports.json` holds a digest of each field as a record last gave it. A field that
still has that value was not touched by hand, so the record's new value may take its place.
"""

import contextlib
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from thesis_cite.bibliography.formats.exports import Export, read_export
from thesis_cite.bibliography.identity import (
    Fingerprint,
    doi_of,
    have_one_title,
    same_work,
    surnames,
)
from thesis_cite.bibliography.model import Csl, Source
from thesis_cite.bibliography.text import fold, strip_markup
from thesis_cite.bibliography.variables import DATES, NAMES
from thesis_cite.core.cache import digest
from thesis_cite.core.codes import Code, Severity
from thesis_cite.core.diagnostics import Diagnostic, InputError, UsageError, shorten
from thesis_cite.core.files import FOLDER, read_or_none, relative_name, write_files
from thesis_cite.core.regex import regex
from thesis_cite.core.text import display_name
from thesis_cite.markdown.edits import Edit, apply_edits
from thesis_cite.project import discovery
from thesis_cite.project.history import Version
from thesis_cite.project.loading import Project
from thesis_cite.project.registry.catalogue import Catalogue
from thesis_cite.project.registry.files import open_list
from thesis_cite.project.registry.own_file import DEFAULT_FILE, free_list
from thesis_cite.project.registry.registry import Registry, locked_project
from thesis_cite.sources.joining import Joiner

# Two databases seldom agree on these, and hardly a style prints them.
_UNPRINTED = "abstract annote keyword language source ISSN PMID PMCID container-title-short".split()
# A YAML file gives back other quotation marks and spaces than were written to it.
_TYPOGRAPHY = str.maketrans("‘’“”\xa0", "''\"\" ")
_NOCASE = regex(r'<span class="nocase">|</span>')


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

    def __init__(self, registry: Registry, memory: ImportLog, *, take_all: bool) -> None:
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
    successor: str = DEFAULT_FILE
    """The file that is read in place of the converted ones."""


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
        successor = _successor(project, converted).name
        registry = _converting(project, converted) if converted else Registry(project)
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
    remarks = corrections.remarks
    return Imported(project.root, keys, added, faults, converted, version, remarks, successor)


def _enter(
    registry: Registry,
    corrections: Corrections,
    export: Export,
    file: str,
    faults: list[Diagnostic],
    *,
    is_own: bool,
) -> Iterator[tuple[str, Source]]:
    """Yield each record with its ID. `is_own` says that the file was the project's bibliography."""
    cited = Catalogue(registry.project).places if is_own else {}
    joiner = Joiner(registry)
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
            key = earlier or joiner.register(source.csl, source.id, may_be)
        except InputError as error:
            faults += (replace(fault, place=source.place) for fault in error.diagnostics)
            continue
        faults += corrections.compare(key, source, file)
        if key in joiner.lookalikes and not is_own:
            message = f"this is new as {key}, but resembles the PDF of {joiner.lookalikes[key]}"
            hint = f"If they are one work: {joiner.merge_command(key)}"
            faults.append(
                Diagnostic(Code.DUPLICATE_SOURCE, source.place, message, hint, Severity.WARNING)
            )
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


def _successor(project: Project, converted: Sequence[Path]) -> Path:
    """Return the file that takes the place of these. That of a named list must stay apart."""
    named = {f.resolve() for name, files in project.named_files.items() if name for f in files}
    if named.isdisjoint(file.resolve() for file in converted):
        usual = project.root / DEFAULT_FILE
        is_export = usual.exists() and not open_list(usual)
        return free_list(project.root) if is_export else usual
    if len(converted) > 1:
        raise UsageError("these files belong to lists with names", "Import one at a time.")
    if (target := converted[0].with_suffix(".yaml")).exists():
        raise UsageError(f"{display_name(target)} is in the way", "Give that file another name.")
    return target


def _converting(project: Project, converted: Sequence[Path]) -> Registry:
    """Return a registry on a new list, with the project's settings pointed at that list."""
    target = _successor(project, converted)
    others = [file for file in project.bibliography_files if file not in converted]
    is_listed = any(file.resolve() == target.resolve() for file in others)
    registry = Registry(project, others if is_listed else [target, *others])
    old = project.read_sources([file for file in converted if file.suffix == ".json"])
    defaults = {"style": None if project.chosen_style else old.style}
    defaults["lang"] = None if "lang" in project.values else old.lang
    lines = "".join(f"{name}: {value}\n" for name, value in defaults.items() if value)
    for chapter in project.chapters:
        new_name, edits = relative_name(target, chapter.file.path.parent), []
        for value in (entry.value for entry in chapter.entries if entry.name == "bibliography"):
            lists = [files for _, files in value.pairs()] if value.is_mapping else [value]
            for item in (item for files in lists for item in list(files.elements()) or [files]):
                if item.plain() and project.beside(chapter, item.plain(), item.place) in converted:
                    edits.append(Edit(item.start, item.end, new_name))
        if chapter.is_settings:
            first = chapter.entries[0].key.start if chapter.entries else len(chapter.text)
            edits.append(Edit(first, first, lines))
        registry.rewrite(chapter.file, apply_edits(chapter.text, edits))
    if target.name != DEFAULT_FILE and not project.named_files:
        lines += f"bibliography: {target.name}\n"  # else the export would be found first
        if discovery.settings_file(project.root):
            registry.set_settings(project, {"bibliography": target.name})
    if lines and not discovery.settings_file(project.root):
        registry.put(project.root / discovery.SETTINGS_FILE, lines.encode())
    return registry


def conversion_notice(imported: Imported) -> str:
    names = ", ".join(map(display_name, imported.converted))
    return (
        f"The project now reads {imported.successor} in place of {names}, which is left as it was."
    )

"""The appendix that says which model drafted or changed which sections, from the history."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from thesis_cite.core.cache import content_digest
from thesis_cite.core.diagnostics import UsageError
from thesis_cite.core.text import decode, display_name
from thesis_cite.drafting.chapters import is_listed, own_chapters
from thesis_cite.drafting.guard import as_text
from thesis_cite.markdown.blocks import headed_spans
from thesis_cite.markdown.prose import plain
from thesis_cite.markdown.syntax import Syntax, scan, scan_settings
from thesis_cite.project import discovery
from thesis_cite.project.history import History, Version
from thesis_cite.project.loading import Project
from thesis_cite.project.versions import Changeset

DECLARATION_FILE = "appendices/use-of-models.md"

_NOTICE = "<!-- `thesis-cite declare` writes this file anew from the history. -->"
_WORDS = {
    "title": ("Use of language models", "Einsatz von Sprachmodellen"),
    "lead": (
        "Language models were used for this work as follows. The list comes from the version "
        "history of thesis-cite, and does not cover any use outside of it.",
        "Für diese Arbeit wurden Sprachmodelle wie folgt eingesetzt. Die Aufstellung stammt aus "
        "dem Versionsverlauf von thesis-cite und erfasst keinen Einsatz außerhalb davon.",
    ),
    "head": ("Part | Use | Model | Date", "Teil | Einsatz | Modell | Datum"),
    "whole": ("Whole work", "Gesamte Arbeit"),
    "outline": ("Outline proposed", "Gliederung vorgeschlagen"),
    "research": ("Sources searched for and ranked", "Quellen gesucht und bewertet"),
    "draft": ("Text drafted", "Text entworfen"),
    "fill-missing": ("Evidence found", "Belege gesucht"),
    "edit": ("Text changed by instruction", "Text nach Anweisung geändert"),
    "polish": ("Prose polished", "Sprache überarbeitet"),
}
_OF_THE_WHOLE = ("outline", "research")

#: A section's title, after those of the sections that it is in.
Titles = tuple[str, ...]


def is_declared(project: Project) -> bool:
    """Tell whether a build has the appendix."""
    path = project.root / DECLARATION_FILE
    return path.is_file() and is_listed(project, path)


def declare(project: Project) -> Version | None:
    """Write the appendix and list it in the settings. Return None if it is up to date."""
    history, path = History(project.root), project.root / DECLARATION_FILE
    recorded = history.versions()
    versions = [v for v in _in_effect(recorded) if v.model and v.command in _WORDS]
    if not versions:
        raise UsageError("the history has no change by a model", "There is nothing to declare.")
    written = {v.changed.get(DECLARATION_FILE) for v in recorded if v.command == "declare"}
    if path.exists() and content_digest(path) not in written:
        # A copy of the project has none of the history, and would declare too little.
        message = f"{display_name(path)} was changed by hand, or comes from another history"
        raise UsageError(message, "Bring it up to date by hand, or move it away to get a new one.")

    def word(name: str) -> str:
        return _WORDS[name][project.language.code == "de"]

    uses: dict[Titles, dict[str, list[Version]]] = {}
    for version in versions:
        is_whole = version.command in _OF_THE_WHOLE
        for part in [(word("whole"),)] if is_whole else _changed_parts(project, history, version):
            uses.setdefault(part, {}).setdefault(version.model, []).append(version)
    titles = Counter(part[-1] for part in [*uses, *_present(project) - uses.keys()])
    rows = []
    for part, by_model in uses.items():
        name = part[-1] if titles[part[-1]] == 1 else ": ".join(part)
        for model, made in by_model.items():
            use = ", ".join(dict.fromkeys(word(version.command) for version in made))
            days = " – ".join(dict.fromkeys((made[0].time[:10], made[-1].time[:10])))
            rows.append(" | ".join([*map(as_text, (name, use, model)), days]))
    lines = (word("head"), ":----- | :---- | :--- | :--", *rows)
    table = "".join(f"| {line} |\n" for line in lines)
    changes = Changeset()
    changes.put(path, f"{_NOTICE}\n\n# {word('title')}\n\n{word('lead')}\n\n{table}".encode())
    if not is_declared(project):
        listed = project.values["appendices"].texts() if "appendices" in project.values else ()
        appendices = list(dict.fromkeys([*listed, DECLARATION_FILE]))
        changes.set_settings(project, {"appendices": appendices})
    return changes.save(project, "declare")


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


def _changed_parts(project: Project, history: History, version: Version) -> Iterator[Titles]:
    for name, digest in version.changed.items():
        digests = version.before[name], digest
        old, new = (_parts(project, Path(name), history.content(d)) for d in digests)
        yield from dict.fromkeys(title for title, text in new if text and (title, text) not in old)


def _present(project: Project) -> set[Titles]:
    return {titles for chapter in own_chapters(project) for titles, _ in _sections(chapter)}


def _sections(chapter: Syntax) -> Iterator[tuple[Titles, str]]:
    """Yield each section's titles and text. Text before the first heading has the file's name."""
    found = list(headed_spans(chapter.blocks))
    lead = chapter.text[: found[0][0].range.start if found else None]
    yield (chapter.file.path.name,), lead.strip()
    above: dict[int, str] = {}
    for heading, below in found:
        above = {level: title for level, title in above.items() if level < heading.level}
        above[heading.level] = plain(chapter.prose[slice(*heading.body)])
        yield tuple(above.values()), chapter.text[slice(*below)].strip()


def _parts(project: Project, path: Path, data: bytes | None) -> list[tuple[Titles, str]]:
    if data and path.suffix.lower() in discovery.SUFFIXES:
        return list(_sections(scan(decode(path, data)).checked()))
    is_settings = path.stem == "thesis"
    entries = scan_settings(decode(path, data)).checked().entries if data and is_settings else []
    return [
        ((project.language.word("abstract"),), str(e.value.plain()))
        for e in entries
        if e.name == "abstract"
    ]

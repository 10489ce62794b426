"""The appendix that says which model drafted or changed which sections, from the history."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from thesis_cite import discovery
from thesis_cite.diagnostics import UsageError
from thesis_cite.drafting.guard import as_text
from thesis_cite.editing.changeset import Changeset
from thesis_cite.editing.settings import set_settings
from thesis_cite.editing.versions import save
from thesis_cite.manuscript.chapter import scan, scan_settings
from thesis_cite.manuscript.notes import HEADING
from thesis_cite.manuscript.prose import plain
from thesis_cite.project import Project
from thesis_cite.storage.history import History, Version
from thesis_cite.storage.text import decode, display_name, read_text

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


def declare(project: Project) -> Version | None:
    """Writes the appendix and lists it in the settings. None if it is up to date."""
    history, path = History(project.root), project.root / DECLARATION_FILE
    versions = [v for v in _in_effect(history.versions()) if v.model and v.command in _WORDS]
    if not versions:
        raise UsageError("the history has no change by a model", "There is nothing to declare.")
    if path.exists() and _NOTICE not in read_text(path).text:
        raise UsageError(
            f"{display_name(path)} has text of your own", "Move it away, or keep it as it is."
        )

    def word(name: str) -> str:
        return _WORDS[name][project.language.code == "de"]

    days: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for version in versions:
        is_whole = version.command in _OF_THE_WHOLE
        for part in [word("whole")] if is_whole else _changed_parts(project, history, version):
            days[part, word(version.command), version.model].append(version.time[:10])
    order = list(dict.fromkeys(part for part, _, _ in days))
    rows = [
        " | ".join([*map(as_text, row), " – ".join(dict.fromkeys((dates[0], dates[-1])))])
        for row, dates in sorted(days.items(), key=lambda item: order.index(item[0][0]))
    ]
    table = "".join(
        f"| {line} |\n" for line in (word("head"), ":----- | :---- | :--- | :--", *rows)
    )
    changes = Changeset()
    changes.put(path, f"{_NOTICE}\n\n# {word('title')}\n\n{word('lead')}\n\n{table}".encode())
    listed = project.values["appendices"].texts() if "appendices" in project.values else ()
    if DECLARATION_FILE not in listed:
        set_settings(changes, project, {"appendices": [*listed, DECLARATION_FILE]})
    return save(project, "declare", changes.changes()) if changes else None


def _in_effect(versions: Sequence[Version]) -> list[Version]:
    """Less those that were rolled back. A rollback can be rolled back too."""
    before: dict[int, list[Version]] = {}
    standing: list[Version] = []
    for version in versions:
        before[version.number] = standing
        undone = re.fullmatch(r"rollback (\d+)", version.command)
        standing = before.get(int(undone[1]), standing) if undone else [*standing, version]
    return standing


def _changed_parts(project: Project, history: History, version: Version) -> Iterator[str]:
    for name, digest in version.changed.items():
        old, new = (
            _parts(project, Path(name), history.content(d)) for d in (version.before[name], digest)
        )
        yield from dict.fromkeys(title for title, text in new if text and (title, text) not in old)


def _parts(project: Project, path: Path, data: bytes | None) -> list[tuple[str, str]]:
    """Each section's title and its own text."""
    if data and path.suffix.lower() in discovery.SUFFIXES:
        chapter = scan(decode(path, data))
        headings = list(HEADING.finditer(chapter.prose))
        titles = [path.name, *(plain(heading[2]) for heading in headings)]
        starts = [0, *(heading.end() for heading in headings)]
        ends = [*(heading.start() for heading in headings), len(chapter.text)]
        return [
            (t, chapter.text[a:b].strip()) for t, a, b in zip(titles, starts, ends, strict=True)
        ]
    entries = scan_settings(decode(path, data)).entries if data and path.stem == "thesis" else []
    return [
        (project.language.word("abstract"), str(e.value.plain()))
        for e in entries
        if e.name == "abstract"
    ]

"""The appendix that says which model drafted or changed which sections."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic
from thesis_cite.core.files import is_file
from thesis_cite.core.regex import regex
from thesis_cite.core.text import decode
from thesis_cite.markdown.prose import escape
from thesis_cite.markdown.syntax import Syntax, scan
from thesis_cite.project.loading import Project
from thesis_cite.project.model_use import (
    PLANNING,
    WRITING,
    Titles,
    Use,
    read_uses,
    sections_of,
    shares_text,
)

APPENDIX_FILE = "appendices/use-of-models.md"

_NOTICE = "<!-- `thesis-cite declare` writes this file anew"
_KEY = regex(r"(?i)(\bcite[_:-]?(?:\d+|MISSING))")


def with_declared_uses(project: Project) -> Project:
    """Return the project as it is built: with the appendix, if a model wrote any of it.

    Raises InputError if the record of uses is damaged.
    """
    if project.faults or not _concern(uses := read_uses(project), project):
        return project
    parts, text = project.settings.layout.parts, appendix_text(project, uses)
    has_written = any(use.command in WRITING for use in uses)
    built = replace(project, has_model_text=has_written)
    path = (project.root / APPENDIX_FILE).resolve()
    kept = (c for c in project.chapters if c.file.path.resolve() == path or _NOTICE in c.text)
    if own := next(kept, None):
        return replace(built, warnings=(*project.warnings, *_check_appendix(own, text)))
    # The declaration says that every aid is named, and a plan is an aid too.
    if "model-use" not in parts or not (has_written or "declaration" in parts):
        return built
    made = scan(decode(project.root / APPENDIX_FILE, text.encode(errors="replace")))
    chapters, appendices = (*project.chapters, made), (*project.appendices, made)
    return replace(built, chapters=chapters, appendices=appendices)


def appendix_text(project: Project, uses: Sequence[Use]) -> str:
    def word(name: str) -> str:
        return project.language.word(f"models-{name}")

    made: dict[Titles, dict[str, list[Use]]] = {}
    for use in (use for use in uses if use.command in (*WRITING, *PLANNING)):
        whole = [(word("whole"),)] * (use.command in PLANNING or not use.time)
        for part in use.sections or whole:
            made.setdefault(part, {}).setdefault(use.model, []).append(use)
    texts = (c for c in project.chapters if not c.is_settings and c not in project.appendices)
    present = {titles for chapter in texts for titles, _ in sections_of(chapter)}
    titles = Counter(part[-1] for part in made.keys() | present)
    rows = [word("head"), ":----- | :---- | :--- | :--"]
    for part, by_model in made.items():
        name = part[-1] if titles[part[-1]] == 1 else ": ".join(part)
        for model, listed in by_model.items():
            done = ", ".join(dict.fromkeys(word(use.command) for use in listed))
            days = " – ".join(dict.fromkeys((listed[0].time[:10], listed[-1].time[:10])))
            cells = (
                " ".join(cell.split()) or word("unknown") for cell in (name, done, model, days)
            )
            rows.append(" | ".join(map(_cell, cells)))
    table = "".join(f"| {row} |\n" for row in rows)
    return f"{_NOTICE}. -->\n\n# {word('title')}\n\n{word('lead')}\n\n{table}"


def _cell(text: str) -> str:
    """Escape a text. A key in it is code, so that nothing takes it for a citation."""
    return "".join(
        f"`{part}`" if n % 2 else escape(part) for n, part in enumerate(_KEY.split(text))
    )


def _concern(uses: Sequence[Use], project: Project) -> bool:
    """Tell whether the uses may be of this document, and not of another one in its folder."""
    built = {c.file.path.resolve() for c in project.chapters if not c.is_settings}
    paths = {(project.root / name).resolve() for use in uses for name in use.files}
    paths -= {c.file.path.resolve() for c in project.chapters if c.is_settings}
    # A file that is gone may have been renamed.
    if not paths or paths & built or not all(map(is_file, paths)):
        return bool(uses and built)
    theirs = " ".join(project.workspace.read(path).text for path in paths)
    return shares_text(" ".join(c.text for c in project.chapters if not c.is_settings), theirs)


def _check_appendix(own: Syntax, text: str) -> list[Diagnostic]:
    rows = (line for line in text.splitlines() if line.startswith("|"))
    if not own.text.startswith(_NOTICE) or all(row in own.text for row in rows):
        return []
    hint = "Run `thesis-cite declare`. If you keep this file by hand, delete its first line."
    message = "this appendix lacks some uses of a model"
    return [Diagnostic(Code.UNDECLARED_USE, own.file.place(0, len(_NOTICE)), message, hint)]

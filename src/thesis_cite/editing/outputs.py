"""Writing a build's files without destroying one of the writer's."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from thesis_cite import discovery
from thesis_cite.diagnostics import UsageError
from thesis_cite.editing.versions import save
from thesis_cite.manuscript.chapter import NOTICE
from thesis_cite.project import Project
from thesis_cite.render.formats import Format
from thesis_cite.storage.atomic import write_files
from thesis_cite.storage.history import Change, read_or_none
from thesis_cite.storage.paths import SOURCES, find_file, is_file
from thesis_cite.storage.seal import is_sealed, seal
from thesis_cite.storage.text import display_name

_BUILT = re.compile(rb"(?m)^(?:<!--|%) " + re.escape(NOTICE.encode()))
_HINT = "Choose another name for the output."


def refuse_inputs(project: Project, outputs: Iterable[Path], named: Iterable[Path] = ()) -> None:
    """Raise UsageError for an output that the project is made of, or that was typed by hand.

    `named` are the files that the text names, such as its figures.
    """
    templates = project.settings.layout.templates.values()
    inputs = [
        *(chapter.file.path for chapter in project.chapters),
        *project.bibliography_files,
        *filter(None, (find_file(setting.text(), [project.root]) for setting in templates)),
        *named,
    ]
    for output in filter(is_file, outputs):
        name = display_name(output)
        if any(is_file(path) and output.samefile(path) for path in inputs):
            raise UsageError(f"{name} is one of the files that the build reads", _HINT)
        if output.resolve().is_relative_to((project.root / SOURCES).resolve()):
            raise UsageError(f"{name} is among the full texts of your sources", _HINT)
        may_be_typed = output.suffix.lower() in (*discovery.SUFFIXES, ".tex")
        if may_be_typed and (data := output.read_bytes()) and not _BUILT.search(data):
            hint = "Choose another name for the output, or delete the file first."
            raise UsageError(f"{name} holds text that a build did not write", hint)


def write_outputs(
    project: Project, files: Mapping[Path, bytes], formats: Mapping[Path, Format]
) -> int | None:
    """Write the files. Return the version that keeps what they replaced, if that was not ours."""
    files = {p: seal(data, formats[p].name) if p in formats else data for p, data in files.items()}

    def is_ours(path: Path, old: bytes | None) -> bool:
        return not old or old == files[path] or is_sealed(old)

    before = {path: read_or_none(path) for path in filter(is_file, files)}
    foreign = {p: Change(old, files[p]) for p, old in before.items() if not is_ours(p, old)}
    version = save(project, "build", foreign).number if foreign else None
    write_files({path: data for path, data in files.items() if path not in foreign}, is_ours)
    return version

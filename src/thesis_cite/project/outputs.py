"""Writes a build's files without destroying one of the writer's.

A checksum inside each output tells our untouched files from all others, in a fresh clone too.
"""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from thesis_cite.core.cache import checksum
from thesis_cite.core.diagnostics import UsageError
from thesis_cite.core.files import SOURCES, find_file, is_file, read_or_none, write_files
from thesis_cite.core.regex import regex
from thesis_cite.core.text import display_name
from thesis_cite.markdown.syntax import NOTICE
from thesis_cite.project import discovery
from thesis_cite.project.history import Change
from thesis_cite.project.loading import Project
from thesis_cite.project.outbox import Outbox
from thesis_cite.project.versions import save

_NAME = b"thesis-cite-checksum"
_BLANK = b"0" * 16
_SEAL = regex(_NAME + rb'(?: |" content=")([0-9a-f]{16})')
_END_OF_ZIP = b"PK\5\6"
_BUILT = regex(rb"(?m)^(?:<!--|%) " + re.escape(NOTICE.encode()))
_HINT = "Choose another name for the output."


def seal(data: bytes, kind: str) -> bytes:
    """Add the checksum where readers of that format pass over it."""
    label = _NAME + b" " + _BLANK
    if kind == "docx":
        # The archive's comment ends the file, after its length.
        end = data.rindex(_END_OF_ZIP) + 20
        data = data[:end] + len(label).to_bytes(2, "little") + label
    elif kind == "pdf":
        # No offset points past this place, and PDF/A allows nothing after the last line.
        end = data.rindex(b"startxref")
        data = data[:end] + b"% " + label + b"\n" + data[end:]
    elif kind == "html" and b"</head>" in data:
        tag = b'<meta name="' + _NAME + b'" content="' + _BLANK + b'">\n'
        data = data.replace(b"</head>", tag + b"</head>", 1)
    else:
        data += b"\n% " + label + b"\n" if kind == "latex" else b"\n<!-- " + label + b" -->\n"
    start, end = next(m.span(1) for m in _SEAL.finditer(data) if m[1] == _BLANK)
    return data[:start] + _checksum(data) + data[end:]


def is_sealed(data: bytes) -> bool:
    """Return whether a build wrote these bytes, and nobody has changed them since."""
    return any(
        match[1] == _checksum(data[: match.start(1)] + _BLANK + data[match.end(1) :])
        for match in _SEAL.finditer(data)
    )


def _checksum(data: bytes) -> bytes:
    # Git may check a text file out with other line ends.
    return checksum(data.replace(b"\r\n", b"\n"))[: len(_BLANK)].encode()


def refuse_inputs(project: Project, outputs: Iterable[Path], named: Iterable[Path] = ()) -> None:
    """Raise UsageError for an output that is an input, a `named` file or typed by hand."""
    templates = project.settings.layout.templates.values()
    inputs = [
        *(chapter.file.path for chapter in project.chapters),
        *project.other_files,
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
    project: Project, files: Mapping[Path, bytes], formats: Mapping[Path, str]
) -> int | None:
    """Write the files. Return the version that keeps what they replaced, if that was not ours."""
    formats = {**{p: "latex" for p in files if p.name.endswith("-sources.bib")}, **formats}
    files = {p: seal(data, formats[p]) if p in formats else data for p, data in files.items()}

    def is_ours(path: Path, old: bytes | None) -> bool:
        return not old or old == files[path] or is_sealed(old)

    before = {path: read_or_none(path) for path in filter(is_file, files)}
    foreign = {p: Change(old, files[p]) for p, old in before.items() if not is_ours(p, old)}
    version = save(project, "build", foreign).number if foreign else None
    write_files({path: data for path, data in files.items() if path not in foreign}, is_ours)
    for path in (path for path in files if formats.get(path) == "docx"):
        Outbox(project.root).keep(files[path], project.chapters)
    return version

"""The files that a thesis may name, and the faults found in them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from thesis_cite.conversion.latex.tokens import Token
from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic, InputError, Place
from thesis_cite.core.files import find_file
from thesis_cite.core.regex import regex
from thesis_cite.core.text import TextFile, decode, read_text

_PLACES_SHOWN = 5
_FILE_HEAD = regex(r"\s*(?:\[(?P<options>[^\]]*)\])?\s*\{(?P<name>[^{}]+)\}.*")
_TEXT_FILES = (".bib", ".bbl", ".tex", ".sty", ".cls")


class Faults:
    """Holds each fault once, with all of its places."""

    def __init__(self) -> None:
        self._places: dict[tuple[Code, str, str], dict[Place, None]] = {}

    def add(self, at: Token | Place, message: str, hint: str, code: Code | None = None) -> None:
        key = code or Code.UNSUPPORTED_MARKUP, message, hint
        self._places.setdefault(key, {})[at if isinstance(at, Place) else at.place] = None

    def extend(self, faults: Iterable[Diagnostic]) -> None:
        for fault in faults:
            self._places.setdefault((fault.code, fault.message, fault.hint), {})[fault.place] = None

    def diagnostics(self) -> list[Diagnostic]:
        faults = []
        for (code, message, hint), (first, *others) in self._places.items():
            lines = list(dict.fromkeys(f"{place.file}:{place.line}" for place in others))
            more = f" and {len(lines) - _PLACES_SHOWN} more" * (len(lines) > _PLACES_SHOWN)
            also = f" Also at {', '.join(lines[:_PLACES_SHOWN])}{more}." * bool(lines)
            faults.append(Diagnostic(code, first, message, hint + also))
        return faults


class Folder:
    """Finds files as TeX would, but only inside the thesis's repository, or else its folder."""

    def __init__(self, main: Path, faults: Faults) -> None:
        self.main = main
        self.start = main.absolute().parent
        start = self.start.resolve()
        # A home folder under git holds much that is no part of a thesis.
        above = (f for f in (start, *start.parents) if f != Path.home() and (f / ".git").exists())
        self._root = next(above, start)
        self._faults = faults
        #: For a file that `\import` or `\subfile` brought in, the folder where its paths start.
        self.bases: dict[Path, Path] = {}
        self._written: dict[Path, TextFile] = {}

    def write(self, body: Token) -> None:
        """Keep the text file that a `filecontents` would write. Its places are where it stands."""
        if head := _FILE_HEAD.match(code := body.code or ""):
            name = re.sub(r"\\jobname\b ?", lambda _: self.main.stem, head["name"]).strip()
            path = self.start / name
            overwrites = re.search("overwrite|force", head["options"] or "")
            is_new = not (path in self._written or find_file(name, [self.start]))
            if path.suffix in _TEXT_FILES and (overwrites or is_new):
                above = "\n" * body.file.text.count("\n", 0, body.offset + head.end())
                self._written[path] = replace(body.file, text=above + code[head.end() :])

    def find(self, names: Sequence[str], token: Token) -> Path | None:
        """Return the first of the names that is a file. One outside the thesis is reported."""
        folders = (self.bases.get(token.file.path, self.start), self.start, token.file.path.parent)
        for name in names:
            if self.start / name in self._written:
                return self.start / name
            path = find_file(name, folders) or _in_any_case(self.start, name)
            if path and path.resolve().is_relative_to(self._root):
                return path.resolve()
            if path:
                message = f"{name} lies outside the thesis's folder, and was not read"
                hint = "Copy it into that folder, change the path, and convert again."
                self._faults.add(token, message, hint, Code.UNREADABLE_FILE)
                return None
        return None

    def read(self, path: Path) -> TextFile | None:
        """Read a file, or report why not. Stray bytes, which TeX lets pass, count as Windows's."""
        try:
            return self._written.get(path) or read_text(path)
        except InputError as error:
            fault = error.diagnostics[0]
        if "mixes encodings" not in fault.message:
            self._faults.extend([fault])
            return None
        hint = "Such characters were read as Windows-1252. Check them."
        self._faults.add(fault.place, fault.message, hint, Code.GARBLED_TEXT)
        text = re.sub(
            "[\udc80-\udcff]",
            lambda stray: stray[0].encode(errors="surrogateescape").decode("cp1252", "replace"),
            path.read_bytes().decode(errors="surrogateescape"),
        )
        return decode(path, text.encode())

    def require(self, names: Sequence[str], token: Token, code: Code) -> Path | None:
        """Like `find`, but report a file that is absent."""
        path = self.find(names, token)
        if not path and not any(find_file(name, [self.start]) for name in names):
            hint = "Put it where LaTeX would find it, and convert again."
            self._faults.add(token, f"there is no file {names[0]}", hint, code)
        return path


def _in_any_case(folder: Path, name: str) -> Path | None:
    """Find a file as macOS and Windows do, where the thesis may have been written."""
    path = folder
    try:
        for part in Path(name).parts:
            alike = (each for each in path.iterdir() if each.name.casefold() == part.casefold())
            path = path.parent if part == ".." else min(alike)
        return path if path.is_file() else None
    except (OSError, ValueError):
        return None

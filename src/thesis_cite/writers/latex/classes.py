"""Finds out what a document class offers, and which of the project's files it needs."""

import re
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from thesis_cite.core.files import is_file
from thesis_cite.core.programs import run_program
from thesis_cite.core.regex import regex
from thesis_cite.core.settings import Setting
from thesis_cite.markdown.patterns import TEX_COMMENT
from thesis_cite.markdown.syntax import NOTICE
from thesis_cite.writers.job import Job

_BASE = regex(r"(?s)\\(?:documentclass|LoadClass\w*)\s*(?:\[.*?\])?\s*\{(.*?)\}")
_STANDARD = dict.fromkeys(("report", "book", "scrreprt", "scrbook", "memoir"), True)
_STANDARD |= dict.fromkeys(("article", "scrartcl"), False)
_HAS_CHAPTERS = _STANDARD | dict.fromkeys(("amsart", "elsarticle", "apa7"), False)
_CODE = (".cls", ".sty", ".clo", ".def", ".cfg", ".tex", ".bbx", ".cbx", ".lbx", ".dbx", ".ldf")
_DATA = (".pdf", ".png", ".jpg", ".jpeg", ".eps", ".otf", ".ttf")
_WORD = regex(r"(?<=[{,=\s])[\w./-]+(?=\s*[,}\]])|(?<=\\input )[\w./-]+")
_DEFINITION = r"\\(?:[gex]?def|let|(?:re)?newcommand\*?|providecommand\*?|\w+Command\*?)\s*\{?"
_ONE_ARGUMENT = r"(?:#1\s*\{|\}?\s*\[1\]\s*\{|\}?\s*\{\s*\+?m\s*\})"


@dataclass(frozen=True)
class DocumentClass:
    name: str
    code: str = ""
    """The text of a university's class, and of the files beside it that it loads."""

    @property
    def is_standard(self) -> bool:
        return self.name in _STANDARD and not self.code

    def has_chapters(self, *, otherwise: bool) -> bool:
        bases = (name for name in (self.name, *_BASE.findall(self.code)) if name in _HAS_CHAPTERS)
        return self.defines("chapter") or _HAS_CHAPTERS.get(next(bases, ""), otherwise)

    def defines(self, command: str) -> bool:
        return bool(re.search(rf"{_DEFINITION}\\{command}(?![A-Za-z@])", self.code))

    def takes(self, command: str) -> bool:
        """Tell whether the class defines a command with one argument."""
        return bool(re.search(rf"{_DEFINITION}\\{command}{_ONE_ARGUMENT}", self.code))


def tex_name(setting: Setting) -> str:
    """Return the name of a class or a style, which may have a folder."""
    if not re.fullmatch(r"[\w./-]+", name := setting.text().strip(), re.ASCII):
        setting.refuse("Give a name of letters, digits and hyphens, without spaces.")
    return name


def tex_options(setting: Setting | None) -> list[str]:
    """Return the options of a class or a package, from a list or a mapping."""
    if setting is None:
        return []
    if isinstance(setting.value, dict):
        pairs = [f"{key}={value}" for key, value in setting.value.items()]
        setting = Setting(setting.name, pairs, setting.place)
    for option in setting.texts():
        if not re.fullmatch(r"(?:[\w\s=.,:+*/-]|\{[\w\s=.,:+*/-]*\})*", option):
            setting.refuse("Give options such as twoside or sorting=none, without commands.")
    return [" ".join(option.split()) for option in setting.texts() if option.strip()]


class Companions:
    """Gathers the files that TeX will look for: a class, its packages and its logo.

    They are found by name in the TeX that loads them, and only inside the project.
    """

    def __init__(self, job: Job, template: Path | None) -> None:
        self.job = job
        self.folders = [*([template.parent] if template else []), job.root.absolute()]
        self.files: dict[str, bytes] = {}

    def find_class(self, template: str | None) -> DocumentClass | None:
        """Find the class that the writer's template names, or else the setting."""
        named = _BASE.search(_without_comments(template or ""))
        if named and re.fullmatch(r"[\w./-]+", named[1]):
            return self._class(named[1])
        setting = self.job.values.get("documentclass")
        return self._class(tex_name(setting)) if setting else None

    def _class(self, written: str) -> DocumentClass:
        path = PurePosixPath(written.removesuffix(".cls"))
        name = path.name
        found = (self.job.find_input(f"{path}.cls", folder) for folder in self.folders)
        if file := next(filter(None, found), None):
            self.folders.insert(0, file.parent)
            return DocumentClass(name, self._take(f"{name}.cls", file))
        if name in _HAS_CHAPTERS or not (program := shutil.which("kpsewhich")):
            return DocumentClass(name)
        printed = run_program([program, f"{name}.cls"], cwd=self.job.scratch).stdout
        if is_file(installed := Path(printed.decode(errors="replace").strip())):
            return DocumentClass(name, _without_comments(read_tex(installed)))
        hint = f"Put {name}.cls beside thesis.yaml, or correct the name."
        self.job.warn(
            f"the class {written} was not found", self.job.place_of_setting(written), hint
        )
        return DocumentClass(name)

    def follow(self, code: str) -> str:
        """Take the files that some TeX names. Return the text of those that are TeX too."""
        code = _without_comments(code)
        words = dict.fromkeys(_WORD.findall(code))
        graphics = ["", *(word for word in words if word.endswith("/"))]
        texts = []
        for name in (name for word in words for name in _file_names(word, graphics)):
            if name not in self.files and (file := self._find(name)):
                texts.append(self._take(name, file))
        return "".join(texts)

    def _find(self, name: str) -> Path | None:
        # An earlier build may have left a file of the output's name in the project.
        is_output = name in (f"{self.job.output.stem}.tex", f"{self.job.output.stem}.pdf")
        for folder in () if is_output else self.folders:
            if is_file(path := folder / name) and path.resolve().is_relative_to(folder.resolve()):
                return self.job.find_input(name, folder)
        return None

    def _take(self, name: str, file: Path) -> str:
        self.files[name] = file.read_bytes()
        if file.suffix not in _CODE or NOTICE in (text := read_tex(file)):
            return ""
        return f"{_without_comments(text)}\n{self.follow(text)}"


def _file_names(word: str, graphics: Iterable[str]) -> Iterator[str]:
    path = PurePosixPath(word)
    if path.is_absolute() or ".." in path.parts or not path.name or word.endswith("/"):
        return
    for suffix in (*_CODE, *_DATA):
        name = str(path) if path.suffix.lower() == suffix else f"{path}{suffix}"
        for folder in graphics if suffix in _DATA else [""]:
            if not folder.startswith("/") and ".." not in folder:
                yield str(PurePosixPath(folder, name))


def read_tex(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace")


def _without_comments(code: str) -> str:
    return TEX_COMMENT.sub("", code)

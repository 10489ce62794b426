"""Finds out how the pandoc that runs us as a filter was called.

A filter is given only the parsed document. Its files, and the options that shape their parse,
are on the parent process's command line and in the defaults files that it names.
"""

import argparse
import json
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil

from thesis_cite.core.diagnostics import InputError, ToolError
from thesis_cite.core.programs import Pandoc
from thesis_cite.core.text import read_text
from thesis_cite.core.yaml import compose

_MARKDOWN_READERS = ("markdown", "gfm", "commonmark")
_OTHER_SUFFIXES = frozenset(
    ".docx .odt .epub .html .htm .xhtml .tex .latex .ltx .rst .org .json .native .ipynb "
    ".typ .rtf .textile .wiki .dj .opml .fb2 .csv .tsv .xml .db .adoc .pptx .xlsx".split()
)
_VALUED = (
    "shift-heading-level-by",
    "abbreviations",
    "resource-path",
    "data-dir",
    "id-prefix",
    "wrap",
)
# Common options that change no block before the filters run.
_HARMLESS = frozenset(
    "-F --filter -f --from -t --to -o --output -s --standalone --csl --bibliography -M --metadata "
    "-V --variable --toc --toc-depth -N --number-sections --template -c --css --reference-doc "
    "--pdf-engine --wrap --resource-path --mathml --embed-resources".split()
)
_FLAGS = ("natbib", "biblatex", "file-scope", "preserve-tabs", "number-sections")


@dataclass(frozen=True)
class Invocation:
    pandoc: Pandoc
    files: tuple[Path, ...] = ()
    """Empty for standard input, and where the command line could not be read."""
    options: dict[str, Any] = field(default_factory=dict)
    is_plain: bool = False
    """Whether the command line shows that only we stand between the reader and the writer."""

    @property
    def reader(self) -> str:
        if chosen := self.options.get("from"):
            return str(chosen)
        suffix = self.files[0].suffix.lower() if self.files else ""
        return suffix[1:] if suffix in _OTHER_SUFFIXES else "markdown"

    @property
    def reads_markdown(self) -> bool:
        return self.reader.startswith(_MARKDOWN_READERS)

    @property
    def reads_citations(self) -> bool:
        if not self.reads_markdown:
            return self.reader in ("json", "native")
        return "citations" in _reader_options().get("extensions", ["citations"])

    @property
    def reads_more(self) -> bool:
        """Whether the reader or another filter may know markup that pandoc's markdown lacks."""
        is_richer = re.search(r"^gfm|^commonmark|\+(?:wikilinks|mark|alerts)", self.reader)
        return bool(is_richer) or "include" in str(self.options.get("filters"))

    @property
    def runs_crossref(self) -> bool:
        return "pandoc-crossref" in str(self.options.get("filters"))

    @property
    def leaves_citations_to_tex(self) -> bool:
        method = self.options.get("cite-method")
        return any(self.options.get(name) or method == name for name in ("natbib", "biblatex"))

    @property
    def folders(self) -> list[Path]:
        """Return the folders in which pandoc looks for a bibliography or a style."""
        written = self.options.get("resource-path") or []
        names = written if isinstance(written, list) else [written]
        paths = [Path(path) for name in names for path in str(name).split(os.pathsep)]
        shared = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share")
        homes = (shared / "pandoc", Path(os.environ.get("APPDATA", "")) / "pandoc")
        data = (
            [Path(d)] if (d := self.options.get("data-dir")) else [*homes, Path.home() / ".pandoc"]
        )
        return [Path(), *paths, *data, *(folder / "csl" for folder in data)]

    def reader_args(self) -> list[str]:
        """Return the options with which a parse of our own equals the parent's."""
        given = _reader_options()
        args = ["-f", self.reader]
        for name in ("columns", "tab-stop", "default-image-extension"):
            args += [f"--{name}={given[name]}"] if given.get(name) else []
        if classes := given.get("indented-code-classes"):
            args.append(f"--indented-code-classes={','.join(classes)}")
        args += ["--strip-comments"] * bool(given.get("strip-comments"))
        args += [f"--{flag}" for flag in ("preserve-tabs", "file-scope") if self.is_set(flag)]
        # Pandoc 2 shifts headings before it runs filters, pandoc 3 after.
        early = ["shift-heading-level-by"] * (pandoc_version() < (3,))
        args += [f"--{name}={self.options[name]}" for name in early if self.options.get(name)]
        for name in ("abbreviations", "data-dir"):
            args += [f"--{name}={Path(p).absolute()}"] if (p := self.options.get(name)) else []
        return args

    def is_set(self, flag: str) -> bool:
        return str(self.options.get(flag)).lower() == "true"


def _reader_options() -> dict[str, Any]:
    options: dict[str, Any] = json.loads(os.environ.get("PANDOC_READER_OPTIONS") or "{}")
    return options


def pandoc_version() -> tuple[int, ...]:
    """Return the version of the pandoc that calls us, or a recent one if it does not say."""
    return tuple(map(int, re.findall(r"\d+", os.environ.get("PANDOC_VERSION", "3.9"))))


def find_invocation() -> Invocation:
    try:
        # On Windows, launchers stand between pandoc and Python.
        parents = psutil.Process().parents()[:4]
        parent = next((p for p in parents if Path(p.exe()).name.lower().startswith("pandoc")), None)
        if parent is None:
            return Invocation(_pandoc_of_version())
        pandoc, args = Pandoc(parent.exe()), parent.cmdline()[1:]
    except psutil.Error:
        return Invocation(_pandoc_of_version())
    options = _read_options(args)
    try:
        output, *names = pandoc.run(["--dump-args", *args]).text.splitlines()
    except (ToolError, ValueError):
        output, names = "-", []
    options["output-file"] = output
    files = tuple(Path(name) for name in names if name != "-")
    given = [arg.partition("=")[0] for arg in args if arg.startswith("-")]
    is_alone = sum(map(given.count, ("-F", "--filter"))) == 1
    return Invocation(pandoc, files, options, is_alone and _HARMLESS.issuperset(given))


def _pandoc_of_version() -> Pandoc:
    """Find a pandoc that reads the same JSON as the one that called us."""
    version = os.environ.get("PANDOC_VERSION")
    if version and (found := shutil.which("pandoc")):
        on_path = Pandoc(found)
        if on_path.run(["--version"]).text.split()[1:2] == [version]:
            return on_path
    return Pandoc.find()


def _read_options(args: Sequence[str]) -> dict[str, Any]:
    """Read the options, under the names of defaults files. The command line wins over those."""
    parser = argparse.ArgumentParser(add_help=False, exit_on_error=False, allow_abbrev=False)
    parser.add_argument("-f", "-r", "--from", "--read", dest="from")
    parser.add_argument("-F", "--filter", "-L", "--lua-filter", dest="filters", action="append")
    parser.add_argument("-d", "--defaults", action="append")
    parser.add_argument("--resource-path", dest="resource-path", action="append")
    for name in (*(n for n in _VALUED if n != "resource-path"), *_FLAGS):
        parser.add_argument(f"--{name}", dest=name)
    args = ["--number-sections" if arg == "-N" else arg for arg in args]
    spelled = [f"{arg}=true" if arg[2:] in _FLAGS else arg for arg in args]
    try:
        given = {k: v for k, v in vars(parser.parse_known_args(spelled)[0]).items() if v}
    except argparse.ArgumentError:
        return {}
    folders = Invocation(Pandoc(""), options=given).folders
    options: dict[str, Any] = {}
    filters = [given.get("filters")]
    for defaults in _defaults(given.get("defaults", []), folders, depth=0):
        filters += [defaults.get("filters")]
        options |= defaults | ({"from": defaults["reader"]} if "reader" in defaults else {})
    return options | given | {"filters": filters}


def _defaults(names: Any, folders: list[Path], depth: int) -> Iterator[dict[str, Any]]:
    for name in names if isinstance(names, list) else [names]:
        places = [Path(), *(folder / "defaults" for folder in folders)]
        paths = (place / f"{name}{suffix}" for place in places for suffix in ("", ".yaml"))
        if (path := next((p for p in paths if p.is_file()), None)) is None or depth > 10:
            continue
        try:
            values: dict[str, Any] = next(
                (d.plain() for d in compose(read_text(path)) if d.is_mapping), {}
            )
        except InputError:
            continue  # pandoc accepted it, and will have said so if it did not
        values = {key: _expand(value, path.parent) for key, value in values.items()}
        yield from _defaults(values.get("defaults") or [], folders, depth + 1)
        yield values


def _expand(value: Any, folder: Path) -> Any:
    if isinstance(value, list):
        return [_expand(item, folder) for item in value]
    return (
        os.path.expandvars(value.replace("${.}", str(folder))) if isinstance(value, str) else value
    )

"""Holds what a format's writer is given, and what it reports."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import panflute as pf

from thesis_cite.bibliography.model import Source
from thesis_cite.core.cache import content_digest
from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic, Place
from thesis_cite.core.files import find_file, is_file, resource, spellings
from thesis_cite.core.languages import Language
from thesis_cite.core.programs import Pandoc
from thesis_cite.core.settings import TITLE_FIELDS, Layout, Setting, Settings
from thesis_cite.markdown.nodes import FIRST, REPEAT
from thesis_cite.markdown.tree import Element, dumps, find, has_class, meta, place_of, rewrite
from thesis_cite.writers.spans import lower_spans

Files = dict[Path, bytes]

# As JSON spells them. The group is an escaped backslash, which starts no other escape.
_NOT_XML = re.compile(r"(\\\\)|\\[bf]|\\u00[01].|[\ufffe\uffff]")
_UNCONVERTED = re.compile(r"Could not convert TeX math (.*?), rendering as TeX")
FORMULA_HINT = "Check its braces, and define commands of your own with \\newcommand."
#: What our templates print, and what pandoc's manual gives as a document's properties.
_PUBLIC = frozenset(TITLE_FIELDS) | frozenset(
    "title subtitle author institute date thanks logo lang dir keywords subject description "
    "category pagetitle description-meta toc-title css header-includes include-before "
    "include-after".split()
)


@dataclass
class Job:
    """One document to write in one format.

    `doc` is the job's own copy, with its citations formatted, in the Divs of `parts`.
    """

    doc: pf.Doc
    output: Path
    settings: Settings
    language: Language
    pandoc: Pandoc
    root: Path
    """The project's folder, in which pandoc runs."""
    scratch: Path
    first_note: int = 1
    """Higher in an excerpt, whose headings and captions do not start from 1 either."""
    values: Mapping[str, Setting] = field(default_factory=dict)
    bibliography: Mapping[str, Source] = field(default_factory=dict)
    """These two give the places of printed text that no chapter holds."""
    images: dict[str, bytes] = field(default_factory=dict)
    """The files that `stage_images` made, by their URLs."""
    faults: list[Diagnostic] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    inputs: dict[Path, str | None] = field(default_factory=dict)
    repeatable: bool = True
    """For these two, see `Built`."""

    @property
    def layout(self) -> Layout:
        return self.settings.layout

    @property
    def has_own_options(self) -> bool:
        """Whether the writer's filters or options go to pandoc, and may read any metadata."""
        return bool(self._filters() or self.settings.pandoc_args)

    def own_template(self, name: str) -> Path | None:
        """Return the writer's template for typst, latex or html, or their reference for docx."""
        if setting := self.layout.templates.get(name):
            path = find_file(setting.text(), [self.root]) or setting.refuse(
                "There is no such file."
            )
            if name != "docx" and not _prints_body(path):
                setting.refuse("A template needs $body$, where the text goes.")
            return path.absolute()
        return None

    def find_input(self, written: str, folder: Path) -> Path | None:
        """Find a file that the document names, and record it so that a change is noticed."""
        for path in (folder / name for name in spellings(written)):
            self.inputs[path] = content_digest(path)
            if is_file(path):
                return path.resolve()
        return None

    def lower_spans(self, target: str) -> None:
        lower_spans(self.doc, target, first_note=self.first_note)

    def report(self, code: Code, place: Place, message: str, hint: str = "") -> None:
        self.faults.append(Diagnostic(code, place, message, hint))

    def place_of_setting(self, text: str) -> Place:
        """Return the place of the setting that has this value, alone or in a list."""
        for setting in self.values.values():
            if text in (setting.value if isinstance(setting.value, list) else [setting.value]):
                return setting.place
        return Place()

    def write(
        self, target: str, args: Sequence[str | Path] = (), doc: pf.Doc | None = None
    ) -> bytes:
        """Return pandoc's output for the document. The writer's options come last, so they win."""
        file = self.scratch / "pandoc-output"
        own = [*self._filters(), *self.settings.pandoc_args]
        guard = ["--lua-filter", str(resource("templates", "guard.lua"))] if own else []
        command = ["-f", "json", "-t", target, *args, *own, *guard, "-o", file]
        # These writers print a Str with spaces as they print its words, and read it much faster.
        takes_folded = target == "docx" or (target in ("html", "latex") and "--wrap=none" in args)
        ast = dumps(doc or self.doc, unfold=bool(own) or not takes_folded)
        if target == "docx":  # pandoc leaves them in attributes, such as an image's description
            ast = _NOT_XML.sub(r"\1", ast)
        self._report_warnings(self.pandoc.run(command, ast, cwd=self.root).warnings)
        return file.read_bytes()

    def _report_warnings(self, warnings: Sequence[str]) -> None:
        """Report each of pandoc's warnings at the formulas that it quotes, or else as it is."""
        quoting = {match[1].strip(): w for w in warnings if (match := _UNCONVERTED.match(w))}
        placed = set()
        for math in find(self.doc, pf.Math) if quoting else ():
            if warning := quoting.get(" ".join(math.text.split())):
                self.report(Code.TOOL_WARNING, place_of(math), warning, FORMULA_HINT)
                placed.add(warning)
        self.warnings += [warning for warning in warnings if warning not in placed]

    def _filters(self) -> list[str]:
        return [
            f"--lua-filter={name}" if name.endswith(".lua") else f"--filter={name}"
            for name in self.settings.filters
            if name not in ("citeproc", "thesis-cite", "pandoc-crossref")
        ]


def _prints_body(template: Path) -> bool:
    """Tell whether a template has `$body$`, itself or in a partial that it names."""
    text = template.read_bytes()
    names = re.findall(rb"([\w.-]+)\(\)", text)
    partials = (path for name in names for path in template.parent.glob(f"{name.decode()}*"))
    texts = [text, *(path.read_bytes() for path in partials if path.is_file())]
    return any(re.search(rb"\$\{?\s*body\b", text) for text in texts)


def private_keys(doc: pf.Doc) -> list[str]:
    """List the keys that no output shows unless a template or a filter asks for them."""
    return [key for key in meta(doc) if key not in _PUBLIC]


def drop_keys(doc: pf.Doc, keys: Iterable[str]) -> None:
    """Remove metadata. A note that the text repeats from there moves to its next mark."""
    dropped = pf.MetaList(*map(meta(doc).pop, keys))
    notes = {s.attributes["note"]: s for s in find(dropped, pf.Span) if has_class(s, FIRST)}

    def move(span: pf.Span) -> list[Element] | None:
        name = span.attributes.get("note", "")
        return [notes.pop(name)] if has_class(span, REPEAT) and name in notes else None

    if notes:
        rewrite(doc, pf.Span, move)

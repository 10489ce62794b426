"""What a format's module is given, and what it gives back."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import panflute as pf

from thesis_cite.core.cache import content_digest
from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic, shorten
from thesis_cite.core.files import find_file, is_file, resource, spellings
from thesis_cite.core.languages import Language
from thesis_cite.core.programs import Pandoc
from thesis_cite.core.settings import TITLE_FIELDS, Layout, Settings
from thesis_cite.markdown.nodes import FIRST, REPEAT, Fault, Finding, highlight
from thesis_cite.markdown.tree import Element, Sighting, dumps, find, has_class, meta, rewrite
from thesis_cite.writers.images import stage_images
from thesis_cite.writers.spans import lower_spans

Files = dict[Path, bytes]

# As JSON spells them. The group is an escaped backslash, which starts no other escape.
_NOT_XML = re.compile(r"(\\\\)|\\[bf]|\\u00[01].|[\ufffe\uffff]")
# What stands around the writer's TeX in such a warning may be ours.
_UNCONVERTED = re.compile(
    r"Could not convert TeX math (?:\\begin\{(?:aligned|gathered)\} ?)?(\S.*?)"
    r"(?: ?\\end\{(?:aligned|gathered)\}|\\qquad.*?)?, rendering as TeX"
)


@dataclass
class Job:
    """`doc` is the job's own copy, with its citations formatted, in the Divs of `parts`."""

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
    findings: list[Finding] = field(default_factory=list)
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
        """The writer's template for typst, latex or html, or their reference document for docx."""
        if setting := self.layout.templates.get(name):
            path = find_file(setting.text(), [self.root]) or setting.refuse(
                "There is no such file."
            )
            if name != "docx" and not _prints_body(path):
                setting.refuse("A template needs $body$, where the text goes.")
            return path.absolute()
        return None

    def find_input(self, written: str, folder: Path) -> Path | None:
        """A file that the document names. A change to it will be noticed."""
        for path in (folder / name for name in spellings(written)):
            self.inputs[path] = content_digest(path)
            if is_file(path):
                return path.resolve()
        return None

    def lower_spans(self, target: str) -> None:
        lower_spans(self.doc, target, first_note=self.first_note)

    def stage_images(self, accepted: Collection[str], prefix: str = "") -> dict[str, bytes]:
        """See `media.stage_images`. The logo is an Image in the metadata value `logo`."""
        files, findings = stage_images(self.doc, accepted, prefix)
        self.findings += findings
        return files

    def report(self, code: Code, needle: str, message: str, hint: str) -> None:
        """A fault of this format, at the first place where `needle` is written."""
        self.findings.append(Finding(Sighting(needle), Fault(code, message, hint)))

    def write(self, target: str, args: Sequence[str | Path] = (), doc: Element = None) -> bytes:
        """Pandoc's output for the document. The writer's own options come last, so they win."""
        file = self.scratch / "pandoc-output"
        own = [*self._filters(), *self.settings.pandoc_args]
        guard = ["--lua-filter", str(resource("templates", "guard.lua"))] if own else []
        command = ["-f", "json", "-t", target, *args, *own, *guard, "-o", file]
        # These writers print a Str with spaces as they print its words, and read it much faster.
        takes_folded = target == "docx" or (target in ("html", "latex") and "--wrap=none" in args)
        ast = dumps(doc or self.doc, unfold=bool(own) or not takes_folded)
        if target == "docx":  # pandoc leaves them in attributes, such as an image's description
            ast = _NOT_XML.sub(r"\1", ast)
        for warning in self.pandoc.run(command, ast, cwd=self.root).warnings:
            if formula := _UNCONVERTED.match(warning):
                hint = "Check its braces, and define commands of your own with \\newcommand."
                self.report(Code.TOOL_WARNING, formula[1], warning, hint)
            else:
                self.warnings.append(warning)
        return file.read_bytes()

    def _filters(self) -> list[str]:
        return [
            f"--lua-filter={name}" if name.endswith(".lua") else f"--filter={name}"
            for name in self.settings.filters
            if name not in ("citeproc", "thesis-cite", "pandoc-crossref")
        ]


def _prints_body(template: Path) -> bool:
    """Itself, or in one of the partials that it names."""
    text = template.read_bytes()
    names = re.findall(rb"([\w.-]+)\(\)", text)
    partials = (path for name in names for path in template.parent.glob(f"{name.decode()}*"))
    texts = [text, *(path.read_bytes() for path in partials if path.is_file())]
    return any(re.search(rb"\$\{?\s*body\b", text) for text in texts)


# Code that the writer marked for one format, and that this format cannot take.


def is_raw(element: Element, name: str) -> bool:
    return isinstance(element, pf.RawInline | pf.RawBlock) and element.format.lower() == name


def refuse_raw(job: Job, raw: Element, reason: str, hint: str, line: str = "") -> Element:
    """Report the code, at `line` or else at its first. Return what a draft prints instead."""
    text = raw.text.strip()
    needle = line.strip() or text.partition("\n")[0].strip() or f"{{={raw.format}}}"
    before, _, after = text.partition(needle)
    mark = f"{{={raw.format}}}"
    is_inline = isinstance(raw, pf.RawInline)
    sighting = Sighting(needle, before if is_inline else mark + before, after + mark * is_inline)
    message = f"the {mark} code {shorten(needle, 50)} cannot be printed: {reason}"
    job.findings.append(Finding(sighting, Fault(Code.LOST_CONTENT, message, hint)))
    shown = highlight(" ".join(text.split()))
    return shown if is_inline else pf.Para(shown)


# Keys of the metadata that are the writer's own, and so are not meant for readers.

#: What our templates print, and what pandoc's manual gives as a document's properties.
_PUBLIC = frozenset(TITLE_FIELDS) | frozenset(
    "title subtitle author institute date thanks logo lang dir keywords subject description "
    "category pagetitle description-meta toc-title css header-includes include-before "
    "include-after".split()
)


def private_keys(doc: pf.Doc) -> list[str]:
    """List the keys that no output shows unless a template or a filter asks for them."""
    return [key for key in meta(doc) if key not in _PUBLIC]


def drop_keys(doc: pf.Doc, keys: Iterable[str]) -> None:
    """Remove metadata. A note that the text repeats from there moves to its next mark."""
    dropped = pf.MetaList(*map(meta(doc).pop, keys))
    notes = {s.attributes["note"]: s for s in find(dropped, pf.Span) if has_class(s, FIRST)}

    def move(span: Element) -> list[Element] | None:
        name = span.attributes.get("note")
        return [notes.pop(name)] if has_class(span, REPEAT) and name in notes else None

    if notes:
        rewrite(doc, pf.Span, move)

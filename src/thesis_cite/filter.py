"""`pandoc --filter thesis-cite`: joins the pipeline after the parse."""

import contextlib
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import panflute as pf

from thesis_cite import discovery
from thesis_cite.bibliography import Bibliography, read_bibliography
from thesis_cite.bibliography.lock import LOCK_FILE, Lock, read_lock
from thesis_cite.diagnostics import (
    Code,
    Diagnostic,
    InputError,
    Place,
    Report,
    ToolError,
    UsageError,
)
from thesis_cite.examination import Examined, Origin, examine, parsing
from thesis_cite.invocation import Invocation, pandoc_version
from thesis_cite.languages import Language, language
from thesis_cite.manuscript.binding import Binding
from thesis_cite.manuscript.gaps import chapter_gaps
from thesis_cite.manuscript.joining import join, join_apart
from thesis_cite.manuscript.limits import depth_limited
from thesis_cite.manuscript.links import colliding_links
from thesis_cite.passes.files import unmark_files
from thesis_cite.passes.notes import consolidate_notes
from thesis_cite.passes.references import csl_value
from thesis_cite.passes.tree import (
    Element,
    clone,
    dumps,
    find,
    has_class,
    holds,
    loads,
    meta,
    meta_value,
    rewrite,
)
from thesis_cite.passes.typography import part_adjacent_marks
from thesis_cite.project import scan_files
from thesis_cite.render.captions import refer_by_tex, write_numbers
from thesis_cite.render.citations import Citing, format_citations
from thesis_cite.render.reference_list import insert_reference_list
from thesis_cite.render.spans import family, lower_spans
from thesis_cite.render.styles import Style, find_style
from thesis_cite.settings import Setting, Settings, read_settings
from thesis_cite.storage.history import History
from thesis_cite.storage.text import display_name
from thesis_cite.structure import check_images, structure_for_filter


@dataclass(frozen=True)
class Filtered:
    report: Report
    ast: str | None
    """None if the gate stopped the document."""


def run_filter(ast: str, target: str, invocation: Invocation) -> Filtered:
    try:
        with depth_limited():
            return _Filter(loads(ast), target, invocation).run()
    except InputError as error:
        return Filtered(Report(error.diagnostics), None)


@dataclass
class _Filter:
    given: pf.Doc
    target: str
    invocation: Invocation

    def run(self) -> Filtered:
        self._refuse_half_written_files()
        draft = self._flag("thesis-cite-draft", default=False)
        repaired = self._repaired()
        doc = self.given if repaired is None else repaired
        pristine = clone(self.given) if self.binding and repaired is None else None
        origin = Origin(
            self.binding,
            joined=repaired is not None,
            is_whole=lambda: pristine is None or self._is_parse_of_files(pristine),
            fallback=Place(display_name(self.files[0]) if len(self.files) == 1 else None),
            quarto=self.quarto,
            reads_citations=self.quarto or self.invocation.reads_citations,
            raw_format=family(self.target),
        )
        faults = list(self._unrepaired()) if repaired is None else []
        examined = examine(doc, origin, self.bibliography, self.lock, self.settings)
        examined.diagnostics += faults
        has_numbers = not self.quarto and self._check_structure(examined)
        if examined.report().errors and not draft:
            return Filtered(examined.report(), None)
        self._render(examined)
        if has_numbers:
            self._write_numbers(doc)
        self._take_out_our_keys(doc)
        return Filtered(examined.report(), dumps(doc))

    def _refuse_half_written_files(self) -> None:
        """Pandoc has read the files before we can put them back."""
        folders = {file.parent: file for file in self.files if file.is_file()}
        roots = {discovery.find_root([file]) for file in folders.values()}
        if [root for root in roots if History(root).recover()]:
            message = "an earlier thesis-cite was cut off while it wrote these files"
            raise ToolError(message, "The old files are back. Run pandoc again.")

    def _check_structure(self, examined: Examined) -> bool:
        """Returns whether we number the captions."""
        invocation = self.invocation
        has_numbers = False
        if self._flag("thesis-cite-crossref", default=not invocation.runs_crossref):
            numbered = invocation.is_set("number-sections")
            has_numbers = structure_for_filter(
                examined, self.bibliography, self.language, numbered=numbered
            )
        if self.binding:  # other input may carry its images inside it
            beside = [file.parent for file in self.files]
            output = Path(invocation.options.get("output-file", "-")).parent
            pandocs = [*invocation.folders, *[output] * (family(self.target) == "html")]
            check_images(examined, lambda index: [beside[index or 0], *beside], pandocs)
        tex_cites = invocation.leaves_citations_to_tex
        examined.add_lost_content(examined.doc, family(self.target), tex_cites=tex_cites)
        return has_numbers

    def _write_numbers(self, doc: pf.Doc) -> None:
        if family(self.target) == "latex":
            refer_by_tex(doc)
        elif self.target == "typst":
            doc.content.list.insert(0, pf.RawBlock("#set figure(numbering: none)", "typst"))
        write_numbers(doc, self.language, headings=False)

    def _take_out_our_keys(self, doc: pf.Doc) -> None:
        """Only where the value shows that it is ours: pandoc-crossref has a `chapters` too."""
        ours = {"notes": dict, "rules": dict, "chapters": list, "appendices": list}
        for key, kind in ours.items():
            if isinstance(self.values.get(key), kind) and not self.quarto:
                del meta(doc)[key]

    def _render(self, examined: Examined) -> None:
        doc = examined.doc
        unmark_files(doc)
        formats = self._flag("thesis-cite-citeproc", default=not self.quarto)
        formats = formats and not self.invocation.leaves_citations_to_tex
        style = self.style if formats else Style()
        # Where someone else adds notes after us, we cannot know the number that a repeat shows.
        counted = formats or family(self.target) in ("latex", "typst")
        repeat = self.settings.notes.repeat or not counted or "id-prefix" in self.invocation.options
        consolidate_notes(doc, repeat=repeat, citations_are_notes=style.form.notes)
        if formats:
            pandoc = self.invocation.pandoc
            citing = Citing(
                examined.sources,
                style,
                self.language,
                pandoc,
                adjust_native=False,
                notes=replace(self.settings.notes, repeat=repeat),
            )
            reference_list, warnings = format_citations(doc, citing)
            examined.add_warnings(warnings)
            insert_reference_list(doc, reference_list)
        part_adjacent_marks(doc)
        lower_spans(doc, self.target, citeproc_macro=pandoc_version() >= (3, 1, 8))

    @cached_property
    def values(self) -> dict[str, Any]:
        return {k: meta_value(v) for k, v in meta(self.given).items() if k != "references"}

    @cached_property
    def settings(self) -> Settings:
        # `notes` and `rules` are ordinary words, which another template may use for a text.
        ours = {k: v for k in ("notes", "rules") if isinstance(v := self.values.get(k), dict)}
        return read_settings({key: Setting(key, value, Place()) for key, value in ours.items()})

    @property
    def quarto(self) -> bool:
        return bool(self.values.get("thesis-cite-host") == "quarto")

    @cached_property
    def files(self) -> list[Path]:
        return [Path(name) for name in self._texts("thesis-cite-sources")] or list(
            () if self.quarto else self.invocation.files
        )

    @cached_property
    def binding(self) -> Binding | None:
        """None unless the input is markdown in files that can be read a second time."""
        if not (self.quarto or self.invocation.reads_markdown) or not self.files:
            return None
        if not all(f.is_file() and not str(f).startswith(("/dev/", "/proc/")) for f in self.files):
            return None
        return Binding(scan_files(self.files), self.settings.notes.document_scope)

    @cached_property
    def bibliography(self) -> Bibliography:
        chapters = self.binding.chapters if self.binding else ()
        blocks = [e.value for c in chapters for e in c.entries if e.name == "references"]
        written = read_bibliography([], self.invocation.pandoc, blocks)
        inline = csl_value(meta(self.given).get("references", pf.MetaList()))
        entries = [e for e in inline if isinstance(e, dict) and e.get("id") not in written]
        paths = [self._resource(name) for name in self._texts("bibliography")]
        if not paths and not self.quarto:
            default = discovery.default_bibliography(self.files[0].parent if self.files else Path())
            paths = [default] if default else []
        return read_bibliography(
            paths, self.invocation.pandoc, blocks, entries, lang=self.language.tag
        )

    @cached_property
    def lock(self) -> Lock:
        """That of the text's project, else the one beside the bibliography."""
        roots = [discovery.find_root([file]) for file in self.files[:1] if file.is_file()]
        beside = [self._resource(name).parent for name in self._texts("bibliography")]
        folders = (f for f in [*(roots or [Path()]), *beside] if (f / LOCK_FILE).exists())
        return next(map(read_lock, folders), Lock())

    @cached_property
    def style(self) -> Style:
        folders = self.invocation.folders
        for name in [*self._texts("csl"), *self._texts("citation-style")]:
            return find_style(name, folders)
        with contextlib.suppress(UsageError):  # in another template, `style` may mean another thing
            if isinstance(chosen := self.values.get("style"), str):
                return find_style(chosen, folders)
        own_default = any((folder / "default.csl").is_file() for folder in folders[1:])
        return find_style("default", folders[1:]) if own_default else Style()

    @property
    def language(self) -> Language:
        return language(next(iter(self._texts("lang")), "")) or Language()

    def _repaired(self) -> pf.Doc | None:
        """The document again, from files whose notes cannot collide; None if that is not safe."""
        if self.binding is None or self.quarto:
            return None
        chapters = self.binding.chapters
        needy = ("[^" in c.text or c.spans.rules or any(chapter_gaps(c)) for c in chapters)
        if not (any(needy) or colliding_links(chapters)):
            return None
        parse = self._parse_apart if self.invocation.is_set("file-scope") else self._parse_together
        if (doc := parse(self.binding)) is None:
            return None
        # Metadata also comes from options; only values with notes in them need the repair.
        plain = meta(self._plain_parse) if self._plain_parse else {}
        repaired = {
            key: value
            for key, value in meta(doc).items()
            if holds(value, pf.Note) and plain.get(key) == meta(self.given).get(key)
        }
        doc.metadata = meta(self.given) | repaired
        return doc

    def _parse_together(self, binding: Binding) -> pf.Doc | None:
        args = self.invocation.reader_args()
        with parsing(join(binding), self.invocation.pandoc, args) as parsed:
            return parsed() if self._is_parse_of_files(self.given) else None

    def _parse_apart(self, binding: Binding) -> pf.Doc | None:
        """From copies under the same names, which pandoc makes identifiers and links of."""
        if not self._is_parse_of_files(self.given):
            return None
        texts, disguise = join_apart(binding)
        names = [file.relative_to(file.anchor) for file in self.files]
        with tempfile.TemporaryDirectory(prefix="thesis-cite-") as scratch:
            # Deep enough that no `..` leads out of the scratch folder.
            folder = Path(scratch, *["_"] * max(name.parts.count("..") for name in names))
            folder.mkdir(parents=True, exist_ok=True)
            for name, text in zip(names, texts, strict=True):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(text.encode(errors="replace"))
            args = [*self.invocation.reader_args(), "-t", "json", *map(str, names)]
            return loads(disguise.restore(self.invocation.pandoc.run(args, cwd=folder).text))

    def _is_parse_of_files(self, doc: pf.Doc) -> bool:
        plain = self._plain_parse
        if plain is None or self.quarto:
            return False
        return _blocks(plain) == _blocks(doc) or _before_citeproc(plain) == _before_citeproc(doc)

    @cached_property
    def _plain_parse(self) -> pf.Doc | None:
        # With --file-scope, a file's name as given becomes a part of its identifiers.
        names = (f if self.invocation.is_set("file-scope") else f.absolute() for f in self.files)
        args = [*self.invocation.reader_args(), "-t", "json", *map(str, names)]
        try:
            return loads(self.invocation.pandoc.run(args).text)
        except ToolError:
            return None

    def _unrepaired(self) -> Iterator[Diagnostic]:
        if self.binding is None:
            if self.invocation.reads_markdown and holds(self.given, pf.Note):
                message = "the input is not in files, so colliding footnote labels are not checked"
                hint = "Give pandoc the files, or list them in `thesis-cite-sources` metadata."
                yield Diagnostic(Code.NOT_CHECKED, Place(), message, hint)
            return
        if self.invocation.is_set("file-scope"):
            return
        if self.quarto:
            hint = "Quarto joins the chapters before any filter runs. Give each note its own label."
        else:
            hint = "Put --filter thesis-cite first: it cannot mend notes after another filter."
        for note, rival in self.binding.collisions:
            label = note.definition.label
            message = f"[^{label}] is also defined at {rival.place}, and pandoc takes one for both"
            yield Diagnostic(Code.DUPLICATE_NOTE, note.place, message, hint)

    def _texts(self, key: str) -> tuple[str, ...]:
        value = self.values.get(key)
        return Setting(key, value, Place()).texts() if value else ()

    def _flag(self, key: str, *, default: bool) -> bool:
        return Setting(key, self.values[key], Place()).flag() if key in self.values else default

    def _resource(self, name: str) -> Path:
        paths = (folder / name for folder in self.invocation.folders)
        return next((path for path in paths if path.is_file()), Path(name))


def _blocks(doc: pf.Doc) -> str:
    return dumps(doc.content, unfold=False)


def _before_citeproc(doc: pf.Doc) -> str:
    """What is left of a document when all that an earlier `--citeproc` may change is taken out."""

    def strip(element: Element) -> list[Element] | None:
        if isinstance(element, pf.Cite):
            return [pf.Code(" ".join(citation.id for citation in element.citations.list))]
        if isinstance(element, pf.Header):
            element.classes = [name for name in element.classes if name != "unnumbered"]
            return [] if element.identifier == "bibliography" else None
        return [] if element.identifier == "refs" or has_class(element, "csl-bib-body") else None

    body = pf.Div(*clone(doc.content.list))
    rewrite(body, (pf.Cite, pf.Header, pf.Div), strip)
    for word in find(body, pf.Str):
        word.text = "".join(filter(str.isalnum, word.text))
    return re.sub(r'\{"t":"(?:Space|SoftBreak|Str","c":")"\}|,', "", dumps(body))

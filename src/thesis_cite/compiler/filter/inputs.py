"""Reads the filter's input: the metadata, and the files, which it reparses where notes collide."""

import contextlib
import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import panflute as pf

from thesis_cite.bibliography.lock import LOCK_FILE, Lock, read_lock
from thesis_cite.bibliography.model import Bibliography
from thesis_cite.bibliography.read import files_by_name, read_bibliography
from thesis_cite.bibliography.styles import Style, find_style
from thesis_cite.compiler.filter.invocation import Invocation
from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic, Place, ToolError, UsageError
from thesis_cite.core.languages import Language, language
from thesis_cite.core.regex import regex
from thesis_cite.core.settings import Setting, Settings, read_settings, with_chosen_words
from thesis_cite.markdown.binding import Binding
from thesis_cite.markdown.links import colliding_links
from thesis_cite.markdown.parsing import join, join_apart, needs_joining, parsing
from thesis_cite.markdown.patterns import ID
from thesis_cite.markdown.syntax import Syntax
from thesis_cite.markdown.tree import (
    Element,
    clone,
    dumps,
    find,
    has_class,
    holds,
    is_span,
    loads,
    meta,
    meta_value,
    rewrite,
)
from thesis_cite.project import discovery
from thesis_cite.project.loading import scan_files

_INCLUDE = regex(r"""(?m)^[ \t]*\{\{<\s+include\s+(?:"([^"]+)"|'([^']+)'|(\S+)).*>\}\}\s*$""")
_TAGS: dict[type, str] = {pf.Emph: "i", pf.Strong: "b", pf.Subscript: "sub", pf.Superscript: "sup"}


def with_includes(documents: Sequence[Path], project: Path) -> list[Path]:
    """Return the documents, each followed by all that it includes at any depth."""
    files: dict[Path, None] = {}

    def add(file: Path, folder: Path) -> None:
        if file in files:
            return
        files[file] = None
        for chapter in scan_files([file] if file.is_file() else []):
            for match in _INCLUDE.finditer(chapter.visible):
                name = match[1] or match[2] or match[3]
                # Even in an included file, Quarto starts from the document's folder.
                path = project / name[1:] if name.startswith("/") else folder / name
                if path.is_file():
                    add(Path(os.path.normpath(path)), folder)

    for document in documents:
        add(document, document.parent)
    return list(files)


def labels_are_unique(chapters: Sequence[Syntax]) -> bool:
    """Tell whether each footnote label has its marks in one file, and one definition."""
    marked = [label for c in chapters for label in {mark.label for mark in c.notes.marks}]
    defined = [definition.label for c in chapters for definition in c.notes.definitions]
    return all(len(labels) == len(set(labels)) for labels in (marked, defined))


def csl_value(value: Element) -> Any:
    """Return a `references` metadata value as CSL-JSON, where no file has it."""
    value = clone(value)
    rewrite(value, pf.Inline, _as_tags)
    return meta_value(value)


def _as_tags(inline: pf.Inline) -> list[Element] | None:
    if is_span(inline, "nocase"):
        return [pf.Str('<span class="nocase">'), *inline.content.list, pf.Str("</span>")]
    if not isinstance(inline, pf.Emph | pf.Strong | pf.Subscript | pf.Superscript):
        return None
    tag = _TAGS[type(inline)]
    return [pf.Str(f"<{tag}>"), *inline.content.list, pf.Str(f"</{tag}>")]


@dataclass
class Input:
    ast: str
    invocation: Invocation

    @cached_property
    def doc(self) -> pf.Doc:
        return _load(self.ast)

    @cached_property
    def metadata(self) -> dict[str, Element]:
        """The document's metadata. Its blocks may never be needed, if the files are reparsed."""
        head, found, _ = self.ast.rpartition(',"blocks":[')
        is_last = found and head.startswith('{"pandoc-api-version"') and ',"meta":{' in head[:60]
        return meta(_load(f"{head}{found}]}}") if is_last else self.doc)

    @cached_property
    def values(self) -> dict[str, Any]:
        return {k: meta_value(v) for k, v in self.metadata.items() if k != "references"}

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
        named = [Path(name) for name in self.texts("thesis-cite-sources")]
        if self.quarto:
            return with_includes(named, Path(next(iter(self.texts("thesis-cite-project")), "")))
        return named or list(self.invocation.files)

    @cached_property
    def binding(self) -> Binding | None:
        """Bind the notes, or return None unless the input is markdown in files to read again."""
        if not (self.quarto or self.invocation.reads_markdown) or not self.files:
            return None
        if not all(f.is_file() and not str(f).startswith(("/dev/", "/proc/")) for f in self.files):
            return None
        chapters = scan_files(self.files)
        # A note may be defined in the file that includes its mark, or the other way round.
        has_includes = self.quarto and len(chapters) > len(self.texts("thesis-cite-sources"))
        is_one_text = has_includes and labels_are_unique(chapters)
        return Binding(chapters, self.settings.notes.document_scope or is_one_text)

    @cached_property
    def bibliography(self) -> Bibliography:
        chapters = self.binding.chapters if self.binding else ()
        blocks = [e.value for c in chapters for e in c.entries if e.name == "references"]
        written = read_bibliography([], self.invocation.pandoc, blocks)
        inline = csl_value(self.metadata.get("references", pf.MetaList()))
        entries = [e for e in inline if isinstance(e, dict) and e.get("id") not in written]
        paths = [path for files in self.named_files.values() for path in files]
        if not paths and not self.quarto:
            default = discovery.default_bibliography(self.files[0].parent if self.files else Path())
            paths = [default] if default else []
        return read_bibliography(
            paths, self.invocation.pandoc, blocks, entries, lang=self.language.tag
        )

    @cached_property
    def named_files(self) -> dict[str, list[Path]]:
        named = files_by_name(Setting("bibliography", self.values.get("bibliography") or []))
        return {name: list(map(self._resource, files)) for name, files in named.items()}

    @cached_property
    def lock(self) -> Lock:
        """Read the lock of the text's project, else the one beside the bibliography."""
        roots = [discovery.find_root([file]) for file in self.files[:1] if file.is_file()]
        beside = [path.parent for files in self.named_files.values() for path in files]
        folders = (f for f in [*(roots or [Path()]), *beside] if (f / LOCK_FILE).exists())
        return next(map(read_lock, folders), Lock())

    @cached_property
    def style(self) -> Style:
        folders = self.invocation.folders
        for name in [*self.texts("csl"), *self.texts("citation-style")]:
            return find_style(name, folders)
        with contextlib.suppress(UsageError):  # in another template, `style` may mean another thing
            if isinstance(chosen := self.values.get("style"), str):
                return find_style(chosen, folders)
        own_default = any((folder / "default.csl").is_file() for folder in folders[1:])
        return find_style("default", folders[1:]) if own_default else Style()

    @property
    def language(self) -> Language:
        found = language(next(iter(self.texts("lang")), "")) or Language()
        return with_chosen_words(found, self.values.get("crossref"))

    def texts(self, key: str) -> tuple[str, ...]:
        value = self.values.get(key)
        return Setting(key, value, Place()).texts() if value else ()

    def flag(self, key: str, *, default: bool) -> bool:
        return Setting(key, self.values[key], Place()).flag() if key in self.values else default

    def _resource(self, name: str) -> Path:
        paths = (folder / name for folder in self.invocation.folders)
        return next((path for path in paths if path.is_file()), Path(name))


@dataclass
class Reparser:
    input: Input

    def repaired(self) -> pf.Doc | None:
        """Parse the files again so that no notes collide. Return None if that is not safe."""
        if self.input.binding is None or self.input.quarto:
            return None
        chapters = self.input.binding.chapters
        if not (any(map(needs_joining, chapters)) or colliding_links(chapters)):
            return None
        parse = (
            self._parse_apart
            if self.input.invocation.is_set("file-scope")
            else self._parse_together
        )
        if (doc := parse(self.input.binding)) is None:
            return None
        # Metadata also comes from options; only values with notes in them need the repair.
        noted = {key: value for key, value in meta(doc).items() if holds(value, pf.Note)}
        plain = meta(self._plain_parse) if noted and self._plain_parse else {}
        given = self.input.metadata
        doc.metadata = given | {k: v for k, v in noted.items() if plain.get(k) == given.get(k)}
        return doc

    def _parse_together(self, binding: Binding) -> pf.Doc | None:
        args = self.input.invocation.reader_args()
        joined, invocation = join(binding), self.input.invocation
        with parsing(joined, invocation.pandoc, args) as parsed:
            self.input.bibliography.select(ID.findall(joined.text))  # while pandoc has a core
            is_sure = invocation.is_plain and self.input.files == list(invocation.files)
            return parsed() if is_sure or self.is_parse_of_files(self.input.doc) else None

    def _parse_apart(self, binding: Binding) -> pf.Doc | None:
        """Parse copies under the same names, of which pandoc makes identifiers and links."""
        if not self.is_parse_of_files(self.input.doc):
            return None
        texts, placeholders = join_apart(binding)
        names = [file.relative_to(file.anchor) for file in self.input.files]
        with tempfile.TemporaryDirectory(prefix="thesis-cite-") as scratch:
            # Deep enough that no `..` leads out of the scratch folder.
            folder = Path(scratch, *["_"] * max(name.parts.count("..") for name in names))
            folder.mkdir(parents=True, exist_ok=True)
            for name, text in zip(names, texts, strict=True):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(text.encode(errors="replace"))
            args = [*self.input.invocation.reader_args(), "-t", "json", *map(str, names)]
            ast = self.input.invocation.pandoc.run(args, cwd=folder).text
            return _load(placeholders.restore(ast))

    def is_parse_of_files(self, doc: pf.Doc) -> bool:
        plain = self._plain_parse
        if plain is None or self.input.quarto:
            return False
        return _blocks(plain) == _blocks(doc) or _before_citeproc(plain) == _before_citeproc(doc)

    @cached_property
    def _plain_parse(self) -> pf.Doc | None:
        # With --file-scope, a file's name as given becomes a part of its identifiers.
        names = (
            f if self.input.invocation.is_set("file-scope") else f.absolute()
            for f in self.input.files
        )
        args = [*self.input.invocation.reader_args(), "-t", "json", *map(str, names)]
        try:
            return _load(self.input.invocation.pandoc.run(args).text)
        except ToolError:
            return None

    def unrepaired(self) -> Iterator[Diagnostic]:
        if self.input.binding is None:
            if self.input.invocation.reads_markdown and holds(self.input.doc, pf.Note):
                message = "the input is not in files, so colliding footnote labels are not checked"
                hint = "Give pandoc the files, or list them in `thesis-cite-sources` metadata."
                yield Diagnostic(Code.NOT_CHECKED, Place(), message, hint)
            return
        if self.input.invocation.is_set("file-scope"):
            return
        if self.input.quarto:
            hint = "Quarto joins the files before any filter runs. Give each note its own label."
        else:
            hint = "Put --filter thesis-cite first: it cannot mend notes after another filter."
        for note, rival in self.input.binding.collisions:
            label = note.definition.label
            message = f"[^{label}] is also defined at {rival.place}, and pandoc takes one for both"
            yield Diagnostic(Code.DUPLICATE_NOTE, note.place, message, hint)


def _load(ast: str) -> pf.Doc:
    doc: pf.Doc = loads(ast)
    return doc


def _blocks(doc: pf.Doc) -> str:
    return dumps(doc.content, unfold=False)


def _before_citeproc(doc: pf.Doc) -> str:
    """Return a document's text without all that an earlier `--citeproc` may have changed."""

    def strip(element: pf.Cite | pf.Header | pf.Div) -> list[Element] | None:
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

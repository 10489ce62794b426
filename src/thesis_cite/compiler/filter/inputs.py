"""Reads the filter's input: the metadata, pandoc's command line and the files."""

import contextlib
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import panflute as pf

from thesis_cite.bibliography.lock import LOCK_FILE, Lock, read_lock
from thesis_cite.bibliography.model import Bibliography
from thesis_cite.bibliography.read import read_bibliography
from thesis_cite.bibliography.styles import Style, find_style
from thesis_cite.compiler.filter.invocation import Invocation
from thesis_cite.core.diagnostics import Place, UsageError
from thesis_cite.core.languages import Language, language
from thesis_cite.core.settings import Setting, Settings, read_settings
from thesis_cite.markdown.binding import Binding
from thesis_cite.markdown.syntax import Syntax
from thesis_cite.markdown.tree import Element, clone, is_span, meta, meta_value, rewrite
from thesis_cite.project import discovery
from thesis_cite.project.loading import scan_files

_INCLUDE = re.compile(r"""(?m)^[ \t]*\{\{<\s+include\s+(?:"([^"]+)"|'([^']+)'|(\S+)).*>\}\}\s*$""")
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
    doc: pf.Doc
    invocation: Invocation

    @cached_property
    def values(self) -> dict[str, Any]:
        return {k: meta_value(v) for k, v in meta(self.doc).items() if k != "references"}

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
        inline = csl_value(meta(self.doc).get("references", pf.MetaList()))
        entries = [e for e in inline if isinstance(e, dict) and e.get("id") not in written]
        paths = [self._resource(name) for name in self.texts("bibliography")]
        if not paths and not self.quarto:
            default = discovery.default_bibliography(self.files[0].parent if self.files else Path())
            paths = [default] if default else []
        return read_bibliography(
            paths, self.invocation.pandoc, blocks, entries, lang=self.language.tag
        )

    @cached_property
    def lock(self) -> Lock:
        """Read the lock of the text's project, else the one beside the bibliography."""
        roots = [discovery.find_root([file]) for file in self.files[:1] if file.is_file()]
        beside = [self._resource(name).parent for name in self.texts("bibliography")]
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
        return language(next(iter(self.texts("lang")), "")) or Language()

    def texts(self, key: str) -> tuple[str, ...]:
        value = self.values.get(key)
        return Setting(key, value, Place()).texts() if value else ()

    def flag(self, key: str, *, default: bool) -> bool:
        return Setting(key, self.values[key], Place()).flag() if key in self.values else default

    def _resource(self, name: str) -> Path:
        paths = (folder / name for folder in self.invocation.folders)
        return next((path for path in paths if path.is_file()), Path(name))

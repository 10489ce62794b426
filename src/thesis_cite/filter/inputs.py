"""What the filter learns from the metadata and from pandoc's command line."""

import contextlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import panflute as pf

from thesis_cite import discovery
from thesis_cite.bibliography import Bibliography, read_bibliography
from thesis_cite.bibliography.lock import LOCK_FILE, Lock, read_lock
from thesis_cite.diagnostics import (
    Place,
    UsageError,
)
from thesis_cite.filter.includes import labels_are_unique, with_includes
from thesis_cite.invocation import Invocation
from thesis_cite.languages import Language, language
from thesis_cite.manuscript.binding import Binding
from thesis_cite.passes.references import csl_value
from thesis_cite.passes.tree import (
    meta,
    meta_value,
)
from thesis_cite.project import scan_files
from thesis_cite.render.styles import Style, find_style
from thesis_cite.settings import Setting, Settings, read_settings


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
        """None unless the input is markdown in files that can be read a second time."""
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
        """That of the text's project, else the one beside the bibliography."""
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

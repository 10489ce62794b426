"""Reparses the input files to fix footnote labels that collide."""

import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import panflute as pf

from thesis_cite.compiler.filter.inputs import Input
from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic, Place, ToolError
from thesis_cite.markdown.binding import Binding
from thesis_cite.markdown.links import colliding_links
from thesis_cite.markdown.parsing import join, join_apart, needs_joining, parsing
from thesis_cite.markdown.tree import (
    Element,
    clone,
    dumps,
    find,
    has_class,
    holds,
    loads,
    meta,
    rewrite,
)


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
        plain = meta(self._plain_parse) if self._plain_parse else {}
        repaired = {
            key: value
            for key, value in meta(doc).items()
            if holds(value, pf.Note) and plain.get(key) == meta(self.input.doc).get(key)
        }
        doc.metadata = meta(self.input.doc) | repaired
        return doc

    def _parse_together(self, binding: Binding) -> pf.Doc | None:
        args = self.input.invocation.reader_args()
        with parsing(join(binding), self.input.invocation.pandoc, args) as parsed:
            return parsed() if self.is_parse_of_files(self.input.doc) else None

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

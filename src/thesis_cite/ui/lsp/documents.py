"""The editor's open documents, and our places and edits as the protocol writes them."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from urllib.parse import quote

from lsprotocol import types
from pygls.uris import to_fs_path
from rapidfuzz.distance import Indel

from thesis_cite.core.diagnostics import Place, UsageError
from thesis_cite.core.files import is_file
from thesis_cite.core.regex import regex
from thesis_cite.core.text import Range, TextFile
from thesis_cite.core.workspace import Workspace
from thesis_cite.markdown.edits import Edit
from thesis_cite.project.discovery import SUFFIXES

_LINE_END = regex(r"\r\n?|\n")
_HALF_A_PAIR = regex("[\ud800-\udfff]")


@dataclass
class Document:
    uri: str
    path: Path
    """As the editor spells it. An untitled document gets one in the editor's folder."""
    is_markdown: bool
    is_untitled: bool
    was_saved: bool
    """Whether it has been on the disk. If it is gone from there, it was renamed or deleted."""
    version: int = 0

    @cached_property
    def resolved(self) -> Path:
        return self.path.resolve()


@dataclass
class Documents:
    """Holds the open documents, and keeps their text in the workspace's buffers."""

    workspace: Workspace = field(default_factory=Workspace)
    by_uri: dict[str, Document] = field(default_factory=dict)
    #: Grows with each change to any document.
    revision: int = 0

    def open(self, item: types.TextDocumentItem, folder: Path) -> Document | None:
        """Take in a document, unless it is no file of the writer's, like one side of a diff."""
        name = to_fs_path(item.uri) if item.uri.startswith("file:") else None
        if not name and not item.uri.startswith(("untitled:", "file:")):
            return None
        path = Path(name) if name else folder / f"{quote(item.uri, safe='')}.md"
        is_markdown = item.language_id in ("markdown", "pandoc")
        is_markdown |= bool(name) and path.suffix.lower() in SUFFIXES
        self.by_uri[item.uri] = Document(item.uri, path, is_markdown, not name, is_file(path))
        return self.change(item.uri, item.version, item.text)

    def change(self, uri: str, version: int, text: str) -> Document | None:
        if document := self.by_uri.get(uri):
            document.version = version
            self.workspace.buffers[document.resolved] = _HALF_A_PAIR.sub("\ufffd", text)
            self.revision += 1
        return document

    def close(self, uri: str) -> Document | None:
        if document := self.by_uri.pop(uri, None):
            if self.at(document.path) is None:  # it may be open through a link too
                del self.workspace.buffers[document.resolved]
            self.revision += 1
        return document

    def at(self, path: Path) -> Document | None:
        resolved = path.resolve()
        return next((d for d in list(self.by_uri.values()) if d.resolved == resolved), None)

    def uri_of(self, path: Path) -> str:
        document = self.at(path)
        return document.uri if document else Path(os.path.abspath(path)).as_uri()  # noqa: PTH100


class Lines:
    """Converts between a file's places and the editor's positions, which count UTF-16 units."""

    def __init__(self, file: TextFile, documents: Documents) -> None:
        self.file, self._documents = file, documents

    @cached_property
    def uri(self) -> str:
        return self._documents.uri_of(self.file.path)

    @cached_property
    def _saved(self) -> str:
        file = self.file
        return file.data[len(file.bom) :].decode(file.encoding) if file.data else file.text

    @cached_property
    def _lines(self) -> list[str]:
        return _LINE_END.split(self._saved)

    @cached_property
    def _indent(self) -> int:
        """Editors hide a file's byte-order mark. One that sends it counts it as a column."""
        return int(bool(self.file.bom and self._documents.at(self.file.path)))

    def position(self, line: int, column: int) -> types.Position:
        index = min(line, len(self._lines)) - 1
        units = len(self._lines[index][: column - 1].encode("utf-16-le")) // 2
        return types.Position(index, units + (0 if index else self._indent))

    def offset(self, position: types.Position) -> int:
        """Return the offset in the file's `text`."""
        if position.line >= len(self._lines):
            return len(self.file.text)
        units = max(position.character - (0 if position.line else self._indent), 0)
        before = self._lines[position.line].encode("utf-16-le")[: 2 * units]
        return self.file.offset(position.line + 1, len(before.decode("utf-16-le", "ignore")) + 1)

    def range(self, start: int, end: int) -> types.Range:
        return self.range_of(self.file.place(start, end))

    def range_of(self, place: Place) -> types.Range:
        """Return a place's range. One without an end takes the rest of its line."""
        line = min(place.line or 1, len(self._lines))
        end_column = place.end_column or len(self._lines[line - 1]) + 1
        end = self.position(place.end_line or line, end_column)
        return types.Range(self.position(line, place.column or 1), end)

    def text_edits(self, edits: Iterable[Edit]) -> list[types.TextEdit]:
        """Return the edits in the order of the text, with the file's own line ends."""
        first = _LINE_END.search(self._saved)
        end = first[0] if first else "\n"
        return [
            types.TextEdit(self.range(edit.start, edit.end), edit.text.replace("\n", end))
            for edit in sorted(edits)
        ]


class Locator:
    """Gives locations and edits in any file. It serves one request, or one check."""

    def __init__(self, documents: Documents, files: Iterable[TextFile] = ()) -> None:
        self._documents = documents
        self._by_name = {file.name: Lines(file, documents) for file in files}

    def lines(self, file: TextFile) -> Lines:
        held = self._by_name.get(file.name)
        if held is None or held.file is not file:
            held = self._by_name[file.name] = Lines(file, self._documents)
        return held

    def location(self, span: Range) -> types.Location:
        lines = self.lines(span.file)
        return types.Location(lines.uri, lines.range(span.start, span.end))

    def location_of(self, place: Place) -> types.Location:
        """Return the location of a place that has a file. Raises InputError if that is no text."""
        assert place.file
        lines = self._by_name.get(place.file)
        lines = lines or self.lines(self._documents.workspace.read(Path(place.file)))
        return types.Location(lines.uri, lines.range_of(place))

    def workspace_edit(
        self,
        edits: Mapping[TextFile, Iterable[Edit]],
        client: types.WorkspaceEditClientCapabilities | None,
    ) -> types.WorkspaceEdit:
        """Return the edits with each document's version, so that the editor refuses stale ones."""
        changes = {file: self.lines(file).text_edits(own) for file, own in edits.items()}
        new = [f for f in changes if not (self._documents.at(f.path) or f.path.exists())]
        is_versioned = bool(client and client.document_changes)
        operations = client.resource_operations if client and is_versioned else None
        if new and types.ResourceOperationKind.Create not in (operations or ()):
            hint = "Create it, empty, and try again."
            raise UsageError(f"this editor cannot create {new[0].name}", hint)
        if not is_versioned:
            return types.WorkspaceEdit({self.lines(f).uri: own for f, own in changes.items()})

        def changed(file: TextFile) -> types.TextDocumentEdit:
            document, uri = self._documents.at(file.path), self.lines(file).uri
            version = document.version if document else None
            name = types.OptionalVersionedTextDocumentIdentifier(uri=uri, version=version)
            return types.TextDocumentEdit(name, changes[file])

        created = [types.CreateFile(self.lines(file).uri) for file in new]
        return types.WorkspaceEdit(document_changes=[*created, *map(changed, changes)])


def edits_between(old: str, new: str) -> Iterator[Edit]:
    """Yield small edits that turn one text into another, so that the editor keeps its marks."""
    for lines in _differences(old, new, r".*\n|.+"):
        for start, end, text in _differences(old[lines.start : lines.end], lines.text, r"\w+|\W"):
            yield Edit(lines.start + start, lines.start + end, text)


def _differences(old: str, new: str, unit: str) -> Iterator[Edit]:
    before, after = (re.findall(unit, text) for text in (old, new))
    starts = list(accumulate(map(len, before), initial=0))
    first = source = 0
    for block in Indel.opcodes(before, after).as_matching_blocks():
        if first < block.a or source < block.b:
            yield Edit(starts[first], starts[block.a], "".join(after[source : block.b]))
        first, source = block.a + block.size, block.b + block.size

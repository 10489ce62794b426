"""Keeps what each Word build printed and was made from, for the day when the file comes back.

`.thesis-cite/history/sent/NAME.json` names the chapters' bytes in the history, and `NAME.docx` is
the file's text without its pictures. NAME is the digest that the file has among its properties.
"""

import contextlib
import io
import json
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from thesis_cite.core.diagnostics import ToolError
from thesis_cite.core.files import FOLDER, TEXT_PROPERTY, is_file, relative_name, write_files
from thesis_cite.core.regex import regex
from thesis_cite.core.stored import refuse_newer
from thesis_cite.core.text import decode, display_name
from thesis_cite.markdown.syntax import Included, Mend, Syntax, scan, scan_settings
from thesis_cite.project.history import History

_FORMAT = 1
_NAME = regex(rf'name="{TEXT_PROPERTY}"><[^<>]+>([0-9a-f]{{32}})<'.encode())
_TEXT_PARTS = regex(r"(?:word/)?_rels/.*|word/(?:document|footnotes|comments|styles)\.xml")
# Under --watch, each save is a build. Beyond this size, a text that another soon followed goes.
_MOST_BYTES, _SOON_SECONDS = 100 * 10**6, 300


class Outbox:
    def __init__(self, root: Path) -> None:
        self._history = History(root)
        self.folder = self._history.root / FOLDER / "history" / "sent"

    def keep(self, docx: bytes, chapters: Sequence[Syntax]) -> None:
        """Remember a build. One in a folder that cannot be written to is made all the same."""
        with zipfile.ZipFile(io.BytesIO(docx)) as archive:
            found = _NAME.search(archive.read("docProps/custom.xml"))
            with zipfile.ZipFile(text := io.BytesIO(), "w") as copy:
                for part in filter(_TEXT_PARTS.fullmatch, archive.namelist()):
                    copy.writestr(part, archive.read(part), zipfile.ZIP_DEFLATED, 3)
        assert found
        record = self.folder / f"{found[1].decode()}.json"

        def name(path: Path) -> str:
            return relative_name(path.resolve(), self._history.root)

        with contextlib.suppress(OSError, ToolError):
            files = {name(c.file.path): self._history.store(c.file.data) for c in chapters}
            includes = [
                (name(c.file.path), mend.start, mend.end, name(inner.path), inner.section)
                for c in chapters
                for mend in c.includes
                if (inner := mend.included)
            ]
            content = {"version": _FORMAT, "files": files, "includes": includes}
            data = json.dumps(content, indent=1).encode()
            write_files({record.with_suffix(".docx"): text.getvalue(), record: data})
            record.with_suffix(".docx").touch()
            self._thin_out()

    def _thin_out(self) -> None:
        size = 0
        for (later, _), (earlier, path) in pairwise([(p.stat(), p) for p in self.texts()]):
            size += later.st_size
            if size > _MOST_BYTES and later.st_mtime - earlier.st_mtime < _SOON_SECONDS:
                path.unlink()

    def texts(self) -> list[Path]:
        """Return the Word files that are kept, newest first."""
        return sorted(self.folder.glob("*.docx"), key=lambda path: -path.stat().st_mtime)

    def text_of(self, name: str) -> Path | None:
        return next((path for path in self.texts() if path.stem == name), None)

    def sources_of(self, name: str) -> list[Syntax]:
        """Return the files of a build as they were, or none if it was not made here."""
        path = self.folder / f"{name}.json"
        if not (name.isalnum() and is_file(path)):
            return []
        root, mends = self._history.root, dict[str, list[Mend]]()
        try:
            record = json.loads(path.read_bytes())
            refuse_newer(display_name(path), record["version"], _FORMAT)
            files = [(file, self._history.content(key)) for file, key in record["files"].items()]
            for file, start, end, inner, section in record.get("includes", ()):
                included = Included(root / inner, section and (section[0], section[1]))
                mends.setdefault(file, []).append(Mend(start, end, included=included))
        except (ValueError, KeyError, TypeError, AttributeError):
            message = f"the history is damaged: {display_name(path)}"
            raise ToolError(message, "Delete that file to go on without it.") from None
        chapters = []
        for file, data in files:
            read = scan_settings if file.endswith((".yaml", ".yml")) else scan
            chapter = read(decode(root / file, data or b""))
            chapters.append(replace(chapter, mends=tuple(mends.get(file, ()))))
        return chapters

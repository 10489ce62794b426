"""The PDFs that a BibTeX entry names in its `file` field.

| Written by                   | Looks like                                              |
|------------------------------|---------------------------------------------------------|
| Better BibTeX, for one file  | `C:\\Zotero\\a; b.pdf`, with nothing escaped              |
| Better BibTeX, for several   | `C\\:\\\\Zotero\\\\a\\; b.pdf;/home/ann/c.html`                |
| Zotero, JabRef               | `Title:C\\:\\\\Zotero\\\\a.pdf:application/pdf;:b.pdf:PDF`    |
| Mendeley                     | `:C$\\backslash$:/Users/ann/M{\\"u}ller{\\_}a.pdf:pdf`      |
"""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote

from thesis_cite.bibliography.text import without_tex
from thesis_cite.core.files import find_file
from thesis_cite.core.regex import regex

_ITEM = regex(r"(?:\\.|[^;\\])+")
_DESCRIBED = regex(r"(?:\\.|[^:\\])*:(?P<path>.+\.pdf):[^:]*(?::.*)?", re.IGNORECASE)
_ESCAPE = regex(r"\\([\\{}:;$])")
_FILE_URL = regex(r"file://(?:localhost)?(?:/(?=[A-Za-z]:))?(.*)")


@dataclass(frozen=True)
class Attachment:
    name: str
    """Without its folders, which no report shows."""
    path: Path | None
    """None if the file is not on this computer."""


def find_attachments(field: str, folder: Path) -> list[Attachment]:
    """Return the PDFs of a `file` field. Relative paths start in the folder of its file."""
    field = re.sub(r"\s*\n\s*", " ", field)
    if field.lower().endswith(".pdf") and (path := _find(field, folder)):
        return [Attachment(path.name, path)]
    found = []
    for item in _ITEM.findall(field.replace("$\\backslash$", "\\")):
        described = _DESCRIBED.fullmatch(item := item.strip())
        if (written := described["path"] if described else item).lower().endswith(".pdf"):
            paths = (_find(reading, folder) for reading in _readings(written))
            path = next(filter(None, paths), None)
            name = path.name if path else PureWindowsPath(_plain(written)).name
            found.append(Attachment(name, path))
    return list(dict.fromkeys(found))


def _readings(written: str) -> Iterator[str]:
    yield from (_ESCAPE.sub(r"\1", written), written, plain := _plain(written))
    if url := _FILE_URL.fullmatch(written):
        yield unquote(url[1])
    # Mendeley leaves out the first slash.
    yield f"/{plain}"


def _plain(written: str) -> str:
    """Return a path without escapes, and without the TeX that Mendeley writes for accents."""
    text = _ESCAPE.sub(r"\1", written)
    return re.sub("[{}]", "", without_tex(text)) if "{" in text else text


def _find(written: str, folder: Path) -> Path | None:
    if path := find_file(os.path.expanduser(written), [folder]):  # noqa: PTH111
        return path
    # On another computer, Zotero keeps the same files under another home folder.
    stored = re.search(r"[\\/]storage[\\/]([A-Z0-9]{8}[\\/][^\\/]+)$", written)
    return stored and find_file(stored[1], [Path(os.path.expanduser("~/Zotero/storage"))])  # noqa: PTH111

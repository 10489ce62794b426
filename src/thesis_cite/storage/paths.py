"""A path as it is written need not be spelled as it is on the disk."""

import unicodedata
from collections.abc import Iterable
from pathlib import Path

#: The project's folder of full texts.
SOURCES = "sources"


def spellings(written: str) -> list[str]:
    """Windows users write backslashes, and files that come from a Mac have decomposed accents."""
    names = (written, written.replace("\\", "/"))
    forms = (unicodedata.normalize(form, name) for form in ("NFC", "NFD") for name in names)
    return list(dict.fromkeys((*names, *forms)))


def find_file(written: str, folders: Iterable[Path]) -> Path | None:
    places = (folder / name for folder in folders for name in spellings(written))
    return next(filter(is_file, places), None)


def is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except (OSError, ValueError):  # a name that is too long, or holds a NUL
        return False

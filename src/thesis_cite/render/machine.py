"""What the pages of a PDF or a Word document depend on, outside the project."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from thesis_cite.diagnostics import UsageError

LIBREOFFICE = "THESIS_CITE_LIBREOFFICE"


def find_libreoffice() -> str | None:
    """Its installers for Windows and macOS do not put it on the PATH."""
    if chosen := os.environ.get(LIBREOFFICE):
        found = None if chosen == "off" else shutil.which(chosen)
        if not found and chosen != "off":
            hint = "Give the path of soffice, or off, or unset it."
            raise UsageError(f"{LIBREOFFICE} names {chosen}, which is no program", hint)
        return found
    roots = filter(None, map(os.environ.get, ("PROGRAMFILES", "PROGRAMFILES(X86)")))
    folders = [Path(root, "LibreOffice", "program") for root in roots]
    for root in ("/Applications", os.path.expanduser("~/Applications")):  # noqa: PTH111
        folders.append(Path(root, "LibreOffice.app", "Contents", "MacOS"))
    folders += sorted(Path("/opt").glob("libreoffice*/program"), reverse=True)
    path = os.pathsep.join([os.environ.get("PATH", ""), *map(str, folders)])
    return shutil.which("soffice", path=path) or shutil.which("libreoffice", path=path)


def font_paths(root: Path) -> Iterator[Path]:
    """The project's fonts, and the folders that change when a font is installed or removed."""
    yield from sorted((root / "fonts").rglob("*"))
    home, variables = Path("~").expanduser(), os.environ
    for top in (
        Path("/usr/share/fonts"),
        Path("/usr/local/share/fonts"),
        home / ".fonts",
        Path(variables.get("XDG_DATA_HOME") or home / ".local/share", "fonts"),
        Path("/Library/Fonts"),
        Path("/System/Library/Fonts"),
        home / "Library/Fonts",
        Path(variables.get("SYSTEMROOT", "C:/Windows"), "Fonts"),
        Path(variables.get("LOCALAPPDATA", home), "Microsoft/Windows/Fonts"),
    ):
        yield from (Path(folder) for folder, _, _ in os.walk(top))

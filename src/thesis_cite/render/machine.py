"""What the pages of a PDF or a Word document depend on, outside the project."""

import os
from collections.abc import Iterator
from pathlib import Path


def font_folders() -> Iterator[Path]:
    """Installing or removing a font changes one of them."""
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

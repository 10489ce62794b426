"""Writes that leave the old content or the new, never a part of it."""

import os
import secrets
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from thesis_cite.diagnostics import ToolError
from thesis_cite.storage.text import display_name


def remove_leftovers(folders: Iterable[Path]) -> None:
    """The staged files of a process that was killed."""
    for folder in set(folders):
        for path in folder.glob(".thesis-cite-*.tmp"):
            path.unlink(missing_ok=True)


def write_files(contents: Mapping[Path, bytes]) -> None:
    """Every file is on the disk in full before the first takes its place."""
    staged: dict[Path, Path] = {}
    path = Path()
    try:
        for path, data in contents.items():
            target = path.resolve()  # a symbolic link stays a link
            if target.is_dir():
                raise ToolError(f"{display_name(path)} is a folder", "Name a file.")
            target.parent.mkdir(parents=True, exist_ok=True)
            staged[target] = target.with_name(f".thesis-cite-{secrets.token_hex(6)}.tmp")
            with staged[target].open("xb") as stream:
                stream.write(data)
                stream.flush()
                os.fsync(stream.fileno())
            if target.exists():
                shutil.copymode(target, staged[target])
        for path, temporary in staged.items():
            temporary.replace(path)
    except OSError as error:
        raise ToolError(
            f"cannot write {display_name(path)}: {error.strerror}",
            "Close it if another program has it open, and check the folder's rights and space.",
        ) from None
    finally:
        for temporary in staged.values():
            if temporary.exists():
                temporary.unlink()

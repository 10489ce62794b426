"""Our own files in a project, which state the version of their format."""

import contextlib
import json
from collections.abc import Iterator
from typing import Any

from thesis_cite.core.diagnostics import ToolError, unreadable
from thesis_cite.core.text import TextFile, refuse_conflict


def refuse_newer(name: str, version: int, known: int) -> None:
    if version > known:
        raise ToolError(f"{name} was written by a newer thesis-cite", "Upgrade thesis-cite.")


@contextlib.contextmanager
def stored_json(file: TextFile, version: int, message: str, hint: str) -> Iterator[Any]:
    """Yield a file's record. Raises InputError if it has another shape than the block expects."""
    refuse_conflict(file)
    try:
        record = json.loads(file.text)
        refuse_newer(file.name, record["version"], version)
        yield record
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise unreadable(file.place(getattr(error, "pos", 0)), message, hint) from None

"""The instructions that models get. A project can replace each with its own."""

from pathlib import Path

from thesis_cite.diagnostics import UsageError
from thesis_cite.storage.resources import resource
from thesis_cite.storage.text import display_name, read_text


def prompt(root: Path, name: str) -> str:
    """`prompts/NAME.md` of the project, else ours. Raises InputError if it is not text."""
    own = root / "prompts" / f"{name}.md"
    path = own if own.exists() else resource("templates", "prompts", own.name)
    # Its text is sent away, and a project may come from anyone.
    if path == own and not own.resolve().is_relative_to(root.resolve()):
        raise UsageError(f"{display_name(own)} leads out of the project", "Copy the file there.")
    if not (text := read_text(path).text.strip()):
        raise UsageError(f"{display_name(path)} is empty", "Write instructions, or delete it.")
    return text

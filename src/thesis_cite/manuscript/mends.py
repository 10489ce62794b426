"""A change to a chapter's text that pandoc needs, and the fault that calls for it."""

from dataclasses import dataclass

from thesis_cite.diagnostics import Diagnostic


@dataclass(frozen=True)
class Mend:
    """Pandoc reads `text` in place of the span. The writer's file stays as it is."""

    start: int
    end: int
    text: str
    literal: bool = False
    """Whether `text` is printed as it is, and not read as markdown."""
    fault: Diagnostic | None = None
    """A literal text with a fault is highlighted."""

"""What a pass reports. The AST has no positions, so it says what the text looks like there."""

from dataclasses import dataclass

import panflute as pf

from thesis_cite.diagnostics import Code
from thesis_cite.manuscript.keys import FAULT
from thesis_cite.passes.tree import Element

__all__ = ["FAULT", "Fault", "Finding", "Sighting", "highlight", "missing"]


@dataclass(frozen=True)
class Sighting:
    """`needle` is as the writer typed it; `before` and `after` tell its occurrences apart."""

    needle: str
    before: str = ""
    after: str = ""
    paragraph: str = ""
    """For ignore comments where there is no source file to look in."""


@dataclass(frozen=True)
class Fault:
    code: Code
    message: str
    hint: str


@dataclass(frozen=True)
class Finding:
    """A sighting without a fault is a key that was found in good order."""

    sighting: Sighting
    fault: Fault | None = None


def highlight(text: str) -> Element:
    """What is printed in a fault's place, if the build goes on."""
    return pf.Span(pf.Str(text), classes=[FAULT])


def missing(what: str) -> Element:
    return highlight(f"[MISSING: {what}]")

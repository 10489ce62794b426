"""A source's text, page by page."""

import re
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

SOFT_HYPHEN = "\xad"
RAISED_DIGITS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
#: Matches at the end of a sentence, with the quotation marks and note marks that follow it.
SENTENCE_END = rf"[.!?…。][\"'“”‘’«»)\]]*(?:[{RAISED_DIGITS}][{RAISED_DIGITS},–]*)?"

_CLOSED = re.compile(SENTENCE_END + r"\s*$")
_PARAGRAPH_BREAK = re.compile(r"\n\s*\n")
_DASH_AT_LINE_END = re.compile(r"(?<=\S[-‐–—])\n")


class Kind(StrEnum):
    PDF = "pdf"
    TEXT = "text"
    ABSTRACT = "abstract"
    NOTES = "notes"


class Line(NamedTuple):
    """Lengths are in points. A tab in the text stands for a wide gap."""

    text: str
    left: float
    right: float
    y: float
    """Of the baseline, from the top."""
    size: float
    depth: float | None = None
    """`y` as a share of the page's height. None in a text file."""


class Sheet(NamedTuple):
    """A page as the file has it."""

    lines: list[Line]
    label: str = ""
    is_scan: bool = False


@dataclass(frozen=True)
class Page:
    text: str
    """Without running heads, feet and page numbers. Blank lines part its paragraphs."""
    sheet: int | None = None
    """The physical page, from 1. None in a text without pages."""
    printed: str | None = None
    """Arabic or lower-case roman, and None unless it is known firmly."""
    asides: frozenset[int] = frozenset()
    """The paragraphs, from 0, that the main text runs past: footnotes, captions, tables."""


@dataclass(frozen=True)
class FullText:
    key: str
    kind: Kind
    path: Path | None
    pages: tuple[Page, ...]
    digest: str
    """Changes when the pages or their numbers do."""
    is_partial: bool = False
    """Some of the work cannot be read here, so the lack of a passage proves nothing."""


def paragraphs(text: str) -> list[str]:
    """Each on one line, de-hyphenated."""
    return [line for part in _PARAGRAPH_BREAK.split(text) if (line := _one_line(part))]


def reading_text(page: Page) -> str:
    """De-hyphenated, with blank lines between the paragraphs."""
    return "\n\n".join(paragraphs(page.text))


def ends_sentence(text: str) -> bool:
    return bool(_CLOSED.search(text[-30:]))


def _one_line(text: str) -> str:
    text = text.strip()
    if text.endswith(SOFT_HYPHEN):
        text = text[:-1] + "-"
    text = text.replace(SOFT_HYPHEN + "\n", "").replace(SOFT_HYPHEN, "")
    return " ".join(_DASH_AT_LINE_END.sub("", text).split())

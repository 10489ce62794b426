"""A source's text, page by page."""

import re
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

SOFT_HYPHEN = "\xad"

_PARAGRAPH_BREAK = re.compile(r"\n\s*\n")
_DASH_AT_LINE_END = re.compile(r"(?<=\S[-‐–—])\n")


class Kind(StrEnum):
    PDF = "pdf"
    TEXT = "text"
    ABSTRACT = "abstract"
    NOTES = "notes"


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


def _one_line(text: str) -> str:
    text = text.strip()
    if text.endswith(SOFT_HYPHEN):
        text = text[:-1] + "-"
    text = text.replace(SOFT_HYPHEN + "\n", "").replace(SOFT_HYPHEN, "")
    return " ".join(_DASH_AT_LINE_END.sub("", text).split())

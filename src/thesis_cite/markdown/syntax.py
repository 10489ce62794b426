"""One file of the manuscript, scanned."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

from thesis_cite.core.text import TextFile, refuse_conflict
from thesis_cite.markdown.metadata import Entry, MetadataBlock, read_block, read_settings_block
from thesis_cite.markdown.notes import Notes, find_notes
from thesis_cite.markdown.verbatim import Span, Spans, blank, find_spans

NOTICE = "Written by thesis-cite. Edit the chapters, not this file."
GENERATED = f"<!-- {NOTICE} -->"
# A build replaces only its own output. An assembly may hold the last copy of a definition.
ASSEMBLED = "<!-- Assembled by thesis-cite. Edit the chapters, not this file. -->"


@dataclass(frozen=True, eq=False)
class Syntax:
    file: TextFile
    metadata: tuple[MetadataBlock, ...]
    spans: Spans
    is_settings: bool = False

    @property
    def text(self) -> str:
        return self.file.text

    @property
    def entries(self) -> list[Entry]:
        return [entry for block in self.metadata for entry in block.entries]

    @cached_property
    def visible(self) -> str:
        """The text that is meant to be printed: code, comments and settings are blanked."""
        settings = [span for block in self.metadata for span in block.unprinted()]
        return blank(self.text, [*self.spans.code, *self.spans.comments, *settings])

    @cached_property
    def prose(self) -> str:
        """The text that pandoc reads as markdown: math and raw blocks are blanked too."""
        return blank(self.visible, self.spans.raw)

    @cached_property
    def notes(self) -> Notes:
        math = [span for span in self.spans.raw if self.text[span[0]] == "$"]
        return find_notes(self.text, self.prose, [(b.start, b.end) for b in self.metadata], math)


def scan(file: TextFile) -> Syntax:
    """Raises InputError for broken metadata or a merge conflict."""
    blocks = []

    def metadata_end(start: int) -> int | None:
        if block := read_block(file, start):
            blocks.append(block)
        return block.end if block else None

    spans = find_spans(file.text, metadata_end)
    chapter = Syntax(file, tuple(blocks), spans)
    refuse_conflict(file, chapter.visible)
    return chapter


def scan_settings(file: TextFile) -> Syntax:
    """`thesis.yaml` holds text too: its abstract may cite."""
    refuse_conflict(file)
    return Syntax(file, (read_settings_block(file),), Spans(), is_settings=True)


def rescan(chapter: Syntax, text: str) -> Syntax:
    """The chapter as it would be with this text."""
    return (scan_settings if chapter.is_settings else scan)(replace(chapter.file, text=text))


def is_generated(chapter: Syntax) -> bool:
    return bool(notices(chapter))


def notices(chapter: Syntax) -> list[Span]:
    """The comments which say that thesis-cite wrote the file."""
    return [s for s in chapter.spans.comments if chapter.text[slice(*s)] in (GENERATED, ASSEMBLED)]


def paragraph_at(text: str, offset: int) -> tuple[int, int]:
    """The offsets of the lines around `offset` that no blank line parts."""
    start = offset
    while (start := text.rfind("\n", 0, start)) > 0:
        if not text[text.rfind("\n", 0, start) + 1 : start].strip():
            break
    after = re.compile(r"\n[ \t]*(?:\n|\Z)").search(text, offset)
    return start + 1, after.start() if after else len(text)

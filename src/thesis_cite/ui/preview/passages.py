"""A selected passage of a file: how far it reaches, and how other words take its place."""

import json
import re
from dataclasses import dataclass
from functools import cached_property

import yaml

from thesis_cite.core.diagnostics import UsageError
from thesis_cite.core.regex import regex
from thesis_cite.core.text import TextFile
from thesis_cite.drafting import rewriting
from thesis_cite.drafting.author import Author
from thesis_cite.markdown.edits import Edit, confine_to_cells, edit_chapter
from thesis_cite.markdown.syntax import Syntax, scan
from thesis_cite.markdown.verbatim import Excerpt
from thesis_cite.ui.preview.areas import INNER, Area, AreaKind, Areas

_BRACKETED = regex(r"(?<!!)\[((?:[^\[\]]|\[[^\[\]]*\])*)\]\{[^{}]*\}")
_GAP = "\ue000"
_ESCAPES = str.maketrans("", "", "'\"\\")


@dataclass(frozen=True)
class Passage:
    chapter: Syntax
    start: int
    end: int

    @cached_property
    def _area(self) -> Area | None:
        """The cell, inline note or setting that holds it. Raises UsageError if it leaves one."""
        areas = Areas(self.chapter)
        first, last = (
            next((area for area in areas.at(offset) if area.kind in INNER), None)
            for offset in (self.start, self.end)
        )
        is_confined = any(area and area.kind is not AreaKind.INLINE_NOTE for area in (first, last))
        if (is_confined and first is not last) or (self.chapter.is_settings and not first):
            hint = "Select within one cell, or within one paragraph of the abstract."
            raise UsageError("this text is not written in one piece", hint)
        return first if first is last else None

    @cached_property
    def _excerpt(self) -> Excerpt | None:
        """What holds the passage and is read by itself. `[words]{lang=en}` is such a thing too."""
        if self._area:
            return Excerpt.of_lines(self.chapter.text, self._area.spans)
        for found in _BRACKETED.finditer(self.chapter.prose):
            if found.start(1) <= self.start and self.end <= found.end(1):
                return Excerpt.of_lines(self.chapter.text, [found.span(1)])
        return None

    def _alone(self) -> "Passage":
        """Return the passage in a text that has only its excerpt."""
        if (excerpt := self._excerpt) is None:
            return self
        span = map(excerpt.position, (self.start, self.end))
        return Passage(scan(TextFile(self.chapter.file.path, excerpt.text)), *span)

    @property
    def text(self) -> str:
        return (self._excerpt and self._excerpt.between(self.start, self.end)) or (
            self.chapter.text[self.start : self.end]
        )

    def whole(self) -> "Passage":
        """Return the passage, widened so that it cuts no word or markup in two."""
        alone = self._alone()
        start, end = rewriting.whole_span(alone.chapter, alone.start, alone.end)
        if self._excerpt:
            start, end = self._excerpt.offsets[start], self._excerpt.offsets[end]
        return Passage(self.chapter, start, end)

    def rewritten(self, instruction: str, author: Author) -> str:
        """Return a model's words for a `whole` passage. Raises BadAnswer if they are refused."""
        alone = self._alone()
        return rewriting.edit(alone.chapter, (alone.start, alone.end), instruction, author)

    def replaced(self, text: str) -> str:
        """Return the file's text with these words in the passage's place."""
        kind = self._area.kind if self._area else None
        if kind is AreaKind.VALUE:
            return self._replaced_in_yaml(text)
        if kind:  # a line end would end the cell, and a blank line the note
            text = re.sub(r"\s*\n\s*" if kind is AreaKind.CELL else r"\s*\n\s*\n\s*", " ", text)
        edits = [Edit(self.start, self.end, text)]
        is_cell = kind is AreaKind.CELL
        return edit_chapter(
            self.chapter, confine_to_cells(self.chapter, edits) if is_cell else edits
        )

    def _replaced_in_yaml(self, text: str) -> str:
        """Put the words in as they are if YAML then reads them so. Else quote the value anew."""
        old, values = self.chapter.text, (s for b in self.chapter.metadata for s in b.printed)
        first, last = next(span for span in values if span[0] <= self.start <= span[1])
        before, after = old[first : self.start], old[self.end : last]
        line = old[old.rfind("\n", 0, self.start) + 1 : self.start]
        indent = line[: len(line) - len(line.lstrip())] + "  " * ("\n" not in before)
        value = before + re.sub(r"\n(?=.)", "\n" + indent, text) + after
        if _GAP not in (frame := _read_value(before + _GAP + after)):
            raise UsageError("this setting cannot be changed in place", "Change it in your editor.")
        wanted = frame.replace(_GAP, text)
        if _words_of(_read_value(value)) != _words_of(wanted):
            value = json.dumps(wanted, ensure_ascii=False) + "\n" * value.endswith("\n")
        return old[:first] + value + old[last:]


def _words_of(value: str) -> list[list[str]]:
    """Return each paragraph's words, without the signs that YAML may have read as escapes."""
    return [part.split() for part in value.translate(_ESCAPES).strip().split("\n\n")]


def _read_value(written: str) -> str:
    try:
        read = yaml.load(f"value: {written}", yaml.BaseLoader)
    except yaml.YAMLError:
        return ""
    return read["value"] if len(read) == 1 and isinstance(read["value"], str) else ""

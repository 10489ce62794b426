"""The writer's `rules` and ignore comments, applied to diagnostics."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic
from thesis_cite.core.regex import regex
from thesis_cite.core.settings import Rules
from thesis_cite.markdown.syntax import Syntax
from thesis_cite.markdown.verbatim import paragraph_at

_ITEM = regex(r"(?m)^[ \t]*(?:[-+*]|\d+[.)]) ")
_IGNORE = regex(r"<!--\s*thesis-cite:\s*ignore\s+([\w\s,-]*?)\s*-->")


def apply_rules(
    diagnostics: Iterable[Diagnostic], chapters: Sequence[Syntax], rules: Rules
) -> tuple[Diagnostic, ...]:
    """Drop or grade each diagnostic, and sort them. Keep one for each code and place."""
    order = {chapter.file.name: index for index, chapter in enumerate(chapters)}
    silenced = {entry for chapter in chapters for entry in silenced_lines(chapter)}
    kept: dict[object, Diagnostic] = {}
    for index, diagnostic in enumerate(diagnostics):
        code = diagnostic.code
        severity = rules.get(code, code.severity)
        is_ignored = (diagnostic.file, diagnostic.line, code) in silenced or (
            not diagnostic.line and code in _ignored_codes(diagnostic.place.excerpt)
        )
        if code.adjustable and (is_ignored or not severity):
            continue
        in_text = diagnostic.file in order and diagnostic.column
        key = (code, diagnostic.place) if in_text else index
        kept.setdefault(key, replace(diagnostic, adjusted=severity))

    def position(d: Diagnostic) -> tuple[int, str, int, int]:
        return order.get(d.file or "", len(order)), d.file or "", d.line or 0, d.column or 0

    return tuple(sorted(kept.values(), key=position))


def _ignored_codes(text: str) -> set[str]:
    return {code for match in _IGNORE.finditer(text) for code in re.split(r"[\s,]+", match[1])}


def silenced_lines(chapter: Syntax) -> Iterator[tuple[str, int, Code]]:
    """Yield the file, the line and the code of all that the chapter's comments ignore."""
    text = chapter.text
    for comment_start, comment_end in chapter.spans.comments:
        if not (codes := _ignored_codes(text[comment_start:comment_end])):
            continue
        start, end = paragraph_at(text, comment_start)
        if not _IGNORE.sub("", text[start:end]).strip():
            # A comment that stands alone speaks for the paragraph below it.
            end = paragraph_at(text, len(text) - len(text[end:].lstrip()))[1]
        else:  # In a list without blank lines, each item is a paragraph.
            items = [item.start() for item in _ITEM.finditer(text, start, end)]
            start = max([start, *(item for item in items if item <= comment_start)])
            end = min([end, *(item - 1 for item in items if item > comment_start)])
        first, last = (chapter.file.place(offset).line or 0 for offset in (start, end))
        for code in Code:
            if code in codes:
                yield from ((chapter.file.name, line, code) for line in range(first, last + 1))

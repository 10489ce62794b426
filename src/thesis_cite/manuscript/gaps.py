"""Where pandoc needs a blank line that the writer left out: above a heading or a list."""

import re
from collections.abc import Iterator
from itertools import accumulate

from thesis_cite.manuscript.chapter import Chapter
from thesis_cite.manuscript.edits import Edit
from thesis_cite.manuscript.keys import QUOTE_MARKS
from thesis_cite.manuscript.masking import LIST_MARKER, blank
from thesis_cite.manuscript.notes import HEADING
from thesis_cite.manuscript.openers import RULE, opens_heading, opens_list
from thesis_cite.manuscript.tables import find_tables

_QUOTE = re.compile(QUOTE_MARKS)
_CANDIDATE = re.compile(r"\S[ \t]*\n[ \t>]*(?:#+|[-+*]|\d+[.)])[ \t]")
_ENVIRONMENT = re.compile(r"(?s)\\begin\{([^{}]+)\}.{0,20000}?\\end\{\1\}")
_LOOKAHEAD = 40


def chapter_gaps(chapter: Chapter) -> Iterator[Edit]:
    """Outside its footnotes."""
    others = [(block.start, block.end) for block in chapter.blocks]
    others += [(definition.start, definition.end) for definition in chapter.notes.definitions]
    return missing_gaps(blank(chapter.prose, others))


def missing_gaps(prose: str) -> Iterator[Edit]:
    """`prose` is markdown with its code blanked."""
    if not _CANDIDATE.search(prose):
        return
    rigid = [(start, end) for start, end, _ in find_tables(prose)]
    written = blank(prose, [*rigid, *(m.span() for m in _ENVIRONMENT.finditer(prose))]).split("\n")
    lines = [_QUOTE.sub("", line, count=1) for line in written]
    starts = accumulate((len(line) + 1 for line in written), initial=0)
    # In a list, pandoc needs no gap above an item, and one would space out the whole list.
    in_list = False
    above = ""
    for index, (line, start) in enumerate(zip(lines, starts, strict=False)):
        quote = written[index].removesuffix(line).rstrip()
        gap = Edit(start, start, f"{quote}\n")
        if not above.strip() or HEADING.match(above):
            if line.strip():
                is_item = LIST_MARKER.match(line.lstrip()) and not RULE.match(line)
                in_list = bool(is_item) or (in_list and line[0] in " \t\0")
        elif opens_heading(above, line):
            in_list = False
            yield gap
        elif not in_list and opens_list(above, line, lines[index + 1 : index + _LOOKAHEAD]):
            in_list = True
            yield gap
        above = line

"""Changes that pandoc needs in order to read a chapter as its writer meant it."""

import re
from collections.abc import Iterator
from itertools import accumulate

from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic
from thesis_cite.core.regex import regex
from thesis_cite.markdown.edits import Edit
from thesis_cite.markdown.links import false_definitions
from thesis_cite.markdown.notes import HEADING
from thesis_cite.markdown.patterns import QUOTE_MARKS, RULE, opens_heading, opens_list
from thesis_cite.markdown.syntax import Mend, Syntax
from thesis_cite.markdown.tables import find_tables
from thesis_cite.markdown.verbatim import LIST_MARKER, blank

_ROW_OF_HASHES = regex(r"(?m)^[ \t>]*(#{3,})[ \t#]*$")
_DIV_FENCE = regex(r"(?m)^[ \t>]*:{3,}[ \t]*(?P<attributes>[^:\s].*)?$")
_HIDES = regex(r"\b(?:content-visible|hidden)\b")
# In `so~\cite[p.~3]{a}`, pandoc would take all between the two ties for a subscript.
_TIE = regex(r"(?<![\\~])~(?=\\[a-zA-Z]*(?:[Cc]ite|ref)[a-z]*\*?[\[{])")


def mend_slips(chapter: Syntax) -> Iterator[Mend]:
    """Mend ordinary text that pandoc takes for markup, and would hide."""
    prose = chapter.prose
    for tie in _TIE.finditer(prose) if "~\\" in prose else ():
        yield Mend(*tie.span(), "\xa0")
    for colon in false_definitions(chapter):
        yield Mend(colon, colon + 1, ":", literal=True)
    for row in _ROW_OF_HASHES.finditer(prose) if "###" in prose else ():
        yield Mend(*row.span(1), row[1], literal=True)
    for start in chapter.spans.open_comments:
        message = "this comment is not closed, so it would take in the text below it"
        hint = "End it with -->. A comment cannot hold another."
        fault = Diagnostic(Code.LOST_CONTENT, chapter.file.place(start), message, hint)
        yield Mend(start, start + len("<!--"), "<!--", literal=True, fault=fault)
    for start, end in chapter.spans.comments:
        opener, body = chapter.text[start : start + 4], chapter.text[start + 4 : end]
        if opener == "<!--" and re.search(r"\w", body.rpartition("<!--")[0]):
            message = "this comment runs on to the end of the next one"
            hint = "End it with -->, or take out the second <!-- if all of it is a comment."
            fault = Diagnostic(Code.RUN_ON_COMMENT, chapter.file.place(start, end), message, hint)
            yield Mend(start, start, "", fault=fault)
    yield from _open_hidden_divs(chapter)


def _open_hidden_divs(chapter: Syntax) -> Iterator[Mend]:
    """Pandoc closes a div at the end of the document, so one that is hidden hides all the rest."""
    opened = []
    for fence in _DIV_FENCE.finditer(chapter.prose) if ":::" in chapter.prose else ():
        if fence["attributes"]:
            opened.append(fence)
        elif opened:
            opened.pop()
    for fence in opened:
        if _HIDES.search(fence["attributes"]):
            message = "this div is not closed, so it would hide all the text below it"
            place = chapter.file.place(*fence.span())
            fault = Diagnostic(Code.LOST_CONTENT, place, message, "End it with a line of :::.")
            yield Mend(*fence.span(), fence[0], literal=True, fault=fault)


_QUOTE = regex(QUOTE_MARKS)
_CANDIDATE = regex(r"\n(?<!\n\n)[ \t>]*(?:#+|[-+*]|\d+[.)])[ \t]")
_ENVIRONMENT = regex(r"(?s)\\begin\{([^{}]+)\}.{0,20000}?\\end\{\1\}")
_LOOKAHEAD = 40


def chapter_gaps(chapter: Syntax) -> Iterator[Edit]:
    """Outside its footnotes."""
    others = [(block.start, block.end) for block in chapter.metadata]
    others += [(definition.start, definition.end) for definition in chapter.notes.definitions]
    return missing_gaps(blank(chapter.prose, others))


def missing_gaps(prose: str) -> Iterator[Edit]:
    """Add the blank line that pandoc needs above a heading or a list. `prose` has code blanked."""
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

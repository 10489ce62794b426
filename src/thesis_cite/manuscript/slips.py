"""Ordinary text that pandoc takes for markup, and would hide."""

import re
from collections.abc import Iterator

from thesis_cite.diagnostics import Code, Diagnostic
from thesis_cite.manuscript.chapter import Chapter
from thesis_cite.manuscript.links import false_definitions
from thesis_cite.manuscript.mends import Mend

_ROW_OF_HASHES = re.compile(r"(?m)^[ \t>]*(#{3,})[ \t#]*$")
_DIV_FENCE = re.compile(r"(?m)^[ \t>]*:{3,}[ \t]*(?P<attributes>[^:\s].*)?$")
_HIDES = re.compile(r"\b(?:content-visible|hidden)\b")


def mend_slips(chapter: Chapter) -> Iterator[Mend]:
    prose = chapter.prose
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
        if re.search(r"\w", chapter.text[start + 4 : end].rpartition("<!--")[0]):
            message = "this comment runs on to the end of the next one"
            hint = "End it with -->, or take out the second <!-- if all of it is a comment."
            fault = Diagnostic(Code.RUN_ON_COMMENT, chapter.file.place(start), message, hint)
            yield Mend(start, start, "", fault=fault)
    yield from _open_hidden_divs(chapter)


def _open_hidden_divs(chapter: Chapter) -> Iterator[Mend]:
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
            place = chapter.file.place(fence.start())
            fault = Diagnostic(Code.LOST_CONTENT, place, message, "End it with a line of :::.")
            yield Mend(*fence.span(), fence[0], literal=True, fault=fault)

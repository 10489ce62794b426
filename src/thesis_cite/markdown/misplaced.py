"""Markers in places that pandoc does not read as text, where the writer meant to cite."""

import re
from collections.abc import Container, Iterator

from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic
from thesis_cite.core.regex import regex
from thesis_cite.markdown.cells import is_cell
from thesis_cite.markdown.patterns import LINK_DEFINED, PANDOC_KEY
from thesis_cite.markdown.syntax import Syntax

_MARKER = regex(
    rf"[<{{][^<>{{}}\n]{{0,40}}?\b(?P<id>cite_(?:\d+|MISSING))\b[^<>{{}}\n]*[>}}]"
    rf"|(?<![\w/@])@(?P<key>{PANDOC_KEY})"
    r"|\\\w*[cC]ite\w*\*?(?:\[[^\]]*\])*\{\s*(?P<tex>[^\s,{}]+)"
)
_QUOTED = r"""(?:"[^"]{0,2000}"|'[^']{0,2000}')"""
_ATTRIBUTE = regex(
    rf"(?<![\w-])(?=[\w-]++=)(?P<name>[\w-]*(?:alt|title|name|cap|caption|href|src))=({_QUOTED})"
    rf"|\]\([^\n\"']*\s({_QUOTED})(?=\s*\))"
    rf"|(?m:^ {{0,3}}\[[^\]\[^]+\]: *\S+\s+({_QUOTED}|\(.*\)) *$)"
)
_SHORT_CAPTION = regex(r"\w+-scap|short-caption")
_COMMAND = regex(r"\\[A-Za-z]+")
_WORD = regex(r"""[*_"“„'(]*[^\W\d_]+(?:[-’'][^\W\d_]+)*[*_"”“').,;:!?]*""")
# An assignment, a call or a shell's prompt at the start of a line.
_STATEMENT = regex(r"\s*(?:[\w.]+\s*(?:=|<-)\s|[\w.]+\(|[$#] |[\w-]+: )")


def find_misplaced_markers(chapter: Syntax, known: Container[str]) -> Iterator[Diagnostic]:
    def report(text: str, start: int, end: int, place: str, hint: str) -> Iterator[Diagnostic]:
        for marker in _MARKER.finditer(text, start, end):
            key = marker[marker.lastgroup or 0]
            if marker["id"] or key in known or place.endswith(" name"):
                message = f"{key} is not cited, because it stands {place}"
                at = chapter.file.place(*marker.span())
                yield Diagnostic(Code.MALFORMED_CITATION, at, message, hint)

    text = chapter.text
    fences = (f for f in chapter.spans.fences if not is_cell(text[f.info : f.body]))
    infos = (found for f in fences for found in _ATTRIBUTE.finditer(text, f.info, f.body))
    prose = chapter.prose
    has_attributes = any(s in prose for s in ('="', "='", "](")) or LINK_DEFINED.search(prose)
    for found in (*_ATTRIBUTE.finditer(prose if has_attributes else ""), *infos):
        place = f"in the attribute {found['name']}" if found["name"] else "in a title"
        hint, span = "Move it into the caption or the text.", found.span(found.lastindex or 0)
        if found["name"] == "name":
            hint = "Write the name as a heading inside the div."
        yield from (faults := list(report(text, *span, place, hint)))
        is_short = _SHORT_CAPTION.fullmatch(found["name"] or "") and not faults
        if command := is_short and _COMMAND.search(prose, *span):
            message = f"{command[0]} would be printed as it is, because it stands {place}"
            at = chapter.file.place(*command.span())
            yield Diagnostic(Code.UNSUPPORTED_MARKUP, at, message, "Write it out in words.")

    # Finding the blocks takes time, and few chapters have a marker in indented code.
    is_suspect = any(_MARKER.search(text, *line) for line in chapter.spans.indented)
    indented = dict(chapter.spans.indented)
    for start, end in (block.span for block in chapter.blocks) if is_suspect else ():
        if start in indented and _is_prose(_MARKER.sub("", text[start:end]).lstrip("> ")):
            hint = "Take the indent out. To show code, put it between lines of ```."
            yield from report(text, start, end, "in an indented paragraph, which is code", hint)


def _is_prose(text: str) -> bool:
    pieces = [piece for piece in text.split() if re.search(r"\w", piece)]
    words = [piece for piece in pieces if _WORD.fullmatch(piece)]
    is_sentence = len(words) > 3 or bool(words and re.search(r"[.!?;]\W*$", text))
    return is_sentence and 2 * len(words) >= len(pieces) and not _STATEMENT.match(text)

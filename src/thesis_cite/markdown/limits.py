"""Text that would make pandoc's reader run for hours: defused where that is safe, else refused."""

import contextlib
import re
from collections.abc import Iterator, Sequence

from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic, InputError, Place, over_limit
from thesis_cite.core.regex import regex
from thesis_cite.markdown.patterns import ANY_MARK
from thesis_cite.markdown.syntax import Syntax

MAX_CHARACTERS = 20_000_000
MAX_NESTED_BLOCKS = 50
MAX_NESTED_INLINES = 8
MAX_OPEN_QUOTES = 16

# Each bracket that is open doubles the reader's time. Up to so many cost next to nothing.
_HARMLESS_BRACKETS = 4
_PARAGRAPH_END = regex(rf"\n(?=[ \t>]*(?:\n|\||(?:[-+*]|\d+[.)]) |{ANY_MARK}:))")
_BRACKET = regex(r"\\.|[\[\]]")
_ANGLE = regex(r"\\.|<")
# A marker with a locator or a second key. Each costs the reader a look at all that follows.
_NO_TAG = regex(r"<(?<!\\<)(?<!\]\(<)(?<!\]: <)(?=cite_\d+[,;] [^<>\n]*>)")
_SPAN = regex(r"(?i)\\.|(?P<opens><span\b)|(?P<closes></span>)")
_QUOTE = regex(r"""\\.|(?<![^\s(])(?P<opens>["'“‘])(?=[^\s\d])|(?<=\S)(?P<closes>["'”’“‘])""")
_DIV = regex(r"(?im)(?P<opens>^:{3,} *[^:\s]|<div\b)|(?P<closes>^:{3,} *$|</div>)")
_LINE_OPENERS = regex(r"(?m)^([ \t]*+)((?>(?:(?:>|[-+*] |\d+[.)] )[ \t]*+)+))(?![-*\s]*$)")


def unmatched_brackets(text: str) -> Iterator[int]:
    """The offsets of `[` and `<` that open nothing, but whose end the reader would search for."""
    yield from (marker.start() for marker in _NO_TAG.finditer(text))
    for start, end in _paragraphs(text):
        if text.count("[", start, end) > _HARMLESS_BRACKETS:
            unclosed, deepest = _brackets(text, start, end)
            yield from unclosed if len(unclosed) + deepest > _HARMLESS_BRACKETS else ()
        tail = max(start, text.rfind(">", start, end))
        if text.find("<", tail, end) >= 0:
            yield from (m.start() for m in _ANGLE.finditer(text, tail, end) if m[0] == "<")


def refuse_excess(chapters: Sequence[Syntax]) -> None:
    """Raises InputError with the first excess in each file."""
    total = 0
    for chapter in chapters:
        if (total := total + len(chapter.text)) > MAX_CHARACTERS:
            message = f"with this file, the manuscript has over {MAX_CHARACTERS:,} characters"
            raise over_limit(chapter.file.place(0), message, "Build it in volumes.")
    faults = [
        Diagnostic(Code.OVER_LIMIT, chapter.file.place(excess[0]), *excess[1:])
        for chapter in chapters
        if (excess := next(_excesses(chapter.prose), None))
    ]
    if faults:
        raise InputError(*faults)


@contextlib.contextmanager
def depth_limited() -> Iterator[None]:
    """For nesting that only the parse shows, and for a filter's input that is in no file."""
    try:
        yield
    except RecursionError:
        raise over_limit(Place(), *_TOO_DEEP) from None


_TOO_DEEP = (
    f"lists, quotations or divs are nested more than {MAX_NESTED_BLOCKS} deep",
    "Close the inner ones, or put the passage in a code block.",
)


def _excesses(text: str) -> Iterator[tuple[int, str, str]]:
    """Each with its offset, message and hint."""
    has_many = text.count(":::") + len(re.findall("<(?i:div)", text)) > MAX_NESTED_BLOCKS
    divs = _deeper_than(MAX_NESTED_BLOCKS, _DIV, text, 0, len(text)) if has_many else None
    for offset in (_deep_line(text), divs):
        if offset is not None:
            yield offset, *_TOO_DEEP
    for start, end in _paragraphs(text):
        paragraph = text[start:end]
        if paragraph.count("[") > MAX_NESTED_INLINES < _brackets(text, start, end)[1]:
            message = f"brackets are nested more than {MAX_NESTED_INLINES} deep in this paragraph"
            yield text.index("[", start), message, "Write them as \\[, or put them in backticks."
        for pattern, signs, most, things in (
            (_SPAN, "<", MAX_NESTED_INLINES, "<span> tags"),
            (_QUOTE, "\"'“‘", MAX_OPEN_QUOTES, "quotation marks"),
        ):
            if sum(map(paragraph.count, signs)) > most and (
                offset := _deeper_than(most, pattern, text, start, end)
            ):
                hint = "Close them, or put a backslash before each."
                yield offset, f"more than {most} {things} are open here", hint


def _paragraphs(text: str) -> Iterator[tuple[int, int]]:
    """List items and table rows count as paragraphs: the reader takes them one by one."""
    start = 0
    for end in [*(match.start() for match in _PARAGRAPH_END.finditer(text)), len(text)]:
        if end > start:
            yield start, end
        start = end + 1


def _brackets(text: str, start: int, end: int) -> tuple[list[int], int]:
    """The offsets of those that stay open, and how deep the closed ones nest."""
    opened: list[tuple[int, int]] = []
    deepest = 0
    for match in _BRACKET.finditer(text, start, end):
        if match[0] == "[":
            opened.append((match.start(), 1))
        elif match[0] == "]" and opened:
            depth = opened.pop()[1]
            deepest = max(deepest, depth)
            if opened:
                opened[-1] = (opened[-1][0], max(opened[-1][1], depth + 1))
    return [offset for offset, _ in opened], deepest


def _deeper_than(
    most: int, pattern: re.Pattern[str], text: str, start: int, end: int
) -> int | None:
    depth = 0
    for match in pattern.finditer(text, start, end):
        depth = max(0, depth + bool(match["opens"]) - bool(match["closes"]))
        if depth > most:
            return match.start()
    return None


def _deep_line(text: str) -> int | None:
    indents: list[int] = []
    for match in _LINE_OPENERS.finditer(text):
        indent = len(match[1].expandtabs(4))
        indents = [*(outer for outer in indents if outer < indent), indent]
        if len(indents) - 1 + len(re.findall(r">|[^\s>]+", match[2])) > MAX_NESTED_BLOCKS:
            return match.end(1)
    return None

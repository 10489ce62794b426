"""Where a markdown file holds code, comments, math and metadata.

These spans are a guess at what pandoc will not read as markdown. A build checks what is found
outside them against pandoc's parse. But they alone decide what is a footnote's definition, and
which text a command may change.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from thesis_cite.core.regex import regex
from thesis_cite.markdown.patterns import ANY_MARK, QUOTE_MARKS

Span = tuple[int, int]

LIST_MARKER = regex(r"(?:[-+*:~]|\(?(?:\d+|[a-zA-Z#]|[ivxlc]+|[IVXLC]+|@[\w-]*)[.)])(?: {1,4}|$)")
#: What follows the fence of a Quarto or R Markdown cell, and a line of the cell's options.
CELL = regex(r"\{(?P<engine>[A-Za-z][\w:-]*)(?P<options>[\s,].*)?\}(?P<argument>.*)")
CELL_OPTION = regex(r"[ \t>]*(?:#|//|--|%%)\| ?(.*)")
#: What follows the fence of one of bookdown's blocks, which look like cells but hold text.
TEXT_BLOCK = regex(
    r"\{(?P<engine>theorem|lemma|corollary|proposition|conjecture|definition|example|exercise"
    r"|hypothesis|proof|remark|solution|block2?|asis)(?P<options>[\s,].*)?\}"
)
_NOTE_OPENER = regex(f"{ANY_MARK}:")
_TABLE_RULE = regex(r"\s*-+(?: +-+)+\s*$")
_OPENER = regex(
    r"^(?P<dashes>---[ \t]*\n(?=[ \t]*\S))"
    r"|^[ \t>]*(?:(?:[-+*]|\d+[.)]) +)?"
    r"(?P<fence>`{3,}(?=[^`\n]*$|\{\w+[ ,].*\}[ \t]*$)|~{3,})(?P<info>.*)$"
    rf"|^(?P<indented>{QUOTE_MARKS}(?: {{4}}|\t|(?<= ) {{3}}))"
    r"|^\[@(?P<alias>[^\s\[\]]+)\]:[ \t]+(?P<key>(?:[a-z]+:|10\.\d{4})\S+)[ \t]*$"
    r"|\{>>(?s:(?!\{>>).)*?<<\}"  # passed over: no sign in it opens anything
    r"|(?P<percents>%{2,})"
    r"|(?P<verb>\\verb\*?(?P<bar>[^\w\s*]).*?(?P=bar))"
    r"|\\begin\{(?:(?P<verbatim>[Vv]erbatim|lstlisting|minted)|(?P<tex>(?!landscape)\w+\*?))\}"
    r"|\\[^\n]|(?P<ticks>`+)|(?P<comment><!--)|(?P<dollars>\$\$?)"
    r"|<(?P<tag>(?i:pre|code|script|style))\b[^<>]*>",
    re.MULTILINE,
)
# An `_OPENER` starts at one of these, or behind the line end.
_SIGN = regex(r"[\n\\`<$%{]")
_INLINE_MATH = regex(r"(?![\s$])(?>\\.|`(?:r|\{\w+\}) [^`]*`|[^$\\])*?(?<!\s)\$(?!\d)", re.DOTALL)
_BLANK_LINE = regex(r"\n[ \t>]*\n")
# Inline code and math also end with their list item or their row.
_BLOCK_END = regex(rf"\n[ \t>]*(?:\n|(?:[-+*|]|\d+[.)]) |{ANY_MARK}:)")

# Obsidian's comment stands between two `%%`. Each of these matches at a sign that may be another.
_CLOSES_REMARK = r"(?<!\\)%%(?:%(?!%))?"
_ARITHMETIC = regex(r"(?<=\d)%%(?![^\W\d])|(?<=[\d)] )%% [\d(]")
_RULE_OF_PERCENTS = regex(r"(?m)^%{4,}[ \t]*$")
_AFTER_NUMBER = regex(r"(?:(?<=\d)|(?<=\d\s))%")
_NO_OPENER = regex(
    r"(?:(?<=[\d)\]] )|(?<=\b[a-z] ))%% (?:[\d(]|[a-z]\b)|(?<=\d)%%\d"  # R's operator
    r"""|(?<=(?<![^\s(])["'“„‘«])%|%% (?:operator|sign)\b|%{4}"""  # a format, a mention, a rule
)
_NO_CLOSER = regex(r"""(?:(?<=[\s(])|(?<=[\s(]["'“„‘«]))%%\w""")


class Alias(NamedTuple):
    """Manubot's line `[@name]: doi:…`, which gives a key another name."""

    name: str
    key: str
    span: Span


class Fence(NamedTuple):
    """The offsets of a fenced block's opener, its language and options, its code and its end."""

    start: int
    info: int
    body: int
    end: int


class Excerpt(NamedTuple):
    """Text that pandoc reads as one, such as a cell, with the file's offset of each character."""

    text: str
    offsets: Sequence[int]
    """One more than there are characters: the last is the end."""

    @classmethod
    def of_lines(cls, text: str, lines: Sequence[Span]) -> "Excerpt":
        offsets = [offset for start, end in lines for offset in range(start, end + 1)]
        return cls("\n".join(text[start:end] for start, end in lines), offsets)

    def position(self, offset: int) -> int:
        """Return the index in `text` of an offset in the file."""
        return bisect_left(self.offsets, offset)

    def between(self, start: int, end: int) -> str:
        """Return the text between two offsets of the file."""
        return self.text[self.position(start) : self.position(end)]

    def spans(self, first: int, last: int) -> Iterator[Span]:
        """Yield where each line between two indexes of `text` stands in the file."""
        for line in re.compile(".+").finditer(self.text, first, last):
            yield self.offsets[line.start()], self.offsets[line.end()]


class Region(NamedTuple):
    """A table or a YAML block. Pandoc reads each of its cells or values by itself."""

    start: int
    end: int
    parts: Iterable[Sequence[Span]]
    """The lines of each part."""


def value_lines(text: str, start: int, end: int) -> list[Span]:
    """Return the lines of a YAML value, without their indent and the sign that opens a block."""
    lines = re.compile(r"(?m)(?:^[ \t]*|(?:[|>][-+\d]*[ \t]*$)?)(.*)\n?").finditer(text, start, end)
    return [line.span(1) for line in lines]


@dataclass
class Spans:
    code: list[Span] = field(default_factory=list)
    comments: list[Span] = field(default_factory=list)
    raw: list[Span] = field(default_factory=list)
    """Math, and code marked for a format: printed, but not read as markdown."""
    rules: list[int] = field(default_factory=list)
    """The ends of `---` lines that pandoc would take for the start of metadata or a table."""
    fences: list[Fence] = field(default_factory=list)
    indented: list[Span] = field(default_factory=list)
    """The lines that are code only because of their indent."""
    open_comments: list[int] = field(default_factory=list)
    """Each `<!--` that nothing closes, or only the end of a later paragraph's comment."""
    remarks: list[Span] = field(default_factory=list)
    """Those of the `comments` that pandoc does not know as such: Obsidian's, and alias lines."""
    doubtful_remarks: list[Span] = field(default_factory=list)
    """Each pair of `%%` that may be no comment, and each single one with what it may hide."""
    aliases: list[Alias] = field(default_factory=list)
    text_blocks: list[Fence] = field(default_factory=list)
    """Only their two fences are `code`."""

    def add_region(self, text: str, region: Region) -> None:
        """Add the spans of each part, line by line: other parts may stand between two lines."""
        for excerpt in (Excerpt.of_lines(text, lines) for lines in region.parts):
            own = find_spans(excerpt.text)
            for ours, found in zip(self._lists, own._lists, strict=True):
                ours += (line for span in found for line in excerpt.spans(*span))
            self.open_comments += (excerpt.offsets[index] for index in own.open_comments)
        for ours in self._lists:
            ours.sort()

    @property
    def _lists(self) -> tuple[list[Span], ...]:
        return self.code, self.comments, self.raw, self.remarks, self.doubtful_remarks


def find_spans(
    text: str,
    read_metadata: Callable[[int], Region | None] = lambda _: None,
    tables: Iterable[Region] = (),
) -> Spans:
    """Scan a text. `read_metadata` is asked about each `---` line that may open a YAML block."""
    spans = Spans()
    ahead = sorted(tables, key=lambda table: -table.start)
    indented = dict(_indented_code(text))
    unclosed: set[str] = set()

    def find(pattern: str, start: int) -> int | None:
        # Remembering a failed search keeps many unclosed openers from costing quadratic time.
        match = None if pattern in unclosed else re.compile(pattern).search(text, start)
        if match is None:
            unclosed.add(pattern)
        return match.end() if match else None

    position = limit = tex_end = doubt_end = 0
    closers: set[int] = set()
    singles: list[int] = []
    while match := _next_opener(text, position):
        while ahead and (ahead[-1].start < position or ahead[-1].end <= match.start()):
            ahead.pop()
        if ahead and ahead[-1].start <= match.start() and ahead[-1].start not in indented:
            position = ahead[-1].end
            spans.add_region(text, ahead.pop())
            continue
        start, position = match.span()
        end: int | None = None
        kind = spans.code
        if match["dashes"]:
            if start == 0 or re.search(r"(?:^|\n)[ \t]*\n\Z", text[max(0, start - 80) : start]):
                if metadata := read_metadata(start):
                    spans.add_region(text, metadata)
                    position = metadata.end
                else:
                    spans.rules.append(position)
        elif start in indented:
            end = indented[start]
            spans.indented.append((start, end))
        elif match["fence"] and position in closers:
            start, end = match.start("fence"), position
        elif fence := match["fence"]:
            start = match.start("fence")
            end = find(rf"(?m)^[ \t>]*{fence}{fence[0]}*[ \t]*$", position)
            kind = spans.raw if match["info"].strip().startswith("{=") else kind
            found = [Fence(start, match.start("info"), position + 1, end)] if end else []
            if end and TEXT_BLOCK.fullmatch(match["info"].strip()):
                spans.text_blocks += found
                closers.add(end)
                end = position
            else:
                spans.fences += found
        elif match["alias"]:
            end, kind = position, spans.comments
            spans.remarks.append((start, end))
            spans.aliases.append(Alias(match["alias"], match["key"], (start, end)))
        elif match["percents"]:
            if start >= doubt_end and not _RULE_OF_PERCENTS.match(text, start):
                end, kind = find(_CLOSES_REMARK, position), spans.comments
                if not (end and _are_paired(text, start, end, in_tex=start < tex_end)):
                    # TeX has comments of its own, and an address has escapes.
                    singles += [] if start < tex_end or _in_address(text, start) else [start]
                    end = None
                elif _is_doubtful(text, start, end) or _in_address(text, start):
                    spans.doubtful_remarks.append((start, doubt_end := end))
                    continue
                else:
                    spans.remarks.append((start, end))
        elif name := match["tex"]:
            if start >= tex_end:
                tex_end = find(re.escape(f"\\end{{{name}}}"), position) or 0
        elif match["verb"]:
            end = position
        elif name := match["verbatim"]:
            end = find(rf"\\end\{{{name}\}}", position)
        elif match["comment"]:
            end, kind = find("-->", position), spans.comments
            if end is None or _BLANK_LINE.search(text, position, text.rfind("<!--", start, end)):
                spans.open_comments.append(start)
                end = None
        elif tag := match["tag"]:
            end = find(f"(?i)</{tag}>", position)
        elif match["dollars"] == "$$":
            end, kind = find(r"\$\$", position), spans.raw
            end = None if end and _BLANK_LINE.search(text, position, end) else end
        elif match["ticks"] or match["dollars"]:
            if limit < position:
                block = _BLOCK_END.search(text, position)
                limit = block.start() if block else len(text)
            if ticks := match["ticks"]:
                closer = re.compile(f"(?<!`){ticks}(?!`)").search(text, position, limit)
            else:
                closer = _INLINE_MATH.match(text, position, limit)
            end = closer.end() if closer else None
            kind = spans.raw if end and (not ticks or text.startswith("{=", end)) else kind
        if end is not None:
            kind.append((start, end))
            position = end
    if len(singles) != 1 or not _ARITHMETIC.match(text, singles[0]):
        spans.doubtful_remarks += _after_singles(text, singles)
        spans.doubtful_remarks.sort()
    return spans


def _next_opener(text: str, position: int) -> re.Match[str] | None:
    """Search from sign to sign, which is five times as fast as trying each character."""
    if match := _OPENER.match(text, position):
        return match
    for sign in _SIGN.finditer(text, position):
        if match := _OPENER.match(text, sign.start() + (sign[0] == "\n")):
            return match
    return None


def _after_singles(text: str, singles: Sequence[int]) -> Iterator[Span]:
    """Yield the text that each `%%` without a sure partner may hide. Two may still be a pair."""
    for index, start in enumerate(singles):
        if index % 2:
            yield start, line_end(text, start)
        elif index + 1 < len(singles):
            yield start, singles[index + 1]
        else:
            block = None if _opens_line(text, start) else _BLOCK_END.search(text, start)
            yield start, block.start() if block else len(text.rstrip("\n"))


def without_remarks(text: str) -> str:
    """Return text that is copied to another place, less what is or may be Obsidian's comment."""
    if "%%" not in text:
        return text
    spans = find_spans(text)
    return blank(text, [*spans.remarks, *spans.doubtful_remarks], "")


def _are_paired(text: str, start: int, end: int, *, in_tex: bool) -> bool:
    """Tell whether two `%%` belong together. Across blocks, they must open and end their lines."""
    if text.find("\n", start, end) < 0:
        return True
    if in_tex or not _BLOCK_END.search(text, start, end):
        return not in_tex
    return _opens_line(text, start) and not text[end : line_end(text, end)].strip()


def _is_doubtful(text: str, start: int, end: int) -> bool:
    """Tell whether two `%%` may as well be per cent signs, operators or two openers."""
    closer = end - 2
    opens_another = _opens_line(text, closer) and text[end : line_end(text, end)].strip()
    return bool(
        _NO_OPENER.match(text, start)
        or _NO_CLOSER.match(text, closer)
        or (_AFTER_NUMBER.match(text, start) and _AFTER_NUMBER.match(text, closer))
        or (opens_another and _opens_line(text, start))
    )


def _in_address(text: str, offset: int) -> bool:
    return bool(re.search(r"://[^\s<>()\[\]]*\Z", text[max(0, offset - 300) : offset]))


def _opens_line(text: str, offset: int) -> bool:
    return not text[text.rfind("\n", 0, offset) + 1 : offset].strip(" \t>")


def line_end(text: str, offset: int) -> int:
    return end if (end := text.find("\n", offset)) >= 0 else len(text)


def _indented_code(text: str) -> Iterator[Span]:
    """Lines indented four further than the list item or note that they stand in."""
    if "    " not in text and "\t" not in text:
        return
    indents = [0]
    offset, may_open, in_code = 0, True, False
    lines = text.split("\n")
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        start, offset = offset, offset + len(line) + 1
        unquoted = re.sub(QUOTE_MARKS, "", line, count=1).expandtabs(4)
        content = unquoted.lstrip(" ")
        if not content:
            may_open = True
            continue
        indent = len(unquoted) - len(content)
        marker = LIST_MARKER.match(content)
        note = _NOTE_OPENER.match(content)
        if may_open or in_code or marker or note:
            while indent < indents[-1]:
                indents.pop()
        is_table = _TABLE_RULE.match(following) and not in_code
        in_code = (may_open or in_code) and indent >= indents[-1] + 4 and not is_table
        if in_code:
            yield start, offset - 1
        elif marker or note:
            indents.append(indent + (marker.end() if marker else 4))
        may_open = content.startswith("#")


def blank(text: str, spans: Iterable[Span], filler: str = "\0") -> str:
    """The text at the same offsets and with the same lines, but with the spans filled by NULs."""
    parts = []
    position = 0
    for start, end in sorted(spans):
        start = max(start, position)
        hidden = "\n".join(filler * len(line) for line in text[start:end].split("\n"))
        parts += [text[position:start], hidden]
        position = max(position, end)
    return "".join([*parts, text[position:]])


def merged(spans: Iterable[Span]) -> list[Span]:
    """Return the spans in order, with one in place of those that touch or overlap."""
    result: list[Span] = []
    for start, end in sorted(spans):
        if result and start <= result[-1][1]:
            start, earlier = result.pop()
            end = max(end, earlier)
        result.append((start, end))
    return result


def uncovered(spans: Iterable[Span], start: int, end: int) -> Iterator[Span]:
    """Yield the stretches between two offsets that none of the spans covers."""
    for first, last in sorted(spans):
        if start < last and first < end:
            if start < first:
                yield start, first
            start = last
    if start < end:
        yield start, end


def without_spans(text: str, spans: Iterable[Span], start: int = 0, end: int | None = None) -> str:
    """Return the text between two offsets, less these spans."""
    left = uncovered(spans, start, len(text) if end is None else end)
    return "".join(text[first:last] for first, last in left)


def indent_at(text: str, offset: int) -> str:
    """Return what precedes each further line of a block that stands in a list or a quotation."""
    line = text[text.rfind("\n", 0, offset) + 1 : offset]
    opener = re.match(r"(?:[ \t>]|(?:[-+*:]|\d+[.)])(?= ))*", line)
    return (
        "    " if _NOTE_OPENER.match(line) else re.sub(r"[^>\t]", " ", opener[0] if opener else "")
    )


def continued(text: str, offset: int, blocks: str) -> str:
    """Return blocks as they are written at an offset: apart, but in the list or quotation there."""
    indent = indent_at(text, offset)
    line = text[text.rfind("\n", 0, offset) + 1 : offset]
    opens_item = len(line) == len(indent) and line != indent
    return ("\n\n" * (not opens_item) + blocks.strip("\n") + "\n\n").replace("\n", f"\n{indent}")


def paragraph_at(text: str, offset: int) -> tuple[int, int]:
    """Return the offsets of the lines around `offset` that no blank line parts."""
    start = offset
    while (start := text.rfind("\n", 0, start)) > 0:
        if not text[text.rfind("\n", 0, start) + 1 : start].strip():
            break
    after = re.compile(r"\n[ \t]*(?:\n|\Z)").search(text, offset)
    return start + 1, after.start() if after else len(text)

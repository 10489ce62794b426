"""The footnote marks and definitions of one file, as written."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from thesis_cite.core.regex import regex
from thesis_cite.markdown.patterns import (
    ANY_MARK,
    ITEM,
    MARK,
    QUOTE_MARKS,
    RULE,
    announces,
    opens_list,
    without_addresses,
)
from thesis_cite.markdown.verbatim import Span, blank, line_end

HEADING = regex(r"(?m)^(#{1,6})[ \t]+(.*?)[ \t#]*$")

_BULLET = r"(?:[-+*]|\d+[.)])[ \t]+"
_DEFINITION = regex(
    rf"(?m)^(?P<quote>{QUOTE_MARKS})(?P<indent>[ \t]*)(?P<bullet>(?:{_BULLET})?){MARK.pattern}:"
)
_ENDS_DEFINITION = regex(
    rf"#{{1,6}}[ \t]|:::|{RULE.pattern}| {{0,3}}(?:{ANY_MARK}|{_BULLET}{ANY_MARK}:)"
    r"|\[[^\]\[]+\]:[ \t]*\S+(?:[ \t]+[\"'(].*)?[ \t]*$"
)
_OTHER_BLOCK = regex(r"```|~~~|> |\|.*\||\+[-=:]{2}|!\[")
_TARGET = regex(
    r"\]\((?:[^()\s]|\([^()\s]*\))*(?: +\"[^\"\n]*\")?\)|<[a-z][a-z0-9+]+:[^\s<>]*>"
    r"""|(?<=\s)[\w-]++=(?:"[^"\n]*"|'[^'\n]*')|\\(?:url|href)\{[^}\n]*\}"""
    r"|(?m:^ {0,3}\[[^\]\[^]+\]:[ \t]*\S+$)"
)
NOTES_WORDS = (
    r"citations|(?:foot|end)?notes|fu(?:ß|ss)noten|endnoten|anmerkungen|zitate|zitationen|belege"
    r"|(?:einzel)?nachweise|quellenangaben"
)
_NOTES_TITLE = regex(rf"(?i)[*_]*(?:{NOTES_WORDS}):?[*_]*:?(?: *\{{[^}}]*\}})?")


class Within(Enum):
    """Outside text, `[^a-z]` need not be a mark. The binding decides."""

    TEXT = auto()
    MATH = auto()
    ADDRESS = auto()


@dataclass(frozen=True)
class Mark:
    label: str
    start: int
    end: int
    within: Within = Within.TEXT


@dataclass(frozen=True, eq=False)
class Definition:
    """`start` to `end` are whole lines, less the last line end."""

    mark: Mark
    start: int
    end: int
    prefix: str
    """What precedes each line where the definition stands in a quote or a list item."""
    unindented: tuple[int, ...] = ()
    """The starts of further lines that have no indent, and so may be meant as the main text."""

    @property
    def label(self) -> str:
        return self.mark.label

    @property
    def body_start(self) -> int:
        return self.mark.end + 1

    def dedent(self, written: str) -> str:
        """The note's own markdown, from the text between `body_start` and `end`."""
        first, *rest = written.split("\n")
        lines = [re.sub(r"^(?: {4}| {0,3}\t)", "", _unprefix(line, self.prefix)) for line in rest]
        return "\n".join([first.lstrip(), *lines]).strip("\n").rstrip()


@dataclass(frozen=True)
class Notes:
    marks: tuple[Mark, ...]
    definitions: tuple[Definition, ...]
    nested: tuple[tuple[Mark, Definition], ...]
    """Marks inside a definition, which are not among `marks`."""
    headings: tuple[Span, ...]
    """Headings like "Citations" above nothing but definitions, and the rules above those."""
    only_notes: bool
    """Whether the file holds nothing but definitions and headings."""


def find_notes(text: str, prose: str, metadata: Sequence[Span], math: Sequence[Span]) -> Notes:
    """`prose` is `text` with everything blanked that is not markdown."""
    definitions = tuple(_definitions(text, blank(prose, metadata))) if "[^" in prose else ()
    starts = [definition.start for definition in definitions]
    marks, nested = [], []
    for mark in sorted(_marks(text, prose, math), key=lambda mark: mark.start):
        owner = definitions[index - 1] if (index := bisect_right(starts, mark.start)) else None
        if _is_escaped(text, mark.start) or (owner and owner.mark.start == mark.start):
            continue
        if owner and mark.start < owner.end:
            nested.append((mark, owner))
        else:
            marks.append(mark)
    rest = blank(text, [*metadata, *((d.start, d.end) for d in definitions)])
    only_notes = bool(definitions) and _is_empty(rest)
    headings = tuple(_headings(prose, rest))
    return Notes(tuple(marks), definitions, tuple(nested), headings, only_notes)


def format_definition(label: str, body: str, prefix: str = "") -> str:
    first, *rest = body.split("\n")
    lines = [f"[^{label}]: {first}", *(f"    {line}" if line.strip() else "" for line in rest)]
    return "\n".join(prefix + line if line else prefix.rstrip() for line in lines)


def _marks(text: str, prose: str, math: Sequence[Span]) -> Iterator[Mark]:
    if "[^" not in text:
        return
    start, words = 0, ""
    for match in MARK.finditer(prose):
        if match.start() >= start + len(words):
            start = max(prose.rfind("\n", 0, match.start()), 0)
            words = _without_targets(prose[start : line_end(prose, match.end())])
        within = Within.TEXT if words[match.start() - start] == "[" else Within.ADDRESS
        yield Mark(match["label"], *match.span(), within)
    for span in math:
        yield from (Mark(m["label"], *m.span(), Within.MATH) for m in MARK.finditer(text, *span))


def _without_targets(line: str) -> str:
    """Blank the addresses and the values of attributes."""
    if not any(map(line.__contains__, ":=(\\@")) and "www." not in line:
        return line
    # In `A[^1](2020)`, the bracket is no link's.
    unmarked = MARK.sub(lambda mark: f"[^{'x' * (len(mark[0]) - 3)}x", line)
    return blank(without_addresses(line), [match.span() for match in _TARGET.finditer(unmarked)])


def _definitions(text: str, prose: str) -> Iterator[Definition]:
    end = 0
    for match in _DEFINITION.finditer(prose):
        if match.start() < end:
            continue
        # Up to three spaces are insignificant; more are the indent of a list item.
        indent = match["indent"] if len(match["indent"].expandtabs(4)) > 3 else ""
        prefix = match["quote"] + indent
        lines = list(_further_lines(text, prose, match.end(), prefix, bool(match["bullet"])))
        end = line_end(text, lines[-1] if lines else match.end())
        unindented = (at for at in lines if _unprefix(text[at : at + 80], prefix)[0] not in " \t")
        mark = Mark(match["label"], match.end("bullet"), match.end() - 1)
        yield Definition(mark, match.start(), end, prefix, tuple(unindented))


def _further_lines(text: str, prose: str, start: int, prefix: str, is_item: bool) -> Iterator[int]:
    """The starts of a definition's lines with text, after the one in which `start` is."""
    position = line_end(text, start)
    above = text[start:position]
    # A note that announces a list or a quotation, or opens with one, keeps it.
    has_blocks = not above.strip() or bool(ITEM.match(above) or _OTHER_BLOCK.match(above.lstrip()))
    after_blank = False
    while position < len(text):
        start, position = position + 1, line_end(text, position + 1)
        line = _unprefix(text[start:position], prefix)
        if not line.strip():
            after_blank = True
            continue
        if after_blank and not (text.startswith(prefix, start) and re.match(r" {4}| *\t", line)):
            return
        masked = _unprefix(prose[start:position], prefix)
        if _ENDS_DEFINITION.match(masked) or (is_item and re.match(_BULLET, masked)):
            return
        has_blocks = has_blocks or announces(above)
        if not (has_blocks or line[0] in " \t"):
            below = text[position + 1 : position + 4000].split("\n")
            if _OTHER_BLOCK.match(line) or opens_list(above, masked, below):
                return
        yield start
        above, after_blank = line, False


def _headings(prose: str, rest: str) -> Iterator[Span]:
    """`rest` is the text with its definitions blanked."""
    headings = list(HEADING.finditer(prose))
    for index, heading in enumerate(headings):
        if not _NOTES_TITLE.fullmatch(heading[2]):
            continue
        later = headings[index + 1 :]
        end = next((h.start() for h in later if len(h[1]) <= len(heading[1])), len(rest))
        section = rest[heading.end() : end]
        if any(h.start() < end and not _NOTES_TITLE.fullmatch(h[2]) for h in later):
            continue
        # Without a definition, "Notes" may be a section that is yet to be written.
        if _is_empty(section) and ("\0" in section or "citations" in heading[2].lower()):
            yield heading.span()
            above = prose[: heading.start()].rstrip()
            line = above.rfind("\n") + 1
            # Directly under text, a line of dashes makes that text a heading.
            if (
                RULE.match(above, line)
                and not above[: max(line - 1, 0)].rpartition("\n")[2].strip()
            ):
                yield line, len(above)


def _is_empty(text: str) -> bool:
    """Whether only headings, rules and comments are left."""
    lines = re.sub(r"(?s)<!--.*?-->", "", text).replace("\0", "").split("\n")
    return all(not line.strip() or HEADING.match(line) or RULE.match(line) for line in lines)


def _unprefix(line: str, prefix: str) -> str:
    return "" if line.strip() == prefix.strip() else line.removeprefix(prefix)


def _is_escaped(text: str, offset: int) -> bool:
    before = text[max(0, offset - 8) : offset]
    return (len(before) - len(before.rstrip("\\"))) % 2 == 1

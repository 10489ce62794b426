"""CriticMarkup: the changes and comments of a review that are still open, and how they settle."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from thesis_cite.core.regex import regex
from thesis_cite.markdown.verbatim import LIST_MARKER, Span, blank, line_end, merged

_OPENS = regex(r"\{(?:\+\+|--|~~|==|>>)")
_UNESCAPED = r"(?<!(?<!\\)\\)"
_REMARK = regex(rf"(?s){_UNESCAPED}\{{>>((?:(?!\{{>>).)*?)<<\}}")
_CHANGE = regex(
    rf"(?s){_UNESCAPED}\{{(?:"
    r"\+\+(?P<inserted>(?!\})(?>\\\{|(?!\{\+\+).)*?)\+\+"
    r"|--(?P<deleted>(?!-?\})(?>\\\{|(?!\{--).)*?)--"
    r"|~~(?P<old>(?>\\\{|(?!\{~~).)*?)~>(?P<new>(?>\\\{|(?!\{~~).)*?)~~)\}"
)
_HIGHLIGHT = regex(_UNESCAPED + r"\{==(?!\})|==\}")
_SIGNED = regex(r"(?s)((?:[^\s:?!]+ ){0,5}[^\s:?!]+): (.*)")
# What is left of a line whose words are gone: the signs of a block, and a heading's attributes.
_BARE = regex(
    rf"[ \t>]*(?:(?P<item>{LIST_MARKER.pattern}(?:\[[ xX]\])?)"
    r"|#+(?: *\{[^{}]*\})?|\|[| \t]*)?[ \t]*"
)
_GAP = regex(r"(?:\n[ \t>]*(?=\n))*")
_GOES_ON = regex(rf"\n[ \t>]*(?!{LIST_MARKER.pattern})[^\s>]")
_ITEM = regex(rf"([ \t>]*){LIST_MARKER.pattern}")
_WORDS_OF_LINE = regex(r"(?m)^([ \t>]*)[^\s>].*")
_UNDER_HEAD = regex(r"\n[ \t>]*\|?[ \t]*:?-+:?[ \t]*\|")
_BORDER = regex(r"\n?[ >]*\+[-=:+]+\+ *")
_UNDERLINE = regex(r"(?m)\n(?:=+|-+)[ \t]*$")


@dataclass(frozen=True)
class Change:
    """`{++new++}`, `{--old--}` or `{~~old~>new~~}`. The text that it lacks is an empty span."""

    start: int
    end: int
    old: Span
    new: Span

    @property
    def signs(self) -> list[Span]:
        spans = (self.start, self.old[0]), (self.old[1], self.new[0]), (self.new[1], self.end)
        return [span for span in spans if span[0] < span[1]]

    def removed(self, *, accept: bool) -> list[Span]:
        """Return what goes when the change is made, or is turned down."""
        kept = self.new if accept else self.old
        return [(self.start, kept[0]), (kept[1], self.end)]


@dataclass(frozen=True)
class Thread:
    """`{==words==}{>>Name: comment<<}{>>Name: answer<<}`. It may lack the words or the remarks."""

    start: int
    end: int
    words: Span
    remarks: tuple[Span, ...]

    @property
    def signs(self) -> list[Span]:
        spans = (self.start, self.words[0]), (self.words[1], self.end)
        return [span for span in spans if span[0] < span[1]]

    def removed(self, *, accept: bool) -> list[Span]:
        """Return what goes when the comment is deleted, whatever the verdict."""
        return self.signs


ReviewMark = Change | Thread


def may_hold_marks(text: str) -> bool:
    return bool(_OPENS.search(text))


def find_review_marks(prose: str) -> tuple[ReviewMark, ...]:
    """Return the marks by their starts. A thread's words may hold changes and other threads."""
    remarks = {found.start(): found for found in _REMARK.finditer(prose)}
    prose = blank(prose, [found.span() for found in remarks.values()])
    marks: list[ReviewMark] = []
    for found in _CHANGE.finditer(prose):
        first, last = found.start() + 3, found.end() - 3
        old = found.span("old" if found["deleted"] is None else "deleted")
        new = found.span("new" if found["inserted"] is None else "inserted")
        old, new = (old if old[0] >= 0 else (first, first)), (new if new[0] >= 0 else (last, last))
        marks.append(Change(*found.span(), old, new))

    def thread(start: int, words: Span, end: int) -> Thread:
        own = []
        while remark := remarks.pop(end, None):
            own.append(remark.span(1))
            end = remark.end()
        return Thread(start, end, words, tuple(own))

    opened: list[int] = []
    for sign in _HIGHLIGHT.finditer(prose):
        if sign[0] == "{==":
            opened.append(sign.start())
        elif opened:
            start = opened.pop()
            marks.append(thread(start, (start + 3, sign.start()), sign.end()))
    marks += (thread(start, (start, start), start) for start in list(remarks) if start in remarks)
    return tuple(sorted(marks, key=lambda mark: mark.start))


def read_remark(text: str) -> tuple[str, str]:
    """Return a remark's author, who may be nobody, and its words."""
    text = " ".join(text.split())
    signed = _SIGNED.fullmatch(text)
    return (signed[1], signed[2]) if signed else ("", text)


def write_remark(author: str, text: str) -> str:
    """Return a remark on one line, in which no sign of the text ends it or opens another."""
    name = " ".join(re.sub(r"[:?!]", " ", author).split()[:6])
    line = " ".join(f"{name}: {text}".removeprefix(": ").split())
    line = line.replace("<<}", "<< }").replace("{>>", "{ >>")
    return f"{{>>{line}<<}}"


def settled(text: str, removed: Iterable[Span]) -> list[Span]:
    """Return these spans in order, with the lines that they leave without words."""
    spans = merged(removed)
    lines: list[Span] = []
    for start, end in _without_parents(text, list(_bare_lines(text, spans))):
        if lines and not text[lines[-1][1] : start].strip(" \t>\n"):
            start = lines.pop()[0]
        lines.append((start, end))
    return merged([*spans, *(_with_border(text, *with_gap(text, *line)) for line in lines)])


def _without_parents(text: str, bare: Sequence[Span]) -> list[Span]:
    """Leave out a list's first item if its inner blocks stay. Without it, they would be code."""
    if not any(_ITEM.match(text, start) for start, _ in bare):
        return list(bare)
    gone = dict(bare)
    lines = list(_WORDS_OF_LINE.finditer(text))
    starts = [line.start() for line in lines]
    left = [line for line in lines if not _is_within(line.start(), bare)]
    for start, _ in reversed(bare):
        if not (item := _ITEM.match(text, start)):
            continue
        at = bisect_left(left, start, key=lambda line: line.start())
        depth = len(item[1])
        has_inner = at < len(left) and len(left[at][1]) > depth + 1
        outer = (line for line in left[:at][::-1] if len(line[1]) <= depth and _opens_block(line))
        above = next(outer, None) if has_inner else None
        if has_inner and not (above and len(above[1]) == depth and _ITEM.match(above[0])):
            del gone[start]
            left.insert(at, lines[bisect_left(starts, start)])
    return list(gone.items())


def _is_within(offset: int, spans: Sequence[Span]) -> bool:
    at = bisect_right(spans, offset, key=lambda span: span[0])
    return bool(at) and offset < spans[at - 1][1]


def _opens_block(line: re.Match[str]) -> bool:
    """A line that goes on with an item's text need not be indented."""
    return bool(_ITEM.match(line[0])) or line.string[: line.start()][-2:] in ("", "\n\n")


def _with_border(text: str, start: int, end: int) -> Span:
    """Let a grid table's row take the border below it along."""
    is_row = _BORDER.fullmatch(text, max(text.rfind("\n", 0, start), 0), start)
    below = _BORDER.match(text, end) if is_row else None
    return start, below.end() if below else end


def with_gap(text: str, start: int, end: int) -> Span:
    """Widen whole lines, so that the wider of the gaps above and below them is all that stays."""
    below = _GAP.match(text, end)
    assert below
    if not text[:start].strip():
        return start, min(below.end() + 1, len(text))
    most = below[0].count("\n") if text[below.end() :].strip() else len(text)
    first, start = start, start - 1
    for _ in range(most):
        above = text.rfind("\n", 0, start)
        if text[above + 1 : start].strip(" \t>"):
            break
        start = above
    # The gap that parts a quotation from the text above it is not the quotation's own.
    if start < first - 1 and text.count(">", start, first) < below[0].count(">"):
        return first, min(below.end() + 1, len(text))
    return start, end


def _bare_lines(text: str, spans: Sequence[Span]) -> Iterator[Span]:
    index = 0
    for start, end in merged((text.rfind("\n", 0, a) + 1, line_end(text, b)) for a, b in spans):
        edges = [start]
        while index < len(spans) and spans[index][1] <= end:
            edges += spans[index]
            index += 1
        left = "".join(text[a:b] for a, b in zip(edges[::2], [*edges[1::2], end], strict=True))
        # A break that is in the mark is settled with it.
        holds_gap = text.startswith("\n", edges[1] + 3) or text.endswith("\n", 0, edges[-1] - 3)
        if not (bare := _BARE.fullmatch(left)) or holds_gap:
            continue
        if (bare["item"] and _GOES_ON.match(text, end)) or _UNDER_HEAD.match(text, end):
            continue
        underline = None if left.strip() else _UNDERLINE.match(text, end)
        yield start, underline.end() if underline else end

"""The paragraphs, items and rows of the markdown, and where in them a point of the page lies."""

import html
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

from rapidfuzz import fuzz
from rapidfuzz.distance import Levenshtein

from thesis_cite.markdown.binding import Note
from thesis_cite.markdown.patterns import ANY_MARK, opens_list
from thesis_cite.markdown.prose import blocks, plain
from thesis_cite.markdown.syntax import Syntax, prose_of
from thesis_cite.markdown.tables import find_tables
from thesis_cite.markdown.verbatim import Span

#: Stands for whatever the build puts in place of a marker, a mark, code or a formula. The page's
#: `selection.js` has the same sign.
OBJECT = "\ufffc"

_ITEM = r"(?:[-+*]|\d+[.)])[ \t]"
_CAPTION = r"(?:Table)?:[ \t]"
_TARGET = r"\]\((?:[^()]|\([^()]*\))*\)"
# Marks of quotes, fences of divs, and the rules under headings and in tables.
_FRAME = re.compile(r"(?m)^(?:[ \t]*>)+|^ *:::.*|^[ |:]*[-=][-=|: ]{2,}$")
_UNPRINTED = re.compile(
    rf"\A\s*(?:{ANY_MARK}:|{_ITEM}|{_CAPTION})|{_TARGET}|!(?=\[)|(?<=\])\[(?!\^)[^\[\]]*\]"
    r"|\{(?:[#.-]|\w+=)[^{}]*\}|</?[A-Za-z][A-Za-z0-9]*(?:\s[^<>]*)?/?>"
)
_OBJECT = rf"\0+|{ANY_MARK}|\^\[(?:[^\[\]]|\[[^\[\]]*\])*\]"
# Not what may be markup, which only one of the two texts has.
_SIGN = r"[^\s*_#\\\[\]|~^]"
_WRITTEN_SIGN = re.compile(rf"(?P<object>{_OBJECT})|&#?\w+;|\.\.\.|---?|{_SIGN}")
_AS_TYPED = str.maketrans("“”„«»‘’‚‹›", "\"\"\"\"\"'''''")
_AS_PRINTED = {"...": "…", "--": "–", "---": "—"}
_SIGNS_COMPARED = 16
_ALIKE = 50


class Sign(NamedTuple):
    printed: str
    start: int
    end: int


@dataclass(frozen=True, eq=False)
class Block:
    chapter: Syntax
    start: int
    end: int
    #: With NULs for markers, code and formulas, and spaces for markup that prints nothing.
    prose: str

    @cached_property
    def text(self) -> str:
        return re.sub(r"[\[\]]", "", plain(self.prose.replace("|", " ")))

    def offset(self, before: str, after: str, *, is_end: bool) -> int | None:
        """Where in the file a selection starts or ends, given the shown text on either side.

        None if the markdown has other words there.
        """
        shown_before, shown_after = _shown_signs(before), _shown_signs(after)
        shown, index = shown_before + shown_after, len(shown_before) - is_end
        if not 0 <= index < len(shown) or not self._signs:
            return self.start if index < 0 else self.end
        written = "".join(sign.printed for sign in self._signs)
        at = _counterpart(shown, written, index, is_end)
        if fuzz.ratio(_inwards(shown, index, is_end), _inwards(written, at, is_end)) < _ALIKE:
            return None
        return self._signs[at].end if is_end else self._signs[at].start

    @cached_property
    def _signs(self) -> list[Sign]:
        return [
            Sign(_printed(match), self.start + match.start(), self.start + match.end())
            for match in _WRITTEN_SIGN.finditer(self.prose)
        ]


class BlockIndex(tuple[Block, ...]):
    """The blocks of a project in reading order. A block's position is its number on the page."""

    @classmethod
    def of(cls, chapters: Sequence[Syntax]) -> Self:
        return cls(block for c in chapters if not c.is_settings for block in _blocks_of(c))

    def number_at(self, chapter: Syntax, offset: int) -> int | None:
        return next(iter(self._touching(chapter, offset, offset + 1)), None)

    def of_note(self, note: Note) -> list[int]:
        return self._touching(note.chapter, note.definition.start, note.definition.end)

    def _touching(self, chapter: Syntax, start: int, end: int) -> list[int]:
        numbers = self._numbers.get(chapter, [])
        first = bisect_right(numbers, start, key=lambda number: self[number].end)
        return numbers[first : bisect_left(numbers, end, key=lambda number: self[number].start)]

    @cached_property
    def _numbers(self) -> dict[Syntax, list[int]]:
        numbers: dict[Syntax, list[int]] = {}
        for number, block in enumerate(self):
            numbers.setdefault(block.chapter, []).append(number)
        return numbers


def _blocks_of(chapter: Syntax) -> Iterator[Block]:
    """The cells of an aligned table are not in reading order, so no selection is one span there."""
    left_out = [(block.start, block.end) for block in chapter.metadata]
    left_out += [(start, end) for start, end, _ in find_tables(chapter.prose)]
    prose = _FRAME.sub(_spaces, _erased(prose_of(chapter), [*left_out, *chapter.spans.comments]))
    for start, end in _spans(prose):
        yield Block(chapter, start, end, _UNPRINTED.sub(_spaces, prose[start:end]))


def _spans(prose: str) -> list[Span]:
    """A caption or a definition is a block like an item. A line that wraps at a dash is none."""
    as_items = re.sub(rf"(?m)^ *{_CAPTION}", lambda match: "- ".ljust(len(match[0])), prose)
    spans: list[Span] = []
    for start, end in blocks(as_items):
        if spans and spans[-1][1] + 1 == start and _only_wraps(prose, spans[-1][0], start):
            start = spans.pop()[0]
        spans.append((start, end))
    return spans


def _only_wraps(prose: str, paragraph: int, start: int) -> bool:
    if re.match(rf"\s|[#|]|{_ITEM}", prose[paragraph : paragraph + 12]):
        return False
    above = prose[paragraph : start - 1].rpartition("\n")[2]
    line, *below = prose[start : start + 5000].split("\n")
    return bool(re.match(_ITEM, line)) and not opens_list(above, line, below)


def _erased(text: str, spans: Sequence[Span]) -> str:
    signs = list(text)
    for start, end in spans:
        signs[start:end] = re.sub(".", " ", text[start:end])
    return "".join(signs)


def _spaces(match: re.Match[str]) -> str:
    return " " * len(match[0])


def _printed(match: re.Match[str]) -> str:
    if match["object"]:
        return OBJECT
    return _AS_PRINTED.get(match[0], html.unescape(match[0])[:1] or " ").translate(_AS_TYPED)


def _shown_signs(text: str) -> str:
    return "".join(re.findall(_SIGN, text)).translate(_AS_TYPED)


def _counterpart(shown: str, written: str, index: int, is_end: bool) -> int:
    """Of a sign that was not written, the neighbour on the side of the selection."""
    step = next(s for s in Levenshtein.opcodes(shown, written) if s.src_start <= index < s.src_end)
    at = step.dest_start + (-is_end if step.tag == "delete" else index - step.src_start)
    return max(0, min(at, len(written) - 1))


def _inwards(signs: str, index: int, is_end: bool) -> str:
    """The letters and digits from an edge of a selection on."""
    side = signs[index::-1] if is_end else signs[index:]
    return re.sub(r"\W", "", side)[:_SIGNS_COMPARED]

"""The lines of a PDF's page, from its glyphs and their places."""

import ctypes
import math
import re
from collections import Counter
from itertools import pairwise
from typing import Any, NamedTuple

import pypdfium2.raw as raw

from thesis_cite.core.regex import regex
from thesis_cite.sources.fulltext.columns import Row, lines_of, usual_gap, wide_gaps
from thesis_cite.sources.fulltext.pages import ACCENTS, RAISED, SOFT_HYPHEN, PageLine

# PDFium writes a hyphen that ends a line as one of these two, and no line break after it.
_LINE = regex(r"[^\s\ufffe\x02](?:[^\r\n\ufffe\x02]*[^\s\ufffe\x02])?[\ufffe\x02]?")
_NUMBER = regex(r"[0-9]+")
_ACCENT = regex(f"[{''.join(ACCENTS)}]")
# TeX's bitmap fonts name no letters, so PDFium gives a glyph's place in the font instead.
_TEX_LETTERS = dict(zip("\x1b\x1c\x1d\x1e\x1f\x0b\x0c\x0e\x0fÿ", "ﬀﬁﬂﬃﬄﬀﬁﬃﬄß", strict=True))
_LIGATURE_SLOT = r"[\x1b-\x1f\x0b\x0c\x0e\x0f]"
_TEX_SLOT = regex(rf"{_LIGATURE_SLOT}(?=[a-z])|(?<=[a-z]){_LIGATURE_SLOT}|(?<=[a-zäöü][aeiouäöü])ÿ")
_ACCENT_REACH = 120
_SPACE = regex(r"\s+")
_LIGATURE = regex("(?:f[fijlt]|t[it]|Th|[\ufb00-\ufb06])$")


class _Glyph(NamedTuple):
    x: float
    y: float
    size: float


class _TextRun(NamedTuple):
    """Where in the page's text a line is."""

    start: int
    end: int
    y: float
    size: float


class TextPage:
    def __init__(self, page: Any, textpage: Any) -> None:
        self._handle = textpage.raw
        self._text: str = textpage.get_text_range()
        if len(self._text) != (count := textpage.count_chars()):
            codes = (raw.FPDFText_GetUnicode(self._handle, index) for index in range(count))
            self._text = "".join(chr(min(code, 0x10FFFF)) for code in codes)
        self._text = _TEX_SLOT.sub(lambda slot: _TEX_LETTERS[slot[0]], self._text)
        self._signs = list(self._text)
        self._matrix, self._box = raw.FS_MATRIX(), raw.FS_RECTF()
        self._numbers = [ctypes.c_double() for _ in range(4)]
        self._spans = [match.span() for match in _LINE.finditer(self._text)]
        # A page may be stored on its side. Most of its text says which way is up.
        longest = sorted(self._spans, key=lambda span: span[0] - span[1])[:5]
        turns = Counter(self._quarter_turns(start) for start, _ in longest)
        angle = max(turns, key=turns.__getitem__, default=0) * math.pi / 2
        self._cos, self._sin = round(math.cos(angle)), round(math.sin(angle))
        left, bottom, right, top = page.get_cropbox()
        self._top, end = sorted((self._turned(left, bottom)[1], self._turned(right, top)[1]))
        self._height = max(end - self._top, 1)

    def lines(self) -> list[PageLine]:
        """Return the lines in the file's order, with superscript digits and composed accents."""
        self._place_accents()
        rows: list[Row] = []
        for row in filter(None, (self._row(*span) for span in self._spans)):
            if rows and _continues(rows[-1][-1], row[0]):
                rows[-1][-1:] = [_joined(rows[-1][-1], row[0]), *row[1:]]
            elif rows and _is_further_right(rows[-1][-1], row[0]):
                rows[-1] += row
            else:
                rows.append(row)
        return lines_of(rows)

    def is_invisible(self) -> bool:
        """Return whether most of the text is not drawn, as OCR programs lay it over a scan."""
        objects = (raw.FPDFText_GetTextObject(self._handle, start) for start, _ in self._spans)
        modes = [raw.FPDFTextObj_GetTextRenderMode(each) for each in objects if each]
        return 2 * modes.count(raw.FPDF_TEXTRENDERMODE_INVISIBLE) > len(modes)

    def _quarter_turns(self, index: int) -> int:
        raw.FPDFText_GetMatrix(self._handle, index, self._matrix)
        return round(math.atan2(self._matrix.b, self._matrix.a) / (math.pi / 2)) % 4

    def _turned(self, x: float, y: float) -> tuple[float, float]:
        return x * self._cos + y * self._sin, x * self._sin - y * self._cos

    def _glyph(self, index: int) -> _Glyph:
        x, y, *_ = self._numbers
        raw.FPDFText_GetCharOrigin(self._handle, index, x, y)
        raw.FPDFText_GetMatrix(self._handle, index, self._matrix)
        scale = math.hypot(self._matrix.c, self._matrix.d)
        size = abs(raw.FPDFText_GetFontSize(self._handle, index)) * scale
        return _Glyph(*self._turned(x.value, y.value), size or 1)

    def _corners(self, index: int) -> tuple[tuple[float, float], tuple[float, float]]:
        raw.FPDFText_GetCharBox(self._handle, index, *self._numbers)
        left, right, bottom, top = (number.value for number in self._numbers)
        return self._turned(left, bottom), self._turned(right, top)

    def _extent(self, index: int) -> list[float]:
        return sorted(x for x, _ in self._corners(index))

    def _is_raised(self, index: int, run: _TextRun) -> bool:
        glyph = self._glyph(index)
        if glyph.size < 0.9 * run.size:
            return 0.15 * run.size < run.y - glyph.y < run.size
        # A font's own superscript digits have the line's size and baseline. Only their ink is high.
        return glyph.y - max(y for _, y in self._corners(index)) > 0.2 * run.size

    def _run(self, start: int, end: int) -> _TextRun:
        samples = {start + (end - start) * share // 4 for share in (1, 2, 3)}
        glyphs = [self._glyph(i - self._text[i].isspace()) for i in samples]
        glyph = sorted(glyphs, key=lambda glyph: glyph.size)[len(glyphs) // 2]
        return _TextRun(start, end, glyph.y, glyph.size)

    def _advance(self, index: int) -> tuple[float, float]:
        """Return where a glyph begins and ends, with the white space that belongs to it."""
        raw.FPDFText_GetLooseCharBox(self._handle, index, box := self._box)
        first = box.left * self._cos + box.top * self._sin
        second = box.right * self._cos + box.bottom * self._sin
        return (first, second) if first < second else (second, first)

    def _row(self, start: int, end: int) -> Row:
        run = self._run(start, end)
        self._raise_numbers(run)
        spaces = [space.span() for space in _SPACE.finditer(self._text, start, end)]
        ends = [self._advance(first - 1) for first, _ in spaces]
        starts = [self._advance(after)[0] for _, after in spaces]
        gaps = [(left - right) / run.size for (_, right), left in zip(ends, starts, strict=True)]
        # Some fonts draw a space under a ligature's second half, which leaves "eff ective".
        closed = 0.35 * usual_gap(gaps)
        for (first, after), gap in zip(spaces, gaps, strict=True):
            is_void = gap < closed and _LIGATURE.search(self._text, max(first - 2, 0), first)
            if is_void and self._text[after].isalpha():
                self._signs[first:after] = [""] * (after - first)
        # Accents and brackets may be listed out of turn, and then fill the gap that they leave.
        clear = [
            spaces[i]
            for i in wide_gaps(gaps)
            if max(right for _, right in ends[: i + 1]) < ends[i][1] + run.size / 2
            and min(starts[i:]) > starts[i] - run.size / 2
        ]
        cuts = [(start, start), *clear, (end, end)]
        runs = [self._run(a[1], b[0]) for a, b in pairwise(cuts)] if len(cuts) > 2 else [run]
        return [line for line in map(self._line, runs) if line.text]

    def _raise_numbers(self, run: _TextRun) -> None:
        start, end, *_ = run
        for number in _NUMBER.finditer(self._text, start, end):
            if self._is_raised(number.start(), run):
                is_signed = number.start() > start and self._text[number.start() - 1] in "-−–"
                for index in range(number.start() - is_signed, number.end()):
                    self._signs[index] = self._signs[index].translate(RAISED)

    def _line(self, run: _TextRun) -> PageLine:
        start, end, y, size = run
        text = re.sub("[\ufffe\x02]", SOFT_HYPHEN, "".join(self._signs[start:end]))
        # PDFium gives a sign past U+FFFF, such as a mathematical letter, in two halves.
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
        left, right = self._extent(start)[0], self._extent(end - 1)[1]
        depth = (y - self._top) / self._height
        return PageLine(" ".join(text.split()), left, right, y - self._top, size, depth)

    def _place_accents(self) -> None:
        """Put each accent on its letter.

        TeX draws an accent by itself, and PDFium may list it some words from its letter.
        """
        for accent in _ACCENT.finditer(self._text):
            at = accent.start()
            middle, glyph = sum(self._extent(at)) / 2, self._glyph(at)
            near = range(max(at - _ACCENT_REACH, 0), min(at + _ACCENT_REACH, len(self._text)))
            for index in sorted(near, key=lambda index: abs(index - at))[1:]:
                if not self._text[index].isalpha():
                    continue
                left, right = self._extent(index)
                if left < middle < right and abs(self._glyph(index).y - glyph.y) < glyph.size / 2:
                    self._signs[index] = self._signs[index].replace("ı", "i") + ACCENTS[accent[0]]
                    self._signs[at] = ""
                    self._close_around(at)
                    break

    def _close_around(self, at: int) -> None:
        """Drop the spaces that PDFium made up beside an accent in the middle of a word."""
        before = at - 1 - (self._text[at - 1 : at] == " ")
        after = at + 1 + (self._text[at + 1 : at + 2] == " ")
        if before >= 0 and after < len(self._text) and self._text[after].isalpha():
            gap = self._extent(after)[0] - self._extent(before)[1]
            if abs(gap) < 0.2 * self._glyph(after).size:
                self._signs[before + 1 : after] = [""] * (after - before - 1)


def _continues(line: PageLine, more: PageLine) -> bool:
    """Return whether a line only continues another.

    PDFium starts a new line after a raised or lowered sign.
    """
    size = max(line.size, more.size)
    is_level = abs(more.y - line.y) < 0.6 * size
    return is_level and -size < more.left - line.right < 0.8 * size and line.text[-1] != SOFT_HYPHEN


def _is_further_right(line: PageLine, more: PageLine) -> bool:
    """Return whether a line goes on after a gap. PDFium may end it at a glyph without a name."""
    is_level = abs(more.y - line.y) < 0.1 * line.size
    return is_level and 0 < more.left - line.right < 2 * line.size and line.text[-1] != SOFT_HYPHEN


def _joined(line: PageLine, more: PageLine) -> PageLine:
    main = max(line, more, key=lambda part: (len(part.text) > 3, part.size))

    def text(part: PageLine) -> str:
        is_raised = part.size < 0.9 * main.size and main.y - part.y > 0.15 * main.size
        is_number = re.fullmatch(r"[-−–0-9, ]+", part.text)
        return part.text.translate(RAISED) if is_raised and is_number else part.text

    space = " " * (more.left - line.right > 0.2 * main.size)
    return main._replace(text=text(line) + space + text(more), left=line.left, right=more.right)

"""The lines of a PDF, page by page."""

import contextlib
import ctypes
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import pypdfium2
import pypdfium2.raw as raw

from thesis_cite.core.diagnostics import Place, over_limit, unreadable
from thesis_cite.core.programs import PDFIUM
from thesis_cite.core.text import read_limited
from thesis_cite.sources.fulltext.pages import ACCENTS, RAISED, SOFT_HYPHEN, PageLine, Sheet

# PDFium writes a hyphen that ends a line as one of these two, and no line break after it.
_LINE = re.compile(r"[^\s\ufffe\x02](?:[^\r\n\ufffe\x02]*[^\s\ufffe\x02])?[\ufffe\x02]?")
_NUMBER = re.compile(r"[0-9]+")
_ACCENT = re.compile(f"[{''.join(ACCENTS)}]")
# TeX's bitmap fonts name no letters, so PDFium gives a glyph's place in the font instead.
_TEX_LETTERS = dict(zip("\x1b\x1c\x1d\x1e\x1f\x0b\x0c\x0e\x0fÿ", "ﬀﬁﬂﬃﬄﬀﬁﬃﬄß", strict=True))
_LIGATURE_SLOT = r"[\x1b-\x1f\x0b\x0c\x0e\x0f]"
_TEX_SLOT = re.compile(
    rf"{_LIGATURE_SLOT}(?=[a-z])|(?<=[a-z]){_LIGATURE_SLOT}|(?<=[a-zäöü][aeiouäöü])ÿ"
)
_ACCENT_REACH = 120
_WIDE_GAP = 2.5
_LINES_OF_A_COLUMN = 6

MAX_BYTES = 200_000_000
MAX_PAGES = 5000

_LETTERS_OF_A_PAGE = 20
# Libraries stamp their name and the reader's on each page of a scan.
_SIGNS_OF_A_STAMP = 300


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


class _Page:
    def __init__(self, page: Any, textpage: Any) -> None:
        self._handle = textpage.raw
        self._text: str = textpage.get_text_range()
        if len(self._text) != (count := textpage.count_chars()):
            codes = (raw.FPDFText_GetUnicode(self._handle, index) for index in range(count))
            self._text = "".join(chr(min(code, 0x10FFFF)) for code in codes)
        self._text = _TEX_SLOT.sub(lambda slot: _TEX_LETTERS[slot[0]], self._text)
        self._signs = list(self._text)
        self._matrix = raw.FS_MATRIX()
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
        """Return the lines in reading order, with superscript digits and composed accents."""
        self._place_accents()
        runs = self._by_column([self._run(*span) for span in self._spans])
        lines: list[PageLine] = []
        for line in map(self._line, runs):
            if lines and _continues(lines[-1], line):
                lines[-1] = _joined(lines[-1], line)
            elif line.text:
                lines.append(line)
        return lines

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

    def _gap(self, space: int) -> float:
        return self._extent(space + 1)[0] - self._extent(space - 1)[1]

    def _line(self, run: _TextRun) -> PageLine:
        start, end, y, size = run
        for number in _NUMBER.finditer(self._text, start, end):
            if self._is_raised(number.start(), run):
                is_signed = number.start() > start and self._text[number.start() - 1] in "-−–"
                for index in range(number.start() - is_signed, number.end()):
                    self._signs[index] = self._signs[index].translate(RAISED)
        for space in {self._text.find(" ", start, end), self._text.rfind(" ", start, end)} - {-1}:
            if self._gap(space) > _WIDE_GAP * size:
                self._signs[space] = "\t"
        text = re.sub("[\ufffe\x02]", SOFT_HYPHEN, "".join(self._signs[start:end]))
        # PDFium gives a sign past U+FFFF, such as a mathematical letter, in two halves.
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
        left, right = self._extent(start)[0], self._extent(end - 1)[1]
        depth = (y - self._top) / self._height
        return PageLine(text.strip(), left, right, y - self._top, size, depth)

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

    def _by_column(self, runs: list[_TextRun]) -> list[_TextRun]:
        """Order the lines by column.

        Some programs write two columns row by row, which PDFium reads as long lines.
        """
        gutters = {run: gutter for run in runs if (gutter := self._gutter(run))}
        if len(gutters) < _LINES_OF_A_COLUMN:
            return runs
        edge = median(self._extent(space + 1)[0] for space in gutters.values())
        halves = {
            run: (run._replace(end=space), run._replace(start=space + 1))
            for run, space in gutters.items()
            if -run.size < self._extent(space + 1)[0] - edge < 3 * run.size
        }
        if len(halves) < max(_LINES_OF_A_COLUMN, len(runs) / 3):
            return runs

        def side(run: _TextRun) -> int | None:
            if self._extent(run.start)[0] > edge - run.size:
                return 1
            return 0 if self._extent(run.end - 1)[1] < edge else None

        parts = [part for run in runs for part in halves.get(run, (run,))]
        bands = groupby(parts, lambda run: side(run) is None)
        return [run for _, band in bands for run in sorted(band, key=lambda run: side(run) or 0)]

    def _gutter(self, run: _TextRun) -> int | None:
        length = run.end - run.start
        middle = range(run.start + length * 2 // 5, run.start + length * 3 // 5)
        spaces = (index for index in middle if self._text[index] == " ") if length > 50 else ()
        return next((space for space in spaces if self._gap(space) > 1.2 * run.size), None)


def _continues(line: PageLine, more: PageLine) -> bool:
    """Return whether a line only continues another.

    PDFium starts a new line after a raised or lowered sign.
    """
    size = max(line.size, more.size)
    is_level = abs(more.y - line.y) < 0.6 * size
    return is_level and -size < more.left - line.right < size and line.text[-1] != SOFT_HYPHEN


def _joined(line: PageLine, more: PageLine) -> PageLine:
    main = max(line, more, key=lambda part: (len(part.text) > 3, part.size))

    def text(part: PageLine) -> str:
        is_raised = part.size < 0.9 * main.size and main.y - part.y > 0.15 * main.size
        is_number = re.fullmatch(r"[-−–0-9, ]+", part.text)
        return part.text.translate(RAISED) if is_raised and is_number else part.text

    space = " " * (more.left - line.right > 0.2 * main.size)
    return main._replace(text=text(line) + space + text(more), left=line.left, right=more.right)


@dataclass(frozen=True)
class Pdf:
    pages: tuple[str, ...]
    """Lines end in `\\n`. A word that was hyphenated at a line's end has U+00AD there."""
    metadata: dict[str, str]
    headline: str
    """The first page's words in the largest type."""


def is_pdf(data: bytes) -> bool:
    return b"%PDF-" in data[:1024]


def read_bytes(path: Path, name: str) -> bytes:
    """Read a file. Raises InputError if that fails, or if it is past the limit."""
    return read_limited(path, Place(name), MAX_BYTES, "Save a smaller copy.")


def read_pdf(data: bytes, name: str, first: int = MAX_PAGES) -> Pdf:
    """Read the first pages.

    Raises InputError for a file that is damaged, locked or without text.
    """
    with PDFIUM, _opened(data, name) as document:
        numbers = range(min(first, len(document)))
        pdf = Pdf(
            tuple(_text(document[number]) for number in numbers),
            {key.lower(): value for key, value in document.get_metadata_dict().items() if value},
            _headline(document[0]),
        )
    _refuse_scan(pdf.pages, name)
    return pdf


def read_sheets(data: bytes, name: str) -> list[Sheet]:
    """Return every page's lines with their places. Raises InputError as `read_pdf` does."""
    with PDFIUM, _opened(data, name) as document:
        sheets = [_sheet(document, number) for number in range(len(document))]
    _refuse_scan(("".join(line.text for line in sheet.lines) for sheet in sheets), name)
    return sheets


def _refuse_scan(pages: Iterable[str], name: str) -> None:
    if all(sum(map(str.isalpha, page)) < _LETTERS_OF_A_PAGE for page in pages):
        hint = "Run it through text recognition, for example with ocrmypdf."
        raise unreadable(Place(name), "the PDF holds no text: it is probably a scan", hint)


def _sheet(document: Any, number: int) -> Sheet:
    with contextlib.closing(document[number]) as page:
        with contextlib.closing(page.get_textpage()) as textpage:
            lines = _Page(page, textpage).lines()
        is_bare = sum(len(line.text) for line in lines) < _SIGNS_OF_A_STAMP
        return Sheet(lines, document.get_page_label(number), is_bare and _is_picture(page))


def _is_picture(page: Any) -> bool:
    images = page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])
    boxes = (image.get_bounds() for image in images)
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    return bool(covered > 0.6 * page.get_width() * page.get_height())


@contextlib.contextmanager
def _opened(data: bytes, name: str) -> Iterator[Any]:
    if not is_pdf(data):
        hint = "A download often gives a login page instead. Open the file, and fetch it again."
        raise unreadable(Place(name), "this is not a PDF", hint)
    try:
        with contextlib.closing(pypdfium2.PdfDocument(data)) as document:
            if len(document) > MAX_PAGES:
                message = f"the PDF has more than {MAX_PAGES:,} pages"
                raise over_limit(Place(name), message, "Keep the part that you cite.")
            yield document
    except (pypdfium2.PdfiumError, UnicodeError) as error:
        if any(word in str(error).lower() for word in ("password", "security")):
            hint = "Open it with its password, and save a copy without one."
            raise unreadable(Place(name), "the PDF is encrypted", hint) from None
        raise unreadable(Place(name), "the PDF is damaged", "Fetch it again.") from None


def _text(page: Any) -> str:
    with contextlib.closing(page), contextlib.closing(page.get_textpage()) as textpage:
        text: str = textpage.get_text_range()
    lines = text.replace("\r\n", "\n").replace("\r", "\n")
    return lines.replace("\ufffe", "\xad\n").replace("\x02", "\xad\n")


def _headline(page: Any) -> str:
    with contextlib.closing(page), contextlib.closing(page.get_textpage()) as textpage:
        sized, size = [], 0
        for index in range(min(textpage.count_chars(), 6000)):
            sign = chr(min(raw.FPDFText_GetUnicode(textpage, index), 0x10FFFF))
            if sign.isalnum():
                _, bottom, _, top = textpage.get_charbox(index, loose=True)
                size = round(top - bottom)
            sized.append((size, sign))
    runs = ((size, "".join(s for _, s in run)) for size, run in groupby(sized, lambda s: s[0]))
    titles = [(size, text) for size, text in runs if 8 < len(text.strip()) < 300]
    text = max(titles, key=lambda run: run[0], default=(0, ""))[1]
    return " ".join(text.replace("\ufffe", "").replace("\x02", "").split())

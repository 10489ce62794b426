"""Finishes the SVG that Typst draws of a PDF's page, in which the letters are only outlines."""

import base64
import contextlib
import ctypes
import html
import math
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from thesis_cite.core.programs import PDFIUM
from thesis_cite.core.regex import regex

# What Typst's own fonts are sure to have. PDF/A allows no missing glyph, not even an unseen one.
_UNSURE = regex(r"[^ -~¡-¬®-ſΆΈ-ΊΌΎ-ΡΣ-ώЀ-џ‐–—‘-„†-•…‰′‹›€←-↔∂∑−√∞∫≈≠≤≥]")
# Pdfium gives places as whole numbers, so it is asked for hundredths of a point.
_FINE = 100
_DRAWING = regex(rb'(?<=data:image/svg\+xml;base64,)[^"]+')
_OUTLINE = regex(r'(<path id="g\d+") d="([MLQCZ0-9., -]+)"/>')
_PAIR = regex(r"(-?[0-9.]+),(-?[0-9.]+)")
# A pattern or a stroke would be scaled along with its outline.
_PAINTED = regex(r"<use [^>]*(?:url\(|stroke)")
# The least number of steps across a letter.
_STEPS = 500

_Point = tuple[float, float]


@dataclass
class _Line:
    start: _Point
    end: _Point
    angle: float
    size: float
    text: str


def finish_drawing(svg: bytes, pdf: bytes, page: int) -> bytes:
    """Return the SVG of that page, smaller, and with the page's words unseen on top."""
    import pypdfium2

    with PDFIUM, contextlib.closing(pypdfium2.PdfDocument(pdf)) as document:
        texts = "".join(map(_as_svg, _lines(document[page - 1])))
    drawing, end, _ = _DRAWING.sub(_compact, svg, count=1).rpartition(b"</svg>")
    layer = f'<g font-family="Libertinus Serif" fill-opacity="0">{texts}</g>'
    return drawing + layer.encode() + end


def _compact(encoded: re.Match[bytes]) -> bytes:
    drawing = base64.b64decode(encoded[0]).decode()
    if _PAINTED.search(drawing):
        return encoded[0]
    return base64.b64encode(_OUTLINE.sub(_from_own_start, drawing).encode())


def _from_own_start(outline: re.Match[str]) -> str:
    """Write an outline in whole steps from its first point, so that equal letters compress."""
    parts = _PAIR.split(outline[2])
    xs, ys = list(map(float, parts[1::3])), list(map(float, parts[2::3]))
    if not xs or not (extent := max(max(xs) - min(xs), max(ys) - min(ys))):
        return outline[0]
    step, left, top = 2.0 ** math.floor(math.log2(extent / _STEPS)), xs[0], ys[0]
    parts[1::3] = [f"{round((x - left) / step)}," for x in xs]
    parts[2::3] = [str(round((y - top) / step)) for y in ys]
    return f'{outline[1]} transform="matrix({step} 0 0 {step} {left} {top})" d="{"".join(parts)}"/>'


def _lines(page: Any) -> Iterator[_Line]:
    """Yield the runs of text that keep their baseline and have no wide gap."""
    line, space = None, ""
    for letter in _letters(page):
        if letter is None:
            space = " "
            continue
        if line and line.angle == letter.angle and _goes_on(line, letter):
            line.text, line.end = line.text + space + letter.text, letter.end
        else:
            if line:
                yield line
            line = letter
        space = ""
    if line:
        yield line


def _goes_on(line: _Line, letter: _Line) -> bool:
    x, y = letter.start[0] - line.end[0], letter.start[1] - line.end[1]
    along = x * math.cos(line.angle) + y * math.sin(line.angle)
    across = y * math.cos(line.angle) - x * math.sin(line.angle)
    # The letters of a ligature all start at one place.
    return abs(along) < 1.2 * line.size and abs(across) < 0.2 * line.size


def _letters(page: Any) -> Iterator[_Line | None]:
    """Yield each character that lies on the page as a line of its own, and None for a space."""
    from pypdfium2 import raw

    letters, (width, height) = page.get_textpage(), page.get_size()
    area = (0, 0, round(width * _FINE), round(height * _FINE), 0)
    x, y, matrix = ctypes.c_double(), ctypes.c_double(), raw.FS_MATRIX()

    def shown(x: float, y: float) -> _Point:
        """Allow for the page's rotation and cropping."""
        left, top = ctypes.c_int(), ctypes.c_int()
        raw.FPDF_PageToDevice(page, *area, x, y, left, top)
        return left.value / _FINE, top.value / _FINE

    for index in range(letters.count_chars()):
        is_hyphen = raw.FPDFText_IsHyphen(letters, index) == 1
        char = "-" if is_hyphen else chr(raw.FPDFText_GetUnicode(letters, index))
        if char.isspace():
            yield None
            continue
        raw.FPDFText_GetCharOrigin(letters, index, x, y)
        raw.FPDFText_GetMatrix(letters, index, matrix)
        size = abs(raw.FPDFText_GetFontSize(letters, index)) * math.hypot(matrix.c, matrix.d)
        left, bottom, right, top = letters.get_charbox(index, loose=True)
        advance = right - left if abs(matrix.a) >= abs(matrix.b) else top - bottom
        turn = math.atan2(matrix.b, matrix.a)
        start = shown(x.value, y.value)
        end = shown(x.value + advance * math.cos(turn), y.value + advance * math.sin(turn))
        if size > 0 and 0 <= start[0] <= width and 0 <= start[1] <= height:
            yield _Line(start, end, round(math.radians(page.get_rotation()) - turn, 3), size, char)


def _as_svg(line: _Line) -> str:
    # Pdfium gives a character past U+FFFF, such as a formula's italic letter, in two halves.
    whole = line.text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
    text = _UNSURE.sub(lambda char: _UNSURE.sub("", unicodedata.normalize("NFKC", char[0])), whole)
    length = math.dist(line.start, line.end)
    if not text.strip() or length < 0.1:
        return ""
    place = f"translate({line.start[0]} {line.start[1]}) rotate({math.degrees(line.angle):.1f})"
    fit = f'font-size="{line.size:.2f}" textLength="{length:.2f}" lengthAdjust="spacingAndGlyphs"'
    return f'<text transform="{place}" {fit}>{html.escape(text)}</text>'

"""The text of a PDF, page by page."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import pypdfium2
import pypdfium2.raw

from thesis_cite.diagnostics import Code, Diagnostic, InputError, Place
from thesis_cite.evidence.pages import Sheet
from thesis_cite.evidence.pdf_lines import read_lines
from thesis_cite.programs import PDFIUM

MAX_BYTES = 200_000_000
MAX_PAGES = 5000

_LETTERS_OF_A_PAGE = 20
# Libraries stamp their name and the reader's on each page of a scan.
_SIGNS_OF_A_STAMP = 300


@dataclass(frozen=True)
class Pdf:
    pages: tuple[str, ...]
    """Lines end in `\\n`. A word that was hyphenated at a line's end has U+00AD there."""
    labels: tuple[str, ...]
    """What the file calls each page, which need not be what is printed on it."""
    metadata: dict[str, str]
    headline: str
    """The first page's words in the largest type."""


def is_pdf(data: bytes) -> bool:
    return b"%PDF-" in data[:1024]


def read_bytes(path: Path, name: str) -> bytes:
    """Raises InputError for a file that cannot be read, or is past the limit."""
    try:
        if path.stat().st_size > MAX_BYTES:
            message = f"the file is larger than {MAX_BYTES // 10**6} MB"
            raise _refusal(name, message, "Save a smaller copy.", Code.OVER_LIMIT)
        return path.read_bytes()
    except OSError as error:
        message = f"cannot read the file: {error.strerror}"
        raise _refusal(name, message, "Check its name and rights.") from None


def read_pdf(data: bytes, name: str, first: int = MAX_PAGES) -> Pdf:
    """The first pages. Raises InputError for a file that is damaged, locked or without text."""
    with PDFIUM, _opened(data, name) as document:
        numbers = range(min(first, len(document)))
        pdf = Pdf(
            tuple(_text(document[number]) for number in numbers),
            tuple(document.get_page_label(number) for number in numbers),
            {key.lower(): value for key, value in document.get_metadata_dict().items() if value},
            _headline(document[0]),
        )
    _refuse_scan(pdf.pages, name)
    return pdf


def read_sheets(data: bytes, name: str) -> list[Sheet]:
    """Every page's lines with their places. Raises InputError as `read_pdf` does."""
    with PDFIUM, _opened(data, name) as document:
        sheets = [_sheet(document, number) for number in range(len(document))]
    _refuse_scan(("".join(line.text for line in sheet.lines) for sheet in sheets), name)
    return sheets


def _refuse_scan(pages: Iterable[str], name: str) -> None:
    if all(sum(map(str.isalpha, page)) < _LETTERS_OF_A_PAGE for page in pages):
        hint = "Run it through text recognition, for example with ocrmypdf."
        raise _refusal(name, "the PDF holds no text: it is probably a scan", hint)


def _sheet(document: Any, number: int) -> Sheet:
    with contextlib.closing(document[number]) as page:
        lines = read_lines(page)
        is_bare = sum(len(line.text) for line in lines) < _SIGNS_OF_A_STAMP
        return Sheet(lines, document.get_page_label(number), is_bare and _is_picture(page))


def _is_picture(page: Any) -> bool:
    images = page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE])
    boxes = (image.get_bounds() for image in images)
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    return bool(covered > 0.6 * page.get_width() * page.get_height())


@contextlib.contextmanager
def _opened(data: bytes, name: str) -> Iterator[Any]:
    if not is_pdf(data):
        hint = "A download often gives a login page instead. Open the file, and fetch it again."
        raise _refusal(name, "this is not a PDF", hint)
    try:
        with contextlib.closing(pypdfium2.PdfDocument(data)) as document:
            if len(document) > MAX_PAGES:
                message = f"the PDF has more than {MAX_PAGES:,} pages"
                raise _refusal(name, message, "Keep the part that you cite.", Code.OVER_LIMIT)
            yield document
    except (pypdfium2.PdfiumError, UnicodeError) as error:
        if any(word in str(error).lower() for word in ("password", "security")):
            hint = "Open it with its password, and save a copy without one."
            raise _refusal(name, "the PDF is encrypted", hint) from None
        raise _refusal(name, "the PDF is damaged", "Fetch it again.") from None


def _text(page: Any) -> str:
    with contextlib.closing(page), contextlib.closing(page.get_textpage()) as textpage:
        text: str = textpage.get_text_range()
    lines = text.replace("\r\n", "\n").replace("\r", "\n")
    return lines.replace("\ufffe", "\xad\n").replace("\x02", "\xad\n")


def _headline(page: Any) -> str:
    raw = pypdfium2.raw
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


def _refusal(name: str, message: str, hint: str, code: Code = Code.UNREADABLE_FILE) -> InputError:
    return InputError(Diagnostic(code, Place(name), message, hint))

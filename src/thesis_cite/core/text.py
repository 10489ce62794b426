"""Text files as people save them: read into one clean form, and saved back as they were."""

import codecs
import re
import unicodedata
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NoReturn

from rapidfuzz.distance import Indel

from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic, InputError, Place, UsageError

MAX_BYTES = 100_000_000

# UTF-32 first: its little-endian mark begins with UTF-16's.
_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_UTF8_LETTER = re.compile(
    rb"[\xc2-\xc5][\x80-\xbf]|\xe2[\x80-\xbf]{2}|(?:[\xe3-\xe9][\x80-\xbf]{2}){2}"
)
_WORD = re.compile(r"\S+")
_SAVE_AS_UTF8 = "Save the file as UTF-8 text."


@dataclass(frozen=True, eq=False)
class TextFile:
    """`text` has composed accents and `\\n` line ends, whatever `data` has."""

    path: Path
    text: str
    data: bytes = b""
    encoding: str = "utf-8"
    bom: bytes = b""

    @classmethod
    def of(cls, text: str, name: str) -> "TextFile":
        """Text that comes from no file."""
        return cls(Path(name), _clean(text))

    @cached_property
    def name(self) -> str:
        return display_name(self.path)

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    def place(self, start: int, end: int | None = None) -> Place:
        """Return the place of a span of `text`. By default, it ends with its first word."""
        if end is None:
            end = word.end() if (word := _WORD.match(self.text, start)) else start
        line, column, excerpt = self._position(start)
        return Place(self.name, line, column, excerpt, *self._position(end)[:2])

    def _position(self, offset: int) -> tuple[int, int, str]:
        """Return a line's number, a column and the line, all as the writer's editor has them."""
        number = bisect_right(self._line_starts, offset)
        column = offset - self._line_starts[number - 1]
        line = self._saved_lines[number - 1]
        if not line.isascii():
            lengths = range(len(line) + 1)
            column = bisect_right(lengths, column, key=lambda n: len(_clean(line[:n]))) - 1
        return number, column + 1, line

    @cached_property
    def _saved_lines(self) -> list[str]:
        saved = self.data[len(self.bom) :].decode(self.encoding)
        return re.split(r"\r\n?|\n", saved if _clean(saved) == self.text else self.text)

    def offset(self, line: int, column: int = 1) -> int:
        """Return the offset in `text` of a line and a column that `place` gave."""
        index = min(line, len(self._line_starts)) - 1
        before = _clean(self._saved_lines[index][: column - 1])
        return self._line_starts[index] + len(before)


@dataclass(frozen=True)
class Range:
    """A span of a file, in offsets of its `text`."""

    file: TextFile
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.file.text[self.start : self.end]

    @property
    def place(self) -> Place:
        return self.file.place(self.start, self.end)


def encodable(text: str) -> str:
    """A PDF's text, JSON and a file's name can each hold half of a surrogate pair."""
    return text.encode(errors="replace").decode()


def display_name(path: Path) -> str:
    """The path as a message shows it: from the current folder where it lies below that."""
    absolute, here = path.absolute(), Path.cwd()
    return (absolute.relative_to(here) if absolute.is_relative_to(here) else path).as_posix()


def read_text(path: Path) -> TextFile:
    """Raises InputError for anything but readable text."""
    try:
        if path.stat().st_size > MAX_BYTES:
            message = f"the file is larger than {MAX_BYTES // 10**6} MB"
            place = Place(display_name(path), 1)
            raise InputError(Diagnostic(Code.OVER_LIMIT, place, message, "Split the file."))
        data = path.read_bytes()
    except OSError as error:
        _refuse(path, "", f"cannot read the file: {error.strerror}", "Check its name and rights.")
    return decode(path, data)


def decode(path: Path, data: bytes) -> TextFile:
    bom, encoding = next(((b, e) for b, e in _BOMS if data.startswith(b)), (b"", _guess(data)))
    body = data[len(bom) :]
    try:
        text = body.decode(encoding)
    except UnicodeDecodeError as error:
        before = body[: error.start].decode(encoding, "replace")
        message = f"byte 0x{body[error.start]:02X} is not {encoding.upper()}, unlike the rest"
        _refuse(path, before, message, "Retype the character there. " + _SAVE_AS_UTF8)
    if (nul := text.find("\0")) >= 0:
        _refuse(path, text[:nul], "this is not a text file", _SAVE_AS_UTF8)
    return TextFile(path, _clean(text), data, encoding, bom)


def _guess(data: bytes) -> str:
    head = data[:200]
    if head.count(0) * 3 > len(head) > 1:
        return "utf-16-le" if head[1::2].count(0) > head[::2].count(0) else "utf-16-be"
    try:
        data.decode()
    except UnicodeDecodeError:
        # Read as Windows-1252, UTF-8 with one stray byte would have every accent garbled.
        return "utf-8" if _UTF8_LETTER.search(data) else "cp1252"
    return "utf-8"


def _clean(text: str) -> str:
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    # Files joined with `cat` keep their byte-order marks, which would hide a heading.
    return unicodedata.normalize("NFC", text.replace("\ufeff", ""))


def _refuse(path: Path, before: str, message: str, hint: str) -> NoReturn:
    place = Place(display_name(path), before.count("\n") + 1, len(before) - before.rfind("\n"))
    raise InputError(Diagnostic(Code.UNREADABLE_FILE, place, message, hint))


def refuse_conflict(file: TextFile, visible: str | None = None) -> None:
    """Raises InputError at a merge conflict. `visible` is the text with its code blanked."""
    text = file.text if visible is None else visible
    if "<<<<<<<" in text and (match := re.search(r"(?m)^<{7}(?: |$)", text)):
        hint = (
            "Run `thesis-cite repair --write` first: it keeps the sources of both sides, each "
            "under its own ID. Then join any text that is still between <<<<<<< and >>>>>>>."
        )
        place = file.place(match.start())
        raise InputError(Diagnostic(Code.UNREADABLE_FILE, place, "unresolved merge conflict", hint))


# New text for a file, saved the way that the file was.


def encode_like(file: TextFile, text: str, *, or_utf8: bool = False) -> bytes:
    """Lines that did not change keep their bytes; the rest get the file's habits.

    `or_utf8` gives up an encoding that cannot hold the text, where otherwise that is an error.
    """
    raw = file.data[len(file.bom) :].decode(file.encoding)
    pieces = [*re.split(r"(\r\n|\r|\n)", raw), ""]
    saved, ends = pieces[::2], pieces[1::2]
    usual = max(("\n", "\r\n", "\r"), key=ends.count)
    decomposed = unicodedata.is_normalized("NFD", raw) and not unicodedata.is_normalized("NFC", raw)
    new = text.split("\n")
    lines = [(unicodedata.normalize("NFD", line) if decomposed else line, usual) for line in new]
    for block in Indel.opcodes(file.text.split("\n"), new).as_matching_blocks():
        for index in range(block.size):
            lines[block.b + index] = saved[block.a + index], ends[block.a + index] or usual
    result = "".join(line + end for line, end in lines[:-1]) + lines[-1][0]
    try:
        return file.bom + result.encode(file.encoding)
    except UnicodeEncodeError as error:
        if or_utf8:
            return result.encode()
        message = f"{file.name} is saved as {file.encoding}, which has no {result[error.start]!r}"
        raise UsageError(message, "Save it as UTF-8, and run the command again.") from None

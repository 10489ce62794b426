"""Text files as people save them: read into one clean form, and saved back as they were."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, groupby
from pathlib import Path

from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import (
    Diagnostic,
    InputError,
    Place,
    UsageError,
    over_limit,
    unreadable,
)
from thesis_cite.core.regex import regex

MAX_BYTES = 100_000_000

_WORD = regex(r"\S+")
_SAVE_AS_UTF8 = "Save the file as UTF-8 text."


@dataclass(frozen=True, eq=False)
class TextFile:
    """Holds a file's bytes, and its text with composed accents and `\\n` line ends."""

    path: Path
    text: str
    data: bytes = b""
    encoding: str = "utf-8"
    bom: bytes = b""

    @classmethod
    def of(cls, text: str, name: str) -> "TextFile":
        """Wrap text that comes from no file."""
        return cls(Path(name), _clean(text))

    @cached_property
    def name(self) -> str:
        return display_name(self.path)

    @cached_property
    def _line_starts(self) -> list[int]:
        """The offset of each line, and of a line that would follow the last."""
        return [0, *accumulate(len(line) + 1 for line in self.text.split("\n"))]

    def place(self, start: int, end: int | None = None) -> Place:
        """Return the place of a span of `text`. By default, it ends with its first word."""
        if end is None:
            end = word.end() if (word := _WORD.match(self.text, start)) else start
        line, column, excerpt = self._position(start)
        return Place(self.name, line, column, excerpt, *self._position(end)[:2])

    @property
    def whole(self) -> Place:
        """Return the place of a fault that concerns all of the text."""
        return self.place(0, len(self.text.rstrip()))

    def _position(self, offset: int) -> tuple[int, int, str]:
        """Return a line's number, a column and the line, all as the writer's editor has them."""
        number = bisect_right(self._line_starts, offset, hi=len(self._saved_lines))
        column = offset - self._line_starts[number - 1]
        line = self._saved_lines[number - 1]
        if len(line) != self._line_starts[number] - self._line_starts[number - 1] - 1:
            lengths = range(len(line) + 1)
            column = bisect_right(lengths, column, key=lambda n: len(_clean(line[:n]))) - 1
        return number, column + 1, line

    @cached_property
    def _saved_lines(self) -> list[str]:
        saved = self.data[len(self.bom) :].decode(self.encoding)
        if saved == self.text or _clean(saved) != self.text:
            return self.text.split("\n")
        return re.split(r"\r\n?|\n", saved)

    def lines(self, start: int, end: int) -> range:
        """Return the indexes of the lines that a span touches."""
        first, last = (bisect_right(self._line_starts, offset) for offset in (start, end))
        return range(first - 1, last)

    def with_lines(self, lines: Mapping[int, str]) -> "TextFile":
        """Return the file with some lines replaced, by their index. All else keeps its place."""
        saved = "\n".join(lines.get(index, line) for index, line in enumerate(self._saved_lines))
        return TextFile(self.path, _clean(saved), saved.encode(errors="replace"))

    def offset(self, line: int, column: int = 1) -> int:
        """Return the offset in `text` of a line and a column that `place` gave."""
        index = min(line, len(self._saved_lines)) - 1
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
    """Replace halves of surrogate pairs, which a PDF's text, JSON and a file's name can hold."""
    return text.encode(errors="replace").decode()


def display_name(path: Path) -> str:
    """Return the path as a message shows it: from the current folder where it lies below that."""
    absolute, here = path.absolute(), Path.cwd()
    return (absolute.relative_to(here) if absolute.is_relative_to(here) else path).as_posix()


def start_of(path: Path) -> Place:
    """Return the place for a fault of a whole file."""
    return Place(display_name(path), 1, 1)


def read_text(path: Path) -> TextFile:
    """Read a file. Raises InputError for anything but readable text."""
    return decode(path, read_limited(path, start_of(path), MAX_BYTES, "Split the file."))


def read_limited(path: Path, place: Place, most: int, hint: str) -> bytes:
    """Read a file. Raises InputError if that fails, or with `hint` if it has over `most` bytes."""
    try:
        if path.stat().st_size > most:
            raise over_limit(place, f"the file is larger than {most // 10**6} MB", hint)
        return path.read_bytes()
    except OSError as error:
        message = f"cannot read the file: {error.strerror}"
        raise unreadable(place, message, "Check its name and rights.") from None


def decode(path: Path, data: bytes, code_page: str = "cp1252") -> TextFile:
    """Turn bytes into text. Raises InputError for binary data and for mixed encodings."""
    from charset_normalizer import from_bytes

    # An empty sample leaves the choice to what decodes. Given a sample, the library weighs how
    # odd the text looks, and takes a UTF-8 "°C µm²" for Windows-1252.
    match = from_bytes(
        data,
        steps=1,
        chunk_size=0,
        cp_isolation=["utf_8", "utf_16", code_page],
        threshold=1.0,
        preemptive_behaviour=False,
        language_threshold=1.0,
    ).best()
    if match is None or "\0" in (text := str(match)):
        raise _not_text(path, data)
    if match.encoding == "cp1252" and any(find_garbled(text)):
        raise _not_text(path, data)
    # Python writes "utf_16" in the machine's byte order, and the file must keep its own.
    order = ("_be" if data[0] == 0xFE else "_le") if match.encoding == "utf_16" else ""
    encoding = match.encoding + order
    bom = "\ufeff".encode(encoding) if match.bom else b""
    return TextFile(path, _clean(text), data, encoding, bom)


def text_of(data: bytes | None) -> str:
    """Return the text of an earlier version of a file. It is empty if that was absent or binary."""
    try:
        return decode(Path(), data or b"").text
    except InputError:
        return ""


def _not_text(path: Path, data: bytes) -> InputError:
    """Return an error at the first byte that is not UTF-8 text."""
    if b"\0" in data:
        return unreadable(start_of(path), "this is not a text file", _SAVE_AS_UTF8)
    file = TextFile.of(data.decode(errors="replace"), str(path))
    start = max(file.text.find("\ufffd"), 0)
    message = "the file mixes encodings: this character is not UTF-8"
    return unreadable(file.place(start, start + 1), message, f"Retype it. {_SAVE_AS_UTF8}")


def _clean(text: str) -> str:
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    # Files joined with `cat` keep their byte-order marks, which would hide a heading.
    return unicodedata.normalize("NFC", text.replace("\ufeff", ""))


def check_accents(file: TextFile, prose: str) -> Iterable[Diagnostic]:
    """Warn of the first garbled character in each line. `prose` has the code blanked."""
    faults = (garbled_fault(found, file.place(*found.span())) for found in find_garbled(prose))
    return (next(in_line) for _, in_line in groupby(faults, lambda fault: fault.line))


def refuse_conflict(file: TextFile, visible: str | None = None) -> None:
    """Raise InputError at a merge conflict. `visible` is the text with its code blanked."""
    text = file.text if visible is None else visible
    if "<<<<<<<" in text and (match := re.search(r"(?m)^<{7}(?: .*|$)", text)):
        hint = (
            "Run `thesis-cite repair --write` first: it keeps the sources of both sides, each "
            "under its own ID. Then join any text that is still between <<<<<<< and >>>>>>>."
        )
        place = file.place(*match.span())
        raise unreadable(place, "unresolved merge conflict", hint)


def encode_like(file: TextFile, text: str, *, or_utf8: bool = False) -> bytes:
    """Encode new text as the file was saved. Lines that did not change keep their bytes.

    `or_utf8` gives up an encoding that cannot hold the text, where otherwise that is an error.
    """
    from rapidfuzz.distance import Indel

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


# The later bytes of a UTF-8 character, as Windows-1252 and Latin-1 show them.
_TAIL = "[\x80-\xbf€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ]"
# Those of them that may follow a word in correct text: «IRMÃ», PÅ”, 5 Å².
_AFTER_A_WORD = "[\xa0\xad«»‹›‘’“”…–—¹²³·®™†‡•]"
_CANDIDATE = regex(f"[Â-ð]{_TAIL}{{1,3}}")
_GARBLED = regex(
    "|".join(
        (
            f"[ÂÃÎÏ](?!{_AFTER_A_WORD})",
            # Unless it ends a word in capitals, or is a letter in quotes.
            "(?<![A-ZÇ«»‹›‘“„\xa0])[ÂÃ]",
            rf"(?<=[a-z])[ÄÅ](?![²³])|[ÄÅ](?!{_AFTER_A_WORD}).[a-z]",
            "â[\x80€‚„†ˆ‰]|ï»¿|ðŸ",
            # Greek, Cyrillic, Chinese and Japanese. One such sign may be French: é, a space and ».
            f"(?:[Î-Ñ]{_TAIL}){{2}}|(?:[ã-í]{_TAIL}{{2}}){{2}}",
        )
    )
)


def find_garbled(text: str) -> Iterator[re.Match[str]]:
    """Yield each garbled character of a text."""
    if not text.isascii():
        yield from (m for m in _CANDIDATE.finditer(text) if _GARBLED.match(text, m.start()))


def garbled_fault(found: re.Match[str], place: Place, holder: str = "the text") -> Diagnostic:
    meant = found[0].encode("cp1252", "ignore").decode(errors="ignore")[:1]
    hint = f"Retype it, probably as {meant}." if meant.strip() else "Retype it."
    message = f"{holder} has {found[0]}, a character that was read in the wrong encoding"
    return Diagnostic(Code.GARBLED_TEXT, place, message, hint)

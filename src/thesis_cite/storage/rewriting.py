"""New text for a file, saved the way that the file was."""

import re
import unicodedata

from rapidfuzz.distance import Indel

from thesis_cite.diagnostics import UsageError
from thesis_cite.storage.text import TextFile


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

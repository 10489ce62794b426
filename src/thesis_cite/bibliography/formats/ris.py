"""RIS. Pandoc makes up the IDs that the records lack, so the whole file is converted at once."""

import re
from collections.abc import Sequence

from thesis_cite.bibliography.convert import Converter
from thesis_cite.bibliography.formats import unreadable
from thesis_cite.bibliography.model import EntryList, Source
from thesis_cite.bibliography.normalise import entry_id, normalise
from thesis_cite.diagnostics import ToolError
from thesis_cite.storage.text import TextFile

_START = re.compile(r"(?m)^TY +- ")
_TAG = re.compile(r"(?m)^([A-Z][A-Z0-9]) +-(?: |$)")


def read(file: TextFile, converter: Converter) -> EntryList:
    starts = [match.start() for match in _START.finditer(file.text)]
    if not starts:
        if file.text.strip():
            hint = 'A record begins with a line such as "TY  - JOUR".'
            raise unreadable(file.place(0), "the file holds no RIS record", hint)
        return EntryList([], lambda _: [])
    records = [_tidy(file.text[a:b]) for a, b in zip(starts, [*starts[1:], None], strict=True)]

    def excerpt(indexes: Sequence[int]) -> str:
        return "".join(records[index] for index in indexes)

    try:
        references, refused = converter.read_each(range(len(records)), excerpt, ".ris")
    except ToolError as error:
        if "bibliography format" not in error.message:
            raise
        hint = "Use pandoc 2.18 or later, or export the sources as CSL-JSON or BibTeX."
        raise unreadable(file.place(0), "this pandoc cannot read RIS", hint) from None
    accepted = [index for index in range(len(records)) if index not in refused]
    if len(accepted) != len(references):
        hint = "Export the sources as CSL-JSON or BibTeX."
        raise unreadable(file.place(0), "pandoc reads only some of the records", hint)
    converted = dict(zip(accepted, references, strict=True))
    ids = [entry_id(converted.get(index)) or _own_id(text) for index, text in enumerate(records)]

    def source(index: int) -> Source:
        key, place = ids[index], file.place(starts[index])
        if index in converted:
            return normalise(key, converted[index], place, converted=True)
        return Source(key, {"id": key}, place, (refused[index],))

    return EntryList(ids, lambda indexes: [source(index) for index in indexes])


def _tidy(record: str) -> str:
    """One line per tag: pandoc stops at the wrapped lines and empty tags of real exports."""
    parts = _TAG.split(record)
    lines = []
    for tag, value in zip(parts[1::2], parts[2::2], strict=True):
        if tag == "ER":
            break
        if value.strip():
            lines.append(f"{tag}  - {' '.join(value.split())}\n")
    return "".join(lines) + "ER  - \n"


def _own_id(record: str) -> str:
    match = re.search(r"(?m)^ID  - (.*)", record)
    return match[1] if match else ""

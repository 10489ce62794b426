"""RIS, as databases write it: with headers, wrapped lines, empty tags and tags in mid-line."""

import re
from collections.abc import Sequence

from thesis_cite.bibliography.convert import Converter
from thesis_cite.bibliography.formats import ris_fields, unreadable
from thesis_cite.bibliography.formats.tagged import Record, entry_list, find_tags
from thesis_cite.bibliography.model import EntryList, Source
from thesis_cite.bibliography.normalise import Flawed, entry_id
from thesis_cite.bibliography.tidy import tidy
from thesis_cite.diagnostics import ToolError
from thesis_cite.storage.text import TextFile

# A word processor makes the hyphen a dash.
# Rayyan joins some lines with spaces, and so does `cat` where a file has no last line end.
_TAG = re.compile(
    r"(?m)(?:^|(?:^[ \t]{1,8}|(?<=   )|(?<=ER  -)|(?<=ER  - ))(?=..  -))"
    r"(?!ER - \w)([A-Z][A-Z0-9])(?:[ \xa0\t]{2,8}[-–]|[ \xa0\t]-(?!\S))"
)


def find_records(file: TextFile) -> list[Record]:
    """Raises InputError for text without any."""
    records: list[Record] = []
    ended, typed, ever_ended = True, False, False
    for start, tag, value in find_tags(file.text, _TAG):
        if tag in ("ER", "EF"):
            ended = ever_ended = True
            continue
        if ended or (tag == "TY" and typed):
            records.append(Record(start))
            ended = typed = False
        typed |= tag == "TY"
        records[-1].pairs.append((tag, value))
    if file.text.strip() and not any(tag == "TY" for r in records for tag, _ in r.pairs):
        hint = 'A record begins with a line such as "TY  - JOUR".'
        raise unreadable(file.place(0), "the file holds no RIS record", hint)
    if ever_ended and not ended:
        records[-1].cut_off = True
    return records


def read(file: TextFile, converter: Converter) -> EntryList:
    """Read the records as an import does, but under the IDs that pandoc makes up for them."""
    records = [record for record in find_records(file) if record.first("TY")]

    def excerpt(indexes: Sequence[int]) -> str:
        return "".join(_tidy(records[index]) for index in indexes)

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
    ids = [
        entry_id(converted.get(index)) or record.first("ID") for index, record in enumerate(records)
    ]

    exported = entry_list(file, records, ris_fields.translate)

    def source(key: str, found: Source) -> Source:
        if isinstance(found, Flawed) or not found.problems:
            return tidy(key, found)
        return Source(key, {"id": key}, found.place, found.problems)

    def sources(indexes: Sequence[int]) -> list[Source]:
        return list(map(source, (ids[index] for index in indexes), exported.read(indexes)))

    return EntryList(ids, sources)


def _tidy(record: Record) -> str:
    """One line per tag: pandoc stops at the wrapped lines and empty tags of real exports."""
    pairs = sorted(record.pairs, key=lambda pair: pair[0] != "TY")
    lines = (f"{tag}  - {' '.join(value.split())}\n" for tag, value in pairs if value.strip())
    return "".join(lines) + "ER  - \n"

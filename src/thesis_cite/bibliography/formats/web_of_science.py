"""The "plain text file" of Web of Science. It is RIS with other tags and without the dashes."""

import re

from thesis_cite.bibliography.convert import Converter
from thesis_cite.bibliography.formats.ris_fields import translate
from thesis_cite.bibliography.formats.tagged import Record, entry_list, find_tags
from thesis_cite.bibliography.model import EntryList
from thesis_cite.storage.text import TextFile

_TAG = re.compile(r"(?m)^([A-Z][A-Z0-9])(?: |$)")
_TYPES = {"J": "JOUR", "B": "BOOK", "S": "BOOK", "C": "CPAPER", "P": "PAT"}
_RIS_TAGS = {
    "AR": "C7",
    "BN": "SN",
    "BP": "SP",
    "DE": "KW",
    "PD": "DA",
    "SE": "T3",
    "SO": "T2",
    **{tag: tag for tag in "AB DI EP IS JI LA PI PU PY SN TI VL".split()},
}


def read(file: TextFile, _: Converter) -> EntryList:
    records: list[Record] = []
    ended = True
    for start, tag, value in find_tags(file.text, _TAG):
        if tag in ("ER", "EF", "FN", "VR"):
            ended = True
            continue
        if ended or tag == "PT":
            records.append(Record(start))
            ended = False
        records[-1].pairs.append((tag, value))
    if not ended:
        records[-1].cut_off = True
    return entry_list(file, list(map(_as_ris, records)), translate)


def _as_ris(record: Record) -> Record:
    kind = _TYPES.get(record.first("PT"), "")
    if kind == "BOOK" and record.first("BP"):
        kind = "CPAPER" if record.first("CT") else "CHAP"
    pairs = [("TY", kind), *(("AU", name) for name in record.lines("AF") or record.lines("AU"))]
    pairs += [("AU", f"{name.replace(',', ',,')},") for name in record.lines("CA")]
    pairs += [("ED", name) for name in record.lines("BE")]
    # A book is given as its own source.
    tags = _RIS_TAGS | ({"SO": "BT"} if kind == "BOOK" else {})
    pairs += [(tags[tag], value) for tag, value in record.pairs if tag in tags]
    return Record(record.start, pairs, cut_off=record.cut_off)

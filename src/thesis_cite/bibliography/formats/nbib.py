"""PubMed's export: `.nbib`, also called MEDLINE format."""

import re
from typing import Any

from thesis_cite.bibliography.convert import Converter
from thesis_cite.bibliography.formats import tagged
from thesis_cite.bibliography.formats.tagged import Record, best_date, without_full_stop
from thesis_cite.bibliography.model import EntryList
from thesis_cite.bibliography.names import Name, one_name
from thesis_cite.core.diagnostics import unreadable
from thesis_cite.core.regex import regex
from thesis_cite.core.text import TextFile

_TAG = regex(r"(?m)^([A-Z]{2,4}) {0,2}-(?!\S)")


def read(file: TextFile, _: Converter) -> EntryList:
    records: list[Record] = []
    parted = True
    for start, tag, value in tagged.find_tags(file.text, _TAG):
        # A record that has lost its PMID line must not lend its authors to the one before.
        is_just_begun = records and len(records[-1].pairs) == 1
        if tag == "PMID" or (parted and tag == "OWN" and not is_just_begun):
            records.append(Record(start))
        if records:
            records[-1].pairs.append((tag, value))
        parted = value.endswith("\n\n")
    if file.text.strip() and not records:
        hint = 'A record begins with a line such as "PMID- 27169098".'
        raise unreadable(file.whole, "the file holds no PubMed record", hint)
    return tagged.entry_list(file, records, _translate)


def _translate(record: Record) -> dict[str, Any]:
    title, book = without_full_stop(record.first("TI")), record.first("BTI")
    identifiers = record.all("LID AID")
    fields: dict[str, Any] = {
        "title": title or book,
        "author": _names(record, "FAU" if record.first("FAU") else "AU", "CN"),
        "issued": best_date(record.all("DP")),
        "volume": record.first("VI"),
        "issue": record.first("IP"),
        "page": record.first("PG") or _marked(record.all("LID"), "pii", r"[Ee]\d+"),
        "DOI": _marked(identifiers, "doi", r"\S+"),
        "PMID": record.first("PMID"),
        "PMCID": record.first("PMC"),
        "language": record.first("LA"),
        "original-title": without_full_stop(record.first("TT")),
        "abstract": record.first("AB OAB"),
        "keyword": record.all("OT MH"),
    }
    if not book:
        return fields | {
            "type": "article-journal",
            "container-title": record.first("JT TA"),
            "container-title-short": record.first("TA"),
            "ISSN": list(dict.fromkeys(issn.split()[0] for issn in record.all("IS"))),
        }
    return fields | {
        "type": "chapter" if title else "book",
        "container-title": book if title else "",
        "editor": _names(record, "FED" if record.first("FED") else "ED"),
        "collection-title": record.first("CTI"),
        "edition": record.first("EN"),
        "publisher": record.first("PB"),
        "publisher-place": record.first("PL"),
        "ISBN": record.all("ISBN"),
    }


def _names(record: Record, people: str, groups: str = "") -> list[Name]:
    names: list[Name] = []
    for tag, value in record.pairs:
        if tag == groups:
            names.append({"literal": value})
        elif tag == people:
            names += one_name(value)
    return names


def _marked(values: list[str], kind: str, pattern: str) -> str:
    """Return the first value of the form `10.1000/a [doi]`."""
    matches = (re.fullmatch(rf"({pattern})\s+\[{kind}\]", value) for value in values)
    return next((match[1] for match in matches if match), "")

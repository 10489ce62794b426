"""RIS as databases write it, Web of Science's variant, and what their tags mean in CSL."""

import re
from collections.abc import Sequence
from typing import Any

from thesis_cite.bibliography.convert import Converter
from thesis_cite.bibliography.formats import tagged
from thesis_cite.bibliography.formats.tagged import Record, best_date, without_full_stop
from thesis_cite.bibliography.identity import bare_doi
from thesis_cite.bibliography.model import EntryList, Source
from thesis_cite.bibliography.names import Name, one_name
from thesis_cite.bibliography.normalise import FlawedSource, entry_id, tidy
from thesis_cite.bibliography.variables import by_alias
from thesis_cite.core.diagnostics import ToolError, unreadable
from thesis_cite.core.regex import regex
from thesis_cite.core.text import TextFile

_TAGS_OF_TYPES = {
    "article-journal": "ABST EJOUR INPR JFULL JOUR",
    "article-magazine": "MGZN",
    "article-newspaper": "NEWS",
    "bill": "BILL UNBILL",
    "book": "BOOK CLSWK CTLG EBOOK EDBOOK SER",
    "chapter": "CHAP ECHAP",
    "dataset": "AGGR DATA DBASE",
    "entry-dictionary": "DICT",
    "entry-encyclopedia": "ENCYC",
    "figure": "CHART FIGURE",
    "graphic": "ART",
    "hearing": "HEAR",
    "legal_case": "CASE",
    "legislation": "STAT",
    "manuscript": "MANSCPT UNPB UNPD",
    "map": "MAP",
    "motion_picture": "ADVS MPCT VIDEO",
    "musical_score": "MUSIC",
    "pamphlet": "PAMP",
    "paper-conference": "CONF CPAPER",
    "patent": "PAT",
    "personal_communication": "ICOMM PCOMM",
    "post-weblog": "BLOG",
    "regulation": "LEGAL",
    "report": "GOVDOC RPRT",
    "software": "COMP",
    "song": "SOUND",
    "speech": "SLIDE",
    "standard": "STAND",
    "thesis": "THES",
    "webpage": "ELEC WEB",
}
_TYPES = by_alias(_TAGS_OF_TYPES)
_NUMBERED = ("bill", "legal_case", "legislation", "patent", "report", "standard")
_ISSN = regex(r"(?<![\d-])\d{4}-?\d{3}[\dXx](?![\d-])")
_ISBN = regex(r"(?<![\d-])(?:97[89][- ]?)?(?:\d[- ]?){9}[\dXx](?![\d-])")
_LINK = regex(r"(?i)(?:(?:https?|ftp)://|^//|^www\.)\S+")
# Past this, an "issue" is the authors' addresses in the wrong column.
_MAX_ISSUE = 60

# A word processor makes the hyphen a dash.
# Rayyan joins some lines with spaces, and so does `cat` where a file has no last line end.
_TAG = regex(
    r"(?m)(?:^|(?:^[ \t]{1,8}|(?<=   )|(?<=ER  -)|(?<=ER  - ))(?=..  -))"
    r"(?!ER - \w)([A-Z][A-Z0-9])(?:[ \xa0\t]{2,8}[-–]|[ \xa0\t]-(?!\S))"
)

_WOS_TAG = regex(r"(?m)^([A-Z][A-Z0-9])(?: |$)")
_WOS_TYPES = {"J": "JOUR", "B": "BOOK", "S": "BOOK", "C": "CPAPER", "P": "PAT"}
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


def translate(record: Record) -> dict[str, Any]:
    tag = record.first("TY").upper()
    kind = _TYPES.get(tag, "")
    # EBSCO adds its terms of use as a second abstract.
    abstracts = [text for text in record.all("AB") if not text.startswith("Copyright of ")]
    fields: dict[str, Any] = {
        "type": kind,
        "author": _names(record, "AU A1"),
        "title": without_full_stop(record.first("TI T1 CT")),
        "issued": best_date([*record.all("PY"), *record.all("Y1"), *record.all("DA")]),
        "volume": record.first("VL"),
        "page": _pages(record),
        "publisher": record.first("PB PU"),
        "language": record.first("LA"),
        "abstract": " ".join(abstracts) or record.first("N2"),
        "keyword": record.lines("KW"),
        # Research notes are the writer's own. N1 is where databases put their bookkeeping.
        "annote": " ".join(record.all("RN")),
        **_links(record),
    }
    is_article = kind.startswith("article") or (not kind and record.first("JF JO"))
    fields |= _article(record) if is_article else _other(record, kind)
    if tag == "EDBOOK" and not fields["editor"]:
        fields["editor"] = fields.pop("author")
    if kind != "article-journal" and (accessed := best_date(record.all("Y2"))):
        fields["accessed"] = accessed if isinstance(accessed, dict) else None
    short = without_full_stop(record.first("ST"))
    if short != fields["title"] and fields["title"].startswith(short):
        fields["title-short"] = short
    return fields


def _article(record: Record) -> dict[str, Any]:
    journal, short = record.first("JF T2 JO JA J2 J1"), record.first("J2 JA JI J1 JO")
    issue = record.first("IS CP")
    return {
        "container-title": journal,
        "container-title-short": short if short != journal else "",
        "issue": issue if len(issue) <= _MAX_ISSUE else "",
        "ISSN": list(dict.fromkeys(_ISSN.findall(" ".join(record.all("SN"))))),
        "editor": [],
    }


def _other(record: Record, kind: str) -> dict[str, Any]:
    numbers = " ".join(record.all("SN"))
    fields: dict[str, Any] = {
        "publisher-place": record.first("CY PP PI"),
        "edition": record.first("ET"),
        "ISBN": _ISBN.findall(numbers),
        "translator": _names(record, "A4") if kind in ("book", "chapter") else [],
        "genre": record.first("M3") if kind in ("thesis", "report", "manuscript") else "",
    }
    if kind not in ("book", "report", "thesis"):
        fields["container-title"] = record.first("BT T2 JF JO")
        fields["collection-title"] = record.first("T3")
        fields["editor"] = _names(record, "A2 ED")
        fields["collection-editor"] = _names(record, "A3") if kind == "chapter" else []
    else:
        if not record.first("TI T1 CT"):
            fields["title"] = record.first("BT")
        if kind != "thesis":
            fields["collection-title"] = record.first("T2 T3")
        # In a book, A2 edits the series if there is one; in a thesis, A3 is the supervisor.
        editors = _names(record, "ED A3" if kind == "book" else "ED")
        in_series = editors or (record.first("T2") and record.first("AU A1"))
        fields["editor"] = editors
        fields["collection-editor" if in_series else "editor"] = _names(record, "A2")
        if kind != "report" and "-" not in _pages(record).removeprefix("1-"):
            fields |= {"page": "", "number-of-pages": _pages(record).removeprefix("1-")}
    if kind == "paper-conference":
        fields["issue"] = record.first("IS")
        if proceedings := record.first("C3"):
            fields |= {"container-title": proceedings, "event-title": record.first("T2")}
    if kind in _NUMBERED:
        is_serial = fields["ISBN"] or _ISSN.search(numbers)
        fields["number"] = record.first("M1 IS") or ("" if is_serial else numbers)
    return fields


def _names(record: Record, tags: str) -> list[Name]:
    # A wrapped line is indented; EndNote begins a new line for each further name.
    written = (part for value in record.all(tags) for part in re.split(r";\s|\n(?=\S)", value))
    return [name for text in written for name in one_name(text)]


def _pages(record: Record) -> str:
    first, last = record.first("SP"), record.first("EP")
    if first and last and first != last and not re.search(r"[-‐–]", first):
        return f"{first}-{last}"
    # C7 is the article number that online journals have in place of pages.
    return first or record.first("C7 EP")


def _links(record: Record) -> dict[str, str]:
    words = [word.rstrip(";") for value in record.all("UR") for word in value.split()]
    links = [word for word in words if _LINK.match(word)]
    link = re.sub(r"(?i)^//|^(?=www\.)", "https://", links[0]) if links else ""
    others = [word for value in record.all("L3 M3 L2 LK") for word in value.split()]
    stated = [word for value in record.all("DO DI") for word in value.split()]
    doi = next(filter(None, map(bare_doi, [*stated, *links, *others])), "")
    return {"DOI": doi, "URL": link}


def find_records(file: TextFile) -> list[Record]:
    """Find the records, despite headers and wrapped lines. Raises InputError if there are none."""
    records = _split(file.text, _TAG, "TY", ("ER", "EF"))
    if file.text.strip() and not any(tag == "TY" for r in records for tag, _ in r.pairs):
        hint = 'A record begins with a line such as "TY  - JOUR".'
        raise unreadable(file.whole, "the file holds no RIS record", hint)
    return records


def _split(text: str, pattern: re.Pattern[str], opener: str, ends: Sequence[str]) -> list[Record]:
    """Cut a text into records. Each stops at one of the `ends`, or at a second `opener`."""
    records: list[Record] = []
    # Some programs write RIS without any end tag.
    ended, opened, has_ends = True, False, pattern is _WOS_TAG
    for start, tag, value in tagged.find_tags(text, pattern):
        if tag in ends:
            ended = has_ends = True
            continue
        if ended or (tag == opener and opened):
            records.append(Record(start))
            ended = opened = False
        opened |= tag == opener
        records[-1].pairs.append((tag, value))
    if has_ends and not ended:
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
        raise unreadable(file.whole, "this pandoc cannot read RIS", hint) from None
    accepted = [index for index in range(len(records)) if index not in refused]
    if len(accepted) != len(references):
        hint = "Export the sources as CSL-JSON or BibTeX."
        raise unreadable(file.whole, "pandoc reads only some of the records", hint)
    converted = dict(zip(accepted, references, strict=True))
    ids = [entry_id(converted.get(i)) or record.first("ID") for i, record in enumerate(records)]
    exported = tagged.entry_list(file, records, translate)

    def source(index: int) -> Source:
        key, (found,) = ids[index], exported.read([index])
        if isinstance(found, FlawedSource) or not found.problems:
            return tidy(key, found)
        return Source.unreadable(key, found.place, *found.problems)

    return EntryList(ids, lambda indexes: list(map(source, indexes)))


def _tidy(record: Record) -> str:
    """Write one line per tag: pandoc stops at the wrapped lines and empty tags of real exports."""
    pairs = sorted(record.pairs, key=lambda pair: pair[0] != "TY")
    lines = (f"{tag}  - {' '.join(value.split())}\n" for tag, value in pairs if value.strip())
    return "".join(lines) + "ER  - \n"


def read_web_of_science(file: TextFile, _: Converter) -> EntryList:
    """Read Web of Science's "plain text file", which is RIS with other tags and no dashes."""
    records = _split(file.text, _WOS_TAG, "PT", ("ER", "EF", "FN", "VR"))
    return tagged.entry_list(file, list(map(_as_ris, records)), translate)


def _as_ris(record: Record) -> Record:
    kind = _WOS_TYPES.get(record.first("PT"), "")
    if kind == "BOOK" and record.first("BP"):
        kind = "CPAPER" if record.first("CT") else "CHAP"
    pairs = [("TY", kind), *(("AU", name) for name in record.lines("AF") or record.lines("AU"))]
    pairs += [("AU", f"{name.replace(',', ',,')},") for name in record.lines("CA")]
    pairs += [("ED", name) for name in record.lines("BE")]
    # A book is given as its own source.
    tags = _RIS_TAGS | ({"SO": "BT"} if kind == "BOOK" else {})
    pairs += [(tags[tag], value) for tag, value in record.pairs if tag in tags]
    return Record(record.start, pairs, cut_off=record.cut_off)

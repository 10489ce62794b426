"""EndNote's XML and its tagged text (`.enw`). Their fields are those of RIS by other names."""

import re
from collections import Counter
from xml.etree.ElementTree import Element, ParseError, fromstring

from thesis_cite.bibliography.convert import Converter
from thesis_cite.bibliography.formats.ris import translate
from thesis_cite.bibliography.formats.tagged import Record, entry_list, find_tags
from thesis_cite.bibliography.model import EntryList
from thesis_cite.bibliography.text import fold
from thesis_cite.core.diagnostics import unreadable
from thesis_cite.core.regex import regex
from thesis_cite.core.text import TextFile

# RIS tag, path in the XML, sign in the tagged text.
_FIELDS = (
    ("AU", "contributors/authors/author", "A"),
    ("A2", "contributors/secondary-authors/author", "E"),
    ("A3", "contributors/tertiary-authors/author", "Y"),
    ("A4", "contributors/subsidiary-authors/author", "?"),
    ("TI", "titles/title", "T"),
    ("T2", "titles/secondary-title", "B"),
    ("T3", "titles/tertiary-title", "S"),
    ("ST", "titles/short-title", "!"),
    ("JF", "periodical/full-title", "J"),
    ("J2", "periodical/abbr-1", ""),
    ("SP", "pages", "P"),
    ("VL", "volume", "V"),
    ("IS", "number", "N"),
    ("IS", "issue", ""),
    ("ET", "edition", "7"),
    ("PY", "dates/year", "D"),
    ("DA", "dates/pub-dates/date", "8"),
    ("Y2", "access-date", "["),
    ("PB", "publisher", "I"),
    ("CY", "pub-location", "C"),
    ("SN", "isbn", "@"),
    ("M3", "work-type", "9"),
    ("C3", "custom3", "3"),
    ("C7", "custom7", ""),
    ("DO", "electronic-resource-num", "R"),
    ("UR", "urls/web-urls/url", ""),
    ("UR", "urls/related-urls/url", "U"),
    ("LA", "language", "G"),
    ("KW", "keywords/keyword", "K"),
    ("AB", "abstract", "X"),
    ("RN", "research-notes", "<"),
    ("ID", "label", "F"),
)
# RIS type, EndNote's number, its names. Other programs number the types in their own way.
_TYPES = (
    ("ART", "2", "Artwork"),
    ("BILL", "4", "Bill"),
    ("BLOG", "56", "Blog"),
    ("BOOK", "6", "Book, Electronic Book, Classical Work"),
    ("CASE", "7", "Case"),
    ("CHAP", "5", "Book Section, Electronic Book Section"),
    ("COMP", "9", "Computer Program"),
    ("CONF", "10", "Conference Proceedings"),
    ("CPAPER", "47", "Conference Paper"),
    ("DATA", "59", "Dataset, Online Database"),
    ("DICT", "52", "Dictionary"),
    ("EDBOOK", "28", "Edited Book"),
    ("ELEC", "12", "Web Page, Electronic Source"),
    ("ENCYC", "53", "Encyclopedia"),
    ("HEAR", "14", "Hearing"),
    ("JOUR", "17", "Journal Article, Electronic Article"),
    ("LEGAL", "50", "Legal Rule or Regulation"),
    ("MANSCPT", "36", "Manuscript, Unpublished Work"),
    ("MAP", "20", "Map"),
    ("MGZN", "19", "Magazine Article"),
    ("MPCT", "21", "Film or Broadcast, Audiovisual Material"),
    ("NEWS", "23", "Newspaper Article"),
    ("PAT", "25", "Patent"),
    ("PCOMM", "26", "Personal Communication"),
    ("RPRT", "27", "Report, Government Document"),
    ("STAND", "58", "Standard"),
    ("STAT", "31", "Statute"),
    ("THES", "32", "Thesis"),
)
_TYPE = {fold(name): tag for tag, number, names in _TYPES for name in (number, *names.split(","))}
_TAG_OF_SIGN = {sign: tag for tag, _, sign in _FIELDS}
_FACES = {"italic": "i", "superscript": "sup", "subscript": "sub"}
_SIGN = regex(r"(?m)^%(\S)(?: |$)")
_RECORD = regex(r"(?s)<!--.*?(?:-->|\Z)|<!\[CDATA\[.*?(?:\]\]>|\Z)|<(/?)record(?=[\s>])")
# EndNote writes the control characters of pasted text, which XML forbids.
_CONTROL = regex(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|&#x0*(?:[0-8BCEFbcef]|1[0-9A-Fa-f]);")
# Any entity but XML's own stays text, so none is ever expanded.
_BARE_AMPERSAND = regex(r"&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[0-9A-Fa-f]+);)")


def read_xml(file: TextFile, _: Converter) -> EntryList:
    """Parse each record alone, so that no DTD is ever read and one fault spoils one record."""
    marks = [mark for mark in _RECORD.finditer(file.text) if mark[1] is not None]
    if file.text.strip() and not re.search(r"<records\s*/?>", file.text):
        hint = "Export the sources as EndNote XML, RIS, BibTeX or CSL-JSON."
        raise unreadable(file.whole, "this is not EndNote's XML", hint)
    records = []
    for number, mark in enumerate(marks, 1):
        if mark[1]:
            continue
        if number < len(marks) and marks[number][1]:
            records.append(_parse(mark.start(), file.text[mark.start() : marks[number].end()]))
        else:
            records.append(Record(mark.start(), problem="its <record> is never closed"))
    return entry_list(file, _without_group_labels(records), translate)


def read_tagged(file: TextFile, _: Converter) -> EntryList:
    records: list[Record] = []
    for start, sign, value in find_tags(file.text, _SIGN):
        if sign == "0":
            records.append(Record(start - 1, [("TY", _TYPE.get(fold(value), ""))]))
        elif records and sign in _TAG_OF_SIGN:
            records[-1].pairs.append((_TAG_OF_SIGN[sign], value))
    if file.text.strip() and not records:
        hint = 'A record begins with a line such as "%0 Journal Article".'
        raise unreadable(file.whole, "the file holds no EndNote record", hint)
    return entry_list(file, _without_group_labels(records), translate)


def _without_group_labels(records: list[Record]) -> list[Record]:
    """Drop the labels that several records share: those name a group, not a citation key."""
    uses = Counter(record.first("ID") for record in records)
    for record in records:
        if uses[record.first("ID")] > 1:
            record.pairs = [pair for pair in record.pairs if pair[0] != "ID"]
    return records


def parse_fragment(xml: str) -> Element:
    """Parse one element, and expand no entity. Raises ParseError."""
    return fromstring(_BARE_AMPERSAND.sub("&amp;", _CONTROL.sub(" ", xml)))


def _parse(start: int, xml: str) -> Record:
    try:
        return read_record(start, parse_fragment(xml + ">"))
    except ParseError as error:
        return Record(start, problem=f"its XML is invalid: {str(error).partition(':')[0]}")


def read_record(start: int, root: Element) -> Record:
    kinds = [_TYPE.get(fold(e.get("name") or _text(e)), "") for e in root.iterfind("ref-type")]
    pairs = [("TY", kind) for kind in kinds]
    for tag, path, _ in _FIELDS:
        pairs += [(tag, (_styled if tag == "TI" else _text)(e)) for e in root.iterfind(path)]
    return Record(start, pairs)


def _text(element: Element) -> str:
    return "".join(element.itertext())


def _styled(element: Element) -> str:
    parts = [element.text or ""]
    for child in element:
        text = _text(child)
        # A face that covers the whole title was pasted in with it.
        for face in child.get("face", "").split() if len(element) > 1 else ():
            if (tag := _FACES.get(face)) and (core := text.strip()):
                text = text.replace(core, f"<{tag}>{core}</{tag}>")
        parts += [text, child.tail or ""]
    return "".join(parts)

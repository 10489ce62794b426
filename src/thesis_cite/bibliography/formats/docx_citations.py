"""Reads the citations of Zotero, Mendeley, EndNote, Citavi and Word itself, with their works.

An item's ID is only a row in somebody's library. So a work is known by its data, and a citation
without data by its URI.
"""

import base64
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import pairwise
from typing import Any

from thesis_cite.bibliography.formats import endnote, ris
from thesis_cite.bibliography.formats.docx import Node, WordFile
from thesis_cite.bibliography.formats.docx_fields import Field, find_fields
from thesis_cite.bibliography.formats.docx_records import citavi_record, word_record
from thesis_cite.bibliography.identity import Fingerprint, have_one_title, same_work, work_keys
from thesis_cite.bibliography.model import Csl, Source
from thesis_cite.bibliography.normalise import FlawedSource, normalise
from thesis_cite.bibliography.text import scalar
from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic, Place, shorten
from thesis_cite.core.regex import regex

_CSL = regex(r"\s*(?:ADDIN\s+)?(?:ZOTERO_ITEM|(?:Mendeley Citation\S*\s+)?CSL_CITATION)")
_MENDELEY_CITE = regex(r"MENDELEY_CITATION(?:_v\d+_)?")
_ENDNOTE = regex(r"\s*ADDIN EN\.CITE(?!\.)")
_CITAVI = regex(r"\s*ADDIN CitaviPlaceholder\s*\{?")
_UNKNOWN = regex(r"(?i)\s*ADDIN (?:CITAVI\.PLACEHOLDER|RW\.CITE|PAPERS2_CIT|REFMGR\.CITE|F1000)")
_LIST = regex(
    r"(?i)\s*(?:BIBLIOGRAPHY\b|MENDELEY_BIBLIOGRAPHY|(?:ADDIN\s+)?(?:ZOTERO_BIBL|CSL_BIBL"
    r"|Mendeley Bibliography|EN\.(?:SECTION\.)?REFLIST|CitaviBibliography))"
)
_CITAVI_LABELS = {"Column": "column", "Paragraph": "§", "Margin": "Rn.", "Other": ""}
# What a field holds is up to whatever wrote it, so any value may have any shape.
_MALFORMED = (ValueError, TypeError, KeyError, AttributeError, RecursionError, SyntaxError)


class Mode(Enum):
    NORMAL = auto()
    WITHOUT_AUTHOR = auto()
    NARRATIVE = auto()
    UNPRINTED = auto()
    """The work is listed, and the text shows its author's name at most."""


@dataclass
class Item:
    """One work in a citation."""

    record: Csl | None
    addresses: tuple[str, ...] = ()
    prefix: str = ""
    locator: str = ""
    label: str = "page"
    suffix: str = ""
    mode: Mode = Mode.NORMAL
    work: int | None = None
    """Its position among the document's works."""


@dataclass(eq=False)
class Citation:
    field: Field
    items: Sequence[Item] = ()
    printed: str = ""
    """What the program last printed, if the field says so. The writer may have changed it."""
    is_edited: bool = False

    @property
    def is_bound(self) -> bool:
        return bool(self.items) and all(item.work is not None for item in self.items)


class Citations:
    """All citations of a Word file, and the works in them, each once."""

    def __init__(self, file: WordFile) -> None:
        self.fields = find_fields(file)
        self.by_field: dict[Field, Citation] = {}
        self.works: list[Source] = []
        """As they are in the file. They may have problems, and have no IDs."""
        self.faults: list[Diagnostic] = []
        self._whole = file.whole
        self._by_clue: dict[object, list[int]] = {}
        self._own = {
            source.findtext("{*}Tag", ""): source
            for root in file.related("customXml")
            for source in root.iterfind("{*}Source")
        }
        for each in self.fields:
            if (citation := self._read(each)) is not None:
                self.by_field[each] = citation
                for item in citation.items:
                    item.work = self._enter(item, file.place_of(each.start))
        for citation in self.by_field.values():
            self._bind_by_address(citation, file.place_of(citation.field.start))

    def add_uncited(self) -> None:
        """Add the works that only Word's own source manager lists."""
        for source in self._own.values():
            self._enter(Item(word_record(source)), self._whole)

    def _read(self, each: Field) -> Citation | None:
        code = each.code
        try:
            if _CSL.match(code):
                return _read_csl(each, json.JSONDecoder().raw_decode(code, code.index("{"))[0])
            if start := _MENDELEY_CITE.match(code):
                return _read_csl(each, json.loads(_decoded(code[start.end() :])))
            if start := _ENDNOTE.match(code):
                return _read_endnote(each, code[start.end() :].strip() or _decoded(each.data))
            if start := _CITAVI.match(code):
                return _read_citavi(each, _decoded(code[start.end() :]))
            if each.name == "CITATION":
                return Citation(each, list(_word_items(each.arguments, self._own)))
        except _MALFORMED:
            return Citation(each)
        return Citation(each) if _UNKNOWN.match(code) else None

    def _enter(self, item: Item, place: Place) -> int | None:
        if not item.record:
            return None
        source = normalise("", item.record | {"id": ""}, place)
        if source.problems and not isinstance(source, FlawedSource):
            return None
        csl, clues = source.csl, [*item.addresses, *work_keys(source.csl), repr(source.csl)]

        def is_it(number: int) -> bool:
            known = self.works[number].csl
            # A field keeps the data of the day on which it was last refreshed.
            is_same_row = any(number in self._by_clue.get(uri, ()) for uri in item.addresses)
            is_corrected = is_same_row and Fingerprint.of(known).fits(csl)
            return have_one_title(known, csl) and (is_corrected or same_work(known, csl))

        candidates = sorted({n for clue in clues for n in self._by_clue.get(clue, ())})
        number = next(filter(is_it, candidates), len(self.works))
        if number == len(self.works):
            self.works.append(source)
        for clue in clues:
            if number not in (numbers := self._by_clue.setdefault(clue, [])):
                numbers.append(number)
        return number

    def _bind_by_address(self, citation: Citation, place: Place) -> None:
        for item in (item for item in citation.items if item.work is None and not item.record):
            found = {n for address in item.addresses for n in self._by_clue.get(address, ())}
            item.work = found.pop() if len(found) == 1 else None
        if not (citation.is_bound or citation.field.is_deleted):
            shown = shorten(citation.field.shown)
            message = f'the citation "{shown}" does not hold the data of its works in a known form'
            hint = "Refresh the citations in Word and save the file, or add the work by hand."
            self.faults.append(Diagnostic(Code.INVALID_SOURCE, place, message, hint))


def is_reference_list(each: Field) -> bool:
    return bool(_LIST.match(each.code))


def _decoded(text: str) -> str:
    return base64.b64decode(text + "==").decode("utf-8-sig", errors="replace").rstrip("\0")


def _read_csl(each: Field, data: Mapping[str, Any]) -> Citation:
    items = []
    for item in data["citationItems"]:
        uris = item.get("uris") or item.get("uri") or []
        mode = Mode.WITHOUT_AUTHOR if item.get("suppress-author") else Mode.NORMAL
        mode = Mode.UNPRINTED if item.get("author-only") else mode
        if item.get("composite") or data.get("properties", {}).get("mode") == "composite":
            mode = Mode.NARRATIVE
        items.append(
            Item(
                dict(item.get("itemData") or {}),
                tuple(map(str, uris if isinstance(uris, list) else [uris])),
                scalar(item.get("prefix")),
                scalar(item.get("locator")),
                scalar(item.get("label")) or "page",
                scalar(item.get("suffix")),
                mode,
            )
        )
    facts = {
        k: v
        for n in ("properties", "mendeley", "manualOverride")
        for k, v in data.get(n, {}).items()
    }
    printed = ("plainCitation", "plainTextFormattedCitation", "citeprocText")
    edited = ("dontUpdate", "manualFormatting", "isManuallyOverridden")
    text = next((str(facts[name]) for name in printed if facts.get(name)), "")
    return Citation(each, items, text, any(map(facts.get, edited)))


def _read_endnote(each: Field, xml: str) -> Citation:
    root, items = endnote.parse_fragment(xml), []
    for cite in root.iter("Cite"):
        record = cite.find("record")
        mode = Mode.NARRATIVE if cite.get("AuthorYear") == "1" else Mode.NORMAL
        mode = Mode.WITHOUT_AUTHOR if cite.get("ExcludeAuth") == "1" else mode
        # A record's number is its own only within one library.
        address = "|".join(cite.findtext(name, "") for name in ("RecNum", "Author", "Year"))
        items.append(
            Item(
                None if record is None else ris.translate(endnote.read_record(0, record)),
                (f"endnote:{address}",),
                cite.findtext("Prefix", ""),
                cite.findtext("Pages", ""),
                suffix=cite.findtext("Suffix", ""),
                mode=Mode.UNPRINTED if cite.get("Hidden") == "1" else mode,
            )
        )
    return Citation(each, items, re.sub("</?style[^<>]*>", "", root.findtext(".//DisplayText", "")))


def _read_citavi(each: Field, text: str) -> Citation:
    objects: dict[str, dict[str, Any]] = {}

    def shared(value: dict[str, Any]) -> dict[str, Any]:
        """Give an object and each `$ref` to it one dict."""
        if (key := value.get("$id") or value.get("$ref")) is None:
            return value
        objects.setdefault(key, {}).update(value)
        return objects[key]

    data, items = json.loads(text, object_hook=shared), []
    for entry in data["Entries"]:
        pages, reference = entry.get("PageRange") or {}, entry.get("Reference")
        item = Item(
            reference and citavi_record(reference),
            (f"citavi:{entry['ReferenceId']}",),
            scalar(entry.get("Prefix")),
            scalar(pages.get("OriginalString")),
            suffix=scalar(entry.get("Suffix")),
        )
        kind = pages.get("NumberingType")
        kind = [None, *_CITAVI_LABELS][kind % 5] if isinstance(kind, int) else kind
        mode = Mode.WITHOUT_AUTHOR if entry.get("YearOnly") else Mode.NORMAL
        is_unprinted = entry.get("PersonOnly") or entry.get("BibOnly")
        mode = Mode.UNPRINTED if is_unprinted else mode
        items.append(replace(item, label=_CITAVI_LABELS.get(str(kind), "page"), mode=mode))
    return Citation(each, items, scalar(data.get("Text")))


def _word_items(arguments: list[str], sources: Mapping[str, Node]) -> Iterator[Item]:
    """Read `CITATION tag \\p 4 \\m other`, in which each switch belongs to the tag before it."""
    groups: list[list[str]] = [[]]
    for argument in arguments[1:]:
        groups += [[]] * (argument == "\\m")
        groups[-1] += [argument] * (argument != "\\m")
    for tag, *switches in groups:
        values = dict(pairwise(switches))
        pages, volume = values.get("\\p", ""), values.get("\\v", "")
        yield Item(
            word_record(sources[tag]) if tag in sources else None,
            prefix=values.get("\\f", ""),
            locator=f"{volume}, p. {pages}" if volume and pages else volume or pages,
            label="volume" if volume else "page",
            suffix=values.get("\\s", ""),
            mode=Mode.WITHOUT_AUTHOR if "\\n" in switches else Mode.NORMAL,
        )

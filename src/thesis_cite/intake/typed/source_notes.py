"""Footnotes that are nothing but sources: a dated link, an address, or a full reference."""

import re
from dataclasses import dataclass

from thesis_cite.bibliography import Csl
from thesis_cite.bibliography.dates import parse_date
from thesis_cite.gate.handwritten import LEAD, YEAR
from thesis_cite.intake.typed.addresses import find_addresses
from thesis_cite.intake.typed.details import MONTH, is_date
from thesis_cite.intake.typed.reference import (
    MAX_LENGTH,
    Reference,
    entry,
    read_reference,
    title_of,
)

_STAMP = r"\d{4}(?:-\d\d){0,2}|(?i:n/a|none|unknown)"
_MEMO_START = re.compile(rf"(?:(?P<date>{YEAR}(?:, {MONTH}(?: \d\d?)?)?)|Undated|N/A|n\.d)\. ")
_MEMO_END = re.compile(
    r"\.?(?: (?!Published:)(?P<site>[^|\[\]<>]{1,120}?)\.?)?"
    rf"(?: Published: (?P<published>{_STAMP})(?: \| Updated: (?P<updated>{_STAMP}))?\.?)?"
)
_PAGE = re.compile(r",? (?P<page>(?:pp?|S)\. ?\d+(?:[-–]\d+)?(?: ?ff?\.)?)\.?$")
_NO_TITLE = re.compile(r"(?i)here|hier|link|source|quelle|this(?: \w+)?|website|pdf|\d+")


@dataclass(frozen=True)
class Noted:
    csl: Csl
    prefix: str = ""
    suffix: str = ""


def read_source_note(words: str) -> list[Noted]:
    """Nothing unless the entries hold all that the note says."""
    if len(words) > MAX_LENGTH or "\0" in words:
        return []
    if whole := _source(words):
        return [whole]
    parts = re.split(r";\s|(?<=[^\s:]),?\s(?=<?https?://)", words)
    sources = [found for part in parts if (found := _source(part))]
    # A link after a reference may be that work's address.
    are_alike = "; " in words or not any("title" in found.csl for found in sources)
    return sources if len(sources) == len(parts) and are_alike else []


def is_evident(reference: Reference, words: str) -> bool:
    """Outside a list, "Abel (2019): Prices rose." may be what Abel says, and not a title."""
    csl = reference.csl
    has_details = not csl.keys() <= {"author", "editor", "issued", "title", "type"}
    is_italic = re.search(rf"(?<![*_])[*_]{re.escape(csl['title'][:12])}", words)
    return bool(has_details or is_italic) and len(csl["title"].split()) <= 40


def _source(words: str) -> Noted | None:
    lead = re.match(rf"{LEAD}|(?:Source|Quelle): ", words)
    prefix = lead[0].strip() if lead and ":" not in lead[0] else ""
    words = words[lead.end() if lead else 0 :]
    if csl := _linked(words):
        return Noted(csl, prefix)
    page = _PAGE.search(words)
    if page and (csl := _linked(words[: page.start()])):
        return Noted(csl, prefix, page["page"])
    if page and "f" in page["page"] and (found := _reference(words[: page.start()] + ".")):
        return Noted(found, prefix, page["page"])
    if (csl := _reference(words)) is None:
        return None
    # In a note, a book's pages and one page of an article are the place that is cited.
    pages = csl.get("page", "")
    if re.fullmatch(r"\d{1,4}", pages) or (pages and "container-title" not in csl):
        del csl["page"]
        return Noted(csl, prefix, page["page"] if page else pages)
    return Noted(csl, prefix)


def _reference(words: str) -> Csl | None:
    reference = read_reference(words)
    is_all = reference and not reference.rest and is_evident(reference, words)
    return reference.csl if reference and is_all else None


def _linked(words: str) -> Csl | None:
    """ "2024, Mar 05. [Title](link). Site. Published: 2024-03-05 | Updated: N/A", or the link."""
    addresses = list(find_addresses(words))
    if len(addresses) != 1 or not (link := addresses[0]).is_plain:
        return None
    before, after = words[: link.start], words[link.end :]
    start, end = _MEMO_START.fullmatch(before), _MEMO_END.fullmatch(after)
    title = title_of(link.text) if link.text and not _NO_TITLE.fullmatch(link.text) else ""
    if end is None or title is None or (before and not start):
        return None
    if end["site"] and not (end["published"] or (start and len(end["site"].split()) < 5)):
        return None
    stamps = [(start and start["date"]) or "", end["published"] or "", end["updated"] or ""]
    if not all(is_date(stamp) for stamp in stamps if stamp[:1].isdigit()):
        return None
    shown, published, updated = (
        (parse_date(stamp) or {}).get("date-parts", [[]])[0] for stamp in stamps
    )
    if published and shown not in (published[: len(shown)], updated):
        return None
    fields = {"title": title, "container-title": end["site"], "issued": published or shown}
    kind = {"type": "webpage"} if "URL" in link.fields else {}
    return entry(kind | link.fields | fields | {"available-date": updated})

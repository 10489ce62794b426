"""Tells the sources that a field cites by rules of its own, and not by author and year."""

from enum import StrEnum, auto

from thesis_cite.bibliography.model import Csl
from thesis_cite.core.regex import regex


class Primary(StrEnum):
    STATUTE = auto()
    """Or a bill or a treaty: all go by their sections."""
    RULING = auto()
    RECORD = auto()
    """A document in an archive."""
    CLASSIC = auto()


_BY_TYPE = dict.fromkeys(("legislation", "regulation", "treaty", "bill"), Primary.STATUTE)
_BY_TYPE |= {"legal_case": Primary.RULING, "classic": Primary.CLASSIC}
# Zotero names a database as the archive of an article or a book.
_UNPUBLISHED = ("manuscript", "document", "collection", "personal_communication", "map", "graphic")
_COLLECTION = regex(r"\w*(?:G|GH|FH)(?:E|Z|St|K)|(?:Vf|Vw)Slg\.?|SZ")


def primary_kind(source: Csl) -> Primary | None:
    kind = source.get("type", "")
    return Primary.RECORD if kind in _UNPUBLISHED and "archive" in source else _BY_TYPE.get(kind)


def names_court(source: Csl) -> bool:
    """Tell whether a ruling is cited from an official collection, whose name says the court."""
    return bool(_COLLECTION.fullmatch(source.get("container-title", "")))


def is_statute(source: Csl) -> bool:
    """Tell whether a source is law in force, which any reader can find without a list."""
    return primary_kind(source) is Primary.STATUTE and source["type"] != "bill"

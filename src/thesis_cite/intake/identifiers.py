"""What a typed identifier is, in any of its spellings."""

import re
from enum import StrEnum
from typing import NamedTuple

from thesis_cite.bibliography.identify import bare_doi

ARXIV_ID = r"(?:\d{4}\.\d{4,5}|[a-z-]+(?:\.[A-Z]{2})?/\d{7})"

_ARXIV = re.compile(
    rf"(?i)(?:arxiv: ?|(?:https?://)?(?:\w+\.)?arxiv\.org/(?:abs|pdf|html)/)?({ARXIV_ID})"
    r"(?:v\d+)?(?:\.pdf)?/?(?:[?#].*)?"
)
_PUBMED = re.compile(
    r"(?i)(?:pm(?:c?id)?:? ?|(?:https?://)?(?:www\.|pubmed\.|pmc\.)ncbi\.nlm\.nih\.gov/"
    r"(?:pubmed/|(?:pmc/)?articles/)?)?((?:PMC)?\d{1,9})/?"
)
_ISBN = re.compile(
    r"(?i)(?:(?:urn:)?isbn(?:-1[03])?:? ?)?((?:\d[-‐–\s]?){9}(?:(?:\d[-‐–\s]?){3})?[\dX])"
)
_URL = re.compile(r"(?i)https?://\S+|(?:[\w-]+\.)+[a-z]{2,}/\S*|www\.\S+")


class Kind(StrEnum):
    DOI = "DOI"
    ARXIV = "arXiv ID"
    ISBN = "ISBN"
    PUBMED = "PubMed ID"
    URL = "URL"


class Identifier(NamedTuple):
    kind: Kind
    value: str


def parse_identifier(written: str) -> Identifier | None:
    text = written.strip().removeprefix("<").removesuffix(">")
    if doi := bare_doi(re.sub(r"[?#].*", "", text) if "doi.org/" in text else text):
        return Identifier(Kind.DOI, doi)
    if match := _ARXIV.fullmatch(text):
        return Identifier(Kind.ARXIV, match[1])
    if match := _ISBN.fullmatch(text):
        return Identifier(Kind.ISBN, re.sub(r"\W", "", match[1]).upper())
    if match := _PUBMED.fullmatch(text):
        return Identifier(Kind.PUBMED, match[1].upper())
    if _URL.fullmatch(text):
        return Identifier(Kind.URL, text if "://" in text else f"https://{text}")
    return None


def is_valid_isbn(digits: str) -> bool:
    values = [10 if digit == "X" else int(digit) for digit in digits]
    if len(values) == 10:
        return sum(value * (10 - index) for index, value in enumerate(values)) % 11 == 0
    return "X" not in digits and (sum(values[::2]) + 3 * sum(values[1::2])) % 10 == 0


def isbn_cores(text: str) -> set[str]:
    """The digits that the short and the long form of each ISBN in a text share."""
    numbers = (re.sub(r"\W", "", match[1]) for match in _ISBN.finditer(text))
    return {number[:-1] if len(number) == 13 else f"978{number[:-1]}" for number in numbers}

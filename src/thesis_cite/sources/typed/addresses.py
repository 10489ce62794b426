"""Links, DOIs and arXiv IDs in running text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from thesis_cite.bibliography.identity import PLACEHOLDER
from thesis_cite.bibliography.model import Csl
from thesis_cite.core.identifiers import ARXIV_ID, DOI_HOST, DOI_PREFIX, arxiv_url
from thesis_cite.sources.identifying import Identifier, IdentifierKind, parse_identifier

_PATH = r"""(?:[^\s<>()\[\]"“”`|\0，。；）]|\([^\s()]{0,80}\))+"""
_ADDRESS = re.compile(
    r"(?P<image>!?)\[(?!\^)(?P<text>(?:[^\[\]]|\[[^\[\]]{0,200}\]){0,600})\]"
    r"""\(<?(?P<target>https?://(?:[^\s()<>]|\([^\s()]{0,80}\))+)>?(?P<tip>\s+"[^"\n]*")?\)"""
    rf"|<?(?P<url>(?:https?://|(?<![\w./@])(?:www\.|{DOI_HOST})){_PATH})>?"
    # The DOIs of the 1990s hold angle brackets.
    rf"|(?:\b(?i:doi):?\s?|(?<![\w./]))(?P<doi>{DOI_PREFIX}{_PATH}(?:<\d[^\s<>]*>{_PATH})?)"
    rf"|\b(?i:arxiv)(?: preprint)?:?\s?(?P<arxiv>{ARXIV_ID}(?:v\d+)?)(?: ?\[[a-z-]+\.[A-Z]{{2}}\])?"
)
_RESERVED = re.compile(r"(?i)//(?:[\w-]+\.)*(?:example\.(?:org|net)|localhost)\b|\.\.\.|…|[{}]")


@dataclass(frozen=True)
class Address:
    start: int
    end: int
    fields: Csl
    """A DOI or a URL."""
    text: str = ""
    """The words of a link."""
    is_plain: bool = True
    """Not an image, and without a tooltip."""


def find_addresses(text: str) -> Iterator[Address]:
    for match in _ADDRESS.finditer(text):
        end = match.end()
        written = match["target"] or match["url"] or match["doi"]
        if written is None:
            written = arxiv_url(match["arxiv"])
        elif not (match["target"] or match[0].endswith(">")):
            trimmed = written.rstrip(".,;:!?*_'’\\")
            written, end = trimmed, end - len(written) + len(trimmed)
        written = re.sub(r"\\(?=[_&#%~])", "", written)
        found = parse_identifier(written)
        url = written if "://" in written else f"https://{written}"
        words = match["text"] or ""
        yield Address(
            match.start(),
            end,
            {"DOI": found.value} if found and found.kind is IdentifierKind.DOI else {"URL": url},
            "" if _ADDRESS.fullmatch(words) else words,
            not (match["image"] or match["tip"]),
        )


def identifier_of(csl: Csl) -> Identifier | None:
    """The DOI, else the arXiv ID."""
    found = (parse_identifier(csl.get(field, "")) for field in ("DOI", "URL"))
    kinds = (IdentifierKind.DOI, IdentifierKind.ARXIV)
    return next((each for each in found if each and each.kind in kinds), None)


def arxiv_id(csl: Csl) -> str | None:
    found = parse_identifier(csl.get("URL", ""))
    return found.value if found and found.kind is IdentifierKind.ARXIV else None


def is_placeholder(csl: Csl) -> bool:
    address = f"{csl.get('DOI', '')} {csl.get('URL', '')}"
    return bool(PLACEHOLDER.search(address) or _RESERVED.search(address))

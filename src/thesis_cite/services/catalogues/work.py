"""A work as a service describes it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from thesis_cite.bibliography.identity import bare_doi
from thesis_cite.bibliography.model import Csl
from thesis_cite.bibliography.normalise import csl_of
from thesis_cite.bibliography.text import scalar, strip_markup
from thesis_cite.core.regex import regex

_RICH = ("title", "title-short", "subtitle", "container-title", "collection-title")
_BLOCK = regex(r"(?i)</?(?:jats:)?(?:p|sec|title|br|div|li|list-item|h\d)\b[^<>]*>")
# By name, because a title may speak of `List<String>`.
_FOREIGN = regex(
    r"(?i)</?(?:[a-z]+:[\w-]+|a|u|tt|font|underline|ovl|math|m[inos]|mrow|msu[bp]|inf|named-content"
    r"|inline-formula|tex-math|ext-link|xref|alternatives)(?:\s[^<>]*)?/?>"
)
_ABSTRACT_HEADING = regex(r"(?i)^\s*<(?:jats:)?title>\s*(?:abstract|summary)\s*</[^<>]*>")


@dataclass(frozen=True)
class Work:
    #: CSL's own fields only, fit for citeproc, and without an `id`.
    csl: Csl
    #: False also where the service does not tell: see `retractions.py`.
    retracted: bool = False
    #: Best first. Any of them may turn out to be a web page.
    pdf_urls: tuple[str, ...] = ()
    #: Other years that the record dates it to: an article is often online before it is in print.
    other_years: tuple[int, ...] = ()
    #: Its title in the original language, if `csl` has a translation.
    other_titles: tuple[str, ...] = ()
    #: Other names of the journal, the book or the conference.
    other_venues: tuple[str, ...] = ()
    #: The DOI of the article that a preprint became.
    published_as: str = ""
    #: A retraction was taken back. Only Crossref tells.
    reinstated: bool = False


def to_csl(fields: Mapping[str, Any]) -> Csl:
    """Normalise a service's fields. A field that cannot be printed is left out."""
    cleaned = {name: _untagged(fields[name]) for name in _RICH if name in fields}
    if isinstance(abstract := fields.get("abstract"), str):
        cleaned["abstract"] = _untagged(_ABSTRACT_HEADING.sub("", abstract))
    csl = csl_of({**fields, **cleaned})
    if "abstract" in csl:
        csl["abstract"] = strip_markup(csl["abstract"])
    if "DOI" in csl and bare_doi(csl.get("URL", "")):
        del csl["URL"]
    return csl


def people(names: Iterable[object]) -> list[str]:
    """Keep the names that come as text, which `to_csl` splits as it does typed ones."""
    return [name for name in names if isinstance(name, str) and scalar(name)]


def texts(values: Iterable[object]) -> tuple[str, ...]:
    """Return each text among the values once, without markup."""
    found = (strip_markup(_untagged(value)) for value in values if isinstance(value, str))
    return tuple(dict.fromkeys(filter(None, found)))


def links(urls: Iterable[object]) -> tuple[str, ...]:
    found = (url.strip() for url in urls if isinstance(url, str))
    return tuple(dict.fromkeys(url for url in found if re.match(r"(?i)https?://", url)))


def dig(value: Any, *path: str | int) -> Any:
    """Follow a path into a reply, or return None: any field can be null or absent."""
    for step in path:
        try:
            value = None if isinstance(value, str) else value[step]
        except (LookupError, TypeError):
            return None
    return value


def each(value: Any, *path: str | int) -> list[Any]:
    found = dig(value, *path)
    return found if isinstance(found, list) else []


def _untagged(value: Any) -> Any:
    if isinstance(value, list):
        return [_untagged(item) for item in value]
    if not isinstance(value, str):
        return value
    # Publishers indent their XML, which puts line breaks where the title has no space.
    text = re.sub(r"\n\s*(?=<su[bp]>)|(?<=>)\n\s*(?=[-/,.:;)])", "", value[:100_000])
    text = re.sub(r"(?<=[-/(])\n\s*(?=<)", "", text)
    text = re.sub(r"<(/?)jats:(italic|bold|sub|sup|sc)>", r"<\1\2>", scalar(text))
    return _FOREIGN.sub("", _BLOCK.sub(" ", text))

"""Keys that name a work by an identifier, as Manubot writes them: `doi:10.5555/x`, `pmid:1`."""

from collections.abc import Iterator, Mapping
from functools import cached_property

from thesis_cite.bibliography.identity import bare_doi, normal_url
from thesis_cite.bibliography.model import Bibliography
from thesis_cite.bibliography.text import link_without_tex
from thesis_cite.core.identifiers import ARXIV_ID
from thesis_cite.core.regex import regex

_KEY = regex(r"(?i)(?:(doi|pmid|pubmed|pmc|pmcid|arxiv|isbn|url):|(?=https?://))(\S+)")
_ARXIV = regex(rf"(?i)(?:arxiv[:.] ?|arxiv\.org/(?:abs|pdf|html)/)({ARXIV_ID})(?!\d)")
_PUBMED = regex(r"(?:pubmed\.ncbi\.nlm\.nih\.gov|nih\.gov/pubmed|pubmed\.gov)/(\d+)")
_CENTRAL = regex(r"nih\.gov/(?:pmc/)?articles/PMC(\d+)")
# Zotero keeps these in an item's "Extra", which an export calls its note.
_NOTED = regex(r"(?im)^ ?(DOI|PMID|PMCID): *(\S+)")
_ISBN = regex(r"(?:97[89]-?)?(?:\d-?){9}[\dXx]")
_PARTS_OF_BOOKS = regex(r"(?i)chapter|entry|paper-conference|in(?:book|coll|proc|ref)")


class IdentifiedBibliography(Bibliography):
    """Also finds an entry by such a key, unless the key is an ID or an alias."""

    def owners(self, key: str) -> list[str]:
        if found := super().owners(key):
            return found
        return next(filter(None, (self._by_identifier.get(each) for each in _sought_by(key))), [])

    @cached_property
    def _by_identifier(self) -> dict[str, list[str]]:
        self.select(key for found in self._lists if not found.typed for key in found.ids if key)
        index: dict[str, list[str]] = {}
        for key in self:
            for identifier in _identifiers_of(self.typed(key)):
                index.setdefault(identifier, []).append(key)
        return index


def finds(key: str, fields: Mapping[str, object]) -> bool:
    """Tell whether an entry has the identifier that a key names."""
    return not _identifiers_of(fields).isdisjoint(_sought_by(key))


def address_in(key: str) -> str | None:
    """Return what `add` looks up for such a key, or None for any other key."""
    match = _KEY.fullmatch(key)
    if match is None:
        return None
    kind, value = (match[1] or "url").lower(), match[2]
    if kind.startswith("pmc"):
        return "PMC" + value.upper().removeprefix("PMC")
    return value if kind == "url" else f"{kind.replace('pubmed', 'pmid')}:{value}"


def _sought_by(key: str) -> list[str]:
    """Return the identifiers under which a key's entry may be found, the best first."""
    match = _KEY.fullmatch(key)
    if match is None:
        return []
    kind, value = (match[1] or "url").lower(), match[2]
    name = {"pubmed": "pmid", "pmc": "pmcid"}.get(kind, kind)
    found = list(_own({"eprint": value, "eprinttype": name} if name == "arxiv" else {name: value}))
    found += [each.partition("#")[0] for each in found if each.startswith("url:") and "#" in each]
    return [*found, *(f"part {each}" for each in found)]


def _identifiers_of(fields: Mapping[str, object]) -> set[str]:
    """Return the identifiers among an entry's fields, as they are typed or as CSL has them."""
    texts = {name.lower(): str(value) for name, value in fields.items() if value}
    noted = {name.lower(): value for name, value in _NOTED.findall(texts.get("note", ""))}
    found = set(_own(noted | texts))
    if not _PARTS_OF_BOOKS.match(texts.get("type", "")):
        return found
    # A chapter has the ISBN of its book, and may have its DOI.
    return {f"part {each}" for each in found if not each.startswith("isbn:")}


def _own(fields: Mapping[str, str]) -> Iterator[str]:
    url, doi = (link_without_tex(fields.get(name, "")) for name in ("url", "doi"))
    if url:
        address, anchor = normal_url(url), url.partition("#")[2]
        yield f"url:{address}" + f"#{anchor}" * bool(anchor and "#" not in address)
    if bare := bare_doi(doi) or bare_doi(url):
        yield f"doi:{bare.lower()}"
    archive = (fields.get("eprinttype") or fields.get("archiveprefix", "")).lower()
    eprint = f"{archive}:{fields.get('eprint', '')}"
    for found in _ARXIV.findall(f"{eprint} {url} {doi} {fields.get('number', '')}"):
        yield f"arxiv:{found.lower()}"
    own = fields.get("eprint", "") if archive in ("pubmed", "pmid") else fields.get("pmid", "")
    yield from (f"pmid:{found}" for found in [own.strip(), *_PUBMED.findall(url)] if found)
    central = fields.get("pmcid", "").strip().upper().removeprefix("PMC")
    yield from (f"pmc:{found}" for found in [central, *_CENTRAL.findall(url)] if found)
    for found in _ISBN.findall(fields.get("isbn", "")):
        # The short form lacks the 978, and has another check digit.
        yield f"isbn:{('978' + found.replace('-', ''))[-13:-1]}"

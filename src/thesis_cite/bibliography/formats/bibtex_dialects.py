"""What an import makes of the BibTeX of reference managers, beyond pandoc's own reading."""

import re
from collections.abc import Iterator

from thesis_cite.bibliography.dates import YEAR
from thesis_cite.bibliography.fields import TYPES, type_name
from thesis_cite.bibliography.model import Csl
from thesis_cite.bibliography.names import is_organisation
from thesis_cite.bibliography.text import NOCASE

#: Our own field, for a type that BibTeX has no word for.
CSL_TYPE = "csltype"

_HEAD = re.compile(r"@(\w+)\{([^,]*),")
_NAME = re.compile(r"(?>(?:[\s,]|%.*)*)([^\s,={}\"]++)\s*=")
_SIGN = re.compile(r'\\.|[{}",]', re.DOTALL)
# Mendeley's and EndNote's, with the CSL type where BibLaTeX's does not give it.
_TYPES = {
    "book_section": ("incollection", ""),
    "computer_program": ("software", ""),
    "conference_proceedings": ("inproceedings", ""),
    "encyclopedia_article": ("inreference", ""),
    "film": ("movie", ""),
    "generic": ("misc", ""),
    "journal_article": ("article", ""),
    "magazine_article": ("article", "article-magazine"),
    "newspaper_article": ("article", "article-newspaper"),
    "web_page": ("online", ""),
    "working_paper": ("report", ""),
}
_FIELDS = {"city": "address", "websites": "url", "publication": "journal"}
# Pandoc lowers the capitals of English titles, names and German nouns with them, for good.
_KEEP_CASE = "langid = {latin}"
_LINK = re.compile(r"(?:\\url\{)?(https?://[^\s{}]+)\}?")
# Pandoc would drop these.
_SIGNS = {"bar": "|", "braceleft": r"\{", "braceright": r"\}", "quotesingle": "'"}
_SYMBOL = re.compile(rf"\{{\\text({'|'.join(_SIGNS)})\}}|\\text({'|'.join(_SIGNS)})\b(?:\{{\}}| ?)")
_PROTECTED = re.compile(NOCASE.format("([A-Z][^<>]*)"))
_RECORD_NUMBER = re.compile(r"(?:^|; )ID: \S+$")
_PLAIN_NAME = re.compile(r"[^\\{}]+")


def with_known_type(entry: str) -> str:
    """Pandoc stops at the underscore of `@web_page`."""
    kind, brace, rest = entry[1:].partition("{")
    return f"@{_TYPES.get(kind.lower(), ('misc',))[0]}{brace}{rest}" if "_" in kind else entry


def prepare(entry: str) -> str:
    head = _HEAD.match(entry)
    if not head or head[1].lower() == "string":
        return entry
    fields, rest = _fields(entry, head.end())
    for own, name in _FIELDS.items():
        if own in fields:
            fields.setdefault(name, fields.pop(own))
    for role in ("author", "editor"):
        if role in fields:
            fields[role] = _with_organisations(fields[role])
    kind = _TYPES.get(head[1].lower(), ("misc" if "_" in head[1] else head[1],))[0]
    kept = (
        f"{name} = {_SYMBOL.sub(_as_sign, value)},\n"
        for name, value in fields.items()
        if name != "langid"
    )
    return f"@{kind}{{{head[2]},\n{_KEEP_CASE},\n{''.join(kept)}{rest}"


def complete(entry: str, csl: Csl) -> Csl:
    """Adds to pandoc's reading of the prepared entry what it passes over."""
    if not (head := _HEAD.match(entry)):
        return csl
    typed = {name: _bare(value) for name, value in _fields(entry, head.end())[0].items()}
    csl = {name: _unprotected(value) for name, value in csl.items()}
    csl["language"] = typed.get("langid") or typed.get("language")
    csl["event-title"] = csl.pop("event", None)
    csl["note"] = _RECORD_NUMBER.sub("", csl.get("note", ""))
    for name in ("PMID", "PMCID", "issue"):
        csl[name] = csl.get(name) or typed.get(name.lower())
    if not csl.get("URL") and (link := _LINK.fullmatch(typed.get("howpublished", ""))):
        csl["URL"] = link[1]
        csl.pop("publisher", None)
    return csl | _type(head[1].lower(), typed, csl) | _dates(typed)


def _type(kind: str, typed: dict[str, str], csl: Csl) -> Csl:
    if typed.get(CSL_TYPE) in TYPES:
        return {"type": typed[CSL_TYPE], "genre": typed.get("type") and csl.get("genre")}
    name = _TYPES.get(kind, ("", ""))[1] or csl.get("type") or type_name(kind)
    # EndNote writes `type = {Journal Article}`, which styles would print after the title.
    repeats = name not in ("thesis", "report") and type_name(csl.get("genre", "")) == name
    return {"type": name, "genre": None if repeats else csl.get("genre")}


def _dates(typed: dict[str, str]) -> Csl:
    """Pandoc knows ISO dates only, and lets impossible ones pass."""
    dates: Csl = {}
    for name, field in (("issued", "year"), ("issued", "date"), ("accessed", "urldate")):
        text = typed.get(field, "")
        is_date = re.fullmatch(r"[\w ,.]+|\d+[-/]\d+(?:[-/]\d+)?", text) and not text.isdecimal()
        if is_date and (field != "year" or (YEAR.search(text) and "date" not in typed)):
            dates[name] = text
    return dates


def _unprotected(value: object) -> object:
    """Citavi puts whole values in braces, which are in the right case already."""
    whole = _PROTECTED.fullmatch(value) if isinstance(value, str) else None
    return whole[1] if whole else value


def _as_sign(symbol: re.Match[str]) -> str:
    return _SIGNS[symbol[1] or symbol[2]]


def _fields(entry: str, start: int) -> tuple[dict[str, str], str]:
    """The values as typed, and the text from where no more fields follow."""
    fields: dict[str, str] = {}
    while name := _NAME.match(entry, start):
        end = next(_ends(entry, name.end()), None)
        if end is None:
            break
        key, value = name[1].lower(), entry[name.end() : end].lstrip()
        if key == "keywords" and key in fields:
            value = f"{{{_bare(fields[key])}, {_bare(value)}}}"
        if _bare(value) or key not in fields:
            fields[key] = value
        start = end
    return fields, entry[start:].lstrip(", \t\n")


def _ends(entry: str, start: int) -> Iterator[int]:
    depth, quoted = 0, False
    for sign in _SIGN.finditer(entry, start):
        if sign[0] in ",}" and not depth and not quoted:
            yield sign.start()
        depth += (sign[0] == "{") - (sign[0] == "}")
        quoted ^= sign[0] == '"' and not depth


def _bare(value: str) -> str:
    value = value.strip()
    return (value[1:-1] if value.startswith(("{", '"')) else value).strip()


def _with_organisations(value: str) -> str:
    """Without braces of its own, "World Health Organization" would print as "Organization, W."."""
    text = " ".join(_bare(value).split())
    if not value.startswith("{") or not _PLAIN_NAME.fullmatch(text):
        return value
    names = [
        f"{{{name}}}" if "," not in name and "." not in name and is_organisation(name) else name
        for name in text.split(" and ")
    ]
    return f"{{{' and '.join(names)}}}"

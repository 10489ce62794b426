"""One entry as it was typed or exported, into CSL-JSON that citeproc accepts."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from thesis_cite.bibliography.dates import YEAR, parse_date, says_undated
from thesis_cite.bibliography.identity import bare_doi
from thesis_cite.bibliography.model import Csl, FieldError, Source
from thesis_cite.bibliography.names import parse_names
from thesis_cite.bibliography.text import (
    is_list,
    link_without_tex,
    scalar,
    strip_markup,
    with_csl_tags,
    without_tex,
)
from thesis_cite.bibliography.variables import (
    DATES,
    ID_KEYS,
    NAMES,
    TEXTS,
    field_name,
    language_tag,
    type_name,
)
from thesis_cite.core.diagnostics import Place
from thesis_cite.core.regex import regex

# Case counts: Nan, Na and Null are names of people and places.
_EMPTY = r"NaN|\.?nan|\.NaN|NaT|None|null|NULL|#?N/A|n/a|<NA>|undefined"
_EMPTY_TEXT = regex(_EMPTY)
_EMPTY_NUMBER = regex(rf"(?i){_EMPTY}|na|n\.a\.|-+")
_EMPTY_TITLE = regex(r"\.?nan|#N/A|<NA>")
_DASH = regex(r"\s*[-–—]+\s*")
_FLOAT = regex(r"(\d+)\.0+")
_COUNTS = DATES | {
    *"year month day volume issue page page-first eid chapter-number collection-number".split(),
    *"number-of-pages number-of-volumes PMID ISBN ISSN".split(),
}
# A program or a standard may be numbered 2.0.
_VERSIONED = ("software", "dataset", "standard", "webpage")
_NUMBERED = {"edition": _VERSIONED, "number": (*_VERSIONED, "report", "legislation", "regulation")}

# Exports fill these with anything, and they are hardly ever printed.
_INCIDENTAL = ("abstract", "annote", "keyword", "language", "references", "source")
_IDENTIFYING = {"title", "container-title", "DOI", "URL", "ISBN", "number", "note", *NAMES}
_PAGE_LABEL = regex(r"(?i)^(?:(?:pp?|s)\.|(?:pp|pages?|seiten?)\b)\s*(?=\w)")
_PAGE_DASH = regex(r"(?<=\w) ?(?:--?-?|[‐‑‒–—−]) ?(?=\w)")
# Citeproc takes leading `name: value` lines of a note for variables; Zotero writes them so.
_NOTE_FIELD = regex(r"\{:((?:[^\W\d_]|-)+):([^}]*)\}\s*|((?:[^\W\d_]|-)+):(.*)\n?")

_LOCAL = regex(r"(?i)(?:file|internal-pdf|zotero):|[a-z]:[\\/]|/(?!/)|~/|\\\\|<Go to")
_LINK_FIELDS = ("URL", "archive_location", "source")


def is_empty(text: str) -> bool:
    """Say whether a text stands for an empty cell."""
    return bool(_EMPTY_TEXT.fullmatch(text.strip()))


def mend(name: str, value: Any, kind: str | None = None) -> Any:
    """Return a variable's value without a spreadsheet's NaN or 12.0. `kind` is the entry's type."""
    if not isinstance(value, (str, float)):
        if is_list(value):
            return [mend(name, item, kind) for item in value]
        if isinstance(value, Mapping):
            return {part: mend(name, item, kind) for part, item in value.items()}
        return value
    text = str(value).strip()
    is_count = name in _COUNTS or (name in _NUMBERED and kind not in _NUMBERED[name])
    if is_count or name in ("DOI", "URL", "version", *_NUMBERED):
        ends = _DASH.split(text) if name in ("page", "volume", "issue") else [text]
        kept = [end for end in ends if not _EMPTY_NUMBER.fullmatch(end)]
        if is_count:
            kept = [whole[1] if (whole := _FLOAT.fullmatch(end)) else end for end in kept]
        return value if kept == ends else "-".join(kept)
    if name in NAMES:
        return "" if all(map(is_empty, text.replace(";", ",").split(","))) else value
    return "" if (_EMPTY_TITLE if name == "title" else _EMPTY_TEXT).fullmatch(text) else value


@dataclass(frozen=True)
class FlawedSource(Source):
    """An entry that names its work in spite of its problems, so that an import can take it."""

    #: The fields that `csl` lacks because they cannot be printed, with their values.
    rejected: tuple[tuple[str, Any], ...] = ()


def entry_id(fields: Any) -> str:
    """Return the entry's ID, or nothing."""
    if not isinstance(fields, dict | Mapping):
        return ""
    value = fields.get("id")
    if value is None:
        lowered = {str(key).lower(): item for key, item in fields.items()}
        value = next((lowered[key] for key in ID_KEYS if key in lowered), None)
    return str(value).strip() if isinstance(value, str | int) else ""


def is_from_zotero(fields: Mapping[str, Any]) -> bool:
    """Say whether an entry is as Better BibTeX or Zotero writes CSL."""
    return "citation-key" in fields or "//zotero.org/" in str(fields.get("id"))


def find_repeats(pairs: Iterable[tuple[str, Any]]) -> list[str]:
    """Describe the fields that an entry has twice."""
    # A parser would keep the last value, and so give one work's ID or title to another.
    first: dict[str, Any] = {}
    names = [key.lower() for key, value in pairs if first.setdefault(key.lower(), value) != value]
    if "id" in names:
        return ['it has two IDs, so two entries ran together (in YAML, each begins with "- ")']
    printed = [name for name in names if field_name(name) not in (None, *_INCIDENTAL)]
    if listed := ", ".join(dict.fromkeys(printed)):
        return [f"it has two different values for {listed}; two entries may have run together"]
    return []


def csl_of(fields: Mapping[str, Any]) -> Csl:
    """Return normalised fields without an ID. What cannot be read is left out."""
    csl = normalise("", fields, Place(), note_fields=False).csl
    return {name: value for name, value in csl.items() if name != "id"}


def normalise(
    key: str,
    fields: Mapping[str, Any],
    place: Place,
    problems: Iterable[str] = (),
    *,
    converted: bool = False,
    note_fields: bool = True,
    is_markdown: bool = False,
) -> Source:
    """Turn an entry's fields into a source.

    `converted` entries come from pandoc, whose reading of their names stands.
    Where the values are markdown, the caller resolves that and then calls `make_printable`.
    """
    values = _by_variable(fields)
    if note_fields and not converted:
        _lift_note_fields(values)
    _join_date(values)
    csl: Csl = {"id": key}
    faults = list(problems)
    rejected = []
    for name, value in values.items():
        try:
            if result := _convert(name, value, converted):
                csl[name] = result
        except FieldError as error:
            if name not in _INCIDENTAL:
                faults.append(f"its {'date' if name == 'issued' else name} {error}")
                rejected.append((name, value))
    if is_from_zotero(fields):
        csl = tidy_links(csl)
    subtitle = csl.pop("subtitle", "")
    if subtitle and subtitle not in csl.get("title", ""):
        csl["title"] = ": ".join(filter(None, [csl.get("title"), subtitle]))
    _place_article_number(csl)
    if not is_markdown:
        make_printable(csl)
    csl["type"] = _type(csl, names_journal=any(str(k).lower() == "journal" for k in fields))
    undated = says_undated(values.get("issued"))
    if _IDENTIFYING.isdisjoint(csl):
        faults = faults or ["it has no title, author or link"]
    elif rejected and len(rejected) == len(faults):
        return FlawedSource(key, csl, place, tuple(faults), undated, tuple(rejected))
    return Source(key, csl, place, tuple(faults), undated)


def make_printable(csl: Csl) -> None:
    """Replace the TeX and the tags in an entry that citeproc would print as they stand."""

    def plain(text: str) -> str:
        return strip_markup(with_csl_tags(without_tex(text)))

    for name, value in list(csl.items()):
        if name in NAMES or name in DATES:
            for parts in value if name in NAMES else [value]:
                parts |= {k: plain(v) for k, v in parts.items() if isinstance(v, str)}
        elif name == "note":
            # Citeproc reads no markup here. The space keeps it from taking the text for a variable.
            note = " ".join(plain(value).split())
            csl[name] = f" {note}" if _NOTE_FIELD.match(note) else note
        elif name in TEXTS:
            csl[name] = with_csl_tags(without_tex(value))
        if name != "id" and not csl[name]:
            del csl[name]


def _place_article_number(csl: Csl) -> None:
    """Put it in place of the pages if there are none, because every style prints those."""
    number = csl.pop("eid", "")
    # Scopus calls the number of its own record an EID.
    is_article_number = number and not number.startswith("2-s2.0-")
    if is_article_number and number not in re.split("[-:]", csl.get("page", "")):
        csl.setdefault("number" if "page" in csl else "page", number)


def _by_variable(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Key the values by CSL variable. CSL's own name for a field wins over any other."""
    values: dict[str, Any] = {}
    kind = type_name(str(fields.get("type") or fields.get("source_type")))
    for written, typed in fields.items():
        name = field_name(str(written))
        value = name and mend(name, typed, kind)
        if name and value not in (None, "", [], {}) and (name == written or name not in values):
            values[name] = value
    return values


def _lift_note_fields(values: dict[str, Any]) -> None:
    note = values.get("note")
    while isinstance(note, str) and (match := _NOTE_FIELD.match(note)):
        written, value = (group for group in match.groups() if group is not None)
        if value.startswith("//"):
            break
        name = field_name(written)
        if name and name.lower() == written.lower():
            values.setdefault(name, value)
        note = values["note"] = note[match.end() :]


def _join_date(values: dict[str, Any]) -> None:
    parts = {name: values.pop(name) for name in ("year", "month", "day") if name in values}
    if "year" in parts:
        values.setdefault("issued", parts if len(parts) > 1 else parts["year"])


def _convert(name: str, value: Any, converted: bool) -> Any:
    if name in NAMES:
        return parse_names(value, converted)
    if name in DATES:
        return parse_date(value, converted)
    texts = [text for item in (value if is_list(value) else [value]) if (text := scalar(item))]
    # Crossref lists alternatives: a title and its translation, a series and the book in it.
    single = name.endswith(("title", "title-short")) or name in ("DOI", "URL", "type")
    text = ", ".join(texts[:1] if single else texts)
    if name not in TEXTS and name != "subtitle":
        text = link_without_tex(text)
        # An old DOI may hold anything in angle brackets.
        text = text if name in ("DOI", "URL") else strip_markup(with_csl_tags(text))
    if name == "DOI":
        return bare_doi(text) or text
    if name == "page":
        return _PAGE_DASH.sub("-", _PAGE_LABEL.sub("", text))
    return text


def _type(csl: Csl, names_journal: bool) -> str:
    named = type_name(csl.get("type", ""))
    if names_journal and "container-title" in csl and named in ("article", "book"):
        return "chapter" if named == "book" else "article-journal"
    if named:
        return named
    if "container-title" in csl:
        if names_journal or not {"volume", "issue"}.isdisjoint(csl):
            return "article-journal"
        if not {"editor", "publisher", "ISBN"}.isdisjoint(csl):
            return "chapter"
        return "webpage" if "URL" in csl and "DOI" not in csl else "article-journal"
    if "publisher" in csl or "ISBN" in csl:
        return "book"
    return "webpage" if "URL" in csl else "document"


def tidy_links(csl: Csl) -> Csl:
    """Return the entry with one URL, and without paths to files on the writer's computer."""
    csl = {k: v for k, v in csl.items() if k not in _LINK_FIELDS or not _LOCAL.match(v)}
    if "URL" in csl:
        # Mendeley lists every address that it has seen.
        csl["URL"] = re.sub(r"^(?=www\.)", "https://", re.split(r";? (?=https?://)", csl["URL"])[0])
    return csl


def tidy(key: str, source: Source) -> Source:
    """Return the source without problems. What cannot be printed goes to `annote`."""
    csl = dict(source.csl)
    csl.pop("citation-key", None)
    # Styles change the case of a title only if its language is an English tag, or absent.
    csl["language"] = language_tag(csl.get("language")) or csl.get("language")
    for field, value in source.rejected if isinstance(source, FlawedSource) else ():
        text = ("-" if field in DATES else ", ").join(_texts(value))
        csl["annote"] = "; ".join(filter(None, [csl.get("annote"), f"{field}: {text}"]))
        if field in DATES and (year := YEAR.search(text)):
            csl[field] = year[0]
    csl = normalise(key, csl, source.place, note_fields=False).csl
    return Source(key, csl, source.place, undated=source.undated)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping) or is_list(value):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(item)
    elif text := scalar(value):
        yield text

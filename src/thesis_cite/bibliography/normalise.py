"""One entry as it was typed, into CSL-JSON that citeproc accepts."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from thesis_cite.bibliography import cells
from thesis_cite.bibliography.dates import parse_date, says_undated
from thesis_cite.bibliography.fields import DATES, ID_KEYS, NAMES, TEXTS, field_name, type_name
from thesis_cite.bibliography.identify import bare_doi
from thesis_cite.bibliography.model import Csl, FieldError, Source
from thesis_cite.bibliography.names import parse_names
from thesis_cite.bibliography.tex import link_without_tex, without_tex
from thesis_cite.bibliography.text import is_list, scalar, strip_markup, with_csl_tags
from thesis_cite.diagnostics import Place

# Exports fill these with anything, and they are hardly ever printed.
_INCIDENTAL = ("abstract", "annote", "keyword", "language", "references", "source")
_IDENTIFYING = {"title", "container-title", "DOI", "URL", "ISBN", "number", "note", *NAMES}
_PAGE_LABEL = re.compile(r"(?i)^(?:(?:pp?|s)\.|(?:pp|pages?|seiten?)\b)\s*(?=\w)")
_PAGE_DASH = re.compile(r"(?<=\w) ?(?:--?-?|[‐‑‒–—−]) ?(?=\w)")
# Citeproc takes leading `name: value` lines of a note for variables; Zotero writes them so.
_NOTE_FIELD = re.compile(r"\{:((?:[^\W\d_]|-)+):([^}]*)\}\s*|((?:[^\W\d_]|-)+):(.*)\n?")


@dataclass(frozen=True)
class Flawed(Source):
    """An entry that names its work in spite of its problems, so that an import can take it."""

    #: The fields that `csl` lacks because they cannot be printed, with their values.
    rejected: tuple[tuple[str, Any], ...] = ()


def entry_id(fields: Any) -> str:
    """Empty if there is none."""
    if not isinstance(fields, dict | Mapping):
        return ""
    value = fields.get("id")
    if value is None:
        lowered = {str(key).lower(): item for key, item in fields.items()}
        value = next((lowered[key] for key in ID_KEYS if key in lowered), None)
    return str(value).strip() if isinstance(value, str | int) else ""


def find_repeats(pairs: Iterable[tuple[str, Any]]) -> list[str]:
    """A parser would keep the last value, and so give one work's ID or title to another."""
    first: dict[str, Any] = {}
    names = [key.lower() for key, value in pairs if first.setdefault(key.lower(), value) != value]
    if "id" in names:
        return ['it has two IDs, so two entries ran together (in YAML, each begins with "- ")']
    printed = [name for name in names if field_name(name) not in (None, *_INCIDENTAL)]
    if listed := ", ".join(dict.fromkeys(printed)):
        return [f"it has two different values for {listed}; two entries may have run together"]
    return []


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
    """`converted` entries come from pandoc, whose reading of their names stands.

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
        return Flawed(key, csl, place, tuple(faults), undated, tuple(rejected))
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
    if (
        number
        and not number.startswith("2-s2.0-")
        and number not in re.split("[-:]", csl.get("page", ""))
    ):
        csl.setdefault("number" if "page" in csl else "page", number)


def _by_variable(fields: Mapping[str, Any]) -> dict[str, Any]:
    """CSL's own name for a field wins over any other."""
    values: dict[str, Any] = {}
    kind = type_name(str(fields.get("type") or fields.get("source_type")))
    for written, typed in fields.items():
        name = field_name(str(written))
        value = name and cells.mend(name, typed, kind)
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

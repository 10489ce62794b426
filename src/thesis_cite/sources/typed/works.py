"""Which work a typed citation can mean, and whether an entry holds all that was typed."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from thesis_cite.bibliography.identity import (
    doi_of,
    edition_of,
    have_one_title,
    normal_url,
    surnames,
    year_of,
)
from thesis_cite.bibliography.model import Csl
from thesis_cite.bibliography.names import ET_AL, Name
from thesis_cite.bibliography.text import fold
from thesis_cite.bibliography.variables import DATES, NAMES
from thesis_cite.sources.typed.addresses import arxiv_id

_OTHERS = "others"
_JOINT = re.compile(r"&|\b(?:and|und)\b|^[Tt]he\b")
_ET_AL = re.compile(rf"\b(?:{ET_AL.pattern})$")


@dataclass(frozen=True)
class Candidate:
    """Without a key, `obstacle` says why the work has no entry."""

    key: str | None
    csl: Csl
    letter: str = ""
    obstacle: str = ""


class Works:
    def __init__(self, candidates: Iterable[Candidate]) -> None:
        self._index: dict[tuple[str, str], list[Candidate]] = defaultdict(list)
        for candidate in candidates:
            names = surnames(candidate.csl)
            is_pair = len(names) == 2 and _OTHERS not in names
            for spelling in set(_spellings(candidate.csl)):
                if is_pair and spelling.endswith(f"+{_OTHERS}"):
                    continue
                self._index[spelling, year_of(candidate.csl)].append(candidate)

    def fitting(self, names: str, year: str) -> list[Candidate]:
        """Return the works with these very names: "Abel et al." are three authors or more."""
        plain = " ".join(names.replace("*", "").replace("_", "").split())
        return self._index.get((_letters(_ET_AL.sub(f" +{_OTHERS}", plain)), year), [])


def is_surely(typed: Csl, entry: Csl) -> bool:
    """Tell whether a citation of the typed work may print as the entry that has its address."""
    have_names = surnames(typed) and surnames(entry)
    names_agree = not have_names or not set(_spellings(typed)).isdisjoint(_spellings(entry))
    years = {year_of(typed), year_of(entry)} - {""}
    titles_agree = have_one_title(typed, entry) or _holds(entry, typed, "title")
    return names_agree and titles_agree and len(years) < 2


def lacking(entry: Csl, typed: Csl) -> list[str]:
    """Return the typed fields that the entry does not hold."""
    return [name for name in typed if name != "type" and not _holds(entry, typed, name)]


def _holds(entry: Csl, typed: Csl, field: str) -> bool:
    value, held = typed[field], entry.get(field)
    if field in NAMES:
        people = [name for name in value if name != {"literal": _OTHERS}]
        return all(any(_is_person(name, other) for other in held or ()) for name in people)
    if field in DATES and held and "date-parts" in value and "date-parts" in held:
        parts = value["date-parts"][0]
        return bool(held["date-parts"][0][: len(parts)] == parts)
    if field == "DOI":
        return doi_of(entry) == doi_of(typed)
    if field == "URL" and arxiv_id(typed):
        return arxiv_id(entry) == arxiv_id(typed)
    if field == "URL":
        anchor = value.partition("#")[2]
        return normal_url(held or "") == normal_url(value) and anchor in (held or "")
    if field == "edition":
        return edition_of(entry) == edition_of(typed)
    if field in ("title", "container-title", "publisher", "publisher-place"):
        return any(fold(value) in fold(text) for text in entry.values() if isinstance(text, str))
    return fold(str(value)) == fold(str(held))


def _is_person(typed: Name, held: Name) -> bool:
    given, known = (re.findall(r"\w+", name.get("given", "").casefold()) for name in (typed, held))
    pairs = zip(given, known, strict=False)
    return (
        _letters(_surname(typed)) in (_letters(_surname(held)), _letters(held.get("family", "")))
        and len(given) <= len(known)
        and all(full.startswith(part) for part, full in pairs)
    )


def _surname(name: Name) -> str:
    parts = ("dropping-particle", "non-dropping-particle", "family", "literal")
    return " ".join(name[part] for part in parts if part in name)


def _spellings(csl: Csl) -> Iterator[str]:
    people = csl.get("author") or csl.get("editor") or []
    for written in ([_surname(name) for name in people], surnames(csl)):
        names = [_letters(name) for name in written[:8]]
        yield from (f"{''.join(names[:count])}+{_OTHERS}" for count in range(1, len(names)))
        if names and _OTHERS not in written and len(names) == len(written):
            yield "".join(names)


def _letters(names: str) -> str:
    return fold(_JOINT.sub("", names))

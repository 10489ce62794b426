"""The entries and the metadata of a `citation_database.json`, in CSL's terms."""

import re
from typing import Any

from thesis_cite.bibliography.names import ET_AL, GIVEN_NAMES, INITIALS, is_organisation
from thesis_cite.bibliography.normalise import is_empty
from thesis_cite.bibliography.text import fold
from thesis_cite.bibliography.variables import language_tag

_STYLES = {
    "apa": "apa",
    "ieee": "ieee",
    "mla": "mla",
    "harvard": "harvard",
    "chicago.*(?:note|biblio)": "chicago-notes",
    "chicago": "chicago",
    "deutsche": "deutsche-zitierweise",
}


def defaults(metadata: Any) -> tuple[str | None, str | None]:
    """Return the style's name and the language tag. What is not known is left to the settings."""
    if not isinstance(metadata, dict):
        return None, None
    style = str(metadata.get("citation_style")).strip().lower()
    name = next((name for pattern, name in _STYLES.items() if re.match(pattern, style)), None)
    return name, language_tag(metadata.get("thesis_language"))


def translate(entry: dict[str, Any]) -> dict[str, Any]:
    fields = entry | {"language": language_tag(entry.get("language"))}
    authors = entry.get("authors")
    if isinstance(authors, list) and all(isinstance(author, str) for author in authors):
        names = [name for author in authors if (name := author.strip()) and not is_empty(name)]
        people = [name for name in names if not ET_AL.fullmatch(name)]
        more = ["et al."] if people != names else []
        if _alternate(people, from_index=bool(entry.get("api_source") or entry.get("doi"))):
            pairs = zip(people[::2], people[1::2], strict=True)
            fields["authors"] = [*({"family": a, "given": b} for a, b in pairs), *more]
        else:
            fields["authors"] = [*map(_author, people), *more]
    return fields


def _author(name: str) -> Any:
    """Read one name.

    Several words are one surname here ("Toye Scott"), unless they show themselves otherwise.
    """
    if "," in name or is_organisation(name) or _has_initial(name):
        return name
    return {"family": name}


def _alternate(names: list[str], from_index: bool) -> bool:
    """Return whether the list is surname, given name, surname, …. A wrong yes drops an author."""
    families, givens = names[::2], names[1::2]
    if not names or len(families) != len(givens) or any(map(_has_initial, families)):
        return False
    if any("," in name or is_organisation(name) for name in families):
        return False
    if any(INITIALS.fullmatch(given.split()[-1]) and "." in given for given in givens):
        return True
    # An index such as Crossref gives surnames only, however much one looks like a given name.
    return not from_index and 2 * sum(map(_is_given, givens)) >= len(givens)


def _has_initial(name: str) -> bool:
    return any(INITIALS.fullmatch(word) for word in name.split())


def _is_given(name: str) -> bool:
    words = [word for word in re.split(r"[\s-]+", name) if not INITIALS.fullmatch(word)]
    return bool(words) and all(fold(word) in GIVEN_NAMES for word in words)

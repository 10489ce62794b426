"""Knows the names that an anonymous copy must not show, and finds them in text and sources."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

from thesis_cite.bibliography.model import Csl
from thesis_cite.compiler.anonymity.manuscript import CIRCLE_KEYS, WRITER_KEYS, title_block_authors
from thesis_cite.core.regex import regex
from thesis_cite.markdown.syntax import Syntax

_ASIDE = regex(r"\[\^[^\]]*\]|\^\[[^\]]*\]|\^[^^\s]*\^|\([^()]*\)|\\thanks\{[^{}]*\}|[*_]")
_DEGREE = regex(
    r"(?i)(?:univ|jun|priv|apl|hon|prof|professor(?:in)?|dr|dre|pd|doz|ing|dipl|mag|mr|mrs|ms|sir"
    r"|dame|herr|frau|habil|phil|rer|nat|pol|med|jur|iur|techn|phd|msc|bsc|jr|sr|frs)(?:[.-].*)?"
    r"|(?:[a-z]{1,2}\.)+[a-z]{1,2}\.?"
)
_CONTACT = regex(r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+|(?<![\w-])[A-Za-z]{0,3}\d[\dX-]{4,}(?![\w-])")
_OF_PERSON = ("name", "literal", "email", "orcid")
_HYPHENS = "-‐‑‒–"
# How a letter is typed where it cannot be had, besides without its accent.
_WRITTEN_OUT = {
    "ä": "ae",
    "ö": "oe",
    "ü": "ue",
    "ß": "ss",
    "ø": "oe",
    "å": "aa",
    "æ": "ae",
    "œ": "oe",
}
_STROKED = str.maketrans("øłđħıØŁĐĦ", "oldhiOLDH")


def _bare(letter: str) -> str:
    return unicodedata.normalize("NFD", letter)[0].translate(_STROKED)


@cache
def _accented(letter: str) -> str:
    """Match a letter with any accent or none, composed or not, and a soft hyphen behind it."""
    latin = map(chr, (*range(0xC0, 0x250), *range(0x1E00, 0x1F00)))
    bare = _bare(letter)
    forms = letter + bare + "".join(other for other in latin if _bare(other) == bare)
    return rf"[{re.escape(forms)}][\u0300-\u036f\xad]*"


def _spellings(name: str) -> str:
    """Match a name however it is typed: "Müller-Doe" as "Mueller Doe", "Weiss" as "Weiß"."""

    def spell(found: re.Match[str]) -> str:
        text = found[0]
        if text in _HYPHENS:
            return rf"[{_HYPHENS}\s_]?"
        if text in "'’":
            return "['’ʼ]?"
        forms = ["".join(map(_accented, text))]
        others = [a for a, b in _WRITTEN_OUT.items() if b == text.lower()]
        if others := others + [b for a, b in _WRITTEN_OUT.items() if a == text.lower()]:
            case = "(?![a-zà-ÿ])" if text[0].isupper() else ""
            forms.append(f"{case}(?i:{'|'.join(others)})")
        return f"(?:{'|'.join(forms)})"

    return re.sub(r"(?i)[aou]e|aa|ss|.", spell, name)


@dataclass(frozen=True)
class Person:
    given: str
    """The first given name or its initial, if one is known."""
    family: str

    @property
    def full_pattern(self) -> str:
        """Match "Ada B. van Lind" and "Lind, Ada", also as "ada-lind" in an address."""
        given, family = _spellings(self.given), _spellings(self.family)
        if len(self.given) < 2:
            return rf"{given}\.\s{family}" if given else family
        return rf"(?i:{given}(?:\s[\w.]+){{0,2}}?[\s._-]?{family}|{family},?[\s._-]{given})"

    @property
    def family_names(self) -> list[str]:
        """The family name, and each half of a double one."""
        halves = [half for half in self.family.split("-") if len(half) > 2 and half[0].isupper()]
        return list(dict.fromkeys([self.family, *halves]))

    def is_named(self, name: Any) -> bool:
        """Tell whether a name of CSL's may be this person."""
        if not isinstance(name, dict):
            return False
        text = " ".join(str(name.get(key, "")) for key in ("given", "family", "literal"))
        family = "|".join(map(_spellings, self.family_names))
        other = _person(text)
        if other is None or not re.search(rf"(?i)(?<!\S)(?:{family})\.?$", " ".join(_words(text))):
            return False
        shorter, longer = sorted((self.given, other.given), key=len)
        return bool(re.match(f"(?i){_spellings(shorter)}", longer))


@dataclass
class Names:
    writers: list[Person] = field(default_factory=list)
    circle: list[Person] = field(default_factory=list)
    contacts: list[str] = field(default_factory=list)
    """The writer's student ID, mail address and ORCID."""

    @classmethod
    def of(cls, chapters: Iterable[Syntax]) -> "Names":
        names = cls()
        for chapter in chapters:
            names.writers += _people(title_block_authors(chapter))
            for entry in chapter.entries:
                if entry.name in CIRCLE_KEYS:
                    names.circle += _people(_texts(entry.value.plain()))
                elif entry.name in WRITER_KEYS:
                    texts = list(_texts(entry.value.plain()))
                    names.contacts += [found for text in texts for found in _CONTACT.findall(text)]
                    names.writers += _people(texts) if entry.name.startswith("author") else []
        return names

    @cached_property
    def of_writer(self) -> re.Pattern[str]:
        """Match what can only mean the writer."""
        return _any([*(p.full_pattern for p in self.writers), *map(re.escape, self.contacts)])

    @cached_property
    def of_anyone(self) -> re.Pattern[str]:
        """Also match the others' names, and a family name alone."""
        people = [*self.writers, *self.circle]
        names = [name for person in people for name in person.family_names]
        families = [_spellings(form) for name in names for form in (name, name.upper())]
        patterns = [*(p.full_pattern for p in people), *(f"{family}s?" for family in families)]
        return _any([*patterns, *map(re.escape, self.contacts)])

    def is_own_work(self, source: Csl) -> bool:
        names = (name for value in source.values() if isinstance(value, list) for name in value)
        return any(writer.is_named(name) for name in names for writer in self.writers) or any(
            isinstance(value, str) and self.of_writer.search(value) for value in source.values()
        )


def _any(patterns: list[str]) -> re.Pattern[str]:
    return re.compile(rf"(?<![^\W_])(?:{'|'.join(patterns) or '(?!)'})(?![^\W_])")


def _texts(value: Any) -> Iterator[str]:
    """Yield the texts of a setting: one, a list, or Quarto's mappings with a `name`."""
    if isinstance(value, list):
        yield from (text for item in value for text in _texts(item))
    elif isinstance(value, dict):
        if "family" in value:
            yield f"{value.get('given', '')} {value['family']}"
        yield from _texts([value.get(key) for key in _OF_PERSON])
    elif isinstance(value, str):
        yield value


def _people(texts: Iterable[str]) -> list[Person]:
    bare = (_CONTACT.sub("", _ASIDE.sub(" ", text)) for text in texts)
    names = (name for text in bare for name in re.split(r"[;\n&]|\s(?:and|und|et)\s", text))
    return [person for name in names for part in _split(name) if (person := _person(part))]


def _split(text: str) -> list[str]:
    """Tell "Lind, Ada" from "Ada Lind, Bo Ek" and from "Ada Lind, University of Ulm"."""
    parts = [part for part in text.rpartition(":")[2].split(",") if _words(part)]
    if len(parts) == 2 and sum(word[0].isupper() for word in _words(parts[0])) == 1:
        return [f"{parts[1]} {parts[0]}"]
    is_place = re.compile(
        r"(?i)univ|institut|college|school|hochschule|department|fa[ck]ult"
    ).search
    return [part for part in parts if not is_place(part)]


def _words(text: str) -> list[str]:
    text = re.sub(f"[{_HYPHENS[:3]}]", "-", unicodedata.normalize("NFC", text))
    words = re.findall(r"[^\W\d_][\w'’.-]*", text)
    return [word for word in words if not _DEGREE.fullmatch(word)]


def _person(text: str) -> Person | None:
    words = [word.rstrip(".") for word in _words(text)]
    if not words or len(words[-1]) < 2:
        return None
    return Person(words[0] if len(words) > 1 else "", words[-1])

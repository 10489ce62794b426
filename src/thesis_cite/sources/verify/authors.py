"""How an entry's list of authors differs from a record's."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto
from functools import cached_property

from rapidfuzz import fuzz

from thesis_cite.bibliography.identity import similar_names
from thesis_cite.bibliography.model import Csl
from thesis_cite.bibliography.names import Name, is_organisation
from thesis_cite.bibliography.text import fold
from thesis_cite.core.regex import regex
from thesis_cite.sources.evidence.passages import script_of

_PARTS = ("given", "dropping-particle", "non-dropping-particle", "family", "literal")
_GROUP = regex(r"(?i)\b(?:investigators|collaborat\w+|study|trial\w*|panel|task force)\b")
_PARTICLES = regex(r"^(?:[a-z]+ )+")
_OTHERS = {"literal": "others"}
# OpenAlex gives no more, and nobody reads further.
_MOST_NAMES = 100
# Until then, many publishers deposited only an article's first author.
_LAST_YEAR_OF_SHORT_RECORDS = 2014
_RESPELLED = 70
_MOST_INITIALS = 3
_UMLAUT = regex("(?<=[aou])e")
# Letters that the systems of transliteration exchange: Chebyshev, Tschebyscheff.
_SOUNDS = (
    ("t?s?ch|sh|zh|cz|sz|tz|ts|z", "s"),
    ("kh|ck|c|q", "k"),
    ("ph|ff|w|v", "f"),
    ("x", "ks"),
    ("[yj]", "i"),
    (r"(.)\1+", r"\1"),
)


class _Likeness(IntEnum):
    OTHER = auto()
    #: They may be one person's names, and nothing shows whether they are.
    OPEN = auto()
    SAME = auto()


@dataclass(frozen=True)
class _Author:
    surname: str
    whole: str
    #: Not so an organisation, which one list names and another leaves out or spells out.
    is_person: bool

    @classmethod
    def of(cls, name: Name) -> "_Author":
        # DBLP numbers namesakes: "Wei Wang 0001".
        parts = (re.sub(r'"|\b\d{4}$', "", str(name.get(part, ""))).strip() for part in _PARTS)
        *_, surname = stated = list(filter(None, parts)) or [""]
        whole = " ".join(stated)
        is_group = "literal" in name or is_organisation(whole) or _GROUP.search(whole)
        return cls(surname, whole, not is_group)

    @cached_property
    def words(self) -> set[str]:
        return {word for word in map(fold, re.split(r"[\s,.-]+", self.whole)) if len(word) > 1}

    @cached_property
    def key(self) -> str:
        return fold(_PARTICLES.sub("", self.surname))

    @cached_property
    def parts(self) -> list[str]:
        """Return the folded words and initials of the whole name."""
        return self.given + _name_parts(self.surname, has_initials=False)

    @cached_property
    def given(self) -> list[str]:
        return _name_parts(self.whole.removesuffix(self.surname), has_initials=True)

    def is_named_by(self, other: "_Author") -> bool:
        """Tell whether the other name holds this surname, even swapped or wrongly split."""
        if self.key in other.words or (len(self.key) > 4 and self.key in fold(other.whole)):
            return True
        return any(len(word) > 3 and fold(word) in other.words for word in self.surname.split())

    def is_near(self, other: "_Author") -> bool:
        """Tell whether the surnames differ only by a typo, or one name holds the other's."""
        if self.key == other.key or self.is_named_by(other) or other.is_named_by(self):
            return True
        return similar_names(self.surname, other.surname) or similar_names(self.key, other.key)

    def is_same(self, other: "_Author") -> bool:
        """Tell whether two names at any places of their lists can be one person's."""
        return self.is_near(other) and self.likeness(other) > _Likeness.OTHER

    def likeness(self, other: "_Author") -> _Likeness:
        """Tell whether two names are one person's. If the surnames differ, the rest must fit."""
        if _UMLAUT.sub("", self.key) == _UMLAUT.sub("", other.key):
            return _Likeness.SAME
        # A database may take a given name for the surname, and leave an initial of the surname.
        is_rearranged = _pair_off(self.parts, other.parts)
        is_near = self.is_near(other)
        if is_near and (is_rearranged or not (self.is_person or other.is_person)):
            return _Likeness.SAME
        sounds = _sound(self.key), _sound(other.key)
        pairs = (self.surname, other.surname), (self.whole, other.whole)
        if is_near or any(fuzz.ratio(_sound(a), _sound(b)) >= _RESPELLED for a, b in pairs):
            if not (self.given and other.given):
                return _Likeness.OPEN
            if _share_a_given_name(self.given, other.given):
                is_close = similar_names(self.surname, other.surname) or sounds[0] == sounds[1]
                return _Likeness.SAME if is_close else _Likeness.OPEN
        return _Likeness.OPEN if is_rearranged else _Likeness.OTHER


def _name_parts(name: str, *, has_initials: bool) -> list[str]:
    """Split a name into folded words. With `has_initials`, "JA" is two of them."""
    parts: list[str] = []
    for word in re.split(r"[\s,.‐-]+", _PARTICLES.sub("", name)):
        is_initials = has_initials and word.isupper() and len(word) <= _MOST_INITIALS
        parts += fold(word) if is_initials else [fold(word)]
    return list(filter(None, parts))


def _pair_off(ours: list[str], theirs: list[str]) -> bool:
    """Tell whether each part of the shorter name is a part of the other, or its initial."""
    fewer, more = sorted((Counter(ours), Counter(theirs)), key=Counter.total)
    rest = list((more - fewer).elements())
    for part in sorted((fewer - more).elements(), key=len, reverse=True):
        fitting = [each for each in rest if part == each[0] or each == part[0]]
        if not fitting:
            return False
        rest.remove(fitting[0])
    return fewer.total() > 1


def _share_a_given_name(ours: list[str], theirs: list[str]) -> bool:
    """Tell whether either's first name is among the other's, even shortened or respelled."""
    pairs = [(ours[0], name) for name in theirs] + [(theirs[0], name) for name in ours]
    pairs += [(_sound(a), _sound(b)) for a, b in pairs]
    return any(
        a.startswith(b) or b.startswith(a) or (a[0] == b[0] and fuzz.ratio(a, b) >= _RESPELLED)
        for a, b in pairs
    )


def _sound(name: str) -> str:
    sound = fold(name)
    for letters, one in _SOUNDS:
        sound = re.sub(letters, one, sound)
    return sound


@dataclass(frozen=True)
class Authorship:
    #: Surnames that only the record has, and that only the entry has.
    left_out: list[str]
    added: list[str]
    is_reordered: bool
    #: These are other people, and no slip in the list.
    are_others: bool
    #: Each list is whole and was compared to its end.
    is_whole: bool
    #: How many names are surely the record's, and how many only may be.
    confirmed: int
    unconfirmed: int

    @property
    def faults(self) -> Iterator[str]:
        if self.left_out:
            yield f"leaves out {list_names(self.left_out)}"
        if self.added:
            yield f"adds {list_names(self.added)}"
        if self.is_reordered:
            yield "has another order"


def list_names(names: Sequence[str], most: int = 6) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def has_person(csl: Csl) -> bool:
    return any(each.is_person for each in _authors(csl.get("author") or csl.get("editor") or []))


def compare_authors(entry: Csl, record: Csl, year: int | None) -> Authorship | None:
    """Compare the authors, or a book's editors. Return None if they cannot be compared."""
    ours = entry.get("author") or entry.get("editor") or []
    # The editors of a part are those of its book or its journal.
    is_part = "container-title" in record
    if is_part and "author" not in entry:
        return None
    lists = (record.get(role, []) for role in ("author", "editor")[: 1 if is_part else 2])
    is_old = year is not None and year <= _LAST_YEAR_OF_SHORT_RECORDS
    found = [result for theirs in lists if (result := _compare(ours, theirs, is_old=is_old))]
    best = min(found, key=lambda each: (each.are_others, len(list(each.faults))), default=None)
    # Records mix a book's editors with those of its series, so a slip there shows nothing.
    is_unsure = best and "author" not in entry and any(best.faults) and not best.are_others
    return None if is_unsure else best


def _compare(entry: list[Name], record: list[Name], *, is_old: bool) -> Authorship | None:
    ours, theirs = _authors(entry), _authors(record)
    scripts = {script_of(" ".join(a.whole for a in names)) for names in (ours, theirs)}
    if not (ours and theirs) or len(scripts) > 1:
        return None
    pairs = _align(ours, theirs)
    extra = [i for i in range(len(ours)) if i not in pairs]
    lacking = [j for j in range(len(theirs)) if j not in pairs.values()]
    # A list may stop early, or name a group in place of its members.
    we_stop = _is_cut(entry) or any(not ours[i].is_person for i in extra)
    they_stop = _is_cut(record) or any(not theirs[j].is_person for j in lacking)
    has_group = not all(author.is_person for author in (*ours, *theirs))
    if not pairs and not all(any(a.is_person for a in names) for names in (ours, theirs)):
        return None
    persons = ((i, j) for i, j in pairs.items() if ours[i].is_person)
    our_end, their_end = max(persons, default=(0, 0))
    moved = []
    for i in list(extra):
        if (j := next((j for j in lacking if ours[i].is_same(theirs[j])), None)) is not None:
            extra.remove(i)
            lacking.remove(j)
            moved.append(ours[i])
    extra = [i for i in extra if ours[i].is_person]
    # Some records repeat an author for each affiliation.
    paired = {theirs[j] for j in pairs.values() if len(theirs[j].words) > 1}
    lacking = [j for j in lacking if theirs[j].is_person and theirs[j] not in paired]
    replaced = min(len(extra), len(lacking))
    are_others = not pairs or (
        replaced > min(len(ours), len(theirs)) / 3 and (replaced > 1 or 0 in extra)
    )
    is_whole = not (extra or lacking or we_stop or they_stop)
    if pairs and (we_stop or has_group):
        lacking = [j for j in lacking if j < their_end]
    if pairs and (they_stop or (is_old and len(theirs) == 1)):
        extra = [i for i in extra if i < our_end]
    confirmed = sum(ours[i].likeness(theirs[j]) is _Likeness.SAME for i, j in pairs.items())
    return Authorship(
        [theirs[j].surname for j in lacking],
        [ours[i].surname for i in extra],
        any(author.is_person for author in moved),
        are_others,
        is_whole,
        confirmed,
        len(pairs) - confirmed,
    )


def _authors(names: list[Name]) -> list[_Author]:
    authors = [_Author.of(name) for name in names[:_MOST_NAMES] if name != _OTHERS]
    return [author for author in authors if author.key]


def _is_cut(names: list[Name]) -> bool:
    return _OTHERS in names or len(names) >= _MOST_NAMES


def _align(ours: list[_Author], theirs: list[_Author]) -> dict[int, int]:
    """Pair as many names as can be paired in their order, by their places in the lists."""
    if len(ours) == len(theirs) and all(map(_Author.is_same, ours, theirs)):
        return {i: i for i in range(len(ours))}
    row: list[tuple[tuple[int, int], ...]] = [()] * (len(theirs) + 1)
    for i, author in enumerate(ours):
        above, row = row, [()]
        for j, other in enumerate(theirs):
            # A tie goes to the earlier pairs, since a shortened list keeps the first names.
            options = [row[j], above[j + 1]]
            if author.is_same(other) or (i == j and _is_variant(ours, theirs, i)):
                options.append((*above[j], (i, j)))
            row.append(max(options, key=len))
    return dict(row[-1])


def _is_variant(ours: list[_Author], theirs: list[_Author], place: int) -> bool:
    """Tell whether the names at a place are spellings of one, and not two that changed places."""
    author, other = ours[place], theirs[place]
    is_elsewhere = any(author.key == each.key for each in theirs)
    return not is_elsewhere and author.likeness(other) > _Likeness.OTHER

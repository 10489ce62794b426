"""Whether a piece of text is a list of authors, and who they are."""

import re

from thesis_cite.bibliography.names import ET_AL, Name, is_organisation, parse_names
from thesis_cite.gate.handwritten import PARTICLE, WORD

_CAPITAL = "[A-ZÀ-ÖØ-ÞĀ-Ž]"
_INITIALS = re.compile(rf"(?:{_CAPITAL}(?:\.[ -]?|[ -])?){{1,4}}(?: ?{PARTICLE}){{0,2}}")
_WORDS = rf"(?:{PARTICLE} ){{0,2}}(?:d['’]|[ae]l-)?{WORD}"
_SURNAME = re.compile(rf"{_WORDS}(?: {_WORDS}){{0,2}}")
_GIVEN = re.compile(rf"{WORD}(?: {WORD})?(?: {_INITIALS.pattern})?(?: {PARTICLE}){{0,2}}")
_PERSON = re.compile(rf"(?:{WORD} )?(?:{_CAPITAL}\.[ -]?){{0,4}}{_SURNAME.pattern}")
_BETWEEN = re.compile(r" ?[;/] ?(?:(?:and|und|&) )?|,? (?:and|und|&) |,& ?")
_OTHERS = re.compile(rf",? (?:{ET_AL.pattern})$|,? ?(?:\. ?\. ?\.|…)(?: &)?")
_CONNECTIVES = frozenset(
    "a an and at by de der des die du et for from für im in la of on the to und von with zu zum "
    "zur das den dem am & - – preprint paper series".split()
)


def read_authors(text: str, *, inverted: bool = False) -> list[Name] | None:
    """`inverted` says that persons stand surname first, so that "Blue Sky" is no person."""
    text = text.strip(" ,")
    if not re.search(rf"(?<![^\W\d]){_CAPITAL}\.$|\b(?:al|a|Jr|Sr|Inc|Ltd|Co)\.$", text):
        text = text.removesuffix(".")
    listed = _OTHERS.sub(";", text).strip(" ;")
    has_initials = re.search(rf"(?:^|, ){_CAPITAL}\.(?!S\.)|^\S+ [A-Z]{{1,2}}(?:,|$)", listed)
    is_group = is_organisation(listed) and not re.fullmatch(rf"{WORD}, {WORD}", listed)
    # Three plain words are as often a body as a person, and kept whole they print right for both.
    is_one = inverted or bool(re.fullmatch(r"(?:[A-Z]\w+ ){2,}[A-Z][a-z]+", listed))
    is_one &= "," not in listed and not _BETWEEN.search(listed)
    # Of "Sea and Shore Trust", one half would be a person without a first name.
    is_one |= bool(re.fullmatch(rf"{WORD} (?:and|und|&)(?: {WORD}){{2,}}", listed))
    if listed == text and not has_initials and (is_group or is_one):
        return [{"literal": text}] if is_name(text) else None
    groups = [group.strip(" ,").split(", ") for group in _BETWEEN.split(listed)]
    # In "Abel, Brandt & Conrad", Brandt is not Abel's first name.
    only_surnames = len(groups) > 1 and len(groups[-1]) == 1 and " " not in groups[-1][0]
    names: list[Name] = []
    for parts in groups:
        if (people := _people(parts, only_surnames)) is None:
            return None
        names += people
    return names if listed == text else [*names, *parse_names("X et al.")[1:]]


def is_name(text: str) -> bool:
    """Whether this can be a body, a publisher or a journal, which a sentence cannot."""
    words = [word for word in text.split() if word not in _CONNECTIVES]
    return (
        0 < len(words) <= 16
        and not re.search(r"[\[\]<>{}!?\"“”„;\0]", text)
        and not any(word.islower() and not re.search(r"\w\.\w|\d", word) for word in words)
        and any(map(str.isalpha, text))
    )


def _people(parts: list[str], only_surnames: bool) -> list[Name] | None:
    names: list[Name] = []
    while parts:
        part, following = parts[0], "".join(parts[1:2])
        is_short = " " not in part or (len(parts) == 2 and " " not in following)
        has_given = _INITIALS.fullmatch(following) or (
            (is_short or part[:1].islower()) and not only_surnames and _GIVEN.fullmatch(following)
        )
        if names and re.fullmatch(r"[JS]r\.?|II|III", part):
            names[-1]["suffix"] = part
        elif has_given and _SURNAME.fullmatch(part):
            names.append({"family": part, "given": parts.pop(1)})
        elif is_organisation(part) and is_name(part):
            names.append({"literal": part})
        elif _PERSON.fullmatch(part) or re.fullmatch(rf"{_WORDS} {_INITIALS.pattern}", part):
            names += parse_names(part)
        else:
            return None
        parts = parts[1:]
    return names

"""Authors and editors as people type them."""

import re
from collections.abc import Mapping
from typing import Any

from thesis_cite.bibliography.model import FieldError
from thesis_cite.bibliography.text import is_list, scalar
from thesis_cite.bibliography.variables import squeeze
from thesis_cite.core.regex import regex

Name = dict[str, Any]

# In capitals, "U. A." are someone's initials.
ET_AL = regex(r"[Ee]t\.? [Aa]l\.?|(?:and )?others|u\. ?a\.")
INITIALS = regex(r"(?:[A-ZÀ-ÞĀ-Ž]\.-?)+[A-Z]?|[A-Z]")
# Citeproc prints this name, when it comes last, as the style's "et al.".
_OTHERS = "others"
_ENDS_ET_AL = regex(rf"(?:^|[,; ] ?)(?:{ET_AL.pattern})$")
_AND = regex(r",? (?:and|AND|und|&) ")
_SUFFIX = regex(r"[JS]r\.?|II|III|IV")
_EXPORTED_SUFFIX = regex(r"(?<=[^, ]),? ([JS]r\.?|III?|2nd|3rd|4th|(?<!, )IV)(?=,|$)")
_ORGANISATION = regex(
    r"""(?ix) \b(?: academy|administration|agency|alliance|association|authority|authors|bank
    |board|bureau|cent(?:er|re)|coalition|college|collaboration|commission|committee|company
    |consortium|contributors|corp|corporation|council|department|federation|forum|foundation
    |framework|fund|gmbh|government|group|inc|initiative|institut[eo]?|institution|laboratory
    |library|llc|ltd|ministry|nations|network|office|organi[sz]ation|parliament|partnership
    |programme|project|research|service|society|team|union|university|european|international
    |national|of|for|the|für|\w*(?:agentur|anstalt|bundesamt|bundesbank|gesellschaft|kommission
    |ministerium|parlament|regierung|stiftung|universität|verband|verein|zentrum) )\b
    | ^[\w-]{2,}(?:\.[\w-]+)*\.(?-i:[a-z]{2,})$ | \d"""
)
_PARTS = {
    "family": ("family", "last", "lastname", "surname", "familyname"),
    "given": ("given", "first", "firstname", "forename", "givenname"),
    "literal": ("literal", "name", "organization", "organisation"),
    "suffix": ("suffix",),
    "dropping-particle": ("droppingparticle",),
    "non-dropping-particle": ("nondroppingparticle",),
}
_FLAGS = {"comma-suffix": "commasuffix", "static-ordering": "staticordering"}


def parse_names(value: Any, converted: bool = False) -> list[Name]:
    """Return the CSL names in a field. Raises FieldError for what is no name."""
    names: list[Name] = []
    for item in value if is_list(value) else [value]:
        if isinstance(item, Mapping):
            names += _from_parts(item, converted)
        else:
            names += _from_text(scalar(item))
    return [] if names == [{"literal": _OTHERS}] else names


def one_name(written: str) -> list[Name]:
    """Parse a single name, as RIS has it: "Family, Given, Suffix" or an organisation."""
    text = scalar(written)
    family, *others = (part.strip() for part in text.split(","))
    if not any(others):
        # EndNote marks an organisation with a final comma.
        if others and family:
            return [{"literal": family}]
        return _from_text(re.sub(r"(?<= [A-Z]) (?=[A-Z](?: [A-Z])?$)", "", family))
    # "Smith, John, Jr.", "Smith, Jr., John", "Smith Jr, John" and PubMed's "Smith, John Jr".
    found = _EXPORTED_SUFFIX.search(text)
    if found and len(others) < 3:
        rest = _inverted(text[: found.start()] + text[found.end() :].replace(found[1], ""))
        if "family" in rest:
            return [rest | {"suffix": found[1]}]
    return [_inverted(text)]


def _inverted(text: str) -> Name:
    family, *others = (part.strip() for part in text.split(","))
    if not others and not is_organisation(text):
        return _person(text)
    if ",," in text or len(others) > 2 or not _is_inverted(text):
        return {"literal": text.replace(",,", ",").strip(" ,")}
    given = " ".join(others).strip()
    if re.fullmatch(r"[A-Z]{2,3}", given) and not family.isupper():
        given = _dotted(given)
    return {"family": family, "given": given}


def _dotted(initials: str) -> str:
    return " ".join(f"{letter}." for letter in initials)


def is_organisation(name: str) -> bool:
    return bool(_ORGANISATION.search(name)) or (name.isupper() and name.isalpha() and len(name) > 1)


def _from_parts(parts: Mapping[str, Any], converted: bool) -> list[Name]:
    written = {squeeze(str(key)): value for key, value in parts.items()}
    name: Name = {}
    for part, spellings in _PARTS.items():
        for spelling in filter(written.__contains__, spellings):
            if text := scalar(written[spelling]):
                name[part] = text
                break
    if {"family", "given", "literal"}.isdisjoint(name):
        if not converted and any(written.values()):
            raise FieldError('has a name without "family" or "literal"')
        return []
    if written.get("name") and len(name) == 1 and len(written) == 1:
        return _from_text(name["literal"])
    if ET_AL.fullmatch(name.get("literal") or name.get("family", "")):
        return [{"literal": _OTHERS}]
    if converted and re.match(r"[a-z]\S*[ ’'-]", name.get("family", "")):
        # Pandoc has split the name already. The quotes stop citeproc from splitting it again.
        name["family"] = f'"{name["family"]}"'
    flags = {flag: str(written.get(spelling)).lower() for flag, spelling in _FLAGS.items()}
    return [name | {flag: True for flag, value in flags.items() if value in ("true", "1")}]


def _from_text(text: str) -> list[Name]:
    listed = _ENDS_ET_AL.sub("", text)
    names = [name for part in listed.split(";") for name in _from_list(part.strip(" ,"))]
    return names if listed == text else [*names, {"literal": _OTHERS}]


def _from_list(text: str) -> list[Name]:
    if re.fullmatch(r"\{[^{}]+\}", text):
        return [{"literal": text[1:-1]}]
    # "Food and Agriculture Organization" is one name; "Smith, Ann and World Bank" is two.
    first, *others = _AND.split(text)
    if "{" not in text and is_organisation(text) and not _is_inverted(first):
        return [{"literal": text}]
    if others:
        return [name for part in (first, *others) for name in _from_list(part)]
    parts = [part for written in text.split(",") if (part := written.strip())]
    if len(parts) in (2, 3) and (suffix := next(filter(_SUFFIX.fullmatch, parts[1:]), None)):
        parts.remove(suffix)
        name = _person(parts[0]) if len(parts) == 1 else {"family": parts[0], "given": parts[1]}
        return [name | {"suffix": suffix}]
    if len(parts) % 2 == 0 and not all(map(_is_full_name, parts)):
        return [{"family": a, "given": b} for a, b in zip(parts[::2], parts[1::2], strict=True)]
    return [_person(part) for part in parts]


def _is_inverted(text: str) -> bool:
    """Tell "Bank, Ann" from "GitHub, Inc." and "Ministry of Food, Farming and Forests"."""
    family, comma, given = text.partition(",")
    is_body = _ORGANISATION.search(given) or (" " in family and is_organisation(family))
    return bool(comma) and not is_body


def _is_full_name(text: str) -> bool:
    """Tell "Ann Smith, Bo Jones" from "van der Berg, Anna Maria" and "Toye Scott, Ann B."."""
    words = text.split()
    return len(words) > 1 and not words[0].islower() and not re.fullmatch(r"(?:\w\.-?)+", words[-1])


def _person(text: str) -> Name:
    words = text.split()
    if len(words) == 1:
        return {"family": text}
    if _SUFFIX.fullmatch(words[-1]) and len(words) > 2:
        return _person(" ".join(words[:-1])) | {"suffix": words[-1]}
    if re.fullmatch(r"[A-Z]{1,3}", words[-1]) and not words[0].isupper():
        # PubMed's form, "Smith AB".
        return {"family": " ".join(words[:-1]), "given": _dotted(words[-1])}
    if INITIALS.fullmatch(words[-1]):
        cut = max(1, next(i for i, word in enumerate(words) if INITIALS.fullmatch(word)))
        return {"family": " ".join(words[:cut]), "given": " ".join(words[cut:])}
    cut = next((i for i, word in enumerate(words) if word.islower()), len(words) - 1)
    name = {"family": " ".join(words[cut:]), "given": " ".join(words[:cut])}
    return name if cut else {"family": text}


# Common given names that are seldom surnames, so not James, Thomas, Martin or Paul.
GIVEN_NAMES = frozenset("""
aaron adrian alan albert alberto alessandro alexandra alice alison amanda amy ana andrea andreas
andrew angela ann anna anne antonio barbara ben bengt bernd beth betty birgit bob brenda brian
bruno carl carla carlos carol caroline catherine charlotte chris christina christine christoph
christopher claire claudia cynthia dan daniela david deborah dennis diana diane dieter dirk dmitri
donald donna dorothy douglas edward elena elinor elisabeth elizabeth ellen emily emma eric erik
erika etienne eva federico fernando florian francesca francesco francois frederick fritz gary
geoffrey gerald gerhard giovanni giulia giuseppe greg hannah hans harold heike heinz helen helga
helmut hiroshi ian igor ilya inge ingrid isabel isabelle ivan jack jacques jan jane janet janine
jason javier jean jeff jeffrey jennifer jens jeremy jessica jim joan joanna joe johann johannes
john jonathan jorge jose joseph joshua juan judith julia julie jurgen karen karin karl kate
katharina katherine kathleen katrin keith kenneth kevin klaus kurt larry lars laszlo laura linda
lisa luca lucy luigi luis lukas manfred manuel marc marcel marco margaret maria marie mario mark
markus marta martha martina mary matthew matthias melissa michael michelle miguel mike monika
nancy natalie nicholas nicole niklas nina olga oskar pablo pamela paolo patricia patrick paula
pedro pekka peter petra philip philippe pierre rachel rainer rajesh ralph rebecca richard robert
roberto roger ronald ruth sabine sally samuel sandra sanjay sara sarah sebastian sergei sharon
silvia simone siobhan sofia sophie stefan stephanie stephen steve steven susan susanne sven
takashi teresa tim timothy tobias tom ulrich ulrike ursula uwe victoria vladimir wendy william
wolfgang yuri yves
""".split())  # fmt: skip

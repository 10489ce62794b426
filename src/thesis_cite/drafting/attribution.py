"""The people to whom a sentence ascribes something: a citation that needs no year or bracket."""

import re

from thesis_cite.bibliography.text import fold
from thesis_cite.gate.handwritten import PARTICLE, WORD

_NAME = rf"(?:{PARTICLE} )?{WORD}\b(?! \d)"
_PAIR = rf"{_NAME} (?:and|und|&) {_NAME}"
_NAMES = rf"(?:{_PAIR}|{_NAME})"
# What only people do. Data and tables "show" and "suggest" too.
_SAYS = r"(?:argues|writes|contends|asserts|points out|(?:claims|maintains|observes|notes) that)\b"
_SHOWS = (
    r"(?:(?:ha(?:s|ve) )?(?:show|find|found|argu|writ|wrote|claim|conten|not[ei]|observ|report"
    r"|demonstrat|suggest|conclud|point|describ|put)\w*"
    r"|(?:zeig|argumentier|schreib|beton|behaupt|beleg|bericht|fand|beschreib|nachw)\w*)"
)
_WORK = r"(?:book|study|paper|article|essay|monograph|survey|Buch|Studie|Aufsatz|Artikel)"
_FRAMES = [
    re.compile(frame)
    for frame in (
        rf"\b(?:[Aa]ccording to|[Ll]aut) (?!de[mnr] )({_NAMES})",
        rf"\b(?:[Aa]s|[Ww]ie) (?!de[mnr] )({_NAMES}) {_SHOWS}",
        rf"({_PAIR}) {_SHOWS}",
        rf"(?<![\w-])(?!(?:It|This|That|He|She|One|Each|Who|What)\b)({_NAME}) {_SAYS}",
        rf"(?:^|[,.] )({_NAMES}) zufolge",
        rf"\b{_WORK} (?:by|von) ({_NAMES})",
        rf"({_NAME})['’]s {_WORK}",
    )
]


def new_names(text: str, known: str) -> list[str]:
    """Those that `known` does not mention. Only English and German phrases are seen."""
    phrases = (phrase for frame in _FRAMES for phrase in frame.findall(text.replace("*", "")))
    names = [name for phrase in phrases for name in re.findall(WORD, phrase)]
    mentioned = {fold(word) for word in re.findall(r"[^\W\d_]+", known)} if names else ()
    return [name for name in names if fold(re.split(r"[-’']", name)[0]) not in mentioned]

"""The people to whom a sentence ascribes something: a citation that needs no year or bracket."""

import re

from thesis_cite.bibliography.text import fold
from thesis_cite.gate.handwritten import PARTICLE, WORD

_NAME = rf"(?:{PARTICLE} )?{WORD}\b(?! \d)"
_PAIR = rf"{_NAME} (?:and|und|&) {_NAME}"
_NAMES = rf"(?:{_PAIR}|{_NAME})"
# What only people do. Data and tables "show" and "suggest" too.
_SAYS = r"(?:argue[sd]|writes|wrote|contend(?:s|ed)|assert(?:s|ed)|point(?:s|ed) out)\b"
_SHOWS = (
    r"(?:(?:ha(?:s|ve) )?(?:show|find|found|argu|writ|wrote|claim|conten|not[ei]|observ|report"
    r"|demonstrat|suggest|conclud|point|describ|put|maintain)\w*"
    r"|(?:zeig|argumentier|schreib|beton|behaupt|beleg|bericht|fand|beschreib|nachw)\w*)"
)
_WORK = r"(?:book|study|paper|article|essay|monograph|survey|Buch|Studie|Aufsatz|Artikel)"
# What else is capitalised in these places: a sentence's first word, and every German noun.
_NO_NAME = re.compile(
    r"(?i)\w{3,}(?:ung|heit|keit|schaft|tion|ität|nis|nisse|ie|ik|tur|yse|ment|ist|ence)(?:e?n|e|s)?"
    r"|\w*(?:search(?:ers)?|forsch\w+|daten|werte|befunde?|stud(?:y|ies)|analys[ie]s|findings)"
    r"|it|this|that|these|those|s?he|we|they|one|each|both|all|some|many|others|who|what|i"
    r"|dies(?:es?)?|das|e[rs]|sie|wir|man|beide[sn]?|viele|einige|andere|(?:erst|letzt)eres"
    r"|data|results?|work|theory|practice|history|scholars|critics|experts|authors|tests|models"
    r"|praxis|experten|kritiker|autoren|modelle|zahlen|beispiele?|versuche|quellen|berichten?"
    r"|appendix|anhang|methods?|methoden?|discussion|diskussion|conclusions?|fazit|glossar[y]?"
)
_FRAMES = [
    re.compile(frame)
    for frame in (
        rf"\b(?:[Aa]ccording to|[Ll]aut) (?!de[mnr] )({_NAMES})",
        rf"\b(?:[Aa]s|[Ww]ie) (?!de[mnr] )({_NAMES}) {_SHOWS}",
        rf"({_PAIR}) {_SHOWS}",
        rf"(?<![\w-])({_NAME}) {_SAYS}",
        rf"(?:^|[,.] )({_NAME}) {_SHOWS}(?: that|, dass)\b",
        rf"\((?:see(?: also)?|cf\.|siehe(?: auch)?) ({_NAMES})\)",
        rf"(?:^|[,.] )({_NAMES}) zufolge",
        rf"\b{_WORK} (?:by|von) ({_NAMES})",
        rf"({_NAME})['’]s {_WORK}",
    )
]


def new_names(text: str, known: str) -> list[str]:
    """Those that `known` does not mention. Only English and German phrases are seen."""
    phrases = (phrase for frame in _FRAMES for phrase in frame.findall(text.replace("*", "")))
    names = [name for phrase in phrases for name in re.findall(WORD, phrase)]
    names = [name for name in names if not _NO_NAME.fullmatch(name)]
    mentioned = {fold(word) for word in re.findall(r"[^\W\d_]+", known)} if names else ()
    return [name for name in names if fold(re.split(r"[-’']", name)[0]) not in mentioned]

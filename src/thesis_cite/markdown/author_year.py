"""Whether a name and a year without brackets of their own, as in "so Alt 1901, S. 7", cite a work.

`adopt` and the warning `handwritten-citation` both decide by these rules.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

from thesis_cite.core.regex import regex
from thesis_cite.markdown.patterns import AUTHORS, DATES, NAME, WORD, YEAR

LABEL = r"(?:pp?|S|Rn|Rz|Kap|Sp|Bl|Anm|Fn|Abs|Nr|Abb|Tab|ch|chap|paras?|sec|n)\.|§§?|Seiten?|pages?"
_NUMBER = r"(?:\d+(?:\.\d+)*[a-e]?|[ivxlc]+(?!\.\s?\w\.))"
PAGE = rf"{_NUMBER}(?:\s?(?:--?|–)\s?{_NUMBER})?(?:\s?ff?\b\.?)?(?!\w|[.,]\d)"
_CLOSES = r"[ \t]*(?:[.;)\]|!?]|$|\n[ \t>]*\n)"
_PLACE = rf"(?:{LABEL})\s?{PAGE}(?:,\s?(?=\d){PAGE}(?=,|(?<=f\.)|{_CLOSES}))*"
#: One or more places with their labels: "S. 3, 7 f.", "§ 2 Rn. 4".
LOCATOR = rf"{_PLACE}(?:,?\s{_PLACE})*"

_CITES = r"see|cf\.|compare|contra|pace|vgl\.|siehe|zit\.|zitiert|cited|quoted|a\.\s?a\.|s\.\s?a\."
_COMMENTS = "|".join(
    r"""
    so auch ebenso ebenfalls ähnlich anders dagegen hingegen aber jedoch doch ferner zudem außerdem
    weiterhin sowie und oder dazu hierzu zuletzt zuerst schon bereits noch nur etwa wohl insoweit
    vor allem insbesondere insb\. näher weiter mehr statt vieler aller zum ganzen folgenden wie
    nach laut bei kritisch krit\. skeptisch vorsichtiger ausführlich eingehend grundlegend
    allgemein umfassend ablehnend zustimmend abweichend einschränkend differenzierend weiterführend
    vertiefend zusammenfassend zutreffend überzeugend treffend entsprechend hier dort quelle: in:
    zu\s(?:un)?recht im\sergebnis
    z\.\s?b\. u\.\s?a\. v\.\s?a\. (?-i:s)\. s\.(?=\s(?-i:[a-z]))
    also too but and or however similarly likewise differently further more generally especially
    esp\. notably already recently earlier contrast unlike against following after according to for
    example instance as source: e\.\s?g\.
    """.split()
)
_WORDS = rf"(?i:{_CITES}|{_COMMENTS}|(?:in|by)(?=\scontrast)|(?<=ted\s)in)"
#: Words that only say how a source is meant: "so auch", "but see", "a. A.".
SIGNAL = rf"(?:{_WORDS},?\s){{1,6}}"

_ONLY_SIGNALS = regex(SIGNAL)
_POINTS_AT = regex(rf"(?<![\w.])(?=(?i:{_CITES})){SIGNAL}$")
# A stop ends a clause, unless it ends an abbreviation.
_CLAUSE = regex(r"(?s).*(?:[;(\[|!?]|(?<!\b\w)(?<!\b(?i:vgl|zit|esp))(?<!\b(?i:cf))\.\s|\d\.\s)")
# "Roe, Ann: Salt. London 2001, S. 3" has a place where a name could stand.
_IMPRINT = regex(
    rf"(?:(?:^|[;.]\s|\]:\s)(?:{SIGNAL})?(?!{SIGNAL}){NAME}(?:[\s/]{WORD}\.?){{0,3}}[,:]\s"
    rf"[*_„“\"A-ZÄÖÜ\ufffc](?:(?!{YEAR}|;).)*|\b(?:Aufl|Auflage|Diss|edn?)\.?|[*_“”\"\ufffc])"
    r"(?:,|(?<!\b(?i:vgl))(?<!\b(?i:cf))\.)\s$"
)
_DAY = regex(r"(?i)(?:\b\d{1,2}(?:\.|st|nd|rd|th)?|\b(?:im|in|vom|of|seit|since|bis))\s$")
_TIMES = DATES | set(
    "jahr jahre jahres jahrgang frühjahr frühling sommer herbst ende anfang".split()
)
_SEVERAL = regex(r"[&/]|\bet\sal\b|\bu\.\s?a\.")
_NAMES = regex(rf"(?<![\w.-]){AUTHORS}(?:,(?:\s?[A-Z]\.){{1,3}})?$")
_YEAR = rf"{YEAR}[a-z]?(?![\w/–-]|[.,]\d)"
_DATED = regex(
    rf"(?<=[^\W\d]|[.*])(?P<comma>,)?(?:[ \xa0]|[ \t]*\n[ \t>]*)"
    rf"(?P<open>\()?(?P<dates>{_YEAR}(?:,\s?(?:{_YEAR}|[b-h]\b(?!\.\s?\w)))*)(?(open)\))"
    rf"(?:[,:]?\s(?P<locator>{LOCATOR})|[,:]\s?(?=\d)(?P<page>{PAGE})(?=(?<=f\.)|,|{_CLOSES}))?"
)
_END = regex(rf"(?<=f\.)|{_CLOSES}|,?\s(?:und|and|sowie)\s{NAME}[^\d;]{{1,40}}{YEAR}")
_LINE_BREAK = regex(r"[ \t]*\n[ \t>]*")
_REACH = 300


class Evidence(IntEnum):
    NONE = 0
    #: It may as well be a date, or a place of publication.
    DOUBTFUL = 1
    SURE = 2


@dataclass(frozen=True)
class Dated:
    """A year that follows a word, with its page."""

    match: re.Match[str]
    before: str
    """The paragraph up to the end of that word, on one line."""

    @property
    def year(self) -> str:
        return self.match["dates"][:4]

    @property
    def suffix(self) -> str:
        return _LINE_BREAK.sub(" ", self.match["locator"] or self.match["page"] or "")

    @property
    def closes(self) -> bool:
        """Return whether its clause ends here, or goes on with another citation."""
        return bool(_END.match(self.match.string, self.match.end()))

    @property
    def in_parentheses(self) -> bool:
        return self.before.rfind("(") > self.before.rfind(")")

    def offset(self, index: int) -> int:
        """Return where a word that starts at an index of `before` starts in the text."""
        position = self.match.start()
        for word in reversed(self.before[index:].split()):
            position = self.match.string.rindex(word, 0, position)
        return position

    def names(self) -> re.Match[str] | None:
        """Return the words before the year that look like names."""
        found = _NAMES.search(self.before, max(len(self.before) - 100, 0))
        signal = found and _ONLY_SIGNALS.match(self.before, found.start())
        return (_NAMES.search(self.before, signal.end()) if signal else None) or found

    def evidence(self, start: int, *, is_known: bool, in_note: bool) -> Evidence:
        """Judge the names from `start` in `before`. `is_known` says that a work has them."""
        lead, names = self.before[:start], self.before[start:]
        clause = _CLAUSE.sub("", lead, count=1).lstrip()
        is_signalled = bool(_ONLY_SIGNALS.fullmatch(clause))
        is_pointed_at = bool(_POINTS_AT.search(lead))
        has_label, is_several = bool(self.match["locator"]), bool(_SEVERAL.search(names))
        is_aside = in_note or self.in_parentheses
        if names.split()[-1].casefold() in _TIMES:
            if not is_known or _DAY.search(lead) or not (is_pointed_at or self.suffix):
                return Evidence.NONE
            return Evidence.SURE if is_pointed_at or is_signalled else Evidence.DOUBTFUL
        if not is_known:
            has_sign = is_pointed_at or is_several or (self.suffix and (is_signalled or not clause))
            is_evident = has_label or (in_note and self.closes and has_sign)
            return Evidence.SURE if is_evident else Evidence.NONE
        # "Paris/Berlin 2015" may be places, but nothing else is "et al.".
        is_sure = has_label or is_pointed_at or (is_several and (self.closes or "." in names))
        if self.closes and not is_sure:
            is_set_off = self.suffix or not clause or (self.match["comma"] and self.in_parentheses)
            is_sure = is_signalled or bool(is_aside and is_set_off)
        if is_sure:
            is_place = not is_pointed_at and _IMPRINT.search(lead)
            return Evidence.DOUBTFUL if is_place else Evidence.SURE
        return Evidence.DOUBTFUL if self.suffix or (is_aside and self.closes) else Evidence.NONE


def find_dated(text: str) -> Iterator[Dated]:
    for match in _DATED.finditer(text):
        before = text[max(match.start() - _REACH, 0) : match.start()]
        paragraph = re.split(r"\n[ \t>]*\n|\[\^[^\]]*\]:|\n[ \t]*[-+*] ", before)[-1]
        yield Dated(match, _LINE_BREAK.sub(" ", paragraph).lstrip())

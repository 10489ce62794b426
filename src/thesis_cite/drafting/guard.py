"""What may not pass from a model into a chapter: citations, markup and names without a source."""

import html
import re
import unicodedata

from thesis_cite.bibliography.text import fold
from thesis_cite.core.identifiers import DOI_PREFIX
from thesis_cite.core.regex import regex
from thesis_cite.markdown.patterns import PARTICLE, WORD
from thesis_cite.markdown.prose import escape

_YEAR = r"(?:(?:1[5-9]|2[01])\d\d[a-z]?\b|n\.\s?d\.|o\.\s?[JD]\.|in press|forthcoming|im Druck)"
_NAME = rf"(?:{WORD}|[^\x00-\u024f\W]+)"
_NAMES = rf"{_NAME}(?: (?:and|&|und) {_NAME})?"
_CITATION = regex(
    "|".join(
        (
            r"(?i:(?<![a-z])cite[\s_:-]*(?:\d|MISSING)|cite_|\\\w*cite|\[(?:MISSING|VERIFY))",
            r"\[\s*\^|\^\s*\[|(?<![\w.])@[\w{]",
            # [3], [2, 5], [web:7], ^3^, <sup>3</sup>, and the brackets of chat programs
            r"\[\s*(?:\w+[:\s]\s*)?\d+[\d\s,;–-]*\]|\^\d+\^|<sup>|【|(?<=[.,;])[¹²³⁰-⁹]",
            rf"[(\[][^()\[\]]*?{_NAME}[^()\[\]]*?{_YEAR}[^()\[\]]*[)\]]",
            rf"{_NAME}['’]?s?\.?\s*[(\[]\s*{_YEAR}(?![–-]\d)",
            # In other brackets or none, in lower case, and as BibTeX's labels
            rf"[(\[{{<]\s*[^\W\d_]+,\s?{_YEAR}|[{{<]\s*{_NAME}\s{_YEAR}|\({_NAME} {_YEAR}",
            rf"\b(?i:according to|laut|gemäß) {_NAMES},? {_YEAR}|\[[^\W\d]+\+?\d{{2,4}}[a-z]?\]",
            rf"\({WORD} & {WORD}\)|\({_NAMES} u\.\s?a\.\)",
            rf"\({_NAMES}, (?:pers(?:onal|önliche|\.) |unpublished|unveröffentlicht|ohne Jahr)",
            rf"{WORD} (?:and (?:colleagues|co-?workers)|und Kolleg)",
            r"\(\d{1,3}(?:\s?[,;–-]\s?\d{1,3})*\)(?=[.,;]|$)|(?<=[^\W\d]{4})[¹²³⁰-⁹]|⟦",
            r"(?i:\[(?:source|quelle|citation|ref\b|beleg)|\((?:ibid|ebd|ebenda)\b|\((?:pp?|S) \d)",
            r"(?<![\w.])(?:pp?\.\s?[ivxlc]+\b|R[nz]\.\s?\d)",
            rf"\({WORD}(?: (?:and|&|und) {WORD})?,? \d{{1,4}}(?:[-–]\d+)?\)",
            # A journal's volume: "Nature, 66.7 (2015)" and "12(3), 45"
            rf"{WORD},? \d+(?:\.\d+)? \({_YEAR}\)|\b\d+\(\d+\)[,:] ?\d",
            r"\bet\.? al\b|(?i:\b(?:ibid|ebd|op\. cit|a\.\s?a\.\s?O|vgl)\b\.)",
            r"(?<![\w.])(?:pp?\.|S\.)\s?\d|(?i:\b(?:pages?|seiten?|passages?|source|quelle)\s\d)",
            rf"(?i:https?://|\bwww\.|\bdoi\s?:|\barxiv\s?:)|\b{DOI_PREFIX}",
        )
    )
)
_INVISIBLE = ("Cc", "Cf", "Co", "Cs", "Cn")
_EMPHASIS = regex(r"(?<![\w*])(\*\*?)(\w(?:[^*]*\w)?)\1(?![\w*])")
# What would make a list, a heading or another block of a paragraph's first line.
_OPENER = regex(r"^(?:\(?(?:\d+|[A-Za-z]|[ivxlcIVXLC]+)(?=[.)](?: |$))|(?=[-+#:%=]))")


def one_line(text: str, keep: str = "") -> str:
    """Return the text on one line, without invisible characters other than those to `keep`."""
    spaced = re.sub(rf"[^\S\xa0{re.escape(keep)}]+", " ", unicodedata.normalize("NFC", text))
    seen = (c for c in spaced if c in keep or unicodedata.category(c) not in _INVISIBLE)
    return "".join(seen).strip()


def lookalikes(text: str) -> list[str]:
    """Return all that a reader or a program could take for a citation, even if it is escaped."""
    seen = re.sub(r"\\(?=\W|_)|[*`]", "", one_line(html.unescape(text)))
    found = _CITATION.findall(seen)
    return found or _CITATION.findall(unicodedata.normalize("NFKC", seen))


def as_text(text: str) -> str:
    """Escape a model's words as markdown. Of their markup, only emphasis has an effect."""
    parts = _EMPHASIS.split(one_line(text))
    for index in range(len(parts)):
        parts[index] = "*" if index % 3 == 1 else escape(parts[index])
        parts[index] += "*" * (index % 3 == 2)
    return "".join(parts)


def as_paragraph(markdown: str) -> str:
    return _OPENER.sub(r"\g<0>\\", markdown, count=1)


_PERSON = rf"(?:{PARTICLE} )?{WORD}\b(?! \d)"
_PAIR = rf"{_PERSON} (?:and|und|&) {_PERSON}"
_PERSONS = rf"(?:{_PAIR}|{_PERSON})"
# What only people do. Data and tables "show" and "suggest" too.
_SAYS = r"(?:argue[sd]|writes|wrote|contend(?:s|ed)|assert(?:s|ed)|point(?:s|ed) out)\b"
_SHOWS = (
    r"(?:(?:ha(?:s|ve) )?(?:show|find|found|argu|writ|wrote|claim|conten|not[ei]|observ|report"
    r"|demonstrat|suggest|conclud|point|describ|put|maintain)\w*"
    r"|(?:zeig|argumentier|schreib|beton|behaupt|beleg|bericht|fand|beschreib|nachw)\w*)"
)
_WORK = r"(?:book|study|paper|article|essay|monograph|survey|Buch|Studie|Aufsatz|Artikel)"
# What else is capitalised in these places: a sentence's first word, and every German noun.
_NO_NAME = regex(
    r"(?i)\w{3,}(?:ung|heit|keit|schaft|tion|ität|nis|nisse|ie|ik|tur|yse|ment|ist|ence)(?:e?n|e|s)?"
    r"|\w*(?:search(?:ers)?|forsch\w+|daten|werte|befunde?|stud(?:y|ies)|analys[ie]s|findings)"
    r"|it|this|that|these|those|s?he|we|they|one|each|both|all|some|many|others|who|what|i"
    r"|dies(?:es?)?|das|e[rs]|sie|wir|man|beide[sn]?|viele|einige|andere|(?:erst|letzt)eres"
    r"|data|results?|work|theory|practice|history|scholars|critics|experts|authors|tests|models"
    r"|praxis|experten|kritiker|autoren|modelle|zahlen|beispiele?|versuche|quellen|berichten?"
    r"|appendix|anhang|methods?|methoden?|discussion|diskussion|conclusions?|fazit|glossar[y]?"
)
_FRAMES = [
    regex(frame)
    for frame in (
        rf"\b(?:[Aa]ccording to|[Ll]aut) (?!de[mnr] )({_PERSONS})",
        rf"\b(?:[Aa]s|[Ww]ie) (?!de[mnr] )({_PERSONS}) {_SHOWS}",
        rf"({_PAIR}) {_SHOWS}",
        rf"(?<![\w-])({_PERSON}) {_SAYS}",
        rf"(?:^|[,.] )({_PERSON}) {_SHOWS}(?: that|, dass)\b",
        rf"\((?:see(?: also)?|cf\.|siehe(?: auch)?) ({_PERSONS})\)",
        rf"(?:^|[,.] )({_PERSONS}) zufolge",
        rf"\b{_WORK} (?:by|von) ({_PERSONS})",
        rf"({_PERSON})['’]s {_WORK}",
    )
]


def new_names(text: str, known: str) -> list[str]:
    """Return the people to whom the text ascribes something, unless `known` mentions them.

    That is a citation without a year or a bracket. Only English and German phrases are seen.
    """
    phrases = (phrase for frame in _FRAMES for phrase in frame.findall(text.replace("*", "")))
    names = [name for phrase in phrases for name in re.findall(WORD, phrase)]
    names = [name for name in names if not _NO_NAME.fullmatch(name)]
    mentioned = {fold(word) for word in re.findall(r"[^\W\d_]+", known)} if names else ()
    return [name for name in names if fold(re.split(r"[-’']", name)[0]) not in mentioned]


_RESEARCH = (
    r"(?:stud(?:y|ies)|trials?|RCTs?|reviews?|(?:meta-?)?analys[ie]s|research(?:ers)?|evidence"
    r"|data|surveys?|polls?|experiments?|literature|authors|scholars|scientists|experts|reports?"
    r"|papers?|investigat(?:ions?|ors)|findings|results|statistics|estimates|work|guidelines?"
    r"|\w*(?:studien?|untersuchung(?:en)?|analysen?|forsch(?:ung(?:en)?|er\w*|ende)|daten|umfragen?"
    r"|befunde?|ergebnisse|arbeiten|schätzungen|experimente?|messung(?:en)?)|literatur|autoren)"
)
_BERICHTET = (
    r"(?:(?:ge)?(?:zeig|funden|fand|beleg|bericht|bestätig|ergab|ergeben|deute)\w{0,3}"
    r"|nach(?:ge)?w(?:ei|ie)s\w*|leg(?:en|t) nahe)"
)
_REPORTS = (
    r"(?:show(?:s|n|ed)?|finds?|found|(?:report|suggest|confirm|reveal|establish|document|link|point"
    r"|support|agree)(?:e?s|e?d)?|(?:demonstrat|indicat|conclud|observ|estimat|prov|associat"
    r"|identifi|argu)(?:e[sdn]?)|(?:detect|discover)(?:s|ed)?|saw|" + _BERICHTET + ")"
)
# "These findings suggest" draws a conclusion from what is cited already. "These trials showed"
# tells more of them.
_OURS = regex(
    r"(?i)\b(?:th[ei]se?|those|diese[rn]?)(?: \w+)? (?:findings|results|data|evidence|ergebnissen?"
    r"|befunden?|daten)\b|\b(?:our|present|unser\w*|vorliegend\w*)(?: \w+)? \w+"
    r"|\b(?:this|the (?:next|following)|diese[sr]?) "
    r"(?:thesis|chapter|section|arbeit|kapitel)\b[^,;:]*"
)
# What is asked, or left to others, is not reported.
_OPEN = regex(
    r"(?i)\b(?:whether|what|ob|(?:needed|required|necessary) to|should|must|will"
    r"|m[üu]ss\w*|soll\w*)\b[^,;:]*|.*\?$"
)
_FINDING = regex(
    rf"(?i)\b{_RESEARCH}(?: [^\s.;:]+){{0,6}}? {_REPORTS}\b"
    rf"|\b{_BERICHTET}(?: \w+){{0,2}} {_RESEARCH}\b|\bin (?:\w+ )?(?:studien|trials?|studies)\b"
    rf"|\b(?:according to|laut|gemäß)(?: \S+){{0,3}}? {_RESEARCH}\b|\b{_RESEARCH} zufolge"
    rf"|\b(?:shown|found|reported|observed|confirmed|demonstrated) (?:in|by|across)"
    rf"(?: \S+){{0,3}}? {_RESEARCH}\b"
    r"|\b(?:is|are|was|were|been)(?: (?:\w+ly|well|now|long))?[ -](?:shown|found|proven|reported"
    r"|demonstrated|established|documented|estimated|known) (?:that|to)\b"
    r"|\bthere is(?: \w+){0,2} evidence\b|\b(?:nachweislich|erwiesenermaßen)\b"
    r"|\b(?:ist|sind|gilt als|wurden?|konnte)(?: \w+){0,2} "
    r"(?:belegt|erwiesen|nachgewiesen|gezeigt)\b"
)


def reports_finding(text: str) -> bool:
    """Tell whether a sentence says what others have found. English and German phrases are seen."""
    return bool(_FINDING.search(_OPEN.sub(";", _OURS.sub(";", text.replace("*", "")))))

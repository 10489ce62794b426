"""What follows a reference's title: where, when and by whom the work was published."""

import re
from contextlib import suppress

from thesis_cite.bibliography import Csl
from thesis_cite.bibliography.dates import parse_date
from thesis_cite.bibliography.model import FieldError
from thesis_cite.gate.handwritten import WORD, YEAR
from thesis_cite.intake.typed.authors import is_name, read_authors

#: Private-use characters: the ends of italics, and the place of something that was read.
OPEN, CLOSE, GAP = "\ue000", "\ue001", "\ue002"
ITALIC = re.compile(f"{OPEN}([^{OPEN}{CLOSE}]*){CLOSE}")
PUNCTUATION = f" .,;:–—-{GAP}"
EDITORS = r"\((?:[Ee]ds?|Hrsg|Hgg?)\.?\)|(?<=, )(?:eds?|Hrsg)\.(?=[,.:]| ?$)|(?<=, )editors?(?=\.)"
EDITION = (
    r"\b(?P<edition>\d{1,2}(?:\.,? (?:\w+\.?,? ){1,4}?(?=Aufl))?)(?:st|nd|rd|th|\.)? ?"
    r"(?:ed\b\.?|edn\b\.?|[Ee]dition|Auflage|Aufl\.)"
)
PLACE = rf"(?!Note|Hinweis|Anm|In\b){WORD}(?:(?:[ /]|, | am | and | u\. a\.){WORD}){{0,3}}"
MONTH = r"(?:Jan|Feb|M[aä]r|Apr|Ma[iy]|Ju[nl]|Aug|Sep|O[ck]t|Nov|De[cz])[a-z]{0,6}\.?"
DATE = (
    rf"(?:{YEAR}-\d\d-\d\d|\d\d?\.\d\d?\.{YEAR}"
    rf"|(?:(?:\d\d?(?:\.|st|nd|rd|th)? )?{MONTH} (?:\d\d?, )?)?{YEAR})"
)

_PAGES = r"(?P<page>[A-Za-z]?\d+(?: ?(?:--?|[–—]) ?[A-Za-z]?\d+)?)(?![\w(])"
_ISSUE = r"(?P<issue>\d[\d/–-]*)"
_NUMBERS = [
    re.compile(pattern)
    for pattern in (
        r"\bISBN(?:-1[03])?:? ?(?P<ISBN>\d[\d-]{8,15}[\dX])",
        EDITION,
        rf"\b(?P<issued>{YEAR}(?: {MONTH}(?: \d\d?)?)?); ?(?P<volume>\d+)(?:\({_ISSUE}\))?"
        rf"(?:: ?{_PAGES})?",
        rf"(?<![\w.])(?:pp?\.?|S\.|pages) ?(?=\d){_PAGES}",
        r"\b(?:[Vv]ol\.?|[Vv]olume|Jg\.|Bd\.|Band) ?(?P<volume>\d+)",
        r"\b(?P<volume>\d{1,3})\. (?:Jg\.|Jahrgang)",
        rf"(?<![\w.-])(?P<volume>\d+){CLOSE}? ?\((?!{YEAR}\)){_ISSUE}\)",
        rf"(?<![\w.-])(?P<volume>\d{{1,3}})(?=, (?:no\.|Nr\.|H\.)| \({DATE}\))",
        rf"(?<=[,{GAP}] )(?:[Nn]o\.|Nr\.|Heft|H\.|[Ii]ssue) ?{_ISSUE}",
        rf"(?<=, )(?P<volume>\d+)(?<!{YEAR})(?={CLOSE}|, {GAP}|[,:] ?(?:Article )?[a-z]?\d)",
        r"(?<=, )Article (?P<page>[a-z]?\d+)",
        r"\((?:(?P<genre>[A-Z][\w ]{2,40}) )?(?:No|Nr)\. (?P<number>[\w./-]+)\)",
    )
]
_YEAR = re.compile(rf"(?<![\w/–-])(?P<issued>{DATE})(?=\)|[.,;:]|\s*(?:{GAP}|$))")
_BARE_PAGES = re.compile(rf"(?:(?<=[,:] )|(?<=[{GAP})]:)){_PAGES}(?=[{PUNCTUATION}]*$|\. | \[)")
_NUMBER = re.compile(rf"(?<=, )\(?(?P<number>[a-z]\d{{3,}}|\d+-\d+(?=\)))\)?(?=[{PUNCTUATION}]*$)")
_THESIS = re.compile(
    r"[\[(]?(?P<genre>(?:Unpublished )?(?:(?:[Dd]octoral|Ph\.?D\.?|[Mm]aster['’]?s|"
    r"[Bb]achelor['’]?s) (?:[Dd]issertation|[Tt]hesis|diss\.)|Diss(?:ertation|\.)"
    r"|(?:Master|Bachelor|Diplom)arbeit))(?:, (?P<publisher>[^\])]+)(?=[\])]))?[\])]?"
)
_MEDIUM = re.compile(r"^ ?\[(?P<medium>[A-Z][a-z]+(?: [a-z]+)?)\]")
_IN = re.compile(rf"^[{PUNCTUATION}]*[Ii]n(?::| (?=[^a-z]))\s*")
_EDITED = (
    re.compile(rf"^(?P<names>[^{OPEN}()]+?),? ?(?:{EDITORS})"),
    re.compile(r"\b(?:[Ee]dited by|hrsg\. v(?:on|\.)) (?P<names>(?:[^,.()]|(?<=\b\w)\.)+)"),
)
_PUBLISHER = re.compile(rf"(?P<place>{PLACE}): (?P<name>.+)")
_TOWN = rf"{WORD}(?: {WORD})?, {PLACE}"
#: A stop that ends no initial and no abbreviation.
STOP = re.compile(
    r"(?:(?<!\b[^\W\d])(?<!\b(?:vs|St|Dr|No|Nr|Co|Jr|Mr|al))(?<!\b(?:Inc|Ltd|Vol|bzw))\.|[?!])"
    rf"(?=[ {GAP}]|$)"
)
_SHORTENED = re.compile(r"(?:[A-Z][A-Za-z]{0,7}\.? ){1,6}[A-Z][A-Za-z]{0,9}")


class Details:
    """`rest` is what no field has taken."""

    def __init__(self, text: str, fields: Csl, *, is_part: bool, is_whole: bool) -> None:
        """A title in quotes is a part of something, and one in italics is a whole."""
        self.fields = fields
        self._text = text
        if self._take(_THESIS):
            fields["type"] = "thesis"
        self._take(_MEDIUM)
        self._text, inside = _IN.subn("", self._text)
        for pattern in _EDITED:
            self._take_editors(pattern)
        for pattern in _NUMBERS:
            self._take(pattern)
        if "issued" not in fields:
            self._take(_YEAR)
        self._take(_NUMBER)
        self._take(_BARE_PAGES)
        has_pages = "page" in fields and (
            "volume" in fields or "-" in fields["page"].replace("–", "-")
        )
        is_part |= has_pages and not _PUBLISHER.search(self._text)
        is_part = bool(inside or "issue" in fields or (is_part and not is_whole))
        self.rest = " ".join(self._take_names(is_part and "type" not in fields))
        fields.setdefault("type", self._type(bool(inside)))

    def _take(self, pattern: re.Pattern[str]) -> bool:
        match = pattern.search(self._text)
        found = {name: text for name, text in match.groupdict().items() if text} if match else {}
        if not match or not found.keys().isdisjoint(self.fields):
            return False
        if "issued" in found and not is_date(found["issued"]):
            return False
        self.fields.update(found)
        self._cut(match)
        return True

    def _cut(self, match: re.Match[str]) -> None:
        kept = CLOSE * (CLOSE in match[0])
        self._text = self._text[: match.start()] + kept + GAP + self._text[match.end() :]

    def _take_editors(self, pattern: re.Pattern[str]) -> None:
        match = pattern.search(self._text)
        if match and "editor" not in self.fields and (names := read_authors(match["names"])):
            self.fields["editor"] = names
            self._cut(match)

    def _take_names(self, is_part: bool) -> list[str]:
        italic = ITALIC.search(self._text)
        if italic and not self._text[: italic.start()].strip(PUNCTUATION):
            self.fields["container-title"] = italic[1].strip(PUNCTUATION)
            self._text = self._text[italic.end() :]
        elif is_part and self._text.strip(PUNCTUATION):
            self._take_container()
        first, *others = _phrases(self._text) or [""]
        if self._type(inside=True) == "paper-conference" and re.fullmatch(_TOWN, first):
            self.fields["event-place"] = first
            return others
        match = _PUBLISHER.fullmatch(first)
        name = match["name"] if match else first
        # After a journal's numbers there is no publisher, only the writer's remark.
        is_open = "publisher" not in self.fields and "issue" not in self.fields
        if not (is_open and is_name(name) and not re.search(rf"[({OPEN}]|{YEAR}", name)):
            return [first, *others]
        self.fields |= {"publisher": name} | ({"publisher-place": match["place"]} if match else {})
        return others

    def _take_container(self) -> None:
        text = self._text.lstrip(PUNCTUATION)
        name = text.partition(GAP)[0].rstrip(PUNCTUATION + "(")
        if not (_SHORTENED.fullmatch(name) and "volume" in self.fields):
            name = re.split(rf"{STOP.pattern}|, (?={PLACE}: )", name)[0]
        if is_name(name) or ("page" in self.fields and not re.search(f"[][{OPEN}]", name)):
            self.fields["container-title"] = name
            self._text = text[len(name) :]

    def _type(self, inside: bool) -> str:
        fields = self.fields
        is_online = "URL" in fields and {"volume", "issue", "page", "edition"}.isdisjoint(fields)
        if container := fields.get("container-title"):
            if re.search(r"\bProc(?:eedings|\.)|Conf(?:erence|\.)", container) and (
                inside or "volume" not in fields
            ):
                return "paper-conference"
            if "editor" in fields or (inside and "publisher" in fields):
                return "chapter"
            return "webpage" if is_online and "DOI" not in fields else "article-journal"
        if "number" in fields:
            return "report"
        if is_online and "DOI" not in fields and "publisher-place" not in fields:
            return "report" if "publisher" in fields else "webpage"
        return "book"


def is_date(text: str) -> bool:
    with suppress(FieldError):
        return "date-parts" in (parse_date(text) or {})
    return False


def _phrases(text: str) -> list[str]:
    # Brackets that held a field, as in "(Oxford: Dune Press, 2020)", go with it.
    text = re.sub(rf"\(([^()]*{GAP}[^()]*)\)", rf"{GAP}\1", text)
    parts = re.split(rf"{GAP}|{STOP.pattern}|(?<=\.) (?=[(\[])", text)
    pieces = (part.strip(PUNCTUATION) for part in parts)
    return [piece for piece in pieces if piece]

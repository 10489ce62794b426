"""One typed reference, in APA, Harvard, Chicago, MLA, IEEE, Vancouver or a German style."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from thesis_cite.bibliography.dates import parse_date
from thesis_cite.bibliography.model import Csl, FieldError
from thesis_cite.bibliography.names import ET_AL, Name, is_organisation, parse_names
from thesis_cite.bibliography.normalise import csl_of
from thesis_cite.core.identifiers import DOI_PREFIX
from thesis_cite.core.regex import regex
from thesis_cite.markdown.patterns import PARTICLE, WORD, YEAR
from thesis_cite.sources.typed.addresses import arxiv_id, find_addresses

_CAPITAL = "[A-ZÀ-ÖØ-ÞĀ-Ž]"
_INITIALS = regex(rf"(?:{_CAPITAL}(?:\.[ -]?|[ -])?){{1,4}}(?: ?{PARTICLE}){{0,2}}")
_WORDS = rf"(?:{PARTICLE} ){{0,2}}(?:d['’]|[ae]l-)?{WORD}"
_SURNAME = regex(rf"{_WORDS}(?: {_WORDS}){{0,2}}")
_GIVEN = regex(rf"{WORD}(?: {WORD})?(?: {_INITIALS.pattern})?(?: {PARTICLE}){{0,2}}")
_PERSON = regex(rf"(?:{WORD} )?(?:{_CAPITAL}\.[ -]?){{0,4}}{_SURNAME.pattern}")
_BETWEEN = regex(r" ?[;/] ?(?:(?:and|und|&) )?|,? (?:and|und|&) |,& ?")
_OTHERS = regex(rf",? (?:{ET_AL.pattern})$|,? ?(?:\. ?\. ?\.|…)(?: &)?")
_CONNECTIVES = frozenset(
    "a an and at by de der des die du et for from für im in la of on the to und von with zu zum "
    "zur das den dem am & - – preprint paper series".split()
)


def read_authors(text: str, *, inverted: bool = False) -> list[Name] | None:
    """Read a list of names. With `inverted`, surnames come first, so "Blue Sky" is no person."""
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
    """Tell whether this can be a body, a publisher or a journal, which a sentence cannot."""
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


#: Private-use characters: the ends of italics, and the place of something that was read.
OPEN, CLOSE, GAP = "\ue000", "\ue001", "\ue002"
ITALIC = regex(f"{OPEN}([^{OPEN}{CLOSE}]*){CLOSE}")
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
    regex(pattern)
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
_YEAR = regex(rf"(?<![\w/–-])(?P<issued>{DATE})(?=\)|[.,;:]|\s*(?:{GAP}|$))")
_BARE_PAGES = regex(rf"(?:(?<=[,:] )|(?<=[{GAP})]:)){_PAGES}(?=[{PUNCTUATION}]*$|\. | \[)")
_NUMBER = regex(rf"(?<=, )\(?(?P<number>[a-z]\d{{3,}}|\d+-\d+(?=\)))\)?(?=[{PUNCTUATION}]*$)")
_THESIS = regex(
    r"[\[(]?(?P<genre>(?:Unpublished )?(?:(?:[Dd]octoral|Ph\.?D\.?|[Mm]aster['’]?s|"
    r"[Bb]achelor['’]?s) (?:[Dd]issertation|[Tt]hesis|diss\.)|Diss(?:ertation|\.)"
    r"|(?:Master|Bachelor|Diplom)arbeit))(?:, (?P<publisher>[^\])]+)(?=[\])]))?[\])]?"
)
_MEDIUM = regex(r"^ ?\[(?P<medium>[A-Z][a-z]+(?: [a-z]+)?)\]")
_IN = regex(rf"^[{PUNCTUATION}]*[Ii]n(?::| (?=[^a-z]))\s*")
_EDITED = (
    regex(rf"^(?P<names>[^{OPEN}()]+?),? ?(?:{EDITORS})"),
    regex(r"\b(?:[Ee]dited by|hrsg\. v(?:on|\.)) (?P<names>(?:[^,.()]|(?<=\b\w)\.)+)"),
)
_PUBLISHER = regex(rf"(?P<place>{PLACE}): (?P<name>.+)")
_TOWN = rf"{WORD}(?: {WORD})?, {PLACE}"
#: A stop that ends no initial and no abbreviation.
STOP = regex(
    r"(?:(?<!\b[^\W\d])(?<!\b(?:vs|St|Dr|No|Nr|Co|Jr|Mr|al))(?<!\b(?:Inc|Ltd|Vol|bzw))\.|[?!])"
    rf"(?=[ {GAP}]|$)"
)
_SHORTENED = regex(r"(?:[A-Z][A-Za-z]{0,7}\.? ){1,6}[A-Z][A-Za-z]{0,9}")


class Details:
    """Reads what follows a title: where, when and by whom. `rest` is what no field takes."""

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


#: Longer text is not read as one reference.
MAX_LENGTH = 2000
UNDATED = r"n\. ?d\.|o\. ?J\.|no date"

_WHEN = rf"(?:(?P<year>{YEAR})(?P<letter>[a-z])?(?P<day>, {MONTH}(?: \d\d?)?)?|{UNDATED})"
_DATED = regex(
    rf"(?P<names>[^{OPEN}\"“„]{{2,900}}?)"
    rf"(?: ?(?P<round>\()|[.,]? ){_WHEN}(?(round)\)(?:[.:,]| [-–—])?|[.:]) (?=\S)"
)
_QUOTED = regex(
    r"(?:\"(.+?)\"|“(.+?)”|„(.+?)[“”]|»(.+?)«|«(.+?)»|['‘](.+?)['’](?![^\W\d]))(?=[ .,;]|$)"
)
_ACCESSED = regex(
    r"[\[(]?\b(?:(?:[Ll]ast )?[Aa]ccessed|Retrieved|[Vv]iewed|(?:[Zz]uletzt )?(?:[Aa]bgerufen"
    r"|[Aa]ufgerufen|geprüft)|(?:[Ll]etzter )?Zugriff|Abruf|Stand):?(?: on| am| vom)?:? "
    rf"(?P<date>{DATE})[\])]?(?:,? from\b)?"
)
_BEFORE_ADDRESS = regex(
    r"(?i)(?:\b(?:retrieved from|available(?: online)?(?: at| from)?|url|link|doi|arxiv preprint"
    r"|(?:online )?(?:verfügbar|abrufbar) unter|online(?: unter)?|abgerufen von):?"
    rf"|(?<=[.,] )unter:?) ?(?={GAP})|\[online\]"
)
_AFTER_TITLE = regex(
    rf"(?<=[.,?!]) (?:[Ii]n:|In (?=[^a-z])|{OPEN})| ?\(?{EDITION}"
    rf"|(?<=[.,]) {PLACE}: (?:[^.:]|(?<=\b\w)\.)+[{PUNCTUATION}]*$|,? ?\((?={PLACE}: )"
)
_PLACE_AND_YEAR = regex(rf"(?<=[.,] )(?P<place>{PLACE})(?= {YEAR}(?:[.,]|$))")
SAME_AUTHORS = regex(r"^(?:[—–_-]{3,}|—|[Dd](?:ers|ies)\.)(?=[ .,:])")
_WITHOUT_INITIALS = regex(r"(?:, | and | & )(?!\w\.|and |& |et al|[JS]r\.)")
_HAS_DATE_OR_ADDRESS = regex(rf"{YEAR}|{UNDATED}|://|www\.|{DOI_PREFIX}")
_NO_TITLE = regex(r"[\0$`]|\[[\^@]|\[(?:VERIFY|MISSING)|cite_|\]\(|^\W*$")


@dataclass(frozen=True)
class Reference:
    csl: Csl
    letter: str = ""
    """The "a" of "2020a"."""
    rest: str = ""
    """The words that no field holds."""


def read_reference(written: str, above: str = "") -> Reference | None:
    """Read a reference that has authors, a title and a date. `above` precedes it in a list."""
    if len(written) > MAX_LENGTH or not _HAS_DATE_OR_ADDRESS.search(written):
        return None
    if above and SAME_AUTHORS.match(written):
        head = next(_heads(_marked(above)), None)
        written = SAME_AUTHORS.sub(lambda _: head.names if head else "", written)
    text, found, spare = _take_addresses(" ".join(written.split()))
    for head in _heads(text):
        if (titled := _title(head.rest)) is None:
            continue
        title, tail, opener = titled
        fields = found | head.fields | {"title": title}
        if not head.is_dated and (place := _PLACE_AND_YEAR.search(tail)) and ":" not in tail:
            fields["publisher-place"] = place["place"]
            tail = tail[: place.start()] + GAP + tail[place.end() :]
        details = Details(tail, fields, is_part=bool(opener), is_whole=opener == OPEN)
        if "issued" not in fields and not (opener and found):
            continue
        if arxiv_id(fields) and fields["type"] == "webpage" and "container-title" not in fields:
            fields |= {"type": "article", "publisher": "arXiv"}
        rest = ITALIC.sub(r"\1", " ".join([details.rest, *spare])).strip()
        return Reference(csl_of(fields), head.letter, rest)
    return None


def opens_reference(line: str) -> bool:
    """Tell whether a line starts with authors and a date, or with authors and a marked title."""
    heads = _heads(_marked(line[:MAX_LENGTH]))
    return any(h.is_dated or _QUOTED.match(h.rest) or h.rest.startswith(OPEN) for h in heads)


def title_of(markdown: str) -> str | None:
    """Return a title as CSL, or None if it holds more than a title can."""
    text = re.sub(r"\\([^\w\s])|\\(_)", r"\1\2", _marked(markdown)).strip()
    if whole := ITALIC.fullmatch(text):
        text = whole[1]
    prices = re.sub(r"\$(?=\d)", "", text)
    return None if _NO_TITLE.search(prices) or GAP in text else ITALIC.sub(r"<i>\1</i>", text)


@dataclass(frozen=True)
class _Head:
    names: str
    fields: Csl
    rest: str
    letter: str = ""

    @property
    def is_dated(self) -> bool:
        return "issued" in self.fields


def _marked(text: str) -> str:
    text = re.sub(r"(?<!\\)\*\*|(?<![\w\\])__(?=[^\W_])|(?<=[^\s_])__(?!\w)", "", text)
    return re.sub(r"(?<![\w\\])([*_])(?![\s*_])(.+?)(?<![\s\\])\1(?!\w)", rf"{OPEN}\2{CLOSE}", text)


def _take_addresses(text: str) -> tuple[str, Csl, list[str]]:
    """Return the text without addresses, their fields, and those that one entry cannot hold."""
    fields: Csl = {}
    spare = []
    for address in reversed(list(find_addresses(text))):
        is_new = all(fields.setdefault(k, v) == v for k, v in address.fields.items())
        if not (is_new and address.is_plain):
            spare.append(text[address.start : address.end])
        words = "" if address.text.lower() in ("link", "doi", "pdf", "url") else address.text
        text = text[: address.start] + (words or GAP) + text[address.end :]
    if (accessed := _ACCESSED.search(text)) and is_date(accessed["date"]):
        fields["accessed"] = accessed["date"]
        text = text.replace(accessed[0], GAP)
    text = _BEFORE_ADDRESS.sub("", _marked(text.rstrip("\\ ")))
    return re.sub(f"{OPEN} ?{GAP}\\.?{CLOSE}", GAP, text), fields, spare


def _heads(text: str) -> Iterator[_Head]:
    """Yield the ways in which the text can start with its authors, the likeliest first."""
    if (match := _DATED.match(text)) and (people := _read_people(match["names"], inverted=True)):
        date = f"{match['year']}{match['day'] or ''}" if match["year"] else "n.d."
        if not match["year"] or is_date(date):
            fields = people | {"issued": date}
            yield _Head(match["names"], fields, text[match.end() :], match["letter"] or "")
            return
    cuts = list(re.finditer(r"(?<=[.,:]) ", text[:900]))[:120]
    for cut in reversed(cuts):
        names, rest = text[: cut.start()], text[cut.end() :]
        is_marked = rest.startswith(OPEN) or _QUOTED.match(rest)
        # Without a mark on the title, only the form of the names shows that this is no sentence.
        is_listed = names[-1] != "," and bool(re.match(r"[^,.:]+, \w|\S+ [A-Z]{1,3}[,.]", names))
        if re.match(r"\w\.[ -]", names):
            is_open = re.search(r"\b\w\.$", names) or re.match(r"\w\.|and |& |et al", rest)
            is_listed = not (is_open or _WITHOUT_INITIALS.search(names))
        if (is_marked or is_listed) and (people := _read_people(names.rstrip(":"), inverted=False)):
            yield _Head(names.rstrip(",:"), people, rest)


def _read_people(names: str, *, inverted: bool) -> Csl | None:
    listed, edited = re.subn(rf",? ?(?:{EDITORS})[.,]?$", "", names)
    people = read_authors(listed, inverted=inverted)
    return {"editor" if edited else "author": people} if people else None


def _title(text: str) -> tuple[str, str, str] | None:
    """Return the title, what follows it, and the mark that opened it."""
    if marked := ITALIC.match(text) or _QUOTED.match(text):
        written, end = marked[marked.lastindex or 0], marked.end()
        if re.match(r"[.,;]|$| ?[^ a-z]| in\b|(?<=[.,?!].) ", text[end:]) or written[-1] in ".,?!":
            title = title_of(written.rstrip(" .,"))
            return (title, text[end:], text[0]) if title else None
    if re.match(r"[a-zäöü]+\b(?!-)", text):
        return None
    end = _end_of_title(text)
    title = title_of(text[:end].rstrip(PUNCTUATION))
    return (title, ". " + text[end:].lstrip(), "") if title else None


def _end_of_title(text: str) -> int:
    text = text.partition(GAP)[0]
    stops = [stop.end() for stop in STOP.finditer(text)]
    for anchor in _AFTER_TITLE.finditer(text):
        # A subtitle may be a sentence of its own.
        is_near = sum(stop < anchor.start() for stop in stops) <= 1
        _, colon, publisher = anchor[0].partition(": ")
        if is_near and (not colon or not publisher or is_name(publisher)):
            return anchor.start()
    end = stops[0] if stops else len(text)
    if place := _PLACE_AND_YEAR.search(text, 0, end):
        return place.start()
    numbers = re.search(rf", (?:[^,]+, )?(?:{YEAR}\W*$|(?:pp?|S|[Vv]ol|Jg)\. ?\d|\d+ ?\(\d)", text)
    return min(end, numbers.start() if numbers else end)

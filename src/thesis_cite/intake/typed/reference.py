"""One typed reference, in APA, Harvard, Chicago, MLA, IEEE, Vancouver or a German form."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from thesis_cite.bibliography import Csl
from thesis_cite.bibliography.normalise import normalise
from thesis_cite.diagnostics import Place
from thesis_cite.gate.handwritten import YEAR
from thesis_cite.intake.typed.addresses import arxiv_id, find_addresses
from thesis_cite.intake.typed.authors import is_name, read_authors
from thesis_cite.intake.typed.details import (
    CLOSE,
    DATE,
    EDITION,
    EDITORS,
    GAP,
    ITALIC,
    MONTH,
    OPEN,
    PLACE,
    PUNCTUATION,
    STOP,
    Details,
    is_date,
)

#: Longer text is not read as one reference.
MAX_LENGTH = 2000
UNDATED = r"n\. ?d\.|o\. ?J\.|no date"

_WHEN = rf"(?:(?P<year>{YEAR})(?P<letter>[a-z])?(?P<day>, {MONTH}(?: \d\d?)?)?|{UNDATED})"
_DATED = re.compile(
    rf"(?P<names>[^{OPEN}\"“„]{{2,900}}?)"
    rf"(?: ?(?P<round>\()|[.,]? ){_WHEN}(?(round)\)(?:[.:,]| [-–—])?|[.:]) (?=\S)"
)
_QUOTED = re.compile(
    r"(?:\"(.+?)\"|“(.+?)”|„(.+?)[“”]|»(.+?)«|«(.+?)»|['‘](.+?)['’](?![^\W\d]))(?=[ .,;]|$)"
)
_ACCESSED = re.compile(
    r"[\[(]?\b(?:(?:[Ll]ast )?[Aa]ccessed|Retrieved|[Vv]iewed|(?:[Zz]uletzt )?(?:[Aa]bgerufen"
    r"|[Aa]ufgerufen|geprüft)|(?:[Ll]etzter )?Zugriff|Abruf|Stand):?(?: on| am| vom)?:? "
    rf"(?P<date>{DATE})[\])]?(?:,? from\b)?"
)
_BEFORE_ADDRESS = re.compile(
    r"(?i)(?:\b(?:retrieved from|available(?: online)?(?: at| from)?|url|link|doi|arxiv preprint"
    r"|(?:online )?(?:verfügbar|abrufbar) unter|online(?: unter)?|abgerufen von):?"
    rf"|(?<=[.,] )unter:?) ?(?={GAP})|\[online\]"
)
_AFTER_TITLE = re.compile(
    rf"(?<=[.,?!]) (?:[Ii]n:|In (?=[^a-z])|{OPEN})| ?\(?{EDITION}"
    rf"|(?<=[.,]) {PLACE}: (?:[^.:]|(?<=\b\w)\.)+[{PUNCTUATION}]*$|,? ?\((?={PLACE}: )"
)
_PLACE_AND_YEAR = re.compile(rf"(?<=[.,] )(?P<place>{PLACE})(?= {YEAR}(?:[.,]|$))")
SAME_AUTHORS = re.compile(r"^(?:[—–_-]{3,}|—|[Dd](?:ers|ies)\.)(?=[ .,:])")
_WITHOUT_INITIALS = re.compile(r"(?:, | and | & )(?!\w\.|and |& |et al|[JS]r\.)")
_HAS_DATE_OR_ADDRESS = re.compile(rf"{YEAR}|{UNDATED}|://|www\.|10\.\d")
_NO_TITLE = re.compile(r"[\0$`]|\[[\^@]|\[(?:VERIFY|MISSING)|cite_|\]\(|^\W*$")


@dataclass(frozen=True)
class Reference:
    csl: Csl
    letter: str = ""
    """The "a" of "2020a"."""
    rest: str = ""
    """The words that no field holds."""


def read_reference(written: str, above: str = "") -> Reference | None:
    """None without authors, a title and a date. `above` is the reference before it in a list."""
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
        return Reference(entry(fields), head.letter, rest)
    return None


def opens_reference(line: str) -> bool:
    """Whether a line starts with authors and a date, or with authors and a marked title."""
    heads = _heads(_marked(line[:MAX_LENGTH]))
    return any(h.is_dated or _QUOTED.match(h.rest) or h.rest.startswith(OPEN) for h in heads)


def entry(fields: Csl) -> Csl:
    """Normalised, without an ID. What cannot be read is left out."""
    csl = normalise("", fields, Place(), note_fields=False).csl
    return {name: value for name, value in csl.items() if name != "id"}


def title_of(markdown: str) -> str | None:
    """As CSL. None if it holds more than a title can."""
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
    """Also the addresses that one entry has no room for."""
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
    """The ways in which the text can start with its authors, likeliest first."""
    if (match := _DATED.match(text)) and (people := _people(match["names"], inverted=True)):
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
        if (is_marked or is_listed) and (people := _people(names.rstrip(":"), inverted=False)):
            yield _Head(names.rstrip(",:"), people, rest)


def _people(names: str, *, inverted: bool) -> Csl | None:
    listed, edited = re.subn(rf",? ?(?:{EDITORS})[.,]?$", "", names)
    people = read_authors(listed, inverted=inverted)
    return {"editor" if edited else "author": people} if people else None


def _title(text: str) -> tuple[str, str, str] | None:
    """The title, what follows it, and the mark that opened it."""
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

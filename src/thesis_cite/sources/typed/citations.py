"""Typed citations such as "(Abel, 2019)" and "[3]": the works they mean, and their markers."""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from thesis_cite.bibliography import variables
from thesis_cite.bibliography.identity import (
    doi_of,
    edition_of,
    have_one_title,
    normal_url,
    surnames,
    year_of,
)
from thesis_cite.bibliography.model import Csl
from thesis_cite.bibliography.names import ET_AL, GIVEN_NAMES, Name
from thesis_cite.bibliography.text import fold
from thesis_cite.core.regex import regex
from thesis_cite.markdown import links
from thesis_cite.markdown.author_year import LOCATOR, SIGNAL, Dated, Evidence, find_dated
from thesis_cite.markdown.markers import write_key
from thesis_cite.markdown.patterns import AUTHORS, DATES, ID, LEAD, WORD, YEAR
from thesis_cite.markdown.verbatim import Span, blank
from thesis_cite.sources.typed.addresses import arxiv_id
from thesis_cite.sources.typed.reference import UNDATED

_PARENTHESES = regex(r"\((?:[^()\n]|\n(?![ \t>]*\n)){4,800}\)")
_WHEN = rf"(?:{YEAR}[a-z]?|{UNDATED})"
_HAS_DATE = regex(_WHEN)
_SECONDARY = r"(?:as\scited|quoted|zit\.|zitiert)\s"
_BETWEEN = regex(
    rf";|(?<=\d),(?=\s{_SECONDARY})|(?:(?<=\d{{4}})|(?<=\d{{4}}[a-z])),(?=\s[A-Z][^\d;]+{YEAR})"
)
_PART = regex(
    rf"(?P<before>.*?)(?P<comma>,?)\s?(?<![\w/–-])(?P<dates>{_WHEN}(?:,\s?(?:{_WHEN}|[b-h]\b))*)"
    r"(?:(?:[,:]\s?|\s(?=(?:pp?|S)\.))(?P<suffix>\S.*))?"
)
_PAGES = regex(r"\b(?:pp?|S)\.\s?[\d\s,–-]+")
_NOT_IN_A_MARKER = regex(rf"[<>{{}}\[\]@|\0\"=\\]|{YEAR}|(?<!\d)0\d\d\b")
_FREE_LEAD = regex(rf".*(?<![^\s,])(?:{LEAD}|(?:in|by|from|nach|bei|an|laut)\s)")
_NAMES_AT_END = regex(rf"(?<![\w.-]){AUTHORS}$")
_POSSESSIVE = regex(r"(?:['’]s|(?<=s)['’])$")
_LINE_BREAK = regex(r"[ \t]*\n[ \t>]*")
#: A capital word before the names that is none of these may be one more name.
_OPENERS = regex(
    r"(?i)\w{3,}(?:ly|ing|lich)|as|in|for|by|see|cf|and|but|yet|both|while|whereas|although|when"
    r"|unlike|like|after|since|per|from|with|even|only|thus|hence|however|moreover|furthermore"
    r"|further|therefore|nevertheless|nonetheless|indeed|instead|likewise|meanwhile|also|here|then"
    r"|later|first|second|third|next|again|still|overall|today|laut|nach|wie|auch|so|bei|für|schon"
    r"|bereits|gemäß|während|vgl|siehe|und|aber|doch|nur|erst|mit|von|obwohl|als"
)
_NEIGHBOUR = regex(
    rf"(?:\b(?P<preposition>[Ii]n|[Ff]or|[Ww]ithin|[Aa]cross)\s)?(?<![\w.-])(?P<word>{WORD})"
    r"(?:(?P<initial>(?<!\w\w)\.)|(?P<comma>,)?(?P<joint>\s(?:&|and|und))?)(?:\s|/)$"
)
_SIGNAL_AT_END = regex(rf"(?<![\w.]){SIGNAL}$")
# German nouns have capitals too: "zur Kritik", "für die ältere Forschung".
_ARTICLE = r"[Zz]u[mr]|[Ii]m|[Bb]eim|[Vv]om|[Dd](?:ie|as|e[mnrs])|(?:[Dd]ies|[Ee]in)e[mnrs]?"
_ADJECTIVE = r"[a-zäöüß]+e[mnrs]?\s"
_NOUN = regex(
    rf"(?:\b(?:(?:{_ARTICLE})\s|(?:[Mm]it|[Aa]us|[Ff]ür|[Zz]u|[Oo]hne|[Uu]nter)\s{_ADJECTIVE})"
    rf"(?:{_ADJECTIVE}){{0,2}}{WORD}|[A-ZÄÖÜ]\w{{3,}}(?:ung|heit|keit|tion|isch|end)(?:en)?)\s$"
)
_GOES_ON = regex(rf",[^;()]{{1,80}}{YEAR}")
_PAGE_BEHIND = regex(rf",\s({LOCATOR})")
_GAP = regex(r"\s[\s>]*")
_MAX_WORDS = 14
# "[3]", "[3, p. 4]", "[1, 4-6]" and "[1]–[3]".
_NUMBERS = regex(
    r"\\?\[(?P<numbers>\d{1,3}(?:\s?(?:[,;–—]|--?)\s?\d{1,3}){0,60})"
    r"(?:,\s?(?P<suffix>[^\W\d]{1,9}\.?\s?\d[\w\s.,–-]{0,20}))?\\?\]"
    r"(?:\s?(?:[–—]|--?)\s?\\?\[(?P<last>\d{1,3})\\?\])?"
)
_NO_CITATION = regex(
    r"(?i)(?:(?<![\w'’])[^\W\d]|\w_\w*|\b(?:array|list|args|data|arr)"
    r"|(?:\b(?:interval+s?|range|vector|vektor|array|list|shape|bereich)(?: of| von)?|[=∈×])\s?)$"
)
_OTHERS = "others"
_JOINT = regex(r"&|\b(?:and|und)\b|^[Tt]he\b")
_ET_AL = regex(rf"\b(?:{ET_AL.pattern})$")


@dataclass(frozen=True)
class Candidate:
    """Without a key, `obstacle` says why the work has no entry."""

    key: str | None
    csl: Csl
    letter: str = ""
    obstacle: str = ""


class Works:
    def __init__(self, candidates: Iterable[Candidate]) -> None:
        self._index: dict[tuple[str, str], list[Candidate]] = defaultdict(list)
        for candidate in candidates:
            names = surnames(candidate.csl)
            is_pair = len(names) == 2 and _OTHERS not in names
            for spelling in set(_spellings(candidate.csl)):
                if is_pair and spelling.endswith(f"+{_OTHERS}"):
                    continue
                self._index[spelling, year_of(candidate.csl)].append(candidate)

    def fitting(self, names: str, year: str) -> list[Candidate]:
        """Return the works with these very names: "Abel et al." are three authors or more."""
        plain = " ".join(names.replace("*", "").replace("_", "").split())
        return self._index.get((_letters(_ET_AL.sub(f" +{_OTHERS}", plain)), year), [])


def is_surely(typed: Csl, entry: Csl) -> bool:
    """Tell whether a citation of the typed work may print as the entry that has its address."""
    have_names = surnames(typed) and surnames(entry)
    names_agree = not have_names or not set(_spellings(typed)).isdisjoint(_spellings(entry))
    years = {year_of(typed), year_of(entry)} - {""}
    titles_agree = have_one_title(typed, entry) or _holds(entry, typed, "title")
    return names_agree and titles_agree and len(years) < 2


def lacking(entry: Csl, typed: Csl) -> list[str]:
    """Return the typed fields that the entry does not hold."""
    return [name for name in typed if name != "type" and not _holds(entry, typed, name)]


def _holds(entry: Csl, typed: Csl, field: str) -> bool:
    value, held = typed[field], entry.get(field)
    if field in variables.NAMES:
        people = [name for name in value if name != {"literal": _OTHERS}]
        return all(any(_is_person(name, other) for other in held or ()) for name in people)
    if field in variables.DATES and held and "date-parts" in value and "date-parts" in held:
        parts = value["date-parts"][0]
        return bool(held["date-parts"][0][: len(parts)] == parts)
    if field == "DOI":
        return doi_of(entry) == doi_of(typed)
    if field == "URL" and arxiv_id(typed):
        return arxiv_id(entry) == arxiv_id(typed)
    if field == "URL":
        anchor = value.partition("#")[2]
        return normal_url(held or "") == normal_url(value) and anchor in (held or "")
    if field == "edition":
        return edition_of(entry) == edition_of(typed)
    if field in ("title", "container-title", "publisher", "publisher-place"):
        return any(fold(value) in fold(text) for text in entry.values() if isinstance(text, str))
    return fold(str(value)) == fold(str(held))


def _is_person(typed: Name, held: Name) -> bool:
    given, known = (re.findall(r"\w+", name.get("given", "").casefold()) for name in (typed, held))
    pairs = zip(given, known, strict=False)
    return (
        _letters(_surname(typed)) in (_letters(_surname(held)), _letters(held.get("family", "")))
        and len(given) <= len(known)
        and all(full.startswith(part) for part, full in pairs)
    )


def _surname(name: Name) -> str:
    parts = ("dropping-particle", "non-dropping-particle", "family", "literal")
    return " ".join(name[part] for part in parts if part in name)


def _spellings(csl: Csl) -> Iterator[str]:
    people = csl.get("author") or csl.get("editor") or []
    for written in ([_surname(name) for name in people], surnames(csl)):
        names = [_letters(name) for name in written[:8]]
        yield from (f"{''.join(names[:count])}+{_OTHERS}" for count in range(1, len(names)))
        if names and _OTHERS not in written and len(names) == len(written):
            yield "".join(names)


def _letters(names: str) -> str:
    return fold(_JOINT.sub("", names))


@dataclass(frozen=True)
class Cite:
    key: str
    prefix: str = ""
    suffix: str = ""
    year_only: bool = False


def marker(cites: Sequence[Cite], following: str = "") -> str:
    """Write a marker. Keys that are no IDs get square brackets, unless that would make a link."""
    are_ours = all(ID.fullmatch(cite.key) for cite in cites)
    would_link = following.startswith(("(", "[", "{"))
    # Without an ID, our brackets cite only where the key stands at their start.
    is_native = not are_ours and bool(cites[0].prefix or not (would_link or following == ":"))

    def write(cite: Cite) -> str:
        key = write_key(cite.key, native=is_native)
        lead = f"{cite.prefix} " * bool(cite.prefix) + "-" * cite.year_only
        return lead + key + f", {cite.suffix}" * bool(cite.suffix)

    body = "; ".join(map(write, cites))
    return f"[{body}]" + " " * would_link if is_native else f"<{body}>"


@dataclass(frozen=True)
class Resolution:
    """`fitting` are the works with those names and that year; `key` is the one that is meant."""

    fitting: Sequence[Candidate] = ()
    key: str | None = None
    why: str = "no source has these names and this year"


#: From the names, the year (empty for "n.d.") and its letter.
Resolve = Callable[[str, str, str], Resolution]


@dataclass(frozen=True)
class TypedCitation:
    """A citation with the marker for it, or with the reason that there is none."""

    start: int
    end: int
    marker: str = ""
    why: str = ""
    letters: frozenset[tuple[str, str]] = frozenset()
    """Years and their letters, which only the typed list explains."""


@dataclass(frozen=True)
class _Part:
    start: int
    end: int
    cites: tuple[Cite, ...] = ()
    why: str = ""
    names: str = ""
    """As typed. Empty where the part is no citation."""
    lead: str = ""
    """The writer's words before the names, which stay outside the marker."""
    letters: frozenset[tuple[str, str]] = frozenset()


def find_citations(text: str, resolve: Resolve, notes: Sequence[Span] = ()) -> list[TypedCitation]:
    """Return the typed author-date citations. `text` has all but running text blanked."""
    bracketed = list(_in_parentheses(text, resolve))
    rest = blank(text, [(typed.start, typed.end) for typed in bracketed if typed.marker])
    bare = [typed for dated in find_dated(rest) if (typed := _bare(dated, resolve, notes))]
    # Of two readings of the same words, a marker counts first, and then the bracket's reason.
    found: list[TypedCitation] = []
    for typed in sorted([*bracketed, *bare], key=lambda typed: not typed.marker):
        index = bisect(found, typed.start, key=lambda other: other.start)
        neighbours = found[max(index - 1, 0) : index + 1]
        if not any(other.start < typed.end and typed.start < other.end for other in neighbours):
            found.insert(index, typed)
    return found


def _bare(dated: Dated, resolve: Resolve, notes: Sequence[Span]) -> TypedCitation | None:
    """Read a name and a year among other words, which stay as they are."""
    match, before = dated.match, dated.before
    start = _known_names(before, dated.year, resolve)
    is_known, names = start is not None, dated.names()
    if start is None and names:
        start = names.start()
    if start is None or (match["open"] and is_known):  # that one is read with its brackets
        return None
    in_note = any(first <= match.start() < last for first, last in notes)
    if not (evidence := dated.evidence(start, is_known=is_known, in_note=in_note)):
        return None
    first, end, written = dated.offset(start), match.end(), before[start:]
    part = _resolved(_Part(first, end), match["dates"], dated.suffix, written, resolve, Cite(""))
    other = is_known and _further_name(before[:start], resolve(written, dated.year, "").fitting)
    why = f"{other} may be a part of the names" if other else part.why
    if why or evidence is Evidence.DOUBTFUL:
        why = why or "it may be a date or a place; write its year in brackets if it is not"
        return TypedCitation(first, end, why=why, letters=part.letters)
    text = match.string
    is_listed = dated.in_parentheses and (dated.closes or _GOES_ON.match(text, end))
    if is_listed and not re.search(rf"{WORD}\s$|[*_]$", before[:start]):
        typed = TypedCitation(first, end, marker(part.cites, text[end : end + 1]))
    else:
        cites = [replace(cite, year_only=True) for cite in part.cites]
        typed = _in_sentence(text, first, (match.start(), end), cites)
    return replace(typed, letters=part.letters)


def _in_parentheses(text: str, resolve: Resolve) -> Iterator[TypedCitation]:
    for match in _PARENTHESES.finditer(text):
        if not _HAS_DATE.search(match[0]):
            continue
        start, end = match.span()
        parts = list(_parts(text, (start + 1, end - 1), resolve))
        letters = frozenset().union(*(part.letters for part in parts))
        if all(part.cites and not part.lead for part in parts):
            yield replace(_whole(text, match.span(), parts), letters=letters)
            continue
        for part in parts:
            if part.cites:
                written = part.lead + marker(part.cites)
                yield TypedCitation(part.start, part.end, written, letters=part.letters)
            elif part.why:
                is_named_before = part is parts[0] and text[part.start].isdigit()
                first = max(0, start - len(part.names) - 1) if is_named_before else part.start
                last = end if is_named_before and len(parts) == 1 else part.end
                yield TypedCitation(first, last, why=part.why, letters=part.letters)


def read_short_note(note: str, resolve: Resolve) -> list[Cite]:
    """Return the citations of a note such as "Vgl. Köhler (2015), S. 4.", unless it says more."""
    text = re.sub(rf"\s\(({_WHEN}[^()]*)\)", r" \1", note)
    text = re.sub(r"(?<![\s\d]f)(?<!ff)(?<!\.d)(?<!J)\.$", "", text)
    parts = list(_parts(text, (0, len(text)), resolve))
    cites = [cite for part in parts for cite in part.cites]
    is_bare = all(re.fullmatch(r"|(?:\S{1,9}\s?)?[\d\s,–-]+(?:ff?\.)?", c.suffix) for c in cites)
    return cites if is_bare and all(part.cites and not part.lead for part in parts) else []


def _whole(text: str, span: Span, parts: Sequence[_Part]) -> TypedCitation:
    start, end = span
    cites = [cite for part in parts for cite in part.cites]
    if not cites[0].year_only:
        return TypedCitation(start, end, marker(cites, text[end : end + 1]))
    if len(parts) == 1 and not cites[-1].suffix and (page := _PAGE_BEHIND.match(text, end)):
        cites[-1], end = replace(cites[-1], suffix=_LINE_BREAK.sub(" ", page[1])), page.end()
    first = start - len(parts[0].names) - 1
    if text[first:start] == f"{parts[0].names} ":
        return _in_sentence(text, first, (start - 1, end), cites)
    return _in_sentence(text, start, (start, end), cites)


def _in_sentence(text: str, first: int, year: Span, cites: Sequence[Cite]) -> TypedCitation:
    """Cite with the names in the sentence. They run from `first` to the gap before the year."""
    start, end = year
    names = text[first:start]
    # The stop of "S. 4 f." may be the sentence's too.
    is_last = text.endswith("f.", 0, end) and re.match(r"\s*$|\s+[A-ZÄÖÜ\[]|\s*\n\s*\n", text[end:])
    stop, after = "." * bool(is_last), "." if is_last else text[end : end + 40]
    # Pandoc would take what follows a bare key for a part of it, or for its locator.
    is_clear = not re.match(r"\w|[-:.#$%&+?~/<>]\w|\s*\[(?!\^)|[({]", after)
    is_clear &= not (cites[0].suffix and after.startswith("["))  # it would be a link's text
    is_plain = names and not re.search(r"[*_\n]|  ", names)
    stands_free = not text[max(first - 1, 0) : first].strip(' \xa0\n(|>"“„—')
    if len(cites) == 1 and is_clear and is_plain and stands_free:
        locator = f" [{cites[0].suffix}]" * bool(cites[0].suffix)
        return TypedCitation(first, end, write_key(cites[0].key, native=True) + locator + stop)
    gap = _GAP.match(text, start)
    start = gap.end() if gap else start
    return TypedCitation(
        start, end, " " * text.startswith(",", start) + marker(cites, after[:1]) + stop
    )


def _parts(text: str, span: Span, resolve: Resolve) -> Iterator[_Part]:
    cuts = [match.start() for match in _BETWEEN.finditer(text, *span)]
    names = ""
    for start, end in zip([span[0], *(cut + 1 for cut in cuts)], [*cuts, span[1]], strict=True):
        written = text[start:end]
        start += len(written) - len(written.lstrip(" \t\n>"))
        end = max(start, end - len(written) + len(written.rstrip()))
        match = _PART.fullmatch(_LINE_BREAK.sub(" ", text[start:end]))
        if match is None:
            part = _Part(start, end)
        elif match["before"] or names:
            part = _parenthetical(_Part(start, end), match, names, resolve)
        else:
            before = text[max(0, start - 200) : start - 1] if start == span[0] > 0 else ""
            part = _narrative(_Part(start, end), match, before, resolve)
        names = part.names
        yield part


def _parenthetical(part: _Part, match: re.Match[str], earlier: str, resolve: Resolve) -> _Part:
    before = match["before"]
    year = _dates(match["dates"])[0][0]
    prefix = lead[0] if (lead := re.match(LEAD, before)) else ""
    signal = re.match(SIGNAL, before)
    if signal and not re.match(_SECONDARY, before) and not resolve(before, year, "").fitting:
        prefix = max(prefix, signal[0], key=len) if before[signal.end() :] else prefix
    names = before[len(prefix) :] or earlier
    if not resolve(names, year, "").fitting and (free := _FREE_LEAD.match(before)):
        part, prefix, names = replace(part, lead=free[0]), "", before[free.end() :]
    typed = match["dates"], match["suffix"] or ""
    is_evident = match["comma"] or match["suffix"] or re.match(LEAD, prefix)
    is_date = names.casefold() in DATES and (not is_evident or bool(part.lead))
    if resolve(names, year, "").fitting and not is_date:
        return _resolved(part, *typed, names, resolve, Cite("", prefix.strip()))
    if (found := _NAMES_AT_END.search(names)) and _is_someone(found):
        is_evident = is_evident or found["more"]
        return _resolved(part, *typed, names, resolve, Cite("")) if is_evident else part
    return part


def _narrative(part: _Part, match: re.Match[str], before: str, resolve: Resolve) -> _Part:
    if not before[-1:].isspace():
        return part
    before = _POSSESSIVE.sub("", re.split(r"\n[ \t>]*\n", before)[-1].rstrip(" \n>\xa0"))
    typed, year = (match["dates"], match["suffix"] or ""), _dates(match["dates"])[0][0]
    if (start := _known_names(before, year, resolve)) is not None:
        names = before[start:]
        if other := _further_name(before[:start], resolve(names, year, "").fitting):
            return replace(part, names=names, why=f"{other} may be a part of the names")
        return _resolved(part, *typed, names, resolve, Cite("", year_only=True))
    if (found := _NAMES_AT_END.search(before)) and _is_someone(found):
        return _resolved(part, *typed, found[0], lambda *_: Resolution(), Cite(""))
    return part


def _known_names(before: str, year: str, resolve: Resolve) -> int | None:
    """Return where the most words start that end a text and name a work of that year."""
    starts = [word.start() for word in re.finditer(r"(?<![\w'’-])[^\W\d]", before)]
    for start in starts[-_MAX_WORDS:]:
        names = before[start:]
        is_name = re.fullmatch(r"[\w\s.,&/*'’>-]+(?<![a-km-z]{2}\.)", names) and not names.islower()
        is_name = is_name and not re.match(r"(?i)(?:and|und|the)\b", names)
        # Names are compared by their letters, so "S. Alt" would pass for "Salt".
        if is_name and not re.match(r"\w\.\s\w\w", names) and resolve(names, year, "").fitting:
            return start
    return None


def _further_name(before: str, fitting: Sequence[Candidate]) -> str | None:
    """Return a word that may be one more name: "Abel and Brandt" is not Brandt alone."""
    match = _NEIGHBOUR.search(_LINE_BREAK.sub(" ", before).replace("*", "")[-60:])
    if match is None or (match["comma"] and match["preposition"] and not match["joint"]):
        return None
    word = match["word"]
    if not (match["joint"] or match["initial"]) and _OPENERS.fullmatch(word):
        return None
    is_noun = _NOUN.search(match.string) and fold(word) not in GIVEN_NAMES
    if not match["joint"] and (is_noun or _SIGNAL_AT_END.search(match.string)):
        return None
    people = [(c.csl.get("author") or c.csl["editor"])[0] for c in fitting]
    given = [name for person in people for name in re.findall(r"\w+", person.get("given", ""))]
    is_given = any(name.startswith(word) or (len(name) == 1 and name == word[0]) for name in given)
    is_article = word == "The" and all("literal" in person for person in people)
    return None if (is_given or is_article) and not (match["comma"] or match["joint"]) else word


def _resolved(
    part: _Part, years: str, suffix: str, names: str, resolve: Resolve, form: Cite
) -> _Part:
    dates = _dates(years)
    part = replace(part, names=names, letters=frozenset(date for date in dates if date[1]))
    cites: list[Cite] = []
    for year, letter in dates:
        resolution = resolve(names, year, letter)
        if resolution.key is None:
            return replace(part, why=resolution.why)
        cites.append(replace(form, key=resolution.key, prefix="" if cites else form.prefix))
    if _NOT_IN_A_MARKER.search(_PAGES.sub("", suffix)) or re.search(r"\b0\d\d\b", suffix):
        return replace(part, why="what follows the year is not understood")
    return replace(part, cites=(*cites[:-1], replace(cites[-1], suffix=suffix)))


def _dates(years: str) -> list[tuple[str, str]]:
    """Return each year with its letter. "2019a, b" are two."""
    dates: list[tuple[str, str]] = []
    for written in re.split(r",\s?", years):
        if len(written) == 1:
            dates.append((dates[-1][0], written))
        else:
            dates.append((written[:4], written[4:]) if written[0].isdigit() else ("", ""))
    return dates


def _is_someone(names: re.Match[str]) -> bool:
    return names["first"].split()[-1].casefold() not in DATES


@dataclass(frozen=True)
class Numbered:
    start: int
    end: int
    numbers: tuple[int, ...]
    suffix: str
    is_doubtful: bool
    """It may be an index or an interval."""


def find_numbered(running: str, text: str, link_labels: Container[str]) -> Iterator[Numbered]:
    """Yield the typed numeric citations. `running` is `text` with all but running text blanked."""
    last_end = -1
    for match in _NUMBERS.finditer(running):
        start, end = match.span()
        is_label = text.endswith("]", 0, start) and start != last_end
        is_label &= not re.search(r"\[\^[^\[\]]*\]$", text[max(0, start - 60) : start])
        label = links.LINK_LABEL.match(text, end)
        is_link = match["numbers"] in link_labels or (label and links.fold(label[1]) in link_labels)
        if is_label or is_link or text.startswith(("(", "{."), end):
            continue
        last_end = end
        listed = match["numbers"] + (f"-{match['last']}" if match["last"] else "")
        ranges = [list(map(int, re.findall(r"\d+", part))) for part in re.split("[,;]", listed)]
        numbers = tuple(n for ends in ranges for n in range(ends[0], ends[-1] + 1))
        is_doubtful = any(len(ends) > 2 or ends[0] > ends[-1] for ends in ranges)
        is_doubtful |= bool(_NO_CITATION.search(text[max(0, start - 30) : start]))
        yield Numbered(start, end, numbers, match["suffix"] or "", is_doubtful)

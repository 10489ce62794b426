"""Prepares the citations of statutes, rulings, archival records and classical works.

Citeproc takes any bare number for a page, and translates labels. Here "729e" is no page, "S. 2" in
a statute is a sentence, and "fol. 12r" must stay as the archive counts.
"""

import re
from collections.abc import Mapping
from itertools import product, takewhile

import panflute as pf

from thesis_cite.bibliography.model import Csl
from thesis_cite.bibliography.primary import Primary, names_court, primary_kind
from thesis_cite.bibliography.text import strip_markup
from thesis_cite.compiler.citing.locators import Tokens, as_token, normalise_locator
from thesis_cite.compiler.citing.placement import author_names
from thesis_cite.core.languages import Language
from thesis_cite.core.regex import regex
from thesis_cite.markdown.tree import NODE, Flat, Inlines, inline_lists, within

_LEAD = r",?\s*\{?"
_UNITS = (
    r"§§?|(?i:artt?|arts|abs|uabs|unterabs|s|ss|nr|nrn|ziff|lit|buchst|hs|halbs|alt|var|anl|anh"
    r"|erwg|secs?|subs|paras?|reg|sch|al|apdo|no)\.|(?i:articles?|artikel|artículo|absatz|satz"
    r"|halbsatz|nummer|buchstabe|anlage|anhang|erwägungsgrund|section|schedule|annex|fall)\b"
)
_COUNT = r"(?:\d+[a-z]?(?:\.\d+)*|[IVX]+)(?!\w)|\(\w{1,4}\)|[a-z]{1,2}\)|[a-z](?![\w.])|ff?\."
_TOGETHER = r"i\.\s?V\.\s?m\."
_JOINT = rf"(?:,?\s*|\s?[-–]\s?|\s(?:und|bis|oder|and|to|{_TOGETHER})\s)"
#: "§ 25 Abs. 3 S. 1", "Art. 3 I", "§§ 22 ff." or "s. 3(1)". "S. 80" by itself is a page.
_PROVISIONS = regex(
    rf"(?<!\w)(?!S\.)(?:{_UNITS})\s*(?:{_COUNT})(?:{_JOINT}(?:(?:{_UNITS})\s*)?(?:{_COUNT}))*"
)
_OPENING = regex(rf"{_LEAD}(?={_PROVISIONS.pattern})")
_OF = r"(?:des|der|of(?:\sthe)?|du|del|de\sla)\s"
#: What names a statute behind its provisions: "StGB", "Strafgesetzbuch" or "of the Theft Act".
_STATUTE = regex(
    rf"\s(?:(?:analog|[an]\.\s?F\.)\s)?(?!RdNr)(?:{_OF}[A-ZÄÖÜ]|[A-ZÄÖÜ][\w-]*[A-Z]"
    r"|(?:[A-ZÄÖÜ][\w-]*\s)*(?=[A-ZÄÖÜ])[\w-]*(?i:gesetz|ordnung|richtlinie|vertrag|konvention"
    r"|\b(?:act|code|regulations?|directive|convention|treaty)\b))"
)
_AND = r"(?:,\s*|\s(?:und|oder|and)\s)"
# Where the provisions of a further statute may start, the likeliest first.
_TURNS = (
    regex(rf"\s{_TOGETHER}\s(?=§|\d|(?i:art|anl|anh))"),
    regex(rf"{_AND}(?=§|ss?\.|(?i:art|sec|reg|sch|anl|anh|annex))"),
)
_TURN_IN_A_SERIES = regex(rf"{_AND}(?=\d)")
_PASSAGE_NUMBER = r"(?:\d+(?:[a-e]\d*)?|[IVXL]+)(?!\w)"
#: "729e", "1094a1–5", "1,22,4", "II 4" or "6.146 f.".
_PASSAGE = regex(
    rf"{_LEAD}(?P<place>{_PASSAGE_NUMBER}(?:(?:[.,:]\s?|\s|\s?[-–]\s?){_PASSAGE_NUMBER}"
    r"|[-–][a-e]\d*\b)*(?:\s?(?:ff?|sqq?)\.)?)\}?"
)
# The pages of Stephanus's Plato and Bekker's Aristotle, which every edition prints in its margin.
_STANDARD_PAGE = regex(rf"{_LEAD}\d{{1,4}}[a-e](?![^\W\d])")
_LEAF = regex(r",?\s*(?P<label>(?i:fols?|ff?|bl)\.\s?)?(?=\d+(?P<side>[rv]\b)?)")
_DECISIONS = {"Urteil": "Urt.", "Beschluss": "Beschl.", "Entscheidung": "Entsch."}
_MARGIN = regex(r",?\s*(?i:rn|rz|rdnr?|tz)\.")


def prepare_locator(
    citation: pf.Citation, source: Csl, language: Language, tokens: Tokens | None
) -> None:
    """Rewrite a citation's place for citeproc.

    `tokens` is given for a style with forms for these sources. The place then is its locator.
    Any other style gets it as a suffix, which is printed as it is written.
    """
    if not citation.suffix.list:
        return
    kind, flat = primary_kind(source), Flat(citation.suffix.list)
    is_passage = kind is Primary.CLASSIC or (
        _has_one_name(source) and _STANDARD_PAGE.match(flat.text)
    )
    read = _provision if kind is Primary.STATUTE else _passage if is_passage else None
    leaf = _LEAF.match(flat.text)
    if found := read and read(flat, source):
        place, rest = found
        if tokens is None:
            citation.suffix = [pf.Str(f"{{}}, {place}"), *rest]
            return
        label = "op." if is_passage else "§"
        citation.suffix = [pf.Str(f", {{{label} {as_token(place, tokens)}}}"), *rest]
    elif leaf and (leaf["side"] or (leaf["label"] and kind is Primary.RECORD)):
        label = (leaf["label"] or "fol.").strip()
        citation.suffix = [pf.Str(f"{{}}, {label}\xa0"), *flat.slice(leaf.end())]
    elif kind and _MARGIN.match(flat.text):
        citation.suffix = [
            pf.Str("{}, "),
            *flat.slice(len(flat.text) - len(flat.text.lstrip(", "))),
        ]
    else:
        normalise_locator(citation, language)


def _passage(flat: Flat, source: Csl) -> tuple[str, Inlines] | None:
    found = _PASSAGE.match(flat.text)
    return found and (_typeset(found["place"]), _after_place(flat, found.end(), source))


def _provision(flat: Flat, source: Csl) -> tuple[str, Inlines] | None:
    """Part a suffix where the statute's name belongs: behind its own provisions, not another's."""
    if not (opening := _OPENING.match(flat.text)):
        return None
    text = flat.text.partition(NODE)[0]
    runs = list(_PROVISIONS.finditer(text, opening.end()))
    # Braces around a place say where it ends.
    end = runs[0].end() if "{" in opening[0] else _end_of_own(runs, source)
    place = _PROVISIONS.sub(lambda run: _typeset(run[0]), text[opening.end() : end])
    return place, _after_place(flat, end + text.startswith("}", end), source)


def _end_of_own(runs: list[re.Match[str]], source: Csl) -> int:
    """Find the end of the source's provisions, among runs such as "§ 1 i.V.m. § 2"."""
    text = runs[0].string
    foreign = list(takewhile(lambda run: _is_foreign(run, source), runs))
    following = runs[len(foreign) :]
    if following and (not foreign or _own_name(source).match(text, following[0].end())):
        return following[0].end()
    is_series = len(runs) == 1 and runs[0][0].startswith(("§§", "Artt", "ss."))
    for run, turn in product(foreign, (*_TURNS, *[_TURN_IN_A_SERIES] * is_series)):
        if turns := list(turn.finditer(text, *run.span())):
            return turns[-1].start()
    return (following or runs)[0].end()


def _is_foreign(run: re.Match[str], source: Csl) -> bool:
    after = run.string, run.end()
    return bool(_STATUTE.match(*after)) and not _own_name(source).match(*after)


def _own_name(source: Csl) -> re.Pattern[str]:
    names = (re.escape(source[field]) for field in ("title-short", "title") if field in source)
    spaced = "|".join(names).replace("\\ ", r"\s") or "(?!)"
    return re.compile(rf"\s(?:{_OF})?(?:{spaced})(?!\w)")


def _after_place(flat: Flat, end: int, source: Csl) -> Inlines:
    """Return the rest of a suffix. We add the source's name, which the writer may have typed."""
    name = _own_name(source).match(flat.text, end)
    return flat.slice(name.end() if name else end)


def provision_in_text(citation: pf.Citation, source: Csl) -> tuple[str, Inlines]:
    """Return a statute as a sentence names it, as "§ 25 AufenthG", and the rest of the suffix."""
    name = strip_markup(source.get("title-short") or source.get("title", ""))
    if found := _provision(Flat(citation.suffix.list), source):
        return f"{found[0]} {name}", found[1]
    return name, citation.suffix.list


def is_treated_apart(source: Csl) -> bool:
    """Tell whether `prepare_locator` may read a place in this source otherwise than in any."""
    return bool(primary_kind(source)) or _has_one_name(source)


def _has_one_name(source: Csl) -> bool:
    """Tell whether the author is named as the ancients are, since Zotero has no type for them."""
    people = source.get("author", ())
    name = " ".join(map(str, people[0].values())) if len(people) == 1 else ""
    return name.isalpha() and name.istitle()


def _typeset(place: str) -> str:
    """Keep each label on the line of its number, and put a dash in a range."""
    place = re.sub(r"(?<=\w)\s?-\s?(?=\w)", "–", " ".join(place.split()))
    return re.sub(r"(?:(?<=§)(?!§) ?|(?<=[a-zS]\.) (?=\w+\b(?!\.))| (?=ff?\.))", "\xa0", place)


def with_title(source: Csl) -> Csl:
    """Name a ruling by court and number. Most styles expect the parties, which it may not have."""
    if primary_kind(source) is not Primary.RULING or "title" in source:
        return source
    report = " ".join(filter(None, map(source.get, ("container-title", "volume", "page"))))
    return source | {
        "title": f"{source.get('authority', '')} {source.get('number', report)}".strip()
    }


def in_our_forms(source: Csl) -> Csl:
    """Return an entry as our German style needs it, since CSL cannot look into a value."""
    kind, changed = primary_kind(source), dict(source)
    if kind is Primary.RECORD:
        # "Ratsprotokoll vom 3. Mai 1790" has its date already.
        (year, *_), *_ = source.get("issued", {}).get("date-parts") or [[None]]
        if year and re.search(rf"\b{year}\b", source.get("title", "")):
            del changed["issued"]
    elif kind is Primary.RULING:
        if (genre := source.get("genre")) in _DECISIONS:
            changed["genre"] = _DECISIONS[genre]
        # Only an official collection names the court. With an `issue`, the style takes a journal.
        if "volume" in source and not names_court(source):
            changed["issue"] = changed.pop("volume")
    return changed if kind else source


def name_in_sentences(doc: pf.Doc, sources: Mapping[str, Csl], language: Language) -> None:
    """Write the name that `@key` stands for, since our forms for these sources have no author."""
    for inlines, parents in inline_lists(doc):
        for index, cite in reversed(list(enumerate(inlines.list))):
            if not isinstance(cite, pf.Cite) or within(parents, pf.Note):
                continue
            first = cite.citations.list[0]
            source = sources.get(first.id, {})
            if first.mode != "AuthorInText" or not primary_kind(source):
                continue
            first.mode = "NormalCitation"
            name = source.get("authority") or author_names(source, language)
            inlines.list.insert(index, pf.Str(strip_markup(name or source.get("title", ""))))

"""Rewrites locators for citeproc, so that each citation prints the place that it names.

Citeproc takes only the first part of "S. 4, Anm. 3" for the locator, and nothing of "Bl. 3". It
prints the rest as a suffix, but compares only locators when it decides on "ibid.".
"""

import re
from collections.abc import Container, Iterator, Mapping, Sequence
from functools import cache
from itertools import groupby

import panflute as pf

from thesis_cite.bibliography.styles import LOCATOR_MARK
from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic
from thesis_cite.core.languages import LOCATORS, Language
from thesis_cite.core.regex import regex
from thesis_cite.markdown.tree import NODE, Flat, Inlines, find, place_of, rewrite

_KINDS = {
    label.casefold(): kind
    for kind, columns in LOCATORS.items()
    for labels in columns
    for label in labels.split()
}
_NUMBER = r"(?:\d+[a-e]?|[ivxlc]+\b|[IVXLC]+\b)"
_LOCATOR = regex(
    rf"(?P<lead>,?\s*)(?:(?P<label>[^\W\d_]+\.?)\s*)?(?<![^\W\d])"
    rf"(?P<number>{_NUMBER}(?:\s?[-–]\s?{_NUMBER})?)(?:\s?(?P<onward>ff?)\b\.?)?"
)
_FIRST_TOKEN = 0x100000
#: The character that stands for each place which citeproc is not to read.
Tokens = dict[str, str]
_PAGE_LABELS = "|".join(map(re.escape, " ".join(LOCATORS["page"]).split()))
_PLACE_NUMBER = r"(?:\d(?:[\w.:]*\w)?|(?:[ivxlc]+|[IVXLC]+)\b)"
_ONWARD = r"(?:\s?(?:ff?|sqq?|et\sseqq?)\b\.?)?"
# Further numbers, each with a label of up to two words.
_TAIL = regex(
    rf"{_ONWARD}(?>(?:\W*+(?:(?!{_PLACE_NUMBER})[^\W\d]++\W*+){{0,2}}(?:{_PLACE_NUMBER}|[A-Z]\b){_ONWARD}\)?)*)"
)
_REMARK = regex(
    rf"(?i)[^\w{NODE}]*(?:;(?!\s*(?:\S+\s)?\d)|\Z|\b(?:emphas|italics|hervorh|herv\.|transl|übers\."
    r"|übersetz|m\.\s?w\.\s?n|my\b|own\b|meine|eigene|soulign|énfasis))"
)
# A style may print a page's label before any locator. The other two only choose one of our forms.
_TOKEN = regex(
    rf"(?:,\s|(?:(?:\b(?i:{_PAGE_LABELS})|§|op\.)\s?)?{LOCATOR_MARK})?"
    rf"(?P<token>[{chr(_FIRST_TOKEN)}-\U0010fff0])"
)


def normalise_locator(citation: pf.Citation, language: Language) -> None:
    flat = Flat(citation.suffix.list)
    if re.match(r",?\s*(?:§|s\.\s?vv?\.\s+\S)", flat.text):
        # Citeproc would print the sign as "sec." or "Abschn.", and take "s. v." for page five.
        citation.suffix = [pf.Str("{}"), *flat.slice(0)]
        return
    match = _LOCATOR.match(flat.text)
    kind = _KINDS.get((match["label"] or "p.").casefold()) if match else None
    if match is None or kind is None:
        return
    labels = language.locator_labels(kind)
    label = match["label"] or labels[0]
    if not language.is_known:
        label = kind  # citeproc takes CSL's own names in every language
    elif label.casefold() not in map(str.casefold, labels[:2] if kind == "page" else labels[:1]):
        label = labels[0]
    if match["onward"]:
        # Left outside the braces, it is a suffix, and a repeat reads "ebd. f.".
        locator = f"{{{label}\xa0{match['number']}\xa0{match['onward']}.}}"
    elif match["label"] and label != match["label"]:
        locator = f"{label}\xa0{match['number']}"
    else:
        return
    citation.suffix = [pf.Str(f", {locator}"), *flat.slice(match.end())]


def read_locator(citation: pf.Citation, language: Language) -> tuple[str, str, Inlines]:
    """Return CSL's label, the locator and the rest of a suffix. The citation stays as it is."""
    normalise_locator(copy := pf.Citation(citation.id, suffix=citation.suffix.list), language)
    flat, head, start = _split(copy, language)
    found = re.fullmatch(r"(?s)(?:([^\W\d_]+\.?)\s*)??(\d.*|\b[ivxlcIVXLC]+\b.*)", head.strip())
    label = (found[1] or "page").casefold() if found else ""
    kind = _KINDS.get(label, label if label in LOCATORS else "")
    if not (found and kind and (found[1] or found[2][0].isdecimal())):
        return "", "", citation.suffix.list
    return kind, found[2], flat.slice(start)


def as_token(place: str, tokens: Tokens) -> str:
    """Return the token for a place. A final stop stays, or citeproc would add another."""
    token = tokens.setdefault(place.removesuffix("."), chr(_FIRST_TOKEN + len(tokens)))
    return token + "." * place.endswith(".")


def encode_places(
    citations: Sequence[pf.Citation], language: Language, tokens: Tokens, in_full: Container[str]
) -> None:
    """Make the whole place the locator, wherever a work is cited twice in a row.

    The part that citeproc would not take goes in as a token. Works `in_full` get no "ibid.".
    """
    for key, group in groupby(citations, lambda citation: citation.id):
        if len(run := list(group)) == 1 or key in in_full:
            continue
        parts = [_split(citation, language) for citation in run]
        for index, (citation, (flat, head, start)) in enumerate(zip(run, parts, strict=True)):
            text = flat.text
            nodes = (i for i, node in flat.nodes.items() if not isinstance(node, pf.Emph))
            remark = _REMARK.search(text, start, next(nodes, len(text)))
            limit = remark.start() if remark else start
            limit += text.startswith((".", ")"), limit)
            tail = _TAIL.match(text, start, min([limit, *flat.nodes]))
            end = tail.end() if tail else start
            # Words without a number may be a place ("Vorwort") or prose. They count as a place
            # only where the next citation would otherwise be a bare "ibid.".
            for following, its_head, its_start in parts[index + 1 : index + 2]:
                if (its_head, following.text[its_start:]) == (head, text[start:end]):
                    end = limit
            if re.search(r"[^\W_]", rest := flat.plain(start, end)):
                rest = rest if head else rest.lstrip(", ")
                token = as_token(rest, tokens)
                locator = f"{head}, {token}" if head else token
                citation.suffix = [pf.Str(f", {{{locator}}}"), *flat.slice(end)]


def decode_places(
    cites: Sequence[pf.Cite], places: Tokens, language: Language, *, has_ibid: bool
) -> Iterator[Diagnostic]:
    """Take marks and tokens out of citeproc's text. Report each citation that lost its place."""
    tokens = {token: text for text, token in places.items()}
    last: dict[str, str] = {}
    for cite in cites:
        written = [(c, _written(c, language)) for c in cite.citations.list]
        placed = sum(bool(place) for _, place in written)
        printed = _decode(cite, tokens) if placed else ""
        before, last = last, {}
        for citation, place in written:
            is_repeat = has_ibid and (before | last).get(citation.id) == place
            last[citation.id] = place
            if place and not is_repeat and printed.count(LOCATOR_MARK) < placed:
                place = _restored(place, tokens)
                if not _is_printed(place, printed):
                    message = f"the style does not print “{place}” in this citation"
                    hint = "Name the place in your sentence, or choose another style."
                    yield Diagnostic(Code.UNPRINTED_LOCATOR, place_of(citation), message, hint)


def starts_with_place(text: str) -> bool:
    """Tell whether text goes on with a place, as in ", S. 4"."""
    return bool(re.match(r",?\s(?:§+|[^\W\d]{1,7}\.)\s?\d|,\s\d", text))


@cache
def _locator(language: Language) -> re.Pattern[str]:
    """Return a pattern for what citeproc takes as the locator in a language."""
    labels = [*LOCATORS]
    for kind in LOCATORS if language.is_known else ():
        labels += language.locator_labels(kind)[: 2 if kind == "page" else 1]
    return re.compile(
        rf"\{{(?P<braced>[^{{}}]*)\}}|(?:(?i:{'|'.join(map(re.escape, labels))})\s*)?"
        rf"{_PLACE_NUMBER}(?:\s?[-–,]\s?{_PLACE_NUMBER})*"
    )


def _split(citation: pf.Citation, language: Language) -> tuple[Flat, str, int]:
    """Return the suffix, citeproc's locator in it, and the offset of what follows that."""
    flat = Flat(citation.suffix.list)
    head = _locator(language).match(flat.text, len(flat.text) - len(flat.text.lstrip(", \n")))
    if head is None:
        return flat, "", 0
    return flat, head[0] if head["braced"] is None else head["braced"], head.end()


def _written(citation: pf.Citation, language: Language) -> str:
    """Return the locator, or else the words with which the suffix starts."""
    if not citation.suffix.list:
        return ""
    flat, head, start = _split(citation, language)
    return " ".join((head or re.split(f"[;{NODE}]", flat.text[start:])[0]).split()).strip(", ")


def _restored(text: str, tokens: Mapping[str, str]) -> str:
    def restore(match: re.Match[str]) -> str:
        if match["token"] not in tokens:
            return match[0]
        return LOCATOR_MARK * (LOCATOR_MARK in match[0]) + tokens[match["token"]]

    return _TOKEN.sub(restore, text)


def _decode(cite: pf.Cite, tokens: Mapping[str, str]) -> str:
    """Return the citation's text with its marks still in."""
    content = pf.Span(*cite.content.list)
    texts = []
    for word in find(content, pf.Str):
        texts.append(_restored(word.text, tokens) if tokens else word.text)
        word.text = texts[-1].replace(LOCATOR_MARK, "")
    if LOCATOR_MARK in texts:
        rewrite(content, pf.Str, lambda word: None if word.text else [])
        cite.content.list = content.content.list
    return "".join(texts)


def _is_printed(place: str, printed: str) -> bool:
    def letters(text: str) -> str:
        return "".join(filter(str.isalnum, text)).casefold()

    number = re.search(r"\d+|\b[ivxlcIVXLC]+\b", place)
    if number and re.search(rf"{LOCATOR_MARK}[^\d;]*{number[0]}(?!\d)", printed):
        return True
    # A suffix is printed as it was written. A bare number is never one, and may be the "[1]".
    return not re.fullmatch(r"\d[\d\W]*", place) and letters(place) in letters(printed)

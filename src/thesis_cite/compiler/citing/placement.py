"""Moves each citation, before citeproc, to where its style wants it."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

import panflute as pf

from thesis_cite.bibliography.model import Csl
from thesis_cite.bibliography.styles import Form
from thesis_cite.compiler.citing.locators import starts_with_place
from thesis_cite.core.languages import Language
from thesis_cite.markdown.nodes import is_source_line
from thesis_cite.markdown.tree import (
    NODE,
    Element,
    Flat,
    Inlines,
    Parents,
    Replacement,
    has_class,
    inline_lists,
    plain_text,
    rewrite,
    within,
)

ABBREVIATION = re.compile(
    r"(?i)(?:\b(?:al|etc|usw|vgl|cf|vs|bzw|ca|ff|inc|ltd|co|jr|sr|dr|prof|jh|mio|mrd|insb|insbes"
    r"|esp|krit|ausf|zust|abl|ähnl|zit)|(?:\b[^\W\d]\.\s?)+[^\W\d]|\bs|\.)\.\s*$"
)
_SIGNALS = r"vgl\.|cf\.|s\.|see|siehe|compare|voir|véase"
# Words that call for a source, such as prepositions and verbs of saying.
_LEADS = (
    rf"{_SIGNALS}|e\.g\.,?|z\.\s?B\.|also|in|by|from|on|after|of|to|with|for|as|and|or|is|are|than"
    r"|example,?|instance,?|especially|notably|contra|unlike|following|thus|similarly|likewise"
    r"|auch|bei|nach|an|aus|so|etwa|dazu|hierzu|von|mit|auf|durch|gegen|laut|wie|als|und|oder"
    r"|sowie|schon|bereits|nur|noch|ferner|zudem|aber|jedoch|dagegen|hingegen|anders|ebenso"
    r"|ähnlich|kritisch|ausführlich|grundlegend|näher|zuletzt|insbesondere|allem|beispielsweise"
    r"|zustimmend|ablehnend|bietet|gibt|liefert|zeigt|meint|schreibt|betont|vertritt|bestreitet"
    r"|d’après|selon|dans|chez|par|aussi|según|por|también"
)
#: The end of a text after which a citation is part of the sentence: "Vgl. ", "Source: ".
LEAD_IN = re.compile(rf"(?i)(?:[:;]|\b(?:{_LEADS}))\s*$")
# A clause that opens like this has no verb but the source: "Zur Geschichte des Deichs <cite_001>."
_POINTER = re.compile(
    rf"(?i)\W*(?:but\s)?(?:{_SIGNALS}|zu[mr]?|(?:da|hier)zu|so|anders|ebenso|ähnlich|kritisch"
    r"|ausführlich|grundlegend|on|for|sur|sobre)\s"
)
_SIGNALLED = re.compile(rf"(?i)\b(?:{_SIGNALS})\s")
_CLAUSE_END = re.compile(
    r"\s*(?:[.;!?]|\Z)|,\s(?:but|while|whereas|although|aber|doch|während|obwohl|weil)\b"
)
#: A Span around a citation that is printed in the line although the style uses notes.
INLINE = "thesis-cite-inline"
#: A Span around a citation in a note that the writer wrote, in a note style.
IN_NOTE = "thesis-cite-in-note"
#: Citing this ID between two citations keeps the second from being an "ibid." of the first.
BARRIER = "thesis-cite-barrier"
_PARENTHESISED = re.compile(rf"\({NODE}(?:[,;]?\s*{NODE})*\)")


@dataclass(frozen=True)
class Role:
    parenthetical: bool
    """It backs a statement that is whole without it, so it needs parentheses."""
    opens: bool
    closes: bool
    """No punctuation of the writer's ends its sentence, so it keeps the style's full stop."""
    needs_name: bool
    """The sentence speaks of the author, so "ibid." will not do."""
    place_follows: bool


def find_role(before: str, after: str, mode: str, *, enclosed: bool, outermost: bool) -> Role:
    """Judge a citation by the text around it. `outermost` is false within emphasis or quotes."""
    stop = re.search(r"[.!?][”’]*\s*$", before)
    opens = bool(stop and not ABBREVIATION.search(before)) or (outermost and not before.strip())
    clause = re.split(r";|(?<=\w{4})[.!?]\s", before)[-1]
    words = re.findall(r"[^\W_]+", clause)
    is_free = enclosed or opens or bool(stop) or not words or bool(LEAD_IN.search(before))
    is_free |= mode == "AuthorInText" or clause.rstrip().endswith((",", "–", "—"))
    backs = before.rstrip().endswith(("”", "«", "»", "“")) or mode == "SuppressAuthor"
    backs |= len(words) > 2 and bool(_CLAUSE_END.match(after)) and not _POINTER.match(clause)
    parenthetical = backs and not is_free
    goes_on = bool(re.match(r",?\s*\w", after)) and not starts_with_place(after)
    closes = outermost and not (parenthetical or enclosed) and not after.strip()
    closes |= opens and mode != "AuthorInText" and after[:1].isspace() and after[1:2].isupper()
    is_subject = goes_on and not (closes or parenthetical or _SIGNALLED.search(clause))
    needs_name = mode != "NormalCitation" or is_subject
    return Role(parenthetical, opens, closes, needs_name, starts_with_place(after))


@dataclass
class Placed:
    """The ids of Cite elements that `finishing` has more to do for."""

    in_parentheses: set[int] = field(default_factory=set)
    roles: dict[int, Role] = field(default_factory=dict)


def place_citations(doc: pf.Doc, form: Form, applies: Callable[[pf.Cite], bool]) -> Placed:
    placed = Placed()
    enclosed: set[int] = set()
    for inlines, parents in inline_lists(doc):
        if all(not inline._children for inline in inlines.list) or _is_placed(parents):
            continue
        flat = Flat(inlines.list)
        inherited = id(parents[-1]) in enclosed
        enclosed.update(map(id, flat.nodes.values()) if inherited else _in_parentheses(flat))
        cites = {i: n for i, n in flat.nodes.items() if isinstance(n, pf.Cite) and applies(n)}
        if not cites:
            continue
        placed.in_parentheses.update(enclosed & set(map(id, cites.values())))
        inline = form.notes and _has_no_room_for_notes(parents)
        replacements: list[Replacement] = []
        for offset, cite in cites.items():
            role = None
            if form.notes and within(parents, pf.Note):
                role = placed.roles[id(cite)] = find_role(
                    flat.plain(offset - 160, offset),
                    flat.plain(offset + 1, offset + 24),
                    cite.citations.list[0].mode,
                    enclosed=id(cite) in enclosed,
                    outermost=isinstance(parents[-1], pf.Block),
                )
                replacements.append(_place_in_note(flat, offset, cite, role))
            else:
                replacements += _place(flat, offset, cite, form, parents, inline)
            if form.names_in_notes and not (role and role.parenthetical):
                for citation in cite.citations.list:
                    citation.mode = citation.mode.replace("SuppressAuthor", "NormalCitation")
        if replacements:
            inlines.list = flat.replace(replacements)
    return placed


def _is_placed(parents: Parents) -> bool:
    return any(
        isinstance(p, pf.Cite) or has_class(p, INLINE) or has_class(p, IN_NOTE) for p in parents
    )


def _has_no_room_for_notes(parents: Parents) -> bool:
    """Tell whether a citation must stay in the line.

    The notes of captions and cells land pages away, and "Source:⁵" names no source.
    """
    if within(parents, pf.Note):
        return False
    return within(parents, (pf.Table, pf.Caption)) or any(map(is_source_line, parents))


def _in_parentheses(flat: Flat) -> Iterator[int]:
    opened = []
    for match in re.finditer(r"[()]", flat.text):
        if match[0] == "(":
            opened.append(match.start())
        elif opened:
            start = opened.pop()
            yield from (id(node) for i, node in flat.nodes.items() if start < i < match.start())


def _place(
    flat: Flat, offset: int, cite: pf.Cite, form: Form, parents: Parents, inline: bool
) -> Iterator[Replacement]:
    text = flat.text
    narrative = cite.citations.list[0].mode == "AuthorInText"
    start, end = offset, offset + 1
    nodes: Inlines = [pf.Span(cite, classes=[INLINE]) if inline else cite]
    in_text = inline or not (form.notes or form.superscript) or within(parents, pf.Note)
    if not (narrative or form.author_date or inline) and _only_citations_enclosed(flat, offset):
        start, end = start - (text[offset - 1] == "("), end + (text[end] == ")")
    if in_text and not narrative:
        before = text[max(0, start - 24) : start]
        if stop := _stop_to_move(before, text[end : end + 3], parents):
            start -= len(before) - before.rindex(stop)
            nodes = [pf.Space(), *nodes, pf.Str(stop)]
        elif _needs_space(before[-1:]):
            nodes = [pf.Space(), *nodes]
    if (start, end) != (offset, offset + 1) or nodes[0] is not cite:
        yield start, end, nodes


def _place_in_note(flat: Flat, offset: int, cite: pf.Cite, role: Role) -> Replacement:
    """Give the citation a note of its own, since pandoc adds nothing to one that opens a note."""
    if (first := cite.citations.list[0]).mode == "AuthorInText":
        first.mode = "NormalCitation"
        if plain_text(first.suffix.list)[:1].isalnum():
            first.suffix = [pf.Str(", "), *first.suffix.list]
    before, after = (pf.Cite(citations=[pf.Citation(BARRIER)]) for _ in range(2))
    cites = [*[before] * role.needs_name, cite, *[after] * role.place_follows]
    span = pf.Span(*(pf.Note(pf.Para(each)) for each in cites), classes=[IN_NOTE])
    return offset, offset + 1, [*[pf.Space()] * _needs_space(flat.text[offset - 1 : offset]), span]


def _only_citations_enclosed(flat: Flat, offset: int) -> bool:
    opener = flat.text.rfind("(", 0, offset)
    group = _PARENTHESISED.match(flat.text, opener) if opener >= 0 else None
    if group is None or group.end() <= offset:
        return False
    return all(isinstance(flat.nodes[i], pf.Cite) for i in range(*group.span()) if i in flat.nodes)


def _stop_to_move(before: str, after: str, parents: Parents) -> str | None:
    """Return the sign that belongs behind an in-text citation, as in "It works.<cite_001>"."""
    match = re.search(r"(?<=\S)([.,;])(\s*)$", before)
    if match is None or after[:1].strip() or (match[1] == "." and ABBREVIATION.search(before)):
        return None
    # A quoted block ends before its citation, and a note may end with one as a sentence of its own.
    if within(parents, pf.Note) or (within(parents, pf.BlockQuote) and not after.strip()):
        return None
    # After a space, a marker may be the subject of what follows: "<cite_001> shows".
    ends_sentence = match[1] == "." and (not after.strip() or after.strip()[0].isupper())
    return match[1] if not match[2] or ends_sentence else None


def _needs_space(char: str) -> bool:
    if not char or unicodedata.east_asian_width(char) in "WF":
        return False
    return char.isalnum() or char in f".,;:!?)]%”»{NODE}"


def name_authors(
    doc: pf.Doc, sources: Mapping[str, Csl], language: Language, applies: Callable[[pf.Cite], bool]
) -> None:
    """Write the names for a numeric style: `@cite_001 agree` is "Smith and Jones [1] agree"."""

    def name(cite: pf.Cite) -> list[Element] | None:
        first = cite.citations.list[0]
        if first.mode != "AuthorInText" or not applies(cite):
            return None
        people = sources[first.id].get("author") or sources[first.id].get("editor") or []
        if not (names := [_surname(person) for person in people]):
            return None
        first.mode = "NormalCitation"
        text = f"{names[0]} et al." if names[2:] else f" {language.word('and')} ".join(names)
        return [pf.Str(text), pf.Space(), cite]

    rewrite(doc, pf.Cite, name)


def _surname(person: Mapping[str, str]) -> str:
    parts = (person.get("non-dropping-particle"), person.get("family") or person.get("literal"))
    return " ".join(filter(None, parts)) or person.get("given", "")

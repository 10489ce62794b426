"""Before citeproc: each citation goes where its style wants it, wherever it was typed."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import panflute as pf

from thesis_cite.passes.flat import NODE, Flat, Replacement
from thesis_cite.passes.sentences import ABBREVIATION, Role, find_role
from thesis_cite.passes.tree import Element, Parents, has_class, inline_lists, plain_text, within

#: A Span around a citation that is printed in the line although the style uses notes.
INLINE = "thesis-cite-inline"
#: A Span around a citation in a note that the writer wrote, in a note style.
IN_NOTE = "thesis-cite-in-note"
#: Citing this ID between two citations keeps the second from being an "ibid." of the first.
BARRIER = "thesis-cite-barrier"

_SOURCE_LINE = re.compile(r"(?i)\W*(?:(?:daten)?quellen?|(?:data )?sources?|fuentes?)\s?:|Note\.")
_PARENTHESISED = re.compile(rf"\({NODE}(?:[,;]?\s*{NODE})*\)")


@dataclass(frozen=True)
class Form:
    """How a style prints a citation."""

    notes: bool = False
    author_date: bool = True
    superscript: bool = False
    names_in_notes: bool = False
    """A note is only "Müller 2020", so it cannot do without its author."""
    one_note_per_source: bool = False


@dataclass
class Placed:
    """The ids of Cite elements that `finishing` has more to do for."""

    in_parentheses: set[int] = field(default_factory=set)
    roles: dict[int, Role] = field(default_factory=dict)


def place_citations(doc: pf.Doc, form: Form, applies: Callable[[Element], bool]) -> Placed:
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
                replacements.append(_place_in_note(flat, offset, role))
            else:
                replacements += _place(flat, offset, cite, form, parents, inline)
            if form.names_in_notes and not (role and role.parenthetical):
                for citation in cite.citations.list:
                    citation.mode = citation.mode.replace("SuppressAuthor", "NormalCitation")
        if replacements:
            inlines.list = flat.replace(replacements)
    return placed


def is_source_line(block: Element) -> bool:
    """Whether a paragraph is the "Source: …" under a table or a figure."""
    return isinstance(block, pf.Para | pf.Plain) and bool(
        _SOURCE_LINE.match(plain_text(block.content.list[:2]))
    )


def _is_placed(parents: Parents) -> bool:
    return any(
        isinstance(p, pf.Cite) or has_class(p, INLINE) or has_class(p, IN_NOTE) for p in parents
    )


def _has_no_room_for_notes(parents: Parents) -> bool:
    """The notes of captions and cells land pages away, and "Source:⁵" names no source."""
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
    flat: Flat, offset: int, cite: Element, form: Form, parents: Parents, inline: bool
) -> Iterator[Replacement]:
    text = flat.text
    narrative = cite.citations.list[0].mode == "AuthorInText"
    start, end = offset, offset + 1
    nodes = [pf.Span(cite, classes=[INLINE]) if inline else cite]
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


def _place_in_note(flat: Flat, offset: int, role: Role) -> Replacement:
    """Give the citation a note of its own, since pandoc adds nothing to one that opens a note."""
    cite = flat.nodes[offset]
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
    """The sign in "It works.<cite_001>" belongs behind an in-text citation."""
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

"""Fits each citation into its sentence: its place before citeproc, and its punctuation after."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise

import panflute as pf

from thesis_cite.bibliography.model import Csl
from thesis_cite.bibliography.styles import Form, Style
from thesis_cite.compiler.citing.citeproc import BARRIER
from thesis_cite.compiler.citing.locators import starts_with_place
from thesis_cite.core.languages import Language
from thesis_cite.core.regex import regex
from thesis_cite.markdown.nodes import is_source_line
from thesis_cite.markdown.tree import (
    NODE,
    Element,
    Flat,
    Inlines,
    Parents,
    Replacement,
    clone,
    find,
    has_class,
    inline_lists,
    is_span,
    plain_text,
    rewrite,
    within,
    words,
)

ABBREVIATION = regex(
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
LEAD_IN = regex(rf"(?i)(?:[:;]|\b(?:{_LEADS}))\s*$")
# A clause with one of these verbs, and words behind it, is whole without the citation.
_STATEMENT = regex(
    r"\b(?:is|are|was|were|ist|sind|war|waren|wird|werden|wurden?|est|sont|están?|fue)\s+\w"
)
# A clause that opens like this ends in the source: "Zur Geschichte des Deichs <cite_001>."
_POINTER = regex(
    rf"(?i)\W*(?:but\s)?(?:{_SIGNALS}|zu[mr]?|(?:da|hier)zu|so|anders|ebenso|ähnlich|kritisch"
    r"|ausführlich|grundlegend|on|for|sur|sobre|\w+\s(?:ansicht|auffassung|meinung))\s"
)
_SIGNALLED = regex(rf"(?i)\b(?:{_SIGNALS})\s")
_CLAUSE_END = regex(
    r"\s*(?:[.;!?]|\Z)|,\s(?:but|while|whereas|although|aber|doch|während|obwohl|weil)\b"
)
#: A Span around a citation that is printed in the line although the style uses notes.
INLINE = "thesis-cite-inline"
#: A Span around a citation in a note that the writer wrote, in a note style.
IN_NOTE = "thesis-cite-in-note"
_PARENTHESISED = regex(rf"\({NODE}(?:[,;]?\s*{NODE})*\)")
_YEAR_FIRST = regex(r"\d{4}|o\.\sJ\.|n\.d\.")
_IBID = r"(?i:ebd|ebda|ebenda|ib[ií]d|ib[ií]dem|ib|id|idem)\b"
_ABBREVIATED = regex(
    r"(?i)(?:\.\s?[^\W\d]|\b(?:ff?|al|sqq?|seqq?|ebda?|ib[ií]d|ib|id|cit|eds?|hrsg|aufl"
    r"|orig|etc|jr|inc))\.$"
)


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
    has_words = any(map(str.isalnum, clause))
    is_free = enclosed or opens or bool(stop) or not has_words or bool(LEAD_IN.search(before))
    is_free |= mode == "AuthorInText" or clause.rstrip().endswith((",", "–", "—"))
    backs = before.rstrip().endswith(("”", "«", "»", "“")) or mode == "SuppressAuthor"
    # Any other verb may have the source as its subject or object: "Das bezweifelt <cite_001>."
    backs |= bool(
        _STATEMENT.search(clause) and _CLAUSE_END.match(after) and not _POINTER.match(clause)
    )
    parenthetical = backs and not is_free
    goes_on = bool(re.match(r",?\s*\w", after)) and not starts_with_place(after)
    closes = outermost and not (parenthetical or enclosed) and not after.strip()
    closes |= opens and mode != "AuthorInText" and after[:1].isspace() and after[1:2].isupper()
    is_subject = goes_on and not (closes or parenthetical or _SIGNALLED.search(clause))
    needs_name = mode != "NormalCitation" or is_subject
    return Role(parenthetical, opens, closes, needs_name, starts_with_place(after))


@dataclass
class Placed:
    """The ids of Cite elements that `finish_citations` has more to do for."""

    applies: Callable[[pf.Cite], bool]
    """Tells the citations that get our typography."""
    in_parentheses: set[int] = field(default_factory=set)
    roles: dict[int, Role] = field(default_factory=dict)


def place_citations(doc: pf.Doc, form: Form, applies: Callable[[pf.Cite], bool]) -> Placed:
    placed = Placed(applies)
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
    return any(type(p) is pf.Cite or has_class(p, INLINE) or has_class(p, IN_NOTE) for p in parents)


def _has_no_room_for_notes(parents: Parents) -> bool:
    """Tell whether a citation must stay in the line.

    The notes of captions and cells land pages away, and "Source:⁵" names no source.
    """
    if within(parents, pf.Note):
        return False
    return within(parents, (pf.Table, pf.Caption)) or any(map(is_source_line, parents))


def _in_parentheses(flat: Flat) -> Iterator[int]:
    opened = []
    for match in re.finditer(r"[()]", flat.text) if "(" in flat.text else ():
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
        if not (text := author_names(sources[first.id], language)):
            return None
        first.mode = "NormalCitation"
        return [pf.Str(text), pf.Space(), cite]

    rewrite(doc, pf.Cite, name)


def author_names(source: Csl, language: Language) -> str:
    """Return the surnames by which a sentence names a work, if it has authors or editors."""
    names = [_surname(person) for person in source.get("author") or source.get("editor") or []]
    return f"{names[0]} et al." if names[2:] else f" {language.word('and')} ".join(names)


def _surname(person: Mapping[str, str]) -> str:
    parts = (person.get("non-dropping-particle"), person.get("family") or person.get("literal"))
    return " ".join(filter(None, parts)) or person.get("given", "")


def finish_citations(doc: pf.Doc, style: Style, placed: Placed, language: Language) -> None:
    """Fit citeproc's citations into the text around them, which citeproc cannot know."""
    form, applies = style.form, placed.applies
    punctuation_in_quote = style.puts_punctuation_in_quote(language)

    def unwrap(span: pf.Span) -> Inlines | None:
        if not has_class(span, IN_NOTE):
            return None
        return [cite for cite in find(span, pf.Cite) if id(cite) in placed.roles]

    if placed.roles:
        rewrite(doc, pf.Span, unwrap)
    for inlines, parents in inline_lists(doc):
        others = (inline for inline in inlines.list if type(inline) is not pf.Str)
        if not any(isinstance(i, pf.Cite) or has_class(i, INLINE) for i in others):
            continue
        if has_class(parents[-1], INLINE):
            continue
        flat = Flat(inlines.list)
        spent: list[Replacement] = []
        for offset, node in flat.nodes.items():
            cite = node.content.list[0] if is_span(node, INLINE) else node
            if not isinstance(cite, pf.Cite):
                continue
            if cite is not node:
                led_in = bool(LEAD_IN.search(flat.plain(offset - 16, offset)))
                bare = led_in or offset == 0 or id(cite) in placed.in_parentheses
                _unwrap_note(cite, bare, opens=offset == 0)
            elif role := placed.roles.get(id(cite)):
                _fit_sentence(cite, role)
            elif applies(cite) and cite.citations.list[0].mode == "AuthorInText":
                _finish_narrative(cite, form, language)
            elif form.author_date and id(cite) in placed.in_parentheses:
                _strip_parentheses(cite)
            sign = re.match(r"\.(?!\.)|,", flat.text[offset + 1 : offset + 3])
            # An abbreviation's stop serves as the sentence's too: "o. J.", not "o. J..".
            printed = plain_text([cite])
            is_spent = bool(sign and sign[0] == "." and printed.endswith("."))
            if punctuation_in_quote and applies(cite) and _may_quote(cite, printed):
                _close_quotes(cite)
                is_spent |= bool(sign and _put_in_quote(cite, sign[0]))
            spent += [(offset + 1, offset + 2, [])] * is_spent
        if spent:
            inlines.list = flat.replace(spent)


def _may_quote(cite: pf.Cite, printed: str) -> bool:
    has_note = any(isinstance(inline, pf.Note) for inline in cite.content.list)
    return has_note or "”" in printed or "’" in printed


def _fit_sentence(cite: pf.Cite, role: Role) -> None:
    inlines = cite.content.list if role.closes else _without_stop(cite.content.list)
    if first := next(find(pf.Span(*inlines), pf.Str), None):
        prefix = plain_text(cite.citations.list[0].prefix.list)
        if role.opens and re.match(r"[^\W\dA-Z]+(?![\w:])", first.text):
            first.text = first.text[:1].upper() + first.text[1:]
        elif not role.opens and not prefix and re.match(_IBID, first.text):
            first.text = first.text[:1].lower() + first.text[1:]
    cite.content.list = [pf.Str("("), *inlines, pf.Str(")")] if role.parenthetical else inlines


def _without_stop(inlines: Inlines) -> Inlines:
    """Drop the full stop that closes a note, unless it is an abbreviation's."""
    text = plain_text(inlines)
    stop = re.search(r"\.(?=[”’]*$)", text)
    if stop and not _ABBREVIATED.search(text[: stop.end()]):
        word = [word for word in find(pf.Span(*inlines), pf.Str) if "." in word.text][-1]
        word.text = "".join(word.text.rsplit(".", 1))
    return [inline for inline in inlines if not isinstance(inline, pf.Str) or inline.text]


def _close_quotes(cite: pf.Cite) -> None:
    """Move stops and commas into the quotation marks before them, which a link hides."""
    content = pf.Span(*cite.content.list)
    for inlines, _ in inline_lists(content):
        for inline, following in pairwise(inlines.list):
            if not isinstance(following, pf.Str):
                continue
            sign = re.match(r"\.(?!\.)|,", following.text)
            if sign and _put_in_quote(inline, sign[0]):
                following.text = following.text[1:]
        inlines.list = [i for i in inlines.list if not isinstance(i, pf.Str) or i.text]
    cite.content.list = content.content.list


def _put_in_quote(inline: Element, sign: str) -> bool:
    """Put a sign inside the quotation marks with which an inline ends, if there are any."""
    if not isinstance(inline, pf.Cite | pf.Link | pf.Span | pf.Quoted) or not inline.content.list:
        return False
    inlines = inline.content.list
    text = plain_text([inline])
    is_quotation = isinstance(inline, pf.Span | pf.Quoted) and re.fullmatch("“.*”|‘.*’", text)
    if not is_quotation:
        return _put_in_quote(inlines[-1], sign)
    if sign == "." and re.search(r"[.?!][”’]+$", text):
        return True
    if not isinstance(inline, pf.Quoted):
        if not isinstance(inlines[-1], pf.Str):
            return _put_in_quote(inlines[-1], sign)
        inlines[-1:] = [*words(inlines[-1].text[:-1]), pf.Str(inlines[-1].text[-1:])]
    end = len(inlines) - (not isinstance(inline, pf.Quoted))
    if not (end and _put_in_quote(inlines[end - 1], sign)):
        inlines.insert(end, pf.Str(sign))
    return True


def _strip_parentheses(cite: pf.Cite) -> None:
    flat = Flat(cite.content.list)
    if match := re.fullmatch(r"(?s)(\s*\().*\)", flat.text):
        cite.content.list = flat.slice(match.end(1), len(flat.text) - 1)


def _finish_narrative(cite: pf.Cite, form: Form, language: Language) -> None:
    content = cite.content.list
    if form.notes and content and isinstance(note := content[-1], pf.Note):
        first = note.content.list[0]
        if isinstance(first, pf.Para | pf.Plain) and _YEAR_FIRST.match(plain_text(first.content)):
            # Citeproc has moved the sentence's next sign in front of the note.
            names = Flat(clone(content[:-1]))
            end = len(re.sub(r"(?:[,;:!?]|(?<!\bal)\.)+$", "", names.text))
            first.content.list[:0] = [*names.slice(0, end), pf.Space()]
    elif form.author_date:
        _spell_out_and(content, language)


def _spell_out_and(inlines: Inlines, language: Language) -> bool:
    """Replace "&", which APA has only in parentheses. Return whether the names have ended."""
    for inline in inlines:
        if isinstance(inline, pf.Str):
            names, opener, rest = inline.text.partition("(")
            names = re.sub(r"(?<!\S)&(?!\S)", language.word("and"), names)
            inline.text = names + opener + rest
            if opener:
                return True
        elif isinstance(inline, pf.Link) and _spell_out_and(inline.content.list, language):
            return True
    return False


def _unwrap_note(cite: pf.Cite, bare: bool, *, opens: bool) -> None:
    *author, note = cite.content.list or [pf.Space()]
    if not isinstance(note, pf.Note):
        return
    paragraphs = (block for block in note.content if isinstance(block, pf.Para | pf.Plain))
    inlines = _without_stop([inline for block in paragraphs for inline in block.content])
    prefix = plain_text(cite.citations.list[0].prefix.list)
    if prefix[:1].islower() and not opens and isinstance(first := inlines[0], pf.Str):
        first.text = first.text[:1].lower() + first.text[1:]
    if author or not bare:
        inlines = [pf.Str("("), *inlines, pf.Str(")")]
    cite.content.list = [*author, *([pf.Space()] if author else []), *inlines]

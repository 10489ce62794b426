"""Fits citeproc's citations into the text around them, which citeproc cannot know."""

import re
from collections.abc import Callable
from itertools import pairwise

import panflute as pf

from thesis_cite.bibliography.styles import Form
from thesis_cite.compiler.citing.placement import IN_NOTE, INLINE, LEAD_IN, Placed, Role
from thesis_cite.core.languages import Language
from thesis_cite.markdown.tree import (
    Element,
    Flat,
    Inlines,
    Replacement,
    clone,
    find,
    has_class,
    inline_lists,
    is_span,
    plain_text,
    rewrite,
    words,
)

_YEAR_FIRST = re.compile(r"\d{4}|o\.\sJ\.|n\.d\.")
_IBID = r"(?i:ebd|ebda|ebenda|ib[ií]d|ib[ií]dem|ib|id|idem)\b"
_ABBREVIATED = re.compile(
    r"(?i)(?:\.\s?[^\W\d]|\b(?:ff?|al|sqq?|seqq?|ebda?|ib[ií]d|ib|id|cit|eds?|hrsg|aufl"
    r"|orig|etc|jr|inc))\.$"
)


def finish_citations(
    doc: pf.Doc,
    form: Form,
    placed: Placed,
    language: Language,
    applies: Callable[[pf.Cite], bool],
    *,
    punctuation_in_quote: bool,
) -> None:
    def unwrap(span: pf.Span) -> Inlines | None:
        if not has_class(span, IN_NOTE):
            return None
        return [cite for cite in find(span, pf.Cite) if id(cite) in placed.roles]

    if placed.roles:
        rewrite(doc, pf.Span, unwrap)
    for inlines, parents in inline_lists(doc):
        if not any(isinstance(i, pf.Cite) or has_class(i, INLINE) for i in inlines.list):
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
            is_spent = bool(sign and sign[0] == "." and plain_text([cite]).endswith("."))
            if punctuation_in_quote and applies(cite):
                _close_quotes(cite)
                is_spent |= bool(sign and _put_in_quote(cite, sign[0]))
            spent += [(offset + 1, offset + 2, [])] * is_spent
        if spent:
            inlines.list = flat.replace(spent)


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
            first.content.list[:0] = [*clone(content[:-1]), pf.Space()]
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

"""After citeproc: what it cannot know about the text around a citation."""

import re
from collections.abc import Callable

import panflute as pf

from thesis_cite.languages import Language
from thesis_cite.passes.flat import Flat, Replacement
from thesis_cite.passes.placement import INLINE, Form, Placed
from thesis_cite.passes.tree import (
    Element,
    Inlines,
    clone,
    has_class,
    inline_lists,
    plain_text,
    within,
)

# Words after which a citation is part of the sentence: "Vgl. Becker 2015", "Source: Smith 2020".
_LEAD_IN = re.compile(
    r"(?i)(?:[:;]|\b(?:vgl\.|cf\.|s\.|e\.g\.,?|z\.\s?B\.|see|also|in|by|from|on|after|siehe|auch"
    r"|bei|nach|an|aus|so|etwa|dazu|hierzu|voir|d’après|véase|según))\s*$"
)
_YEAR_FIRST = re.compile(r"\d{4}|o\.\sJ\.|n\.d\.")


def finish_citations(
    doc: pf.Doc, form: Form, placed: Placed, language: Language, applies: Callable[[Element], bool]
) -> None:
    for inlines, parents in inline_lists(doc):
        if not any(isinstance(i, pf.Cite) or has_class(i, INLINE) for i in inlines.list):
            continue
        flat = Flat(inlines.list)
        for offset, node in flat.nodes.items():
            led_in = bool(_LEAD_IN.search(flat.plain(offset - 16, offset)))
            if has_class(node, INLINE):
                cite = node.content.list[0]
                bare = led_in or offset == 0 or id(cite) in placed.in_parentheses
                _unwrap_note(cite, bare, opens=offset == 0)
            elif isinstance(node, pf.Cite) and applies(node) and not has_class(parents[-1], INLINE):
                if node.citations.list[0].mode == "AuthorInText":
                    _finish_narrative(node, form, language)
                elif form.notes and within(parents, pf.Note):
                    if led_in or id(node) in placed.in_parentheses:
                        _strip_parentheses(node)
                elif form.author_date and id(node) in placed.in_parentheses:
                    _strip_parentheses(node)
        # An abbreviation's stop serves as the sentence's too: "o. J.", not "o. J..".
        doubled: list[Replacement] = [
            (offset + 1, offset + 2, [])
            for offset, node in flat.nodes.items()
            if (isinstance(node, pf.Cite) or has_class(node, INLINE))
            and re.match(r"\.(?!\.)", flat.text[offset + 1 : offset + 3])
            and plain_text([node]).endswith(".")
        ]
        if doubled:
            inlines.list = flat.replace(doubled)


def _strip_parentheses(cite: Element) -> None:
    flat = Flat(cite.content.list)
    if match := re.fullmatch(r"(?s)(\s*\().*\)", flat.text):
        cite.content.list = flat.slice(match.end(1), len(flat.text) - 1)


def _finish_narrative(cite: Element, form: Form, language: Language) -> None:
    content = cite.content.list
    if form.notes and content and isinstance(note := content[-1], pf.Note):
        paragraph = note.content.list[0].content
        if _YEAR_FIRST.match(plain_text(paragraph.list)):
            paragraph.list[:0] = [*clone(content[:-1]), pf.Space()]
    elif form.author_date:
        _spell_out_and(content, language)


def _spell_out_and(inlines: Inlines, language: Language) -> bool:
    """APA joins names with "&" only inside parentheses. Returns whether the names have ended."""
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


def _unwrap_note(cite: Element, bare: bool, *, opens: bool) -> None:
    *author, note = cite.content.list or [None]
    if not isinstance(note, pf.Note):
        return
    flat = Flat(inline for block in note.content.list for inline in block.content.list)
    text = flat.text
    # The note's closing stop goes, unless it is an abbreviation's.
    closing = text.endswith(".") and not re.search(r"(?:\s[fJ]|\sff|\bal|\.d)\.$", text)
    inlines = flat.slice(0, len(text) - closing)
    prefix = plain_text(cite.citations.list[0].prefix.list)
    if prefix[:1].islower() and not opens and isinstance(first := inlines[0], pf.Str):
        first.text = first.text[:1].lower() + first.text[1:]
    if author or not bare:
        inlines = [pf.Str("("), *inlines, pf.Str(")")]
    cite.content.list = [*author, *([pf.Space()] if author else []), *inlines]

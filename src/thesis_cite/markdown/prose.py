"""Sentences, quotations and words, in a chapter or in a source's text."""

import html
import re
from collections.abc import Iterable, Iterator
from itertools import filterfalse

from thesis_cite.core.regex import regex
from thesis_cite.markdown.patterns import ANY_MARK
from thesis_cite.markdown.verbatim import Span

#: `^[A note]`, which may hold one more level of brackets.
INLINE_NOTE = regex(r"\^\[(?:[^\[\]]|\[[^\[\]]*\])*\]")

_PARAGRAPH = regex(r"(?:[^\n]+\n?)+")
_OPENS = r"(?<![\w\\])"
_QUOTATION = regex(
    rf'{_OPENS}"(?=\S)[^"]+?(?<=\S)"(?!\w)|„[^„]+?[“”"]|“[^“]+?”|“(?:[^“”]|“[^“”]*”)+”'
    rf"|{_OPENS}»[^«»]+«|{_OPENS}«[^«»]+»|”[^”]+”"
    rf"|{_OPENS}‘(?:[^‘’]|’(?=\w))+’|{_OPENS}'(?=[^\W\d])(?:[^']|(?<=\w)'(?=\w))+'(?!\w)"
    rf"|{_OPENS}‚[^‚‘]+‘|{_OPENS}›[^‹›]+‹|{_OPENS}‹[^‹›]+›|(?<=\\enquote)\{{[^{{}}]+\}}"
    # As pandoc writes them when it converts a text with straight marks.
    r'|(?<=(?<!\w)\\)"(?=\S)[^"]+?\S\\"(?!\w)'
    # As they are typed in haste: of two kinds, with commas, or with a stray space.
    rf"""|{_OPENS}(?:["“]|,,|``)(?=\S)(?:(?!,,|``)[^"“”])+?(?:["“”]|'')(?!\w)"""
    r'|(?<!\S)" [^"]+?(?<=\S)"(?!\w)'
)
_ABBREVIATIONS = (
    "al e.g i.e cf vs fig figs eq eqs vol pp dr prof mr mrs st ca approx ed eds resp spp "
    "z.b d.h u.a vgl bzw ggf sog bspw inkl insb evtl nr abb tab kap bd hrsg ebd ff mio mrd jh"
).split()
# Words and units too, which end many a sentence.
_BEFORE_A_NUMBER = ("no", "ch", "sec", "abs")
_STOP = regex(
    r"[。！？][」』”]*\0*|"
    rf"""[.!?…]["'”“’‘»«)\]*_]*(?:{ANY_MARK}|{INLINE_NOTE.pattern}|\0|[⁰¹²³⁴-⁹][,–]?)*"""
    # A marker behind the stop belongs to this sentence, unless it is the subject of the next.
    r"(?:[ \t]*\(?\0+\)?(?=\.|\s*\Z|\s+[^\sa-zäöü,;:])\.?)*(?=\s|\Z)"
)
_LAST_WORD = regex(r"[\w.]*(?:-[^\W\d])?\Z")
_AFTER_AN_ORDINAL = regex(r"Jahrh|Jh\b|Aufl|(?:\w+uar|März|April|Mai|Ju[nl]i|August|\w+[mo]ber)\b")
_LETTER = regex(r"\w")
_SPECIAL = regex(r"[\\`*_{}\[\]<>$^~|@]|&(?=#?\w+;)")
_MARKUP = regex(
    rf"(?m)^[ \t>]*(?:{ANY_MARK}:|#{{1,6}} |[-+*] )|^[ \t>]+|{ANY_MARK}|{INLINE_NOTE.pattern}"
    r"|\[(?P<shown>[^\[\]]*)\](?:\([^()\s]*\)|\{[^{}]*\})|\\(?P<escaped>[^\w\s])"
    r"| ?\{[#.-][^{}]*\}|\*+|(?<!\w)_+|_+(?!\w)|`+|[~^](?=\S)|</?[a-z]+ ?/?>| ?\(\0+\)| ?\0+"
)


def quotations(text: str, start: int = 0, end: int | None = None) -> Iterator[Span]:
    """Yield the outermost quotations, with their marks."""
    matches = _QUOTATION.finditer(text, start, len(text) if end is None else end)
    return (match.span() for match in matches)


def sentences(
    text: str, start: int = 0, end: int | None = None, unbroken: Iterable[Span] = ()
) -> Iterator[Span]:
    """Yield the sentences of a text whose markers are blanked.

    A blank line ends a sentence. A full stop inside an `unbroken` span does not.
    """
    unbroken = list(unbroken)
    for paragraph in _PARAGRAPH.finditer(text, start, len(text) if end is None else end):
        start, end = paragraph.span()
        for stop in _STOP.finditer(text, start, end):
            after = text[stop.end() : min(end, stop.end() + 20)].lstrip(" \t\n>")
            if any(first < stop.end() < last for first, last in unbroken) or after[:1].islower():
                continue
            if stop[0] == "." and after and _is_abbreviation(text, stop.start(), after):
                continue
            yield start, stop.end()
            start = stop.end()
        if text[start:end].strip():
            yield start, end


def plain(markdown: str) -> str:
    """Return the words that a reader sees, on one line, less notes and what is blanked."""
    text = _MARKUP.sub(lambda match: match["shown"] or match["escaped"] or "", markdown)
    return " ".join(html.unescape(text).replace("\0", "").split())


def escape(text: str) -> str:
    """Return markdown that prints a line of text as it is."""
    return _SPECIAL.sub(r"\\\g<0>", text)


def count_words(text: str) -> int:
    """Count the pieces between spaces that hold a letter or a digit."""
    pieces = text.split()
    return len(pieces) - len([*filterfalse(_LETTER.search, filterfalse(str.isalnum, pieces))])


def _is_abbreviation(text: str, stop: int, following: str) -> bool:
    match = _LAST_WORD.search(text, max(0, stop - 12), stop)
    word = match[0].lower() if match else ""
    if word.isdecimal():
        return len(word) < 3 and bool(_AFTER_AN_ORDINAL.match(following))
    if word in _BEFORE_A_NUMBER:
        return following[0].isdigit()
    if word == "ms":
        return text[stop - 2] == "M"
    return word in _ABBREVIATIONS or bool(re.fullmatch(r"(?:\w\.-?)*[^\W\d]", word))

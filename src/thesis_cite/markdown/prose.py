"""Blocks, sentences and quotation marks in markdown, for what reads a text as a person would."""

import html
import re
from collections.abc import Iterator, Sequence

from thesis_cite.markdown.patterns import ANY_MARK
from thesis_cite.markdown.verbatim import Span

# A paragraph, a heading, a list item, a table row or a note. A block quote is one with its marks.
_BLOCK_START = re.compile(rf"[ \t]*(?:#{{1,6}} |[-+*] |\d+[.)] |\||{ANY_MARK}:)")
_OPENS = r"(?<![\w\\])"
_QUOTATION = re.compile(
    rf'{_OPENS}"(?=\S)[^"]+?(?<=\S)"(?!\w)|„[^„]+?[“”"]|“[^“]+?”|“(?:[^“”]|“[^“”]*”)+”'
    rf"|{_OPENS}»[^«»]+«|{_OPENS}«[^«»]+»|”[^”]+”"
    rf"|{_OPENS}‘(?:[^‘’]|’(?=\w))+’|{_OPENS}'(?=[^\W\d])(?:[^']|(?<=\w)'(?=\w))+'(?!\w)"
    rf"|{_OPENS}‚[^‚‘]+‘|{_OPENS}›[^‹›]+‹|{_OPENS}‹[^‹›]+›|(?<=\\enquote)\{{[^{{}}]+\}}"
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
_STOP = re.compile(
    r"[。！？][」』”]*\0*|"
    rf"""[.!?…]["'”“’‘»«)\]*_]*(?:{ANY_MARK}|\^\[[^\[\]]*\]|\0|[⁰¹²³⁴-⁹][,–]?)*"""
    # A marker behind the stop belongs to this sentence, unless it is the subject of the next.
    r"(?:[ \t]*\(?\0+\)?(?=\.|\s*\Z|\s+[^\sa-zäöü,;:])\.?)*(?=\s|\Z)"
)
_LAST_WORD = re.compile(r"[\w.]*(?:-[^\W\d])?\Z")
_AFTER_AN_ORDINAL = re.compile(
    r"Jahrh|Jh\b|Aufl|(?:\w+uar|März|April|Mai|Ju[nl]i|August|\w+[mo]ber)\b"
)
_WORD = re.compile(r"\w\S*")
_MARKUP = re.compile(
    rf"(?m)^[ \t>]*(?:{ANY_MARK}:|#{{1,6}} |[-+*] )|^[ \t>]+|{ANY_MARK}|\^\[\0*[^\[\]]*\]"
    r"|\[(?P<shown>[^\[\]]*)\](?:\([^()\s]*\)|\{[^{}]*\})|\\(?P<escaped>[^\w\s])"
    r"| ?\{[#.-][^{}]*\}|\*+|(?<!\w)_+|_+(?!\w)|`+|[~^](?=\S)|</?[a-z]+ ?/?>| ?\(\0+\)| ?\0+"
)


def blocks(text: str) -> Iterator[Span]:
    start = None
    for line in re.finditer(r"(?m)^.*$", text):
        is_blank = not line[0].strip()
        is_quote = line[0].lstrip().startswith(">")
        opens = _BLOCK_START.match(line[0]) or (is_quote and not _is_quote(text, start))
        if start is not None and (is_blank or opens or text.startswith("#", start)):
            yield start, line.start() - 1
            start = None
        if start is None and not is_blank:
            start = line.start()
    if start is not None:
        yield start, len(text)


def is_paragraph(text: str, start: int) -> bool:
    """Of the block that begins there."""
    return not (_BLOCK_START.match(text, start) or _is_quote(text, start))


def quotations(text: str, start: int = 0, end: int | None = None) -> Iterator[Span]:
    """The outermost, with their marks."""
    return (
        match.span()
        for match in _QUOTATION.finditer(text, start, len(text) if end is None else end)
    )


def sentences(text: str, start: int, end: int, unbroken: Sequence[Span] = ()) -> Iterator[Span]:
    """Of one block, with its markers blanked. No sentence ends inside an `unbroken` span."""
    for stop in _STOP.finditer(text, start, end):
        following = text[stop.end() : min(end, stop.end() + 20)].lstrip(" \t\n>")
        if any(first < stop.end() < last for first, last in unbroken) or following[:1].islower():
            continue
        if stop[0] == "." and following and _is_abbreviation(text, stop.start(), following):
            continue
        yield start, stop.end()
        start = stop.end()
    if text[start:end].strip():
        yield start, end


def plain(markdown: str) -> str:
    """The words that a reader sees, on one line, less notes and what is blanked."""
    text = _MARKUP.sub(lambda match: match["shown"] or match["escaped"] or "", markdown)
    return " ".join(html.unescape(text).replace("\0", "").split())


def count_words(text: str) -> int:
    return len(_WORD.findall(text))


def _is_quote(text: str, start: int | None) -> bool:
    return start is not None and text[start : start + 8].lstrip().startswith(">")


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

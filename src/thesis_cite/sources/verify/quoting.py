"""A direct quote as it is written: its words, its paragraphs and the pages that it names."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from thesis_cite.bibliography.model import Csl
from thesis_cite.core.languages import LOCATORS
from thesis_cite.markdown.blocks import Block, BlockKind
from thesis_cite.markdown.citations import Citation
from thesis_cite.markdown.prose import count_words, plain, quotations
from thesis_cite.markdown.verbatim import Span, blank
from thesis_cite.sources.fulltext import numbering

#: What counts as a word in a quote's length. In Chinese and Japanese, each sign does.
QUOTED_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_]+(?:['’-]\w+)*")
_FORMULA = re.compile(r"\$(?=\S)[^$]+(?<=\S)\$(?!\d)")
_TEX_DOTS = re.compile(r"\\l?dots\b(?:\{\})?")
_TEX_COMMAND = re.compile(r"\\[a-z]+\{([^{}]*)\}")
_REMARK = (
    r"(?i:\b(?:emphas[ie]s|italics|translat\w+|omitted|hervorh\w*|herv\.|anm\.|übers(?:\.|etz)"
    r"|d(?:\.|e[rs]) ?(?:verf|aut)|i(?:\.|m) ?orig))"
)
# The writer's own words in round brackets, and an ending that fits a word into the sentence.
_ADDED = re.compile(
    rf"\((?=[^()]{{0,80}}{_REMARK})[^()]{{1,120}}\)|(?<=[^\W\d]{{4}})\((?:e?[mnrs]|ed?)\)"
)
_NAME = r"[A-ZÀ-Þ][\w.'’-]*"
_NAMES = rf"{_NAME}(?:,? (?:{_NAME}|\(?\d{{4}}\w?\)?|&|and|und|et al\.?|v[ao]n|der?)){{0,8}}"
_SIGNATURE = re.compile(
    r"\n[ \t>]*(?:—|–|--+)[^\n]{0,120}\Z"
    rf"|(?:\s(?:—|–|--+) ?{_NAMES}|\({_NAMES}\)?|(?<=[.!?])\s{_NAME})[\s.,]*\Z"
)
_CALLOUT = re.compile(r"[\s>]*(?:\[!|#|(\*\*|__)[^*_\n]{1,60}(?:[:.]\1|\1:))")
_MOST_WORDS_OF_A_SIGNATURE = 8
_NEGATION = re.compile(
    r"\b(?:not(?! only)|no|never|neither|none|cannot|\w+n['’]t|hardly|without"
    r"|nicht(?! nur)|nie(?:mals)?|kein(?:e[mnrs]?)?|kaum|ohne|weder)\b"
)
# More is a clause or a sentence, which takes its "not" along.
_MOST_WORDS_OF_A_SHORT_CHANGE = 4
_OPENER = re.compile(r'(?<![^\s(*_])["“„»«](?=\s?[\w\[*_…])')
_MOST_PARAGRAPHS = 8
_LABELS = "|".join(re.escape(label) for column in LOCATORS["page"] for label in column.split())
_NUMBER = r"(?:\d{1,6}|[ivxlc]{1,7})"
_SPAN = (
    rf"({_NUMBER})(?:(?:\s?(?:-+|[‐‑–—−])\s?| to | bis )({_NUMBER}))?"
    r"(?:\s?(ff?|(?:et )?se?qq?)\b\.?)?(?![\w:/]|\.\d)"
)
_AND = r"(?:,? (?:and|und|u\.|sowie|&)|[,+])"
_LOCATOR = re.compile(
    rf"(?i)\{{?(?:(?:{_LABELS})\s*|(?=\d))({_SPAN}(?:{_AND}\s?(?:(?:{_LABELS})\s*)?{_SPAN})*)"
)
_THOUSANDS = re.compile(r"(?<=\b\d)[,.](?=\d{3}\b)")
# "ff." has no end. This many pages are still within it.
_ONWARD = 20
_FIRST_YEAR, _LAST_YEAR = 1500, 2100
_PARTS_OF_WHOLES = ("article-journal", "article-magazine", "chapter", "paper-conference", "review")


class Certainty(IntEnum):
    """Says how surely a quote is meant to be from the cited source."""

    #: Its sentence cites nothing. Nothing about it is an error.
    LOOSE = 0
    #: It is an error only if the source has nearly these words.
    LIKELY = 1
    #: Nothing but the quote can be what the marker stands for.
    FIRM = 2


@dataclass(frozen=True)
class Quote:
    text: str
    start: int
    end: int
    #: The words just before it, which may say that it is a title.
    lead: str = ""
    certainty: Certainty = Certainty.FIRM
    is_block: bool = False
    #: Where to look for it, if it has no marker of its own.
    borrowed: tuple[Citation, ...] = ()


def quoted_words(markdown: str) -> str:
    """Return a quote's plain words. A formula cannot be compared with its print, so it is a gap."""
    text = _TEX_COMMAND.sub(r"\1", _TEX_DOTS.sub("…", _FORMULA.sub("[…]", markdown)))
    return _ADDED.sub(lambda match: f"[{match[0][1:-1]}]", plain(text))


def block_words(markdown: str) -> str:
    """Return a block quote's words up to its marker, without the name of whoever said it."""
    words = quoted_words(markdown)
    start, end = next(quotations(words), (-1, -1))
    if start == 0 and is_short(words[end:]) and not any(quotations(words, end)):
        return words[1 : end - 1]
    text = markdown.rstrip(" \t\n(>^[\0")
    signature = _SIGNATURE.search(text, max(len(text) - 200, 0))
    return quoted_words(text[: signature.start()] if signature else text).strip('"“”„»«')


def changed_negation(quote: str, passage: str) -> str:
    """Return a negation that only the quote has, or only the passage that it was found as."""
    is_marked = re.search(r"\[|…|\. ?\. ?\.", quote)
    if not is_marked or count_words(passage) - count_words(quote) > _MOST_WORDS_OF_A_SHORT_CHANGE:
        return ""
    ours, theirs = (Counter(_NEGATION.findall(text.lower())) for text in (quote, passage))
    return "" if ours.total() == theirs.total() else next(iter((theirs - ours) + (ours - theirs)))


def is_callout(markdown: str) -> bool:
    """Tell whether a block quote is only a note or a definition of the writer's own."""
    return bool(_CALLOUT.match(markdown))


def is_short(text: str) -> bool:
    """Tell whether a text is enough for a name or a remark, but not for a statement."""
    return len(re.findall(r"\w+", text)) <= _MOST_WORDS_OF_A_SIGNATURE


class Running(NamedTuple):
    """A quotation that opens in one paragraph and closes in a later one."""

    #: The quoted words of each paragraph but the last.
    earlier: list[Span]
    #: Those of the last, with the closing mark and a character in place of an opening one.
    last: Span


def running_quotations(text: str, blocks: Sequence[Block]) -> dict[int, Running]:
    """Find the quotations that span paragraphs, by the index of the block that closes each."""
    found = {}
    mark, resume = "", 0
    parts: list[Span] = []
    for index, block in enumerate(blocks):
        start, end = block.span
        is_text = block.kind in (BlockKind.PARAGRAPH, BlockKind.NOTE)
        if not is_text or block.body != block.span or len(parts) == _MOST_PARAGRAPHS:
            parts = []
        if parts:
            # English repeats the opening mark in each paragraph.
            first = start + text.startswith(mark, start)
            opened, closed = next(quotations(mark + text[first:end]), (-1, 0))
            if opened:
                parts.append((first, end))
                continue
            resume = first + closed - 1
            found[index], parts = Running(parts, (first - 1, resume)), []
        first = max(start, resume)
        rest = blank(text[first:end], list(quotations(text[first:end])))
        opener = _OPENER.search(rest)
        # A marker behind an open mark shows that the closing one was forgotten.
        if opener and "\0" not in text[first + opener.end() : end]:
            mark, parts = opener[0], [(first + opener.end(), end)]
    return found


@dataclass(frozen=True)
class Pages:
    written: str
    spans: tuple[range, ...]
    roman: tuple[str, ...] = ()
    #: Without "p.", a number such as 2019 may be something else.
    is_certain: bool = True

    def __contains__(self, printed: str) -> bool:
        if printed.isdecimal():
            return any(int(printed) in span for span in self.spans)
        # Between two roman numbers we do not count.
        return printed.lower() in self.roman or len(self.roman) > 1


def cited_pages(suffix: str) -> Pages | None:
    """Read a locator's pages. Return None for another locator, such as a chapter."""
    text = " ".join(re.sub(r"&nbsp;|\\ |~", " ", suffix).split())
    text = _THOUSANDS.sub("", text)
    if (match := _LOCATOR.match(text)) is None:
        return None
    spans: list[range] = []
    roman: list[str] = []
    for first, last, onward in re.findall(f"(?i){_SPAN}", match[1]):
        if first.isdecimal() and (last or first).isdecimal():
            span = numbering.page_range(f"{first}-{last}") or range(int(first), int(first) + 1)
            spans.append(range(span.start, span.stop + {"": 0, "f": 1}.get(onward, _ONWARD)))
        else:
            roman += filter(None, (first.lower(), last.lower(), onward))
    is_bare = text[0].isdigit()
    is_doubtful = is_bare and (_FIRST_YEAR <= spans[0].start <= _LAST_YEAR if spans else True)
    is_doubtful |= is_bare and bool(re.match(r"\.?\s*\w", text[match.end() :]))  # "2. Aufl."
    return Pages(match[1], tuple(spans), tuple(roman), not is_doubtful)


def page_range(csl: Csl) -> range | None:
    """Return an entry's pages if it gives a range. One number may be an article's ID."""
    span = numbering.page_range(csl.get("page", ""))
    return span if span and len(span) > 1 and csl.get("type") in _PARTS_OF_WHOLES else None

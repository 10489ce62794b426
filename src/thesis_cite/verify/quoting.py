"""A direct quote: which of its words are the source's, and how sure it is whose they are."""

import re
from collections import Counter
from dataclasses import dataclass
from enum import IntEnum

from thesis_cite.editing.markers import Citation
from thesis_cite.manuscript.prose import count_words, plain, quotations


class Bond(IntEnum):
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
    #: The words just before it, which may say that it is a title.
    lead: str = ""
    bond: Bond = Bond.FIRM
    is_block: bool = False
    #: Where to look for it, if it has no marker of its own.
    borrowed: tuple[Citation, ...] = ()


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


def quoted_words(markdown: str) -> str:
    """A formula cannot be compared with its print, so it counts as a gap."""
    text = _TEX_COMMAND.sub(r"\1", _TEX_DOTS.sub("…", _FORMULA.sub("[…]", markdown)))
    return _ADDED.sub(lambda match: f"[{match[0][1:-1]}]", plain(text))


def block_words(markdown: str) -> str:
    """Of a block quote up to its marker, without the name of whoever said it."""
    words = quoted_words(markdown)
    start, end = next(quotations(words), (-1, -1))
    if start == 0 and is_short(words[end:]) and not any(quotations(words, end)):
        return words[1 : end - 1]
    text = markdown.rstrip(" \t\n(>^[\0")
    signature = _SIGNATURE.search(text, max(len(text) - 200, 0))
    return quoted_words(text[: signature.start()] if signature else text).strip('"“”„»«')


def changed_negation(quote: str, passage: str) -> str:
    """One that only the quote has, or only the passage that it was found as."""
    is_marked = re.search(r"\[|…|\. ?\. ?\.", quote)
    if not is_marked or count_words(passage) - count_words(quote) > _MOST_WORDS_OF_A_SHORT_CHANGE:
        return ""
    ours, theirs = (Counter(_NEGATION.findall(text.lower())) for text in (quote, passage))
    return "" if ours.total() == theirs.total() else next(iter((theirs - ours) + (ours - theirs)))


def is_callout(markdown: str) -> bool:
    """A note or a definition of the writer's own, which is only set like a block quote."""
    return bool(_CALLOUT.match(markdown))


def is_short(text: str) -> bool:
    """Enough for a name or a remark, but not for a statement."""
    return len(re.findall(r"\w+", text)) <= _MOST_WORDS_OF_A_SIGNATURE

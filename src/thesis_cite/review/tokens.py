"""The units in which a Word file and the chapters are compared: words, signs and objects.

A text is one list of tokens. A note stands in it where its mark is, between NOTE and END_OF_NOTE.
"""

from thesis_cite.core.regex import regex

SPACE = " "
#: It comes before each paragraph and each cell, but for the first of a note.
BREAK = "\n"
NOTE, END_OF_NOTE, PICTURE, FORMULA, OBJECT = "\ufde0", "\ufde1", "\ufde2", "\ufde3", "\ufde4"

#: What a tracked change does to a token.
INSERTED, DELETED = "+", "-"

# Thai, Lao, Burmese, Khmer, Japanese and Chinese put no space between words.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
    "\U00020000-\U0003ffff"
)
#: Digits are apart from letters, since markup may stand between them, as in `CO~2~`.
LETTERS = regex(rf"[^\W\d_{_UNSPACED}]+")
TOKEN = regex(rf"{LETTERS.pattern}|\d+|\s+|\S")
UNSEEN = str.maketrans("", "", "\xad\u200b\u2060\ufeff")
_QUOTES = dict(zip("“”„«»‘’‚‹›‑", "\"\"\"\"\"'''''-", strict=True))


def as_typed(text: str) -> str:
    """Return a token as the chapters have it, where a build chooses the quotation marks."""
    return _QUOTES.get(text, text)

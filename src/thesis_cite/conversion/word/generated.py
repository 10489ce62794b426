"""Tells what a citation style printed from what the writer typed into the same field."""

import re
from collections.abc import Collection, Iterable, Iterator

from thesis_cite.bibliography.text import fold
from thesis_cite.core.regex import regex

_WORD = regex(r"[^\W\d_]+")
_UNPRINTED = ("abstract", "annote", "keyword")


def vocabulary(*values: object) -> set[str]:
    """Return the words of texts and of records."""
    return {fold(word) for text in _texts(values) for word in _WORD.findall(text)}


def _texts(values: Iterable[object]) -> Iterator[str]:
    for value in values:
        if isinstance(value, dict):
            yield from _texts(each for name, each in value.items() if name not in _UNPRINTED)
        elif isinstance(value, list):
            yield from _texts(value)
        elif isinstance(value, str):
            yield value


def longest_addition(text: str, known: set[str]) -> int:
    """Count the most words in a row that are not known. A style adds few, as in "edited by".

    Short words do not count, since they are initials and abbreviations as often as not.
    """
    longest = length = 0
    for word in _words(text):
        if len(word) > 2:
            length = 0 if fold(word) in known else length + 1
            longest = max(longest, length)
    return longest


def additions(text: str, known: Collection[str]) -> list[str]:
    """Return the words that are not known, and abbreviate none that is."""
    return [w for w in _words(text) if len(w) > 3 and not any(k.startswith(fold(w)) for k in known)]


def _words(text: str) -> list[str]:
    """Return the words outside web addresses."""
    return _WORD.findall(re.sub(r"\w+://\S+", "", text))

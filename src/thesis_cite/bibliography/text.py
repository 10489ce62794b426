"""Text values: cleaning them for print, and folding them for comparison."""

import html
import html.entities
import re
import unicodedata
from collections.abc import Mapping
from typing import Any

from thesis_cite.bibliography.model import FieldError

NOCASE = '<span class="nocase">{}</span>'
SMALL_CAPS = '<span style="font-variant:small-caps;">{}</span>'

# Only with the semicolon: `&copy=1` in a URL is no entity.
_ENTITY = re.compile(r"&(?:[A-Za-z][A-Za-z0-9]{1,30}|#\d{1,7}|#[xX][0-9A-Fa-f]{1,6});")
_BLANK = re.compile("[\x00-\x20\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]+")
_SURROGATE = re.compile("[\ud800-\udfff]")
_FOREIGN_TAG = re.compile(r"<(em|italic|strong|bold|scp|I|B|SUB|SUP)>([^<]*)</\1>")
_CSL_TAG = {"em": "i", "italic": "i", "strong": "b", "bold": "b", "scp": "sc"}
# Unicode does not take these apart into a letter and an accent.
_STROKED = str.maketrans(
    {"ı": "i", "ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "þ": "th", "æ": "ae", "œ": "oe"}
)
_TAG = re.compile(r"</?(?:i|b|sc|sub|sup|span)(?: [^<>]*)?>")


def is_list(value: Any) -> bool:
    return isinstance(value, list | tuple)


def scalar(value: Any) -> str:
    """One line of text. Raises FieldError for a list or a mapping."""
    if is_list(value) or isinstance(value, Mapping):
        raise FieldError("is a list or a mapping, not text")
    text = "" if value is None else str(value)
    # Twice, because some exports escape what was escaped already.
    for _ in range(2):
        text = _ENTITY.sub(
            lambda match: html.entities.html5.get(match[0][1:]) or _numeric(match[0]), text
        )
    text = _BLANK.sub(" ", _SURROGATE.sub("\ufffd", text)).strip()
    return unicodedata.normalize("NFC", text)


def _numeric(entity: str) -> str:
    return html.unescape(entity) if entity[1] == "#" else entity


def rich_text(value: Any) -> str:
    """Like `scalar`, with publishers' tags turned into those of CSL."""

    def rename(match: re.Match[str]) -> str:
        tag = _CSL_TAG.get(match[1], match[1].lower())
        return f"<{tag}>{match[2]}</{tag}>"

    return _FOREIGN_TAG.sub(rename, scalar(value))


def strip_markup(text: str) -> str:
    return _TAG.sub("", text)


def fold(text: str) -> str:
    """Without case, accents, markup, spaces and punctuation. C, C# and C++ stay apart."""
    letters = unicodedata.normalize("NFKD", strip_markup(text).replace("&", "and").casefold())
    return "".join(sign for sign in letters if sign.isalnum() or sign in "+#").translate(_STROKED)

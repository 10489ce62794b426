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
_HTML_TAG = re.compile(
    r"(?i)<(/?)(?:jats:|ce:)?(i|b|sc|su[bp]|inf|em|italic|strong|bold|scp|span|u|underline|a|p|br|tt"
    r"|div|font|small|cite|code|monospace|ext-link|named-content|inline-formula|mml:\w+)"
    r"((?: [^<>]*)?/?)>"
)
_CSL_TAG = {"em": "i", "italic": "i", "strong": "b", "bold": "b", "scp": "sc", "inf": "sub"}
_CSL_TAG |= {name: name for name in _CSL_TAG.values()} | {"sup": "sup"}
_CSL_SPANS = {
    "nocase": NOCASE,
    "small-caps": SMALL_CAPS,
    "nodecor": '<span class="nodecor">{}</span>',
}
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
    # TeX puts an accent on the dotless i, which Unicode does not join with it.
    return unicodedata.normalize("NFC", re.sub("ı(?=[\u0300-\u036f])", "i", text))


def _numeric(entity: str) -> str:
    return html.unescape(entity) if entity[1] == "#" else entity


def with_csl_tags(text: str) -> str:
    """Turn HTML into the tags of CSL, and take out those for which CSL has none.

    A tag without its partner may be what a title is about, as in "The <div> element", and stays.
    """
    parts: list[str] = []
    opened: list[tuple[str, int, str]] = []
    end = 0
    for tag in _HTML_TAG.finditer(text):
        parts.append(text[end : tag.start()])
        name, end = tag[2].lower(), tag.end()
        # `List<B>` is no markup.
        is_markup = tag[1] or tag[3] or (tag[2] in _CSL_TAG and tag[2] != "b")
        parts.append(" " if name == "br" else "" if is_markup else tag[0])
        if not tag[1]:
            opened.append((name, len(parts) - 1, _csl_markup(name, tag[3])))
        elif name in (names := [each[0] for each in opened]):
            depth = len(names) - 1 - names[::-1].index(name)
            _, start, markup = opened[depth]
            parts[start], parts[-1] = markup.split("{}")
            del opened[depth:]
    return re.sub("  +", " ", "".join([*parts, text[end:]])).strip(" ") if parts else text


def _csl_markup(name: str, attributes: str) -> str:
    if name in _CSL_TAG:
        return f"<{_CSL_TAG[name]}>{{}}</{_CSL_TAG[name]}>"
    plain = " {} " if name in ("p", "div") else "{}"
    return next((span for word, span in _CSL_SPANS.items() if word in attributes), plain)


def strip_markup(text: str) -> str:
    return _TAG.sub("", text)


def fold(text: str) -> str:
    """Without case, accents, markup, spaces and punctuation. C, C# and C++ stay apart."""
    letters = unicodedata.normalize("NFKD", strip_markup(text).replace("&", "and").casefold())
    return "".join(sign for sign in letters if sign.isalnum() or sign in "+#").translate(_STROKED)

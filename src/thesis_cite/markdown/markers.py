"""The grammar of citations. The scanner reads files with it, and the compiler pandoc's tree."""

import re
from collections.abc import Container
from itertools import pairwise
from typing import NamedTuple

from thesis_cite.core.regex import regex
from thesis_cite.markdown.kinds import Kind
from thesis_cite.markdown.patterns import ANY_MARK, ID, PANDOC_KEY, nuls, without_addresses
from thesis_cite.markdown.verbatim import Span, blank

SPACE = " \n\xa0"

# Pandoc also reads a few signs that no marker in angle brackets can hold.
_PANDOCS = rf"{PANDOC_KEY}(?:(?:>|<(?!cite_)|[:/]+/){PANDOC_KEY})*"
# It stops short in `@url:https://site.test/a?x=1` and `@doi:10.1016/S0140-6736(20)30183-5`.
_IN_A_DOI = r"[\w.:/#%&+?~=]|-(?!-)|\([\w.:+-]*\)"
_IN_A_URL = rf"{_IN_A_DOI}|(?:--|[,!–])(?=\w)|(?<=/)@"
_REST = r"(?:(?:{})+(?<=[\w/=)]))?"
_IDENTIFIER = (
    rf"(?=(?i:doi):){_PANDOCS}{_REST.format(_IN_A_DOI)}"
    rf"|(?=(?i:url:|https?://)){_PANDOCS}{_REST.format(_IN_A_URL)}"
)
_UNBRACED = rf"(?:{_IDENTIFIER}|{_PANDOCS})"
#: A key that is a DOI or an address, without its `@`.
IDENTIFIER_KEY = regex(_IDENTIFIER)
_URL_KEY = regex(rf"@(?<![^\W_]@)(?<!/@)(?:{_IDENTIFIER}|\{{(?i:url:|http)[^\s{{}}]+\}})")
_NATIVE = rf"@(?<![^\W_]@)(?:\{{(?P<braced>[^\s{{}}]+)\}}|(?P<key>{_UNBRACED}))"
_LOCATOR = r"[ \t]*\n?[ \t]*\[(?!\^)(?P<locator>(?:(?!cite_)[^\[\]@])*)\](?![(\[{])"
#: Our own brackets, whatever they hold.
MARKER = r"<[^<>]*>|\{(?:[^{}]|\{[^{}]*\})*\}"
#: Text that may be a citation, ours or pandoc's. `parse_citation` decides.
CANDIDATE = regex(rf"{MARKER}|\[[^\[\]]*@[^\[\]]*\]|{_NATIVE}(?:{_LOCATOR})?")
#: A key wherever it stands, in a comment or a setting too. The match has no `@` and no braces.
ANY_KEY = regex(
    rf"(?<![^\W_])cite\\?_\d+(?!\d)|(?<=@)(?<![^\W_]@){_UNBRACED}|(?<=@\{{)[^\s{{}}]+(?=\}})"
)

_NATIVE_KEY = regex(_NATIVE)
_NARRATIVE = regex(rf"(?P<written>{_NATIVE})(?:{_LOCATOR})?")
_KEY = regex(rf"(?<![^\s;,\0])(?P<dash>-?)(?P<written>(?P<id>cite_\w+)|{_NATIVE})")
_NO_MARKER = regex(r"\n[ \t]*\n|(?i:cite_MISSING)\b")
_NESTED = regex(r"[<{]\s*-?cite_")
_LEAD_IN = regex(r"(?i)\s*(?:(?:see|also|cf\.|e\.g\.,?|vgl\.|siehe|auch)\s+)*")
_COMPARISON = regex(r"[\s=]|-?\.?\d+\b")
_MISSPELT = regex(r"(?i)\bcite[-: ]{0,2}\d")
# Each of these names further sources. Read as a locator or a suffix, it would lose them.
_SHORTHAND = regex(
    r"(?i)^[-–—/+]|^\.\w|^\s+(?:-{1,3}|[–—]|to|through|bis)\s*$"
    r"|(?:^|[;,&]|\band|\bund|\bto)\s*0\d\d\b"
)
_AFTER_SEMICOLON = regex(rf";\s*({PANDOC_KEY})")
_CONJUNCTION = regex(r"[\s,]*(?:\b(?:and|und|et|y)\s+|&\s+)?$")
_QUOTED = r"""(?:"[^"\n]*"|'[^'\n]*')"""
_ATTRIBUTE = regex(rf"[\w-]+={_QUOTED}")
_ATTRIBUTES = regex(rf"""(?:\{{|<[a-zA-Z])(?:{_QUOTED}|[^{{}}<>"']){{0,300}}[}}>]""")
_NOT_A_KEY = regex(
    rf"\]\((?![<{{]?cite_\d+[>}},;)])[^()\s]*(?: +{_QUOTED}(?=\)))?"
    f"|{ANY_MARK}"
    r"|(?<=[{ ])[#.][\w:.-]+(?=[^{}\n]*\})"
    r"""|(?m:^ {0,3}\[[^\]@]+\]:[ \t]*(?![<{]\s*cite|@)\S+(?=[ \t]*(?:$|["'({])))"""
)


class Item(NamedTuple):
    """One source in a citation. The spans count in the text that was parsed."""

    key: str
    written: Span
    """The key with its `@` and its braces."""
    prefix: Span
    suffix: Span
    mode: str
    """Pandoc's name for it: NormalCitation, SuppressAuthor or AuthorInText."""


def parse_citation(
    text: str, known: Container[str] | None = None, before: str = "", after: str = ""
) -> list[Item]:
    """Return the sources that a `CANDIDATE` cites, or none if it is no well-formed citation.

    `before` and `after` are the text beside it. `known` are the bibliography's keys. Without
    them, any key but a cross-reference is taken for a source's.
    """
    if narrative := text[0] == "@" and _NARRATIVE.fullmatch(text):
        locator = narrative.span("locator") if narrative["locator"] else (len(text), len(text))
        return [Item(_name(narrative), narrative.span("written"), (0, 0), locator, "AuthorInText")]
    # With spaces for its brackets, the body has the offsets of the whole.
    body = f" {without_plain_addresses(text[1:-1])}"
    keys = list(_KEY.finditer(body))
    if not keys or _NO_MARKER.search(body):
        return []
    if text[0] != "[":
        in_word = before[-1:].isalnum() and after[:1].isalnum()
        is_citation = _is_marker(text[0], body, keys, known, in_word)
    elif _is_other_markup(before, after):
        return []
    elif all(map(_NATIVE_KEY.search, body.split(";"))):
        keys = [key for key in keys if not key["id"]]
        return _items(body, keys) if len(keys) == len(_NATIVE_KEY.findall(body)) else []
    else:
        # `[@a; own data]`. Pandoc reads no group where a part between semicolons has no key.
        native = [key for key in keys if not key["id"]]
        is_citation = ";" in body and len(native) == len(_NATIVE_KEY.findall(body))
        is_citation &= any(_is_source(key, known) for key in native)
    return _items(body, keys) if is_citation and not _hides_sources(body, keys, known) else []


def write_key(key: str, *, native: bool) -> str:
    """Return a key as a citation holds it. Only an ID in one of our markers needs no `@`."""
    if not native and ID.fullmatch(key):
        return key
    return f"@{key}" if re.fullmatch(PANDOC_KEY, key) else f"@{{{key}}}"


def without_plain_addresses(text: str) -> str:
    """Return the text with NULs for addresses, but for those that are keys."""
    if "://" not in text:
        return without_addresses(text)
    keys = [match.span() for match in _URL_KEY.finditer(text)]
    rest = without_addresses(blank(text, keys))
    for start, end in keys:
        rest = rest[:start] + text[start:end] + rest[end:]
    return rest


def citable_text(text: str) -> str:
    """Return the text with NULs for what cites nothing: addresses, attributes and note marks."""
    text = without_plain_addresses(text)
    if '="' in text or "='" in text:
        text = _ATTRIBUTES.sub(lambda match: _ATTRIBUTE.sub(nuls, match[0]), text)
    return _NOT_A_KEY.sub(nuls, text)


def divide(text: str, start: int, end: int) -> tuple[int, int]:
    """Return where one source's suffix ends and the next one's prefix starts."""
    if (cut := text.find(";", start, end)) >= 0:
        return cut, cut + 1
    joint = _CONJUNCTION.search(text, start, end)
    if joint and (joint.start() == start or joint[0].strip(SPACE)):
        return joint.start(), end
    cut = text.rfind(",", start, end)
    # After a comma, a number is the locator of the key before it.
    if re.search(r"\d", text[max(cut, start) : end]):
        return end, end
    return (cut, cut + 1) if cut >= 0 else (start, start)


def _name(key: re.Match[str]) -> str:
    return key["braced"] or (key["key"] or "").replace("–", "--") or key["id"]


def _is_source(key: re.Match[str], known: Container[str] | None) -> bool:
    return not Kind.of_label(_name(key)) if known is None else _name(key) in known


def _is_other_markup(before: str, after: str) -> bool:
    """Return whether square brackets are those of an inline note, a link or a span."""
    opens_note = before.endswith("^") and not re.search(r"\^[^\s^\[]+\^$", before)
    return opens_note or bool(re.match(r"\(|\{[.#]", after))


def _is_marker(
    opener: str, body: str, keys: list[re.Match[str]], known: Container[str] | None, in_word: bool
) -> bool:
    """Return whether our brackets are a citation, and not "n<N, as @smith has it, so m>M"."""
    if _NESTED.search(body) or not any(
        ID.fullmatch(_name(k)) or _is_source(k, known) for k in keys
    ):
        return False
    lead = body[1 : keys[0].start()]
    if _LEAD_IN.fullmatch(lead):
        return True
    if not any(key["id"] for key in keys):
        return False
    return opener == "{" or not (in_word or _COMPARISON.match(lead))


def _hides_sources(body: str, keys: list[re.Match[str]], known: Container[str] | None) -> bool:
    """Return whether the words around the keys name sources too, as in `<cite_001-003>`."""
    ends = [*(key.start() for key in keys[1:]), len(body)]
    tails = [body[key.end() : end] for key, end in zip(keys, ends, strict=True)]
    tails = [tail for tail in tails if tail not in ("", "; ")]
    words = (word for tail in tails for word in _AFTER_SEMICOLON.findall(tail))
    return (
        any(map(_SHORTHAND.search, tails))
        or any(map(_MISSPELT.search, [body[: keys[0].start()], *tails]))
        or (known is not None and any(word in known for word in words))
    )


def _items(body: str, keys: list[re.Match[str]]) -> list[Item]:
    cuts = [divide(body, left.end(), right.start()) for left, right in pairwise(keys)]
    starts = [0, *(start for _, start in cuts)]
    ends = [*(end for end, _ in cuts), len(body.rstrip(SPACE + ";,"))]
    items = []
    for key, start, end in zip(keys, starts, ends, strict=True):
        lead = body[start : key.start()].lstrip(SPACE)
        start = key.start() - len(lead)
        prefix = start, start + len(lead.rstrip(SPACE))
        suffix = key.end(), key.end() + len(body[key.end() : end].rstrip(SPACE))
        mode = "SuppressAuthor" if key["dash"] else "NormalCitation"
        items.append(Item(_name(key), key.span("written"), prefix, suffix, mode))
    return items

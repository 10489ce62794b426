"""The citations of a chapter as they are written, for commands that read or change them there."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from thesis_cite.markdown.patterns import ANY_MARK, MISSING, PANDOC_KEY, without_addresses
from thesis_cite.markdown.prose import count_words, plain
from thesis_cite.markdown.syntax import Syntax
from thesis_cite.markdown.verbatim import blank

_NOT_A_KEY = re.compile(
    r"""\]\((?![<{]?cite_\d+[>},;)])[^()\s]*|(?<![\w-])[\w-]+=(?:"[^"\n]*"|'[^'\n]*')"""
    f"|{ANY_MARK}"
    r"""|(?<=[{ ])[#.][\w:.-]+(?=[^{}\n]*\})"""
    r"|(?m:^ {0,3}\[[^\]]+\]:[ \t]*(?![<{]\s*cite)\S+)"
)


def citable_text(text: str) -> str:
    return _NOT_A_KEY.sub(lambda match: "\0" * len(match[0]), without_addresses(text))


SPACE = " \n\xa0"
_CONJUNCTION = re.compile(r"[\s,]*(?:\b(?:and|und|et|y)\s+|&\s+)?$")


def divide(text: str, start: int, end: int) -> tuple[int, int]:
    """Where one citation's suffix ends and the next one's prefix starts."""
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


MARKER = r"<[^<>]*>|\{(?:[^{}]|\{[^{}]*\})*\}"
CANDIDATE_OR_NATIVE = re.compile(rf"{MARKER}|\[[^\[\]]*@[^\[\]]*\]|(?<![\w@/])@{PANDOC_KEY}")
KEY = re.compile(
    r"(?<![^\s;,])(?P<dash>-?)(?:@?(?P<id>cite_\w+)|@(?P<brace>\{)?"
    rf"(?P<key>(?(brace)[^\s{{}}]+|{PANDOC_KEY}))(?(brace)\}}))"
)


# The citations of a chapter as they are written, for commands that read or change them there.

_BLANK_LINE = re.compile(r"\n[ \t]*\n")
_NESTED = re.compile(r"[<{]\s*-?cite_")
_NARRATIVE_LOCATOR = re.compile(r" ?\[(?!\^)([^\[\]@]*)\](?![(\[{])")
_BLOCK_QUOTE = re.compile(r"(?m)^[ \t]*(?:(?:[-+*:]|\d+[.)]|\[\^[^\]\s]+\]:)[ \t]+)*>.*(?:\n.+)*")
_QUOTE_SIGNS = re.compile(r"(?<=\n)[ \t]*>[ \t>]*")
_NOT_A_LEAD = re.compile(r"[\s=]|-?\.?\d+\b")


@dataclass(frozen=True)
class Citation:
    """One source in a marker. Offsets count in the chapter; the key's do not include `@`."""

    key: str
    key_start: int
    key_end: int
    start: int
    end: int
    prefix: str = ""
    suffix: str = ""


@dataclass(frozen=True)
class Marker:
    start: int
    end: int
    citations: tuple[Citation, ...]
    narrative: bool = False


def find_markers(chapter: Syntax) -> list[Marker]:
    """In order, whether or not their keys are known. Code, comments and links hold none."""
    return list(markers_in(citable_text(unquoted(chapter.visible)), unquoted(chapter.text)))


def unquoted(text: str) -> str:
    """With spaces for the `>` that continues a block quote, which closes no marker."""

    def blanked(quote: re.Match[str]) -> str:
        return _QUOTE_SIGNS.sub(lambda signs: " " * len(signs[0]), quote[0])

    return _BLOCK_QUOTE.sub(blanked, text)


def markers_in(citable: str, text: str) -> Iterator[Marker]:
    """`citable` is `text` with everything blanked that cannot hold a key."""
    # An escaped underscore is the same key. The filler keeps the offsets.
    citable = citable.replace("cite\\_", "cite__")
    position = 0
    while match := CANDIDATE_OR_NATIVE.search(citable, position):
        marker = _narrative(match, text) if match[0][0] == "@" else _bracketed(match, text)
        if marker:
            yield marker
        position = marker.end if marker else match.start() + 1


def _narrative(match: re.Match[str], text: str) -> Marker | None:
    start, end = match.span()
    if text.endswith("\\", 0, start):
        return None
    locator = _NARRATIVE_LOCATOR.match(text, end)
    last, suffix = (locator.end(), locator[1]) if locator else (end, "")
    citation = Citation(_key(text, start + 1, end), start + 1, end, start, last, "", suffix)
    return Marker(start, last, (citation,), narrative=True)


def _bracketed(match: re.Match[str], text: str) -> Marker | None:
    first, body = match.start() + 1, match[0][1:-1]
    keys = list(KEY.finditer(body))
    if not keys or _BLANK_LINE.search(body) or _NESTED.search(body):
        return None
    if match[0][0] == "[":
        is_meant = all("@" in key[0] for key in keys) and not text.startswith("(", match.end())
    else:
        lead = body[: keys[0].start()]
        is_meant = any(key["id"] for key in keys) or not lead.strip()
        is_meant &= not (lead.strip() and match[0][0] == "<" and _NOT_A_LEAD.match(lead))
    if not is_meant or any((key["id"] or "").lower() == "cite_missing" for key in keys):
        return None
    cuts = [divide(body, left.end(), right.start()) for left, right in pairwise(keys)]
    starts, ends = [0, *(start for _, start in cuts)], [*(end for end, _ in cuts), len(body)]
    citations = []
    for key, start, end in zip(keys, starts, ends, strict=True):
        key_start, key_end = (first + offset for offset in key.span("id" if key["id"] else "key"))
        prefix = text[first + start : first + key.start()].lstrip()
        suffix = text[key_end : first + end].rstrip()
        span = first + key.start() - len(prefix), key_end + len(suffix)
        name = _key(text, key_start, key_end)
        citations.append(Citation(name, key_start, key_end, *span, prefix, suffix.lstrip(", ")))
    return Marker(*match.span(), tuple(citations))


def _key(text: str, start: int, end: int) -> str:
    return text[start:end].replace("\\", "")


# A chapter's own words, without its citations.


def prose_of(chapter: Syntax) -> str:
    """With its markers blanked."""
    markers = [(marker.start, marker.end) for marker in find_markers(chapter)]
    return blank(chapter.prose, [*markers, *(m.span() for m in MISSING.finditer(chapter.prose))])


def words_of(chapter: Syntax) -> int:
    return count_words(plain(prose_of(chapter)))

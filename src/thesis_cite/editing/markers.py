"""The citations of a chapter as they are written, for commands that read or change them there."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from thesis_cite.gate.locating import citable_text
from thesis_cite.manuscript.chapter import Chapter
from thesis_cite.passes.groups import divide
from thesis_cite.passes.markers import CANDIDATE_OR_NATIVE, KEY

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


def find_markers(chapter: Chapter) -> list[Marker]:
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

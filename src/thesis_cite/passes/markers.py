"""Markers such as `<see cite_001, p. 12>` become the Cite elements that pandoc makes of `[@…]`."""

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass
from itertools import pairwise

import panflute as pf

from thesis_cite.manuscript.keys import ID, PANDOC_KEY, without_addresses
from thesis_cite.passes.flat import Flat, Replacement
from thesis_cite.passes.tree import Element, Inlines, inline_lists, plain_text

_BRACED = r"\{(?:[^{}]|\{[^{}]*\})*\}"
# Where a reader has no citations (gfm, docx), pandoc's own syntax arrives as text too.
_CANDIDATE = re.compile(rf"<[^<>]*>|{_BRACED}|\[[^\[\]]*@[^\[\]]*\]|(?<![\w@])@{ID.pattern}\b")
_KEY = re.compile(rf"(?<![^\s;,])(?P<dash>-?)(?:@?(?P<id>cite_\w+)|@(?P<key>{PANDOC_KEY}))")
_HTML_TAG = re.compile(r"""<[^\s<>]+(?:\s+[\w:-]+)*\s+[\w:-]+\s*=|</|<!|.*\n\s*\n""", re.DOTALL)
# `cite_001-003` and `cite_001, 002` name several sources; as locators they would cite only one.
_SHORTHAND = re.compile(r"[-–—/+]|\.\w|\s*[,;]?\s*0\d\d\b|\s+[-–—]\s*$")
_CONJUNCTION = re.compile(r"[\s,]*(?:(?:and|und|et|y|&)\s+)?")
_SPACE = " \n\xa0"


@dataclass
class _Marker:
    start: int
    end: int
    citations: list[Element]

    @property
    def joinable(self) -> bool:
        return all(c.mode == "NormalCitation" and not c.prefix.list for c in self.citations)


def convert_markers(doc: pf.Doc, known: Container[str]) -> None:
    """What is not a well-formed marker stays as it is, for `leftovers` to report."""
    for inlines, parents in inline_lists(doc):
        if is_autolink(parents[-1]) or not any(map(_may_cite, inlines.list)):
            continue
        flat = Flat(inlines.list, marker_text)
        if markers := list(_join_neighbours(flat, _markers(flat, known))):
            inlines.list = flat.replace(_replacement(flat, marker) for marker in markers)


def restore_addresses(doc: pf.Doc) -> None:
    """Pandoc takes the `@name` in `https://host/@name` for a citation."""
    for inlines, _ in inline_lists(doc):
        for index, (before, cite) in enumerate(pairwise(inlines.list), 1):
            if isinstance(cite, pf.Cite) and isinstance(before, pf.Str):
                written = plain_text([cite])
                if without_addresses(before.text + written[:1]).endswith("\0"):
                    inlines.list[index] = pf.Str(written)


def is_marker(cite: Element) -> bool:
    """Whether a Cite was written in our syntax rather than pandoc's."""
    return plain_text(cite.content.list[:1]).startswith(("<", "{"))


def is_autolink(element: Element) -> bool:
    return isinstance(element, pf.Link) and (
        not {"uri", "email"}.isdisjoint(element.classes)
        or plain_text(element.content.list) == element.url
    )


def marker_text(inline: Element) -> str | None:
    """Pandoc reads `<cite_001>` and `<see cite_001>` as HTML tags."""
    if isinstance(inline, pf.RawInline) and inline.format == "html":
        text: str = inline.text.replace("\\_", "_")
        if re.search(r"(?i)cite[-_ :]*\d|cite_", text) and not _HTML_TAG.match(text):
            return re.sub(r"[ \t]+", " ", re.sub(r"[ \t]*\n[ \t]*", "\n", text))
    return None


def _may_cite(inline: Element) -> bool:
    if isinstance(inline, pf.Str | pf.RawInline):
        return "cite" in inline.text or "@" in inline.text
    return isinstance(inline, pf.Cite)


def _markers(flat: Flat, known: Container[str]) -> Iterator[_Marker]:
    text = without_addresses(flat.text)
    position = 0
    while match := _CANDIDATE.search(text, position):
        start, end = match.span()
        if match[0].startswith("@"):
            citations = [pf.Citation(match[0][1:], "AuthorInText")]
        elif len(nested := list(re.finditer(r"[<{]\s*-?cite_", match[0][1:]))) > 0:
            position = start + 1 + nested[0].start()
            continue
        else:
            body = Flat(flat.slice(start + 1, end - 1), _cite_text)
            citations = _citations(body, known, native=match[0].startswith("["))
        if citations:
            yield _Marker(start, end, citations)
        position = end if citations else start + 1


def _cite_text(inline: Element) -> str | None:
    return plain_text([inline]) if isinstance(inline, pf.Cite) else None


def _citations(body: Flat, known: Container[str], native: bool) -> list[Element]:
    """Nothing unless the whole body is well formed."""
    keys = list(_KEY.finditer(without_addresses(body.text)))
    ids = [key["id"] for key in keys if key["id"]]
    if not all(ID.fullmatch(name) or name in known for name in ids):
        return []
    if native:
        if not all("@" in key[0] for key in keys) or not (ids or _any_known(keys, known)):
            return []
    elif not (ids or _any_known(keys, known)) or _is_comparison(body.text[: keys[0].start()]):
        return []

    prefixes, suffixes = [(0, keys[0].start())], []
    for left, right in pairwise(keys):
        suffix_end, prefix_start = _divide(body.text, left.end(), right.start())
        suffixes.append((left.end(), suffix_end))
        prefixes.append((prefix_start, right.start()))
    suffixes.append((keys[-1].end(), len(body.text.rstrip(_SPACE + ";,"))))
    tails = [body.text[a.end() : b.start()] for a, b in pairwise(keys)]
    if any(_SHORTHAND.match(tail) for tail in [*tails, body.text[keys[-1].end() :]]):
        return []
    return [
        pf.Citation(
            key["id"] or key["key"],
            "SuppressAuthor" if key["dash"] else "NormalCitation",
            _trimmed(body, *prefix, left=True),
            _trimmed(body, *suffix, left=False),
        )
        for key, prefix, suffix in zip(keys, prefixes, suffixes, strict=True)
    ]


def _any_known(keys: list[re.Match[str]], known: Container[str]) -> bool:
    return any(key["key"] in known for key in keys if key["key"])


def _is_comparison(prefix: str) -> bool:
    """In "p<0.05, as cite_001 has it, and n>30" the signs are no marker."""
    return bool(re.match(r"[\d=.]|\s+\S", prefix))


def _divide(text: str, start: int, end: int) -> tuple[int, int]:
    """Where one citation's suffix ends and the next one's prefix starts."""
    if _CONJUNCTION.fullmatch(text, start, end):
        return start, end
    cut = text.find(";", start, end)
    cut = cut if cut >= 0 else text.rfind(",", start, end)
    # After a comma, a number is the locator of the key before it.
    if cut < 0 or (text[cut] == "," and re.search(r"\d", text[cut:end])):
        return end, end
    return cut, cut + 1


def _trimmed(body: Flat, start: int, end: int, *, left: bool) -> Inlines:
    text = body.text[start:end]
    end = start + len(text.rstrip(_SPACE))
    start += len(text) - len(text.lstrip(_SPACE)) if left else 0
    return body.slice(start, end) if start < end else []


def _join_neighbours(flat: Flat, markers: Iterator[_Marker]) -> Iterator[_Marker]:
    held = None
    for marker in markers:
        if (
            held
            and held.joinable
            and marker.joinable
            and not flat.text[held.end : marker.start].strip(_SPACE)
            and flat.text[held.start] in "<{"
            and flat.text[marker.start] in "<{"
        ):
            held = _Marker(held.start, marker.end, held.citations + marker.citations)
            continue
        if held:
            yield held
        held = marker
    if held:
        yield held


def _replacement(flat: Flat, marker: _Marker) -> Replacement:
    cite = pf.Cite(pf.Str(flat.plain(marker.start, marker.end)), citations=marker.citations)
    # Pandoc puts a no-break space after an abbreviation such as "et al.", but not before a Cite.
    if flat.text.endswith(".\xa0", 0, marker.start):
        return marker.start - 1, marker.end, [pf.Space(), cite]
    return marker.start, marker.end, [cite]

"""Markers such as `<see cite_001, p. 12>` become the Cite elements that pandoc makes of `[@…]`."""

import re
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise, product

import panflute as pf

from thesis_cite.markdown.markers import CANDIDATE_OR_NATIVE, KEY, MARKER, SPACE, divide
from thesis_cite.markdown.patterns import ID, PANDOC_KEY, reference_kind, without_addresses
from thesis_cite.markdown.tree import (
    Element,
    Flat,
    Inlines,
    Replacement,
    inline_lists,
    plain_text,
    rewrite,
)


def trimmed(flat: Flat, start: int, end: int, *, left: bool) -> Inlines:
    text = flat.text[start:end]
    end = start + len(text.rstrip(SPACE))
    start += len(text) - len(text.lstrip(SPACE)) if left else 0
    return flat.slice(start, end) if start < end else []


def untangle_groups(doc: pf.Doc, is_reference: Callable[[str], object]) -> None:
    """In `[@a, @b]` pandoc takes b for a's suffix, and then prints b alone.

    A cross-reference among sources becomes a remark beside one of them. Only those that open the
    group without a prefix get a Cite of their own: "Figure 1 (Smith, 2020)".
    """

    def is_source(inline: Element) -> bool:
        return isinstance(inline, pf.Cite) and not is_reference(inline.citations.list[0].id)

    def untangle(cite: Element) -> Inlines | None:
        # A reference may be a source's suffix, as in `[@a, see @fig:x]`, but not a reference's.
        citations = [
            new
            for old in cite.citations.list
            for new in _hoisted(old, _is_cite if is_reference(old.id) else is_source)
        ]
        if len({bool(is_reference(citation.id)) for citation in citations}) == 1:
            cite.citations.list = citations
            return None
        sources: list[Element] = []
        opening: Inlines = []
        for are_references, group in groupby(citations, lambda c: bool(is_reference(c.id))):
            run = list(group)
            if not are_references:
                sources += run
                continue
            references = pf.Cite(*cite.content.list, citations=run)
            references.origin = cite.origin
            if sources:
                sources[-1].suffix = [*sources[-1].suffix.list, pf.Str("; "), references]
            else:
                opening = [references]
        cite.citations.list = sources
        if opening and citations[0].prefix.list:
            prefix = sources[0].prefix.list
            sources[0].prefix = [*opening, pf.Str(";"), *[pf.Space()] * bool(prefix), *prefix]
            return None
        return [*opening, *[pf.Space()] * bool(opening), cite]

    rewrite(doc, pf.Cite, untangle)


def lift_references(doc: pf.Doc) -> None:
    """Move cross-references that are left to another filter behind the citation that holds them.

    Quarto does not look for them in there, and citeproc would print them instead of the source.
    """

    def lift(cite: Element) -> Inlines | None:
        lifted: Inlines = []
        for citation, side in product(cite.citations.list, ("prefix", "suffix")):
            if any(map(_is_cite, inlines := getattr(citation, side).list)):
                flat = Flat(inlines)
                first = next(offset for offset, node in flat.nodes.items() if _is_cite(node))
                cut = max(flat.text.rfind(sign, 0, first) for sign in ";,") * (side == "suffix")
                setattr(citation, side, flat.slice(0, max(cut, 0)))
                start = cut + 1 if side == "suffix" else 0
                remark = trimmed(flat, start, len(flat.text.rstrip(";,")), left=True)
                lifted += [pf.Space(), pf.Str("("), *remark, pf.Str(")")]
        return [cite, *lifted] if lifted else None

    rewrite(doc, pf.Cite, lift)


def drop_repeats(cite: Element) -> None:
    """`<cite_001><cite_001>` would print "(Smith, 2020, 2020)"."""
    bare: set[str] = set()
    kept = []
    for citation in cite.citations.list:
        is_bare = citation.mode == "NormalCitation" and not (citation.prefix or citation.suffix)
        if not (is_bare and citation.id in bare):
            kept.append(citation)
        bare.update([citation.id] * is_bare)
    cite.citations.list = kept


def _is_cite(inline: Element) -> bool:
    return isinstance(inline, pf.Cite)


def _hoisted(citation: Element, is_member: Callable[[Element], bool]) -> Iterator[Element]:
    prefix, suffix = citation.prefix.list, citation.suffix.list
    if not any(map(is_member, prefix + suffix)):
        yield citation
        return
    citation.prefix, citation.suffix = [], []
    own = pf.Cite(citations=[citation])
    flat = Flat([*prefix, *[pf.Space()] * bool(prefix), own, *suffix])
    offsets = [offset for offset, node in flat.nodes.items() if node is own or is_member(node)]
    prefix_start = 0
    for offset, following in zip(offsets, [*offsets[1:], None], strict=True):
        members = flat.nodes[offset].citations.list
        lead = trimmed(flat, prefix_start, offset, left=True)
        space = [pf.Space()] * bool(lead and members[0].prefix.list)
        members[0].prefix = [*lead, *space, *members[0].prefix.list]
        end = len(flat.text)
        end, prefix_start = (
            (end, end) if following is None else divide(flat.text, offset + 1, following)
        )
        members[-1].suffix = [*members[-1].suffix.list, *trimmed(flat, offset + 1, end, left=False)]
        if flat.nodes[offset] is not own and members[0].mode == "AuthorInText":
            members[0].mode = "NormalCitation"
        yield from members


# Markers such as `<see cite_001, p. 12>` become the Cite elements that pandoc makes of `[@…]`.

_CANDIDATE = re.compile(MARKER)
_BRACKETS = re.compile(r"\[[^\[\];]*;[^\[\]]*\]")
_HTML_TAG = re.compile(r"""<[^\s<>]+(?:\s+[\w:-]+)*\s+[\w:-]+\s*=|</|<!|.*\n\s*\n""", re.DOTALL)
# Each of these names further sources. Read as a locator or a suffix, it would lose them.
_SHORTHAND = re.compile(
    r"(?i)^[-–—/+]|^\.\w|^\s+(?:[-–—]|to|through|bis)\s*$|\bcite[-: ]{0,2}\d"
    r"|(?:^|[;,&]|\band|\bund|\bto)\s*0\d\d\b"
)
_LEAD_IN = re.compile(r"(?i)\s*(?:(?:see|also|cf\.|e\.g\.,?|vgl\.|siehe|auch)\s+)*")
_REST_OF_PARENTHESES = re.compile(rf"(?:[,;]?\s*(?:{MARKER}))+\)")


@dataclass
class _Marker:
    start: int
    end: int
    citations: list[Element]

    @property
    def joinable(self) -> bool:
        return all(c.mode == "NormalCitation" and not c.prefix.list for c in self.citations)


def convert_markers(doc: pf.Doc, known: Container[str], *, native_too: bool = False) -> None:
    """What is not a well-formed marker stays as it is, for `leftovers` to report.

    `native_too` is for readers without citations (gfm, docx), which leave `[@key]` as text.
    """
    pattern = CANDIDATE_OR_NATIVE if native_too else _CANDIDATE
    for inlines, parents in inline_lists(doc):
        if is_autolink(parents[-1]) or not any(map(_may_cite, inlines.list)):
            continue
        flat = Flat(inlines.list, marker_text)
        markers = list(_join_neighbours(flat.text, _markers(flat, pattern, known)))
        if markers := [*markers, *_broken_groups(flat, known)]:
            inlines.list = flat.replace(_replacement(flat, marker) for marker in markers)


def restore_addresses(doc: pf.Doc, known: Container[str]) -> None:
    """Pandoc takes the `@name` of `https://host/@name` and of `[@name](url)` for a citation."""
    for inlines, parents in inline_lists(doc):
        for index, cite in enumerate(items := inlines.list):
            if not isinstance(cite, pf.Cite) or not (written := plain_text([cite])).startswith("@"):
                continue
            key = cite.citations.list[0].id
            is_handle = isinstance(parents[-1], pf.Link) and len(items) == 1
            is_handle &= not (key in known or key.startswith("cite_") or reference_kind(key, ()))
            before = items[index - 1].text if index and isinstance(items[index - 1], pf.Str) else ""
            if is_handle or without_addresses(before + "@").endswith("\0"):
                items[index] = pf.Str(written)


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


def _markers(flat: Flat, pattern: re.Pattern[str], known: Container[str]) -> Iterator[_Marker]:
    text = without_addresses(flat.text)
    position = 0
    while match := pattern.search(text, position):
        start, end = match.span()
        if match[0].startswith("@"):
            key = match[0][1:]
            is_key = ID.fullmatch(key) or key in known or reference_kind(key, ())
            citations = [pf.Citation(key, "AuthorInText")] if is_key else []
            for citation in citations:
                citation.origin = flat.origin(start, end)
        elif nested := re.search(r"[<{]\s*-?cite_", match[0][1:]):
            position = start + 1 + nested.start()
            continue
        else:
            body = Flat(flat.slice(start + 1, end - 1), _cite_text)
            keys = list(KEY.finditer(without_addresses(body.text)))
            is_meant = bool(keys) and _is_meant(
                text, match, body.text[: keys[0].start()], keys, known
            )
            citations = _citations(body, keys, known) if is_meant else []
        if citations:
            yield _Marker(start, end, citations)
        position = end if citations else start + 1


def _broken_groups(flat: Flat, known: Container[str]) -> Iterator[_Marker]:
    """Find `[@a; own data]`. Pandoc reads no group where a part between semicolons has no key."""
    for match in _BRACKETS.finditer(flat.text) if flat.nodes else ():
        start, end = match.span()
        cites = [n for i, n in flat.nodes.items() if start < i < end and isinstance(n, pf.Cite)]
        if any(plain_text([cite]).startswith("[") for cite in cites):
            continue
        if any(cite.citations.list[0].id in known for cite in cites):
            body = Flat(flat.slice(start + 1, end - 1), _cite_text)
            keys = list(KEY.finditer(without_addresses(body.text)))
            is_whole = sum("@" in key[0] for key in keys) == len(cites)
            if is_whole and (citations := _citations(body, keys, known)):
                yield _Marker(start, end, citations)


def _cite_text(inline: Element) -> str | None:
    """Return a Cite as it was written. Pandoc's copy of that lacks a dash and braces."""
    if not isinstance(inline, pf.Cite):
        return None
    text, first = plain_text([inline]), inline.citations.list[0]
    if not text.startswith("@"):
        return text
    key = first.id if re.fullmatch(PANDOC_KEY, first.id) else f"{{{first.id}}}"
    dash = "-" if first.mode == "SuppressAuthor" else ""
    return f"{dash}@{key}{text[1 + len(first.id) :]}"


def _is_meant(
    text: str, match: re.Match[str], prefix: str, keys: list[re.Match[str]], known: Container[str]
) -> bool:
    """Whether brackets around keys are a citation, and not "n<N, as @smith has it, so m>M"."""
    if match[0].startswith("["):
        return all("@" in key[0] for key in keys)
    names = (key["id"] or key["key"] for key in keys)
    if not any(ID.fullmatch(name) or name in known for name in names):
        return False
    if _LEAD_IN.fullmatch(prefix):
        return True
    if all("@" in key[0] for key in keys):
        return False
    inside_words = text[match.start() - 1 : match.start()].isalnum() and (
        text[match.end() : match.end() + 1].isalnum()
    )
    return match[0][0] == "{" or not (inside_words or re.match(r"[\s=]|-?\.?\d+\b", prefix))


def _citations(body: Flat, keys: list[re.Match[str]], known: Container[str]) -> list[Element]:
    """Nothing unless the whole body is well formed."""
    text = body.text
    tails = [text[a.end() : b.start()] for a, b in pairwise(keys)] + [text[keys[-1].end() :]]
    strays = (word for tail in tails for word in re.findall(rf";\s*({PANDOC_KEY})", tail))
    if any(map(_SHORTHAND.search, tails)) or any(word in known for word in strays):
        return []
    if re.search(r"(?i)\bcite[-: ]{0,2}\d", text[: keys[0].start()]):
        return []
    cuts = [divide(text, left.end(), right.start()) for left, right in pairwise(keys)]
    prefix_starts = [0, *(prefix_start for _, prefix_start in cuts)]
    suffix_ends = [*(suffix_end for suffix_end, _ in cuts), len(text.rstrip(SPACE + ";,"))]
    citations = [
        pf.Citation(
            key["id"] or key["key"],
            "SuppressAuthor" if key["dash"] else "NormalCitation",
            trimmed(body, prefix_start, key.start(), left=True),
            trimmed(body, key.end(), suffix_end, left=False),
        )
        for key, prefix_start, suffix_end in zip(keys, prefix_starts, suffix_ends, strict=True)
    ]
    for citation, key in zip(citations, keys, strict=True):
        citation.origin = body.origin(key.end("dash"), key.end())
    return citations


def _join_neighbours(text: str, markers: Iterator[_Marker]) -> Iterator[_Marker]:
    held = None
    for marker in markers:
        if held and held.joinable and marker.joinable and _are_neighbours(text, held, marker):
            held = _Marker(held.start, marker.end, held.citations + marker.citations)
            continue
        if held:
            yield held
        held = marker
    if held:
        yield held


def _are_neighbours(text: str, first: _Marker, second: _Marker) -> bool:
    if not (text[first.start] in "<{" and text[second.start] in "<{"):
        return False
    enclosed = text.endswith("(", 0, first.start) and _REST_OF_PARENTHESES.match(text, first.end)
    return bool(enclosed) or not text[first.end : second.start].strip(SPACE)


def _replacement(flat: Flat, marker: _Marker) -> Replacement:
    cite = pf.Cite(pf.Str(flat.plain(marker.start, marker.end)), citations=marker.citations)
    cite.origin = flat.origin(marker.start, marker.end)
    # Pandoc puts a no-break space after an abbreviation such as "et al.", but not before a Cite.
    if flat.text.endswith(".\xa0", 0, marker.start):
        return marker.start - 1, marker.end, [pf.Space(), cite]
    return marker.start, marker.end, [cite]

"""Markers such as `<see cite_001, p. 12>` become the Cite elements that pandoc makes of `[@…]`."""

import re
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass
from itertools import groupby, product, takewhile

import panflute as pf

from thesis_cite.compiler.passes.tex_citations import convert_command, is_tex_citation
from thesis_cite.core.regex import regex
from thesis_cite.markdown.markers import (
    CANDIDATE,
    IDENTIFIER_KEY,
    MARKER,
    SPACE,
    divide,
    parse_citation,
    without_plain_addresses,
    write_key,
)
from thesis_cite.markdown.patterns import ID, reference_kind, without_addresses
from thesis_cite.markdown.tree import (
    Element,
    Flat,
    Inlines,
    Replacement,
    children,
    holds,
    inline_lists,
    lists,
    plain_text,
    rewrite,
)

# Where the reader knows citations, square brackets are ours only around a remark: `[@a; own data]`.
_CANDIDATE = regex(rf"{MARKER}|\[[^\[\];]*;[^\[\]]*\]")
_HTML_TAG = regex(r"""<[^\s<>]+(?:\s+[\w:-]+)*\s+[\w:-]+\s*=|</|<!|.*\n\s*\n""", re.DOTALL)
_LOCATOR = regex(r"\s?\[(?!\^)([^\[\]@]*)\]")
_REST_OF_PARENTHESES = regex(rf"(?:[,;]?\s*(?:{MARKER}))+\)")


def trimmed(flat: Flat, start: int, end: int, *, left: bool) -> Inlines:
    text = flat.text[start:end]
    end = start + len(text.rstrip(SPACE))
    start += len(text) - len(text.lstrip(SPACE)) if left else 0
    return flat.slice(start, end) if start < end else []


def untangle_groups(doc: pf.Doc, is_reference: Callable[[str], object]) -> None:
    """Make one group of `[@a, @b]`. Pandoc takes b for a's suffix, and then prints b alone.

    A cross-reference among sources becomes a remark beside one of them. Only those that open the
    group without a prefix get a Cite of their own: "Figure 1 (Smith, 2020)".
    """

    def is_source(inline: Element) -> bool:
        return isinstance(inline, pf.Cite) and not is_reference(inline.citations.list[0].id)

    def untangle(cite: pf.Cite) -> Inlines | None:
        if len(cite.citations.list) == 1 and not holds(cite.citations.list[0], pf.Cite):
            return None
        # A reference may be a source's suffix, as in `[@a, see @fig:x]`, but not a reference's.
        citations = [
            new
            for old in cite.citations.list
            for new in _hoisted(old, _is_cite if is_reference(old.id) else is_source)
        ]
        if len({bool(is_reference(citation.id)) for citation in citations}) == 1:
            cite.citations.list = citations
            return None
        sources: list[pf.Citation] = []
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

    def lift(cite: pf.Cite) -> Inlines | None:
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


def drop_repeats(cite: pf.Cite) -> None:
    """Drop a source that a group names twice, which would print as "(Smith, 2020, 2020)"."""
    if len(cite.citations.list) == 1:
        return
    bare: set[str] = set()
    kept = []
    for citation in cite.citations.list:
        is_bare = citation.mode == "NormalCitation" and not children(citation)
        if not (is_bare and citation.id in bare):
            kept.append(citation)
        bare.update([citation.id] * is_bare)
    cite.citations.list = kept


def _is_cite(inline: Element) -> bool:
    return isinstance(inline, pf.Cite)


def _hoisted(citation: pf.Citation, is_member: Callable[[Element], bool]) -> Iterator[pf.Citation]:
    """Yield a citation and those in its prefix and suffix, each with the words beside it."""
    prefix, suffix = citation.prefix.list, citation.suffix.list
    if not any(map(is_member, prefix + suffix)):
        yield citation
        return
    citation.prefix, citation.suffix = [], []
    own = pf.Cite(citations=[citation])
    flat = Flat([*prefix, *[pf.Space()] * bool(prefix), own, *suffix])
    nodes = flat.nodes.items()
    cites = {at: n for at, n in nodes if isinstance(n, pf.Cite) and (n is own or is_member(n))}
    offsets = list(cites)
    prefix_start = 0
    for offset, following in zip(offsets, [*offsets[1:], None], strict=True):
        members = cites[offset].citations.list
        lead = trimmed(flat, prefix_start, offset, left=True)
        space = [pf.Space()] * bool(lead and members[0].prefix.list)
        members[0].prefix = [*lead, *space, *members[0].prefix.list]
        end = len(flat.text)
        end, prefix_start = (
            (end, end) if following is None else divide(flat.text, offset + 1, following)
        )
        members[-1].suffix = [*members[-1].suffix.list, *trimmed(flat, offset + 1, end, left=False)]
        if cites[offset] is not own and members[0].mode == "AuthorInText":
            members[0].mode = "NormalCitation"
        yield from members


@dataclass
class _Marker:
    start: int
    end: int
    citations: list[pf.Citation]

    @property
    def joinable(self) -> bool:
        return all(c.mode == "NormalCitation" and not c.prefix.list for c in self.citations)


def convert_markers(doc: pf.Doc, known: Container[str], *, native_too: bool = False) -> None:
    """Turn markers and `\\cite` commands into Cite elements. `find_leftovers` reports the rest.

    `native_too` is for readers without citations (gfm, docx), which leave `[@key]` as text.
    """
    pattern = CANDIDATE if native_too else _CANDIDATE
    for inlines, parents in lists(doc):
        if inlines.oktypes is pf.Block:
            inlines.list = list(map(_as_paragraph, inlines.list))
        if inlines.oktypes is not pf.Inline:
            continue
        if is_autolink(parents[-1]) or not any(map(_may_cite, inlines.list)):
            continue
        flat = Flat(inlines.list, marker_text)
        if markers := list(_join_neighbours(flat.text, _markers(flat, pattern, known))):
            inlines.list = flat.replace(_replacement(flat, marker) for marker in markers)
        if any(map(is_tex_citation, inlines.list)):
            flat = Flat(inlines.list)
            inlines.list = flat.replace(_commands(flat))


def _as_paragraph(block: Element) -> Element:
    """Pandoc takes a command that it does not know for a block, if it stands alone."""
    if not (isinstance(block, pf.RawBlock) and is_tex_citation(block)):
        return block
    raw = pf.RawInline(block.text, block.format)
    raw.origin = block.origin
    return pf.Para(raw)


def _commands(flat: Flat) -> Iterator[Replacement]:
    for offset, node in flat.nodes.items():
        if isinstance(node, pf.RawInline) and is_tex_citation(node):
            # A style that makes a note takes away a space before it, but not TeX's `~`.
            is_tied = flat.text.endswith(("~", "\xa0"), 0, offset)
            yield offset - is_tied, offset + 1, [*[pf.Space()] * is_tied, *convert_command(node)]


def restore_addresses(doc: pf.Doc, known: Container[str]) -> None:
    """Make text again of the `@name` in `https://host/@name` and in `[@name](url)`.

    A key that is an address gets back the part that pandoc took for text.
    """
    for inlines, parents in inline_lists(doc):
        inlines.list = list(_with_whole_keys(inlines.list))
        for index, cite in enumerate(items := inlines.list):
            if not isinstance(cite, pf.Cite) or not (written := plain_text([cite])).startswith("@"):
                continue
            key = cite.citations.list[0].id
            is_handle = isinstance(parents[-1], pf.Link) and len(items) == 1
            is_handle &= not (key in known or key.startswith("cite_") or reference_kind(key, ()))
            before = last.text if index and isinstance(last := items[index - 1], pf.Str) else ""
            if is_handle or without_addresses(before + "@").endswith("\0"):
                items[index] = pf.Str(written)
                items[index].origin = cite.origin


def _with_whole_keys(inlines: Inlines) -> Iterator[Element]:
    inlines = list(inlines)
    for index, cite in enumerate(inlines):
        citations = cite.citations.list if isinstance(cite, pf.Cite) else []
        for citation in (each for each in citations if IDENTIFIER_KEY.match(each.id)):
            assert isinstance(cite, pf.Cite)
            written = plain_text([cite])
            if written == f"@{citation.id}":
                rest = _complete_key(citation, inlines[index + 1 :])
                if written != f"@{citation.id}":
                    inlines[index + 1 :] = _take_locator(cite, rest)
            elif f"@{citation.id}" in written[written.startswith("@") :]:
                citation.suffix = _complete_key(citation, citation.suffix.list)
        yield cite


def _complete_key(citation: pf.Citation, following: Inlines) -> Inlines:
    """Move the rest of a key from the inlines behind it into its citation. Return the others."""
    glued = list(takewhile(lambda inline: _as_typed(inline) is not None, following))
    last = next((i for i, inline in enumerate(glued) if " " in (_as_typed(inline) or "")), None)
    glued = glued if last is None else glued[: last + 1]
    flat = Flat(glued, _as_typed)
    match = IDENTIFIER_KEY.match(citation.id + flat.text)
    if not match or not (length := match.end() - len(citation.id)) > 0:
        return following
    citation.id = match[0].replace("–", "--")
    return [*flat.slice(length), *following[len(glued) :]]


def _as_typed(inline: Element) -> str | None:
    """Return the characters that pandoc made an inline of, if an address can hold them."""
    if isinstance(inline, pf.Str):
        return inline.text
    if not isinstance(inline, pf.Subscript | pf.Emph | pf.Cite):
        return None
    sign = "~" if isinstance(inline, pf.Subscript) else "_" * isinstance(inline, pf.Emph)
    text = plain_text([inline])
    return None if re.search(r"[\s\[]", text) else sign + text + sign


def _take_locator(cite: pf.Cite, following: Inlines) -> Inlines:
    """Give a completed key in the sentence its `[p. 3]`. Return the inlines behind that."""
    citation, flat = cite.citations.list[0], Flat(following)
    locator = _LOCATOR.match(flat.text)
    if locator:
        citation.suffix = flat.slice(*locator.span(1))
    cite.content.list = [pf.Str(f"@{citation.id}" + (locator[0] if locator else ""))]
    return flat.slice(locator.end()) if locator else following


def is_marker(cite: pf.Cite) -> bool:
    """Return whether a Cite was written in our syntax rather than pandoc's."""
    return plain_text(cite.content.list[:1]).startswith(("<", "{"))


def is_autolink(element: Element) -> bool:
    return isinstance(element, pf.Link) and (
        not {"uri", "email"}.isdisjoint(element.classes)
        or plain_text(element.content.list) == element.url
    )


def marker_text(inline: Element) -> str | None:
    """Return the text of a marker that pandoc has read as an HTML tag, as `<see cite_001>`."""
    if isinstance(inline, pf.RawInline) and inline.format == "html":
        text: str = inline.text.replace("\\_", "_")
        if re.search(r"(?i)cite[-_ :]*\d|cite_", text) and not _HTML_TAG.match(text):
            return re.sub(r"[ \t]+", " ", re.sub(r"[ \t]*\n[ \t]*", "\n", text))
    return None


def _may_cite(inline: Element) -> bool:
    if isinstance(inline, pf.Str | pf.RawInline):
        return "cite" in inline.text or "@" in inline.text or "\\Cite" in inline.text
    return isinstance(inline, pf.Cite)


def _markers(flat: Flat, pattern: re.Pattern[str], known: Container[str]) -> Iterator[_Marker]:
    text = without_plain_addresses(flat.text)
    position = 0
    while match := pattern.search(text, position):
        start, end = match.span()
        citations = _citations(flat, start, end, known, native_too=pattern is CANDIDATE)
        if citations:
            yield _Marker(start, end, citations)
        position = end if citations else start + 1


def _citations(
    flat: Flat, start: int, end: int, known: Container[str], *, native_too: bool
) -> list[pf.Citation]:
    """Return the citations in a span, reading the Cite elements in it as they were written."""
    inlines = flat.slice(start, end)
    body = Flat(inlines, _cite_text)
    before, after = flat.text[max(start - 1, 0) : start], flat.text[end : end + 1]
    items = parse_citation(body.text, known, before, after)
    if body.text[0] == "[" and not native_too:
        # Pandoc has read the groups, and has left `\@key` as text.
        cites = [inline for inline in inlines if isinstance(inline, pf.Cite)]
        is_read = any(plain_text([cite]).startswith("[") for cite in cites)
        if is_read or len(cites) != sum(body.text[item.written[0]] == "@" for item in items):
            return []
    citations = []
    for key, written, prefix, suffix, mode in items:
        is_key = ID.fullmatch(key) or key in known or reference_kind(key, ())
        if is_key or mode != "AuthorInText":
            citations.append(pf.Citation(key, mode, body.slice(*prefix), body.slice(*suffix)))
            citations[-1].origin = body.origin(*written)
    return citations


def _cite_text(inline: Element) -> str | None:
    """Return a Cite as it was written. Pandoc's copy of that lacks a dash and braces."""
    if not isinstance(inline, pf.Cite):
        return None
    text, first = plain_text([inline]), inline.citations.list[0]
    if not text.startswith("@"):
        return text
    dash = "-" if first.mode == "SuppressAuthor" else ""
    return dash + write_key(first.id, native=True) + text[1 + len(first.id) :]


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

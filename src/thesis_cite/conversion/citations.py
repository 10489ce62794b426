"""Cite elements as the markers and cross-references that a writer would type."""

import re
from collections.abc import Mapping

import panflute as pf

from thesis_cite.conversion.escaping import verbatim
from thesis_cite.core.regex import regex
from thesis_cite.markdown.markers import parse_citation, write_key
from thesis_cite.markdown.patterns import ID
from thesis_cite.markdown.tree import Element, Flat, Inlines, inline_lists, rewrite

# Pandoc may take a marker for an HTML tag, so only what needs no escape can stand in one.
_PLAIN = regex(r"(?:[^\W_]|[ .,:§¶–()/’]|-(?!-))*")
_CONTINUES_KEY = regex(r"[:.#$%&+?<>~/-]*\w")


def write_citations(root: Element, ids: Mapping[str, str]) -> None:
    """`ids` has the ID of each key that has an entry. Any other key stays, as `[@key]`."""
    for inlines, _ in list(inline_lists(root)):
        flat = Flat(inlines.list)
        if cites := {at: node for at, node in flat.nodes.items() if isinstance(node, pf.Cite)}:
            inlines.list = flat.replace(
                (at, at + 1, _written(cite, ids, flat.text[:at][-1:], flat.text[at + 1 : at + 9]))
                for at, cite in cites.items()
            )


def _written(cite: pf.Cite, ids: Mapping[str, str], before: str, after: str) -> Inlines:
    citations = cite.citations.list
    if not citations:
        return cite.content.list
    for citation in citations:
        citation.id = ids.get(citation.id, citation.id)
        citation.prefix = _stripped(citation.prefix.list, " ")
        suffix = _stripped(citation.suffix.list, ", ")
        is_narrative = citation is citations[0] and citation.mode == "AuthorInText"
        is_bare = is_narrative or not suffix or Flat(suffix).text[0] in ";:"
        lead = " " if Flat(suffix).text.startswith("(") else ", "
        citation.suffix = suffix if is_bare else [pf.Str(lead), *suffix]
    is_narrative = citations[0].mode == "AuthorInText"
    if not is_narrative and (marker := _marker(citations)):
        return [verbatim(marker)]
    written: Inlines = _narrative(cite, before, after) if is_narrative else [cite]
    rewrite(cite, pf.Str, _without_separators)
    return written


def _without_separators(word: pf.Str) -> Inlines | None:
    """Pandoc leaves the semicolon of "p. 4; 7" bare, and then reads no citation."""
    if ";" not in word.text:
        return None
    pieces = filter(None, re.split("(;)", word.text))
    return [verbatim("\\;") if piece == ";" else pf.Str(piece) for piece in pieces]


def _stripped(inlines: Inlines, signs: str) -> Inlines:
    """The build ties a locator to its label by itself, so the text needs no invisible sign."""
    flat = Flat(inlines)
    flat.text = flat.text.replace("\xa0", " ")
    return flat.slice(len(flat.text) - len(flat.text.lstrip(signs)), len(flat.text.rstrip()))


def _narrative(cite: pf.Cite, before: str, after: str) -> Inlines:
    first, *others = cite.citations.list
    # Pandoc reads no key directly behind a word, and has no place for the prefix.
    lead = [*first.prefix.list, pf.Space()] if first.prefix.list else []
    lead = [pf.Space(), *lead] if before.isalnum() or before == "." else lead
    first.prefix = []
    if others or first.suffix.list:
        return [*lead, cite]
    key = f"@{{{first.id}}}" if _CONTINUES_KEY.match(after) else write_key(first.id, native=True)
    return [*lead, verbatim(key)]


def _marker(citations: list[pf.Citation]) -> str | None:
    """Return the marker in our own brackets, if the build would read it as it is meant."""
    meant = [(c.id, Flat(c.prefix.list).text, Flat(c.suffix.list).text) for c in citations]
    if not all(ID.fullmatch(key) and _PLAIN.fullmatch(a + b) for key, a, b in meant):
        return None
    dashes = ("-" * (citation.mode == "SuppressAuthor") for citation in citations)
    items = (f"{a} {dash}{key}{b}".strip() for dash, (key, a, b) in zip(dashes, meant, strict=True))
    text = f"<{'; '.join(items)}>"
    read = parse_citation(text, ())
    found = [(item.key, text[slice(*item.prefix)], text[slice(*item.suffix)]) for item in read]
    return text if found == meant else None

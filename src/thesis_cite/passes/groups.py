"""How the text between two keys of a group is shared out, and groups that pandoc gets wrong."""

import re
from collections.abc import Callable, Iterator
from itertools import groupby, product

import panflute as pf

from thesis_cite.passes.flat import Flat
from thesis_cite.passes.tree import Element, Inlines, rewrite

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

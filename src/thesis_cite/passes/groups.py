"""How the text between two keys of a group is shared out, and groups that pandoc gets wrong."""

import re
from collections.abc import Callable, Iterator
from itertools import groupby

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

    A group of both sources and cross-references becomes one Cite for each kind.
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
        kinds = [list(run) for _, run in groupby(citations, lambda c: bool(is_reference(c.id)))]
        if len(kinds) == 1:
            cite.citations.list = citations
            return None
        cites = (pf.Cite(*cite.content.list, citations=run) for run in kinds)
        return [inline for new in cites for inline in (pf.Space(), new)][1:]

    rewrite(doc, pf.Cite, untangle)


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

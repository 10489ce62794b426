"""A list of inlines as one string, so that a pattern can match across its nodes."""

from collections.abc import Callable, Iterable
from functools import cached_property

import panflute as pf

from thesis_cite.passes.findings import Sighting
from thesis_cite.passes.tree import Element, Inlines, plain_text

NODE = "\ufffc"
_CONTEXT = 48

Replacement = tuple[int, int, Inlines]


class Flat:
    """Words, spaces and line ends are text; any other inline is one `NODE` character."""

    def __init__(
        self, inlines: Iterable[Element], as_text: Callable[[Element], str | None] | None = None
    ) -> None:
        """`as_text` may answer the text that some other inline should count as."""
        self.nodes: dict[int, Element] = {}
        parts = []
        length = 0
        for inline in inlines:
            kind = type(inline)
            if kind is pf.Str:
                text = inline.text
            elif kind is pf.Space:
                text = " "
            elif kind is pf.SoftBreak:
                text = "\n"
            elif (text := as_text(inline) if as_text else None) is None:
                self.nodes[length] = inline
                text = NODE
            parts.append(text)
            length += len(text)
        self.text = "".join(parts)

    def slice(self, start: int, end: int | None = None) -> Inlines:
        end = len(self.text) if end is None else end
        inlines: Inlines = []
        position = start
        while (position := self.text.find(NODE, position, end)) >= 0:
            if position in self.nodes:
                inlines += [*words(self.text[start:position]), self.nodes[position]]
                start = position + 1
            position += 1
        return inlines + words(self.text[start:end])

    def replace(self, replacements: Iterable[Replacement]) -> Inlines:
        """A replacement that overlaps an earlier one is left out."""
        inlines: Inlines = []
        position = 0
        for start, end, new in sorted(replacements, key=lambda r: r[:2]):
            if start >= position:
                inlines += self.slice(position, start) + new
                position = end
        return inlines + self.slice(position)

    def plain(self, start: int, end: int) -> str:
        start = max(start, 0)
        text = self.text[start:end]
        return plain_text(self.slice(start, end)) if NODE in text else text

    def sighting(self, start: int, end: int, needle: str | None = None) -> Sighting:
        """For a node, `needle` is looked for in its text."""
        written = self.plain(start, end)
        needle = needle or written
        head, _, tail = written.partition(needle)
        before = self.plain(start - _CONTEXT, start) + head
        return Sighting(needle, before, tail + self.plain(end, end + _CONTEXT), self._comments)

    def link_sighting(self, offset: int, url: str) -> Sighting:
        seen = self.sighting(offset, offset + 1, url)
        return Sighting(url, f"{seen.before}](", f"){seen.after}", seen.paragraph)

    @cached_property
    def _comments(self) -> str:
        return " ".join(n.text for n in self.nodes.values() if isinstance(n, pf.RawInline))


def words(text: str) -> Inlines:
    if "\n" not in text:
        return [pf.Str(text)] if text else []
    return [inline for line in text.split("\n") for inline in (pf.SoftBreak(), *words(line))][1:]

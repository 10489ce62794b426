"""A chapter as `adopt` searches it: where citations can be, and where none may be changed."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from thesis_cite.bibliography import Csl
from thesis_cite.editing.markers import find_markers
from thesis_cite.intake.typed.addresses import arxiv_url
from thesis_cite.intake.typed.lists import find_headings
from thesis_cite.manuscript.chapter import Chapter
from thesis_cite.manuscript.edits import Edit
from thesis_cite.manuscript.keys import ID, without_addresses
from thesis_cite.manuscript.masking import Span, blank
from thesis_cite.manuscript.tables import crosses_cells

_NO_TEXT = re.compile(
    r"""(?<=\])\((?:[^()\s]|\([^()\s]*\))*\s+["'][^\n]*?["']\)|(?<=\])\((?:[^()\s]|\([^()\s]*\))*\)"""
    r"|<[A-Za-z][\w-]*\s[^<>]*=[^<>]*>|\{[#.][^{}\n]*\}|\{[\w-]+=[^{}\n]*\}|<[^<>]*cite_[^<>]*>"
    r"|(?m:^ {0,3}\[[^\]\[^]+\]:[ \t]*\S.*$)|\[(?:MISSING|VERIFY)[^\[\]]*\]"
    r"|(?s:\\begin\{(\w+\*?)\}.{0,20000}?\\end\{\1\})"
    r"|\\[A-Za-z]+\*?(?:\[[^\[\]\n]*\]|\{(?:[^{}]|\{[^{}]*\})*\})+"
)
_LINK_TEXT = re.compile(r"(?<![!\]])\[(?!\^)(?:[^\[\]]|\[[^\[\]]*\])*\](?=\(|\[(?![\^\d]))")
_IDENTIFIER = re.compile(
    r"(?<![\w\\/])@(?:\{(?P<braced>(?i:doi|arxiv):[^\s{}]+)\}"
    r"|(?P<key>(?i:doi|arxiv):(?:[^\s;,\[\]()<>]|\([^\s()]*\))*(?:[\w/]|\(\w+\))))"
)
_GROUP = re.compile(r"\[[^\[\]]*@[^\[\]]*\](?![(\[{])")


class Text:
    def __init__(self, chapter: Chapter, *, is_named: bool = True) -> None:
        """A chapter that the command did not name is read, but never changed."""
        self.chapter = chapter
        self.is_named = is_named

    @cached_property
    def _running(self) -> str:
        prose = self.chapter.prose
        return blank(prose, (match.span() for match in _NO_TEXT.finditer(prose)))

    def without(self, spans: Iterable[Span]) -> str:
        """The running text, less those spans and the markers that it has."""
        markers = ((marker.start, marker.end) for marker in find_markers(self.chapter))
        return _without_urls(blank(self._running, [*spans, *markers]))

    def obstacle(self, start: int, end: int) -> str:
        """Why a marker cannot be written here, continuing "it …"."""
        if not self.is_named:
            return "is in a file that was not named"
        for (first, last), why in self._fixed:
            if start < last and first < end:
                return why
        if crosses_cells(self.chapter, start, end):
            return "runs over a table's lines or cells"
        return ""

    def identifiers(self) -> Iterator[tuple[re.Match[str], Csl]]:
        """Keys such as `@doi:10.5555/x`."""
        for match in _IDENTIFIER.finditer(self._running):
            kind, _, name = (match["braced"] or match["key"]).partition(":")
            yield match, {"DOI": name} if kind.lower() == "doi" else {"URL": arxiv_url(name)}

    def as_markers(self, keys: list[Edit]) -> Iterator[Edit]:
        """The edits of keys, and for each `[@…]` that then holds only IDs, our own brackets."""
        new = {edit.start: edit for edit in keys}
        for group in _GROUP.finditer(self._running) if keys else ():
            signs = [at for at in range(*group.span()) if self._running[at] == "@"]
            written = [
                new[at].text[1:] if at in new else self._running[at + 1 :][:20] for at in signs
            ]
            is_ours = all(map(ID.match, written)) and not re.search(r"[<>\0]", group[0])
            if is_ours and any(at in new for at in signs):
                start, end = group.span()
                yield from (Edit(start, start + 1, "<"), Edit(end - 1, end, ">"))
                for at in signs:
                    key = new.get(at, Edit(at, at + 1, "@"))
                    new[at] = key._replace(text=key.text[1:])
        yield from new.values()

    @cached_property
    def _fixed(self) -> list[tuple[Span, str]]:
        chapter = self.chapter
        headings = [h for h in find_headings(chapter.prose) if h.is_real]
        links = _LINK_TEXT.finditer(chapter.prose)
        return [
            *(((block.start, block.end), "is in the metadata") for block in chapter.blocks),
            *(((h.start, h.end), "is in a heading, whose ID would change") for h in headings),
            *((link.span(), "is in a link") for link in links if not link[0][1:-1].isdecimal()),
        ]


def _without_urls(text: str) -> str:
    """The bracket that closes "(see Abel, 2019; https://x.test)" is no part of the address."""
    hidden = without_addresses(text)
    return re.sub(r"\0+", lambda m: _with_ending(text[m.start() : m.end()]), hidden)


def _with_ending(address: str) -> str:
    kept = re.search(r"[).,;]*$", address[-8:])
    ending = kept[0] if kept and "(" not in address else ""
    return "\0" * (len(address) - len(ending)) + ending

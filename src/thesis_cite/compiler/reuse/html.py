"""Cuts the HTML of paragraphs and of the reference list out of a page, and puts it into the next.

Pandoc then writes only what has changed. It still numbers the notes, since a stub has one for each.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import panflute as pf

from thesis_cite.core.regex import regex
from thesis_cite.markdown.tree import Element

_START, _END, _LIST = "\ufdd2", "\ufdd3", "\ufdd4"
_PARAGRAPH = regex(f"{_START}([^{_END}]*){_END}")
_ENTRIES = regex(f"{_LIST}\n([^{_LIST}]*){_LIST}\n")
_MARK = regex(r'<a href="#fn(\d+)" class="footnote-ref" id="fnref\d+"[^>]*><sup>\d+</sup></a>')
_NOTE = regex(r'(?s)(<li id="fn(\d+)"[^>]*>)(.*?)(?=</li>)')


class Fragment(NamedTuple):
    """A paragraph's HTML, with a NUL for each mark, and its notes', with a NUL for their number."""

    text: str
    notes: Sequence[str]


@dataclass
class Splicer:
    """Marks the paragraphs in the tree, and then finds them in the page in the same order."""

    kept: list[Sequence[Fragment] | None] = field(default_factory=list)
    """For each marked paragraph, the fragments that it stands for, if it is a stub."""
    entries: str | None = None
    """The reference list's HTML, once it is known."""

    def mark(self, paragraph: pf.Para, fragments: Sequence[Fragment] | None) -> None:
        paragraph.content.list = [pf.Str(_START), *paragraph.content.list, pf.Str(_END)]
        self.kept.append(fragments)

    def mark_entries(self, entries: list[Element]) -> list[Element]:
        return [pf.RawBlock(_LIST, "html"), *entries, pf.RawBlock(_LIST, "html")]

    def splice(self, page: str) -> tuple[str, list[Fragment]]:
        """Return the whole page, and the fragment of each marked paragraph that is no stub."""
        kept, known = iter(self.kept), self.entries
        filled: dict[str, str] = {}
        fresh: list[tuple[str, list[str]]] = []

        def paragraph(match: re.Match[str]) -> str:
            marks = list(_MARK.finditer(match[1]))
            if (fragments := next(kept)) is None:
                fresh.append((_MARK.sub("\0", match[1]), [mark[1] for mark in marks]))
                return match[1]
            notes = (note for _, own in fragments for note in own)
            filled.update((m[1], n.replace("\0", m[1])) for m, n in zip(marks, notes, strict=True))
            first, *rest = "</p>\n<p>".join(text for text, _ in fragments).split("\0")
            return first + "".join(mark[0] + text for mark, text in zip(marks, rest, strict=True))

        def entries(match: re.Match[str]) -> str:
            self.entries = known or match[1]
            return self.entries

        page = _PARAGRAPH.sub(paragraph, page)
        body, opener, rest = page.rpartition(' id="footnotes"')
        notes = {n: text for _, n, text in _NOTE.findall(rest)} if fresh else {}
        rest = _NOTE.sub(lambda note: note[1] + filled.get(note[2], note[3]), rest)
        return _ENTRIES.sub(entries, body + opener + rest), [
            Fragment(text, [notes[n].replace(f'"#fnref{n}"', '"#fnref\0"') for n in numbers])
            for text, numbers in fresh
        ]

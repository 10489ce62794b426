"""Corrects a style's "(wie Anm. 3)" and a writer's `@fn:cost` where each chapter counts from 1.

Citeproc knows one number for the first note of each work, so it is given numbers that run on.
"""

from bisect import bisect_left
from collections.abc import Iterable, Mapping

import panflute as pf

from thesis_cite.bibliography.styles import NOTE_MARK
from thesis_cite.compiler.citing.list_places import by_chapter
from thesis_cite.core.languages import Language
from thesis_cite.core.regex import regex
from thesis_cite.markdown.apparatus import NOTE_NUMBER
from thesis_cite.markdown.tree import find, has_class, plain_text
from thesis_cite.writers.parts import top_headings

_NUMBER = regex(rf"{NOTE_MARK}(\d*)")
_IN = {"fr": "dans", "es": "en"}


def renumber(
    doc: pf.Doc, cites: Iterable[pf.Cite], notes: Mapping[int, range], language: Language
) -> None:
    """Write each marked number as its note shows it, and name that note's chapter if need be.

    `notes` has for each top-level block, by its `id`, the numbers that run on.
    """
    chapters = [(notes[id(b)].start, h) for b in doc.content.list for h in top_headings([b])[:1]]
    starts = [start for start, _ in chapters]

    def shown(number: int, here: int) -> str:
        index = bisect_left(starts, number)
        if not index:
            return str(number)
        start, heading = chapters[index - 1]
        if index == bisect_left(starts, here):
            return str(number - start)
        return f"{number - start}{_in_chapter(heading, language)}"

    for cite in cites:
        here = cite.citations.list[0].note_num
        for word in find(pf.Span(*cite.content.list), pf.Str):
            first, *rest = _NUMBER.split(word.text)
            pairs = zip(rest[::2], rest[1::2], strict=True)
            word.text = first + "".join((n and shown(int(n), here)) + text for n, text in pairs)


def name_chapters_of_notes(doc: pf.Doc, language: Language) -> None:
    """Add the chapter to "Note 3" where that stands in another. A bare number is left as it is."""
    owners, links = {}, []
    for chapter, block in by_chapter(doc.content.list):
        for element in find(block, (pf.Span, pf.Link)):
            if isinstance(element, pf.Span):
                owners[element.identifier] = chapter
            elif (parts := element.content.list)[1:] and has_class(parts[-1], NOTE_NUMBER):
                links += [(element, chapter)] * any(map(str.isalpha, plain_text(parts[:-1])))
    for link, chapter in links:
        if (owner := owners.get(link.url[1:])) and owner is not chapter:
            link.content.list.append(pf.Str(_in_chapter(owner, language)))


def _in_chapter(heading: pf.Header, language: Language) -> str:
    name = plain_text([heading]).strip().join(language.quotes(inner=False))
    if own := heading.attributes.get("number"):
        name = f"{language.prefix('appendix' if own.isalpha() else 'chapter')}\xa0{own}"
    return f" {_IN.get(language.code, 'in')} {name}"

"""The index, written into the sections: numbers, identifiers, and references that say "Figure 1".

Afterwards a numbered element has an identifier and the attribute `number`, which every writer and
a writer's own filters read.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import panflute as pf

from thesis_cite.compiler.index import Index, Numbering
from thesis_cite.compiler.passes.divisions import write_head
from thesis_cite.compiler.passes.headings import drop_start, drop_typed_numbers
from thesis_cite.compiler.section import Label, Section
from thesis_cite.core.languages import Language, spellings
from thesis_cite.core.regex import regex
from thesis_cite.markdown.apparatus import COUNTERS, LETTER, NOTE_NUMBER, is_part
from thesis_cite.markdown.kinds import STATEMENTS, Kind
from thesis_cite.markdown.nodes import (
    APPENDICES,
    CROSSREF,
    caption_of,
    is_front_matter,
    is_reference_heading,
    missing,
)
from thesis_cite.markdown.tree import (
    Element,
    Flat,
    Inlines,
    Replacement,
    add_class,
    children,
    clone,
    dumps,
    inline_lists,
    plain_text,
    rewrite,
)
from thesis_cite.writers.parts import copy_text

Titled = TypeVar("Titled", pf.Link, pf.Quoted)

_TYPED_NAME = regex(
    rf"(?i)\b(?:(?:{spellings(*Kind, 'chapter', 'appendix')})(?:s|e?n)?"
    r"|formel|footnotes?|fußnoten?|(?:abb|tab|fig|eq|gl|sec|kap|chap|abschn|anm|fn|thm)s?\.)\s$"
)
_TYPED_NUMBER = regex(
    rf"(?i)(?:{spellings(Kind.FIGURE, Kind.TABLE)}|abb\.|tab\.|fig\.)\s\d+(?:\.\d+)?"
    r"\s?(?:[:.]\s+(?=\S)|[–—-]\s+(?=[^\s\d]))"
)


@dataclass(frozen=True)
class Wording:
    language: Language
    has_chapters: bool = False

    def word_for(self, label: Label, kind: Kind, index: Index) -> str:
        """Return what a reference prints before the number, such as "Figure"."""
        word = str(kind)
        if index.levels.get(label) == 1:
            in_appendix = label in index.counters and index.counters[label][0]
            word = "appendix" if in_appendix else "chapter" if self.has_chapters else word
        return self.language.prefix(word)


def resolve(
    sections: Sequence[Section], index: Index, numbering: Numbering, wording: Wording
) -> None:
    for label in (label for section in sections for label in section.facts.labels):
        if label.kind and not numbering.as_pandoc:
            label.element.attributes.pop("number", None)  # ours, from here on
    for name, label in index.targets.items():
        label.element.identifier = name
        if name in index.wholes:
            del label.element.attributes[LETTER]
    _write_headings(index, numbering)
    _write_captions(index)
    for section in sections:
        for div in section.facts.statements:
            write_head(div, wording.language)
        if (first := index.first_appendix) and first in section.facts.labels:
            blocks = section.tree.content.list
            at = next(i for i, block in enumerate(blocks) if block is first.element)
            blocks.insert(at, pf.Div(classes=[APPENDICES]))
        for link, _ in section.facts.links:
            link.url = f"#{index.links[id(link)]}" if id(link) in index.links else link.url
        if section.facts.references or any(index.is_dead(link) for link, _ in section.facts.links):
            _write_references(section, index, wording)


def _write_headings(index: Index, numbering: Numbering) -> None:
    numbered = []
    for label, level in index.levels.items():
        heading = label.element
        assert isinstance(heading, pf.Header)
        heading.level = level
        if label in index.numbers:
            heading.attributes["number"] = index.numbers[label]
            if not numbering.as_pandoc:
                heading.attributes[COUNTERS] = ".".join(map(str, index.counters[label][1:]))
            numbered.append((heading, index.counters[label]))
        elif numbering.headings:
            add_class(heading, "unnumbered")
            is_apart = is_reference_heading(heading, surely=True) or is_front_matter(heading)
            if is_apart and level == 1 and not numbering.as_pandoc:
                drop_start(heading)
    if numbering.scheme:
        for heading, _ in numbered:
            drop_start(heading, re.compile(rf"{re.escape(heading.attributes['number'])}\s+(?=\S)"))
    elif not numbering.as_pandoc:
        drop_typed_numbers(numbered)


def _write_captions(index: Index) -> None:
    for label, number in index.numbers.items():
        label.element.attributes["number"] = number
        if label.element.attributes.pop(LETTER, None):
            label.element.attributes["tag"] = number  # no format counts these itself
        if caption := caption_of(label.element):
            flat = Flat(caption.content.list)
            if typed := _TYPED_NUMBER.match(flat.text):
                caption.content.list = flat.slice(typed.end())
    for label, number in index.parts.items():
        label.element.attributes["subnumber"] = number
        if caption := caption_of(label.element):
            if not re.match(r"\(?[a-z]\)", plain_text([caption])):
                caption.content.list.insert(0, pf.Str(f"({number[-1]}) "))
        elif isinstance(label.element, pf.Figure):
            label.element.caption = pf.Caption(pf.Plain(pf.Str(f"({number[-1]})")))


def _write_references(section: Section, index: Index, wording: Wording) -> None:
    references = set(map(id, section.facts.references))
    for inlines, _ in inline_lists(section.tree):
        if not any(isinstance(inline, pf.Cite | pf.Link) for inline in inlines.list):
            continue
        flat = Flat(inlines.list)
        replacements: list[Replacement] = []
        for offset, node in flat.nodes.items():
            if isinstance(node, pf.Cite) and id(node.citations.list[0]) in references:
                is_named = bool(_TYPED_NAME.search(flat.text[max(0, offset - 16) : offset]))
                shown = list(_references(node, index, wording, is_named=is_named))
            elif isinstance(node, pf.Link) and index.is_dead(node):
                del index.links[id(node)]  # its `id` is free for another once it is gone
                shown = [pf.Span(*node.content.list), pf.Space(), missing(node.url)]
            else:
                continue
            replacements.append((offset, offset + 1, shown))
        if replacements:
            inlines.list = flat.replace(replacements)


def _references(
    cite: pf.Cite, index: Index, wording: Wording, *, is_named: bool
) -> Iterator[Element]:
    """`is_named` says that the writer has typed "Figure" before it."""
    citations = cite.citations.list
    for position, citation in enumerate(citations):
        if position:
            is_last = position == len(citations) - 1
            yield pf.Str(f" {wording.language.word('and')} " if is_last else ", ")
        if prefix := citation.prefix.list:
            yield from [*prefix, pf.Space()]
        name = index.find(citation.id)
        shown: Element = missing(citation.id)
        if name and index.numbered(name, Kind.of_label(citation.id)):
            is_typed = is_named or bool(_TYPED_NAME.search(plain_text(prefix) + " "))
            is_bare = is_typed or citation.mode == "SuppressAuthor"
            shown = link_to(name, index, wording, bare=is_bare)
        shown.origin = citation.origin
        yield shown
        if suffix := citation.suffix.list:
            yield from [pf.Space(), *suffix] if citation.mode == "AuthorInText" else suffix


def describe_reference(key: str, index: Index, wording: Wording) -> str:
    """Return all that decides how a reference or a `#link` is printed. A dead one gives nothing."""
    if key.startswith("#"):
        return key if key[1:] in index.targets else ""
    name = index.find(key)
    found = index.numbered(name, Kind.of_label(key)) if name else None
    is_known = name and found and found[1] is not Kind.NOTE  # notes are counted last
    return dumps(link_to(name, index, wording, bare=False)) if name and is_known else ""


def link_to(name: str, index: Index, wording: Wording, *, bare: bool) -> pf.Link:
    """Return a reference that says "Figure 1", or only the number, or else the thing's title."""
    label, kind = index.numbered(name) or (index.targets[name], None)
    element, url = label.element, f"#{label.element.identifier or name}"
    number = index.parts.get(label) or index.paths.get(label) or index.numbers.get(label)
    number = number or element.attributes.get("number")
    if name in index.wholes:
        word = "" if bare else f"{wording.word_for(label, Kind.EQUATION, index)}\xa0".lstrip()
        return pf.Link(pf.Str(word + index.wholes[name]), url=url)
    if kind is None or (number is None and kind is not Kind.NOTE):
        return pf.Link(with_title(pf.Quoted(), name, index), url=url)
    word = "" if bare else f"{wording.word_for(label, kind, index)}\xa0".lstrip()
    if kind is Kind.NOTE:
        counted = pf.Span(pf.Str("…"), classes=[NOTE_NUMBER], attributes={"label": name})
        return pf.Link(pf.Str(word), counted, url=url)
    assert number is not None
    if label in index.parts or kind in (*STATEMENTS, Kind.PART):  # no format counts these itself
        return pf.Link(pf.Str(word + number), url=url)
    attributes = {"kind": str(kind), "number": number}
    return pf.Link(pf.Str(word + number), url=url, classes=[CROSSREF], attributes=attributes)


def with_title(holder: Titled, name: str, index: Index) -> Titled:
    """Fill an element with a label's title, or else its name. `finish_titles` does so again."""
    holder.content.list = title_of(name, index) or [pf.Str(name)]
    index.titles[id(holder)] = holder, name
    return holder


def finish_titles(index: Index) -> None:
    """Copy the titles as they are printed, now that their quantities and terms are written out."""
    for holder, name in list(index.titles.values()):
        with_title(holder, name, index)


def title_of(name: str, index: Index) -> Inlines:
    """Return the words of the heading or the caption that a label stands for."""
    label, kind = index.numbered(name) or (index.targets[name], None)
    element = label.element
    titled: Sequence[Element | None] = [element if kind is Kind.SECTION else caption_of(element)]
    if isinstance(element, pf.Div) and is_part(element):
        titled = element.content.list[-1:]
    words = pf.Plain(*(word for each in titled if each for word in clone(children(each))))
    rewrite(words, (pf.Cite, pf.RawInline), lambda _: [])
    flat = Flat(copy_text(words.content.list))
    return flat.slice(len(flat.text) - len(flat.text.lstrip()), len(flat.text.rstrip()))

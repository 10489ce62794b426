"""Headings get unbroken levels and their numbers."""

import re
from collections.abc import Iterator
from string import ascii_uppercase

import panflute as pf

from thesis_cite.languages import spellings
from thesis_cite.passes.tree import Element, add_class, has_class, plain_text
from thesis_cite.passes.typed_numbers import drop_start, drop_typed_numbers

#: An empty Div where the appendices begin.
APPENDICES = "thesis-cite-appendices"

_REFERENCES = re.compile(
    r"(?i)[\d.\s]*(?:(?:references|works|literature|sources) cited|cited (?:references|literature)"
    r"|references|reference list|bibliography|literaturverzeichnis"
    r"|quellenverzeichnis|(?:literatur- und quellen|quellen- und literatur)verzeichnis|referenzen"
    r"|bibliogra(?:ph|f)(?:ie|ía)|références|referencias|(?P<vague>sources|literature?|quellen)):?\s*"
)
_FRONT = re.compile(
    rf"(?i)(?:{spellings('abstract', 'acknowledgements')}|acknowledgments|kurzfassung|preface"
    r"|vorwort|sperrvermerk|(?:list of )?abbreviations|acronyms|abkürzung(?:en|sverzeichnis))\s*"
)
_BACK = re.compile(
    r"(?i).*(?:erklärung|versicherung|verzeichnis|declaration|déclaration|declaración|glossar"
    r"|lebenslauf|curriculum vitae|list of |\bindex\b)"
)
_APPENDIX = re.compile(
    rf"(?i:{spellings('appendix')}|appendices)(?:\s*$|\s*:|\s+[A-Z\d]\b(?!\s+[a-zäöü]))"
)


def sections(blocks: list[Element]) -> Iterator[Element]:
    """The headings that structure the document, and the start of the appendices among them."""
    for block in blocks:
        if isinstance(block, pf.Header) or has_class(block, APPENDICES):
            yield block
        elif isinstance(block, pf.Div) and not any(c.startswith("callout") for c in block.classes):
            yield from sections(block.content.list)


def is_reference_heading(block: Element, *, surely: bool = False) -> bool:
    """ "Literature" may also be a chapter that reviews it."""
    match = isinstance(block, pf.Header) and _REFERENCES.fullmatch(plain_text(block.content.list))
    return bool(match and not (surely and match["vague"]))


def is_front_matter(heading: Element) -> bool:
    return bool(_FRONT.fullmatch(plain_text(heading.content.list)))


def is_back_matter(heading: Element) -> bool:
    return is_front_matter(heading) or bool(_BACK.match(plain_text(heading.content.list)))


def close_level_gaps(doc: pf.Doc) -> None:
    """`#` followed by `###` would be section 1.0.1."""
    above: list[int] = []
    for heading in sections(doc.content.list):
        if isinstance(heading, pf.Header):
            above = [*(level for level in above if level < heading.level), heading.level]
            heading.level = len(above)


def find_appendices(doc: pf.Doc) -> None:
    """Unless their start is marked already, they start at a chapter called "Appendix"."""
    blocks = doc.content.list
    if not any(has_class(block, APPENDICES) for block in blocks):
        chapters = [i for i, b in enumerate(blocks) if isinstance(b, pf.Header) and b.level == 1]
        titled = (i for i in chapters[1:] if _APPENDIX.match(plain_text(blocks[i].content.list)))
        if (index := next(titled, None)) is not None:
            blocks.insert(index, pf.Div(classes=[APPENDICES]))


def number_headings(doc: pf.Doc, *, as_pandoc: bool = False) -> None:
    """Sets the attribute `number`, or the class `unnumbered`.

    `as_pandoc` gives the numbers of its `--number-sections`, which knows no front matter.
    """
    counters: list[int] = []
    numbered: list[tuple[Element, tuple[int, ...]]] = []
    unnumbered_from, in_appendix = 99, False
    for heading in sections(doc.content.list):
        if has_class(heading, APPENDICES):
            if not (in_appendix or as_pandoc):
                counters, in_appendix = [], True
            continue
        level = heading.level
        special = level == 1 and (
            is_reference_heading(heading, surely=True)
            or (not counters and is_front_matter(heading))
        )
        if has_class(heading, "unnumbered") or (
            not as_pandoc and (special or level > min(unnumbered_from, 4))
        ):
            unnumbered_from = min(unnumbered_from, level)
            add_class(heading, "unnumbered")
            if special and not as_pandoc:
                drop_start(heading)
            continue
        unnumbered_from = 99
        counters = [*counters, *[0] * level][:level]
        counters[-1] += 1
        parts = [_letter(counters[0]) if in_appendix else str(counters[0]), *map(str, counters[1:])]
        heading.attributes["number"] = ".".join(parts)
        numbered.append((heading, (in_appendix, *counters)))
    if not as_pandoc:
        drop_typed_numbers(numbered)


def _letter(number: int) -> str:
    return ascii_uppercase[(number - 1) % 26] * ((number - 1) // 26 + 1)

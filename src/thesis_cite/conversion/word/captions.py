"""Finds captions, and the picture or the table that each belongs to."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice, product, takewhile

from thesis_cite.bibliography.formats.docx import Node, W
from thesis_cite.conversion.original import FIGURES, TABLES
from thesis_cite.conversion.word.reading import CAPTION, Reading, Target, discard, inlines_of
from thesis_cite.core.diagnostics import shorten
from thesis_cite.core.regex import regex

NUMBER = r"(?:[A-Z][.-]?|[IVX]+[.-])?\d{1,3}(?:[.\-‑–]\d{1,3}){0,3}(?!\d)"
WORDS = {
    "fig": r"(?i:figure|fig\.?|abbildung|abb\.?|bild|grafik|figura|figuur|illustration|ilustración"
    r"|gráfic[oa]|graphique|imagen)",
    "tbl": r"(?i:table|tab\.?|tabelle|tableau|tabla|tabella|tabel|cuadro)",
}
LEAD = regex(
    rf"\s*(?:(?P<fig>{WORDS['fig']})|(?P<tbl>{WORDS['tbl']}))\s*(?P<number>{NUMBER}|[IVX]+\b)"
    r"(?![^\W\d]\b)(?P<stop>\s*[:.)|–—-]+|\t|\n)?\s*"
)
_OTHER_LEAD = regex(rf"[^\W\d]+\.? ?{NUMBER}(?![^\W\d])|\(?[a-z]\)")
_SOURCE = regex(r"(?i)\(?(?:sources?|quellen?|notes?|anmerkung(?:en)?|fuente|nota)\s?[:.]")


@dataclass
class _Caption:
    paragraph: Node
    kind: str
    number: str
    start: int
    """Where its words begin, after "Figure 3: "."""
    is_certain: bool
    """It has Word's style or Word's counter, and not only the looks."""
    title: Node | None = None
    """The paragraph below "Table 1" in APA's form."""


def pair_captions(reading: Reading) -> None:
    """Where a caption stands between two things, the writer's habit elsewhere decides."""
    captions = _find(reading)
    taken: set[Node] = set()
    sides = [
        [_things(reading, each, taken, before) for before in (False, True)] for each in captions
    ]
    habit = Counter({"fig": 0.5, "tbl": -0.5})
    for caption, (below, above) in zip(captions, sides, strict=True):
        habit[caption.kind] += _fits(caption, above) - _fits(caption, below)
    pairs: dict[Node, list[Node]] = {}
    for has_number, is_strict, is_usual in product((True, False), repeat=3):
        for caption in captions:
            if caption.paragraph in pairs or bool(caption.number) != has_number:
                continue
            things = _things(reading, caption, taken, (habit[caption.kind] > 0) == is_usual)
            if _fits(caption, things) if is_strict else things:
                pairs[caption.paragraph] = things
                taken.update(things)
                if not has_number:
                    caption.kind = "tbl" if things[0].tag == f"{W}tbl" else "fig"
    for caption in captions:
        if caption.paragraph in pairs:
            _join(reading, caption, pairs[caption.paragraph])
        elif caption.is_certain and caption.number:
            text = shorten(reading.words(caption.paragraph))
            message = f'"{text}" stands beside no picture or table, and stays as text'
            reading.report(
                caption.paragraph, message, "Make it the caption of its figure or table."
            )
            reading.loose.add((caption.kind, caption.number))
    numbers = [target.number for target in reading.targets.values()]
    if 2 * sum(bool(re.search(r"\d\D\d", number)) for number in numbers) > len(numbers):
        reading.settings["numbering"] = "chapter"


def _find(reading: Reading) -> list[_Caption]:
    fields = reading.citations.fields
    counted = {item for each in fields if each.name == "SEQ" for item in each.result}
    referring = {item for each in fields if each.name == "REF" for item in each.result}
    captions = []
    for paragraph in reading.file.body.iter(f"{W}p"):
        text = reading.text(paragraph)
        style = " ".join(reading.styles.names(paragraph))
        is_styled = "caption" in style
        if not (lead := LEAD.match(text.text)):
            words = reading.words(paragraph)
            is_free = paragraph.getparent() is reading.file.body
            if (
                is_styled
                and is_free
                and words
                and not (_SOURCE.match(words) or _OTHER_LEAD.match(words))
            ):
                kind = "tbl" if "table" in style else "fig"
                captions.append(_Caption(paragraph, kind, "", 0, is_certain=True))
            continue
        rest = text.text[lead.end() :]
        opening = [item for item in text.items[:12] if text.offset_of(item) < lead.end("number")]
        is_certain = is_styled or not counted.isdisjoint(text.items)
        is_sentence = not lead["stop"] and rest and not rest[0].isupper()
        if is_certain or not (is_sentence or referring.intersection(opening)):
            kind = "fig" if lead["fig"] else "tbl"
            # Only in a caption is the comma of "Figure 3, the coast" no part of a sentence.
            start = len(text.text) - len(rest.lstrip(",; "))
            captions.append(caption := _Caption(paragraph, kind, lead["number"], start, is_certain))
            below = list(islice(reading.beside(paragraph), 2)) if not rest else []
            if (
                len(below) == 2
                and not _is_thing(reading, below[0])
                and _is_thing(reading, below[1])
            ):
                title = reading.words(below[0])
                is_title = len(title.split()) < 40 and not LEAD.match(title)
                caption.title = below[0] if is_title else None
    return captions


def _is_thing(reading: Reading, block: Node) -> bool:
    signs = "".join(reading.text(block).text.split())
    return block.tag == f"{W}tbl" or (bool(signs) and reading.pictures.keys() >= set(signs))


def _things(reading: Reading, caption: _Caption, taken: set[Node], before: bool) -> list[Node]:
    """Return the table, or the paragraphs of pictures, on one side of a caption."""
    start = caption.paragraph if before or caption.title is None else caption.title
    blocks = list(islice(reading.beside(start, before=before), 12))
    if before and blocks and blocks[0].tag == f"{W}p" and _SOURCE.match(reading.words(blocks[0])):
        blocks = blocks[1:]
    things = list(takewhile(lambda b: b not in taken and _is_thing(reading, b), blocks))
    pictures = list(takewhile(lambda block: block.tag == f"{W}p", things))
    if len(pictures) > 1 and (beyond := blocks[len(pictures) : len(pictures) + 1]):
        # Between two captions, the last picture may well be the other one's.
        lead = LEAD.match(reading.words(beyond[0]))
        is_open = (
            lead
            and beyond[0].tag == f"{W}p"
            and not any(_is_thing(reading, b) for b in blocks[len(pictures) + 1 :][:1])
        )
        pictures = pictures[:-1] if is_open else pictures
    return (pictures[::-1] if before else pictures) or things[:1]


def _fits(caption: _Caption, things: list[Node]) -> bool:
    return bool(things) and (things[0].tag == f"{W}tbl") == (caption.kind == "tbl")


def _join(reading: Reading, caption: _Caption, things: list[Node]) -> None:
    """Put the pictures into their caption's paragraph, or that paragraph before its table."""
    paragraph, pictures = caption.paragraph, [t for t in things if t.tag == f"{W}p"]
    reading.text(paragraph).replace(0, caption.start)
    things[0].addprevious(paragraph)
    for other in [caption.title] * (caption.title is not None) + pictures:
        paragraph.extend(inlines_of(other))
        discard([other])
    words = reading.words(paragraph)
    reading.count(FIGURES if caption.kind == "fig" else TABLES, words, paragraph)
    mark = reading.mark(paragraph, CAPTION)
    mark.identifier = reading.label(caption.kind, words or caption.number)
    mark.attributes["holds"] = "pictures" if pictures else "table"
    target = Target(caption.kind, caption.number, mark.identifier, mark)
    reading.targets[paragraph] = target

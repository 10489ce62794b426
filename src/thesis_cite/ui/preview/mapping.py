"""Which element of the page shows which block of the markdown, found by comparing their words."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any

from rapidfuzz import fuzz, process

from thesis_cite.markdown.binding import Binding, Note
from thesis_cite.ui.preview.blocks import Block, BlockIndex

# What the build made. The page's `selection.js` has the same lists.
_MADE_TAGS = frozenset(("math", "code", "mark", "pre"))
_MADE_CLASSES = frozenset(
    "citation footnote-ref footnote-back header-section-number caption-label mark "
    "thesis-cite-crossref".split()
)
_TEXT_TAGS = frozenset("p li tr dt dd caption figcaption h1 h2 h3 h4 h5 h6".split())
_NOTE_ID = re.compile(r"fn(\d+)")
_ALIKE = 70


@dataclass(frozen=True)
class _Shown:
    element: Any
    letters: str
    #: The ID of the mark of the note that it is in.
    mark: str | None


def mark_blocks(page: Any, blocks: BlockIndex, binding: Binding) -> None:
    """Gives each element that shows a block that block's number, as `data-block`.

    Many notes read alike, so a note is looked for only among those of the block with its mark.
    """
    for element in page.xpath("//*[@data-block]"):
        del element.attrib["data-block"]
    shown = list(_text_elements(page, None))
    in_notes = {number for note in binding.notes for number in blocks.of_note(note)}
    body = [number for number in range(len(blocks)) if number not in in_notes]
    _pair([each for each in shown if each.mark is None], body, blocks)

    marks = {mark.get("id"): _number_around(mark) for mark in page.find_class("footnote-ref")}
    shown_notes: dict[int | None, list[_Shown]] = defaultdict(list)
    for each in shown:
        if each.mark:
            shown_notes[marks.get(each.mark)].append(each)
    written_notes: dict[int | None, list[int]] = defaultdict(list)
    for note, number in _first_marks(binding, blocks).items():
        written_notes[number if number in shown_notes else None] += blocks.of_note(note)
    for number, elements in shown_notes.items():
        _pair(elements, written_notes[number], blocks)


def _first_marks(binding: Binding, blocks: BlockIndex) -> dict[Note, int | None]:
    found: dict[Note, int | None] = {}
    for chapter, mark, note in binding.marks:
        if note:
            found.setdefault(note, blocks.number_at(chapter, mark.start))
    return found


def _number_around(element: Any) -> int | None:
    numbers = element.xpath("ancestor::*[@data-block][1]/@data-block")
    return int(numbers[0]) if numbers else None


def _pair(shown: Sequence[_Shown], numbers: Sequence[int], blocks: Sequence[Block]) -> None:
    """First what is equal and in order, which tells repeated text apart; then what is alike."""
    written = {n: letters for n in numbers if (letters := _letters(blocks[n].text))}
    order, unpaired = list(written), dict(enumerate(shown))
    matcher = SequenceMatcher(None, [s.letters for s in shown], list(written.values()), False)
    for first, other, size in matcher.get_matching_blocks():
        for step in range(size):
            unpaired.pop(first + step).element.set("data-block", str(order[other + step]))
            del written[order[other + step]]
    for cutoff in (100, _ALIKE):
        for index, each in list(unpaired.items()):
            match = process.extractOne(
                each.letters, written, scorer=fuzz.ratio, score_cutoff=cutoff
            )
            if match:
                each.element.set("data-block", str(match[2]))
                del written[match[2]], unpaired[index]


def _text_elements(parent: Any, mark: str | None) -> Iterator[_Shown]:
    """Those with text of their own. The lists and the title page are made, not written."""
    for element in parent.iterchildren("*"):
        classes = element.get("class", "").split()
        if element.tag in ("nav", "header") or {"csl-bib-body", "abstract"} & set(classes):
            continue
        note = _NOTE_ID.fullmatch(element.get("id", "")) if element.tag == "li" else None
        inner_mark = f"fnref{note[1]}" if note else mark
        if element.tag in _TEXT_TAGS and (letters := _letters(_own_text(element))):
            yield _Shown(element, letters, inner_mark)
        yield from _text_elements(element, inner_mark)


def _own_text(element: Any) -> str:
    parts = [element.text or ""]
    for child in element:
        if _is_written_inline(child):
            parts.append(_own_text(child))
        parts.append(child.tail or "")
    return "".join(parts)


def _is_written_inline(node: Any) -> bool:
    if not isinstance(node.tag, str) or node.tag in _TEXT_TAGS or node.tag in _MADE_TAGS:
        return False
    return _MADE_CLASSES.isdisjoint(node.get("class", "").split())


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text)

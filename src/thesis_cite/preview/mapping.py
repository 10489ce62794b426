"""From what the page shows back to the markdown that it was made of, by comparing their words."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rapidfuzz import fuzz, process
from rapidfuzz.distance import Levenshtein

from thesis_cite.drafting.chapters import prose_of
from thesis_cite.manuscript.chapter import Chapter
from thesis_cite.manuscript.keys import ANY_MARK
from thesis_cite.manuscript.prose import blocks, plain

#: Stands for whatever the build puts in place of a marker, a mark or a formula. The page's script
#: has the same sign and the same classes.
OBJECT = "\ufffc"
GENERATED = frozenset(
    "citation footnote-ref footnote-back header-section-number caption-label mark "
    "thesis-cite-crossref".split()
)

_TEXT_TAGS = frozenset("p li tr dt dd caption figcaption h1 h2 h3 h4 h5 h6".split())
_TARGET = r"\]\((?:[^()]|\([^()]*\))*\)"
_UNPRINTED = re.compile(rf"{ANY_MARK}:|{_TARGET}|\{{[#.][^{{}}]*\}}")
_OBJECT_IN_SOURCE = re.compile(rf"\0+|{ANY_MARK}|\^\[(?:[^\[\]]|\[[^\[\]]*\])*\]")
# Not what may be markup, which only one of the two texts has.
_SIGN = re.compile(r"[^\s*_#>\\\[\]]")
_ALIKE = 70


@dataclass(frozen=True, eq=False)
class Block:
    chapter: Chapter
    start: int
    end: int
    #: With markers, code and formulas blanked.
    prose: str

    @cached_property
    def text(self) -> str:
        return plain(re.sub(_TARGET, "]()", self.prose))

    def offset(self, before: str, after: str, *, is_end: bool) -> int:
        """Where in the file a point of the shown text is, given the text on either side."""
        shown_before, shown_after = ("".join(_SIGN.findall(side)) for side in (before, after))
        shown = shown_before + shown_after
        spans = list(self._signs())
        written = "".join(sign for sign, _, _ in spans)
        index = len(shown_before) - is_end
        for step in Levenshtein.opcodes(shown, written):
            if step.src_start <= index < step.src_end and spans:
                at = step.dest_start + (-is_end if step.tag == "delete" else index - step.src_start)
                _, left, right = spans[max(0, min(at, step.dest_end, len(spans) - 1))]
                return self.start + (right if is_end else left)
        return self.start if index < 0 else self.end

    def _signs(self) -> Iterator[tuple[str, int, int]]:
        text = _UNPRINTED.sub(lambda match: " " * len(match[0]), self.prose)
        for match in re.finditer(rf"({_OBJECT_IN_SOURCE.pattern})|{_SIGN.pattern}", text):
            yield OBJECT if match[1] else match[0], *match.span()


def source_blocks(chapters: Sequence[Chapter]) -> list[Block]:
    found: list[Block] = []
    for chapter in (chapter for chapter in chapters if not chapter.is_settings):
        prose = prose_of(chapter)
        settings = [range(block.start, block.end) for block in chapter.blocks]
        spans = (span for span in blocks(chapter.text) if not any(span[0] in s for s in settings))
        found += (Block(chapter, start, end, prose[start:end]) for start, end in spans)
    return found


def mark_blocks(page: Any, sources: Sequence[Block]) -> None:
    """Gives each element that shows a block that block's index, as `data-block`."""
    waiting: dict[str, deque[int]] = defaultdict(deque)
    for index, block in enumerate(sources):
        waiting[_letters(block.text)].append(index)
    waiting.pop("", None)
    unmatched = []
    for element in _text_elements(page):
        if queue := waiting.get(letters := _letters(_shown(element))):
            element.set("data-block", str(queue.popleft()))
        elif letters:
            unmatched.append((element, letters))
    left = {index: letters for letters, queue in waiting.items() for index in queue}
    for element, letters in unmatched:
        if match := process.extractOne(letters, left, scorer=fuzz.ratio, score_cutoff=_ALIKE):
            element.set("data-block", str(match[2]))
            del left[match[2]]


def _text_elements(parent: Any) -> Iterator[Any]:
    """Those with text of their own. The lists and the title page are made, not written."""
    for element in parent.iterchildren("*"):
        is_made = element.tag in ("nav", "header") or "csl-bib-body" in element.get("class", "")
        if not is_made:
            yield from [element] * (element.tag in _TEXT_TAGS)
            yield from _text_elements(element)


def _shown(element: Any) -> str:
    parts = [element.text or ""]
    for child in element:
        is_apart = not isinstance(child.tag, str) or child.tag in (
            *_TEXT_TAGS,
            "math",
            "code",
            "mark",
        )
        if not is_apart and GENERATED.isdisjoint(child.get("class", "").split()):
            parts.append(_shown(child))
        parts.append(child.tail or "")
    return "".join(parts)


def _letters(text: str) -> str:
    return re.sub(r"[\W\d_]+", "", text)

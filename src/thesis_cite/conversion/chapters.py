"""Where a tree is cut into files, and what they are called."""

import re
from collections.abc import Sequence

import panflute as pf

from thesis_cite.core.regex import regex
from thesis_cite.markdown.nodes import is_front_matter
from thesis_cite.markdown.tree import Blocks, Element, children, has_class, plain_text
from thesis_cite.writers.review import accepted_text

_DIVISION = regex(r"\((?:PART\*?|APPENDIX)\)")
_LONGEST_NAME = 40


def split_chapters(blocks: Sequence[Element]) -> dict[str, Blocks]:
    """Return each chapter by its file's name. The names sort in the order of the text."""
    chapters: list[Blocks] = []
    for block in blocks:
        if not chapters or (_opens_chapter(block) and not all(map(_is_division, chapters[-1]))):
            chapters.append([])
        chapters[-1].append(block)
    titles = [next(filter(_is_title, chapter), None) for chapter in chapters]
    front = next((i for i, title in enumerate(titles) if not _is_in_front(title, titles)), 0)
    numbers = ["00"] if front == 1 else [f"00-{n + 1}" for n in range(front)]
    numbers += (f"{n + 1:02}" for n in range(len(chapters) - front))
    return {
        f"{number}-{_name(title, is_front=number.startswith('00'))}.md": chapter
        for number, title, chapter in zip(numbers, titles, chapters, strict=True)
    }


def slug(text: str) -> str:
    return "-".join(re.findall(r"[^\W_]+", text.lower()))


def _name(title: Element | None, *, is_front: bool) -> str:
    name = (
        slug(accepted_text(children(title)) or plain_text([title]))
        if title
        else "front-matter" * is_front
    )
    if len(name) > _LONGEST_NAME:
        name = name[: _LONGEST_NAME + 1].rsplit("-", 1)[0]
    return name or "text"


def _is_division(block: Element) -> bool:
    """Tell whether a block opens a part or the appendices. It goes with the next chapter."""
    if isinstance(block, pf.RawBlock):
        return bool(re.match(r"\\(?:part|appendix)\b", block.text))
    is_heading = isinstance(block, pf.Header)
    return is_heading and (has_class(block, "part") or bool(_DIVISION.match(plain_text([block]))))


def _is_title(block: Element) -> bool:
    return isinstance(block, pf.Header) and block.level == 1 and not _is_division(block)


def _opens_chapter(block: Element) -> bool:
    return _is_title(block) or _is_division(block)


def _is_in_front(title: Element | None, titles: Sequence[Element | None]) -> bool:
    if not isinstance(title, pf.Header):
        return True
    has_numbers = any(other and not has_class(other, "unnumbered") for other in titles)
    introduces = re.match(r"(?i)intro|einleitung|einführung", plain_text([title]))
    is_apart = has_numbers and has_class(title, "unnumbered") and not introduces
    return is_front_matter(title) or is_apart

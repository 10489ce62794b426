"""Finds the headings, whether a style makes them or only their looks, and their numbers."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, takewhile

import panflute as pf

from thesis_cite.bibliography.formats.docx import Node, W
from thesis_cite.compiler.passes.headings import is_appendix_title, is_back_matter
from thesis_cite.conversion.word.reading import (
    HEADING,
    STAND_IN,
    Reading,
    Target,
    discard,
    holds,
    inlines_of,
    new_run,
)
from thesis_cite.conversion.word.styles import Counter, is_on
from thesis_cite.core.languages import counter_text, spellings
from thesis_cite.core.regex import regex
from thesis_cite.markdown.blocks import is_reference_title
from thesis_cite.markdown.nodes import is_front_matter
from thesis_cite.writers.docx.ooxml import M

_ORDINAL = r"\d\d?|[IVX]+|(?i:one|two|three|four|five|six|seven|eight|nine|ten)"
_PART = regex(rf"\s*(?i:{spellings('part')})\s(?:{_ORDINAL})\b[\s.:–—-]+(?=\S)")
_CHAPTER_LINE = regex(rf"(?i:{spellings('chapter')}) (?:{_ORDINAL})[.:]?")
_TYPED = regex(
    rf"\s*(?:(?i:{spellings('chapter')})\s+(?P<chapter>{_ORDINAL})\b\s*[.:–—-]?\s*"
    r"|(?P<number>\d\d?(?:\.\d\d?)*|[A-Z](?:\.\d\d?)+)(?:[.):]\s*(?!\d)|\s+))(?=\S)"
)
_LIST_TITLE = regex(
    rf"(?i)(?:[\dIVX]+\.?\s)?(?:{spellings('contents', 'figures', 'tables')}|figures|tables"
    r"|(?:table of )?contents?|inhalt|gliederung|sommaire|(?:tabla de )?contenidos?"
    r"|(?:table|list|index) of (?:figures|tables|illustrations)|liste des figures"
    r"|lista de (?:figuras|tablas)):?"
)
_LONGEST, _LONGEST_BY_LOOKS, _LEVELS = 45, 14, 9


@dataclass
class _Heading:
    paragraph: Node
    level: int
    text: str
    counter: Counter | None
    typed: re.Match[str] | None

    @property
    def title(self) -> str:
        return self.text[self.typed.end() if self.typed else 0 :].strip()

    @property
    def element(self) -> pf.Header:
        return pf.Header(pf.Str(self.title))


def is_matter_title(text: str) -> bool:
    """Tell whether a text is the title of a part before or after the chapters."""
    heading = pf.Header(pf.Str(text))
    is_named = is_front_matter(heading) or is_reference_title(text, surely=True)
    is_short = len(text.split()) <= 4 and not text.endswith(".")
    return is_named or bool(_LIST_TITLE.fullmatch(text)) or (is_short and is_back_matter(heading))


def mark_headings(reading: Reading) -> None:
    _drop_list_titles(reading)
    _join_chapter_lines(reading)
    headings = _find(reading)
    own = [heading for heading in headings if not is_matter_title(heading.title)]
    upper = [heading for heading in own if heading.level <= 2 and not heading.counter]
    is_typed = 2 * sum(bool(heading.typed) for heading in own) > len(upper)
    for heading in headings:
        # After Word's own number, a plain one is a word of the title.
        is_word = heading.counter and heading.typed and "." not in heading.typed[0].strip(". ")
        heading.typed = heading.typed if is_typed and not is_word else None
    numbered_levels = {heading.level for heading in own if heading.counter or heading.typed}
    if headings and not numbered_levels:
        reading.settings["number-sections"] = False
    usual = next((h.counter.form for h in own if h.counter and h.level == 1), "1")
    _keep_pattern(reading, own)
    is_appendix, is_in_front = False, True
    for heading, number in zip(headings, _numbers(headings), strict=True):
        mark, level = reading.mark(heading.paragraph, HEADING), heading.level
        reading.levels[heading.paragraph] = level
        if level == 1 and (part := _PART.match(heading.text)):
            reading.text(heading.paragraph).replace(0, part.end())
            mark.classes += ["part"]
            continue
        is_lettered = heading.counter is not None and heading.counter.form == "A" != usual
        if level == 1 and not is_appendix and (is_lettered or is_appendix_title(heading.element)):
            is_appendix = True
            mark.classes += ["appendix"] * is_lettered
        # The build gives these no number, but it knows front matter only before the chapters.
        is_in_front = is_in_front and (level > 1 or is_matter_title(heading.title))
        is_known = is_in_front and is_front_matter(heading.element)
        is_known = is_known or is_reference_title(heading.title)
        if not (number or is_appendix or (is_known and level == 1)):
            mark.classes += ["unnumbered"] * any(each <= level for each in numbered_levels)
        if heading.typed:
            reading.text(heading.paragraph).replace(0, heading.typed.end())
        name = "sec" if level > 1 else "appendix" if is_appendix else "chapter"
        label = reading.label("sec", reading.words(heading.paragraph))
        reading.targets[heading.paragraph] = Target(name, number, label, mark)


def _numbers(headings: list[_Heading]) -> Iterator[str]:
    """Yield the number that Word shows for each heading. Chapters of each form count apart."""
    chapters: dict[str, int] = {}
    chapter, counts = "", [0] * _LEVELS
    for heading in headings:
        counter, level = heading.counter, heading.level
        if counter and level == 1:
            chapters[counter.form] = chapters.get(counter.form, max(counter.start, 1) - 1) + 1
            chapter = counter_text(chapters[counter.form], counter.form)
        if counter:
            counts[level - 1 :] = [counts[level - 1] + 1] + [0] * (_LEVELS - level)
        if heading.typed:
            number = heading.typed["chapter"] or heading.typed["number"]
            chapter = number if level == 1 else chapter
            yield number
        else:
            yield ".".join(filter(None, [chapter, *map(str, counts[1:level])])) * bool(counter)


def _keep_pattern(reading: Reading, headings: list[_Heading]) -> None:
    """Keep numbers such as "A. I. 1.", in which each level shows only its own."""
    counters = {heading.level: heading.counter for heading in headings[::-1] if heading.counter}
    levels = [counters[n] for n in takewhile(counters.__contains__, range(1, 7))]
    if len(levels) > 1 and all(re.fullmatch(r"\(?%\d[.)]?", level.text) for level in levels):
        firsts = (re.sub(r"%\d", level.form, level.text) for level in levels)
        reading.settings["heading-numbers"] = " ".join(firsts)


def _drop_list_titles(reading: Reading) -> None:
    """Drop the titles of the lists that we print, and a list that was typed with its pages."""
    for title in reading.file.body.findall(f"{W}p"):
        words = reading.words(title)
        is_styled = reading.styles.names(title)[0] == "toc heading" and len(words.split()) < 5
        if not (words and (is_styled or _LIST_TITLE.fullmatch(words))):
            continue
        gap = takewhile(reading.is_empty, title.itersiblings(f"{W}p", f"{W}tbl"))
        below = list(takewhile(lambda b: _is_typed_entry(reading, b), reading.beside(title)))
        following = next(reading.beside(title), title)
        levels = [reading.styles.outline_level(each) or 0 for each in (following, title)]
        is_typed = len(below) > 2 and not is_styled
        if is_typed:
            message = f'the typed list "{words}" is left out, since the build prints its own'
            reading.report(title, message, "Nothing needs to be done.")
        if is_typed or 0 < levels[0] <= levels[1] or reading.lists.intersection([title, *gap]):
            for paragraph in (title, *below * is_typed):
                discard(reading.text(paragraph).items)


def _is_typed_entry(reading: Reading, block: Node) -> bool:
    text = reading.text(block).text
    is_plain = block.tag == f"{W}p" and not STAND_IN.search(text) and len(text) < 400
    return is_plain and bool(re.search(r"(?:\t|\.\.|…) *(?:\d{1,3}|[ivx]+|[IVX]+)\s*$", text))


def _join_chapter_lines(reading: Reading) -> None:
    """Make one heading of "Chapter 2" and the title below it."""
    for first in reading.file.body.findall(f"{W}p"):
        if not _CHAPTER_LINE.fullmatch(reading.words(first)):
            continue
        second = next(reading.beside(first), None)
        if second is None or second.tag != f"{W}p" or _TYPED.match(title := reading.words(second)):
            continue
        levels = [reading.styles.outline_level(each) for each in (first, second)]
        is_title = levels[1] == (levels[0] or 1) or (not levels[1] and _stands_out(reading, second))
        if is_title and 0 < len(title.split()) <= _LONGEST_BY_LOOKS:
            kept, other = (second, first) if levels[1] else (first, second)
            kept[:] = [
                *kept.findall(f"{W}pPr"),
                *inlines_of(first),
                new_run(" "),
                *inlines_of(second),
            ]
            discard([other])


def _find(reading: Reading) -> list[_Heading]:
    styles = reading.styles
    headings: list[_Heading] = []
    plain: list[_Heading] = []
    for paragraph in reading.file.body.iterchildren(f"{W}p"):
        length = len(reading.words(paragraph).split())
        has_text = length or holds(paragraph, f"{M}oMath")
        if has_text and length <= _LONGEST and paragraph not in reading.targets:
            text = reading.text(paragraph).text
            level = styles.outline_level(paragraph) or 0
            heading = _Heading(
                paragraph, level, text, styles.counter(paragraph), _TYPED.match(text)
            )
            (headings if level else plain).append(heading)
    top = min((heading.level for heading in headings), default=1)
    has_styles = len(headings) > 2
    order = {paragraph: index for index, paragraph in enumerate(reading.file.body)}
    chapters = range(0)
    if has_styles:
        chapters = range(order[headings[0].paragraph], order[headings[-1].paragraph])
    for heading in plain:
        title = " ".join(heading.text.split())
        if not 0 < len(title.split()) <= _LONGEST_BY_LOOKS:
            continue
        position = order[heading.paragraph]
        if not _stands_out(reading, heading.paragraph):
            is_outside = has_styles and position not in chapters
            is_title = is_outside and _is_plain_title(reading, heading, position < chapters.start)
            heading.level = top * is_title
            continue
        is_apart = position not in chapters or _starts_page(reading, heading.paragraph)
        if is_apart and (is_matter_title(title) or is_appendix_title(heading.element)):
            heading.level = top
        elif heading.typed and not has_styles:
            heading.level = top + (heading.typed["number"] or "").count(".")
        elif heading.counter and not has_styles and (key := styles.list_of(heading.paragraph)):
            heading.level = top + key[1]
    found = [heading for heading in (*headings, *plain) if heading.level]
    for heading in found:
        heading.level = min(heading.level - top + 1, _LEVELS)
    return sorted(found, key=lambda heading: order[heading.paragraph])


def _is_plain_title(reading: Reading, heading: _Heading, is_in_front: bool) -> bool:
    """Tell a title such as "Appendix B: Data" from a sentence, and from a line of a list."""
    following = next(reading.beside(heading.paragraph), None)
    if following is None or heading.title.endswith(".") or heading.counter or heading.typed:
        return False
    if is_in_front:
        return is_front_matter(heading.element)
    beside = (following, *islice(reading.beside(heading.paragraph, before=True), 1))
    is_listed = any(is_appendix_title(pf.Header(pf.Str(reading.words(b)))) for b in beside)
    is_appendix = is_appendix_title(heading.element) and not is_listed
    return is_appendix or is_reference_title(heading.title, surely=True)


def _starts_page(reading: Reading, paragraph: Node) -> bool:
    above = next(reading.beside(paragraph, before=True), None)
    gap = takewhile(lambda each: each is not above, paragraph.itersiblings(preceding=True))
    near: list[Node] = [paragraph, *gap, *[above] * (above is not None)]
    ends = (node for each in near for node in each.iter(f"{W}br", f"{W}sectPr"))
    has_break = any(end.tag == f"{W}sectPr" or end.get(f"{W}type") == "page" for end in ends)
    return has_break or is_on(reading.styles.value(paragraph, "pPr/pageBreakBefore"))


def _stands_out(reading: Reading, paragraph: Node) -> bool:
    size = reading.settings.get("font-size", 12)
    is_large = isinstance(size, int | float) and reading.styles.size(paragraph) >= size + 2
    return is_large or all(map(is_on, reading.styles.of_text(paragraph, "rPr/b")))

"""Headings get unbroken levels and their numbers, which replace typed ones."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase

import panflute as pf

from thesis_cite.core.languages import spellings
from thesis_cite.markdown.nodes import APPENDICES, is_front_matter, is_reference_heading, sections
from thesis_cite.markdown.tree import Element, Flat, add_class, has_class, plain_text

Number = tuple[int, ...]

_TYPED = re.compile(
    rf"(?P<word>(?i:{spellings('chapter', 'sec', 'appendix')})\s)?"
    r"(?P<number>(?:\d{1,2}|[A-Z]|[IVX]{2,4})(?:\.\d{1,2})*)"
    r"(?P<stop>[.:)]|\s[-–—](?!\s\d))?\s+(?=\S)"
)
_UNLETTERED = re.compile(rf"(?i)(?:{spellings('appendix')})\s?[:–—-]\s+(?=\S)")
# In German, "3." is also "third".
_COUNTED = re.compile(
    rf"(?:{spellings('months').replace(re.escape(' '), '|')}|Jahr(?:hundert|tausend)s?|Jh"
    r"|Welt(?:krieg)?|Reich|Republik|S[yi][mn](?:ph|f)onie|Auflage|Klasse|Generation|Armee|FC)\b"
)
_ROMAN = "I II III IV V VI VII VIII IX X XI XII XIII XIV XV XVI XVII XVIII XIX XX".split()
_MOST_CHAPTERS = 12


@dataclass(frozen=True)
class _Typed:
    readings: set[Number]
    """ "I." may be the first or the ninth."""
    match: re.Match[str]

    @property
    def title(self) -> str:
        return self.match.string[self.match.end() :]

    @property
    def is_ordinal(self) -> bool:
        is_plain = self.match["number"].isdecimal() and not self.match["word"]
        return is_plain and self.match["stop"] == "." and bool(_COUNTED.match(self.title))


def drop_typed_numbers(headings: Sequence[tuple[Element, Number]]) -> None:
    """Each heading comes with our number for it, after a 1 in the appendices and else a 0."""
    typed = {ours: found for heading, ours in headings if (found := _read(heading))}
    families: dict[Number, set[Number]] = defaultdict(set)
    for ours, found in typed.items():
        families[ours[:-1]] |= set() if found.is_ordinal else found.readings
    for heading, ours in headings:
        if (own := typed.get(ours)) is None:
            if len(ours) == 2 and ours[0]:
                drop_start(heading, _UNLETTERED)
            continue
        parent = typed[ours[:-1]].readings if ours[:-1] in typed else set()
        is_in_series = any(
            not families[ours[:-1]].isdisjoint((*n[:-1], n[-1] + step) for step in (-1, 1))
            or n[:-1] in parent
            or any(child[:-1] == n for child in families[ours])
            for n in own.readings
        )
        siblings = [other for at, other in typed.items() if at[:-1] == ours[:-1] and at != ours]
        if _is_word_of_title(own, ours[1:], siblings):
            continue
        if is_in_series or _is_number_by_itself(own, ours[1:]):
            drop_start(heading, _TYPED)


def drop_start(heading: Element, pattern: re.Pattern[str] = _TYPED) -> None:
    holder = _holder(heading)
    flat = Flat(holder.content.list)
    if match := pattern.match(flat.text):
        holder.content.list = flat.slice(match.end())


def _is_word_of_title(typed: _Typed, ours: Number, siblings: Sequence[_Typed]) -> bool:
    """Tell a count or an initial from a number, even in a series: "2 weeks", "B. subtilis"."""
    word, written, stop = typed.match.groups()
    first_word = typed.title.split()[0] if typed.title.split() else ""
    is_lower = first_word.islower() and first_word[0].isalpha()
    if word or written.count(".") > 1 or (stop and not (stop == "." and written.isalpha())):
        return False
    if "." in written:  # "1.5 mg" and "1.6 mg"
        return is_lower and (ours not in typed.readings or _shares_unit(typed, siblings))
    if is_lower or not first_word[:1].isalpha():
        return True
    # A section that is not the one of its number: "2 Wochen danach" as the first.
    is_misplaced = len(ours) > 1 and not any(
        reading == (1,) for each in (typed, *siblings) for reading in each.readings
    )
    return is_misplaced or (not stop and _shares_unit(typed, siblings))


def _shares_unit(typed: _Typed, siblings: Sequence[_Typed]) -> bool:
    """Whether all headings of a series count one thing, as "1 Woche" and "2 Wochen" do."""
    units = [re.split(r"\W", each.title.casefold())[0] for each in (typed, *siblings)]
    unit = min(units, key=len)
    is_article = unit in ("the", "a", "an", "der", "die", "das", "ein", "la", "le", "el")
    return bool(siblings) and not is_article and all(u.startswith(unit) for u in units)


def _is_number_by_itself(typed: _Typed, ours: Number) -> bool:
    """Not in "Section 5 of the Act", "1.5 Degrees", "V. Woolf" or "3. Oktober"."""
    word, written, stop = typed.match.groups()
    depth = written.count(".") + 1
    if depth > 2 or (depth == 2 and stop):
        return True
    if typed.is_ordinal or not (stop or typed.title[:1].isupper()):
        return False
    if depth == 2:
        return any(number[1:] == ours[1:] for number in typed.readings)
    if len(ours) > 1:
        return bool(stop) and ours[-1:] in typed.readings
    if written.isalpha() and not word:
        return bool(stop) and (len(written) > 1 or ours in typed.readings)
    is_small = min(typed.readings)[0] <= _MOST_CHAPTERS
    return ours in typed.readings or bool((word or is_small) and stop)


def _read(heading: Element) -> _Typed | None:
    if (match := _TYPED.match(Flat(_holder(heading).content.list).text)) is None:
        return None
    first, *rest = match["number"].split(".")
    values = {int(first)} if first.isdecimal() else set()
    values |= {ord(first) - ord("A") + 1} if first.isalpha() and len(first) == 1 else set()
    values |= {_ROMAN.index(first) + 1} if first in _ROMAN else set()
    return _Typed({(value, *map(int, rest)) for value in values}, match) if values else None


def _holder(heading: Element) -> Element:
    first = heading.content.list[0] if heading.content.list else None
    return first if isinstance(first, pf.Strong | pf.Emph) else heading


# Headings get unbroken levels and their numbers.

_BACK = re.compile(
    r"(?i).*(?:erklärung|versicherung|verzeichnis|declaration|déclaration|declaración|glossar"
    r"|lebenslauf|curriculum vitae|list of |\bindex\b)"
)
_APPENDIX = re.compile(
    rf"(?i:{spellings('appendix')}|appendices)(?:\s*$|\s*:|\s+[A-Z\d]\b(?!\s+[a-zäöü]))"
)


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

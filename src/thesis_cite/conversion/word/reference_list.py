"""Drops the entries of a generated reference list, as far as the build prints them again."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import panflute as pf

from thesis_cite.bibliography.formats.docx import Node, W, text_of
from thesis_cite.bibliography.formats.docx_citations import is_reference_list
from thesis_cite.bibliography.formats.docx_fields import Field
from thesis_cite.bibliography.identity import Fingerprint
from thesis_cite.bibliography.model import Csl
from thesis_cite.bibliography.text import fold
from thesis_cite.conversion.original import CITATIONS
from thesis_cite.conversion.word.generated import additions, longest_addition, vocabulary
from thesis_cite.conversion.word.layout import has_code
from thesis_cite.conversion.word.reading import (
    Reading,
    discard,
    inlines_of,
    new_run,
    paragraph_at,
    paragraph_of,
    unwrap,
)
from thesis_cite.core.diagnostics import shorten
from thesis_cite.core.regex import regex
from thesis_cite.markdown.blocks import is_reference_title
from thesis_cite.markdown.patterns import DATES
from thesis_cite.sources.typed.citations import Numbered, find_numbered

_NUMBER = regex(r"\s*\[?(\d{1,3})(?:[\].)]|\s)")
#: As in "Online verfügbar unter …, zuletzt geprüft am".
_MOST_ADDED = 6
_OF_STYLES = vocabulary(
    *DATES,
    "available retrieved accessed cited from online internet edited editors edition translated "
    "volume pages thesis dissertation doctoral master presented paper "
    "verfügbar unter zuletzt geprüft abgerufen zugriff zugegriffen hrsg herausgegeben auflage band",
)


@dataclass
class _Entry:
    paragraph: Node
    items: list[Node]
    text: str
    number: int | None
    keys: list[str]
    """The works that fit it."""
    is_typed: bool = False
    """The text cites it by a number that is no field."""


def replace_reference_lists(reading: Reading) -> None:
    listings = [each for each in reading.citations.fields if is_reference_list(each)]
    for listing in listings:
        _unwrap_table(reading, listing)
    if not (listings and reading.sources):
        return
    lines: dict[Node, list[Node]] = {}
    for item in (item for listing in listings for item in listing.result):
        if (paragraph := paragraph_of(item)) is not None:
            lines.setdefault(paragraph, []).append(item)
    clues = [(key, clue) for key, csl in reading.sources.items() for clue in _clues(csl)]
    entries = [_read_entry(reading, *line, clues) for line in lines.items()]
    needed = _bind_typed_numbers(reading, entries)
    counts = Counter(word for entry in entries for word in vocabulary(entry.text))
    of_style = {word for word, count in counts.items() if count > 1} | _OF_STYLES
    for entry in entries:
        _drop_entry(reading, entry, needed, of_style)
    if len(listings) == 1:
        _place_list(reading, listings[0])


def _unwrap_table(reading: Reading, listing: Field) -> None:
    """Make a paragraph of each row. Word's own list has its numbers in cells of their own."""
    tables = {table for item in listing.result for table in item.iterancestors(f"{W}tbl")}
    for table in tables.difference(listing.start.iterancestors(f"{W}tbl")):
        rows = table.findall(f"{W}tr")
        paragraphs = [reading.new_paragraph(row) for row in rows]
        for paragraph, row in zip(paragraphs, rows, strict=True):
            for part in list(row.iter(f"{W}p")):
                paragraph.extend([*inlines_of(part), new_run(" ")])
        unwrap(table, paragraphs)


def _read_entry(
    reading: Reading, paragraph: Node, items: list[Node], clues: list[tuple[str, list[str]]]
) -> _Entry:
    folded = fold(text := "".join(map(text_of, items)))
    keys = dict.fromkeys(key for key, clue in clues if all(part in folded for part in clue))
    number = _NUMBER.match(reading.text(paragraph).text)
    return _Entry(paragraph, items, text, int(number[1]) if number else None, list(keys))


def _drop_entry(reading: Reading, entry: _Entry, needed: set[int], of_style: set[str]) -> None:
    """An entry stays if its work is unknown, if it says more, or if the text needs its number.

    A few words that only this entry has may be the style's or the writer's, and are reported.
    """
    text, paragraph = entry.text, entry.paragraph
    if is_reference_title(text.strip()):
        return
    is_notice = "Zotero" in text and not re.search(r"\d", text)
    known = vocabulary(*(reading.sources[key] for key in entry.keys))
    if fold(text) and not (entry.keys or is_notice):
        message = f'no citation holds the data of the reference "{shorten(text)}"'
        reading.report(paragraph, message, "It stays as text. Add its work, and then delete it.")
    elif entry.keys and longest_addition(text, known) > _MOST_ADDED:
        message = f'the reference "{shorten(text)}" says more than the data of its work'
        reading.report(paragraph, message, "It stays as text. Keep what you need, and delete it.")
    elif entry.number not in needed:
        if words := entry.keys and " ".join(additions(text, known | of_style)):
            message = f'"{words}" is left out of the reference "{shorten(text)}"'
            reading.report(paragraph, message, "If you typed that, add it to the work's `note`.")
        reading.listed += entry.keys
        discard(item for item in entry.items if item.tag != f"{W}br")
        if _NUMBER.fullmatch(reading.words(paragraph)):  # it was typed before the field
            discard(reading.text(paragraph).items)


def _bind_typed_numbers(reading: Reading, entries: list[_Entry]) -> set[int]:
    """Make citations of a "[3]" that is no field. Return the numbers that must stay as they are."""
    own = {entry.paragraph for entry in entries}
    texts = {each: reading.text(each).text for each in reading.all(f"{W}p") if each not in own}
    # A line that opens with a number may belong to a second list, which was typed.
    numbers = Counter(int(n[1]) for t in texts.values() if (n := re.match(r"\s*\[(\d{1,3})\]", t)))
    numbers.update(entry.number for entry in entries if entry.number is not None)
    works = {e.number: e for e in entries if len(e.keys) == 1 and numbers[e.number or 0] == 1}
    needed: set[int] = set()
    for paragraph, text in texts.items():
        for typed in [each for each in find_numbered(text, text, ()) if not each.is_doubtful][::-1]:
            if has_code(reading, paragraph) or not works.keys() >= set(typed.numbers):
                needed.update(typed.numbers)
            else:
                _bind(reading, paragraph, typed, [works[number] for number in typed.numbers])
    return needed


def _bind(reading: Reading, paragraph: Node, typed: Numbered, entries: list[_Entry]) -> None:
    citations = [pf.Citation(entry.keys[0]) for entry in entries]
    citations[-1].suffix = [pf.Str(f", {typed.suffix}")] if typed.suffix else []
    sign = reading.sign(paragraph, pf.Cite(citations=citations))
    reading.text(paragraph).replace(typed.start, typed.end, sign)
    for entry in entries:
        reading.count(CITATIONS, entry.keys[0], paragraph)
        if not entry.is_typed:
            message = f'each typed "[{entry.number}]" now cites "{shorten(entry.text)}"'
            reading.report(paragraph, message, "Check them: Word does not update typed numbers.")
        entry.is_typed = True


def _clues(csl: Csl) -> Iterator[list[str]]:
    """Yield sets of words by which a work's entry is known. Some styles print no title."""
    work = Fingerprint.of(csl)
    title, author = fold(work.title)[:60], fold(work.author)
    if title:
        yield [title, author if len(title) < 30 else ""]
    if author and work.year and (page := re.match(r"\w+", csl.get("page", ""))):
        yield [author, work.year, fold(page[0]), fold(csl.get("volume", ""))]


def _place_list(reading: Reading, listing: Field) -> None:
    """Say where the list goes, if its heading has a title that the build does not know."""
    start = paragraph_at(listing.start)
    above = next(reading.beside(start, before=True), None)
    if above is None or is_reference_title(reading.words(above).lstrip("0123456789. ")):
        return
    if reading.styles.outline_level(above) and reading.is_empty(start):
        reading.put_block(start, pf.Div(identifier="refs"))

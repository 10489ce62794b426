"""Typed reference lists, and footnotes that are nothing but sources."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from thesis_cite.bibliography.dates import parse_date
from thesis_cite.bibliography.model import Csl
from thesis_cite.bibliography.normalise import csl_of
from thesis_cite.core.regex import regex
from thesis_cite.markdown.blocks import Block, BlockKind, is_reference_title
from thesis_cite.markdown.patterns import LEAD, RULE, YEAR
from thesis_cite.markdown.syntax import Syntax
from thesis_cite.markdown.verbatim import Span, blank
from thesis_cite.sources.typed.addresses import find_addresses
from thesis_cite.sources.typed.reference import (
    MAX_LENGTH,
    MONTH,
    SAME_AUTHORS,
    Reference,
    is_date,
    opens_reference,
    read_reference,
    title_of,
)

# What opens a typed reference, whether or not markdown makes a list of it: "[3]", "•", "3\.".
_LABEL = regex(
    r"[ \t]*(?:[-+*•][ \t]+)?\\?\[(?P<bracketed>\d{1,4})\\?\]:?[ \t]*"
    r"|[ \t]*[-+*•][ \t]+| {0,3}\(?(?P<counted>\d{1,3})\\?[.)][ \t]+"
)
_LIKE_A_HEADING = regex(
    r"(?m)(?:\A|(?<=\n\n))(?:\*\*(?P<bold>[^*\n]{1,80})\*\*:?|(?P<plain>\w+):)[ \t]*$"
)
# A list may be typed under these, though a build would not print its own there.
_OTHER_TITLES = regex(
    r"(?i)(?:(?:select(?:ed)?|chapter|cited|verwendete|zitierte) )?(?:citations|references"
    r"|sources|bibliography|literatur|quellen|literature|works)(?: (?:used|cited|consulted))?"
    r"(?: \(.*\))?|list of references|internetquellen|quellenangaben"
)
_NO_TEXT = regex(r"[\s\0]*$|\\\w+\s*$|</?div\b[^<>]*>\s*$|\[[^\]\[]+\]:\s*\S+\s*$")
_FINISHED = regex(r"(?:[.)\]>]|\d|://\S+)[\s\\*_]*$")
_BELOW_ALL = 7
_STAMP = r"\d{4}(?:-\d\d){0,2}|(?i:n/a|none|unknown)"
_MEMO_START = regex(rf"(?:(?P<date>{YEAR}(?:, {MONTH}(?: \d\d?)?)?)|Undated|N/A|n\.d)\. ")
_MEMO_END = regex(
    r"\.?(?: (?!Published:)(?P<site>[^|\[\]<>]{1,120}?)\.?)?"
    rf"(?: Published: (?P<published>{_STAMP})(?: \| Updated: (?P<updated>{_STAMP}))?\.?)?"
)
_PAGE = regex(r",? (?P<page>(?:pp?|S)\. ?\d+(?:[-–]\d+)?(?: ?ff?\.)?)\.?$")
_NO_TITLE = regex(r"(?i)here|hier|link|source|quelle|this(?: \w+)?|website|pdf|\d+")


@dataclass(frozen=True, eq=False)
class Item:
    """A paragraph, a list item or a line. `start` to `end` are whole lines."""

    start: int
    end: int
    text: str
    number: int | None = None
    reference: Reference | None = None


@dataclass(frozen=True, eq=False)
class TypedList:
    chapter: Syntax
    sections: tuple[tuple[Block, tuple[Item, ...]], ...]
    """Its own heading first, then those below it, such as "Books"."""

    @property
    def items(self) -> list[Item]:
        return [item for _, items in self.sections for item in items]

    @property
    def span(self) -> Span:
        return self.sections[0][0].range.start, self.items[-1].end


def find_lists(chapter: Syntax) -> list[TypedList]:
    prose = running_text(chapter)
    headings = find_headings(chapter)
    ends = [*(heading.range.start for heading in headings[1:]), len(prose)]
    lists: list[TypedList] = []
    for index, heading in enumerate(headings):
        is_titled = names_the_list(heading) or _OTHER_TITLES.fullmatch(heading_words(heading))
        if not is_titled or (lists and heading.range.start < lists[-1].span[1]):
            continue
        sections = []
        for part, end in zip(headings[index:], ends[index:], strict=True):
            if part is not heading and part.level <= heading.level:
                break
            items = tuple(read_items(prose, part.range.end, end))
            is_sure = part is heading and names_the_list(heading, surely=True)
            if items and not _are_references(items, is_sure):
                break
            sections.append((part, items))
        while sections and not sections[-1][1]:
            sections.pop()
        lists += [TypedList(chapter, tuple(sections))] * bool(sections)
    return lists


def find_headings(chapter: Syntax) -> list[Block]:
    """Return the headings, and lines used as such: one in bold, or a word and a colon."""
    found = []
    for block in chapter.blocks:
        line = _LIKE_A_HEADING.match(chapter.prose, block.range.start)
        if block.kind is BlockKind.HEADING:
            found.append(block)
        elif block.kind is BlockKind.PARAGRAPH and line:
            title = line.span("bold" if line["bold"] else "plain")
            found.append(Block(block.kind, replace(block.range, end=line.end()), title, _BELOW_ALL))
    return found


def heading_words(heading: Block) -> str:
    return re.sub(r"\{[^{}]*\}|[*_]|^[\d.\s]+", "", heading.title).strip(" :")


def names_the_list(heading: Block, *, surely: bool = False) -> bool:
    """Tell whether a build would print its reference list under this heading."""
    is_real = heading.kind is BlockKind.HEADING
    return is_real and is_reference_title(heading_words(heading), surely=surely)


def running_text(chapter: Syntax) -> str:
    """Blank the blocks that hold no item. An underlined heading may be a reference above a rule."""
    others = (
        block.span
        for block in chapter.blocks
        if block.kind in (BlockKind.NOTE, BlockKind.MARKUP)
        or (block.kind is BlockKind.HEADING and "\n" not in block.range.text)
    )
    return blank(chapter.prose, others)


def read_items(prose: str, start: int, end: int) -> Iterator[Item]:
    items = list(_split(prose, start, end))
    # Markdown counts on where every item is typed as "1.".
    is_lazy = len(items) > 1 and all(item.number == 1 for item in items)
    above = ""
    for position, item in enumerate(items, 1):
        reference = read_reference(item.text, above)
        above = above if SAME_AUTHORS.match(item.text) else item.text
        yield replace(item, number=position if is_lazy else item.number, reference=reference)


def _are_references(items: tuple[Item, ...], is_sure: bool) -> bool:
    """Tell whether items are references. A chapter called "Literature" may review it."""
    if is_sure:
        return any(item.reference or item.number for item in items)
    likely = [item for item in items if item.reference or _is_short_entry(item)]
    return 2 * len(likely) > len(items)


def _is_short_entry(item: Item) -> bool:
    is_dated = re.match(
        r"[^.(]{2,80}(?:\w\.[^.(]{0,40}){0,9}\.? \(\d\d\w\w\)(?:$|\.| -)", item.text
    )
    return bool(is_dated or (item.number and re.search(r"https?://\S+$", item.text)))


def _split(prose: str, start: int, end: int) -> Iterator[Item]:
    held: Item | None = None
    offset = start
    for line in prose[start:end].split("\n"):
        first, offset = offset, offset + len(line) + 1
        is_gap = _NO_TEXT.match(line) or RULE.match(line)
        label = _LABEL.match(line)
        if held and (is_gap or label or _starts_anew(held, line)):
            yield held
            held = None
        if held:
            text = held.text if len(held.text) > MAX_LENGTH else f"{held.text} {line.strip()}"
            held = replace(held, end=offset - 1, text=text)
        elif not is_gap:
            number = label and (label["bracketed"] or label["counted"])
            text = line[label.end() if label else 0 :].strip()
            held = Item(first, offset - 1, text, int(number) if number else None)
    if held:
        yield held


def _starts_anew(above: Item, line: str) -> bool:
    """Tell whether a line opens the next reference, in a list without blank lines."""
    is_finished = _FINISHED.search(above.text[-300:]) and re.search(YEAR, above.text)
    is_repeat = SAME_AUTHORS.match(line)
    return bool(is_finished and not line[0].isspace() and (is_repeat or opens_reference(line)))


@dataclass(frozen=True)
class Noted:
    csl: Csl
    prefix: str = ""
    suffix: str = ""


def read_source_note(words: str) -> list[Noted]:
    """Return a note's sources, or none unless their entries hold all that it says."""
    if len(words) > MAX_LENGTH or "\0" in words:
        return []
    if whole := _source(words):
        return [whole]
    parts = re.split(r";\s|(?<=[^\s:]),?\s(?=<?https?://)", words)
    sources = [found for part in parts if (found := _source(part))]
    # A link after a reference may be that work's address.
    are_alike = "; " in words or not any("title" in found.csl for found in sources)
    return sources if len(sources) == len(parts) and are_alike else []


def is_evident(reference: Reference, words: str) -> bool:
    """Tell whether this is surely a reference. "Abel (2019): Prices rose." may be a statement."""
    csl = reference.csl
    has_details = not csl.keys() <= {"author", "editor", "issued", "title", "type"}
    is_italic = re.search(rf"(?<![*_])[*_]{re.escape(csl['title'][:12])}", words)
    return bool(has_details or is_italic) and len(csl["title"].split()) <= 40


def _source(words: str) -> Noted | None:
    lead = re.match(rf"{LEAD}|(?:Source|Quelle): ", words)
    prefix = lead[0].strip() if lead and ":" not in lead[0] else ""
    words = words[lead.end() if lead else 0 :]
    if csl := _linked(words):
        return Noted(csl, prefix)
    page = _PAGE.search(words)
    if page and (csl := _linked(words[: page.start()])):
        return Noted(csl, prefix, page["page"])
    if page and "f" in page["page"] and (found := _reference(words[: page.start()] + ".")):
        return Noted(found, prefix, page["page"])
    if (csl := _reference(words)) is None:
        return None
    # In a note, a book's pages and one page of an article are the place that is cited.
    pages = csl.get("page", "")
    if re.fullmatch(r"\d{1,4}", pages) or (pages and "container-title" not in csl):
        del csl["page"]
        return Noted(csl, prefix, page["page"] if page else pages)
    return Noted(csl, prefix)


def _reference(words: str) -> Csl | None:
    reference = read_reference(words)
    is_all = reference and not reference.rest and is_evident(reference, words)
    return reference.csl if reference and is_all else None


def _linked(words: str) -> Csl | None:
    """Read a link alone, or "2024, Mar 05. [Title](link). Site. Published: 2024-03-05"."""
    addresses = list(find_addresses(words))
    if len(addresses) != 1 or not (link := addresses[0]).is_plain:
        return None
    before, after = words[: link.start], words[link.end :]
    start, end = _MEMO_START.fullmatch(before), _MEMO_END.fullmatch(after)
    title = title_of(link.text) if link.text and not _NO_TITLE.fullmatch(link.text) else ""
    if end is None or title is None or (before and not start):
        return None
    if end["site"] and not (end["published"] or (start and len(end["site"].split()) < 5)):
        return None
    stamps = [(start and start["date"]) or "", end["published"] or "", end["updated"] or ""]
    if not all(is_date(stamp) for stamp in stamps if stamp[:1].isdigit()):
        return None
    shown, published, updated = (
        (parse_date(stamp) or {}).get("date-parts", [[]])[0] for stamp in stamps
    )
    if published and shown not in (published[: len(shown)], updated):
        return None
    fields = {"title": title, "container-title": end["site"], "issued": published or shown}
    kind = {"type": "webpage"} if "URL" in link.fields else {}
    return csl_of(kind | link.fields | fields | {"available-date": updated})

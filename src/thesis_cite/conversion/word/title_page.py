"""The title page becomes settings. A line that is not understood is printed there as it is."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from thesis_cite.bibliography.convert import as_markdown
from thesis_cite.bibliography.formats.docx import Node, W
from thesis_cite.bibliography.text import fold
from thesis_cite.conversion.original import Stretch
from thesis_cite.conversion.word.headings import is_matter_title
from thesis_cite.conversion.word.reading import STAND_IN, Reading, discard, holds
from thesis_cite.conversion.word.styles import is_on
from thesis_cite.core.languages import spellings
from thesis_cite.core.regex import regex

_MOST_WORDS, _LONGEST_LINE = 220, 60
_STYLES = ("title", "subtitle", "author", "date")
_LABELS = {
    "author": rf"{spellings('by')}|(?:written |presented )?by|(?:eingereicht |verfasst )?von|p[ao]r"
    r"|author|name|autor(?:in|a)?|auteure?|(?:verfasser|bearbeiter)(?:[/*:]?in)?|student",
    "student-id": rf"{spellings('student-id')}|student (?:number|no\.)"
    r"|matr(?:ikel|\.)-?n(?:ummer|r\.?)",
    "supervisor": rf"{spellings('supervisor')}|supervised by|advis[eo]r|(?:erst)?betreuer(?:in)?"
    r"|betreut von",
    "second-supervisor": rf"{spellings('second-supervisor')}|co-?supervisor|zweitbetreuer(?:in)?",
    "programme": spellings("programme"),
    "date": r"(?:submission )?date(?: of submission)?|(?:abgabe)?datum|(?:abgabe|eingereicht) am"
    r"|fecha",
    "title": "title|titel|thema|titre|título",
}
_LABELLED = {
    name: regex(rf"(?i)(?:{words})(?: / (?:{words}))?(?: ?[:\t][:\s]*(?P<value>.*))?")
    for name, words in _LABELS.items()
}
_BY = regex(rf"(?i)(?:{spellings('by')}|by) (?P<value>\w+(?: [\w.-]+){{1,3}})")
_MONTH = spellings("months").replace(re.escape(" "), "|")
_DATE = regex(
    rf"(?i)(?:\d\d?\w{{0,2}}\.? (?:de |of )?)?(?:{_MONTH}),? (?:\d\d?\w{{0,2}},? |de )?\d{{4}}"
    r"|(?:\d\d?[./]\d\d?[./])?(?:19|20)\d\d"
)
_SCHOOL = regex(r"(?i)universi|hochschule|college|faculty|fakultät|facult[ée]|école|escuela")
_KIND = regex(
    r"(?i)thesis|dissertation|(?:bachelor|master|diplom|haus|abschluss).?arbeit"
    r"|thèse|mémoire|tesis"
)
_NO_NAME = regex(
    r"(?i)[\d:(]|\b(?:prof|dr|of|in|and|und|für|an?|the|[bm]sc|master|bachelor)\b"
    r"|scien|engineer|studies|committee|institut|depart|project|report|supervis"
)
_KEPT = (f"{W}sym", f"{W}footnoteReference", f"{W}endnoteReference", f"{W}del", "{*}oMath")


@dataclass
class _Line:
    text: str
    paragraph: Node
    style: str
    size: float


def take_title_page(reading: Reading) -> None:
    blocks, is_page = _first_page(reading)
    lines = [line for block in blocks for line in _lines(reading, block)]
    lengths = [len(line.text.split()) for line in lines]
    is_page = is_page and sum(lengths) <= _MOST_WORDS and max(lengths, default=0) <= _LONGEST_LINE
    if not (lines := [line for line in lines if is_page or line.style]):
        return
    facts = reading.file.xml("docProps/core.xml")
    values, rest = _understood(lines, "" if facts is None else facts.findtext("{*}creator", ""))
    for name, found in values.items():
        texts = [line.text for line in found]
        texts = [" ".join(texts)] if name.endswith("title") else texts
        texts = list(map(as_markdown, texts)) if name in _STYLES else texts
        reading.settings[name] = texts[0] if len(texts) == 1 else texts
        places = (reading.file.place_of(line.paragraph) for line in found)
        reading.census.stretches += map(Stretch, (line.text for line in found), places)
    for paragraph in {line.paragraph for line in lines}:
        discard(
            item for item in reading.text(paragraph).items if not STAND_IN.match(item.text or "")
        )
    if is_page:
        _take_logo(reading, blocks)
    if rest:
        message = (
            "some lines of the title page are kept as they are, under `university` and `degree`"
        )
        hint = "Move them to their own settings in thesis.yaml, such as `author` and `supervisor`."
        reading.report(lines[0].paragraph, message, hint)


def _first_page(reading: Reading) -> tuple[list[Node], bool]:
    """Return the blocks before the first break or heading, and whether they look like a page."""
    styles, has_text = reading.styles, False
    blocks: list[Node] = []
    for block in reading.file.body.iterchildren(f"{W}p", f"{W}tbl"):
        words = reading.words(block)
        breaks = [b for b in block.iter(f"{W}br") if b.get(f"{W}type") == "page"]
        breaks += block.iter(f"{W}lastRenderedPageBreak")
        texts = list(block.iter(f"{W}t", f"{W}br", f"{W}lastRenderedPageBreak"))
        is_new_page = bool(breaks) and texts[0] is breaks[0]
        if has_text and (is_new_page or is_on(styles.value(block, "pPr/pageBreakBefore"))):
            return blocks, True
        if block in reading.lists or is_matter_title(words):
            return blocks, True
        if words and styles.outline_level(block) and "title" not in styles.names(block):
            return blocks, len(blocks) > 3
        blocks.append(block)
        has_text = has_text or bool(words)
        if has_text and (breaks or block.find(f"{W}pPr/{W}sectPr") is not None):
            return blocks, True
    return blocks, False


def _lines(reading: Reading, block: Node) -> Iterator[_Line]:
    """Yield the lines that are plain text. One with a note, a citation or a formula stays."""
    for paragraph in block.iter(f"{W}p"):
        text = reading.text(paragraph).text
        signs = STAND_IN.findall(text)
        if holds(paragraph, *_KEPT) or not reading.pictures.keys() >= set(signs):
            continue
        style = next((name for name in reading.styles.names(paragraph) if name in _STYLES), "")
        for line in STAND_IN.sub("", text).split("\n"):
            if line.strip():
                yield _Line(line.strip(), paragraph, style, reading.styles.size(paragraph))


def _understood(lines: list[_Line], creator: str) -> tuple[dict[str, list[_Line]], list[_Line]]:
    """Return the lines by their settings, and those of them that were not understood."""
    values: dict[str, list[_Line]] = {}
    rest: list[_Line] = []
    waiting = ""
    for line, following in zip(lines, [*lines[1:], None], strict=True):
        labels = ((name, pattern.fullmatch(line.text)) for name, pattern in _LABELLED.items())
        name, label = next((pair for pair in labels if pair[1]), ("", None))
        has_value = label and (label["value"] or (following and ":" not in following.text))
        if label and has_value and name not in values and not waiting:
            if not label["value"]:
                waiting = name
                continue
            line.text = label["value"]
        elif (by := _BY.fullmatch(line.text)) and "author" not in values:
            name, line.text = "author", by["value"]
        else:
            is_date = _DATE.fullmatch(line.text) and "date" not in values
            is_author = fold(line.text) == fold(creator) != "" and "author" not in values
            guess = "date" if is_date else "author" * is_author
            name, waiting = waiting or line.style or guess, ""
        line.text = " ".join(line.text.split())
        (values.setdefault(name, []) if name else rest).append(line)
    if "title" not in values and (title := _largest(rest)):
        values["title"], rest = title, [line for line in rest if line not in title]
    first = lines.index(values["title"][0]) if "title" in values else 0
    names = [line for line in rest if lines.index(line) > first and _is_name(line.text)]
    if names and "author" not in values:
        values["author"] = names[:1]
        rest.remove(names[0])
    for line in rest:
        is_above = lines.index(line) < first and not _KIND.search(line.text)
        values.setdefault("university" if is_above else "degree", []).append(line)
    order = [*_STYLES, "university", "degree", *_LABELS]
    return dict(sorted(values.items(), key=lambda pair: order.index(pair[0]))), rest


def _is_name(text: str) -> bool:
    words = text.split()
    is_other = _KIND.search(text) or _SCHOOL.search(text) or _NO_NAME.search(text)
    return 2 <= len(words) <= 5 and words[0].istitle() and words[-1].istitle() and not is_other


def _largest(lines: list[_Line]) -> list[_Line]:
    """Return the first run of lines in the largest type that names no degree or school."""
    named = [
        line
        for line in lines
        if len(line.text.split()) > 7 or not (_KIND.search(line.text) or _SCHOOL.search(line.text))
    ]
    if not named:
        return []
    best = max(named, key=lambda line: (line.size, len(line.text)))
    start = end = lines.index(best)
    if sum(line.size == best.size for line in named) <= 3:
        alike = [line in named and line.size == best.size for line in lines]
        while start and alike[start - 1]:
            start -= 1
        while alike[end + 1 : end + 2] == [True]:
            end += 1
    return lines[start : end + 1]


def _take_logo(reading: Reading, blocks: list[Node]) -> None:
    texts = [text for block in blocks for text in block.iter(f"{W}t")]
    for number, text in enumerate(t for t in texts if t.text in reading.pictures):
        picture = reading.pictures[text.text]
        name = f"figures/logo{f'-{number + 1}' * bool(number)}.{picture.extension}"
        if (
            picture.data
            and picture.extension in ("png", "jpg", "gif", "svg", "pdf")
            and "logo" not in reading.settings
        ):
            reading.settings["logo"] = name
        elif picture.data:
            message = f"the title page has room for one picture, so {name} is not printed"
            reading.report(text, message, "Choose one with the setting `logo`.")
        reading.files |= {name: picture.data} if picture.data else {}
        del reading.pictures[text.text]
        reading.elements[text.text] = []
        discard([text])

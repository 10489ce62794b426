"""Tells structure from layout: tables that only arrange things, and styles that only indent."""

from statistics import multimode

from thesis_cite.bibliography.formats.docx import Node, W
from thesis_cite.conversion.word.captions import LEAD
from thesis_cite.conversion.word.changes import CHANGES, DELETING
from thesis_cite.conversion.word.equations import EQUATION_NUMBER
from thesis_cite.conversion.word.reading import (
    STAND_IN,
    Reading,
    discard,
    holds,
    inlines_of,
    new_run,
    unwrap,
)
from thesis_cite.conversion.word.styles import whole
from thesis_cite.core.regex import regex
from thesis_cite.writers.docx.ooxml import M, build, value_of

#: The styles that pandoc is to see, by the names that it knows.
PLAIN_STYLES = {"Quote": "Quote", "SourceCode": "Source Code"}
PLAIN_STYLES |= {f"Heading{level}": f"heading {level}" for level in range(1, 10)}

_AS_CODE: dict[str, object] = {"pStyle": "SourceCode"}
_QUOTE = regex(r"quot(?:e|ation)|block text|zitat|\bcita\b")
_CODE = regex(r"code\b|quelltext|preformatted|verbatim")
_FIXED_WIDTH = regex(r"(?i)courier|consolas|\bmono\b|menlo|monaco|lucida console|\bcode\b")
_LONE_NUMBER = regex(r"\d+\.|\[\d+\]")
_QUOTE_INDENT, _LONG = 400, 20


def unwrap_layout(reading: Reading) -> None:
    for table in reversed(reading.all(f"{W}tbl")):
        _unwrap_table(reading, table)
    for paragraph in reading.all(f"{W}p"):
        _separate_pictures(reading, paragraph)
        is_initial = value_of(paragraph, "pPr/framePr", "dropCap") in ("drop", "margin")
        # A reference list that came from a web page has its numbers in paragraphs of their own.
        if value_of(paragraph, "pPr/divId") and _LONE_NUMBER.fullmatch(reading.words(paragraph)):
            is_initial = True
            paragraph.append(new_run(" "))
        if is_initial and (rest := next(paragraph.itersiblings(f"{W}p"), None)) is not None:
            rest[:] = [*rest.findall(f"{W}pPr"), *inlines_of(paragraph), *inlines_of(rest)]


def _unwrap_table(reading: Reading, table: Node) -> None:
    rows = [row.findall(f"{W}tc") for row in table.iterfind(f"{W}tr")]
    cells = [cell for row in rows for cell in row]
    texts = [reading.text(paragraph).text.strip() for paragraph in table.iter(f"{W}p")]
    if any(map(EQUATION_NUMBER.fullmatch, texts)) and all(_is_equation(reading, r) for r in rows):
        paragraphs = [reading.new_paragraph(row[0]) for row in rows]
        for paragraph, row in zip(paragraphs, rows, strict=True):
            paragraph.extend([n for c in row for p in c.iter(f"{W}p") for n in inlines_of(p)])
            first, *others = paragraph.iter(f"{M}oMath")
            first.extend([part for other in others for part in other])
            discard(others)
            discard(each for each in paragraph.iter(f"{M}oMathPara") if not holds(each, first.tag))
        unwrap(table, paragraphs)
        return
    has_pictures = any(sign in reading.pictures for text in texts for sign in text)
    others = [t for t in texts if not LEAD.match(t) and len(STAND_IN.sub("", t).strip()) > 3]
    has_caption = any(map(LEAD.match, texts))
    is_frame = len(cells) == 1 and not _is_captioned(reading, table)
    if (
        is_frame
        or all(map(reading.is_empty, cells))
        or (has_pictures and (has_caption or not others))
    ):
        if has_caption and len(rows) == 2 and len(rows[0]) == len(rows[1]):
            cells = [cell for column in zip(*rows, strict=True) for cell in column]
        unwrap(table, (block for cell in cells for block in cell if block.tag != f"{W}tcPr"))


def _is_captioned(reading: Reading, table: Node) -> bool:
    beside = (next(reading.beside(table, before=before), None) for before in (True, False))
    leads = (LEAD.match(reading.words(block)) for block in beside if block is not None)
    return any(lead and lead["tbl"] for lead in leads)


def _is_equation(reading: Reading, row: list[Node]) -> bool:
    """Tell whether a row holds the parts of a formula, and at most its number besides."""
    words = " ".join(map(reading.words, row)).strip(" ,.")
    has_formula = any(holds(cell, f"{M}oMath") for cell in row)
    return has_formula and (not words or bool(EQUATION_NUMBER.fullmatch(words)))


def _separate_pictures(reading: Reading, paragraph: Node) -> None:
    """Move the pictures that stand in a paragraph of text to one before it or after it."""
    text = reading.text(paragraph)
    pictures = [i for i in text.items if (p := reading.pictures.get(i.text)) and p.is_block]
    if not (pictures and (words := reading.words(paragraph))):
        return
    own = reading.new_paragraph(paragraph)
    leads = not STAND_IN.sub("", text.text[: text.offset_of(pictures[0])]).strip()
    # A floating picture is anchored at a paragraph's start, and its caption's box after that.
    is_before = leads and (paragraph not in reading.lifted or LEAD.match(words))
    (paragraph.addprevious if is_before else paragraph.addnext)(own)
    own.extend(item.getparent() for item in pictures)


def plain_styles(reading: Reading) -> None:
    """Leave each paragraph only the properties that mean something in markdown."""
    long = (p for p in reading.file.body.iterfind(f"{W}p") if len(reading.words(p).split()) > _LONG)
    usual = min(multimode(_indent(reading, paragraph) for paragraph in long), default=0)
    chosen = [(p, _properties(reading, p, usual)) for p in reading.all(f"{W}p")]
    is_code = False
    for paragraph, properties in chosen:
        is_code = properties == _AS_CODE or (is_code and _is_blank(reading, paragraph))
        properties = _AS_CODE if is_code else properties
        discard(paragraph.findall(f"{W}pPr"))
        paragraph.insert(0, build("pPr", properties))
    for each in reading.all(f"{W}br"):
        if each.get(f"{W}type") in ("page", "column"):
            each.tag = f"{W}tab"
    discard(reading.all(f"{W}bookmarkStart", f"{W}bookmarkEnd", f"{W}tblCaption"))


def _indent(reading: Reading, paragraph: Node) -> int:
    def length(side: str) -> int:
        return whole(reading.styles.value(paragraph, "pPr/ind", side))

    return max(length("left"), length("start")) - length("hanging")


def _properties(reading: Reading, paragraph: Node, usual_indent: int) -> dict[str, object]:
    styles = reading.styles
    is_deleted = holds(paragraph, *DELETING) and not reading.words(paragraph)
    if level := styles.outline_level(paragraph) if is_deleted else reading.levels.get(paragraph):
        return {"pStyle": f"Heading{level}"}
    if paragraph in reading.targets or (
        paragraph.getparent().tag == f"{W}tc" and not styles.list_of(paragraph)
    ):
        return {}
    if listed := styles.list_of(paragraph):
        return {"numPr": {"ilvl": listed[1], "numId": listed[0]}}
    name = styles.names(paragraph)[0]
    fonts = styles.of_text(paragraph, "rPr/rFonts", "ascii")
    is_code = _CODE.search(name) or (fonts and all(_FIXED_WIDTH.search(f or "") for f in fonts))
    if is_code and _is_bare(paragraph):
        return _AS_CODE
    is_long = len(reading.words(paragraph).split()) > _LONG and not name.startswith("list")
    is_set_off = is_long and _indent(reading, paragraph) >= usual_indent + _QUOTE_INDENT
    is_set_off = is_set_off and paragraph.getparent() is reading.file.body
    return {"pStyle": "Quote"} if _QUOTE.search(name) or is_set_off else {}


def has_code(reading: Reading, paragraph: Node) -> bool:
    fonts = reading.styles.of_text(paragraph, "rPr/rFonts", "ascii")
    is_named = _CODE.search(reading.styles.names(paragraph)[0])
    return bool(is_named) or any(_FIXED_WIDTH.search(font or "") for font in fonts)


def _is_blank(reading: Reading, paragraph: Node) -> bool:
    """Tell whether a paragraph is an empty line that more text follows."""
    return reading.is_empty(paragraph) and _is_bare(paragraph) and paragraph.getnext() is not None


def _is_bare(paragraph: Node) -> bool:
    """Tell whether a paragraph has nothing that a block of code would lose."""
    things = (f"{W}footnoteReference", f"{W}endnoteReference", f"{M}oMath", *CHANGES)
    is_in_note = paragraph.getparent().tag.endswith("note")
    return not (
        is_in_note or STAND_IN.search("".join(paragraph.itertext())) or holds(paragraph, *things)
    )

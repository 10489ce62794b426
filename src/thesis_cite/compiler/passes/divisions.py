"""Theorems, proofs, parts and columns get one shape each, however they were written."""

import math
import re
from collections.abc import Iterator

import panflute as pf

from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic
from thesis_cite.core.languages import Language, spellings
from thesis_cite.core.regex import regex
from thesis_cite.markdown.apparatus import (
    ASSERTION,
    COLUMNS,
    PART,
    PROOF_END,
    STATEMENT,
    STATEMENT_HEAD,
    name_in,
)
from thesis_cite.markdown.kinds import ASSERTIONS, STATEMENTS, Kind
from thesis_cite.markdown.nodes import APPENDICES, CAPTION, EQUATION, KIND, is_source_line
from thesis_cite.markdown.tree import (
    Element,
    Flat,
    Inlines,
    add_class,
    find,
    has_class,
    place_of,
    plain_text,
    rewrite,
)
from thesis_cite.writers.parts import is_chapter

# As bookdown's classes name them.
_CLASSES = {kind.counter: str(kind) for kind in STATEMENTS} | {"proof": "proof"}
# Without a label, these have no number in Quarto.
_UNNUMBERED = ("proof", Kind.REMARK, Kind.SOLUTION)
_TYPED_HEAD = regex(rf"(?i)(?:{spellings(*STATEMENTS, 'proof')})\b")
_DIVISION = regex(r"\((?:(?P<part>PART)(?P<star>\*?)|APPENDIX)\)\s*")
_WORD = "thesis-cite-word"
_MOST_COLUMNS = 12


def shape_divisions(doc: pf.Doc) -> None:
    rewrite(
        doc, (pf.Div, pf.Header), lambda e: _statement(e) if type(e) is pf.Div else _division(e)
    )


def unnumber_list_headings(doc: pf.Doc) -> None:
    """A chapter that holds nothing but a reference list has no number, whatever its title."""
    blocks = doc.content.list
    for heading, div, following in zip(blocks, blocks[1:], [*blocks[2:], None], strict=False):
        is_list = isinstance(div, pf.Div) and re.match(r"refs(?:$|[-_:])", div.identifier)
        if is_list and is_chapter(heading) and (following is None or is_chapter(following)):
            add_class(heading, "unnumbered")


def part(title: Inlines, identifier: str = "", *, is_numbered: bool) -> pf.Div:
    attributes = {KIND: str(Kind.PART)} if is_numbered else {}
    return pf.Div(pf.Para(*title), identifier=identifier, classes=[PART], attributes=attributes)


def _division(heading: pf.Header | pf.Div) -> list[Element] | None:
    """Read `# (PART) Title`, `# Title {.part}` and `# (APPENDIX) Appendices`."""
    flat = Flat(heading.content.list)
    if (found := _DIVISION.match(flat.text)) and not found["part"]:
        return [pf.Div(classes=[APPENDICES])]
    if not found and not has_class(heading, "part"):
        return None
    is_numbered = not found["star"] if found else not has_class(heading, "unnumbered")
    made = part(
        flat.slice(found.end() if found else 0), heading.identifier, is_numbered=is_numbered
    )
    made.origin = heading.origin
    return [made]


def _statement(div: pf.Div) -> None:
    """Mark a theorem or a proof, and take its name from its heading or its attributes."""
    kind, blocks = Kind.of_label(div.identifier), div.content.list
    named = next((_CLASSES[name] for name in div.classes if name in _CLASSES), None)
    word = str(kind) if kind in STATEMENTS else named
    if word is None or has_class(div, STATEMENT) or any("callout" in c for c in div.classes):
        return
    first = blocks[0].content.list[:1] if blocks and isinstance(blocks[0], pf.Para) else []
    is_typed = first and isinstance(first[0], pf.Strong | pf.Emph)
    if is_typed and kind not in STATEMENTS and _TYPED_HEAD.match(plain_text(first)):
        return
    name = name_in(div, "name", "title")
    if blocks and isinstance(heading := blocks[0], pf.Header):
        name, blocks = heading.content.list, blocks[1:]
    div.content.list = [pf.Div(pf.Para(*name), classes=[CAPTION]), *blocks]
    div.classes += [STATEMENT, *[ASSERTION] * (word in ASSERTIONS)]
    div.attributes[_WORD] = word
    is_counted = word not in _UNNUMBERED or (word != "proof" and div.identifier)
    if is_counted and not has_class(div, "unnumbered"):
        div.attributes[KIND] = word


def write_head(div: pf.Div, language: Language) -> None:
    """Write "Theorem 1 (Name)." or "Part I" into the Div. It then has no `number` of its own."""
    number = div.attributes.pop("number", "") if div.attributes.pop(KIND, None) else ""
    if has_class(div, PART):
        label = pf.Para(pf.Str(f"{language.word(Kind.PART)}\xa0{number}"))
        div.content.list[:0] = [label] * bool(number)
        return
    word, (caption, *blocks) = div.attributes.pop(_WORD), div.content.list
    name = next(find(caption, pf.Para)).content.list
    title = pf.Str(f"{language.word(word)}\xa0{number}".strip())
    stop = [pf.Str(".")]
    if word == "proof" and _TYPED_HEAD.match(plain_text(name)):  # "Proof of Theorem 1"
        head: Inlines = [pf.Emph(*name, *stop)]
    else:
        style = pf.Emph if word == "proof" else pf.Strong
        more = [pf.Str(" ("), *name, pf.Str(")")] if name else []
        head = [style(title), *more, style(*stop)] if name else [style(title, *stop)]
    opening = pf.Span(*head, classes=[STATEMENT_HEAD])
    if blocks and isinstance(first := blocks[0], pf.Para | pf.Plain):
        blocks[0] = pf.Para(opening, pf.Space(), *first.content.list)
    else:
        blocks.insert(0, pf.Para(opening))
    if word == "proof":
        sign, last = pf.Span(pf.Str("□"), classes=[PROOF_END]), blocks[-1]
        if isinstance(last, pf.Para) and not _is_displayed(last.content.list[-1]):
            last.content.list += [pf.Str("\xa0"), sign]
        else:
            blocks.append(pf.Para(sign))
    div.content.list = blocks


def _is_displayed(inline: Element) -> bool:
    formulas = [inline] if isinstance(inline, pf.Math) else find(inline, pf.Math)
    is_note = isinstance(inline, pf.Note)
    return has_class(inline, EQUATION) or (
        not is_note and any(m.format == "DisplayMath" for m in formulas)
    )


def is_pictures(block: Element) -> bool:
    """Tell whether a block is a paragraph of nothing but images."""
    inlines = block.content.list if isinstance(block, pf.Para | pf.Plain) else []
    others = Flat(inline for inline in inlines if not isinstance(inline, pf.Image))
    return any(isinstance(inline, pf.Image) for inline in inlines) and not others.text.strip()


def in_columns(
    blocks: list[Element], options: dict[str, str], *, only_if_asked: bool = False
) -> list[Element]:
    """Set the parts of a figure side by side: as Quarto's options say, or as their widths allow."""
    asked = [name for name in ("layout-ncol", "layout-nrow", "layout") if name in options]
    if (only_if_asked and not asked) or any(isinstance(block, pf.Header) for block in blocks):
        return blocks
    cells: list[Element] = []
    for block in (block for block in blocks if not is_source_line(block)):
        is_split = is_pictures(block) and asked
        cells += map(pf.Plain, find(block, pf.Image)) if is_split else [block]
    rows = _asked_rows(asked[0], options[asked[0]], len(cells)) if asked else _fitting_rows(cells)
    if max(rows, default=1) < 2:
        return blocks
    groups: list[pf.Div] = []
    for count in rows:
        row, cells = cells[:count], cells[count:]
        if groups and groups[-1].attributes["columns"] == str(count):
            groups[-1].content.list += row
        elif row:
            groups.append(pf.Div(*row, classes=[COLUMNS], attributes={"columns": str(count)}))
    return [*groups, *cells, *filter(is_source_line, blocks)]


def find_ignored_widths(doc: pf.Doc) -> Iterator[Diagnostic]:
    """Report each `layout` that asks for more than equally wide columns."""
    for div in find(doc, pf.Div):
        if any(len(set(row)) > 1 for row in _widths(div.attributes.get("layout", ""))):
            message = f"the widths in layout={div.attributes['layout']} have no effect"
            hint = "The columns of a row are equally wide. Give each image a width of its own."
            yield Diagnostic(Code.UNUSED_SETTING, place_of(div), message, hint)


def _widths(layout: str) -> list[list[float]]:
    """Read the rows of Quarto's `layout`. A negative width is a gap."""
    rows = re.findall(r"\[([^\[\]]*)\]", layout)
    return [list(map(float, re.findall(r"-?\d*\.?\d+", row))) for row in rows]


def _asked_rows(name: str, value: str, cells: int) -> list[int]:
    """Return the columns of each row."""
    if name == "layout":
        counts = [sum(width >= 0 for width in row) for row in _widths(value)]
        return [min(count, _MOST_COLUMNS) for count in counts if count]
    if not re.fullmatch(r"[1-9]\d?", value):
        return []
    columns = int(value) if name == "layout-ncol" else math.ceil(cells / int(value)) or 1
    return [min(columns, _MOST_COLUMNS)] * math.ceil(cells / min(columns, _MOST_COLUMNS))


def _fitting_rows(cells: list[Element]) -> list[int]:
    """Return rows for subfigures of one width, such as 48%. Each then fills its column alike."""
    images = [image for cell in cells for image in find(cell, pf.Image)]
    widths = {image.attributes.get("width", "") for image in images}
    is_even = len(widths) == 1 and len(images) == len(cells) > 1
    share = re.fullmatch(r"([1-9]\d?(?:\.\d+)?)%", widths.pop()) if is_even else None
    if not share or not all(isinstance(cell, pf.Figure) for cell in cells):
        return []
    columns = min(int(100 // float(share[1])), len(cells), _MOST_COLUMNS)
    for image in images:
        image.attributes["width"] = f"{float(share[1]) * columns:g}%"
    return [columns] * math.ceil(len(cells) / columns)

"""The chapters as tokens: what they print, with the place of each word and the markup around it."""

import html
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from thesis_cite.core.regex import regex
from thesis_cite.markdown.binding import Binding, Note, Passage
from thesis_cite.markdown.blocks import Block, BlockKind
from thesis_cite.markdown.patterns import MISSING
from thesis_cite.markdown.review_marks import Change
from thesis_cite.markdown.syntax import Syntax
from thesis_cite.markdown.tables import find_cells, find_tables
from thesis_cite.markdown.verbatim import Span
from thesis_cite.review.tokens import (
    BREAK,
    DELETED,
    END_OF_NOTE,
    FORMULA,
    INSERTED,
    LETTERS,
    NOTE,
    OBJECT,
    PICTURE,
    SPACE,
    UNSEEN,
    as_typed,
)

# In the masked text, each of these opens a span, whose other characters are NULs.
_KEPT, _OBJECT, _FORMULA, _MARK = "\1", "\2", "\3", "\4"
_ATTRIBUTES = r"\{\s*(?:[#.=-]|[\w:.-]+=)[^{}]*\}"
_GROUP = r"\{(?:[^{}]|\{[^{}]*\})*\}"
_TARGET = r"""\((?:"[^"]*"|[^()]|\([^()]*\))*\)"""
_PIECE = regex(
    rf"(?P<word>{LETTERS.pattern}|\d+)"
    r"|(?P<space>(?:\\\n|\\ |&nbsp;|<br ?/?>|[^\S\n]|\n[ \t>]*)+)"
    rf"|(?P<kept>\x01\0*|{_ATTRIBUTES}|\\(?:index|label){_GROUP}|\\-|[\xad\u200b\u2060]|\0+)"
    rf"|(?P<formula>\x03[\0\n]*(?<!\n)(?:\s*\{{#eq[^{{}}]*\}})?)|(?P<mark>\x04\0*)"
    rf"|(?P<opener>\^\[|!?\[|\\(?:emph|text(?:it|bf|sc))\{{|<(?P<tag>[a-z]+)(?: [^<>]*)?>)"
    rf"|(?P<closer>\](?P<rest>(?:{_TARGET}|\[[^\[\]\0]*\])?(?:{_ATTRIBUTES})?)|\}}|</[a-z]+>)"
    rf"|(?P<object>\x02\0*(?:\n[ \t>]*\0+)*(?:{_ATTRIBUTES})?"
    rf"|\\[a-zA-Z]+\*?(?:\[[^\]]*\]|{_GROUP})*"
    r"|<[a-z][a-z0-9+]+:[^\s<>]*>|\{\{<.*?>\}\})"
    r"|(?P<emphasis>\*{1,3}|(?<![^\W_])_{1,3}|_{1,3}(?![^\W_])|~~?|\^)"
    r"|\\(?P<escaped>[^\w\s]|_)|(?P<entity>&#?\w+;)|---?|\.\.\.|."
)
_SMART = {"--": "–", "---": "—", "...": "…"}
_LOOKS = {
    **dict.fromkeys(("*", "_", "<i>", "<em>", "\\emph{", "\\textit{"), "italic"),
    **dict.fromkeys(("**", "__", "<b>", "<strong>", "\\textbf{"), "bold"),
    "~": "subscript",
    "<sub>": "subscript",
    "^": "superscript",
    "<sup>": "superscript",
    "***": "bold italic",
    "___": "bold italic",
    "~~": "struck out",
}
_INDENT = regex(r"[ \t]*(?:\[[ xX]\] +(?=\S))?")
_FIGURE = regex(
    rf"(?s)!\[(?P<caption>.*)\](?:{_TARGET}|\[[^\[\]]*\])(?:{_ATTRIBUTES})?(?:\s|\x01\0*)*"
)
_RULE_OF_TABLE = regex(r"[-|:+ \t>]*-[-|:+ \t]*")


class Shape(Enum):
    PARAGRAPH = auto()
    ITEM = auto()
    HEADING = auto()
    CAPTION = auto()
    """Also the lines of a verse."""
    CELL = auto()
    """Of a table with pipes."""
    ALIGNED_CELL = auto()
    FIXED = auto()
    """Where no mark can stand: a block of code, or a setting on one line."""


class Pair(NamedTuple):
    """Markup around words, such as emphasis or a link."""

    opener: Span
    closer: Span
    look: str


@dataclass(eq=False)
class Unit:
    """What is printed as one paragraph or one cell."""

    chapter: Syntax
    shape: Shape
    body: Span
    lines: Span
    """All its lines. Those of a cell are its row's."""
    outer: Span
    """The lines of the table that it belongs to, or else its own."""
    indent: str = ""
    """What opens the lines of a further paragraph in the same note or setting."""
    pairs: list[Pair] = field(default_factory=list)
    """Each after those that it holds."""
    kept: list[Span] = field(default_factory=list)
    """What prints nothing, and stays when the words around it go: comments and labels."""


@dataclass(slots=True, eq=False)
class Sign:
    """A token of a chapter."""

    text: str
    unit: Unit
    start: int
    end: int
    in_note: bool
    state: str = ""

    @property
    def key(self) -> str:
        return (
            f"{INSERTED}{self.text}" if self.state == INSERTED != self.text != SPACE else self.text
        )


def read_source_text(chapters: Sequence[Syntax], *, document_scope: bool) -> list[Sign]:
    reader = _Reader(binding := Binding(chapters, document_scope))
    included = (binding.included(mend) for chapter in chapters for mend in chapter.includes)
    inner = {file for file, section in filter(None, included) if not section}
    for passage in (p for c in chapters if c not in inner for p in binding.in_order(c)):
        for unit, lines in reader.units(passage):
            reader.add_break(unit, in_note=False)
            reader.read(unit, lines, in_note=False)
    return reader.signs


class _Reader:
    def __init__(self, binding: Binding) -> None:
        self.signs: list[Sign] = []
        self._masked = {chapter: _masked(chapter, binding) for chapter in binding.chapters}
        self._notes = {(chapter, mark.start): note for chapter, mark, note in binding.marks}
        self._printed: set[Note] = set()
        self._changes = {
            chapter: [mark for mark in chapter.review if isinstance(mark, Change)]
            for chapter in binding.chapters
        }

    def units(self, passage: Passage) -> Iterator[tuple[Unit, Sequence[Span]]]:
        chapter, own = passage.syntax, range(passage.start, passage.end)
        for block in (block for block in chapter.metadata if block.start in own):
            for span in block.printed:
                yield from ((unit, [unit.body]) for unit in _of_setting(chapter, *span))
        blocks = [] if chapter.is_settings else [b for b in chapter.blocks if b.span[0] in own]
        yield from self._of_blocks(chapter, [b for b in blocks if b.kind is not BlockKind.NOTE], "")

    def _of_blocks(
        self, chapter: Syntax, blocks: Sequence[Block], indent: str
    ) -> Iterator[tuple[Unit, Sequence[Span]]]:
        for group in _tables_together(blocks):
            outer = group[0].span[0], group[-1].span[1]
            if verse := self._verse(chapter, group):
                body = verse[0][0], verse[-1][1]
                yield Unit(chapter, Shape.CAPTION, body, outer, outer, indent), verse
                continue
            # Word has a table's caption above it.
            for block in sorted(group, key=lambda block: block.shape is not BlockKind.CAPTION):
                for shape, lines in self._parts(chapter, block):
                    body = lines[0][0], lines[-1][1]
                    yield Unit(chapter, shape, body, block.span, outer, indent), lines

    def _verse(self, chapter: Syntax, group: Sequence[Block]) -> list[Span]:
        """Return the lines of a line block. They are rows without a table's rule."""
        masked = self._masked[chapter]
        if any(
            b.shape is not BlockKind.ROW or _RULE_OF_TABLE.fullmatch(masked, *b.span) for b in group
        ):
            return []
        bars = (re.compile(r"[ \t>]*\| *(.*)").match(masked, *block.span) for block in group)
        return [bar.span(1) for bar in bars if bar]

    def _parts(self, chapter: Syntax, block: Block) -> Iterator[tuple[Shape, Sequence[Span]]]:
        kind, masked = block.shape, self._masked[chapter]
        if kind is BlockKind.TABLE:
            tables = (t for t in find_tables(chapter.prose) if t.start in range(*block.span))
            cells = [cell for table in tables for cell in find_cells(chapter.text, table)]
            yield from ((Shape.ALIGNED_CELL, cell) for cell in cells)
        elif kind is BlockKind.ROW and not _RULE_OF_TABLE.fullmatch(masked, *block.span):
            start = re.compile(r"[ \t>]*\|?").match(masked, *block.span).end()  # type: ignore[union-attr]
            for cell in re.compile(r"((?:\\.|[^|\\])*)(\||$)").finditer(
                masked, start, block.span[1]
            ):
                if cell[2] or cell[1].strip():
                    yield Shape.CELL, [cell.span(1)]
        elif kind is BlockKind.CODE:
            yield Shape.FIXED, [block.span]
        elif kind not in (BlockKind.ROW, BlockKind.MARKUP):
            body = _INDENT.match(masked, *block.body).end(), block.body[1]  # type: ignore[union-attr]
            figure = _FIGURE.fullmatch(masked, *body)
            # A word behind a figure would make it a picture in a line of text.
            if figure and "![" not in figure["caption"] and figure["caption"].strip():
                yield Shape.FIXED, [(body[0], body[0] + 2)]
                yield Shape.CAPTION, [figure.span("caption")]
            else:
                yield Shape.__members__.get(kind.name, Shape.PARAGRAPH), [body]

    def add_break(self, unit: Unit, *, in_note: bool) -> None:
        self.signs.append(Sign(BREAK, unit, unit.body[0], unit.body[0], in_note))

    def read(self, unit: Unit, lines: Sequence[Span], *, in_note: bool) -> None:
        masked = self._masked[unit.chapter]
        if (
            unit.shape is Shape.FIXED
            and masked[unit.body[0] : unit.body[1]].strip(" >")[:1] == _OBJECT
        ):
            self.signs.append(Sign(OBJECT, unit, *unit.body, in_note))
            return
        if masked[slice(*unit.body)] == "![":
            self.signs.append(Sign(PICTURE, unit, *unit.body, in_note))
            return
        pieces: list[re.Match[str] | Span] = []
        for index, line in enumerate(lines):
            pieces += [(lines[index - 1][1], line[0])] * bool(index)
            pieces += _PIECE.finditer(masked, *line)
        first, closers = len(self.signs), _pair_up(unit, pieces)
        openers, depth = {pair.opener for pair in unit.pairs}, 0
        for piece in pieces:
            if isinstance(piece, tuple):  # other cells stand between two lines of this one
                unit.kept.append(piece)
                self._add(SPACE, unit, (piece[0], piece[0]), in_note)
            elif piece["kept"]:
                unit.kept.append(piece.span())
            elif (opener := closers.get(piece.span())) is not None:
                depth -= opener == "^["
                self._add(END_OF_NOTE * (opener == "^["), unit, piece.span(), in_note)
            elif piece.span() in openers:
                self._add(
                    {"^[": NOTE, "![": PICTURE}.get(piece[0], ""), unit, piece.span(), in_note
                )
                depth += piece[0] == "^["
            elif piece["mark"]:
                self._add_note(unit, piece.span(), in_note)
            else:
                self._add(_printed(piece), unit, piece.span(), in_note or depth > 0)
        unit.pairs = [pair for pair in unit.pairs if masked[slice(*pair.opener)] != "^["]
        while len(self.signs) > first and self.signs[-1].text == SPACE:
            self.signs.pop()

    def _add(self, text: str, unit: Unit, span: Span, in_note: bool) -> None:
        last = self.signs[-1] if self.signs else None
        if not text or (text == SPACE and (not last or last.text in (BREAK, NOTE))):
            return
        state = self._state(unit.chapter, span[0])
        # Markup may stand inside a word, and a comment between two spaces.
        may_join = last and last.unit is unit and last.state == state
        if last and may_join and (text == last.text == SPACE or _is_word(last.text + text)):
            last.text, last.end = SPACE if text == SPACE else last.text + text, span[1]
        else:
            self.signs.append(Sign(text, unit, *span, in_note, state))

    def _state(self, chapter: Syntax, offset: int) -> str:
        if not (changes := self._changes[chapter]):
            return ""
        change = changes[bisect_right(changes, offset, key=lambda change: change.start) - 1]
        return INSERTED * (offset in range(*change.new)) or DELETED * (offset in range(*change.old))

    def _add_note(self, unit: Unit, mark: Span, in_note: bool) -> None:
        note = self._notes.get((unit.chapter, mark[0]))
        if in_note or note is None or note in self._printed:
            self._add(OBJECT, unit, mark, in_note)
            return
        self._printed.add(note)
        self._add(NOTE, unit, mark, in_note)
        first, blocks = len(self.signs), note.chapter.blocks
        start, end = (
            bisect_left(blocks, offset, key=lambda block: block.span[0])
            for offset in (note.definition.start, note.definition.end)
        )
        indent = note.definition.prefix + "    "
        for own, lines in self._of_blocks(note.chapter, blocks[start:end], indent):
            if len(self.signs) > first:
                self.add_break(own, in_note=True)
            self.read(own, lines, in_note=True)
        state = self.signs[first - 1].state
        for sign in self.signs[first:] if state else ():
            sign.state = state
        self.signs.append(Sign(END_OF_NOTE, unit, mark[1], mark[1], in_note, state))


def _masked(chapter: Syntax, binding: Binding) -> str:
    """Return the text, in which what the scanner has found is one sign and then NULs."""
    text, spans = chapter.text, chapter.spans
    found = [
        *((span, _KEPT) for span in spans.comments),
        *((span, _OBJECT) for span in spans.code),
        *((span, _FORMULA if text[span[0]] == "$" else _OBJECT) for span in spans.raw),
        *(((m.start, m.end), _MARK) for c, m, _ in binding.marks if c is chapter),
    ]
    found += ((placeholder.span(), _OBJECT) for placeholder in MISSING.finditer(chapter.prose))
    found += (((mend.start, mend.end), _KEPT) for mend in chapter.includes)
    for marker in chapter.markers:
        first, *rest = marker.spans
        found += [(first, _OBJECT), *((span, "\0") for span in rest)]
    signs = list(text)
    for (start, end), sign in sorted(found, key=lambda each: each[0][1] - each[0][0]):
        signs[start:end] = sign + re.sub(".", "\0", text[start + 1 : end])
    return "".join(signs)


def _is_word(text: str) -> bool:
    return bool(LETTERS.fullmatch(text))


def _tables_together(blocks: Sequence[Block]) -> Iterator[list[Block]]:
    """Group the rows and the caption of each table. Any other block is alone."""
    group: list[Block] = []
    for block in blocks:
        kinds, kind = [each.shape for each in group], block.shape
        is_table = bool(kinds) and kinds[-1] in (BlockKind.ROW, BlockKind.TABLE)
        joins = is_table and kind is BlockKind.ROW and block.span[0] == group[-1].span[1] + 1
        joins |= is_table and kind is BlockKind.CAPTION and BlockKind.CAPTION not in kinds
        joins |= kinds == [BlockKind.CAPTION] and kind in (BlockKind.ROW, BlockKind.TABLE)
        if group and not joins:
            yield group
            group = []
        group.append(block)
    yield from [group] * bool(group)


def _of_setting(chapter: Syntax, start: int, end: int) -> Iterator[Unit]:
    """Yield the paragraphs of a value. Only a block of lines can hold any sign without quoting."""
    text = chapter.text
    if text[start : start + 1] not in ("|", ">") or "\n" not in text[start:end]:
        quote = text[start : start + 1] in ("'", '"')
        yield Unit(chapter, Shape.FIXED, (start + quote, end - quote), (start, end), (start, end))
        return
    pattern = re.compile(r"(?m)^([ \t]*)(\S.*(?:\n[ \t]*\S.*)*)")
    for found in pattern.finditer(text, text.index("\n", start), end):
        yield Unit(chapter, Shape.PARAGRAPH, found.span(2), found.span(), found.span(), found[1])


def _pair_up(unit: Unit, pieces: Sequence[re.Match[str] | Span]) -> dict[Span, str]:
    """Give the unit its pairs. Return the opener of each closer. All other signs are text."""
    closers: dict[Span, str] = {}
    opened: list[re.Match[str]] = []
    for piece in pieces:
        if isinstance(piece, tuple) or piece.lastgroup not in ("opener", "closer", "emphasis"):
            continue
        before, after = (piece.string[at : at + 1] for at in (piece.start() - 1, piece.end()))
        may_close = piece["closer"] or (piece["emphasis"] and not before.isspace())
        at = next((n for n in range(len(opened))[::-1] if _closes(opened[n], piece)), None)
        if may_close and at is not None:
            opener = opened[at]
            del opened[at:]
            if opener[0] != "[" or piece["rest"]:  # brackets alone are text
                unit.pairs.append(Pair(opener.span(), piece.span(), _LOOKS.get(opener[0], "")))
                closers[piece.span()] = opener[0]
        elif piece["opener"] or (piece["emphasis"] and after.strip()):
            opened.append(piece)
    return closers


def _closes(opener: re.Match[str], closer: re.Match[str]) -> bool:
    if opener["emphasis"]:
        between = opener.string[opener.end() : closer.start()]
        return opener[0] == closer[0] and not (
            opener[0] in ("~", "^") and re.search(r"\s", between)
        )
    if opener["tag"]:
        return closer[0] == f"</{opener['tag']}>"
    return closer[0][0] == ("]" if opener[0].endswith("[") else "}")


def _printed(piece: re.Match[str]) -> str:
    if piece["word"]:
        return piece[0]
    if name := {"space": SPACE, "formula": FORMULA, "object": OBJECT}.get(piece.lastgroup or ""):
        return name
    text = piece["escaped"] or _SMART.get(piece[0]) or html.unescape(piece[0]).translate(UNSEEN)
    return SPACE if text.isspace() else as_typed(text)

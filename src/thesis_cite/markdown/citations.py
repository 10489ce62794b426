"""Where a file cites: its markers as they are written, for commands that read or change them."""

import html
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain

from thesis_cite.core.regex import regex
from thesis_cite.core.text import Range, TextFile
from thesis_cite.markdown.markers import CANDIDATE, Item, citable_text, parse_citation, write_key
from thesis_cite.markdown.patterns import MISSING
from thesis_cite.markdown.review_marks import find_review_marks
from thesis_cite.markdown.tables import find_cells, find_tables
from thesis_cite.markdown.tex_citations import TEX_CITATION, read_command, without_spacing
from thesis_cite.markdown.verbatim import (
    CELL,
    CELL_OPTION,
    Excerpt,
    Fence,
    Span,
    Spans,
    blank,
    find_spans,
    value_lines,
)

_BLOCK_QUOTE = regex(r"(?m)^[ \t]*(?:(?:[-+*:]|\d+[.)]|\[\^[^\]\s]+\]:)[ \t]+)*>.*(?:\n.+)*")
_QUOTE_SIGNS = regex(r"(?<=\n)[ \t]*>[ \t>]*")
# An escaped bracket or underscore is the same to the build. An escaped `@` cites nothing.
_ESCAPE = regex(r"\\[\\_<>{}@]|&(?:[lg]t|#0*6[02]|#[xX]0*3[ceCE]);")
_EXAMPLE = regex(r"(?m)(?:\A|\n[ \t>]*\n|^[ \t>]*\(?@[\w-]*[.)] .*\n)[ \t>]*(?=\(?@([\w-]+)[.)]\s)")
_CAPTION = regex(
    r"(?m)\b(?:fig|tbl|lst)[-.](?:sub)?cap"
    r"""(?::(.*(?:\n[ \t-].*)*)|\s*=\s*("(?:[^"\\]|\\.)*"|'[^']*'))"""
)
# Obsidian names a source's note by its path, and a part of that note: `[[Sources/@key.md#Part]]`.
_NOTE_PATH = regex(
    r"(?<=\[\[)[^\[\]|#\n]*/(?=@)|(?<=\w)#(?=[^\[\]@\n]*\]\])[^\[\]|\n]*"
    r"|\.md(?=(?:[#|\\][^\[\]\n]*)?\]\])"
)
_LIST_DIV = regex(
    r"""(?m)^[ \t>]*:{3,}[ \t]*\{(?=[^{}]*(?:#|\bid=["']?)refs(?![^\W_]))[^{}]*\}"""
    r"""|<div\b(?=[^<>]*\bid=["']?refs(?![^\W_]))[^<>]*>"""
)
_KEYS = regex(r"""(?<![\w-])keys=("[^"]*"|'[^']*'|[^\s}>]+)""")


@dataclass(frozen=True)
class Citation:
    """One source in a marker. `start` and `end` take in its prefix and its suffix."""

    key: str
    range: Range
    """The key as it is written, with its `@` and its braces."""
    start: int
    end: int
    prefix: str = ""
    suffix: str = ""
    is_tex: bool = False
    """Whether it stands in a command such as `\\cite`."""
    is_listed: bool = False
    """Whether it stands in the `keys` of a reference list, and so in no marker."""

    def spell(self, key: str) -> str:
        """Return another key as it is written in this one's place."""
        is_bare = self.is_tex or self.is_listed
        return key if is_bare else write_key(key, native=self.range.text[0] == "@")


@dataclass(frozen=True)
class Marker:
    """What the writer typed to cite in one place: `<cite_001; cite_002>`, `[@a]` or `@a [p. 3]`."""

    start: int
    end: int
    citations: tuple[Citation, ...]
    narrative: bool
    excerpt: Excerpt = field(compare=False, repr=False)

    @property
    def text(self) -> str:
        return self.excerpt.between(self.start, self.end)

    @property
    def spans(self) -> Iterator[Span]:
        """Yield its part of each line. Where it wraps in a table, other cells lie between them."""
        return self.excerpt.spans(*map(self.excerpt.position, (self.start, self.end)))


@dataclass(frozen=True)
class KeyList:
    """The sources that a div names, as in `::: {#refs-own keys="a b"}`."""

    value: Range
    """With its quotation marks."""
    citations: tuple[Citation, ...]


def find_key_lists(file: TextFile, prose: str) -> tuple[KeyList, ...]:
    found = []
    for div in _LIST_DIV.finditer(prose) if "keys=" in prose else ():
        if value := _KEYS.search(prose, *div.span()):
            start, end = value.span(1)
            quote = value[1][0] in "\"'"
            citations = []
            for key in re.compile(r"@?([^\s,;@][^\s,;]*)").finditer(
                prose, start + quote, end - quote
            ):
                name, written = key[1].replace("\\_", "_"), Range(file, *key.span(1))
                citations.append(Citation(name, written, *key.span(), is_listed=True))
            found.append(KeyList(Range(file, start, end), tuple(citations)))
    return tuple(found)


def find_markers(
    file: TextFile, prose: str, spans: Spans, values: Sequence[Span]
) -> tuple[Marker, ...]:
    """Return a file's markers in order, whether or not their keys are known.

    `prose` is the text with all blanked that is not markdown. `values` are the spans of the
    metadata's values that are printed.
    """
    text = file.text
    if not _may_cite(text):
        return ()
    tables = [table for table in find_tables(prose) if _may_cite(text[table.start : table.end])]
    # Pandoc reads each of these by itself, so code and math in one end with it.
    cells = [cell for table in tables for cell in find_cells(text, table)]
    apart = [_value(text, *value) for value in values]
    apart += (Excerpt.of_lines(text, cell) for cell in cells)
    apart += (caption for fence in spans.fences for caption in _captions(text, fence))
    rest = blank(_with_raw_html(text, prose, spans), [*values, *chain.from_iterable(cells)])
    markers = list(_markers_in(file, Excerpt(text, range(len(text) + 1)), rest))
    for excerpt in (excerpt for excerpt in apart if _may_cite(excerpt.text)):
        own = find_spans(excerpt.text)
        words = blank(excerpt.text, [*own.code, *own.comments, *own.raw])
        words = blank(words, [span for mark in find_review_marks(words) for span in mark.signs])
        markers += _markers_in(file, excerpt, _with_raw_html(excerpt.text, words, own))
    # Pandoc prints the number of the example `(@label)` in place of `@label`.
    examples = set(_EXAMPLE.findall(prose)) if "@" in prose else ()
    kept = (m for m in markers if not (m.narrative and m.citations[0].range.text[1:] in examples))
    return tuple(sorted(kept, key=lambda marker: marker.start))


def _may_cite(text: str) -> bool:
    return "cite" in text or "@" in text or "\\Cite" in text


def _value(text: str, start: int, end: int) -> Excerpt:
    """Return a YAML value. In double quotes, `\\n` and `\\t` are space."""
    value = Excerpt.of_lines(text, value_lines(text, start, end))
    if not value.text.startswith('"'):
        return value
    spaced = re.sub(r"\\.", lambda pair: "  " if pair[0][1] in "nrt" else pair[0], value.text)
    return value._replace(text=spaced)


def _captions(text: str, fence: Fence) -> Iterator[Excerpt]:
    """Yield the captions among the options of a Quarto or R Markdown cell."""
    if not CELL.fullmatch(text[fence.info : fence.body].strip()):
        return
    lines = [(fence.info, fence.body - 1)]
    while option := CELL_OPTION.match(text, lines[-1][1] + 1, fence.end):
        lines.append(option.span(1))
    options = Excerpt.of_lines(text, lines)
    for caption in _CAPTION.finditer(options.text):
        start, end = caption.span(caption.lastindex or 0)
        value = Excerpt.of_lines(options.text, value_lines(options.text, start, end))
        yield Excerpt(value.text, [options.offsets[index] for index in value.offsets])


def _with_raw_html(text: str, prose: str, spans: Spans) -> str:
    """Put back `<cite_001>`{=html}, which pandoc's markdown writer makes of a marker."""
    for start, end in spans.raw:
        if text.startswith("`<", start) and text.startswith(">`{=html}", end - 2):
            prose = prose[: start + 1] + text[start + 1 : end - 1] + prose[end - 1 :]
    return prose


def _markers_in(file: TextFile, excerpt: Excerpt, prose: str) -> Iterator[Marker]:
    """Yield the markers in `prose`, which is the excerpt's text with parts of it blanked."""
    excerpt, prose = _unescaped(Excerpt(_unquoted(excerpt.text), excerpt.offsets), _unquoted(prose))
    prose = _NOTE_PATH.sub(_filled(" "), prose) if "[[" in prose else prose
    prose = citable_text(MISSING.sub(_filled("\0"), prose))
    if commands := list(TEX_CITATION.finditer(prose)) if "\\" in prose else ():
        yield from (_command(file, excerpt, command) for command in commands)
        prose = blank(prose, [command.span() for command in commands])
    position = 0
    while match := CANDIDATE.search(prose, position):
        start, end = match.span()
        before = prose[max(start - 20, 0) : start]
        items = parse_citation(match[0], None, before, prose[end : end + 2])
        # In `[@a and <cite_002>]`, each of the two is read by itself.
        words = (match[0][slice(*span)] for item in items for span in (item.prefix, item.suffix))
        if not items or (match[0][0] == "[" and any("cite_" in part for part in words)):
            position = start + 1
            continue
        citations = tuple(_citation(file, excerpt, start, end, item) for item in items)
        yield Marker(
            excerpt.offsets[start], excerpt.offsets[end], citations, match[0][0] == "@", excerpt
        )
        position = end


def _citation(file: TextFile, excerpt: Excerpt, first: int, last: int, item: Item) -> Citation:
    """Return the citation of an item in the marker between two indexes of the excerpt."""
    text, offsets = excerpt.text[first:last], excerpt.offsets[first : last + 1]
    key = Range(file, offsets[item.written[0]], offsets[item.written[1]])
    end = -1 if item.mode == "AuthorInText" else item.suffix[1]
    prefix = text[item.prefix[0] : item.written[0] - (item.mode == "SuppressAuthor")]
    suffix = text[slice(*item.suffix)].lstrip(", \n")
    return Citation(item.key, key, offsets[item.prefix[0]], offsets[end], prefix, suffix)


def _command(file: TextFile, excerpt: Excerpt, match: re.Match[str]) -> Marker:
    """Return the marker of a `\\cite`. Its citations span only their keys."""
    command, offsets = read_command(match), excerpt.offsets
    options = (excerpt.text[slice(*span)] for span in (command.prefix, command.suffix))
    prefix, suffix = map(without_spacing, options)
    citations = []
    for number, (key, span) in enumerate(command.keys, 1):
        start, end = offsets[span[0]], offsets[span[1]]
        words = f"{prefix} ".lstrip() * (number == 1), suffix * (number == len(command.keys))
        citations.append(Citation(key, Range(file, start, end), start, end, *words, is_tex=True))
    is_narrative = command.mode == "AuthorInText"
    return Marker(
        offsets[match.start()], offsets[match.end()], tuple(citations), is_narrative, excerpt
    )


def _filled(sign: str) -> Callable[[re.Match[str]], str]:
    return lambda match: sign * len(match[0])


def _unquoted(text: str) -> str:
    """Put spaces for the `>` that continues a block quote, which closes no marker."""
    return _BLOCK_QUOTE.sub(lambda quote: _QUOTE_SIGNS.sub(_filled(" "), quote[0]), text)


def _unescaped(excerpt: Excerpt, prose: str) -> tuple[Excerpt, str]:
    """Shorten each escape to its character, in both the excerpt and its prose."""
    if not (escapes := list(_ESCAPE.finditer(prose))):
        return excerpt, prose
    starts, ends = [0, *(e.end() for e in escapes)], [e.start() for e in escapes]
    kept = list(zip(starts, [*ends, len(prose)], strict=True))
    signs = [html.unescape(escape[0])[-1] for escape in escapes]

    def joined(text: str, signs: Iterable[str]) -> str:
        return "".join(text[a:b] + sign for (a, b), sign in zip(kept, [*signs, ""], strict=True))

    offsets = [offset for a, b in kept for offset in excerpt.offsets[a : b + 1]]
    inert = ("\0" if sign in "@\\" else sign for sign in signs)
    return Excerpt(joined(excerpt.text, signs), offsets), joined(prose, inert)

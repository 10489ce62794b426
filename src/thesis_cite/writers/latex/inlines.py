"""Writes the TeX around words, links, code, images and notes. Pandoc escapes the text."""

import re
from urllib.parse import quote

import panflute as pf

from thesis_cite.core.regex import regex
from thesis_cite.markdown.tree import (
    Attributed,
    Blocks,
    Element,
    Inlines,
    find,
    has_class,
    inline_lists,
    rewrite,
    within,
)
from thesis_cite.writers.parts import Paragraph, note_numbers
from thesis_cite.writers.spans import tex_label

#: Pandoc writes it as a place where a line may break.
BREAK = "\u200b"

_ADDRESS = regex(r"(https?://[\w./:?=&%#+~@,;-]*[\w/=])", re.ASCII)
_LONG = regex(r"\S{24,}")
_JOINT = regex(r"(?<=[/_.:=,&\\])(?=[^\W_])|(?<=[a-z]{2})(?=[A-Z][a-z])")
_SOLID = regex(r"[^\s\u200b]{16}(?=[^\s\u200b]{4})")
_REPEAT = regex(r"\\protect\\footref\{note:(\d+)\}")


def tex(code: str) -> Element:
    return pf.RawInline(code, "latex")


def label_of(element: Attributed) -> str:
    return f"\\label{{{tex_label(element.identifier)}}}" * bool(element.identifier)


def as_blocks(*pieces: str | Element | Blocks) -> Blocks:
    """Make blocks of TeX, elements and lists of elements.

    Pandoc puts a blank line, which ends a paragraph, between any two blocks. So TeX shares a block
    with the paragraphs that it touches.
    """
    result: Blocks = []
    text: pf.Plain | None = None
    after_tex = False
    for piece in pieces:
        items = [tex(piece)] * bool(piece) if isinstance(piece, str) else piece
        for item in items if isinstance(items, list) else [items]:
            is_inline = isinstance(item, pf.Inline)
            if not (is_inline or isinstance(item, Paragraph)):
                result.append(item)
                text = None
                continue
            if text is None or not (is_inline or after_tex):
                result.append(text := pf.Plain())
            text.content.list += item.content.list if isinstance(item, Paragraph) else [item]
            after_tex = is_inline
    return result


def fit_inlines(doc: pf.Doc) -> None:
    """Rewrite the inlines that would run into the margin or need a further package."""
    for inlines, parents in inline_lists(doc):
        if not within(parents, (pf.Image, pf.MetaMap)):
            linked = within(parents, pf.Link)
            inlines.list = [new for old in inlines.list for new in _breakable(old, linked)]
    rewrite(doc, pf.Inline, _decorated)


def _breakable(inline: Element, linked: bool) -> Inlines:
    if isinstance(inline, pf.Code):
        # Highlighted code is set verbatim, which neither breaks nor works in an argument.
        text = _JOINT.sub(BREAK, inline.text) if len(inline.text) > 12 else inline.text
        return [pf.Code(_SOLID.sub(rf"\g<0>{BREAK}", text), identifier=inline.identifier)]
    if isinstance(inline, pf.Link) and not inline.url.startswith("#"):
        first = inline.content.list[0] if len(inline.content.list) == 1 else None
        url = quote(inline.url, safe="%/:?#[]@!$&'()*+,;=~")
        if isinstance(first, pf.Str) and first.text == inline.url == url:
            return [_address(url)]
        inline.url = url
    if not isinstance(inline, pf.Str) or not _LONG.search(inline.text):
        return [inline]
    pieces = [inline.text] if linked else _ADDRESS.split(inline.text)
    return [
        _address(piece) if index % 2 else pf.Str(_LONG.sub(_with_breaks, piece))
        for index, piece in enumerate(pieces)
    ]


def _address(url: str) -> Element:
    escaped = re.sub("[%#]", r"\\\g<0>", url)
    return tex(f"\\url{{{escaped}}}")


def _with_breaks(match: re.Match[str]) -> str:
    """Let a long token break. A long word is left to hyphenation."""
    word = match[0]
    if len(word) < 45 and re.fullmatch(r"\W*[^\W\d_]+(?:[-\xa0][^\W_]+)*\W*", word):
        return word
    word = _JOINT.sub(BREAK, word)
    return re.sub(r"[^\u200b]{30,}", lambda solid: _SOLID.sub(rf"\g<0>{BREAK}", solid[0]), word)


def _decorated(inline: pf.Inline) -> Inlines | None:
    if isinstance(inline, pf.Image):
        return [tex("\\thesisfit{"), inline, tex("}")]
    if isinstance(inline, pf.Span):
        if not has_class(inline, "mark"):
            return None
        inline.classes.remove("mark")
        return [pf.Span(*_by_word(inline, "{\\fboxsep=0pt\\colorbox{yellow}{\\strut ", "}}", " "))]
    if not isinstance(inline, pf.Strikeout | pf.Underline):
        return None
    height = "0.5ex" if isinstance(inline, pf.Strikeout) else "-0.4ex"
    inner = pf.Span(*inline.content.list)
    return _by_word(inner, f"\\thesisline{{{height}}}{{", "}", f"\\thesislinegap{{{height}}}")


def _by_word(holder: Element, opener: str, closer: str, gap: str) -> Inlines:
    """Wrap each word. Pandoc's soul package would drop letters, and stop at notes and links."""
    for inlines, parents in list(inline_lists(holder)):
        if within(parents, (pf.Note, pf.Image)):
            continue
        old, inlines.list = inlines.list, []
        for inline in old:
            if isinstance(inline, pf.Space | pf.SoftBreak):
                inlines.list.append(tex(gap))
            elif isinstance(inline, pf.Str):
                for word in filter(None, re.split("( )", inline.text)):
                    boxed = [tex(opener), pf.Str(word), tex(closer)]
                    inlines.list += [tex(gap)] if word == " " else boxed
            else:
                is_word = isinstance(inline, pf.Code | pf.Math)
                inlines.list += [tex(opener), inline, tex(closer)] if is_word else [inline]
    return [holder]


class NoteMover:
    """Moves notes out of where LaTeX loses them: titles, headings, captions, tables and terms.

    It is made while the document still has every note in its place. `counts` leaves the numbers
    to TeX, for citations that may be notes of which we know nothing.
    """

    def __init__(self, doc: pf.Doc, first: int, *, restart: bool, counts: bool) -> None:
        self._notes = list(find(doc, pf.Note))  # an id is unique only while its object lives
        self._numbers = {id(note): number for number, note in enumerate(self._notes, first)}
        shown = note_numbers(doc, first, restart=True) if restart else self._numbers
        self._shown = {} if counts else shown

    def first_in(self, root: Element) -> int | None:
        return next((self._numbers[id(note)] for note in find(root, pf.Note)), None)

    def extract(self, *roots: Element) -> Blocks:
        """Replace the notes in `roots` by marks. Return the notes, to place outside any box."""
        moved: list[str | Blocks] = []

        def mark(element: pf.Note | pf.RawInline) -> list[Element] | None:
            if isinstance(element, pf.RawInline):
                repeat = _REPEAT.fullmatch(element.text)
                return [tex(f"\\thesismark{{{repeat[1]}}}")] if repeat else None
            number = self._numbers[id(element)]
            label = f"\\label{{note:{number}}}"
            rewrite(element, pf.RawInline, lambda raw: [] if raw.text == label else None)
            shown = f"[{self._shown[id(element)]}]" if id(element) in self._shown else ""
            moved.extend((f"\\thesisnote{shown}{{{number}}}{{", element.content.list, "}"))
            return [tex(f"\\thesismark{{{number}}}")]

        for root in roots:
            rewrite(root, (pf.Note, pf.RawInline), mark)
        return as_blocks(*moved)


def move_notes_behind(doc: pf.Doc) -> None:
    """Move each note in raised or lowered text, or in an image's description, behind it."""

    def free(inline: Element) -> list[Element]:
        notes = list(find(inline, pf.Note))
        rewrite(inline, pf.Note, lambda _: [])
        return [inline, *notes]

    rewrite(doc, (pf.Superscript, pf.Subscript, pf.Image), free)

"""Writes tracked changes and comments in colour."""

import panflute as pf

from thesis_cite.core.regex import regex
from thesis_cite.markdown.nodes import DELETION, INSERTION
from thesis_cite.markdown.tree import (
    Blocks,
    Element,
    Inlines,
    inline_lists,
    rewrite,
    within,
)
from thesis_cite.writers.latex.inlines import BREAK, as_blocks, tex
from thesis_cite.writers.parts import copy_text
from thesis_cite.writers.review import change_of, has_marks, look_of

# The height of the line under or through each word. Without a line, a word is highlighted.
_LINES = {INSERTION: "-0.4ex", DELETION: "0.5ex"}
_DISPLAY_END = regex(r"\n\\(?:\]|end\{\w+\})$")
_GAP = regex(f"( |{BREAK}|(?<=[^\\W\\d]-)(?=[^\\W\\d]))")


def keep_marks_in_place(heading: pf.Header) -> Blocks:
    """Leave a heading its plain words for the contents, the running head and the bookmark.

    Return the TeX, to stand before it, with the marked words that are printed in their place.
    """
    if not has_marks(heading):
        return []
    marked = heading.content.list
    heading.content.list = [tex("\\thesismarked{"), *copy_text(marked), tex("}")]
    return as_blocks("\\gdef\\thesismarkedtext{", marked, "}")


def write_marks(doc: pf.Doc) -> None:
    rewrite(doc, (pf.Span, pf.Div), _coloured)


def _coloured(element: pf.Span | pf.Div) -> list[Element] | None:
    if not (look := look_of(element)):
        return None
    content = element.content.list
    if isinstance(element, pf.Div):
        sign = "+" if look.startswith(INSERTION) else "-"
        opener = f"\\begin{{thesischanged}}{{{look}}}{{{sign}}}"
        element.content.list = as_blocks(opener, content, "\\end{thesischanged}")
        return None
    if (change := change_of(element)) or look == "commented":
        line = f"{{{_LINES[change.kind]}}}" if change else ""
        word, gap = ("\\thesisline", "\\thesislinegap") if change else ("\\thesisshade", "")
        _decorate(element, f"{word}{line}{{", f"{gap}{line}" or " ")
    opener, closer = f"\\thesisreview{{{look}}}{{", "}"
    last = next(reversed(content), None)
    if isinstance(last, pf.RawInline) and _DISPLAY_END.search(last.text):
        closer += "\\ignorespaces "
    inlines = [tex(opener), *element.content.list, tex(closer)]
    return [pf.Span(*inlines, identifier=element.identifier)] if element.identifier else inlines


def _decorate(span: pf.Span, opener: str, gap: str) -> None:
    """Wrap each word, so that lines still break between them."""

    def decorated(inline: Element) -> Inlines:
        if isinstance(inline, pf.Space | pf.SoftBreak):
            return [tex(gap)]
        if not isinstance(inline, pf.Str | pf.Code):
            return [tex(opener), inline, tex("}")] if isinstance(inline, pf.Math) else [inline]
        pieces: Inlines = []
        for index, text in enumerate(_GAP.split(inline.text)):
            if index % 2:
                pieces.append(tex(gap if text == " " else "\\allowbreak{}"))
            elif text:
                pieces += [tex(opener), type(inline)(text), tex("}")]
        name = inline.identifier if isinstance(inline, pf.Code) else ""
        return [pf.Span(*pieces, identifier=name)] if name else pieces

    for inlines, parents in list(inline_lists(span)):
        if not within(parents, (pf.Note, pf.Image)):
            inlines.list = [new for old in inlines.list for new in decorated(old)]

"""The classes of a thesis's further elements, as the writers meet them.

Each holds pandoc's own elements, so a format that does nothing for one still prints its words.
"""

import re
from typing import TypeGuard

import panflute as pf

from thesis_cite.core.regex import regex
from thesis_cite.markdown.tree import Attributed, Element, Inlines, has_class

#: A Div of a theorem, a definition or a proof. "Theorem 1 (Name)." opens its first paragraph, in a
#: Span of the class STATEMENT_HEAD. The text of one that is also an ASSERTION is set in italics.
STATEMENT, STATEMENT_HEAD = "thesis-cite-statement", "thesis-cite-statement-head"
ASSERTION = "thesis-cite-assertion"
#: A Span with the sign that ends a proof. It belongs at the right margin.
PROOF_END = "thesis-cite-proof-end"

#: A Div whose blocks stand side by side and on one page, as many in a row as its `columns` says.
#: An image's width in per cent is a share of its column.
COLUMNS = "thesis-cite-columns"

#: A Span of displayed rows. Each is a Span with a Math for each cell, and is an EQUATION if it has
#: a number. As in TeX's `align`, the cells are flush right and flush left in turn, and each pair
#: touches. Where no row has a second cell, the rows are centred.
ALIGNED = "thesis-cite-aligned"

#: A Div that opens a part: a Para with "Part I", if it has a number, and a Para with its title.
PART = "thesis-cite-part"
#: A Div whose pages are turned.
LANDSCAPE = "landscape"
#: A Div of a published paper. Each Para holds one Image, which is one page and fills a page.
PAPER = "thesis-cite-paper"
#: A Div on a page of its own, a third of the way down. It holds a DEDICATION or an EPIGRAPH.
OWN_PAGE = "thesis-cite-own-page"
#: Divs: the first centred and in italics, the second narrow, small and at the right.
DEDICATION, EPIGRAPH = "dedication", "epigraph"

#: A Span that prints the number of the note which holds its `label`. `lower_spans` writes it.
NOTE_NUMBER = "thesis-cite-note-number"
#: A Link that prints its target's page. Its text is for a format without pages.
PAGE_REFERENCE = "thesis-cite-page"
#: A Span of such Links, with commas between them. Each page is printed once.
PAGE_LIST = "thesis-cite-pages"
#: A Div with a Para for each entry of the index, set close and with a hanging indent. A subentry
#: starts with an em space for each level.
INDEX = "thesis-cite-index"
#: A Div with a DefinitionList of acronyms or symbols, set as two columns without rules.
TERMS = "thesis-cite-terms"
#: The metadata with the lists of terms to which the text gives no place. They end the front matter.
TERM_LISTS = "thesis-cite-term-lists"

#: The attribute with a caption's words for the list of figures or tables.
SHORT_CAPTION = "short-caption"
#: The attribute that says `true` or `false` where the writer has chosen whether a thing floats.
FLOATS = "floats"
#: The attribute with a numbered heading's counters, such as "2.1.3", however its number is printed.
COUNTERS = "counters"
#: The attribute of the rows of `subequations`, and of their common label, until they are numbered.
#: It has each row's letter.
LETTER = "thesis-cite-letter"
#: The attribute of an anchor in a numbered list, with its item's number, such as "2b".
ITEM = "item"

_FORMULA_OR_COMMAND = regex(r"(\$[^$]+\$|\\[A-Za-z]+\*?(?:\{[^{}]*\})+)")


def short_caption_of(element: Attributed) -> Inlines | None:
    written = element.attributes.get(SHORT_CAPTION)
    return None if written is None else light_markdown(written)


def may_float(element: Attributed, by_default: bool) -> bool:
    return element.attributes.get(FLOATS, str(by_default).lower()) == "true"


def aligned_rows(span: pf.Span) -> list[tuple[pf.Span, list[pf.Math]]]:
    """Return each row of an ALIGNED Span with its cells. A cell's TeX may be just `{}`."""
    rows = (row for row in span.content.list if isinstance(row, pf.Span))
    return [(row, [cell for cell in row.content.list if isinstance(cell, pf.Math)]) for row in rows]


def is_anchor(inline: Element) -> TypeGuard[pf.Span]:
    return isinstance(inline, pf.Span) and not (inline.content.list or inline.classes)


def is_part(block: Element) -> bool:
    return isinstance(block, pf.Div) and has_class(block, PART)


def name_in(div: pf.Div, *attributes: str) -> Inlines:
    """Take a div's name from an attribute. Its commands, such as `\\cref`, are raw TeX."""
    written = next(filter(None, [div.attributes.pop(name, "") for name in attributes]), "")
    return with_commands(written, div)


def with_commands(text: str, written: Element) -> Inlines:
    """Read `light_markdown` that may hold TeX's commands, which get the origin of `written`."""
    inlines: Inlines = []
    for index, piece in enumerate(_FORMULA_OR_COMMAND.split(text)):
        if index % 2 and piece[0] == "\\":
            inlines.append(raw := pf.RawInline(piece, "tex"))
            raw.origin = written.origin
        else:
            before, after = ([pf.Space()] * edge.isspace() for edge in (piece[:1], piece[1:][-1:]))
            inlines += [*before, *light_markdown(piece), *after]
    return inlines


def light_markdown(text: str) -> Inlines:
    """Read the formulas and the emphasis in a text that pandoc has left as it is, such as a key."""
    inlines: Inlines = []
    for index, piece in enumerate(re.split(r"(\$[^$]+\$|\*[^*]+\*)", " ".join(text.split()))):
        if index % 2 and piece[0] == "$":
            inlines.append(pf.Math(piece[1:-1], "InlineMath"))
        elif piece := piece.replace("'", "’").replace("---", "—").replace("--", "–"):
            inlines.append(pf.Emph(pf.Str(piece[1:-1])) if index % 2 else pf.Str(piece))
    return inlines

"""TeX around pieces of the document. The writer's text is always escaped by pandoc."""

import panflute as pf

from thesis_cite.passes.tree import Element

Blocks = list[Element]


def tex(code: str) -> Element:
    return pf.RawInline(code, "latex")


def weave(*pieces: str | Element | Blocks) -> Blocks:
    """Blocks from TeX, elements and lists of elements.

    Pandoc puts a blank line, which ends a paragraph, between any two blocks. So TeX shares a block
    with the paragraphs that it touches.
    """
    result: Blocks = []
    is_open = False
    after_tex = False
    for piece in pieces:
        items = [tex(piece)] * bool(piece) if isinstance(piece, str) else piece
        for item in items if isinstance(items, list) else [items]:
            is_inline = isinstance(item, pf.Inline)
            if not (is_inline or isinstance(item, pf.Para | pf.Plain)):
                result.append(item)
                is_open = False
                continue
            if not (is_open and (is_inline or after_tex)):
                result.append(pf.Plain())
            result[-1].content.list += [item] if is_inline else item.content.list
            is_open, after_tex = True, is_inline
    return result

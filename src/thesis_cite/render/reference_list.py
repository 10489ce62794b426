"""Where the reference list goes, and under which heading."""

import re

import panflute as pf

from thesis_cite.passes.tree import Element, clone, find, meta, plain_text

_TITLE = re.compile(
    r"(?i)[\d.\s]*(?:references|reference list|bibliography|works cited|sources|literature?"
    r"|literaturverzeichnis|quellen(?:verzeichnis)?"
    r"|(?:literatur- und quellen|quellen- und literatur)"
    r"verzeichnis|referenzen|bibliogra(?:ph|f)(?:ie|ía)|références|referencias):?\s*"
)


def is_reference_heading(block: Element) -> bool:
    return isinstance(block, pf.Header) and bool(_TITLE.fullmatch(plain_text(block.content.list)))


def insert_reference_list(
    doc: pf.Doc, reference_list: Element, title: str | None = None, before: int | None = None
) -> None:
    """Into every `#refs` Div, else under the writer's empty heading for it, else at the end.

    Without a `title` this is what pandoc does. `before` is an index to use instead of the end.
    """
    holders = [div for div in find(doc, pf.Div) if re.fullmatch("(.*__)?refs", div.identifier)]
    for div in holders:
        own = [block for block in div.content.list if "csl-entry" not in _classes(block)]
        div.content.list = own + clone(reference_list.content.list)
        div.classes = list(dict.fromkeys(div.classes + reference_list.classes))
        div.attributes = div.attributes | reference_list.attributes
    if holders or not reference_list.content.list:
        return
    blocks = doc.content.list
    chosen = meta(doc).get("reference-section-title")
    end = len(blocks) if before is None else before
    index = _empty_heading(blocks) if title else None
    if index is None and not (title or chosen) and blocks and isinstance(blocks[-1], pf.Header):
        index = end - 1
    if index is not None:
        blocks[index].classes = list(dict.fromkeys([*blocks[index].classes, "unnumbered"]))
        blocks.insert(index + 1, reference_list)
    elif chosen or title:
        text = pf.Str(plain_text([chosen]).strip() if chosen else title)
        heading = pf.Header(text, identifier=_free_id(doc), classes=["unnumbered"])
        blocks[end:end] = [heading, reference_list]
    else:
        blocks.append(reference_list)


def _empty_heading(blocks: list[Element]) -> int | None:
    for index in reversed(range(len(blocks))):
        if is_reference_heading(heading := blocks[index]):
            rest = (b for b in blocks[index + 1 :] if isinstance(b, pf.Header) or plain_text([b]))
            following = next(rest, heading)
            if isinstance(following, pf.Header) and following.level <= heading.level:
                return index
    return None


def _free_id(doc: pf.Doc) -> str:
    taken = any(getattr(element, "identifier", "") == "bibliography" for element in find(doc))
    return "reference-list" if taken else "bibliography"


def _classes(block: Element) -> list[str]:
    return getattr(block, "classes", [])

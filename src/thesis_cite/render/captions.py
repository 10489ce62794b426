"""Numbers written into the text, for formats that have no numbering of their own."""

import panflute as pf

from thesis_cite.languages import Language
from thesis_cite.passes.crossrefs import CROSSREF
from thesis_cite.passes.labels import caption_of, kind_of
from thesis_cite.passes.tree import find, has_class
from thesis_cite.render.spans import tex_label


def refer_by_tex(doc: pf.Doc) -> None:
    """In someone else's LaTeX template, LaTeX numbers captions and headings as its class has it."""
    for element in find(doc):
        if has_class(element, CROSSREF) and element.attributes["kind"] in ("fig", "tbl", "sec"):
            name = element.content.list[0].text.removesuffix(element.attributes["number"])
            number = pf.RawInline(f"\\ref*{{{tex_label(element.url[1:])}}}", "latex")
            element.content.list = [pf.Str(name), number]
        elif kind_of(element) in ("fig", "tbl"):
            element.attributes.pop("number", None)


def write_numbers(doc: pf.Doc, language: Language, *, headings: bool) -> None:
    """Captions get "Table 1:" and equations "(1)". Our attributes are gone afterwards."""
    for element in find(doc):
        if has_class(element, CROSSREF):
            element.classes, element.attributes = [], {}
        kind = kind_of(element)
        if kind is None or not (number := element.attributes.pop("number", None)):
            continue
        if kind == "sec":
            element.content.list[:0] = [pf.Str(f"{number} ")] * headings
        elif kind == "eq":
            element.content.list[0].text += f"\\qquad ({number})"
        elif (caption := caption_of(element)) and caption.content.list:
            label = f"{language.word(kind)}\xa0{number}{language.word('colon')} "
            caption.content.list.insert(0, pf.Str(label))
        else:
            label = pf.Str(f"{language.word(kind)}\xa0{number}")
            if caption:
                caption.content.list = [label]
            else:
                element.caption = pf.Caption(pf.Plain(label))

"""Makes the variables of our LaTeX template: the page, the fonts and the title."""

import re
from collections.abc import Mapping
from typing import Any

import panflute as pf

from thesis_cite.core.languages import Language
from thesis_cite.core.settings import Layout
from thesis_cite.markdown.kinds import Kind
from thesis_cite.markdown.tree import Element, Inlines, find, meta
from thesis_cite.writers.job import Job
from thesis_cite.writers.latex.inlines import tex
from thesis_cite.writers.parts import DETAILS, LISTS, keywords_of, title_of

_VARIANTS = {"en-gb": "british", "de-at": "naustrian", "de-ch": "nswissgerman"}
_BABEL_OPTIONS = {"spanish": ["es-minimal", "es-nodecimaldot", "es-lcroman", "es-nosectiondot"]}
# Fonts with the same widths, and the family by which pdfLaTeX knows them.
_FONTS = {
    "ptm": ("Times New Roman", "Liberation Serif", "TeX Gyre Termes", "Times"),
    "phv": ("Arial", "Liberation Sans", "TeX Gyre Heros", "Helvetica"),
    "ppl": ("Palatino", "Palatino Linotype", "TeX Gyre Pagella", "Book Antiqua"),
    "bch": ("Charter", "Bitstream Charter", "XCharter"),
    "lmr": ("Latin Modern Roman", "Computer Modern"),
}
_WORDS = (*Kind, *(contents.part for contents in LISTS), "appendix", "colon", "by")
# TeX's lines are 1.2 times the font's size apart.
_SINGLE = 1.2


def as_meta(value: Any) -> Element:
    if isinstance(value, Mapping):
        return pf.MetaMap(*((key, as_meta(item)) for key, item in value.items() if item))
    if isinstance(value, list | tuple):
        is_text = value and isinstance(value[0], pf.Inline)
        return pf.MetaInlines(*value) if is_text else pf.MetaList(*map(as_meta, value))
    if isinstance(value, bool):
        return pf.MetaBool(value)
    return pf.MetaInlines(pf.Str(value)) if isinstance(value, str) else value


def page_variables(job: Job) -> dict[str, Any]:
    layout, language = job.layout, job.language
    return {
        "apa": layout.name == "apa",
        "chapters": layout.name == "thesis",
        "heads": "running-heads" in layout.parts,
        "size": f"{layout.font_size:g}",
        "stretch": f"{stretch(layout):.3f}",
        "unstretch": f"{1.1 / stretch(layout):.3f}",
        "geometry": geometry(layout),
        "tocdepth": str(layout.contents_depth - (layout.name == "thesis")),
        "standard": layout.standard,
        "font": _font(job),
        "tag": language.tag,
        "locale": None if language.is_known else language.code,
        "babel": _babel(job.doc, language),
        "words": {name: language.word(name) for name in _WORDS},
        "keywords": ", ".join(keywords_of(job.doc)),
    }


def title_variables(job: Job) -> dict[str, Any]:
    title, fields = title_of(job.doc), job.layout.fields
    star = [tex("\\textsuperscript{*}")] * ("thanks" in meta(job.doc))
    affiliation = ", ".join(text for n in ("faculty", "university") for text in fields.get(n, ()))
    others = ("degree", *DETAILS)
    colon = job.language.word("colon")
    return {
        "title": title.title + star,
        "subtitle": title.subtitle,
        "authors": title.authors,
        "date": title.date,
        "place": ", ".join(fields.get("place", ())),
        "byline": [affiliation] * bool(affiliation)
        + [t for n in others for t in fields.get(n, ())],
        "details": [
            {"label": job.language.word(name) + colon, "value": _lines(fields[name])}
            for name in DETAILS
            if fields.get(name)
        ],
    } | {name: fields.get(name) for name in ("university", "faculty", "degree")}


def stretch(layout: Layout) -> float:
    return max(1, layout.line_spacing / _SINGLE)


def geometry(layout: Layout) -> str:
    lengths = {"paperwidth": layout.paper[0], "paperheight": layout.paper[1], **layout.margins}
    lengths |= {"headsep": layout.margins["top"] * 0.3, "footskip": layout.margins["bottom"] * 0.48}
    lengths["headheight"] = layout.font_size * 0.6
    return ",".join(f"{name}={length:.5g}mm" for name, length in lengths.items())


def _lines(texts: tuple[str, ...]) -> Inlines:
    return [inline for text in texts for inline in (tex("\\newline "), pf.Str(text))][1:]


def _font(job: Job) -> dict[str, Any] | None:
    if (name := job.layout.font) is None:
        return None
    if not re.fullmatch(r"[^\W_](?:[^\W_]|[ .+-])*", name):
        job.warnings.append(f"TeX cannot look for a font called {name}, so its own is used")
        return None
    for family, names in _FONTS.items():
        if name.casefold() in map(str.casefold, names):
            return {"name": name, "family": family, "names": list(dict.fromkeys((name, *names)))}
    return {"name": name, "names": [name]}


def _babel(doc: pf.Doc, language: Language) -> list[str]:
    """Return babel's options, the main language last. A language that we lack is left unmarked."""
    names = []
    for element in find(doc, (pf.Span, pf.Div)):
        element.attributes.pop("dir", None)
        other = Language(element.attributes.pop("lang", ""))
        if other.is_known and other.code != language.code:
            element.attributes["lang"] = other.code
            names.append(other.word("babel"))
    main = _VARIANTS.get(language.tag.lower(), language.word("babel"))
    names = [*dict.fromkeys(name for name in names if name != main), main]
    return names + [option for name in names for option in _BABEL_OPTIONS.get(name, ())]

"""Writes the title page, or the title block where there is no page."""

from collections.abc import Iterable

import panflute as pf

from thesis_cite.markdown.tree import Blocks, Inlines, find, meta, plain_text
from thesis_cite.writers.docx.marks import formatted, paragraph, tab
from thesis_cite.writers.docx.styles import Measures
from thesis_cite.writers.job import Job
from thesis_cite.writers.parts import DETAILS, Paragraph, Title, bare

Lines = list[pf.Para]


def take_blocks(doc: pf.Doc, key: str) -> Blocks:
    """Remove a text from the metadata, and return it as blocks."""
    value = meta(doc).pop(key, None)
    holder = pf.MetaList(*[value] if value is not None else [])
    blocks: Blocks = []
    for text in find(holder, (pf.MetaBlocks, pf.MetaInlines, pf.MetaString)):
        content: Inlines = (
            [pf.Str(text.text)] if isinstance(text, pf.MetaString) else text.content.list
        )
        blocks += content if isinstance(text, pf.MetaBlocks) else [pf.Para(*content)]
    return blocks


def opening(job: Job, title: Title, measures: Measures) -> Blocks:
    thanks = take_blocks(job.doc, "thanks")
    logo = [i for b in take_blocks(job.doc, "logo") if isinstance(b, Paragraph) for i in b.content]
    name = _lines("Title", [[*title.title, *[pf.Str("*")] * bool(thanks)]])
    name += _lines("Subtitle", [title.subtitle])
    authors = _lines("Author", title.authors)
    for block in thanks:
        if isinstance(block, Paragraph):
            star = [pf.Str("* ")] * (block is thanks[0])
            formatted(block, pStyle="Thanks").content.list[:0] = star
    if "title-page" not in job.layout.parts:
        blocks = [*name, *authors, *_lines("Date", [title.date]), *thanks]
        for last in blocks[-1:] if job.layout.name != "apa" else ():
            if isinstance(last, pf.Para):
                formatted(last, spacing={"_after": measures.twips("1.8em")})
        return blocks
    for image in (image for image in logo if isinstance(image, pf.Image)):
        image.attributes["height"] = f"{measures.twips('9h') / 1440:.2f}in"
    page = _student_paper if job.layout.name == "apa" else _thesis
    groups = [("0h", _lines("TitlePage", [logo])), *page(job, title, name, authors)]
    blocks = [*(block for _, group in groups for block in group), *thanks]
    # The gaps shrink where a long title or a small page would push the date onto another.
    free = measures.twips("82h" if logo else "92h") - _height(blocks, measures)
    scale = max(0, min(1, free / sum(measures.twips(gap) for gap, _ in groups)))
    for gap, group in groups:
        for first in group[:1]:
            formatted(first, spacing={"_before": round(scale * measures.twips(gap))})
    return blocks


def _height(blocks: Blocks, measures: Measures) -> int:
    """Guess the height of blocks generously, as if every line were in large type."""
    per_line = measures.width // measures.twips("0.8em")
    lines = sum(1 + len(plain_text([block])) // per_line for block in blocks)
    return lines * measures.twips("1.9em")


def repeated_title(title: Title) -> Blocks:
    """Return the title that APA repeats above the text. Its notes stay on the title page."""
    inlines = [
        *title.title,
        *[pf.Str(": ")] * bool(title.title and title.subtitle),
        *title.subtitle,
    ]
    return [*_lines("Title", [bare(inlines)])]


def _thesis(job: Job, title: Title, name: Lines, authors: Lines) -> list[tuple[str, Lines]]:
    fields, language = job.layout.fields, job.language
    details = [
        [tab(), pf.Str("" if index else language.word(key) + language.word("colon")), tab(), *line]
        for key in DETAILS
        for index, line in enumerate(_texts(job, key))
    ]
    place = ", ".join(fields.get("place", ()))
    date = [pf.Str(place + ", " * bool(title.date))] * bool(place) + title.date
    by = _lines("TitlePage", [[pf.Str(language.word("by"))]] * bool(authors))
    school = _lines("University", _texts(job, "university"))
    return [
        ("2h", school + _lines("TitlePage", _texts(job, "faculty"))),
        ("13h", name),
        ("4h", _lines("Degree", _texts(job, "degree"))),
        ("7h", by + authors),
        ("9h", _lines("TitleDetail", details)),
        ("6h", _lines("Date", [date])),
    ]


def _student_paper(job: Job, title: Title, name: Lines, authors: Lines) -> list[tuple[str, Lines]]:
    fields = job.layout.fields
    school = ", ".join([*fields.get("faculty", ()), *fields.get("university", ())])
    lines: list[Inlines] = [[pf.Str(school)]] if school else []
    lines += _texts(job, "degree", *DETAILS, "place")
    return [("6em", name), ("2em", authors + _lines("TitlePage", [*lines, title.date]))]


def _texts(job: Job, *keys: str) -> list[Inlines]:
    return [[pf.Str(text)] for key in keys for text in job.layout.fields.get(key, ())]


def _lines(style: str, lines: Iterable[Inlines]) -> Lines:
    return [paragraph(style, line) for line in lines if line]

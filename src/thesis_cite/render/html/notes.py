"""What pandoc's HTML writer cannot be told about notes: their order, first number and heading."""

import re
from html import escape
from itertools import count

import panflute as pf

from thesis_cite.passes.notes import FIRST
from thesis_cite.passes.tree import Element, clone, has_class, holds, meta, rewrite
from thesis_cite.render.job import Job
from thesis_cite.render.parts import TITLE_KEYS

NOTES_PLACE = "<!-- thesis-cite: endnotes -->"

_TITLE_KEYS = (*TITLE_KEYS, "thanks")
_NOTES = re.compile(r'(?s)<(section|aside) id="footnotes".*?</li>\n</ol>\n</\1>')
# A repeated mark has no id. It has its final number already.
_MARK = re.compile(
    r'<a href="#fn(\d+)" class="footnote-ref" id="fnref\1" role="doc-noteref"><sup>\1</sup></a>'
)
_NUMBER = re.compile(r'(<li id="fn|<a href="#fnref)(\d+)(?=")')


def count_title_notes_first(doc: pf.Doc) -> None:
    """Pandoc numbers the notes of metadata by the alphabet of its keys: author before title.

    So the notes move, in reading order, to a key that sorts first, and leave their marks behind.
    """
    values = meta(doc)
    numbers = count(1)

    def leave_mark(element: Element) -> list[Element] | None:
        if isinstance(element, pf.Note):
            return [pf.RawInline(_mark(next(numbers)), "html")]
        return list(element.content.list) if has_class(element, FIRST) else None

    noted = {k: values[k] for k in _TITLE_KEYS if k in values and holds(values[k], pf.Note)}
    for key, value in noted.items():
        values[key] = clone(value)
        rewrite(values[key], (pf.Note, pf.Span), leave_mark)
    if noted:
        values["0-title-notes"] = pf.MetaList(*noted.values())


def finish_notes(page: str, job: Job) -> str:
    """The notes go before the declaration, and count from `job.first_note`."""
    if shift := job.first_note - 1:
        page = _MARK.sub(lambda mark: _mark(int(mark[1]) + shift), page)
        page = _NUMBER.sub(lambda link: f"{link[1]}{int(link[2]) + shift}", page)
    before, place, after = page.partition(NOTES_PLACE + "\n")
    found = _NOTES.search(after) if place else None
    if found is None:
        return page.replace(NOTES_PLACE, "", 1)
    notes = found[0].replace("<ol>", f'<ol start="{job.first_note}">', 1) if shift else found[0]
    if job.layout.name != "article":
        heading = f'<h1 class="unnumbered">{escape(job.language.word("notes"))}</h1>'
        notes = notes.replace("<hr />", heading, 1)
    return f"{before}{notes}\n{after[: found.start()]}{after[found.end() :]}"


def _mark(number: int) -> str:
    return (
        f'<a href="#fn{number}" class="footnote-ref" id="fnref{number}" role="doc-noteref">'
        f"<sup>{number}</sup></a>"
    )

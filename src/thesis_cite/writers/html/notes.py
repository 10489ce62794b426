"""Gives the notes of the HTML page their numbers and their place, which pandoc cannot."""

import re
from html import escape
from itertools import accumulate, count

import panflute as pf

from thesis_cite.core.regex import regex
from thesis_cite.markdown.nodes import FIRST, STUB
from thesis_cite.markdown.tree import (
    Element,
    clone,
    find,
    has_class,
    holds,
    meta,
    plain_text,
    rewrite,
)
from thesis_cite.writers.job import Job
from thesis_cite.writers.parts import TITLE_KEYS, is_chapter

NOTES_PLACE = "<!-- thesis-cite: endnotes -->"
_NOTES = regex(r'(?s)<(section|aside) id="footnotes".*?</li>\n</ol>\n</\1>')
# A repeated mark has no id. It has its final number already.
_MARK = '<a href="#fn{0}" class="footnote-ref" id="fnref{0}" role="doc-noteref"><sup>{0}</sup></a>'
_NUMBER = regex(r'(<li id="fn|<a href="#fnref)(\d+)(?=")')
_FOLDED = regex(rf'<li id="fn(\d+)"([^>]*)><p>{STUB}(\d+).*?</li>')


def count_title_notes_first(doc: pf.Doc) -> None:
    """Make pandoc number the notes of the title in reading order.

    It goes by the alphabet of the metadata's keys: author before title. So the notes move to a key
    that sorts first, and leave their marks behind.
    """
    values = meta(doc)
    numbers = count(1)

    def leave_mark(element: pf.Note | pf.Span) -> list[Element] | None:
        if isinstance(element, pf.Note):
            return [pf.RawInline(_MARK.format(next(numbers)), "html")]
        return list(element.content.list) if has_class(element, FIRST) else None

    keys = (key for key in (*TITLE_KEYS, "thanks") if key in values)
    noted = {key: values[key] for key in keys if holds(values[key], pf.Note)}
    for key, value in noted.items():
        values[key] = clone(value)
        rewrite(values[key], (pf.Note, pf.Span), leave_mark)
    if noted:
        values["0-title-notes"] = pf.MetaList(*noted.values())


def notes_by_chapter(doc: pf.Doc) -> list[tuple[str, int]]:
    """Return each chapter's title with the number of its notes. Those of the title come first."""
    chapters = [("", len(list(find(doc.metadata, pf.Note))))]
    for element in find(pf.Div(*doc.content.list), (pf.Header, pf.Note)):
        if is_chapter(element):
            words = (element.attributes.get("number", ""), plain_text(element.content.list))
            chapters.append((" ".join(words).strip(), 0))
        elif isinstance(element, pf.Note):
            chapters[-1] = chapters[-1][0], chapters[-1][1] + 1
    return chapters


def fold_stubs(doc: pf.Doc) -> bool:
    """Let one note stand for all of a stub's, since pandoc's time goes by the note.

    Return whether the page then needs `unfold_stubs`.
    """
    stubs = [
        (block, notes)
        for block in doc.content.list
        if isinstance(block, pf.Para)
        and (notes := [inline for inline in block.content.list if type(inline) is pf.Note])[1:]
        and plain_text(notes[0].content.list).strip() == STUB
        and not any(map(str.isalnum, plain_text(block.content.list)))
    ]
    for block, notes in stubs:
        first, *_, last = block.content.list
        block.content.list = [first, pf.Note(pf.Para(pf.Str(f"{STUB}{len(notes)}"))), last]
    return bool(stubs)


def unfold_stubs(page: str) -> str:
    """Give the page a mark and an empty item for each folded note, and count all notes anew."""
    sizes = {int(item[1]): int(item[3]) for item in _FOLDED.finditer(page)}
    total = page.count('<li id="fn')
    starts = list(accumulate((sizes.get(n, 1) for n in range(total + 1)), initial=0))

    def numbers(written: str) -> range:
        return range(*starts[int(written) : int(written) + 2])

    def item(found: re.Match[str]) -> str:
        if found[1]:
            return "\n".join(f'<li id="fn{n}"{found[2]}></li>' for n in numbers(found[1]))
        return f"{found[4]}{numbers(found[5]).start}" if int(found[5]) <= total else found[0]

    def marks(found: re.Match[str]) -> str:
        return "".join(map(_MARK.format, numbers(found[1]))) if int(found[1]) <= total else found[0]

    page = re.sub(_MARK.format(r"(\d+)"), marks, page)
    return re.sub(f"{_FOLDED.pattern}|{_NUMBER.pattern}", item, page)


def _restart_notes(page: str, chapters: list[tuple[str, int]], first: int) -> str:
    """Show each note's number within its chapter, and part the list of notes by chapter."""
    places = [(title, number) for title, notes in chapters for number in range(1, notes + 1)]
    shown = dict(enumerate(places, first))

    def mark(found: re.Match[str]) -> str:
        return found[0].replace(f"<sup>{found[1]}<", f"<sup>{shown[int(found[1])][1]}<")

    def item(found: re.Match[str]) -> str:
        title, number = shown[int(found[2])]
        heading = f'<h2 class="unnumbered">{escape(title)}</h2>\n' * bool(title)
        closer = "" if found[1] else "</ol>\n"
        return f'{closer}{heading}<ol>\n<li id="fn{found[2]}"' if number == 1 else found[0]

    page = re.sub(_MARK.format(r"(\d+)"), lambda m: mark(m) if int(m[1]) in shown else m[0], page)
    items = r'(<ol[^>]*>\n)?<li id="fn(\d+)"'
    return re.sub(items, lambda m: item(m) if int(m[2]) in shown else m[0], page)


def finish_notes(page: str, job: Job, chapters: list[tuple[str, int]]) -> str:
    """Move the notes before the declaration, and count them from `job.first_note`."""
    if shift := job.first_note - 1:
        page = re.sub(_MARK.format(r"(\d+)"), lambda m: _MARK.format(int(m[1]) + shift), page)
        page = _NUMBER.sub(lambda link: f"{link[1]}{int(link[2]) + shift}", page)
    page = _restart_notes(page, chapters, job.first_note) if chapters else page
    before, place, after = page.partition(NOTES_PLACE + "\n")
    found = _NOTES.search(after) if place else None
    if found is None:
        return page.replace(NOTES_PLACE, "", 1)
    notes = found[0].replace("<ol>", f'<ol start="{job.first_note}">', 1) if shift else found[0]
    if job.layout.name != "article":
        heading = f'<h1 class="unnumbered">{escape(job.word("notes"))}</h1>'
        notes = notes.replace("<hr />", heading, 1)
    return f"{before}{notes}\n{after[: found.start()]}{after[found.end() :]}"

"""`--only`: some files of the thesis, with the numbers that they have in the whole."""

from collections.abc import Collection

import panflute as pf

from thesis_cite.passes.files import file_started_by
from thesis_cite.passes.headings import APPENDICES
from thesis_cite.passes.notes import FIRST, REPEAT
from thesis_cite.passes.tree import Element, find, has_class, meta, rewrite
from thesis_cite.render.citations import CITATION


def cut_to_file(doc: pf.Doc, reference_list: Element, wanted: Collection[int], first: int) -> int:
    """`first` is the index of the first file. Returns the number of the excerpt's first note."""
    numbers = {id(note): number for number, note in enumerate(find(doc, pf.Note), 1)}
    firsts = (span for span in find(doc, pf.Span) if has_class(span, FIRST))
    shared = {span.attributes["note"]: next(find(span, pf.Note)) for span in firsts}
    front, *blocks = doc.content.list
    front.content.list = []
    doc.content.list = [front]
    file = first
    for block in blocks:
        file = file_started_by(block) or file
        if file in wanted or has_class(block, APPENDICES):
            doc.content.list.append(block)
    meta(doc).pop("declaration", None)
    rewrite(doc.metadata, pf.Note, lambda _: [])

    kept = [id(note) for note in find(doc, pf.Note)]
    citations = (span for span in find(doc, pf.Span) if has_class(span, CITATION))
    cited = {f"ref-{key}" for span in citations for key in span.attributes["data-cites"].split()}
    entries = reference_list.content
    entries.list = [entry for entry in entries.list if entry.identifier in cited]

    def as_number(span: Element) -> list[Element] | None:
        if has_class(span, REPEAT) and id(note := shared[span.attributes["note"]]) not in kept:
            return [pf.Superscript(pf.Str(str(numbers[id(note)])))]
        return None

    rewrite(doc, pf.Span, as_number)
    return numbers[kept[0]] if kept else 1

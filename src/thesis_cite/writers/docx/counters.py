"""Counts captions, equations, theorems and parts by SEQ fields, to which REF fields lead."""

import re
from dataclasses import replace

import panflute as pf

from thesis_cite.core.languages import roman
from thesis_cite.core.regex import regex
from thesis_cite.markdown.apparatus import (
    ALIGNED,
    INDEX,
    SHORT_CAPTION,
    STATEMENT,
    STATEMENT_HEAD,
    aligned_rows,
    is_part,
)
from thesis_cite.markdown.kinds import STATEMENTS, Kind
from thesis_cite.markdown.nodes import kind_of
from thesis_cite.markdown.tree import Attributed, Element, Inlines, find, has_class, is_span
from thesis_cite.writers.docx.equations import DISPLAY, rows_of
from thesis_cite.writers.docx.marks import Anchors, bookmarked, field
from thesis_cite.writers.docx.numbering import counters_of
from thesis_cite.writers.job import Job
from thesis_cite.writers.review import FORMER_NUMBER, is_mark

# "Theorem 2.1." or "Part IV", as the compiler writes them.
_HEAD = regex(r"(?s)(?P<word>.*)\xa0(?P<number>(?:\S+\.)?\d+|[IVXLC]+)\.?")


def sequence_name(job: Job, kind: Kind) -> str:
    """Return what Word calls a kind's counter. The writer's own word may be no name for one."""
    return re.sub(r"\W", "", replace(job.language, chosen=()).word(kind))


class Numbers:
    """The fields of every numbered element, and of references to it."""

    def __init__(self, job: Job) -> None:
        self.anchors = Anchors()
        self.labels = job.appendix_labels()
        """What stands before a heading in place of its number."""
        self.fields: dict[int, Inlines] = {}
        """By the element's `id`. A theorem's and a part's replace its first Str."""
        self.shortened: set[Kind] = set()
        """The kinds that have a short caption."""
        self.indexes: list[pf.Div] = []
        self._job = job
        self._counts: dict[Kind, int] = {}
        self._latest: dict[Kind, str] = {}
        self._chapters: dict[str, str] = {}
        self._outline: dict[int, tuple[str, str]] = {}
        self.displayed: set[int] = set()
        """The equations that have a line of their own, by their `id`."""
        self._joined: set[int] = set()
        # For each target: its number as text, in pieces that each have a field's code or none.
        self._targets: dict[str, list[tuple[str, str]]] = {}
        for element in find(job.doc):
            if type(element) is not pf.Str and isinstance(element, Attributed):
                self._meet(element)

    def refer(self, link: pf.Link) -> None:
        """Make the number that ends a link's text a field, if it is its target's."""
        pieces = self._targets.get(link.url[1:]) if link.url.startswith("#") else None
        first = next(iter(link.content.list), None)
        if not pieces or not isinstance(first, pf.Str) or len(link.content.list) > 1:
            return
        name = first.text.removesuffix("".join(text for text, _ in pieces))
        if name != first.text and not name[-1:].strip():
            inlines = (field(code, text) if code else [pf.Str(text)] for text, code in pieces)
            link.content.list = [pf.Str(name), *(inline for each in inlines for inline in each)]

    def _meet(self, element: Attributed) -> None:
        number, name = element.attributes.get("number"), element.identifier
        if number and isinstance(element, pf.Header):
            self._add_heading(element, number)
        elif number and (kind := kind_of(element)) and id(element) not in self._joined:
            is_fixed = kind is Kind.EQUATION and (
                "tag" in element.attributes or id(element) not in self.displayed
            )
            self.fields[id(element)] = self._add(name, None if is_fixed else kind, number)
            self.shortened.update([kind] if SHORT_CAPTION in element.attributes else [])
        elif (former := element.attributes.get(FORMER_NUMBER)) and (kind := kind_of(element)):
            chapter, dot, count = former.rpartition(
                "."
            )  # it counts again if the change is rejected
            counted = field(f"SEQ {sequence_name(self._job, kind)} \\* ARABIC", count)
            self.fields[id(element)] = [pf.Str(chapter + dot), *counted]
        elif (own := element.attributes.get("subnumber")) and (kind := kind_of(element)):
            for whole, code in self._targets.get(self._latest.get(kind, ""), ()):
                self._targets[name] = [(whole, code), (own.removeprefix(whole), "")]
        elif isinstance(element, pf.Div) and element.classes:
            self._meet_division(element)
        elif is_span(element, ALIGNED):  # it becomes one formula, which can hold no bookmark
            self._joined.update(id(row) for row, _ in aligned_rows(element))

    def _meet_division(self, div: pf.Div) -> None:
        if has_class(div, DISPLAY):
            self.displayed.update(map(id, rows_of(div)))
        elif has_class(div, INDEX):
            self.indexes.append(div)
        elif (text := _head_of(div)) and (head := _HEAD.fullmatch(text.text)):
            kinds = (Kind.PART,) if is_part(div) else STATEMENTS
            if kind := next((k for k in kinds if self._job.word(k) == head["word"]), None):
                number = self._add(div.identifier, kind, head["number"])
                name, stop = text.text[: head.start("number")], text.text[head.end("number") :]
                self.fields[id(div)] = [pf.Str(name), *number, pf.Str(stop)]

    def _add_heading(self, heading: pf.Header, number: str) -> None:
        name, level = heading.identifier, len(counters_of(heading))
        bookmark = self.anchors.number(name)
        if not self._job.layout.heading_numbers:
            # Word's number of a labelled heading is all of "Appendix A".
            self._targets[name] = [(self.labels.get(name, number), f"REF {bookmark} \\r \\h")]
            self._chapters |= {} if name in self.labels else {number: bookmark}
            return
        # Word's own path has no spaces, and each of its fields leaves a final stop out.
        self._outline = {k: step for k, step in self._outline.items() if k < level}
        self._outline[level] = bookmark, number
        pieces = []
        for mark, own in self._outline.values():
            counted = own.rstrip(".")
            pieces += [(" ", ""), (counted, f"REF {mark} \\n \\h"), (own[len(counted) :], "")]
        self._targets[name] = pieces[1:]
        self._chapters |= {number.rstrip("."): bookmark} if level == 1 else {}

    def _add(self, name: str, kind: Kind | None, number: str) -> Inlines:
        """Return a number's fields. Without a kind, it is text and counts nothing."""
        inlines: Inlines = self._count(kind, number) if kind else [pf.Str(number)]
        if kind:
            self._latest[kind] = name
        if not name:
            return inlines
        bookmark = self.anchors.number(name)
        self._targets[name] = [(number, f"REF {bookmark} \\h \\* MERGEFORMAT")]
        return bookmarked(bookmark, inlines)

    def _count(self, kind: Kind, number: str) -> Inlines:
        """Return the fields that print a number. A count that jumps says where it goes on."""
        chapter, dot, shown = number.rpartition(".")
        values = (value for value in range(400) if roman(value).upper() == shown)
        count = int(shown) if shown.isdecimal() else next(values, 0)
        restart = "" if count == self._counts.get(kind, 0) + 1 else f" \\r {count}"
        self._counts[kind] = count
        inlines: Inlines = [pf.Str(chapter + dot)]
        if chapter in self._chapters:
            inlines = [*field(f"REF {self._chapters[chapter]} \\r", chapter), pf.Str(dot)]
        form = "ARABIC" if shown.isdecimal() else "ROMAN"
        return inlines + field(f"SEQ {sequence_name(self._job, kind)} \\* {form}{restart}", shown)


def _head_of(div: pf.Div) -> pf.Str | None:
    """Return the text with which a theorem or a numbered part starts."""
    if is_part(div):
        return next(find(div, pf.Str), None) if div.content.list[1:] else None
    spans = (span for span in find(div, pf.Span) if not is_mark(span))
    head: Element | None = next(spans, None) if has_class(div, STATEMENT) else None
    if is_span(head, STATEMENT_HEAD) and isinstance(title := head.content.list[0], pf.Strong):
        return next(find(title, pf.Str), None)
    return None

"""Bookdown's references, labels and blocks, written as ours."""

import re
from collections.abc import Iterable, Iterator

from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic, Place, did_you_mean, shorten
from thesis_cite.core.regex import regex
from thesis_cite.core.text import Range
from thesis_cite.markdown.cell_code import constant
from thesis_cite.markdown.cells import (
    INLINE_CELL,
    RESULT,
    WITH_CELLS,
    cell_of,
    inline_cell,
    not_computed,
)
from thesis_cite.markdown.foreign import doubtful_remark
from thesis_cite.markdown.kinds import STATEMENTS
from thesis_cite.markdown.review_marks import find_review_marks
from thesis_cite.markdown.syntax import Mend, Syntax
from thesis_cite.markdown.verbatim import (
    CELL_OPTION,
    TEXT_BLOCK,
    Span,
    blank,
    find_spans,
    indent_at,
    without_remarks,
)

REFERENCE = regex(r"\\@ref\((?P<name>[^()\s]+)\)")
_LABEL = regex(r"\(\\#(?P<name>[\w:.-]+)\)")
_TEXT_REFERENCE = regex(r"(?<!\])\(ref:(?P<name>[\w/-]+)\)")
_DEFINITION = regex(
    rf"(?m)(?:\A|(?<=\n\n)|(?<=\0\n))^{_TEXT_REFERENCE.pattern} +(?=\S).*"
    r"(?:\n(?!:::)[ \t]*[^\s\0].*)*"
)
_MOST_CHARACTERS = 100_000
_MOST_DEPTH = 20
_PREFIXES = {kind.counter: kind.prefix for kind in STATEMENTS} | {"hypothesis": "hyp"}
_THEOREM = regex(
    rf"(?m)^[ \t>]*:::+ *\{{(?=[^{{}}]*\.(?P<kind>{'|'.join(_PREFIXES)})\b)"
    r"[^{}]*?#(?P<name>[\w-]+)(?=[\s}])"
)
_LANDSCAPE = regex(r"(?m)^\\(?:(?P<opens>begin)|end)\{landscape\}[ \t]*$")
_TODAY = regex(r"(?:format\(\s*)?(?:Sys\.(?:Date|time)|lubridate::today)\(\)(?:,[^()]*\))?\s*")


def _definitions(chapter: Syntax) -> list[re.Match[str]]:
    """Return each `(ref:name) Text` that stands as a paragraph."""
    if "(ref:" not in chapter.text:
        return []
    # Code or a formula that opens a line does not end the paragraph.
    fences = {fence.start for fence in chapter.spans.fences}
    spans = (*chapter.spans.code, *chapter.spans.raw)
    inline = [s for s in spans if s[0] not in fences and not chapter.text.startswith("```", s[0])]
    return list(_DEFINITION.finditer(blank(chapter.prose, inline, "x")))


class Texts:
    """A project's text references. They and the captions of cells are copied to their places."""

    def __init__(self, files: Iterable[Syntax]) -> None:
        self._places: dict[str, Range] = {}
        for file in files:
            for match in _definitions(file):
                self._places.setdefault(match["name"], Range(file.file, *match.span()))
        self._resolved: dict[str, str] = {}
        self._circular: set[str] = set()
        for name in self._places:
            self._resolve(name, ())

    def _resolve(self, name: str, above: tuple[str, ...]) -> str:
        if name in above or len(above) > _MOST_DEPTH:
            self._circular.add(above[-1])
            return ""
        if name not in self._resolved:

            def inner(use: re.Match[str]) -> str:
                is_known = use["name"] in self._places
                return self._resolve(use["name"], (*above, name)) if is_known else use[0]

            text = _TEXT_REFERENCE.sub(inner, _text_of(self._places[name]))
            self._circular |= {name} if len(text) > _MOST_CHARACTERS else set()
            self._resolved[name] = "" if name in self._circular else text
        return self._resolved[name]

    def as_markdown(self, text: str) -> str:
        """Rewrite the references in a caption, and leave out its remarks."""
        text = without_remarks(text)
        text = _TEXT_REFERENCE.sub(lambda use: self._resolved.get(use["name"], use[0]), text)
        return REFERENCE.sub(_reference, text)

    def faults_of_copy(self, chapter: Syntax, span: Span, text: str) -> Iterator[Mend]:
        """Report what is wrong in a text from that span. No other mend reaches into a copy."""
        spans = find_spans(text)

        def place(start: int, end: int) -> Place:
            at = chapter.text.find(text[start:end], *span)
            return chapter.file.place(*((at, at + end - start) if at >= 0 else span))

        has_cells = chapter.file.path.suffix.lower() in WITH_CELLS
        doubtful = [*spans.doubtful_remarks, *spans.remarks * has_cells]
        faults = [doubtful_remark(place(*each)) for each in doubtful]
        for each in spans.code:
            if inline := INLINE_CELL.fullmatch(text, *each):
                faults.append(not_computed(place(*each), shorten(inline[0], 80)))
        for use in _TEXT_REFERENCE.finditer(blank(text, [*spans.code, *spans.comments])):
            if use["name"] not in self._places:
                faults.append(self._undefined(use, place(*use.span())))
        if find_review_marks(text):
            message = "a review's mark is not read in a text reference or in a cell's caption"
            hint = "Make the change or undo it, and take the marks out."
            faults.append(Diagnostic(Code.UNSUPPORTED_MARKUP, place(0, len(text)), message, hint))
        return (Mend(span[0], span[0], fault=fault) for fault in faults)

    def mend(self, chapter: Syntax) -> Iterator[Mend]:
        """Leave out a file's definitions, and print their texts where they are used."""
        for match in _definitions(chapter):
            own = Range(chapter.file, *match.span())
            yield Mend(*match.span(), fault=self._fault_of(match["name"], own))
            yield from self.faults_of_copy(chapter, match.span(), own.text.partition(")")[2])
        for use in _TEXT_REFERENCE.finditer(chapter.prose):
            if use["name"] in self._places:
                yield Mend(*use.span(), self.as_markdown(use[0]))
            elif self._places or chapter.file.path.suffix.lower() == ".rmd":
                fault = self._undefined(use, chapter.file.place(*use.span()))
                yield Mend(*use.span(), use[0], literal=True, fault=fault)

    def _fault_of(self, name: str, own: Range) -> Diagnostic | None:
        if _text_of(own) != _text_of(first := self._places[name]):
            message = f"(ref:{name}) is already defined, with other text, at {first.place}"
            hint = "Give it another name. A paragraph that opens with (ref:…) defines it."
            return Diagnostic(Code.DUPLICATE_LABEL, own.place, message, hint)
        if name in self._circular:
            message = f"the text references in (ref:{name}) go in a circle, or nest too far"
            return Diagnostic(
                Code.UNDEFINED_REFERENCE, own.place, message, "Write one of them out."
            )
        return None

    def _undefined(self, use: re.Match[str], place: Place) -> Diagnostic:
        hint = did_you_mean(use["name"], list(self._places))
        hint += f"Define it in a paragraph of its own: {use[0]} Text"
        return Diagnostic(Code.UNDEFINED_REFERENCE, place, f"nothing defines {use[0]}", hint)


def _text_of(definition: Range) -> str:
    return " ".join(without_remarks(definition.text.partition(")")[2]).split())


def _reference(match: re.Match[str]) -> str:
    return f"\\{'eq' * match['name'].startswith('eq:')}ref{{{match['name']}}}"


def mend_bookdown(chapter: Syntax, texts: Texts) -> Iterator[Mend]:
    """Yield the mends. Of two that overlap, the earlier holds."""
    if "ref" in chapter.text or "(\\#" in chapter.text:
        yield from texts.mend(chapter)
        written = blank(chapter.visible, [(f.start, f.end) for f in chapter.spans.fences])
        yield from (Mend(*match.span(), _reference(match)) for match in REFERENCE.finditer(written))
        yield from (Mend(*m.span(), f"\\label{{{m['name']}}}") for m in _LABEL.finditer(written))
    if chapter.file.path.suffix.lower() == ".rmd":
        for div in _THEOREM.finditer(chapter.prose):
            yield Mend(*div.span("name"), f"{_PREFIXES[div['kind']]}:{div['name']}")
    if chapter.file.path.suffix.lower() in WITH_CELLS:  # cells stand in it, which are markdown here
        for edge in _LANDSCAPE.finditer(chapter.prose):
            yield Mend(*edge.span(), "\n::: landscape\n" if edge["opens"] else "\n:::\n")
    for start, end in chapter.spans.code if "`r" in chapter.text else ():
        inline = inline_cell(chapter, start, end)
        if inline and _TODAY.fullmatch(inline["code"]) and _is_date(chapter, start):
            yield Mend(start, end, "today")
        elif inline and inline["code"].startswith("if"):
            text = constant(inline["code"])
            if isinstance(text, str):  # a comment that it opens would hide text from one format
                yield Mend(start, end, re.sub("<!--|-->", "", text))


def _is_date(chapter: Syntax, offset: int) -> bool:
    dates = (entry.value for entry in chapter.entries if entry.name == "date")
    return any(0 <= offset - value.start <= 1 for value in dates)


def mend_text_blocks(chapter: Syntax) -> Iterator[Mend]:
    """Make a div of each block such as `{theorem, label, name="Title"}`."""
    for fence in chapter.spans.text_blocks:
        header = TEXT_BLOCK.fullmatch(chapter.text[fence.info : fence.body].strip())
        assert header
        cell, switches = cell_of(chapter, fence, header), ("include", "echo", "eval")
        engine, unknown = cell.engine, cell.unknown(*switches) * (not cell.is_off(*switches))
        name, place = (
            without_remarks(cell.text("name")),
            chapter.file.place(fence.start, fence.body - 1),
        )
        fault = doubtful_remark(place) if name != cell.text("name") else None
        if unknown:
            fault = not_computed(place, f"the option {unknown[0]} of this {engine} block")
        attributes = [f".{engine}", *[".content-hidden"] * bool(unknown or cell.is_off(*switches))]
        label = cell.text("label")
        label = f"{_PREFIXES[engine]}:{label}" if label and engine in _PREFIXES else ""
        lines = [f"::: {{{' '.join(attributes + [f'#{label}'] * bool(label))}}}"]
        if unknown:  # the mark stands in its place, and has its label
            lines = [f"{RESULT}{f'[]{{#{label}}}' * bool(label)}", "", *lines]
        lines += [f"## {name}", ""] if name and engine != "block" else []
        body = fence.body
        while option := CELL_OPTION.match(chapter.text, body, fence.end):
            body = option.end() + 1
        indent = indent_at(chapter.text, fence.start)
        yield Mend(fence.start, body - 1, f"\n{indent}".join(["", *lines]), fault=fault)
        closer = len(chapter.text[: fence.end].rstrip(" \t").rstrip("`~"))
        yield Mend(closer, fence.end, f"\n{indent}:::\n{indent}")

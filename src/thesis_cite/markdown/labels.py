"""Where a file gives a label such as `{#fig:map}`, and where it links to one."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from urllib.parse import unquote

from thesis_cite.core.regex import regex
from thesis_cite.core.text import Range, TextFile
from thesis_cite.markdown.patterns import TEX_LABEL, TEX_REFERENCE
from thesis_cite.markdown.verbatim import CELL, CELL_OPTION, Span, Spans, blank

#: A label that pandoc reads in attributes.
NAME = r"[\w:.-]+"

_ATTRIBUTES = regex(r"""(?<!\\)\{(?=\s*[#.-]|\s*[\w-]+=)(?>(?:"[^"]*"|'[^'\n]*'|[^{}"])*)\}""")
_IN_ATTRIBUTES = regex(
    rf""""[^"]*"|='[^']*'|(?<=[{{\s])(?:#|id=["']?)(?P<name>{NAME})(?:["']|(?=[\s}}]))"""
)
_HTML_ID = regex(rf"""<[a-zA-Z][^<>]*?\sid=["'](?P<name>{NAME})["']""")
_BOOKDOWN_LABEL = regex(rf"\(\\#(?P<name>{NAME})\)")
_CELL_LABEL = regex(rf"""label:\s*["']?(?P<name>{NAME})""")
_TEX_REFERENCE = regex(
    rf"(?:{TEX_REFERENCE}\{{|\\hyperref\[|\\@ref\()(?P<names>{NAME}(?:, ?{NAME})*)"
)
_LISTED = regex(NAME)
_LINK = regex(
    r"""(?:\]\(\s*<?|(?m:^ {0,3}\[[^\]\[^]+\]:[ \t]*<?)|\bhref=["'])"""
    r"""(?:(?P<file>[^\s#:()<>"']*)#|@)(?P<name>[\w:.%-]+)(?![^\s)>"'])"""
)


@dataclass(frozen=True)
class Label:
    """A label as it is written. The range holds its name, without the `#`."""

    range: Range
    file: str = ""
    """The file that a link names before the `#`."""

    @property
    def name(self) -> str:
        return unquote(self.range.text)


def find_labels(file: TextFile, prose: str, spans: Spans) -> tuple[Label, ...]:
    """Return the labels that a file defines, in order. A heading's automatic one is not written."""
    text = file.text
    openers = [(fence.info, fence.body) for fence in spans.fences]
    attributes = [*_ATTRIBUTES.finditer(prose), *_within(_ATTRIBUTES, text, openers)]
    found = [
        *_within(_IN_ATTRIBUTES, text, (match.span() for match in attributes)),
        *TEX_LABEL.finditer(prose),
        *_within(TEX_LABEL, text, spans.raw),
        *_BOOKDOWN_LABEL.finditer(
            blank(text, [*spans.code, *spans.comments]) if "(\\#" in text else ""
        ),
        *_HTML_ID.finditer(prose),
        *_cell_labels(text, spans),
    ]
    names = sorted({match.span("name") for match in found if match["name"]})
    return tuple(Label(Range(file, *span)) for span in names)


def find_label_links(file: TextFile, prose: str, spans: Spans) -> tuple[Label, ...]:
    """Return the labels that links and TeX's `\\ref` name. `@fig:map` is among the markers."""
    in_tex = [*_TEX_REFERENCE.finditer(prose), *_within(_TEX_REFERENCE, file.text, spans.raw)]
    listed = _within(_LISTED, file.text, (match.span("names") for match in in_tex))
    links = [Label(Range(file, *match.span())) for match in listed]
    links += (Label(Range(file, *m.span("name")), m["file"] or "") for m in _LINK.finditer(prose))
    return tuple(sorted(links, key=lambda link: link.range.start))


def _within(pattern: re.Pattern[str], text: str, spans: Iterable[Span]) -> Iterator[re.Match[str]]:
    return (match for span in spans for match in pattern.finditer(text, *span))


def _cell_labels(text: str, spans: Spans) -> Iterator[re.Match[str]]:
    """Yield the `#| label: fig-map` of each Quarto cell."""
    for fence in (f for f in spans.fences if CELL.fullmatch(text[f.info : f.body].strip())):
        start = fence.body
        while option := CELL_OPTION.match(text, start, fence.end):
            if label := _CELL_LABEL.match(text, *option.span(1)):
                yield label
            start = option.end() + 1


def automatic_label(title: str) -> str:
    """Return the label that pandoc makes of a heading's plain words."""
    words = re.sub(r"[^\w\s.-]|-{2,}|\.{3}", "", title.lower()).split()
    return re.sub(r"^[\W\d_]+", "", "-".join(words)) or "section"

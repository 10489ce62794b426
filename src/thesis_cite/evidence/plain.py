"""Full texts that are plain text, markdown or HTML."""

import re
from collections.abc import Iterator
from typing import Any

import lxml.html
from lxml import etree

from thesis_cite.evidence.pages import RAISED_DIGITS, Line, Sheet
from thesis_cite.pandoc import Pandoc

# CommonMark, because the time of pandoc's own reader doubles with each open bracket.
_MARKDOWN = "commonmark+footnotes+pipe_tables+strikeout+superscript+subscript"
_UNSEEN = frozenset("head script style template nav svg annotation".split())
_BLOCKS = frozenset(
    "p div li dt dd tr h1 h2 h3 h4 h5 h6 blockquote pre section article header footer aside "
    "figure figcaption caption table ul ol hr main".split()
)
_RAISED = str.maketrans("0123456789-−", RAISED_DIGITS + "⁻⁻")
_SIZE = 10


def text_sheets(text: str) -> list[Sheet]:
    """Form feeds part the pages."""
    return [Sheet(list(_lines(page))) for page in text.rstrip().split("\f")]


def _lines(page: str) -> Iterator[Line]:
    for row, line in enumerate(page.split("\n")):
        if text := re.sub(r"\s{3,}", "\t", line.strip()):
            left, right = len(line) - len(line.lstrip()), len(line.rstrip())
            yield Line(text, left * _SIZE / 2, right * _SIZE / 2, row * 1.2 * _SIZE, _SIZE)


def markdown_text(markdown: str) -> str:
    args = ["--from", _MARKDOWN, "--to", "html", "--wrap=preserve", "--sandbox"]
    return html_text(Pandoc.find().run(args, markdown).text)


def html_text(html: str) -> str:
    """What a reader sees, with blank lines between the paragraphs."""
    parser = lxml.html.HTMLParser(encoding="utf-8", remove_comments=True, huge_tree=True)
    try:
        page = lxml.html.document_fromstring(html.encode(errors="replace"), parser)
    except etree.ParserError:
        return ""
    etree.strip_elements(page, *_UNSEEN, with_tail=False)
    parts = []
    for event, element in etree.iterwalk(page, events=("start", "end")):
        if element.tag in _BLOCKS:
            parts.append("\n\n")
        elif element.tag in ("br", "td", "th"):
            parts.append(" ")
        parts.append(_text(element) if event == "start" else _squeezed(element.tail))
    return "".join(parts).replace("↩︎", "")


def _text(element: Any) -> str:
    text = _squeezed(element.text)
    if re.fullmatch(r"[-−\d, ]+", text) and element.xpath("ancestor-or-self::sup"):
        return text.translate(_RAISED)
    return text


def _squeezed(text: str | None) -> str:
    return re.sub(r"\s+", " ", text or "")

"""What a source, a label or a note stands for: in a hover, and in an inlay hint."""

import contextlib
import re
from collections.abc import Iterator
from typing import NamedTuple

from lsprotocol import types

from thesis_cite.bibliography.identity import surnames, year_of
from thesis_cite.bibliography.model import Csl
from thesis_cite.bibliography.text import strip_markup
from thesis_cite.core.diagnostics import shorten
from thesis_cite.core.regex import regex
from thesis_cite.core.text import encodable
from thesis_cite.markdown.patterns import ID, TEX_TERM
from thesis_cite.markdown.prose import plain
from thesis_cite.markdown.syntax import Syntax
from thesis_cite.sources.verify.verdicts import Aspect, Check, Status, recall_verdict
from thesis_cite.ui.lsp.projects import FORESEEN, sharing_notes, statements_in
from thesis_cite.ui.lsp.symbols import Mention, SymbolKind, View
from thesis_cite.ui.lsp.verdicts import sentence

_MARKUP = regex(r"[\\`*\[\]<>#|~$]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|^[-+=]|^\d+[.)]")
_LONGEST = 1200


class _Paragraph(NamedTuple):
    text: str
    lead: str = ""
    is_quoted: bool = False

    def plain(self) -> str:
        text = encodable(shorten(self.text, _LONGEST))
        return f"“{text}”" if self.is_quoted else f"{self.lead}: {text}".removeprefix(": ")

    def markdown(self) -> str:
        """Escape the text. It may come from any PDF, and must make no link and load no image."""
        text = encodable(shorten(self.text, _LONGEST))
        text = _MARKUP.sub(lambda sign: f"{sign[0][:-1]}\\{sign[0][-1]}", text)
        return "> " * self.is_quoted + f"**{self.lead}:** " * bool(self.lead) + text


def short_name(csl: Csl) -> str:
    """Return "Müller 2020", "Abel & Brandt 2019" or "Ek et al. 2001"."""
    names = surnames(csl) or [title_of(csl, 30) or csl["id"]]
    who = f"{names[0]} et al." if len(names) > 2 else " & ".join(names)
    return f"{shorten(strip_markup(who), 40)} {year_of(csl) or 'n.d.'}"


def title_of(csl: Csl, width: int) -> str:
    return shorten(strip_markup(csl.get("title") or csl.get("URL", "")), width)


def caption_at(chapter: Syntax, offset: int) -> str:
    """Return the words of the heading, caption or formula in which a label stands."""
    block = next((b for b in chapter.blocks if b.range.start <= offset <= b.range.end), None)
    return plain(chapter.title_of(block)).removeprefix("!") if block else ""


def inlay_hints(view: View, params: types.InlayHintParams) -> list[types.InlayHint]:
    if view.chapter is None:
        return []
    first, last = map(view.lines.offset, (params.range.start, params.range.end))
    shown = [m for m in view.cited(view.chapter) if first <= m.whole.end <= last]
    # Other keys, such as `mueller2020`, speak for themselves.
    ids = {m.symbol.name for m in shown if m.citation and ID.fullmatch(m.citation.key)}
    names = {source.id: short_name(source.csl) for source in view.sources.bibliography.select(ids)}
    hints = []
    for mention in shown:
        is_label = mention.symbol.kind is SymbolKind.LABEL
        if name := (view.checked.names if is_label else names).get(mention.symbol.name):
            position = view.lines.range(mention.whole.end, mention.whole.end).end
            hints.append(types.InlayHint(position, name, padding_left=True))
    return hints


def hover(view: View, params: types.HoverParams) -> types.Hover | None:
    describe = {SymbolKind.SOURCE: _source, SymbolKind.LABEL: _label, SymbolKind.NOTE: _note}
    if mention := view.mention_at(params.position):
        paragraphs = list(describe[mention.symbol.kind](view, mention))
        span = mention.whole.start, mention.whole.end
    elif term := _term_at(view, params.position):
        paragraphs, span = [_Paragraph(view.terms[term["key"]], term["key"])], term.span()
    else:
        return None
    if not paragraphs:
        return None
    client = view.client.text_document and view.client.text_document.hover
    kind, write = types.MarkupKind.Markdown, _Paragraph.markdown
    if client and client.content_format and kind not in client.content_format:
        kind, write = types.MarkupKind.PlainText, _Paragraph.plain
    content = types.MarkupContent(kind, "\n\n".join(map(write, paragraphs)))
    return types.Hover(content, view.lines.range(*span))


def _term_at(view: View, position: types.Position) -> re.Match[str] | None:
    if view.chapter is None:
        return None
    offset = view.lines.offset(position)
    uses = re.finditer(rf"{TEX_TERM}\{{(?P<key>[^{{}}]+)\}}", view.chapter.prose)
    return next((u for u in uses if u.start() <= offset < u.end() and u["key"] in view.terms), None)


def _label(view: View, mention: Mention) -> Iterator[_Paragraph]:
    name = mention.symbol.name
    if name in view.labels:
        chapter, written = view.labels[name]
        yield _Paragraph(caption_at(chapter, written.start), view.checked.names.get(name, ""))
        yield _Paragraph(f"{chapter.file.name}, line {written.place.line}")
    elif name in view.checked.names:
        yield _Paragraph(view.checked.names[name])


def _note(view: View, mention: Mention) -> Iterator[_Paragraph]:
    if not mention.defines and (note := view.note(mention.symbol)):
        yield from map(_Paragraph, re.split(r"\n\s*\n", note.body))
        start, end = note.definition.body_start, note.definition.end
        inside = (m for m in view.cited(note.chapter) if start <= m.whole.start < end)
        for source in view.sources.bibliography.select(m.symbol.name for m in inside):
            yield _Paragraph(view.sources.catalogue.reference(source.id), is_quoted=True)


def _source(view: View, mention: Mention) -> Iterator[_Paragraph]:
    key = mention.symbol.name
    if key not in view.sources.bibliography:
        return
    yield _Paragraph(view.sources.catalogue.reference(key))
    status, findings = recall_verdict(view.project.root, view.sources.bibliography[key].csl)
    yield _verdict(Aspect.WORK, status or Status.UNCHECKED, *findings)
    for aspect, checks in _checks(view, mention).items():
        if not checks:
            yield _verdict(aspect, Status.UNCHECKED)
        for check in checks:
            yield _verdict(aspect, check.status, check.message)
            if check.passage:
                yield _Paragraph(check.passage, is_quoted=True)


def _verdict(aspect: Aspect, status: Status, *findings: str) -> _Paragraph:
    said = " ".join([f"{aspect.answer(status)}.", *map(sentence, findings)])
    return _Paragraph(said, aspect.title())


def _checks(view: View, mention: Mention) -> dict[Aspect, list[Check]]:
    """Return the verdicts on the quotes and pages that a citation backs, and on its sentence."""
    with contextlib.suppress(*FORESEEN):
        statements = statements_in(view.project, sharing_notes(view.project, mention.chapter))
        own, key = [s for s in statements if mention.citation in s.citations], mention.symbol.name
        words = (c for each in own for c in view.sources.quotes.checks(each) if c.key == key)
        support = (c for each in own for c in view.sources.support.of(each, key))
        found = {Aspect.WORDS: words, Aspect.SUPPORT: support} if own else {}
        return {aspect: list(dict.fromkeys(checks)) for aspect, checks in found.items()}
    return {}

"""Cross-references, whether Word's fields make them or the writer typed "Figure 3"."""

import re
from collections.abc import Iterator, Mapping

import panflute as pf

from thesis_cite.bibliography.formats.docx import Node, R, W, contents, text_of
from thesis_cite.conversion.word import captions, equations
from thesis_cite.conversion.word.captions import NUMBER
from thesis_cite.conversion.word.reading import (
    STAND_IN,
    Reading,
    Target,
    paragraph_at,
    paragraph_of,
    unwrap,
)
from thesis_cite.core.diagnostics import shorten
from thesis_cite.core.languages import spellings
from thesis_cite.core.regex import regex
from thesis_cite.markdown.tree import Inlines, Replacement

_WORDS = captions.WORDS | {
    "eq": equations.WORDS,
    "sec": rf"(?i:{spellings('sec', 'chapter', 'appendix')}|subsection|unterkapitel|kap\.|sec\.)",
}
_WORD = "|".join(f"(?P<{name}>{words})" for name, words in _WORDS.items())
_PLURAL = (
    r"(?i:(?P<figs>figures|figs\.?|abbildungen|figuras)|(?P<tbls>tables|tabellen|tableaux|tablas)"
    r"|(?P<eqs>equations|eqs\.?|gleichungen)|(?P<secs>sections|chapters|kapiteln|abschnitten?))"
)
_SHOWN = regex(
    rf"\s*(?:(?P<word>{_WORD})\s*)?(?P<open>\()?(?P<number>{NUMBER}|[A-Z]\b|[IVX]+\b)(?(open)\))"
)
_WORD_BEFORE = regex(rf"\b(?P<word>{_WORD})\s?\Z")
# "Figure 3 of Smith" and "Figure 3 in [4]" are not ours.
_TYPED = regex(
    rf"\b(?P<word>{_WORD}|{_PLURAL})\s?(?P<open>\()?(?P<number>{NUMBER})(?(open)\))(?!\.\d)"
    r"(?!\s(?:(?:of|in|from|von|bei|aus|de|dans|en)\s[A-Z\[\U000f0000-\U0010ffff]|of the [A-Z]))"
)
_MORE = regex(
    rf"(?:,\s|\s(?:{spellings('and', 'to')}|&)\s|\s?–\s?)(?P<number>{NUMBER})"
    r"(?=[,;)]|\.(?!\d)|\Z|\s(?!%))"
)
# As in "(Smith, 2020, Table 3)".
_IN_CITATION = regex(r"(?:\b(?:1[5-9]|20)\d\d[a-z]?|\b(?:pp?|S)\. ?\d+)[,:]\s*\Z")


def replace_references(reading: Reading) -> None:
    bookmarks = {
        each.get(f"{W}name", "").lower(): each for each in reading.all(f"{W}bookmarkStart")
    }
    for name, bookmark, items in list(_references(reading)):
        items = [item for item in items if item.getparent() is not None and text_of(item)]
        if not items or (paragraph := paragraph_of(items[0])) is None:
            continue
        text = reading.text(paragraph)
        if not set(items) <= set(text.items):
            continue
        start, shown = text.offset_of(items[0]), "".join(map(text_of, items))
        # A link may lie around a field, and a chapter's number may open that of a theorem.
        if STAND_IN.search(shown) or re.match(r"[.-]\d", text.text[start + len(shown) :]):
            continue
        if (node := bookmarks.get(bookmark.lower())) is not None:
            if found := _reference(reading, name, node, text.text[:start], shown):
                first, last, inlines = found
                text.replace(start + first, start + last, reading.sign(paragraph, *inlines))
        elif name != "HYPERLINK" and shown.strip():
            message = f'the cross-reference "{shorten(shown)}" leads nowhere, and stays as text'
            reading.report(paragraph, message, "Refer to the right label, as in @fig:map.")
            # Its number is out of date, so it must not count as typed.
            text.replace(start, start + len(shown), reading.sign(paragraph, pf.Str(shown)))
    for link in reading.all(f"{W}hyperlink"):
        if link.get(f"{R}id") is None:
            unwrap(link)
    _replace_typed(reading)


def _references(reading: Reading) -> Iterator[tuple[str, str, list[Node]]]:
    """Yield the name of each field that refers, its bookmark, and what it shows."""
    for each in reading.citations.fields:
        arguments = [argument for argument in each.arguments[1:] if argument != "\\l"]
        is_inner_link = each.name == "HYPERLINK" and each.arguments[1:2] == ["\\l"]
        if arguments and (each.name in ("REF", "PAGEREF", "NOTEREF") or is_inner_link):
            yield each.name, arguments[0], each.result
    for link in reading.all(f"{W}hyperlink"):
        if link.get(f"{R}id") is None:
            yield "HYPERLINK", link.get(f"{W}anchor", ""), list(contents(link))


def _reference(
    reading: Reading, name: str, bookmark: Node, before: str, shown: str
) -> tuple[int, int, Inlines] | None:
    """Return a span, counted from the start of what a field shows, and what takes its place."""
    paragraph = paragraph_at(bookmark)
    if name != "NOTEREF" and paragraph not in reading.targets and reading.is_empty(paragraph):
        paragraph = next(reading.beside(paragraph), paragraph)
    target = _note(reading, bookmark) if name == "NOTEREF" else reading.targets.get(paragraph)
    if name == "PAGEREF":
        target = target or _anchor(reading, bookmark, "at", reading.words(paragraph))
        return 0, len(shown), [_command("pageref", target)]
    if target is None:
        return None
    if name == "NOTEREF":
        return 0, len(shown), [_command("ref", target)]
    found = _SHOWN.match(shown)
    is_title = paragraph in reading.levels and found and shown[found.end() :].strip(". ")
    if found and target.number and not is_title:
        if found["number"] != target.number and _has_two_counters(reading, paragraph):
            return None
        word = None if found["word"] or found["open"] else _WORD_BEFORE.search(before)
        start = word.start() - len(before) if word else found.start("word" if found["word"] else 0)
        written = word["word"] if word else found["word"] or ""
        return start, found.end(), _numbered(reading, target, written, found["open"])
    if paragraph not in reading.levels:
        return None
    target.mark.identifier = target.label
    return 0, len(shown), [pf.Link(pf.Str(shown), url=f"#{target.label}")]


def _has_two_counters(reading: Reading, paragraph: Node) -> bool:
    """Tell whether a paragraph holds the captions of two things, of which we know the first."""
    counters = (each for each in reading.citations.fields if each.name == "SEQ" and each.result)
    return sum(paragraph_of(each.result[0]) is paragraph for each in counters) > 1


def _note(reading: Reading, bookmark: Node) -> Target | None:
    marks = (mark for run in bookmark.itersiblings(f"{W}r") for mark in run)
    mark = next((mark for mark in marks if mark.tag.endswith("noteReference")), None)
    note = None if mark is None else reading.file.note_of(mark)
    runs = [] if note is None else note.findall(f"{W}p/{W}r")
    return _anchor(reading, runs[0], "fn", reading.words(note)) if runs else None


def _anchor(reading: Reading, node: Node, prefix: str, title: str) -> Target:
    if node not in reading.targets:
        label = reading.label(prefix, title)
        reading.targets[node] = Target(prefix, "", label, pf.Span(identifier=label))
        reading.put(node, reading.targets[node].mark, is_silent=True)
    return reading.targets[node]


def _command(name: str, target: Target) -> pf.RawInline:
    target.mark.identifier = target.label
    return pf.RawInline(f"\\{name}{{{target.label}}}", "tex")


def _numbered(reading: Reading, target: Target, word: str, has_brackets: str | None) -> Inlines:
    """Refer by `@label` where that prints the writer's own word, and else by the bare number."""
    if word == reading.language.word(target.name) and not has_brackets:
        target.mark.identifier = target.label
        return [
            pf.Cite(
                pf.Str(f"@{target.label}"), citations=[pf.Citation(target.label, "AuthorInText")]
            )
        ]
    number = _command("eqref" if has_brackets and target.name == "eq" else "ref", target)
    bracketed: Inlines = (
        [pf.Str("("), number, pf.Str(")")] if has_brackets and target.name != "eq" else [number]
    )
    return [pf.Str(f"{word} "), *bracketed] if word else bracketed


def _replace_typed(reading: Reading) -> None:
    """Bind a typed number if exactly one thing has it. We count anew, so it would go stale."""
    known: dict[tuple[str, str], list[Target]] = {}
    for target in reading.targets.values():
        kind = target.name if target.name in _WORDS else "sec"
        known.setdefault((kind, _plain(target.number)), []).append(target)
    for kind, number in reading.loose:
        known[kind, _plain(number)] = []
    for paragraph in (each for each in reading.all(f"{W}p") if each not in reading.levels):
        text = reading.text(paragraph)
        changes = list(_typed(reading, paragraph, text.text, known))
        for start, end, inlines in sorted(changes, key=lambda change: -change[0]):
            text.replace(start, end, reading.sign(paragraph, *inlines))


def _typed(
    reading: Reading, paragraph: Node, text: str, known: Mapping[tuple[str, str], list[Target]]
) -> Iterator[Replacement]:
    for first in _TYPED.finditer(text):
        if _is_in_citation(reading, text[max(first.start() - 30, 0) : first.start()]):
            continue
        kind = next(name for name in _WORDS if first[name] or first.groupdict().get(f"{name}s"))
        found: re.Match[str] | None = first
        while found and len(targets := known.get((kind, _plain(found["number"])), [])) == 1:
            if found is first:
                yield *found.span(), _numbered(reading, targets[0], found["word"], found["open"])
            else:
                yield *found.span("number"), [_command("ref", targets[0])]
            found = None if first[kind] else _MORE.match(text, found.end())
        if found is first and targets:
            message = f'"{first[0]}" stays as typed, since several things have that number'
            reading.report(paragraph, message, "Refer to the label, as in @fig:map.")


def _is_in_citation(reading: Reading, before: str) -> bool:
    """Tell whether a typed "Table 3" is that of the work that is cited just before it."""
    sign = re.search(rf"({STAND_IN.pattern})[,:]\s*\Z", before)
    cites = (e for e in (reading.elements[sign[1]] if sign else ()) if isinstance(e, pf.Cite))
    is_cited = any(each.id in reading.sources for cite in cites for each in cite.citations.list)
    return is_cited or bool(_IN_CITATION.search(before))


def _plain(number: str) -> str:
    return re.sub(r"[-‑–]", ".", number)

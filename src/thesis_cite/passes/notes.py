"""Footnotes: which are the same note, and which marks lead nowhere."""

import re
from collections import Counter
from dataclasses import dataclass, field

import panflute as pf

from thesis_cite.diagnostics import Code
from thesis_cite.manuscript.joining import NOTE_TAG
from thesis_cite.manuscript.keys import without_addresses
from thesis_cite.manuscript.notes import MARK
from thesis_cite.passes.findings import FAULT, Fault, Finding, Sighting, highlight, missing
from thesis_cite.passes.flat import Flat, Replacement
from thesis_cite.passes.tree import (
    Element,
    clone,
    dumps,
    find,
    has_class,
    inline_lists,
    plain_text,
    rewrite,
    within,
)

#: A Span around a Note that is referred to again, and the empty Span of such a reference.
FIRST, REPEAT = "thesis-cite-note", "thesis-cite-repeat"

_SOURCE = re.compile(r"https?://|\bwww\.|\b10\.\d{4,9}/")
_IBID = re.compile(
    r"(?i)\W*(?:(?:see|cf|vgl|siehe|s|voir|véase|also|auch)\W+){0,2}"
    r"(?:ib[ií]d(?:em)?\b|ebd\b|ebenda\b|id\.|idem\b|a\. ?a\. ?O\b)"
)


@dataclass
class Identified:
    counts: Counter[int] = field(default_factory=Counter)
    """How often each definition of the binding was reached."""


def identify_notes(doc: pf.Doc) -> Identified:
    """Wrap each tagged Note in a Span that names it; a later use of it becomes an empty Span.

    So each note's text passes the gate once, however often it is used.
    """
    identified = Identified()

    def wrap(note: Element) -> list[Element] | None:
        tag = plain_text(note.content.list[:1]).strip()
        if not tag.startswith(NOTE_TAG):
            return None
        del note.content.list[0]
        index = int(tag.removeprefix(NOTE_TAG))
        identified.counts[index] += 1
        name = {"note": str(index)}
        if identified.counts[index] > 1:
            return [pf.Span(classes=[REPEAT], attributes=name)]
        return [pf.Span(note, classes=[FIRST], attributes=name)]

    rewrite(doc, pf.Note, wrap)
    return identified


def find_stray_marks(doc: pf.Doc) -> list[Finding]:
    """Marks that pandoc left as text, and inline notes inside notes."""
    findings = []
    for inlines, parents in inline_lists(doc):
        in_note = within(parents, pf.Note)
        if has_class(parents[-1], FAULT) or not any(_is_stray(i, in_note) for i in inlines.list):
            continue
        flat = Flat(inlines.list)
        replacements: list[Replacement] = []
        for mark in MARK.finditer(without_addresses(flat.text)):
            if in_note:
                fault = Fault(Code.NESTED_NOTE, f"{mark[0]} stands inside a note", _NO_NESTING)
            else:
                hint = "Define it in this file. To show it as text, put it in backticks."
                fault = Fault(Code.UNDEFINED_NOTE, f"{mark[0]} leads to no note", hint)
            findings.append(Finding(flat.sighting(*mark.span()), fault))
            replacements.append((*mark.span(), [missing(f"note {mark['label']}")]))
        for offset, node in flat.nodes.items():
            if in_note and isinstance(node, pf.Note):
                text = plain_text(node.content.list).strip()
                sighting = Sighting("^[", flat.plain(offset - 48, offset), text)
                fault = Fault(Code.NESTED_NOTE, "an inline note stands inside a note", _NO_NESTING)
                findings.append(Finding(sighting, fault))
                inner = [i for b in node.content.list for i in getattr(b, "content", ())]
                shown = [highlight(" ["), *inner, highlight("]")]
                replacements.append((offset, offset + 1, shown))
        inlines.list = flat.replace(replacements)
    return findings


_NO_NESTING = "A note cannot have notes. Move it to the main text, or merge the two."


def _is_stray(inline: Element, in_note: bool) -> bool:
    if isinstance(inline, pf.Str):
        return "[^" in inline.text
    return in_note and isinstance(inline, pf.Note)


def consolidate_notes(doc: pf.Doc, *, repeat: bool, citations_are_notes: bool) -> None:
    """Decide which uses of a note print it and which refer back to it.

    Afterwards only notes that are referred to again are still wrapped.
    """
    uses = _uses(doc, citations_are_notes)
    notes = {u.attributes["note"]: u.content.list[0] for u in uses if has_class(u, FIRST)}
    keyed = [(use, *_note_and_key(use, notes)) for use in uses]
    is_ibid = [bool(note and _IBID.match(plain_text(note.content.list))) for _, note, _ in keyed]

    printed: dict[str, int] = {}
    decisions: dict[int, tuple[Element | None, int]] = {}
    last_source = None
    for index, (use, note, key) in enumerate(keyed):
        before_ibid = is_ibid[index + 1 : index + 2] == [True]
        if key in printed and not repeat and not (before_ibid and last_source != key):
            decisions[id(use)] = (None, printed[key])
        elif note:
            decisions[id(use)] = (clone(note) if key in printed else note, index)
            printed[key] = index
        if decisions.get(id(use), (use,))[0] is not None and not is_ibid[index]:
            last_source = key
    referred = {index for note, index in decisions.values() if note is None}

    def apply(element: Element) -> list[Element] | None:
        if id(element) not in decisions:
            return None
        note, index = decisions[id(element)]
        name = {"note": str(index)}
        if note is None:
            return [pf.Span(classes=[REPEAT], attributes=name)]
        return [pf.Span(note, classes=[FIRST], attributes=name)] if index in referred else [note]

    rewrite(doc, (pf.Span, pf.Note), apply)


def _uses(doc: pf.Doc, citations_are_notes: bool) -> list[Element]:
    """Everything that will print a footnote mark, in reading order."""
    uses = []
    inner: set[int] = set()
    for element in find(doc, (pf.Span, pf.Note, pf.Cite)):
        if id(element) in inner:
            continue
        if isinstance(element, pf.Cite) and not citations_are_notes:
            continue
        if not isinstance(element, pf.Span) or element.classes in ([FIRST], [REPEAT]):
            uses.append(element)
            inner.update(map(id, find(element, (pf.Span, pf.Note, pf.Cite))))
    return uses


def _note_and_key(use: Element, notes: dict[str, Element]) -> tuple[Element | None, str]:
    """Notes with equal keys are one note."""
    if isinstance(use, pf.Cite):
        return None, f"cite {id(use)}"
    label = use.attributes["note"] if isinstance(use, pf.Span) else None
    note = notes[label] if label else use
    content = dumps(note, unfold=True).replace('{"t":"SoftBreak"}', '{"t":"Space"}')
    if _SOURCE.search(content) and not _IBID.match(plain_text(note.content.list)):
        return note, re.sub(r'"citationNoteNum":\d+', "", content)
    return note, f"label {label}" if label else f"note {id(use)}"

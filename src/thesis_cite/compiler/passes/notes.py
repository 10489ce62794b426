"""Footnotes: which are the same note, and which marks lead nowhere."""

import re
from collections import Counter

import panflute as pf

from thesis_cite.compiler.passes.markers import is_autolink
from thesis_cite.core.codes import Code
from thesis_cite.markdown.binding import Use, plan_reuse
from thesis_cite.markdown.nodes import FIRST, REPEAT, Fault, Finding, highlight, missing
from thesis_cite.markdown.parsing import NOTE_TAG
from thesis_cite.markdown.patterns import FAULT, MARK, without_addresses
from thesis_cite.markdown.tree import (
    Element,
    Flat,
    Replacement,
    Sighting,
    clone,
    dumps,
    find,
    has_class,
    inline_lists,
    plain_text,
    rewrite,
    within,
)


def identify_notes(doc: pf.Doc) -> Counter[int]:
    """Wrap each tagged Note in a Span that names it; a later use of it becomes an empty Span.

    So each note's text passes the gate once, however often it is used. Returns how often each
    definition of the binding was reached.
    """
    counts: Counter[int] = Counter()
    inner: Counter[int] = Counter()
    nested = {id(inner) for note in find(doc, pf.Note) for inner in find(note, pf.Note)}

    def wrap(note: Element) -> list[Element] | None:
        tag = Flat(p for block in note.content.list[:1] for p in find(block, pf.Inline)).text
        if not tag.startswith(NOTE_TAG):
            return None
        del note.content.list[0]
        index = int(tag.removeprefix(NOTE_TAG))
        if id(note) in nested:  # inside an inline note; reported as a stray
            inner[index] += 1
            return None
        counts[index] += 1
        name = {"note": str(index)}
        if counts[index] > 1:
            return [pf.Span(classes=[REPEAT], attributes=name)]
        return [pf.Span(note, classes=[FIRST], attributes=name)]

    rewrite(doc, pf.Note, wrap)
    return counts + inner


def find_stray_marks(doc: pf.Doc) -> list[Finding]:
    """Marks that pandoc left as text, and inline notes inside notes."""
    findings = []
    for inlines, parents in inline_lists(doc):
        in_note = within(parents, pf.Note)
        if not any(_is_stray(inline, in_note) for inline in inlines.list):
            continue
        if has_class(parents[-1], FAULT) or is_autolink(parents[-1]):
            continue
        flat = Flat(inlines.list)
        replacements: list[Replacement] = []
        for mark in MARK.finditer(without_addresses(flat.text).replace("\n", " ")):
            sighting = flat.sighting(*mark.span())
            written = " ".join(sighting.needle.split())
            if in_note:
                fault = Fault(Code.NESTED_NOTE, f"{written} stands inside a note", _NO_NESTING)
            else:
                hint = "Define it in this file. To show it as text, put it in backticks."
                fault = Fault(Code.UNDEFINED_NOTE, f"{written} leads to no note", hint)
            findings.append(Finding(sighting, fault))
            replacements.append((*mark.span(), [missing(f"note {written[2:-1].rstrip('^')}")]))
        for offset, node in flat.nodes.items():
            if in_note and isinstance(node, pf.Note):
                text = plain_text(node.content.list).strip()
                sighting = Sighting("^", flat.plain(offset - 48, offset), f"[{text}")
                fault = Fault(Code.NESTED_NOTE, "a note stands inside a note", _NO_NESTING)
                findings.append(Finding(sighting, fault))
                inner = [i for p in find(node, (pf.Para, pf.Plain)) for i in p.content.list]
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
    contents = [notes[u.attributes["note"]] if isinstance(u, pf.Span) else u for u in uses]
    plan = plan_reuse([_use(content) for content in contents], repeat=repeat)
    referred = {printing for index, printing in enumerate(plan) if printing != index}
    printed: set[int] = set()
    replacements = {}
    for index, (use, content, printing) in enumerate(zip(uses, contents, plan, strict=True)):
        name = {"note": str(printing)}
        if printing != index:
            replacements[id(use)] = [pf.Span(classes=[REPEAT], attributes=name)]
            continue
        note = clone(content) if id(content) in printed else content
        printed.add(id(content))
        wrapped = pf.Span(note, classes=[FIRST], attributes=name) if index in referred else note
        replacements[id(use)] = [wrapped]
    rewrite(doc, (pf.Span, pf.Note), lambda element: replacements.get(id(element)))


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


def _use(content: Element) -> Use:
    if isinstance(content, pf.Cite):
        return Use(id(content))
    text = dumps(content).replace('{"t":"SoftBreak"}', '{"t":"Space"}')
    words = plain_text(content.content.list)
    return Use.of(id(content), words, re.sub(r'"citationNoteNum":\d+', "", text))

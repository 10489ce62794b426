"""LaTeX's `\\ref` and its kin, written as our cross-references."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import panflute as pf

from thesis_cite.compiler.index import Index, Numbering
from thesis_cite.compiler.passes.tex_text import TEX_TEXT, tex_inlines
from thesis_cite.compiler.resolving import Wording, link_to, title_of, with_title
from thesis_cite.compiler.section import Facts, Section
from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic, did_you_mean
from thesis_cite.core.regex import regex
from thesis_cite.markdown.apparatus import ITEM, NOTE_NUMBER, PAGE_REFERENCE
from thesis_cite.markdown.kinds import STATEMENTS, Kind
from thesis_cite.markdown.nodes import missing
from thesis_cite.markdown.patterns import TEX_REFERENCE
from thesis_cite.markdown.tree import Element, Inlines, find, inline_lists, place_of, plain_text

_REFERENCE = regex(
    rf"{TEX_REFERENCE}\{{(?P<names>[^{{}}]+)\}}"
    rf"|\\hyperref\[(?P<name>[^\]]+)\]\{{(?P<text>{TEX_TEXT})\}}"
)
_BY_NUMBER = ("ref", "cref", "vref", "autoref")
_OF_A_THING = regex(r"(?:fig|tab|tbl|eqn?)[:-]")
_IN_TEXT = regex(r"\\(?:text[a-z]*|mbox)\{[^{}$]*\Z")


def needs_headings(facts: Sequence[Facts], index: Index, numbering: Numbering) -> bool:
    """Tell whether the headings must have numbers, for a scheme or for a `\\ref` to one."""
    matches = (_REFERENCE.fullmatch(c.raw.text) for section in facts for c in section.commands)
    names = (n for m in matches if m and (m["form"] or "").lower() in _BY_NUMBER for n in _names(m))
    found = (index.numbered(name) for name in names if name in index.targets)
    return bool(numbering.scheme) or any(each and each[1] is Kind.SECTION for each in found)


def resolve_references(
    sections: Sequence[Section], index: Index, wording: Wording
) -> list[Diagnostic]:
    """Replace each reference. One to a label in raw TeX is left to LaTeX."""
    faults = []

    def resolve(found: re.Match[str] | None, written: Element) -> Inlines | None:
        dead = [name for name in _names(found) if name not in index.targets] if found else []
        if not found or (dead and index.anchors.issuperset(dead)):
            return None
        wrong = {name: fault for name in _names(found) if (fault := _fault(name, found, index))}
        for message, hint in wrong.values():
            faults.append(Diagnostic(Code.UNDEFINED_REFERENCE, place_of(written), message, hint))
        return (
            [missing(", ".join(wrong))] if wrong else list(_inlines(found, written, index, wording))
        )

    def in_formula(found: re.Match[str], math: pf.Math) -> str:
        if (inlines := resolve(found, math)) is None:
            return found[0]
        parts = find(pf.Plain(*inlines), (pf.Span, pf.Link))
        if any({NOTE_NUMBER, PAGE_REFERENCE} & {*part.classes} for part in parts):
            message = f"{found[0]} cannot stand in a formula"
            hint = "Move it into the text."
            faults.append(Diagnostic(Code.UNSUPPORTED_MARKUP, place_of(math), message, hint))
        shown = re.sub(r"[\\{}$%#&_^~]", "", plain_text(inlines))
        return shown if _IN_TEXT.search(math.text, 0, found.start()) else f"\\text{{{shown}}}"

    for section in sections:
        raws = (command.raw for command in section.facts.commands)
        replace_commands(section, {id(r): resolve(_REFERENCE.fullmatch(r.text), r) for r in raws})
        for math in section.facts.formulas:
            math.text = _REFERENCE.sub(partial(in_formula, math=math), math.text)
    return faults


def _fault(name: str, found: re.Match[str], index: Index) -> tuple[str, str] | None:
    """Return why a reference would print no number, or that of another thing than it means."""
    if (label := index.targets.get(name)) is None:
        hint = f"{did_you_mean(name, index.targets)}Give something that label: {{#{name}}}."
        return f"nothing has the label {name}", hint
    is_loose = label.kind is None and ITEM not in label.element.attributes
    wants_number = (found["form"] or "").lower() in (*_BY_NUMBER, "eqref")
    if is_loose and wants_number and (found["form"] == "eqref" or _OF_A_THING.match(name)):
        _, kind = index.numbered(name) or (None, None)
        if kind in (None, Kind.SECTION, Kind.NOTE, *STATEMENTS):
            hint = "Put the label into the formula or the caption that it is for."
            return f"{name} is on no formula, figure or table", hint
    return None


def replace_commands(section: Section, given: Mapping[int, Inlines | None]) -> None:
    """Replace the TeX commands that have a result, by their `id`. A `~` before one is TeX's tie."""
    results = {key: new for key, new in given.items() if new is not None}
    for inlines, _ in list(inline_lists(section.tree)) if results else ():
        replaced: Inlines = []
        for inline in inlines.list:
            last = replaced[-1] if replaced else None
            if id(inline) in results and isinstance(last, pf.Str) and last.text.endswith("~"):
                last.text = last.text[:-1] + "\xa0"
            for new in results.get(id(inline), [inline]):
                new.origin = new.origin or inline.origin
                replaced.append(new)
        inlines.list = replaced


def page_reference(name: str, shown: str) -> pf.Link:
    return pf.Link(pf.Str(shown), url=f"#{name}", classes=[PAGE_REFERENCE])


def _names(found: re.Match[str]) -> list[str]:
    return [name.strip() for name in (found["names"] or found["name"]).split(",")]


def _inlines(
    found: re.Match[str], written: Element, index: Index, wording: Wording
) -> Iterator[Element]:
    form, names = (found["form"] or "").lower(), _names(found)
    for position, name in enumerate(names):
        if position:
            is_last = position == len(names) - 1
            yield pf.Str(f" {wording.language.word('and')} " if is_last else ", ")
        link = link_to(name, index, wording, bare=form in ("ref", "eqref"))
        item = index.targets[name].element.attributes.get(ITEM)
        link = pf.Link(pf.Str(item), url=f"#{name}") if item else link
        if form == "eqref":
            yield from (pf.Str("("), link, pf.Str(")"))
        elif form == "pageref":
            yield pf.Link(
                pf.Str("→\xa0"), *link.content.list, url=f"#{name}", classes=[PAGE_REFERENCE]
            )
        elif form == "nameref" and title_of(name, index):
            yield with_title(pf.Link(url=link.url), name, index)
        else:
            yield link if form else pf.Link(*tex_inlines(found["text"], written), url=f"#{name}")

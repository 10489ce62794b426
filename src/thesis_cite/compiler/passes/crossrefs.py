"""References to labels and links to files lead to their place in the document."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import panflute as pf

from thesis_cite.compiler.passes.labels import PART, Target
from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import did_you_mean
from thesis_cite.core.languages import Language, spellings
from thesis_cite.markdown.nodes import CROSSREF, Fault, Finding, caption_of, missing
from thesis_cite.markdown.parsing import FILE_TAG
from thesis_cite.markdown.patterns import reference_kind
from thesis_cite.markdown.tree import (
    Element,
    Flat,
    Inlines,
    Replacement,
    find,
    has_class,
    inline_lists,
    plain_text,
    rewrite,
)

_TYPED_NAME = re.compile(
    rf"(?i)\b(?:(?:{spellings('fig', 'tbl', 'eq', 'lst', 'sec', 'chapter', 'appendix')})(?:s|e?n)?"
    r"|formel|(?:abb|tab|fig|eq|gl|sec|kap|chap|abschn)s?\.)\s$"
)
# What the output has although the parsed document has not.
_GENERATED = re.compile(r"|top|refs|bibliography|TOC")
_HTML_ID = re.compile(r"""\b(?:id|name)=["']([^"']+)|\\(?:label|hypertarget)\{([^}]+)""")


@dataclass(frozen=True)
class Wording:
    language: Language
    has_chapters: bool = False
    cites_in_notes: bool = True
    """Whether a citation may become a note."""


def refers_to_sections(doc: pf.Doc, known: Collection[str]) -> bool:
    return any(reference_kind(c.id, known) == "sec" for c in find(doc, pf.Citation))


def resolve_references(
    doc: pf.Doc,
    targets: Mapping[str, Target],
    known: Collection[str],
    cited: Collection[str],
    wording: Wording,
) -> list[Finding]:
    findings: list[Finding] = []
    raw = (element.text for element in find(doc, (pf.RawInline, pf.RawBlock)))
    anchors = {"".join(groups) for text in raw for groups in _HTML_ID.findall(text)}
    anchors |= {f"ref-{key}" for key in cited}
    if any(link.url.startswith("#fn") for link in find(doc, pf.Link)):
        anchors |= _note_anchors(doc, cited if wording.cites_in_notes else ())
    for inlines, _ in inline_lists(doc):
        if not any(isinstance(inline, pf.Cite | pf.Link) for inline in inlines.list):
            continue
        flat = Flat(inlines.list)
        replacements: list[Replacement] = []
        for offset, node in flat.nodes.items():
            new = None
            if isinstance(node, pf.Cite) and reference_kind(node.citations.list[0].id, known):
                new = list(_references(flat, offset, targets, wording, findings))
            elif isinstance(node, pf.Link):
                new = _check_link(node, flat, offset, targets, anchors, findings)
            replacements += [(offset, offset + 1, new)] if new is not None else []
        if replacements:
            inlines.list = flat.replace(replacements)
    return findings


def _note_anchors(doc: pf.Doc, cited: Collection[str]) -> set[str]:
    notes = list(find(doc, pf.Note))
    inner = {id(cite) for note in notes for cite in find(note, pf.Cite)}
    cites = [
        c for c in find(doc, pf.Cite) if id(c) not in inner and c.citations.list[0].id in cited
    ]
    numbers = range(1, len(notes) + len(cites) + 1)
    return {f"{name}{number}" for name in ("fn", "fnref") for number in numbers}


def _references(
    flat: Flat, offset: int, targets: Mapping[str, Target], wording: Wording, found: list[Finding]
) -> Iterator[Element]:
    citations = flat.nodes[offset].citations.list
    named = bool(_TYPED_NAME.search(flat.text[max(0, offset - 16) : offset]))
    for index, citation in enumerate(citations):
        if index:
            last = index == len(citations) - 1
            yield pf.Str(f" {wording.language.word('and')} " if last else ", ")
        if prefix := citation.prefix.list:
            yield from [*prefix, pf.Space()]
        key = citation.id
        name = next((k for k in (key, key[:3].lower() + key[3:]) if k in targets), None)
        if name is None or targets[name].kind is None:
            message = (
                f"{key} is on nothing that has a number" if name else f"nothing has the label {key}"
            )
            hint = "" if name else did_you_mean(key, targets)
            hint += f"Write {{#{key}}} after a heading, an image, a table's caption or a formula."
            fault = Fault(Code.UNDEFINED_REFERENCE, message, hint)
            found.append(Finding(flat.sighting(offset, offset + 1, f"@{key}"), fault))
            yield missing(key)
        else:
            typed = named or _TYPED_NAME.search(plain_text(prefix) + " ")
            bare = bool(typed) or citation.mode == "SuppressAuthor"
            yield _link(name, targets[name], wording, bare=bare)
        suffix = citation.suffix.list
        yield from [pf.Space()] * (citation.mode == "AuthorInText" and bool(suffix)) + suffix


def _link(name: str, target: Target, wording: Wording, *, bare: bool) -> Element:
    element, kind = target.element, target.kind
    number = element.attributes.get("number")
    if part := element.attributes.get(PART):
        text = part if bare else f"{wording.language.word('fig')}\xa0{part}"
        return pf.Link(pf.Str(text), url=f"#{name}")
    if number is None or kind is None:
        title = plain_text([element if kind == "sec" else caption_of(element) or pf.Str(name)])
        return pf.Link(pf.Quoted(pf.Str(title.strip())), url=f"#{name}")
    word = kind
    if kind == "sec" and element.level == 1:
        word = "appendix" if number.isalpha() else "chapter" if wording.has_chapters else kind
    text = number if bare else f"{wording.language.word(word)}\xa0{number}"
    attributes = {"kind": kind, "number": number}
    return pf.Link(pf.Str(text), url=f"#{name}", classes=[CROSSREF], attributes=attributes)


def _check_link(
    link: Element,
    flat: Flat,
    offset: int,
    targets: Mapping[str, Target],
    anchors: set[str],
    found: list[Finding],
) -> Inlines | None:
    written = unquote(link.url)
    if not (written.startswith("#") or (written[:1] == "@" and reference_kind(written[1:], ()))):
        return None
    name = written[1:]
    link.url = f"#{name}"
    if name in targets or name in anchors or _GENERATED.fullmatch(name):
        return None
    hint = f"{did_you_mean(name, targets)}Give the heading that label: # Title {{#{name}}}."
    fault = Fault(Code.UNDEFINED_REFERENCE, f"the link to #{name} leads nowhere", hint)
    found.append(Finding(flat.link_sighting(offset, written), fault))
    return [pf.Span(*link.content.list), pf.Space(), missing(f"#{name}")]


# Where each file of the manuscript begins in the parsed document.

_START = "thesis-cite-file"


def mark_files(doc: pf.Doc) -> set[int]:
    """Turn each file's tag into an empty Div. Returns the files whose start was found."""
    found = set()

    def convert(block: Element) -> list[Element] | None:
        is_short = len(block.content.list) == 3
        if is_short and (match := re.fullmatch(rf"{FILE_TAG}(\d+)", Flat(block.content.list).text)):
            found.add(int(match[1]))
            return [pf.Div(classes=[_START], attributes={"index": match[1]})]
        return None

    rewrite(doc, (pf.Para, pf.Plain), convert)
    return found


def file_started_by(element: Element) -> int | None:
    return int(element.attributes["index"]) if has_class(element, _START) else None


def link_files(doc: pf.Doc, paths: Sequence[Path], first: int) -> list[tuple[Element, Path]]:
    """Make a link to a chapter's file lead to its first heading, or to the part that it names.

    Return the other links, each with the folder that its path starts from.
    """
    others = []
    indexes = {os.path.abspath(path): index for index, path in enumerate(paths)}  # noqa: PTH100
    identifiers, links, file = defaultdict(list), [], first
    for element in find(doc, (pf.Block, pf.Span, pf.Link, pf.Image)):
        file = file_started_by(element) or file
        if name := getattr(element, "identifier", ""):
            identifiers[file].append(name)
        if isinstance(element, pf.Link):
            links.append((element, file))
    for link, file in links:
        written, _, part = unquote(link.url).partition("#")
        index = indexes.get(os.path.abspath(paths[file].parent / written))  # noqa: PTH100
        if index is not None and (names := identifiers[index] or [part] * bool(part)):
            # Pandoc has added a number to a heading's identifier if an earlier file has it too.
            alike = (name for name in names if re.fullmatch(rf"{re.escape(part)}-\d+", name))
            link.url = "#" + (part if part in names else next(alike, part or names[0]))
        elif index is None:
            others.append((link, paths[file].parent))
    return others


def unmark_files(doc: pf.Doc) -> None:
    rewrite(doc, pf.Div, lambda div: [] if has_class(div, _START) else None)

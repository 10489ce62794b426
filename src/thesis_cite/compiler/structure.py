"""The gate's second half: headings, labels, cross-references and images."""

import re
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from urllib.parse import unquote

import panflute as pf

from thesis_cite.compiler.checking import CheckedDocument
from thesis_cite.compiler.citing.reference_list import find_unfilled_lists
from thesis_cite.compiler.passes.crossrefs import Wording, refers_to_sections, resolve_references
from thesis_cite.compiler.passes.headings import close_level_gaps, find_appendices, number_headings
from thesis_cite.compiler.passes.images import resolve_images
from thesis_cite.compiler.passes.labels import (
    alt_texts_detached,
    find_targets,
    number_labelled,
    print_citing_alt_texts,
    shape_labelled,
)
from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import did_you_mean
from thesis_cite.core.files import is_file, spellings
from thesis_cite.core.languages import Language
from thesis_cite.markdown.nodes import Fault, Finding, missing
from thesis_cite.markdown.patterns import reference_kind
from thesis_cite.markdown.tree import Element, Sighting, find
from thesis_cite.project.discovery import SUFFIXES


def structure_for_build(
    examined: CheckedDocument, known: Collection[str], language: Language, cites_in_notes: bool
) -> None:
    doc, layout = examined.doc, examined.settings.layout
    for element in find(doc, (pf.Header, pf.Figure, pf.Table)):
        element.attributes.pop("number", None)  # ours, from here on
    shape_labelled(doc)
    close_level_gaps(doc)
    find_appendices(doc)
    numbered = layout.number_sections
    if numbered is None:
        numbered = layout.by_chapter or (layout.name != "apa" and refers_to_sections(doc, known))
    if numbered:
        number_headings(doc)
    wording = Wording(language, layout.name == "thesis", cites_in_notes)
    _resolve(examined, known, wording, numbers=True)
    examined.add(find_unfilled_lists(doc) if examined.sources else [])


def structure_for_filter(
    examined: CheckedDocument, known: Collection[str], language: Language, *, numbered: bool
) -> bool:
    """Headings stay as they are. Captions are numbered, and True returned, if one is cited."""
    doc = examined.doc
    has_labels = any(reference_kind(citation.id, known) for citation in find(doc, pf.Citation))
    if has_labels:
        shape_labelled(doc)
        if numbered:
            number_headings(doc, as_pandoc=True)
    _resolve(examined, known, Wording(language), numbers=has_labels)
    return has_labels


def check_images(
    examined: CheckedDocument,
    folders: Callable[[int | None], Sequence[Path]],
    pandocs: Sequence[Path] = (),
) -> None:
    with alt_texts_detached(examined.doc):
        findings, examined.image_places = resolve_images(examined.doc, folders, pandocs=pandocs)
    examined.add(findings)


def check_linked_files(
    examined: CheckedDocument, links: Sequence[tuple[Element, Path]], root: Path
) -> None:
    """Report each link to a markdown file that does not exist."""
    findings = []
    for link, folder in links:
        written = unquote(link.url)
        name = written.partition("#")[0]
        if not name.lower().endswith(SUFFIXES) or re.match(r"[a-zA-Z][\w+.-]+:|//|www\.", name):
            continue
        places = [
            base / spelled.lstrip("/") for base in (folder, root) for spelled in spellings(name)
        ]
        examined.image_places.update(places)
        if not any(map(is_file, places)):
            names = [chapter.file.path.name for chapter in examined.locator.chapters]
            hint = f"{did_you_mean(places[0].name, names)}A path starts beside this chapter."
            fault = Fault(Code.UNDEFINED_REFERENCE, f"the link to {name} leads to no file", hint)
            findings.append(Finding(Sighting(written, "](", ")"), fault))
            link.url = ""
            link.content.list += [pf.Space(), missing(name)]
    examined.add(findings)


def _resolve(
    examined: CheckedDocument, known: Collection[str], wording: Wording, *, numbers: bool
) -> None:
    doc = examined.doc
    with alt_texts_detached(doc):
        print_citing_alt_texts(doc)
        if numbers:
            number_labelled(doc, by_chapter=examined.settings.layout.by_chapter)
        targets, findings = find_targets(doc)
        examined.add(findings + resolve_references(doc, targets, known, examined.sources, wording))

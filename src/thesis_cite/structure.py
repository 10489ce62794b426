"""The gate's second half: headings, labels, cross-references and images."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path

import panflute as pf

from thesis_cite.examination import Examined
from thesis_cite.languages import Language
from thesis_cite.manuscript.keys import reference_kind
from thesis_cite.passes.crossrefs import Wording, refers_to_sections, resolve_references
from thesis_cite.passes.figures import alt_texts_detached, print_citing_alt_texts
from thesis_cite.passes.headings import close_level_gaps, find_appendices, number_headings
from thesis_cite.passes.images import resolve_images
from thesis_cite.passes.labels import find_targets, number_labelled, shape_labelled
from thesis_cite.passes.tree import find


def structure_for_build(examined: Examined, known: Collection[str], language: Language) -> None:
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
    _resolve(examined, known, Wording(language, layout.name == "thesis"), numbers=True)


def structure_for_filter(
    examined: Examined, known: Collection[str], language: Language, *, numbered: bool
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
    examined: Examined,
    folders: Callable[[int | None], Sequence[Path]],
    pandocs: Sequence[Path] = (),
) -> None:
    with alt_texts_detached(examined.doc):
        findings, examined.image_places = resolve_images(examined.doc, folders, pandocs=pandocs)
    examined.add(findings)


def _resolve(
    examined: Examined, known: Collection[str], wording: Wording, *, numbers: bool
) -> None:
    doc = examined.doc
    with alt_texts_detached(doc):
        print_citing_alt_texts(doc)
        if numbers:
            number_labelled(doc, by_chapter=examined.settings.layout.by_chapter)
        targets, findings = find_targets(doc)
        examined.add(findings + resolve_references(doc, targets, known, wording))

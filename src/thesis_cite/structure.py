"""The gate's second half: headings, labels, cross-references and images."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path

import panflute as pf

from thesis_cite.examination import Examined
from thesis_cite.languages import Language
from thesis_cite.passes.citations import reference_kind
from thesis_cite.passes.crossrefs import Wording, refers_to_sections, resolve_references
from thesis_cite.passes.figures import detach_alt_texts, restore_alt_texts
from thesis_cite.passes.headings import close_level_gaps, find_appendices, number_headings
from thesis_cite.passes.images import resolve_images
from thesis_cite.passes.labels import find_targets, number_labelled, shape_labelled
from thesis_cite.passes.tree import find

Folders = Callable[[int | None], Sequence[Path]]


def examine_structure(
    examined: Examined, known: Collection[str], language: Language, folders: Folders
) -> None:
    """For a build, which lays the document out itself."""
    doc, layout = examined.doc, examined.settings.layout
    shape_labelled(doc)
    close_level_gaps(doc)
    find_appendices(doc)
    numbered = layout.number_sections
    if numbered is None:
        numbered = layout.by_chapter or (layout.name != "apa" and refers_to_sections(doc, known))
    if numbered:
        number_headings(doc)
    _resolve(examined, known, Wording(language, layout.name == "thesis"), folders, False)


def examine_for_pandoc(
    examined: Examined, known: Collection[str], language: Language, folders: Folders, numbered: bool
) -> None:
    """For the filter. Headings stay as they are, and captions too if none is referred to."""
    doc = examined.doc
    if any(reference_kind(citation.id, known) for citation in find(doc, pf.Citation)):
        shape_labelled(doc)
        if numbered:
            number_headings(doc, as_pandoc=True)
        number_labelled(doc, by_chapter=False)
    _resolve(examined, known, Wording(language), folders, True)


def _resolve(
    examined: Examined, known: Collection[str], wording: Wording, folders: Folders, for_pandoc: bool
) -> None:
    doc = examined.doc
    alt_texts = detach_alt_texts(doc)
    if not for_pandoc:
        number_labelled(doc, by_chapter=examined.settings.layout.by_chapter)
    targets, findings = find_targets(doc)
    findings += resolve_references(doc, targets, known, wording)
    findings += resolve_images(doc, folders, for_pandoc=for_pandoc)
    restore_alt_texts(alt_texts)
    examined.add(findings)

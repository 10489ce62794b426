"""The facts of all sections, linked: every number, and where every reference leads.

Linking walks no tree, and changes none.
"""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from string import ascii_lowercase, ascii_uppercase
from typing import Any
from urllib.parse import unquote

import panflute as pf

from thesis_cite.compiler.passes.headings import is_appendix_title
from thesis_cite.compiler.section import Facts, Label
from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic, did_you_mean
from thesis_cite.core.languages import counter_text, roman
from thesis_cite.markdown.apparatus import LETTER, is_part
from thesis_cite.markdown.kinds import Kind
from thesis_cite.markdown.nodes import (
    APPENDICES,
    COMMENT_END,
    is_front_matter,
    is_reference_heading,
)
from thesis_cite.markdown.tree import has_class, place_of

# What the output has although the parsed document has not.
_GENERATED = ("", "top", "refs", "bibliography", "TOC")
_DEEPEST_NUMBER = 4


@dataclass(frozen=True)
class Numbering:
    """What is numbered, and how."""

    headings: bool = False
    captions: bool = True
    by_chapter: bool = False
    as_pandoc: bool = False
    """Whether headings keep their levels and get the numbers of `--number-sections`."""
    cites_in_notes: bool = True
    """Whether a citation may become a note."""
    scheme: tuple[str, ...] = ()
    """See `Layout.heading_numbers`."""


@dataclass
class Index:
    levels: dict[Label, int] = field(default_factory=dict)
    """The level of each heading of the outline, with the gaps closed."""
    counters: dict[Label, tuple[int, ...]] = field(default_factory=dict)
    """The number of each numbered heading, after a 1 in the appendices and else a 0."""
    numbers: dict[Label, str] = field(default_factory=dict)
    paths: dict[Label, str] = field(default_factory=dict)
    """What a reference prints for a heading whose own number does not tell, such as "B. II."."""
    owners: dict[Label, Label] = field(default_factory=dict)
    """For a label without a number, the numbered thing or the section in which it stands."""
    parts: dict[Label, str] = field(default_factory=dict)
    """The number of a thing inside another, such as "2a"."""
    wholes: dict[str, str] = field(default_factory=dict)
    """For the label of `subequations`, the number that its rows share."""
    titles: dict[int, tuple[Any, str]] = field(default_factory=dict)
    """By its `id`, each element that prints a label's title, with that label."""
    first_appendix: Label | None = None
    """The chapter whose title starts the appendices, where nothing else marks their start."""
    targets: dict[str, Label] = field(default_factory=dict)
    """Every identifier of the final document."""
    links: dict[int, str] = field(default_factory=dict)
    """For the `id` of a link into the document, the identifier that it names."""
    anchors: set[str] = field(default_factory=set)
    """What a link may name besides the targets."""
    diagnostics: list[Diagnostic] = field(default_factory=list)

    def find(self, key: str) -> str | None:
        """Return the identifier that `@fig:map` or `@Fig:map` names."""
        prefix = re.split("[:-]", key)[0]
        return next(
            (k for k in (key, prefix.lower() + key[len(prefix) :]) if k in self.targets), None
        )

    def numbered(self, name: str, kind: Kind | None = None) -> tuple[Label, Kind] | None:
        """Return the thing that a label stands for, as in LaTeX. With `kind`, only such a thing."""
        label = self.targets[name]
        if label.kind:
            return label, label.kind
        owner = label if label.in_note else self.owners.get(label)
        found = Kind.NOTE if label.in_note else owner and owner.kind
        return (owner, found) if owner and found and kind in (None, found) else None

    def is_dead(self, link: pf.Link) -> bool:
        name = self.links.get(id(link))
        return name is not None and name not in self.targets and name not in self.anchors


def link(
    facts: Sequence[Facts], numbering: Numbering, cited: Collection[str], paths: Sequence[Path] = ()
) -> Index:
    """Link the sections. A link to one of the chapters' `paths` leads into the document."""
    index = Index()
    labels = [label for section in facts for label in section.labels]
    outline = [label for label in labels if label.in_outline and not is_part(label.element)]
    _number_headings(index, outline, numbering)
    _number_captions(index, labels, numbering)
    _name_targets(index, labels)
    section: Label | None = None
    for label in labels:
        is_counted = label in index.numbers or not (section and section in index.numbers)
        is_chapter = index.levels.get(label) == 1
        section = label if label in index.levels and (is_counted or is_chapter) else section
        if label.kind is None and (owner := label.parent or section):
            index.owners[label] = owner
    for label, row in pairwise(labels):
        if label.element.attributes.get(LETTER) == "" and row in index.numbers:
            index.owners[label] = row
            index.wholes[label.element.identifier] = index.numbers[row].removesuffix("a")

    notes = sum(f.notes + f.citations_outside_notes * numbering.cites_in_notes for f in facts)
    index.anchors = {*_GENERATED, *(f"ref-{key}" for key in cited)}
    index.anchors |= {f"{name}{n + 1}" for name in ("fn", "fnref") for n in range(notes)}
    index.anchors |= {name for section in facts for name in section.anchors}
    links = [found for section in facts for found in section.links]
    index.links = dict(_follow_links(links, labels, paths))
    index.diagnostics += _dead_references(index, facts)
    return index


def _number_headings(index: Index, outline: Sequence[Label], numbering: Numbering) -> None:
    headings = {label: h for label in outline if isinstance(h := label.element, pf.Header)}
    above: list[int] = []
    for label, heading in headings.items():
        # `#` followed by `###` would be section 1.0.1.
        above = [*(level for level in above if level < heading.level), heading.level]
        index.levels[label] = heading.level if numbering.as_pandoc else len(above)
    is_marked = any(label.is_top and label not in headings for label in outline)
    if not (is_marked or numbering.as_pandoc):
        chapters = [label for label in headings if label.is_top and index.levels[label] == 1]
        titled = (label for label in chapters[1:] if _opens_appendices(headings[label]))
        index.first_appendix = next(titled, None)

    counters: list[int] = []
    deepest = len(numbering.scheme) or _DEEPEST_NUMBER
    unnumbered_from, in_appendix = deepest, False
    for label in outline if numbering.headings else ():
        is_start = label is index.first_appendix or label not in headings
        if is_start and not (in_appendix or numbering.as_pandoc):
            counters, in_appendix = [], True
        if label not in headings:
            continue
        heading, level = headings[label], index.levels[label]
        is_apart = level == 1 and (
            is_reference_heading(heading, surely=True)
            or (not counters and is_front_matter(heading))
        )
        # Beside chapters A and B, an appendix A would be a second one.
        is_apart |= in_appendix and bool(numbering.scheme)
        is_left_out = not numbering.as_pandoc and (is_apart or level > unnumbered_from)
        if is_left_out or has_class(heading, "unnumbered"):
            unnumbered_from = min(unnumbered_from, level)
            continue
        unnumbered_from = deepest
        counters = [*counters, *[0] * level][:level]
        counters[-1] += 1
        first = _letter(counters[0]) if in_appendix else str(counters[0])
        index.numbers[label] = ".".join([first, *map(str, counters[1:])])
        index.counters[label] = (in_appendix, *counters)
        if path := list(map(counter_text, counters, numbering.scheme)):
            index.numbers[label], index.paths[label] = path[-1], "\xa0".join(path)


def _opens_appendices(heading: pf.Header) -> bool:
    return has_class(heading, "appendix") or is_appendix_title(heading)


def _letter(number: int) -> str:
    return ascii_uppercase[(number - 1) % 26] * ((number - 1) // 26 + 1)


def _number_captions(index: Index, labels: Sequence[Label], numbering: Numbering) -> None:
    counts: Counter[object] = Counter()
    chapter, outside = "", counts
    for label in labels:
        kind, outer = label.kind, label.parent
        opens_appendices = label is index.first_appendix or has_class(label.element, APPENDICES)
        if numbering.by_chapter and index.levels.get(label) == 1 and label in index.numbers:
            chapter = f"{index.numbers[label].strip('(§.)')}."
            counts = Counter({Kind.PART: counts[Kind.PART]})
        elif numbering.scheme and opens_appendices:  # they have no numbers, as the front has none
            outside[Kind.PART] = counts[Kind.PART]
            chapter, counts = "", outside
        if kind in (None, Kind.SECTION) or not (numbering.captions or kind is Kind.PART):
            continue
        assert kind
        if kind is Kind.PART:
            counts[kind] += 1
            index.numbers[label] = roman(counts[kind]).upper()
        elif "tag" in label.element.attributes and kind is Kind.EQUATION:
            index.numbers[label] = label.element.attributes["tag"]
        # A picture of a table may have a caption of its own.
        elif kind.parent and outer and outer.kind in (kind.parent, Kind.TABLE):
            if label.element.identifier and counts[outer] < len(ascii_lowercase):
                index.parts[label] = index.numbers[outer] + ascii_lowercase[counts[outer]]
                counts[outer] += 1
        else:
            letter = label.element.attributes.get(LETTER, "")
            counts[kind.counter] += letter in ("", "a")
            index.numbers[label] = f"{chapter}{counts[kind.counter]}{letter}"


def _name_targets(index: Index, labels: Sequence[Label]) -> None:
    """Name each numbered thing. Report and rename a repeated name, since Typst would stop at it."""
    written = {label.element.identifier for label in labels}
    for serial, label in enumerate(labels):
        name = label.element.identifier
        if has_class(label.element, COMMENT_END):  # it has the identifier of the comment's start
            continue
        if not name and label.kind not in (None, Kind.SECTION) and label in index.numbers:
            name = f"{label.kind}-{re.sub('[^A-Za-z0-9]', '-', index.numbers[label])}"
            name += f"-{serial}" * (name in written or name in index.targets)
        elif name in index.targets:
            message = f"#{name} is the label of another element"
            hint = "Give each its own label. A heading without one gets its own words as label."
            place = place_of(label.element)
            index.diagnostics.append(Diagnostic(Code.DUPLICATE_LABEL, place, message, hint))
            name = f"{name}--{serial}"
        if name:
            index.targets[name] = label


def _follow_links(
    links: Sequence[tuple[pf.Link, int]], labels: Sequence[Label], paths: Sequence[Path]
) -> Iterator[tuple[int, str]]:
    """Lead a link to a chapter's file to its first heading, or to the part that it names."""
    files = {os.path.abspath(path): number for number, path in enumerate(paths)}  # noqa: PTH100
    for link, file in links:
        written = unquote(link.url)
        if written.startswith("#") or (written[:1] == "@" and Kind.of_label(written[1:])):
            yield id(link), written[1:]
            continue
        name, _, part = written.partition("#")
        target = files.get(os.path.abspath(paths[file].parent / name)) if paths else None  # noqa: PTH100
        if target is None:
            continue
        names = [n for label in labels if label.file == target and (n := label.element.identifier)]
        if part or names:
            # Pandoc has added a number to a heading's identifier if an earlier file has it too.
            alike = (name for name in names if re.fullmatch(rf"{re.escape(part)}-\d+", name))
            yield id(link), part if part in names else next(alike, part or names[0])


def _dead_references(index: Index, facts: Sequence[Facts]) -> Iterator[Diagnostic]:
    for citation in (citation for section in facts for citation in section.references):
        key, name = citation.id, index.find(citation.id)
        if name is None or index.numbered(name, Kind.of_label(key)) is None:
            message = f"{key} is on nothing that has a number"
            hint = f"Write {{#{key}}} after a heading, an image, a table's caption or a formula."
            if name is None:
                message, hint = (
                    f"nothing has the label {key}",
                    did_you_mean(key, index.targets) + hint,
                )
            yield Diagnostic(Code.UNDEFINED_REFERENCE, place_of(citation), message, hint)
    for dead in (link for section in facts for link, _ in section.links if index.is_dead(link)):
        name = index.links[id(dead)]
        hint = (
            f"{did_you_mean(name, index.targets)}Give the heading that label: # Title {{#{name}}}."
        )
        message = f"the link to #{name} leads nowhere"
        yield Diagnostic(Code.UNDEFINED_REFERENCE, place_of(dead), message, hint)

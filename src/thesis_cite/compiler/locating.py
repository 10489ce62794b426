"""From what a pass saw to its place in a file, under the writer's rules."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from urllib.parse import quote

from rapidfuzz.distance import Prefix

from thesis_cite.core.diagnostics import Diagnostic, Place
from thesis_cite.markdown.binding import Binding
from thesis_cite.markdown.markers import citable_text
from thesis_cite.markdown.nodes import Finding
from thesis_cite.markdown.patterns import ANY_MARK
from thesis_cite.markdown.rules import ignored_codes
from thesis_cite.markdown.syntax import Syntax
from thesis_cite.markdown.tree import Sighting
from thesis_cite.markdown.verbatim import blank

_CONTEXT = 24
# What the source has and the AST has not, or has in another form.
_MARKUP = re.compile(rf"""{ANY_MARK}:?|[\s*_\\`"'“”„‘’‚$|\-–—.…\0]+""")
_IN_INLINE_NOTE = re.compile(r"\^\[(?:[^\[\]]|\[[^\[\]]*\])*\Z")
_LOOKALIKES = {"’": "['’]", "“": '["“]', "”": '["”]', "–": "(?:–|--)", "—": "(?:—|---)"}
_MOST_PAIRS = 250_000


@dataclass(frozen=True)
class Spot:
    chapter: Syntax
    start: int
    end: int

    @property
    def place(self) -> Place:
        """A key's place is that of the bracket that it directly follows."""
        text = self.chapter.text
        opened = text.startswith("cite", self.start) and text.endswith(("<", "{"), 0, self.start)
        return self.chapter.file.place(self.start - opened)

    @property
    def context(self) -> tuple[str, str]:
        return surroundings(self.chapter.text, self.start, self.end)


class Locator:
    def __init__(self, binding: Binding | None) -> None:
        self.chapters = binding.chapters if binding else ()
        self._binding = binding
        unprinted = defaultdict(list)
        for note in binding.notes if binding else ():
            if binding and note not in binding.used:
                unprinted[note.chapter].append((note.definition.start, note.definition.end))
        #: The text that pandoc prints, and the part of it in which a key must be a citation.
        self.printed = {c: blank(c.visible, unprinted[c]) for c in self.chapters}
        self.citable = {c: citable_text(text) for c, text in self.printed.items()}

    def locate(self, needle: str, sightings: Sequence[Sighting]) -> list[Spot | None]:
        """One spot for each sighting of a needle, or None where the files have too few."""
        spots: list[Spot] = []
        if needle.startswith("[^"):
            # A sound mark has no sighting to claim it, and may read just like a broken one.
            spots = [s for s in self.search(needle, self.printed) if s not in self._sound_marks]
            if len(spots) >= len(sightings):
                return align(sightings, spots)
        for texts in (self.citable, self.printed, {c: c.text for c in self.chapters}):
            spots = self.search(needle, texts) or spots
            if len(spots) >= len(sightings):
                break
        return align(sightings, spots)

    @cached_property
    def _sound_marks(self) -> set[Spot]:
        if self._binding is None:
            return set()
        marks = [(note.chapter, note.definition.mark) for note in self._binding.notes]
        marks += [
            (chapter, mark)
            for chapter, mark, note in self._binding.marks
            if note and not _IN_INLINE_NOTE.search(chapter.text, mark.start - 400, mark.start)
        ]
        return {Spot(chapter, mark.start, mark.end) for chapter, mark in marks}

    def search(self, needle: str, texts: dict[Syntax, str]) -> list[Spot]:
        pattern = _pattern(needle)
        return [
            Spot(chapter, *match.span())
            for chapter, text in texts.items()
            for match in pattern.finditer(text)
            if not (needle[0].isalnum() and text[match.start() - 1 : match.start()].isalnum())
        ]


def align(sightings: Sequence[Sighting], spots: Sequence[Spot]) -> list[Spot | None]:
    """Pair them by the likeness of their surroundings, and else in order."""
    seen = [_context(sighting.before, sighting.after) for sighting in sightings]
    written = [spot.context for spot in spots]
    pairs: Iterable[tuple[int, int]]
    if len(seen) * len(written) <= _MOST_PAIRS:
        pairs = sorted(
            ((i, j) for i in range(len(seen)) for j in range(len(written))),
            key=lambda pair: -_likeness(seen[pair[0]], written[pair[1]]),
        )
    else:
        pairs = _equal_pairs(seen, written)
    result: list[Spot | None] = [None] * len(seen)
    taken = set()
    for i, j in pairs:
        if result[i] is None and j not in taken:
            result[i] = spots[j]
            taken.add(j)
    rest = (spot for j, spot in enumerate(spots) if j not in taken)
    return [spot or next(rest, None) for spot in result]


def _equal_pairs(
    seen: list[tuple[str, str]], written: list[tuple[str, str]]
) -> Iterable[tuple[int, int]]:
    by_context = defaultdict(list)
    for j, (before, after) in reversed(list(enumerate(written))):
        by_context[before[:8], after[:1]].append(j)
    for i, (before, after) in enumerate(seen):
        if candidates := by_context[before[:8], after[:1]]:
            yield i, candidates.pop()


def surroundings(text: str, start: int, end: int) -> tuple[str, str]:
    """The letters before a span, backwards, and those after it."""
    return _context(text[max(0, start - 96) : start], text[end : end + 96])


def _context(before: str, after: str) -> tuple[str, str]:
    return _MARKUP.sub("", before)[::-1][:_CONTEXT], _MARKUP.sub("", after)[:_CONTEXT]


def _likeness(one: tuple[str, str], other: tuple[str, str]) -> int:
    return Prefix.similarity(one[0], other[0]) + Prefix.similarity(one[1], other[1])


def _pattern(needle: str) -> re.Pattern[str]:
    """Matches the needle with any escapes, percent-encoding and line breaks."""
    parts = []
    for index, char in enumerate(" ".join(needle.split())):
        escape = r"\\?" if index and not char.isalnum() else ""
        part = r"[\s>]+" if char == " " else escape + _LOOKALIKES.get(char, re.escape(char))
        is_plain = char.isascii() and char != " "
        parts.append(part if is_plain else f"(?:{part}|(?i:{quote(char, errors='replace')}))")
    return re.compile("".join(parts) + (r"(?![^\W_])" if needle[-1].isalnum() else ""))


# Findings become diagnostics with places, under the writer's rules and ignore comments.


def place_findings(
    findings: Sequence[Finding], locator: Locator, fallback: Place
) -> Iterator[Diagnostic]:
    """`fallback` is the place of whatever is in no file that we can read."""
    by_needle = defaultdict(list)
    for finding in findings:
        by_needle[finding.sighting.needle].append(finding)
    for needle, group in by_needle.items():
        if not any(finding.fault for finding in group):
            continue
        spots = locator.locate(needle, [finding.sighting for finding in group])
        for finding, spot in zip(group, spots, strict=True):
            fault, seen = finding.fault, finding.sighting
            if fault is None or (spot is None and fault.code in ignored_codes(seen.paragraph)):
                continue
            excerpt = " ".join(f"{seen.before}{needle}{seen.after}".split())
            place = spot.place if spot else replace(fallback, excerpt=excerpt)
            yield Diagnostic(fault.code, place, fault.message, fault.hint)

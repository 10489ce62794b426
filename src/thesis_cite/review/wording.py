"""Writes a reader's words as markdown that prints just them. Words that were moved keep theirs."""

import re
from collections.abc import Callable, Generator, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple
from urllib.parse import quote

from thesis_cite.bibliography.formats.docx_citations import Citation
from thesis_cite.conversion.escaping import ONLY_AS_CODE
from thesis_cite.core.regex import regex
from thesis_cite.markdown.prose import escape
from thesis_cite.markdown.verbatim import without_spans
from thesis_cite.review.alignment import align
from thesis_cite.review.differences import Difference, standing
from thesis_cite.review.proposals import OPENS_BLOCK, Unplaced, changes_in
from thesis_cite.review.source_text import Shape, Unit
from thesis_cite.review.tokens import BREAK, DELETED, END_OF_NOTE, NOTE, SPACE
from thesis_cite.review.tracing import Trace
from thesis_cite.review.word_text import Kind, Word, shown

_ALSO_MARKUP = regex(r"(?<=-)-|(?<=%)%|%(?=%)|(?<==)=|#|\((?=ref:)|(?<=\.\.)\.")
_SIGNS = {
    "subscript": ("<sub>", "</sub>"),
    "superscript": ("<sup>", "</sup>"),
    "italic": ("*", "*"),
    "bold": ("**", "**"),
}
_REFUSED = {
    Kind.CITATION: "a printed citation is no marker",
    Kind.FORMULA: "a formula must be typed as TeX",
    Kind.PICTURE: "a picture must be a file of the project",
}
# Fewer tokens in a row may be the same by chance.
_MOVED = 4


class _Atom(NamedTuple):
    text: str
    look: frozenset[str] = frozenset()
    link: str = ""
    is_markdown: bool = True


class Wording:
    def __init__(
        self,
        sent: Sequence[Word],
        back: Sequence[Word],
        differences: Sequence[Difference],
        trace: Trace,
        cite: Callable[[Citation], str],
        *,
        cites_in_notes: bool,
    ) -> None:
        """`cite` gives the marker for a reference manager's citation."""
        self._sent, self._trace, self._cite, self._in_notes = sent, trace, cite, cites_in_notes
        whole = [each for each in differences if not each.is_inside]
        deleted = [i for each in whole for i in each.old if sent[i].state != DELETED]
        inserted = [word for each in whole for word in standing(back, each.new)]
        #: For an inserted token, the index of the deleted one that it was.
        self.moved = _find_moved(sent, deleted, inserted)
        self._headings: dict[str, Unit] = {}
        for paragraph, group in groupby(deleted, lambda index: sent[index].paragraph):
            own = [i for i in group if sent[i].key != BREAK and paragraph.level]
            if own and all(i in trace.places for i in own):
                self._headings[shown(sent[i] for i in own)] = trace.signs[trace.places[own[0]]].unit

    def moved_heading(self, words: Sequence[Word]) -> str:
        """Return the markdown of a heading that was deleted elsewhere, with its label."""
        unit = self._headings.get(shown(words)) if words and words[0].paragraph.level else None
        is_free = unit and not unit.chapter.marks_in(*unit.lines)
        return unit.chapter.text[slice(*unit.body)] if unit and is_free else ""

    def write(self, words: Sequence[Word], unit: Unit, looks: frozenset[str]) -> str:
        """Raises Unplaced for what markdown cannot hold as text."""
        pieces = []
        atoms = list(self._atoms(words, unit))
        wanted = _SIGNS.keys() - looks
        for (look, link), group in groupby(atoms, lambda atom: (atom.look & wanted, atom.link)):
            text = "".join(
                "".join(atom.text for atom in own) if is_markdown else _as_text(own)
                for is_markdown, own in groupby(group, lambda atom: atom.is_markdown)
            )
            core = text.strip()
            for opener, closer in (_SIGNS[name] for name in _SIGNS if name in look and core):
                core = opener + core + closer
            if link and core:
                core = f"[{core}]({quote(link, safe=':/?#&=%+,;~@')})"
            pieces.append(text.replace(text.strip(), core, 1))
        text = "".join(pieces)
        if (found := OPENS_BLOCK.match(text)) and not atoms[0].is_markdown:
            at = found.start(found.lastindex or 0)
            text = f"{text[:at]}\\{text[at:]}"
        return text

    def _atoms(self, words: Sequence[Word], unit: Unit) -> Iterator[_Atom]:
        groups, index, tried = list(_indivisible(words)), 0, 0
        while index < len(groups):
            end = self._end_of_move(groups, index) if index >= tried else index
            run = [word for group in groups[index:end] for word in group]
            tried = max(tried, end)
            if source := self._source_of(run, unit):
                yield _Atom(source)
                index = end
            else:
                index += yield from self._atom(groups, index, unit)

    def _end_of_move(self, groups: Sequence[Sequence[Word]], start: int) -> int:
        end, last = start, None
        for index in range(start, len(groups)):
            own = [self.moved.get(word) for word in groups[index] if word.key != SPACE]
            if not own and index > start:
                continue
            if not own or None in own or (last is not None and not 0 < (own[0] or 0) - last < 3):
                break
            end, last = index + 1, own[-1]
        return end

    def _atom(
        self, groups: Sequence[Sequence[Word]], index: int, unit: Unit
    ) -> Generator[_Atom, None, int]:
        """Yield the next group's markdown. Return how many groups that has taken."""
        group = groups[index]
        first = group[0]
        # A moved citation may have lost what marks it as one.
        whole = self._sent[self.moved[first]].whole if first in self.moved else None
        size = 1
        while whole and groups[index + size :] and self._is_of(groups[index + size][0], whole):
            size += 1
        words = [word for each in groups[index : index + size] for word in each]
        if (whole or first.key == NOTE) and (source := self._source_of(words, unit)):
            yield _Atom(source)
            return size
        own = [word for word in group if word.key not in (SPACE, ".", NOTE, END_OF_NOTE)]
        if len(own) == 1 and own[0].citation and (self._in_notes or first.key != NOTE):
            # A note style makes the note again.
            yield _Atom(" " * (first.key == NOTE) + self._cite(own[0].citation))
        elif first.whole and first.whole.kind in _REFUSED:
            raise Unplaced(_REFUSED[first.whole.kind])
        elif first.key == NOTE:
            yield _Atom(self._note(group[1:-1], unit))
        else:
            for word in group:
                text = " " if word.key == BREAK or word.text.isspace() else word.text
                yield _Atom("\xa0" if word.text == "\xa0" else text, word.look, word.link, False)
        return 1

    def _is_of(self, word: Word, whole: object) -> bool:
        return word in self.moved and self._sent[self.moved[word]].whole is whole

    def _note(self, words: Sequence[Word], unit: Unit) -> str:
        text = " ".join(self.write(words, unit, frozenset()).split())
        return f"^[{text}]" if text else ""

    def _source_of(self, words: Sequence[Word], target: Unit) -> str:
        """Return the writer's own markdown for tokens that were moved, if it can stand alone."""
        trace, own = self._trace, [word for word in words if word.key != SPACE]
        indexes = [self.moved.get(word, -1) for word in own]
        if not own or -1 in indexes or not self._has_whole_edges(indexes[0], indexes[-1]):
            return ""
        outer = [i for i in indexes if self._sent[i].in_note == self._sent[indexes[0]].in_note]
        if not all(i in trace.places for i in outer) or not trace.outdated.isdisjoint(indexes):
            return ""
        first, last = (pick(trace.places[i] for i in outer) for pick in (min, max))
        unit, start, end = trace.signs[first].unit, trace.signs[first].start, trace.signs[last].end
        if trace.signs[last].unit is not unit or not trace.added.isdisjoint(range(first, last)):
            return ""
        for pair in unit.pairs:
            opens, closes = start <= pair.opener[1] < end, start < pair.closer[0] <= end
            if opens != closes:
                return ""
            if opens:
                start, end = min(start, pair.opener[0]), max(end, pair.closer[1])
        text = without_spans(unit.chapter.text, _comments(unit), start, end)
        is_bound = "[^" in text and unit.chapter is not target.chapter
        if is_bound or unit.shape is Shape.FIXED or changes_in(unit.chapter, start, end):
            return ""
        keeps_lines = target.shape is unit.shape is Shape.PARAGRAPH and not target.indent
        text = re.sub(r"\n[ \t>]*", "\n" if keeps_lines else " ", text)
        # A note style prints the mark without the space that is typed before the marker.
        is_apart = own[0].key == NOTE and not text.startswith(("[^", "^["))
        return " " * is_apart + text

    def _has_whole_edges(self, first: int, last: int) -> bool:
        beside = ((first, first - 1), (last, last + 1))
        edges = ((self._sent[i].whole, self._sent[n : n + 1]) for i, n in beside)
        return not any(whole and other and other[0].whole is whole for whole, other in edges)


def _comments(unit: Unit) -> list[tuple[int, int]]:
    """Return what stays at the old place of moved words: comments, and cells between lines."""
    return [span for span in unit.kept if unit.chapter.text[span[0]] != "\\"]


def _indivisible(words: Sequence[Word]) -> Iterator[list[Word]]:
    """Group each note, and each whole."""
    group: list[Word] = []
    for word in words:
        is_open = bool(group) and group[0].key == NOTE and group[-1].key != END_OF_NOTE
        if group and not is_open and not (word.whole and word.whole is group[-1].whole):
            yield group
            group = []
        group.append(word)
    yield from [group] * bool(group)


def _find_moved(
    sent: Sequence[Word], deleted: Sequence[int], inserted: Sequence[Word]
) -> dict[Word, int]:
    def key(word: Word) -> str:
        return word.key if word.key in (SPACE, BREAK) else word.key + "".join(sorted(word.look))

    old, new = [key(sent[index]) for index in deleted], list(map(key, inserted))
    moved = {inserted[j]: deleted[i] for j, i in align(new, old, moves=True, least=_MOVED).items()}
    # A citation is also known by itself, in a sentence that was written anew.
    starts: dict[str, list[int]] = {}
    for j, word in enumerate(inserted):
        starts.setdefault(word.key, []).append(j)
    for whole, group in groupby(deleted, lambda index: sent[index].whole):
        indexes = list(group)
        keys = [sent[index].key for index in indexes]
        for j in starts.get(keys[0], ()) if whole else ():
            words = inserted[j : j + len(keys)]
            is_known = len(keys) > 2 or words[0].whole
            is_taken = all(word in moved for word in words)
            if is_known and not is_taken and [word.key for word in words] == keys:
                moved |= zip(words, indexes, strict=True)
    return moved


def _as_text(atoms: Iterator[_Atom]) -> str:
    text, parts, position = "".join(atom.text for atom in atoms), [], 0
    for found in (*ONLY_AS_CODE.finditer(text), None):
        plain = escape(text[position : found.start() if found else None])
        parts.append(_ALSO_MARKUP.sub(r"\\\g<0>", plain))
        if found:
            ticks = "`" * (found[0].count("`") + 1)
            parts.append(f"{ticks} {found[0]} {ticks}" if ticks[1:] else f"`{found[0]}`")
            position = found.end()
    return "".join(parts)

"""Turns each difference into marks in the chapters, or says why it cannot be one."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple

from thesis_cite.core.regex import regex
from thesis_cite.markdown.labels import automatic_label
from thesis_cite.markdown.prose import plain
from thesis_cite.markdown.verbatim import Span
from thesis_cite.review.differences import Difference, standing
from thesis_cite.review.paragraphs import Neighbour, NewParagraph, insert_paragraphs, join, split_at
from thesis_cite.review.proposals import (
    CONFLICT,
    GENERATED,
    Proposal,
    Unplaced,
    changes_in,
    guard_line,
    joined,
    propose,
)
from thesis_cite.review.source_text import Shape, Unit
from thesis_cite.review.tokens import (
    BREAK,
    DELETED,
    END_OF_NOTE,
    FORMULA,
    NOTE,
    OBJECT,
    PICTURE,
    SPACE,
    as_typed,
)
from thesis_cite.review.tracing import Trace
from thesis_cite.review.word_text import Kind, Paragraph, Word
from thesis_cite.review.wording import Wording

_OBJECTS = (OBJECT, FORMULA, PICTURE)
_DEFINITION = regex(r"\n\n? {0,2}[:~][ \t]+")
# How far from a change its neighbours are looked for, in tokens.
_NEAR = 12


class Leftover(NamedTuple):
    """A change, or a part of one, that becomes a comment."""

    old: range
    new: Sequence[Word]
    reason: str


@dataclass
class Placement:
    proposals: list[Proposal] = field(default_factory=list)
    leftovers: list[Leftover] = field(default_factory=list)


class Placer:
    def __init__(
        self, sent: Sequence[Word], back: Sequence[Word], trace: Trace, wording: Wording
    ) -> None:
        self.sent, self.back, self.trace, self.wording = sent, back, trace, wording
        self.printed = frozenset(trace.places.values())
        headings = (i for i in trace.places if sent[i].paragraph.level and sent[i].key != BREAK)
        #: How much deeper the chapters' headings are than Word's. A build starts with level 1.
        self.deeper = next(
            (_depth(sent[i], trace.signs[trace.places[i]].unit) for i in headings), 0
        )
        self._taken: dict[object, list[Span]] = {}
        self._labelled: set[Unit] = set()

    def is_made(self, difference: Difference) -> bool:
        """Tell whether the chapters have the change already, be it open or accepted."""
        sent, trace = self.sent, self.trace
        own = {trace.places[i] for i in difference.old if i in trace.places}
        is_traced = bool(own) or not trace.outdated.isdisjoint(difference.old)
        if not (is_traced or any(w.key != BREAK for w in standing(self.back, difference.new))):
            return False  # the chapters lack the build's own words, too
        before = range(difference.old.start - 1, max(difference.old.start - _NEAR, -1), -1)
        after = range(difference.old.stop, min(difference.old.stop + _NEAR, len(sent)))
        edges = [
            next((i for i in side if i in trace.places and sent[i].key != SPACE), None)
            for side in (before, after)
        ]
        if (left := edges[0]) is None:
            return False
        # Words of the build's own, such as the reference list, may follow.
        right = difference.old.stop if edges[1] is None else edges[1]
        later = range(trace.places[left] + 1, len(trace.signs))
        others = (j for j in later if j in self.printed and j not in own)
        printed = (j for j in others if trace.signs[j].text not in (SPACE, BREAK))
        stop = next(printed, later.stop) if edges[1] is None else trace.places[right]
        signs = [sign for sign in trace.signs[later.start : stop] if sign.state != DELETED]
        head = standing(sent, range(left + 1, difference.old.start))
        tail = standing(sent, range(difference.old.stop, right))
        old, new = (
            "".join(OBJECT if w.whole else as_typed(w.key) for w in (*head, *words, *tail))
            for words in (standing(sent, difference.old), standing(self.back, difference.new))
        )
        now = "".join(OBJECT if sign.text in _OBJECTS else sign.text for sign in signs)
        old, new, now = (
            text.strip(BREAK) if edges[1] is None else text for text in (old, new, now)
        )
        is_spacing = _squeezed(old) == _squeezed(new) and not difference.is_inside
        return (
            now == new != old if is_spacing else _squeezed(now) == _squeezed(new) != _squeezed(old)
        )

    def place(self, difference: Difference) -> Placement:
        placing = _Placing(self, difference)
        try:
            placement = placing.run()
            self._reserve(placement.proposals)
        except Unplaced as error:
            new = standing(self.back, difference.new)
            return Placement([], [Leftover(difference.old, new, str(error))])
        return placement

    def keep_label(self, heading: Unit) -> list[Proposal]:
        """Write out a heading's automatic label, if a link would lose it when the words change."""
        chapter, end = heading.chapter, heading.body[1]
        title = chapter.text[slice(*heading.body)]
        label = automatic_label(plain(title))
        if heading in self._labelled or "{" in chapter.text[slice(*heading.lines)]:
            return []
        chapters = {sign.unit.chapter for sign in self.trace.signs}
        if not any(f"#{label})" in each.prose for each in chapters):
            return []
        self._labelled.add(heading)
        return [Proposal(chapter, end, end, f" {{#{label}}}", is_block=True)]

    def _reserve(self, proposals: Sequence[Proposal]) -> None:
        for each in proposals:
            taken = self._taken.get(each.chapter, ())
            is_taken = any(start < each.end and each.start < end for start, end in taken)
            if is_taken or changes_in(each.chapter, each.start, each.end):
                raise Unplaced("another change to these words is still open")
            if not each.is_readable():
                raise Unplaced("a sign in these words would be read as the edge of the mark")
        for each in proposals:
            self._taken.setdefault(each.chapter, []).append((each.start, each.end))


def _depth(word: Word, heading: Unit) -> int:
    hashes = heading.chapter.text.count("#", heading.lines[0], heading.body[0])
    return hashes - word.paragraph.level if hashes else 0


def _squeezed(text: str) -> str:
    """Leave out spaces, and count each run of objects once: Word has many tokens for one."""
    signs = text.replace(SPACE, "")
    return "".join(b for a, b in zip(f" {signs}", signs, strict=False) if not a == b == OBJECT)


class _Placing:
    """Places one difference, which may run over several paragraphs."""

    def __init__(self, placer: Placer, difference: Difference) -> None:
        self._placer, self._difference = placer, difference
        self._sent, self._trace = placer.sent, placer.trace
        self._result = Placement()
        before = self._sent[max(difference.old.start - 1, 0)]
        self._in_note = difference.old.start > 0 and (before.in_note or before.key == NOTE)

    def run(self) -> Placement:
        sent, span = self._sent, self._difference.old
        words = standing(self._placer.back, self._difference.new)
        self._refuse_parts(standing(sent, span), words)
        cuts = [i for i in span if self._is_break(sent[i]) and sent[i].state != DELETED]
        edges = zip([span.start, *(i + 1 for i in cuts)], [*cuts, span.stop], strict=True)
        old = [range(start, stop) for start, stop in edges]
        new = self._paragraphs(words)
        opens = not span.start or sent[span.start - 1].key == NOTE
        opens = opens or self._is_break(sent[span.start - 1])
        after = sent[span.stop : span.stop + 1]
        closes = not after or self._is_break(after[0]) or after[0].key == END_OF_NOTE
        if len(old) == len(new) == 1:
            self._replace(old[0], new[0].words)
        elif closes:
            self._replace(old[0], new[0].words)
            self._delete(old[1:])
            self._insert(new[1:], old[0].stop, span.stop)
        elif opens:
            self._delete(old[:-1])
            self._insert(new[:-1], span.start - 1, old[-1].start)
            self._replace(old[-1], new[-1].words)
        elif len(new) == 1:
            self._join(old, new[0].words)
        elif len(old) == 1:
            self._split(old[0], new)
        else:
            self._replace(old[0], new[0].words)
            self._delete(old[1:-1])
            self._insert(new[1:-1], old[0].stop, old[-1].start)
            self._replace(old[-1], new[-1].words)
        return self._result

    def _is_break(self, word: Word) -> bool:
        return word.key == BREAK and word.in_note == self._in_note

    def _paragraphs(self, words: Sequence[Word]) -> list[NewParagraph]:
        first = words[0] if words else self._sent[max(self._difference.old.start - 1, 0)]
        found: list[tuple[Word, list[Word]]] = [(first, [])]
        for word in words:
            if self._is_break(word):
                found.append((word, []))
            else:
                found[-1][1].append(word)
        return [NewParagraph((own or [start])[0].paragraph, own) for start, own in found]

    def _refuse_parts(self, old: Sequence[Word], new: Sequence[Word]) -> None:
        printed = [word.whole.kind if word.whole else None for word in old if word.key != SPACE]
        is_printed = bool(printed) and {*printed} <= {Kind.CITATION, Kind.NUMBER}
        typed = (w for w in new if w.text.isalnum() and w not in self._placer.wording.moved)
        is_cited = any(word.citation for word in new) and not self._difference.is_tracked
        if (is_printed and any(typed)) or (self._difference.is_inside and not is_cited):
            raise Unplaced(GENERATED)
        for words in (old, new):
            marks = "".join(word.key for word in words if word.key in (NOTE, END_OF_NOTE))
            if marks.replace(NOTE + END_OF_NOTE, ""):
                raise Unplaced("it runs across the edge of a note")

    @contextmanager
    def _or_comment(self, old: range, new: Sequence[Word]) -> Iterator[None]:
        """Let one paragraph fail without the others."""
        try:
            yield
        except Unplaced as error:
            leftovers = self._result.leftovers
            if leftovers and not new and not leftovers[-1].new:
                between = self._sent[leftovers[-1].old.stop : old.start]
                if not "".join(word.key for word in between).strip():
                    old = range(leftovers.pop().old.start, old.stop)
            leftovers.append(Leftover(old, new, str(error)))

    def _replace(self, old: range, new: Sequence[Word]) -> None:
        if standing(self._sent, old) or new:
            unit, span, new = self._locate(old, new)
            if span == unit.body and unit.shape is Shape.PARAGRAPH and not new:
                self._refuse_lone_definition(unit)
            wording = self._placer.wording
            self._result.proposals += propose(
                unit, span, new, lambda words, looks: wording.write(words, unit, looks)
            )
            if unit.shape is Shape.HEADING and (new or span != unit.body):
                self._result.proposals += self._placer.keep_label(unit)

    def _refuse_lone_definition(self, term: Unit) -> None:
        if found := _DEFINITION.match(term.chapter.text, term.body[1]):
            deleted = (self._unit_at(i) for i in self._difference.old)
            if not any(unit and unit.body[0] == found.end() for unit in deleted):
                raise Unplaced("a definition needs its term")

    def _delete(self, paragraphs: Sequence[range]) -> None:
        gone = {self._unit_at(i) for own in paragraphs for i in own}
        cells = [unit for unit in gone if unit and unit.shape in (Shape.CELL, Shape.ALIGNED_CELL)]
        kept = {
            sign.unit.outer
            for sign in (self._trace.signs if cells else ())
            if sign.unit.shape is cells[0].shape and sign.unit not in gone and sign.text != BREAK
        }
        for own in paragraphs:
            with self._or_comment(own, ()):
                if any(u in cells and u and u.outer not in kept for u in map(self._unit_at, own)):
                    raise Unplaced("a whole table is more than its words")
                self._replace(own, ())

    def _insert(self, new: Sequence[NewParagraph], end: int, start: int) -> None:
        """Insert paragraphs between the text that has this `end` and that with this `start`."""
        if not any(each.words for each in new):
            return
        opener = replace(self._sent[min(end, len(self._sent) - 1)], text=BREAK, key=BREAK)
        words = [word for each in new for word in (opener, *each.words)][1:]
        trimmed = [NewParagraph(self._as_written(p), _trimmed(words)) for p, words in new]
        with self._or_comment(range(end, end), words):
            above = self._neighbour(range(end - 1, -1, -1))
            below = self._neighbour(range(start, len(self._sent)))
            hosts = [n for n in (above, below) if n]
            if self._in_note and not all(n.unit.indent for n in hosts):
                raise Unplaced("a note in the line holds one paragraph")
            self._result.proposals += list(insert_paragraphs(trimmed, above, below, self._write))

    def _as_written(self, paragraph: Paragraph) -> Paragraph:
        level = paragraph.level and max(paragraph.level + self._placer.deeper, 1)
        return replace(paragraph, level=level)

    def _write(self, words: Sequence[Word], unit: Unit) -> str:
        wording = self._placer.wording
        return wording.moved_heading(words) or wording.write(words, unit, frozenset())

    def _neighbour(self, indexes: range) -> Neighbour | None:
        """Return the nearest paragraph with words in one direction, if the chapters have it."""
        paragraph = None
        for index in indexes:
            word = self._sent[index]
            if self._in_note and word.key in (NOTE, END_OF_NOTE):
                break
            if word.in_note != self._in_note or word.key in (SPACE, BREAK):
                continue
            if word.paragraph is not (paragraph := paragraph or word.paragraph):
                break
            if unit := self._unit_at(index):
                return Neighbour(paragraph, unit)
        return None

    def _unit_at(self, index: int) -> Unit | None:
        word, place = self._sent[index], self._trace.places.get(index)
        is_own = word.in_note == self._in_note and word.key not in (SPACE, BREAK)
        return self._trace.signs[place].unit if is_own and place is not None else None

    def _split(self, old: range, new: Sequence[NewParagraph]) -> None:
        unit, (start, end), _ = self._locate(old, ())
        if self._in_note and not unit.indent:
            raise Unplaced("a note in the line holds one paragraph")
        text = unit.chapter.text
        head, *middle, tail = new
        for pair in unit.pairs if start == end else ():
            start = end = {pair.opener[1]: pair.opener[0], pair.closer[0]: pair.closer[1]}.get(
                end, end
            )
        if not _trimmed(head.words):
            start = max(len(text[:start].rstrip()), unit.body[0])
        while not _trimmed(tail.words) and text[end].isspace() and end < unit.body[1]:
            end += 1
        for pair in unit.pairs:
            start = min(start, pair.opener[0]) if pair.opener[1] == start else start
            end = max(end, pair.closer[1]) if pair.closer[0] == end else end
        signs = [edge for pair in unit.pairs for edge in pair[:2]] + unit.kept
        if any(start <= first and last <= end for first, last in signs):
            raise Unplaced("markup stands where the paragraph is split")
        host = Neighbour(self._sent[old.start - 1].paragraph, unit)
        written = self._write(head.words, unit).rstrip()
        for each in (*(each for each in middle if _trimmed(each.words)), tail):
            words = self._write(each.words, unit).lstrip()
            written += split_at(host, start, self._as_written(each.paragraph))
            written += words if each is tail else words.rstrip()
        own = [Proposal(unit.chapter, start, end, written), *guard_line(unit, start, end, written)]
        self._result.proposals += joined(own)

    def _join(self, old: Sequence[range], new: Sequence[Word]) -> None:
        ends = range(old[0].stop - 1, -1, -1), range(old[-1].start, len(self._sent))
        middle = (self._neighbour(own) for own in old[1:-1] if standing(self._sent, own))
        paragraphs = [self._neighbour(ends[0]), *middle, self._neighbour(ends[1])]
        if None in paragraphs:
            raise Unplaced(
                CONFLICT if self._trace.outdated & {*self._difference.old} else GENERATED
            )
        gaps = [join(a.unit, b.unit) for a, b in pairwise(filter(None, paragraphs))]
        for index, own in enumerate(old):
            self._replace(own, () if index else new)
        self._result.proposals = joined([*self._result.proposals, *gaps])

    def _locate(self, old: range, new: Sequence[Word]) -> tuple[Unit, Span, Sequence[Word]]:
        """Return where tokens are written, and what must be written in their place."""
        sent, trace = self._sent, self._trace
        if not trace.outdated.isdisjoint(old):
            raise Unplaced(CONFLICT)
        own = [i for i in old if sent[i].in_note == self._in_note and sent[i].state != DELETED]
        if not (places := {trace.places[i] for i in own if i in trace.places}):
            if any(sent[i].key != SPACE for i in own):
                raise Unplaced(GENERATED)
            return self._locate_point(old, new)
        unknown = (sent[i] for i in own if i not in trace.places)
        if any(word.whole or word.text.isalnum() or word.key == NOTE for word in unknown):
            raise Unplaced(GENERATED)
        first, last = min(places), max(places)
        unit, signs = trace.signs[first].unit, trace.signs[first : last + 1]
        if signs[-1].unit is not unit or not trace.added.isdisjoint(range(first, last)):
            raise Unplaced(CONFLICT)
        others = (
            (j, sign)
            for j, sign in enumerate(signs, first)
            if j not in places and sign.in_note == self._in_note and sign.text != SPACE
        )
        if any(j in self._placer.printed or sign.text.isalnum() for j, sign in others):
            raise Unplaced("other words stand between these in the chapter")
        if unit.shape is Shape.FIXED:
            raise Unplaced("no mark can stand in code, or in a setting on one line")
        if any(sign.text == PICTURE for sign in signs):
            raise Unplaced("a figure is more than its words")
        # A note style prints the mark without the space that is typed before the marker.
        is_apart = trace.signs[first - 1].text == SPACE and first - 1 not in self._placer.printed
        start = trace.signs[first - (is_apart and signs[0].text == OBJECT and not new)].start
        return unit, (start, signs[-1].end), new

    def _locate_point(self, old: range, new: Sequence[Word]) -> tuple[Unit, Span, Sequence[Word]]:
        sent, signs, places = self._sent, self._trace.signs, self._trace.places
        left, right = old.start - 1, old.stop
        while sent[left].state == DELETED and left > 0:
            left -= 1
        is_first = sent[left].key == NOTE or self._is_break(sent[left])
        is_last = right == len(sent) or sent[right].key in (BREAK, END_OF_NOTE)
        is_traced = left in places or left in self._trace.outdated
        if is_last and sent[left].key == "." and not is_traced:
            left, new = left - 1, [sent[left], *new]  # the build has closed a note's sentence
        # A stop and a note's mark may have changed places.
        behind = [i for i in range(left, max(left - _NEAR * 20, -1), -1) if i in places]
        behind = [places[i] for i in behind if sent[i].in_note == self._in_note][:3]
        if right in places and not is_last and (is_first or sent[left].key == SPACE):
            sign, at = signs[places[right]], signs[places[right]].start
        elif left in places and not is_first:
            near = (j for j in behind if signs[j].unit is signs[places[left]].unit)
            sign = signs[max(near, default=places[left])]
            at = sign.end
        elif right in places and not is_last:
            sign, at = signs[places[right]], signs[places[right]].start
        elif (
            is_first and is_last and left in places and signs[places[left]].unit.shape is Shape.CELL
        ):
            sign = signs[places[left]]
            at = min(sign.end + 1, sign.unit.body[1])
        else:
            raise Unplaced(CONFLICT if {left, right} & self._trace.outdated else GENERATED)
        if sign.unit.shape is Shape.FIXED or sign.text == PICTURE:
            raise Unplaced("no mark can stand in code, or in a setting on one line")
        return sign.unit, (at, at), new


def _trimmed(words: Sequence[Word]) -> Sequence[Word]:
    own = [index for index, word in enumerate(words) if word.key != SPACE]
    return words[own[0] : own[-1] + 1] if own else []

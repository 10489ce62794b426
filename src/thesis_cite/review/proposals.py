"""A change to some words of a chapter, made so that the markup around them stays whole."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from thesis_cite.core.regex import regex
from thesis_cite.markdown.edits import Edit
from thesis_cite.markdown.review_marks import Change, find_review_marks
from thesis_cite.markdown.syntax import Syntax
from thesis_cite.markdown.verbatim import Span, uncovered
from thesis_cite.review.source_text import Pair, Unit
from thesis_cite.review.tokens import NOTE, SPACE
from thesis_cite.review.word_text import Word

#: The sign that would make a list, a heading or a definition of a line.
OPENS_BLOCK = regex(r"\(?(?:\d+|[a-zA-Z]|[ivxlcdm]+|[IVXLCDM]+)([.)])(?!\S)|([-+#:])(?![^\s#])")


class Unplaced(Exception):
    """Says why a change cannot be a mark. It continues "This is a comment, since …"."""


CONFLICT = "you have changed the same words since"
GENERATED = "the build writes these words, from a marker or a setting"


@dataclass(frozen=True)
class Proposal:
    chapter: Syntax
    start: int
    end: int
    new: str = ""
    lead: str = ""
    tail: str = ""
    """These two stand outside the mark: what makes a block of a new paragraph, and its gap."""
    is_block: bool = False

    def edit(self) -> Edit:
        old = self.chapter.text[self.start : self.end]
        deleted, inserted = f"{{--{old}--}}" * bool(old), f"{{++{self.new}++}}" * bool(self.new)
        # `{--}` is no mark.
        is_pair = old and (self.new or old.startswith(("}", "-}"))) and "~>" not in old
        mark = f"{{~~{old}~>{self.new}~~}}" if is_pair else deleted + inserted
        return Edit(self.start, self.end, self.lead + mark + self.tail)

    def is_readable(self) -> bool:
        """Tell whether the mark would be read as it is meant, whatever signs its words have."""
        text = replace(self, lead="", tail="").edit().text
        changes = [mark for mark in find_review_marks(text) if isinstance(mark, Change)]
        old = "".join(text[slice(*change.old)] for change in changes)
        new = "".join(text[slice(*change.new)] for change in changes)
        return (old, new) == (self.chapter.text[self.start : self.end], self.new)


#: Writes tokens as markdown, given the looks that the markup around them has already.
Write = Callable[[Sequence[Word], frozenset[str]], str]


def propose(unit: Unit, span: Span, new: Sequence[Word], write: Write) -> list[Proposal]:
    """Return the marks that put new tokens in place of a span."""
    text, (start, end) = unit.chapter.text, _outside_changes(unit.chapter, span)
    replaces = start < end

    def fits(pair: Pair, word: Word | None) -> bool:
        if word is None or word.key == SPACE:
            return False
        return {*pair.look.split()} <= word.look if pair.look else replaces

    first, last = (new[0], new[-1]) if new else (None, None)
    kept, at, before, after = list(unit.kept), None, "", ""
    # The span with the markup at its edges. New words go outside markup that they do not share.
    left, right = start, end
    for pair in unit.pairs:
        content = pair.opener[1], pair.closer[0]
        opens, closes = (left <= edge <= right for edge in content)
        if opens and closes and replaces:
            if content == (left, right) and fits(pair, first) and fits(pair, last):
                break
            start, end = min(start, pair.opener[0]), max(end, pair.closer[1])
            left, right = min(left, start), max(right, end)
        elif opens and not (content[0] == right and replaces):
            kept.append(pair.opener)
            left = min(left, pair.opener[0])
            if not (fits(pair, first) and (content[0] <= start or fits(pair, last))):
                at = pair.opener[0]
                if replaces and (space := re.compile(r"\s[\s>]*").match(text, end)):
                    end, right, after = space.end(), space.end(), " "
        elif closes and not (content[1] == left and replaces):
            kept.append(pair.closer)
            right = max(right, pair.closer[1])
            if fits(pair, last) and (end <= content[1] or fits(pair, first)):
                at = content[1] if at is None else at
            else:
                at = pair.closer[1]
                if replaces and text[start - 1].isspace():
                    start = left = len(text[:start].rstrip())
                    before = " "
        elif opens or closes:
            kept.append(pair.opener if opens else pair.closer)
            if opens and not fits(pair, last):
                at = pair.opener[0]
    at = end if at is None else at
    around = (pair for pair in unit.pairs if pair.opener[1] <= at <= pair.closer[0])
    written = write(new, frozenset(look for pair in around for look in pair.look.split()))
    written = before * (written[:1] != " ") + written
    written += after * (written[-1:] != " ")
    if replaces and new and new[0].key == NOTE and text[start - 1].isspace():
        written = written.lstrip()
    pieces = [Proposal(unit.chapter, *piece) for piece in uncovered(kept, start, end)]
    pieces += [Proposal(unit.chapter, at, at, _fitted(text, at, end, written))] * bool(written)
    _refuse_lost_key(text, start, end, written)
    return joined([*pieces, *guard_line(unit, start, end, written)])


def joined(proposals: Iterable[Proposal]) -> list[Proposal]:
    """Make one mark of those that touch."""
    result: list[Proposal] = []
    for each in sorted(proposals, key=lambda each: (each.start, each.end)):
        last = result[-1] if result else None
        is_inline = last and not (last.is_block or each.is_block)
        if last and is_inline and last.chapter is each.chapter and last.end == each.start:
            result[-1] = replace(last, end=each.end, new=last.new + each.new)
        else:
            result.append(each)
    return result


def changes_in(chapter: Syntax, start: int, end: int) -> list[Change]:
    return [mark for mark in chapter.marks_in(start, end) if isinstance(mark, Change)]


def _outside_changes(chapter: Syntax, span: Span) -> Span:
    """Marks cannot stand in each other, so an insertion at the edge of one goes beside it."""
    for change in changes_in(chapter, *span):
        if span[0] == span[1] and span[0] in (change.start + 3, change.end - 3):
            edge = change.start if span[0] == change.start + 3 else change.end
            return edge, edge
        raise Unplaced("another change to these words is still open")
    return span


def _fitted(text: str, at: int, end: int, written: str) -> str:
    """Escape what would become markup together with the text beside it."""
    if written[:1] in ("(", ":") and text.endswith("]", 0, at):
        written = f"\\{written}"
    return f"{written[:-1]}\\!" if written[-1:] == "!" and text[end : end + 1] == "[" else written


def _refuse_lost_key(text: str, start: int, end: int, written: str) -> None:
    """A key that touches a word is another key, or none."""
    before = text[max(start - 80, 0) : start]
    ends_key = re.search(r"(?<![\w\\])@[\w:.-]*\w\Z", before)
    if ends_key and re.match(r"[:./-]?\w", written + text[end : end + 2]):
        raise Unplaced("it would run a word into a citation's key")
    if text.startswith("@", end) and (before + written)[-1:].isalnum():
        raise Unplaced("it would run a word into a citation's key")


def guard_line(unit: Unit, start: int, end: int, written: str) -> list[Proposal]:
    """Escape the writer's sign that a change brings to the start of a line, as in "3. Mai"."""
    text = unit.chapter.text
    line = text[max(text.rfind("\n", 0, start) + 1, unit.body[0]) : start].lstrip(" \t>")
    head = (line + written).rpartition("\n")[2].lstrip(" \t>" * ("\n" in written or not line))
    rest = end + (0 if head else len(text[end : end + 9]) - len(text[end : end + 9].lstrip(" ")))
    found = OPENS_BLOCK.match(head + text[rest : rest + 12])
    if not found or (at := found.start(found.lastindex or 0) - len(head)) < 0:
        return []
    if not (written or start < end) or OPENS_BLOCK.match(line + text[start : start + 12]):
        return []
    return [Proposal(unit.chapter, rest + at, rest + at + 1, f"\\{text[rest + at]}")]

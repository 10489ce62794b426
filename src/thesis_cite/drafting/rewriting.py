"""`edit` and `polish`: new words around the same citations, which the model sees as tokens."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel
from rapidfuzz import fuzz

from thesis_cite.core.diagnostics import Place, ThesisCiteError, UsageError, shorten
from thesis_cite.core.progress import Progress, in_threads
from thesis_cite.core.regex import regex
from thesis_cite.core.text import Range, TextFile
from thesis_cite.drafting import guard
from thesis_cite.drafting.author import Author
from thesis_cite.drafting.chapters import stage_evidence
from thesis_cite.drafting.guard import as_paragraph, new_names
from thesis_cite.drafting.judging import JudgedSentences
from thesis_cite.drafting.numbers import OWN_COUNTS, figures, new_numbers
from thesis_cite.markdown.blocks import BlockKind, headings
from thesis_cite.markdown.edits import Edit, apply_edits
from thesis_cite.markdown.patterns import MISSING
from thesis_cite.markdown.prose import INLINE_NOTE, count_words, plain, quotations
from thesis_cite.markdown.review_marks import Change
from thesis_cite.markdown.syntax import Syntax, prose_of, scan
from thesis_cite.markdown.verbatim import LIST_MARKER, Span
from thesis_cite.project.loading import Project
from thesis_cite.project.versions import Changeset
from thesis_cite.services.environment import BadAnswer
from thesis_cite.sources.evidence.record import Evidence
from thesis_cite.sources.reading import ReadingOrder

MAX_EDITED_WORDS = 1500

_TOKEN = regex(r"⟦(\d+)⟧")
_OWN_LINE = regex(r"(?m)^[ \t>]*⟦(\d+)⟧[ \t]*$")
# What the scanner does not report: remarks, links, attributes, tags, addresses and TeX commands.
_OTHER_MARKUP = regex(
    r"\[(?:MISSING|VERIFY)[^\]]*\]"
    r"|!?\[(?:[^\[\]]|\[[^\[\]]*\])*\](?:\((?:[^()]|\([^()]*\))*\)|\[[^\[\]]*\]|(?=\{))(?:\{[^{}]*\})?"
    r"|\{[#.][^{}]*\}|</?[A-Za-z][^<>]*>|https?://[^\s<>]*[^\s<>.,;)]|\\[A-Za-z]+(?:\{[^{}]*\})*|⟦|⟧"
)
_RAW_BLOCK = regex(r"\$\$|\\[A-Za-z]|</?[A-Za-z]+[\w-]*(?:\s[^<>]*=|/?>)")
_MARKUP = regex(r"\\.|[`{}\[\]<>$^~|@\\]|&#?\w+;")
# A citation has moved if another sentence of the old text fits its new one this much better.
_MOVED = 15
_CONTEXT_TO_EDIT, _CONTEXT_TO_POLISH = 1200, 300
_FEWEST_WORDS = 12
# Of a paragraph's words. Outside these bounds, polishing has dropped or added a thought.
_SHORTEST, _LONGEST = 0.75, 1.4
# Wrapping anew would spoil a figure, a forced break, or lines that the writer set out by hand.
_SET_BY_HAND = regex(
    rf"(?m)\A(?:\s|\[[^\]]*\]:|!\[)|^ *(?:{LIST_MARKER.pattern}|[:|~#]|[-=:|+ ]{{3,}}$)|(?:  |\\)$"
)
_WHOLE = regex(r"(\*{1,3}|(?<!\w)_{1,3})(?=\S)(?:[^\n]|\n(?!\n)){1,500}?(?<=\S)\1|\w+|\\.")
_AT_ONCE = 4


class Protected(NamedTuple):
    """A span that the model sees as one token."""

    start: int
    end: int
    cites: bool = False
    is_code_block: bool = False


@dataclass(frozen=True)
class Masked:
    """A passage with numbered tokens in place of all that must not change."""

    text: str
    kept: dict[str, str]
    """What each token stands for, by its number."""
    citing: set[str]
    """The tokens that hold a citation or a note."""
    blocks: set[str]
    """The tokens, such as fenced code, that would mean something else within a line."""

    def restore(self, answer: str) -> str:
        """Put the tokens' text back, and escape signs of markup that the passage did not have."""
        had = set(_MARKUP.findall(self.text))
        escaped = _MARKUP.sub(lambda m: m[0] if m[0] in had else _escape(m[0]), self._tidy(answer))
        return self._filled(escaped)

    def complaint(self, answer: str, allowed: str | None = None) -> str | None:
        """Say why an answer is refused, if it is. It may take new facts only from `allowed`."""
        answer = self._tidy(answer)
        before, after = (Counter(_TOKEN.findall(text)) for text in (self.text, answer))
        if before != after or re.search("[⟦⟧]", _TOKEN.sub("", answer)):
            return "a citation, a note or another token is lost, repeated or new"
        old, new = (_TOKEN.sub(" ", text) for text in (self.text, answer))
        if added := Counter(guard.lookalikes(new)) - Counter(guard.lookalikes(old)):
            return f"it adds a citation or a link: {next(iter(added))}"
        if Counter(guard.lookalikes(old)) - Counter(guard.lookalikes(new)):
            return "a typed citation is lost or changed"
        if names := new_names(new, f"{old} {allowed or ''}"):
            return f"it adds the name {names[0]}"
        if not count_words(new):
            return "it has no text"
        if not self.blocks <= set(_OWN_LINE.findall(answer)):
            return "a token that had a line to itself is joined to other text"
        if numbers := new_numbers(new, f"{old} {allowed or ''}", spelled_from=OWN_COUNTS):
            return f"it adds or changes the number {shorten(numbers[0])}"
        exact = [("number", figures)] * (allowed is None)
        for name, parts in (*exact, ("quotation", _quoted)):
            had, has = Counter(parts(old)), Counter(parts(new))
            if added_parts := has.keys() - had.keys() - set(parts(allowed or "")):
                return f"it adds or changes the {name} {shorten(min(added_parts))}"
            if allowed is None and had != has:
                return f"it drops or repeats the {name} {shorten(min((had - has) + (has - had)))}"
        if _structure(self.restore(answer)) != _structure(self._filled(self.text)):
            return "it changes what a token means, or adds markup such as a link or a comment"
        return self._moved(answer) or self._swapped(answer)

    def _tidy(self, answer: str) -> str:
        """Clean an answer. Indents stay, as do breaks and special spaces if the passage has any."""
        keep = "".join(sign for sign in set(self.text) if not sign.isascii())
        has_breaks = "  \n" in self.text

        def tidied(line: re.Match[str]) -> str:
            return guard.one_line(line[0], keep) + "  " * (has_breaks and line[0].endswith("  "))

        return re.sub(r"\S.*", tidied, answer.strip().replace("\r", ""))

    def _filled(self, text: str) -> str:
        return _TOKEN.sub(lambda token: self.kept[token[1]], text)

    @cached_property
    def _sentences(self) -> list[str]:
        return list(_sentences(self.text))

    def _moved(self, answer: str) -> str | None:
        for sentence in _sentences(answer):
            for token in _TOKEN.finditer(sentence):
                if token[1] not in self.citing:
                    continue
                own = next((old for old in self._sentences if token[0] in old), "")
                best = max(_likeness(old, sentence) for old in self._sentences)
                keeps_quotes = set(_quoted(own)) & set(_quoted(answer)) <= set(_quoted(sentence))
                if _likeness(own, sentence) < best - _MOVED or not keeps_quotes:
                    return f"the citation {token[0]} has moved to another statement"
        return None

    def _swapped(self, answer: str) -> str | None:
        """Complain if two citations of one sentence have changed clauses."""
        old, new = dict(self._clauses(self.text)), dict(self._clauses(answer))
        for token, other in permutations(old.keys() & new.keys(), 2):
            own, now = old[token], new[token]
            is_rival = (
                old[other] != own and _likeness(old[other], now) > _likeness(own, now) + _MOVED
            )
            has_left = _likeness(own, new[other]) > _likeness(own, now) + _MOVED
            lost = _facts(own) - _facts(now) - _facts(old[other])
            if (is_rival and has_left) or lost & _facts(new[other]):
                return "a citation has moved to another statement"
        return None

    def _clauses(self, text: str) -> Iterator[tuple[str, str]]:
        """Yield each citing token with the words before it, or behind it if it is the subject."""
        for sentence in _sentences(text):
            parts, clause = _TOKEN.split(sentence), ""
            has_ended = False
            for before, number, after in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
                if has_ended and count_words(before):
                    clause, has_ended = "", False
                clause += before
                if number in self.citing:
                    has_ended = True
                    yield number, after if self.kept[number].startswith("@") else clause


def quoted_spans(chapter: Syntax, text: str) -> Iterator[Span]:
    """Yield the block quotes and the other quotations in `text`, a blanked copy of a chapter."""
    for block in ReadingOrder(chapter).blocks:
        is_block = block.kind is BlockKind.QUOTATION
        yield from [block.span] if is_block else quotations(text, *block.span)


def protected(chapter: Syntax) -> list[Protected]:
    """Return the spans that a model must not change, in order and without overlaps."""
    spans, notes, prose = chapter.spans, chapter.notes, chapter.prose
    marks = [*notes.marks, *(mark for mark, _ in notes.nested)]
    citing = [(each.start, each.end) for each in chapter.markers]
    citing += ((mark.start, mark.end) for mark in marks)
    citing += ((note.mark.start, note.body_start) for note in notes.definitions)
    citing += (m.span() for pattern in (MISSING, INLINE_NOTE) for m in pattern.finditer(prose))
    code = [*spans.indented, *((fence.start, fence.end) for fence in spans.fences)]
    others = [*spans.code, *spans.comments, *spans.raw]
    others += ((mark.start, mark.end) for mark in chapter.review if isinstance(mark, Change))
    others += (match.span() for match in _OTHER_MARKUP.finditer(prose))
    found = [Protected(*span, cites=True) for span in citing]
    found += (Protected(*span, is_code_block=True) for span in code)
    merged: list[Protected] = []
    for span in sorted([*found, *(Protected(*span) for span in others)]):
        if merged and span.start < (last := merged[-1]).end:
            flags = last.cites or span.cites, last.is_code_block or span.is_code_block
            merged[-1] = Protected(last.start, max(last.end, span.end), *flags)
        else:
            merged.append(span)
    return merged


def mask(text: str, spans: Sequence[Protected], start: int, end: int) -> Masked:
    inside = (span for span in spans if start <= span.start and span.end <= end)
    tokens = {str(number): span for number, span in enumerate(inside, 1)}
    edits = (Edit(s.start, s.end, f"⟦{n}⟧") for n, s in tokens.items())
    shown = apply_edits(text, edits, start, end)
    kept = {number: text[span.start : span.end] for number, span in tokens.items()}
    citing = {number for number, span in tokens.items() if span.cites}
    alone = _OWN_LINE.findall(shown)
    blocks = {n for n in alone if tokens[n].is_code_block or _RAW_BLOCK.match(kept[n])}
    return Masked(shown, kept, citing, blocks)


def _escape(sign: str) -> str:
    is_escaped = sign.startswith("\\") and len(sign) == 2 and not sign[1].isalnum()
    return sign if is_escaped else f"\\{sign}"


def _structure(text: str) -> object:
    """Return all that the scanner finds besides words, to show that no token changed its role."""
    if (chapter := _scan(text)).faults:
        return None
    markers = [
        (c.key, c.prefix, c.suffix, text.endswith("\\", 0, marker.start))
        for marker in chapter.markers
        for c in marker.citations
    ]
    kept = sorted(text[span.start : span.end] for span in protected(chapter))
    return kept, sorted(markers), len(chapter.notes.definitions), text.count("<!--")


def _layout(chapter: Syntax) -> Counter[str]:
    """Count a chapter's faults, code blocks, tables, rules, metadata and headings' underlines."""
    fixed = (BlockKind.CODE, BlockKind.TABLE, BlockKind.MARKUP)
    parts = [block.range.text for block in chapter.blocks if block.kind in fixed]
    parts += (line for h in headings(chapter.blocks) for line in h.range.text.split("\n")[1:])
    return Counter([*parts, *(fault.message for fault in chapter.faults)])


def _scan(text: str) -> Syntax:
    return scan(TextFile(Path(), text))


def _facts(clause: str) -> set[str]:
    return {*figures(clause), *_quoted(clause)}


def _quoted(text: str) -> list[str]:
    bare = _TOKEN.sub("", text)
    quotes = (bare[start:end] for start, end in quoted_spans(_scan(bare), bare))
    return [plain(q if q.lstrip()[0] == ">" else q[1:-1]).rstrip("., ") for q in quotes]


def _sentences(text: str) -> Iterator[str]:
    blanked = _TOKEN.sub(lambda token: "\0" * len(token[0]), text)
    order = ReadingOrder(_scan(blanked))
    arranged = order.arrange(text)
    return (arranged[start:end] for start, end in order.sentences(order.arrange(blanked)))


def _likeness(one: str, other: str) -> float:
    words = (" ".join(re.findall(r"[^\W\d]{3,}", text.lower())) for text in (one, other))
    return fuzz.token_set_ratio(*words)


#: Where a paragraph is, what the model sees of it, and the text around it.
_Paragraph = tuple[Range, Masked, dict[str, str]]


class Rewritten(BaseModel):
    text: str


@dataclass
class Polished:
    changes: Changeset = field(default_factory=Changeset)
    changed: int = 0
    #: Paragraphs that stay as they were, each with what was wrong with the model's version.
    kept: list[tuple[Place, str]] = field(default_factory=list)

    def summary(self) -> str:
        return f"Paragraphs changed: {self.changed}. Changes refused: {len(self.kept)}."


def whole_span(chapter: Syntax, start: int, end: int) -> Span:
    """Trim a span's spaces, and widen it so that it cuts no word or markup in two."""
    wholes = (match.span() for match in _WHOLE.finditer(chapter.prose))
    for first, last in [*wholes, *(span[:2] for span in protected(chapter))]:
        start, end = first if first < start < last else start, last if first < end < last else end
    text = chapter.text[start:end]
    return start + len(text) - len(text.lstrip()), start + len(text.rstrip())


def edit(chapter: Syntax, span: Span, instruction: str, author: Author) -> str:
    """Return the new text for a `whole_span`. Raises BadAnswer if the model's is refused."""
    start, end = span
    masked = mask(chapter.text, protected(chapter), start, end)
    if not 0 < count_words(masked.text) <= MAX_EDITED_WORDS:
        hint = f"Choose up to {MAX_EDITED_WORDS} words."
        raise UsageError("the passage is empty or too long", hint)
    rigid = [(block.start, block.end) for block in chapter.metadata]
    rigid += (block.span for block in chapter.blocks if block.kind is BlockKind.TABLE)
    if any(first < end and start < last for first, last in rigid):
        raise UsageError("the passage touches metadata or an aligned table", "Edit it by hand.")
    if any(a < edge < b for a, b in quoted_spans(chapter, chapter.prose) for edge in span):
        raise UsageError("the passage is a part of a quotation", "Choose all of it, or none.")
    if not instruction.strip():
        raise UsageError("the instruction is empty", "Say what should change.")

    def complaint(answer: Rewritten) -> str | None:
        if fault := masked.complaint(answer.text, allowed=instruction):
            return fault
        edited = apply_edits(chapter.text, [Edit(*span, masked.restore(answer.text))])
        is_added = _layout(_scan(edited)) - _layout(chapter)
        return "it adds a rule, a fence or metadata" if is_added else None

    around = _surroundings(chapter, prose_of(chapter), span, _CONTEXT_TO_EDIT)
    data = {"request": instruction, "passage": masked.text} | around
    with author.attempt():
        answer = author.ask("edit", data, Rewritten, complaint, limits={"text": None})
    return masked.restore(answer.text)


def polish(
    project: Project, chapters: Sequence[Syntax], author: Author, progress: Progress
) -> Polished:
    """Polish each plain paragraph. A failure is raised once the answers under way are in."""
    failures: list[ThesisCiteError] = []
    judged = JudgedSentences.of(project, chapters, author)
    evidence: dict[Range, list[Evidence]] = {}

    def improve(paragraph: _Paragraph) -> str | BadAnswer:
        old, masked, surroundings = paragraph
        try:
            if failures:
                return ""
            new = _polished(masked, surroundings, author)
            evidence[old] = judged.carry_over(old.text, new)
            return new
        except BadAnswer as error:
            return error
        except ThesisCiteError as error:  # the other threads' answers are paid for already
            failures.append(error)
            return ""

    paragraphs = [paragraph for chapter in chapters for paragraph in _paragraphs(chapter)]
    result, edits = Polished(), {chapter.file: list[Edit]() for chapter in chapters}
    answers = in_threads(improve, paragraphs, _AT_ONCE, progress, "Polishing")
    if failures:
        raise failures[0]
    for (old, _, _), answer in zip(paragraphs, answers, strict=True):
        if isinstance(answer, BadAnswer):
            result.kept.append((old.place, answer.message))
        elif answer.split() != old.text.split():
            edits[old.file].append(Edit(old.start, old.end, answer))
            result.changed += 1
    for file, listed in edits.items():
        result.changes.rewrite(file, apply_edits(file.text, listed))
    stage_evidence(
        project, result.changes, [row for old, *_ in paragraphs for row in evidence.get(old, ())]
    )
    return result


def _paragraphs(chapter: Syntax) -> Iterator[_Paragraph]:
    """Yield the plain paragraphs that can be wrapped anew, and are neither too short nor long."""
    spans, prose = protected(chapter), prose_of(chapter)
    for block in (block for block in chapter.blocks if block.kind is BlockKind.PARAGRAPH):
        text = prose[slice(*block.span)]
        is_plain = not _SET_BY_HAND.search(text.replace("\t", " "))
        is_plain &= not chapter.marks_in(*block.span)
        is_cut = any(span.start < edge < span.end for span in spans for edge in block.span)
        words = count_words(plain(text))
        if is_plain and not is_cut and _FEWEST_WORDS <= words <= MAX_EDITED_WORDS:
            masked = mask(chapter.text, spans, *block.span)
            if not masked.blocks:
                yield (
                    block.range,
                    masked,
                    _surroundings(chapter, prose, block.span, _CONTEXT_TO_POLISH),
                )


def _polished(masked: Masked, surroundings: dict[str, str], author: Author) -> str:
    longest = 2 * len(masked.text)

    def complaint(answer: Rewritten) -> str | None:
        is_alike = _SHORTEST <= count_words(answer.text) / count_words(masked.text) <= _LONGEST
        is_alike &= len(answer.text) < longest
        return masked.complaint(" ".join(answer.text.split("\n"))) or (
            None if is_alike else "its length is far from the paragraph's"
        )

    data = {"paragraph": " ".join(masked.text.split("\n"))} | surroundings
    answer = author.ask("polish", data, Rewritten, complaint, limits={"text": longest})
    line = " ".join(answer.text.split("\n"))
    lines = masked.text.split("\n")
    # A paragraph that was wrapped is wrapped again.
    width = max(60, *map(len, lines)) if len(lines) > 1 else len(line) + 1
    wrapped = textwrap.wrap(line, width, break_long_words=False, break_on_hyphens=False)
    return "\n".join(as_paragraph(masked.restore(each)) for each in wrapped)


def _surroundings(chapter: Syntax, prose: str, span: Span, room: int) -> dict[str, str]:
    above = [heading for heading in headings(chapter.blocks) if heading.range.start < span[0]]
    return {
        "section": plain(prose[slice(*above[-1].body)]) if above else "",
        "before": plain(prose[max(0, span[0] - room) : span[0]]),
        "after": plain(prose[span[1] : span[1] + room // 2]),
    }

"""`edit` and `polish`: new words around the same citations, which the model sees as tokens."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import permutations

from pydantic import BaseModel
from rapidfuzz import fuzz

from thesis_cite.core.diagnostics import InputError, Place, ThesisCiteError, UsageError, shorten
from thesis_cite.core.progress import Progress, in_threads
from thesis_cite.core.text import TextFile
from thesis_cite.drafting import guard
from thesis_cite.drafting.author import Author
from thesis_cite.drafting.guard import as_paragraph, new_names
from thesis_cite.markdown.blocks import BlockKind, headings
from thesis_cite.markdown.edits import Edit, apply_edits
from thesis_cite.markdown.patterns import ANY_MARK, MISSING
from thesis_cite.markdown.prose import blocks, count_words, plain, quotations, sentences
from thesis_cite.markdown.syntax import Syntax, prose_of, scan
from thesis_cite.markdown.verbatim import LIST_MARKER, Span
from thesis_cite.project.versions import Changeset
from thesis_cite.services.environment import BadAnswer

_TOKEN = re.compile(r"⟦(\d+)⟧")
_OWN_LINE = re.compile(r"(?m)^[ \t>]*⟦(\d+)⟧[ \t]*$")
_KEPT = re.compile(
    rf"{MISSING.pattern}|{ANY_MARK}:?|\^\[(?:[^\[\]]|\[[^\[\]]*\])*\]|\[(?:MISSING|VERIFY)[^\]]*\]"
    r"|!?\[(?:[^\[\]]|\[[^\[\]]*\])*\](?:\((?:[^()]|\([^()]*\))*\)|\[[^\[\]]*\]|(?=\{))(?:\{[^{}]*\})?"
    r"|\{[#.][^{}]*\}|</?[A-Za-z][^<>]*>|https?://[^\s<>]*[^\s<>.,;)]|\\[A-Za-z]+(?:\{[^{}]*\})*|⟦|⟧"
)
_BLOCK = re.compile(r"```|~~~|[ \t>]|\$\$|\\[A-Za-z]|</?(?!cite_)[A-Za-z]+[\w-]*(?:\s[^<>]*=|/?>)")
_MARKUP = re.compile(r"\\.|[`{}\[\]<>$^~|@\\]|&#?\w+;")
_CITES = re.compile(r"cite_|@|\[\^|\^\[")
# A citation has moved if another sentence of the old text fits its new one this much better.
_MOVED = 15


@dataclass(frozen=True)
class Shielded:
    text: str
    kept: tuple[str, ...]

    def restore(self, answer: str) -> str:
        """Signs of markup that the passage did not have are escaped, so that they print."""
        had = set(_MARKUP.findall(self.text))
        escaped = _MARKUP.sub(lambda m: m[0] if m[0] in had else _escape(m[0]), self._tidy(answer))
        return self._filled(escaped)

    def complaint(self, answer: str, allowed: str | None = None) -> str | None:
        """`allowed` is text from which an edit may take numbers and quotes. Polishing has none."""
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
        numbers = guard.figures if allowed is None else guard.numbers
        for name, parts in (("number", numbers), ("quotation", _quoted)):
            had, has = Counter(parts(old)), Counter(parts(new))
            if added_parts := has.keys() - had.keys() - set(parts(allowed or "")):
                return f"it adds or changes the {name} {shorten(min(added_parts))}"
            if allowed is None and had != has:
                return f"it drops or repeats the {name} {shorten(min((had - has) + (has - had)))}"
        if _structure(self.restore(answer)) != _structure(self._filled(self.text)):
            return "it changes what a token means, or adds markup such as a link or a comment"
        return self._moved(answer) or self._swapped(answer)

    @property
    def blocks(self) -> set[str]:
        """Tokens such as fenced code, which mean something else within a line."""
        alone = _OWN_LINE.findall(self.text)
        return {number for number in alone if _BLOCK.match(self.kept[int(number) - 1])}

    def _tidy(self, answer: str) -> str:
        """Indents stay, and so do breaks, special spaces and joiners if the writer has such."""
        keep = "".join(sign for sign in set(self.text) if not sign.isascii())
        has_breaks = "  \n" in self.text

        def tidied(line: re.Match[str]) -> str:
            return guard.one_line(line[0], keep) + "  " * (has_breaks and line[0].endswith("  "))

        return re.sub(r"\S.*", tidied, answer.strip().replace("\r", ""))

    def _filled(self, text: str) -> str:
        return _TOKEN.sub(lambda token: self.kept[int(token[1]) - 1], text)

    @cached_property
    def _sentences(self) -> list[str]:
        return list(_sentences(self.text))

    def _moved(self, answer: str) -> str | None:
        for sentence in _sentences(answer):
            for token in _TOKEN.finditer(sentence):
                if not _CITES.search(self.kept[int(token[1]) - 1]):
                    continue
                own = next((old for old in self._sentences if token[0] in old), "")
                best = max(_likeness(old, sentence) for old in self._sentences)
                keeps_quotes = set(_quoted(own)) & set(_quoted(answer)) <= set(_quoted(sentence))
                if _likeness(own, sentence) < best - _MOVED or not keeps_quotes:
                    return f"the citation {token[0]} has moved to another statement"
        return None

    def _swapped(self, answer: str) -> str | None:
        """Within a sentence, a citation belongs to the words since the one before it."""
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
        """A citation that is its clause's subject has its words behind it."""
        for sentence in _sentences(text):
            parts, clause = _TOKEN.split(sentence), ""
            has_ended = False
            for before, number, after in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
                if has_ended and count_words(before):
                    clause, has_ended = "", False
                clause += before
                if _CITES.search(kept := self.kept[int(number) - 1]):
                    has_ended = True
                    yield number, after if kept.startswith("@") else clause


def quoted_spans(text: str) -> Iterator[Span]:
    """Quotations with their marks, and block quotes."""
    for start, end in blocks(text):
        is_block = text[start:end].lstrip().startswith(">")
        yield from [(start, end)] if is_block else quotations(text, start, end)


def protected(chapter: Syntax) -> list[Span]:
    """In order, and none inside another."""
    spans = [*chapter.spans.code, *chapter.spans.comments, *chapter.spans.raw]
    spans += ((marker.start, marker.end) for marker in chapter.markers)
    spans += (match.span() for match in _KEPT.finditer(chapter.prose))
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            start, end = merged[-1][0], max(end, merged.pop()[1])
        merged.append((start, end))
    return merged


def shield(text: str, spans: list[Span], start: int, end: int) -> Shielded:
    parts, kept = [], []
    for first, last in (span for span in spans if start <= span[0] and span[1] <= end):
        kept.append(text[first:last])
        parts += [text[start:first], f"⟦{len(kept)}⟧"]
        start = last
    return Shielded("".join([*parts, text[start:end]]), tuple(kept))


def _escape(sign: str) -> str:
    is_escaped = sign.startswith("\\") and len(sign) == 2 and not sign[1].isalnum()
    return sign if is_escaped else f"\\{sign}"


def _structure(text: str) -> object:
    """All that the scanner finds besides words: a token means nothing in code or in a comment."""
    try:
        chapter = scan(TextFile.of(text, "<passage>")).checked()
    except InputError:
        return None
    markers = [
        (c.key, c.prefix, c.suffix, text.endswith("\\", 0, marker.start))
        for marker in chapter.markers
        for c in marker.citations
    ]
    kept = sorted(text[start:end] for start, end in protected(chapter))
    return kept, sorted(markers), len(chapter.notes.definitions), text.count("<!--")


def _facts(clause: str) -> set[str]:
    return {*guard.numbers(clause), *_quoted(clause)}


def _quoted(text: str) -> list[str]:
    bare = _TOKEN.sub("", text)
    quotes = (bare[start:end] for start, end in quoted_spans(bare))
    return [plain(q if q.lstrip()[0] == ">" else q[1:-1]).rstrip("., ") for q in quotes]


def _sentences(text: str) -> Iterator[str]:
    blanked = _TOKEN.sub(lambda token: "\0" * len(token[0]), text)
    for start, end in blocks(blanked):
        spans = sentences(blanked, start, end, list(quotations(blanked, start, end)))
        yield from (text[first:last] for first, last in spans)


def _likeness(one: str, other: str) -> float:
    words = (" ".join(re.findall(r"[^\W\d]{3,}", text.lower())) for text in (one, other))
    return fuzz.token_set_ratio(*words)


MAX_EDITED_WORDS = 1500

_CONTEXT = 1200
_FEWEST_WORDS = 12
# Of a paragraph's words. Outside these bounds, polishing has dropped or added a thought.
_SHORTEST, _LONGEST = 0.75, 1.4
# Wrapping anew would spoil a figure, a forced break, or lines that the writer set out by hand.
_SET_BY_HAND = re.compile(
    rf"(?m)\A(?:\s|\[[^\]]*\]:|!\[)|^ *(?:{LIST_MARKER.pattern}|[:|~#]|[-=:|+ ]{{3,}}$)|(?:  |\\)$"
)
_OPENS_A_BLOCK = re.compile(r"(?m)^ *(?:---|\.\.\.$|===|:::|~~~|```|<<<<)")
_WHOLE = re.compile(r"(\*{1,3}|(?<!\w)_{1,3})(?=\S)(?:[^\n]|\n(?!\n)){1,500}?(?<=\S)\1|\w+|\\.")
_AT_ONCE = 4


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
    """Without the space at its ends, and grown so that it cuts no word or markup in two."""
    wholes = (match.span() for match in _WHOLE.finditer(chapter.prose))
    for first, last in [*wholes, *protected(chapter)]:
        start, end = first if first < start < last else start, last if first < end < last else end
    text = chapter.text[start:end]
    return start + len(text) - len(text.lstrip()), start + len(text.rstrip())


def edit(chapter: Syntax, span: Span, instruction: str, author: Author) -> str:
    """The text to stand in place of a whole span. Raises BadAnswer if the guard refuses it."""
    start, end = span
    shielded = shield(chapter.text, protected(chapter), start, end)
    if not 0 < count_words(shielded.text) <= MAX_EDITED_WORDS:
        raise UsageError(
            "the passage is empty or too long", f"Choose up to {MAX_EDITED_WORDS} words."
        )
    rigid = [(block.start, block.end) for block in chapter.metadata]
    rigid += (block.span for block in chapter.blocks if block.kind is BlockKind.TABLE)
    if any(first < end and start < last for first, last in rigid):
        raise UsageError("the passage touches metadata or an aligned table", "Edit it by hand.")
    if any(a < edge < b for a, b in quoted_spans(chapter.prose) for edge in span):
        raise UsageError("the passage is a part of a quotation", "Choose all of it, or none.")
    if not instruction.strip():
        raise UsageError("the instruction is empty", "Say what should change.")

    def complaint(answer: Rewritten) -> str | None:
        if len(_OPENS_A_BLOCK.findall(answer.text)) > len(_OPENS_A_BLOCK.findall(shielded.text)):
            return "it adds a rule, a fence or metadata"
        return shielded.complaint(answer.text, allowed=instruction)

    data = {"request": instruction, "passage": shielded.text} | _surroundings(
        chapter, prose_of(chapter), span
    )
    with author.attempt():
        answer = author.ask("edit", data, Rewritten, complaint, limits={"text": None})
    return shielded.restore(answer.text)


def polish(chapters: Sequence[Syntax], author: Author, progress: Progress) -> Polished:
    """An outage or a spent budget is raised once the answers under way, which cost, are in."""
    failures: list[ThesisCiteError] = []

    def improve(task: tuple[Syntax, Span, Shielded, dict[str, str]]) -> str | BadAnswer:
        try:
            return "" if failures else _polished(*task[2:], author)
        except BadAnswer as error:
            return error
        except ThesisCiteError as error:
            failures.append(error)
            return ""

    tasks = [task for chapter in chapters for task in _paragraphs(chapter)]
    result, edits = Polished(), {chapter: list[Edit]() for chapter in chapters}
    answers = in_threads(improve, tasks, _AT_ONCE, progress, "Polishing")
    if failures:
        raise failures[0]
    for (chapter, span, _, _), answer in zip(tasks, answers, strict=True):
        old = chapter.text[slice(*span)]
        if isinstance(answer, BadAnswer):
            result.kept.append((chapter.file.place(span[0]), answer.message))
        elif answer.split() != old.split():
            edits[chapter].append(Edit(*span, answer))
            result.changed += 1
    for chapter, listed in edits.items():
        result.changes.rewrite(chapter.file, apply_edits(chapter.text, listed))
    return result


def _paragraphs(chapter: Syntax) -> Iterator[tuple[Syntax, Span, Shielded, dict[str, str]]]:
    """Plain paragraphs only: no heading, list, table, quotation, note, metadata or code block."""
    spans, prose = protected(chapter), prose_of(chapter)
    for start, end in (block.span for block in chapter.blocks if block.kind is BlockKind.PARAGRAPH):
        is_plain = not _SET_BY_HAND.search(chapter.text[start:end].replace("\t", " "))
        is_cut = any(first < edge < last for first, last in spans for edge in (start, end))
        words = count_words(plain(prose[start:end]))
        if is_plain and not is_cut and _FEWEST_WORDS <= words <= MAX_EDITED_WORDS:
            shielded = shield(chapter.text, spans, start, end)
            if not shielded.blocks:
                yield chapter, (start, end), shielded, _surroundings(chapter, prose, (start, end))


def _polished(shielded: Shielded, surroundings: dict[str, str], author: Author) -> str:
    longest = 2 * len(shielded.text)

    def complaint(answer: Rewritten) -> str | None:
        is_alike = _SHORTEST <= count_words(answer.text) / count_words(shielded.text) <= _LONGEST
        is_alike &= len(answer.text) < longest
        return shielded.complaint(" ".join(answer.text.split("\n"))) or (
            None if is_alike else "its length is far from the paragraph's"
        )

    data = {"paragraph": " ".join(shielded.text.split("\n"))} | surroundings
    answer = author.ask("polish", data, Rewritten, complaint, limits={"text": longest})
    line = " ".join(answer.text.split("\n"))
    lines = shielded.text.split("\n")
    # A paragraph that was wrapped is wrapped again.
    width = max(60, *map(len, lines)) if len(lines) > 1 else len(line) + 1
    wrapped = textwrap.wrap(line, width, break_long_words=False, break_on_hyphens=False)
    return "\n".join(as_paragraph(shielded.restore(each)) for each in wrapped)


def _surroundings(chapter: Syntax, prose: str, span: Span) -> dict[str, str]:
    above = [heading for heading in headings(chapter.blocks) if heading.range.start < span[0]]
    return {
        "section": plain(prose[slice(*above[-1].body)]) if above else "",
        "before": plain(prose[max(0, span[0] - _CONTEXT) : span[0]]),
        "after": plain(prose[span[1] : span[1] + _CONTEXT // 2]),
    }

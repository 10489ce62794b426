"""`edit` and `polish`: new words around the same citations."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from pydantic import BaseModel

from thesis_cite.core.diagnostics import Place, ThesisCiteError, UsageError
from thesis_cite.core.progress import Progress, in_threads
from thesis_cite.drafting.author import Author
from thesis_cite.drafting.guard import as_paragraph
from thesis_cite.drafting.shield import Shielded, protected, quoted_spans, shield
from thesis_cite.markdown.blocks import BlockKind, headings
from thesis_cite.markdown.edits import Edit, apply_edits
from thesis_cite.markdown.prose import count_words, plain
from thesis_cite.markdown.syntax import Syntax, prose_of
from thesis_cite.markdown.verbatim import LIST_MARKER, Span
from thesis_cite.project.versions import Changeset
from thesis_cite.services.environment import BadAnswer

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

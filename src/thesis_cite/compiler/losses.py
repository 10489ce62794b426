"""A build accounts for every word: it is printed, is meant not to be, or is reported.

The words of each section's files are compared with those of its tree. That finds a loss whatever
its cause, in pandoc's reader or in a pass of ours.
"""

import re
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from itertools import groupby

import panflute as pf

from thesis_cite.compiler.passes.notes import Uses
from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic, shorten
from thesis_cite.core.text import Range
from thesis_cite.markdown.binding import Binding
from thesis_cite.markdown.links import definition_spans
from thesis_cite.markdown.markers import citable_text
from thesis_cite.markdown.mends import Mend
from thesis_cite.markdown.patterns import ANY_MARK, PANDOC_KEY, nuls, reference_kind
from thesis_cite.markdown.ranges import TITLE_BLOCK, Alignment, Passage, Transcript
from thesis_cite.markdown.syntax import Syntax
from thesis_cite.markdown.tree import find, range_of
from thesis_cite.markdown.verbatim import Span, blank

_WORD = re.compile(r"[^\W_]+")
_KEY = re.compile(rf"(?<![^\W_])cite\\?_\d+(?![^\W_])|(?<![\w\\])@(?!cite_)({PANDOC_KEY})")
_BRACKETED = r"\[(?>(?:[^\[\]]|\[[^\[\]]*\])*)\]"
_ADDRESS = r"""\((?>(?:"[^"]*"|[^()]|\([^()]*\))*)\)"""
_SOURCE = rf"(?: *{ANY_MARK}| *<cite_[^<>]*>)"
_NUMBER = r"(?:\d+|[a-zA-Z#]|[ivxlcdmIVXLCDM]+|@[\w-]*)"
# Each is markup whose letters are not printed, after a sign that every match holds.
_MARKUP = {
    # An image's text is a caption, and so must be printed, where no prose shares its paragraph.
    "![": rf"(?<!\n\n)!{_BRACKETED}|!{_BRACKETED}(?!{_ADDRESS}{_SOURCE}*\n\n)",
    "[^": ANY_MARK,
    "](": rf"(?<=[\]\0]){_ADDRESS}",
    "][": r"(?<=[\]\0])\[[^\[\]@]*\]",
    "{": r"""\{\s*(?:[#.=-]|[\w:.-]+=)(?>(?:"[^"]*"|[^{}])*)\}""",
    "<": r"""</?(?!cite_|[^<>=]*cite_)[a-zA-Z](?>(?:"[^"]*"|[^<>])*)>""",
    "cite_": r"cite(?=\\?_(?i:missing))",
    "&": r"(?<!\w)\w*+(?:&#?\w+;\w*)+",
    "\\": r"\\(?:begin|end|label)\{[^{}]*\}|\\(?!_)[a-zA-Z]+",
    ":::": r"(?m)^.{0,40}?:::.*",
    "\n": rf"(?m)^(?>(?:[ \t>|+*:~\0-]*\(?{_NUMBER}[.)](?!\S))+)|(?<=\| )\(?{_NUMBER}[.)](?=\s)",
    "[x]": r"\[x\]",
    "[X]": r"\[X\]",
    "e:": r"(?m)^[ \t>]*[Tt]able:",
    "g:": r"(?m)^[ \t>]*Listing:",
}
_PLACES = (
    "Pandoc drops link definitions (`[x]: …`), cells past a table's last column, "
    "and metadata that is overridden or not in quotes."
)
# Lost words with fewer printed signs than this between them are one fault.
_APART = 8


class Ledger:
    """The words that the files hold for print."""

    def __init__(
        self,
        binding: Binding | None,
        known: Container[str],
        mends: Callable[[Syntax], Iterable[Mend]],
        is_whole: Callable[[], bool],
        *,
        keys_only: bool = False,
    ) -> None:
        """`keys_only` is for another dialect of markdown, whose markup we do not know."""
        self._binding, self._is_whole = binding, is_whole
        self._texts = {
            syntax: _text_for_print(syntax, known, mends(syntax), keys_only)
            for syntax in (binding.chapters if binding else ())
        }

    def find_lost(
        self,
        trees: Sequence[pf.Doc],
        passages: Sequence[Passage],
        notes: Iterable[int],
        reported: Sequence[Diagnostic],
    ) -> list[Diagnostic]:
        """Report the words of the passages, and of these notes, that none of the trees has."""
        if self._binding is None:
            return []
        printed = (self._binding.notes[index] for index in notes)
        passages = [
            *passages,
            *(Passage(n.chapter, n.definition.body_start, n.definition.end) for n in printed),
        ]
        transcripts = [Transcript(tree) for tree in trees]
        lacking = _count(self._texts[syntax][start:end] for syntax, start, end in passages)
        lacking -= _count(blank(each.text, each.verbatim) for each in transcripts)
        if lacking:
            # Pandoc may take for code or TeX what the scanner took for prose.
            verbatim = _count(t.text[a:b] for t in transcripts for a, b in t.verbatim)
            lacking -= verbatim - _count(_verbatim_of(passage) for passage in passages)
        if not lacking or not self._is_whole():
            return []
        text = " ".join(each.text for each in transcripts)
        lost = _lost_runs(Alignment(text, passages, self._texts.__getitem__), lacking)
        return [f for run in lost if not _is_explained(run, reported) for f in _describe(run)]


def _count(texts: Iterable[str]) -> Counter[str]:
    return Counter(_WORD.findall(" ".join(texts)))


def _verbatim_of(passage: Passage) -> str:
    syntax, start, end = passage
    spans = (*syntax.spans.code, *syntax.spans.raw)
    return " ".join(syntax.text[first:last] for first, last in spans if start <= first < end)


def _text_for_print(
    syntax: Syntax, known: Container[str], mends: Iterable[Mend], keys_only: bool
) -> str:
    """Blank all but the words that must be printed. Of metadata, only the cited keys must."""
    mended = [(m.start, m.end) for m in mends if m.fault or not m.literal]
    unprinted = [
        *mended,
        *syntax.notes.headings,
        *((block.start, block.end) for block in syntax.metadata),
    ]
    unprinted += definition_spans(syntax)
    if title := TITLE_BLOCK.match(syntax.text):
        unprinted.append(title.span())
    text = blank(syntax.prose, [(0, len(syntax.text))] if keys_only else unprinted)
    for sign, pattern in _MARKUP.items():
        if sign in syntax.prose:
            text = blank(text, [match.span() for match in re.finditer(pattern, text)])
    for example in set(re.findall(r"(?m)^[ \t>]*\(?@([\w-]+)[.)]\s", syntax.prose)):
        text = re.sub(rf"@{re.escape(example)}\b", nuls, text)
    if syntax.metadata or keys_only or "]:" in syntax.prose:
        signs = list(text)
        for start, end in _keys(blank(syntax.prose, mended), known):
            signs[start:end] = syntax.text[start:end]
        text = "".join(signs)
    return text


def _keys(prose: str, known: Container[str]) -> Iterator[Span]:
    text = citable_text(prose)
    for match in _KEY.finditer(text):
        is_link = text.startswith(("\0", "]["), match.end())  # its target is blanked
        is_bracketed = text.endswith("[", 0, match.start()) and not is_link
        key = match[1]
        if not key or key in known or (is_bracketed and not reference_kind(key, known)):
            yield match.span()


def _lost_runs(alignment: Alignment, lacking: Counter[str]) -> Iterator[Range]:
    written, printed = alignment.written, alignment.printed
    paired = set(alignment.pairs.values())
    # Markup inside a word parts it on one side only.
    unpaired = "".join(sign[0] for i, sign in enumerate(printed) if i not in alignment.pairs)
    run: list[int] = []
    for is_paired, group in groupby(range(len(written)), paired.__contains__):
        words = [] if is_paired else [i for i in group if written[i].text.isalnum()]
        letters = "".join(written[i].text for i in words)
        if not any(lacking[written[i].text] for i in words) or letters in unpaired:
            continue
        for index in words:
            if run and not _is_next(alignment, run[-1], index):
                yield Range(written[run[0]].file, written[run[0]].start, written[run[-1]].end)
                run = []
            run.append(index)
    if run:
        yield Range(written[run[0]].file, written[run[0]].start, written[run[-1]].end)


def _is_next(alignment: Alignment, one: int, other: int) -> bool:
    before, after = alignment.written[one], alignment.written[other]
    is_near = other - one < _APART and after.file is before.file and after.start >= before.end
    return is_near and "\n\n" not in before.file.text[before.end : after.start]


def _is_explained(lost: Range, reported: Sequence[Diagnostic]) -> bool:
    """Whether it is a word of a broken marker, which a draft prints in another form."""
    place = lost.place
    return (
        len(lost.text.split()) == 1
        and not _KEY.search(lost.text)
        and any((fault.file, fault.line) == (place.file, place.line) for fault in reported)
    )


def _describe(lost: Range) -> Iterator[Diagnostic]:
    file, start = lost.file, lost.start - lost.file.text.endswith("@", 0, lost.start)
    keys = list(_KEY.finditer(file.text, max(0, start - 5), lost.end + 12))
    keys = [key for key in keys if key.start() < lost.end and key.end() > start]
    for key in keys:
        message = f"{key[0].replace(chr(92), '')} stands where pandoc does not print it"
        place = file.place(key.start() - file.text.endswith(("<", "{"), 0, key.start()), key.end())
        yield Diagnostic(Code.MALFORMED_CITATION, place, message, _PLACES)
    if not keys:
        hint = "Markup around it hides it. Write a backslash before a sign that is meant as text."
        if "|" in lost.place.excerpt:
            hint = "Write a | that is text as \\|, or add a column to the table's head and dashes."
        elif file.text.endswith("![", 0, start):
            hint = "Put the source inside the caption's brackets."
        message = f"{shorten(lost.text, 50)} would not be printed"
        yield Diagnostic(Code.LOST_CONTENT, lost.place, message, hint)


def find_lost_marks(doc: pf.Doc, binding: Binding, *reached: Uses) -> Iterator[Diagnostic]:
    """Report the marks of which pandoc made no note. They have no words that could be missed."""
    marks = Counter(note for _, _, note in binding.marks)
    for index, note in enumerate(binding.notes):
        found = [use for uses in reached for use in (*uses[index], *uses[~index])]
        if (lacking := marks[note] - len(found)) <= 0:
            continue
        label = f"[^{note.definition.label}]"
        # Pandoc may take for code what the scanner took for prose.
        as_code = sum(code.text.count(label) for code in find(doc, (pf.Code, pf.CodeBlock)))
        as_code -= sum(
            c.text.count(label, *span) for c in binding.chapters for span in c.spans.code
        )
        starts = {(at.file, at.start) for at in map(range_of, found) if at}
        own = [(c.file, mark) for c, mark, owner in binding.marks if owner is note]
        lost = [(file, mark) for file, mark in own if (file, mark.start) not in starts]
        for file, mark in lost[: max(0, lacking - max(0, as_code))]:
            message = f"{label} stands where pandoc makes no note of it"
            hint = f"Move it out of raw TeX, a link's address or math (a price is \\$). {_PLACES}"
            yield Diagnostic(Code.UNDEFINED_NOTE, file.place(mark.start, mark.end), message, hint)

"""A build accounts for every word: it is printed, is meant not to be, or is reported.

The words of each section's files are compared with those of its tree. That finds a loss whatever
its cause, in pandoc's reader or in a pass of ours.
"""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Sequence
from itertools import groupby, islice

import panflute as pf

from thesis_cite.compiler.passes.notes import Uses
from thesis_cite.core.codes import Code, Severity
from thesis_cite.core.diagnostics import Diagnostic, shorten
from thesis_cite.core.regex import regex
from thesis_cite.core.text import Range, TextFile
from thesis_cite.markdown.binding import Binding, Passage
from thesis_cite.markdown.links import definition_spans
from thesis_cite.markdown.markers import citable_text
from thesis_cite.markdown.patterns import (
    ANY_MARK,
    PANDOC_KEY,
    TEX_COMMENT,
    example_labels,
    nuls,
    reference_kind,
)
from thesis_cite.markdown.ranges import TITLE_BLOCK, Alignment, Token, Transcript
from thesis_cite.markdown.syntax import Mend, Syntax
from thesis_cite.markdown.tree import find, range_of
from thesis_cite.markdown.verbatim import Span, blank

# A sign such as ✓ counts as a word. Pandoc may change or drop punctuation.
_WORD = regex(r"[^\W_]+|[^\x00-\xa0\xad«»\u2000-\u206f\ufe00-\uffff\s]")
_KEY = regex(rf"(?<![^\W_])cite\\?_\d+(?![^\W_])|(?<![\w\\])@(?!cite_)({PANDOC_KEY})")
_BRACKETED = r"\[(?>(?:[^\[\]]|\[(?:[^\[\]]|\[[^\[\]]*\])*\])*)\]"
_ADDRESS = r"""\((?>(?:"[^"]*"|[^()]|\([^()]*\))*)\)"""
_IMAGE = regex(rf"!{_BRACKETED}{_ADDRESS}")
_OBJECT = regex(r"(?s)([`$]+)[^`$].*\1")
_SOURCE = rf"(?: *{ANY_MARK}| *<cite_[^<>]*>)"
_NUMBER = r"\(?(?:\d+|[a-zA-Z#]|[ivxlcdmIVXLCDM]+|@[\w-]*)[.)](?!\S)"
# What may stand before a block: the signs of quotations, lists, cells and notes.
_LEAD = r"(?>[ \t>+*:~\0-]*)"
_BLOCK_START = rf"(?m)(?:^|(?<=\|)){_LEAD}"
_NUMBERS = rf"{_LEAD}{_NUMBER}(?:[ \t>+*:~-]*{_NUMBER})*"
_GROUP = r"\{(?>(?:[^{}]|\{[^{}]*\})*)\}"
_MACRO = regex(r"\\(?:(?:re)?newcommand\*?|providecommand|def)\s*\{?\\([a-zA-Z]+)")
_MATH = regex(r"(?s)\\begin\{((?:fl)?align(?:at)?|gather|eqnarray|subequations)\*?\}.*?\\end\{\1")

#: Markup whose letters are not printed, each after a sign that is quick to look for.
#: A pattern may take too little, since the tree's attributes, addresses and code count as well.
_MARKUP = (
    # The text of an image that is no figure. It is a figure's where no prose shares its paragraph.
    ("![", rf"(?<!\n\n)!{_BRACKETED}|!{_BRACKETED}(?!{_ADDRESS}{_SOURCE}*\n\n)"),
    ("[^", ANY_MARK),
    # A link's address, and the label of its definition.
    ("](", rf"(?<=[\]\0]){_ADDRESS}"),
    ("][", r"(?<=[\]\0])\[[^\[\]@]*\]"),
    # Attributes, HTML tags, a placeholder's name, and a word with an entity in it.
    ("{", r"""\{\s*(?:[#.=-]|[\w:.-]+=)(?>(?:"[^"]*"|[^{}])*)\}"""),
    ("<", r"""</?(?!cite_|[^<>=]*cite_)[a-zA-Z](?>(?:"[^"]*"|[^<>])*)>"""),
    ("cite_", r"cite(?=\\?_(?i:missing))"),
    ("&", r"(?<!\w)\w*+(?:&#?\w+;\w*)+"),
    # The options of an included paper, and bookdown's divisions.
    ("\\includepdf", rf"\\includepdf{_BRACKETED}"),
    ("(PART", r"(?m)(?:^|(?<=# ))\(PART\\?\*?\)"),
    ("(APPENDIX)", r"(?m)(?:^|(?<=# ))\(APPENDIX\).*"),
    ("alignat", r"\\begin\{alignat\*?\}\{\d+\}"),
    # The names in TeX, and a div's fence.
    ("\\", r"\\(?:begin|end|label|(?:eq|page|name|auto|[cCvV])?ref)\{[^{}]*\}|\\(?!_)[a-zA-Z]+"),
    (":::", r"(?m)^.{0,40}?:::.*"),
    # An item's number, a ticked box, and the word that opens a caption.
    ("", rf"\A{_NUMBERS}"),
    ("", rf"[\n|]{_NUMBERS}"),
    ("] ", r"\[[xX]\]"),
    ("able:", rf"{_BLOCK_START}[Tt]able:"),
    ("Listing:", rf"{_BLOCK_START}Listing:"),
)
_PLACES = (
    "Pandoc drops link definitions (`[x]: …`), cells past a table's last column, and metadata "
    "that is overridden or not in quotes. It prints an indented line as code."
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
        self._binding, self._known, self._is_whole = binding, known, is_whole
        chapters = binding.chapters if binding else ()
        macros = {name for chapter in chapters for name in _MACRO.findall(chapter.text)}
        self._texts: dict[TextFile, str] = {}
        """Each file's text, with all blanked but the words that must be printed."""
        self._objects: dict[TextFile, list[Span]] = {}
        """Each file's formulas, images and code that stand in a line."""
        for syntax in chapters:
            mended = [(mend.start, mend.end) for mend in mends(syntax)]
            unprinted = _unprinted(syntax, mended, macros)
            whole = [(0, len(syntax.text))]
            self._texts[syntax.file] = _words(
                syntax, whole if keys_only else unprinted, mended, known
            )
            self._objects[syntax.file] = [] if keys_only else _objects(syntax, unprinted)

    def find_lost(
        self,
        trees: Sequence[pf.Doc],
        passages: Sequence[Passage],
        notes: Iterable[int],
        reported: Sequence[Diagnostic],
    ) -> list[Diagnostic]:
        """Report what the passages and these notes hold, and none of the trees has."""
        if self._binding is None:
            return []
        printed = (self._binding.notes[index] for index in notes)
        passages = [
            *passages,
            *(Passage(n.chapter, n.definition.body_start, n.definition.end) for n in printed),
        ]
        transcript = Transcript(*trees, attributes=True)
        # Counting is quick, and nearly always shows that nothing is lost.
        written = " ".join(self._texts[syntax.file][start:end] for syntax, start, end in passages)
        lacking = _lacking(written, blank(transcript.text, transcript.verbatim))
        objects = [
            Range(syntax.file, *span)
            for syntax, start, end in passages
            for span in _between(self._objects[syntax.file], start, end)
        ]
        if not lacking and len(objects) <= transcript.objects:
            return []
        alignment = Alignment(transcript.text, passages)
        lost = list(_runs(alignment, self._lost_words(alignment, transcript, passages, lacking)))
        if len(objects) > transcript.objects:
            lost += islice(_lost_objects(alignment, objects), len(objects) - transcript.objects)
        faults = [f for run in lost if not _is_explained(run, reported) for f in _describe(run)]
        return faults if faults and self._is_whole() else []

    def _lost_words(
        self,
        alignment: Alignment,
        transcript: Transcript,
        passages: Sequence[Passage],
        lacking: Counter[str],
    ) -> Iterator[int]:
        """Yield the index of each written word that is lost.

        Pandoc may take for code or TeX what the scanner took for prose. That loses only a key.
        """
        written, printed = alignment.written, alignment.printed
        as_code = blank(transcript.text, transcript.code)
        coded = {j for i, j in alignment.pairs.items() if as_code[printed[i].start()] == "\0"}
        keys = {
            (syntax.file, end)
            for syntax in {passage.syntax for passage in passages if coded}
            for _, end in _keys(self._texts[syntax.file], self._known)
        }
        paired = {*alignment.pairs.values()} - {
            j for j in coded if (written[j].file, written[j].end) in keys
        }
        # Markup inside a word may part it on one side only.
        rows = groupby(range(len(printed)), alignment.pairs.__contains__)
        joined = {_letters(printed[i][0] for i in row) for is_paired, row in rows if not is_paired}
        for is_paired, row in groupby(range(len(written)), paired.__contains__):
            words = [] if is_paired else [index for index in row if self._is_word(written[index])]
            texts = [written[index].text for index in words]
            if any(map(lacking.__getitem__, texts)) and _letters(texts) not in joined:
                yield from words

    def _is_word(self, token: Token) -> bool:
        return bool(_WORD.fullmatch(self._texts[token.file], token.start, token.end))


def _lacking(written: str, printed: str) -> Counter[str]:
    """Count the words that are written more often than printed.

    Splitting at spaces first leaves the pattern few, distinct pieces.
    """
    ours, theirs = (Counter(text.replace("\0", " ").split()) for text in (written, printed))
    words: Counter[str] = Counter()
    for piece in {piece for piece, _ in ours.items() ^ theirs.items()}:
        for word in _WORD.findall(piece):
            words[word] += ours[piece] - theirs[piece]
    return +words


def _letters(texts: Iterable[str]) -> str:
    return "".join(filter(_WORD.fullmatch, texts))


def _between(spans: Sequence[Span], start: int, end: int) -> Sequence[Span]:
    return spans[bisect_left(spans, (start,)) : bisect_left(spans, (end,))]


def _unprinted(syntax: Syntax, mended: Sequence[Span], macros: Collection[str]) -> list[Span]:
    """Return the parts of a file that need not be printed as they are written."""
    spans = [*mended, *syntax.notes.headings, *definition_spans(syntax)]
    spans += [(block.start, block.end) for block in syntax.metadata]
    spans += [title.span()] if (title := TITLE_BLOCK.match(syntax.text)) else []
    for math in _MATH.finditer(syntax.text):
        spans += (comment.span() for comment in TEX_COMMENT.finditer(syntax.text, *math.span()))
    if macros:  # a macro of the writer's may drop its arguments
        uses = re.finditer(rf"\\(?:{'|'.join(macros)})(?:{_BRACKETED}|{_GROUP})+", syntax.text)
        spans += (use.span() for use in uses)
    return spans


def _words(
    syntax: Syntax, unprinted: Sequence[Span], mended: Sequence[Span], known: Container[str]
) -> str:
    """Blank all but the words that must be printed. A key must be, wherever it stands."""
    text = blank(syntax.prose, unprinted)
    for sign, pattern in _MARKUP:
        if sign in syntax.prose:
            text = blank(text, [match.span() for match in re.finditer(pattern, text)])
    for example in example_labels(syntax.prose):
        text = re.sub(rf"@{re.escape(example)}\b", nuls, text)
    if not set(unprinted) <= set(mended):
        signs = list(text)
        for start, end in _keys(blank(syntax.prose, mended), known):
            signs[start:end] = syntax.text[start:end]
        text = "".join(signs)
    return text


def _objects(syntax: Syntax, unprinted: Sequence[Span]) -> list[Span]:
    found = _IMAGE.finditer(blank(syntax.prose, unprinted)) if "![" in syntax.prose else ()
    images = [image.span() for image in found]
    fences = [(fence.start, fence.end) for fence in syntax.spans.fences]
    text = blank(syntax.text, [*unprinted, *images, *fences])
    # In a cell, the first line of a fenced block has nothing but its fence.
    inline = [s for s in (*syntax.spans.code, *syntax.spans.raw) if _OBJECT.fullmatch(text, *s)]
    return sorted([*inline, *images])


def _keys(prose: str, known: Container[str]) -> Iterator[Span]:
    text = citable_text(prose)
    for match in _KEY.finditer(text):
        is_link = text.startswith(("\0", "]["), match.end())  # its target is blanked
        is_bracketed = text.endswith("[", 0, match.start()) and not is_link
        key = match[1]
        if not key or key in known or (is_bracketed and not reference_kind(key, known)):
            yield match.span()


def _lost_objects(alignment: Alignment, objects: Iterable[Range]) -> Iterator[Range]:
    """Yield the objects that have letters, and of whose letters none is printed."""
    paired = (alignment.written[index] for index in alignment.pairs.values())
    printed = {(token.file, token.start) for token in paired}
    for found in objects:
        words = [word.start() for word in _WORD.finditer(found.file.text, found.start, found.end)]
        if words and printed.isdisjoint((found.file, start) for start in words):
            yield found


def _runs(alignment: Alignment, lost: Iterable[int]) -> Iterator[Range]:
    """Join the lost words that stand close together."""
    runs: list[list[int]] = []
    for index in lost:
        runs += [] if runs and _is_next(alignment, runs[-1][-1], index) else [[]]
        runs[-1].append(index)
    for first, last in ((alignment.written[run[0]], alignment.written[run[-1]]) for run in runs):
        yield Range(first.file, first.start, last.end)


def _is_next(alignment: Alignment, one: int, other: int) -> bool:
    before, after = alignment.written[one], alignment.written[other]
    is_near = other - one < _APART and after.file is before.file and after.start >= before.end
    return is_near and "\n\n" not in before.file.text[before.end : after.start]


def _is_explained(lost: Range, reported: Sequence[Diagnostic]) -> bool:
    """Tell whether it is part of a broken marker, which a draft prints in another form."""
    place = lost.place
    start, end = (place.line or 0, place.column or 0), (place.end_line or 0, place.end_column or 0)
    return any(
        (fault.line or 0, fault.column or 0) < end
        and start < (fault.end_line or 0, fault.end_column or 0)
        for fault in reported
        if fault.file == place.file and fault.severity is Severity.ERROR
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
    marks = Counter(note for c, mark, note in binding.marks if not c.is_proposed(mark.start))
    for index, note in enumerate(binding.notes):
        # Those inside another note are filed under the complement of the index.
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

"""Walks the tokens, and hands each command to the function that knows it.

A thesis is read in two steps. The walk gives parts: plain TeX for pandoc, and functions that make
the elements which pandoc's reader would get wrong. Those are called once pandoc has read the
paragraphs, and all labels and sources are known. In the TeX, a mark stands for each such inline.
"""

import contextlib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import groupby

import panflute as pf

from thesis_cite.bibliography.text import for_pandoc
from thesis_cite.conversion.latex.facts import Facts
from thesis_cite.conversion.latex.facts import Later as Later
from thesis_cite.conversion.latex.folder import Faults, Folder
from thesis_cite.conversion.latex.labels import Labels, Target
from thesis_cite.conversion.latex.paragraphs import read_paragraphs
from thesis_cite.conversion.latex.tokens import BLANK_LINE, Group, Token, Tokens, name_of
from thesis_cite.conversion.latex.vocabulary import LAYOUT
from thesis_cite.core.programs import Pandoc
from thesis_cite.core.regex import regex
from thesis_cite.markdown.tree import Blocks, Element, Inlines, children, clone, holds, rewrite

#: TeX for pandoc, or what makes blocks.
Part = str | Later
Parts = list[Part]
#: It is given a command with all that follows, or a `\begin` with the environment's body.
Handler = Callable[["Reader", Token, Tokens], Parts]

_MARK = regex("\ufdd0(\\d+)\ufdd1")
_SIGNS = {"&": "\\&", "#": "\\#", "_": "\\_", "^": "\\^{}", "%": "\\%", "[": "{[}", "]": "{]}"}
_SIGNS |= {"}": "", "\n": " ", "\\": "", "\ufdd0": "", "\ufdd1": "", "\ufdd2": ""}
_GAPS = (pf.Space, pf.SoftBreak, pf.LineBreak)


def end_paragraph() -> Blocks:
    return []


class Handlers(dict[str, Handler]):
    """Maps the text of a token to its handler."""

    def command(self, names: str | Iterable[str]) -> Callable[[Handler], Handler]:
        return self._adder("\\{}", names)

    def environment(self, names: str | Iterable[str]) -> Callable[[Handler], Handler]:
        return self._adder("\\begin{{{}}}", names)

    def _adder(self, pattern: str, names: str | Iterable[str]) -> Callable[[Handler], Handler]:
        def add(handler: Handler) -> Handler:
            listed = names.split() if isinstance(names, str) else names
            self.update({pattern.format(name): handler for name in listed})
            return handler

        return add


@dataclass
class Reader:
    handlers: dict[str, Handler]
    folder: Folder
    faults: Faults
    labels: Labels
    expand: Callable[[Group], Group]
    """Applies the thesis's macros to TeX that was taken as it is, such as a listing's caption."""
    facts: Facts = field(default_factory=Facts)
    target: Target | None = None
    """What a `\\label` stands for here. Without one, it marks its own place."""
    share: float = 1.0
    """The part of the page's width that a line has here."""
    _marks: list[Later] = field(default_factory=list)
    _texts: dict[str, Token] = field(default_factory=dict)
    _read: Mapping[str, Inlines | None] = field(default_factory=dict)
    _at: Token | None = None

    def parts(self, group: Group | Tokens | None) -> Parts:
        tokens = group if isinstance(group, Tokens) else Tokens(group or [])
        parts: Parts = []
        for token in tokens:
            self._at = token
            if token.text.isalnum():
                parts.append(token.text)
            elif token.text == BLANK_LINE:
                parts.append(end_paragraph)
            elif token.text == "{":
                parts += self._group(token, tokens)
            elif token.opens:
                parts += self._environment(token, tokens)
            elif handler := self.handlers.get(token.text):
                parts += handler(self, token, tokens)
            elif token.code is not None:
                parts.append(self.element(pf.Code(token.code)))
            elif token.name and not token.closes:
                parts += self._command(token, tokens)
            elif not token.closes:
                parts.append(_SIGNS.get(token.text, token.text.replace("#", "\\#")))
        return parts

    def _group(self, token: Token, tokens: Tokens) -> Parts:
        if (inner := tokens.until("}")) is None:
            self.faults.add(token, "this { is never closed", "Check the text behind it.")
        return self.parts(inner) if inner else ["{}"]

    def _environment(self, token: Token, tokens: Tokens) -> Parts:
        if (body := tokens.body(token)) is None:
            self.faults.add(token, f"{token.text} is never ended", "Check the text behind it.")
            return []
        unstarred = token.text.replace("*}", "}")
        if handler := self.handlers.get(token.text) or self.handlers.get(unstarred):
            return handler(self, token, Tokens(body))
        self.report_unknown(token)
        outer, self.facts.has_own_counter = self.facts.has_own_counter, True
        parts = self.parts(body)
        self.facts.has_own_counter = outer
        return [end_paragraph, *parts, end_paragraph]

    def _command(self, token: Token, tokens: Tokens) -> Parts:
        """Leave a command to pandoc, which knows many signs. The words behind it always stay."""
        if token.name in LAYOUT:
            tokens.skip(LAYOUT[token.name])
            return []
        self._texts.setdefault(probe := for_pandoc(f"{token.text}{{}}") + "{}", token)
        is_sign = not token.name.isalpha()
        arguments: list[Parts] = []
        while not is_sign and (following := tokens.peek()) and following.text == "{":
            arguments += [self.parts(group)] if (group := tokens.group()) else []

        def sign() -> Inlines:
            read = self._read[probe]
            if read and all(isinstance(inline, pf.Str | pf.Space) for inline in read):
                return clone(read)
            self.report_unknown(token)
            return [pf.Space()] if token.gap else []

        return [self.later(sign), *[part for each in arguments for part in (" ", *each)][1:]]

    def report_unknown(self, token: Token) -> None:
        message = f"{token.text} is not known, so only the words in it were kept"
        self.faults.add(token, message, "Check how they read.")

    @contextlib.contextmanager
    def within(self, target: Target | None, share: float = 1.0) -> Iterator[None]:
        outer = self.target, self.share
        self.target, self.share = target, self.share * share
        yield
        self.target, self.share = outer

    def label(self, token: Token, tokens: Tokens, target: Target) -> None:
        tokens.skip("o")
        self.labels.add(name_of(tokens.argument()), target, token)

    def later(self, make: Later) -> str:
        """Return the mark for inlines that are made later."""
        self._marks.append(make)
        return f"\ufdd0{len(self._marks) - 1}\ufdd1"

    def element(self, inline: Element) -> str:
        return self.later(lambda: [clone(inline)])

    def blocks(self, parts: Parts) -> Later:
        made: list[Later] = []
        for is_text, run in groupby(parts, lambda part: isinstance(part, str)):
            if not is_text:
                made += (part for part in run if not isinstance(part, str))
            elif text := " ".join(filter(None, "".join(map(str, run)).split(" "))):
                made.append(self._paragraph(text))
        return lambda: [block for make in made for block in make()]

    def inlines(self, group: Group | None) -> Later:
        """Read an argument that must be one line, such as a title."""
        return self.line(self.parts(group))

    def line(self, parts: Parts) -> Later:
        blocks = self.blocks(parts)
        return lambda: as_line(blocks())

    def _paragraph(self, text: str) -> Later:
        # Pandoc tries each unclosed quotation in every way, which can take it hours.
        if text.count("`") > text.count("'") or text.count("“") > text.count("”"):
            signs = {"``": "“", "''": "”", "`": "‘", "“": "“", "‘": "‘"}
            text = re.sub(r"(?<!\\)(?:``|''|[`“‘])", lambda m: self._sign(signs[m[0]]), text)
        assert self._at
        token = self._texts.setdefault(text, self._at)

        def make() -> Blocks:
            read = self._read[text]
            if read is None or holds(pf.Para(*read), pf.RawInline):
                message = "pandoc cannot read the paragraph that ends here, so it has no emphasis"
                self.faults.add(token, message, "Check how it reads.")
                read = [pf.Str(re.sub(r"\\[a-zA-Z]+|\\(?=\W)|[{}]", "", text))]
            paragraph = pf.Para(*clone(read))
            rewrite(paragraph, (pf.Str, pf.Span), self._resolve)
            paragraph.content.list = trimmed(paragraph.content.list)
            return [paragraph] if paragraph.content.list else []

        return make

    def _sign(self, text: str) -> str:
        return self.element(pf.Str(text))

    def _resolve(self, inline: pf.Str | pf.Span) -> Inlines:
        if isinstance(inline, pf.Span):  # a group
            return inline.content.list
        pieces = enumerate(_MARK.split(inline.text))
        made = (self._marks[int(text)]() if i % 2 else _words(text) for i, text in pieces)
        return [each for inlines in made for each in inlines]

    def read_paragraphs(self, pandoc: Pandoc) -> None:
        texts = list(self._texts)
        self._read = dict(zip(texts, read_paragraphs(texts, pandoc), strict=True))


def _words(text: str) -> Inlines:
    """Return text as one Str, with the spaces at its edges as elements."""
    return [pf.Str(p) if p != " " else pf.Space() for p in re.split("(^ | $)", text) if p]


def trimmed(inlines: Inlines) -> Inlines:
    """Return inlines without gaps at their edges, and with one gap where several meet."""
    kept: Inlines = []
    for inline in inlines:
        is_gap = isinstance(inline, _GAPS)
        if is_gap and kept and isinstance(kept[-1], _GAPS):
            kept[-1] = max(kept[-1], inline, key=lambda gap: _GAPS.index(type(gap)))
        elif kept or not (is_gap or (isinstance(inline, pf.Str) and inline.text.isspace())):
            kept.append(inline)
    return kept[:-1] if kept and isinstance(kept[-1], _GAPS) else kept


def as_line(blocks: Iterable[Element]) -> Inlines:
    """Return the inlines of some blocks as one line."""
    line: Inlines = []
    for block in blocks:
        if isinstance(block, pf.Inline):
            line.append(pf.Space() if isinstance(block, pf.LineBreak) else block)
        elif isinstance(block, pf.CodeBlock):
            line += [pf.Space(), pf.Code(" ".join(block.text.split())), pf.Space()]
        else:
            line += [pf.Space(), *as_line(children(block)), pf.Space()]
    return trimmed(line)


def wrapped(command: str, parts: Parts) -> Parts:
    """Put each run of text into a command such as `\\emph`, which can hold no paragraphs."""
    result: Parts = []
    for is_text, run in groupby(parts, lambda part: isinstance(part, str)):
        listed = list(run)
        text = "".join(map(str, listed)) if is_text else ""
        if core := text.strip(" "):
            before, _, after = text.partition(core)
            result += [before, f"{command}{{{core}}}", after]
        else:
            result += listed
    return result

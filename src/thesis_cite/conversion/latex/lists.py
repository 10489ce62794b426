"""Lists with bullets, numbers or terms."""

import re
from dataclasses import dataclass, replace

import panflute as pf

from thesis_cite.conversion.latex.labels import Target
from thesis_cite.conversion.latex.reader import (
    Handlers,
    Later,
    Parts,
    Reader,
    end_paragraph,
    wrapped,
)
from thesis_cite.conversion.latex.tokens import (
    Group,
    Token,
    Tokens,
    options_of,
    tex_of,
)
from thesis_cite.core.regex import regex
from thesis_cite.markdown.tree import Blocks

HANDLERS = Handlers()

_COUNTERS = {"alph": "LowerAlpha", "Alph": "UpperAlpha", "roman": "LowerRoman"}
_COUNTERS |= {"Roman": "UpperRoman", "a": "LowerAlpha", "A": "UpperAlpha", "i": "LowerRoman"}
_COUNTERS |= {"I": "UpperRoman"}
_COUNTER = regex(r"\\([aA]lph|[rR]oman|arabic)(?:\*|\{\w*\})?|(?<![^\W\d]|[\\{])[aAiI](?!\w)|1")
_ANY_COUNTER = regex(r"\\(?:[aA]lph|[rR]oman|arabic)(?:\*|\{\w*\})|\\(?:the|label)enum[iv]+")
_MARKUP = r"\\[a-zA-Z]+ ?|[{}$]"
_ROMAN = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")


@dataclass(frozen=True)
class _Form:
    """The form of a list's numbers: its counter, and the TeX before and behind that."""

    before: str
    style: str
    after: str
    start: int
    is_whole: bool = True
    """False if the label also has an outer list's number, or has no counter that we know."""

    @property
    def is_exact(self) -> bool:
        """Tell whether the numbers keep their form."""
        signs = re.sub(rf"{_MARKUP}|\s", "", self.label_of(1))
        return self.is_whole and (self.has_words or signs == self.plain_label)

    @property
    def plain_label(self) -> str:
        """The first number in the nearest form that markdown has."""
        sign = replace(self, before="", after="").label_of(1).strip("{}")
        return f"({sign})" if "(" in self.before else sign + (")" if ")" in self.after else ".")

    @property
    def has_words(self) -> bool:
        """Tell whether markdown has no such numbers, as with "RQ1"."""
        return bool(re.search(r"\w", re.sub(_MARKUP, "", f"{self.before} {self.after}")))

    def label_of(self, number: int) -> str:
        sign = str(number)
        if "Alpha" in self.style and 0 < number < 27:
            sign = chr(ord("a") + number - 1)
        elif "Roman" in self.style and 0 < number < 40:
            sign = "x" * (number // 10) + _ROMAN[number % 10]
        return f"{self.before}{{{sign.upper() if 'Upper' in self.style else sign}}}{self.after}"

    def numbered(self, listed: list[pf.ListItem]) -> pf.OrderedList:
        delimiter = (
            "TwoParens" if "(" in self.before else "OneParen" if ")" in self.after else "Period"
        )
        return pf.OrderedList(*listed, start=self.start, style=self.style, delimiter=delimiter)


def items(body: Tokens, command: str = "\\item") -> list[Tokens]:
    """Cut a list at its own items. The first piece is what stands before them."""
    pieces: list[Group] = [[]]
    depth = 0
    for token in body:
        depth += token.opens - token.closes
        if token.text == command and not depth:
            pieces.append([])
        else:
            pieces[-1].append(token)
    return [Tokens(piece) for piece in pieces]


@HANDLERS.environment(
    "itemize enumerate description compactitem compactenum compactdesc inparaenum list tablenotes "
    "labeling trivlist"
)
def _list(reader: Reader, token: Token, body: Tokens) -> Parts:
    options = tex_of(body.optional())
    body.skip({"list": "mm", "labeling": "m"}.get(token.name, ""))
    before, *pieces = items(body)
    inherited = reader.facts.list_options.get(token, "")
    form = _read_form(inherited, options, before, reader.facts.last_item)
    if "enum" in token.name and not form.is_exact:
        shown = re.sub(_MARKUP, "", form.label_of(1)) if form.has_words else form.plain_label
        message = f'markdown lacks the form of these numbers, so they are now like "{shown}"'
        reader.faults.add(token, message, "Check any number that you have typed.")
    with reader.within(None):
        opening = reader.parts(before)
        heads = [piece.optional() for piece in pieces]
        if pieces and all(heads) and "desc" in token.name:
            terms = [reader.inlines(head) for head in heads]
            texts = [reader.blocks(reader.parts(piece)) for piece in pieces]
            return [*opening, lambda: [_definitions(terms, texts)]]
        style = "\\textsuperscript" * (token.name == "tablenotes")
        texts = []
        number = form.start - 1
        for index, piece in enumerate(pieces):
            target = None
            number += heads[index] is None
            if heads[index] is None and form.has_words and "enum" in token.name:
                heads[index] = token.made(label := form.label_of(number))
                target = Target(None, typed=re.sub(_MARKUP, "", label).strip(" .:"), word="")
            head = wrapped(style, reader.parts(heads[index]))
            with reader.within(target):
                parts = [*head, " ", *reader.parts(piece)]
            if target and target.identifier:  # for links, and references to its page
                parts.insert(len(head), reader.element(pf.Span(identifier=target.identifier)))
            texts.append(reader.blocks(parts))
    if "enum" in token.name:
        reader.facts.last_item = number

    def make() -> Blocks:
        contents = _tight([text() for text in texts])
        if all(heads):  # each has a sign of its own
            return [pf.Para(*b.content) if type(b) is pf.Plain else b for c in contents for b in c]
        listed = [pf.ListItem(*blocks) for blocks in contents]
        return [form.numbered(listed) if "enum" in token.name else pf.BulletList(*listed)]

    return [*opening, make]


def _tight(contents: list[Blocks]) -> list[Blocks]:
    def is_short(blocks: Blocks) -> bool:
        return all(isinstance(block, pf.BulletList | pf.OrderedList) for block in blocks[1:])

    if not all(map(is_short, contents)):
        return contents
    return [[pf.Plain(*b.content) if type(b) is pf.Para else b for b in c] for c in contents]


def _definitions(terms: list[Later], texts: list[Later]) -> pf.DefinitionList:
    pairs = zip(terms, texts, strict=True)
    return pf.DefinitionList(*(pf.DefinitionItem(t(), [pf.Definition(*d())]) for t, d in pairs))


def _read_form(inherited: str, written: str, opening: Tokens, last: int) -> _Form:
    """Read a list's options, as the packages enumerate and enumitem take them."""
    options, label, is_whole = options_of(inherited) | options_of(written), "", True
    for given in map(options_of, (inherited, written)):
        short = (key for key, value in given.items() if not value and _COUNTER.search(key))
        if own := given.get("label*") or given.get("label") or next(short, ""):
            label, is_whole = own, "label*" not in given
    # Of 1.a, only the list's own counter can stay.
    if outer := list(_ANY_COUNTER.finditer(label))[:-1]:
        label, is_whole = label[outer[-1].end() :].lstrip(".-"), False
    start = int(first) if re.fullmatch(r"\d{1,6}", first := options.get("start", "")) else 1
    start = last + 1 if {"resume", "resume*"} & options.keys() else start
    opening.push(tokens := list(opening))
    if counted := re.search(r"\\setcounter\s*\{enum\w+\}\s*\{(\d{1,6})\}", tex_of(tokens)):
        start = int(counted[1]) + 1
    # A letter is the counter only if no command is.
    found = sorted(_COUNTER.finditer(label), key=lambda each: (not each[1], each[0] != "1"))
    if not found:
        return _Form("", "Decimal", ".", start, is_whole=not label)
    style = _COUNTERS.get(found[0][1] or found[0][0], "Decimal")
    return _Form(label[: found[0].start()], style, label[found[0].end() :], start, is_whole)


@HANDLERS.command("item")
def _loose_item(reader: Reader, _: Token, tokens: Tokens) -> Parts:
    return [end_paragraph, *reader.parts(tokens.optional()), " "]

"""Listings, and the steps of algorithms."""

import re
import textwrap
from collections.abc import Iterator

import panflute as pf

from thesis_cite.conversion.latex.citations import keep_sources
from thesis_cite.conversion.latex.floats import Caption, caption, captioned, read_float
from thesis_cite.conversion.latex.labels import Target
from thesis_cite.conversion.latex.listings import read_listing
from thesis_cite.conversion.latex.reader import Handlers, Parts, Reader
from thesis_cite.conversion.latex.tokens import Group, Token, Tokens
from thesis_cite.conversion.latex.vocabulary import CODE
from thesis_cite.core.regex import regex
from thesis_cite.markdown.kinds import Kind
from thesis_cite.markdown.tree import Blocks

HANDLERS = Handlers()

# What the packages algorithmic and algpseudocode print, by a command's name in lower case. A new
# line starts at `/`, `>` and `<` indent and outdent, `#` is an argument, and words are bold.
# A line with `0` has no number.
_STEPS = {
    "state": "/", "statex": "/ 0", "if": "/ if # then >", "elsif": "< / else~if # then >",
    "else": "< / else >", "for": "/ for # do >", "forall": "/ for~all # do >",
    "while": "/ while # do >", "repeat": "/ repeat >", "until": "< / until #", "loop": "/ loop >",
    "function": "/ function # (#) >", "procedure": "/ procedure # (#) >", "call": "# (#)",
    "require": "/ 0 Require:", "ensure": "/ 0 Ensure:",
    "input": "/ 0 Input:", "output": "/ 0 Output:", "return": "return",
    "print": "/ print", "comment": "▷ #",
    **{f"end{name}": f"< / end~{name}" for name in "if for while loop function procedure".split()},
    **{word: word for word in "and or not to true false".split()},
}  # fmt: skip
# The same for algorithm2e, whose blocks are arguments.
_BLOCK_STEPS = {
    ";": "/", "KwIn": "/ 0 Input: # /", "KwOut": "/ 0 Output: # /", "KwData": "/ 0 Data: # /",
    "KwResult": "/ 0 Result: # /", "KwTo": "to", "KwRet": "return", "Return": "return",
    "eIf": "/ if # then > / # < / else > / # < /", "Begin": "/ begin > / # < /",
    "Repeat": "/ repeat~until # > / # < /", "tcp": "▷ # /", "tcc": "▷ # /",
    **{f"{form}If": "/ if # then > / # < /" for form in ("", "u", "l")},
    **{f"{form}ElseIf": "/ else~if # then > / # < /" for form in ("", "u", "l")},
    **{f"{form}Else": "/ else > / # < /" for form in ("", "u", "l")},
    **{name: f"/ {name.lower()} # do > / # < /" for name in "For ForEach ForAll While".split()},
}  # fmt: skip
_ESCAPE = regex(r"\$[^$\n]*\\[a-z]{2}[^$\n]*\$|\(\*@|\\\w*(?:cite\w*|ref)[{[]")
_LAYOUT = {"/": "\\step@", ">": "\\indent@", "<": "\\outdent@"}


@HANDLERS.environment(CODE)
def _listing(reader: Reader, token: Token, body: Tokens) -> Parts:
    written = "".join(each.text if each.code is None else each.code for each in body)
    code, options, language, first, labels = read_listing(token.name, written)
    for name, line in labels.items():
        reader.labels.add(name, Target(None, typed=str(line)), token)
    if token.name == "lstlisting" and "tex" not in language and _ESCAPE.search(code):
        message = "LaTeX inside a listing is now printed as it is typed"
        reader.faults.add(token, message, "Replace it by plain characters.")
        keep_sources(reader, token.made(code.replace("%", "")))
    classes = [language] * bool(re.fullmatch(r"\w+", language)) + ["numberLines"] * bool(labels)
    start = {"startFrom": str(first)} if labels and first != 1 else {}
    text = textwrap.dedent(code)
    parts: Parts = [lambda: [pf.CodeBlock(text, classes=classes, attributes=start)]]
    target = Target(Kind.LISTING if "caption" in options else None)
    if "label" in options:
        outer = reader.target if reader.facts.floats and "caption" not in options else None
        reader.labels.add(options["label"], outer or target, token)
    if "caption" in options:
        words = Tokens(reader.expand(token.made(options["caption"])))
        words.skip("o")
        return captioned(reader, [*parts, caption(reader, target, list(words), None)])
    anchor = [reader.element(pf.Span(identifier=target.identifier))] if target.identifier else []
    return [*anchor, *parts]


@HANDLERS.environment("algorithm")
def _algorithm(reader: Reader, token: Token, body: Tokens) -> Parts:
    body.skip("o")
    tokens = list(body)
    is_bare = not any(each.opens and "algorithmic" in each.name for each in tokens)
    if is_bare and "algorithm2e" in reader.facts.options:
        tokens = [*token.made("\\begin{steps@}"), *tokens, *token.made("\\end{steps@}")]
    return read_float(reader, Kind.ALGORITHM, tokens)


@HANDLERS.environment("algorithmic steps@")
def _steps(reader: Reader, token: Token, body: Tokens) -> Parts:
    is_numbered = bool(body.optional())
    lines: list[tuple[int, Group]] = [(0, [])]
    level = 0
    for each in _spelled_out(body, has_blocks=token.name != "algorithmic"):
        if each.text == _LAYOUT["/"]:
            lines.append((level, []))
        elif each.text in _LAYOUT.values():
            level = max(level + (1 if each.text == _LAYOUT[">"] else -1), 0)
        else:
            lines[-1][1].append(each)
    captions: Parts = []
    texts = []
    count = 0
    for level, line in lines:
        names = {each.name for each in line}
        is_step = any(each.text.strip() for each in line) and not names & {"caption", "plain@"}
        count += is_step
        with reader.within(Target(None, typed=str(count)) if is_step else reader.target):
            parts = reader.parts([each for each in line if each.name != "plain@"])
        is_numbered |= is_step and "label" in names
        captions += (part for part in parts if isinstance(part, Caption))
        text = reader.line([part for part in parts if not isinstance(part, Caption)])
        texts.append((f"{count}:\xa0" * is_step, "\xa0" * 4 * level, text))

    def make() -> Blocks:
        shown = ((pf.Str(number * is_numbered + indent), text()) for number, indent, text in texts)
        return [pf.LineBlock(*(pf.LineItem(start, *line) for start, line in shown if line))]

    return [*captions, make]


def _spelled_out(tokens: Tokens, *, has_blocks: bool) -> Iterator[Token]:
    """Replace the commands of steps by the words that they print."""
    formula: Group | None
    for token in tokens:
        if token.text == "$" and (formula := tokens.until("$")) is not None:
            yield from (token, *formula, token)
            continue
        if has_blocks and token.name == "caption":
            yield from token.made(_LAYOUT["/"])
        form = _BLOCK_STEPS.get(token.name) if has_blocks else _STEPS.get(token.name.lower())
        if form is None:
            yield token
            continue
        tokens.skip("*")
        result = token.made(_LAYOUT["/"] * (token.name == "RETURN"))
        for word in form.split():
            if word == "0":
                result += token.made("\\plain@")
            elif word in _LAYOUT:
                result += token.made(_LAYOUT[word])
            elif word == "(#)":
                result[-1:] = [*token.made("("), *tokens.argument(), *token.made(") ")]
            elif word == "#":
                result += [*tokens.argument(), *token.made(" ")]
            else:
                result += token.made(f" \\textbf{{{word.replace('~', ' ')}}} ")
        tokens.push(result)

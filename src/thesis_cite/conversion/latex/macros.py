"""Reads the definitions of commands and environments, and applies them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from thesis_cite.conversion.latex.tokens import (
    BLANK_LINE,
    Group,
    Token,
    Tokens,
    lex,
    name_of,
    tex_of,
)
from thesis_cite.conversion.latex.vocabulary import LAYOUT
from thesis_cite.core.regex import regex
from thesis_cite.core.text import TextFile

#: What xparse gives for an optional argument that is absent, and for a star that is there.
NO_VALUE, STARRED = "\\NoValue", "\\BooleanTrue"
LOOKS_AHEAD = ("\\@ifnextchar", "\\@ifstar")
_COMMAND = regex(
    r"(?:re)?newcommand|providecommand|DeclareRobustCommand|(?:re)?newrobustcmd|algnewcommand"
)
_ENVIRONMENT = regex(r"(?:re)?newenvironment|(?:New|Renew)Environ")
_XPARSE = regex(r"(?:New|Renew|Provide|Declare)Document(Command|Environment)")
_INNER = regex(
    r"\\(?:\w*@\w[\w@]*|csname|expandafter|futurelet|setbox|catcode|loop|foreach|pgf\w+|newwrite"
    r"|write|afterassignment|aftergroup|halign|ialign|ooalign|mathpalette|ExplSyntaxOn|Str[A-Z]\w+)"
)
_USE = regex(
    r"(\\(?:label|\w*ref|\w*cite\w*|footnote|caption|includegraphics|index|input|url|chapter\*?"
    r"|(?:sub)*section\*?))\s*(?:\[[^\]]*\])*\{#(\d)\}"
)
_NO_WORDS = r"[-\d.]*(?:pt|[mc]m|in|e[mx]|\\\w*(?:width|height))|\\NoValue|\\Boolean\w+"


@dataclass(frozen=True)
class Parameter:
    kind: str = "m"
    """`m` is mandatory, `o` optional, `s` a star, and `u` reaches up to its `tokens`."""
    tokens: tuple[Token, ...] = ()
    """The default of an optional one."""


@dataclass(frozen=True, eq=False)
class Macro:
    body: Group
    parameters: tuple[Parameter, ...] = ()
    is_new: bool = True
    """Whether LaTeX would refuse the definition if the name were taken."""
    is_readable: bool = True

    @property
    def is_plain(self) -> bool:
        """Tell whether it can be followed without TeX: it has no inner workings."""
        return self.is_readable and not any(_INNER.fullmatch(token.text) for token in self.body)

    def can_follow(self, macros: Mapping[str, "Macro"], depth: int = 0) -> bool:
        """Like `is_plain`, but accept a name with `@` that it defines, or that can be followed."""

        def is_known(token: Token, before: str) -> bool:
            if token.text in LOOKS_AHEAD or re.fullmatch(r"\\(?:[gex]?def|\w*newcommand)", before):
                return True
            inner = macros.get(token.text)
            return inner is not None and depth < 4 and inner.can_follow(macros, depth + 1)

        body = [token for token in self.body if token.text != "{"]
        pairs = zip(body, ["", *(token.text for token in body)], strict=False)
        return self.is_readable and all(
            is_known(t, b) for t, b in pairs if _INNER.fullmatch(t.text)
        )

    @property
    def is_setter(self) -> bool:
        return any(re.fullmatch(r"g?def|(?:re)?newcommand", token.name) for token in self.body)

    def read_arguments(self, tokens: Tokens, call: Token) -> list[Group]:
        arguments = []
        for parameter in self.parameters:
            if parameter.kind == "s":
                arguments.append(call.made(STARRED if tokens.take("*") else NO_VALUE))
            elif parameter.kind == "o":
                given = tokens.optional()
                arguments.append(_at(call, list(parameter.tokens)) if given is None else given)
            elif parameter.kind == "u":
                arguments.append(tokens.until(parameter.tokens[0].text, limit=BLANK_LINE) or [])
            else:
                arguments.append(tokens.argument())
        return arguments

    def apply(self, arguments: list[Group], call: Token) -> Group:
        def given(sign: str) -> Group:
            return arguments[int(sign[1]) - 1] if int(sign[1]) <= len(arguments) else []

        result: Group = []
        for token in _at(call, self.body):
            if token.code is not None:
                code = re.sub(r"#[1-9]", lambda sign: name_of(given(sign[0])), token.code)
                result.append(token._replace(code=code))
            elif token.text.startswith("##"):
                result.append(token._replace(text=token.text[1:]))
            else:
                result += given(token.text) if re.fullmatch("#[1-9]", token.text) else [token]
        return result

    def outline(self, arguments: list[Group], call: Token) -> Group:
        """Stand in for a macro with inner workings: keep its arguments, but for lengths.

        One that the macro hands to a command such as `\\label` or `\\cite` keeps that command.
        """
        result: Group = []
        no_words = re.compile(_NO_WORDS + r"|[\d.]+" * call.opens)
        uses = {number: name for name, number in _USE.findall(tex_of(self.body))}
        for number, argument in enumerate(arguments, 1):
            if name := uses.get(str(number)):
                result += [*call.made(f"{name}{{"), *argument, *call.made("}")]
            elif argument and not no_words.fullmatch(tex_of(argument).strip()):
                result += [*call.made(" " * bool(result) + "{"), *argument, *call.made("}")]
        return result

    @property
    def words(self) -> str:
        """Return what seems to be its own text."""
        tokens, words = Tokens(self.body), []
        for token in tokens:
            if token.name in LAYOUT:
                tokens.skip(LAYOUT[token.name])
            elif token.text.isalpha() and token.text[1:]:
                words.append(token.text)
        return " ".join(words)


def _at(call: Token, tokens: Group) -> Group:
    return [t._replace(file=call.file, offset=call.offset, depth=call.depth + 1) for t in tokens]


def read_definition(token: Token, tokens: Tokens) -> dict[str, Macro] | None:
    """Return the macros that a command defines, by their tokens' text. None if it is no such."""
    name = "" if token.opens or token.closes else token.name
    is_new = not re.match(r"(?i)renew|declarerobust", name)
    if name in ("def", "gdef", "edef", "xdef"):
        defined, pattern = name_of(tokens.argument()), tokens.until("{") or []
        return {defined: _primitive(pattern, tokens.until("}") or [])}
    if name in ("DeclareMathOperator", "DeclarePairedDelimiter"):
        return _of_math(token, tokens)
    xparse = _XPARSE.fullmatch(name)
    if not (xparse or _COMMAND.fullmatch(name) or _ENVIRONMENT.fullmatch(name)):
        return None
    tokens.take("*")
    defined = name_of(tokens.argument())
    parameters = tuple(_specified(tokens.argument(), token) if xparse else _counted(tokens))
    is_readable = all(parameter.kind in "mos" for parameter in parameters)
    body = tokens.argument()
    if "nviron" not in name:
        return {defined: Macro(body, parameters, is_new, is_readable)}
    if name.endswith("Environ"):
        cut = next((i for i, each in enumerate(body) if each.text == "\\BODY"), len(body))
        body, end = body[:cut], body[cut + 1 :]
    else:
        end = tokens.argument()
    is_readable = is_readable and Macro(body + end).is_plain
    return {
        f"\\begin{{{defined}}}": Macro(body, parameters, is_new, is_readable),
        f"\\end{{{defined}}}": Macro(end, (), is_new, is_readable),
    }


def read_definitions(tex: str) -> dict[str, Macro]:
    """Return the macros of some TeX that holds only definitions."""
    tokens = Tokens(list(lex(TextFile.of(tex, ""), ())))
    found = (read_definition(token, tokens) or {} for token in tokens)
    return {name: macro for defined in found for name, macro in defined.items()}


def _counted(tokens: Tokens) -> Iterator[Parameter]:
    count = name_of(tokens.optional())
    default = tokens.optional() if count else None
    for index in range(int(count) if re.fullmatch("[1-9]", count) else 0):
        yield Parameter() if index or default is None else Parameter("o", tuple(default))


def _specified(specification: Group, at: Token) -> Iterator[Parameter]:
    letters = Tokens(specification)
    while argument := letters.argument():
        letter = tex_of(argument)
        if letter in ("o", "O"):
            yield Parameter("o", tuple(letters.argument() if letter == "O" else at.made(NO_VALUE)))
        elif letter not in ("+", "!"):
            yield Parameter(letter if letter in ("m", "s") else "?")


def _primitive(pattern: Group, body: Group) -> Macro:
    parameters: list[Parameter] = []
    is_readable = True
    for token in pattern:
        if token.text.startswith("#"):
            parameters.append(Parameter())
        elif parameters and parameters[-1].kind == "m":
            parameters[-1] = Parameter("u", (token,))
        else:
            is_readable = False
    return Macro(body, tuple(parameters), False, is_readable)


def _of_math(token: Token, tokens: Tokens) -> dict[str, Macro]:
    star = "*" * bool(tokens.take("*"))
    defined, first = name_of(tokens.argument()), tex_of(tokens.argument())
    if token.name == "DeclareMathOperator":
        return {defined: Macro(token.made(f"\\operatorname{star}{{{first}}}"))}
    body = token.made(f"\\left{first} #3 \\right{tex_of(tokens.argument())} ")
    return {defined: Macro(body, (Parameter("s"), Parameter("o"), Parameter()))}

"""Cuts TeX into tokens that know their place, and reads the arguments of commands."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from thesis_cite.core.diagnostics import Place
from thesis_cite.core.regex import regex
from thesis_cite.core.text import TextFile
from thesis_cite.markdown.notation import read_group, split_outside_braces

#: The text of a token that ends a paragraph.
BLANK_LINE = "\n\n"

_TOKEN = regex(
    r"(?P<comment>%.*(?:\n[ \t]*(?![ \t\n]))?)"
    r"|\\(?P<edge>begin|end)\s*\{(?P<environment>[^{}#\\]*)\}"
    r"|(?P<command>\\(?:verb|lstinline)(?=@[^@\n]*@)|\\(?:[A-Za-z]|@(?=[A-Za-z@]))[A-Za-z@]*)"
    r"(?P<gap>[ \t]*(?:\n[ \t]*(?![ \t\n]))?)"
    r"|(?P<space>[ \t\n]+)|\\[\s\S]|#+[1-9]|[^\W_]+|[\s\S]"
)
_CODE = regex(r"\\(?:[vV]erb|lstinline|mintinline|mint|path|url|nolinkurl|href)")
_BEFORE_CODE = regex(r"\*?(?:\[[^\]\n]*\])?")
_DIMENSION = regex(r"[-+=.,\d]+|[\d.]*(?:pt|mm|cm|in|e[mx]|mu|bp|sp|pc|fil+)|plus|minus|by")
_LENGTH = regex(r"\\\w*(?:width|height|skip|indent|sep|amount)")


class Token(NamedTuple):
    text: str
    """A command with its backslash, `\\begin{name}`, a word, a space or one sign."""
    file: TextFile
    offset: int
    gap: str = ""
    """The space behind a command, which TeX skips."""
    code: str | None = None
    """Text that TeX takes as it is. Such a token has no `text`."""
    depth: int = 0
    """The number of macros that were expanded to give it."""
    is_final: bool = False
    """Whether it has LaTeX's own meaning, even if a macro has taken its name."""

    @property
    def place(self) -> Place:
        return self.file.place(self.offset)

    @property
    def name(self) -> str:
        """Return a command's name or an environment's. Other tokens have none."""
        if not self.text.startswith("\\"):
            return ""
        return self.text[1:-1].partition("{")[2] if self.opens or self.closes else self.text[1:]

    @property
    def opens(self) -> bool:
        return self.text.startswith("\\begin{")

    @property
    def closes(self) -> bool:
        return self.text.startswith("\\end{")

    @property
    def is_of_class(self) -> bool:
        return self.file.path.suffix in (".cls", ".clo", ".def")

    @property
    def is_own(self) -> bool:
        """Tell whether it stands in the writer's text, and in no class or package."""
        return not self.is_of_class and self.file.path.suffix != ".sty"

    def made(self, tex: str) -> list["Token"]:
        """Return the tokens of some TeX, as if it stood in this token's place."""
        found = lex(TextFile.of(tex, ""), ())
        return [t._replace(file=self.file, offset=self.offset, depth=self.depth + 1) for t in found]


Group = list[Token]


def lex(file: TextFile, verbatim: Collection[str]) -> Iterator[Token]:
    """Yield a file's tokens, without comments. `verbatim` names environments, and may grow."""
    text, position = file.text, 0
    while found := _TOKEN.match(text, position):
        start, position = found.span()
        if found["comment"]:
            continue
        if space := found["space"]:
            lines = space.count("\n")
            after_comment = lines and _ends_comment(text, start)
            shown = BLANK_LINE if lines > 1 or after_comment else "\n" if lines else " "
            yield Token(shown, file, start)
        elif found["edge"]:
            name = found["environment"].strip()
            yield Token(f"\\{found['edge']}{{{name}}}", file, start)
            is_code = found["edge"] == "begin" and name in verbatim
            if is_code and (end := text.find(f"\\end{{{name}}}", position)) >= 0:
                yield Token("", file, position, code=text[position:end])
                position = end
        elif command := found["command"]:
            yield Token(command, file, start, found["gap"][:1])
            if _CODE.fullmatch(command) and (code := _code(command, text, found.end("command"))):
                yield Token("", file, start, code=code[0])
                position = code[1]
        else:
            yield Token("\\ " if found[0] in ("\\\n", "\\\t") else found[0], file, start)


def _ends_comment(text: str, offset: int) -> bool:
    return bool(re.search(r"(?<!\\)%", text[text.rfind("\n", 0, offset) + 1 : offset]))


def _code(command: str, text: str, start: int) -> tuple[str, int] | None:
    """Return the argument of a command such as `\\verb`, and the offset behind it."""
    start = found.end() if (found := _BEFORE_CODE.match(text, start)) else start
    if command.startswith("\\mint") and (language := read_group(text, start)):
        start = language[1]
    sign = text[start : start + 1]
    if sign == "{" and command != "\\verb":
        return read_group(text, start)
    end = text.find(sign, start + 1)
    if not sign.strip() or sign in "}\\" or end < 0 or "\n" in text[start:end]:
        return None
    return text[start + 1 : end], end + 1


def tex_of(tokens: Iterable[Token] | None) -> str:
    """Write tokens as TeX again."""
    pieces: list[str] = []
    is_open = False
    for token in tokens or ():
        text = token.text if token.code is None else f"{{{token.code}}}"
        pieces += [" " * (is_open and text[:1].isalpha()), text, token.gap]
        is_open = text[:1] == "\\" and text[-1].isalpha() and not token.gap
    return "".join(pieces)


def name_of(tokens: Sequence[Token] | None) -> str:
    """Return an argument that is a key, a path or an address, and no text."""
    if tokens and tokens[0].code is not None:
        return re.sub(r"\\([_%#&~$])", r"\1", tokens[0].code).strip()
    return " ".join(re.sub(r"\\([_%#&])|\\string ?", r"\1", tex_of(tokens)).split())


def names_of(tokens: Sequence[Token] | None) -> list[str]:
    return [name.strip() for name in name_of(tokens).split(",") if name.strip()]


def options_of(tex: str) -> dict[str, str]:
    """Read `key=value, flag`. A value loses its outer braces."""
    options = {}
    for item in split_outside_braces(tex, ","):
        key, _, value = (piece.strip() for piece in item.partition("="))
        group = read_group(value, 0)
        options[key] = group[0] if group and group[1] == len(value) else value
    options.pop("", None)
    return options


def nesting(token: Token) -> int:
    return (token.text == "{" or token.opens) - (token.text == "}" or token.closes)


def split(tokens: Iterable[Token], signs: Collection[str]) -> list[Group]:
    """Cut tokens at each sign that stands in no group and no environment."""
    pieces: list[Group] = [[]]
    depth = 0
    for token in tokens:
        depth += nesting(token)
        if depth <= 0 and token.text in signs:
            pieces.append([])
        else:
            pieces[-1].append(token)
    return pieces


class Tokens:
    """The tokens that are still to be read."""

    def __init__(self, tokens: Sequence[Token] = ()) -> None:
        self._stack: list[Token | Iterator[Token]] = list(reversed(tokens))

    def __iter__(self) -> Iterator[Token]:
        while token := self.next():
            yield token

    def next(self) -> Token | None:
        while self._stack:
            if isinstance(top := self._stack[-1], Token):
                self._stack.pop()
                return top
            if token := next(top, None):
                return token
            self._stack.pop()
        return None

    def push(self, tokens: Sequence[Token]) -> None:
        self._stack += reversed(tokens)

    def peek(self) -> Token | None:
        if token := self.next():
            self._stack.append(token)
        return token

    def open(self, tokens: Iterator[Token]) -> None:
        self._stack.append(tokens)

    def take(self, *texts: str) -> Token | None:
        """Take the next token if it is one of these. Spaces before it go with it."""
        seen = []
        for token in self:
            if token.text in texts:
                return token
            seen.append(token)
            if token.text not in (" ", "\n"):
                break
        self.push(seen)
        return None

    def until(self, *ends: str, limit: str | None = None) -> Group | None:
        """Take all before an end that is in no braces, and that end. If there is none, nothing."""
        seen: Group = []
        depth = 0
        for token in self:
            if token.text in ends and not depth:
                return seen
            seen.append(token)
            depth += (token.text == "{") - (token.text == "}")
            if depth < 0 or (token.text == limit and not depth):
                break
        self.push(seen)
        return None

    def optional(self, brackets: str = "[]") -> Group | None:
        if opener := self.take(brackets[0]):
            if (inner := self.until(brackets[1], limit=BLANK_LINE)) is not None:
                return inner
            self.push([opener])
        return None

    def group(self) -> Group | None:
        """Take an argument only if it is in braces."""
        return self.until("}") if self.take("{") else None

    def has_argument(self) -> bool:
        """Tell whether a group or a bracket follows, at once or on the next line."""
        gap = self.next() if (first := self.peek()) and first.text in (" ", "\n") else None
        following = self.peek()
        self.push([gap] if gap else [])
        return following is not None and following.text in ("[", "{")

    def argument(self) -> Group:
        """Take a group, or else a single command or character."""
        for token in self:
            if token.text == "{":
                return self.until("}") or []
            if token.text in ("}", BLANK_LINE):
                self.push([token])
                break
            if token.text.isalnum() and token.text[1:]:
                self.push([token._replace(text=token.text[1:], offset=token.offset + 1)])
                return [token._replace(text=token.text[0])]
            if not token.text.isspace():
                return [token]
        return []

    def body(self, opener: Token) -> Group | None:
        """Take the rest of an environment, and its end. If there is none, take nothing."""
        seen: Group = []
        depth, end = 0, f"\\end{{{opener.name}}}"
        for token in self:
            depth += (token.text == opener.text) - (token.text == end)
            if depth < 0:
                return seen
            seen.append(token)
        self.push(seen)
        return None

    def skip(self, signature: str) -> None:
        """Drop arguments: `*`, `o` in brackets, `p` in parentheses, `m` in braces, `d` a length."""
        for letter in signature:
            if letter == "*":
                self.take("*")
            elif letter == "m":
                self.argument()
            elif letter == "d":
                self._skip_length()
            else:
                self.optional("[]" if letter == "o" else "()")

    def _skip_length(self) -> None:
        is_complete = False
        for token in self:
            is_part = _DIMENSION.fullmatch(token.text) or _LENGTH.fullmatch(token.text)
            if token.text in ("plus", "minus") or (is_part and not is_complete):
                is_complete = token.text[-1].isalpha() and token.text not in ("plus", "minus", "by")
            elif token.text != " ":
                self.push([token])
                return

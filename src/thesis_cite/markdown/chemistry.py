"""Reads the formulas and reactions of mhchem's `\\ce`."""

import re
from collections.abc import Iterator

from thesis_cite.core.regex import regex
from thesis_cite.markdown.notation import (
    GREEK,
    THIN,
    Piece,
    Role,
    UnknownNotationError,
    as_tex,
    raised,
    read_group,
    upright,
)

_ARROWS = {"->": "⟶", "<-": "⟵", "<->": "⟷", "<-->": "⇄", "<=>": "⇌"}
_ARROWS |= {arrow: arrow for arrow in "→←⟶⇌⇄"}
_OPERATORS = {"+": "+", "-": "−", "=": "=", "\\pm": "±", "<": "<", ">": ">", "\\approx": "≈"}
_BONDS = {"-": "–", "1": "–", "=": "=", "2": "=", "#": "≡", "3": "≡", "...": "⋯"}
_BONDS |= {"->": "→", "<-": "←"}
_SIGNS = {f"\\{name}": sign for name, sign in GREEK.items()}
_SIGNS |= {"\\,": THIN, "\\ ": " ", "~": "\xa0", "\\infty": "∞", "\\{": "{", "\\}": "}", "\\%": "%"}
_SIGNS |= {"'": "′", "\\circ": "°"} | {sign: sign for sign in "()[],;:/@|°"}

_END = r"(?=\s|\Z)"
# Each is tried between two formulas, or anywhere if it is an arrow.
_ARROW = regex(r"\s*(<=>>|<<=>|<-->|<->|<=>|->|<-|[→←⟶⇌⇄])")
_OPERATOR = regex(rf"\s*([-+=<>]|\\pm|\\approx){_END}\s*")
_LEAVING = regex(rf"\s+(?:([v^])|\(([v^])\)){_END}")
_AMOUNT = regex(r"(?:\d+/\d+|\(\d+/\d+\)|\d+(?:[.,]\d+)?)(?![\d,]*-\w)|[nxyz](?= ?[A-Z])")
_ADDITION = regex(r"\s*(?:[*·]|\\cdot|\.(?=\s*[\w$(\[]))\s*")
# A point between digits starts the water of a hydrate, or else is a decimal sign.
_COUNT = regex(r"\d+(?:\.\d+(?![\d.]|\s*(?:[HD]2O|NH3|HCl)\b))?")
_CHARGE = regex(r"\++|-+(?=\Z|[\s)\]},;/]|\((?:aq|[slg])\b)")
_SCRIPT = regex(r"[-+]?\d+[-+]?(?!>)|\d+|[IVX]+(?![a-z])|\.?[-+]+|[.*]|\\?[a-z]+|[A-Z]|\$[^$]*\$")
_LETTERS = regex(r"[^\W\d_]+")
_HINT = "Write that part as math between $ signs, or as text in braces."


def read_formula(text: str, decimal_sign: str = ".") -> list[Piece]:
    return list(_Reader(text.strip(), decimal_sign).read())


class _Reader:
    def __init__(self, text: str, decimal_sign: str) -> None:
        self._text, self._at, self._decimal_sign = text, 0, decimal_sign
        self._follows_atom = False
        self._starts_formula = True

    def read(self) -> Iterator[Piece]:
        while self._at < len(self._text):
            between = self._between_formulas()
            if between is None:
                pieces = self._in_formula()
            else:
                pieces, self._follows_atom, self._starts_formula = between, False, True
            yield from pieces

    def _take(self, pattern: re.Pattern[str] | str) -> re.Match[str] | None:
        compiled = re.compile(pattern) if isinstance(pattern, str) else pattern
        found = compiled.match(self._text, self._at)
        self._at = found.end() if found else self._at
        return found

    def _group(self, brackets: str = "{}") -> str | None:
        content, self._at = read_group(self._text, self._at, brackets) or (None, self._at)
        return content

    def _between_formulas(self) -> list[Piece] | None:
        if arrow := self._take(_ARROW):
            return self._arrow(arrow[1])
        if leaving := self._take(_LEAVING):
            return [Piece(Role.BOND, THIN + ("↓" if "v" in leaving[0] else "↑"))]
        is_apart = self._starts_formula or self._text[self._at].isspace()
        if is_apart and (operator := self._take(_OPERATOR)):
            before = " " * bool(operator.start())
            return [Piece(Role.OPERATOR, f"{before}{_OPERATORS[operator[1]]} ")]
        if self._take(_ADDITION):
            return [Piece(Role.OPERATOR, f"{THIN}·{THIN}")]
        return [upright(" ")] if self._take(r"\s+") else None

    def _arrow(self, written: str) -> list[Piece]:
        if written not in _ARROWS:
            hint = "Write <=>, and say in words to which side it leans."
            raise UnknownNotationError(f"the arrow {written} cannot be printed", hint)
        above, below = self._group("[]"), self._group("[]")
        self._take(r"\s*")
        if not (above or below):
            return [Piece(Role.OPERATOR, f" {_ARROWS[written]} ")]
        tex = as_tex([upright(_ARROWS[written])])
        for command, label in (("underset", below), ("overset", above)):
            if label:
                tex = f"\\{command}{{{as_tex(read_formula(label, self._decimal_sign))}}}{{{tex}}}"
        return [Piece(Role.OPERATOR, " "), Piece(Role.TEX, tex), Piece(Role.OPERATOR, " ")]

    def _in_formula(self) -> list[Piece]:
        starts, self._starts_formula = self._starts_formula, False
        if starts and (amount := self._take(_AMOUNT)):
            role = Role.ITALIC if amount[0].isalpha() else Role.UPRIGHT
            has_gap = self._take(r" ?(?=[\w(\[^$\\{])")
            return [Piece(role, self._decimal(amount[0])), *([upright(THIN)] if has_gap else [])]
        if self._follows_atom and (count := self._take(_COUNT)):
            return [Piece(Role.SUB, inner=[upright(self._decimal(count[0]))])]
        if self._follows_atom and (charge := self._take(_CHARGE)):
            return [raised(charge[0])]
        if self._text[self._at] in "^_":
            return self._scripts()
        before = self._text[: self._at]
        if bond := self._take(r"[-=#]|\\bond\{([^{}]*)\}"):
            self._follows_atom = False
            if bond[0] == "-" and re.search(
                r"(?:(?<![A-Za-z])[a-z]+|[$}]|(?:^|[-\s,])\d+) ?$", before
            ):
                return [upright("-")]
            if (sign := _BONDS.get(bond[1] or bond[0])) is None:
                raise UnknownNotationError(f"the bond {bond[0]} cannot be printed", _HINT)
            return [Piece(Role.BOND, sign)]
        piece = self._atom()
        self._follows_atom = piece.role is not Role.UPRIGHT or bool(
            re.search(r"[^\W\d]$|[)\]}′]", piece.text)
        )
        return [piece]

    def _atom(self) -> Piece:
        if letters := self._take(_LETTERS) or self._take(r"\d+|\.\Z"):
            return upright(letters[0])
        if math := self._take(r"\$([^$]+)\$"):
            return Piece(Role.TEX, math[1])
        self._take(r"\\(?:text|textrm|mathrm)(?=\{)")
        if (words := self._group()) is not None:
            if re.search(r"[\\$^_{]", words):
                raise UnknownNotationError(f"{{{words}}} is not plain text", _HINT)
            return Piece(Role.WORDS, words)
        token = self._take(r"(?s)(\\[A-Za-z]+) ?|\\?.")
        if token is None or (token[1] or token[0]) not in _SIGNS:
            found = token[0].strip() if token else ""
            raise UnknownNotationError(f"{found} is not supported in a chemical formula", _HINT)
        return upright(_SIGNS[token[1] or token[0]])

    def _scripts(self) -> list[Piece]:
        scripts = []
        while mark := self._take(r"[_^]"):
            if (written := self._group()) is None:
                if not (bare := self._take(_SCRIPT)):
                    hint = "Put what is raised or lowered in braces."
                    raise UnknownNotationError(f"nothing follows {mark[0]} in {self._text}", hint)
                written = bare[0]
            role = Role.SUB if mark[0] == "_" else Role.SUPER
            scripts.append(Piece(role, inner=list(self._script(written))))
        if self._follows_atom or len(scripts) != 2 or scripts[0].role is scripts[1].role:
            return scripts
        # A nuclide's two numbers stand one above the other, which only math can do.
        return [Piece(Role.TEX, "{}" + "".join(as_tex([each])[2:] for each in scripts))]

    def _script(self, text: str) -> Iterator[Piece]:
        for token in re.finditer(r"(?s)\$([^$]+)\$|\\[A-Za-z]+|\d+\.\d+|[^\W\d_]+|\S", text):
            if token[1]:
                yield Piece(Role.TEX, token[1])
            elif re.fullmatch("[a-z]", token[0]) and not text.startswith("("):
                yield Piece(Role.ITALIC, token[0])
            elif token[0] in (".", "\\bullet", "\\cdot"):
                yield upright("•")
            elif token[0][0] in "\\^_{}$" and token[0] not in _SIGNS:
                raise UnknownNotationError(f"{token[0]} is not supported in {text}", _HINT)
            else:
                yield upright(_SIGNS.get(token[0]) or self._decimal(token[0]).replace("-", "−"))

    def _decimal(self, number: str) -> str:
        return re.sub(r"(?<=\d)[.,](?=\d)", lambda _: self._decimal_sign, number)

"""A quantity or a chemical formula as pieces, which are written as inlines or as TeX math."""

import re
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from itertools import groupby
from typing import NamedTuple

import panflute as pf

from thesis_cite.core.regex import regex
from thesis_cite.markdown.tree import Element, Inlines

#: A thin space at which no line breaks.
THIN = "\u202f"
GREEK = dict(
    zip(
        "alpha beta gamma delta varepsilon epsilon zeta eta theta iota kappa lambda mu nu xi pi "
        "rho sigma tau upsilon varphi phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi "
        "Psi Omega".split(),
        "αβγδεϵζηθικλμνξπρστυφϕχψωΓΔΘΛΞΠΣΦΨΩ",
        strict=True,
    )
)
_COMMANDS = {sign: f"\\{name} " for name, sign in GREEK.items()} | {
    pair[0]: f"{pair[1:]} "
    for pair in r"""−- ±\pm ∓\mp ×\times ·\cdot •\bullet ≤\leq ≥\geq ≈\approx ∼\sim ≪\ll ≫\gg
    ≡\equiv →\rightarrow ←\leftarrow ⟶\longrightarrow ⟵\longleftarrow ⟷\longleftrightarrow
    ⇌\rightleftharpoons ⇄\rightleftarrows ↑\uparrow ↓\downarrow ⋯\cdots ∞\infty %\% $\$ #\# &\&
    {\{ }\} _\_ ′{}^{\prime} ″{}^{\prime\prime}""".split()
}
_COMMANDS |= {"°": "{}^{\\circ}", THIN: "\\,", " ": "\\ ", "\xa0": "\\ "}
# In math, a comma would get a space after it, and a hyphen would be a minus. Typst sets text
# apart from its neighbours, so each run is as long as it can be.
_RUN = regex(
    r"(?P<text>\d+,\d+(?:\([\d,]+\))?|[-–€£‰]|(?:°(?=[A-Z])|[µ\xc0-\xd6\xd8-\xf6])[A-Za-z]*)"
    r"|([A-Za-z]+)|."
)


class UnknownNotationError(Exception):
    """Holds a message and a hint."""


class Role(Enum):
    UPRIGHT = auto()
    ITALIC = auto()
    OPERATOR = auto()
    """A sign with space on both sides, which math supplies itself."""
    BOND = auto()
    """A sign without space, even in math."""
    WORDS = auto()
    TEX = auto()
    SUB = auto()
    SUPER = auto()


class Piece(NamedTuple):
    role: Role
    text: str = ""
    inner: Sequence["Piece"] = ()
    """What is raised or lowered."""


def upright(text: str) -> Piece:
    return Piece(Role.UPRIGHT, text)


def raised(text: str) -> Piece:
    return Piece(Role.SUPER, inner=[upright(text.replace("-", "−"))])


def as_inlines(pieces: Sequence[Piece]) -> Inlines:
    inlines: Inlines = []
    for is_text, run in groupby(map(_inline, pieces), lambda inline: isinstance(inline, str)):
        made = list(run)
        inlines += [pf.Str("".join(map(str, made)))] if is_text else _elements(made)
    return inlines


def _elements(made: Sequence[Element | str]) -> Inlines:
    return [each for each in made if not isinstance(each, str)]


def _inline(piece: Piece) -> Element | str:
    if piece.role in (Role.SUB, Role.SUPER):
        kind = pf.Subscript if piece.role is Role.SUB else pf.Superscript
        return kind(*as_inlines(piece.inner))
    if piece.role is Role.ITALIC:
        return pf.Emph(pf.Str(piece.text))
    return pf.Math(piece.text, "InlineMath") if piece.role is Role.TEX else piece.text


def as_tex(pieces: Sequence[Piece]) -> str:
    """Write math that needs no package but amsmath and amssymb, and that pandoc reads."""
    return "".join(_tex(pieces)).strip()


def _tex(pieces: Sequence[Piece]) -> Iterator[str]:
    has_base = False
    for role, text, inner in pieces:
        if role in (Role.SUB, Role.SUPER):
            yield f"{'{}' * (not has_base)}{'_' if role is Role.SUB else '^'}{{{as_tex(inner)}}}"
        elif role in (Role.TEX, Role.ITALIC):
            yield f"{text} "
        elif role is Role.WORDS:
            yield "\\text{" + re.sub(r"([%$#&_{}])", r"\\\1", text) + "}"
        elif role is Role.BOND:
            yield "\\text{–}" if text == "–" else f"{{{_signs(text)}}}"
        else:
            yield _signs(text.strip() if role is Role.OPERATOR else text)
        has_base = role in (Role.UPRIGHT, Role.ITALIC) and not text.endswith((THIN, *" °′″"))


def _signs(text: str) -> str:
    def written(run: re.Match[str]) -> str:
        if run["text"]:
            return f"\\text{{{run[0]}}}"
        return f"\\mathrm{{{run[0]}}}" if run[2] else _COMMANDS.get(run[0], run[0])

    return _RUN.sub(written, text)


def read_group(text: str, start: int, brackets: str = "{}") -> tuple[str, int] | None:
    """Return what stands in the brackets that open at `start`, and the offset after them."""
    if not text.startswith(brackets[0], start):
        return None
    braces = squares = 0
    for token in re.compile(r"(?s)\\.|[][{}]").finditer(text, start):
        braces += (token[0] == "{") - (token[0] == "}")
        if brackets == "[]" and not braces:
            squares += (token[0] == "[") - (token[0] == "]")
        if token[0] == brackets[1] and not (braces or squares):
            return text[start + 1 : token.start()], token.end()
    return None


def split_outside_braces(text: str, separator: str) -> list[str]:
    parts, depth, start = [], 0, 0
    for token in re.finditer(rf"(?s)\\.|[{{}}{separator}]", text):
        depth += (token[0] == "{") - (token[0] == "}")
        if token[0] == separator and not depth:
            parts.append(text[start : token.start()])
            start = token.end()
    return [*parts, text[start:]]

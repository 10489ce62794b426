"""The commands of siunitx and mhchem become text and math that every format prints."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import panflute as pf

from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic, shorten
from thesis_cite.core.languages import Language
from thesis_cite.core.regex import regex
from thesis_cite.markdown.apparatus import SHORT_CAPTION
from thesis_cite.markdown.chemistry import read_formula
from thesis_cite.markdown.nodes import highlight
from thesis_cite.markdown.notation import (
    Piece,
    Role,
    UnknownNotationError,
    as_inlines,
    as_tex,
    read_group,
    split_outside_braces,
)
from thesis_cite.markdown.quantities import Quantities
from thesis_cite.markdown.tree import Attributed, Element, Inlines, lists, place_of, within

#: How many arguments in braces each command takes.
_ARGUMENTS = {
    **dict.fromkeys("si unit num ang numlist numproduct ce pu sisetup".split(), 1),
    **dict.fromkeys("SI qty numrange SIlist qtylist qtyproduct DeclareSIUnit".split(), 2),
    **dict.fromkeys(("SIrange", "qtyrange"), 3),
}
#: Matches wherever a text may have such a command.
UNIT_COMMAND = regex(rf"\\({'|'.join(_ARGUMENTS)})(?![A-Za-z])")

_SETUP = ("sisetup", "DeclareSIUnit")
_BARE_DECLARATION = regex(r"\\DeclareSIUnit\s*(?:\[[^\]]*\]\s*)?")
_DEFINITION = regex(
    r"\\(?:(?:re)?newcommand|providecommand|def|let|DeclareMathOperator|\w+DocumentCommand)"
    r"\*?\s*\{?\s*\\([A-Za-z]+)"
)
_OTHER_TEX = regex(r"\\(?:begin|(?:re)?newcommand|providecommand|def|let)\b")
_TEXT_IN_MATH = regex(r"\\(?:text(?:rm|it|bf|normal)?|mbox)(?=\{)")
_BARE_PERCENT = regex(r"\\(?:SI|qty|si|unit)\w*(?:\{[^{}]*\})*\{[^{}\\]*%\}")
_NUMBER_AND_UNIT = regex(r"(?s)\s*([-+]?[\d.,]+(?:\(\d+\))?(?:[eE][-+]?\d+)?)?\s*(.*)")


def convert_units(doc: Element, language: Language, preamble: str = "") -> list[Diagnostic]:
    """Rewrite the commands in text and math.

    `preamble` is any text with the writer's `\\DeclareSIUnit`, `\\sisetup` and `\\newcommand`s that
    stand outside `doc`.
    """
    converter = _Converter(language, preamble)
    for items, parents in list(lists(doc)):
        if items.oktypes in (pf.Inline, pf.Block):
            # What the metadata sets up is also for the writer's own LaTeX.
            is_text = not (items.oktypes is pf.Block and within(parents, pf.MetaMap))
            whole = _join_declarations(items.list)
            items.list = [new for item in whole for new in converter.convert(item, is_text)]
    return converter.faults


def _join_declarations(items: list[Element]) -> list[Element]:
    """Join `\\DeclareSIUnit` and `\\name{symbol}`, which pandoc reads as two commands."""
    joined: list[Element] = []
    for item in items:
        last = joined[-1] if joined else None
        if (
            isinstance(item, pf.RawInline)
            and isinstance(last, pf.RawInline)
            and _BARE_DECLARATION.fullmatch(last.text)
        ):
            last.text += item.text
        else:
            joined.append(item)
    return joined


class _Converter:
    def __init__(self, language: Language, preamble: str) -> None:
        self.faults: list[Diagnostic] = []
        self._quantities = Quantities(language)
        self._defined = set(_DEFINITION.findall(preamble))
        self._read_setup(preamble)

    def convert(self, item: Element, in_text: bool) -> list[Element]:
        if isinstance(item, pf.Figure | pf.Table | pf.Div) and SHORT_CAPTION in item.attributes:
            self._in_short_caption(item)
        if not isinstance(item, pf.Math | pf.RawInline | pf.RawBlock | pf.Str):
            return [item]
        if "\\" not in item.text or (
            isinstance(item, pf.Str) and not _BARE_PERCENT.search(item.text)
        ):
            return [item]
        try:
            if isinstance(item, pf.Str):
                raise UnknownNotationError("% starts a comment in TeX", "Write \\% or \\percent.")
            if isinstance(item, pf.Math):
                item.text = self._in_math(item.text)
                return [item]
            self._defined.update(_DEFINITION.findall(item.text))
            if not in_text or item.format != "tex" or _OTHER_TEX.search(item.text):
                self._read_setup(item.text)
                return [item]
            made = self._in_text(item)
        except UnknownNotationError as error:
            message, hint = error.args
            self.faults.append(Diagnostic(Code.UNSUPPORTED_MARKUP, place_of(item), message, hint))
            shown = highlight(" ".join(item.text.split()))
            made = [pf.Para(shown) if isinstance(item, pf.RawBlock) else shown]
        for element in made:
            element.origin = item.origin
        return made

    def _in_short_caption(self, item: Attributed) -> None:
        def converted(formula: re.Match[str]) -> str:
            math = pf.Math(formula[1], "InlineMath")
            math.origin = item.origin
            self.convert(math, in_text=True)
            return f"${math.text}$"

        written = item.attributes[SHORT_CAPTION]
        item.attributes[SHORT_CAPTION] = re.sub(r"\$([^$]+)\$", converted, written)

    def _read_setup(self, text: str) -> None:
        for found in UNIT_COMMAND.finditer(text):
            if found[1] in _SETUP:
                with suppress(UnknownNotationError):  # it is reported where it stands in the text
                    self._command(text, found)

    def _in_text(self, raw: pf.RawInline | pf.RawBlock) -> list[Element]:
        """Convert the commands that a raw element starts with. Pandoc joins neighbours into one."""
        inlines: Inlines = []
        rest = raw.text
        while (found := UNIT_COMMAND.match(rest.lstrip())) and (
            read := self._command(rest.lstrip(), found)
        ):
            inlines += [pf.Str(" ")] if inlines and rest[0].isspace() and read[0] else []
            inlines += as_inlines(read[0])
            rest = rest.lstrip()[read[1] :].removeprefix("{}")
        if rest == raw.text:
            return [raw]
        for inline in inlines:
            inline.origin = raw.origin
        left = [type(raw)(rest.strip(), "tex")] if rest.strip() else []
        return (
            [pf.Para(*inlines), *left] if inlines and type(raw) is pf.RawBlock else inlines + left
        )

    def _in_math(self, tex: str) -> str:
        if not UNIT_COMMAND.search(tex):
            return tex
        tex, position = _outside_text(tex), 0
        while found := UNIT_COMMAND.search(tex, position):
            position = found.end()
            if read := self._command(tex, found, in_math=True):
                made = as_tex(read[0])
                before, after = tex[: found.start()], tex[read[1] :]
                is_argument = re.search(r"(?:[_^]|\\[A-Za-z]+)\s*$", before) and "&" not in made
                made = f"{{{made}}}" if is_argument or after.lstrip()[:1] in ("^", "_") else made
                tex, position = f"{before}{made} {after}", found.start()
        return tex.strip()

    def _command(
        self, text: str, found: re.Match[str], *, in_math: bool = False
    ) -> tuple[list[Piece], int] | None:
        """Return what a command prints, and where it ends. Return None for one that is not ours."""
        name, end = found[1], found.end()
        if name in self._defined:
            return None

        def take(brackets: str) -> str | None:
            nonlocal end
            start = len(text) - len(text[end:].lstrip())
            content, end = read_group(text, start, brackets) or (None, end)
            if content is None and brackets == "{}" and name in ("DeclareSIUnit", "si", "unit"):
                bare = re.compile(r"\\[A-Za-z]+").match(text, start)
                content, end = (bare[0], bare.end()) if bare else (None, end)
            return content

        options, first = take("[]") or "", take("{}")
        before = take("[]") if name == "SI" else None
        arguments = [first, *(take("{}") for _ in range(1, _ARGUMENTS[name]))]
        if None in arguments:
            if name == "qty":  # the physics package's, which sizes brackets
                return None
            form = f"\\{name}" + "{…}" * _ARGUMENTS[name]
            message = f"{shorten(text[found.start() :], 40)} lacks an argument"
            raise UnknownNotationError(message, f"Write it as {form}.")
        given = [argument or "" for argument in arguments]
        if name == "sisetup":
            self._quantities = self._quantities.with_options(given[0])
        elif name == "DeclareSIUnit":
            declared = {**self._quantities.declared, given[0].strip().lstrip("\\"): given[1]}
            self._quantities = replace(self._quantities, declared=declared)
        elif name == "ce":
            return list(self._reaction(given[0], in_math)), end
        else:
            quantities = self._quantities.with_options(options)
            return [*quantities.unit(before or ""), *_quantity(quantities, name, given)], end
        return [], end

    def _reaction(self, text: str, in_math: bool) -> Iterator[Piece]:
        """Read a formula. In math, it may hold the cells and rows of an alignment."""
        for index, part in enumerate(re.split(r"(&|\\\\)", text) if in_math else [text]):
            if index % 2:
                yield Piece(Role.TEX, part)
                continue
            for piece in read_formula(part, self._quantities.decimal_sign):
                is_math = piece.role is Role.TEX
                yield piece._replace(text=self._in_math(piece.text)) if is_math else piece


def _quantity(quantities: Quantities, name: str, given: list[str]) -> list[Piece]:
    if name == "pu":
        parts = _NUMBER_AND_UNIT.match(given[0])
        assert parts
        unit = re.sub(r"(?<=[A-Za-z])(-?\d+)", r"^{\1}", parts[2].replace("//", "/"))
        return quantities.quantity(parts[1], unit) if parts[1] else quantities.unit(unit)
    if name in ("si", "unit"):
        return quantities.unit(given[0])
    if name == "ang":
        return quantities.angle(given[0])
    *numbers, unit = [*given, ""] if name.startswith("num") else given
    if name.endswith("range"):
        return quantities.series("range", numbers, unit)
    if name.endswith("list"):
        return quantities.series("list", split_outside_braces(numbers[0], ";"), unit)
    return quantities.quantity(numbers[0], unit)


def _outside_text(tex: str) -> str:
    """Close a `\\text` before each of our commands in it, and open it again after."""
    for opener in reversed(list(_TEXT_IN_MATH.finditer(tex))):
        words, end = read_group(tex, opener.end()) or ("", 0)
        if "$" in words or not UNIT_COMMAND.search(words):
            continue
        made, position = "", 0
        while found := UNIT_COMMAND.search(words, position):
            stop = found.end()
            while group := read_group(words, stop) or read_group(words, stop, "[]"):
                stop = group[1]
            made += f"{opener[0]}{{{words[position : found.start()]}}}{words[found.start() : stop]}"
            position = stop
        made = f"{made}{opener[0]}{{{words[position:]}}}".replace(f"{opener[0]}{{}}", "")
        tex = f"{tex[: opener.start()]}{{{made}}}{tex[end:]}"
    return tex

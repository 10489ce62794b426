"""Follows LaTeX's counters, and corrects them only where they would give another number."""

from string import ascii_uppercase

from thesis_cite.markdown.kinds import Kind

_SECTIONS = ("chapter", "section", "subsection", "subsubsection", "paragraph", "subparagraph")


class Counters:
    """Follows the counters of figures, tables and equations, which a kind's `counter` names."""

    def __init__(self) -> None:
        self._last: dict[str, tuple[str, int]] = {}

    def before(self, kind: Kind, number: str) -> str:
        counter = kind.counter
        chapter, dot, count = number.rpartition(".")
        prefix, last = chapter + dot, self._last.get(counter)
        self._last[counter] = prefix, int(count)
        if last == (prefix, int(count) - 1) or (last is None and number == "1"):
            return ""
        return f"\\thesisnumber{{{counter}}}{{{prefix}}}{{{count}}}"


class SectionCounters:
    """Follows the counters of headings."""

    def __init__(self, *, chapters: bool) -> None:
        self.names = _SECTIONS[not chapters :]
        self._values: list[int] = []
        self._lettered = False

    def before(self, number: str) -> str:
        parts = number.split(".")
        code = ""
        if parts[0].isalpha() and not self._lettered:
            code, self._values, self._lettered = "\\appendix\\thesisappendixformat", [], True
        if len(parts[0]) > 1 and parts[0].isalpha():  # LaTeX's letters end at Z
            code += f"\\gdef\\the{self.names[0]}{{{parts[0]}}}"
        wanted = list(map(_value, parts))
        held = [*self._values, *[0] * len(parts)]
        for name, value, old in zip(self.names, [*wanted[:-1], wanted[-1] - 1], held, strict=False):
            code += f"\\setcounter{{{name}}}{{{value}}}" * (value != old)
        self._values = wanted
        return code


def _value(part: str) -> int:
    if part.isdecimal():
        return int(part)
    return ascii_uppercase.index(part[0]) + 1 + 26 * (len(part) - 1)

"""What a paragraph or a run looks like, by its own properties and those that its style inherits."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from thesis_cite.bibliography.formats.docx import Node, W, WordFile, contents, text_of
from thesis_cite.core.regex import regex
from thesis_cite.writers.docx.ooxml import value_of

_HEADING = regex(r"(?:heading|überschrift|titre|t[ií]tulo|titolo|kop) ?([1-9])")
_BODY_LEVEL = 9
_FORMS = {"upperLetter": "A", "lowerLetter": "a", "upperRoman": "I", "lowerRoman": "i"}


class Counter(NamedTuple):
    """How Word numbers a paragraph."""

    form: str
    """Its first value, such as "1", "A" or "i"."""
    text: str
    """As in "Appendix %1"."""
    start: int
    restarts: bool
    """Its list starts anew, and does not continue the others of its series."""


def whole(value: str | None, default: int = 0) -> int:
    return int(value) if value and re.fullmatch(r"-?\d{1,12}", value) else default


def is_on(value: str | None) -> bool:
    return value not in (None, "0", "false", "off")


class Styles:
    def __init__(self, file: WordFile) -> None:
        roots = file.related("styles")
        self._styles = {s.get(f"{W}styleId"): s for root in roots for s in root.iter(f"{W}style")}
        self._defaults = [d for root in roots for d in root.iterfind(f"{W}docDefaults/*")]
        usual = (s for s in self._styles.values() if is_on(s.get(f"{W}default")))
        self._usual = next(
            (s.get(f"{W}styleId") for s in usual if s.get(f"{W}type") == "paragraph"), None
        )
        self._chain = cache(self._inherited)
        self._levels: dict[tuple[str, int], Node] = {}
        self._starts: dict[tuple[str, int], str | None] = {}
        self.series: dict[str, str] = {}
        """For the ID of a list, that of all lists that Word counts together."""
        for root in file.related("numbering"):
            self._read_lists(root)

    def _read_lists(self, root: Node) -> None:
        lists = {each.get(f"{W}abstractNumId"): each for each in root.iter(f"{W}abstractNum")}
        styled = {name: each for each in lists.values() if (name := value_of(each, "styleLink"))}
        for use in root.iterfind(f"{W}num"):
            key, shared = use.get(f"{W}numId"), lists.get(value_of(use, "abstractNumId"), use)
            shared = styled.get(value_of(shared, "numStyleLink") or "", shared)
            self.series[key] = shared.get(f"{W}abstractNumId", "")
            for level in (*shared.iter(f"{W}lvl"), *use.iter(f"{W}lvl")):
                self._levels[key, whole(level.get(f"{W}ilvl"))] = level
            for level in use.iter(f"{W}lvlOverride"):
                self._starts[key, whole(level.get(f"{W}ilvl"))] = value_of(level, "startOverride")

    def _inherited(self, key: str | None) -> list[Node]:
        chain: list[Node] = []
        while (style := self._styles.get(key)) is not None and style not in chain:
            chain.append(style)
            key = value_of(style, "basedOn")
        return chain

    def _layers(self, node: Node) -> Iterator[Node]:
        """Yield what may set a property of a run or a paragraph, the strongest first."""
        yield node
        if node.tag == f"{W}r":
            yield from self._chain(value_of(node, "rPr/rStyle"))
            node = next(node.iterancestors(f"{W}p"), node)
        yield from self._chain(value_of(node, "pPr/pStyle") or self._usual)
        yield from self._defaults

    def value(self, node: Node, path: str, attribute: str = "val") -> str | None:
        """Return a property such as `rPr/sz`. A switch without a value is "1"."""
        steps = "/".join(W + step for step in path.split("/"))
        for layer in self._layers(node):
            if (found := layer.find(steps)) is not None:
                value: str | None = found.get(W + attribute, None if found.attrib else "1")
                if value is not None:
                    return value
        return None

    def names(self, paragraph: Node) -> list[str]:
        """Return the name of a paragraph's style, and of those it is based on, in lower case."""
        key = value_of(paragraph, "pPr/pStyle")
        names = [value_of(style, "name") or "" for style in self._chain(key)] or [key or ""]
        return [name.lower() for name in names]

    def of_text(self, paragraph: Node, path: str, attribute: str = "val") -> list[str | None]:
        """Return a property for each run that prints something."""
        texts = (item for item in contents(paragraph) if text_of(item).strip())
        return [self.value(text.getparent(), path, attribute) for text in texts]

    def size(self, paragraph: Node) -> float:
        return max((whole(size, 20) for size in self.of_text(paragraph, "rPr/sz")), default=0) / 2

    def outline_level(self, paragraph: Node) -> int | None:
        """Return 1 for a chapter's heading, and None for text."""
        for layer in self._layers(paragraph):
            if (level := value_of(layer, "pPr/outlineLvl")) is not None:
                return whole(level) + 1 if 0 <= whole(level) < _BODY_LEVEL else None
            if named := _HEADING.fullmatch((value_of(layer, "name") or "").lower()):
                return int(named[1])
        named = _HEADING.fullmatch(self.names(paragraph)[0])
        return int(named[1]) if named else None

    def list_of(self, paragraph: Node) -> tuple[str, int] | None:
        """Return the ID and the level of the list that a paragraph is in."""
        key = self.value(paragraph, "pPr/numPr/numId") or ""
        found = key, whole(self.value(paragraph, "pPr/numPr/ilvl"))
        return found if found in self._levels else None

    def counter(self, paragraph: Node) -> Counter | None:
        place = self.list_of(paragraph)
        return self.counter_at(*place) if place else None

    def counter_at(self, key: str, level: int) -> Counter | None:
        if (node := self._levels.get((key, level))) is None:
            return None
        form, text, start = (value_of(node, name) for name in ("numFmt", "lvlText", "start"))
        if not text or "%" not in text or form in ("none", "bullet"):
            return None
        own = self._starts.get((key, level))
        first = min(max(whole(own or start, 1), 0), 999)
        return Counter(_FORMS.get(form or "", "1"), text, first, bool(own))

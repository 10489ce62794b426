"""Letting pandoc read bibliography text, and taking its result as CSL-JSON values."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from thesis_cite.bibliography.model import Csl
from thesis_cite.bibliography.tex import without_tex
from thesis_cite.bibliography.text import NOCASE, SMALL_CAPS
from thesis_cite.diagnostics import ToolError
from thesis_cite.pandoc import Pandoc

_FILTER = Path(__file__).with_name("references.lua")
_MARKUP = {
    "Emph": "<i>{}</i>",
    "Strong": "<b>{}</b>",
    "Superscript": "<sup>{}</sup>",
    "Subscript": "<sub>{}</sub>",
    "SmallCaps": SMALL_CAPS,
    "Underline": "{}",
    "Strikeout": "{}",
}
_MATH = re.compile("\0([^\0]*)\0")


@dataclass(frozen=True)
class Converter:
    pandoc: Pandoc
    lang: str | None = None

    def read_each(
        self, indexes: Sequence[int], excerpt: Callable[[Sequence[int]], str], suffix: str
    ) -> tuple[list[Csl], dict[int, str]]:
        """The references in the excerpt for these entries, and why pandoc refuses any entry."""
        if not indexes:
            return [], {}
        try:
            return self._read(excerpt(indexes), suffix), {}
        except ToolError:
            # If pandoc fails on no entries too, the entries are not to blame.
            self._read(excerpt([]), suffix)

        def refusals(part: Sequence[int]) -> Iterator[tuple[int, str]]:
            try:
                self._read(excerpt(part), suffix)
            except ToolError as error:
                if len(part) == 1:
                    yield part[0], _reason(error)
                else:
                    yield from refusals(part[: len(part) // 2])
                    yield from refusals(part[len(part) // 2 :])

        refused = dict(refusals(indexes))
        return self._read(excerpt([i for i in indexes if i not in refused]), suffix), refused

    def _read(self, text: str, suffix: str) -> list[Csl]:
        # A tag that pandoc cannot parse is for the build to report.
        known = self.lang and re.fullmatch(r"[A-Za-z]{2,3}(?:-[A-Za-z0-9]{2,8})*", self.lang)
        args = [
            "--from=markdown",
            "--to=json",
            f"--metadata=lang:{self.lang if known else 'en-US'}",
        ]
        with TemporaryDirectory(prefix="thesis-cite-") as folder:
            path = Path(folder, "entries" + suffix)
            path.write_bytes(text.encode(errors="replace"))
            args += [f"--bibliography={path.name}", f"--lua-filter={_FILTER}"]
            output = self.pandoc.run(args, '---\nnocite: "@*"\n---\n', cwd=path.parent)
        try:
            references: list[Csl] = _value(json.loads(output.data)["meta"]["references"])
        except RecursionError:
            raise ToolError("its markup nests too deeply") from None
        self._typeset_math(references)
        return references

    def _typeset_math(self, references: list[Csl]) -> None:
        """CSL-JSON has no math, so a formula becomes the text that pandoc sets it in."""
        slots = [
            (r, k) for r in references for k, v in r.items() if isinstance(v, str) and "\0" in v
        ]
        formulas = sorted({tex for r, key in slots for tex in _MATH.findall(r[key])})
        if not formulas:
            return
        source = "\n\n".join(f"({number}: ${tex}$)" for number, tex in enumerate(formulas))
        args = ["--from=markdown", "--to=commonmark", "--wrap=none"]
        lines = dict(re.findall(r"(?m)^\((\d+): (.*)\)$", self.pandoc.run(args, source).text))
        typeset = {}
        for number, tex in enumerate(formulas):
            line = lines.get(str(number), "$")
            text = re.sub(r"(?<!\\)\*\*(.+?)\*\*", r"<b>\1</b>", line)
            text = re.sub(r"\\(\W)", r"\1", re.sub(r"(?<!\\)\*(.+?)\*", r"<i>\1</i>", text))
            typeset[tex] = NOCASE.format(f"${tex}$" if "$" in line else text)
        for reference, key in slots:
            reference[key] = _MATH.sub(lambda match: typeset[match[1]], reference[key])


def _reason(error: ToolError) -> str:
    # Pandoc's line and column count in the excerpt, not in the writer's file.
    lines = [line for line in error.message.splitlines() if line.startswith(("unexp", "expect"))]
    return f"pandoc cannot read it ({', '.join(lines) or error.message.splitlines()[0]})"


def _value(node: dict[str, Any]) -> Any:
    match node["t"]:
        case "MetaMap":
            return {key: _value(item) for key, item in node["c"].items()}
        case "MetaList":
            return [_value(item) for item in node["c"]]
        case "MetaInlines":
            return _inlines(node["c"])
    return node["c"]


def _inlines(nodes: list[dict[str, Any]]) -> str:
    return "".join(map(_inline, nodes))


def _inline(node: dict[str, Any]) -> str:
    content: Any = node.get("c")
    match node["t"]:
        case "Str":
            return str(content)
        case kind if kind in _MARKUP:
            return _MARKUP[kind].format(_inlines(content))
        case "Quoted":
            return ("“{}”" if content[0]["t"] == "DoubleQuote" else "‘{}’").format(
                _inlines(content[1])
            )
        case "Span":
            text = _inlines(content[1])
            has_case = text.lower() != text.upper()
            return NOCASE.format(text) if "nocase" in content[0][1] and has_case else text
        case "Link" | "Image" | "Cite":
            return _inlines(content[1])
        case "Code":
            return NOCASE.format(content[1])
        case "Math":
            return f"\0{' '.join(content[1].split())}\0"
        case "RawInline":
            # Word would drop it: `List<String>`, `C:\Users`. Of `\unknown{text}` the text is kept.
            text = without_tex(content[1])
            if command := re.fullmatch(r"\\[A-Za-z]+\*?(\{.+\})", text):
                return re.sub("[{}]", "", command[1].replace("}{", " "))
            return text
        case "Note":
            return "".join(f"^[{_inlines(b['c'])}]" for b in content if b["t"] in ("Para", "Plain"))
    return " "

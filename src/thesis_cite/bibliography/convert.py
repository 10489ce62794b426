"""Letting pandoc read bibliography text and markdown values, and taking its result as CSL-JSON."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from thesis_cite.bibliography.model import Csl, Source
from thesis_cite.bibliography.normalise import make_printable
from thesis_cite.bibliography.text import NOCASE, SMALL_CAPS, with_accents, without_tex
from thesis_cite.bibliography.variables import NAMES, TEXTS
from thesis_cite.core.diagnostics import ToolError
from thesis_cite.core.programs import Pandoc
from thesis_cite.core.regex import regex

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
_MATH = regex("\0([^\0]*)\0")

# Most values hold no markdown, and then pandoc is not started. Abbreviations get a no-break space.
_ABBREVIATION = regex(
    r"\b(?:Mrs?|Ms|Capt|Dr|Prof|Gen|Gov|e\.g|i\.e|Sgt|St|vol|vs|Sen|Rep|Pres|Hon|Rev|Ph\.D|M\.[DA]"
    r"|pp?|ch|sec|c[fp])(?=\. )"
)
_MARKDOWN = regex(rf"""[*_`\\\[<$^~"'“‘]|--|\.\.\.|{_ABBREVIATION.pattern}""")
# Pandoc's time doubles with each bracket or tag that is left open.
_MAX_OPEN = 6
_MAX_SIGNS = 100

_SPECIAL = regex(
    r"</?(?:i|b|sc|sub|sup|span)(?: [^<>]*)?>"
    r"|(?P<sign>[*`\\$^~]|_(?![^\W_])|(?<![^\W_])_|<(?=[A-Za-z/!?])|(?<!\w)@|(?<=-)-|(?<=\.\.)\."
    r"|\[(?=[^\]]*\][(\[{]))"
)
_SIMPLE_MARKUP = regex(r"<(i|b)>(\w(?:[^<>]*\w)?)</\1>(?!<)|<(su[bp])>([^<>\s]+)</\3>(?!<)")
_SIGNS = {"i": "*", "b": "**", "sup": "^", "sub": "~"}


@dataclass(frozen=True)
class Converter:
    pandoc: Pandoc
    lang: str | None = None

    def read_each(
        self, indexes: Sequence[int], excerpt: Callable[[Sequence[int]], str], suffix: str
    ) -> tuple[list[Csl], dict[int, str]]:
        """Return the references for these entries, and why pandoc refuses any entry."""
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
        lang = self.lang if known else "en-US"
        args = ["--from=markdown", "--to=json", f"--metadata=lang:{lang}"]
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
        """Replace each formula with the text that pandoc sets it in: CSL-JSON has no math."""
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
            quotes = "“{}”" if content[0]["t"] == "DoubleQuote" else "‘{}’"
            return quotes.format(_inlines(content[1]))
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


def as_markdown(text: str, *, keep_quotes: bool = False) -> str:
    """Return the value to write in CSL-YAML for a text of CSL-JSON.

    `keep_quotes` is for a field in which citeproc leaves straight quotation marks straight.
    """

    def markup(match: re.Match[str]) -> str:
        sign = _SIGNS[match[1] or match[3]]
        return f"{sign}{match[2] or match[4]}{sign}"

    escaped = _SPECIAL.sub(lambda match: "\\" * bool(match["sign"]) + match[0], text.lstrip(" "))
    escaped = _ABBREVIATION.sub(r"\g<0>\\", escaped)
    if keep_quotes or escaped.count('"') not in (0, 2):
        escaped = re.sub(r"""(<span [^<>]*>)|["']""", lambda m: m[1] or f"\\{m[0]}", escaped)
    written = _SIMPLE_MARKUP.sub(markup, escaped)
    # What `resolve_markdown` would not hand to pandoc is read as it stands.
    return written if _is_markdown(written) else text


def resolve_markdown(sources: list[Source], converter: Converter) -> list[Source]:
    """Turn markdown in CSL-YAML values into CSL's tags, in place. What pandoc refuses stays."""
    slots = [slot for source in sources for slot in _slots(source.csl)]
    texts = sorted({owner[key] for owner, key in slots if _is_markdown(owner[key])})

    def excerpt(indexes: Sequence[int]) -> str:
        # The word in front keeps "1. Mose" or "> 5 kg" from becoming a list or a quotation.
        entries = [{"id": f"v{i}", "title": f"x {with_accents(texts[i])}"} for i in indexes]
        return f"references: {json.dumps(entries, ensure_ascii=False)}\n"

    references, _ = converter.read_each(range(len(texts)), excerpt, ".yaml")
    resolved = {texts[int(r["id"][1:])]: str(r.get("title", ""))[2:] for r in references}
    for owner, key in slots:
        if text := resolved.get(owner[key]):
            owner[key] = text
    for source in sources:
        make_printable(source.csl)
    return sources


def _slots(csl: Csl) -> Iterator[tuple[Csl, str]]:
    for key, value in csl.items():
        if key in TEXTS:
            yield csl, key
        elif key in NAMES:
            for name in value:
                yield from ((name, k) for k, part in name.items() if is_markdown_name(part))


def is_markdown_name(part: object) -> bool:
    """Say whether a part of a name is markdown. Straight quotes keep a particle in its surname."""
    return isinstance(part, str) and not part.startswith('"')


def _is_markdown(text: str) -> bool:
    if not 0 < len(_MARKDOWN.findall(text)) <= _MAX_SIGNS:
        return False
    brackets = re.sub(r"\[[^\[\]]*\]", "", text).count("[")
    tags = len(re.findall(r"<[A-Za-z]", text)) - text.count("</")
    return max(brackets, tags) <= _MAX_OPEN and not re.search(r"(?i)</?(?:p|div|table|h\d)\b", text)

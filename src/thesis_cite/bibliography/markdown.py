"""Pandoc reads the values of CSL-YAML as markdown; CSL-JSON wants tags such as `<i>`."""

import json
import re
from collections.abc import Iterator, Sequence

from thesis_cite.bibliography.convert import Converter
from thesis_cite.bibliography.fields import NAMES, TEXTS
from thesis_cite.bibliography.model import Csl, Source
from thesis_cite.bibliography.normalise import make_printable
from thesis_cite.bibliography.tex import with_accents

# Most values hold no markdown, and then pandoc is not started. Abbreviations get a no-break space.
_ABBREVIATION = re.compile(
    r"\b(?:Mrs?|Ms|Capt|Dr|Prof|Gen|Gov|e\.g|i\.e|Sgt|St|vol|vs|Sen|Rep|Pres|Hon|Rev|Ph\.D|M\.[DA]"
    r"|pp?|ch|sec|c[fp])(?=\. )"
)
_MARKDOWN = re.compile(rf"""[*_`\\\[<$^~"'“‘]|--|\.\.\.|{_ABBREVIATION.pattern}""")
# Pandoc's time doubles with each bracket or tag that is left open.
_MAX_OPEN = 6
_MAX_SIGNS = 100

_SPECIAL = re.compile(
    r"</?(?:i|b|sc|sub|sup|span)(?: [^<>]*)?>"
    r"|(?P<sign>[*`\\$^~]|_(?![^\W_])|(?<![^\W_])_|<(?=[A-Za-z/!?])|(?<!\w)@|(?<=-)-|(?<=\.\.)\."
    r"|\[(?=[^\]]*\][(\[{]))"
)
_SIMPLE_MARKUP = re.compile(r"<(i|b)>(\w(?:[^<>]*\w)?)</\1>(?!<)|<(su[bp])>([^<>\s]+)</\3>(?!<)")
_SIGNS = {"i": "*", "b": "**", "sup": "^", "sub": "~"}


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
    """Changes the sources' values in place. A value that pandoc refuses stays as it was typed."""
    slots = [slot for source in sources for slot in _slots(source.csl)]
    texts = sorted({owner[key] for owner, key in slots if _is_markdown(owner[key])})

    def excerpt(indexes: Sequence[int]) -> str:
        # The word in front keeps "1. Mose" or "> 5 kg" from becoming a list or a quotation.
        entries = [
            {"id": f"v{index}", "title": f"x {with_accents(texts[index])}"} for index in indexes
        ]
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

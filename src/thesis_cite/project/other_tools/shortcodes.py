"""Quarto's `{{< var >}}` and `{{< meta >}}`, and what only Quarto itself can print."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping

from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic, did_you_mean, shorten
from thesis_cite.core.regex import regex
from thesis_cite.markdown.syntax import Mend, Syntax
from thesis_cite.markdown.verbatim import blank

VARIABLES = "_variables.yml"
SHORTCODE = regex(r"(?<![\\{])\{\{<\s*(?P<name>[\w-]+)\s*(?P<argument>[^\n]*?)\s*>\}\}")
_CALLOUTS = ("tip", "nte", "wrn", "imp", "cau")


def mend_shortcodes(
    chapter: Syntax, values: Mapping[str, Mapping[str, object]], *, is_quarto: bool
) -> Iterator[Mend]:
    """`values` are under "var" and "meta". Quarto also reads these two in code."""
    is_everywhere = chapter.file.path.suffix.lower() == ".qmd"
    settings = [span for block in chapter.metadata for span in block.unprinted()]
    text = blank(chapter.text, [*chapter.spans.comments, *settings, *chapter.unshown])
    for found in SHORTCODE.finditer(text if is_everywhere else chapter.visible):
        name, key, place = found["name"], found["argument"].strip("\"'"), found.span()
        is_prose = chapter.prose[found.start()] == "{"
        if (value := _value(values.get(name), key)) is not None:
            yield Mend(*place, value.strip())
        elif is_prose and name in values:
            where = VARIABLES if name == "var" else "the settings"
            hint = f"{did_you_mean(key, list(_keys(values[name])))}Give it a value in {where}."
            yield _fault(chapter, found, Code.UNSUPPORTED_MARKUP, "has no value", hint)
        elif is_prose and is_quarto and name not in ("include", "pagebreak"):
            hint = "Write out what it stands for, or use thesis-cite's Quarto filter."
            yield _fault(chapter, found, Code.NOT_COMPUTED, "is code that only Quarto runs", hint)


def _fault(chapter: Syntax, found: re.Match[str], code: Code, what: str, hint: str) -> Mend:
    message = f"{shorten(found[0], 80)} {what}"
    fault = Diagnostic(code, chapter.file.place(*found.span()), message, hint)
    return Mend(*found.span(), found[0], literal=True, fault=fault)


def _value(value: object, key: str) -> str | None:
    for step in key.split("."):
        if isinstance(value, list) and step.isdecimal() and 0 < int(step[:9]) <= len(value):
            value = value[int(step) - 1]
        elif isinstance(value, Mapping) and step in value:
            value = value[step]
        else:
            return None
    items = value if isinstance(value, list) else [value]
    texts = [item.get("name") if isinstance(item, dict) else item or "" for item in items]
    return ", ".join(map(str, texts)) if all(isinstance(text, str) for text in texts) else None


def _keys(values: Mapping[str, object]) -> Iterator[str]:
    for name, value in values.items():
        yield from (f"{name}.{key}" for key in _keys(value)) if isinstance(value, dict) else [name]


def own_kinds(values: Mapping[str, object]) -> list[str]:
    """Return the prefixes of what Quarto numbers and we do not: callouts, and custom kinds."""
    crossref = values.get("crossref")
    custom = crossref.get("custom") if isinstance(crossref, dict) else None
    kinds = custom if isinstance(custom, list) else []
    return [*_CALLOUTS, *(str(kind.get("key")) for kind in kinds if isinstance(kind, dict))]


def mend_own_kinds(
    chapter: Syntax, kinds: Collection[str], files: Iterable[Syntax]
) -> Iterator[Mend]:
    """Mark each reference to such a thing, if a label defines it."""
    if not any(f"@{kind}-" in chapter.text for kind in kinds):
        return
    labels = {label.name for file in files for label in file.labels}
    for marker in chapter.markers:
        keys = [citation.key for citation in marker.citations]
        if all(key.partition("-")[0] in kinds and key in labels for key in keys):
            hint = "Refer to it with a link, as [the note](#label), or use our Quarto filter."
            place = chapter.file.place(marker.start, marker.end)
            fault = Diagnostic(Code.NOT_COMPUTED, place, f"only Quarto numbers {keys[0]}", hint)
            yield Mend(marker.start, marker.end, marker.text, literal=True, fault=fault)

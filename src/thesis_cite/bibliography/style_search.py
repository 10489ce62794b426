"""Searches the installed citation styles, and lets each format a sample."""

import html
import json
import re
import tempfile
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from thesis_cite.bibliography.styles import ALIASES, find_style, style_folders
from thesis_cite.core.diagnostics import UsageError, did_you_mean
from thesis_cite.core.languages import Language
from thesis_cite.core.programs import Pandoc
from thesis_cite.core.regex import regex

# Those that a search without words shows first.
_COMMON = ("apa", "ieee", "deutsche-zitierweise", *ALIASES.values())
_HEAD_BYTES = 4096
_TITLE = regex(r"<title(?:\s[^>]*)?>([^<]*)")
_OTHER_NAMES = regex(r"<(?:title-short|e?issn)>([^<]*)")
_FIELD = regex(r'<category field="([^"]*)')
_FORM = regex(r'<category citation-format="([^"]*)')
_LOCALE = regex(r'default-locale="([^"]*)')
_PARENT = regex(r'<link(?=[^>]*"independent-parent")[^>]*href="[^"]*/([^"/]*)"')

_SOURCES = [
    {
        "id": "article",
        "type": "article-journal",
        "author": [
            {"family": "Watson", "given": "James D."},
            {"family": "Crick", "given": "Francis H. C."},
        ],
        "title": "Molecular structure of nucleic acids",
        "container-title": "Nature",
        "volume": "171",
        "issue": "4356",
        "page": "737-738",
        "issued": {"date-parts": [[1953]]},
        "DOI": "10.1038/171737a0",
    },
    {
        "id": "book",
        "type": "book",
        "author": [{"family": "Kuhn", "given": "Thomas S."}],
        "title": "The structure of scientific revolutions",
        "publisher": "University of Chicago Press",
        "publisher-place": "Chicago",
        "issued": {"date-parts": [[1962]]},
    },
]


@dataclass(frozen=True)
class ListedStyle:
    name: str
    title: str
    other_names: tuple[str, ...]
    fields: tuple[str, ...]
    form: str
    """author-date, numeric, note, label or author."""
    language: str | None
    """None for one that is written for any language."""
    parent: str | None
    """The style whose rules a journal's style borrows."""

    @cached_property
    def searched(self) -> str:
        return _folded(" ".join((self.name, self.title, *self.other_names, *self.fields)))


@dataclass(frozen=True)
class Sample:
    citation: str
    entries: tuple[str, ...]


def search_styles(
    words: Sequence[str], field: str | None = None, language: Language | None = None
) -> list[ListedStyle]:
    """Return the styles in which each of the words starts a word, the likeliest first."""
    styles = _all_styles()
    if field:
        known = sorted({name for style in styles for name in style.fields})
        if (field := re.sub(r"[\s_]+", "-", field.strip().lower())) not in known:
            hint = f"{did_you_mean(field, known)}Choose from: {', '.join(known)}."
            raise UsageError(f"no such field: {field}", hint)
        styles = [style for style in styles if field in style.fields]
    if language:
        styles = [s for s in styles if Language(s.language or language.tag).code == language.code]
    query = _folded(" ".join(words))
    meant = ALIASES.get(name := "-".join(query.split()), name)
    starts = [f" {word}" for word in query.split()]
    found = [s for s in styles if s.name == meant or all(word in s.searched for word in starts)]

    def rank(style: ListedStyle) -> tuple[object, ...]:
        return (
            style.name != meant,
            query not in map(_folded, (style.title, *style.other_names)),
            not all(f"{word} " in style.searched for word in starts),
            bool(language and not style.language),
            _COMMON.index(style.name) if style.name in _COMMON else len(_COMMON),
            bool(style.parent),
            len(style.name) * bool(starts),
            style.name,
        )

    return sorted(found, key=rank)


def similar_name(words: Sequence[str]) -> str:
    """Return "Did you mean …? " for a search that found nothing."""
    names = [*ALIASES, *(path.stem for folder in style_folders() for path in folder.glob("*.csl"))]
    return did_you_mean("-".join(words), names)


def format_sample(name: str, language: Language, pandoc: Pandoc) -> Sample:
    """Cite a page of an article, and list it with a book. Raises ToolError for a broken style."""
    page = language.locator_labels("page")[0]
    text = f"---\nlang: {language.tag}\nnocite: '@book'\n---\n\n[@article, {page} 737]\n"
    with tempfile.TemporaryDirectory(prefix="thesis-cite-") as folder:
        Path(folder, "style.csl").write_text(find_style(name, []).xml or "", encoding="utf-8")
        Path(folder, "sources.json").write_text(json.dumps(_SOURCES))
        options = ["--citeproc", "--csl=style.csl", "--bibliography=sources.json", "--wrap=none"]
        with pandoc.start([*options, "-t", "plain"], text, cwd=Path(folder)) as wait:
            citation, *entries = filter(None, map(str.strip, wait().text.splitlines()))
    if citation == "[1]" and entries and find_style(name, []).form.notes:
        citation = entries.pop().removeprefix("[1]").strip()
    return Sample(citation, tuple(entries))


def _all_styles() -> list[ListedStyle]:
    styles = {style.name: style for style in reversed(list(_read_styles()))}
    for name, style in styles.items():
        if (parent := styles.get(style.parent or "")) and not (style.language and style.fields):
            language, fields = style.language or parent.language, style.fields or parent.fields
            styles[name] = replace(style, language=language, fields=fields)
    return list(styles.values())


def _read_styles() -> Iterator[ListedStyle]:
    """Read only the head of each file, and by patterns: there are over ten thousand."""
    for path in (path for folder in style_folders() for path in folder.glob("*.csl")):
        with path.open("rb", buffering=0) as stream:
            data = stream.read(_HEAD_BYTES)
            data += b"" if b"</info>" in data else stream.read()
        head = data.partition(b"</info>")[0].decode(errors="replace")
        yield ListedStyle(
            path.stem,
            html.unescape(_first(_TITLE, head) or path.stem),
            tuple(map(html.unescape, _OTHER_NAMES.findall(head))),
            tuple(name.replace("_", "-") for name in _FIELD.findall(head)),
            _first(_FORM, head) or "",
            _first(_LOCALE, head),
            _first(_PARENT, head),
        )


def _first(pattern: re.Pattern[str], text: str) -> str | None:
    return found[1] if (found := pattern.search(text)) else None


def _folded(text: str) -> str:
    """Return the words without case and accents, each between spaces."""
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))
    return " ".join(["", *re.findall(r"[^\W_]+", bare), ""])

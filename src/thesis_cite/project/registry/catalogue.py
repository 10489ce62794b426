"""The sources as a person looks them up: each as a reference, with the places that cite it."""

import io
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from thesis_cite.bibliography.identity import bare_doi, surnames, year_of
from thesis_cite.bibliography.model import ALIASES, Csl
from thesis_cite.bibliography.styles import find_style
from thesis_cite.bibliography.text import fold, strip_markup
from thesis_cite.bibliography.variables import DATES, NAMES
from thesis_cite.core.diagnostics import Place, UsageError, did_you_mean
from thesis_cite.core.regex import regex
from thesis_cite.markdown.markers import write_key
from thesis_cite.markdown.patterns import ID
from thesis_cite.project.loading import Project

_SEARCHED = f"id {ALIASES} title container-title publisher keyword DOI URL ISBN".split()
# What a citation has between its names, and an entry does not.
_BETWEEN_NAMES = regex(r"(?i)&|\b(?:and|und|et al|u\. ?a)\b(?!-)")
_DOUBLED_STOP = regex(r"(?<=[^.][.?!])\.(?!\.)")


def marker_for(key: str) -> str:
    return f"<{key}>" if ID.fullmatch(key) else f"[{write_key(key, native=True)}]"


@dataclass(frozen=True)
class Catalogue:
    project: Project

    @cached_property
    def entries(self) -> dict[str, Csl]:
        """Return CSL-JSON by ID, with the aliases of each entry."""
        return {source.id: self.entry(source.id) for source in self.project.bibliography.values()}

    def entry(self, key: str) -> Csl:
        """Return one of `entries` without reading the others."""
        csl = self.project.bibliography[key].csl
        return csl | {ALIASES: self._aliases[key]} if key in self._aliases else dict(csl)

    @cached_property
    def _aliases(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for alias, (owner, *_) in self.project.bibliography.aliases.items():
            found.setdefault(owner, []).append(alias)
        return found

    @cached_property
    def places(self) -> dict[str, list[Place]]:
        places = defaultdict(list)
        for chapter in self.project.chapters:
            for citation in chapter.citations:
                for key in self.project.bibliography.owners(citation.key)[:1]:
                    places[key].append(citation.range.place)
        return places

    def resolve(self, written: str) -> str:
        key = written.strip("<>{}[]@ ")
        if owners := self.project.bibliography.owners(key):
            return owners[0]
        hint = did_you_mean(key, self.project.bibliography.aliases)
        if retired := self.project.lock.retired.get(key):
            hint = f"It was {retired}, and is retired. "
        hint += "`thesis-cite list` shows all."
        raise UsageError(f"{key} is not in the bibliography", hint)

    def search(self, query: str) -> list[str]:
        """Return the IDs of the entries that hold every word, whatever its case and accents.

        The query may be a citation as it is printed, and a DOI may be a link.
        """
        bare = " ".join(bare_doi(word) or word for word in query.split())
        words = list(map(fold, _BETWEEN_NAMES.sub(" ", bare).split() or bare.split()))
        texts = {key: " ".join(map(fold, _searched(csl))) for key, csl in self.entries.items()}
        return [key for key, text in texts.items() if all(word in text for word in words)]

    def reference(self, key: str) -> str:
        """Format an entry in the project's style if that lists by author, else in APA."""
        csl = self.entry(key)
        try:
            with warnings.catch_warnings(action="ignore"):
                text = _format(csl, self._style)
        except Exception:  # citeproc-py fails on some valid entries, with errors of any type
            text = ""
        return text or _plain(csl)

    @cached_property
    def _style(self) -> Any:
        from citeproc import CitationStylesStyle

        style = self.project.style
        xml = style.xml if style.form.author_date else find_style("apa", []).xml
        tag = self.project.language.tag
        return CitationStylesStyle(io.BytesIO(str(xml).encode()), locale=tag, validate=False)


def _searched(csl: Csl) -> Iterator[str]:
    yield from (str(csl.get(field, "")) for field in _SEARCHED)
    yield year_of(csl)
    for field in NAMES & csl.keys():
        yield from (part for name in csl[field] for part in name.values() if isinstance(part, str))


def _format(csl: Csl, style: Any) -> str:
    from citeproc import Citation, CitationItem, CitationStylesBibliography, formatter
    from citeproc.source.json import CiteProcJSON

    def simple(field: str, value: Any) -> Any:
        if field in NAMES:
            names = ({"family": n["literal"]} if "literal" in n else n for n in value)
            return [name | {"family": name.get("family", "").strip('"')} for name in names]
        return value if field in DATES else strip_markup(value)

    entry = {field: simple(field, value) for field, value in csl.items() if field != ALIASES}
    source = CiteProcJSON([entry | {"id": "x"}])
    listing = CitationStylesBibliography(style, source, formatter.plain)
    listing.register(Citation([CitationItem("x")]))
    text = " ".join("".join(map(str, listing.bibliography())).split())
    # citeproc-py prints a title again that stood in for the author, and knows no "et al.".
    if not surnames(csl) and (title := re.escape(" ".join(entry.get("title", "").split()))):
        text = re.sub(rf"(?i)^(\W?{title}.*?) [“„\"‘]?{title}[.,”“\"’]*", r"\1", text, count=1)
    text = re.sub(r",? (?:&|and|und) others\b", " et al.", text, count=1)
    return _DOUBLED_STOP.sub("", text)


def _plain(csl: Csl) -> str:
    byline = f"{', '.join(surnames(csl))} ({year_of(csl) or 'n.d.'})".strip()
    rest = (csl.get(field, "") for field in ("title", "container-title", "DOI", "URL"))
    return ". ".join(filter(None, (byline, *map(strip_markup, rest))))

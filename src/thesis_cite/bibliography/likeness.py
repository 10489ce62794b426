"""Whether two descriptions can be of one work, allowing for typos and for fields left out."""

import re
from dataclasses import dataclass

from rapidfuzz.distance import DamerauLevenshtein

from thesis_cite.bibliography.identify import (
    PLACEHOLDER,
    doi_of,
    edition_of,
    normal_url,
    surnames,
    year_of,
)
from thesis_cite.bibliography.model import Csl
from thesis_cite.bibliography.tex import without_tex
from thesis_cite.bibliography.text import fold, strip_markup
from thesis_cite.diagnostics.hints import shorten

_SUBTITLE = re.compile(r"[:.?!]\s|\s[-–—(\[]|—")
# A letter counts as a number does: "Hepatitis B". "A" is left out with the articles.
_NUMBER = re.compile(r"\d+(?:[a-z]\b)?|\b[IVX]{1,4}\b|(?<![^\s(])[B-Zb-z](?![^\s,:;)])")
_PREFIXES = (
    "a de dis ex il im in ir non un re pre post endo exo hyper hypo inter intra macro micro"
).split()
_ARTICLE = re.compile(r"(?i)\b(?:an?|the|der|die|das|eine?)\b")
_UMLAUT = re.compile("(?<=[aou])e")


@dataclass(frozen=True)
class Fingerprint:
    """Enough of an entry to know the work again. What the entry lacks is empty."""

    title: str = ""
    author: str = ""
    year: str = ""
    edition: str = ""
    doi: str = ""
    url: str = ""

    @classmethod
    def of(cls, csl: Csl) -> "Fingerprint":
        addresses = doi_of(csl), normal_url(csl.get("URL", ""))
        return cls(
            strip_markup(csl.get("title", "")),
            next(iter(surnames(csl)), ""),
            year_of(csl),
            edition_of(csl) if "edition" in csl else "",
            *("" if PLACEHOLDER.search(address) else address for address in addresses),
        )

    def fits(self, csl: Csl) -> bool:
        """Whether the entry is still this work, perhaps mended or completed."""
        now = Fingerprint.of(csl)
        if now == self:
            return True
        same = {name for name, value in vars(self).items() if value and value == vars(now)[name]}
        other = {name for name, value in vars(self).items() if value and vars(now)[name]} - same
        if "title" in other and similar_titles(self.title, now.title):
            same.add("title")
        if any(similar_names(self.author, name) for name in surnames(csl)):
            same.add("author")
        other -= same
        if self != Fingerprint() and same <= {"year", "edition"}:
            return False  # as when one is only a link, and the other has none
        same_address = "doi" in same or ("url" in same and "/" in self.url)
        if same_address and not other & {"doi", "edition"}:
            return not {"title", "author"} <= other
        if other & {"title", "author", "edition"}:
            return False
        # One wrong value is a slip. Two are the next year's report, or another version.
        slips = ("year" in other) + bool(other & {"doi", "url"})
        return slips < (2 if self.title and now.title else 1)

    def __str__(self) -> str:
        title = f'"{shorten(self.title)}"' if self.title else self.doi or self.url or "a work"
        byline = ", ".join(filter(None, (self.author, self.year)))
        return f"{title} ({byline})" if byline else title


def have_one_title(one: Csl, other: Csl) -> bool:
    """True too if either has none."""
    titles = one.get("title"), other.get("title")
    return not all(titles) or similar_titles(one["title"], other["title"])


def similar_titles(one: str, other: str) -> bool:
    """But for typos, articles and a subtitle. "Part I" and "Part II" are two titles."""
    one, other = (strip_markup(without_tex(title)) for title in (one, other))
    pairs = [(one, other)]
    for short, long in ((one, other), (other, one)):
        pairs += [(short, long[: cut.start()]) for cut in _SUBTITLE.finditer(long)]
    return any(_is_respelled(a, b) for a, b in pairs)


def similar_names(one: str, other: str) -> bool:
    """Surnames, but for a typo, a transcribed umlaut, a particle or a second part."""
    words = [{fold(word) for word in re.split(r"[\s-]+", name)} for name in (one, other)]
    a, b = (_UMLAUT.sub("", fold(name)) for name in (one, other))
    if not (a and b):
        return False
    slips = min(len(a), len(b)) // 5
    return words[0] <= words[1] or words[1] <= words[0] or _within(a, b, min(slips, 2))


def _is_respelled(one: str, other: str) -> bool:
    if fold(one) == fold(other):
        return True
    if _numbers(one) != _numbers(other):
        return False
    a, b = (_UMLAUT.sub("", fold(_ARTICLE.sub("", title))) for title in (one, other))
    length = min(len(a), len(b))
    slips = (length > 4) + (length > 14) + (length > 59)
    return _within(a, b, slips) and _stems(one, other).isdisjoint(_stems(other, one))


def _numbers(title: str) -> list[str]:
    return [number.lower() for number in _NUMBER.findall(title)]


def _stems(title: str, other: str) -> set[str]:
    """Of the words that the other title lacks. "Inorganic" is no typo for "organic"."""
    ours, theirs = ({fold(word) for word in text.split()} for text in (title, other))
    stems = (word.removeprefix(prefix) for word in ours - theirs for prefix in ["", *_PREFIXES])
    return {stem for stem in stems if len(stem) > 3}


def _within(one: str, other: str, slips: int) -> bool:
    return DamerauLevenshtein.distance(one, other, score_cutoff=slips) <= slips

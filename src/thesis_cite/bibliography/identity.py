"""Whether two entries are the same work, or can be, allowing for typos."""

import re
from dataclasses import dataclass
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from thesis_cite.bibliography.model import Csl
from thesis_cite.bibliography.primary import Primary, primary_kind
from thesis_cite.bibliography.text import fold, link_without_tex, strip_markup, without_tex
from thesis_cite.core.diagnostics import shorten
from thesis_cite.core.identifiers import DOI, DOI_HOST
from thesis_cite.core.regex import regex

_DOI = regex(rf"(?i)(?:doi:? ?|urn:doi:|info:doi/|(?:https?://)?{DOI_HOST})*({DOI})")
_TRACKING = regex(r"(?i)utm_.*|fbclid|gclid|mc_[ce]id")
PLACEHOLDER = regex(r"XXXXX|(?i:(?<![a-z0-9])x{4,}(?![a-z0-9])|(?<![\w-])example\.com\b)")
_PARTS_OF_BOOKS = ("chapter", "entry", "entry-dictionary", "entry-encyclopedia", "paper-conference")
_PAPERS = ("article-journal", "chapter", "paper-conference")
_NUMBERS = ("number", "collection-number", "version")
# Indexes give one such work several dates, or its publisher several pages.
_INDEXED = (*_PAPERS, "article", "book", "review", "thesis")
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth")

_SUBTITLE = regex(r"[:.?!]\s|\s[-–—(\[]|—")
# A letter counts as a number does: "Hepatitis B". "A" is left out with the articles.
_NUMBER = regex(r"\d+(?:[a-z]\b)?|\b[IVX]{1,4}\b|(?<![^\s(])[B-Zb-z](?![^\s,:;)])")
_PREFIXES = (
    "a de dis ex il im in ir non un re pre post endo exo hyper hypo inter intra macro micro"
).split()
_ARTICLE = regex(r"(?i)\b(?:an?|the|der|die|das|eine?)\b")
_UMLAUT = regex("(?<=[aou])e")


def bare_doi(text: str) -> str | None:
    """Return `10.1000/Ab` from any spelling of it, in the case that it was written in."""
    text = link_without_tex(text.strip())
    match = _DOI.fullmatch(unquote(text) if re.search(DOI_HOST, text.lower()) else text)
    return match[1].rstrip(".,;") if match else None


def normal_url(url: str) -> str:
    """Return a URL for comparison: without scheme, `www.`, tracking, anchor and final slash."""
    if not url:
        return ""
    try:
        parts = urlsplit(url if "//" in url else f"//{url}")
    except ValueError:
        return url
    host = re.sub(r"^www\.|:(?:80|443)$", "", parts.netloc.lower())
    query = [pair for pair in parse_qsl(parts.query, True) if not _TRACKING.fullmatch(pair[0])]
    # In a single-page site the fragment is the address.
    route = f"#{parts.fragment}" if parts.fragment.startswith(("/", "!")) else ""
    path = unquote(parts.path).rstrip("/")
    return host + path + (f"?{urlencode(sorted(query))}" if query else "") + route


def work_keys(csl: Csl) -> set[tuple[str, ...]]:
    """Return index keys, of which two entries for one work share at least one."""
    keys: set[tuple[str, ...]] = set()
    title = fold(csl.get("title", ""))
    if (doi := doi_of(csl)) and not PLACEHOLDER.search(doi):
        keys.add(("doi", doi))
    if (url := normal_url(csl.get("URL", ""))) and not PLACEHOLDER.search(url):
        # A site's front page is given for all sorts of things that the site holds.
        keys.add(("url", url, "" if re.search(r"[/?#]", url) else title))
    if title:
        keys.add(("title", title, _first_author(csl), year_of(csl)))
    return keys


def same_work(one: Csl, other: Csl) -> bool:
    if one | {"id": ""} == other | {"id": ""}:
        return True
    shared = {key[0] for key in work_keys(one) & work_keys(other)}
    if not shared or _differ(doi_of(one), doi_of(other)) or edition_of(one) != edition_of(other):
        return False
    if one.get("type") in _PARTS_OF_BOOKS or other.get("type") in _PARTS_OF_BOOKS:
        # Chapters often carry their book's DOI or URL, and many are called "Introduction".
        fields = ["title", "chapter-number"] + ([] if "doi" in shared else ["container-title"])
        if any(_differ_in(field, one, other) for field in fields):
            return False
        if _differ(_first_page(one), _first_page(other)):
            return False
    # An archive has many a "Letter" of one year.
    marks = ("archive", "archive_collection", "archive_location", "call-number")
    is_record = primary_kind(one) is Primary.RECORD and "doi" not in shared
    if is_record and any(_differ_in(field, one, other) for field in marks):
        return False
    if shared == {"url"}:
        # The articles of a law or a glossary are parts of one page.
        return not (_differ(_anchor(one), _anchor(other)) and _differ_in("title", one, other))
    return shared != {"title"} or not _are_namesakes(one, other)


def _are_namesakes(one: Csl, other: Csl) -> bool:
    """Return whether these are two works with one title, surname and year, as editorials can be."""
    if any(_differ_in(field, one, other) for field in ("volume", "issue")):
        return True
    if any(_differ(_digits(one, field), _digits(other, field)) for field in _NUMBERS):
        return True
    # A journal that numbers its articles begins each on page 1.
    pages = {_first_page(one), _first_page(other)} - {"1"}
    if len(pages) == 2 and all(map(str.isdecimal, pages)) and "volume" in one and "volume" in other:
        return True
    if _are_published_apart(one, other):
        return True
    is_elsewhere = _differ_in("container-title", one, other)
    if not _first_author(one):
        urls = (normal_url(csl.get("URL", "")) for csl in (one, other))
        return is_elsewhere or _differ(*urls) or _differ_in("publisher", one, other)
    ours, theirs = _initials(one), _initials(other)
    is_someone_else = bool(ours and theirs) and ours.isdisjoint(theirs)
    return is_someone_else or (is_elsewhere and _differ(_first_page(one), _first_page(other)))


def _are_published_apart(one: Csl, other: Csl) -> bool:
    """Return whether they appeared apart: two translations or posts, or a thesis and its paper."""
    kinds = {one.get("type"), other.get("type")}
    if "thesis" in kinds and not kinds.isdisjoint(_PAPERS):
        return True
    if _differ(*(_first_author({"author": csl.get("translator")}) for csl in (one, other))):
        return True
    if _differ_in("ISBN", one, other) and _differ(_publisher(one), _publisher(other)):
        return True
    dates = (csl.get("issued", {}).get("date-parts", [[]])[0] for csl in (one, other))
    ours, theirs = (re.split("[/?#]", normal_url(csl.get("URL", ""))) for csl in (one, other))
    is_another_page = ours[0] == theirs[0] and _differ("/".join(ours[1:]), "/".join(theirs[1:]))
    signs = is_another_page, any(a != b for a, b in zip(*dates, strict=False))
    return any(signs) if kinds.isdisjoint(_INDEXED) else all(signs)


def _digits(csl: Csl, field: str) -> str:
    return " ".join(re.findall(r"[1-9]\d*", csl.get(field, "")))


def _publisher(csl: Csl) -> str:
    """Return the publisher's first word, since "Springer" is "Springer Berlin Heidelberg"."""
    return fold(re.split(r"[\s,-]", csl.get("publisher", "").removeprefix("The "))[0])


def _initials(csl: Csl) -> set[str]:
    given = (csl.get("author") or csl["editor"])[0].get("given", "")
    return {fold(name)[:1] for name in re.findall(r"\w+", given)}


def _first_page(csl: Csl) -> str:
    return str(csl.get("page", "")).partition("-")[0]


def _anchor(csl: Csl) -> str:
    """Return the URL's anchor, without the words that a browser is told to highlight."""
    return str(csl.get("URL", "")).partition("#")[2].partition(":~:")[0]


def _differ_in(field: str, one: Csl, other: Csl) -> bool:
    return _differ(fold(one.get(field, "")), fold(other.get(field, "")))


def _differ(one: str, other: str) -> bool:
    return bool(one and other and one != other)


def has_placeholder(csl: Csl) -> bool:
    return bool(PLACEHOLDER.search(f"{csl.get('DOI', '')} {csl.get('URL', '')}"))


def is_only_an_address(csl: Csl) -> bool:
    return "title" not in csl and not surnames(csl)


def doi_of(csl: Csl) -> str:
    return (bare_doi(csl.get("DOI", "")) or bare_doi(csl.get("URL", "")) or "").lower()


def edition_of(csl: Csl) -> str:
    """Return the edition's number. A book that names no edition is the first."""
    text = fold(csl.get("edition", "")) or "1"
    words = (str(n) for n, word in enumerate(_ORDINALS, 1) if text.startswith(word))
    return digits[0] if (digits := re.search(r"\d+", text)) else next(words, text)


def surnames(csl: Csl) -> list[str]:
    """Return the surnames of the authors, else of the editors."""
    names = csl.get("author") or csl.get("editor") or []
    # Programs disagree on whether "van" is part of the surname.
    return [
        name.get("literal")
        or re.sub(r"^(?:[a-z]+ )+", "", name.get("family", "").strip('"'))
        or name.get("given", "")
        for name in names
    ]


def _first_author(csl: Csl) -> str:
    return fold(next(iter(surnames(csl)), ""))


def year_of(csl: Csl) -> str:
    issued = csl.get("issued", {})
    return str(issued["date-parts"][0][0] if "date-parts" in issued else issued.get("literal", ""))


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
        """Return whether the entry is still this work, perhaps corrected or completed."""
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
        # One wrong value is a typo. Two are the next year's report, or another version.
        typos = ("year" in other) + bool(other & {"doi", "url"})
        return typos < (2 if self.title and now.title else 1)

    def __str__(self) -> str:
        title = f'"{shorten(self.title)}"' if self.title else self.doi or self.url or "a work"
        byline = ", ".join(filter(None, (self.author, self.year)))
        return f"{title} ({byline})" if byline else title


def have_one_title(one: Csl, other: Csl) -> bool:
    """Return whether the titles are similar, or either entry has none."""
    titles = one.get("title"), other.get("title")
    return not all(titles) or similar_titles(one["title"], other["title"])


def similar_titles(one: str, other: str) -> bool:
    """Return whether titles agree but for typos, articles and a subtitle. Numbers must match."""
    one, other = (strip_markup(without_tex(title)) for title in (one, other))
    pairs = [(one, other)]
    for short, long in ((one, other), (other, one)):
        pairs += [(short, long[: cut.start()]) for cut in _SUBTITLE.finditer(long)]
    return any(_is_respelled(a, b) for a, b in pairs)


def similar_names(one: str, other: str) -> bool:
    """Return whether surnames differ only by a typo, an umlaut, a particle or a second part."""
    words = [{fold(word) for word in re.split(r"[\s-]+", name)} for name in (one, other)]
    a, b = (_UMLAUT.sub("", fold(name)) for name in (one, other))
    if not (a and b):
        return False
    typos = min(len(a), len(b)) // 5
    return words[0] <= words[1] or words[1] <= words[0] or within_typos(a, b, min(typos, 2))


def _is_respelled(one: str, other: str) -> bool:
    if fold(one) == fold(other):
        return True
    if _numbers(one) != _numbers(other):
        return False
    a, b = (_UMLAUT.sub("", fold(_ARTICLE.sub("", title))) for title in (one, other))
    length = min(len(a), len(b))
    typos = (length > 4) + (length > 14) + (length > 59)
    return within_typos(a, b, typos) and _stems(one, other).isdisjoint(_stems(other, one))


def _numbers(title: str) -> list[str]:
    return [number.lower() for number in _NUMBER.findall(title)]


def _stems(title: str, other: str) -> set[str]:
    """Return the stems of words that the other title lacks: "inorganic" is no typo of "organic"."""
    ours, theirs = ({fold(word) for word in text.split()} for text in (title, other))
    stems = (word.removeprefix(prefix) for word in ours - theirs for prefix in ["", *_PREFIXES])
    return {stem for stem in stems if len(stem) > 3}


def within_typos(one: str, other: str, typos: int) -> bool:
    from rapidfuzz.distance import DamerauLevenshtein

    return DamerauLevenshtein.distance(one, other, score_cutoff=typos) <= typos

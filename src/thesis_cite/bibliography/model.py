"""Sources as the rest of the program sees them, and CSL's variables and types."""

import re
from collections.abc import Callable, ItemsView, Iterable, Iterator, Mapping, Sequence, ValuesView
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from thesis_cite.core.diagnostics import Place

# Sources as the rest of the program sees them.

Csl = dict[str, Any]

#: The field of an entry that lists the other keys it answers to.
ALIASES = "aliases"


@dataclass(frozen=True)
class Source:
    """One entry. `csl` is CSL-JSON that pandoc's citeproc accepts, even where `problems` exist."""

    id: str
    csl: Csl
    place: Place
    problems: tuple[str, ...] = ()
    #: The entry says "n.d.", so its lack of a date is no oversight.
    undated: bool = False


class FieldError(ValueError):
    """A value that cannot be printed. The message continues "its author …"."""


@dataclass(frozen=True)
class EntryList:
    """The entries of one file or block, found but not yet read. An absent ID is empty."""

    ids: Sequence[str]
    #: The sources at these positions. A batch costs one run of pandoc at most, unless it fails.
    read: Callable[[Sequence[int]], list[Source]]
    style: str | None = None
    lang: str | None = None
    #: Pairs of another key that an entry answers to, and the entry's ID.
    aliases: Callable[[], Iterable[tuple[str, str]]] = tuple


class Bibliography(Mapping[str, Source]):
    """The first entry for each ID, in file order. An entry is read when it is first asked for.

    It is found by its aliases too, but listed only under its ID.
    """

    def __init__(self, lists: Sequence[EntryList] = ()) -> None:
        #: What a `citation_database.json` says about the thesis: a style's name and a language tag.
        self.style = next((found.style for found in lists if found.style), None)
        self.lang = next((found.lang for found in lists if found.lang), None)
        self._lists = lists
        self._sources: dict[tuple[int, int], Source] = {}
        self._positions: dict[str, list[tuple[int, int]]] = {}
        for number, found in enumerate(lists):
            for index, key in enumerate(found.ids):
                if key:
                    self._positions.setdefault(key, []).append((number, index))

    @cached_property
    def aliases(self) -> dict[str, list[str]]:
        """The IDs of the entries that claim each alias. An ID is never another entry's alias."""
        aliases: dict[str, list[str]] = {}
        for alias, key in (pair for found in self._lists for pair in found.aliases()):
            if key in self._positions and alias not in self._positions:
                aliases.setdefault(alias, []).append(key)
        return aliases

    def owners(self, key: str) -> list[str]:
        """The IDs that a key stands for: one, unless it is unknown or two entries claim it."""
        return [key] if key in self._positions else self.aliases.get(key, [])

    def select(self, keys: Iterable[str]) -> list[Source]:
        """The sources for those keys that exist, in file order. Faster than one at a time."""
        ids = {owner for key in keys for owner in self.owners(key)[:1]}
        known = sorted(self._positions[key] for key in ids)
        unread: dict[int, list[int]] = {}
        for positions in known:
            for number, index in positions:
                if (number, index) not in self._sources:
                    unread.setdefault(number, []).append(index)
        for number, indexes in unread.items():
            for index, source in zip(indexes, self._lists[number].read(indexes), strict=True):
                self._sources[number, index] = source
        return [self._sources[positions[0]] for positions in known]

    def repeats(self, key: str) -> list[Source]:
        """The later entries that have this ID too."""
        self.select([key])
        return [self._sources[position] for position in self._positions[key][1:]]

    def values(self) -> ValuesView[Source]:
        self.select(self)
        return super().values()

    def items(self) -> ItemsView[str, Source]:
        self.select(self)
        return super().items()

    def __getitem__(self, key: str) -> Source:
        if key not in self:
            raise KeyError(key)
        return self.select([key])[0]

    def __contains__(self, key: object) -> bool:
        return key in self._positions or key in self.aliases

    def __iter__(self) -> Iterator[str]:
        return iter(self._positions)

    def __len__(self) -> int:
        return len(self._positions)


# CSL's variables and types, and the other names that people and programs give them.


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _squeeze(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).lower()


def _spellings(own: frozenset[str], aliases: dict[str, str]) -> dict[str, str]:
    others = {alias: name for name, listed in aliases.items() for alias in listed.split()}
    return others | {_squeeze(name): name for name in own}


ID_KEYS = ("id", "citation-key", "citekey", "key")
NAMES = _words("""
    author chair collection-editor compiler composer container-author contributor curator director
    editor editor-translator editorial-director executive-producer guest host illustrator
    interviewer narrator organizer original-author performer producer recipient reviewed-author
    script-writer series-creator translator
""")
DATES = _words("accessed available-date event-date issued original-date submitted")
#: Variables that may hold markup.
TEXTS = _words("""
    abstract annote archive archive-place archive_collection archive_location authority call-number
    chapter-number citation-label collection-number collection-title collection-title-short
    container-title container-title-short dimensions division edition event event-place event-title
    genre issue jurisdiction keyword medium note number number-of-pages number-of-volumes
    original-publisher original-publisher-place original-title part-number part-title
    printing-number publisher publisher-place references reviewed-genre reviewed-title scale section
    source status supplement-number title title-short version volume volume-title
    volume-title-short year-suffix
""")
_VERBATIM = _words("DOI ISBN ISSN PMCID PMID URL citation-key language page page-first type")
# Not CSL: these end up in `issued`, `title` and `page`.
_PARTS = _words("year month day subtitle eid")
VARIABLES = NAMES | DATES | TEXTS | _VERBATIM
_FIELDS = _spellings(
    VARIABLES | _PARTS,
    {
        "accessed": "accessdate dateaccessed lastaccessed retrieved urldate",
        "author": "authors",
        "collection-title": "series",
        "container-title": "booktitle conference journal journalname journaltitle venue website",
        "container-title-short": "journalabbreviation shortcontainertitle shortjournal",
        "editor": "editors",
        "eid": "articleno articlenumber artnum artnumber elocationid",
        "issued": "date publicationdate published",
        "keyword": "keywords",
        "page": "pages",
        "publisher": "institution organisation organization school university",
        "publisher-place": "address city location place",
        "title-short": "shorttitle",
        "translator": "translators",
        "type": "sourcetype",
        "URL": "link",
        "volume": "vol",
    },
)
TYPES = _words("""
    article article-journal article-magazine article-newspaper bill book broadcast chapter classic
    collection dataset document entry entry-dictionary entry-encyclopedia event figure graphic
    hearing interview legal_case legislation manuscript map motion_picture musical_score pamphlet
    paper-conference patent performance periodical personal_communication post post-weblog
    regulation report review review-book software song speech standard thesis treaty webpage
""")
_TYPES = _spellings(
    TYPES,
    {
        "article": "postedcontent preprint",
        "article-journal": "journal journalarticle",
        "article-magazine": "magazine magazinearticle",
        "article-newspaper": "news newsarticle newspaper newspaperarticle",
        "book": "editedbook monograph proceedings referencebook",
        "chapter": "bookchapter bookpart booksection inbook incollection",
        "legal_case": "case",
        "legislation": "law statute",
        "manuscript": "unpublished",
        "motion_picture": "film video",
        "paper-conference": "conference conferencepaper inproceedings proceedingsarticle",
        "post-weblog": "blog blogpost",
        "report": "techreport whitepaper workingpaper",
        "thesis": "dissertation mastersthesis phdthesis",
        "webpage": "online web website",
    },
)
# Their English names, and those of babel and of library catalogues.
_LANGUAGES = _spellings(
    frozenset(),
    {
        "ar": "arabic ara",
        "cs": "czech cze ces",
        "da": "danish dan",
        "de": "german deutsch ngerman austrian naustrian ger deu",
        "de-CH": "swissgerman nswissgerman",
        "el": "greek gre ell",
        "en": "english englisch anglais eng",
        "en-GB": "british ukenglish",
        "en-US": "american usenglish",
        "es": "spanish spa",
        "fi": "finnish fin",
        "fr": "french francais français fre fra",
        "it": "italian ita",
        "ja": "japanese jpn",
        "ko": "korean kor",
        "nb": "norwegian nor",
        "nl": "dutch dut nld",
        "pl": "polish pol",
        "pt": "portuguese por",
        "pt-BR": "brazil brazilian",
        "ru": "russian rus",
        "sv": "swedish swe",
        "tr": "turkish tur",
        "uk": "ukrainian ukr",
        "zh": "chinese chi zho",
    },
)


def language_tag(written: object) -> str | None:
    name = str(written).strip()
    is_tag = re.fullmatch(r"[a-z]{2,3}(?:-[A-Za-z]{2,4})?", name)
    return _LANGUAGES.get(name.lower(), name if is_tag else None)


def field_name(written: str) -> str | None:
    return _FIELDS.get(_squeeze(written))


def type_name(written: str) -> str | None:
    return _TYPES.get(_squeeze(written))

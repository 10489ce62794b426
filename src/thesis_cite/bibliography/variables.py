"""CSL's variables and types, and the other names that people and programs give them."""

import re
from functools import lru_cache


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


@lru_cache(maxsize=1024)
def squeeze(name: str) -> str:
    """Return a field's or a type's name without its case, spaces and dashes."""
    return re.sub(r"[\s_-]", "", name).lower()


def by_alias(aliases: dict[str, str]) -> dict[str, str]:
    """Invert a table that lists the other words for each name."""
    return {alias: name for name, listed in aliases.items() for alias in listed.split()}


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
_FIELD_ALIASES = {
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
}
_FIELDS = by_alias(_FIELD_ALIASES) | {squeeze(name): name for name in VARIABLES | _PARTS}
TYPES = _words("""
    article article-journal article-magazine article-newspaper bill book broadcast chapter classic
    collection dataset document entry entry-dictionary entry-encyclopedia event figure graphic
    hearing interview legal_case legislation manuscript map motion_picture musical_score pamphlet
    paper-conference patent performance periodical personal_communication post post-weblog
    regulation report review review-book software song speech standard thesis treaty webpage
""")
_TYPE_ALIASES = {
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
}
_TYPES = by_alias(_TYPE_ALIASES) | {squeeze(name): name for name in TYPES}
# Their English names, and those of babel and of library catalogues.
_LANGUAGE_NAMES = {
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
}
_LANGUAGES = by_alias(_LANGUAGE_NAMES)


def language_tag(written: object) -> str | None:
    name = str(written).strip()
    is_tag = re.fullmatch(r"[a-z]{2,3}(?:-[A-Za-z]{2,4})?", name)
    return _LANGUAGES.get(name.lower(), name if is_tag else None)


def field_name(written: str) -> str | None:
    return _FIELDS.get(squeeze(written))


def type_name(written: str) -> str | None:
    return _TYPES.get(squeeze(written))

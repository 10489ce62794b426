"""Which work an identifier, a PDF or a web page is, by what it says about itself."""

import datetime
import email.utils
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from enum import StrEnum
from itertools import accumulate, islice
from typing import Any, Literal, NamedTuple
from urllib.parse import urlsplit

from pydantic import BaseModel, Field
from rapidfuzz import fuzz

from thesis_cite.bibliography.identity import bare_doi
from thesis_cite.bibliography.model import Csl
from thesis_cite.bibliography.normalise import normalise
from thesis_cite.bibliography.text import fold
from thesis_cite.core.diagnostics import Place
from thesis_cite.core.identifiers import ARXIV_ID, DOI_HOST, DOI_PREFIX
from thesis_cite.core.regex import regex
from thesis_cite.services import Services
from thesis_cite.services.catalogues.work import Work
from thesis_cite.sources.fulltext.library import parse_html
from thesis_cite.sources.fulltext.pdf import Pdf

_ARXIV = regex(
    rf"(?i)(?:arxiv: ?|(?:https?://)?(?:\w+\.)?arxiv\.org/(?:abs|pdf|html)/)?({ARXIV_ID})"
    r"(?:v\d+)?(?:\.pdf)?/?(?:[?#].*)?"
)
_PUBMED = regex(
    r"(?i)(?:pm(?:c?id)?:? ?|(?:https?://)?(?:(?:www\.|pubmed\.|pmc\.)?ncbi\.nlm\.nih\.gov/"
    r"(?:(?:m/)?pubmed/|(?:labs/)?(?:pmc/)?articles/)?|(?:www\.)?pubmed\.gov/"
    r"|(?:www\.)?europepmc\.org/(?:(?:article|abstract)/(?:med/|pmc/(?=PMC))|articles/)))?"
    r"((?:PMC)?\d{1,9})(?:/pdf/[^/?#]*)?/?(?:[?#].*)?"
)
_ISBN = regex(
    r"(?i)(?:(?:urn:)?isbn(?:-1[03])?:? ?)?((?:\d[-‐–\s]?){9}(?:(?:\d[-‐–\s]?){3})?[\dX])"
)
_URL = regex(r"(?i)https?://\S+|(?:[\w-]+\.)+[a-z]{2,}/\S*|www\.\S+")

PAGES = 3

_MOST_IDENTIFIERS = 4
_TITLE_LINES = 8
_LIKENESS = 92
# A footnote's mark, or a Greek letter that the font does not name.
_STRAY_SIGNS = 4
_SUBTITLE = regex(r"[:?]\s|\s[-–]\s|—")
_DOI = regex(rf"\b{DOI_PREFIX}\s?(?:[^\s\"<>]|(?<=[./_\xad-])\n(?=[a-z\d]))+")
# Some journals print this in the title's own type.
_RUBRIC = regex(r"^(?i:(?:original )?(?:research|review|original) article) (?=[A-Z])")
_ARXIV_STAMP = regex(rf"arXiv:({ARXIV_ID})")

# For each variable, the tags that may hold it, the most trusted first.
_TAGS = {
    "title": "citation_title dc.title og:title twitter:title",
    "issued": "citation_publication_date citation_date citation_online_date citation_year "
    "dc.issued dc.date article:published_time datepublished date",
    "container-title": "citation_journal_title citation_conference_title citation_inbook_title "
    "citation_book_title og:site_name application-name",
    "publisher": "citation_publisher citation_dissertation_institution "
    "citation_technical_report_institution dc.publisher",
    "volume": "citation_volume",
    "issue": "citation_issue",
    "number": "citation_technical_report_number",
    "ISBN": "citation_isbn",
    "abstract": "citation_abstract",
}
_AUTHOR_TAGS = "citation_author citation_authors dc.creator author article:author".split()
_TYPES = {
    "citation_journal_title": "article-journal",
    "citation_conference_title": "paper-conference",
    "citation_inbook_title": "chapter",
    "citation_dissertation_institution": "thesis",
    "citation_technical_report_institution": "report",
    "citation_isbn": "book",
}


class IdentifierKind(StrEnum):
    DOI = "DOI"
    ARXIV = "arXiv ID"
    ISBN = "ISBN"
    PUBMED = "PubMed ID"
    URL = "URL"


class Identifier(NamedTuple):
    kind: IdentifierKind
    value: str

    def look_up(self, services: Services) -> Work | None:
        """Return the record of anything but a URL, if there is one. Raises Unavailable."""
        ask = {
            IdentifierKind.DOI: services.doi.work,
            IdentifierKind.ARXIV: services.arxiv.work,
            IdentifierKind.ISBN: services.openlibrary.work,
            IdentifierKind.PUBMED: services.pubmed.work,
        }
        return ask[self.kind](self.value)


def parse_identifier(written: str) -> Identifier | None:
    text = written.strip().removeprefix("<").removesuffix(">")
    if doi := bare_doi(re.sub(r"[?#].*", "", text) if re.search(DOI_HOST, text) else text):
        return Identifier(IdentifierKind.DOI, doi)
    if match := _ARXIV.fullmatch(text):
        return Identifier(IdentifierKind.ARXIV, match[1])
    if match := _ISBN.fullmatch(text):
        return Identifier(IdentifierKind.ISBN, re.sub(r"\W", "", match[1]).upper())
    if match := _PUBMED.fullmatch(text):
        return Identifier(IdentifierKind.PUBMED, match[1].upper())
    if _URL.fullmatch(text):
        return Identifier(IdentifierKind.URL, text if "://" in text else f"https://{text}")
    return None


def pubmed_ids(csl: Csl) -> list[str]:
    """Return the PubMed and PMC IDs that an entry has in its link and in its fields."""
    central = re.sub(r"^(?=\d)", "PMC", csl.get("PMCID", ""))
    found = map(parse_identifier, (csl.get("URL", ""), csl.get("PMID", ""), central))
    return [each.value for each in found if each and each.kind is IdentifierKind.PUBMED]


def is_valid_isbn(digits: str) -> bool:
    values = [10 if digit == "X" else int(digit) for digit in digits]
    if len(values) == 10:
        return sum(value * (10 - index) for index, value in enumerate(values)) % 11 == 0
    return "X" not in digits and (sum(values[::2]) + 3 * sum(values[1::2])) % 10 == 0


def isbn_cores(text: str) -> set[str]:
    """Return the digits that the short and the long form of each ISBN in a text share."""
    numbers = (re.sub(r"\W", "", match[1]) for match in _ISBN.finditer(text))
    return {number[:-1] if len(number) == 13 else f"978{number[:-1]}" for number in numbers}


class FirstPage(BaseModel):
    title: str
    authors: list[str] = Field(description='Each as "Family, Given", or an organisation')
    year: str = Field(description="Empty if the page gives none")
    type: Literal["article-journal", "paper-conference", "chapter", "book", "report", "thesis"]
    container: str = Field(description="The journal, the proceedings or the book; else empty")
    publisher: str


#: Puts a question to a model: a prompt's name, the data, the answer's type and its check.
Ask = Callable[
    [str, Mapping[str, object], type[FirstPage], Callable[[FirstPage], str | None]], FirstPage
]


def printed_identifiers(pdf: Pdf) -> list[Identifier]:
    """Return the identifiers that a PDF prints. Some may belong to works that it cites."""
    found = (each for text in (*pdf.metadata.values(), *pdf.pages) for each in _identifiers(text))
    return list(islice(dict.fromkeys(found), _MOST_IDENTIFIERS))


def _identifiers(text: str) -> Iterator[Identifier]:
    for match in _DOI.finditer(text):
        # After a full stop, the next line may go on with the DOI or begin a sentence.
        for written in (match[0], re.sub(r"\.\n.*", "", match[0], flags=re.DOTALL)):
            doi = re.sub(r"\s", "", written).replace("\xad", "-").rstrip(".,;:]")
            unopened = ")" * (doi.count(")") > doi.count("("))
            yield Identifier(IdentifierKind.DOI, doi.removesuffix(unopened))
    yield from (Identifier(IdentifierKind.ARXIV, match[1]) for match in _ARXIV_STAMP.finditer(text))


def is_titled(pdf: Pdf, title: str) -> bool:
    """Return whether this is the PDF's title.

    A work's own title has lines to itself. That of a work which it cites runs on in a line.
    """
    wanted = _with_main_title(title)
    for lines in (page.split("\n") for page in pdf.pages):
        for start in range(len(lines)):
            blocks = accumulate(lines[start : start + _TITLE_LINES], "{} {}".format)
            for printed in (form for block in blocks for form in _with_main_title(block)):
                near = (w for w in wanted if abs(len(w) - len(printed)) <= _STRAY_SIGNS)
                if any(fuzz.ratio(w, printed) >= _LIKENESS for w in near):
                    return True
    return False


def _with_main_title(title: str) -> set[str]:
    main = _SUBTITLE.split(title)[0]
    return {fold(title), fold(main) if len(main.split()) > 2 else ""} - {""}


def read_by_rule(pdf: Pdf) -> Csl:
    """Read the title and the authors without a model.

    A file's properties often name a template or a secretary, so the page must agree.
    """
    stated = pdf.metadata.get("title", "")
    is_printed = len(stated.split()) > 1 and _prints_title(pdf, stated)
    title = stated if is_printed and fold(stated) != fold(pdf.headline) else pdf.headline
    title = _RUBRIC.sub("", title)
    author = re.sub("[{}]", "", pdf.metadata.get("author", ""))
    return {"title": title, "author": author if _prints_names(pdf, author) else ""}


def read_by_model(pdf: Pdf, ask: Ask) -> Csl:
    """Have a model read the first pages. Only what the pages hold is kept. Raises BadAnswer."""

    def check(answer: FirstPage) -> str | None:
        return None if _prints_title(pdf, answer.title) else "that title is not on the pages"

    pages = {"pages": [page[:3000] for page in pdf.pages]}
    answer = ask("first-page", pages, FirstPage, check)
    text = fold(" ".join(pdf.pages))
    given = {
        "issued": answer.year,
        "container-title": answer.container,
        "publisher": answer.publisher,
    }
    return {
        "type": answer.type,
        "title": answer.title,
        "author": [name for name in answer.authors if _prints_names(pdf, name)],
    } | {field: value for field, value in given.items() if fold(value) in text}


def _prints_title(pdf: Pdf, title: str) -> bool:
    """Return whether the opening pages hold the title, or all of it before a subtitle."""
    text = fold(" ".join(pdf.pages))
    main = title.partition(": ")[0]
    wanted = [fold(title), *[fold(main)] * (len(main.split()) > 3)]
    return any(0 < len(w) <= len(text) and fuzz.partial_ratio(w, text) >= _LIKENESS for w in wanted)


def _prints_names(pdf: Pdf, names: str) -> bool:
    text = fold(" ".join(pdf.pages))
    return all(fold(word) in text for word in re.findall(r"\w{2,}", names) if word != "and")


def describe_page(html: str, url: str) -> Csl:
    """Read a page's citation, Dublin Core and Open Graph tags.

    A page that names no title has none here.
    """
    tags, heading = _read_tags(html)

    def first(names: str) -> str:
        return next((tags[name][0] for name in names.split() if tags[name]), "")

    fields: dict[str, Any] = {variable: first(names) for variable, names in _TAGS.items()}
    site = fields["container-title"]
    fields["title"] = fields["title"] or heading
    if site:
        fields["title"] = re.sub(rf"(?i)\s+[-|–—·:]+\s+{re.escape(site)}$", "", fields["title"])
    people = ([name for name in tags[tag] if "://" not in name] for tag in _AUTHOR_TAGS)
    bylines = next(filter(None, people), [])
    fields["author"] = list(dict.fromkeys(re.sub(r"(?i)^by:? ", "", name) for name in bylines))
    if moment := email.utils.parsedate(fields["issued"]):  # as in an HTTP header
        fields["issued"] = "-".join(map(str, moment[:3]))
    fields["page"] = "-".join(filter(None, map(first, ("citation_firstpage", "citation_lastpage"))))
    fields["type"] = next((kind for tag, kind in _TYPES.items() if tags[tag]), "webpage")
    stated = tags["citation_doi"] + tags["dc.identifier"]
    fields["DOI"] = next(filter(None, map(bare_doi, stated)), "")
    if fields["type"] == "webpage":
        fields["container-title"] = site or (urlsplit(url).hostname or "").removeprefix("www.")
    fields |= {"URL": url, "accessed": datetime.date.today().isoformat()}
    return normalise("", fields, Place()).csl


def _read_tags(html: str) -> tuple[defaultdict[str, list[str]], str]:
    tags: defaultdict[str, list[str]] = defaultdict(list)
    page = parse_html(html)
    for meta in page.iter("meta"):
        name = meta.get("name") or meta.get("property") or meta.get("itemprop") or ""
        if content := " ".join((meta.get("content") or "").split()):
            tags[name.lower().replace("dcterms.", "dc.")].append(content)
    headings = (element for tag in ("title", "h1") for element in page.iter(tag))
    texts = (" ".join("".join(map(str, element.itertext())).split()) for element in headings)
    return tags, next(filter(None, texts), "")

"""What a page says about itself in its citation, Dublin Core and Open Graph tags."""

import datetime
import email.utils
import re
from collections import defaultdict
from typing import Any
from urllib.parse import urlsplit

import lxml.html
from lxml import etree

from thesis_cite.bibliography import Csl
from thesis_cite.bibliography.identify import bare_doi
from thesis_cite.bibliography.normalise import normalise
from thesis_cite.diagnostics import Place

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


def describe_page(html: str, url: str) -> Csl:
    """A page that names no title has none here."""
    tags, heading = _read_tags(html)

    def first(names: str) -> str:
        return next((tags[name][0] for name in names.split() if tags[name]), "")

    fields: dict[str, Any] = {variable: first(names) for variable, names in _TAGS.items()}
    site = fields["container-title"]
    title = fields["title"] or heading
    fields["title"] = (
        re.sub(rf"(?i)\s+[-|–—·:]+\s+{re.escape(site)}$", "", title) if site else title
    )
    people = ([name for name in tags[tag] if "://" not in name] for tag in _AUTHOR_TAGS)
    bylines = next(filter(None, people), [])
    fields["author"] = list(dict.fromkeys(re.sub(r"(?i)^by:? ", "", name) for name in bylines))
    if moment := email.utils.parsedate(fields["issued"]):  # as in an HTTP header
        fields["issued"] = "-".join(map(str, moment[:3]))
    fields["page"] = "-".join(filter(None, map(first, ("citation_firstpage", "citation_lastpage"))))
    fields["type"] = next((kind for tag, kind in _TYPES.items() if tags[tag]), "webpage")
    fields["DOI"] = next(
        filter(None, map(bare_doi, tags["citation_doi"] + tags["dc.identifier"])), ""
    )
    if fields["type"] == "webpage":
        fields["container-title"] = site or (urlsplit(url).hostname or "").removeprefix("www.")
    fields |= {"URL": url, "accessed": datetime.date.today().isoformat()}
    return normalise("", fields, Place()).csl


def _read_tags(html: str) -> tuple[defaultdict[str, list[str]], str]:
    tags: defaultdict[str, list[str]] = defaultdict(list)
    try:
        parser = lxml.html.HTMLParser(encoding="utf-8")
        page = lxml.html.document_fromstring(html.encode(errors="replace"), parser)
    except etree.ParserError:
        return tags, ""
    for meta in page.iter("meta"):
        name = meta.get("name") or meta.get("property") or meta.get("itemprop") or ""
        if content := " ".join((meta.get("content") or "").split()):
            tags[name.lower().replace("dcterms.", "dc.")].append(content)
    headings = (element for tag in ("title", "h1") for element in page.iter(tag))
    texts = (" ".join("".join(map(str, element.itertext())).split()) for element in headings)
    return tags, next(filter(None, texts), "")

"""arXiv: preprints by their ID."""

import re

from lxml import etree

from thesis_cite.core.identifiers import DOI, arxiv_doi, arxiv_url, bare_arxiv_id
from thesis_cite.core.regex import regex
from thesis_cite.services import environment
from thesis_cite.services.catalogues.work import Work, links, people, to_csl
from thesis_cite.services.http import Http, Service
from thesis_cite.services.wire import Reply

_ATOM = "{http://www.w3.org/2005/Atom}"
_ARXIV = "{http://arxiv.org/schemas/atom}"
# The feed has no flag for it. A paper that is "withdrawn from" a conference still stands.
_WITHDRAWN = regex(
    r"(?i)\s*(?:arXiv admin note:\s+)?(?:(?:this|the)\s+)?"
    r"(?:(?:paper|article|preprint|manuscript|submission|work)\s+)?"
    r"(?:(?:has\s+been|is|was)\s+)?withdrawn(?:\s*[.,:;]|\s*$|\s+(?:by|due|because)\b)"
)


class Arxiv:
    def __init__(self, http: Http) -> None:
        self._http = http
        self._service = Service(
            "arXiv",
            environment.address("THESIS_CITE_ARXIV_URL", "https://export.arxiv.org/api/query"),
            per_second=1 / 3,
            concurrency=1,
            accept="application/atom+xml, */*",
            busy=(406,),
        )

    def work(self, identifier: str) -> Work | None:
        """Return the preprint, under arXiv's own DOI: the journal's article is another work."""
        # The subject class in `math.GT/0309136` is no part of the ID.
        bare = re.sub(r"\.[A-Za-z]{2}(?=/)", "", bare_arxiv_id(identifier))
        # A comma would ask for several, and nothing for any.
        if not re.fullmatch(r"[\w./-]+", bare):
            return None
        url = self._service.url("", {"id_list": bare, "max_results": 1})
        return self._http.look_up(self._service, url, _read, absent=(400,))


def _read(reply: Reply) -> Work | None:
    feed = etree.fromstring(reply.data, etree.XMLParser(resolve_entities=False, no_network=True))
    if feed.tag != f"{_ATOM}feed":
        raise ValueError("not a feed")
    entry = feed.find(f"{_ATOM}entry")
    # A malformed ID gets an entry too, titled "Error", whose address is no abstract's.
    found = re.search(r"/abs/(.+?)(?:v\d+)?$", feed.findtext(f"{_ATOM}entry/{_ATOM}id", "").strip())
    if entry is None or not found:
        return None
    fields = {
        "type": "article",
        "title": entry.findtext(f"{_ATOM}title"),
        "author": people(name.text for name in entry.iterfind(f"{_ATOM}author/{_ATOM}name")),
        "issued": entry.findtext(f"{_ATOM}published", "").strip()[:10],
        "abstract": entry.findtext(f"{_ATOM}summary"),
        "publisher": "arXiv",
        "number": f"arXiv:{found[1]}",
        "DOI": arxiv_doi(found[1]),
        "URL": arxiv_url(found[1]),
    }
    pdfs = (link.get("href") for link in entry.iterfind(f"{_ATOM}link[@title='pdf']"))
    # The DOIs of errata follow that of the article.
    article = re.search(DOI, entry.findtext(f"{_ARXIV}doi", ""))
    remarks = (entry.findtext(name, "") for name in (f"{_ARXIV}comment", f"{_ATOM}summary"))
    return Work(
        to_csl(fields),
        retracted=any(map(_WITHDRAWN.match, remarks)),
        pdf_urls=links(pdfs),
        published_as=article[0].rstrip(",;") if article else "",
    )

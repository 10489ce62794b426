"""Crossref: the publishers' own records, and their retractions."""

from dataclasses import replace
from typing import Any

from thesis_cite.bibliography.identity import bare_doi
from thesis_cite.bibliography.variables import type_name
from thesis_cite.core.regex import regex
from thesis_cite.services import environment
from thesis_cite.services.catalogues.work import Work, dig, each, texts, to_csl
from thesis_cite.services.http import Http, Service, path_part
from thesis_cite.services.wire import Reply

_TEXTS = """
    title subtitle container-title container-title-short collection-title publisher publisher-place
    volume issue page edition version genre number language abstract DOI URL
""".split()
_TYPES = {
    "book-series": "book",
    "book-set": "book",
    "book-track": "chapter",
    "database": "dataset",
    "journal": "periodical",
    "journal-issue": "periodical",
    "journal-volume": "periodical",
    "peer-review": "review",
    "proceedings-series": "book",
    "reference-entry": "entry",
    "report-component": "report",
    "report-series": "report",
    "standard-series": "standard",
}
_RETRACTIONS = ("retraction", "withdrawal", "removal")
# Some publishers change the title and deposit no notice. A notice's own title says "Retraction".
_RETRACTED_TITLE = regex(r"(?:RETRACTED|WITHDRAWN)(?: ARTICLE| CHAPTER)?:")
_MAX_QUERY = 1000


class Crossref:
    def __init__(self, http: Http) -> None:
        self._http = http
        self._email = environment.email()
        self._service = Service(
            "Crossref",
            environment.address("THESIS_CITE_CROSSREF_URL", "https://api.crossref.org"),
            per_second=10 if self._email else 5,
            concurrency=3 if self._email else 1,
        )
        self._lists = replace(self._service, kind="search", per_second=3 if self._email else 1)

    def work(self, doi: str) -> Work | None:
        """Return a DOI's record. Other agencies' DOIs give None too: only doi.org knows all."""

        def read(reply: Reply) -> Work | None:
            return read_record(reply.json()["message"]) if reply.ok else None

        url = self._service.url(f"/works/{path_part(doi.lower())}", {"mailto": self._email})
        return self._http.look_up(self._service, url, read, absent=(404,))

    def search(self, text: str, limit: int = 5) -> list[Work]:
        """Search for works. There are nearly always hits, often for another work."""

        def read(reply: Reply) -> list[Work]:
            return [read_record(item) for item in reply.json()["message"]["items"]][:limit]

        if not (words := " ".join(text.split())[:_MAX_QUERY]) or limit < 1:
            return []
        query = {"query.bibliographic": words, "rows": min(limit, 100), "mailto": self._email}
        return self._http.look_up(self._lists, self._lists.url("/works", query), read)


def read_record(record: dict[str, Any]) -> Work:
    """Read Crossref's record, or what doi.org gives as CSL, which is often the same and no CSL."""
    if not (record.get("DOI") or record.get("title")):
        raise ValueError("not a record")
    fields = {name: record.get(name) for name in (*_TEXTS, "issued")}
    kind = str(record.get("type"))
    fields["type"] = _TYPES.get(kind) or type_name(kind) or "document"
    for role in ("author", "editor", "translator"):
        fields[role] = [name for name in map(_name, each(record, role)) if name]
    for number in ("ISBN", "ISSN"):
        fields[number] = dig(record, number, 0) or record.get(number)
    fields["publisher-place"] = fields["publisher-place"] or record.get("publisher-location")
    fields["page"] = fields["page"] or record.get("article-number")
    if str(record.get("edition-number", "1")) not in ("0", "1"):
        fields["edition"] = record["edition-number"]
    if kind in ("posted-content", "dissertation"):
        # The preprint server or the university. `publisher` is whoever deposited the record.
        fields["publisher"] = dig(record, "institution", 0, "name") or fields["publisher"]
    containers = each(record, "container-title")
    if fields["type"] in ("chapter", "paper-conference") and len(containers) == 2:
        fields["collection-title"], fields["container-title"] = containers
    elif fields["type"] == "book" and fields["container-title"]:
        fields["collection-title"] = fields.pop("container-title")
    if fields["type"] == "book" and isinstance(fields["version"], str):
        fields["type"] = "software"  # which DataCite types as a book
    subtitle = str(dig(record, "subtitle", 0) or fields["subtitle"] or "").strip()
    # Magazines deposit their teaser, a whole sentence, as the subtitle.
    if subtitle.endswith(".") and len(subtitle.split()) > 7:
        del fields["subtitle"]
    elif subtitle:
        fields["title-short"] = fields["title"]
    csl = to_csl(fields)
    years = {
        dig(record, f"published-{medium}", "date-parts", 0, 0) for medium in ("print", "online")
    } - {dig(csl, "issued", "date-parts", 0, 0)}
    retractions, reinstated = _notices(record, _RETRACTIONS), _is_reinstated(record)
    is_marked = bool(retractions or _RETRACTED_TITLE.match(csl.get("title", "")))
    # doi.org gives an event as its name alone.
    event = [record.get("event"), dig(record, "event", "name"), dig(record, "event", "acronym")]
    article = dig(record, "relation", "is-preprint-of", 0, "id")
    return Work(
        csl,
        retracted=is_marked and not reinstated,
        other_years=tuple(sorted(year for year in years if isinstance(year, int))),
        other_titles=texts([*each(record, "title")[1:], *each(record, "original-title")]),
        other_venues=texts([*containers, *each(record, "short-container-title"), *event]),
        published_as=bare_doi(str(article)) or "",
        reinstated=reinstated,
    )


def _notices(record: dict[str, Any], kinds: tuple[str, ...]) -> list[list[int]]:
    """Return the date of each notice of these kinds about the work. An unknown date is empty."""
    # `update-to` marks a notice, unless that has taken the place and the DOI of the paper.
    doi = str(record.get("DOI")).lower()
    own = [update for update in each(record, "update-to") if str(dig(update, "DOI")).lower() == doi]
    return [
        [part for part in each(update, "updated", "date-parts", 0) if isinstance(part, int)]
        for update in each(record, "updated-by") + own
        if str(dig(update, "type")).lower() in kinds
    ]


def _is_reinstated(record: dict[str, Any]) -> bool:
    """Tell whether a work was reinstated, and not retracted again. Notices come in any order."""
    last = max(_notices(record, _RETRACTIONS), default=[])
    return any(date >= last[: len(date)] for date in _notices(record, ("reinstatement",)))


def _name(person: Any) -> dict[str, Any]:
    if whole := dig(person, "literal") or dig(person, "name"):
        return {"literal": whole}
    parts = ("family", "given", "suffix", "dropping-particle", "non-dropping-particle")
    name = {part: value for part in parts if (value := dig(person, part))}
    return name if "family" in name or "given" in name else {}

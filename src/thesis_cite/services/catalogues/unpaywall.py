"""Unpaywall: open-access copies of a work with a Crossref DOI."""

from thesis_cite.services import environment
from thesis_cite.services.catalogues.work import dig, each, links
from thesis_cite.services.environment import Failure, Unavailable
from thesis_cite.services.http import Http, Service, path_part
from thesis_cite.services.wire import Reply

_HINT = "Set THESIS_CITE_EMAIL to your own e-mail address."


class Unpaywall:
    def __init__(self, http: Http) -> None:
        self._http = http
        self._email = environment.email()
        base = environment.address("THESIS_CITE_UNPAYWALL_URL", "https://api.unpaywall.org/v2")
        self._service = Service("Unpaywall", base, per_second=10, concurrency=4)

    @property
    def available(self) -> bool:
        return bool(self._email)

    def pdf_urls(self, doi: str) -> list[str]:
        """Return links to open copies, best first. Any of them may turn out to be a web page."""
        if not self.available:
            raise Unavailable(self._service.name, "it needs an e-mail address", _HINT)
        url = self._service.url(f"/{path_part(doi.lower())}", {"email": self._email})
        return self._http.look_up(self._service, url, _read, absent=(404, 422))


def _read(reply: Reply) -> list[str]:
    if reply.status == 422:
        raise Failure("it does not accept the e-mail address", _HINT)
    if not reply.ok:
        return []
    record = reply.json()
    if {"is_oa", "best_oa_location", "oa_locations"}.isdisjoint(record):
        raise ValueError("not a record")
    places = [record.get("best_oa_location"), *each(record, "oa_locations")]
    return list(links(dig(place, "url_for_pdf") for place in places))

"""PubMed and PubMed Central: articles by their ID."""

import re
from typing import Any

from thesis_cite.bibliography.names import is_organisation
from thesis_cite.core.regex import regex
from thesis_cite.services import environment
from thesis_cite.services.catalogues.work import Work, dig, each, to_csl
from thesis_cite.services.environment import Failure
from thesis_cite.services.http import Http, Service, quotable
from thesis_cite.services.wire import Reply

_BASE = "https://pmc.ncbi.nlm.nih.gov/api/ctxp/v1/pubmed"
_FIELDS = """
    type title container-title container-title-short publisher issued volume issue page abstract
    DOI ISSN PMID PMCID
""".split()
_UNKNOWN = regex(r"(?i)not found|(?:invalid|unknown|no such) (?:pm|pmc|u)?id|no results?")


class PubMed:
    def __init__(self, http: Http) -> None:
        self._http = http
        base = environment.address("THESIS_CITE_PUBMED_URL", _BASE)
        self._service = Service("PubMed", base, per_second=3, concurrency=1)

    def work(self, identifier: str) -> Work | None:
        """Look up `31209238`, `PMID:31209238` or `PMC6572829`."""
        found = re.fullmatch(r"(?i)(?:pm(?:c)?id:?\s*)?(pmc)?:?\s*([0-9]+)", identifier.strip())
        if not found:
            return None
        # PubMed Central's address lies beside PubMed's.
        base = self._service.base
        path = f"{base.removesuffix('/pubmed')}/pmc" if "pmc" in identifier.lower() else base
        url = f"{path}/?format=csl&id={found[2]}"
        return self._http.look_up(self._service, url, _read, absent=(400, 404))


def _read(reply: Reply) -> Work | None:
    if reply.status == 404:
        return None
    found = reply.json()
    if found == []:
        return None
    record = found[0] if isinstance(found, list) else found
    if record.get("status") == "error" or not reply.ok:
        if _UNKNOWN.search(str(record)):
            return None
        raise Failure(f"it reports an error ({quotable(str(record))})")
    fields = {name: record.get(name) for name in _FIELDS} | {"title": record["title"]}
    names = {role: list(map(_name, each(record, role))) for role in ("author", "editor")}
    online = dig(record, "epub-date", "date-parts", 0, 0)
    return Work(to_csl(fields | names), other_years=(online,) if isinstance(online, int) else ())


def _name(name: Any) -> Any:
    """Return a CSL name. An organisation has only `family`."""
    family = str(dig(name, "family") or "")
    is_whole = not dig(name, "given") and (" " in family or is_organisation(family))
    return {"literal": family} if is_whole else name

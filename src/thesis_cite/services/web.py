"""Links from a bibliography or a service, which may lead anywhere."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from urllib.parse import urlsplit

from thesis_cite.core.diagnostics import InputError
from thesis_cite.core.text import decode
from thesis_cite.services.http import Http, Service, quotable, refusal

MAX_BYTES = 100_000_000

_GONE = (404, 410)
_ACCEPT = "text/html, application/xhtml+xml, application/pdf, */*;q=0.8"
# Servers name these without looking at the page, so its bytes decide.
_DEFAULT_CHARSETS = (None, "ascii", "latin_1", "utf_8", "utf_16")
_BY_HAND = "Open the link in a browser."


@dataclass(frozen=True)
class WebPage:
    #: After all redirects.
    url: str
    #: Such as `text/html`: lower case, without parameters. Servers are often wrong about it.
    content_type: str
    data: bytes = field(repr=False)
    #: The rest of the header, such as `charset=koi8-r`.
    parameters: str = field(default="", compare=False)

    @cached_property
    def text(self) -> str:
        """Decode the page as a file is decoded, but with the code page that it declares."""
        from charset_normalizer.utils import any_specified_encoding

        declared = map(any_specified_encoding, (self.parameters.encode(), self.data))
        code_page = next((name for name in declared if name not in _DEFAULT_CHARSETS), None)
        try:
            return decode(Path(), self.data, code_page or "cp1252").text
        except InputError:  # The writer cannot mend a stray byte in another's page.
            return self.data.decode(errors="replace")


class Web:
    """Fetches links. Only 404 and 410 mean that a page is gone: sites answer robots with 403."""

    def __init__(self, http: Http) -> None:
        self._http = http

    def get(self, url: str) -> WebPage | None:
        """Fetch a page, or return None if it is gone. It is not cached."""
        site = Service(_host(url), accept=_ACCEPT, seconds=120, max_bytes=MAX_BYTES)
        reply = self._http.send(site, url)
        if reply.status in _GONE:
            return None
        if not reply.ok:
            raise refusal(site, reply, _BY_HAND)
        kind, _, parameters = reply.headers.get("content-type", "").partition(";")
        return WebPage(str(reply.url), kind.strip().lower(), reply.data, parameters)

    def exists(self, url: str) -> bool:
        """Test a link by a GET whose body is not read: many servers answer HEAD with 404 or 405."""
        site = Service(_host(url), accept=_ACCEPT, seconds=20, max_bytes=0)
        return self._http.look_up(site, url, lambda reply: reply.ok, absent=_GONE)


def _host(url: str) -> str:
    try:
        return quotable(urlsplit(url.strip()).hostname or url)
    except ValueError:
        return quotable(url)

"""Links from a bibliography or a service, which may lead anywhere."""

import codecs
import contextlib
import re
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
_BOMS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_CHARSET = re.compile(r"""(?i)(?:charset|encoding)\s*=\s*["']?([\w-]{1,40})""")
_DECLARATION = re.compile(r"(?i)<(?:meta|\?xml)\s[^<>]*")
_BY_HAND = "Open the link in a browser."


@dataclass(frozen=True)
class Page:
    #: After all redirects.
    url: str
    #: Such as `text/html`: lower case, without parameters. Servers are often wrong about it.
    content_type: str
    data: bytes = field(repr=False)
    charset: str = ""

    @cached_property
    def text(self) -> str:
        """By the byte-order mark, the header or the page's own declaration, else as a file is."""
        head = " ".join(_DECLARATION.findall(self.data[:4096].decode("latin-1")))
        names = [self.charset, *_CHARSET.findall(head)]
        for name in [] if self.data.startswith(_BOMS) else names:
            # Latin-1 is what servers say by default, so the bytes decide that case.
            with contextlib.suppress(LookupError, ValueError):
                if codecs.lookup(name).name not in ("iso8859-1", "ascii", "cp1252", "utf-8"):
                    return self.data.decode(name)
        try:
            return decode(Path(), self.data).text
        except InputError:
            return self.data.decode(errors="replace")


class Web:
    """Only 404 and 410 say that a page is gone. Sites answer robots with 403 and the like."""

    def __init__(self, http: Http) -> None:
        self._http = http

    def get(self, url: str) -> Page | None:
        """Not cached."""
        site = Service(_host(url), accept=_ACCEPT, seconds=120, max_bytes=MAX_BYTES)
        reply = self._http.send(site, url)
        if reply.status in _GONE:
            return None
        if not reply.ok:
            raise refusal(site, reply, _BY_HAND)
        kind, _, parameters = reply.headers.get("content-type", "").partition(";")
        charset = _CHARSET.search(parameters)
        return Page(str(reply.url), kind.strip().lower(), reply.data, charset[1] if charset else "")

    def exists(self, url: str) -> bool:
        """By a GET whose body is not read: many servers answer HEAD with 404 or 405."""
        site = Service(_host(url), accept=_ACCEPT, seconds=20, max_bytes=0)
        return self._http.look_up(site, url, lambda reply: reply.ok, absent=_GONE)


def _host(url: str) -> str:
    try:
        return quotable(urlsplit(url.strip()).hostname or url)
    except ValueError:
        return quotable(url)

"""The one HTTP client: redirects, the address guard, the cache, and keys kept out of sight."""

import contextlib
import json
import re
import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar
from urllib.parse import quote, urlencode

import httpx

from thesis_cite._version import __version__
from thesis_cite.core.cache import Cache, digest
from thesis_cite.core.regex import regex
from thesis_cite.services import environment
from thesis_cite.services.environment import Failure, Unavailable
from thesis_cite.services.pacing import MAX_RETRY_AFTER, REST_SECONDS, Pacer, Slots, retry_after
from thesis_cite.services.wire import Reply, exchange, public_addresses, web_url

T = TypeVar("T")

KEEP_FOUND = 7 * 24 * 3600
KEEP_NOT_FOUND = 3600
MAX_REDIRECTS = 10

_REDIRECTS = (301, 302, 303, 307, 308)
_PASSING = (408, 425, 429, 500, 502, 503, 504, *range(520, 525), 529)
# "Check your plan and billing details" is no sign: Gemini says so for a limit per minute too.
_EMPTY_ACCOUNT = regex(
    rb"(?i)insufficient[ _](?:quota|credit|balance|funds)|credit.balance|credits are depleted"
    rb"|spend(?:ing)?[ _](?:cap|limit)|usage_limit_exceeded|billing_not_active"
)
_NO_QUOTA = regex(rb'\blimit: 0(?!\.?\d)|"quotaValue"\s*:\s*"0"')
_DAY_SPENT = regex(rb'"quotaId"\s*:\s*"[^"]*(?:PerDay|Daily)|(?i:insufficient budget)')
# A shorter key is a local server's stand-in, such as "ollama", and may be a word of the answer.
_REAL_KEY_LENGTH = 12
_MISREAD = (ValueError, LookupError, TypeError, AttributeError, RecursionError, SyntaxError)


@dataclass(frozen=True)
class Service:
    name: str
    #: Where the environment says it is. Any other address is a link, and is guarded.
    base: str = ""
    per_second: float = 5
    concurrency: int = 2
    #: Questions of another kind have their own rate, and can be out while these work.
    kind: str = ""
    #: Headers that go to `base` alone.
    credentials: Mapping[str, str] = field(default_factory=dict, repr=False)
    key_variable: str = ""
    #: It refuses the key of an account without credit as if it were a wrong one.
    blocks_unpaid_keys: bool = False
    accept: str = "application/json"
    seconds: float = 30
    max_bytes: int = 20_000_000
    #: Statuses by which this service says "later", beside the usual ones.
    busy: tuple[int, ...] = ()

    def url(self, path: str = "", query: Mapping[str, object] | None = None) -> str:
        """Build an address. Empty values are left out."""
        given = {name: value for name, value in (query or {}).items() if value != ""}
        encoded = urlencode(given, quote_via=quote, errors="replace")
        return self.base + path + (f"?{encoded}" if given else "")

    def holds(self, url: httpx.URL) -> bool:
        """Return whether an address lies under this service's."""
        return bool(self.base) and f"{_origin(url)}{url.path}/".startswith(self._prefix)

    @cached_property
    def _prefix(self) -> str:
        try:
            base = web_url(self.base)
        except Failure:  # Its own requests report that.
            return f"{self.base}/"
        return f"{_origin(base)}{base.path.rstrip('/')}/"


_SITE = Service("")


class Http:
    """Sends requests. Safe for threads. Raises Unavailable when there is no answer."""

    def __init__(self, cache: Cache | None = None) -> None:
        self._cache = cache or Cache()
        self._lock = threading.Lock()
        self._pacers: dict[tuple[str, str, str], Pacer] = {}
        self._slots: dict[tuple[str, str], Slots] = {}
        self._known: list[Service] = []

    def register(self, service: Service) -> None:
        """Count links and redirects to a service towards its limits, like its own requests."""
        if not service.kind:
            self._known.append(service)

    def look_up(
        self,
        service: Service,
        url: str,
        read: Callable[[Reply], T],
        *,
        absent: tuple[int, ...] = (),
        body: object = None,
    ) -> T:
        """Return what `read` makes of a success or an `absent` status. False is "not found".

        Only a reply that `read` understood is kept, so a portal's page with status 200 is not.
        """
        content = None if body is None else json.dumps(body).encode()
        key = digest(service.name, service.accept, url, content, environment.allows_private())
        if stored := self._cache.get_fresh(key):
            with contextlib.suppress(Failure, *_MISREAD):
                return read(Reply(httpx.URL(url), int(stored[:3]), httpx.Headers(), stored[3:]))
        reply = self.send(service, url, content)
        if not reply.ok and reply.status not in absent:
            raise refusal(service, reply)
        with translate_errors(service):
            result = read(reply)
        sent_key = environment.variable(service.key_variable) if service.key_variable else ""
        if not sent_key or sent_key.encode() not in reply.data:
            seconds = KEEP_FOUND if result else KEEP_NOT_FOUND
            self._cache.put_for(key, b"%03d" % reply.status + reply.data, seconds)
        return result

    def send(
        self,
        service: Service,
        url: str,
        content: bytes | None = None,
        *,
        method: str = "",
        headers: Mapping[str, str] | None = None,
    ) -> Reply:
        """Return the reply after redirects and retries, of any status but an outage's. No cache."""
        with translate_errors(service):
            home = _origin(web_url(service.base)) if service.base else None
            target = web_url(url)
            method = method or ("GET" if content is None else "POST")
            # Publishers redirect for ever unless their cookie comes back.
            cookies = httpx.Cookies()
            for _ in range(MAX_REDIRECTS + 1):
                is_home = _origin(target) == home
                if method != "GET" and not is_home:
                    raise Failure("it redirects to another host", "Check its address.")
                owner = self._owner(service, target, is_home)
                sent = httpx.Headers(_headers(service, owner, is_home, content))
                sent.update(headers if is_home else None)
                request = httpx.Request(method, target, headers=sent, content=content)
                cookies.set_cookie_header(request)
                reply = self._hop(service, owner, request, is_home)
                if reply.status not in _REDIRECTS or "location" not in reply.headers:
                    return _without_keys(reply)
                redirect = httpx.Response(reply.status, headers=reply.headers, request=request)
                cookies.extract_cookies(redirect)
                target = web_url(reply.headers["location"], target)
            raise Failure(f"more than {MAX_REDIRECTS} redirects", "Open the link in a browser.")

    def _owner(self, service: Service, url: httpx.URL, is_home: bool) -> Service:
        """Return the service whose limits hold at an address, or a web site's limits."""
        holders = (each for each in (service, *self._known) if each.holds(url))
        return max(holders, key=lambda each: len(each.base), default=service if is_home else _SITE)

    def _hop(
        self, service: Service, owner: Service, request: httpx.Request, is_home: bool
    ) -> Reply:
        is_guarded = not is_home and not environment.allows_private()
        addresses = public_addresses(request.url) if is_guarded else []
        seconds = environment.timeout(service.seconds)
        server = owner.name, _origin(request.url)
        with self._lock:
            slots = self._slots.setdefault(server, Slots(owner.concurrency))
            pacer = self._pacers.setdefault((*server, owner.kind), Pacer(owner.per_second, slots))
        return pacer.run(
            lambda: exchange(request, addresses, seconds, service.max_bytes),
            lambda reply: _spent(owner, reply) or _outage(owner, reply),
        )


@contextlib.contextmanager
def translate_errors(service: Service) -> Iterator[None]:
    """Raise Unavailable for a reply of another shape than the service documents."""
    try:
        yield
    except Failure as failure:
        cause = environment.hide_keys(failure.cause)
        raise Unavailable(service.name, cause, failure.hint) from None
    except _MISREAD:
        hint = "Check the service's address, and whether the network wants a login."
        raise Unavailable(service.name, "its reply cannot be read", hint) from None


def _spent(service: Service, reply: Reply) -> Failure | None:
    """Return the failure for an account that may ask no more, which no retry outlasts."""
    key = service.key_variable
    if not key or reply.status not in (401, 402, 403, 429):
        return None
    if reply.status == 402 or _EMPTY_ACCOUNT.search(reply.data):
        cause = "the account has no credit or quota left"
        hint = f"Check the billing and the spending limits of the account of {key}."
    elif _NO_QUOTA.search(reply.data):
        cause = "the account has no quota for this"
        hint = f"Turn on billing for the account of {key}, or choose another model."
    elif _DAY_SPENT.search(reply.data):
        cause = "today's quota is spent"
        hint = f"Go on tomorrow, or set {key} to the key of an account with a larger quota."
    else:
        return None
    wait = max(retry_after(reply), REST_SECONDS)
    return Failure(f"{cause}: {_status(reply)}", hint, passing=True, wait=wait)


def _outage(service: Service, reply: Reply) -> Failure | None:
    """Return the failure for an outage or a rate limit."""
    # One request that is above a whole minute's tokens gets no further by waiting.
    if reply.status not in _PASSING + service.busy or b"Request too large for" in reply.data:
        return None
    cause, hint, wait = _status(reply), "", retry_after(reply)
    if reply.status == 429:
        cause = f"too many requests: {cause}"
        if service.key_variable and not environment.variable(service.key_variable):
            hint = f"Try again later, or set {service.key_variable} for a limit of your own."
    if wait > MAX_RETRY_AFTER:
        cause += f", and it asks for a pause of {-(-wait // 60):.0f} minutes"
    return Failure(cause, hint, passing=True, wait=wait)


def refusal(service: Service, reply: Reply, hint: str = "") -> Unavailable:
    # Gemini's status for a bad key is 400.
    is_about_key = reply.status in (401, 403) or "api key" in explanation(reply).lower()
    if service.key_variable and is_about_key:
        credit = ", and that its account has credit" if service.blocks_unpaid_keys else ""
        hint = f"Check {service.key_variable}{credit}."
    return Unavailable(service.name, _status(reply), hint)


def _status(reply: Reply) -> str:
    said = explanation(reply)
    return f"HTTP {reply.status}" + (f" ({said})" if said else "")


def explanation(reply: Reply) -> str:
    """Return the service's own words for an error, as one short line that is safe to print."""
    try:
        return quotable(_message(reply.json()))
    except _MISREAD:
        is_plain = reply.headers.get("content-type", "").startswith("text/plain")
        return quotable(reply.data.decode(errors="replace")) if is_plain else ""


def _message(error: object) -> str:
    """Find the message in an error of any of the shapes that servers use."""
    if isinstance(error, dict):
        error = [error.get(name) for name in ("message", "error", "detail", "msg")]
    if isinstance(error, list):
        return next(filter(None, map(_message, error)), "")
    return error if isinstance(error, str) else ""


def quotable(text: str) -> str:
    words = "".join(sign if sign.isprintable() else " " for sign in environment.hide_keys(text))
    return " ".join(words.split())[:200]


def path_part(identifier: str) -> str:
    """Quote an identifier for a URL's path. A DOI may hold `?`, `#` and even `/../`."""
    has_dot_segment = re.search(r"(?:^|/)\.\.?(?:/|$)", identifier)
    return quote(identifier, safe="" if has_dot_segment else "/", errors="replace")


def _headers(
    service: Service, owner: Service, is_home: bool, content: bytes | None
) -> dict[str, str]:
    # Crossref's higher limits hold only for a request with the address, by way of doi.org too.
    email = quote(environment.email(), safe="@+") if service.base and owner.base else ""
    headers = {
        "Accept": service.accept,
        "Accept-Encoding": "gzip",
        "User-Agent": f"thesis-cite/{__version__}" + (f" (mailto:{email})" if email else ""),
    }
    if content is not None:
        headers["Content-Type"] = "application/json"
    return headers | dict(service.credentials if is_home else {})


def _origin(url: httpx.URL) -> str:
    return f"{url.scheme}://{url.netloc.decode()}"


def _without_keys(reply: Reply) -> Reply:
    data = reply.data
    for spelling in environment.spellings_of_keys(_REAL_KEY_LENGTH):
        data = data.replace(spelling.encode(errors="replace"), environment.HIDDEN.encode())
    return replace(reply, data=data)

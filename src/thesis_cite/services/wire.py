"""One request and its reply, within a time and a size, and only to an address that is allowed."""

import contextlib
import functools
import json
import socket
import ssl
import threading
import urllib.request
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any

import httpx

from thesis_cite.core.regex import regex
from thesis_cite.services.environment import Failure

_CONNECT_SECONDS = 10
_MAX_ERROR_BYTES = 100_000
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS
_SLOW = "Try again later, or allow more seconds in THESIS_CITE_SERVICE_TIMEOUT."

_HOST = regex(rb"[\w.:-]+")
_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
# Python before 3.11.10 takes most of this block for public.
_PROTOCOL_ASSIGNMENTS = ip_network("192.0.0.0/24")


@dataclass(frozen=True)
class Reply:
    url: httpx.URL
    status: int
    headers: httpx.Headers
    data: bytes

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    def json(self) -> Any:
        return json.loads(self.data)


def exchange(
    request: httpx.Request, addresses: Sequence[str], seconds: float, max_bytes: int
) -> Reply:
    """Send one request, only to `addresses` if there are any. `max_bytes` 0 reads no body."""
    with _Deadline(seconds) as deadline:
        try:
            proxy = None if addresses else _proxy(request.url)
            # A connection serves one request: the deadline owns it, and its certificate was
            # checked for this host, not for another at the same address.
            with httpx.HTTPTransport(verify=_tls(), proxy=proxy) as transport:
                response = _send(transport, request, addresses, deadline)
                with contextlib.closing(response):
                    data = _body(response, max_bytes)
            if not deadline.passed:
                return Reply(request.url, response.status_code, response.headers, data)
        except (httpx.TransportError, OSError) as error:
            if not deadline.passed and not isinstance(error, httpx.ReadTimeout):
                raise _failure(error) from None
        except (ValueError, ImportError, httpx.InvalidURL):
            raise Failure("the address or the proxy cannot be used", "Check both.") from None
    raise Failure(f"no whole reply within {seconds:g} s", _SLOW, passing=True)


class _Deadline:
    """Limits a whole exchange. Httpx limits each read, which a server that drips bytes evades."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.passed = False
        self._socket: socket.socket | None = None
        self._lock = threading.Lock()
        self._timer = threading.Timer(seconds, self._expire)
        self._timer.daemon = True

    def __enter__(self) -> "_Deadline":
        self._timer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._timer.cancel()
        self._watch(None)

    def trace(self, event: str, details: dict[str, Any]) -> None:
        if event.endswith("connect_tcp.complete"):
            # A copy, because TLS takes the original over.
            self._watch(details["return_value"].get_extra_info("socket").dup())
            if self.passed:
                self._expire()

    def _watch(self, connection: socket.socket | None) -> None:
        with self._lock:
            if self._socket:
                self._socket.close()
            self._socket = connection

    def _expire(self) -> None:
        with self._lock, contextlib.suppress(OSError):
            self.passed = True
            if self._socket:
                self._socket.shutdown(socket.SHUT_RDWR)


def _send(
    transport: httpx.HTTPTransport,
    request: httpx.Request,
    addresses: Sequence[str],
    deadline: _Deadline,
) -> httpx.Response:
    timeout = httpx.Timeout(deadline.seconds, connect=min(deadline.seconds, _CONNECT_SECONDS))
    extensions: dict[str, Any] = {"timeout": timeout.as_dict(), "trace": deadline.trace}
    if addresses:
        extensions["sni_hostname"] = request.url.raw_host.decode()

    def send(url: httpx.URL) -> httpx.Response:
        pinned = httpx.Request(request.method, url, headers=request.headers, stream=request.stream)
        pinned.extensions = extensions
        return transport.handle_request(pinned)

    *others, last = [request.url.copy_with(host=address) for address in addresses] or [request.url]
    for url in others:
        try:
            return send(url)
        except (httpx.ConnectError, httpx.ConnectTimeout):
            if deadline.passed:
                raise
    return send(last)


def _body(response: httpx.Response, max_bytes: int) -> bytes:
    if not max_bytes or response.has_redirect_location:
        return b""
    if response.is_success:
        return b"".join(_chunks(response, max_bytes))
    # The status is the answer. The body only explains it.
    data = bytearray()
    with contextlib.suppress(Failure):
        for chunk in _chunks(response, _MAX_ERROR_BYTES):
            data += chunk
    return bytes(data)


def _chunks(response: httpx.Response, max_bytes: int) -> Iterator[bytes]:
    """Yield the body, unpacked in bounded steps: httpx would unpack a chunk of any size."""
    too_large = Failure(f"the reply is larger than {max_bytes / 10**6:g} MB", "Fetch it by hand.")
    announced = response.headers.get("content-length", "")
    if announced.isdecimal() and int(announced) > max_bytes:
        raise too_large
    encoding = response.headers.get("content-encoding", "").lower()
    is_packed = encoding in ("gzip", "x-gzip", "deflate")
    unpacker = zlib.decompressobj(_GZIP_OR_ZLIB) if is_packed else None
    if encoding in ("br", "zstd", "compress"):
        raise Failure(f"the reply is packed as {encoding}, which was not asked for")
    received = size = 0
    for raw in response.iter_raw():
        try:
            chunk = unpacker.decompress(raw, max_bytes - size + 1) if unpacker else raw
        except zlib.error:
            raise Failure("the reply is damaged") from None
        received, size = received + len(raw), size + len(chunk)
        if max(received, size) > max_bytes:
            raise too_large
        yield chunk
    if unpacker and received and not unpacker.eof:
        raise Failure("the reply broke off", passing=True)


def _failure(error: Exception) -> Failure:
    """Describe an error in our own words: the library's may quote a header."""
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return Failure("its certificate is not valid", "Check the address, or SSL_CERT_FILE.")
    if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError):
        return Failure("no connection", "Check the network and the address.", passing=True)
    return Failure("the reply broke off", passing=True)


def is_remote(address: str) -> bool:
    """Return whether a request may leave this machine, for another host or for a proxy."""
    try:
        url = web_url(address)
        is_loopback = url.host == "localhost" or ip_address(url.host).is_loopback
    except (Failure, ValueError):
        return True
    return not is_loopback or bool(_proxy(url))


def _proxy(url: httpx.URL) -> str | None:
    if url.host in ("localhost", "127.0.0.1", "::1") or urllib.request.proxy_bypass(url.host):
        return None
    proxies = urllib.request.getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    return proxy if not proxy or "://" in proxy else f"http://{proxy}"


@functools.cache
def _tls() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def is_public(text: str) -> bool:
    address = ip_address(text)
    if isinstance(address, IPv6Address):
        translated = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        if inner := address.ipv4_mapped or address.sixtofour or translated:
            return is_public(str(inner))
        return address in _GLOBAL_UNICAST and address.is_global
    return address.is_global and not address.is_multicast and address not in _PROTOCOL_ASSIGNMENTS


def web_url(text: str, base: httpx.URL | None = None) -> httpx.URL:
    """Parse a link, without user, password and anchor. Raises Failure for all but http(s)."""
    try:
        url = base.join(text.strip()) if base else httpx.URL(text.strip())
        if (
            url.scheme in ("http", "https")
            and _HOST.fullmatch(url.raw_host)
            and 0 <= (url.port or 0) < 2**16
        ):
            return url.copy_with(userinfo=b"", fragment=None)
    except (httpx.InvalidURL, ValueError):
        pass
    raise Failure("the link is not an http(s) address", "Correct the link.")


def public_addresses(url: httpx.URL) -> list[str]:
    """Return the addresses to connect to, since a second look-up could give others."""
    # A bibliography must not reach into the writer's network.
    try:
        found = socket.getaddrinfo(url.raw_host.decode(), None, type=socket.SOCK_STREAM)
    except (OSError, ValueError):
        raise Failure(f"{url.host} has no address", "Check the link and the network.") from None
    addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
    if not all(map(is_public, addresses)):
        hint = "Set THESIS_CITE_ALLOW_PRIVATE=1 to follow links into your own network."
        raise Failure(f"{url.host} is not a public address", hint)
    return addresses

"""Which addresses a link may lead to. A bibliography must not reach into the writer's network."""

import re
import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx

from thesis_cite.services.errors import Failure

_HOST = re.compile(rb"[\w.:-]+")
_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
# Python before 3.11.10 takes most of this block for public.
_PROTOCOL_ASSIGNMENTS = ip_network("192.0.0.0/24")


def is_public(text: str) -> bool:
    address = ip_address(text)
    if isinstance(address, IPv6Address):
        translated = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        if inner := address.ipv4_mapped or address.sixtofour or translated:
            return is_public(str(inner))
        return address in _GLOBAL_UNICAST and address.is_global
    return address.is_global and not address.is_multicast and address not in _PROTOCOL_ASSIGNMENTS


def web_url(text: str, base: httpx.URL | None = None) -> httpx.URL:
    """Without user, password and anchor. Raises Failure for all but an http(s) address."""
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
    """The addresses to connect to. Looking the name up again could give others."""
    try:
        found = socket.getaddrinfo(url.raw_host.decode(), None, type=socket.SOCK_STREAM)
    except (OSError, ValueError):
        raise Failure(f"{url.host} has no address", "Check the link and the network.") from None
    addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
    if not all(map(is_public, addresses)):
        hint = "Set THESIS_CITE_ALLOW_PRIVATE=1 to follow links into your own network."
        raise Failure(f"{url.host} is not a public address", hint)
    return addresses

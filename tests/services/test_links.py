import socket

import pytest
from loopback import Response, drip, in_turn, redirect

from thesis_cite.services import wire
from thesis_cite.services.environment import Unavailable
from thesis_cite.services.web import WebPage

PRIVATE = """
    0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.1 169.254.1.1 172.16.0.1 192.0.0.8 192.168.1.1 224.0.0.1
    255.255.255.255 :: ::1 ::127.0.0.1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1:: 2001::1 fd00::1
    fe80::1%eth0 fec0::1 ff0e::1
""".split()


@pytest.fixture
def site(serve):
    return serve({"/here": "<title>Here</title>"}, services=False)


def test_only_public_addresses_are_public():
    assert not list(filter(wire.is_public, PRIVATE))
    assert all(map(wire.is_public, ["93.184.0.1", "2a00::1", "64:ff9b::5db8:1"]))


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "user@127.1"])
def test_a_private_address_is_not_asked_in_any_spelling(site, run, host):
    for ask in (run().web.get, run().web.exists):
        with pytest.raises(Unavailable, match="not a public address") as raised:
            ask(site.url.replace("127.0.0.1", host) + "/here")
        assert "THESIS_CITE_ALLOW_PRIVATE" in raised.value.hint
    assert not site.requests


@pytest.mark.parametrize("link", ["file:///a.md", "mailto:a", "", "http://", "http://[", "a\0b"])
def test_only_http_is_followed(site, run, link):
    site.allow_links()
    with pytest.raises(Unavailable, match=r"not an http\(s\) address"):
        run().web.get(link)


def test_a_redirect_to_a_file_is_not_followed(work, site, run):
    work.write({"a.md": "Private"})
    site.allow_links().route("/away", redirect((work.folder / "a.md").as_uri()))
    with pytest.raises(Unavailable, match=r"not an http\(s\) address"):
        run().web.get(f"{site.url}/away")


def test_each_redirect_is_checked(serve, site, run, monkeypatch):
    first = serve({"/away": redirect(f"{site.url}/here")}, services=False)
    monkeypatch.setattr(wire, "is_public", in_turn(True, False))
    with pytest.raises(Unavailable, match="not a public address"):
        run().web.get(f"{first.url}/away")
    assert first.requests and not site.requests


def test_the_redirect_of_a_doi_is_checked(serve, site, run):
    serve({"/doi/*": redirect(f"{site.url}/here")})
    with pytest.raises(Unavailable, match="not a public address"):
        run().doi.work("10.5555/marsh")
    assert not site.requests


def test_the_address_that_was_checked_is_the_one_connected_to(site, run, monkeypatch):
    names, resolve = [], socket.getaddrinfo

    def look_up(name, *args, **options):
        names.append(name)
        return resolve("127.0.0.1", *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    monkeypatch.setattr(wire, "is_public", lambda _: True)
    link = site.url.replace("127.0.0.1", "küste.test") + "/here"
    assert run().web.get(link).text == "<title>Here</title>"
    assert names == ["xn--kste-0ra.test", "127.0.0.1"]
    assert site.requests[0].headers["Host"].startswith("xn--kste-0ra.test:")


@pytest.mark.parametrize("status", [404, 410])
def test_a_page_is_gone(site, run, status):
    site.allow_links().route("/page", (status, "Long words. " * 20_000))
    assert run().web.get(f"{site.url}/page") is None
    assert run().web.exists(f"{site.url}/page") is False


@pytest.mark.parametrize("answer", [400, 401, 403, 429, 500, 999, 302, redirect("/page")])
def test_any_other_refusal_is_no_verdict(site, run, answer):
    site.allow_links().route("/page", answer)
    for ask in (run().web.get, run().web.exists):
        with pytest.raises(Unavailable, match=r"127\.0\.0\.1"):
            ask(f"{site.url}/page")


def test_existence_is_asked_once_and_without_the_download(site, run):
    site.allow_links().route("/large.pdf", drip())
    assert run().web.exists(f"{site.url}/large.pdf") and run().web.exists(f"{site.url}/large.pdf")
    assert len(site.requests) == 1


def test_a_page_behind_a_cookie_has_its_final_address(site, run):
    pdf = Response(200, b"%PDF-1.7", {"Content-Type": "Application/PDF; qs=0.9"})
    again = Response(302, headers={"Location": "ü 1.pdf", "Set-Cookie": "seen=1; Path=/"})
    site.allow_links().route("/a/*", lambda request: pdf if request.headers["Cookie"] else again)
    page = run().web.get(f" {site.url}/a/start#top ")
    assert page == WebPage(f"{site.url}/a/%C3%BC%201.pdf", "application/pdf", b"%PDF-1.7")


@pytest.mark.parametrize(
    ("text", "encoding", "header"),
    [
        ("Küste – „Watt“", "utf-8", ""),
        ("Küste – „Watt“", "utf-8", "ISO-8859-1"),
        ("Küste – „Watt“", "cp1252", "ISO-8859-1"),
        ("Küste – „Watt“", "cp1252", "utf-8"),
        ("Küste – „Watt“", "utf-16", "koi8-r"),
        ("Küste", "utf-8", "zlib"),
        ("Берег", "koi8-r", "koi8-r"),
        ('<meta charset="Shift_JIS">海岸', "shift_jis", ""),
    ],
)
def test_a_page_is_decoded_as_it_was_written(site, run, text, encoding, header):
    kind = {"Content-Type": f"text/html; charset={header}"}
    site.allow_links().route("/page", Response(200, text.encode(encoding), kind))
    assert run().web.get(f"{site.url}/page").text == text

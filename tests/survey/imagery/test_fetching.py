"""Only the tests' own servers are ever connected to: the resolver is a stub that knows no other place."""

import gzip
import socket

import pytest

from scoring.base.http import ServiceError
from survey.imagery import fetching, private_addresses
from survey.imagery.fetching import Fetcher, Reply
from survey.imagery.shots import Access, Point
from survey.imagery.sources.panoramax import Panoramax
from tests.scoring.servers import in_turn, serving


@pytest.fixture
def inner(monkeypatch):
    """A server that must not be reached, under another name than the configured host's."""
    resolve = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, *a, **k: resolve("127.0.0.1", *a, **k))
    with serving(in_turn((200, b"inner"))) as server:
        server.named = server.url.replace("127.0.0.1", "inner.test")
        yield server


@pytest.mark.parametrize(
    "address",
    [
        *(
            "127.0.0.1",
            "0.0.0.0",
            "10.1.2.3",
            "172.16.0.9",
            "192.168.1.1",
            "169.254.0.7",
            "100.64.0.1",
            "224.0.0.1",
        ),
        *(
            "::1",
            "::",
            "fd00::1",
            "fe80::1",
            "fec0::1",
            "::ffff:10.0.0.1",
            "64:ff9b::a00:1",
            "2002:a00:1::",
            "::a00:1",
        ),
    ],
)
def test_private_addresses_in_any_spelling(address):
    assert not private_addresses.is_public(address)


def test_public_addresses():
    assert all(map(private_addresses.is_public, ["93.184.216.34", "2a00:1450::1", "64:ff9b::5db8:d822"]))


def test_no_link_redirect_or_next_page_leads_to_a_private_address(inner):
    page = {"features": [], "links": [{"rel": "next", "href": inner.named}]}
    with serving(in_turn((302, b"", {"Location": inner.named}), (200, page))) as provider:
        fetcher = Fetcher("test", provider.url, 1000)
        for ask in (
            lambda: fetcher.download(inner.named),
            lambda: fetcher.download(provider.url),
            lambda: Panoramax(Access(provider.url)).near(Point(1, 1)),
        ):
            with pytest.raises(ServiceError, match="private address"):
                ask()
    assert not inner.requests


def test_a_name_that_turns_private_after_the_check_is_sent_nothing(inner, monkeypatch):
    verdicts = iter([True, False])
    monkeypatch.setattr(private_addresses, "is_public", lambda address: next(verdicts))
    with pytest.raises(ServiceError, match="private address"):
        Fetcher("test", "http://provider.test", 1000).download(inner.named)
    assert not inner.requests


def test_the_configured_host_and_public_hosts_are_followed(inner, monkeypatch):
    assert Fetcher("test", inner.named, 1000).download("/photo") == b"inner"
    monkeypatch.setattr(private_addresses, "is_public", lambda address: True)
    assert Fetcher("test", "http://provider.test", 1000).download(inner.named) == b"inner"


@pytest.mark.parametrize(
    "link", ["file:///photo.jpg", "ftp://a.test/", "http://a.test:x", "http://a.test:99999/"]
)
def test_only_web_addresses_are_followed(inner, link):
    with pytest.raises(ServiceError, match="no web address"):
        Fetcher("test", inner.url, 1000).download(link)


@pytest.mark.parametrize("location", ["/again", "http://[", "mailto:x"])
def test_bad_redirects_end(inner, location):
    with serving(in_turn((302, b"", {"Location": location}))) as server, pytest.raises(ServiceError):
        Fetcher("test", server.url, 1000).download(server.url)
    assert len(server.requests) <= 6


def test_replies_are_capped_and_never_inflated():
    packed = gzip.compress(bytes(2**23))
    with serving(in_turn((200, bytes(2**20 + 1)), (200, packed, {"Content-Encoding": "gzip"}))) as server:
        fetcher = Fetcher("test", server.url, 1000)
        with pytest.raises(ServiceError, match="limit of 1 MB"):
            fetcher.ask(fetcher.address("/"), Reply.photo, 2**20)
        assert fetcher.ask(fetcher.address("/"), Reply.photo, 2**20) == packed


def test_requests_keep_their_pace_and_obey_retry_after(monkeypatch):
    waits = []
    monkeypatch.setattr(fetching.time, "sleep", waits.append)
    with serving(in_turn((429, b"", {"Retry-After": 7}), (200, b"ok"))) as server:
        Fetcher("test", server.url, 1 / 1000).download("/")
    assert waits == [0, 7, pytest.approx(1000, abs=60)]

"""What lies between the socket and Django, in a real server with two threads."""

import http.client
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import httpx
import pytest

from citysafe.web.uploads import ORDINARY_BYTES
from tests.servers import Site, is_listening, spare_port, wait_for

SERVER = """
import io
import sys

import django
from django.conf import settings

django.setup()
from django.http import FileResponse, JsonResponse, StreamingHttpResponse
from django.urls import path
from django.views.decorators.csrf import csrf_exempt
from rest_framework.decorators import api_view

from citysafe.web import asgi, server
from citysafe.runtime.supervisor import listen
from citysafe.config.database import migrate
from citysafe.urls import urlpatterns
from survey.studies import create_study


@csrf_exempt
def echo(request, rest):
    seen = {"path": rest, "query": request.GET.dict(), "cookies": request.COOKIES}
    seen["peer"] = request.META["REMOTE_ADDR"]
    return JsonResponse(seen | {"headers": dict(request.headers), "body": request.body.hex()})


@api_view(["POST"])
def upload(request):
    return JsonResponse({"size": sum(map(len, iter(lambda: request.read(10_000), b"")))})


def impatient(request):
    asgi.SILENCE_SECONDS = server.HEAD_SECONDS = float(request.GET["seconds"])
    return JsonResponse({})


upload.cls.most_bytes = 2**30
large = bytes(50 * 2**20)
urlpatterns += [
    path("echo/<path:rest>", echo),
    path("upload", upload),
    path("impatient", impatient),
    path("file", lambda _: FileResponse(io.BytesIO(large))),
    path("stream", lambda _: StreamingHttpResponse(bytes(2**16) for _ in range(800))),
]
migrate()
create_study("town")
settings.WEB_THREADS = 2
server.serve_site(listen("127.0.0.1", int(sys.argv[1])))
"""
VOTES = "/api/v1/studies/town/votes/"
SLOW_CLIENTS = 200


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    port, site = spare_port(), Site(tmp_path_factory.mktemp("server"))
    (script := site.folder / "server.py").write_text(SERVER)
    environment = site.environment | {"DJANGO_SETTINGS_MODULE": "citysafe.settings"}
    with subprocess.Popen([sys.executable, script, str(port)], env=environment) as server:
        try:
            wait_for(lambda: is_listening(port), "the server")
            yield port
        finally:
            server.terminate()


@pytest.fixture
def begin(port):
    """Opens a connection, sends the start of a request, and leaves it open until the test ends."""
    with ExitStack() as clients:

        def begin(sent):
            client = clients.enter_context(socket.socket())
            client.settimeout(30)
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            client.connect(("127.0.0.1", port))
            client.sendall(sent.encode())
            return client

        yield begin


def call(port, method, address, **options):
    return httpx.request(method, f"http://127.0.0.1:{port}{address}", timeout=30, **options)


def head(request_line, *headers):
    return "\r\n".join([f"{request_line} HTTP/1.1", "Host: localhost", *headers, "", ""])


def check_that_others_are_served(port):
    assert call(port, "GET", "/healthz").status_code == 200
    assert call(port, "POST", "/api/v1/studies/town/voters/", json={"consent": True}).status_code == 201
    assert call(port, "GET", "/static/vendor/maplibre/maplibre-gl.mjs").status_code == 200


def test_a_request_arrives_as_it_was_sent(port):
    body = bytes(range(256)) * 3000
    headers = [("Cookie", "a=1"), ("Cookie", "b=2"), ("X-Name", "é".encode())]
    seen = call(port, "POST", "/echo/praça%2520/x?q=é%26", content=body, headers=headers).json()
    assert (seen["path"], seen["query"], seen["peer"]) == ("praça%20/x", {"q": "é&"}, "127.0.0.1")
    assert (seen["cookies"], seen["body"]) == ({"a": "1", "b": "2"}, body.hex())


def test_large_bodies_arrive_whole_in_both_directions(port):
    size = 5 * ORDINARY_BYTES + 1
    assert call(port, "POST", "/upload", content=bytes(size)).json() == {"size": size}
    assert len(call(port, "GET", "/file").content) == len(call(port, "GET", "/stream").content) == 50 * 2**20


def test_a_header_with_underscores_cannot_stand_in_for_the_proxys(port):
    headers = [("X-Forwarded-For", "198.51.100.1"), ("X-Forwarded-For", "203.0.113.7")]
    forged = [("X_Forwarded_For", "198.51.100.2"), ("X-Forwarded_For", "198.51.100.3")]
    seen = call(port, "GET", "/echo/x", headers=headers + forged).json()
    assert (seen["headers"]["X-Forwarded-For"], seen["peer"]) == ("198.51.100.1,203.0.113.7", "127.0.0.1")


def test_head_gives_a_files_length_without_the_file(port):
    whole, head = (call(port, method, "/static/icon.svg") for method in ("GET", "HEAD"))
    assert (head.content, int(head.headers["Content-Length"])) == (b"", len(whole.content))


@pytest.mark.parametrize(
    "sent",
    [
        "",
        f"POST {VOTES} HTTP/1.1\r\nHost: loc",
        head(f"POST {VOTES}", "Content-Length: 90") + "{",
        head(f"POST {VOTES}", "Transfer-Encoding: chunked"),
        head(f"POST {VOTES}", f"Content-Length: {2 * ORDINARY_BYTES}"),
        head("POST /console/login/", "Content-Length: 90", "Expect: 100-continue"),
        head("POST /upload", f"Content-Length: {2 * ORDINARY_BYTES}"),
    ],
    ids=["nothing", "half a head", "half a vote", "chunks", "too large", "expecting", "an upload"],
)
def test_clients_that_fall_silent_keep_nobody_waiting(port, begin, sent):
    for _ in range(SLOW_CLIENTS):
        begin(sent)
    check_that_others_are_served(port)


@pytest.mark.parametrize("address", ["/file", "/stream"])
def test_downloads_that_nobody_reads_keep_nobody_waiting(port, begin, address):
    clients = [begin(head(f"GET {address}")) for _ in range(SLOW_CLIENTS)]
    assert {client.recv(12) for client in clients} == {b"HTTP/1.1 200"}
    check_that_others_are_served(port)


def test_a_body_that_stops_coming_is_given_up(port, begin):
    call(port, "GET", "/impatient?seconds=0.2")
    answer = begin(head(f"POST {VOTES}", "Content-Length: 90") + "{").makefile().read()
    call(port, "GET", "/impatient?seconds=60")
    assert answer.startswith("HTTP/1.1 408")


def answer_on(client):
    (response := http.client.HTTPResponse(client)).begin()
    response.read()
    return response.status


@pytest.mark.parametrize("requests_before", [0, 1])
@pytest.mark.parametrize("sent", ["\r\n", "GET /healthz HTTP/1.1\r\nHost: loc"], ids=["blank", "half"])
def test_a_head_that_never_ends_is_given_up(port, begin, sent, requests_before):
    call(port, "GET", "/impatient?seconds=0.3")
    try:
        client = begin(head("GET /healthz") * requests_before)
        assert [answer_on(client) for _ in range(requests_before)] == [200] * requests_before
        client.sendall(sent.encode())
        assert client.recv(1) == b""
    finally:
        call(port, "GET", "/impatient?seconds=60")


def test_a_connection_outlives_the_time_allowed_for_its_head(port, begin):
    call(port, "GET", "/impatient?seconds=0.3")
    client = begin(head("GET /impatient?seconds=60"))
    assert answer_on(client) == 200
    time.sleep(0.5)
    client.sendall(head("GET /healthz").encode())
    assert answer_on(client) == 200


@pytest.mark.parametrize(
    "start",
    ["GET /healthz HTTP/1.1\r\n", head("POST /upload", "Transfer-Encoding: chunked") + "0\r\n"],
    ids=["head", "trailer"],
)
def test_a_head_of_any_length_is_not_kept_in_memory(port, begin, start):
    with pytest.raises(ConnectionError):
        begin(start).sendall(b"X-Long: " + b"x" * 2**25)
    check_that_others_are_served(port)


@pytest.mark.parametrize(
    ("body", "status"), [("Transfer-Encoding: chunked", 411), (f"Content-Length: {2 * ORDINARY_BYTES}", 413)]
)
def test_a_client_that_waits_to_send_its_body_gets_the_whole_refusal_at_once(begin, body, status):
    assert answer_on(begin(head(f"POST {VOTES}", body, "Expect: 100-continue"))) == status


def test_a_client_that_sends_a_whole_refused_upload_before_it_reads_gets_the_error(port):
    client = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
    client.request("POST", VOTES, bytes(20 * ORDINARY_BYTES), {"Connection": "close"})
    assert b"limit of 1 MB" in client.getresponse().read()


@pytest.mark.parametrize(
    "foreign",
    [
        "city=São Paulo".encode(),
        "city=São Paulo".encode("latin-1"),
        "città=😀".encode(),
        b'prefs={"a": "b;c',
        b"nameless",
        b"; ".join(b"tracker%d=%s" % (number, b"x" * 4000) for number in range(10)),
    ],
    ids=["UTF-8", "Latin-1", "in its name", "an open quote", "no name", "40 kB"],
)
def test_a_cookie_of_another_site_keeps_nobody_from_voting_or_logging_in(port, foreign):
    def with_foreign(response):
        own = "; ".join(f"{name}={value}" for name, value in response.cookies.items()).encode()
        return {"Cookie": b"; ".join([foreign, own, foreign])}

    consent = call(port, "POST", "/api/v1/studies/town/voters/", json={"consent": True})
    assert call(port, "GET", "/api/v1/studies/town/pair/", headers=with_foreign(consent)).status_code == 204
    page = call(port, "GET", "/console/login/")
    headers = with_foreign(page) | {"X-CSRFToken": page.cookies["citysafe_csrf"]}
    assert call(port, "POST", "/console/login/", headers=headers, data={"username": "a"}).status_code == 200

"""What lies between the socket and Django, in a real server."""

import json
import select
import socket
import subprocess
import sys
from types import SimpleNamespace

import httpx
import pytest

from citysafe.serving import gateway, web
from tests.servers import Site, is_listening, spare_port, wait_for

SERVER = """
import sys

from django.conf import settings
from django.http import JsonResponse
from django.urls import path
from django.views.decorators.csrf import csrf_exempt

from citysafe.serving import gateway, web


@csrf_exempt
def echo(request, rest):
    seen = {"path": rest, "query": request.GET.dict(), "cookies": request.COOKIES}
    seen["peer"] = request.META["REMOTE_ADDR"]
    return JsonResponse(seen | {"headers": dict(request.headers), "body": request.body.hex()})


def load():
    gateway.SILENCE_SECONDS = 1
    site = web.load_site()
    from citysafe.urls import urlpatterns

    urlpatterns.append(path("echo/<path:rest>", echo))
    return site


if __name__ == "__main__":
    import socket

    settings.WEB_THREADS = 2
    web.WebServer(socket.create_server(("127.0.0.1", int(sys.argv[1])))).run(load)
"""


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    port, site = spare_port(), Site(tmp_path_factory.mktemp("gateway"))
    (script := site.folder / "server.py").write_text(SERVER)
    environment = site.environment | {"DJANGO_SETTINGS_MODULE": "citysafe.settings"}
    with subprocess.Popen([sys.executable, script, str(port)], env=environment) as server:
        try:
            wait_for(lambda: is_listening(port), "the server")
            yield port
        finally:
            server.terminate()


def call(port, method, address, **options):
    return httpx.request(method, f"http://127.0.0.1:{port}{address}", timeout=60, **options)


def test_a_request_arrives_as_it_was_sent(port):
    body = bytes(range(256)) * 3000
    headers = [("Cookie", "a=1"), ("Cookie", "b=2"), ("X-Name", "é".encode())]
    seen = call(port, "POST", "/echo/praça%2520/x?q=é%26", content=body, headers=headers).json()
    assert (seen["path"], seen["query"], seen["peer"]) == ("praça%20/x", {"q": "é&"}, "127.0.0.1")
    assert (seen["cookies"], seen["body"]) == ({"a": "1", "b": "2"}, body.hex())


def test_a_header_with_underscores_cannot_stand_in_for_the_proxys(port):
    headers = [("X-Forwarded-For", "198.51.100.1"), ("X-Forwarded-For", "203.0.113.7")]
    forged = [("X_Forwarded_For", "198.51.100.2"), ("X-Forwarded_For", "198.51.100.3")]
    seen = call(port, "GET", "/echo/x", headers=headers + forged).json()
    assert seen["headers"]["X-Forwarded-For"] == "198.51.100.1,203.0.113.7"


def test_head_gives_a_files_length_without_the_file(port):
    whole, head = (call(port, method, "/static/icon.svg") for method in ("GET", "HEAD"))
    assert (head.content, int(head.headers["Content-Length"])) == (b"", len(whole.content))


def test_clients_that_fall_silent_in_mid_request_do_not_keep_the_threads(port):
    half = b"POST /api/v1/studies/town/votes/ HTTP/1.1\r\nHost: localhost\r\nContent-Length: 90\r\n\r\n{"
    clients = [socket.create_connection(("127.0.0.1", port), timeout=60) for _ in range(2)]
    for client in clients:
        client.sendall(half)
    assert [client.recv(12) for client in clients] == [b"HTTP/1.1 400"] * 2
    assert call(port, "GET", "/static/icon.svg").status_code == 200


def test_a_query_may_have_letters_that_are_not_escaped(port):
    with socket.create_connection(("127.0.0.1", port), timeout=60) as client:
        client.sendall("GET /echo/x?q=Łódź HTTP/1.0\r\nHost: localhost\r\n\r\n".encode())
        assert json.loads(client.makefile().read().partition("\n\n")[2])["query"] == {"q": "Łódź"}


def test_cookies_that_granian_withholds_are_named_in_the_log(caplog):
    class Headers(dict):
        def __contains__(self, name):
            return name == "cookie"

    scope = SimpleNamespace(method="GET", path="/", query_string="", client="127.0.0.1:1", headers={})
    gateway._environ(scope, None)
    assert not caplog.text
    scope.headers = Headers()
    gateway._environ(scope, None)
    assert "outside ASCII" in caplog.text


def test_the_end_of_a_reply_does_not_wait_for_the_start_to_be_acknowledged():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = web.WebServer.__new__(web.WebServer)
        server._listener, server.backlog = listener, 8
        server._init_shared_socket()
        with socket.create_connection(listener.getsockname()):
            select.select([listener], [], [], 60)
            with listener.accept()[0] as accepted:
                assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


def test_on_macos_granian_takes_the_socket_without_a_backlog(monkeypatch):
    monkeypatch.setattr(web, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(web, "SocketHolder", lambda descriptor, is_unix: (descriptor, is_unix))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = web.WebServer.__new__(web.WebServer)
        server._listener, server.backlog = listener, 8
        server._init_shared_socket()
        assert server._shd == (listener.fileno(), False)

import socket
import subprocess
import sys

import httpx

from tests.servers import is_listening, spare_port, wait_for

IMPATIENT_SERVER = """
import sys, django
django.setup()
from citysafe.serving import web
web.SILENCE_SECONDS, web.settings.WEB_THREADS = 1, 2
web.WebServer(sys.argv[1]).run()
"""


def test_clients_that_fall_silent_in_mid_request_do_not_keep_the_threads(new_site):
    port, site = spare_port(), new_site()
    environment = site.environment | {"DJANGO_SETTINGS_MODULE": "citysafe.settings"}
    halves = [
        b"GET /healthz HTTP/1.1\r\nHost: loc",
        b"POST /api/v1/studies/town/votes/ HTTP/1.1\r\nHost: localhost\r\nContent-Length: 90\r\n\r\n{",
    ]
    with subprocess.Popen(
        [sys.executable, "-c", IMPATIENT_SERVER, f"127.0.0.1:{port}"], env=environment
    ) as server:
        try:
            wait_for(lambda: is_listening(port), "the server")
            clients = [socket.create_connection(("127.0.0.1", port), timeout=30) for _ in halves]
            for client, half in zip(clients, halves, strict=True):
                client.sendall(half)
            assert [client.recv(12) for client in clients] == [b"", b"HTTP/1.1 400"]
            assert httpx.get(f"http://127.0.0.1:{port}/static/icon.svg", timeout=30).status_code == 200
        finally:
            server.terminate()

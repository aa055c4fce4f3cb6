"""A web process: uvicorn, on the socket that the supervisor shares among them."""

import asyncio
import gc
import resource
import socket
import sys

import uvicorn
from django.core.cache import close_caches
from django.core.signals import request_finished, request_started
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections, reset_queries
from django.urls import get_resolver
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from citysafe.runtime.process import FINISH_SECONDS
from citysafe.web.asgi import Adapter

SWITCH_SECONDS = 0.001  # a vote releases the GIL several times, and each time waits this long for it
IDLE_SECONDS = 130  # longer than proxies keep an idle connection, or they would send on a closed one
OPEN_FILES = 10_240  # each connection is one, and systems start a program with as few as 256
HEAD_BYTES = 2**18  # no browser sends more, whatever cookies other sites have set
HEAD_SECONDS = IDLE_SECONDS


class LimitedHead(HttpToolsProtocol):
    """Hangs up on a request whose head is too long or too slow. uvicorn limits neither.

    It overrides only callbacks of asyncio and httptools. A head that arrives in one piece sets no timer.
    """

    _pending_bytes = 0  # received since the last whole head or piece of a body
    _deadline: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._hang_up = transport.close
        self._start_deadline()

    def data_received(self, data: bytes) -> None:
        self._pending_bytes += len(data)
        super().data_received(data)
        if self._pending_bytes > HEAD_BYTES:
            self._hang_up()
        elif self._pending_bytes and not self._deadline:
            self._start_deadline()

    def on_headers_complete(self) -> None:
        self._reset()
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._reset()
        super().on_body(body)

    def connection_lost(self, exc: Exception | None) -> None:
        self._reset()
        super().connection_lost(exc)

    def _start_deadline(self) -> None:
        self._deadline = asyncio.get_running_loop().call_later(HEAD_SECONDS, self._hang_up)

    def _reset(self) -> None:
        if self._deadline:
            self._deadline.cancel()
        self._pending_bytes, self._deadline = 0, None


def serve_site(listener: socket.socket) -> None:
    """Answer requests until SIGTERM."""
    site = get_wsgi_application()
    _ = get_resolver().url_patterns  # imports the views
    # These cost a twentieth of a vote. No queries are logged, no cache is used, and connections are checked
    # when a request starts.
    request_started.disconnect(reset_queries)
    request_finished.disconnect(close_caches)
    request_finished.disconnect(close_old_connections)
    gc.freeze()  # or each full collection walks through all of Django, while voters wait
    sys.setswitchinterval(SWITCH_SECONDS)
    _allow_many_connections()
    config = uvicorn.Config(
        Adapter(site),
        http=LimitedHead,
        ws="none",
        lifespan="off",
        proxy_headers=False,  # CITYSAFE_PROXIES says which to believe
        server_header=False,
        timeout_keep_alive=IDLE_SECONDS,
        timeout_graceful_shutdown=FINISH_SECONDS - 1,  # then the process is killed
        log_config=None,  # to Django's handler, and through its filters
        log_level="error",
        access_log=False,
    )
    uvicorn.Server(config).run(sockets=[listener])


def _allow_many_connections() -> None:
    allowed, ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 < allowed < OPEN_FILES:
        wanted = OPEN_FILES if ceiling == resource.RLIM_INFINITY else min(OPEN_FILES, ceiling)
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, ceiling))

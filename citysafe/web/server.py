"""A web process: uvicorn, on the socket that the supervisor shares among them."""

import gc
import resource
import socket
import sys

import uvicorn
from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver

from citysafe.web.asgi import Adapter

SWITCH_SECONDS = 0.001  # a vote gives way several times, and each time waits this long for a busy thread
FINISH_SECONDS = 7  # for requests under way; within the supervisor's own limit
IDLE_SECONDS = 130  # longer than proxies keep an idle connection, or they would send on a closed one
OPEN_FILES = 10_240  # each connection is one, and systems start a program with as few as 256


def serve_site(listener: socket.socket) -> None:
    """Answer requests until SIGTERM."""
    site = get_wsgi_application()
    _ = get_resolver().url_patterns  # imports the views
    gc.freeze()  # or each full collection walks through all of Django, while voters wait
    sys.setswitchinterval(SWITCH_SECONDS)
    _allow_many_connections()
    config = uvicorn.Config(
        Adapter(site),
        http="httptools",
        ws="none",
        lifespan="off",
        proxy_headers=False,  # CITYSAFE_PROXIES says which to believe
        server_header=False,
        timeout_keep_alive=IDLE_SECONDS,
        timeout_graceful_shutdown=FINISH_SECONDS,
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

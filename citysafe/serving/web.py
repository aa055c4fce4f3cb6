"""The web server: Granian's processes, on the supervisor's socket."""

import atexit
import gc
import multiprocessing
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from django.conf import settings
from django.core.cache import close_caches
from django.core.signals import request_finished, request_started
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections, reset_queries
from django.urls import get_resolver
from granian.constants import HTTPModes, Interfaces, PyRuntimes
from granian.log import LogLevels
from granian.net import SocketHolder
from granian.server.mp import MPServer, WorkerProcess

from citysafe.serving.gateway import Gateway
from citysafe.serving.priority import keep_to_one_core

SWITCH_SECONDS = 0.001  # a vote gives way several times, and each time waits this long for a busy thread
FINISH_SECONDS = 7  # for requests under way; within the supervisor's own patience


def load_site() -> Gateway:
    gateway = Gateway(get_wsgi_application())
    _ = get_resolver().url_patterns  # imports the views
    # These cost a twentieth of a vote. No queries are logged, no cache is used, and one check will do.
    request_started.disconnect(reset_queries)
    request_finished.disconnect(close_caches)
    request_finished.disconnect(close_old_connections)
    gc.freeze()  # or each full collection walks through all of Django, while voters wait
    sys.setswitchinterval(SWITCH_SECONDS)
    return gateway


class WebServer(MPServer):
    def __init__(self, listener: socket.socket) -> None:
        self._listener = listener
        super().__init__(
            "citysafe",
            interface=Interfaces.RSGI,
            py_runtime=PyRuntimes.threading,
            http=HTTPModes.http1,
            websockets=False,
            workers=settings.WEB_PROCESSES,
            blocking_threads=settings.WEB_THREADS,
            blocking_threads_idle_timeout=600,  # each has a database connection
            respawn_failed_workers=True,
            respawn_interval=0,
            workers_kill_timeout=FINISH_SECONDS,
            log_level=LogLevels.error,
            log_dictconfig={"loggers": {}},  # to Django's handler, and through its filters
        )

    def run(self, load: Callable[[], Gateway] = load_site) -> None:
        self.serve(target_loader=load, wrap_loader=False)

    def _spawn_worker(self, idx: int, target: Any, callback_loader: Any) -> WorkerProcess:  # type: ignore[override]
        return super()._spawn_worker(idx, target, partial(_start_process, idx, callback_loader))

    def _init_shared_socket(self) -> None:
        """Granian would bind its own. On the supervisor's, callers wait out a restart and are not refused."""
        self._listener.setblocking(False)
        self._listener.set_inheritable(True)
        self._listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
        self._sso = self._listener
        backlog = [self.backlog] if sys.platform == "linux" else []  # its build for macOS takes none
        self._shd = SocketHolder(self._listener.fileno(), False, *backlog)  # type: ignore[assignment, call-arg]


def _start_process(number: int, load: Callable[[], Gateway]) -> Gateway:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    # Python's last steps end any thread that wakes, which aborts the process if it is one of Granian's.
    atexit.register(os._exit, 0)
    gateway = load()
    keep_to_one_core(number)
    return gateway


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)

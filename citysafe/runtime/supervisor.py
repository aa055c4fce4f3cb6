"""The supervisor behind `citysafe serve` and `worker`: it owns the sockets, and restarts its processes."""

import logging
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.db import connection

from citysafe.runtime.process import FINISH_SECONDS
from citysafe.runtime.queue import ROLES
from scoring.base.errors import InputError

logger = logging.getLogger(__name__)

SHORTEST_LIFE_SECONDS, LONGEST_REST_SECONDS = 2, 30
GRACE_SECONDS = FINISH_SECONDS + 4
STALLED_SECONDS = 300
# Holds the request metrics. They are memory-mapped, so a write on a full disk would kill the web process.
RAM_DISK = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
WORKERS = {"cpu": ("scores", "cpu", "cpu"), "gpu": ("gpu",)}  # the roles of `citysafe worker --queue`


class Child:
    """A supervised process. It ends when its standard input closes, so it never outlives the supervisor."""

    def __init__(self, role: str, environment: dict[str, str], listener: socket.socket | None = None) -> None:
        self.role, self._environment = role, environment
        self._descriptors = [listener.fileno()] if listener else []
        self._backoff = SHORTEST_LIFE_SECONDS
        self._start()

    def keep_running(self) -> None:
        """Restart the process if it has ended, with exponential backoff while it keeps ending early."""
        age = time.monotonic() - self._started
        if self._process.poll() is None or age < self._backoff:
            return
        logger.error("The %s process ended (%s); starting it again.", self.role, self._process.returncode)
        ended_early = age < 2 * self._backoff
        self._backoff = min(2 * self._backoff, LONGEST_REST_SECONDS) if ended_early else SHORTEST_LIFE_SECONDS
        self.end(deadline=0)
        self._start()

    def ask_to_stop(self) -> None:
        if self._process.stdin:
            self._process.stdin.close()

    def end(self, deadline: float) -> None:
        """Wait until the deadline for the process to end, and then kill whatever is left of it."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(max(0, deadline - time.monotonic()))
        with suppress(ProcessLookupError, PermissionError):  # macOS says the latter of an empty group
            os.killpg(self._process.pid, signal.SIGKILL)  # with any processes of its own
        self.ask_to_stop()
        self._process.wait()

    def _start(self) -> None:
        self._started = time.monotonic()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "citysafe.roles", self.role, *map(str, self._descriptors)],
            env=self._environment,
            stdin=subprocess.PIPE,
            pass_fds=self._descriptors,
            process_group=0,  # Ctrl-C reaches the supervisor alone, which stops them in order
        )


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "Unknown host"
        raise InputError(
            f"Cannot serve on {host}:{port}: {cause}. Choose another with --port or --host."
        ) from error
    # Connections inherit these, which close one whose client has vanished or has stopped reading.
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    if hasattr(socket, "TCP_USER_TIMEOUT"):
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, STALLED_SECONDS * 1000)
    return listener


def site_address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return settings.PUBLIC_URL or f"http://{f'[{host}]' if ':' in host else host}:{port}"


def supervise(listener: socket.socket, on_started: Callable[[], None]) -> None:
    """Run the web processes, the predictor and, without a broker, the workers, until told to stop."""
    stopping = _stop_signal()
    with (
        tempfile.TemporaryDirectory(prefix="citysafe-", dir=RAM_DISK) as private,
        socket.socket(socket.AF_UNIX) as inference,
    ):
        inference.bind(path := str(Path(private, "inference")))
        inference.listen(64)
        environment = os.environ | {"CITYSAFE_INFERENCE_SOCKET": path, "CITYSAFE_URL": site_address(listener)}
        environment["PROMETHEUS_MULTIPROC_DIR"] = private
        web = [Child("web", environment, listener) for _ in range(settings.WEB_PROCESSES)]
        predictor = Child("inference", environment, inference)
        workers = [] if settings.BROKER_URL else [Child(role, environment) for role in ("clock", *ROLES)]
        on_started()
        _watch([*web, predictor, *workers], stopping)
        listener.close()
        _stop([*web, *workers], [predictor])  # requests under way may still need it


def supervise_workers(queue: str) -> None:
    """Run the Celery workers of a queue until told to stop."""
    stopping = _stop_signal()
    workers = [Child(role, dict(os.environ)) for role in WORKERS[queue]]
    _watch(workers, stopping)
    _stop(workers)


def _stop_signal() -> threading.Event:
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    return stopping


def _watch(children: list[Child], stopping: threading.Event) -> None:
    connection.close()
    while not stopping.is_set():  # not `wait`, whose lock the signal's handler would need
        for child in children:
            child.keep_running()
        time.sleep(0.25)


def _stop(*stages: list[Child]) -> None:
    """Stop the children one stage after another, all within the grace period."""
    deadline = time.monotonic() + GRACE_SECONDS
    for children in stages:
        for child in children:
            child.ask_to_stop()
        for child in children:
            child.end(deadline)

"""Telling a shutdown from a job that calls `sys.exit`, which would otherwise be handed back for ever.

Voting comes first, then predictions and scores, then training and exports.
"""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from django.conf import settings
from django.db.backends.signals import connection_created

asked = threading.Event()


def exit_on_signals() -> None:
    def leave(*_: object) -> None:
        if not asked.is_set():  # a second signal must not cut the tidying short
            asked.set()
            raise SystemExit

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, leave)


def exit_if_asked() -> None:
    """A library may have swallowed the exit, or turned it into an error of its own."""
    if asked.is_set():
        raise SystemExit


NICENESS = {"inference": 5, "scores": 12, "cpu": 12, "gpu": 19, "export": 19}

# On Linux a priority belongs to a thread, which hands it on to those that it starts.
_starter = ThreadPoolExecutor(1)


def yield_to_voters(role: str) -> None:
    _starter.submit(int).result()  # its thread begins now, at the priority that is about to be given up
    os.nice(NICENESS[role])
    connection_created.connect(_ask_for_one_core)
    if role != "inference":
        settings.MODEL_THREADS = max(1, settings.CORES - 1)  # jobs leave a core free
        for library in ("OMP", "OPENBLAS", "NUMBA"):
            os.environ.setdefault(f"{library}_NUM_THREADS", str(settings.MODEL_THREADS))


def _ask_for_one_core(connection: Any, **_: Any) -> None:
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SET max_parallel_workers_per_gather = 0; SET jit = off")


def start_at_full_priority(thread: threading.Thread) -> None:
    """For a thread that often writes. Waiting for a core with SQLite's lock in hand, it stops all votes."""
    _starter.submit(thread.start).result()


FINISH_SECONDS = 8

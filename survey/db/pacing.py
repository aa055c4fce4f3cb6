"""Pacing a long run of writes, so that votes get in between."""

import contextlib
import time
from collections.abc import Iterator

from django.db import connection, transaction

# A waiting SQLite writer retries at least every 25 ms during its first 128 ms, and then more rarely.
GAP_SECONDS = 0.026


class WritePacer:
    """Short write transactions, with a gap between them in which a voter can take SQLite's one lock."""

    def __init__(self) -> None:
        self._next_at = 0.0

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        time.sleep(max(0.0, self._next_at - time.monotonic()))
        with transaction.atomic():
            yield
        if connection.vendor == "sqlite" and not connection.in_atomic_block:
            self._next_at = time.monotonic() + GAP_SECONDS

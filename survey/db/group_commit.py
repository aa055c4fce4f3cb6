"""Group commit: the writes that several threads make at once share one statement and one commit."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Generic, TypeVar

Row = TypeVar("Row")
Result = TypeVar("Result")


class _Pending(Generic[Row, Result]):
    def __init__(self, row: Row) -> None:
        self.row, self.is_taken = row, False
        self.results: Sequence[Result] = ()  # holds one, once its batch has succeeded


class GroupCommit(Generic[Row, Result]):
    """Batches concurrent writes, with no timer: rows that arrive during one commit share the next.

    `write` takes a batch and returns a result for each row. `lock` is held around it.
    """

    def __init__(
        self,
        write: Callable[[list[Row]], Sequence[Result]],
        lock: Callable[[], AbstractContextManager[None]] = nullcontext,
    ) -> None:
        self._write, self._lock = write, lock
        self._queue: deque[_Pending[Row, Result]] = deque()
        self._writing = threading.Lock()
        self._is_busy = False

    def submit(self, row: Row) -> Result:
        """Write one row, and return its result once it is committed."""
        own: _Pending[Row, Result] = _Pending(row)
        self._queue.append(own)
        with self._writing:
            if not own.is_taken:
                self._let_queue_fill()
                with self._lock():
                    self._write_queue()
        # One bad row fails its whole batch. Each thread then retries alone, so only that row's thread raises.
        return (own.results or self._write([row]))[0]

    def _let_queue_fill(self) -> None:
        """Yield to other threads for as long as they keep adding rows."""
        queued = 0 if self._is_busy else 1  # on a quiet site, yielding would only lose time
        while len(self._queue) > queued:
            queued = len(self._queue)
            time.sleep(0)

    def _write_queue(self) -> None:
        batch = [self._queue.popleft() for _ in range(len(self._queue))]
        self._is_busy = len(batch) > 1
        for pending in batch:
            pending.is_taken = True
        try:
            results = self._write([pending.row for pending in batch])
        except Exception:
            if len(batch) == 1:
                raise
        else:
            for pending, result in zip(batch, results, strict=True):
                pending.results = [result]

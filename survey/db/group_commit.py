"""One trip to the database for all the threads that need the same kind of thing at once."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Generic, TypeVar

Ask = TypeVar("Ask")
Answer = TypeVar("Answer")


class _Waiter(Generic[Ask, Answer]):
    def __init__(self, ask: Ask) -> None:
        self.ask, self.is_taken = ask, False
        self.answers: Sequence[Answer] = ()  # one, once there is one


class SharedTrip(Generic[Ask, Answer]):
    """Nobody waits for company: a thread goes at once, or joins those who came during another's trip."""

    def __init__(
        self,
        answer_all: Callable[[list[Ask]], Sequence[Answer]],
        turn: Callable[[], AbstractContextManager[None]] = nullcontext,
    ) -> None:
        self._answer_all, self._turn = answer_all, turn
        self._queue: deque[_Waiter[Ask, Answer]] = deque()
        self._under_way = threading.Lock()
        self._had_company = False

    def ask(self, ask: Ask) -> Answer:
        own: _Waiter[Ask, Answer] = _Waiter(ask)
        self._queue.append(own)
        with self._under_way:
            if not own.is_taken:
                self._gather()
                with self._turn():
                    self._go()
        # One ask can fail a shared trip, so then each finds out alone.
        return (own.answers or self._answer_all([ask]))[0]

    def _gather(self) -> None:
        """Gives way to the threads that are ready to run, for as long as that brings more of them."""
        waiting = 0 if self._had_company else 1  # on a quiet site, giving way only loses the core
        while len(self._queue) > waiting:
            waiting = len(self._queue)
            time.sleep(0)

    def _go(self) -> None:
        party = [self._queue.popleft() for _ in range(len(self._queue))]
        self._had_company = len(party) > 1
        for waiter in party:
            waiter.is_taken = True
        try:
            answers = self._answer_all([waiter.ask for waiter in party])
        except Exception:
            if len(party) == 1:
                raise
        else:
            for waiter, answer in zip(party, answers, strict=True):
                waiter.answers = [answer]

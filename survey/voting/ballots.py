"""Writing votes. Those that arrive during one commit share the next, and each waits until its own is done."""

import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from django.db import Error, connections
from django.utils import timezone


class Ballot(NamedTuple):
    """Its fields are columns of the table of votes."""

    question_id: int
    name: str
    voter_id: int
    browser: int
    left_id: int
    right_id: int
    choice: int
    response_ms: int
    random_pair: bool
    void: str


@dataclass(slots=True)
class _Waiting:
    ballot: Ballot
    is_taken: bool = False
    is_new: bool | None = None  # None until it is committed


_queue: deque[_Waiting] = deque()
_writing = threading.Lock()


def deposit(ballot: Ballot) -> bool:
    """Whether the vote is new."""
    own = _Waiting(ballot)
    _queue.append(own)
    with _writing:
        if not own.is_taken:
            _insert_queue()
    if own.is_new is None:  # one vote can fail a shared commit, so each finds out alone
        _insert([own])
    return bool(own.is_new)


def _insert_queue() -> None:
    batch = [_queue.popleft() for _ in range(len(_queue))]
    for waiting in batch:
        waiting.is_taken = True
    if len(batch) == 1:
        _insert(batch)
    else:
        with suppress(Error):
            _insert(batch)


def _insert(batch: list[_Waiting]) -> None:
    database = connections["default"]
    now = database.ops.adapt_datetimefield_value(timezone.now())
    with database.cursor() as cursor:
        cursor.execute(_statement(len(batch)), [value for each in batch for value in (*each.ballot, now)])
        inserted = set(cursor.fetchall())
    for waiting in batch:
        key = waiting.ballot.question_id, waiting.ballot.name
        waiting.is_new = key in inserted
        inserted.discard(key)


@cache
def _statement(rows: int) -> str:
    row = f"({'%s, ' * len(Ballot._fields)}%s, false)"
    return f"""
        INSERT INTO survey_vote ({", ".join(Ballot._fields)}, voted_at, noticed)
        VALUES {", ".join([row] * rows)}
        ON CONFLICT (question_id, name) DO NOTHING RETURNING question_id, name
    """

"""Writing votes and offers.

Those that arrive during one commit share the next, and each waits until its own is done.
"""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

from django.conf import settings
from django.db import connections, transaction
from django.utils import timezone

from survey.db.group_commit import SharedTrip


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
    served_ms: int | None = None


class Offered(NamedTuple):
    """Its fields are columns of the table of offers."""

    question_id: int
    voter_id: int
    left_id: int
    right_id: int
    served_ms: int


def deposit(ballot: Ballot) -> bool:
    """Whether the vote is new."""
    _refuse_open_transaction()
    return _commits.ask(ballot)


def record_offer(offered: Offered) -> None:
    _refuse_open_transaction()
    _offer_commits.ask(offered)


def _refuse_open_transaction() -> None:
    """Inside `atomic()`, other threads' votes would be acknowledged before their commit."""
    if connections["default"].in_atomic_block:
        with transaction.atomic(durable=True, savepoint=False):  # raises, but for a test's own transaction
            pass


@contextmanager
def _turn_among_processes() -> Iterator[None]:
    """SQLite has a writer that finds it busy sleep, for ever longer. This lock wakes the next one at once."""
    if connections["default"].vendor != "sqlite":
        yield
        return
    folder = os.open(settings.DATA_DIR, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)


def _insert(ballots: list[Ballot]) -> list[bool]:
    database = connections["default"]
    now = database.ops.adapt_datetimefield_value(timezone.now())
    with database.cursor() as cursor:
        cursor.execute(_statement(len(ballots)), [value for ballot in ballots for value in (*ballot, now)])
        inserted = dict.fromkeys(cursor.fetchall(), True)
    return [inserted.pop((ballot.question_id, ballot.name), False) for ballot in ballots]


@cache
def _statement(rows: int) -> str:
    row = f"({'%s, ' * len(Ballot._fields)}%s, false)"
    return f"""
        INSERT INTO survey_vote ({", ".join(Ballot._fields)}, voted_at, noticed)
        VALUES {", ".join([row] * rows)}
        ON CONFLICT (question_id, name) DO NOTHING RETURNING question_id, name
    """


def _insert_offers(offers: list[Offered]) -> list[bool]:
    rows = ", ".join([f"({', '.join(['%s'] * len(Offered._fields))})"] * len(offers))
    with connections["default"].cursor() as cursor:
        statement = f"INSERT INTO survey_offer ({', '.join(Offered._fields)}) VALUES {rows}"
        cursor.execute(statement, [value for offered in offers for value in offered])
    return [True] * len(offers)


_commits = SharedTrip(_insert, _turn_among_processes)
_offer_commits = SharedTrip(_insert_offers, _turn_among_processes)

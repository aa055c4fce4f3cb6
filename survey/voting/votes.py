"""Writing votes and offers.

Those that arrive during one commit share the next, and each waits until its own is done.

Casting and undoing. Both are safe to repeat, and return only after the commit.
"""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

from django.conf import settings
from django.db import IntegrityError, connections, transaction
from django.db.models import F
from django.utils import timezone
from django.utils.translation import gettext_noop

from survey.db.group_commit import SharedTrip
from survey.models import Flag, Study, Vote, Voter
from survey.voting.errors import VotingError
from survey.voting.tokens import Pair, now_ms
from survey.voting.voters import Seat, Visit, no_voter, not_open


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


CHOICES = {label: value for value, label in Vote.Choice.choices}
LONGEST_RESPONSE_MS = 2**31 - 1


def cast_vote(visit: Visit, pair: Pair, choice: str, response_ms: int | None = None) -> bool:
    """Whether the vote is new.

    Pairs served before a pause or a new consent text still take votes. So do those served before the study
    closed, until its grace period ends.
    """
    seat = visit.seat_for_id(pair.question_id)
    if pair.check:
        if _is_too_late(seat):
            raise not_open(seat.state)
        return answer_check(seat, pair, choice)
    if refusal := _refusal(visit, seat):
        if Vote.objects.filter(question=seat.question_id, name=pair.vote_name).exists():
            return False
        raise refusal
    if is_new := _store(seat, pair, choice, response_ms):
        visit.add(seat, pair, choice)
    return is_new


def undo_vote(seat: Seat, pair: Pair) -> Pair:
    if _is_too_late(seat):
        raise not_open(seat.state)
    if seat.outcome in Voter.TURNED_AWAY:
        raise _finished()
    vote = Vote.objects.filter(question=seat.question_id, name=pair.vote_name)
    if not vote.update(void=Vote.UNDONE, noticed=False):
        raise VotingError("no_vote", "This pair has no vote to undo.", status=409, field="token")
    return pair.again()


def flag_image(seat: Seat, pair: Pair, side: str, reason: str) -> None:
    image = pair.left_id if side == "left" else pair.right_id
    flag = Flag(image_id=image, voter_id=seat.voter_id, browser=seat.browser, reason=reason)
    with _unless_erased():
        Flag.objects.bulk_create([flag], ignore_conflicts=True)


@contextmanager
def _unless_erased() -> Iterator[None]:
    """Another tab may erase the voter between this request's read and its write."""
    try:
        yield
    except IntegrityError as error:
        raise no_voter() from error


def _is_too_late(seat: Seat) -> bool:
    """Whether the study has closed for good. A closed study serves no pair, so every token is from before."""
    if seat.state != Study.State.CLOSED:
        return False
    study = Study.objects.filter(pk=seat.study_id).first()
    return study is None or (study.state == Study.State.CLOSED and not study.takes_late_votes)


def _refusal(visit: Visit, seat: Seat) -> VotingError | None:
    if _is_too_late(seat):
        return not_open(seat.state)
    return _finished() if seat.outcome in Voter.TURNED_AWAY or visit.is_full(seat) else None


def _finished() -> VotingError:
    return VotingError("finished", "This voter has finished this question.", status=409)


def _store(seat: Seat, pair: Pair, choice: str, response_ms: int | None) -> bool:
    if response_ms is None:
        response_ms = max(0, now_ms() - pair.served_ms)
    ballot = Ballot(
        question_id=seat.question_id,
        name=pair.vote_name,
        voter_id=seat.voter_id,
        browser=seat.browser,
        left_id=pair.left_id,
        right_id=pair.right_id,
        choice=CHOICES[choice],
        response_ms=min(response_ms, LONGEST_RESPONSE_MS),
        random_pair=pair.is_random,
        void=Vote.REPEAT if pair.repeat else "",
        served_ms=pair.served_ms,
    )
    with _unless_erased():
        return deposit(ballot)


# They take turns, so that no one answer passes them all. Left and right are not used: phones stack them.
INSTRUCTIONS = {
    "equal": gettext_noop("This is an attention check. Please choose “Equal”."),
    "skip": gettext_noop("This is an attention check. Please choose “Skip”."),
}


def right_answer(check: int) -> str:
    return list(INSTRUCTIONS)[(check - 1) % len(INSTRUCTIONS)]


def answer_check(seat: Seat, pair: Pair, choice: str) -> bool:
    """Whether the answer is new. The first one stands."""
    voter = Voter.objects.filter(pk=seat.voter_id, outcome="", checks_answered=pair.check - 1)
    failed = int(choice != right_answer(pair.check))
    changes = {"checks_answered": pair.check, "checks_failed": F("checks_failed") + failed}
    limit = min(seat.attention_failures, seat.attention_checks)  # failing them all always reaches it
    if failed and 0 < limit <= seat.checks_failed + 1:
        changes |= {"outcome": Voter.Outcome.FAILED_ATTENTION, "finished_at": timezone.now()}
    return voter.update(**changes) == 1

"""Casting and undoing. Both are safe to repeat, and return only after the commit."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import IntegrityError

from survey.models import Flag, Study, Vote, Voter
from survey.voting.ballots import Ballot, deposit
from survey.voting.errors import VotingError
from survey.voting.planned import answer_check
from survey.voting.seats import Seat, no_voter, not_open
from survey.voting.tokens import Pair, now_ms
from survey.voting.visits import Visit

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
    if is_new := _insert(seat, pair, choice, response_ms):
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


def _insert(seat: Seat, pair: Pair, choice: str, response_ms: int | None) -> bool:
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

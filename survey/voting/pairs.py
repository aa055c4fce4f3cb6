"""Serving a voter a pair that they have not judged."""

import itertools
import random
from collections.abc import Iterator
from contextlib import suppress
from typing import NotRequired, TypedDict

from django.db import IntegrityError

from survey.db.statements import Statement
from survey.models import Flag, Image, Study, Vote, Voter
from survey.models.images import credit_line, photo_url
from survey.voting.ballots import Offered, record_offer
from survey.voting.planned import INSTRUCTIONS, due_check, due_repeat, right_answer
from survey.voting.pools import Dealer, dealer_for
from survey.voting.seats import Seat
from survey.voting.tokens import Pair, now_ms, sign_pair
from survey.voting.visits import Visit

QUICK_DRAWS = 6
FLAGGED = 0  # no question has this id
MET_BEFORE = Statement(
    "met_before",
    f"""
    SELECT question_id FROM survey_vote
    WHERE voter_id = %(voter)s AND left_id = %(one)s AND right_id = %(other)s AND void = ''
    UNION ALL
    SELECT question_id FROM survey_vote
    WHERE voter_id = %(voter)s AND left_id = %(other)s AND right_id = %(one)s AND void = ''
    UNION ALL
    SELECT {FLAGGED} FROM survey_flag WHERE voter_id = %(voter)s AND image_id IN (%(one)s, %(other)s)
    """,
    voter="bigint",
    one="bigint",
    other="bigint",
)


class Side(TypedDict):
    url: str
    credit: str


class ServedPair(TypedDict):
    token: str
    question: str
    question_key: str
    left: Side
    right: Side
    slot: NotRequired[str]


def next_pair(visit: Visit, seat: Seat, *, planned: bool = False, earned: bool = False) -> ServedPair | None:
    """None once the voter has met the quota or judged every pair, or while they may not vote.

    With `planned`, a check or a repeat that is due comes first, again and again until it is answered. A page
    that loads ahead asks without it, and gets those only in reply to its votes.

    The pair is recorded as an offer, which shows who leafs through pairs, unless a new vote has `earned` it.
    """
    dealer = dealer_for(seat) if _may_vote(seat) else None
    if dealer is None:
        return None
    is_full = visit.is_full(seat)
    if (planned or is_full) and (check := due_check(visit)):
        return _dealt(seat, dealer, *(next(_unjudged(seat, dealer), None) or dealer.draw()), check=check)
    if is_full:
        return None
    if planned and (repeat := due_repeat(visit, seat)):
        return serve_again(seat, repeat)
    drawn = next(_unjudged(seat, dealer), None)
    if drawn is None:
        return None
    if not earned:
        left, right = (int(dealer.pool.ids[image]) for image in drawn[:2])
        with suppress(IntegrityError):  # another tab has just erased the voter, whose next call is refused
            record_offer(Offered(seat.question_id, seat.voter_id, left, right, now_ms()))
    return _dealt(seat, dealer, *drawn)


def serve_again(seat: Seat, pair: Pair) -> ServedPair:
    images = Image.objects.select_related("photo").in_bulk([pair.left_id, pair.right_id])
    sides = (
        Side(url=image.photo.url if image.photo else "", credit=credit_line(image.author, image.licence))
        for image in (images[pair.left_id], images[pair.right_id])
    )
    return _served(seat, pair, *sides)


def _may_vote(seat: Seat) -> bool:
    is_asked = seat.state == Study.State.OPEN and not seat.question_retired
    return is_asked and seat.consent_is_current and seat.outcome not in Voter.TURNED_AWAY


def _dealt(seat: Seat, dealer: Dealer, left: int, right: int, is_random: bool, check: int = 0) -> ServedPair:
    pool = dealer.pool
    pair = Pair.new(seat.question_id, int(pool.ids[left]), int(pool.ids[right]), bool(is_random), check=check)
    sides = (Side(url=photo_url(pool.photo_keys[i]), credit=pool.credits[i]) for i in (left, right))
    return _served(seat, pair, *sides)


def _served(seat: Seat, pair: Pair, left: Side, right: Side) -> ServedPair:
    token = sign_pair(pair, seat.voter_name)
    served = ServedPair(
        token=token, question=seat.question_text, question_key=seat.question_key, left=left, right=right
    )
    if pair.check:
        served["question"], served["slot"] = INSTRUCTIONS[right_answer(pair.check)], f"check-{pair.check}"
    elif pair.repeat:
        served["slot"] = f"{seat.question_key}:{pair.repeat}"
    return served


def _unjudged(seat: Seat, dealer: Dealer) -> Iterator[tuple[int, int, bool]]:
    """Nor does a photo come back that this voter has flagged."""
    ids, photos = dealer.pool.ids, dealer.pool.photo_keys
    for _ in range(QUICK_DRAWS):
        left, right, is_random = dealer.draw()
        one, other = int(ids[left]), int(ids[right])
        is_fresh = photos[left] != photos[right] and not _has_met(seat, one, other)
        if is_fresh and dealer.pool.still_shows(seat, one, other):
            yield left, right, is_random

    # This voter has judged most of a small study's pairs, or most of the pool has just been set aside.
    votes = Vote.objects.filter(voter=seat.voter_id, question=seat.question_id, void="")
    judged = set(map(frozenset, votes.values_list("left", "right")))
    flagged = set(Flag.objects.filter(voter=seat.voter_id).values_list("image", flat=True))
    barred = flagged | dealer.pool.no_longer_shows(seat)
    for left, right in _every_pair([index for index, pk in enumerate(ids.tolist()) if pk not in barred]):
        if photos[left] != photos[right] and frozenset((int(ids[left]), int(ids[right]))) not in judged:
            yield left, right, False


def _every_pair(images: list[int]) -> Iterator[tuple[int, int]]:
    for first, second in itertools.combinations(random.sample(images, len(images)), 2):
        yield (first, second) if random.getrandbits(1) else (second, first)


def _has_met(seat: Seat, one: int, other: int) -> bool:
    # The question is compared here, so that the planner has only the voter's index to choose.
    met = MET_BEFORE.rows(voter=seat.voter_id, one=one, other=other)
    return any(found in (seat.question_id, FLAGGED) for (found,) in met)

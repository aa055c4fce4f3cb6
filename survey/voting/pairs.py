"""Pairs that are not drawn: attention checks and repeats, which are never scored, and skipped pairs.

Serving a voter a pair that they have not judged.

What a voter should do next: a run of votes on one question, or nothing more.
"""

import itertools
import math
import random
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NotRequired, TypedDict

from django.db import IntegrityError

from survey.db.statements import Statement
from survey.models import Flag, Image, Study, Vote, Voter
from survey.models.images import credit_line, photo_url
from survey.voting import panels
from survey.voting.sampling import Dealer, Pool, dealer_for
from survey.voting.tokens import Pair, now_ms, sign_pair
from survey.voting.voters import Seat, Visit
from survey.voting.votes import INSTRUCTIONS, Offered, record_offer, right_answer

VISIT_WITHOUT_QUOTA = 40  # votes
LEAST_GAP = 3  # votes between a pair and its repeat


def due_check(visit: Visit) -> int:
    """The number, from 1, of the attention check to show now; or 0."""
    seat = visit.seats[0]
    if not visit.has_checks_left():
        return 0
    number = seat.checks_answered + 1
    span = visit.goal or VISIT_WITHOUT_QUOTA
    is_due = visit.is_out_of_pairs or visit.total() >= span * number // (seat.attention_checks + 1)
    return number if is_due else 0


def due_repeat(visit: Visit, seat: Seat) -> Pair | None:
    """The voter's earliest pair that has not come back yet, with its sides swapped."""
    if not seat.repeats or (done := visit.tally(seat).repeats) >= seat.repeats:
        return None
    if visit.tally(seat).votes < (seat.quota or VISIT_WITHOUT_QUOTA) * (done + 1) // (seat.repeats + 1):
        return None
    own = Vote.objects.filter(voter=seat.voter_id, void__in=["", Vote.REPEAT]).order_by("pk")
    rows = own.values_list("question", "left", "right", "choice", "void", "left__retired", "right__retired")
    votes = [row[1:] for row in rows if row[0] == seat.question_id]
    repeated = {(right, left) for left, right, _, void, *_ in votes if void}
    flagged = set(Flag.objects.filter(voter=seat.voter_id).values_list("image", flat=True))
    for left, right, choice, void, *retired in votes[:-LEAST_GAP]:
        is_showable = not any(retired) and flagged.isdisjoint((left, right))
        if is_showable and not void and choice != Vote.Choice.SKIP and (left, right) not in repeated:
            return Pair.new(seat.question_id, right, left, is_random=False, repeat=done + 1)
    return None


def skipped_pair(seat: Seat) -> Pair | None:
    """The earliest pair that the voter has met just once, and skipped."""
    own = Vote.objects.filter(voter=seat.voter_id, question=seat.question_id, void="").order_by("pk")
    votes = list(own.values_list("left", "right", "choice"))
    met = Counter(frozenset(vote[:2]) for vote in votes)
    images = Image.objects.filter(study=seat.study_id).showable().exclude(flags__voter=seat.voter_id)
    showable = set(images.values_list("pk", flat=True))
    for left, right, choice in votes:
        if choice == Vote.Choice.SKIP and met[frozenset((left, right))] == 1 and {left, right} <= showable:
            return replace(Pair.new(seat.question_id, left, right, is_random=False), is_redo=True)
    return None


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


TURN_WITHOUT_QUOTA = 10  # votes; a new question for every pair would have people answer the wrong one


class Turn(TypedDict):
    pair: ServedPair
    votes: int | None  # until the next turn; None if there is no end to this one


class Standing(TypedDict):
    votes: int
    goal: int | None
    turn: Turn | None
    outcome: str
    code: str
    completion_url: str


def standing(visit: Visit, only_question: str | None = None) -> Standing:
    """A quota overrides `only_question`, since finishing takes every question."""
    first = visit.seats[0]
    turn = None
    if not first.outcome:
        first.require_welcome()
        seats = [visit.seat_for_key(only_question)] if only_question and not first.quota else visit.asked
        turn = _next_turn(visit, seats)
        if turn is None and visit.goal and (dealer := dealer_for(first)):
            turn = _last_turns(visit, dealer.pool)
    voter = Voter.objects.select_related("recruit", "study__panel").filter(pk=first.voter_id).first()
    outcome = voter.outcome if voter else ""
    code, url = panels.exit_for(voter.study, outcome, panels.ids_of(voter)) if voter else panels.Exit()
    return Standing(
        votes=visit.total(),
        goal=visit.goal or None,
        turn=turn,
        outcome=outcome,
        code=code,
        completion_url=url,
    )


def _next_turn(visit: Visit, seats: list[Seat]) -> Turn | None:
    """Voters begin at different questions, so that none is always answered by the tired."""
    length = visit.seats[0].quota or TURN_WITHOUT_QUOTA
    start = visit.seats[0].voter_id % max(1, len(seats))
    for seat in sorted(seats[start:] + seats[:start], key=lambda seat: visit.tally(seat).votes // length):
        if pair := next_pair(visit, seat, planned=True):
            left = 0 if visit.is_full(seat) else length - visit.tally(seat).votes % length
            return Turn(pair=pair, votes=left if seat.quota or len(seats) > 1 else None)
    return None


def _last_turns(visit: Visit, pool: Pool) -> Turn | None:
    """Ends the visit of a voter who has no new pair left, as in a study that is too small for its quota.

    They complete it if they have answered half of its pairs, and then every attention check. Until they have,
    the pairs that they skipped come back, once each.
    """
    least = math.ceil(_pairs_in(pool) / 2)
    short = [seat for seat in visit.asked if visit.tally(seat).votes < min(seat.quota, least)]
    for seat in short:
        if pair := skipped_pair(seat):
            return Turn(pair=serve_again(seat, pair), votes=1)
    if short or not least:
        return None
    visit.is_out_of_pairs = True
    if visit.has_checks_left():
        return _next_turn(visit, visit.asked)
    visit.complete()
    return None


def _pairs_in(pool: Pool) -> int:
    """Images that share a photo make no pair."""
    alike = sum(math.comb(images, 2) for images in Counter(pool.photo_keys).values())
    return math.comb(len(pool.ids), 2) - alike

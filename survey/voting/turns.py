"""What a voter should do next: a run of votes on one question, or nothing more."""

import math
from collections import Counter
from typing import TypedDict

from survey.models import Voter
from survey.voting import panels
from survey.voting.pairs import ServedPair, next_pair, serve_again
from survey.voting.planned import skipped_pair
from survey.voting.pools import Pool, dealer_for
from survey.voting.seats import Seat
from survey.voting.visits import Visit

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

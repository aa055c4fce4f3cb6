"""Pairs that are not drawn: attention checks and repeats, which are never scored, and skipped pairs."""

from collections import Counter
from dataclasses import replace

from django.db.models import F
from django.utils import timezone
from django.utils.translation import gettext_noop

from survey.models import Flag, Image, Vote, Voter
from survey.voting.seats import Seat
from survey.voting.tokens import Pair
from survey.voting.visits import Visit

VISIT_WITHOUT_QUOTA = 40  # votes
LEAST_GAP = 3  # votes between a pair and its repeat
# They take turns, so that no one answer passes them all. Left and right are not used: phones stack them.
INSTRUCTIONS = {
    "equal": gettext_noop("This is an attention check. Please choose “Equal”."),
    "skip": gettext_noop("This is an attention check. Please choose “Skip”."),
}


def due_check(visit: Visit) -> int:
    """The number, from 1, of the attention check to show now; or 0."""
    seat = visit.seats[0]
    if not visit.has_checks_left():
        return 0
    number = seat.checks_answered + 1
    span = visit.goal or VISIT_WITHOUT_QUOTA
    is_due = visit.is_out_of_pairs or visit.total() >= span * number // (seat.attention_checks + 1)
    return number if is_due else 0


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

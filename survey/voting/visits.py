"""How far a voter has come. Votes are counted only when a quota or a check needs it."""

from typing import NamedTuple

from django.utils import timezone

from survey.db.statements import Statement
from survey.models import Vote, Voter
from survey.voting.errors import VotingError
from survey.voting.seats import Seat
from survey.voting.tokens import Pair
from survey.voting.voters import Identity

TALLIES = Statement(
    "tallies",
    f"""
    SELECT question_id,
           COUNT(*) FILTER (WHERE choice <> {Vote.Choice.SKIP.value}),
           COUNT(*) FILTER (WHERE void <> '')
    FROM survey_vote WHERE voter_id = %(voter)s AND void IN ('', '{Vote.REPEAT}') GROUP BY question_id
    """,
    voter="bigint",
)


class Tally(NamedTuple):
    votes: int = 0  # repeats are among them, so that nothing tells a voter which they are; skips are not
    repeats: int = 0


class Visit:
    """One voter before all the questions of a study, for the length of one request."""

    def __init__(self, seats: list[Seat]) -> None:
        self.seats = seats
        self.asked = [seat for seat in seats if not seat.question_retired]
        self.goal = seats[0].quota * len(self.asked)
        self.is_out_of_pairs = False  # the attention checks that remain are then due at once
        self._counted: dict[int, Tally] | None = None

    @property
    def identity(self) -> Identity:
        return Identity(self.seats[0].voter_name, self.seats[0].browser)

    def seat_for_key(self, key: str | None) -> Seat:
        for seat in self.asked:
            if not key or seat.question_key == key:
                return seat
        raise VotingError("not_found", f"The study asks no question “{key}”.", status=404, field="question")

    def seat_for_id(self, question_id: int) -> Seat:
        for seat in self.seats:
            if seat.question_id == question_id:
                return seat
        message = "This token's question is not in this study."
        raise VotingError("invalid_token", message, status=400, field="token")

    def tally(self, seat: Seat) -> Tally:
        return self._tallies.get(seat.question_id, Tally())

    def total(self) -> int:
        return sum(self.tally(seat).votes for seat in self.asked)

    def is_full(self, seat: Seat) -> bool:
        return bool(seat.quota) and self.tally(seat).votes >= seat.quota

    def has_checks_left(self) -> bool:
        seat = self.seats[0]
        return not seat.outcome and seat.checks_answered < seat.attention_checks

    def add(self, seat: Seat, pair: Pair, choice: str) -> None:
        """Takes in a vote cast since the count, which saves counting again."""
        if self._counted is not None:
            votes, repeats = self.tally(seat)
            self._tallies[seat.question_id] = Tally(votes + (choice != "skip"), repeats + bool(pair.repeat))

    def complete_if_done(self) -> None:
        if self.goal and all(map(self.is_full, self.asked)) and not self.has_checks_left():
            self.complete()

    def complete(self) -> None:
        """For good: no later undo, or higher quota, takes back what was earned."""
        if not self.seats[0].outcome:
            voter = Voter.objects.filter(pk=self.seats[0].voter_id, outcome="")
            voter.update(outcome=Voter.Outcome.COMPLETED, finished_at=timezone.now())

    @property
    def _tallies(self) -> dict[int, Tally]:
        # Not a cached_property, whose one lock in Python 3.11 has each thread wait for the others' queries.
        if self._counted is None:
            rows = TALLIES.rows(voter=self.seats[0].voter_id)
            self._counted = {question: Tally(*counts) for question, *counts in rows}
        return self._counted

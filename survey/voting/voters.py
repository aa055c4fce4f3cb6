"""A voter is a random id in a signed cookie, one cookie for each study.

When somebody else consents in the same browser, the voter before them moves to a second cookie. So no vote of
theirs that was still waiting is lost, and they can still erase their data.

Everything that a voter's request needs to know, in one query.

How far a voter has come. Votes are counted only when a quota or a check needs it.
"""

import hmac
from collections.abc import Mapping
from typing import NamedTuple

from django.conf import settings
from django.http import HttpResponseBase
from django.utils import timezone

from survey.db.statements import Statement
from survey.models import Study, Vote, Voter
from survey.voting.errors import VotingError
from survey.voting.tokens import Pair, signature

COOKIE_SECONDS = 365 * 24 * 3600
MOST_EARLIER = 60  # about half of what one cookie can hold


class Identity(NamedTuple):
    name: str
    browser: int = 0


class BrowserVoters(NamedTuple):
    """The voters whom one browser has been in a study."""

    current: Identity | None = None
    earlier: tuple[Identity, ...] = ()  # the latest first

    @property
    def everybody(self) -> tuple[Identity, ...]:
        return (self.current, *self.earlier) if self.current else self.earlier

    def switched_to(self, identity: Identity) -> "BrowserVoters":
        others = [each for each in self.everybody if each.name != identity.name]
        return BrowserVoters(identity, tuple(others[:MOST_EARLIER]))

    def handed_over(self) -> "BrowserVoters":
        return BrowserVoters(None, self.everybody[:MOST_EARLIER])

    def without(self, *erased: Identity) -> "BrowserVoters":
        """Nobody takes the place of an erased current voter, who would then see that person's data."""
        current = None if self.current in erased else self.current
        return BrowserVoters(current, tuple(each for each in self.earlier if each not in erased))


def identity_in(cookies: Mapping[str, str], slug: str) -> Identity | None:
    """The browser's current voter."""
    return next(iter(_identities(cookies.get(cookie_name(slug), ""), slug)), None)


def earlier_in(cookies: Mapping[str, str], slug: str) -> tuple[Identity, ...]:
    return _identities(cookies.get(_earlier_name(slug), ""), slug)


def voters_in(cookies: Mapping[str, str], slug: str) -> BrowserVoters:
    return BrowserVoters(identity_in(cookies, slug), earlier_in(cookies, slug))


def remember(response: HttpResponseBase, slug: str, voters: BrowserVoters, before: BrowserVoters) -> None:
    """Sets the cookies that hold `voters`, in a browser that sent those of `before`."""
    _set_cookie(response, cookie_name(slug), slug, (voters.current,) if voters.current else ())
    if voters.earlier or before.earlier:
        _set_cookie(response, _earlier_name(slug), slug, voters.earlier)


def cookie_name(slug: str) -> str:
    return f"citysafe_voter_{slug}"


def _earlier_name(slug: str) -> str:
    return f"citysafe_earlier_voters_{slug}"


def _set_cookie(response: HttpResponseBase, name: str, slug: str, identities: tuple[Identity, ...]) -> None:
    if not identities:
        response.delete_cookie(name, samesite="Lax")
        return
    response.set_cookie(
        name,
        _signed(slug, "~".join(f"{each.name}.{each.browser}" for each in identities)),
        max_age=COOKIE_SECONDS,
        httponly=True,
        secure=settings.SESSION_COOKIE_SECURE,
        samesite="Lax",
    )


def _identities(value: str, slug: str) -> tuple[Identity, ...]:
    content = value.rpartition(".")[0]
    if not (content and value.isascii() and hmac.compare_digest(value, _signed(slug, content))):
        return ()
    parts = (each.rpartition(".") for each in content.split("~"))
    return tuple(Identity(name, int(browser)) for name, _, browser in parts)


def _signed(slug: str, content: str) -> str:
    return f"{content}.{signature('voter cookie', f'{slug}:{content}'.encode()).hex()}"


SEATS = Statement(
    "seats",
    """
    SELECT voter.id, voter.name, voter.consent_version = study.consent_version,
           voter.outcome, voter.checks_answered, voter.checks_failed,
           study.id, study.state, study.images_revision, COALESCE(study.quota, 0), COALESCE(study.repeats, 0),
           COALESCE(study.attention_checks, 0), COALESCE(study.attention_failures, 0),
           question.id, question.key, question.text, question.retired, question.scores_file
    FROM survey_study study
    JOIN survey_question question ON question.study_id = study.id
    LEFT JOIN survey_voter voter ON voter.study_id = study.id AND voter.name = %(name)s
    WHERE study.slug = %(slug)s
    """,
    name="text",
    slug="text",
)


class Seat(NamedTuple):
    """One voter before one question. A setting that is off is 0."""

    browser: int
    voter_id: int
    voter_name: str
    consent_is_current: bool
    outcome: str
    checks_answered: int
    checks_failed: int
    study_id: int
    state: str
    images_revision: int
    quota: int
    repeats: int
    attention_checks: int
    attention_failures: int
    question_id: int
    question_key: str
    question_text: str
    question_retired: bool
    scores_file: str

    def require_welcome(self) -> None:
        if self.state != Study.State.OPEN:
            raise not_open(self.state)
        if not self.consent_is_current:
            raise consent_changed()


def find_seats(slug: str, identity: Identity | None) -> list[Seat]:
    name, browser = identity or (None, 0)
    seats = [Seat(browser, *row) for row in SEATS.rows(name=name, slug=slug)]
    seats.sort(key=lambda seat: seat.question_id)
    if not seats:
        raise no_study(slug)
    if seats[0].voter_id is None:
        raise no_voter()
    return seats


def no_study(slug: str) -> VotingError:
    return VotingError("not_found", f"There is no study “{slug}”.", status=404)


def no_voter() -> VotingError:
    return VotingError("no_voter", "Consent first: POST voters/, and send back its cookie.", status=403)


def not_open(state: str) -> VotingError:
    wording = "not open yet" if state == Study.State.DRAFT else state
    return VotingError("not_open", f"This study is {wording}.", status=409)


def consent_changed() -> VotingError:
    message = "The consent text has changed. Show the new one, and POST voters/ again."
    return VotingError("consent_changed", message, status=409)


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

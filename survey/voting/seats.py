"""Everything that a voter's request needs to know, in one query."""

from typing import NamedTuple

from survey.db.statements import Statement
from survey.models import Study
from survey.voting.errors import VotingError
from survey.voting.voters import Identity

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

"""The refusals that a voter can get, each with a code and an HTTP status."""

from scoring.base.errors import InputError
from survey.models import Study


class VotingError(InputError):
    def __init__(self, code: str, message: str, *, status: int, field: str | None = None) -> None:
        super().__init__(message)
        self.code, self.status, self.field = code, status, field


class TooManyError(VotingError):
    def __init__(self, cause: str, wait_seconds: int) -> None:
        super().__init__("too_many", f"{cause} Try again in {wait_seconds} seconds.", status=429)
        self.wait_seconds = wait_seconds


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

from scoring.base.errors import InputError


class VotingError(InputError):
    def __init__(self, code: str, message: str, *, status: int, field: str | None = None) -> None:
        super().__init__(message)
        self.code, self.status, self.field = code, status, field


class TooManyError(VotingError):
    def __init__(self, cause: str, wait_seconds: int) -> None:
        super().__init__("too_many", f"{cause} Try again in {wait_seconds} seconds.", status=429)
        self.wait_seconds = wait_seconds

"""Limits on wrong passwords, wherever one is asked for."""

from typing import Any

from django.contrib.auth.backends import ModelBackend
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin

from citysafe.web.errors import error_page
from citysafe.web.rate_limits import RateLimit, client_network
from survey.voting.errors import TooManyError

REFUSAL = "There have been too many wrong passwords."
# One network uses up its tries at an account more slowly than the account gets them back, so it cannot
# lock the owner out.
AT_AN_ACCOUNT_FROM_A_NETWORK = RateLimit("guesses", burst=10, per_hour=12, refusal=REFUSAL)
FROM_A_NETWORK = RateLimit("guesser", burst=30, per_hour=60, refusal=REFUSAL)
AT_AN_ACCOUNT = RateLimit("account", burst=100, per_hour=60, refusal=REFUSAL)


def count_guess(request: HttpRequest, username: str) -> None:
    """Before the password is looked at, so that guesses sent all at once are counted too."""
    for limit, who in _limits(request, username):
        limit.spend(who)


def forgive_guess(request: HttpRequest, username: str) -> None:
    for limit, who in _limits(request, username):
        limit.refund(who)


class LimitedBackend(ModelBackend):
    def authenticate(
        self,
        request: HttpRequest | None,
        username: str | None = None,
        password: str | None = None,
        **kwargs: Any,
    ) -> User | None:
        if request is None or username is None:
            return super().authenticate(request, username, password, **kwargs)
        count_guess(request, username)
        if user := super().authenticate(request, username, password, **kwargs):
            forgive_guess(request, username)
        return user


class RefusalPage(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, TooManyError):
            return None
        response = error_page(request, error.status, error.code, str(error))
        response["Retry-After"] = error.wait_seconds
        return response


def _limits(request: HttpRequest, username: str) -> list[tuple[RateLimit, str]]:
    origin = client_network(request)
    return [
        (AT_AN_ACCOUNT_FROM_A_NETWORK, f"{origin} {username}"),
        (FROM_A_NETWORK, origin),
        (AT_AN_ACCOUNT, username),
    ]

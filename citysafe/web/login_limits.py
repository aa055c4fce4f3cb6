"""Rate limits on wrong passwords, for every form that asks for one."""

from typing import Any

from django.contrib.auth.backends import ModelBackend
from django.contrib.auth.models import User
from django.http import HttpRequest

from citysafe.web.rate_limits import RateLimit, client_network

REFUSAL = "There have been too many wrong passwords."
# An account's allowance refills faster than one network may spend it, so nobody can lock the owner out.
PER_ACCOUNT_AND_NETWORK = RateLimit("guesses", burst=10, per_hour=12, refusal=REFUSAL)
PER_NETWORK = RateLimit("guesser", burst=30, per_hour=60, refusal=REFUSAL)
PER_ACCOUNT = RateLimit("account", burst=100, per_hour=60, refusal=REFUSAL)


def count_guess(request: HttpRequest, username: str) -> None:
    """Count an attempt. Call it before checking the password, so that parallel guesses count too."""
    for limit, who in _limits(request, username):
        limit.spend(who)


def refund_guess(request: HttpRequest, username: str) -> None:
    """Take back the count of an attempt whose password was right."""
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
            refund_guess(request, username)
        return user


def _limits(request: HttpRequest, username: str) -> list[tuple[RateLimit, str]]:
    network = client_network(request)
    return [
        (PER_ACCOUNT_AND_NETWORK, f"{network} {username}"),
        (PER_NETWORK, network),
        (PER_ACCOUNT, username),
    ]

"""A voter is a random id in a signed cookie, one cookie for each study.

When somebody else consents in the same browser, the voter before them moves to a second cookie. So no vote of
theirs that was still waiting is lost, and they can still erase their data.
"""

import hmac
from collections.abc import Mapping
from typing import NamedTuple

from django.conf import settings
from django.http import HttpResponseBase

from survey.voting.signing import signature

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

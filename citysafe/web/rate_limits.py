"""Rate limits: token buckets kept in the database, the one store that all web processes share."""

import ipaddress
import logging
import math
import re
import threading
import time
from dataclasses import dataclass, field
from functools import cache, lru_cache

from django.conf import settings
from django.db import connection
from django.db.models import F
from django.http import HttpRequest

from citysafe.models import Allowance
from scoring.base.caching import register_cache
from survey.voting.errors import TooManyError
from survey.voting.tokens import signature

logger = logging.getLogger(__name__)

HOUSEHOLD_BITS = 56  # one IPv6 subscriber has a whole network of this size
WITH_PORT = re.compile(r"^(?:([\d.]+)|\[(.+)\]):\d+$")
DIGEST_BYTES = 3  # hundreds of addresses share each digest, so it identifies none of them
MAX_COUNTERS = 50_000
ROUNDING_SECONDS = 0.001
SKEW_SECONDS = 5  # allowed between machines; a charge further ahead means that the clock was set back
# Moves the time at which the bucket is full again by one cost, unless that would overdraw it.
CHARGE = """
    INSERT INTO citysafe_allowance AS kept (key, whole_at, charged_at)
    VALUES (%(key)s, %(now)s + %(cost)s, %(now)s)
    ON CONFLICT (key) DO UPDATE
    SET whole_at = CASE WHEN kept.whole_at > %(now)s THEN kept.whole_at ELSE %(now)s END + %(cost)s,
        charged_at = %(now)s
    WHERE kept.whole_at + %(cost)s <= %(now)s + %(capacity)s AND kept.charged_at <= %(now)s + %(skew)s
"""


@dataclass(slots=True)
class LocalCounter:
    """What one process knows of a client without asking the database."""

    uncharged: int = 0
    refused_until: float = 0.0
    lock: threading.Lock = field(default_factory=threading.Lock)


class RateLimit:
    """Allows `burst` uses at once, and refills at `per_hour`.

    A process charges the database for `batch` uses at a time, so that a vote seldom costs a second write.
    Each process may therefore let up to `batch - 1` uses past the limit, once.
    """

    def __init__(self, name: str, *, burst: int, per_hour: int, refusal: str, batch: int = 1) -> None:
        self.name, self.burst, self.per_hour, self.batch = name, burst, per_hour, batch
        self._refusal = refusal
        self._counters: dict[str, LocalCounter] = {}
        self._lock = threading.Lock()
        register_cache(self._counters)

    def spend(self, who: str) -> None:
        """Count one use, or raise `TooManyError`."""
        if not settings.THROTTLE:
            return
        counter = self._counter(who)
        with counter.lock:  # held through the charge, or other threads would use the next batch meanwhile
            now = time.time()
            if now < counter.refused_until <= now + self._cost() + SKEW_SECONDS:
                raise TooManyError(self._refusal, math.ceil(counter.refused_until - now))
            if counter.uncharged + 1 < self.batch:
                counter.uncharged += 1
            elif self._charge(who, now) or (self._correct_for_clock(who, now) and self._charge(who, now)):
                counter.uncharged = 0
            else:
                counter.refused_until = now + self._cost()
                raise TooManyError(self._refusal, math.ceil(self._cost()))

    def refund(self, who: str) -> None:
        if settings.THROTTLE:
            Allowance.objects.filter(key=self._key(who)).update(whole_at=F("whole_at") - self._cost())

    def _counter(self, who: str) -> LocalCounter:
        with self._lock:
            if who not in self._counters:
                if len(self._counters) >= MAX_COUNTERS:
                    self._counters.clear()
                self._counters[who] = LocalCounter()
            return self._counters[who]

    def _charge(self, who: str, now: float) -> bool:
        capacity = self.burst * 3600 / self.per_hour
        with connection.cursor() as cursor:
            seconds = {"now": now, "cost": self._cost(), "capacity": capacity + ROUNDING_SECONDS}
            cursor.execute(CHARGE, {"key": self._key(who), "skew": SKEW_SECONDS, **seconds})
            return cursor.rowcount == 1

    def _correct_for_clock(self, who: str, now: float) -> bool:
        """If the clock was set back, move the stored times back with it. Return whether it was."""
        ahead = Allowance.objects.filter(key=self._key(who), charged_at__gt=now + SKEW_SECONDS)
        return bool(ahead.update(whole_at=F("whole_at") - F("charged_at") + now, charged_at=now))

    def _cost(self) -> float:
        """The seconds that it takes to refill one batch."""
        return self.batch * 3600 / (self.per_hour * settings.THROTTLE)

    def _key(self, who: str) -> str:
        return f"{self.name}:{signature('limit', who.encode(errors='replace'))[:DIGEST_BYTES].hex()}"


def client_network(request: HttpRequest) -> str:
    """The client's IPv4 address or IPv6 network. Only rate limits use it; it is never stored or logged."""
    return _client_network(
        request.META.get("REMOTE_ADDR", ""),
        request.META.get("HTTP_X_FORWARDED_FOR", "")[-500:],
        settings.PROXIES,
    )


@lru_cache(4096)
def _client_network(peer: str, forwarded: str, proxies: int) -> str:
    """Each of our proxies appends its caller to the header. Earlier entries may be forged."""
    hops = forwarded.split(",")
    if forwarded and not proxies:
        _warn_once()
    client = hops[-proxies] if 0 < proxies <= len(hops) else peer
    return _network(client.strip()) or _network(peer)


def _network(address: str) -> str:
    try:
        parsed = ipaddress.ip_address(WITH_PORT.sub(r"\1\2", address))
    except ValueError:
        return ""
    if isinstance(parsed, ipaddress.IPv4Address):
        return str(parsed)
    return str(parsed.ipv4_mapped or ipaddress.IPv6Network((int(parsed), HOUSEHOLD_BITS), strict=False))


@cache
def _warn_once() -> None:
    logger.warning(
        "X-Forwarded-For is ignored. If a proxy of yours sent it, set CITYSAFE_PROXIES=1, "
        "or all voters share one rate limit."
    )

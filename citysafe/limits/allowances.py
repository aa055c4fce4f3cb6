"""Rate limits. They are counted in the database, which is all that every web process is sure to share."""

import math
import threading
import time
from dataclasses import dataclass

from django.conf import settings
from django.db import connection
from django.db.models import F

from citysafe.jobs.registry import sweeps
from citysafe.models import Allowance
from survey.caching import forgets
from survey.voting.errors import TooManyError
from survey.voting.signing import signature

DIGEST_BYTES = 3  # so short that hundreds of addresses share each, and none can be worked out from it
REMEMBERED = 50_000
ROUNDING_SECONDS = 0.001
SKEW_SECONDS = 5  # between machines; a charge further ahead is from before the clock was set back
CHARGE = """
    INSERT INTO citysafe_allowance AS kept (key, whole_at, charged_at)
    VALUES (%(key)s, %(now)s + %(cost)s, %(now)s)
    ON CONFLICT (key) DO UPDATE
    SET whole_at = CASE WHEN kept.whole_at > %(now)s THEN kept.whole_at ELSE %(now)s END + %(cost)s,
        charged_at = %(now)s
    WHERE kept.whole_at + %(cost)s <= %(now)s + %(capacity)s AND kept.charged_at <= %(now)s + %(skew)s
"""


@dataclass(slots=True)
class Tab:
    unpaid: int = 0
    refused_until: float = 0.0


class Limit:
    """Allows `burst` uses at once, which come back at `per_hour`.

    A process charges for `batch` uses at a time, so that a vote seldom costs a second write. Each process
    may thus let up to `batch - 1` uses past the limit, once.
    """

    def __init__(self, name: str, *, burst: int, per_hour: int, refusal: str, batch: int = 1) -> None:
        self.name, self.burst, self.per_hour, self.batch = name, burst, per_hour, batch
        self._refusal = refusal
        self._tabs: dict[str, Tab] = {}
        self._lock = threading.Lock()
        forgets(self._tabs)

    def spend(self, who: str) -> None:
        if not settings.THROTTLE:
            return
        now = time.time()
        with self._lock:
            tab = self._tab(who)
            if now < tab.refused_until <= now + self._cost() + SKEW_SECONDS:
                raise TooManyError(self._refusal, math.ceil(tab.refused_until - now))
            tab.unpaid = (tab.unpaid + 1) % self.batch
            if tab.unpaid:
                return
        if not (self._charge(who, now) or (self._follow_clock(who, now) and self._charge(who, now))):
            tab.unpaid, tab.refused_until = self.batch - 1, now + self._cost()
            raise TooManyError(self._refusal, math.ceil(self._cost()))

    def refund(self, who: str) -> None:
        if settings.THROTTLE:
            Allowance.objects.filter(key=self._key(who)).update(whole_at=F("whole_at") - self._cost())

    def _tab(self, who: str) -> Tab:
        if who not in self._tabs:
            if len(self._tabs) >= REMEMBERED:
                self._tabs.clear()
            self._tabs[who] = Tab()
        return self._tabs[who]

    def _charge(self, who: str, now: float) -> bool:
        capacity = self.burst * 3600 / self.per_hour
        with connection.cursor() as cursor:
            seconds = {"now": now, "cost": self._cost(), "capacity": capacity + ROUNDING_SECONDS}
            cursor.execute(CHARGE, {"key": self._key(who), "skew": SKEW_SECONDS, **seconds})
            return cursor.rowcount == 1

    def _follow_clock(self, who: str, now: float) -> bool:
        """Move a count back by as much as the clock was set back. Returns whether it was."""
        ahead = Allowance.objects.filter(key=self._key(who), charged_at__gt=now + SKEW_SECONDS)
        return bool(ahead.update(whole_at=F("whole_at") - F("charged_at") + now, charged_at=now))

    def _cost(self) -> float:
        """The seconds in which one batch comes back."""
        return self.batch * 3600 / (self.per_hour * settings.THROTTLE)

    def _key(self, who: str) -> str:
        return f"{self.name}:{signature('limit', who.encode(errors='replace'))[:DIGEST_BYTES].hex()}"


@sweeps
def forget_allowances() -> None:
    Allowance.objects.filter(whole_at__lt=time.time()).delete()

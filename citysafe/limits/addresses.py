"""Where a request comes from. It serves the rate limits alone, and is never stored or logged."""

import ipaddress
import logging
import re
from functools import cache, lru_cache

from django.conf import settings
from django.http import HttpRequest

logger = logging.getLogger(__name__)

HOUSEHOLD_BITS = 56  # one IPv6 subscriber has a whole network of this size
WITH_PORT = re.compile(r"^(?:([\d.]+)|\[(.+)\]):\d+$")


def origin_of(request: HttpRequest) -> str:
    return _origin(
        request.META.get("REMOTE_ADDR", ""),
        request.META.get("HTTP_X_FORWARDED_FOR", "")[-500:],
        settings.PROXIES,
    )


@lru_cache(4096)
def _origin(peer: str, forwarded: str, proxies: int) -> str:
    """Each proxy adds its caller at the end of the header. What stands before is the client's word."""
    hops = forwarded.split(",")
    if forwarded and not proxies:
        _advise_once()
    vouched = hops[-proxies] if 0 < proxies <= len(hops) else peer
    return _network(vouched.strip()) or _network(peer)


def _network(address: str) -> str:
    try:
        parsed = ipaddress.ip_address(WITH_PORT.sub(r"\1\2", address))
    except ValueError:
        return ""
    if isinstance(parsed, ipaddress.IPv4Address):
        return str(parsed)
    return str(parsed.ipv4_mapped or ipaddress.IPv6Network((int(parsed), HOUSEHOLD_BITS), strict=False))


@cache
def _advise_once() -> None:
    logger.warning(
        "X-Forwarded-For is ignored. If a proxy of yours sent it, set CITYSAFE_PROXIES=1, "
        "or all voters share one rate limit."
    )

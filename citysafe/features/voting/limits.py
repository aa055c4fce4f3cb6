"""Rate limits on consenting and voting.

They stop one script's flood, and leave room for 300 people behind one address with 100 votes each.
"""

from django.http import HttpRequest

from citysafe.web.rate_limits import RateLimit, client_network
from survey.voting.voters import Identity

CONSENTS = RateLimit(
    "consents",
    burst=500,
    per_hour=200,
    batch=5,
    refusal="Too many people have joined from this network just now.",
)
CALLS_OF_A_VOTER = RateLimit(
    "voter", burst=400, per_hour=3600, batch=20, refusal="This is faster than a person can vote."
)
CALLS_OF_A_NETWORK = RateLimit(
    "network", burst=33_000, per_hour=6000, batch=100, refusal="Too many votes have come from this network."
)


def count_consent(request: HttpRequest, slug: str) -> None:
    CONSENTS.spend(f"{slug} {client_network(request)}")


def count_call(request: HttpRequest, slug: str, voter: Identity) -> None:
    """Count a call against the limits. Asking for a pair counts too, or a script could search for one."""
    CALLS_OF_A_VOTER.spend(voter.name)
    CALLS_OF_A_NETWORK.spend(f"{slug} {client_network(request)}")

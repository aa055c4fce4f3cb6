"""Counts and times requests. Each web process writes its own metrics file, and a scrape adds them up."""

import os
from collections.abc import Callable, Iterable
from functools import cache
from time import perf_counter

from django.http import HttpRequest, HttpResponseBase
from prometheus_client import CollectorRegistry, Counter, Histogram, Metric
from prometheus_client.multiprocess import MultiProcessCollector

PROBES = frozenset(("/healthz", "/readyz", "/metrics"))
VOTE_ROUTE = "api:votes"

_registry = CollectorRegistry()
_seconds = Histogram(
    "citysafe_request_duration_seconds",
    "Time until a response begins. Its _count is the number of requests.",
    ["route", "status"],
    buckets=(0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10),
    registry=_registry,
)
_votes = Counter("citysafe_votes", "New votes that this server has taken.", ["study"], registry=_registry)

# Cached, since `labels` takes longer than the counting itself.
_timer = cache(_seconds.labels)
_vote_counter = cache(_votes.labels)


def measure(
    get_response: Callable[[HttpRequest], HttpResponseBase],
) -> Callable[[HttpRequest], HttpResponseBase]:
    """Record each request. Labels come from our routes and studies, so clients cannot add new ones."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        started = perf_counter()
        if request.path_info in PROBES:
            request.META["HTTP_HOST"] = (
                "localhost"  # probes use a server's own address, which is no allowed host
            )
        response = get_response(request)
        match, status = request.resolver_match, response.status_code
        _timer(match.view_name if match else "none", status).observe(perf_counter() - started)
        if status == 201 and match and match.view_name == VOTE_ROUTE:
            _vote_counter(match.kwargs["slug"]).inc()
        return response

    return middleware


def request_metrics() -> Iterable[Metric]:
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        return MultiProcessCollector(None).collect()
    return _registry.collect()

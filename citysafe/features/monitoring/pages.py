"""`/healthz`, `/readyz` and `/metrics`."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from hmac import compare_digest

from django.conf import settings
from django.db import Error, connection
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, Metric, generate_latest

from citysafe.features.monitoring import gauges, readiness
from citysafe.features.monitoring.middleware import request_metrics
from citysafe.models import Token
from citysafe.web.errors import error_body
from survey.members import studies_of
from survey.models import Study


@require_safe
@never_cache
def health(_request: HttpRequest) -> JsonResponse:
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1")
    except Error:
        return JsonResponse({"status": "the database cannot be reached"}, status=503)
    return JsonResponse({"status": "ok"})


@require_safe
@never_cache
def ready(_request: HttpRequest) -> JsonResponse:
    checks = readiness.check_results()
    if readiness.can_take_votes(checks):
        return JsonResponse({"status": "ok", "checks": checks})
    return JsonResponse({"status": "not ready", "checks": checks}, status=503)


@require_safe
@never_cache
def metrics(request: HttpRequest) -> HttpResponse:
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    secret = secret.strip() if scheme.lower() in ("bearer", "token") else ""
    if _is_operator(request, secret):
        found = _whole_site()
    elif (studies := _own_studies(request, secret)) is not None:
        found = _of_studies(studies)
    else:
        body = error_body("not_authenticated", "This needs a token. Send it as “Authorization: Bearer ...”.")
        return JsonResponse(body, status=401, headers={"WWW-Authenticate": "Bearer"})
    return HttpResponse(generate_latest(_Collected(found)), CONTENT_TYPE_PLAIN_0_0_4)


@dataclass(frozen=True)
class _Collected:
    metrics: Iterable[Metric]

    def collect(self) -> Iterable[Metric]:
        return self.metrics


def _is_operator(request: HttpRequest, secret: str) -> bool:
    """Whether the caller may see the whole site. The operator's token works without the database."""
    if secret:
        return compare_digest(secret.encode(), settings.METRICS_TOKEN.encode())
    return getattr(request.user, "is_superuser", False)


def _own_studies(request: HttpRequest, secret: str) -> QuerySet[Study] | None:
    if not secret:
        return studies_of(request.user) if request.user.is_authenticated else None
    token = Token.find(secret)
    return Study.objects.filter(pk=token.study_id) if token else None


def _whole_site() -> Iterator[Metric]:
    yield from request_metrics()
    findings = {check: outcome == readiness.OK for check, outcome in readiness.check_results().items()}
    yield from gauges.server_gauges(findings)
    with suppress(Error):  # which `citysafe_ready` shows
        yield gauges.clock_gauge()
        yield from gauges.job_gauges(Study.objects.all())
        yield from gauges.score_gauges(Study.objects.all())


def _of_studies(studies: QuerySet[Study]) -> Iterator[Metric]:
    """The metrics labelled with one of these studies. Site-wide ones would reveal other studies' traffic."""
    slugs = set(studies.values_list("slug", flat=True))
    for metric in request_metrics():
        metric.samples = [sample for sample in metric.samples if sample.labels.get("study") in slugs]
        if metric.samples:
            yield metric
    yield from gauges.job_gauges(studies)
    yield from gauges.score_gauges(studies)

"""Pages run only our own scripts, and ask nothing of other hosts unless a view says so."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

HEADER = "Content-Security-Policy"
# It fetches the basemap's tiles, and would go by the policy of its own script, not by the page's.
MAP_WORKER = "/static/vendor/maplibre/maplibre-gl-worker.mjs"
STRICT = {
    "default-src": "'self'",
    "img-src": "'self' data: blob:",
    "object-src": "'none'",
    "base-uri": "'none'",
    "form-action": "'self'",
    "frame-ancestors": "'none'",
}


def policy(changes: dict[str, str] | None = None) -> str:
    return "; ".join(f"{name} {sources}" for name, sources in (STRICT | (changes or {})).items())


def content_security_policy(
    get_response: Callable[[HttpRequest], HttpResponse],
) -> Callable[[HttpRequest], HttpResponse]:
    strict = policy()

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if request.path_info != MAP_WORKER:
            response.headers.setdefault(HEADER, strict)
        return response

    return middleware

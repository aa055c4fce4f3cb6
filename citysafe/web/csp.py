"""The Content Security Policy: pages run only our scripts, and by default reach no other host."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

HEADER = "Content-Security-Policy"
# Gets no policy: a worker follows its own script's and not the page's, and this one fetches basemap tiles.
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

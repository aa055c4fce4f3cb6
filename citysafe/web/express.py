"""Call a marked view directly, skipping the middleware listed after this one in the settings.

The voter's calls need no session, CSRF token or messages, which would add about a seventh to each vote.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar

from django.http import HttpRequest, HttpResponse
from django.urls import Resolver404, ResolverMatch, resolve

View = TypeVar("View", bound=Callable[..., Any])

PREFIXES = ("/api/v1/studies/", "/photos/")
LONGEST_PATH = 200
LENGTH_DIGITS = 4  # a longer body goes the usual way, past the limit on bodies


def express(view: View) -> View:
    """Mark a view that uses no session, user or CSRF cookie, and does not stream."""
    view.is_express = True  # type: ignore[attr-defined]
    return view


def express_lane(
    get_response: Callable[[HttpRequest], HttpResponse],
) -> Callable[[HttpRequest], HttpResponse]:
    def middleware(request: HttpRequest) -> HttpResponse:
        path, length = request.path_info, request.META.get("CONTENT_LENGTH") or ""
        is_small = len(path) <= LONGEST_PATH and len(length) <= LENGTH_DIGITS
        if not (is_small and path.startswith(PREFIXES) and (match := _express_match(path))):
            return get_response(request)
        request.get_host()  # refuses a name that is not the site's
        request.resolver_match = match
        response = match.func(request, **match.kwargs)
        response["Content-Length"] = len(response.content)
        return response

    return middleware


@lru_cache(1024)
def _express_match(path: str) -> ResolverMatch | None:
    try:
        match = resolve(path)
    except Resolver404:
        return None
    return match if getattr(getattr(match.func, "cls", match.func), "is_express", False) else None

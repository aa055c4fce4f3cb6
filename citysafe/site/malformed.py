"""Requests that no view could make sense of are answered before any view sees them."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from django.http import HttpRequest, HttpResponse

from citysafe.site.views import error_page

Application = Callable[[dict[str, Any], Any], Iterable[bytes]]

LENGTH_DIGITS = 18
_BOUNDARY = re.compile(r';\s*boundary\s*=\s*("[^"]*"|[^;]*)', re.IGNORECASE)


def always_utf8(application: Application) -> Application:
    """Django decodes a request by any codec that its `Content-Type` names, and fails on many."""

    def serve(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        if ";" in (stated := environ.get("CONTENT_TYPE", "")):
            boundary = _BOUNDARY.search(stated)
            environ["CONTENT_TYPE"] = stated.partition(";")[0] + (boundary[0] if boundary else "")
        return application(environ, start_response)

    return serve


def refuse_malformed(
    get_response: Callable[[HttpRequest], HttpResponse],
) -> Callable[[HttpRequest], HttpResponse]:
    def middleware(request: HttpRequest) -> HttpResponse:
        length, query = request.META.get("CONTENT_LENGTH"), request.META.get("QUERY_STRING", "")
        if length and not (length.isdecimal() and len(length) <= LENGTH_DIGITS):
            return error_page(request, 400, "invalid", "Content-Length must be a number of bytes.")
        if not length and "HTTP_TRANSFER_ENCODING" in request.META:  # Django would take it for empty
            return error_page(request, 411, "length_required", "Send the body with a Content-Length.")
        if "\0" in request.path_info or "%00" in query:  # PostgreSQL cannot hold one
            return error_page(request, 400, "invalid", "This address has a NUL character in it.")
        return get_response(request)

    return middleware

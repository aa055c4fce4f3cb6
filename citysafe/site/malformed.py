"""Requests that no view could make sense of are answered before any view sees them."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

from citysafe.site.views import error_page

LENGTH_DIGITS = 18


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

"""Requests that no view could make sense of are answered before any view sees them.

A stored file that is missing gets 503 and its remedy, from whichever page or endpoint needed it.
"""

import logging
from collections.abc import Callable

from django.http import HttpRequest, HttpResponse, HttpResponsePermanentRedirect
from django.middleware.common import CommonMiddleware
from django.utils.deprecation import MiddlewareMixin

from citysafe.web.errors import error_page
from survey.storage.files import MissingFileError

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


class OptionalSlash(CommonMiddleware):
    """The API answers without the last slash too: after a redirect, clients drop a POST's body."""

    def process_request(self, request: HttpRequest) -> HttpResponsePermanentRedirect | None:
        if request.path_info.startswith("/api/") and self.should_redirect_with_slash(request):
            request.path += "/"
            request.path_info += "/"
        return super().process_request(request)


logger = logging.getLogger(__name__)


class MissingFilePage(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, MissingFileError):
            return None
        logger.error("%s", error)
        response = error_page(request, 503, "unavailable", str(error))
        response["Retry-After"] = "2"
        return response

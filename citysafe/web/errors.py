"""Error responses: a page, or JSON under /api/."""

import sys
from typing import Any

from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string

from citysafe.config.outages import is_database_outage, outage
from survey.storage.files import StorageError


def site_context(_request: HttpRequest) -> dict[str, Any]:
    """The variables that every template gets."""
    return {"demo": settings.DEMO}


def error_body(code: str, message: str, field: str | None = None) -> dict[str, Any]:
    return {"error": {"code": code, "message": message, "field": field}}


def error_page(request: HttpRequest, status: int, code: str, message: str) -> HttpResponse:
    if request.path.startswith("/api/"):
        return JsonResponse(error_body(code, message), status=status)
    context = {"message": message, **site_context(request)}
    return HttpResponse(render_to_string("error.html", context), status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, DisallowedHost):
        return error_page(
            request, 400, "unknown_host", "This is not the site's address. Set CITYSAFE_URL to use it."
        )
    return error_page(request, 400, "invalid", "This request is malformed, or has too many files or fields.")


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_page(request, 403, "forbidden", str(exception) or "You do not have access to this.")


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_page(request, 404, "not_found", "There is nothing at this address.")


def server_error(request: HttpRequest) -> HttpResponse:
    """Answer 503 if the error is an outage, and otherwise 500."""
    if outage(error := sys.exception()):
        cause = "The database is unavailable." if is_database_outage(error) else "The server's disk is full."
        cause = "The file storage is unavailable." if isinstance(error, StorageError) else cause
        response = error_page(request, 503, "unavailable", f"{cause} Please try again shortly.")
        response["Retry-After"] = "2"
        return response
    return error_page(request, 500, "server_error", "Something went wrong on our side. Please try again.")

"""Turns exceptions into API errors, which all have the shape `{"error": {"code", "message", "field"}}`."""

import logging
from typing import Any

from django.db import InterfaceError, OperationalError
from django.http import Http404
from drf_spectacular.utils import inline_serializer
from rest_framework import exceptions, serializers
from rest_framework.response import Response
from rest_framework.views import exception_handler

from citysafe.models.results import NoModelError, NoScoresError
from citysafe.web.errors import error_body
from scoring.base.errors import InputError, UnavailableError
from survey.storage.files import DamagedFileError
from survey.voting.errors import TooManyError, VotingError

logger = logging.getLogger(__name__)

RETRY_SOON = {"Retry-After": "2"}
CAUSE = {
    "code": serializers.CharField(),
    "message": serializers.CharField(),
    "field": serializers.CharField(allow_null=True),
}
ERROR = inline_serializer("Error", {"error": inline_serializer("Cause", CAUSE)})  # type: ignore[arg-type]
ERRORS = {"4XX": ERROR, "503": ERROR}


def error_response(error: Exception, context: dict[str, Any]) -> Response | None:
    match error:
        case TooManyError():
            headers = {"Retry-After": str(error.wait_seconds)}
            return Response(error_body(error.code, str(error)), error.status, headers=headers)
        case VotingError():
            return Response(error_body(error.code, str(error), error.field), error.status)
        case NoModelError():
            return Response(error_body("no_model", str(error)), 409)
        case NoScoresError():
            return Response(error_body("no_scores", str(error)), 404)
        case UnavailableError() | DamagedFileError():
            return Response(error_body("unavailable", str(error)), 503, headers=RETRY_SOON)
        case InputError():
            return Response(error_body("invalid", str(error)), 400)
        case OperationalError() | InterfaceError():
            logger.error("The database cannot be used: %s", error)
            return Response(
                error_body("unavailable", "The database is unavailable."), 503, headers=RETRY_SOON
            )
        case RecursionError():
            error = exceptions.ParseError("The body is nested too deeply.")
        case Http404():
            error = exceptions.NotFound()
    response = exception_handler(error, context)
    if response and isinstance(error, exceptions.APIException):
        response.data = _first_cause(error.detail)
    return response


def _first_cause(detail: Any, field: str | None = None) -> dict[str, Any]:
    if isinstance(detail, dict):
        name, cause = next(iter(detail.items()))
        return _first_cause(cause, field or (None if name == "non_field_errors" else name))
    if isinstance(detail, list):
        return _first_cause(detail[0], field)
    return error_body(detail.code, str(detail), field)

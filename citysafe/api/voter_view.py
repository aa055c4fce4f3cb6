"""DRF describes the voter's calls and words their errors, but its dispatch costs more than a vote."""

from typing import Any

import orjson
from django.http import HttpRequest, HttpResponse, HttpResponseBase, UnreadablePostError
from rest_framework import exceptions
from rest_framework.views import APIView

from citysafe.api.errors import error_response
from citysafe.site.express import express

JSON = "application/json"
HEADERS = {"Content-Type": JSON, "Cache-Control": "no-store"}


@express
class VoterView(APIView):
    authentication_classes = ()
    http_method_names = ["get", "head", "post"]

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        method = str(request.method).lower()
        try:
            if method not in self.http_method_names or not hasattr(self, method):
                raise exceptions.MethodNotAllowed(method.upper())
            return getattr(self, method)(request, **kwargs)
        except Exception as error:
            if (refusal := error_response(error, {})) is None:
                raise
            headers = {**refusal.headers, **HEADERS, "Allow": ", ".join(self.allowed_methods)}
            return HttpResponse(orjson.dumps(refusal.data), status=refusal.status_code, headers=headers)


def json_body(request: HttpRequest) -> Any:
    try:
        if request.body and request.content_type != JSON:
            raise exceptions.UnsupportedMediaType(str(request.content_type))
        return orjson.loads(request.body or b"{}")
    except (orjson.JSONDecodeError, UnreadablePostError) as error:
        raise exceptions.ParseError(f"The body is not JSON: {error}") from error


def reply(content: object, status: int = 200) -> HttpResponse:
    return HttpResponse(b"" if content is None else orjson.dumps(content), status=status, headers=HEADERS)

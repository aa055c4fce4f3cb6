"""A stored file that is missing gets 503 and its remedy, from whichever page or endpoint needed it."""

import logging

from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin

from citysafe.site.views import error_page
from survey.files import MissingFileError

logger = logging.getLogger(__name__)


class MissingFilePage(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, MissingFileError):
            return None
        logger.error("%s", error)
        response = error_page(request, 503, "unavailable", str(error))
        response["Retry-After"] = "2"
        return response

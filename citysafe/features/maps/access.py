"""Who may see a map, and what its pages may load and be framed by."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.views import redirect_to_login
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_safe

from citysafe.console.access import chosen_question
from citysafe.features.maps.basemap import basemap_sources
from citysafe.web.csp import HEADER, policy
from citysafe.web.errors import error_page
from scoring.base.errors import InputError
from survey.members import studies_of
from survey.models import Study
from survey.storage.files import DamagedFileError

View = Callable[..., HttpResponse]


def is_member(request: HttpRequest, study: Study) -> bool:
    return studies_of(request.user).filter(pk=study.pk).exists()


def map_page(view: View) -> View:
    """Passes the view its question in place of the slug."""

    @require_safe
    @wraps(view)
    def guard(request: HttpRequest, slug: str, **arguments: Any) -> HttpResponse:
        study = get_object_or_404(Study, slug=slug)
        if not study.results_public and not is_member(request, study):
            if request.user.is_authenticated:
                raise Http404
            return redirect_to_login(request.get_full_path())
        try:
            response = view(request, chosen_question(request, study), **arguments)
        except DamagedFileError as error:
            response = error_page(request, 503, "unavailable", str(error))
        except InputError as error:
            response = error_page(request, 404, "not_found", str(error))
        # No cache may keep a map that is then unpublished.
        response["Cache-Control"], response[HEADER] = "private, no-cache", _policy(study)
        response.xframe_options_exempt = study.results_public
        return response

    return guard


def _policy(study: Study) -> str:
    changes = {"frame-ancestors": "*"} if study.results_public else {}
    return policy(changes | basemap_sources())

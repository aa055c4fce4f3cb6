"""The language of a participant's page. It lives in the address, so choosing one sets no cookie."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils import translation
from django.views.decorators.cache import never_cache

from survey.models import Study
from survey.models.studies import LANGUAGES
from survey.voting.consent import Enrolment, recognise
from survey.voting.errors import VotingError
from survey.voting.panels import PanelIds, any_panel_of, read_ids
from survey.voting.voters import voters_in

PARAMETER = "lang"


def participant_page(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Passes the view its study in place of the slug, and speaks the visitor's language."""

    @never_cache
    @wraps(view)
    def page(request: HttpRequest, slug: str) -> HttpResponse:
        study = get_object_or_404(Study.objects.select_related("panel"), slug=slug)
        visitor = visitor_of(request, study)
        language = language_for(request, visitor.voter.language if visitor else "")
        with translation.override(language):
            response = view(request, study)
        response["Content-Language"] = language
        response["Referrer-Policy"] = "strict-origin"  # the address may hold a panel id, and proxies log it
        return response

    return page


def visitor_of(request: HttpRequest, study: Study) -> Enrolment | None:
    """The voter who is looking. It takes their cookie, and a link that names nobody else."""
    try:
        ids = read_ids(any_panel_of(study), request.GET.dict())
    except VotingError:
        return None
    return recognise(study, voters_in(request.COOKIES, study.slug), ids)


def link_ids(request: HttpRequest, study: Study) -> PanelIds | None:
    """The panel ids in the page's address, if it has valid ones."""
    try:
        return read_ids(any_panel_of(study), request.GET.dict())
    except VotingError:
        return None


def language_for(request: HttpRequest, consented_in: str = "") -> str:
    for language in (request.GET.get(PARAMETER), consented_in):
        if language in LANGUAGES:
            return language
    return translation.get_language_from_request(request)


def active_language() -> str:
    return translation.get_language() or "en"


def language_links(request: HttpRequest) -> list[dict[str, Any]]:
    return [
        {"code": code, "name": name, "query": query_with(request, code)} for code, name in LANGUAGES.items()
    ]


def query_with(request: HttpRequest, language: str | None = None) -> str:
    """The page's own parameters, which every link between participants' pages carries on."""
    query = request.GET.copy()
    if language:
        query[PARAMETER] = language
    return f"?{query.urlencode()}" if query else ""

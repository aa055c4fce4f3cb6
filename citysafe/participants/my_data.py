"""What a participant can see, take and erase of their own."""

from django.db.models import Q
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_safe

from citysafe.participants.languages import active_language, participant_page
from citysafe.participants.views import show
from survey.models import Study, Vote, Voter
from survey.models.images import credit_line, source_link
from survey.voting import erasure, voters
from survey.voting.consent import as_shown
from survey.voting.enrolment import recognise

CREDITED_VOTES = 200


@require_http_methods(["GET", "HEAD", "POST"])
@participant_page
def my_data(request: HttpRequest, study: Study) -> HttpResponse:
    voter, browser = _visitor(request, study)
    if request.method == "POST" and voter:
        page = "erased" if erasure.owns_everything(voter, browser) else "erased-in-part"
        erasure.erase(voter, browser)
        response = redirect(f"{reverse(page, args=[study.slug])}?lang={active_language()}")
        voters.forget(response, study.slug)
        return response
    if voter is None:
        return show(request, study, "my_data.html")
    consent = study.consents.filter(version=voter.consent_version or 0).first() if browser == 0 else None
    return show(
        request,
        study,
        "my_data.html",
        voter=voter,
        votes=erasure.own_votes(voter, browser).count(),
        owns_everything=erasure.owns_everything(voter, browser),
        is_first_browser=browser == 0,
        consent=consent and as_shown(consent, voter.language),
    )


@require_safe
@participant_page
def download(request: HttpRequest, study: Study) -> HttpResponse:
    voter, browser = _visitor(request, study)
    return data_file(voter, browser) if voter else redirect("my-data", study.slug)


@require_safe
@participant_page
def erased(request: HttpRequest, study: Study) -> HttpResponse:
    in_part = request.resolver_match is not None and request.resolver_match.url_name == "erased-in-part"
    return show(request, study, "erased.html", in_part=in_part)


@require_safe
@participant_page
def photo_credits(request: HttpRequest, study: Study) -> HttpResponse:
    """A link to a photo's source gives its place away, so it is shown only once the photo is judged."""
    voter, browser = _visitor(request, study)
    votes = erasure.own_votes(voter, browser).order_by("-pk") if voter else Vote.objects.none()
    judged = {image for sides in votes.values_list("left", "right")[:CREDITED_VOTES] for image in sides}
    images = study.images.showable().filter(~Q(author="", licence="", source_url=""), pk__in=judged)
    photos = [
        {
            "url": image.photo and image.photo.url,
            "credit": credit_line(image.author, image.licence),
            "source": source_link(image.source_url),
        }
        for image in images.select_related("photo")
    ]
    return show(request, study, "credits.html", photos=photos)


def data_file(voter: Voter, browser: int | None) -> JsonResponse:
    return JsonResponse(
        erasure.personal_data(voter, browser),
        json_dumps_params={"indent": 2, "ensure_ascii": False},
        headers={"Content-Disposition": f'attachment; filename="{voter.study.slug}-my-data.json"'},
    )


def _visitor(request: HttpRequest, study: Study) -> tuple[Voter | None, int]:
    """By the cookie alone: a panel id in the address opens nothing here."""
    identity = voters.identity_in(request.COOKIES, study.slug)
    return recognise(study, identity), identity.browser if identity else 0

"""The console's Campaigns section."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_http_methods

from citysafe.console.access import editor_page, render_page
from citysafe.console.bulk_actions import given_reason, ticked_ids
from citysafe.features.campaigns.events import events_of, span_in_words
from citysafe.features.campaigns.excluding import exclude_period, set_campaign, set_period
from citysafe.features.campaigns.jobs import request_reviews
from scoring.base.errors import InputError
from survey.models import Study


@require_http_methods(["GET", "HEAD", "POST"])
@editor_page
def campaigns(request: HttpRequest, study: Study) -> HttpResponse:
    error = ""
    if request.method == "POST":
        try:
            messages.success(request, _apply(request, study))
            return redirect("console:campaigns", study.slug)
        except InputError as refusal:  # shown with what was typed
            error = str(refusal)
    jobs = request_reviews(study)
    return render_page(
        request,
        study,
        "Campaigns",
        "campaigns/section.html",
        events=events_of(study),
        periods=[(each, span_in_words(each.start, each.end)) for each in study.excluded_periods.all()],
        has_several_questions=study.questions.count() > 1,
        is_looking=any(job.is_open for job in jobs),
        failures=[job.error for job in jobs if not job.is_open],
        error=error,
        typed=request.POST,
    )


def _apply(request: HttpRequest, study: Study) -> str:
    excluded = "restore" not in request.POST
    for field, change in (("campaign", set_campaign), ("period", set_period)):
        if numbers := ticked_ids(request, field):
            return change(study, numbers[0], excluded=excluded)
    start, end = request.POST.get("start", ""), request.POST.get("end", "")
    return exclude_period(study, start, end, given_reason(request))

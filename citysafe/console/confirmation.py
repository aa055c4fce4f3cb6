"""Asks before a POST destroys something, on a page that names what would be lost.

In a view, before any change:

    if asking := confirm(request, study, "Remove the districts?", ["24 districts"], button="Remove them"):
        return asking

The page posts the same form again with the answer, so the view runs a second time and then goes ahead.
"""

import hashlib
import json
from collections.abc import Callable, Sequence

from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from citysafe.console.access import CAME_FROM, came_from, render_page
from citysafe.console.submissions import FORM_KEY
from survey.models import Study

CONFIRMED, CANCELLED = "confirmed", "cancelled"


def confirm(
    request: HttpRequest,
    study: Study,
    question: str,
    losses: Sequence[str],
    *,
    button: str,
    note: str = "",
    form_page: Callable[[], HttpResponse] | None = None,
) -> HttpResponse | None:
    """Return the confirmation page, or None if there are no losses or the user has agreed to exactly these.

    If the losses change while the page is open, it asks again. So put figures that grow by themselves, such
    as a count of votes, in the `note`. If the user has typed something, pass `form_page` to render the form
    with it; Cancel leads there. Uploaded files do not survive this step.
    """
    if form_page and CANCELLED in request.POST:
        return form_page()
    agreement = hashlib.sha256(json.dumps([question, list(losses)]).encode()).hexdigest()
    if not losses or request.POST.get(CONFIRMED) == agreement:
        return None
    ours = (FORM_KEY, CONFIRMED, CANCELLED, CAME_FROM)
    return render_page(
        request,
        study,
        question,
        "console/confirm.html",
        losses=losses,
        note=note,
        button=button,
        agreement=agreement,
        has_changed=CONFIRMED in request.POST,
        has_form_page=bool(form_page),
        back=came_from(request) or reverse("console:overview", args=[study.slug]),
        fields=[(name, each) for name, values in request.POST.lists() if name not in ours for each in values],
    )

"""The console's Recruitment section: the panel's link and codes, and whom to pay."""

from datetime import datetime

from django.contrib import messages
from django.db.models import Count, OuterRef
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_safe

from citysafe.console.access import editor_page, public_link, render_page
from citysafe.participants.forms import PanelForm
from citysafe.site.downloads import download
from survey.exporting.pages import count_of, read_pages
from survey.models import Panel, Study, Vote, Voter
from survey.tables.table import Table
from survey.voting.panels import panel_of

UNFINISHED = "unfinished"
MOST_IDS_TO_PASTE = 10_000
PROLIFIC_FILLS_IN = ("{{%PROLIFIC_PID%}}", "{{%SESSION_ID%}}", "{{%STUDY_ID%}}")
APPROVAL_COLUMNS = {
    "participant_id": (str, "recruit__participant_id"),
    "outcome": (str, "outcome"),
    "session_id": (str, "recruit__session_id"),
    "panel_study_id": (str, "recruit__panel_study_id"),
    "votes": (int, "answered"),
    "checks_failed": (int, "checks_failed"),
    "resumptions": (int, "resumptions"),
    "consented_at": (datetime, "consented_at"),
    "finished_at": (datetime, "finished_at"),
    "voter": (str, "name"),
}


@editor_page
def recruitment(request: HttpRequest, study: Study) -> HttpResponse:
    panel, link = panel_of(study), public_link(request, reverse("vote", args=[study.slug]))
    panel_link = panel and _panel_link(panel, link)
    if "stop" in request.POST:
        Panel.objects.filter(study=study).delete()
        messages.success(request, "Panel ids are no longer taken. Those already stored remain.")
        return redirect("console:recruitment", study.slug)
    form = PanelForm(request.POST or None, instance=panel or Panel(study=study))
    if form.is_valid():
        form.save()
        messages.success(request, "Saved.")
        return redirect("console:recruitment", study.slug)
    counts = dict(study.recruits.values_list("voter__outcome").annotate(Count("pk")))
    completed = counts.get(Voter.Outcome.COMPLETED, 0)
    ids = study.recruits.filter(voter__outcome=Voter.Outcome.COMPLETED).values_list(
        "participant_id", flat=True
    )
    return render_page(
        request,
        study,
        "Recruitment",
        "recruitment.html",
        form=form,
        link=link,
        panel_link=panel_link,
        recruits=sum(counts.values()),
        outcomes=[(label, counts.get(key, 0)) for key, label in [*Voter.Outcome.choices, ("", UNFINISHED)]],
        completed=completed,
        to_approve=",".join(ids.order_by("pk")) if completed <= MOST_IDS_TO_PASTE else "",
    )


@require_safe
@editor_page
def approval_list(request: HttpRequest, study: Study) -> HttpResponseBase:
    return download(approval_table(study), f"{study.slug}-approvals", "csv")


def approval_table(study: Study) -> Table:
    """Exclusion has no part in it: disagreeing with the crowd never withholds pay."""
    votes = Vote.objects.filter(voter=OuterRef("pk"), void__in=["", Vote.REPEAT])
    answered = votes.exclude(choice=Vote.Choice.SKIP)
    recruits = Voter.objects.filter(recruit__isnull=False).annotate(answered=count_of(answered))
    pages = read_pages(
        study, recruits, "study", [study.pk], *(field for _, field in APPROVAL_COLUMNS.values())
    )
    named = ([(person, outcome or UNFINISHED, *rest) for person, outcome, *rest in page] for page in pages)
    return Table({name: kind for name, (kind, _) in APPROVAL_COLUMNS.items()}, named, "approvals")


def _panel_link(panel: Panel, link: str) -> str:
    names = panel.participant_parameter, panel.session_parameter, panel.study_parameter
    is_prolific = "prolific." in panel.completion_url or names[0] == "PROLIFIC_PID"
    values = PROLIFIC_FILLS_IN if is_prolific else ("PARTICIPANT", "SESSION", "STUDY")
    return link + "?" + "&".join(f"{name}={value}" for name, value in zip(names, values, strict=True) if name)

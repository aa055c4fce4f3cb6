"""The console's Import page, for votes, voters and streets."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from citysafe.console.access import editor_page, render_page
from citysafe.models import Streets
from citysafe.runtime.queue import enqueue
from citysafe.runtime.registry import JobRequest
from survey.models import Study


@editor_page
def imports(request: HttpRequest, study: Study) -> HttpResponse:
    """Show the page. A POST fetches the study's streets from OpenStreetMap."""
    if request.method == "POST":
        job = enqueue(JobRequest("streets.fetch", study, {"study_id": study.pk}, str(study.pk)))
        return redirect("console:job", study.slug, job.pk)
    return render_page(
        request,
        study,
        "Import",
        "imports/section.html",
        has_streets=Streets.objects.filter(study=study).exists(),
        has_positions=study.images.active().exclude(lat=None).exists(),
    )

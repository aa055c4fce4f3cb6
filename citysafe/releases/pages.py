"""Making and downloading releases in the console."""

from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import redirect

from citysafe.console.access import editor_page, render_page
from citysafe.models import Job
from citysafe.releases.jobs import KEEP, KIND, on_offer, request_release
from scoring.errors import InputError
from survey import files
from survey.models import Study, Vote


@editor_page
def releases(request: HttpRequest, study: Study) -> HttpResponse:
    if request.method == "POST":
        request_release(study)
        return redirect(request.path)
    last = study.jobs.filter(kind=KIND).order_by("pk").last()
    return render_page(
        request,
        study,
        "Release",
        "release.html",
        releases=on_offer(study),
        job=last if last and last.state != Job.State.DONE else None,
        made_before=last and last.state == Job.State.DONE,
        has_votes=Vote.objects.filter(question__study=study).visible().exists(),
        keep=KEEP,
    )


@editor_page
def download(_request: HttpRequest, study: Study, release_id: int) -> FileResponse:
    for release in on_offer(study):
        if release.pk == release_id:
            name = f"{study.slug}-release-{release.created_at:%Y-%m-%d}.zip"
            return FileResponse(files.open_stored(release.file), as_attachment=True, filename=name)
    raise InputError("That release is no longer offered. Make a new one.")

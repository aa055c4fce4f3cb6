"""The views that receive uploads, and that show and retry jobs."""

import uuid

from django.db.models import Max
from django.db.models.fields.json import KT
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from citysafe.console import importers, uploads
from citysafe.console.access import editor_page, may_edit, render_page, study_page
from citysafe.console.import_options import ImportOptionsForm
from citysafe.models import Job
from citysafe.runtime.queue import retry
from citysafe.runtime.registry import kind_of, unlisted_kinds
from citysafe.web.errors import error_body
from citysafe.web.uploads import takes_uploads
from scoring.base.errors import InputError
from survey.models import Study

JOBS_LISTED = 50
MAX_REQUEST_BYTES = 2**28  # the page's script sends far less at a time


@takes_uploads(MAX_REQUEST_BYTES)
@editor_page
@require_POST
def upload(request: HttpRequest, study: Study, name: str) -> HttpResponse:
    """Receive `file`s, each with an optional `path` and `offset`. Start the import unless `more` follow."""
    kind = importers.KIND + name
    if not (importer := importers.find_importer(kind)):
        raise Http404
    key = request.POST.get("upload", "")
    key = key if len(key) == 32 and key.isalnum() else uuid.uuid4().hex
    try:
        uploads.store_pieces(study, key, _pieces(request))
        if "more" in request.POST:
            return JsonResponse({"upload": key})
        form = ImportOptionsForm(request.POST, importer.offers, {})
        if not form.is_valid():
            raise InputError(" ".join(str(errors[0]) for errors in form.errors.values()))
        job = importers.start_import(study, kind, key, **form.cleaned_data)
        url = reverse("console:job", args=[study.slug, job.pk])
    except InputError as error:
        if request.accepts("text/html"):
            raise
        return JsonResponse(error_body("invalid", str(error)), status=400)
    return redirect(url) if request.accepts("text/html") else JsonResponse({"url": url})


@study_page
def job_page(request: HttpRequest, study: Study, job_id: int) -> HttpResponse:
    """Show a job, or with `?alone` only its card. A POST retries it, with new options for an import."""
    job = get_object_or_404(study.jobs, pk=job_id)
    if "alone" in request.GET:
        context = {"job": job, "study": study, "may_edit": may_edit(request, study)}
        return render(request, "console/job.html", context)
    importer = importers.find_importer(job.kind)
    form = _options_form(request, job, importer) if importer and job.state == Job.State.FAILED else None
    if form and form.is_valid():
        job = importers.start_import(study, job.kind, job.arguments["upload"], **form.cleaned_data)
        return redirect("console:job", study.slug, job.pk)
    if request.method == "POST" and not form:
        retry(job)
        return redirect(request.path)
    back = importer.back if importer and may_edit(request, study) else "console:overview"
    gone = bool(form) and not uploads.is_stored(study, job.arguments["upload"])
    return render_page(
        request,
        study,
        kind_of(job.kind).title,
        "console/job_page.html",
        job=job,
        form=form,
        back=back,
        gone=gone,
    )


@study_page
def jobs(request: HttpRequest, study: Study) -> HttpResponse:
    return render_page(request, study, "Jobs", "console/jobs.html", jobs=recent_jobs(study))


def recent_jobs(study: Study) -> list[Job]:
    """The latest job of each key: open ones first, then those that need a retry, then the newest."""
    shown = study.jobs.exclude(kind__in=unlisted_kinds())
    last = shown.values("key").annotate(last=Max("pk")).values("last")
    listed = (
        Job.objects.filter(pk__in=last)
        .defer("result")
        .annotate(summary=KT("result__summary"), shortfall=KT("result__shortfall"))  # type: ignore[no-redef]
    )
    return sorted(listed.order_by("-pk")[:JOBS_LISTED], key=lambda job: (not job.is_open, not _is_stuck(job)))


def _is_stuck(job: Job) -> bool:
    """Whether the job needs a retry. A failed import does not, since a new upload replaces it."""
    return job.state == Job.State.FAILED and not job.kind.startswith(importers.KIND)


def _options_form(request: HttpRequest, failed: Job, importer: importers.ImporterInfo) -> ImportOptionsForm:
    offered = [*importer.offers, *(failed.result or {}).get("options", ())]
    data = request.POST if request.method == "POST" else None
    return ImportOptionsForm(data, offered, failed.arguments["options"])


def _pieces(request: HttpRequest) -> list[uploads.Piece]:
    contents = request.FILES.getlist("file")
    paths = request.POST.getlist("path") or [content.name or "" for content in contents]
    offsets = request.POST.getlist("offset") or ["0"] * len(contents)
    try:
        return [uploads.Piece(*piece) for piece in zip(paths, map(int, offsets), contents, strict=True)]
    except ValueError as error:
        raise InputError("Each file needs one path and one offset.") from error

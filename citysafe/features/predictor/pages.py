"""The console's Models page: versions, detector patches, and a photo to try."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from citysafe.console.access import chosen_question, render_page, study_page
from citysafe.features.predictor import versions
from citysafe.features.predictor.jobs import training_work
from citysafe.features.scores.outdated import Inputs
from citysafe.features.studies.updating import check_model_name, model_choices
from citysafe.models import Job, Model
from citysafe.runtime.queue import enqueue
from survey.models import Image, Study
from survey.models.images import credit_line
from survey.storage.renditions import PHONE_PX, Rendition


@require_safe
@study_page
def models(request: HttpRequest, study: Study) -> HttpResponse:
    question = chosen_question(request, study)
    live = versions.live_model(question)
    kept = Inputs(question).with_reasons(
        question.models.filter(complete=True).order_by("-pk").defer("patches")
    )
    return render_page(
        request,
        study,
        "Models",
        "predictor/section.html",
        question=question,
        live=live,
        detectors=_detectors(study, live) if live else {},
        versions=kept,
        outdated=next((why for model, why in kept if model.live), ""),
        keep=versions.KEEP_MODELS,
        training=study.jobs.filter(kind="models.train", arguments__question_id=question.pk)
        .order_by("pk")
        .last(),
        names=dict(model_choices()),
        first_votes=versions.FIRST_MODEL_VOTES,
    )


@require_POST
@study_page
def change_models(request: HttpRequest, study: Study) -> HttpResponse:
    question = chosen_question(request, study)
    if version := request.POST.get("pin"):
        versions.pin(model := versions.find_model(question, version))
        level = messages.SUCCESS if model.scores_photos else messages.WARNING
        messages.add_message(request, level, versions.pinned_in_words(model))
    elif "unpin" in request.POST:
        versions.unpin(question)
        messages.success(request, "No model is pinned, so a retrained one can go live.")
    else:
        check_model_name(name := request.POST.get("name", ""))
        is_waiting = enqueue(training_work(question, name)).state == Job.State.QUEUED
        messages.success(
            request, "Training has been queued." if is_waiting else f"{name} is being trained already."
        )
    return redirect(f"{reverse('console:models', args=[study.slug])}?question={question.key}")


def _detectors(study: Study, model: Model) -> dict[str, list[list[dict[str, Any]]]]:
    """List each detector's patches, leaving out photos that have since been retired."""
    keys = {patch["photo"] for side in model.patches.values() for each in side for patch in each["patches"]}
    # The study is checked in Python: as a filter, it makes SQLite scan all of the study's images.
    images = Image.objects.filter(photo__key__in=keys).active()
    rows = images.values_list("study", "photo__key", "author", "licence")
    credits = {key: credit_line(*rest) for owner, key, *rest in rows if owner == study.pk}

    def shown(patch: dict[str, Any]) -> dict[str, Any]:
        left, top, right, bottom = patch["box"]
        box = f"{left:.4f} {top:.4f} {right - left:.4f} {bottom - top:.4f}"
        url = Rendition(patch["photo"], PHONE_PX, "webp").url
        return {"url": url, "box": box, "credit": credits[patch["photo"]]}

    return {
        side: [[shown(patch) for patch in each["patches"] if patch["photo"] in credits] for each in detectors]
        for side, detectors in model.patches.items()
    }

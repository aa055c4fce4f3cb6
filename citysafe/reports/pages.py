"""The console's pages for citizen reports, and for ratings and the estimator."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from citysafe.console.access import chosen_question, render_page, study_page
from citysafe.console.confirmation import confirm
from citysafe.console.faults import shown_as_message
from citysafe.console.remedies import Remedies
from citysafe.jobs.queue import enqueue
from citysafe.jobs.registry import Work
from citysafe.models import Job, Ratings, Reports
from citysafe.outdated import why_outdated
from citysafe.predictor.jobs import training_work
from citysafe.reports import estimating, figures
from citysafe.reports.forms import EstimatorForm, Open311Form
from citysafe.reports.stored import study_reports
from models_ml.estimator.names import ESTIMATORS
from survey.importing.summary import counted
from survey.models import Question, Study


@study_page
def reports(request: HttpRequest, study: Study) -> HttpResponse:
    if "remove" in request.POST:
        stored = Reports.objects.filter(study=study)
        losses = [f"{counted(each.count, 'report')}, with their topics" for each in stored]
        note = "Estimators that were trained with them keep their positions and topics, but no words."
        if asking := confirm(request, study, "Delete the reports?", losses, button="Delete them", note=note):
            return asking
        stored.delete()
        messages.success(request, "The reports have been deleted.")
        return redirect(request.path)
    form = Open311Form(request.POST or None)
    if form.is_valid():
        address, since = form.cleaned_data["address"], form.cleaned_data["since"].isoformat()
        arguments = {"study_id": study.pk, "address": address, "since": since}
        with shown_as_message(request):
            enqueue(Work("reports.fetch", study, arguments, str(study.pk)))
            return redirect(request.path)
    topics = []
    with shown_as_message(request):
        topics = figures.topic_figures(study)
    return render_page(
        request,
        study,
        "Reports",
        "reports.html",
        form=form,
        reports=study_reports(study),
        figures=topics,
        job=study.jobs.filter(kind__in=["reports.fetch", "import.reports"]).order_by("pk").last(),
    )


@study_page
def estimator(request: HttpRequest, study: Study) -> HttpResponse:
    question = chosen_question(request, study)
    ratings = Ratings.objects.filter(question=question).first()
    voted = question.runs.filter(published=True, votes__gt=0).exists()
    usual = "ratings" if ratings and not voted else "scores"
    form = EstimatorForm(
        request.POST or None, initial={"target": usual, "reports": bool(study_reports(study))}
    )
    if "remove" in request.POST:
        losses = [f"{counted(ratings.count, 'rating')} of “{ratings.column}”"] if ratings else []
        note = "Estimators that were trained on them are kept, marked as out of date."
        if asking := confirm(request, study, "Delete the ratings?", losses, button="Delete them", note=note):
            return asking
        Ratings.objects.filter(question=question).delete()
        messages.success(request, "The ratings have been deleted.")
        return redirect(request.get_full_path())
    if form.is_valid():
        with shown_as_message(request):
            enqueue(_work(question, dict(form.cleaned_data), train="train" in request.POST))
            return redirect(request.get_full_path())
    spread = []
    with shown_as_message(request):
        spread = figures.rating_figures(question)
    return render_page(
        request,
        study,
        "Estimator",
        "estimator.html",
        question=question,
        form=form,
        job=_last_job(question),
        ratings=ratings,
        upload_options=Remedies(None, [], {"question": question.key}),
        figures=figures.estimator_figures(question),
        outdated=figures.outdated_estimators(question),
        spread=spread,
        **_place(request, question),
    )


def _work(question: Question, chosen: dict[str, Any], *, train: bool) -> Work:
    name = chosen.pop("name")
    if train:
        return training_work(question, name, estimator=chosen)
    arguments = {"question_id": question.pk, "name": name, "estimator": chosen}
    return Work("estimators.evaluate", question.study, arguments, f"{question.pk} {name} {chosen['target']}")


def _last_job(question: Question) -> Job | None:
    jobs = question.study.jobs.filter(kind__in=["estimators.evaluate", "models.train"])
    return (
        jobs.filter(arguments__question_id=question.pk, arguments__name__in=list(ESTIMATORS))
        .order_by("pk")
        .last()
    )


def _place(request: HttpRequest, question: Question) -> dict[str, Any]:
    if (model := estimating.model_of_classes(question)) is None:
        return {}
    classes = model.figures["classes"]
    ticked = [name for name in classes if name in request.GET.getlist("class")]
    shown = {
        "classes": classes,
        "ticked": ticked,
        "place_model": model,
        "place_outdated": why_outdated(model),
    }
    if "score" in request.GET:
        with shown_as_message(request):
            shown["place"] = estimating.score_place(question, ticked, model.version)[1]
    return shown

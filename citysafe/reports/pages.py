"""The console's pages for citizen reports, and for ratings and the estimator."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from citysafe.console.access import chosen_question, render_page, study_page
from citysafe.console.remedies import Remedies
from citysafe.jobs.queue import enqueue
from citysafe.jobs.registry import Work
from citysafe.models import Job, Ratings, Reports
from citysafe.predictor.jobs import training_work
from citysafe.reports import estimating, figures
from citysafe.reports.forms import EstimatorForm, Open311Form
from citysafe.reports.stored import study_reports
from models_ml.estimator.names import ESTIMATORS
from scoring.errors import InputError
from survey.models import Question, Study


@study_page
def reports(request: HttpRequest, study: Study) -> HttpResponse:
    if "remove" in request.POST:
        Reports.objects.filter(study=study).delete()
        messages.success(request, "The reports have been deleted.")
        return redirect(request.path)
    form = Open311Form(request.POST or None)
    if form.is_valid():
        address, since = form.cleaned_data["address"], form.cleaned_data["since"].isoformat()
        arguments = {"study_id": study.pk, "address": address, "since": since}
        _start(Work("reports.fetch", study, arguments, str(study.pk)))
        return redirect(request.path)
    return render_page(
        request,
        study,
        "Reports",
        "reports.html",
        form=form,
        reports=study_reports(study),
        figures=figures.topic_figures(study),
        job=study.jobs.filter(kind__in=["reports.fetch", "import.reports"]).order_by("pk").last(),
    )


@study_page
def estimator(request: HttpRequest, study: Study) -> HttpResponse:
    question = chosen_question(request, study)
    ratings = Ratings.objects.filter(question=question).first()
    voted = question.runs.filter(published=True, votes__gt=0).exists()
    usual = "ratings" if ratings and not voted else "scores"
    form = EstimatorForm(request.POST or None, initial={"target": usual})
    if "remove" in request.POST:
        Ratings.objects.filter(question=question).delete()
        return redirect(request.get_full_path())
    if form.is_valid():
        _start(_work(question, dict(form.cleaned_data), train="train" in request.POST))
        return redirect(request.get_full_path())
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
        spread=figures.rating_figures(question),
        **_place(request, question),
    )


def _start(work: Work) -> None:
    if enqueue(work).arguments != work.arguments:
        raise InputError("Other work of this kind is under way. Ask again when it has ended.")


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
    place = estimating.score_place(question, ticked)[1] if "score" in request.GET else None
    return {"classes": classes, "ticked": ticked, "place": place}

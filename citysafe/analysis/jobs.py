"""Tagging, importing classes and making reports, for the console."""

from pathlib import Path

from django.utils import timezone

from citysafe.analysis.stored import holds_erased_votes, store_report
from citysafe.campaigns.screening import screen_votes
from citysafe.console.uploads import importer
from citysafe.jobs.queue import enqueue
from citysafe.jobs.registry import Work, job, sweeps
from citysafe.models import Analysis, Job
from citysafe.outdated import Inputs
from models_ml.contract import Progress
from survey.models import Question, Study

REPORT, TAG = "analysis.report", "analysis.tag"
REPORT_INPUTS = ("votes", "erasures", "classes", "districts", "reports", "models")


def report_work(question: Question) -> Work:
    return Work(REPORT, question.study, {"question_id": question.pk}, str(question.pk))


def request_tags(study: Study, segmenter: str) -> Job:
    return enqueue(Work(TAG, study, {"study_id": study.pk, "segmenter": segmenter}, str(study.pk)))


@job(REPORT, queue="cpu", title="Make the study report")
def analyze(*, question_id: int, progress: Progress) -> dict[str, str]:
    from citysafe.analysis.report import make_report

    read_at, question = timezone.now(), Question.objects.select_related("study").get(pk=question_id)
    screen_votes(question)
    refit_revision, inputs = question.refit_revision, Inputs(question).record(*REPORT_INPUTS)
    store_report(question, make_report(question, progress=progress), refit_revision, read_at, inputs)
    return {"summary": "The report is ready, under Analysis."}


@job(TAG, queue="gpu", title="Tag the photos")
def tag_photos(*, study_id: int, segmenter: str, progress: Progress) -> dict[str, str]:
    from citysafe.analysis.tagging import tag_study

    return {"summary": tag_study(Study.objects.get(pk=study_id), progress, segmenter)}


@importer("classes", title="Import classes", back="console:analysis")
def import_classes(study: Study, path: Path, *, progress: Progress) -> str:
    from citysafe.analysis import importing

    return importing.import_classes(study, path, progress)


@sweeps
def delete_outdated_reports() -> None:
    """Deletes the reports that were made from votes which have since been erased."""
    for analysis in Analysis.objects.all():
        if holds_erased_votes(analysis):
            analysis.delete()
